//! The closed set of things that one agent can say to another.

use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

use crate::{Rows, Scope, Table, Var, VariableList};

/// A peer message. Clones share their tables.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// Tables over interface variables, whose sum is meant.
    Tables(Vec<Table>),
    /// Values of interface variables.
    Values(Values),
    /// Values of interface variables, of which some are real.
    Reals(Reals),
    /// A list of interface variables, from which agents on a graph work out their separators.
    Variables(VariableList),
    /// Many rows of their values, with or without a utility for each.
    Rows(Rows),
    /// The masked numbers of a sealed solve. Only a policy that has asked for a deal may send them.
    Sealed(Bytes),
}

/// A value for each of some variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    /// The variables. Passing an interface's own scope makes the link's check cheapest.
    pub scope: Scope,
    /// Their values, in the same order.
    pub values: SmallVec<[i32; 8]>,
}

impl Values {
    /// Each variable with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Var, i32)> {
        self.scope.iter().copied().zip(self.values.iter().copied())
    }

    /// The value of one variable.
    pub fn get(&self, variable: Var) -> Option<i32> {
        self.iter().find_map(|(v, value)| (v == variable).then_some(value))
    }
}

impl FromIterator<(Var, i32)> for Values {
    fn from_iter<I: IntoIterator<Item = (Var, i32)>>(pairs: I) -> Self {
        let (scope, values): (Vec<_>, _) = pairs.into_iter().unzip();
        Self { scope: scope.into(), values }
    }
}

/// A number for each of some variables. That of a discrete variable is its value, and so is whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Reals(Arc<[(Var, f64)]>);

impl Reals {
    /// Each variable with its number.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Var, f64)> {
        self.0.iter().copied()
    }

    /// The number of one variable.
    pub fn get(&self, variable: Var) -> Option<f64> {
        self.iter().find_map(|(v, number)| (v == variable).then_some(number))
    }
}

impl FromIterator<(Var, f64)> for Reals {
    fn from_iter<I: IntoIterator<Item = (Var, f64)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Message {
    /// The tables, if that is what this message holds.
    #[inline]
    pub fn tables(&self) -> Option<&[Table]> {
        match self {
            Self::Tables(tables) => Some(tables),
            _ => None,
        }
    }

    /// The values, if that is what this message holds.
    #[inline]
    pub fn values(&self) -> Option<&Values> {
        match self {
            Self::Values(values) => Some(values),
            _ => None,
        }
    }

    /// The real values, if that is what this message holds.
    #[inline]
    pub fn reals(&self) -> Option<&Reals> {
        match self {
            Self::Reals(reals) => Some(reals),
            _ => None,
        }
    }

    /// The rows, if that is what this message holds.
    #[inline]
    pub fn rows(&self) -> Option<&Rows> {
        match self {
            Self::Rows(rows) => Some(rows),
            _ => None,
        }
    }

    /// The masked numbers, if that is what this message holds.
    #[inline]
    pub fn sealed(&self) -> Option<&Bytes> {
        match self {
            Self::Sealed(masked) => Some(masked),
            _ => None,
        }
    }

    /// Every variable that the message names, once each and in order.
    pub fn variables(&self) -> Vec<Var> {
        let mut variables: Vec<Var> = match self {
            Self::Tables(tables) => tables.iter().flat_map(Table::scope).copied().collect(),
            Self::Variables(list) => list.named().to_vec(),
            Self::Values(values) => values.scope.to_vec(),
            Self::Reals(reals) => reals.iter().map(|(variable, _)| variable).collect(),
            Self::Rows(rows) => rows.columns().iter().map(|&(variable, _)| variable).collect(),
            Self::Sealed(_) => vec![],
        };
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// The size of the numbers as sent: 8 bytes for a cell or a real, 4 for a value, and 2 in a row.
    #[inline]
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Variables(list) => 4 * (list.named().len() + list.owned().len()) as u64,
            Self::Tables(tables) => tables.iter().map(|t| 8 * t.cells().len() as u64).sum(),
            Self::Values(values) => 4 * values.values.len() as u64,
            Self::Reals(reals) => 8 * reals.iter().len() as u64,
            Self::Rows(rows) => rows.bytes(),
            Self::Sealed(masked) => masked.len() as u64,
        }
    }
}
