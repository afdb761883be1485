//! Parses XCSP's functional notation, such as `if(eq(X,Y),1,0)`.

use super::functions::Function;
use super::operators::{Binary, Unary};
use super::syntax::{Call, Expression};
use super::{Comparison, Names, Number, Program, SyntaxError, Value};

/// Parses one expression.
pub fn functional(text: &str) -> Result<Program<'_>, SyntaxError> {
    let mut parser = Parser { text, rest: text.trim_start(), terms: 0, names: Names::default() };
    let value = parser.term(1)?;
    if !parser.rest.is_empty() {
        return Err(SyntaxError::new(parser.offset(), "expected the end of the expression"));
    }
    Ok(Program::returning(value, parser.names, parser.terms))
}

/// Whether a sum of weights times terms stands in a relation to a bound.
pub fn weighted_sum<'a>(
    terms: &[[&'a str; 2]],
    relation: Comparison,
    bound: &'a str,
    is_variable: impl Fn(&str) -> bool,
) -> Program<'a> {
    let mut names = Names::default();
    let product = |&[weight, term]: &[&'a str; 2]| {
        let weight = leaf(weight, 0, &mut names).into();
        // A variable may be called `0`.
        let term = if is_variable(term) {
            Expression::Slot(names.slot(term, 0))
        } else {
            leaf(term, 0, &mut names)
        };
        (Binary::Add, Expression::Chain(weight, vec![(Binary::Multiply, term)]))
    };
    let zero = Expression::Literal(Value::from(0));
    let sum = Expression::Chain(zero.into(), terms.iter().map(product).collect());
    let holds = Expression::Compare(sum.into(), vec![(relation, leaf(bound, 0, &mut names))]);
    Program::returning(holds, names, 4 * terms.len() as u64 + 2)
}

fn leaf<'a>(word: &'a str, offset: usize, names: &mut Names<'a>) -> Expression {
    match (word, Number::parse(word)) {
        ("true" | "false", _) => Expression::Literal((word == "true").into()),
        (_, Some(number)) => Expression::Literal(Value::Number(number)),
        _ => Expression::Slot(names.slot(word, offset)),
    }
}

struct Parser<'a> {
    text: &'a str,
    /// What is left, which starts with no white space.
    rest: &'a str,
    terms: u64,
    names: Names<'a>,
}

impl Parser<'_> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn term(&mut self, depth: usize) -> Result<Expression, SyntaxError> {
        let offset = self.offset();
        SyntaxError::check_depth(offset, depth)?;
        let length = self.rest.find(|c: char| c.is_whitespace() || "(),".contains(c));
        let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(SyntaxError::new(offset, "expected a number, a parameter or an operator"));
        }
        (self.rest, self.terms) = (rest.trim_start(), self.terms + 1);
        if !self.eat('(') {
            return Ok(leaf(word, offset, &mut self.names));
        }
        let mut operands = vec![self.term(depth + 1)?];
        while self.eat(',') {
            operands.push(self.term(depth + 1)?);
        }
        if !self.eat(')') {
            return Err(SyntaxError::new(self.offset(), "expected `,` or `)`"));
        }
        let count = operands.len();
        apply(word, operands).ok_or_else(|| {
            SyntaxError::new(
                offset,
                format!("the operator `{word:.40}` of {count} values is not supported"),
            )
        })
    }
}

/// The operator `name` over one or more operands, if there is such an operator.
fn apply(name: &str, operands: Vec<Expression>) -> Option<Expression> {
    let not = |operand: Expression| Expression::Unary(Unary::Not, operand.into());
    let count = operands.len();
    let mut rest = operands.into_iter();
    let mut next = || rest.next();
    let operator = match (name, count) {
        ("neg", 1) => return Some(Expression::Unary(Unary::Minus, next()?.into())),
        ("not", 1) => return Some(not(next()?)),
        ("abs", 1) | ("min" | "max", 2..) => {
            return Some(Expression::Call(
                Call::new(Function::named(name)?, rest.collect()).into(),
            ));
        }
        ("and" | "or", 2..) => {
            return Some(not(not(Expression::Until(name == "or", rest.collect()))));
        }
        ("if", 3) => return Some(Expression::Cases(vec![(next()?, next()?)], next()?.into())),
        ("xor" | "iff", 2) => {
            let comparison = if name == "iff" { Comparison::Equal } else { Comparison::Unequal };
            return Some(Expression::Compare(
                not(next()?).into(),
                vec![(comparison, not(next()?))],
            ));
        }
        ("add", 2..) => Binary::Add,
        ("mul", 2..) => Binary::Multiply,
        ("sub", 2) => Binary::Subtract,
        ("div", 2) => Binary::Quotient,
        ("mod", 2) => Binary::Remainder,
        ("pow", 2) => Binary::Power,
        (_, 2) => {
            let comparison = Comparison::named(name)?;
            return Some(Expression::Compare(next()?.into(), vec![(comparison, next()?)]));
        }
        _ => return None,
    };
    let first = next()?.into();
    Some(Expression::Chain(first, rest.map(|operand| (operator, operand)).collect()))
}
