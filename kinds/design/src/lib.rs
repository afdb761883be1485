//! `kind: design`: collaborative design networks, and the problems that become them.

mod convert;
mod expectation;
mod expression;
mod formats;
mod hypertree;
mod methods;
pub mod model;
mod numbers;
mod parties;
mod plan;
mod sizes;
#[cfg(test)]
mod tests;
mod text;
mod write;

use std::sync::Arc;

pub use convert::convert;
use hypertree::Holders;
use methods::elimination::{EliminationPolicy, EliminationWorld};
use model::{Part, Rules};
use sepset_api::command::Subcommand;
use sepset_api::engine::Sizes;
use sepset_api::{
    AgentId, Agreement, Choices, Document, Example, Files, Input, Joining, Kind, Limits, Node,
    Outcome, Plan, Refusal, Status, Topology, Variable, Verdict, examples,
};
use serde_json::Value;
use write::Native;

/// A design problem, divided between its agents and known to fit the limits.
pub struct Design {
    name: Option<String>,
    variables: Vec<Variable>,
    holders: Holders,
    /// For each variable, its owner, or else the holder that settles it.
    owners: Vec<AgentId>,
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

impl Kind for Design {
    const NAME: &'static str = "design";
    const ONE_STEP: bool = true;

    const EXAMPLES: &[Example] = examples!["ebike.yaml", "pydcop-channels.yaml", "xcsp-docks.xml"];
    const COMMANDS: &[Subcommand] = &[Subcommand::of::<convert::Convert>()];

    type World = EliminationWorld;
    type Policy = EliminationPolicy;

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
        text::Description(self).to_string()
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
        text::Explanation(self, outcome).to_string()
    }
}
