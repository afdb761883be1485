//! What stands in brackets: lists, tuples, sets, dicts and comprehensions.

use foldhash::HashMap;

use super::lexer::Token;
use super::{Parsed, Parser};
use crate::expression::syntax::{Clause, Comprehension, Expression, Loop};
use crate::expression::value::Shape;

/// For the first token of each comprehension's element, the position of its first `for`.
///
/// The clauses come after the element but bind its names, so they have to be parsed first.
pub fn find_comprehensions(tokens: &[(usize, Token<'_>)]) -> HashMap<usize, usize> {
    let mut found = HashMap::default();
    // Where the latest item starts, in each open bracket.
    let mut starts = Vec::new();
    for (at, (_, token)) in tokens.iter().enumerate() {
        match (token, starts.last_mut()) {
            (Token::Word("(" | "[" | "{"), _) => starts.push(at + 1),
            (Token::Word(")" | "]" | "}"), _) => drop(starts.pop()),
            (Token::Word(","), Some(start)) => *start = at + 1,
            (Token::Word("for"), Some(start)) => drop(found.entry(*start).or_insert(at)),
            _ => {}
        }
    }
    found
}

impl Parser<'_> {
    pub(super) fn brackets(&mut self) -> Parsed {
        let (start, constant_tokens) = (self.at, self.constant_tokens);
        let (mut shape, close) = match self.word(0) {
            "(" => (Shape::Tuple, ")"),
            "[" => (Shape::List, "]"),
            _ => (Shape::Dict, "}"),
        };
        self.at += 1;
        if self.starts_comprehension() {
            let made =
                self.comprehension(if shape == Shape::Tuple { Shape::Iterator } else { shape })?;
            return self.expect(close).map(|()| made);
        }
        let mut items = Vec::new();
        while self.word(0) != close {
            self.item(&mut shape, &mut items)?;
            if self.eat(",") {
                continue;
            } else if shape == Shape::Tuple && items.len() == 1 {
                return self.expect(close).map(|()| items.remove(0));
            }
            break;
        }
        self.expect(close)?;

        // In a loop each turn must get a list of its own, as it may change it.
        let is_fixed = |item: &_| matches!(item, Expression::Literal(_) | Expression::Constant(_));
        if self.loops > 0 || items.is_empty() || !items.iter().all(is_fixed) {
            return Ok(Expression::Collect(shape, items));
        }
        self.constant_tokens = constant_tokens + (self.at - start - 1);
        self.constants.push(Expression::Collect(shape, items));
        Ok(Expression::Constant(self.constants.len() - 1))
    }

    /// Adds one item, or a key and its value. Braces turn out to be a set if the first has no colon.
    fn item(&mut self, shape: &mut Shape, items: &mut Vec<Expression>) -> Parsed<()> {
        items.push(self.expression()?);
        if *shape == Shape::Dict && items.len() == 1 && self.word(0) != ":" {
            *shape = Shape::Set;
        } else if *shape == Shape::Dict {
            self.expect(":")?;
            items.push(self.expression()?);
        }
        Ok(())
    }

    pub(super) fn starts_comprehension(&self) -> bool {
        self.comprehensions.contains_key(&self.at)
    }

    pub(super) fn comprehension(&mut self, shape: Shape) -> Parsed {
        let element = self.at;
        self.at = self.comprehensions[&element];
        let mut made = Comprehension { shape, clauses: Vec::new(), element: Vec::new() };
        self.repeated(|parser| parser.clauses(&mut made, element))?;
        for clause in &mut made.clauses {
            if let Clause::For(header) = clause {
                header.steps = (self.at - element) as u64;
            }
        }
        Ok(Expression::Comprehension(made.into()))
    }

    /// Parses the remaining clauses, and inside them the element, which starts at token `element`.
    fn clauses(&mut self, made: &mut Comprehension, element: usize) -> Parsed<()> {
        if self.eat("if") {
            made.clauses.push(Clause::If(self.disjunction()?));
        } else if self.eat("for") {
            // The names are not bound in the iterable, so that is parsed before they are.
            let names = self.at;
            self.loop_target(&mut |_, _, _| Ok(0))?;
            self.expect("in")?;
            let (iterable, end) = (self.disjunction()?, std::mem::replace(&mut self.at, names));
            let target = self.loop_target(&mut Self::bind)?;
            self.at = end;
            made.clauses.push(Clause::For(Loop { target, iterable, steps: 0 }));
        } else {
            let end = std::mem::replace(&mut self.at, element);
            self.item(&mut made.shape, &mut made.element)?;
            self.expect("for")?;
            self.at = end;
            return Ok(());
        }
        self.nested(|parser| parser.clauses(made, element))
    }
}
