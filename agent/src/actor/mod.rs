//! The agent actor: takes a policy through the coordinator's turns, whatever the links do.

mod checkpoint;
mod deadlock;
mod incidents;
mod mailbox;
mod turn;

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use checkpoint::Checkpoints;
use deadlock::DeadlockDetector;
use incidents::Incidents;
use mailbox::Mailbox;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Notice, Request, Time, Timing};
use sepset_link::attempt::{AttemptId, Token};
use sepset_link::protocol::{Payload, Turn};
use sepset_model::{Failure, Seat, Status};
use turn::OpenTurn;

use crate::{Deals, Outbox, Policy, WaveOrder};

/// Whether a neighbour is worth waiting for.
#[derive(Clone, Copy, Default)]
struct Neighbour {
    /// The neighbour has given no sign of life.
    silent: bool,
    /// The coordinator has given up on it in this turn.
    absent: bool,
}

/// An agent that decides by policy `P`.
pub struct Agent<P: Policy> {
    policy: P,
    /// What the policy is made from. Without a launcher it is kept, for any new attempt.
    part: Option<P::Part>,
    token: Option<Token>,
    attempt: AttemptId,
    seat: Seat,
    gather: Duration,
    checkpoints: Checkpoints,
    incidents: Incidents,
    /// Whether the last exchange gave any link a quality.
    has_quality: bool,
    mailbox: Mailbox,
    outbox: Outbox,
    deals: Deals,
    waves: WaveOrder,
    deadlock: DeadlockDetector,
    /// For each port, what the coordinator announced for this exchange.
    up: Vec<bool>,
    neighbours: Vec<Neighbour>,
    /// The last turn that it was given.
    turn: Option<u32>,
    /// That turn, until it is reported.
    open: Option<OpenTurn>,
    /// Whether it is to stop when its next turn comes.
    is_draining: bool,
    /// When it stops waiting for a coordinator that it cannot hear.
    orphaned_at: Option<Time>,
    alarm: Option<Time>,
}

impl<P: Policy> Agent<P> {
    /// An agent that has just started. After a restart it is given its last checkpoint.
    pub fn new(
        part: P::Part,
        seat: Seat,
        timing: &Timing,
        checkpoint: Option<&[u8]>,
    ) -> Result<Self, Failure> {
        let mut policy = P::new(part.clone(), &seat)?;
        let ports = seat.ports.len();
        Ok(Self {
            checkpoints: Checkpoints::restore(&mut policy, checkpoint)?,
            policy,
            part: Some(part),
            token: None,
            incidents: Incidents::default(),
            has_quality: false,
            attempt: AttemptId::default(),
            seat,
            gather: timing.gather,
            mailbox: Mailbox::new(ports),
            outbox: Outbox { wants_chosen: true, ..Outbox::default() },
            deals: Deals::default(),
            waves: WaveOrder::default(),
            deadlock: DeadlockDetector::default(),
            up: vec![true; ports],
            neighbours: vec![Neighbour::default(); ports],
            turn: None,
            open: None,
            is_draining: false,
            orphaned_at: None,
            alarm: None,
        })
    }

    fn coordinator(&self) -> Channel {
        Channel(self.seat.ports.len())
    }

    fn handle_input(
        &mut self,
        now: Time,
        input: Input,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let coordinator = self.coordinator();
        match input {
            Input::Start(token) => {
                (self.token, self.orphaned_at) = (token, Some(now + self.gather));
                if token.is_none() {
                    self.part = None;
                }
            }
            Input::Silent(channel) if channel == coordinator => {
                self.orphaned_at = Some(now + self.gather)
            }
            Input::Heard(channel) if channel == coordinator => self.orphaned_at = None,
            Input::Silent(Channel(port)) => {
                self.neighbours[port].silent = true;
                self.mailbox.release(port);
            }
            Input::Heard(Channel(port)) => self.neighbours[port].silent = false,
            Input::Passed(channel, attempt, stamp) if channel != coordinator => {
                self.mailbox.pass(channel.0, attempt, stamp);
                self.detect_deadlock(channel.0, None, effects);
            }
            Input::Label(channel, label) if channel != coordinator => {
                self.detect_deadlock(channel.0, Some(label), effects);
            }
            Input::Received(Channel(port), Payload::Envelope(envelope)) => {
                // Its sender may be waiting for a message that this agent will never send.
                if self.mailbox.is_stale(&envelope) {
                    effects.push(Effect::Probe(Channel(port)));
                }
                self.mailbox.receive(port, envelope)
            }
            Input::Received(_, Payload::Turn(turn)) if self.answers_to(turn.token) => {
                self.handle_turn(now, &turn, effects)?;
            }
            Input::Received(_, Payload::Absent { turn, agent }) if Some(turn) == self.turn => {
                if let Some(port) = self.seat.port(agent) {
                    self.neighbours[port].absent = true;
                    self.mailbox.release(port);
                }
            }
            Input::Received(_, Payload::Deal(id, deal)) if id.attempt == self.attempt => {
                self.deals.receive((id.ticket, id.number), deal);
            }
            Input::Received(_, Payload::Finish(mut status, token)) => {
                if !self.answers_to(token) {
                    effects.push(Notice::ModelChanged(self.seat.id).into());
                    status = Status::Incomplete;
                }
                self.open = None;
                self.policy.finish()?;
                effects.extend(self.policy.take_export().map(Notice::Export).map(Effect::from));
                effects.push(Effect::Host(Request::Exit(Ending::Finished(status))));
            }
            Input::Alarm => {
                self.alarm = None;
                if self.orphaned_at.is_some_and(|time| time <= now) {
                    effects.push(Effect::Host(Request::Exit(Ending::Orphaned)));
                }
                self.expire(now, effects);
            }
            Input::Recorded(recorded) => {
                self.incidents = Incidents::recorded(recorded.life);
                self.outbox.evaluates = true;
            }
            Input::Checkpoint => self.checkpoints.is_asked_for = true,
            Input::Drain if self.turn.is_none() => {
                effects.push(Effect::Host(Request::Exit(Ending::Stopped)))
            }
            Input::Drain => self.is_draining = true,
            Input::Hold
            | Input::Finish
            | Input::Faults(_)
            | Input::Replay(_)
            | Input::Received(..)
            | Input::Passed(..)
            | Input::Label(..)
            | Input::Closed(_)
            | Input::Introduced(..)
            | Input::Confirmed(_)
            | Input::Proceed(_) => {}
        }
        self.advance(now, effects)
    }

