//! Parses the part of Python that pyDCOP files use: an expression, or a body that returns.

use sepset_api::quoted;

use super::functions::BUILT_IN;
use super::lexer::{Token, starts_name, tokens};
use super::operators::{Binary, Comparison, Unary};
use super::value::Shape;
use super::{Expression, Flaw, Names, Program, Statement, Work};

/// Python's keywords for what is left out, by what a refusal calls it.
const UNSUPPORTED: [(&str, &[&str]); 3] = [
    ("loops are", &["for", "while", "break", "continue"]),
    ("definitions are", &["def", "lambda", "class", "yield"]),
    ("this is", &["import", "from", "try", "raise", "with", "global", "del", "assert", "is"]),
];

const KEYWORDS: [&str; 9] = ["and", "elif", "else", "if", "in", "not", "or", "pass", "return"];

pub fn python(text: &str) -> Result<Program<'_>, Flaw> {
    let mut tokens = tokens(text)?;
    let mut is_body = false;
    for (offset, token) in &tokens {
        let Token::Word(word) = token else { continue };
        if let Some((what, _)) = UNSUPPORTED.iter().find(|(_, words)| words.contains(word)) {
            return Err(Flaw::new(*offset, format!("`{word}`: {what} not supported")));
        }
        is_body |= *word == "return";
    }
    if !is_body {
        tokens.retain(|(_, token)| !matches!(token, Token::Line(_)));
    }
    let steps = tokens.len() as u64;
    let mut parser = Parser { tokens, at: 0, depth: 0, names: Names::default() };
    let body = match *parser.peek(0) {
        Token::Line(indent) => parser.block(indent)?,
        _ => vec![Statement::Return(parser.expression()?)],
    };
    parser.eat(";");
    if !matches!(parser.peek(0), Token::End) {
        return Err(parser.expected("the end"));
    }
    Ok(Program { body, names: parser.names.list, steps })
}

/// An operator that groups to the left, and how tightly it binds.
fn binary(word: &str) -> Option<(Binary, u8)> {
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

fn is_name(word: &str) -> bool {
    word.starts_with(starts_name) && !KEYWORDS.contains(&word)
}

fn chain(first: Expression, rest: Vec<(Binary, Expression)>) -> Expression {
    if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) }
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    at: usize,
    depth: usize,
    names: Names<'a>,
}

