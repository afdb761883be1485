//! One turn at one agent: its exchanges, their waits, and the report.

use std::ops::Range;
use std::sync::Arc;

use sepset_link::actor::{Channel, Effect, Ending, Notice, Request, Time};
use sepset_link::event::EventKind;
use sepset_link::incident::IncidentKind;
use sepset_link::protocol::{
    DealId, Envelope, ExchangeInput, Payload, Phase, Report, Stamp, Turn, WaitLabel,
};
use sepset_model::{Data, Failure, Moment, Party, PortId, TreeReport, TreeView};

use super::Agent;
use super::checkpoint::StateLoss;
use crate::{Deals, Exchange, Next, Policy, Sent, Wait};

pub struct OpenTurn {
    report: Report,
    /// The observation, while the feedback that precedes it is being dealt with.
    queued: Option<ExchangeInput>,
    state_loss: StateLoss,
    /// The time that the waits are to share, if the run has a deadline.
    budget: Option<Range<Time>>,
    moment: Moment,
    stamp: Stamp,
    sharing: bool,
    awaits_deal: bool,
    /// Its place in the spanning forest of the open exchange, and what it will say of that.
    tree: Option<(TreeView, TreeReport)>,
    partial: bool,
    pub wait_ends: Option<Time>,
}

/// What a policy answered, with the result of either exchange: an action, or nothing.
type Answer<P> = Next<Option<<P as Policy>::Action>>;

impl<P: Policy> Agent<P> {
    pub(super) fn begin_turn(
        &mut self,
        now: Time,
        turn: &Turn,
        opens_attempt: bool,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        // The coordinator has gone on without whatever this agent was still waiting for.
        if let Some(open) = self.open.take() {
            self.checkpoints.note_partial();
            self.incidents.record(IncidentKind::Abandoned(open.stamp), effects);
        }
        self.incidents.begin(turn, self.checkpoints.restored, effects);
        assert!(Some(turn.number) > self.turn, "no turn is taken twice in one attempt");
        self.turn = Some(turn.number);
        effects.push(Effect::Commit);
        let (state_loss, checkpoint) = self.checkpoints.begin(&self.policy, turn.number, now);
        effects.extend(checkpoint.map(Request::Checkpoint).map(Effect::Host));
        effects.extend(self.policy.take_export().map(Notice::Export).map(Effect::from));

        self.neighbours.iter_mut().for_each(|neighbour| neighbour.absent = false);
        for port in turn.back.iter().filter_map(|&agent| self.seat.port(agent)) {
            self.neighbours[port].silent = false;
            effects.push(Effect::Expect(Channel(port)));
        }
        let (phase, input, queued) = match (&turn.feedback, &turn.observation) {
            (Some(feedback), observation) => (Phase::Learn, feedback, observation.clone()),
            (None, Some(observation)) => (Phase::Plan, observation, None),
            (None, None) => return Err(Failure::new("the coordinator sent an empty turn")),
        };
        effects.push(Effect::Step(queued.as_ref().unwrap_or(input).moment.step));
        if opens_attempt {
            effects.push(Effect::Attempt(turn.attempt));
        }
        let mut open = OpenTurn {
            report: Report {
                attempt: turn.attempt,
                turn: turn.number,
                life: self.incidents.life(),
                ..Report::default()
            },
            queued,
            state_loss,
            budget: turn.deadline.map(|deadline| now..now + deadline),
            moment: input.moment,
            stamp: Stamp::default(),
            sharing: false,
            awaits_deal: false,
            tree: None,
            partial: false,
            wait_ends: None,
        };
        let answer = self.open_exchange(now, &mut open, phase, input, effects)?;
        self.follow(now, open, answer, effects)
    }

    /// Calls the policy again for as long as it has what it waits for.
    pub(super) fn advance(&mut self, now: Time, effects: &mut Vec<Effect>) -> Result<(), Failure> {
        while !self.mailbox.is_waiting() && !self.awaits_deal() {
            let Some(mut open) = self.open.take() else { break };
            open.partial |= self.mailbox.is_partial();
            self.note_arrivals(&mut open, effects);
            if open.sharing {
                open.rebase(now);
            }
            let exchange = &mut Exchange::new(&self.seat, open.moment, &self.up, &mut self.outbox)
                .with_deals(Some(&mut self.deals))
                .on_tree(open.tree.as_mut().map(|(view, report)| (&*view, report)));
            let answer = match open.stamp.phase {
                Phase::Plan => self.policy.plan(self.mailbox.heard(), exchange)?.map(Some),
                Phase::Learn => self.policy.learn(self.mailbox.heard(), exchange)?.map(|()| None),
            };
            self.follow(now, open, answer, effects)?;
        }
        Ok(())
    }

    fn awaits_deal(&self) -> bool {
        self.deals.is_awaited() && self.open.as_ref().is_some_and(|open| open.awaits_deal)
    }

