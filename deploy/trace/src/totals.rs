//! Counts of messages.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashMap;
use sepset_model::Party;
use serde::{Deserialize, Serialize};

use crate::{Author, MessageOp, StoredEvent, StoredEventKind};

/// What one process saw on one link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkCounts {
    /// Messages handed to the link.
    pub sent: u64,
    /// The size of what was sent.
    pub bytes: u64,
    /// Transmissions repeated.
    pub resent: u64,
    /// Outgoing transmissions dropped.
    pub lost: u64,
    /// Messages delivered.
    pub received: u64,
    /// Incoming transmissions dropped.
    pub discarded: u64,
}

impl LinkCounts {
    pub(crate) fn count(&mut self, op: MessageOp, bytes: u64) {
        match op {
            MessageOp::Send => (self.sent, self.bytes) = (self.sent + 1, self.bytes + bytes),
            MessageOp::Resend => self.resent += 1,
            MessageOp::DropOutgoing(_) => self.lost += 1,
            MessageOp::Receive(_) => self.received += 1,
            MessageOp::DropIncoming(..) => self.discarded += 1,
        }
    }
}

/// What crossed a link in one direction, as both ends saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Flow {
    /// Messages handed to the link.
    pub sent: u64,
    /// Messages delivered.
    pub received: u64,
    /// Transmissions repeated.
    pub resent: u64,
    /// Transmissions dropped, at either end.
    pub dropped: u64,
    /// The size of what was sent.
    pub bytes: u64,
}

impl Flow {
    /// Calls `each` with the ends of every flow that an event adds to, and with what it adds.
    pub(crate) fn of(
        author: Author,
        kind: &StoredEventKind,
        mut each: impl FnMut([Party; 2], Self),
    ) {
        let Some(local) = author else { return };
        let mut split = |peer, LinkCounts { sent, bytes, resent, lost, received, discarded }| {
            if sent | resent | lost != 0 {
                each([local, peer], Self { sent, bytes, resent, dropped: lost, received: 0 });
            }
            if received | discarded != 0 {
                each([peer, local], Self { received, dropped: discarded, ..Self::default() });
            }
        };
        match kind {
            StoredEventKind::Message(op, peer, payload) => {
                let mut counts = LinkCounts::default();
                counts.count(*op, payload.bytes());
                split(*peer, counts);
            }
            StoredEventKind::Totals(_, links) => {
                links.iter().for_each(|&(peer, counts)| split(peer, counts))
            }
            _ => {}
        }
    }
}

impl AddAssign for Flow {
    fn add_assign(&mut self, other: Self) {
        self.sent = self.sent.saturating_add(other.sent);
        self.received = self.received.saturating_add(other.received);
        self.resent = self.resent.saturating_add(other.resent);
        self.dropped = self.dropped.saturating_add(other.dropped);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// The flow on each link, in each direction.
#[derive(Debug, Default)]
pub struct Flows(HashMap<[Party; 2], Flow>);

impl Flows {
    /// Counts an event.
    pub fn take(&mut self, author: Author, event: &StoredEvent) {
        Flow::of(author, &event.kind, |ends, flow| *self.0.entry(ends).or_default() += flow);
    }

    /// Each sender and addressee with their flow, in order.
    pub fn sorted(&self) -> BTreeMap<[Party; 2], Flow> {
        self.0.iter().map(|(&ends, &flow)| (ends, flow)).collect()
    }

    /// The sum over the links between agents.
    pub fn between_peers(&self) -> Flow {
        let mut sum = Flow::default();
        let peers = self.0.iter().filter(|(ends, _)| !ends.contains(&Party::Coordinator));
        peers.for_each(|(_, &flow)| sum += flow);
        sum
    }
}