type Parsed<T = Expression> = Result<T, Flaw>;

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.at + ahead).map_or(&Token::End, |(_, token)| token)
    }

    /// The word that is `ahead`, or nothing.
    fn word(&self, ahead: usize) -> &'a str {
        if let Token::Word(word) = self.peek(ahead) { word } else { "" }
    }

    fn offset(&self) -> usize {
        self.tokens[self.at].0
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.word(0) == word;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, what: &str) -> Flaw {
        let found = match self.peek(0) {
            Token::Line(_) => "the start of a line".to_owned(),
            Token::Word(word) => format!("`{word:.40}`"),
            Token::Literal(value) => value.to_string(),
            Token::End => "the end".to_owned(),
        };
        Flaw::new(self.offset(), format!("expected {what}, found {found}"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        Flaw::check_depth(self.offset(), self.depth)?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Takes the start of a line at `indent`, and `word` if one is given.
    fn eat_line(&mut self, indent: usize, word: Option<&str>) -> bool {
        let found = matches!(self.peek(0), Token::Line(next) if *next == indent)
            && word.is_none_or(|word| self.word(1) == word);
        self.at += usize::from(found) * (1 + usize::from(word.is_some()));
        found
    }

    fn block(&mut self, indent: usize) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.eat_line(indent, None) {
            if self.eat("if") {
                statements.push(self.nested(|parser| parser.branches(indent))?);
            } else {
                statements.extend(self.simple_statements()?);
            }
        }
        if matches!(self.peek(0), Token::Line(next) if *next > indent) {
            return Err(Flaw::new(self.offset(), "this line's indentation matches no block"));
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

    /// What follows a colon: the rest of the line, or lines indented more than `outer`.
    fn suite(&mut self, outer: usize) -> Parsed<Vec<Statement>> {
        self.expect(":")?;
        match *self.peek(0) {
            Token::Line(indent) if indent > outer => self.block(indent),
            Token::Line(_) => Err(self.expected("an indented block")),
            _ => self.simple_statements(),
        }
    }

    fn simple_statements(&mut self) -> Parsed<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            statements.extend(self.simple_statement()?);
            let more = self.eat(";");
            if matches!(self.peek(0), Token::Line(_) | Token::End) {
                return Ok(statements);
            } else if !more {
                return Err(self.expected("the end of the line"));
            }
        }
    }

    fn simple_statement(&mut self) -> Parsed<Option<Statement>> {
        if self.eat("return") {
            return Ok(Some(Statement::Return(self.expression()?)));
        } else if self.word(0) == "pass" || matches!(self.peek(0), Token::Literal(_)) {
            // A literal on its own is a docstring.
            self.at += 1;
            return Ok(None);
        }
        let unknown = || self.expected("`return`, `if` or an assignment to one name");
        let operator = match self.word(1).strip_suffix('=').filter(|_| is_name(self.word(0))) {
            Some("") => None,
            Some("**") => Some(Binary::Power),
            other => Some(other.and_then(binary).ok_or_else(unknown)?.0),
        };
        let slot = self.names.slot(self.word(0), self.offset());
        self.names.list[slot].assigned = true;
        self.at += 2;
        let mut value = self.expression()?;
        if let Some(operator) = operator {
            value = chain(Expression::Slot(slot), vec![(operator, value)]);
        }
        Ok(Some(Statement::Assign(slot, value)))
    }

    fn expression(&mut self) -> Parsed {
        let mut cases = Vec::new();
        let mut value = self.disjunction()?;
        while self.eat("if") {
            cases.push((self.disjunction()?, value));
            self.expect("else")?;
            value = self.disjunction()?;
        }
        Ok(if cases.is_empty() { value } else { Expression::Cases(cases, value.into()) })
    }

    fn disjunction(&mut self) -> Parsed {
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
        let (first, mut rest) = (self.arithmetic(0)?, Vec::new());
        while let Some(comparison) = self.comparison() {
            rest.push((comparison, self.arithmetic(0)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Compare(first.into(), rest) })
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let (comparison, words) = match self.word(0) {
            "==" => (Comparison::Equal, 1),
            "!=" => (Comparison::Unequal, 1),
            "<" => (Comparison::Less, 1),
            "<=" => (Comparison::AtMost, 1),
            ">" => (Comparison::Greater, 1),
            ">=" => (Comparison::AtLeast, 1),
            "in" => (Comparison::In, 1),
            "not" if self.word(1) == "in" => (Comparison::NotIn, 2),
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
        Ok(chain(first, rest))
    }

    fn factor(&mut self) -> Parsed {
        for (word, operator) in [("-", Unary::Minus), ("+", Unary::Plus), ("~", Unary::Invert)] {
            if self.eat(word) {
                return Ok(Expression::Unary(operator, self.nested(Self::factor)?.into()));
            }
        }
        let (first, mut rest) = (self.nested(Self::atom)?, Vec::new());
        while self.eat("[") {
            rest.push((Binary::Index, self.nested(Self::index)?));
        }
        if self.word(0) == "." {
            let cause = format!("`.{:.40}`: modules and methods are not supported", self.word(1));
            return Err(Flaw::new(self.offset(), cause));
        } else if self.eat("**") {
            rest.push((Binary::Power, self.nested(Self::factor)?));
        }
        Ok(chain(first, rest))
    }

    fn index(&mut self) -> Parsed {
        self.group("]")
    }

    fn atom(&mut self) -> Parsed {
        let (offset, word) = (self.offset(), self.word(0));
        if let Token::Literal(value) = self.peek(0).clone() {
            self.at += 1;
            Ok(Expression::Constant(value))
        } else if self.eat("(") {
            self.group(")")
        } else if self.eat("[") {
            let items = self.items("]", Vec::new())?;
            self.collection(Shape::List, items)
        } else if self.eat("{") {
            self.set_or_dict()
        } else if is_name(word) {
            self.at += 1;
            if self.eat("(") {
                return self.call(word, offset);
            }
            Ok(Expression::Slot(self.names.slot(word, offset)))
        } else {
            Err(self.expected("a value"))
        }
    }

    /// One expression, or a tuple if there is a comma.
    fn group(&mut self, close: &str) -> Parsed {
        let mut items = Vec::new();
        if self.word(0) != close {
            let first = self.expression()?;
            if !self.eat(",") {
                return self.expect(close).map(|()| first);
            }
            items.push(first);
        }
        let items = self.items(close, items)?;
        self.collection(Shape::Tuple, items)
    }

    fn items(&mut self, close: &str, mut items: Vec<Expression>) -> Parsed<Vec<Expression>> {
        while self.word(0) != close {
            items.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(close).map(|()| items)
    }

    fn set_or_dict(&mut self) -> Parsed {
        let (mut shape, mut items) = (Shape::Dict, Vec::new());
        while self.word(0) != "}" {
            items.push(self.expression()?);
            if items.len() == 1 && self.word(0) != ":" {
                shape = Shape::Set;
            } else if shape == Shape::Dict {
                self.expect(":")?;
                items.push(self.expression()?);
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        self.collection(shape, items)
    }

    /// A list, tuple or dict of constants is built once, and not for every cell.
    fn collection(&self, shape: Shape, items: Vec<Expression>) -> Parsed {
        let constant = |item: &Expression| match item {
            Expression::Constant(value) if shape != Shape::Set => Some(value.clone()),
            _ => None,
        };
        let Some(values) = items.iter().map(constant).collect() else {
            return Ok(Expression::Collect(shape, items));
        };
        let value = shape.collect(values, &mut Work::default());
        value.map(Expression::Constant).map_err(|cause| Flaw::new(self.offset(), cause))
    }

    fn call(&mut self, name: &str, offset: usize) -> Parsed {
        let Some((_, function, counts)) = BUILT_IN.into_iter().find(|known| known.0 == name) else {
            let known = quoted(BUILT_IN.map(|known| known.0));
            let cause = format!("the function `{name:.40}` is not supported, only {known}");
            return Err(Flaw::new(offset, cause));
        };
        let arguments = self.items(")", Vec::new())?;
        if !counts.contains(&arguments.len()) {
            return Err(Flaw::new(
                offset,
                format!("`{name}` cannot take {} values", arguments.len()),
            ));
        }
        Ok(Expression::Call(function, arguments))
    }
}
