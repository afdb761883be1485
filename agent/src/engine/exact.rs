//! Sums that keep small numbers beside very large ones, such as a price of 50 and a penalty of 1e18.
//!
//! Each cell is split into *limbs*: multiples of ever smaller powers of two, chosen so that the
//! sums of each limb are exact. Inside an agent the limbs lie along one more axis. They travel as
//! tables of their own, since a message means the sum of its tables.

use sepset_model::{Table, Var};

use super::kernel::{self, Semiring};
use super::{Algebra, Axes, Axis};

/// The axis along which a cell's limbs lie, largest first. It sorts after every variable.
pub(super) const LIMB: Var = Var(u32::MAX);

/// Whole numbers add up exactly below this.
const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A sum may be this many times the finest detail, and still keep ten bits of that detail.
const RANGE: f64 = EXACT_BELOW / 1024.0;

/// How large the sum of some tables can get, and how fine their numbers are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Magnitudes {
    /// The sum of each table's largest legal cell, whatever its sign. It may be infinite.
    pub total: f64,
    /// The smallest cell, or step between neighbouring cells, that is not zero. At most one.
    pub detail: f64,
    /// Whether every legal cell is a whole number.
    pub whole: bool,
}

impl Magnitudes {
    /// Those of some tables, each with the weight that it is multiplied by.
    pub fn of<'a>(tables: impl IntoIterator<Item = (&'a Table, f64)>) -> Self {
        /// A smaller step, as a share of its cell, is only the rounding of an earlier sum.
        const NOISE: f64 = 1e-13;
        let mut found = Self { total: 0.0, detail: 1.0, whole: true };
        for (table, weight) in tables {
            let (mut largest, mut last) = (0.0_f64, 0.0_f64);
            for cell in table.cells().iter().filter(|cell| cell.is_finite()).map(|x| x * weight) {
                largest = largest.max(cell.abs());
                found.whole &= cell.abs() >= EXACT_BELOW || cell == (cell as i64) as f64;
                for step in [cell.abs(), (cell - last).abs()] {
                    if step < found.detail && step > NOISE * cell.abs() {
                        found.detail = step;
                    }
                }
                last = cell;
            }
            found.total += largest;
        }
        found
    }

    /// Whether plain sums could round away a difference between two designs.
    pub fn lose_detail(&self) -> bool {
        self.total >= if self.whole { EXACT_BELOW } else { RANGE * self.detail }
    }
}

/// The power of two that each limb but the last is a multiple of, if the total is finite.
pub fn quanta<'a>(tables: impl Iterator<Item = (&'a Table, f64)> + Clone) -> Vec<f64> {
    let (mut rest, mut quanta) = (Magnitudes::of(tables.clone()), vec![]);
    while rest.total.is_finite() && rest.lose_detail() {
        // One spare bit keeps the difference of two sums exact too.
        let quantum = libm::scalbn(1.0, libm::ilogb(rest.total) - 51);
        if quantum == 0.0 {
            break;
        }
        quanta.push(quantum);
        let largest_rest = |(table, weight): (&Table, f64)| {
            let legal = table.cells().iter().filter(|cell| cell.is_finite());
            legal.map(|cell| below(cell * weight, quantum).abs()).fold(0.0, f64::max)
        };
        rest.total = tables.clone().map(largest_rest).sum();
    }
    quanta
}

/// What is left of a number without its multiple of a power of two. It is exact.
fn below(number: f64, quantum: f64) -> f64 {
    number - (number / quantum).trunc() * quantum
}

/// The table with one more axis, along which each cell is split into limbs.
pub(super) fn split(table: &Table, quanta: &[f64]) -> Table {
    let mut limbs = Vec::with_capacity(table.cells().len() * (quanta.len() + 1));
    for &cell in table.cells() {
        let mut rest = cell;
        for &quantum in quanta {
            let lower = if rest.is_finite() { below(rest, quantum) } else { 0.0 };
            limbs.push(rest - lower);
            rest = lower;
        }
        limbs.push(rest);
    }
    Table::new(table.axes().chain([(LIMB, quanta.len() + 1)]), limbs)
}

/// A split table's limbs as tables of their own, without those that are zero throughout.
pub(super) fn limbs(table: &Table) -> impl Iterator<Item = Table> {
    let mut axes: Axes = table.axes().collect();
    let (_, count) = axes.pop().expect("the limbs are its last axis");
    let limb = move |first| table.cells().iter().skip(first).step_by(count).copied();
    let used = (0..count).filter(move |&first| limb(first).any(|cell| cell != 0.0));
    used.map(move |first| Table::new(axes.iter().copied(), limb(first).collect()))
}

/// A table as one or more whose sum it is, each with numbers of like size.
pub fn by_magnitude(table: &Table) -> Vec<Table> {
    match quanta([(table, 1.0)].into_iter()).as_slice() {
        [] => vec![table.clone()],
        quanta => limbs(&split(table, quanta)).collect(),
    }
}

/// Whether one number is greater than another, given the limbs of both.
#[inline(always)]
pub(super) fn exceeds(a: &[f64], b: &[f64]) -> bool {
    // Two illegal cells differ by NaN, which is not greater than zero.
    a.iter().zip(b).fold(0.0, |excess, (a, b)| excess + (a - b)) > 0.0
}

/// The sum of some numbers, rounded only at the end (Shewchuk's algorithm).
pub fn sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let mut partials = smallvec::SmallVec::<[f64; 4]>::new();
    for mut term in terms {
        partials.retain(|partial| {
            let (large, small) =
                if term.abs() < partial.abs() { (*partial, term) } else { (term, *partial) };
            term = large + small;
            *partial = small - (term - large);
            *partial != 0.0
        });
        if !term.is_finite() {
            return term;
        }
        partials.push(term);
    }
    partials.iter().fold(0.0, |sum, partial| sum + partial)
}

/// [`MaxSum`](super::MaxSum) on tables that are split into limbs.
pub(super) struct ExactMaxSum;

impl Semiring for ExactMaxSum {
    const UNIT: f64 = 0.0;

    #[inline(always)]
    fn join(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    fn reduce(result: &mut [f64], joined: &[f64], limbs: usize) {
        for (best, other) in result.chunks_exact_mut(limbs).zip(joined.chunks_exact(limbs)) {
            if exceeds(other, best) {
                best.copy_from_slice(other);
            }
        }
    }
}

impl Algebra for ExactMaxSum {
    type Factor = Table;

    fn contract(&mut self, tables: &[Table], kept: &[Axis], gone: &[Axis]) -> Table {
        kernel::contract::<Self>(tables, kept, gone)
    }

    fn reconcile(&mut self, _: Vec<Table>) -> Vec<Table> {
        panic!("a bound needs no limbs, so these buckets must not be capped")
    }
}
