//! What an agent brings to a round: its tables, and whose variables they name.

use sepset_model::{Table, Var, VariableList};

use crate::engine::Axes;

/// One agent's tables, with what it knows of their variables' owners.
///
/// A variable that has an owner is chosen only in the owner's own tree. Others are chosen by
/// every tree that names them.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// The tables, whose sum over the fleet is to be maximised.
    pub tables: Vec<Table>,
    /// The shared variables that this agent owns. Its tables must name each of them.
    pub owned: Vec<Var>,
    /// The variables that other agents own, each with what to assume if its owner is out of reach.
    pub foreign: Vec<(Var, Assumption)>,
}

/// What a table takes the variable of an unreachable owner to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Assumption {
    /// Whichever value is worst for each cell, so that the plan is safe whatever the owner does.
    #[default]
    Worst,
    /// Every value with equal chance. What any value forbids stays forbidden.
    Mean,
    /// The value at this position.
    Position(usize),
}

impl From<Vec<Table>> for Offer {
    fn from(tables: Vec<Table>) -> Self {
        Self { tables, ..Self::default() }
    }
}

impl Offer {
    /// The shared variables that it names and owns.
    pub(super) fn variables(&self) -> VariableList {
        let named = self.tables.iter().flat_map(Table::scope).filter(|id| !id.is_local());
        VariableList::new(named.copied().collect(), self.owned.clone())
    }

    /// Its tables without the foreign variables whose owners are not `present`.
    pub(super) fn tables_given(&self, present: &[Var]) -> Vec<Table> {
        let mut tables = self.tables.clone();
        for &(id, assumption) in &self.foreign {
            if present.binary_search(&id).is_err() {
                let naming = tables.iter_mut().filter(|table| table.scope().contains(&id));
                naming.for_each(|table| *table = assumption.apply(table, id));
            }
        }
        tables
    }
}

impl Assumption {
    fn apply(self, table: &Table, id: Var) -> Table {
        let mut axes: Axes = table.axes().collect();
        let place = axes.iter().position(|axis| axis.0 == id).expect("the table names it");
        let (_, size) = axes.remove(place);
        let stride: usize = axes[place..].iter().map(|axis| axis.1).product();
        let reduce = |block: &[f64], first: usize| {
            let cells = block[first..].iter().step_by(stride).copied();
            match self {
                Self::Worst => cells.fold(f64::INFINITY, f64::min),
                Self::Mean => cells.map(|cell| cell / size as f64).sum(),
                Self::Position(position) => block[first + position * stride],
            }
        };
        let blocks = table.cells().chunks(size * stride);
        let cells = blocks.flat_map(|block| (0..stride).map(move |first| reduce(block, first)));
        Table::new(axes, cells.collect())
    }
}
