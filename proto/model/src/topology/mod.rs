//! Who may talk to whom, and about what.

mod stored;

use serde::{Deserialize, Serialize};

use crate::{Interface, Stream};

/// The coordinator's name, which no agent may take.
pub const COORDINATOR: &str = "coordinator";

/// An agent's position in [`Topology::agents`].
pub type AgentId = usize;

/// A link's position in [`Seat::ports`]. A policy addresses its neighbours by these alone.
pub type PortId = usize;

/// A declared link. Two agents have at most one, and it may run one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link<I = Interface> {
    /// The two agents.
    pub ends: [AgentId; 2],
    /// What each end may say to the other.
    pub says: [Option<I>; 2],
}

impl Link {
    /// A link with the same interface in both directions.
    pub fn between(a: AgentId, b: AgentId, interface: Interface) -> Self {
        Self { ends: [a, b], says: [Some(interface.clone()), Some(interface)] }
    }

    /// A link on which only `from` speaks.
    pub fn one_way(from: AgentId, to: AgentId, interface: Interface) -> Self {
        Self { ends: [from, to], says: [Some(interface), None] }
    }
}

/// A fleet's agents and links, fixed for a run. It holds nothing private.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "stored::Topology", try_from = "stored::Topology")]
pub struct Topology {
    /// The agents' names.
    pub agents: Vec<String>,
    /// The links between them.
    pub links: Vec<Link>,
}

impl Topology {
    /// The names `a0`, `a1`, … that a world gives to the agents it creates.
    pub fn numbered(agents: usize) -> Vec<String> {
        (0..agents).map(|i| format!("a{i}")).collect()
    }

    /// The agent with this name.
    pub fn find(&self, name: &str) -> Option<AgentId> {
        self.agents.iter().position(|agent| agent == name)
    }

    /// The position of the link between two agents.
    pub fn link(&self, a: AgentId, b: AgentId) -> Option<usize> {
        self.links.iter().position(|link| link.ends == [a, b] || link.ends == [b, a])
    }

    /// Every link's two ends.
    pub fn ends(&self) -> Vec<[AgentId; 2]> {
        self.links.iter().map(|link| link.ends).collect()
    }

    /// Each direction that a link runs in: its speaker and hearer, and what it may carry.
    pub fn directions(&self) -> impl Iterator<Item = ([AgentId; 2], &Interface)> {
        let both = self
            .links
            .iter()
            .flat_map(|Link { ends: [a, b], says }| [[*a, *b], [*b, *a]].into_iter().zip(says));
        both.filter_map(|(ends, says)| Some((ends, says.as_ref()?)))
    }

    /// Each agent's own view. Its ports are in the order of its neighbours' ids.
    pub fn seats(&self, seed: u64) -> Vec<Seat> {
        let seat = |(id, name): (_, &String)| Seat { id, name: name.clone(), seed, ports: vec![] };
        let mut seats: Vec<Seat> = self.agents.iter().enumerate().map(seat).collect();
        for (index, link) in self.links.iter().enumerate() {
            for (near, far) in [(0, 1), (1, 0)] {
                seats[link.ends[near]].ports.push(Port {
                    peer: link.ends[far],
                    name: self.agents[link.ends[far]].as_str().into(),
                    link: index,
                    says: link.says[near].clone(),
                    hears: link.says[far].clone(),
                });
            }
        }
        for seat in &mut seats {
            seat.ports.sort_unstable_by_key(|port| port.peer);
        }
        seats
    }
}

/// All that an agent knows of the fleet: itself and its own links.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "stored::Seat", try_from = "stored::Seat")]
pub struct Seat {
    /// The agent.
    pub id: AgentId,
    /// Its name.
    pub name: String,
    /// The run's seed.
    pub seed: u64,
    /// Its ends of links, in the order of its neighbours' ids.
    pub ports: Vec<Port>,
}

impl Seat {
    /// The port that leads to a neighbour.
    pub fn port(&self, peer: AgentId) -> Option<PortId> {
        // Where every pair is linked, this is the place, and a search would miss the cache often.
        let in_full_mesh = peer - usize::from(peer > self.id);
        if self.ports.get(in_full_mesh).is_some_and(|port| port.peer == peer) {
            return Some(in_full_mesh);
        }
        self.ports.binary_search_by_key(&peer, |port| port.peer).ok()
    }

    /// Whether this is one of its ports, on a link that can bring it messages.
    #[inline]
    pub fn hears(&self, port: PortId) -> bool {
        self.ports.get(port).is_some_and(|port| port.hears.is_some())
    }

    /// This agent's own randomness for one purpose.
    pub fn stream(&self, purpose: &str) -> Stream {
        Stream::new(self.seed).named(purpose).named(&self.name)
    }
}

/// One end of a link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port<I = Interface> {
    /// The neighbour.
    pub peer: AgentId,
    /// Its name.
    pub name: Box<str>,
    /// The link's position in [`Topology::links`].
    pub link: usize,
    /// What this agent may say on it.
    pub says: Option<I>,
    /// What this agent may be told on it.
    pub hears: Option<I>,
}
