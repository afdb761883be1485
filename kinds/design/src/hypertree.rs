//! The tree that agents talk over, and the agent at which each variable is eliminated.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use sepset_api::engine::Axes;
use sepset_api::engine::order::{self, Turn};
use sepset_api::{AgentId, Place, Var, rooted, rooted_at};
use smallvec::SmallVec;

use crate::model::Network;

/// For each variable, the agents that hold it, in order.
pub type Holders = Vec<SmallVec<[AgentId; 2]>>;

/// The variables on one link, in the order of their numbers.
pub type Carried = SmallVec<[Var; 4]>;

pub fn holders(network: &Network) -> Holders {
    let mut holders = vec![SmallVec::new(); network.variables.len()];
    for (agent, subnet) in network.subnets.iter().enumerate() {
        subnet.design.iter().for_each(|variable| holders[variable.0 as usize].push(agent));
    }
    holders
}

/// A rooted forest of agents.
pub struct Hypertree {
    pub places: Vec<Place>,
    /// For each variable, the agent that eliminates it. All its holders are that agent or below.
    /// One that leaves nothing to choose may have none, and then never travels.
    pub sites: Vec<Option<AgentId>>,
    /// Each variable's turn, if the tree was made for one order. If not, each agent finds its own.
    pub ranks: Option<Vec<u32>>,
}

impl Hypertree {
    /// The tree of links that have no cycle. A variable passes through all between its holders.
    pub fn of_links(agents: usize, links: &[[AgentId; 2]], holders: &Holders) -> Self {
        Self::of_places(rooted(agents, links), holders)
    }

    /// As [`Hypertree::of_links`], with the roots chosen.
    pub fn of_places(places: Vec<Place>, holders: &Holders) -> Self {
        let sites = holders.iter().map(|held| lowest_common_ancestor(&places, held)).collect();
        Self { places, sites, ranks: None }
    }

    /// A tree on which the agents, between them, make exactly the tables of one elimination order.
    ///
    /// When a variable's turn comes, the trees of its holders are joined under one of their roots,
    /// which eliminates it.
    pub fn of_order(network: &Network, order: &[Var], holders: &Holders) -> Self {
        let agents = network.subnets.len();
        let (mut sites, mut ranks) = (vec![None; holders.len()], vec![0; holders.len()]);
        let (mut above, mut links): (Vec<AgentId>, _) = ((0..agents).collect(), vec![]);
        // When each agent last eliminated a variable.
        let mut busy = vec![None; agents];
        for (&Var(variable), rank) in order.iter().zip(0..) {
            if network.variables[variable as usize].domain.size() == 1 {
                continue;
            }
            let held = &holders[variable as usize];
            let mut roots: SmallVec<[_; 4]> = held.iter().map(|&a| root(&mut above, a)).collect();
            roots.sort_unstable();
            roots.dedup();
            // A holder that has done no work yet spreads the work, and is the likeliest owner.
            let fitness = |&&agent: &&AgentId| {
                (held.binary_search(&agent).is_ok(), busy[agent].is_none(), busy[agent])
            };
            let Some(&site) = roots.iter().max_by_key(fitness) else { continue };
            for &other in roots.iter().filter(|&&other| other != site) {
                above[other] = site;
                links.push([site, other]);
            }
            busy[site] = Some(rank);
            (sites[variable as usize], ranks[variable as usize]) = (Some(site), rank);
        }
        let roots: Vec<_> = (0..agents).filter(|&agent| above[agent] == agent).collect();
        Self { places: rooted_at(agents, &links, &roots), sites, ranks: Some(ranks) }
    }

    /// Makes one tree of a forest, by links that carry no variable. Each root gets up to `fan_out`
    /// of the later roots as further children.
    pub fn join(&mut self, fan_out: usize) {
        let (roots, mut links): (Vec<_>, _) = (self.roots().collect(), self.links());
        links.extend((1..roots.len()).map(|i| [roots[(i - 1) / fan_out], roots[i]]));
        self.places = rooted_at(self.places.len(), &links, &roots);
    }

    pub fn roots(&self) -> impl Iterator<Item = AgentId> {
        (0..self.places.len()).filter(|&agent| self.places[agent].parent.is_none())
    }

    /// Each link, as a parent and its child.
    pub fn links(&self) -> Vec<[AgentId; 2]> {
        let link = |(child, place): (AgentId, &Place)| Some([place.parent?, child]);
        self.places.iter().enumerate().filter_map(link).collect()
    }

    /// The holder that each variable is listed under: the one that settles it, if a holder does.
    pub fn choosers(&self, holders: &Holders) -> Vec<AgentId> {
        let chooser = |(site, held): (&Option<AgentId>, &SmallVec<_>)| {
            site.filter(|site| held.contains(site)).or(held.first().copied()).unwrap_or_default()
        };
        self.sites.iter().zip(holders).map(chooser).collect()
    }

    /// The links that join a variable's holders.
    pub fn links_of(&self, variable: Var, held: &[AgentId]) -> Vec<[AgentId; 2]> {
        let mut links = BTreeSet::new();
        for mut agent in held.iter().copied() {
            while self.sites[variable.0 as usize] != Some(agent)
                && let Some(parent) = self.places[agent].parent
                && links.insert([agent, parent])
            {
                agent = parent;
            }
        }
        links.into_iter().collect()
    }

