//! A coordinator that counts the reports that it counted in the run.

use std::sync::Arc;
use std::time::Duration;

use sepset_link::actor::{Actor, Channel, Effect, Input, Time};
use sepset_link::protocol::Payload;

use super::Script;

/// Each turn stays open this long, so that late agents get as far with it as they did in the run.
const TURN: Duration = Duration::from_secs(1);

/// With a fault left out, an agent may wait for one that is kept from answering. This ends that.
const LONGEST_TURN: Duration = Duration::from_secs(60);

pub struct ReplayedCoordinator {
    actor: Box<dyn Actor>,
    script: Arc<Script>,
    agents: usize,
    turn: Option<u32>,
    /// The reports on that turn, until its time is up.
    held: Option<Vec<Input>>,
}

impl ReplayedCoordinator {
    pub fn new(mut actor: Box<dyn Actor>, script: Arc<Script>, agents: usize) -> Self {
        actor.handle(Time::ZERO, Input::Replay(script.openings.clone()), &mut vec![]);
        Self { actor, script, agents, turn: None, held: None }
    }

    fn feed(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        let before = effects.len();
        self.actor.handle(now, input, effects);
        let opened = effects[before..].iter().rev().find_map(|effect| match effect {
            Effect::Send(_, Payload::Turn(turn)) => Some(Some(turn.number)),
            Effect::Send(_, Payload::Finish(..)) => Some(None),
            _ => None,
        });
        if let Some(turn) = opened {
            (self.turn, self.held) = (turn, turn.map(|_| vec![]));
            effects.push(Effect::Alarm(turn.map(|_| now + TURN)));
        }
    }

    fn close(&mut self, now: Time, turn: u32, effects: &mut Vec<Effect>) {
        let silent = |agent| Input::Silent(Channel(agent));
        let inputs: Vec<_> = match self.held.take() {
            Some(held) => {
                held.into_iter().chain(self.script.late(turn).iter().copied().map(silent)).collect()
            }
            None => (0..self.agents).map(silent).collect(),
        };
        effects.push(Effect::Alarm(Some(now + LONGEST_TURN)));
        for input in inputs {
            if self.turn == Some(turn) {
                self.feed(now, input, effects);
            }
        }
    }
}

impl Actor for ReplayedCoordinator {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        match (&input, self.turn) {
            (Input::Alarm, Some(turn)) => self.close(now, turn, effects),
            (Input::Received(Channel(agent), Payload::Report(report)), _) => {
                if self.script.counts(*agent, report.turn, report.life) {
                    match &mut self.held {
                        Some(held) => held.push(input),
                        None => self.feed(now, input, effects),
                    }
                }
            }
            _ => self.feed(now, input, effects),
        }
    }

    fn is_slow(&self) -> bool {
        false
    }
}
