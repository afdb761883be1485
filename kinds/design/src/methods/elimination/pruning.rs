//! Trying for a proof by pruning, before large tables are made.
//!
//! Small, split tables often bound a problem so well that a few rows settle it. Each attempt costs
//! a small share of what the whole tables would, and those follow if none succeeds.

use std::sync::Arc;

use sepset_api::engine::Strategy;
use sepset_api::engine::exact::Magnitudes;
use sepset_api::{Failure, Limits, Rows, Solution, Table, Variable, Wave};
use serde::{Deserialize, Serialize};

use crate::hypertree::{Holders, Hypertree};
use crate::methods::pass::{Branches, Node, Pass, Walked};
use crate::methods::round::{Links, Ports};
use crate::model::Network;
use crate::sizes::Estimate;

/// The cap on tables in each attempt.
const CELLS: [u64; 2] = [1 << 8, 1 << 14];

/// An attempt is made if the largest whole table is this many times its cap.
const SAVING: f64 = 64.0;

/// An attempt costs a variable about as much as this many cells of whole tables do.
const CELLS_FOR_VARIABLE: f64 = 5e3;

/// An attempt gets a row at each bucket for so many cells that whole tables would cost a variable.
const CELLS_FOR_ROW: f64 = 100.0;

/// The rows of the walk that finds a first design, and the most in the one that looks for a proof.
const ROWS: [usize; 2] = [32, 1 << 16];

/// Sums of whole numbers below this are out by far less than a quarter, so a proof is exact.
const LARGEST_TOTAL: f64 = (1_u64 << 32) as f64;

/// What one agent tries before it makes whole tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempts {
    passes: Vec<Pass>,
    branches: Branches,
}

impl Attempts {
    /// Each agent's, if pruning may pay and is allowed.
    ///
    /// Rows tell an agent of the costs above it, so a problem with anything private is left alone.
    pub fn of_fleet(
        network: &Network,
        (tree, holders): (&Hypertree, &Holders),
        estimate: &Estimate,
    ) -> Option<Vec<Self>> {
        let work: f64 = estimate.agents.iter().map(|(_, sizes)| sizes.work).sum();
        let (each, largest) = (work / network.variables.len() as f64, estimate.largest().1.largest);
        // Rows must take less room than the tables that were planned for.
        let rows = (each / CELLS_FOR_ROW).min(largest / SAVING).min(ROWS[1] as f64) as usize;
        let caps = CELLS.into_iter().filter(|&cells| SAVING * cells as f64 <= largest);
        let passes: Vec<_> = caps.map(|cells| Pass { cells, rows }).collect();
        let is_common =
            network.owners.is_some() && network.private.is_empty() && network.links.is_none();
        let fits_rows = |variable: &Variable| variable.domain.size() <= Rows::MOST_VALUES;
        let pays = each >= CELLS_FOR_VARIABLE && !passes.is_empty();
        // An imported problem has neither weights nor chance nodes.
        let utilities = network.subnets.iter().flat_map(|subnet| &subnet.utilities);
        let is_exact = || is_whole(utilities.map(|utility| &utility.table));
        if !(pays && is_common && network.variables.iter().all(fits_rows) && is_exact()) {
            return None;
        }
        let interfaces = tree.interfaces(holders, u64::MAX)?;
        let branches = Branches::of_fleet(&network.variables, tree, &interfaces);
        Some(
            branches
                .into_iter()
                .map(|branches| Self { passes: passes.clone(), branches })
                .collect(),
        )
    }

    /// How many waves they take if none succeeds.
    pub fn waves(&self) -> Wave {
        4 * self.passes.len() as Wave
    }

    /// The optimum, if one of them proves it.
    pub async fn run(
        self: Arc<Self>,
        tables: Vec<Table>,
        mut strategy: Strategy,
        ports: Ports,
        mut links: Links,
    ) -> Result<Option<Solution>, Failure> {
        let (node, links) = (Node { ports: &ports, branches: &self.branches }, &mut links);
        let mut best = f64::NEG_INFINITY;
        for pass in &self.passes {
            strategy.max_cells = Some(pass.cells);
            let collected = node.collect(tables.clone(), &strategy, links).await?;
            let first = node.walk(&collected, (f64::NEG_INFINITY, ROWS[0]), links).await;
            best = first.map_or(best, |walked| best.max(walked.found));
            // The best design must be found again, since only the last walk's can be passed down.
            let to_beat = (best - 0.5).max(-2.0 * LARGEST_TOTAL);
            let walked = node.walk(&collected, (to_beat, pass.rows), links).await;
            best = walked.as_ref().map_or(best, |walked| best.max(walked.found));
            let is_proved = |walked: &Walked| walked.bound < walked.found + 0.75;
            if let Some(chosen) = node.distribute(walked.as_ref(), is_proved, links).await {
                let total = walked.filter(|_| ports.parent.is_none()).map(|it| it.found.round());
                let positions = chosen.into_iter().map(|(id, position)| (id, position.into()));
                return Ok(Some(Solution::agreed(positions, total, links.whole)));
            }
        }
        Ok(None)
    }
}

/// Whether every sum of one cell from each table is a whole number of modest size.
pub fn is_whole<'a>(tables: impl IntoIterator<Item = &'a Table>) -> bool {
    let Magnitudes { whole, total, .. } = Magnitudes::of(tables.into_iter().map(|it| (it, 1.0)));
    whole && total < LARGEST_TOTAL
}

/// The cells of whole tables that are not worth the search for a better order, if pruning comes
/// first. They fit the limits with room to spare, and take under a second.
pub fn tolerated_cells(limits: &Limits) -> f64 {
    (limits.memory / 32).min(limits.max_cells.unwrap_or(u64::MAX)).min(1 << 26) as f64
}
