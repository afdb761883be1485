//! A tree of agents with narrow interfaces, found as a person would: by moving links.
//!
//! An elimination order minimises work, and knows nothing of who holds what. It may have an agent
//! send a vast table that would better stay, as it does with a running total.

use std::cmp::min_by;
use std::collections::BTreeMap;

use sepset_api::{AgentId, Place, SpanningForest, Var, Variable, rooted_at};

use crate::hypertree::{Holders, Hypertree};

/// Any two holders of a variable may be linked if it has no more than these. If not, only
/// neighbours in the list may.
const FEW_HOLDERS: usize = 8;

/// A tree is tried for every so many cells at stake, for each agent and variable.
const CELLS_FOR_TRY: f64 = 10.0;

/// The most cells that count, which keeps the search to about a tenth of a second.
const MOST_EFFORT: f64 = 1e7;

type Links = Vec<[AgentId; 2]>;

/// Links whose interfaces have fewer than `cells` in all, and as few as it can find.
///
/// It starts from the tree with the widest links, and again from `model`. The more `cells` there
/// are to save, the longer it tries.
pub fn narrow_links(
    variables: &[Variable],
    holders: &Holders,
    model: &Hypertree,
    cells: f64,
) -> Option<Links> {
    let (agents, pairs) = (model.places.len(), pairs(variables, holders));
    let tries = cells.min(MOST_EFFORT) / (CELLS_FOR_TRY * (agents + variables.len()) as f64);
    let search = Search { variables, holders, agents, pairs: &pairs };
    let descend = |preferred: Links| {
        let preferred = preferred.into_iter().map(|ends| (ends, u64::from(u32::MAX)));
        let weighed: Vec<_> = preferred.chain(pairs.iter().copied()).collect();
        let forest = SpanningForest::heaviest(agents, &weighed);
        let places = (0..agents).map(|agent| forest.view(agent).place.clone());
        search.descend(Hypertree::of_places(places.collect(), holders), tries as usize)
    };
    let (links, cost) = min_by(descend(vec![]), descend(model.links()), |a, b| a.1.total_cmp(&b.1));
    (cost < cells).then_some(links)
}

/// The pairs of agents that hold something in common, each with the logarithm of its size.
fn pairs(variables: &[Variable], holders: &Holders) -> Vec<([AgentId; 2], u64)> {
    let mut weights = BTreeMap::<_, u64>::new();
    for (variable, held) in variables.iter().zip(holders) {
        let weight = (16.0 * libm::log2(variable.domain.size() as f64)) as u64;
        let reach = if held.len() <= FEW_HOLDERS { FEW_HOLDERS } else { 1 };
        for (place, &a) in held.iter().enumerate() {
            for &b in held[place + 1..].iter().take(reach) {
                *weights.entry([a, b]).or_default() += weight;
            }
        }
    }
    weights.into_iter().collect()
}

struct Search<'a> {
    variables: &'a [Variable],
    holders: &'a Holders,
    agents: usize,
    pairs: &'a [([AgentId; 2], u64)],
}

impl Search<'_> {
    /// Swaps one link for another for as long as that helps, and gives the links with their cost.
    fn descend(&self, mut tree: Hypertree, mut tries: usize) -> (Links, f64) {
        let (mut least, mut unhelpful) = (self.cost(&tree), 0);
        for &(pair, _) in self.pairs.iter().cycle() {
            if unhelpful == self.pairs.len() || tries == 0 {
                break;
            }
            unhelpful += 1;
            let cycle = path(&tree.places, pair);
            let mut best = None;
            for &child in cycle.iter().take(tries).filter(|_| cycle.len() > 1) {
                let swap = |link: [AgentId; 2]| if link[1] == child { pair } else { link };
                let links: Links = tree.links().into_iter().map(swap).collect();
                let other = Hypertree::of_places(rooted_at(self.agents, &links, &[]), self.holders);
                let cost = self.cost(&other);
                tries -= 1;
                if cost < least {
                    (least, best, unhelpful) = (cost, Some(other), 0);
                }
            }
            tree = best.unwrap_or(tree);
        }
        (tree.links(), least)
    }

    /// The cells of all the interfaces.
    fn cost(&self, tree: &Hypertree) -> f64 {
        /// Interfaces that name more than this for each agent are of no use, and slow to list.
        const MOST_CARRIED: usize = 64;
        let size = |id: &Var| self.variables[id.0 as usize].domain.size() as f64;
        match tree.interfaces(self.holders, (MOST_CARRIED * self.agents) as u64) {
            Some(all) => all.iter().map(|carried| carried.iter().map(size).product::<f64>()).sum(),
            None => f64::INFINITY,
        }
    }
}

/// The links between two agents of one tree, each named by its child.
fn path(places: &[Place], [mut a, mut b]: [AgentId; 2]) -> Vec<AgentId> {
    let mut children = vec![];
    while a != b {
        let deeper = if places[a].depth >= places[b].depth { &mut a } else { &mut b };
        children.push(*deeper);
        *deeper = places[*deeper].parent.expect("they are in one tree");
    }
    children
}
