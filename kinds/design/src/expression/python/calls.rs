//! Calls of functions and methods, and the functions that are passed to them.

use sepset_api::nearest;

use super::{Parsed, Parser};
use crate::expression::SyntaxError;
use crate::expression::functions::{BUILT_IN, Function, MATH};
use crate::expression::methods::METHODS;
use crate::expression::syntax::{
    Call, Clause, Comprehension, Expression, Lambda, Loop, Suffix, Target,
};
use crate::expression::value::{Shape, Value};

impl Parser<'_> {
    /// The call of a function, whose name has been taken.
    pub(super) fn call(&mut self, name: &str, offset: usize) -> Parsed {
        if matches!(name, "map" | "filter") {
            return self.map_or_filter(name == "map");
        }
        let function = find("function", BUILT_IN.iter().chain(&MATH), name, offset)?;
        Ok(Expression::Call(self.arguments(function, offset)?.into()))
    }

    /// The call of a method, after its dot.
    pub(super) fn method(&mut self) -> Parsed<Call> {
        let (name, offset) = self.name()?;
        self.arguments(find("method", METHODS.iter(), name, offset)?, offset)
    }

    fn arguments(&mut self, function: &'static Function, offset: usize) -> Parsed<Call> {
        let mut call = Call::new(function, Vec::new());
        self.expect("(")?;
        while self.word(0) != ")" {
            if self.word(1) == "=" {
                self.keyword(&mut call)?;
            } else {
                call.arguments.push(self.argument()?);
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        checked(call, offset)
    }

    fn argument(&mut self) -> Parsed {
        if self.starts_comprehension() {
            self.comprehension(Shape::Iterator)
        } else {
            self.expression()
        }
    }

    fn keyword(&mut self, call: &mut Call) -> Parsed<()> {
        let (keyword, offset) = self.name()?;
        self.expect("=")?;
        if !call.function.keywords.contains(&keyword) {
            let cause = format!("`{}` does not take `{keyword:.40}=`", call.function.name);
            return Err(SyntaxError::new(offset, cause));
        } else if keyword == "key" {
            call.key = Some(self.repeated(Self::lambda)?);
        } else {
            call.named = Some(self.expression()?);
        }
        Ok(())
    }

    /// `lambda v: …`, a function such as `abs`, or a method such as `prices.get`.
    fn lambda(&mut self) -> Parsed<Lambda> {
        let start = self.at;
        let is_lambda = self.eat("lambda");
        let in_math = !is_lambda && self.word(1) == "." && self.eat("math") && self.eat(".");
        let (name, offset) = self.name()?;
        let slot = self.bind(if is_lambda { name } else { "" }, offset)?;
        let applied = |function| checked(Call::new(function, vec![Expression::Slot(slot)]), offset);
        let body = if is_lambda {
            self.expect(":")?;
            self.expression()?
        } else if !in_math && self.eat(".") {
            let receiver = Expression::Slot(self.slot(name, offset));
            let (method, offset) = self.name()?;
            let call = applied(find("method", METHODS.iter(), method, offset)?)?;
            Expression::Suffixed(receiver.into(), vec![Suffix::Method(call)])
        } else {
            let function = find("function", BUILT_IN.iter().chain(&MATH), name, offset)?;
            Expression::Call(applied(function)?.into())
        };
        Ok(Lambda { slot, body, steps: (self.at - start) as u64 })
    }

    /// Parses either as the generator that it amounts to.
    fn map_or_filter(&mut self, is_map: bool) -> Parsed {
        self.expect("(")?;
        let Lambda { slot, body, steps } = match self.peek(0) {
            super::Token::Literal(Value::None) if !is_map => {
                self.at += 1;
                let slot = self.names.add("", self.offset(), true);
                Lambda { slot, body: Expression::Slot(slot), steps: 1 }
            }
            _ => self.repeated(Self::lambda)?,
        };
        self.expect(",")?;
        let each =
            Clause::For(Loop { target: Target::Slot(slot), iterable: self.argument()?, steps });
        self.expect(")")?;
        let (clauses, element) = if is_map {
            (vec![each], vec![body])
        } else {
            (vec![each, Clause::If(body)], vec![Expression::Slot(slot)])
        };
        let made = Comprehension { shape: Shape::Iterator, clauses, element };
        Ok(Expression::Comprehension(made.into()))
    }
}

fn find(
    what: &str,
    known: impl Iterator<Item = &'static Function> + Clone,
    name: &str,
    offset: usize,
) -> Parsed<&'static Function> {
    known.clone().find(|function| function.name == name).ok_or_else(|| {
        let names: Vec<_> = known.map(|function| function.name).collect();
        let advice = match nearest(name, names.iter().copied()) {
            Some(near) => format!("; did you mean `{near}`?"),
            None => format!(", only {}", names.join(", ")),
        };
        SyntaxError::new(offset, format!("the {what} `{name:.40}` is not supported{advice}"))
    })
}

/// Refuses a call with too many values or too few.
fn checked(call: Call, offset: usize) -> Parsed<Call> {
    let (Function { name, counts, .. }, count) = (call.function, call.arguments.len());
    if !counts.contains(&count) {
        return Err(SyntaxError::new(offset, format!("`{name}` cannot take {count} values")));
    }
    Ok(call)
}
