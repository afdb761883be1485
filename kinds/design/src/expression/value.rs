//! The values of expressions, which behave as Python's do.

use std::cmp::Ordering;
use std::fmt::{
    Display, {self},
};
use std::rc::Rc;

use super::{MOST_DEPTH, Work};

#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Booleans too, as 0 and 1.
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Debug)]
pub enum Value {
    None,
    Number(Number),
    Text(Rc<str>),
    /// A state such as `on` or `'1'`, which its author may use as text or as a number.
    Either(Rc<str>, Number),
    Collection(Rc<Collection>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    List,
    Tuple,
    Set,
    /// Keys and values alternate.
    Dict,
}

#[derive(Debug)]
pub struct Collection {
    pub shape: Shape,
    pub items: Vec<Value>,
    /// Collections share their items, so a short program can make one that is long to walk.
    steps: u64,
    depth: usize,
}

impl Number {
    /// Reads a decimal integer or float, infinity included.
    pub fn parse(text: &str) -> Option<Self> {
        let float = || text.parse().ok().filter(|float: &f64| !float.is_nan()).map(Self::Float);
        text.parse().ok().map(Self::Integer).or_else(float)
    }

    pub fn float(self) -> f64 {
        match self {
            // The conversion from 64 bits is one instruction, and that from 128 is a call.
            Self::Integer(n) => i64::try_from(n).map_or_else(|_| n as f64, |small| small as f64),
            Self::Float(float) => float,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(&b)),
            _ => self.float().partial_cmp(&other.float()),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl Value {
    pub fn integer(integer: i128) -> Self {
        Self::Number(Number::Integer(integer))
    }

    pub fn float(float: f64) -> Self {
        Self::Number(Number::Float(float))
    }

    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) | Self::Either(_, number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Either(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Result<Number, String> {
        self.as_number().ok_or_else(|| format!("{self} is not a number"))
    }

    /// What a loop over this collection would see.
    pub fn members(&self) -> Result<impl ExactSizeIterator<Item = &Value> + Clone, String> {
        let Self::Collection(collection) = self else {
            return Err(format!("{self} is not a list, tuple, set or dict"));
        };
        Ok(collection.items.iter().step_by(if collection.shape == Shape::Dict { 2 } else { 1 }))
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Number(number) | Self::Either(_, number) => number.float() != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Collection(collection) => !collection.items.is_empty(),
        }
    }

    /// The steps that it takes to read all of this, beyond those that any value takes.
    pub fn steps(&self) -> u64 {
        match self {
            Self::None | Self::Number(_) => 0,
            Self::Text(text) | Self::Either(text, _) => text.len() as u64 / 16,
            Self::Collection(collection) => collection.steps,
        }
    }

    /// The order of two numbers or two texts, or `None` for other pairs and for NaN.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self.as_number(), other.as_number()) {
            (Some(a), Some(b)) => a.compare(b),
            _ => Some(self.as_text()?.cmp(other.as_text()?)),
        }
    }

    pub fn equals(&self, other: &Self, work: &mut Work) -> Result<bool, String> {
        work.spend(1)?;
        match (self, other) {
            (Self::None, Self::None) => Ok(true),
            (Self::Collection(a), Self::Collection(b)) => {
                if a.shape != b.shape || a.items.len() != b.items.len() {
                    return Ok(false);
                }
                work.spend(a.steps)?;
                for (mine, theirs) in a.items.iter().zip(&b.items) {
                    let matched = match a.shape {
                        Shape::List | Shape::Tuple => mine.equals(theirs, work)?,
                        Shape::Set => mine.position_in(b.items.iter(), work)?.is_some(),
                        Shape::Dict => return Err("comparing dicts is not supported".to_owned()),
                    };
                    if !matched {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            _ => work.spend(self.steps()).map(|()| self.order(other) == Some(Ordering::Equal)),
        }
    }

    pub fn position_in<'a>(
        &self,
        members: impl Iterator<Item = &'a Value>,
        work: &mut Work,
    ) -> Result<Option<usize>, String> {
        for (position, member) in members.enumerate() {
            if self.equals(member, work)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::integer(truth.into())
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "None"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) | Self::Either(text, _) => write!(f, "'{text:.40}'"),
            Self::Collection(collection) => {
                write!(f, "a {}", format!("{:?}", collection.shape).to_lowercase())
            }
        }
    }
}

impl Shape {
    pub fn collect(self, mut items: Vec<Value>, work: &mut Work) -> Result<Value, String> {
        if self == Self::Set {
            for item in std::mem::take(&mut items) {
                if item.position_in(items.iter(), work)?.is_none() {
                    items.push(item);
                }
            }
        }
        let depth_of = |item: &Value| match item {
            Value::Collection(collection) => collection.depth,
            _ => 0,
        };
        let depth = 1 + items.iter().map(depth_of).max().unwrap_or(0);
        if depth > MOST_DEPTH {
            return Err(format!("collections are nested deeper than the limit of {MOST_DEPTH}"));
        }
        let steps = items
            .iter()
            .fold(0, |steps: u64, item| steps.saturating_add(item.steps()).saturating_add(1));
        Ok(Value::Collection(Rc::new(Collection { shape: self, items, steps, depth })))
    }
}
