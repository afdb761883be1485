//! Given links with a cycle, of which each round uses a spanning forest.

use std::sync::Arc;

use foldhash::HashSet;
use sepset_api::{AgentId, Interface, Limits, Link, Place, SpanningForest, Var};

use crate::Design;
use crate::hypertree::{Carried, Holders, Hypertree, root};
use crate::model::Network;

/// Links, each with how much a spanning forest should prefer it.
pub struct Graph {
    links: Vec<([AgentId; 2], u64)>,
}

impl Graph {
    /// Prefers the links of a `model` tree, and then those whose ends hold most in common.
    pub fn new(
        network: &Network,
        links: &[[AgentId; 2]],
        holders: &Holders,
        model: &[Place],
    ) -> Self {
        let design = |agent: AgentId| &network.subnets[agent].design;
        let weigh = |&[a, b]: &[AgentId; 2]| {
            let (few, many) = if design(a).len() <= design(b).len() { (a, b) } else { (b, a) };
            let is_common = |id: &&Var| holders[id.0 as usize].binary_search(&many).is_ok();
            let common = design(few).iter().filter(is_common).count() as u64;
            let is_modelled = model.get(a).is_some_and(|place| place.is_next_to(b));
            ([a, b], u64::from(is_modelled) << 31 | common)
        };
        Self { links: links.iter().map(weigh).collect() }
    }

    /// The tree that the fleet forms while all links are up.
    pub fn first_tree(&self, agents: usize, holders: &Holders) -> Hypertree {
        let forest = SpanningForest::heaviest(agents, &self.links);
        let places = (0..agents).map(|agent| forest.view(agent).place.clone());
        Hypertree::of_places(places.collect(), holders)
    }

    /// Gives a design that was planned on the first tree all the links.
    ///
    /// `carried` is each agent's interface with its parent in that tree. A link gets the variables
    /// that some spanning tree would send over it, and no others.
    pub fn widen(&self, design: &mut Design, carried: &[Carried], limits: &Limits) {
        let places: Vec<_> = design.parts.iter().map(|part| &part.place).collect();
        let mut blocks = Blocks::new(&places);
        let members: Vec<_> = self.links.iter().map(|&(ends, _)| blocks.add(ends)).collect();
        let mut variables = vec![HashSet::<Var>::default(); places.len()];
        for (child, carried) in carried.iter().enumerate() {
            variables[blocks.of(child)].extend(carried);
        }
        let interface = |ids: HashSet<Var>| {
            Interface::new(ids.into_iter().map(|id| design.variables[id.0 as usize].clone()))
        };
        let interfaces: Vec<_> = variables.into_iter().map(interface).collect();
        let link = |(&([a, b], _), member): (&([AgentId; 2], u64), AgentId)| {
            Link::between(a, b, interfaces[blocks.of(member)].clone())
        };
        design.topology.links = self.links.iter().zip(members).map(link).collect();

        let weights = self.links.iter().map(|&(_, weight)| weight as u32);
        Arc::make_mut(&mut design.rules).link_weights = Some(weights.collect());
        // Another tree may be wider, so an agent may also take what the first one leaves unused.
        let unused = limits.memory.saturating_sub(design.memory);
        for (part, planned) in design.parts.iter_mut().zip(&design.memories) {
            Arc::make_mut(part).graph_memory = Some(planned.saturating_add(unused));
        }
    }
}

/// A graph's biconnected components, in each of which any two links lie on a common cycle.
///
/// A link of the spanning forest is named by its child, and a block by one of its highest links.
struct Blocks<'a> {
    places: &'a [&'a Place],
    above: Vec<AgentId>,
}

impl<'a> Blocks<'a> {
    fn new(places: &'a [&'a Place]) -> Self {
        Self { places, above: (0..places.len()).collect() }
    }

    fn of(&mut self, child: AgentId) -> AgentId {
        root(&mut self.above, child)
    }

    /// Merges the blocks on the forest's path between a link's ends, and names one of their links.
    fn add(&mut self, mut ends: [AgentId; 2]) -> AgentId {
        let depth = |agent: &AgentId| self.places[*agent].depth;
        let mut path = vec![];
        while ends[0] != ends[1] {
            let deeper = usize::from(depth(&ends[1]) > depth(&ends[0]));
            let block = root(&mut self.above, ends[deeper]);
            ends[deeper] = self.places[block].parent.expect("the forest spans the link");
            path.push(block);
        }
        let highest = path.iter().copied().min_by_key(depth).expect("a link has two ends");
        path.iter().for_each(|&block| self.above[block] = highest);
        highest
    }
}
