//! A table of a native subnet, which is a list of numbers, a formula or a CSV file.

mod csv;
pub mod formula;
mod listed;

use sepset_api::{Node, Refusal, Table};

use super::keys::TableKeys;
use super::variables::Variables;
use crate::formats::common::{Declared, Quota, Scope, advance, extend_scope, sizes, when};

/// A table's numbers as they were written.
pub struct Written<'a> {
    scope: Scope,
    cells: Vec<f64>,
    /// The value that gave them.
    node: &'a Node,
    /// For a list, the agent's variables, in whose order of states it is.
    listed_by: Option<&'a Variables>,
}

/// Reads the table of the thing called `name`.
///
/// It is over its parents and then `last`, such as a chance node's own variable. Its cells are
/// finite, apart from those that `missing: forbid` makes illegal.
pub fn read<'a>(
    name: &str,
    keys: &TableKeys<'a>,
    last: Option<&Declared>,
    variables: &'a Variables,
    quota: &mut Quota,
) -> Result<Written<'a>, Refusal> {
    let parents = keys.parents.map(|list| variables.scope(list)).transpose()?;
    if keys.csv.is_none() && (keys.column.or(keys.missing).is_some() || keys.decimal.is_some()) {
        return Err(keys.place.refuse("`column`, `missing` and `decimal` stand beside `csv`"));
    }
    let (node, read) = match (keys.table, keys.formula, keys.csv) {
        (Some(list), None, None) => (list, listed::read(list, parents, last, quota)),
        (None, Some(text), None) => (text, formula::read(text, parents, last, variables, quota)),
        (None, None, Some(path)) => (path, csv::read(name, keys, parents, last, variables, quota)),
        _ => return Err(keys.place.refuse("expected one of `table`, `formula` and `csv`")),
    };
    let (scope, cells) = read.map_err(|refusal| node.locate(refusal))?;
    Ok(Written { scope, cells, node, listed_by: keys.table.map(|_| variables) })
}

impl Written<'_> {
    /// Checks or changes each run of cells over the last variable. A refusal is given the row's place.
    pub fn try_for_each_row(
        &mut self,
        visit: impl Fn(&mut [f64]) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (last, parents) = self.scope.split_last().expect("a row is over a variable");
        for (number, row) in self.cells.chunks_mut(last.states.len()).enumerate() {
            visit(row).map_err(|refusal| match self.listed_by {
                Some(_) => listed::cell(self.node, number * row.len(), &self.scope).locate(refusal),
                None => self.node.locate(when(parents, number, refusal)),
            })?;
        }
        Ok(())
    }

    /// The table, with its states in the network's order.
    pub fn into_table(self) -> Table {
        let Self { scope, cells: written, listed_by, .. } = self;
        let order = |variable| listed_by.and_then(|variables| variables.order(variable));
        if scope.iter().all(|variable| order(variable).is_none()) {
            return Table::new(sizes(&scope), written);
        }
        let orders: Vec<_> =
            scope.iter().map(|variable| (variable.states.len(), order(variable))).collect();
        let (mut cells, mut configuration) = (vec![0.0; written.len()], vec![0; scope.len()]);
        for number in written {
            let index =
                orders.iter().zip(&configuration).fold(0, |index, ((size, order), &state)| {
                    index * size + order.map_or(state, |order| order[state])
                });
            cells[index] = number;
            advance(&mut configuration, &scope);
        }
        Table::new(sizes(&scope), cells)
    }
}

/// A table's scope: its parents, and then `last`.
fn ending_in(mut parents: Scope, last: Option<&Declared>) -> Result<Scope, Refusal> {
    last.map_or(Ok(()), |last| extend_scope(&mut parents, last)).map(|()| parents)
}

/// Refuses `what` over a chance variable: a design is legal or not before any outcome is seen.
pub fn check_is_over_design(scope: &[Declared], what: &str) -> Result<(), Refusal> {
    match scope.iter().find(|variable| variable.id.is_local()) {
        Some(chance) => {
            let cause = format!("{what} cannot be over the chance variable `{}`", chance.name);
            Err(Refusal::new(cause).hint("give the unwanted outcome a low utility"))
        }
        None => Ok(()),
    }
}