    /// Whether something addressed to `token` is meant for the model that this agent holds.
    fn answers_to(&self, token: Option<Token>) -> bool {
        token.is_none() || token == self.token
    }

    fn handle_turn(
        &mut self,
        now: Time,
        turn: &Turn,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        if turn.attempt != self.attempt {
            self.join(turn.attempt)?;
            return self.begin_turn(now, turn, true, effects);
        }
        match Some(turn.number).cmp(&self.turn) {
            // A new turn shows that nobody needs anything more of the last one.
            Ordering::Greater if self.is_draining && self.is_settled() => {
                self.stop_before(turn.number, effects)
            }
            Ordering::Greater => self.begin_turn(now, turn, false, effects)?,
            // The coordinator has lost the end of its journal, and a report on a later turn tells it.
            Ordering::Less => effects.extend(self.open.as_ref().map(|open| {
                Effect::Send(self.coordinator(), Payload::Report(Arc::new(open.unfinished())))
            })),
            // A restarted coordinator repeats its turn. The link layer sends the report again.
            Ordering::Equal => {}
        }
        Ok(())
    }

    /// Whether a checkpoint would hold all that the agent's next process needs to know.
    fn is_settled(&self) -> bool {
        self.open.is_none() && !self.checkpoints.has_loss_to_report()
    }

    /// Leaves a turn to the agent's next process, to which the coordinator will send it again.
    fn stop_before(&mut self, turn: u32, effects: &mut Vec<Effect>) {
        let saved = checkpoint::take(&self.policy, turn);
        effects.extend(saved.map(Request::Checkpoint).map(Effect::Host));
        effects.extend(self.policy.take_export().map(Notice::Export).map(Effect::from));
        effects.push(Effect::Host(Request::Exit(Ending::Stopped)));
    }

    /// Forgets all that was done in any earlier attempt.
    fn join(&mut self, attempt: AttemptId) -> Result<(), Failure> {
        // Under a launcher only a dealer begins new attempts, for a policy that remembers nothing.
        if self.turn.take().is_some() && (self.part.is_some() || self.policy.save().is_some()) {
            let part = self.part.clone().ok_or_else(|| {
                Failure::new("the coordinator began a new attempt in a fleet that has a launcher")
            })?;
            self.policy = P::new(part, &self.seat)?;
            self.checkpoints = Checkpoints::restore(&mut self.policy, None)?;
        }
        (self.attempt, self.open) = (attempt, None);
        self.deadlock = DeadlockDetector::default();
        self.neighbours.fill(Neighbour::default());
        self.mailbox.begin_attempt(attempt);
        Ok(())
    }
}

impl<P: Policy> Actor for Agent<P> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        let first = effects.len();
        let handled = self.handle_input(now, input, effects);
        if let Some(printed) = self.policy.take_printed() {
            // It goes before any effect that ends the process.
            effects.insert(first, Notice::Printed(printed).into());
        }
        if let Err(failure) = handled {
            self.open = None;
            effects.push(failure.into());
        }
        let wait_ends = self.open.as_ref().and_then(|open| open.wait_ends);
        let alarm = [self.orphaned_at, wait_ends].into_iter().flatten().min();
        if std::mem::replace(&mut self.alarm, alarm) != alarm {
            effects.push(Effect::Alarm(alarm));
        }
    }

    fn is_slow(&self) -> bool {
        self.policy.is_slow()
    }
}
