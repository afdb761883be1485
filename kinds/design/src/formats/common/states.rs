//! A variable's states: their names for the network, and their values for expressions.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use sepset_api::{Budget, Domain, Refusal, Var, Variable, check_name, suggest};

use crate::expression::{Key, Value};

/// Up to this many states are searched in turn, which is quicker than hashing.
const FEW: usize = 8;

/// The bytes that a state's name and value take. Finding it by either takes as much again.
pub(super) const STATE_BYTES: usize = 160;

/// What a state's name is to an expression.
pub type Interpret = fn(&str) -> Value;

/// A variable, while its problem is being read.
#[derive(Clone)]
pub struct Declared {
    pub id: Var,
    pub name: Arc<str>,
    pub states: Rc<States>,
}

impl Declared {
    /// The variable as the network has it.
    pub fn variable(&self) -> Variable {
        let domain = Domain::States(self.states.names.clone());
        Variable { id: self.id, name: self.name.clone(), domain }
    }

    /// The position of a state that it must have.
    pub fn require(&self, state: &str) -> Result<usize, Refusal> {
        self.states.position(state).ok_or_else(|| {
            Refusal::new(format!("`{}` has no state `{state:.60}`", self.name))
                .hint(suggest(state, self.states.names()))
        })
    }
}

/// Distinct names, at least one.
pub struct States {
    names: Arc<[String]>,
    index: Index,
    interpret: Interpret,
    /// Most problems have no expressions, and so need neither of these.
    values: OnceCell<Vec<Value>>,
    by_value: OnceCell<HashMap<Key, usize>>,
}

/// How a state is found by its name.
enum Index {
    InTurn,
    Hashed(HashMap<String, usize>),
    /// The names are the integers from this one up.
    From(i64),
}

impl States {
    pub fn new(names: Vec<String>, interpret: Interpret, memory: &Budget) -> Result<Self, Refusal> {
        if names.is_empty() {
            return Err(Refusal::new("a variable needs at least one state"));
        }
        memory.claim(names.iter().map(|name| STATE_BYTES + name.len()).sum(), 2)?;
        let index = match names.len() {
            ..=FEW => Index::InTurn,
            _ => Index::Hashed(names.iter().cloned().zip(0..).collect()),
        };
        let states = Self::indexed(names.into(), index, interpret);
        for (position, name) in states.names.iter().enumerate() {
            check_name(name)?;
            if states.position(name) != Some(position) {
                return Err(Refusal::new(format!("the state `{name}` is listed twice")));
            }
        }
        Ok(states)
    }

    pub(super) fn consecutive(
        first: i64,
        names: impl Iterator<Item = String>,
        interpret: Interpret,
    ) -> Self {
        Self::indexed(names.collect(), Index::From(first), interpret)
    }

    fn indexed(names: Arc<[String]>, index: Index, interpret: Interpret) -> Self {
        Self { names, index, interpret, values: OnceCell::new(), by_value: OnceCell::new() }
    }

    /// The same states with these values, where their names alone do not tell.
    pub fn with_values(self, values: Vec<Value>) -> Self {
        Self { values: values.into(), ..self }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn values(&self) -> &[Value] {
        self.values.get_or_init(|| self.names.iter().map(|name| (self.interpret)(name)).collect())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Index::InTurn => self.names.iter().position(|state| state == name),
            Index::Hashed(index) => index.get(name).copied(),
            Index::From(_) => {
                self.position_of_integer(name.parse().ok()?).filter(|&at| self.names[at] == name)
            }
        }
    }

    /// The first state that equals a value, as `1` does `1.0`.
    pub fn position_of_value(&self, value: &Value) -> Option<usize> {
        match (&self.index, value.key()?) {
            (Index::From(_), Key::Integer(integer)) => {
                self.position_of_integer(integer.try_into().ok()?)
            }
            (Index::From(_), _) => None,
            (_, key) => {
                let keys = || self.values().iter().enumerate().rev();
                let index = || keys().filter_map(|(at, value)| Some((value.key()?, at))).collect();
                self.by_value.get_or_init(index).get(&key).copied()
            }
        }
    }

    #[inline]
    pub fn position_of_integer(&self, integer: i64) -> Option<usize> {
        let Index::From(first) = self.index else {
            return self.position_of_value(&i128::from(integer).into());
        };
        usize::try_from(integer.checked_sub(first)?).ok().filter(|&at| at < self.len())
    }
}

/// The range that text such as `-2 .. 2` stands for, or `None` if it is not meant as one.
pub fn parse_range(text: &str) -> Result<Option<RangeInclusive<i64>>, Refusal> {
    let Some((first, last)) = text.split_once("..") else { return Ok(None) };
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    let is_name = !has_digits && text.contains(|c| c != '.') && !text.contains(" .. ");
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(Some(first..=last)),
        _ if is_name => Ok(None),
        _ => {
            let hint = "a range is two whole numbers in order, such as `1 .. 10`";
            Err(Refusal::new(format!("`{text:.60}` is not a range")).hint(hint))
        }
    }
}
