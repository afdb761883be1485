//! The messages that an agent holds, and the ones that it waits for.

use std::collections::VecDeque;

use sepset_link::attempt::AttemptId;
use sepset_link::incident::Life;
use sepset_link::protocol::{Envelope, Loss, Phase, Stamp};
use sepset_model::{Message, PortId};

use crate::Heard;

/// What has come from one neighbour.
#[derive(Default)]
struct Queue {
    /// Messages that came before they were asked for, in the order of their stamps. All are of
    /// the attempt that the neighbour spoke in last.
    early: VecDeque<Envelope>,
    /// The neighbour will write nothing more below this stamp in this attempt.
    passed: (AttemptId, Stamp),
    /// Whether its message is being waited for.
    pending: bool,
    /// What lost its message of this wait for good, if anything did.
    lost: Option<Loss>,
    /// Whether its last message of this exchange was lost, so that it may wait for an answer.
    is_unanswered: bool,
}

impl Queue {
    fn has_passed(&self, attempt: AttemptId, stamp: Stamp) -> bool {
        self.passed.0 == attempt && self.passed.1 > stamp
    }

    /// Drops the messages of `attempt` that come before `stamp`.
    fn drop_below(&mut self, attempt: AttemptId, stamp: Stamp) {
        let stale =
            self.early.partition_point(|kept| kept.attempt == attempt && kept.stamp < stamp);
        self.early.drain(..stale);
    }
}

pub struct Mailbox {
    queues: Vec<Queue>,
    attempt: AttemptId,
    /// The stamp that is waited for. Messages below it are stale.
    current: Stamp,
    awaited: Vec<(u32, u32)>,
    slots: Vec<Option<Message>>,
    pending: usize,
    /// Whether this wait does not miss a neighbour that has gone on without sending.
    pub optional: bool,
    partial: bool,
    /// The ports whose message of this wait came from a restarted life.
    pub restarted: Vec<(PortId, Life)>,
}

impl Mailbox {
    pub fn new(ports: usize) -> Self {
        Self {
            queues: (0..ports).map(|_| Queue::default()).collect(),
            attempt: AttemptId::default(),
            current: Stamp::default(),
            awaited: vec![],
            slots: vec![None; ports],
            pending: 0,
            optional: false,
            partial: false,
            restarted: vec![],
        }
    }

    /// Ends any wait, and from now on takes only the messages of `attempt`.
    pub fn begin_attempt(&mut self, attempt: AttemptId) {
        self.attempt = attempt;
        self.advance(Stamp::default());
    }

    /// Ends any wait, and moves on to `stamp`.
    pub fn advance(&mut self, stamp: Stamp) {
        for (port, _) in self.awaited.drain(..) {
            self.slots[port as usize] = None;
            self.queues[port as usize].pending = false;
            self.queues[port as usize].lost = None;
        }
        self.restarted.clear();
        (self.current, self.pending, self.partial) = (stamp, 0, false);
    }

    /// Drops the messages that are now stale, and gives the ports whose neighbours may be waiting
    /// for an answer that will not come: to one of those, or to a message that was lost.
    pub fn drop_unread(&mut self) -> impl Iterator<Item = PortId> {
        let (attempt, current) = (self.attempt, self.current);
        self.queues.iter_mut().enumerate().filter_map(move |(port, queue)| {
            let held = queue.early.len();
            queue.drop_below(attempt, current);
            let is_unanswered = queue.is_unanswered;
            queue.is_unanswered &= current != Stamp::opening(current.round, current.phase);
            (is_unanswered || queue.early.len() < held).then_some(port)
        })
    }

    pub fn is_stale(&self, envelope: &Envelope) -> bool {
        envelope.attempt == self.attempt && envelope.stamp < self.current
    }

