//! What an analysis needs of a factor, and the plain case in which a cell is one number.

use sepset_api::engine::{Algebra, Axis, MaxSum};
use sepset_api::{Failure, Table};

use super::Positions;
use super::fronts::Point;

/// Where a point came from: a state of the variable that went, and a point of each factor.
pub type Origin = (usize, Vec<usize>);

/// An algebra whose cells each hold some [points](Point).
pub trait Cells: Algebra<Factor: Clone + Send + Sync> + Send + Sync {
    /// A factor for a table of utilities.
    fn utilities(&self, table: Table) -> Self::Factor;

    /// A factor for a table of uses of the limit.
    fn uses(&self, table: Table) -> Self::Factor;

    /// The points in one cell.
    fn points(factor: &Self::Factor, cell: usize) -> Vec<Point>;

    /// The origins of some points in the cell, at `positions`, that `factors` were contracted to.
    fn origins(
        &mut self,
        factors: &[Self::Factor],
        gone: Option<Axis>,
        positions: &Positions,
        points: &[usize],
    ) -> Vec<Origin>;

    /// Has it keep only what the best design needs, from now on.
    fn keep_one(&mut self) {}

    /// Fails if it has run out of room.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Some factors as the tables of a message.
    fn encode(&self, factors: Vec<Self::Factor>) -> Vec<Table>;

    /// The factors in the tables of a message, if those are well formed.
    fn decode(&mut self, tables: &[Table]) -> Option<Vec<Self::Factor>>;
}

impl Cells for MaxSum {
    fn utilities(&self, table: Table) -> Table {
        table
    }

    fn uses(&self, _: Table) -> Table {
        panic!("a limit needs fronts")
    }

    fn points(table: &Table, cell: usize) -> Vec<Point> {
        Vec::from_iter(Point::worth(table.cells()[cell]))
    }

    fn origins(
        &mut self,
        tables: &[Table],
        gone: Option<Axis>,
        positions: &Positions,
        points: &[usize],
    ) -> Vec<Origin> {
        let state = gone.map_or(0, |axis| positions.best_state(tables, axis));
        vec![(state, vec![0; tables.len()]); points.len()]
    }

    fn encode(&self, tables: Vec<Table>) -> Vec<Table> {
        tables
    }

    fn decode(&mut self, tables: &[Table]) -> Option<Vec<Table>> {
        Some(tables.to_vec())
    }
}
