//! Tables of numbers over discrete variables.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Var;

/// A number for each configuration of some variables, with the last variable running fastest.
///
/// Negative infinity marks an illegal configuration. Clones share their cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Table {
    scope: SmallVec<[Var; 4]>,
    shape: SmallVec<[u32; 4]>,
    cells: Arc<Cells>,
}

#[derive(Clone, Debug)]
struct Cells {
    numbers: Vec<f64>,
    /// Kept, as a table may be forwarded along many links and each of them asks.
    cell_kinds: OnceLock<CellKinds>,
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }
}

/// The sorts of cell that a table has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CellKinds {
    /// Some cell is finite.
    pub legal: bool,
    /// Some cell is negative infinity.
    pub illegal: bool,
    /// Some cell is NaN or positive infinity, which mean nothing.
    pub invalid: bool,
}

impl Table {
    /// A table over `axes`, each a variable and its number of values.
    ///
    /// # Panics
    /// If the number of cells is not the product of the axes' lengths.
    pub fn new(axes: impl IntoIterator<Item = (Var, usize)>, cells: Vec<f64>) -> Self {
        Self::checked(axes, cells).expect("a table has one cell for each configuration")
    }

    /// As [`Table::new`], for numbers that came from outside.
    pub fn checked(axes: impl IntoIterator<Item = (Var, usize)>, cells: Vec<f64>) -> Option<Self> {
        let (scope, shape): (_, SmallVec<_>) = axes.into_iter().map(|(v, n)| (v, n as u32)).unzip();
        let size = shape.iter().try_fold(1_usize, |size, &n| size.checked_mul(n as usize));
        let cells = Cells { numbers: cells, cell_kinds: OnceLock::new() };
        (size == Some(cells.numbers.len())).then(|| Self { scope, shape, cells: Arc::new(cells) })
    }

    /// A table over no variables.
    pub fn constant(value: f64) -> Self {
        Self::new([], vec![value])
    }

    /// The variables, slowest first.
    #[inline]
    pub fn scope(&self) -> &[Var] {
        &self.scope
    }

    /// Each variable with its number of values, slowest first.
    #[inline]
    pub fn axes(
        &self,
    ) -> impl DoubleEndedIterator<Item = (Var, usize)> + ExactSizeIterator + Clone {
        self.scope.iter().zip(&self.shape).map(|(&v, &n)| (v, n as usize))
    }

    /// The numbers.
    #[inline]
    pub fn cells(&self) -> &[f64] {
        &self.cells.numbers
    }

    /// The numbers, copied first if another table shares them.
    #[inline]
    pub fn cells_mut(&mut self) -> &mut [f64] {
        let Cells { numbers, cell_kinds } = Arc::make_mut(&mut self.cells);
        cell_kinds.take();
        numbers
    }

    /// The sorts of cell that it has. They are gone through once, for all its clones.
    pub fn cell_kinds(&self) -> CellKinds {
        *self.cells.cell_kinds.get_or_init(|| {
            // Folding, unlike `all`, has no early exit and so is vectorised.
            if self.cells().iter().fold(true, |finite, x| finite & (x.abs() < f64::INFINITY)) {
                return CellKinds { legal: !self.cells().is_empty(), ..CellKinds::default() };
            }
            self.cells().iter().fold(CellKinds::default(), |seen, &x| CellKinds {
                legal: seen.legal | x.is_finite(),
                illegal: seen.illegal | (x == f64::NEG_INFINITY),
                invalid: seen.invalid | x.is_nan() | (x == f64::INFINITY),
            })
        })
    }

    /// The number at the configuration in which each variable is at `position(variable)`.
    pub fn at(&self, mut position: impl FnMut(Var) -> usize) -> f64 {
        self.cells()[self.axes().fold(0, |index, (v, n)| index * n + position(v))]
    }

    /// The same numbers, without the axes that have only one value.
    pub fn squeezed(&self) -> Self {
        let (scope, shape) =
            self.axes().filter(|&(_, n)| n != 1).map(|(v, n)| (v, n as u32)).unzip();
        Self { scope, shape, cells: self.cells.clone() }
    }

    /// The same numbers over renumbered variables.
    pub fn renamed(&self, rename: impl FnMut(Var) -> Var) -> Self {
        Self { scope: self.scope.iter().copied().map(rename).collect(), ..self.clone() }
    }
}

/// JSON has no infinity, so an illegal cell is stored as `null`.
#[derive(Serialize, Deserialize)]
struct Stored {
    axes: Vec<(Var, usize)>,
    cells: Vec<Option<f64>>,
}

impl From<Table> for Stored {
    fn from(table: Table) -> Self {
        let cells = table.cells().iter().map(|&x| (x != f64::NEG_INFINITY).then_some(x)).collect();
        Self { axes: table.axes().collect(), cells }
    }
}

impl TryFrom<Stored> for Table {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let cells = stored.cells.into_iter().map(|x| x.unwrap_or(f64::NEG_INFINITY)).collect();
        Self::checked(stored.axes, cells).ok_or("a table's cells do not match its axes")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_table_is_counted_again_and_its_clone_is_not() {
        let mut table = Table::new([(Var(0), 2)], vec![1.0, 2.0]);
        let (clone, finite) = (table.clone(), table.cell_kinds());
        assert_eq!(finite, CellKinds { legal: true, illegal: false, invalid: false });
        table.cells_mut().copy_from_slice(&[f64::NEG_INFINITY, f64::NAN]);
        assert_eq!(table.cell_kinds(), CellKinds { legal: false, illegal: true, invalid: true });
        assert_eq!(clone.cell_kinds(), finite);
    }
}
