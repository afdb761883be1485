//! Blocks, branches, loops and assignments.

use super::expressions::{binary, math_constant};
use super::lexer::Token;
use super::{Parsed, Parser};
use crate::expression::SyntaxError;
use crate::expression::functions::MATH;
use crate::expression::operators::Binary;
use crate::expression::syntax::{Expression, Loop, Statement, Suffix, Target};
use crate::expression::value::Shape;

impl<'a> Parser<'a> {
    /// Takes the start of a line at `indent`, and `word` if one is given.
    fn eat_line(&mut self, indent: usize, word: Option<&str>) -> bool {
        let found = matches!(self.peek(0), Token::Line(next) if *next == indent)
            && word.is_none_or(|word| self.word(1) == word);
        self.at += usize::from(found) * (1 + usize::from(word.is_some()));
        found
    }

    pub(super) fn block(&mut self, indent: usize) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.eat_line(indent, None) {
            if self.eat("if") {
                statements.push(self.nested(|parser| parser.branches(indent))?);
            } else if self.eat("for") {
                statements.push(self.for_loop(indent)?);
            } else {
                self.simple_statements(&mut statements)?;
            }
        }
        if matches!(self.peek(0), Token::Line(next) if *next > indent) {
            return Err(SyntaxError::new(
                self.offset(),
                "this line's indentation matches no block",
            ));
        }
        Ok(statements)
    }

    fn branches(&mut self, indent: usize) -> Parsed<Statement> {
        let mut branches = vec![(self.expression()?, self.suite(indent)?)];
        while self.eat_line(indent, Some("elif")) {
            branches.push((self.expression()?, self.suite(indent)?));
        }
        let has_else = self.eat_line(indent, Some("else"));
        Ok(Statement::If(branches, if has_else { self.suite(indent)? } else { Vec::new() }))
    }

    fn for_loop(&mut self, indent: usize) -> Parsed<Statement> {
        let start = self.at;
        let target =
            self.loop_target(&mut |parser, name, offset| Ok(parser.local(name, offset)))?;
        self.expect("in")?;
        let iterable = self.expressions()?;
        let body = self.repeated(|parser| parser.suite(indent))?;
        Ok(Statement::For(Loop { target, iterable, steps: (self.at - start) as u64 }, body))
    }

    /// The names between `for` and `in`, to each of which `slot` gives a slot.
    pub(super) fn loop_target(
        &mut self,
        slot: &mut impl FnMut(&mut Self, &'a str, usize) -> Parsed<usize>,
    ) -> Parsed<Target> {
        let mut targets = Vec::new();
        loop {
            let target = if self.eat("(") {
                let inner = self.nested(|parser| parser.loop_target(slot))?;
                self.expect(")").map(|()| inner)?
            } else {
                let (name, offset) = self.name()?;
                Target::Slot(slot(self, name, offset)?)
            };
            let more = self.eat(",");
            if targets.is_empty() && !more {
                return Ok(target);
            }
            targets.push(target);
            if !more || matches!(self.word(0), "in" | ")") {
                return Ok(Target::Unpack(targets));
            }
        }
    }

    /// The slot of a name that is assigned to, and so is no parameter.
    fn local(&mut self, name: &'a str, offset: usize) -> usize {
        let slot = self.names.slot(name, offset);
        self.names.list[slot].is_local = true;
        slot
    }

    /// What follows a colon: the rest of the line, or lines indented more than `outer`.
    fn suite(&mut self, outer: usize) -> Parsed<Vec<Statement>> {
        self.expect(":")?;
        match *self.peek(0) {
            Token::Line(indent) if indent > outer => self.block(indent),
            Token::Line(_) => Err(self.expected("an indented block")),
            _ => {
                let mut statements = Vec::new();
                self.simple_statements(&mut statements).map(|()| statements)
            }
        }
    }

    fn simple_statements(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        loop {
            if self.eat("return") {
                statements.push(Statement::Return(self.expressions()?));
            } else if self.loops > 0 && self.eat("break") {
                statements.push(Statement::Break);
            } else if self.loops > 0 && self.eat("continue") {
                statements.push(Statement::Continue);
            } else if matches!(self.word(0), "import" | "from") {
                self.import(statements)?;
            } else if !self.eat("pass") {
                statements.push(self.assignment()?);
            }
            let more = self.eat(";");
            if matches!(self.peek(0), Token::Line(_) | Token::End) {
                return Ok(());
            } else if !more {
                return Err(self.expected("the end of the line"));
            }
        }
    }

    /// `import math` or `from math import …`. Its functions are there without either.
    fn import(&mut self, statements: &mut Vec<Statement>) -> Parsed<()> {
        let (keyword, offset) = (self.word(0), self.offset());
        self.at += 1;
        if !self.eat("math") {
            return Err(SyntaxError::new(
                offset,
                format!("`{keyword}`: the only module is `math`"),
            ));
        } else if keyword == "import" {
            return Ok(());
        }
        self.expect("import")?;
        loop {
            let (name, offset) = self.name()?;
            if MATH.iter().all(|function| function.name != name) {
                let value = math_constant(name, offset)?;
                let target = Target::Slot(self.local(name, offset));
                statements.push(Statement::Assign(vec![target], value));
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    /// An assignment, or an expression that stands for its effect or as a docstring.
    fn assignment(&mut self) -> Parsed<Statement> {
        let (offset, mut value) = (self.offset(), self.expressions()?);
        let operator = match self.word(0).strip_suffix('=') {
            Some("**") => Some(Binary::Power),
            other => other.and_then(binary).map(|(operator, _)| operator),
        };
        if let Some(operator) = operator {
            let target = self.target(value, offset)?;
            if matches!(target, Target::Unpack(_)) {
                return Err(self.expected("`=`"));
            }
            self.at += 1;
            return Ok(Statement::Update(target, operator, self.expressions()?));
        }
        let mut targets = Vec::new();
        while self.eat("=") {
            targets.push(self.target(value, offset)?);
            value = self.expressions()?;
        }
        match &value {
            // Here a generator runs at once, where Python's would see later changes to its names.
            Expression::Comprehension(made) if made.shape == Shape::Iterator => Err(
                SyntaxError::new(offset, "a generator cannot be kept; write `[…]` to make a list"),
            ),
            _ if targets.is_empty() => Ok(Statement::Evaluate(value)),
            _ => Ok(Statement::Assign(targets, value)),
        }
    }

    /// What was parsed as an expression before `=` came.
    fn target(&mut self, expression: Expression, offset: usize) -> Parsed<Target> {
        let unassignable = || SyntaxError::new(offset, "only names and items can be assigned to");
        match expression {
            Expression::Slot(slot) => {
                self.names.list[slot].is_local = true;
                Ok(Target::Slot(slot))
            }
            Expression::Collect(Shape::Tuple | Shape::List, items) => {
                let targets = items.into_iter().map(|item| self.target(item, offset));
                targets.collect::<Parsed<_>>().map(Target::Unpack)
            }
            Expression::Suffixed(first, mut suffixes) => match suffixes.pop() {
                Some(Suffix::Index(key)) => {
                    Ok(Target::Item(Expression::Suffixed(first, suffixes), key))
                }
                _ => Err(unassignable()),
            },
            _ => Err(unassignable()),
        }
    }
}
