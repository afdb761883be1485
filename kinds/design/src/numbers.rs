//! What rounding can do to a design problem's totals.

use sepset_api::Table;
use sepset_api::engine::exact::{self, Magnitudes};

use crate::model::Network;

/// Every utility, with the weight that makes it a gain.
fn weighted(network: &Network) -> impl Iterator<Item = (&Table, f64)> + Clone {
    network.subnets.iter().flat_map(|subnet| {
        let weight = network.objective.sign() * subnet.weight;
        subnet.utilities.iter().map(move |utility| (&utility.table, weight * utility.weight))
    })
}

/// How many limbs a cell needs, so that no sum loses a difference between two designs.
pub fn limbs(network: &Network) -> usize {
    exact::quanta(weighted(network)).len() + 1
}

/// How far rounding can take a total from the cutoff that it ties with, as 0.7 + 0.1 does with 0.8.
pub fn tie_margin(network: &Network) -> f64 {
    let Some(cutoff) = network.cutoff else { return 0.0 };
    let magnitudes = Magnitudes::of(weighted(network));
    let chance: usize = network.subnets.iter().map(|subnet| subnet.chance.len()).sum();
    if magnitudes.whole && chance == 0 {
        return 0.0;
    }
    // Terms that are larger than the cutoff add up to it only if gains and losses cancel.
    let most = |sign: f64| {
        let largest = |(table, weight): (&Table, f64)| {
            let legal = table.cells().iter().filter(|cell| cell.is_finite());
            legal.map(|cell| sign * weight * cell).fold(0.0, f64::max)
        };
        weighted(network).map(largest).sum::<f64>()
    };
    let terms = cutoff.abs() + 2.0 * most(1.0).min(most(-1.0));
    let roundings = (weighted(network).count() + chance + 2) as f64;
    (roundings * f64::EPSILON * terms).min(magnitudes.detail / 256.0)
}
