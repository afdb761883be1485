//! Operators, from the loosest to the tightest, and what they apply to.

use std::f64::consts::{E, PI};

use super::lexer::Token;
use super::{Parsed, Parser, is_name};
use crate::expression::SyntaxError;
use crate::expression::compare::Comparison;
use crate::expression::operators::{Binary, Unary, negate};
use crate::expression::syntax::{Expression, Suffix};
use crate::expression::value::{Shape, Value};

/// An operator that groups to the left, and how tightly it binds.
pub fn binary(word: &str) -> Option<(Binary, u8)> {
    Some(match word {
        "|" => (Binary::Or, 0),
        "^" => (Binary::Xor, 1),
        "&" => (Binary::And, 2),
        "<<" => (Binary::ShiftLeft, 3),
        ">>" => (Binary::ShiftRight, 3),
        "+" => (Binary::Add, 4),
        "-" => (Binary::Subtract, 4),
        "*" => (Binary::Multiply, 5),
        "/" => (Binary::Divide, 5),
        "//" => (Binary::FloorDivide, 5),
        "%" => (Binary::Modulo, 5),
        _ => return None,
    })
}

pub fn math_constant(name: &str, offset: usize) -> Parsed {
    let value = match name {
        "e" => E,
        "inf" => f64::INFINITY,
        "pi" => PI,
        _ => return Err(SyntaxError::new(offset, format!("`math.{name:.40}` is not supported"))),
    };
    Ok(Expression::Literal(value.into()))
}

