//! `kind: design`: collaborative design networks, and the problems that become them.

mod answers;
mod audit;
mod convert;
mod expectation;
mod expression;
mod formats;
mod hypertree;
mod limit;
mod methods;
pub mod model;
mod numbers;
mod parties;
mod plan;
mod presolve;
mod request;
mod rules;
mod sizes;
mod spanning;
#[cfg(test)]
mod tests;
mod text;
mod write;

use std::sync::Arc;

pub use convert::convert;
use hypertree::Holders;
use methods::{DesignPolicy, DesignWorld};
use model::{Part, Rules};
use request::Request;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use sepset_api::command::Subcommand;
use sepset_api::engine::Sizes;
use sepset_api::{
    AgentId, Agreement, Choices, Document, Example, Files, Input, Joining, Kind, Limits, Node,
    Outcome, Plan, Refusal, Status, Topology, Var, Variable, Verdict, WorldView, examples,
};

/// A design problem, divided between its agents and known to fit the limits.
pub struct Design {
    name: Option<String>,
    variables: Vec<Variable>,
    holders: Holders,
    /// For each variable, its owner, or else the holder that settles it.
    owners: Vec<AgentId>,
    /// Each variable that a constraint ties to another, with the one that stands for it.
    leaders: Vec<(Var, Var)>,
    topology: Topology,
    rules: Arc<Rules>,
    parts: Vec<Arc<Part>>,
    memory: u64,
    /// Each agent's share of that.
    memories: Vec<u64>,
    /// The agent that makes the largest table.
    largest: (AgentId, Sizes),
}

impl Kind for Design {
    const NAME: &'static str = "design";
    const ONE_STEP: bool = true;

    const EXAMPLES: &[Example] = examples![
        "ebike.yaml",
        "ebike-prices.yaml",
        "ebike-prices.frame.csv",
        "ebike-prices.battery.csv",
        "ebike-prices.controller.csv",
        "ebike-prices.motor.csv",
        "ebike-prices.wheels.csv",
        "ebike-prices.brakes.csv",
        "charging.yaml",
        "pydcop-channels.yaml",
        "xcsp-docks.xml"
    ];
    const COMMANDS: &[Subcommand] = &[Subcommand::of::<convert::Convert>()];
    const VIEW: WorldView = WorldView::script(include_str!("page.js"));

    type World = DesignWorld;
    type Policy = DesignPolicy;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        let network = formats::native::network(document, limits.memory)?;
        Self::requested(network, &Request::read(document.root())?, limits)
            .map_err(|refusal| refusal.within(document.root().file()))
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        formats::native::ScenarioKeys::json_schema(generator)
    }

    fn import(files: &Files, input: &Input) -> Result<Option<(Self, Option<Node>)>, Refusal> {
        let (request, input) = &Request::split(input)?;
        let imported = formats::import(files, input, request.may_prune())?;
        let Some((network, faults)) = imported else { return Ok(None) };
        let design = Self::requested(network, request, &input.limits)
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

    /// Turns each of its utility tables back to front.
    fn edit(part: &Arc<Part>) -> Option<Arc<Part>> {
        let mut part = Part::clone(part);
        part.subnet.utilities.iter_mut().for_each(|utility| utility.table.cells_mut().reverse());
        Some(part.into())
    }

    fn has_spare_links(&self) -> bool {
        self.rules.link_weights.is_some()
    }

    fn is_anytime(&self) -> bool {
        self.rules.search.is_some() || self.rules.prices.is_some()
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn memory_of(&self, agent: AgentId) -> Option<u64> {
        Some(self.memories[agent])
    }

    fn describe(&self) -> String {
        text::Description(self).to_string()
    }

    /// The coordinator knows the public variables' states. The agents' own outputs add the rest.
    fn complete(&self, outcome: &mut Outcome, choices: &Choices) {
        outcome.verdict.assign(choices);
        let Some(assignment) = outcome.verdict.assignment() else { return };
        // In a search, an agent that was stopped may have written its part of another design.
        let may_be_stale = self.is_anytime();
        if assignment.len() < self.variables.len()
            || may_be_stale && !self.bears_out(&outcome.verdict)
        {
            outcome.verdict = Verdict::new(Status::Incomplete, None);
            let missing = "the private choices of an agent that stopped before writing them";
            outcome.missing.push(missing.into());
        }
    }

    fn explain(&self, outcome: &Outcome) -> String {
        text::Explanation(self, outcome).to_string()
    }
}
