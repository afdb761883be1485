//! Whether messages kept to declared links, and to those links' interfaces.

use foldhash::{HashMap, HashSet};
use sepset_link::event::Cause;
use sepset_model::{Interface, InterfaceViolation, Message, Party, Topology};

use super::{Check, CheckStatus, NamedEvent};
use crate::{Flow, MessageOp, StoredEventKind, StoredMessage, StoredPayload};

pub struct Links<'a> {
    says: HashMap<[Party; 2], &'a Interface>,
    /// The agents that have asked for masks, and so solve with sealed tables.
    sealed: HashSet<Party>,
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
            sealed: HashSet::default(),
            links: Check::new(
                "links",
                "agents' messages cross only declared links, and never reach the coordinator",
            ),
            interfaces: Check::new("interfaces", "messages name only their link's variables"),
        }
    }

    pub fn take(&mut self, named: &NamedEvent) {
        let mut stray =
            || self.links.find(CheckStatus::Fail, || named.cite(InterfaceViolation::NoLink));
        let (Some(local), StoredEventKind::Message(op, peer, payload)) =
            (named.author, &named.event.kind)
        else {
            return Flow::of(named.author, &named.event.kind, |ends, _| {
                if !ends.contains(&Party::Coordinator) && !self.says.contains_key(&ends) {
                    stray();
                }
            });
        };
        if op.cause() == Some(Cause::Refused) {
            let problem = "its sender broke the link's rules, and it was stopped";
            return self.interfaces.find(CheckStatus::Fail, || named.cite(problem));
        }
        match (op.ends(local, *peer), payload) {
            (ends, StoredPayload::Envelope { message, bytes, .. }) => match self.says.get(&ends) {
                Some(interface) => {
                    let mut admitted = admit(interface, message, *bytes);
                    if matches!(op, MessageOp::Send) {
                        admitted =
                            admitted.and(admit_sealed(self.sealed.contains(&local), message));
                    }
                    if let Err(violation) = admitted {
                        self.interfaces.find(CheckStatus::Fail, || named.cite(violation));
                    }
                }
                None => stray(),
            },
            ([Party::Agent(_), Party::Coordinator], StoredPayload::Report { .. }) => {}
            ([agent @ Party::Agent(_), Party::Coordinator], StoredPayload::DealRequest(_)) => {
                self.sealed.insert(agent);
            }
            (_, StoredPayload::Report { .. } | StoredPayload::DealRequest(_)) => stray(),
            ([Party::Coordinator, Party::Agent(_)], _) => {}
            _ => stray(),
        }
    }

    pub fn conclude(self) -> [Check; 2] {
        [self.links, self.interfaces]
    }
}

/// An agent that solves with sealed tables sends no number in the clear, and no other sends masks.
fn admit_sealed(is_sealed: bool, message: &StoredMessage) -> Result<(), InterfaceViolation> {
    let cause = match (is_sealed, message) {
        (false, StoredMessage::Sealed) => "it is sealed, but no masks were dealt",
        (false, _) | (true, StoredMessage::Sealed | StoredMessage::Values(_)) => return Ok(()),
        (true, StoredMessage::Tables(tables)) if tables.is_empty() => return Ok(()),
        (true, _) => "it is open, but the run's tables are sealed",
    };
    Err(InterfaceViolation::Malformed(cause))
}

fn admit(
    interface: &Interface,
    message: &StoredMessage,
    bytes: u64,
) -> Result<(), InterfaceViolation> {
    let expected = match message {
        StoredMessage::Values(values) => {
            let values = Message::Values(values.iter().copied().collect());
            interface.admit(&values)?;
            values.bytes()
        }
        StoredMessage::Reals(reals) => {
            let reals = Message::Reals(reals.iter().copied().collect());
            interface.admit(&reals)?;
            reals.bytes()
        }
        StoredMessage::Tables(tables) => tables.iter().try_fold(0_u64, |sum, (scope, _)| {
            let size = |&id| interface.get(id).map_or(0, |variable| variable.domain.size());
            interface.admit_axes(scope.iter().map(|id| (*id, size(id))))?;
            let table = scope.iter().fold(8_u64, |bytes, id| bytes.saturating_mul(size(id) as u64));
            Ok(sum.saturating_add(table))
        })?,
        StoredMessage::Rows { variables, count, has_utilities } => {
            let size = |&id| interface.get(id).map_or(0, |variable| variable.domain.size());
            interface.admit_axes(variables.iter().map(|id| (*id, size(id))))?;
            u64::from(*count) * (2 * variables.len() as u64 + 8 * u64::from(*has_utilities))
        }
        StoredMessage::Variables { named, owned } => {
            let list =
                Message::Variables(sepset_model::VariableList::new(named.clone(), owned.clone()));
            interface.admit(&list)?;
            list.bytes()
        }
        StoredMessage::Sealed => bytes,
        StoredMessage::Withheld => {
            return Err(InterfaceViolation::Malformed("its content was not recorded"));
        }
    };
    let unexplained = InterfaceViolation::Malformed("its size is not that of its variables");
    (bytes == expected).then_some(()).ok_or(unexplained)
}