impl Parser<'_> {
    /// One expression, or a tuple without brackets.
    pub(super) fn expressions(&mut self) -> Parsed {
        let first = self.expression()?;
        if self.word(0) != "," {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.eat(",") && !self.ends_expressions() {
            items.push(self.expression()?);
        }
        Ok(Expression::Collect(Shape::Tuple, items))
    }

    fn ends_expressions(&self) -> bool {
        matches!(self.peek(0), Token::Line(_) | Token::End | Token::Word("=" | ";" | ":" | "]"))
    }

    pub(super) fn expression(&mut self) -> Parsed {
        let mut cases = Vec::new();
        let mut value = self.disjunction()?;
        while self.eat("if") {
            cases.push((self.disjunction()?, value));
            self.expect("else")?;
            value = self.disjunction()?;
        }
        Ok(if cases.is_empty() { value } else { Expression::Cases(cases, value.into()) })
    }

    pub(super) fn disjunction(&mut self) -> Parsed {
        self.joined("or", |parser| parser.joined("and", Self::negation))
    }

    fn joined(&mut self, word: &str, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let first = operand(self)?;
        if self.word(0) != word {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(word) {
            operands.push(operand(self)?);
        }
        Ok(Expression::Until(word == "or", operands))
    }

    fn negation(&mut self) -> Parsed {
        if self.eat("not") {
            return Ok(Expression::Unary(Unary::Not, self.nested(Self::negation)?.into()));
        }
        let (offset, first, mut rest) = (self.offset(), self.arithmetic(0)?, Vec::new());
        while let Some(comparison) = self.comparison() {
            let right = self.arithmetic(0)?;
            let is_unique = matches!(right, Expression::Literal(Value::None | Value::Bool(_)));
            if matches!(comparison, Comparison::Is | Comparison::IsNot) && !is_unique {
                let cause = "`is` is supported only before `None`, `True` or `False`; use `==`";
                return Err(SyntaxError::new(offset, cause));
            }
            rest.push((comparison, right));
        }
        let Some((comparison, second)) = rest.first() else { return Ok(first) };
        self.note_strings(&first, *comparison, second, offset);
        Ok(Expression::Compare(first.into(), rest))
    }

    /// Notes the strings that a name is tested against, so that a misspelt state can be found.
    fn note_strings(
        &mut self,
        left: &Expression,
        test: Comparison,
        right: &Expression,
        offset: usize,
    ) {
        use Comparison::{Equal, In, NotIn, Unequal};
        let (slot, others) = match (left, test, right) {
            (Expression::Slot(slot), Equal | Unequal, other)
            | (other, Equal | Unequal, Expression::Slot(slot)) => {
                (slot, std::slice::from_ref(other))
            }
            (Expression::Slot(slot), In | NotIn, Expression::Constant(at)) => {
                match &self.constants[*at] {
                    Expression::Collect(shape, items) if *shape != Shape::Dict => {
                        (slot, &items[..])
                    }
                    _ => return,
                }
            }
            _ => return,
        };
        for other in others {
            if let Expression::Literal(Value::Text(text)) = other {
                self.names.list[*slot].compared_with.push((text.clone(), offset));
            }
        }
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let (comparison, words) = match (self.word(0), self.word(1)) {
            ("==", _) => (Comparison::Equal, 1),
            ("!=", _) => (Comparison::Unequal, 1),
            ("<", _) => (Comparison::Less, 1),
            ("<=", _) => (Comparison::AtMost, 1),
            (">", _) => (Comparison::Greater, 1),
            (">=", _) => (Comparison::AtLeast, 1),
            ("in", _) => (Comparison::In, 1),
            ("not", "in") => (Comparison::NotIn, 2),
            ("is", "not") => (Comparison::IsNot, 2),
            ("is", _) => (Comparison::Is, 1),
            _ => return None,
        };
        self.at += words;
        Some(comparison)
    }

    /// Operators that bind at least as tightly as `least`.
    fn arithmetic(&mut self, least: u8) -> Parsed {
        let (first, mut rest) = (self.factor()?, Vec::new());
        while let Some((operator, binding)) = binary(self.word(0)).filter(|&(_, b)| b >= least) {
            self.at += 1;
            rest.push((operator, self.nested(|parser| parser.arithmetic(binding + 1))?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) })
    }

    fn factor(&mut self) -> Parsed {
        let operator = match self.word(0) {
            "-" => Unary::Minus,
            "+" => Unary::Plus,
            "~" => Unary::Invert,
            _ => return self.power(),
        };
        self.at += 1;
        let operand = self.nested(Self::factor)?;
        // As a literal, a negative number can be part of a constant.
        if let (Unary::Minus, Expression::Literal(Value::Number(number))) = (operator, &operand)
            && let Ok(negative) = negate(*number)
        {
            return Ok(Expression::Literal(negative));
        }
        Ok(Expression::Unary(operator, operand.into()))
    }

    fn power(&mut self) -> Parsed {
        let (mut base, mut suffixes) = (self.nested(Self::atom)?, Vec::new());
        while matches!(self.word(0), "[" | ".") {
            suffixes.push(self.nested(Self::suffix)?);
        }
        if !suffixes.is_empty() {
            base = Expression::Suffixed(base.into(), suffixes);
        }
        if self.eat("**") {
            base =
                Expression::Chain(base.into(), vec![(Binary::Power, self.nested(Self::factor)?)]);
        }
        Ok(base)
    }

    fn suffix(&mut self) -> Parsed<Suffix> {
        if self.eat(".") {
            return self.method().map(Suffix::Method);
        }
        self.expect("[")?;
        let left_out = || Expression::Literal(Value::None);
        let first = if self.word(0) == ":" { left_out() } else { self.expressions()? };
        if self.eat("]") {
            return Ok(Suffix::Index(first));
        }
        let mut bounds = Box::new([first, left_out(), left_out()]);
        for bound in &mut bounds[1..] {
            if self.eat(":") && !matches!(self.word(0), ":" | "]") {
                *bound = self.expression()?;
            }
        }
        self.expect("]").map(|()| Suffix::Slice(bounds))
    }

    fn atom(&mut self) -> Parsed {
        if let Token::Literal(value) = self.peek(0).clone() {
            self.at += 1;
            return Ok(Expression::Literal(value));
        } else if matches!(self.word(0), "(" | "[" | "{") {
            return self.brackets();
        } else if !is_name(self.word(0)) {
            return Err(self.expected("a value"));
        }
        let in_math = self.word(1) == "." && self.eat("math") && self.eat(".");
        let (name, offset) = self.name()?;
        if self.word(0) == "(" {
            self.call(name, offset)
        } else if in_math {
            math_constant(name, offset)
        } else {
            Ok(Expression::Slot(self.slot(name, offset)))
        }
    }
}
