//! The values of expressions, which behave as Python's do.

use std::fmt::{self, Display};
use std::rc::Rc;

use super::Evaluated;
use super::numbers::Number;

#[derive(Clone, Debug)]
pub enum Value {
    None,
    Bool(bool),
    Number(Number),
    Text(Rc<str>),
    /// A native state such as `48` or `on`, which a formula may use as text or as a number.
    State(Rc<(Rc<str>, Number)>),
    /// A day, as `2024-01-31`, which YAML does not take for text.
    Date(Rc<str>),
    /// A collection, by its position in the heap.
    Object(Shape, usize),
}

/// The type of a collection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    List,
    Tuple,
    Set,
    Dict,
    Range,
    /// What a dict's `keys`, `values` and `items` give.
    View,
    /// What a generator, `zip` and the like give. It can be walked only once.
    Iterator,
}

/// A value as a dict or a set knows it, so that `1`, `1.0` and `True` are one key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    None,
    Integer(i128),
    /// The bits of a float that is no integer.
    Float(u64),
    Text(Rc<str>),
    Date(Rc<str>),
    Tuple(Box<[Key]>),
}

impl Value {
    /// The key of anything but a collection.
    pub fn key(&self) -> Option<Key> {
        match (self, self.as_number()) {
            (_, Some(number)) => Some(
                number.whole().map_or_else(|| Key::Float(number.float().to_bits()), Key::Integer),
            ),
            (Self::None, _) => Some(Key::None),
            (Self::Text(text), _) => Some(Key::Text(text.clone())),
            (Self::Date(text), _) => Some(Key::Date(text.clone())),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Bool(truth) => Some(Number::Integer((*truth).into())),
            Self::State(state) => Some(state.1),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::State(state) => Some(&state.0),
            _ => None,
        }
    }

    pub fn number(&self) -> Evaluated<Number> {
        self.as_number().ok_or_else(|| format!("{self} is not a number"))
    }

    pub(super) fn integer(&self) -> Evaluated<i128> {
        match self.as_number() {
            Some(Number::Integer(integer)) => Ok(integer),
            _ => Err(format!("{self} is not an integer")),
        }
    }

    pub(super) fn text(&self) -> Evaluated<&str> {
        self.as_text().ok_or_else(|| format!("{self} is not a string"))
    }

    pub(super) fn shape(&self) -> Option<Shape> {
        if let Self::Object(shape, _) = self { Some(*shape) } else { None }
    }

    /// What Python's `str` gives, for anything but a collection.
    pub fn printed(&self) -> Option<String> {
        match self {
            Self::Object(..) => None,
            Self::Date(text) => Some(text.to_string()),
            _ => Some(self.as_text().map_or_else(|| self.to_string(), str::to_owned)),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i128> for Value {
    fn from(integer: i128) -> Self {
        Self::Number(Number::Integer(integer))
    }
}

impl From<f64> for Value {
    fn from(float: f64) -> Self {
        Self::Number(Number::Float(float))
    }
}

/// As a refusal shows it.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "'{text:.40}'"),
            Self::State(state) => write!(f, "{:.40}", state.0),
            Self::Date(text) => write!(f, "the date {text}"),
            Self::Object(Shape::Iterator, _) => f.write_str("an iterator"),
            Self::Object(shape, _) => write!(f, "a {}", format!("{shape:?}").to_lowercase()),
        }
    }
}