    /// The agents, each after all that are below it.
    pub fn upwards(&self) -> Vec<AgentId> {
        let mut agents: Vec<_> = (0..self.places.len()).collect();
        agents.sort_by_key(|&agent| Reverse(self.places[agent].depth));
        agents
    }

    /// For each agent, the interface with its parent. `None` if they name over `most` in all.
    pub fn interfaces(&self, holders: &Holders, mut most: u64) -> Option<Vec<Carried>> {
        let mut interfaces = vec![Carried::new(); self.places.len()];
        for ((held, &site), variable) in holders.iter().zip(&self.sites).zip((0..).map(Var)) {
            for mut agent in held.iter().copied() {
                while site.is_some_and(|site| site != agent)
                    && interfaces[agent].last() != Some(&variable)
                {
                    most = most.checked_sub(1)?;
                    interfaces[agent].push(variable);
                    agent = self.places[agent].parent.expect("a site is above its holders");
                }
            }
        }
        Some(interfaces)
    }
}

/// A forest of the shortest ways from `roots` along any links.
pub fn breadth_first(
    agents: usize,
    links: &[[AgentId; 2]],
    roots: impl Iterator<Item = AgentId>,
) -> Vec<Place> {
    let mut neighbours = vec![vec![]; agents];
    for &[a, b] in links {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let (mut open, mut is_placed) = (VecDeque::from_iter(roots), vec![false; agents]);
    open.iter().for_each(|&root| is_placed[root] = true);
    let mut places = vec![Place::default(); agents];
    while let Some(parent) = open.pop_front() {
        for &child in &neighbours[parent] {
            if !std::mem::replace(&mut is_placed[child], true) {
                (places[child].parent, places[child].depth) =
                    (Some(parent), places[parent].depth + 1);
                places[parent].children.push(child);
                open.push_back(child);
            }
        }
    }
    places
}

/// The lowest agent that has all of `held`, which is in order and in one tree, at or below it.
fn lowest_common_ancestor(places: &[Place], held: &[AgentId]) -> Option<AgentId> {
    let is_held = |agent: AgentId| held.binary_search(&agent).is_ok();
    let tops = held.iter().copied().filter(|&agent| !places[agent].parent.is_some_and(is_held));
    let mut open: BinaryHeap<_> = tops.map(|agent| (places[agent].depth, agent)).collect();
    loop {
        let (depth, deepest) = open.pop()?;
        match open.peek() {
            None => return Some(deepest),
            Some(&(_, next)) if next == deepest => {}
            Some(_) => open.push((depth - 1, places[deepest].parent.expect("links join holders"))),
        }
    }
}

/// The representative of an agent's set, in a disjoint-set forest.
pub fn root(above: &mut [AgentId], mut agent: AgentId) -> AgentId {
    while above[agent] != agent {
        above[agent] = above[above[agent]];
        agent = above[agent];
    }
    agent
}

/// A cheap order for all the agents' tables, in which no private variable has to travel.
pub fn search(network: &Network, shapes: &[Vec<Axes>], holders: &Holders) -> Vec<Var> {
    let turn = |held: &[AgentId]| if held.len() > 1 { Turn::Any } else { Turn::Early };
    let variables = network.variables.iter().zip(holders);
    let variables = variables.map(|(variable, held)| (variable.domain.size(), turn(held)));
    let scopes = shapes.iter().flatten().map(|axes| axes.iter().map(|(id, _)| id.0 as usize));
    order::search(variables, scopes).into_iter().map(|id| Var(id as u32)).collect()
}

/// Links that carry no variable through an agent who does not hold it, if there are any such.
///
/// This is maximum cardinality search: the next agent is the one with most variables already met.
pub fn junction_links(network: &Network, holders: &Holders) -> Option<Vec<[AgentId; 2]>> {
    let agents = network.subnets.len();
    let (mut shared, mut placed) = (vec![0_usize; agents], vec![false; agents]);
    // For each variable that has been met: when, and at which agent.
    let mut met = vec![None; holders.len()];
    let mut queue: BinaryHeap<_> = (0..agents).map(|agent| (0, Reverse(agent))).collect();
    let (mut links, mut time) = (vec![], 0);
    while let Some((_, Reverse(agent))) = queue.pop() {
        if std::mem::replace(&mut placed[agent], true) {
            continue;
        }
        let design = || network.subnets[agent].design.iter().map(|id| id.0 as usize);
        if let Some((_, parent)) = design().filter_map(|id| met[id]).max() {
            if design().any(|id| met[id].is_some() && holders[id].binary_search(&parent).is_err()) {
                return None;
            }
            links.push([parent, agent]);
        }
        time += 1;
        for id in design() {
            if met[id].is_none() {
                met[id] = Some((time, agent));
                for &other in holders[id].iter().filter(|&&other| !placed[other]) {
                    shared[other] += 1;
                    queue.push((shared[other], Reverse(other)));
                }
            }
        }
    }
    Some(links)
}
