//! Whom a process is connected to, and what each connection may carry.

use sepset_model::{COORDINATOR, Interface, InterfaceViolation, Party, Seat};

use crate::actor::Channel;
use crate::protocol::Payload;

/// A process and the far ends of its channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Wiring {
    /// The process.
    pub me: Party,
    /// Its name.
    pub name: String,
    /// The far end of each channel.
    pub peers: Vec<Peer>,
}

/// The far end of one channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    /// Who it is.
    pub party: Party,
    /// Its name, which its certificate bears.
    pub name: Box<str>,
    /// What this process may say to it, if it is a neighbour.
    pub says: Option<Interface>,
    /// What this process may hear from it, if it is a neighbour.
    pub hears: Option<Interface>,
}

impl Wiring {
    /// An agent's: its ports, and then its coordinator.
    pub fn of_agent(seat: &Seat) -> Self {
        let neighbours = seat.ports.iter().map(|port| Peer {
            party: Party::Agent(port.peer),
            name: port.name.clone(),
            says: port.says.clone(),
            hears: port.hears.clone(),
        });
        let peers = neighbours.chain([Peer::unlinked(Party::Coordinator, COORDINATOR)]).collect();
        Self { me: Party::Agent(seat.id), name: seat.name.clone(), peers }
    }

    /// The coordinator's: every agent.
    pub fn of_coordinator(agents: &[String]) -> Self {
        let peer = |(id, name): (_, &String)| Peer::unlinked(Party::Agent(id), name);
        let peers = agents.iter().enumerate().map(peer).collect();
        Self { me: Party::Coordinator, name: COORDINATOR.into(), peers }
    }

    /// All of the process's channels, in order.
    pub fn channels(&self) -> impl Iterator<Item = Channel> + use<> {
        (0..self.peers.len()).map(Channel)
    }

    /// Whether this end opens the channel's connections. The other only listens.
    pub fn dials(&self, channel: Channel) -> bool {
        self.peers[channel].party < self.me
    }

    /// Whether the channel is between two agents.
    pub fn is_neighbour(&self, channel: Channel) -> bool {
        ![self.me, self.peers[channel].party].contains(&Party::Coordinator)
    }

    /// Whether any other process opens a connection to this one.
    pub fn listens(&self) -> bool {
        self.channels().any(|channel| !self.dials(channel))
    }

    /// The channel that leads to a party.
    pub fn channel(&self, party: Party) -> Option<Channel> {
        self.peers
            .binary_search_by_key(&party.number(), |peer| peer.party.number())
            .ok()
            .map(Channel)
    }
}

impl Peer {
    fn unlinked(party: Party, name: &str) -> Self {
        Self { party, name: name.into(), says: None, hears: None }
    }

    /// Checks a payload that `me` is about to send to this peer.
    pub fn admit_outgoing(&self, me: Party, payload: &Payload) -> Result<(), InterfaceViolation> {
        admit(me, self.party, self.says.as_ref(), payload)
    }

    /// Checks a payload that `me` got from this peer.
    pub fn admit_incoming(&self, me: Party, payload: &Payload) -> Result<(), InterfaceViolation> {
        admit(self.party, me, self.hears.as_ref(), payload)
    }
}

fn admit(
    from: Party,
    to: Party,
    interface: Option<&Interface>,
    payload: &Payload,
) -> Result<(), InterfaceViolation> {
    match payload {
        Payload::Envelope(envelope) => {
            interface.ok_or(InterfaceViolation::NoLink)?.admit(&envelope.message)
        }
        Payload::Report(_) | Payload::DealRequest(_) if to == Party::Coordinator => Ok(()),
        Payload::Turn(_) | Payload::Absent { .. } | Payload::Finish(..) | Payload::Deal(..)
            if from == Party::Coordinator =>
        {
            Ok(())
        }
        _ => Err(InterfaceViolation::Malformed("this link does not carry that kind of payload")),
    }
}
