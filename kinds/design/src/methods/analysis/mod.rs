//! Exact solving that does more than find one optimum: it meets a shared limit, finds the best few
//! designs, or works out what each alternative would be worth.
//!
//! It is collect and distribute in one round on one tree, as in [`elimination`](super::elimination).
//! For a limit, a table's cells are [`fronts`]. Several designs come from those if there are any,
//! and otherwise from a [`beam`]. For the alternatives, one more pass goes down the [`tape`] on
//! which each agent recorded its elimination.

mod beam;
mod cells;
mod fronts;
mod plan;
mod policy;
mod positions;
mod solve;
mod tape;
mod world;

pub use plan::{attach, is_sure_to_fit};
pub use policy::AnalysisPolicy;
pub use positions::Positions;
use sepset_api::Var;
use serde::{Deserialize, Serialize};
pub use solve::alone;
pub use world::AnalysisWorld;

use crate::limit::SharedLimit;

/// The variable with which links carry fronts. Parties must agree on its number, whatever private
/// variables each has, so it is the last before the local ones.
pub const PAGE_AXIS: Var = Var(Var::local(0).0 - 1);

/// What is asked beyond the best design.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Questions {
    /// How many of the best designs to list.
    pub top: Option<usize>,
    /// Whether to give the alternatives and the agents' shares.
    pub explain: bool,
}

impl Questions {
    /// Whether anything is asked.
    pub fn any(self) -> bool {
        self != Self::default()
    }

    fn designs(self) -> usize {
        self.top.unwrap_or(1)
    }
}

/// What an agent needs for an analysis, beside its subnet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AnalysisPart {
    pub questions: Questions,
    pub limit: Option<SharedLimit>,
    /// If cells are fronts, the variable with which links carry them.
    #[serde(rename = "figure")]
    pub page_axis: Option<Var>,
    /// The bytes that its fronts may take.
    pub memory: u64,
    /// The utility that a design must exceed, if there is a cutoff.
    pub floor: Option<f64>,
}

/// For each state of a variable, the best utility of a legal design that has it.
pub type Alternatives = (Var, Vec<Option<f64>>);

/// What an agent tells the coordinator of an analysis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers {
    /// For each design, best first, the values of the public variables that the agent settles.
    designs: Vec<Vec<(Var, i32)>>,
    /// The alternatives of those variables.
    alternatives: Vec<Alternatives>,
    /// From the root, the terms of each design's utility.
    totals: Vec<[f64; 2]>,
    /// From the root, what the whole fleet uses in the best design or, if every design breaks the
    /// limit, in the one that comes nearest.
    used: Option<f64>,
}
