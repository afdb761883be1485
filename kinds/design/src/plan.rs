//! From a whole problem to a fleet: its links, and what each process is given.

use std::sync::Arc;

use sepset_api::{Interface, Limits, Link, Refusal, Topology, Var};

use crate::hypertree::{self, Carried, Holders, Hypertree};
use crate::model::{Network, Part, Rules};
use crate::sizes::{self, Estimate, Own};
use crate::{Design, numbers};

/// An agent that reads fewer cells than this is done in some milliseconds.
const QUICK: f64 = 1e7;

impl Design {
    /// Finds a hypertree if the network has none, and refuses a problem that passes the limits.
    pub fn new(network: Network, limits: &Limits) -> Result<Self, Refusal> {
        let (holders, own) = (hypertree::holders(&network), Own::new(&network, limits)?);
        let agents = network.subnets.len();
        let exact = |tree: Hypertree| (Estimate::new(&own, &tree, None), tree);
        let of_links = |links: &[_]| exact(Hypertree::of_links(agents, links, &holders));
        let of_order = |order: &[_]| exact(Hypertree::of_order(&network, order, &holders));
        let (mut estimate, tree) = match (&network.links, &network.order) {
            (Some(links), _) => of_links(links),
            (None, Some(order)) => of_order(order),
            // Where it can be had, a tree that shows each variable only to its holders is best.
            (None, None) => hypertree::junction_links(&network, &holders)
                .map(|links| of_links(&links))
                .filter(|(estimate, _)| estimate.fits(limits))
                .unwrap_or_else(|| of_order(&hypertree::search(&network, &own.shapes, &holders))),
        };
        if !limits.approximate {
            estimate.admit(&network, &tree, limits)?;
        }
        // Split tables are forwarded along these, so they bound the work of sizing them too.
        let interfaces = sizes::interfaces(&tree, &holders, limits)?;
        if !estimate.fits(limits) {
            estimate = Estimate::approximate(&own, &tree, limits);
            estimate.admit(&network, &tree, limits)?;
        }
        Ok(Self::divide(network, holders, tree, &interfaces, estimate))
    }

    /// Gives each agent its own subnet, and the coordinator only what is public.
    pub(crate) fn divide(
        network: Network,
        holders: Holders,
        tree: Hypertree,
        interfaces: &[Carried],
        estimate: Estimate,
    ) -> Self {
        let tie_margin = numbers::tie_margin(&network);
        let Network { name, objective, cutoff, variables, owners, subnets, .. } = network;
        let owners = owners.unwrap_or_else(|| tree.choosers(&holders));
        let variable = |id: &Var| variables[id.0 as usize].clone();
        let mut topology =
            Topology { agents: subnets.iter().map(|s| s.name.clone()).collect(), links: vec![] };
        let mut is_public = vec![false; variables.len()];
        // Siblings often have the same interface, and then share one.
        let mut made = foldhash::HashMap::default();
        topology.links.reserve_exact(tree.places.len());
        for (child, (place, carried)) in tree.places.iter().zip(interfaces).enumerate() {
            let Some(parent) = place.parent else { continue };
            carried.iter().for_each(|id| is_public[id.0 as usize] = true);
            let interface =
                made.entry(carried).or_insert_with(|| Interface::new(carried.iter().map(variable)));
            topology.links.push(Link::between(parent, child, interface.clone()));
        }
        let rules = Arc::new(Rules {
            objective,
            cutoff,
            tie_margin,
            agents: topology
                .agents
                .iter()
                .cloned()
                .zip(tree.places.iter().map(|p| p.parent))
                .collect(),
            public: variables.iter().filter(|v| is_public[v.id.0 as usize]).cloned().collect(),
        });
        let (agent, sizes) = estimate.largest();
        let (largest, memory) = ((agent, sizes.clone()), estimate.bytes as u64);
        let shares = subnets.into_iter().zip(tree.places).zip(estimate.agents);
        let parts = shares.map(|((subnet, place), (strategy, sizes))| {
            let variables = subnet.design.iter().map(variable).collect();
            Arc::new(Part {
                subnet,
                variables,
                objective,
                place,
                strategy,
                quick: sizes.work < QUICK,
            })
        });
        let parts = parts.collect();
        Self {
            name,
            variables,
            holders,
            owners,
            topology,
            rules,
            parts,
            memory,
            memories: estimate.shares,
            largest,
        }
    }
}
