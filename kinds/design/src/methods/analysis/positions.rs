//! A design, or a part of one, as the position of each variable's state.

use sepset_api::engine::Axis;
use sepset_api::{Choices, Table, Var, Variable};
use serde::{Deserialize, Serialize};

/// The positions of some variables' states. Any other variable is at its first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions(Vec<(Var, usize)>);

impl Positions {
    fn slot(&self, variable: Var) -> Result<usize, usize> {
        self.0.binary_search_by_key(&variable, |&(id, _)| id)
    }

    pub fn get(&self, variable: Var) -> usize {
        self.slot(variable).map_or(0, |slot| self.0[slot].1)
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

    /// The sum of some tables, if `variable` were in this state.
    pub fn sum_with(&self, tables: &[Table], variable: Var, state: usize) -> f64 {
        let position = |id| if id == variable { state } else { self.get(id) };
        tables.iter().map(|table| table.at(position)).sum()
    }

    /// The first of the states of `variable` at which the sum of some tables is greatest.
    pub fn best_state(&self, tables: &[Table], (variable, size): Axis) -> usize {
        let sum = |state| self.sum_with(tables, variable, state);
        let better =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        (0..size).map(|state| (state, sum(state))).reduce(better).map_or(0, |best| best.0)
    }
}
