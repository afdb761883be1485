//! Variables and the values that they take.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A variable's number. An interface variable has the same number at every agent that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Var(pub u32);

impl Var {
    const LOCAL: u32 = 1 << 31;

    /// The `n`th number of a range that no interface uses, for an agent's own variables.
    pub const fn local(n: u32) -> Self {
        Self(Self::LOCAL | n)
    }

    /// The `n` that [`Var::local`] made this number from.
    pub const fn local_index(self) -> usize {
        (self.0 & !Self::LOCAL) as usize
    }

    /// Whether this number came from [`Var::local`].
    pub const fn is_local(self) -> bool {
        self.0 & Self::LOCAL != 0
    }
}

/// A list of variables, shared between the messages that name it.
pub type Scope = Arc<[Var]>;

/// The values that a variable can take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// Named states. A value is a position in this list.
    States(Arc<[String]>),
    /// The integers from the first to the second, inclusive.
    Integers(i32, i32),
    /// Any finite number. It travels in [`Reals`](crate::Reals), and no table can name it.
    Real,
}

impl Domain {
    /// The legal values of a discrete variable. A real one has none.
    pub fn range(&self) -> RangeInclusive<i32> {
        match self {
            Self::States(states) => 0..=states.len() as i32 - 1,
            Self::Integers(least, most) => *least..=*most,
            Self::Real => RangeInclusive::new(0, -1),
        }
    }

    /// How many values there are: the length of this variable's axis in a table.
    pub fn size(&self) -> usize {
        let (least, most) = self.range().into_inner();
        (i64::from(most) - i64::from(least) + 1).max(0) as usize
    }

    /// A value as people read it.
    pub fn label(&self, value: i32) -> String {
        let state = match self {
            Self::States(states) => states.get(value as usize),
            Self::Integers(..) | Self::Real => None,
        };
        state.cloned().unwrap_or_else(|| value.to_string())
    }
}

/// A variable. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// Its number in tables and messages.
    pub id: Var,
    /// Its name in scenarios and traces.
    pub name: Arc<str>,
    /// Its values.
    pub domain: Domain,
}

impl Variable {
    /// A variable with named states.
    pub fn with_states(
        id: Var,
        name: impl Into<Arc<str>>,
        states: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let domain = Domain::States(states.into_iter().map(Into::into).collect());
        Self { id, name: name.into(), domain }
    }

    /// A variable that holds any finite number, such as a bid or a price.
    pub fn real(id: Var, name: impl Into<Arc<str>>) -> Self {
        Self { id, name: name.into(), domain: Domain::Real }
    }

    /// Whether it holds any finite number, and so cannot be in a table.
    pub fn is_real(&self) -> bool {
        matches!(self.domain, Domain::Real)
    }

    /// An integer variable: a count, a position or a step number.
    pub fn integer(id: Var, name: impl Into<Arc<str>>, range: RangeInclusive<i32>) -> Self {
        Self { id, name: name.into(), domain: Domain::Integers(*range.start(), *range.end()) }
    }
}
