//! An agent that takes time to think, where the simulator otherwise lets no time pass.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sepset_link::actor::{Actor, Effect, Input, Time};
use sepset_link::fault::{Fault, FaultKind, Thinking, Window};
use sepset_link::protocol::Payload;
use sepset_model::AgentId;

/// Holds an actor's effects back until its thinking is over, as a real driver's second thread does.
pub struct Thinker {
    actor: Box<dyn Actor>,
    rules: Vec<(Thinking, Window)>,
    /// When it has finished thinking, and what it does then.
    busy: Option<(Time, Vec<Effect>)>,
    waiting: VecDeque<Input>,
    /// The actor's own alarm.
    alarm: Option<Time>,
}

impl Thinker {
    /// The actor, slowed by whichever `think` faults apply to it.
    pub fn wrap(actor: Box<dyn Actor>, agent: AgentId, faults: &[Fault]) -> Box<dyn Actor> {
        let rule = |fault: &Fault| match fault.kind {
            FaultKind::Think(thinking, who) if who.is_none_or(|who| who == agent) => {
                Some((thinking, Window::new(fault.period)))
            }
            _ => None,
        };
        let rules: Vec<_> = faults.iter().filter_map(rule).collect();
        if rules.is_empty() {
            return actor;
        }
        Box::new(Self { actor, rules, busy: None, waiting: VecDeque::new(), alarm: None })
    }

    /// The longest that these faults state an agent to think about one observation.
    pub fn longest(faults: &[Fault]) -> Duration {
        let stated = |fault: &Fault| match fault.kind {
            FaultKind::Think(Thinking::Stated(time), _) => time,
            _ => Duration::ZERO,
        };
        faults.iter().map(stated).sum()
    }

    /// Has the actor take an input, and returns its effects and when they are ready.
    fn think(&mut self, now: Time, input: Input) -> (Time, Vec<Effect>) {
        let observed = match &input {
            Input::Received(_, Payload::Turn(turn)) => turn.observation.as_ref().map(|o| o.moment),
            _ => None,
        };
        let (began, mut effects) = (Instant::now(), vec![]);
        self.actor.handle(now, input, &mut effects);
        let (measured, mut taken) = (began.elapsed(), Duration::ZERO);
        for (thinking, window) in &mut self.rules {
            if let Some(moment) = observed {
                window.reach(moment.step, now);
            }
            match *thinking {
                _ if !window.is_open(now) => {}
                Thinking::Measured => taken += measured,
                Thinking::Stated(time) if observed.is_some() => taken += time,
                Thinking::Stated(_) => {}
            }
        }
        (now + taken, effects)
    }
}

impl Actor for Thinker {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        match input {
            Input::Alarm if self.busy.is_some() => {}
            // As in the link layer, an agent goes on with the newest turn.
            Input::Received(_, Payload::Turn(_)) => {
                self.waiting.retain(|input| !matches!(input, Input::Received(_, Payload::Turn(_))));
                self.waiting.push_back(input);
            }
            _ => self.waiting.push_back(input),
        }
        while self.busy.as_ref().is_none_or(|&(ready, _)| ready <= now) {
            for effect in self.busy.take().into_iter().flat_map(|(_, held)| held) {
                match effect {
                    Effect::Alarm(alarm) => self.alarm = alarm,
                    effect => effects.push(effect),
                }
            }
            let Some(input) = self.waiting.pop_front() else { break };
            if input == Input::Alarm {
                self.alarm = None;
            }
            self.busy = Some(self.think(now, input));
        }
        effects.push(Effect::Alarm(self.busy.as_ref().map(|&(ready, _)| ready).or(self.alarm)));
    }

    fn is_slow(&self) -> bool {
        false
    }
}
