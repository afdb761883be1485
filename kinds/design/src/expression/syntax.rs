//! The tree that both notations are parsed into.
//!
//! Chains are flat, so the depth of a tree is bounded by the nesting of its text.

use super::compare::Comparison;
use super::functions::Function;
use super::operators::{Binary, Unary};
use super::value::{Shape, Value};

pub enum Statement {
    /// `a = b = value`.
    Assign(Vec<Target>, Expression),
    /// `a += value`, and the like.
    Update(Target, Binary, Expression),
    Evaluate(Expression),
    /// Conditions with their blocks, and the block for when none holds.
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    For(Loop, Vec<Statement>),
    Break,
    Continue,
    Return(Expression),
}

/// What is assigned to.
pub enum Target {
    Slot(usize),
    /// `collection[key]`.
    Item(Expression, Expression),
    /// `a, b`.
    Unpack(Vec<Target>),
}

/// `for target in iterable`.
pub struct Loop {
    pub target: Target,
    pub iterable: Expression,
    /// What one turn costs.
    pub steps: u64,
}

pub enum Expression {
    Literal(Value),
    /// One of the program's constants.
    Constant(usize),
    Slot(usize),
    Unary(Unary, Box<Self>),
    /// Applied from left to right.
    Chain(Box<Self>, Vec<(Binary, Self)>),
    Compare(Box<Self>, Vec<(Comparison, Self)>),
    /// The first operand whose truth is the one given, or else the last: `or` and `and`.
    Until(bool, Vec<Self>),
    /// Conditions with their values, and the value for when none holds.
    Cases(Vec<(Self, Self)>, Box<Self>),
    /// A dict's keys and values alternate.
    Collect(Shape, Vec<Self>),
    Comprehension(Box<Comprehension>),
    Call(Box<Call>),
    Suffixed(Box<Self>, Vec<Suffix>),
}

pub enum Suffix {
    Index(Expression),
    /// The start, the stop and the step. One that is left out is `None`.
    Slice(Box<[Expression; 3]>),
    Method(Call),
}

pub struct Comprehension {
    pub shape: Shape,
    pub clauses: Vec<Clause>,
    /// One item, or a dict's key and value.
    pub element: Vec<Expression>,
}

pub enum Clause {
    For(Loop),
    If(Expression),
}

pub struct Call {
    pub function: &'static Function,
    pub arguments: Vec<Expression>,
    /// The argument that is given by the function's keyword.
    pub named: Option<Expression>,
    pub key: Option<Lambda>,
}

/// A function of one value, which stands only where it is called.
pub struct Lambda {
    pub slot: usize,
    pub body: Expression,
    /// What one call costs.
    pub steps: u64,
}

impl Call {
    pub fn new(function: &'static Function, arguments: Vec<Expression>) -> Self {
        Self { function, arguments, named: None, key: None }
    }
}
