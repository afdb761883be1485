//! What elimination computes with: utilities, probabilities, or only the sizes of either.

use sepset_model::{Table, Var};
use smallvec::SmallVec;

use super::kernel::{self, Semiring};

/// A variable and its number of values.
pub type Axis = (Var, usize);

/// The axes of a table, slowest first.
pub type Axes = SmallVec<[Axis; 4]>;

/// The number of cells of a table, as a float because it may be far too many.
pub fn cells(axes: impl IntoIterator<Item = Axis>) -> f64 {
    axes.into_iter().map(|(_, size)| size as f64).product()
}

/// A table, or the shape of one.
pub trait Factor {
    /// Its axes, slowest first.
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone;
}

impl Factor for Table {
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        Table::axes(self)
    }
}

impl Factor for Axes {
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.iter().copied()
    }
}

/// A way to join factors and to remove variables from them.
pub trait Algebra {
    /// What it works on.
    type Factor: Factor;

    /// Joins factors over the axes `kept` and `gone`, and removes the latter.
    fn contract(&mut self, factors: &[Self::Factor], kept: &[Axis], gone: &[Axis]) -> Self::Factor;

    /// For the parts of a split bucket, given each one's marginal on the axes that all share,
    /// a factor to add to each that makes them agree and leaves their join as it was.
    fn reconcile(&mut self, marginals: Vec<Self::Factor>) -> Vec<Self::Factor>;
}

/// Adds utilities, and maximises variables out.
#[derive(Clone, Copy, Debug)]
pub struct MaxSum;

impl Semiring for MaxSum {
    const UNIT: f64 = 0.0;

    #[inline(always)]
    fn join(a: f64, b: f64) -> f64 {
        a + b
    }

    /// Unlike `f64::max`, this is one instruction, and says which of two zeros wins.
    #[inline(always)]
    fn reduce(result: &mut [f64], joined: &[f64], _: usize) {
        for (a, &b) in result.iter_mut().zip(joined) {
            *a = if b > *a { b } else { *a };
        }
    }
}

impl Algebra for MaxSum {
    type Factor = Table;

    fn contract(&mut self, tables: &[Table], kept: &[Axis], gone: &[Axis]) -> Table {
        kernel::contract::<Self>(tables, kept, gone)
    }

    /// Moment matching: each part's max-marginal is moved to the mean of them all.
    fn reconcile(&mut self, mut marginals: Vec<Table>) -> Vec<Table> {
        let shared: Axes = marginals[0].axes().collect();
        let (sum, parts) = (self.contract(&marginals, &shared, &[]), marginals.len() as f64);
        for marginal in &mut marginals {
            for (own, &sum) in marginal.cells_mut().iter_mut().zip(sum.cells()) {
                *own = if sum == f64::NEG_INFINITY { sum } else { sum / parts - *own };
            }
        }
        marginals
    }
}

/// Multiplies probabilities, and sums variables out.
#[derive(Clone, Copy, Debug)]
pub struct SumProduct;

impl Semiring for SumProduct {
    const UNIT: f64 = 1.0;

    #[inline(always)]
    fn join(a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn reduce(result: &mut [f64], joined: &[f64], _: usize) {
        for (a, &b) in result.iter_mut().zip(joined) {
            *a += b;
        }
    }
}

impl Algebra for SumProduct {
    type Factor = Table;

    fn contract(&mut self, tables: &[Table], kept: &[Axis], gone: &[Axis]) -> Table {
        kernel::contract::<Self>(tables, kept, gone)
    }

    fn reconcile(&mut self, _: Vec<Table>) -> Vec<Table> {
        panic!("expectations are exact, so their buckets must not be capped")
    }
}

/// Goes through the steps of an elimination on shapes alone, and counts what it would cost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sizes {
    /// The cells of all the tables made.
    pub cells: f64,
    /// The cells of the largest.
    pub largest: f64,
    /// The number of its variables.
    pub width: usize,
    /// The cells read.
    pub work: f64,
    /// Whether a bucket was split, so that the total is only a bound.
    pub split: bool,
}

impl Sizes {
    /// A table of more cells is not followed further, so that hopeless problems are sized quickly.
    pub const BEYOND: f64 = 1e30;
}

impl Algebra for Sizes {
    type Factor = Axes;

    fn contract(&mut self, shapes: &[Axes], kept: &[Axis], gone: &[Axis]) -> Axes {
        let made = cells(kept.iter().copied());
        self.cells += made;
        self.work += made * cells(gone.iter().copied()) * shapes.len() as f64;
        if made > self.largest {
            (self.largest, self.width) = (made, kept.len());
        }
        if made > Self::BEYOND { Axes::new() } else { kept.into() }
    }

    fn reconcile(&mut self, marginals: Vec<Axes>) -> Vec<Axes> {
        self.split = true;
        self.cells += cells(marginals[0].axes());
        marginals
    }
}
