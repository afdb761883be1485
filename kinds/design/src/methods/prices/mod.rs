//! Meeting many shared limits by prices: an anytime method, with a bound.
//!
//! First the world looks for good prices ([`dual`]). In each of those rounds the fleet solves
//! exactly, paying for what it uses in place of keeping to the limits, and that bounds the optimum.
//! Then the fleet looks for legal designs, by annealing under those prices and a penalty for
//! overloads ([`anneal`]). The coordinator is told only sums over the whole fleet.

mod agent;
mod anneal;
mod dual;
mod policy;
mod world;

use std::sync::Arc;

use bytesize::ByteSize;
pub use policy::PricesPolicy;
use sepset_api::{Limits, Refusal, Var, Variable};
use serde::{Deserialize, Serialize};
pub use world::PricesWorld;

use crate::Design;
use crate::limit::{SharedLimit, excess};

/// How many designs the fleet anneals side by side.
const REPLICAS: usize = 16;

/// The variables with which links number the replicas, and the entries of all the limits.
const REPLICA: Var = Var(Var::local(0).0 - 2);
const ENTRY: Var = Var(Var::local(0).0 - 3);

/// What an agent needs in order to solve under prices, beside its subnet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PricesPart {
    limits: Vec<SharedLimit>,
    /// Whether the fleet has public variables, which their holders must change together.
    has_public: bool,
}

/// What the coordinator needs in order to set prices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PricesRules {
    /// The rounds of annealing that the user asked for.
    rounds: Option<u32>,
    /// Whether it goes on until it is stopped.
    endless: bool,
    /// A party that failed may be back with an edited model, so nothing is claimed after a fault.
    between_parties: bool,
}

/// What the world asks of every agent in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    work: Work,
    /// For each entry, what a unit of use costs. A `min` makes that negative.
    prices: Vec<f64>,
    /// The round that found the best design.
    best: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Work {
    /// Adding up the [`Scales`].
    Measure,
    /// Finding the best design at the prices, whatever it uses.
    Solve,
    Anneal(Epoch),
    /// Nothing but to learn which design is the best.
    Rest,
}

/// Some sweeps of annealing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Epoch {
    temperature: f64,
    /// If it begins a run, the first penalty on a unit of overload in each entry.
    penalties: Option<Vec<f64>>,
    /// The utility of the best design so far.
    to_beat: Option<f64>,
}

/// What the root found in a round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Report {
    /// The answer to a round of measuring.
    Scales(Scales),
    /// What the whole fleet uses of each entry in the round's design, and the terms of its utility.
    Design(Vec<f64>, [f64; 2]),
}

/// Sums over the whole fleet, from which step lengths and temperatures are set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// How much the use of each entry can vary.
    ranges: Vec<f64>,
    /// The utility if every table had its worst legal cell, and if every table had its best.
    worst: f64,
    ideal: f64,
    /// How much the payments can vary, at the round's prices.
    payments: f64,
    /// How many tables of uses leave something to choose.
    choosers: f64,
}

/// The least and the greatest legal total of one entry of a limit. Either may be infinite.
#[derive(Clone, Copy)]
struct Bounds {
    min: f64,
    max: f64,
}

impl Bounds {
    /// Those of all the entries of some limits, end to end.
    fn of(limits: &[SharedLimit]) -> Vec<Self> {
        let entry = |limit: &SharedLimit, entry: usize| Self {
            min: limit.min.as_ref().map_or(f64::NEG_INFINITY, |min| min[entry]),
            max: limit.max.as_ref().map_or(f64::INFINITY, |max| max[entry]),
        };
        limits.iter().flat_map(|limit| (0..limit.size).map(move |i| entry(limit, i))).collect()
    }

    fn admits(self, total: f64) -> bool {
        excess(total, self.max) == 0.0 && excess(-total, -self.min) == 0.0
    }

    /// How far a total is above the greatest or, as a negative number, below the least.
    #[inline]
    fn overload(self, total: f64) -> f64 {
        (total - self.max).max(0.0) + (total - self.min).min(0.0)
    }
}

/// Has a fleet that was planned for elimination on one tree meet its limits by prices.
pub fn attach(
    design: &mut Design,
    rounds: Option<u32>,
    limits: &Limits,
    between_parties: bool,
) -> Result<(), Refusal> {
    let shared = design.rules.limits.clone();
    let entries: usize = shared.iter().map(|limit| limit.size).sum();
    design.carry([
        Variable::integer(REPLICA, "(replica)", 0..=REPLICAS as i32 - 1),
        Variable::integer(ENTRY, "(use)", 0..=entries as i32 - 1),
    ])?;
    // An agent holds the replicas' totals and penalties, and as much again in messages.
    let totals = (4 * REPLICAS * entries * size_of::<f64>()) as u64;
    design.memories.iter_mut().for_each(|share| *share = *share * REPLICAS as u64 + totals);
    design.memory = design.memory * REPLICAS as u64 + totals * design.parts.len() as u64;
    if design.memory > limits.memory {
        let (needed, memory) = (ByteSize(design.memory), ByteSize(limits.memory));
        let cause = format!("prices need {needed} of tables, and --memory allows {memory}");
        return Err(Refusal::new(cause).hint("raise it, or share fewer variables"));
    }
    let rules = Arc::make_mut(&mut design.rules);
    let endless = limits.time.is_some() && rounds.is_none();
    rules.prices = Some(PricesRules { rounds, endless, between_parties });
    let common = Arc::new(PricesPart { limits: shared, has_public: !rules.public.is_empty() });
    for part in &mut design.parts {
        Arc::make_mut(part).prices = Some(common.clone());
    }
    Ok(())
}