    /// Reports and records what a wait lacked, and what it had from restarted neighbours.
    fn note_arrivals(&self, open: &mut OpenTurn, effects: &mut Vec<Effect>) {
        for from in self.mailbox.missed().map(|port| self.seat.ports[port].peer) {
            open.report.unheard.push(from);
            self.incidents.record(IncidentKind::Missed(from, open.stamp), effects);
        }
        for &(port, life) in &self.mailbox.restarted {
            let from = Party::Agent(self.seat.ports[port].peer);
            self.incidents
                .record(IncidentKind::UsedRestarted(from, life, Some(open.stamp)), effects);
        }
    }

    /// Ends a wait that has used up its share of the deadline.
    pub(super) fn expire(&mut self, now: Time, effects: &mut Vec<Effect>) {
        if self.open.as_ref().and_then(|open| open.wait_ends).is_some_and(|end| end <= now) {
            if self.awaits_deal()
                && let Some(open) = &mut self.open
            {
                (open.awaits_deal, open.partial) = (false, true);
            }
            for port in self.mailbox.unheard().collect::<Vec<_>>() {
                if self.mailbox.release(port) {
                    effects.push(Effect::GiveUp(Channel(port)));
                }
            }
        }
    }

    /// Takes word from a neighbour of how far it has got, to find out if it waits for this agent.
    pub(super) fn detect_deadlock(
        &mut self,
        port: PortId,
        label: Option<WaitLabel>,
        effects: &mut Vec<Effect>,
    ) {
        // A deadline ends every wait by itself.
        let Some(OpenTurn { stamp, budget: None, .. }) = self.open else { return };
        if !self.mailbox.is_first_blocker(port) {
            return;
        }
        let neighbour = &self.seat.ports[port];
        let fresh = self.deadlock.follow(stamp, self.seat.id, neighbour.peer);
        effects.extend(fresh.map(Effect::Label));
        let Some(label) = label else { return };
        if self.deadlock.is_cycle(label) {
            let cause = format!(
                "agents wait for each other in wave {}, and it waits for {}",
                stamp.wave, neighbour.name
            );
            effects.push(Effect::Host(Request::Exit(Ending::Broken(cause))));
        }
        effects.extend(self.deadlock.adopt(label).map(Effect::Label));
    }

    fn open_exchange(
        &mut self,
        now: Time,
        open: &mut OpenTurn,
        phase: Phase,
        input: &ExchangeInput,
        effects: &mut Vec<Effect>,
    ) -> Result<Answer<P>, Failure> {
        if std::mem::replace(&mut self.has_quality, !input.quality.is_empty()) || self.has_quality {
            effects.push(Effect::Quality(input.quality.clone()));
        }
        open.tree = input.tree.clone().map(|view| (view, TreeReport::default()));
        open.moment = input.moment;
        open.stamp = Stamp::opening(input.moment.round, phase);
        open.partial = open.state_loss.covers_next_exchange() || input.partial;
        open.rebase(now);
        self.up.fill(true);
        (self.outbox.abstained, self.outbox.chosen) = (false, None);
        self.waves.reset();
        self.deals = Deals::default();
        for port in input.down.iter().filter_map(|&agent| self.seat.port(agent)) {
            self.up[port] = false;
        }
        let exchange = &mut Exchange::new(&self.seat, open.moment, &self.up, &mut self.outbox)
            .with_deals(Some(&mut self.deals))
            .on_tree(open.tree.as_mut().map(|(view, report)| (&*view, report)));
        Ok(match phase {
            Phase::Plan => self.policy.observe(decode(input)?, exchange)?.map(Some),
            Phase::Learn => self.policy.feedback(decode(input)?, exchange)?.map(|()| None),
        })
    }

    /// Acts on the policy's answer, until it waits or the turn is done.
    fn follow(
        &mut self,
        now: Time,
        mut open: OpenTurn,
        answer: Answer<P>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        for sent in &self.outbox.sent {
            self.waves.send(&self.seat, sent.port, sent.wave)?;
        }
        assert!(self.open.is_none(), "the policy works on one turn at a time");
        open.sharing = matches!(answer, Next::Share(..) | Next::Wait(Wait { optional: true, .. }));
        let wait = match answer {
            Next::Wait(wait) => {
                self.waves.wait(&self.seat, &wait)?;
                wait
            }
            Next::Share(wave, message) => {
                self.waves.share(wave)?;
                let mut exchange =
                    Exchange::new(&self.seat, open.moment, &self.up, &mut self.outbox)
                        .on_tree(open.tree.as_mut().map(|(view, report)| (&*view, report)));
                let ports = self.seat.ports.iter().enumerate();
                for (port, _) in ports.filter(|(_, port)| port.says.is_some()) {
                    exchange.send(wave, port, message.clone())?;
                }
                Wait { share: Wait::SHARED, ..Wait::new(wave, 0..self.seat.ports.len()) }
            }
            Next::Done(action) => {
                self.close_exchange(&mut open, action, effects)?;
                let Some(input) = open.queued.take() else {
                    effects.push(Effect::Send(
                        self.coordinator(),
                        Payload::Report(Arc::new(open.report)),
                    ));
                    return Ok(());
                };
                let answer = self.open_exchange(now, &mut open, Phase::Plan, &input, effects)?;
                return self.follow(now, open, answer, effects);
            }
        };
        self.flush_outbox(&mut open, effects);
        (open.stamp.wave, open.awaits_deal) = (wait.wave, wait.deal);
        open.wait_ends = open.budget.as_ref().map(|Range { start, end }| {
            *start + end.saturating_sub(*start).mul_f32(wait.share.clamp(0.0, Wait::LATEST))
        });
        self.pass(open.stamp, effects);
        self.mailbox.optional = wait.optional;
        for port in wait.from {
            if self.seat.hears(port) && self.up[port] {
                let neighbour = self.neighbours[port];
                self.mailbox.expect(port, !neighbour.silent && !neighbour.absent);
            }
        }
        self.open = Some(open);
        Ok(())
    }

