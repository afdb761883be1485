//! The messages that an agent holds, and the ones that it waits for.

use sepset_link::protocol::{Envelope, Stamp};
use sepset_model::{Message, PortId};

use crate::Heard;

/// What is known of one neighbour.
#[derive(Default)]
struct Tray {
    /// Letters that came before they were asked for, in the order of their stamps.
    early: Vec<Envelope>,
    /// The neighbour will write nothing more below this.
    passed: Stamp,
    pending: bool,
}

pub struct Mailbox {
    trays: Vec<Tray>,
    /// Letters below this are stale.
    horizon: Stamp,
    awaited: Vec<(u32, u32)>,
    slots: Vec<Option<Message>>,
    pending: usize,
    partial: bool,
}

impl Mailbox {
    pub fn new(ports: usize) -> Self {
        Self {
            trays: (0..ports).map(|_| Tray::default()).collect(),
            horizon: Stamp::default(),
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
            self.trays[port as usize].pending = false;
        }
        (self.horizon, self.pending, self.partial) = (stamp, 0, false);
    }

    /// Adds a port to the wait. Unless there is `hope`, only a message already here counts.
    pub fn expect(&mut self, port: PortId, hope: bool) {
        let tray = &mut self.trays[port];
        if tray.pending || self.slots[port].is_some() {
            return;
        }
        self.awaited.push((port as u32, port as u32));
        tray.early.retain(|envelope| envelope.stamp >= self.horizon);
        if tray.early.first().is_some_and(|envelope| envelope.stamp == self.horizon) {
            let envelope = tray.early.remove(0);
            self.open(port, envelope);
        } else if hope && tray.passed <= self.horizon {
            tray.pending = true;
            self.pending += 1;
        }
    }

    pub fn receive(&mut self, port: PortId, envelope: Envelope) {
        if envelope.stamp == self.horizon && self.release(port) {
            return self.open(port, envelope);
        }
        // A neighbour is at most a turn ahead of any message still of use, which bounds the tray.
        let early = &mut self.trays[port].early;
        let newest = early.last().map_or(0, |last| last.stamp.round).max(envelope.stamp.round);
        if let Err(place) = early.binary_search_by_key(&envelope.stamp, |kept| kept.stamp) {
            early.insert(place, envelope);
        }
        early.retain(|kept| kept.stamp >= self.horizon && newest - kept.stamp.round <= 2);
    }

    pub fn pass(&mut self, port: PortId, stamp: Stamp) {
        self.trays[port].passed = stamp;
        if stamp > self.horizon {
            self.release(port);
        }
    }

    /// Stops waiting for a port, and says whether it was waited for.
    pub fn release(&mut self, port: PortId) -> bool {
        let was = std::mem::take(&mut self.trays[port].pending);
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

    fn open(&mut self, port: PortId, envelope: Envelope) {
        self.partial |= envelope.partial;
        self.slots[port] = Some(envelope.message);
    }
}
