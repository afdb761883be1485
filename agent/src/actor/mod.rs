//! The agent actor: takes a policy through the coordinator's turns, whatever the links do.

mod checkpoint;
mod deadlock;
mod mailbox;
mod turn;

use std::time::Duration;

use checkpoint::Checkpoints;
use deadlock::DeadlockDetector;
use mailbox::Mailbox;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Request, Time, Timing};
use sepset_link::protocol::Payload;
use sepset_model::{Failure, Seat};
use turn::OpenTurn;

use crate::{Outbox, Policy, WaveOrder};

/// Whether a neighbour is worth waiting for.
#[derive(Clone, Copy, Default)]
struct Neighbour {
    /// The neighbour has given no sign of life.
    silent: bool,
    /// The coordinator has given up on it in this turn.
    absent: bool,
}

/// An agent that decides by policy `P`.
pub struct Agent<P> {
    policy: P,
    seat: Seat,
    gather: Duration,
    checkpoints: Checkpoints,
    mailbox: Mailbox,
    outbox: Outbox,
    waves: WaveOrder,
    deadlock: DeadlockDetector,
    /// For each port, what the coordinator announced for this exchange.
    up: Vec<bool>,
    neighbours: Vec<Neighbour>,
    /// The last turn that it was given.
    turn: Option<u32>,
    /// That turn, until it is reported.
    open: Option<OpenTurn>,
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
        let mut policy = P::new(part, &seat)?;
        let ports = seat.ports.len();
        Ok(Self {
            checkpoints: Checkpoints::restore(&mut policy, checkpoint)?,
            policy,
            seat,
            gather: timing.gather,
            mailbox: Mailbox::new(ports),
            outbox: Outbox::default(),
            waves: WaveOrder::default(),
            deadlock: DeadlockDetector::default(),
            up: vec![true; ports],
            neighbours: vec![Neighbour::default(); ports],
            turn: None,
            open: None,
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
            Input::Start => self.orphaned_at = Some(now + self.gather),
            Input::Silent(channel) if channel == coordinator => {
                self.orphaned_at = Some(now + self.gather)
            }
            Input::Heard(channel) if channel == coordinator => self.orphaned_at = None,
            Input::Silent(Channel(port)) => {
                self.neighbours[port].silent = true;
                self.mailbox.release(port);
            }
            Input::Heard(Channel(port)) => self.neighbours[port].silent = false,
            Input::Passed(channel, stamp) if channel != coordinator => {
                self.mailbox.pass(channel.0, stamp);
                self.detect_deadlock(channel.0, None, effects);
            }
            Input::Label(channel, label) if channel != coordinator => {
                self.detect_deadlock(channel.0, Some(label), effects);
            }
            Input::Received(Channel(port), Payload::Envelope(envelope)) => {
                self.mailbox.receive(port, envelope)
            }
            // A restarted coordinator repeats its turn, and is answered by the kept report.
            Input::Received(_, Payload::Turn(turn)) if Some(turn.number) > self.turn => {
                self.begin_turn(now, *turn, effects)?;
            }
            Input::Received(_, Payload::Absent { turn, agent }) if Some(turn) == self.turn => {
                if let Some(port) = self.seat.port(agent) {
                    self.neighbours[port].absent = true;
                    self.mailbox.release(port);
                }
            }
            Input::Received(_, Payload::Finish(status)) => {
                effects.push(Effect::Host(Request::Exit(Ending::Finished(status))));
            }
            Input::Alarm => {
                self.alarm = None;
                if self.orphaned_at.is_some_and(|time| time <= now) {
                    effects.push(Effect::Host(Request::Exit(Ending::Orphaned)));
                }
                self.expire(now, effects);
            }
            Input::Received(..)
            | Input::Passed(..)
            | Input::Label(..)
            | Input::Closed(_)
            | Input::Proceed(_) => {}
        }
        self.advance(now, effects)
    }
}

impl<P: Policy> Actor for Agent<P> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        if let Err(failure) = self.handle_input(now, input, effects) {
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
