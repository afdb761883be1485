//! Counts of messages.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashMap;
use sepset_link::event::Cause;
use sepset_model::Party;
use serde::{Deserialize, Serialize};

use crate::payload::MessageKey;
use crate::{Author, MessageOp, StoredEvent, StoredEventKind, StoredPayload};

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
    pub dropped: u64,
    /// Messages delivered.
    pub received: u64,
    /// Incoming transmissions dropped, by a cut or for breaking the link's rules.
    pub discarded: u64,
    /// Messages that came after their reader had gone on.
    pub late: u64,
    /// Further copies of messages that had come already.
    pub duplicate: u64,
}

impl LinkCounts {
    pub(crate) fn count(&mut self, op: MessageOp, bytes: u64) {
        match op {
            MessageOp::Send => (self.sent, self.bytes) = (self.sent + 1, self.bytes + bytes),
            MessageOp::Resend => self.resent += 1,
            MessageOp::DropOutgoing(_) => self.dropped += 1,
            MessageOp::Receive(_) => self.received += 1,
            MessageOp::DropIncoming(_, Cause::Late) => self.late += 1,
            MessageOp::DropIncoming(_, Cause::Duplicate) => self.duplicate += 1,
            MessageOp::DropIncoming(..) => self.discarded += 1,
        }
    }
}

/// What crossed a link in one direction, as both ends saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Flow {
    /// Messages handed to the link.
    pub sent: u64,
    /// Messages delivered in time.
    pub received: u64,
    /// Messages that never arrived. Only [`Flows`] can tell, as it takes both ends to know.
    pub lost: u64,
    /// Messages that came after their reader had gone on.
    pub late: u64,
    /// Further copies of messages that had come already.
    pub duplicate: u64,
    /// Transmissions repeated.
    pub resent: u64,
    /// Transmissions that an injected fault or a refusal dropped, at either end.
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
        let mut split = |peer, counts| {
            let LinkCounts { sent, bytes, resent, dropped, received, discarded, late, duplicate } =
                counts;
            if sent | resent | dropped != 0 {
                each([local, peer], Self { sent, bytes, resent, dropped, ..Self::default() });
            }
            if received | discarded | late | duplicate != 0 {
                each(
                    [peer, local],
                    Self { received, late, duplicate, dropped: discarded, ..Self::default() },
                );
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
        self.lost = self.lost.saturating_add(other.lost);
        self.late = self.late.saturating_add(other.late);
        self.duplicate = self.duplicate.saturating_add(other.duplicate);
        self.resent = self.resent.saturating_add(other.resent);
        self.dropped = self.dropped.saturating_add(other.dropped);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// One direction of a link. A restarted process sends or receives some messages a second time.
#[derive(Debug, Default)]
struct Direction {
    flow: Flow,
    sends: Repeats,
    arrivals: Repeats,
}

/// Counts the messages that do not come after all before them.
#[derive(Debug, Default)]
struct Repeats {
    last: Option<MessageKey>,
    count: u64,
}

impl Direction {
    fn flow(&self) -> Flow {
        let Flow { sent, received, late, .. } = self.flow;
        let arrived = received.saturating_add(late) - self.arrivals.count;
        Flow { lost: (sent - self.sends.count).saturating_sub(arrived), ..self.flow }
    }
}

/// The flow on each link, in each direction.
#[derive(Debug, Default)]
pub struct Flows(HashMap<[Party; 2], Direction>);

impl Flows {
    /// Counts an event.
    pub fn take(&mut self, author: Author, event: &StoredEvent) {
        Flow::of(author, &event.kind, |ends, flow| {
            let direction = self.0.entry(ends).or_default();
            direction.flow += flow;
            let StoredEventKind::Message(_, _, payload) = &event.kind else { return };
            let repeats = match payload {
                StoredPayload::Absent { .. }
                | StoredPayload::DealRequest(_)
                | StoredPayload::Deal { .. } => return,
                _ if flow.sent > 0 => &mut direction.sends,
                _ if flow.received + flow.late > 0 => &mut direction.arrivals,
                _ => return,
            };
            repeats.count += u64::from(Some(payload.key()) <= repeats.last);
            repeats.last = repeats.last.max(Some(payload.key()));
        });
    }

    /// Each sender and addressee with their flow, in order.
    pub fn sorted(&self) -> BTreeMap<[Party; 2], Flow> {
        self.0.iter().map(|(&ends, direction)| (ends, direction.flow())).collect()
    }

    /// The sum over the links between agents.
    pub fn between_peers(&self) -> Flow {
        let mut sum = Flow::default();
        let peers = self.0.iter().filter(|(ends, _)| !ends.contains(&Party::Coordinator));
        peers.for_each(|(_, direction)| sum += direction.flow());
        sum
    }
}