    /// Adds a port to the wait. Unless one `may_come`, only a message already here counts.
    pub fn expect(&mut self, port: PortId, may_come: bool) {
        let queue = &mut self.queues[port];
        if queue.pending || queue.lost.is_some() || self.slots[port].is_some() {
            return;
        }
        self.awaited.push((port as u32, port as u32));
        let is_due =
            |first: &mut Envelope| (first.attempt, first.stamp) == (self.attempt, self.current);
        let has_passed = queue.has_passed(self.attempt, self.current);
        if let Some(envelope) = queue.early.pop_front_if(is_due) {
            self.accept(port, envelope);
        } else if may_come && !has_passed {
            queue.pending = true;
            self.pending += 1;
        }
    }

    pub fn receive(&mut self, port: PortId, envelope: Envelope) {
        let attempt = envelope.attempt;
        if (attempt, envelope.stamp) == (self.attempt, self.current) && self.release(port) {
            return self.accept(port, envelope);
        }
        // A neighbour is at most a turn ahead of any message still of use, which bounds the queue.
        let queue = &mut self.queues[port];
        let early = &mut queue.early;
        if early.back().is_some_and(|last| last.attempt != attempt) {
            early.clear();
        }
        let newest = early.back().map_or(0, |last| last.stamp.round).max(envelope.stamp.round);
        if let Err(place) = early.binary_search_by_key(&envelope.stamp, |kept| kept.stamp) {
            early.insert(place, envelope);
        }
        queue.drop_below(attempt, Stamp::opening(newest.saturating_sub(2), Phase::Plan));
        queue.drop_below(self.attempt, self.current);
    }

    pub fn pass(&mut self, port: PortId, attempt: AttemptId, stamp: Stamp) {
        self.queues[port].passed = (attempt, stamp);
        if attempt == self.attempt && stamp > self.current {
            self.release(port);
        }
    }

    /// Stops waiting for a port, and says whether it was waited for.
    pub fn release(&mut self, port: PortId) -> bool {
        let was = std::mem::take(&mut self.queues[port].pending);
        self.pending -= usize::from(was);
        was
    }

    pub fn is_waiting(&self) -> bool {
        self.pending > 0
    }

    /// Whether this is the first port that is still waited for, and its neighbour is in this wave.
    pub fn is_first_blocker(&self, port: PortId) -> bool {
        let mut awaited = self.awaited.iter().map(|&(port, _)| port as PortId);
        self.queues[port].passed == (self.attempt, self.current)
            && awaited.find(|&port| self.queues[port].pending) == Some(port)
    }

    /// The awaited ports that have not delivered, and are missed.
    pub fn unheard(&self) -> impl Iterator<Item = PortId> {
        self.awaited.iter().map(|&(port, _)| port as PortId).filter(|&port| {
            let queue = &self.queues[port];
            let is_excused = self.optional
                && queue.lost.is_none()
                && queue.has_passed(self.attempt, self.current);
            self.slots[port].is_none() && !is_excused
        })
    }

    /// The unheard ports, less those whose loss came with the turn and so is no surprise.
    pub fn missed(&self) -> impl Iterator<Item = PortId> {
        self.unheard().filter(|&port| self.queues[port].lost != Some(Loss::Quality))
    }

    /// Whether an awaited message is missing, or came from an agent that lacked something itself.
    pub fn is_partial(&self) -> bool {
        self.partial || self.unheard().next().is_some()
    }

    pub fn heard(&self) -> Heard<'_> {
        Heard::new(&self.awaited, &self.slots)
    }

    fn accept(&mut self, port: PortId, envelope: Envelope) {
        assert_eq!((envelope.attempt, envelope.stamp), (self.attempt, self.current));
        assert!(self.slots[port].is_none(), "a wait takes one message from each neighbour");
        self.queues[port].is_unanswered = envelope.lost.is_some();
        if envelope.lost.is_some() {
            self.queues[port].lost = envelope.lost;
            return;
        }
        if envelope.life > 0 {
            self.restarted.push((port, envelope.life));
        }
        self.partial |= envelope.partial;
        self.slots[port] = Some(envelope.message);
    }
}
