//! Counts of messages.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashMap;
use sepset_model::Party;
use serde::{Deserialize, Serialize};

use crate::{Author, Hop, StoredEvent, StoredEventKind};

/// What one process saw on one link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tally {
    pub sent: u64,
    /// The size of what was sent.
    pub bytes: u64,
    pub resent: u64,
    pub lost: u64,
    pub received: u64,
    pub discarded: u64,
}

impl Tally {
    pub(crate) fn count(&mut self, hop: Hop, bytes: u64) {
        match hop {
            Hop::Send => (self.sent, self.bytes) = (self.sent + 1, self.bytes + bytes),
            Hop::Resend => self.resent += 1,
            Hop::Lose(_) => self.lost += 1,
            Hop::Receive(_) => self.received += 1,
            Hop::Discard(..) => self.discarded += 1,
        }
    }
}

/// What crossed a link in one direction, as both ends saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Flow {
    pub sent: u64,
    pub received: u64,
    pub resent: u64,
    pub dropped: u64,
    pub bytes: u64,
}

impl Flow {
    /// Calls `each` with the ends of every flow that an entry adds to, and with what it adds.
    pub(crate) fn of(
        author: Author,
        deed: &StoredEventKind,
        mut each: impl FnMut([Party; 2], Self),
    ) {
        let Some(near) = author else { return };
        let mut split = |far, Tally { sent, bytes, resent, lost, received, discarded }| {
            if sent | resent | lost != 0 {
                each([near, far], Self { sent, bytes, resent, dropped: lost, received: 0 });
            }
            if received | discarded != 0 {
                each([far, near], Self { received, dropped: discarded, ..Self::default() });
            }
        };
        match deed {
            StoredEventKind::Message(hop, far, content) => {
                let mut tally = Tally::default();
                tally.count(*hop, content.bytes());
                split(*far, tally);
            }
            StoredEventKind::Totals(_, tallies) => {
                tallies.iter().for_each(|&(far, tally)| split(far, tally))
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
    /// Counts an entry.
    pub fn take(&mut self, author: Author, entry: &StoredEvent) {
        Flow::of(author, &entry.deed, |ends, flow| *self.0.entry(ends).or_default() += flow);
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
