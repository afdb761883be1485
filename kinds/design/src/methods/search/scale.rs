//! How large a problem's costs are, which sets its temperatures and what rounding can hide.

use sepset_api::Table;
use serde::{Deserialize, Serialize};

/// Costs that are this many powers of two above all others are penalties, meant as constraints.
const PENALTY_GAP: usize = 6;

/// The most by which one penalty outweighs another in annealing.
const HEAVIEST: f64 = 1000.0;

/// The fleet's measures of cost, a cost being how far a cell is below the best of its table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// The mean, over variables, of the root of the summed variances of their tables' costs.
    pub unit: f64,
    /// The least cost that is a penalty, if there are any.
    least_penalty: Option<f64>,
    /// A higher cost counts as this one, so that it cannot swamp the others. Bounds stay valid.
    ceiling: f64,
    /// More than any legal design costs.
    pub illegal: f64,
}

/// What rounding can do to a sum of relative utilities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    /// More than it can move a bound.
    margin: f64,
    /// Whether every design's utility is a whole number.
    whole: bool,
    /// Whether a design within the margin of another is as good as it.
    negligible: bool,
}

/// The greatest legal cell of a table, or zero for want of one.
pub fn best_cell(table: &Table) -> f64 {
    Some(greatest(table.cells())).filter(|best| best.is_finite()).unwrap_or(0.0)
}

/// The greatest of some numbers, or negative infinity.
pub fn greatest(numbers: &[f64]) -> f64 {
    numbers.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a })
}

/// The costs of a table's legal cells.
fn costs(table: &Table) -> impl Iterator<Item = f64> + Clone {
    let best = best_cell(table);
    table
        .cells()
        .iter()
        .filter(|cell| cell.is_finite())
        .map(move |cell| (best - cell).min(f64::MAX))
}

/// How many costs lie between each power of two and the next.
struct Histogram(Vec<usize>);

impl Histogram {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

    fn new(tables: &[&Table]) -> Self {
        let mut counts = vec![0; 2048];
        for table in tables {
            // Less than this is only what rounding left of an expectation.
            let noise = best_cell(table).abs() * 1e-14;
            for cost in costs(table).filter(|&cost| cost > noise) {
                counts[(cost.to_bits() >> Self::FRACTION_BITS) as usize] += 1;
            }
        }
        Self(counts)
    }

    fn lower_edge(bin: usize) -> f64 {
        f64::from_bits((bin as u64) << Self::FRACTION_BITS)
    }

    /// Each bin that has costs, with how many lie in it or below.
    fn cumulative(&self) -> Vec<(usize, usize)> {
        let used = self.0.iter().enumerate().filter(|&(_, &count)| count > 0);
        let mut below = 0;
        used.map(|(bin, count)| (bin, (below += count, below).1)).collect()
    }
}

/// The scale of some tables of utilities, their rounding, and the finest cost that is common.
pub fn measure(tables: &[&Table], variables: usize) -> (Scale, Rounding, f64) {
    let bins = Histogram::new(tables).cumulative();
    let count = bins.last().map_or(0, |&(_, count)| count);
    let is_gap = |pair: &&[(usize, usize)]| {
        pair[1].0 >= pair[0].0 + PENALTY_GAP && pair[0].1 >= (count / 1000).max(4)
    };
    let gap = bins.windows(2).rfind(is_gap);
    let least_penalty = gap.map(|pair| Histogram::lower_edge(pair[1].0));
    let ordinary = gap.map(|pair| pair[0]).or(bins.last().copied());
    let first_percentile = ordinary.and_then(|(_, n)| bins.iter().find(|bin| bin.1 > n / 100));
    let fine = first_percentile.map_or(1.0, |&(bin, _)| Histogram::lower_edge(bin));

    let whole = tables.iter().flat_map(|table| table.cells()).all(|cell| cell.floor() == *cell);
    let terms = tables.len().max(1) as f64;
    let ceiling = gap.map_or(f64::MAX / (4.0 * terms), |pair| {
        let highest = Histogram::lower_edge(pair[0].0 + 1);
        let harmless_total = if whole { libm::exp2(42.0) } else { libm::exp2(18.0) * highest };
        (4.0 * terms * highest).max(harmless_total / terms).min(f64::MAX / (4.0 * terms))
    });
    let total: f64 = tables.iter().map(|t| costs(t).fold(0.0, f64::max).min(ceiling)).sum();
    let margin = total * libm::exp2(-45.0);
    let negligible = margin < if whole { 0.25 } else { fine / 1024.0 };

    let unit = unit(tables, variables, least_penalty.unwrap_or(f64::INFINITY));
    let least_penalty = least_penalty.map(|least| least.min(ceiling));
    let scale = Scale { unit, least_penalty, ceiling, illegal: 2.0 * total + 1.0 };
    (scale, Rounding { margin, whole, negligible }, fine)
}

fn unit(tables: &[&Table], variables: usize, least_penalty: f64) -> f64 {
    let mut spreads = vec![0.0; variables];
    for table in tables {
        let costs = costs(table).filter(|&cost| cost < least_penalty);
        let (count, highest) = (costs.clone().count() as f64, costs.clone().fold(0.0, f64::max));
        if highest > 0.0 {
            // Shares of the highest cost are squared, because costs themselves could overflow.
            let shares = costs.map(|cost| cost / highest);
            let mean = shares.clone().sum::<f64>() / count;
            let variance = shares.map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
            for id in table.scope() {
                let spread = &mut spreads[id.0 as usize];
                *spread = libm::hypot(*spread, highest * variance.sqrt());
            }
        }
    }
    let costly = spreads.iter().filter(|&&spread| spread > 0.0).count() as f64;
    if costly == 0.0 { 1.0 } else { spreads.iter().map(|spread| spread / costly).sum() }
}

impl Scale {
    /// A table of utilities as relative ones.
    pub fn relative(&self, table: &Table) -> Table {
        let best = best_cell(table);
        let relative = |&cell: &f64| match cell.is_finite() {
            true => (cell - best).max(-self.ceiling),
            false => cell,
        };
        Table::new(table.axes(), table.cells().iter().map(relative).collect())
    }

    /// What annealing makes of a relative utility: a cost in units, or else, as a negative
    /// number, how many times it is charged the price of breaking a constraint.
    pub fn energy(&self, relative: f64) -> f32 {
        let energy = match self.least_penalty {
            Some(least) if -relative >= least => (relative / least).max(-HEAVIEST),
            _ if relative == f64::NEG_INFINITY => -1.0,
            _ => relative.abs() / self.unit,
        };
        energy as f32
    }
}

impl Rounding {
    /// What a design's relative utility must exceed, if it is to be truly better than `best`.
    pub fn to_beat(self, best: f64) -> f64 {
        best + if self.whole && self.negligible { 0.75 - self.margin } else { self.margin }
    }

    /// A computed bound, made safe against rounding.
    pub fn loosen(&self, bound: f64) -> f64 {
        let safe = (bound + self.margin).min(0.0);
        if self.whole { safe.floor() } else { safe }
    }

    /// Whether a safe bound shows that no design is better than `best`.
    pub fn proves(&self, bound: f64, best: f64) -> bool {
        best == 0.0 || self.negligible && bound <= best + 3.0 * self.margin
    }
}
