//! What every format needs to fill a table: its scope, the order of its cells, and what forbids.

use std::cmp::Ordering;

use sepset_api::Refusal;
use sepset_api::engine::Axes;
use smallvec::SmallVec;

use super::Declared;
use crate::expression::Number;
use crate::model::{Network, Objective, Utility};

/// The cell of a configuration that is not allowed.
pub const ILLEGAL: f64 = f64::NEG_INFINITY;

/// The most variables of one table. Variables of one state add no cells, but do add work.
const MOST_AXES: usize = 64;

pub(super) const SPLIT: &str = "state it as several tables over fewer variables";

/// The variables of a table. The last one changes fastest.
pub type Scope = SmallVec<[Declared; 3]>;

/// Adds a variable, unless the scope has it already or has grown too long.
pub fn extend_scope(scope: &mut Scope, variable: &Declared) -> Result<(), Refusal> {
    if scope.iter().any(|earlier| earlier.id == variable.id) {
        return Err(Refusal::new(format!("`{}` is listed twice", variable.name)));
    } else if scope.len() == MOST_AXES {
        let cause = format!("a table is over more than {MOST_AXES} variables");
        return Err(Refusal::new(cause).hint(SPLIT));
    }
    scope.push(variable.clone());
    Ok(())
}

/// Each variable's number, and how many states it has.
pub fn sizes(scope: &[Declared]) -> Axes {
    scope.iter().map(|variable| (variable.id, variable.states.len())).collect()
}

/// Steps to the next configuration. False after the last one.
pub fn advance(configuration: &mut [usize], scope: &[Declared]) -> bool {
    for (state, variable) in configuration.iter_mut().zip(scope).rev() {
        *state += 1;
        if *state < variable.states.len() {
            return true;
        }
        *state = 0;
    }
    false
}

/// Says in a refusal which cell of a table it is about.
pub fn when(scope: &[Declared], mut cell: usize, refusal: Refusal) -> Refusal {
    let state = |Declared { name, states, .. }: &Declared| {
        let state = &states.names()[cell % states.len()];
        cell /= states.len();
        format!("{name} = {state}")
    };
    let mut states: Vec<_> = scope.iter().rev().map(state).collect();
    states.reverse();
    if states.is_empty() { refusal } else { refusal.about(format!("when {}", states.join(", "))) }
}

/// Turns the worst infinity into an illegal cell. With the best one, there would be no optimum.
pub fn mark_illegal(mut cells: Vec<f64>, objective: Objective) -> Result<Vec<f64>, Refusal> {
    let (worst, hint) = match objective {
        Objective::Min => (f64::INFINITY, "when minimising, only positive infinity forbids"),
        Objective::Max => (f64::NEG_INFINITY, "when maximising, only negative infinity forbids"),
    };
    for cell in cells.iter_mut().filter(|cell| !cell.is_finite()) {
        if *cell != worst {
            return Err(Refusal::new(format!("a value is {cell:+}")).hint(hint));
        }
        *cell = ILLEGAL;
    }
    Ok(cells)
}

/// What a total must be better than. Files use it as the cost that forbids, too.
///
/// It is often an integer that no float holds, such as 2^63 - 1, so it is compared exactly.
#[derive(Clone, Copy)]
pub struct Bound {
    pub objective: Objective,
    pub number: Number,
}

impl Bound {
    /// Whether a cost is no better than the bound.
    pub fn is_reached_by(self, cost: Number) -> bool {
        let better =
            if self.objective == Objective::Min { Ordering::Less } else { Ordering::Greater };
        cost.compare(self.number) != Some(better)
    }

    /// The float that lets the same totals pass.
    pub fn cutoff(self) -> f64 {
        match (self.number.float(), self.objective) {
            (near, _) if self.is_reached_by(Number::Float(near)) => near,
            (near, Objective::Min) => near.next_up(),
            (near, Objective::Max) => near.next_down(),
        }
    }
}

/// Refuses numbers whose weighted sum could overflow, which would read as an illegal design,
/// and those that their weights would make alike.
pub fn check_range(network: &Network) -> Result<(), Refusal> {
    let mut most = 0.0;
    for subnet in &network.subnets {
        for Utility { name, weight, table } in &subnet.utilities {
            let legal = table.cells().iter().filter(|&&cell| cell != ILLEGAL);
            let largest = legal.fold(0.0, |largest, cell| cell.abs().max(largest));
            most += subnet.weight * weight * largest;
            let cause = if !most.is_finite() {
                format!("with `{name}`, the total could pass {:.1e}", f64::MAX)
            } else if let Some([a, b]) = blurred(table.cells(), [subnet.weight, *weight]) {
                format!(
                    "`{name}`: once they are weighted, {a:e} and {b:e} are too close for a \
                     precision of 53 bits"
                )
            } else {
                continue;
            };
            return Err(Refusal::new(cause).about(format!("agent `{}`", subnet.name)));
        }
    }
    Ok(())
}

/// Two numbers whose difference is lost, wholly or in part, when they are multiplied by `weights`.
fn blurred(cells: &[f64], weights: [f64; 2]) -> Option<[f64; 2]> {
    /// Below this, rounding takes less than a thousandth of a difference of one.
    const VAST: f64 = (1_u64 << 43) as f64;
    let scale = weights[0] * weights[1];
    if scale == 1.0 || weights.contains(&0.0) {
        return None;
    }
    let legal = || cells.iter().copied().filter(|&cell| cell != ILLEGAL);
    if let Some(vanishing) = legal().find(|&cell| cell != 0.0 && cell * scale == 0.0) {
        return Some([0.0, vanishing]);
    }
    let mut vast: Vec<_> = legal().filter(|cell| cell.abs() >= VAST).collect();
    vast.sort_unstable_by(f64::total_cmp);
    vast.windows(2).map(|pair| [pair[0], pair[1]]).find(|&[a, b]| {
        let (exact, rounded) = ((b - a) * scale, b * scale - a * scale);
        (rounded - exact).abs() > exact / 1024.0
    })
}
