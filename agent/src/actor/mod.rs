//! The agent actor: takes a policy through the coordinator's turns, whatever the links do.

mod checkpoint;
mod mailbox;
mod turn;

use std::time::Duration;

use checkpoint::Checkpoints;
use mailbox::Mailbox;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Request, Time, Timing};
use sepset_link::protocol::Payload;
use sepset_model::{Failure, Seat};
use turn::Work;

use crate::{Outbox, Policy};

/// What an agent believes of one link.
#[derive(Clone, Copy, Default)]
struct Belief {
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
    /// For each port, what the coordinator announced for this exchange.
    up: Vec<bool>,
    beliefs: Vec<Belief>,
    /// The last turn that it was given.
    turn: Option<u32>,
    /// That turn, until it is reported.
    work: Option<Work>,
    /// When it stops waiting for a coordinator that it cannot hear.
    orphaned_at: Option<Time>,
    alarm: Option<Time>,
}

impl<P: Policy> Agent<P> {
    /// An agent at the start of a life, with the last checkpoint of an earlier one.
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
            up: vec![true; ports],
            beliefs: vec![Belief::default(); ports],
            turn: None,
            work: None,
            orphaned_at: None,
            alarm: None,
        })
    }

    fn coordinator(&self) -> Channel {
        self.seat.ports.len()
    }

    fn take(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) -> Result<(), Failure> {
        let coordinator = self.coordinator();
        match input {
            Input::Start => self.orphaned_at = Some(now + self.gather),
            Input::Silent(channel) if channel == coordinator => {
                self.orphaned_at = Some(now + self.gather)
            }
            Input::Heard(channel) if channel == coordinator => self.orphaned_at = None,
            Input::Silent(port) => {
                self.beliefs[port].silent = true;
                self.mailbox.release(port);
            }
            Input::Heard(port) => self.beliefs[port].silent = false,
            Input::Passed(port, stamp) if port != coordinator => self.mailbox.pass(port, stamp),
            Input::Received(port, Payload::Envelope(envelope)) => {
                self.mailbox.receive(port, envelope)
            }
            // A restarted coordinator repeats its turn, and is answered by the kept report.
            Input::Received(_, Payload::Turn(turn)) if Some(turn.number) > self.turn => {
                self.begin(now, *turn, effects)?;
            }
            Input::Received(_, Payload::Absent { turn, agent }) if Some(turn) == self.turn => {
                if let Some(port) = self.seat.port(agent) {
                    self.beliefs[port].absent = true;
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
            Input::Received(..) | Input::Passed(..) | Input::Closed(_) | Input::Proceed(_) => {}
        }
        self.advance(now, effects)
    }
}

impl<P: Policy> Actor for Agent<P> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        if let Err(failure) = self.take(now, input, effects) {
            self.work = None;
            effects.push(failure.into());
        }
        let wait_ends = self.work.as_ref().and_then(|work| work.wait_ends);
        let alarm = [self.orphaned_at, wait_ends].into_iter().flatten().min();
        if std::mem::replace(&mut self.alarm, alarm) != alarm {
            effects.push(Effect::Alarm(alarm));
        }
    }

    fn is_slow(&self) -> bool {
        self.policy.is_slow()
    }
}
