//! The one evaluator of expressions, behind pyDCOP's Python and XCSP's functional notation.
//!
//! A [`Program`] has no loops, and calls nothing but [`Function`]s, so it always ends, and can
//! touch nothing but its arguments.

mod functional;
mod functions;
mod lexer;
mod operators;
mod python;
#[cfg(test)]
mod tests;
mod value;

use foldhash::HashMap;
pub(super) use functional::{functional, weighted_sum};
use functions::Function;
pub(super) use operators::Comparison;
use operators::{Binary, Unary};
pub(super) use python::python;
use value::Shape;
pub(super) use value::{Number, Value};

/// How deep brackets, calls and blocks may nest. It is Python's own limit.
const MOST_DEPTH: usize = 200;

/// The most operations spent on the tables of one problem: some seconds' worth.
const MOST_STEPS: u64 = 1 << 31;

/// Why text is not a program.
#[derive(Debug)]
pub(super) struct Flaw {
    /// A byte of the text.
    pub offset: usize,
    pub cause: String,
}

impl Flaw {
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

/// The operations spent so far.
#[derive(Default)]
pub(super) struct Work(u64);

impl Work {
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
pub(super) struct Program<'a> {
    body: Vec<Statement>,
    names: Vec<Name<'a>>,
    /// The most steps of one run, apart from work on collections.
    pub steps: u64,
}

/// A parameter or a local. Its position among the names is its slot.
pub(super) struct Name<'a> {
    pub text: &'a str,
    /// Where it is first used.
    pub offset: usize,
    assigned: bool,
}

#[derive(Default)]
struct Names<'a> {
    list: Vec<Name<'a>>,
    slots: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn slot(&mut self, text: &'a str, offset: usize) -> usize {
        *self.slots.entry(text).or_insert_with(|| {
            self.list.push(Name { text, offset, assigned: false });
            self.list.len() - 1
        })
    }
}

enum Statement {
    Assign(usize, Expression),
    /// Conditions with their blocks, and the block for when none holds.
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    Return(Expression),
}

/// Chains are flat, so the depth of a tree is bounded by the nesting of its text.
enum Expression {
    Constant(Value),
    Slot(usize),
    Unary(Unary, Box<Self>),
    /// Applied from left to right.
    Chain(Box<Self>, Vec<(Binary, Self)>),
    Compare(Box<Self>, Vec<(Comparison, Self)>),
    /// The first operand whose truth is the one given, or else the last: `or` and `and`.
    Until(bool, Vec<Self>),
    /// Conditions with their values, and the value for when none holds.
    Cases(Vec<(Self, Self)>, Box<Self>),
    Collect(Shape, Vec<Self>),
    Call(Function, Vec<Self>),
}

impl<'a> Program<'a> {
    /// The names that need a value, each with its slot.
    pub fn parameters(&self) -> impl Iterator<Item = (usize, &Name<'a>)> {
        self.names.iter().enumerate().filter(|(_, name)| !name.assigned)
    }

    /// A place to run it, again and again.
    pub fn frame<'f>(&'f self, work: &'f mut Work) -> Frame<'f> {
        Frame { program: self, slots: vec![None; self.names.len()], work }
    }
}

/// The values of a program's names.
pub(super) struct Frame<'a> {
    program: &'a Program<'a>,
    slots: Vec<Option<Value>>,
    work: &'a mut Work,
}

impl Frame<'_> {
    pub fn set(&mut self, slot: usize, value: &Value) {
        self.slots[slot] = Some(value.clone());
    }

    pub fn run(&mut self) -> Result<Value, String> {
        for (slot, name) in self.slots.iter_mut().zip(&self.program.names) {
            slot.take_if(|_| name.assigned);
        }
        self.block(&self.program.body)?.ok_or_else(|| "it ends without a `return`".to_owned())
    }

    fn block(&mut self, statements: &[Statement]) -> Result<Option<Value>, String> {
        for statement in statements {
            match statement {
                Statement::Assign(slot, value) => self.slots[*slot] = Some(self.value(value)?),
                Statement::Return(value) => return self.value(value).map(Some),
                Statement::If(branches, otherwise) => {
                    let block = self.choose(branches, otherwise)?;
                    if let Some(returned) = self.block(block)? {
                        return Ok(Some(returned));
                    }
                }
            }
        }
        Ok(None)
    }

    fn choose<'c, T>(
        &mut self,
        cases: &'c [(Expression, T)],
        otherwise: &'c T,
    ) -> Result<&'c T, String> {
        for (condition, chosen) in cases {
            if self.value(condition)?.is_true() {
                return Ok(chosen);
            }
        }
        Ok(otherwise)
    }

    fn values(&mut self, expressions: &[Expression]) -> Result<Vec<Value>, String> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    fn value(&mut self, expression: &Expression) -> Result<Value, String> {
        match expression {
            Expression::Constant(value) => Ok(value.clone()),
            Expression::Slot(slot) => self.slots[*slot].clone().ok_or_else(|| {
                format!("`{}` is read before it is assigned", self.program.names[*slot].text)
            }),
            Expression::Unary(operator, operand) => operator.apply(&self.value(operand)?),
            Expression::Chain(first, rest) => {
                let mut left = self.value(first)?;
                for (operator, right) in rest {
                    left = operator.apply(&left, &self.value(right)?, self.work)?;
                }
                Ok(left)
            }
            Expression::Compare(first, rest) => {
                let mut left = self.value(first)?;
                for (comparison, right) in rest {
                    let right = self.value(right)?;
                    if !comparison.holds(&left, &right, self.work)? {
                        return Ok(false.into());
                    }
                    left = right;
                }
                Ok(true.into())
            }
            Expression::Until(truth, operands) => {
                let mut last = Value::None;
                for operand in operands {
                    last = self.value(operand)?;
                    if last.is_true() == *truth {
                        break;
                    }
                }
                Ok(last)
            }
            Expression::Cases(cases, otherwise) => {
                let chosen = self.choose(cases, otherwise)?;
                self.value(chosen)
            }
            Expression::Collect(shape, items) => shape.collect(self.values(items)?, self.work),
            Expression::Call(function, arguments) => {
                function.call(&self.values(arguments)?, self.work)
            }
        }
    }
}
