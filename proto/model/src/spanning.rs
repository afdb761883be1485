//! Spanning forests: the trees that a fleet forms, round by round, from the links that are up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::hypertree::{Place, rooted};
use crate::{AgentId, Var};

/// A rooted tree for each set of agents that links join.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpanningForest {
    views: Vec<TreeView>,
    roots: Vec<AgentId>,
}

/// What one agent is told of the round's forest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeView {
    /// Its neighbours in its tree.
    pub place: Place,
    /// The agents of its tree, itself included.
    pub reachable: Reachable,
}

/// A set of agents, as the shorter of two sorted lists. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reachable {
    /// These agents.
    Only(Arc<[AgentId]>),
    /// The whole fleet except these.
    AllBut(Arc<[AgentId]>),
}

/// What an agent tells the coordinator after an exchange on a spanning forest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeReport {
    /// The shared variables that its tables name, in order, unless they are as it last said.
    /// The next forest prefers links between agents that name the same ones.
    pub named: Option<Vec<Var>>,
    /// The shared variables whose way up the tree ends at this agent. If two agents of one tree
    /// list the same one, the links between them could not carry it.
    #[serde(skip)]
    pub decided: Vec<Arc<str>>,
    /// The neighbours that give no sign of life. The next forest leaves their links out.
    pub silent: Vec<AgentId>,
    /// Its tables were too wide for its memory, so the plan may not be the best.
    pub approximate: bool,
    /// It also used links outside the tree, so that any link that a fault took down may matter.
    pub off_tree: bool,
}

impl Reachable {
    /// Whether an agent is in the set.
    pub fn contains(&self, agent: AgentId) -> bool {
        match self {
            Self::Only(members) => members.binary_search(&agent).is_ok(),
            Self::AllBut(others) => others.binary_search(&agent).is_err(),
        }
    }

    /// Whether the set is the whole fleet.
    pub fn is_everybody(&self) -> bool {
        matches!(self, Self::AllBut(others) if others.is_empty())
    }
}

impl SpanningForest {
    /// The forest of greatest weight over these links. Among equals it is shallow, with no hub.
    pub fn heaviest(agents: usize, links: &[([AgentId; 2], u64)]) -> Self {
        Self::of_links(agents, &heaviest_links(agents, links))
    }

    /// The forest of links that have no cycle, with each tree rooted at its centre.
    pub fn of_links(agents: usize, links: &[[AgentId; 2]]) -> Self {
        Self::of_places(rooted(agents, links))
    }

    /// What is left without the links that are `lost`. The rest keep their direction.
    #[must_use]
    pub fn without(&self, lost: impl Fn([AgentId; 2]) -> bool) -> Self {
        let place = |(agent, view): (AgentId, &TreeView)| {
            let mut place = view.place.clone();
            place.parent = place.parent.filter(|&parent| !lost([parent, agent]));
            place.children.retain(|&child| !lost([agent, child]));
            place
        };
        Self::of_places(self.views.iter().enumerate().map(place).collect())
    }

    fn of_places(places: Vec<Place>) -> Self {
        let agents = places.len();
        let mut roots = vec![0; agents];
        let mut reachable = vec![None; agents];
        for root in (0..agents).filter(|&agent| places[agent].parent.is_none()) {
            let (mut members, mut next) = (vec![root], 0);
            while let Some(&member) = members.get(next) {
                roots[member] = root;
                members.extend(&places[member].children);
                next += 1;
            }
            members.sort_unstable();
            reachable[root] = Some(if 2 * members.len() > agents {
                let others = (0..agents).filter(|other| members.binary_search(other).is_err());
                Reachable::AllBut(others.collect())
            } else {
                Reachable::Only(members.into())
            });
        }
        let view = |(place, &root): (Place, &AgentId)| TreeView {
            place,
            reachable: reachable[root].clone().expect("every tree was listed"),
        };
        Self { views: places.into_iter().zip(&roots).map(view).collect(), roots }
    }

    /// What one agent is told.
    pub fn view(&self, agent: AgentId) -> &TreeView {
        &self.views[agent]
    }

    /// The root of an agent's tree.
    pub fn root(&self, agent: AgentId) -> AgentId {
        self.roots[agent]
    }

