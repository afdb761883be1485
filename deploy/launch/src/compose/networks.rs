//! Networks on which two agents meet if, and only if, they have a link.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::net::Ipv4Addr;
use std::str::FromStr;

use sepset_model::{AgentId, Failure, Party, Topology};
use sepset_scenario::Refusal;

/// The most agents, and the most interfaces over all containers, that one engine is given.
const MOST_AGENTS: usize = 500;
const MOST_INTERFACES: usize = 4_000;

/// A fleet with more links than this for each agent is a dense mesh.
const SPARSE: usize = 3;

/// Where subnets are taken from. The engine's own pools hold only some 30 networks.
const POOL: Subnet = Subnet { first: Ipv4Addr::new(10, 128, 0, 0).to_bits(), size: 1 << 23 };

/// A range of IPv4 addresses whose size is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subnet {
    first: u32,
    size: u32,
}

/// Agents that are all linked to each other.
#[derive(Debug)]
pub(crate) struct Network {
    /// In order.
    pub members: Vec<Party>,
    pub subnet: Subnet,
}

/// All the networks of one fleet.
#[derive(Debug)]
pub(crate) struct Networks {
    pub list: Vec<Network>,
    /// Subnets with room for two, for whatever runs beside the fleet.
    pub spare: Vec<Subnet>,
    /// The network that carries each link, whose ends are in order.
    carriers: HashMap<[Party; 2], usize>,
}

impl Networks {
    /// Plans a fleet's networks, unless they are too many. They have yet to be [placed](Self::place).
    pub fn plan(topology: &Topology) -> Result<Self, Refusal> {
        let too_large =
            |cause| Refusal::new(cause).hint("run it with --on local, or on Kubernetes");
        let (agents, links) = (topology.agents.len(), topology.ends());
        if agents > MOST_AGENTS {
            return Err(too_large(format!(
                "{agents} agents pass Compose's limit of {MOST_AGENTS}"
            )));
        }
        let groups = match links.len() > SPARSE * agents {
            true => cliques(agents, &links),
            false => links.iter().map(|ends| ends.to_vec()).collect(),
        };
        let network = |group: Vec<_>| Network::new(group.into_iter().map(Party::Agent).collect());
        let mut list: Vec<_> = groups.into_iter().map(network).collect();
        // With the largest first, each subnet begins at a multiple of its size.
        list.sort_by_key(|network| std::cmp::Reverse(network.subnet.size));

        let mut carriers = HashMap::new();
        for (index, Network { members, .. }) in list.iter().enumerate() {
            for (position, &a) in members.iter().enumerate() {
                carriers.extend(members[position + 1..].iter().map(|&b| ([a, b], index)));
            }
        }
        let networks = Self { list, spare: vec![], carriers };
        match networks.interfaces() {
            needed if needed > MOST_INTERFACES => Err(too_large(format!(
                "its links need {needed} network interfaces, which passes Compose's limit of {MOST_INTERFACES}"
            ))),
            _ => Ok(networks),
        }
    }

    /// Asks for this many [spare](Self::spare) subnets.
    pub fn reserve(&mut self, count: usize) {
        self.spare = vec![Subnet::holding(2); count];
    }

    /// Gives out subnets from one free block. `random` picks it, so that projects written apart differ.
    pub fn place(&mut self, taken: &[Subnet], random: u32) -> Result<(), Failure> {
        let subnets = self.list.iter_mut().map(|network| &mut network.subnet);
        let subnets: Vec<_> = subnets.chain(&mut self.spare).collect();
        let size = subnets.iter().map(|subnet| subnet.size).sum::<u32>().next_power_of_two();
        let blocks = POOL.size / size;
        let block = |n| Subnet { first: POOL.first + (random % blocks + n) % blocks * size, size };
        let free = (0..blocks).map(block).find(|block| !taken.iter().any(|t| t.overlaps(*block)));
        let mut next = free
            .ok_or_else(|| Failure::new(format_args!("Docker's networks have used up {POOL}")))?
            .first;
        for subnet in subnets {
            subnet.first = next;
            next += subnet.size;
        }
        Ok(())
    }

    /// The position of the network that carries a link. A link to the coordinator has none.
    pub fn carrier(&self, a: Party, b: Party) -> Option<usize> {
        self.carriers.get(&[a.min(b), a.max(b)]).copied()
    }

    /// That network, if it carries no other link.
    pub fn own_network(&self, a: Party, b: Party) -> Option<usize> {
        self.carrier(a, b).filter(|&index| self.list[index].members.len() == 2)
    }

    /// How many the engine has to make, which is most of its work in starting a fleet.
    pub fn interfaces(&self) -> usize {
        self.list.iter().map(|network| network.members.len()).sum::<usize>() + 2 * self.spare.len()
    }
}

impl Network {
    fn new(mut members: Vec<Party>) -> Self {
        members.sort_unstable();
        Self { subnet: Subnet::holding(members.len()), members }
    }