    /// Moves on to `stamp`. A neighbour whose message goes unread may be waiting for one in return.
    fn pass(&mut self, stamp: Stamp, effects: &mut Vec<Effect>) {
        effects.push(Effect::Passed(stamp));
        self.mailbox.advance(stamp);
        effects.extend(self.mailbox.drop_unread().map(|port| Effect::Probe(Channel(port))));
    }

    fn close_exchange(
        &mut self,
        open: &mut OpenTurn,
        action: Option<P::Action>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        self.flush_outbox(open, effects);
        let abstained = std::mem::take(&mut self.outbox.abstained) && action.is_some();
        let action = if abstained { self.policy.default_action() } else { action };
        let (moment, phase, partial) = (open.moment, open.stamp.phase, open.partial || abstained);
        self.pass(open.stamp.closing(), effects);
        let (value, chosen) = (self.outbox.value.take(), self.outbox.chosen.take());
        let exchanged = EventKind::Exchanged { moment, phase, partial, value, chosen };
        effects.push(Effect::Record(exchanged));
        if let Some((_, mut report)) = open.tree.take() {
            let silent = self.neighbours.iter().zip(&self.seat.ports).filter(|(far, _)| far.silent);
            report.silent = silent.map(|(_, port)| port.peer).collect();
            if !report.silent.is_empty() {
                self.incidents.record(IncidentKind::Silent(phase, report.silent.clone()), effects);
            }
            if report != TreeReport::default() {
                open.report.trees.push((phase, report));
            }
        }
        if partial {
            open.report.partial.push(phase);
            self.checkpoints.note_partial();
        }
        if let Some(action) = action {
            open.report.action = Some(postcard::to_stdvec(&action).map_err(Failure::new)?.into());
            // After a restart, a partial repeat of the turn must not overwrite complete choices.
            if !partial {
                let findings = self.policy.findings().map(Box::new);
                effects.extend(findings.map(Notice::Findings).map(Effect::from));
                effects.extend(self.policy.choices().map(Notice::Choices).map(Effect::from));
            }
        }
        Ok(())
    }

    fn flush_outbox(&mut self, open: &mut OpenTurn, effects: &mut Vec<Effect>) {
        if let Some((ticket, number)) = self.deals.take_request() {
            let request = DealId { attempt: self.attempt, ticket, number };
            effects.push(Effect::Send(self.coordinator(), Payload::DealRequest(request)));
        }
        open.report.traffic += std::mem::take(&mut self.outbox.traffic);
        // If an earlier exchange of this turn was partial, a restarted agent that repeats the turn
        // could send something else, so the reader must not rely on this.
        let partial = open.partial || !open.report.partial.is_empty();
        for Sent { port, wave, message } in self.outbox.sent.drain(..) {
            let stamp = Stamp { wave, ..open.stamp };
            let envelope = Envelope {
                attempt: self.attempt,
                step: open.moment.step,
                stamp,
                partial,
                message,
                life: self.incidents.life(),
                lost: None,
            };
            effects.push(Effect::Send(Channel(port), Payload::Envelope(envelope)));
        }
    }
}

impl OpenTurn {
    /// A report on this turn that claims nothing.
    pub fn unfinished(&self) -> Report {
        let Report { attempt, turn, .. } = self.report;
        Report { attempt, turn, partial: vec![Phase::Learn, Phase::Plan], ..Report::default() }
    }

    /// Has the coming waits share only the time that is left.
    fn rebase(&mut self, now: Time) {
        if let Some(budget) = &mut self.budget {
            budget.start = now;
        }
    }
}

fn decode<T: Data>(input: &ExchangeInput) -> Result<T, Failure> {
    postcard::from_bytes(&input.data).map_err(|error| {
        Failure::new(format_args!("the coordinator hosts another kind of world: {error}"))
    })
}
