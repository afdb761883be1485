//! Whether what was received had been sent, and was delivered once.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use sepset_link::event::LinkChange;
use sepset_model::Party;

use super::{Check, CheckStatus, NamedEvent};
use crate::payload::MessageKey;
use crate::{MessageOp, StoredEventKind, StoredMessage, StoredPayload};

/// How many rounds back a new connection may repeat messages.
const REPEATED: u32 = 3;

/// One direction of a link.
#[derive(Default)]
struct Channel {
    /// The recent messages, with their clocks. A restarted sender may have sent another version.
    sent: BTreeMap<MessageKey, Vec<(u64, StoredPayload)>>,
    /// The recent deliveries on the current connection.
    delivered: BTreeSet<MessageKey>,
}

pub struct Delivery {
    channels: HashMap<[Party; 2], Channel>,
    /// The processes that have stopped recording their messages.
    spent: foldhash::HashSet<Party>,
    /// For each sender, the receipts that it has no record of. They count against it if its
    /// trace turns out to be whole.
    unsent: BTreeMap<Party, Check>,
    causality: Check,
    once: Check,
}

impl Delivery {
    pub fn new() -> Self {
        Self {
            channels: HashMap::default(),
            spent: Default::default(),
            unsent: BTreeMap::new(),
            causality: Check::new("causality", "whatever was received had been sent, unchanged"),
            once: Check::new("once", "no connection delivers a message twice"),
        }
    }

    pub fn take(&mut self, named: &NamedEvent) {
        let (Some(local), clock) = (named.author, named.event.clock) else { return };
        match &named.event.kind {
            StoredEventKind::Budget(_) => _ = self.spent.insert(local),
            StoredEventKind::Link(peer, LinkChange::Connected | LinkChange::NewAttempt) => {
                self.channels.entry([*peer, local]).or_default().delivered.clear();
            }
            StoredEventKind::Message(MessageOp::Send, peer, payload)
                if !self.spent.contains(peer) =>
            {
                let sent = &mut self.channels.entry([local, *peer]).or_default().sent;
                sent.entry(payload.key()).or_default().push((clock, without_cells(payload)));
            }
            StoredEventKind::Message(MessageOp::Receive(_), peer, payload) => {
                self.receive([*peer, local], payload, named);
            }
            _ => {}
        }
    }

    fn receive(&mut self, ends: [Party; 2], payload: &StoredPayload, named: &NamedEvent) {
        let Channel { sent, delivered } = self.channels.entry(ends).or_default();
        let key = payload.key();
        // The coordinator may give up on an agent again in a turn that it repeats.
        if !delivered.insert(key) && !matches!(payload, StoredPayload::Absent { .. }) {
            self.once.find(CheckStatus::Fail, || named.cite("it had been delivered already"));
        }
        let versions = sent.get(&key).map_or(&[][..], Vec::as_slice);
        if !versions.iter().any(|(at, version)| *at < named.event.clock && version == payload)
            && !self.spent.contains(&ends[0])
        {
            let problem = match versions {
                [] => "its sender has no record of it",
                _ => "its sender had sent no such thing by then",
            };
            self.unsent.entry(ends[0]).or_default().find(CheckStatus::Fail, || named.cite(problem));
        }
        if !matches!(payload, StoredPayload::Finish(_)) {
            let oldest = MessageKey(key.0.saturating_sub(REPEATED), 0);
            while delivered.first().is_some_and(|&key| key < oldest) {
                delivered.pop_first();
            }
            while sent.first_key_value().is_some_and(|(&key, _)| key < oldest) {
                sent.pop_first();
            }
        }
    }

    pub fn conclude(mut self, is_whole: impl Fn(Party) -> bool) -> [Check; 2] {
        for (sender, Check { findings, more, .. }) in self.unsent {
            let verdict =
                if is_whole(sender) { CheckStatus::Fail } else { CheckStatus::Undetermined };
            findings.into_iter().for_each(|finding| self.causality.find(verdict, || finding));
            self.causality.more += if verdict == self.causality.verdict { more } else { 0 };
        }
        [self.causality, self.once]
    }
}

/// Only a sender records cells.
fn without_cells(payload: &StoredPayload) -> StoredPayload {
    let mut payload = payload.clone();
    if let StoredPayload::Envelope { message: StoredMessage::Tables(tables), .. } = &mut payload {
        tables.iter_mut().for_each(|(_, cells)| *cells = vec![]);
    }
    payload
}
