//! `kind: design`: collaborative design networks, and the problems that become them.

mod convert;
mod expression;
mod formats;
mod hypertree;
pub mod model;
mod parties;
mod policy;
mod sizes;
#[cfg(test)]
mod tests;
mod words;
mod world;
mod write;

use std::sync::Arc;

pub use convert::convert;
use hypertree::{Carried, Holders, Hypertree};
use sepset_api::command::Subcommand;
use sepset_api::engine::Sizes;
use sepset_api::{
    AgentId, Agreement, Choices, Document, Example, Files, Input, Interface, Joining, Kind, Limits,
    Link, Node, Outcome, Plan, Refusal, Status, Topology, Var, Variable, Verdict, examples,
};
use serde_json::Value;
use sizes::{Estimate, Own};
use write::Native;

use crate::model::{Network, Rules};
use crate::policy::{Designer, Part};
use crate::world::Review;

/// An agent that reads fewer cells than this is done in some milliseconds.
const QUICK: f64 = 1e7;

/// A design problem, divided between its agents and known to fit the limits.
pub struct Design {
    name: Option<String>,
    variables: Vec<Variable>,
    holders: Holders,
    /// For each variable, the agent that eliminates it.
    sites: Vec<AgentId>,
    /// Each link has its parent first.
    topology: Topology,
    rules: Arc<Rules>,
    parts: Vec<Arc<Part>>,
    memory: u64,
    /// Each agent's share of that.
    memories: Vec<u64>,
    /// The agent that makes the largest table.
    largest: (AgentId, Sizes),
}

impl Design {
    /// Finds a hypertree if the network has none, and refuses a problem that passes the limits.
    pub fn new(network: Network, limits: &Limits) -> Result<Self, Refusal> {
        let (holders, own) = (hypertree::holders(&network), Own::new(&network, limits)?);
        let agents = network.subnets.len();
        let exact = |tree: Hypertree| (Estimate::new(&own, &tree, None), tree);
        let of_links = |links: &[_]| exact(Hypertree::of_links(agents, links, &holders));
        let of_order = |order: &[_]| exact(Hypertree::of_order(agents, order, &holders));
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
    fn divide(
        network: Network,
        holders: Holders,
        tree: Hypertree,
        interfaces: &[Carried],
        estimate: Estimate,
    ) -> Self {
        let Network { name, objective, cutoff, variables, subnets, .. } = network;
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
            sites: tree.sites,
            topology,
            rules,
            parts,
            memory,
            memories: estimate.shares,
            largest,
        }
    }
}

impl Kind for Design {
    const NAME: &'static str = "design";
    const ONE_STEP: bool = true;

    const EXAMPLES: &[Example] = examples!["ebike.yaml", "pydcop-channels.yaml", "xcsp-docks.xml"];
    const COMMANDS: &[Subcommand] = &[Subcommand::of::<convert::Convert>()];

    type World = Review;
    type Policy = Designer;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        Self::new(formats::network(document)?, limits)
            .map_err(|refusal| refusal.within(document.root().file()))
    }

    fn import(files: &Files, input: &Input) -> Result<Option<(Self, Option<Node>)>, Refusal> {
        if !formats::are_imported(files)? {
            return Ok(None);
        }
        let (network, faults) = formats::network_in(files, input)?;
        let design = Self::new(network, &input.limits)
            .map_err(|refusal| refusal.within(&files.parts[0].source().name))?;
        Ok(Some((design, faults)))
    }

    fn join(joining: &Joining) -> Result<Option<(Self, Agreement)>, Refusal> {
        parties::join(joining).map(Some)
    }

    fn plan(&self, _seed: u64) -> Plan<Self> {
        Plan {
            topology: self.topology.clone(),
            rules: self.rules.clone(),
            parts: self.parts.clone(),
        }
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn memory_of(&self, agent: AgentId) -> Option<u64> {
        Some(self.memories[agent])
    }

    fn describe(&self) -> String {
        words::Description(self).to_string()
    }

    /// The coordinator knows the public variables' states. The agents' own outputs add the rest.
    fn complete(&self, outcome: &mut Outcome, choices: &Choices) {
        let Some(Value::Object(assignment)) = outcome.verdict.detail.get_mut("assignment") else {
            return;
        };
        for (name, state) in choices {
            if assignment.len() < self.variables.len() && !assignment.contains_key(name) {
                assignment.insert(name.clone(), state.as_str().into());
            }
        }
        if assignment.len() < self.variables.len() {
            outcome.verdict = Verdict::new(Status::Incomplete, None);
            outcome
                .missing
                .push("the private choices of an agent that stopped before writing them".into());
        }
    }

    fn explain(&self, outcome: &Outcome) -> String {
        words::Explanation(self, outcome).to_string()
    }
}
