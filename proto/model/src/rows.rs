//! Many configurations of some variables: a sparse table.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::Var;

/// One variable's position on its axis, in each row.
pub type Column = Arc<[u16]>;

/// Rows of positions, each with a utility or all without. Clones share their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows(Arc<Content>);

#[derive(Debug, Default, PartialEq)]
struct Content {
    columns: SmallVec<[(Var, Column); 1]>,
    utilities: Vec<f64>,
    len: usize,
}

impl Rows {
    /// The most values of a variable that rows can name.
    pub const MOST_VALUES: usize = 1 << 16;

    /// Rows with these columns. `utilities` has a number for each row, or none.
    ///
    /// # Panics
    /// If their lengths differ.
    pub fn new(columns: impl IntoIterator<Item = (Var, Column)>, utilities: Vec<f64>) -> Self {
        let columns: SmallVec<[(Var, Column); 1]> = columns.into_iter().collect();
        let len = columns.first().map_or(utilities.len(), |(_, column)| column.len());
        assert!(columns.iter().all(|(_, column)| column.len() == len), "columns have one length");
        assert!(utilities.is_empty() || utilities.len() == len, "each row has a utility, or none");
        Self(Arc::new(Content { columns, utilities, len }))
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each variable with its positions.
    pub fn columns(&self) -> &[(Var, Column)] {
        &self.0.columns
    }

    /// The positions of one variable.
    pub fn column(&self, variable: Var) -> Option<&Column> {
        self.columns().iter().find_map(|(id, column)| (*id == variable).then_some(column))
    }

    /// The rows' utilities, if they have any. Negative infinity is illegal.
    pub fn utilities(&self) -> &[f64] {
        &self.0.utilities
    }

    /// The size of the numbers as they travel: 2 bytes for a position, and 8 for a utility.
    pub fn bytes(&self) -> u64 {
        (2 * self.len() * self.columns().len() + 8 * self.utilities().len()) as u64
    }
}
