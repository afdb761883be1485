//! The messages that an agent holds, and the ones that it waits for.

use sepset_link::protocol::{Envelope, Stamp};
use sepset_model::{Message, PortId};

use crate::Heard;

/// What has come from one neighbour.
#[derive(Default)]
struct Queue {
    /// Messages that came before they were asked for, in the order of their stamps.
    early: Vec<Envelope>,
    /// The neighbour will write nothing more below this.
    passed: Stamp,
    /// Whether its message is being waited for.
    pending: bool,
}

pub struct Mailbox {
    queues: Vec<Queue>,
    /// The stamp that is waited for. Messages below it are stale.
    current: Stamp,
    awaited: Vec<(u32, u32)>,
    slots: Vec<Option<Message>>,
    pending: usize,
    partial: bool,
}

impl Mailbox {
    pub fn new(ports: usize) -> Self {
        Self {
            queues: (0..ports).map(|_| Queue::default()).collect(),
            current: Stamp::default(),
            awaited: vec![],
            slots: vec![None; ports],
            pending: 0,
            partial: false,
        }
    }

    /// Ends any wait, and moves on to `stamp`.
    pub fn advance(&mut self, stamp: Stamp) {
        for (port, _) in self.awaited.drain(..) {
            self.slots[port as usize] = None;
            self.queues[port as usize].pending = false;
        }
        (self.current, self.pending, self.partial) = (stamp, 0, false);
    }

    /// Adds a port to the wait. Unless one `may_come`, only a message already here counts.
    pub fn expect(&mut self, port: PortId, may_come: bool) {
        let queue = &mut self.queues[port];
        if queue.pending || self.slots[port].is_some() {
            return;
        }
        self.awaited.push((port as u32, port as u32));
        queue.early.retain(|envelope| envelope.stamp >= self.current);
        if queue.early.first().is_some_and(|envelope| envelope.stamp == self.current) {
            let envelope = queue.early.remove(0);
            self.accept(port, envelope);
        } else if may_come && queue.passed <= self.current {
            queue.pending = true;
            self.pending += 1;
        }
    }

    pub fn receive(&mut self, port: PortId, envelope: Envelope) {
        if envelope.stamp == self.current && self.release(port) {
            return self.accept(port, envelope);
        }
        // A neighbour is at most a turn ahead of any message still of use, which bounds the queue.
        let early = &mut self.queues[port].early;
        let newest = early.last().map_or(0, |last| last.stamp.round).max(envelope.stamp.round);
        if let Err(place) = early.binary_search_by_key(&envelope.stamp, |kept| kept.stamp) {
            early.insert(place, envelope);
        }
        early.retain(|kept| kept.stamp >= self.current && newest - kept.stamp.round <= 2);
    }

    pub fn pass(&mut self, port: PortId, stamp: Stamp) {
        self.queues[port].passed = stamp;
        if stamp > self.current {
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

    /// The awaited ports that have not delivered.
    pub fn unheard(&self) -> impl Iterator<Item = PortId> {
        self.awaited.iter().map(|&(port, _)| port as PortId).filter(|&p| self.slots[p].is_none())
    }

    /// Whether an awaited message is missing, or came from an agent that lacked something itself.
    pub fn is_partial(&self) -> bool {
        self.partial || self.unheard().next().is_some()
    }

    pub fn heard(&self) -> Heard<'_> {
        Heard::new(&self.awaited, &self.slots)
    }

    fn accept(&mut self, port: PortId, envelope: Envelope) {
        self.partial |= envelope.partial;
        self.slots[port] = Some(envelope.message);
    }
}
