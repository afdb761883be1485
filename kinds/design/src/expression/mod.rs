//! The one evaluator of expressions, behind native formulas, pyDCOP's Python and XCSP's notation.
//!
//! A [`Program`] can touch nothing but its arguments. Its steps and its memory are counted, so it
//! always ends.

mod compare;
mod frame;
mod functional;
mod functions;
mod heap;
mod methods;
mod numbers;
mod operators;
mod python;
mod subscripts;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::rc::Rc;

pub use compare::Comparison;
use foldhash::HashMap;
pub use frame::Frame;
pub use functional::{functional, weighted_sum};
pub use numbers::Number;
pub use python::python;
use syntax::{Expression, Statement};
pub use value::{Key, Value};

/// How deep brackets, calls, blocks and collections may nest. It is Python's own limit.
const MOST_DEPTH: usize = 200;

/// The most operations spent on the tables of one problem: some seconds' worth.
const MOST_STEPS: u64 = 1 << 31;

/// The result of an operation, or why it has none.
type Evaluated<T = Value> = Result<T, String>;

/// Why text is not a program.
#[derive(Debug)]
pub struct SyntaxError {
    /// A byte of the text.
    pub offset: usize,
    pub cause: String,
}

impl SyntaxError {
    fn new(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: cause.into() }
    }

    fn check_depth(offset: usize, depth: usize) -> Result<(), Self> {
        if depth > MOST_DEPTH {
            return Err(Self::new(offset, format!("nested deeper than the limit of {MOST_DEPTH}")));
        }
        Ok(())
    }
}

/// The operations spent so far on the tables of a problem.
#[derive(Default)]
pub struct Work(u64);

impl Work {
    /// Counts operations, unless they pass the limit.
    pub fn spend(&mut self, steps: u64) -> Result<(), String> {
        self.0 = self.0.saturating_add(steps);
        if self.0 > MOST_STEPS {
            let most = MOST_STEPS as f64;
            return Err(format!(
                "filling the tables takes more than the limit of {most:.2e} steps"
            ));
        }
        Ok(())
    }
}

/// A function from the values of some names to a value.
#[derive(Default)]
pub struct Program<'a> {
    body: Vec<Statement>,
    /// Collections of literals, which are built once and not for every cell.
    constants: Vec<Expression>,
    names: Vec<Name<'a>>,
    /// How many words its text has.
    pub words: usize,
    /// The most steps of one run, apart from loops and work on collections.
    pub steps: u64,
    /// Where it first uses `^`, which is not the power that a spreadsheet's user would mean.
    pub exclusive_or: Option<usize>,
}

/// A parameter or a local. Its position among the names is its slot.
pub struct Name<'a> {
    pub text: &'a str,
    /// Where it is first used.
    pub offset: usize,
    /// The strings that it is tested for being equal to, each with the place of the test.
    pub compared_with: Vec<(Rc<str>, usize)>,
    is_local: bool,
}

#[derive(Default)]
struct Names<'a> {
    list: Vec<Name<'a>>,
    slots: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    /// The slot of a name whose scope is the whole program.
    fn slot(&mut self, text: &'a str, offset: usize) -> usize {
        if let Some(&slot) = self.slots.get(text) {
            return slot;
        }
        self.slots.insert(text, self.list.len());
        self.add(text, offset, false)
    }

    fn add(&mut self, text: &'a str, offset: usize, is_local: bool) -> usize {
        self.list.push(Name { text, offset, compared_with: Vec::new(), is_local });
        self.list.len() - 1
    }
}

impl<'a> Program<'a> {
    /// The names that need a value, each with its slot.
    pub fn parameters(&self) -> impl Iterator<Item = (usize, &Name<'a>)> {
        self.names.iter().enumerate().filter(|(_, name)| !name.is_local)
    }

    /// The program that gives the value of one expression.
    fn returning(value: Expression, names: Names<'a>, steps: u64) -> Self {
        Self {
            body: vec![Statement::Return(value)],
            names: names.list,
            words: steps as usize,
            steps,
            ..Self::default()
        }
    }
}
