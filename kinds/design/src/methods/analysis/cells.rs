//! What an analysis needs of a factor, and the plain case in which a cell is one number.

use sepset_api::engine::{Algebra, Axis, MaxSum};
use sepset_api::{Choices, Failure, Table, Var, Variable};
use serde::{Deserialize, Serialize};

use super::fronts::Point;

/// The positions of some variables' states. Any other variable is at its first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions(Vec<(Var, usize)>);

impl Positions {
    fn slot(&self, variable: Var) -> Result<usize, usize> {
        self.0.binary_search_by_key(&variable, |&(id, _)| id)
    }

    pub fn find(&self, variable: Var) -> Option<usize> {
        self.slot(variable).ok().map(|slot| self.0[slot].1)
    }

    pub fn get(&self, variable: Var) -> usize {
        self.find(variable).unwrap_or(0)
    }

    /// The value of a variable. For named states it is the same as the position.
    pub fn value(&self, variable: &Variable) -> i32 {
        variable.domain.range().start() + self.get(variable.id) as i32
    }

    pub fn set(&mut self, variable: Var, position: usize) {
        match self.slot(variable) {
            Ok(slot) => self.0[slot].1 = position,
            Err(slot) => self.0.insert(slot, (variable, position)),
        }
    }

    /// The index of their cell in a table with these axes.
    pub fn cell(&self, axes: impl Iterator<Item = Axis>) -> usize {
        axes.fold(0, |index, (id, size)| index * size + self.get(id))
    }

    /// Sets the variables of some axes to the configuration of one cell.
    pub fn set_cell(&mut self, axes: &[Axis], mut cell: usize) {
        for &(variable, size) in axes.iter().rev() {
            self.set(variable, cell % size);
            cell /= size;
        }
    }

    /// The states of some variables, by name.
    pub fn choices(&self, variables: &[Variable]) -> Choices {
        let choice = |v: &Variable| (String::from(&*v.name), v.domain.label(self.value(v)));
        variables.iter().map(choice).collect()
    }

    /// The first of the states of `variable` at which the sum of some tables is greatest.
    pub fn best_state(&self, tables: &[Table], (variable, size): Axis) -> usize {
        let sum = |state| {
            let position = |id| if id == variable { state } else { self.get(id) };
            tables.iter().map(|table| table.at(position)).sum::<f64>()
        };
        let better =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        (0..size).map(|state| (state, sum(state))).reduce(better).map_or(0, |best| best.0)
    }
}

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
