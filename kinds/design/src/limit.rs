//! Shared limits: bounds on the sum of what all agents use of something.

use sepset_api::{Table, Var};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A total may pass a bound by this share of it, as 0.1 + 0.2 does 0.3 in floats.
const ROUNDING: f64 = 1e-12;

/// Bounds on the sum of all agents' uses of one thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedLimit {
    /// Its name.
    pub name: String,
    /// How many entries it has, such as one for each hour.
    pub size: usize,
    /// The least legal total of each entry.
    pub min: Option<Vec<f64>>,
    /// The greatest legal total of each entry.
    pub max: Option<Vec<f64>>,
}

/// A part of what one agent uses of a limit. The sum of all such parts is meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    /// The limit's position in the network's list.
    pub limit: usize,
    /// Finite numbers over design variables, and then [`Use::ENTRY`] if the limit has several.
    pub table: Table,
}

impl Use {
    /// The axis of a limit's entries.
    pub const ENTRY: Var = Var::local(1 << 30);

    /// The axes of its design variables that leave something to choose.
    pub(crate) fn axes(&self) -> impl Iterator<Item = (Var, usize)> + Clone {
        self.table.axes().filter(|&(id, size)| id != Self::ENTRY && size > 1)
    }
}

impl SharedLimit {
    /// The limit of a problem that has just one, with one entry. Only that is met exactly.
    pub(crate) fn only(limits: &[Self]) -> Option<&Self> {
        match limits {
            [limit] if limit.size == 1 => Some(limit),
            _ => None,
        }
    }

    /// How far a total lies outside the bounds of one entry. It is zero for a legal one.
    pub(crate) fn excess(&self, entry: usize, total: f64) -> f64 {
        let over = self.max.as_ref().map_or(0.0, |max| excess(total, max[entry]));
        over.max(self.min.as_ref().map_or(0.0, |min| excess(-total, -min[entry])))
    }

    /// The limit as a result has it, with these further keys, which have a number for each entry.
    pub(crate) fn report(&self, keys: &[(&str, &[f64])]) -> Value {
        let bounds = [("min", &self.min), ("max", &self.max)];
        let bounds = bounds.into_iter().filter_map(|(key, bound)| Some((key, bound.as_deref()?)));
        let numbers = |all: &[f64]| if self.size == 1 { json!(all[0]) } else { json!(all) };
        bounds.chain(keys.iter().copied()).map(|(key, all)| (key, numbers(all))).collect()
    }
}

/// By how much a total passes its greatest legal value, unless only rounding makes it do so.
pub(crate) fn excess(total: f64, max: f64) -> f64 {
    // A bound of zero has no size of its own, and a whole unit is never put down to rounding.
    let margin = (ROUNDING * if max == 0.0 { 1.0 } else { max.abs() }).min(0.25);
    if total - max > margin { total - max } else { 0.0 }
}
