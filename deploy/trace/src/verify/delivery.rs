//! Whether what was received had been sent, and was delivered once.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sepset_link::event::LinkChange;
use sepset_model::Party;

use super::{Check, Exhibit, Verdict};
use crate::content::Key;
use crate::{Hop, StoredEventKind, StoredMessage, StoredPayload};

/// How many rounds back a new connection may repeat messages.
const REPEATED: u32 = 3;

/// One direction of a link.
#[derive(Default)]
struct Channel {
    /// The recent messages, with their clocks. A new life may have said something else.
    sent: BTreeMap<Key, Vec<(u64, StoredPayload)>>,
    /// The recent deliveries on the current connection.
    delivered: Vec<Key>,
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

    pub fn take(&mut self, exhibit: &Exhibit) {
        let (Some(near), clock) = (exhibit.author, exhibit.entry.clock) else { return };
        match &exhibit.entry.deed {
            StoredEventKind::Budget(_) => _ = self.spent.insert(near),
            StoredEventKind::Link(far, LinkChange::Connected) => {
                self.channels.entry([*far, near]).or_default().delivered.clear();
            }
            StoredEventKind::Message(Hop::Send, far, content) if !self.spent.contains(far) => {
                let sent = &mut self.channels.entry([near, *far]).or_default().sent;
                sent.entry(content.key()).or_default().push((clock, without_cells(content)));
            }
            StoredEventKind::Message(Hop::Receive(_), far, content) => {
                self.receive([*far, near], content, exhibit);
            }
            _ => {}
        }
    }

    fn receive(&mut self, ends: [Party; 2], content: &StoredPayload, exhibit: &Exhibit) {
        let Channel { sent, delivered } = self.channels.entry(ends).or_default();
        let key = content.key();
        // The coordinator may give up on an agent again in a turn that it repeats.
        if delivered.contains(&key) && !matches!(content, StoredPayload::Absent { .. }) {
            self.once.find(Verdict::Fail, || exhibit.cite("it had been delivered already"));
        }
        delivered.push(key);
        let versions = sent.get(&key).map_or(&[][..], Vec::as_slice);
        if !versions.iter().any(|(at, said)| *at < exhibit.entry.clock && said == content)
            && !self.spent.contains(&ends[0])
        {
            let flaw = match versions {
                [] => "its sender has no record of it",
                _ => "its sender had sent no such thing by then",
            };
            self.unsent.entry(ends[0]).or_default().find(Verdict::Fail, || exhibit.cite(flaw));
        }
        if !matches!(content, StoredPayload::Finish(_)) {
            let oldest = Key(key.0.saturating_sub(REPEATED), 0);
            delivered.retain(|&key| key >= oldest);
            while sent.first_entry().filter(|old| *old.key() < oldest).map(|o| o.remove()).is_some()
            {
            }
        }
    }

    pub fn conclude(mut self, is_whole: impl Fn(Party) -> bool) -> [Check; 2] {
        for (sender, Check { findings, more, .. }) in self.unsent {
            let verdict = if is_whole(sender) { Verdict::Fail } else { Verdict::Undetermined };
            findings.into_iter().for_each(|finding| self.causality.find(verdict, || finding));
            self.causality.more += if verdict == self.causality.verdict { more } else { 0 };
        }
        [self.causality, self.once]
    }
}

/// Only a sender records cells.
fn without_cells(content: &StoredPayload) -> StoredPayload {
    let mut content = content.clone();
    if let StoredPayload::Envelope { said: StoredMessage::Tables(tables), .. } = &mut content {
        tables.iter_mut().for_each(|(_, cells)| *cells = vec![]);
    }
    content
}
