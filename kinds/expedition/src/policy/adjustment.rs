//! Adjustments to rewards, which keep a group together, keep groups apart and break ties.

use sepset_api::{AgentId, Stream};

use super::Part;
use crate::model::{Cell, Move, Observation, Plan};

/// What each cell too near or too far costs.
const PENALTY: f64 = 0.01;

/// The distance up to which two neighbours are together.
const TOGETHER: i32 = 2;

/// The distance from which two groups are apart.
const APART: i32 = 5;

/// Where each of an agent's plans is meant to end.
pub fn ends(part: &Part, from: Cell) -> Vec<Cell> {
    (0..part.horizon).fold(vec![from], |cells, _| {
        let onward = |&cell| Move::ALL.map(|m| part.field.after(cell, m));
        cells.iter().flat_map(onward).collect()
    })
}

/// The adjustment for a link whose two agents end in these cells.
#[inline]
pub fn cohesion(a: Cell, b: Cell) -> f64 {
    -PENALTY * f64::from((a.distance(b) - TOGETHER).max(0))
}

/// For each of `ends`, the adjustment for the other groups' agents that are in sight.
pub fn separation(part: &Part, observation: &Observation, ends: &[Cell]) -> Vec<f64> {
    let mut adjustments = vec![0.0; ends.len()];
    for (_, outsider) in observation.others.iter().filter(|(other, _)| !part.group.contains(other))
    {
        for (adjustment, end) in adjustments.iter_mut().zip(ends) {
            *adjustment -= PENALTY * f64::from((APART - end.distance(*outsider)).max(0));
        }
    }
    adjustments
}

/// Breaks ties afresh in each round. A fixed order would drift the whole team one way.
pub struct Ties(Stream);

impl Ties {
    /// Every agent can work out every other's, so they also serve as a social convention.
    pub fn new(seed: u64, round: u32) -> Self {
        Self(Stream::new(seed).named("ties").at(round.into()))
    }

    /// Adds a negligible amount to the value of each of an agent's plans.
    pub fn split(&self, agent: AgentId, values: &mut [f64]) {
        let mut stream = self.0.at(agent as u64);
        values.iter_mut().for_each(|value| *value += 1e-8 * stream.unit());
    }
}

/// The first plan with the highest value.
pub fn best(values: &[f64]) -> Plan {
    Plan((1..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best }))
}
