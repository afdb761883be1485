//! What every format needs to fill a table: a limit on size, and the order of the cells.

pub(super) use sepset_api::engine::Axes;
use sepset_api::engine::cells;
use sepset_api::{Refusal, Var};

use crate::model::{Network, Utility};

/// The cell of a configuration that is not allowed.
pub(super) const ILLEGAL: f64 = f64::NEG_INFINITY;

/// The most cells that the tables of one problem may have in all: 1 GiB of numbers.
const MOST_CELLS: usize = 1 << 27;

/// The most variables of one table.
const MOST_AXES: usize = 64;

const SPLIT: &str = "state it as several tables over fewer variables";

/// Counts cells before they are made. A few bytes of a file can ask for any number.
#[derive(Default)]
pub(super) struct Budget {
    cells: usize,
}

impl Budget {
    /// The number of cells over `axes`, if the problem has room for them.
    pub fn claim(&mut self, axes: &[(Var, usize)]) -> Result<usize, Refusal> {
        let cells = cells(axes.iter().copied());
        if cells <= (MOST_CELLS - self.cells) as f64 {
            self.cells += cells as usize;
            return Ok(cells as usize);
        }
        let cause = format!(
            "a table over these {} variables has {cells:.2e} cells, and the limit for all the \
             tables of a problem is {:.2e}",
            axes.len(),
            MOST_CELLS as f64
        );
        Err(Refusal::new(cause).hint(SPLIT))
    }
}

/// Steps to the next configuration, with the last axis fastest. False after the last one.
pub(super) fn advance(configuration: &mut [usize], axes: &[(Var, usize)]) -> bool {
    for (state, &(_, states)) in configuration.iter_mut().zip(axes).rev() {
        *state += 1;
        if *state < states {
            return true;
        }
        *state = 0;
    }
    false
}

/// Refuses numbers whose weighted sum could overflow, which would read as an illegal design.
pub(super) fn check_range(network: &Network) -> Result<(), Refusal> {
    let mut most = 0.0;
    for subnet in &network.subnets {
        for Utility { name, weight, table } in &subnet.utilities {
            let legal = table.cells().iter().filter(|&&cell| cell != ILLEGAL);
            let largest = legal.fold(0.0, |largest, cell| cell.abs().max(largest));
            most += subnet.weight * weight * largest;
            if !most.is_finite() {
                let cause = format!("with `{name}`, the total could pass {:.1e}", f64::MAX);
                return Err(Refusal::new(cause).about(format!("agent `{}`", subnet.name)));
            }
        }
    }
    Ok(())
}

/// Refuses a scope that has grown too long. Variables of one state add no cells, but do add work.
pub(super) fn check_width(variables: usize) -> Result<(), Refusal> {
    if variables > MOST_AXES {
        return Err(
            Refusal::new(format!("a table is over more than {MOST_AXES} variables")).hint(SPLIT)
        );
    }
    Ok(())
}
