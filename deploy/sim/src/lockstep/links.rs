//! The fleet's links as flat arrays, and which of them work in this round.
//!
//! Every port of every agent has a *slot*: its position when all the agents' ports are laid end
//! to end.

use sepset_model::{AgentId, Interface, PortId, Seat};

/// One agent's links.
#[derive(Default)]
pub struct AgentLinks {
    /// The slot of its first port.
    pub first: usize,
    /// The ports that it hears in this round, each with its sender.
    pub senders: Vec<(u32, u32)>,
    /// The same senders as bits; or nothing, if they are so few that a list is quicker.
    pub sender_bits: Vec<u64>,
    /// How many hear it in this round.
    pub receivers: u64,
    /// One port for each run of ports that have the same outgoing interface. A message that fits
    /// these fits all.
    pub distinct: Vec<PortId>,
}

pub struct Links {
    pub agents: Vec<AgentLinks>,
    /// For each slot, the slot at the link's other end.
    opposite: Vec<usize>,
    /// For each slot, whether its link works.
    up: Vec<bool>,
    /// The links that do not, by their position in the topology.
    down: Vec<usize>,
}

impl Links {
    pub fn new(seats: &[Seat]) -> Self {
        let mut slots = 0;
        let agent = |seat: &Seat| {
            let first = slots;
            slots += seat.ports.len();
            AgentLinks { first, distinct: distinct(seat), ..AgentLinks::default() }
        };
        let agents: Vec<_> = seats.iter().map(agent).collect();
        // Ports are in the order of their peers, so each agent's are met in turn.
        let mut next: Vec<usize> = agents.iter().map(|agent| agent.first).collect();
        let far_end = |peer: AgentId| {
            next[peer] += 1;
            next[peer] - 1
        };
        let opposite = seats.iter().flat_map(|s| &s.ports).map(|p| p.peer).map(far_end).collect();
        let mut links = Self { agents, opposite, up: vec![true; slots], down: vec![] };
        links.rebuild(seats);
        links
    }

    /// Sets which links are down.
    pub fn set_down(&mut self, seats: &[Seat], down: &[usize]) {
        if self.down != down {
            down.clone_into(&mut self.down);
            self.rebuild(seats);
        }
    }

    pub fn slots(&self) -> usize {
        self.up.len()
    }

    /// For each of an agent's ports, whether its link works.
    #[inline]
    pub fn up(&self, seat: &Seat) -> &[bool] {
        &self.up[self.agents[seat.id].first..][..seat.ports.len()]
    }

    /// The slot at which a message sent through this port arrives.
    #[inline]
    pub fn destination(&self, agent: AgentId, port: PortId) -> usize {
        self.opposite[self.agents[agent].first + port]
    }

    fn rebuild(&mut self, seats: &[Seat]) {
        let words = seats.len().div_ceil(64);
        let mut works = vec![true; self.up.len() / 2];
        self.down.iter().for_each(|&link| works[link] = false);
        for (agent, seat) in self.agents.iter_mut().zip(seats) {
            // No branches: under an outage they would go either way at random.
            agent.senders.resize(seat.ports.len(), (0, 0));
            let (mut senders, mut receivers) = (0, 0);
            for ((id, port), up) in seat.ports.iter().enumerate().zip(&mut self.up[agent.first..]) {
                *up = works[port.link];
                receivers += u64::from(*up & port.says.is_some());
                agent.senders[senders] = (id as u32, port.peer as u32);
                senders += usize::from(*up & port.hears.is_some());
            }
            agent.senders.truncate(senders);
            agent.receivers = receivers;
            agent.sender_bits.clear();
            if senders >= 2 * words {
                agent.sender_bits.resize(words, 0);
                for &(_, sender) in &agent.senders {
                    agent.sender_bits[sender as usize / 64] |= 1 << (sender % 64);
                }
            }
        }
    }
}

fn distinct(seat: &Seat) -> Vec<PortId> {
    let mut last: Option<&Interface> = None;
    let speaking = seat.ports.iter().enumerate().filter_map(|(id, p)| Some((id, p.says.as_ref()?)));
    speaking
        .filter(|&(_, says)| !last.replace(says).is_some_and(|last| last.is(says)))
        .map(|(id, _)| id)
        .collect()
}
