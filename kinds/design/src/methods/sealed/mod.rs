//! Exact solving on secret shares, so that no agent sees another's numbers.
//!
//! It is collect and distribute over the same hypertree, with each table held as two shares: one
//! by the agent, and one by its partner. The coordinator deals the masks. `docs/sealed.md` has the
//! protocol and what it protects.

mod allowance;
mod circuit;
mod conversation;
mod cost;
mod crypto;
mod dealer;
mod fixed;
mod plan;
mod policy;
mod schedule;
mod shares;
#[cfg(test)]
mod tests;
mod text;
mod world;

use std::sync::Arc;

use allowance::OwnAllowance;
use circuit::Circuit;
use fixed::Scale;
pub use plan::{Planner, Scopes, plan};
pub use policy::SealedPolicy;
use schemars::JsonSchema;
use sepset_api::Refusal;
use serde::{Deserialize, Serialize};
pub use text::{describe, describe_party};
pub use world::SealedWorld;

/// Whether agents see the tables that their neighbours send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tables {
    /// A parent reads its children's tables.
    Open,
    /// Tables travel as secret shares.
    Sealed,
}

/// What an agent needs for a sealed solve, beside its subnet. Nothing in it is private.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedPart {
    scale: Scale,
    circuit: Arc<Circuit>,
    /// The circuits in which it is the partner, in the order of their agents.
    partnered: Vec<Arc<Circuit>>,
    allowance: Option<OwnAllowance>,
}

/// What the coordinator needs, to deal the masks and to read the total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedRules {
    scale: Scale,
    /// Each agent's.
    circuits: Vec<Arc<Circuit>>,
}

impl SealedRules {
    /// For each agent, the circuits in which it is the partner.
    fn partnered(&self) -> Vec<Vec<Arc<Circuit>>> {
        let mut partnered = vec![vec![]; self.circuits.len()];
        for circuit in &self.circuits {
            if let Some(partner) = circuit.partner {
                partnered[partner].push(circuit.clone());
            }
        }
        partnered
    }
}

/// The refusal of something that cannot be done on shares.
pub fn needs_open_tables(what: &str) -> Refusal {
    Refusal::new(format!("{what} needs open tables, and these are sealed")).hint(
        "leave it out, or accept that neighbours read each other's tables: drop --sealed, or have \
         every party's manifest say `tables: open`",
    )
}
