//! Whether messages kept to declared links, and to those links' interfaces.

use foldhash::HashMap;
use sepset_link::event::Cause;
use sepset_model::{Interface, InterfaceViolation, Message, Party, Topology};

use super::{Check, Exhibit, Verdict};
use crate::{Flow, StoredEventKind, StoredMessage, StoredPayload};

pub struct Links<'a> {
    says: HashMap<[Party; 2], &'a Interface>,
    links: Check,
    interfaces: Check,
}

impl<'a> Links<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        Self {
            says: topology
                .directions()
                .map(|(ends, says)| (ends.map(Party::Agent), says))
                .collect(),
            links: Check::new(
                "links",
                "letters cross only declared links, and never the coordinator's",
            ),
            interfaces: Check::new("interfaces", "letters speak only of their link's variables"),
        }
    }

    pub fn take(&mut self, exhibit: &Exhibit) {
        let mut stray =
            || self.links.find(Verdict::Fail, || exhibit.cite(InterfaceViolation::NoLink));
        let (Some(near), StoredEventKind::Message(hop, far, content)) =
            (exhibit.author, &exhibit.entry.deed)
        else {
            return Flow::of(exhibit.author, &exhibit.entry.deed, |ends, _| {
                if !ends.contains(&Party::Coordinator) && !self.says.contains_key(&ends) {
                    stray();
                }
            });
        };
        if hop.cause() == Some(Cause::Refused) {
            let flaw = "its sender broke the link's rules, and it was stopped";
            return self.interfaces.find(Verdict::Fail, || exhibit.cite(flaw));
        }
        match (hop.ends(near, *far), content) {
            (ends, StoredPayload::Envelope { said, bytes, .. }) => match self.says.get(&ends) {
                Some(interface) => {
                    if let Err(violation) = admit(interface, said, *bytes) {
                        self.interfaces.find(Verdict::Fail, || exhibit.cite(violation));
                    }
                }
                None => stray(),
            },
            ([Party::Agent(_), Party::Coordinator], StoredPayload::Report { .. }) => {}
            ([Party::Coordinator, Party::Agent(_)], other) if other.name() != "report" => {}
            _ => stray(),
        }
    }

    pub fn conclude(self) -> [Check; 2] {
        [self.links, self.interfaces]
    }
}

fn admit(
    interface: &Interface,
    said: &StoredMessage,
    bytes: u64,
) -> Result<(), InterfaceViolation> {
    let expected = match said {
        StoredMessage::Values(values) => {
            let message = Message::Values(values.iter().copied().collect());
            interface.admit(&message)?;
            message.bytes()
        }
        StoredMessage::Tables(tables) => tables.iter().try_fold(0_u64, |sum, (scope, _)| {
            let size = |&id| interface.get(id).map_or(0, |variable| variable.domain.size());
            interface.admit_axes(scope.iter().map(|id| (*id, size(id))))?;
            let table = scope.iter().fold(8_u64, |bytes, id| bytes.saturating_mul(size(id) as u64));
            Ok(sum.saturating_add(table))
        })?,
        StoredMessage::Withheld => {
            return Err(InterfaceViolation::Malformed("it hides what it said"));
        }
    };
    let unexplained = InterfaceViolation::Malformed("its size is not that of its variables");
    (bytes == expected).then_some(()).ok_or(unexplained)
}