    /// Its links, each as a parent and its child, in the order of the children.
    pub fn links(&self) -> impl Iterator<Item = [AgentId; 2]> {
        let views = self.views.iter().enumerate();
        views.filter_map(|(child, view)| Some([view.place.parent?, child]))
    }

    /// How many trees it has.
    pub fn trees(&self) -> usize {
        self.views.len() - self.links().count()
    }
}

/// Prim's algorithm. Of equal links it takes the one that a broadcast would use first, if each
/// agent could tell only one neighbour at a time.
fn heaviest_links(agents: usize, links: &[([AgentId; 2], u64)]) -> Vec<[AgentId; 2]> {
    let mut directed: Vec<_> =
        links.iter().flat_map(|&([a, b], w)| [(a, w, Reverse(b)), (b, w, Reverse(a))]).collect();
    directed.sort_unstable();
    // Each agent's untried links, with the best last.
    let mut untried = vec![&directed[..0]; agents];
    directed.chunk_by(|a, b| a.0 == b.0).for_each(|own| untried[own[0].0] = own);

    let (mut joined, mut chosen) = (vec![false; agents], Vec::with_capacity(agents));
    let mut best = BinaryHeap::new();
    let mut offer = |best: &mut BinaryHeap<_>, joined: &[bool], from: AgentId, time: u32| {
        while let Some(&(_, weight, Reverse(to))) = untried[from].split_off_last() {
            if !joined[to] {
                return best.push((weight, Reverse((time, from, to))));
            }
        }
    };
    for first in 0..agents {
        if !std::mem::replace(&mut joined[first], true) {
            offer(&mut best, &joined, first, 0);
        }
        while let Some((_, Reverse((time, from, to)))) = best.pop() {
            if std::mem::replace(&mut joined[to], true) {
                offer(&mut best, &joined, from, time);
                continue;
            }
            chosen.push([from, to]);
            offer(&mut best, &joined, from, time + 1);
            offer(&mut best, &joined, to, time + 1);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stream;

    fn pairs(agents: usize) -> impl Iterator<Item = [AgentId; 2]> {
        (0..agents).flat_map(|b| (0..b).map(move |a| [a, b]))
    }

    /// Kruskal's algorithm, giving the total weight and a label for each agent's tree.
    fn reference(agents: usize, links: &[([AgentId; 2], u64)]) -> (u64, Vec<usize>) {
        let (mut links, mut labels, mut total) = (links.to_vec(), Vec::from_iter(0..agents), 0);
        links.sort_by_key(|&(_, weight)| Reverse(weight));
        for ([a, b], weight) in links {
            let (kept, gone) = (labels[a], labels[b]);
            total += if kept == gone { 0 } else { weight };
            labels.iter_mut().filter(|label| **label == gone).for_each(|label| *label = kept);
        }
        (total, labels)
    }

    #[test]
    fn it_is_the_heaviest_forest_and_each_agent_knows_its_tree() {
        for seed in 0..300 {
            let mut draws = Stream::new(seed);
            let (agents, density) = (1 + draws.below(12), draws.unit() / 2.0);
            let mut weigh = |ends| draws.chance(density).then(|| (ends, draws.below(3) as u64));
            let links: Vec<_> = pairs(agents).filter_map(&mut weigh).collect();
            let forest = SpanningForest::heaviest(agents, &links);
            let weight = |[a, b]: [AgentId; 2]| {
                links.iter().find(|(ends, _)| *ends == [a.min(b), a.max(b)]).unwrap().1
            };
            let (total, labels) = reference(agents, &links);
            assert_eq!(forest.links().map(weight).sum::<u64>(), total, "seed {seed}");
            for [a, b] in pairs(agents) {
                assert_eq!(forest.view(a).reachable.contains(b), labels[a] == labels[b]);
                assert_eq!(forest.root(a) == forest.root(b), labels[a] == labels[b]);
            }
        }
    }

    #[test]
    fn a_full_mesh_gets_neither_a_chain_nor_a_star() {
        let links: Vec<_> = pairs(256).map(|ends| (ends, 0)).collect();
        let forest = SpanningForest::heaviest(256, &links);
        let places = || (0..256).map(|agent| &forest.view(agent).place);
        assert_eq!(places().map(|place| place.depth).max(), Some(8));
        assert_eq!(places().map(|place| place.children.len()).max(), Some(8));
    }
}