    /// A party's address here, if it is a member.
    pub fn address(&self, party: Party) -> Option<Ipv4Addr> {
        let position = self.members.binary_search(&party).ok()?;
        Some(self.subnet.host(position))
    }
}

/// Covers the links with groups in which all are linked, each grown by whoever covers the most.
fn cliques(agents: usize, links: &[[AgentId; 2]]) -> Vec<Vec<AgentId>> {
    let mut linked = vec![vec![false; agents]; agents];
    for &[a, b] in links {
        (linked[a][b], linked[b][a]) = (true, true);
    }
    let (mut uncovered, mut cliques) = (linked.clone(), vec![]);
    for &[a, b] in links {
        if !uncovered[a][b] {
            continue;
        }
        let mut clique = vec![a];
        // Each candidate is linked to every member, and would cover this many links by joining.
        let mut candidates: Vec<_> = (0..agents)
            .filter(|&c| linked[a][c])
            .map(|c| (usize::from(uncovered[a][c]), c))
            .collect();
        let mut best = Some(b);
        while let Some(joiner) = best {
            for &member in &clique {
                (uncovered[member][joiner], uncovered[joiner][member]) = (false, false);
            }
            clique.push(joiner);
            candidates.retain(|&(_, c)| linked[joiner][c]);
            candidates.iter_mut().for_each(|(gain, c)| *gain += usize::from(uncovered[joiner][*c]));
            best = candidates.iter().max().filter(|&&(gain, _)| gain > 0).map(|&(_, c)| c);
        }
        cliques.push(clique);
    }
    cliques
}

impl Subnet {
    fn holding(hosts: usize) -> Self {
        // Three addresses are the network's own, its gateway's and its broadcast address.
        Self { first: 0, size: (hosts as u32 + 3).next_power_of_two() }
    }

    /// The address of the member at this position.
    pub fn host(self, position: usize) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.first + 2 + position as u32)
    }

    fn overlaps(self, other: Self) -> bool {
        let size = self.size.max(other.size);
        self.first / size == other.first / size
    }
}

impl Display for Subnet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", Ipv4Addr::from_bits(self.first), 32 - self.size.ilog2())
    }
}

impl FromStr for Subnet {
    type Err = Box<dyn std::error::Error>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (address, prefix) = text.split_once('/').ok_or("no prefix")?;
        let size = 1_u32.checked_shl(32_u32.wrapping_sub(prefix.parse()?)).ok_or("bad prefix")?;
        Ok(Self { first: address.parse::<Ipv4Addr>()?.to_bits(), size })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use sepset_model::{Interface, Link, Stream};

    use super::*;

    fn random(agents: usize, density: f64) -> Topology {
        let mut stream = Stream::new(agents as u64);
        let pairs = (0..agents).flat_map(|a| (0..a).map(move |b| (a, b)));
        let links = pairs.filter(|_| stream.chance(density));
        let links = links.map(|(a, b)| Link::between(a, b, Interface::new([]))).collect();
        Topology { agents: Topology::numbered(agents), links }
    }

    #[test]
    fn two_agents_share_a_network_exactly_if_they_are_linked() {
        for (agents, density) in [(1, 0.0), (7, 1.0), (30, 0.1), (30, 0.4), (100, 0.64), (60, 1.0)]
        {
            let topology = random(agents, density);
            let mut met = BTreeSet::new();
            for Network { members, .. } in &Networks::plan(&topology).unwrap().list {
                let pairs = members.iter().flat_map(|&a| members.iter().map(move |&b| [a, b]));
                met.extend(pairs.filter(|[a, b]| a > b));
            }
            let links = topology.ends().into_iter().map(|ends| ends.map(Party::Agent));
            assert_eq!(met, links.collect(), "{agents} agents at {density}");
        }
    }

    #[test]
    fn a_sparse_fleet_has_a_network_for_each_link_and_a_full_mesh_has_one() {
        let networks = |agents| Networks::plan(&random(agents, 1.0)).unwrap().list.len();
        assert_eq!((networks(7), networks(60)), (21, 1));
    }

    #[test]
    fn subnets_overlap_neither_each_other_nor_those_taken() {
        let mut subnets: Vec<Subnet> =
            ["10.128.0.0/10", "10.192.0.8/29"].map(|text| text.parse().unwrap()).into();
        let mut networks = Networks::plan(&random(30, 0.7)).unwrap();
        networks.place(&subnets, 3).unwrap();
        subnets.extend(networks.list.iter().map(|network| network.subnet));
        subnets.sort_by_key(|subnet| subnet.first);
        assert!(subnets.is_sorted_by(|a, b| a.first + a.size <= b.first));
        assert!(subnets.iter().all(|subnet| subnet.first % subnet.size == 0));
        assert!(networks.place(&["10.0.0.0/8".parse().unwrap()], 3).is_err());
    }
}
