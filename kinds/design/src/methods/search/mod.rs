//! Anytime search, for problems that are too wide to solve with tables.
//!
//! The world gives the fleet one piece of [`Work`] in each round, and keeps the best design and
//! bound that the roots report. What a round reports is worked out within that round, so a fault in
//! an earlier one can make a result worse, but never false.
//!
//! Search runs on *relative* utilities: each table less its best cell, so that none is above zero.

mod agent;
mod anneal;
mod baselines;
pub(super) mod links;
mod plan;
mod policy;
mod prove;
mod routes;
mod scale;
mod schedule;
#[cfg(test)]
pub mod tests;
mod text;
mod tighten;
mod world;

pub use plan::plan;
pub use policy::SearchPolicy;
use routes::Route;
use scale::{Rounding, Scale};
pub use schedule::Algorithm;
use schedule::{Effort, Work};
use sepset_api::engine::exact;
use sepset_api::{Place, Table, Var};
use serde::{Deserialize, Serialize};
pub use text::describe;
pub use world::SearchWorld;

use super::pass::Branches;

/// What an agent needs for search, beside its subnet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchPart {
    /// How many designs the fleet holds at once.
    replicas: usize,
    /// The variable that numbers them, which every link carries.
    replica: Var,
    scale: Scale,
    /// Whether its tables are known to the owners of their variables, as in a DCOP.
    common: bool,
    /// Other agents' common tables over the variables that it owns, as relative utilities.
    known: Vec<Table>,
    /// One for each variable that it owns, is told of or passes on, in the order of their numbers.
    routes: Vec<Route>,
    /// The fleet's number of colours. Variables of one colour share no table.
    colours: u32,
    /// The most links on any route.
    depth: u32,
    /// Its place in the shallow tree along which totals are added up.
    tally: Place,
    branches: Branches,
    /// Whether some agent's output is needed to complete a design, which the shares then vouch for.
    gives_share: bool,
}

/// What the coordinator needs for search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchRules {
    effort: Effort,
    rounding: Rounding,
    /// For each root, in order, the sum of the best cells of its tree's tables.
    ideals: Vec<Sum>,
    /// The public variables that each agent holds.
    held: Vec<Vec<Var>>,
    /// Whether a design has variables that only the agents' own outputs give.
    has_private: bool,
    has_given_links: bool,
}

/// What the world asks of an agent in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    work: Work,
    /// The round that found the best design of the agent's tree.
    best: Option<u32>,
    /// The relative utility that a better design must exceed.
    to_beat: f64,
    /// If the fleet did not add up the last round's design, the values of its public variables.
    unscored: Option<Vec<(Var, i32)>>,
}

/// What an agent found in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// From a root, the utility of a design that its tree has agreed on.
    total: Option<Sum>,
    /// From a root, a relative utility that no design of its tree exceeds.
    bound: Option<f64>,
    /// Its own tables' part of the unscored design's utility.
    share: Option<Sum>,
}

/// A sum, and what rounding took from it. That keeps a small cost beside a vast one.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Sum([f64; 2]);

impl Sum {
    fn of(terms: impl Iterator<Item = f64> + Clone) -> Self {
        let sum = exact::sum(terms.clone());
        Self([sum, if sum.is_finite() { exact::sum(terms.chain([-sum])) } else { 0.0 }])
    }

    fn minus(self, Self([high, low]): Self) -> f64 {
        exact::sum(self.0.into_iter().chain([-high, -low]))
    }
}
