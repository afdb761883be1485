//! Parses the part of Python that models use: an expression, or a body that returns.

mod calls;
mod collections;
mod expressions;
mod lexer;
mod statements;

use foldhash::HashMap;
use lexer::{Token, starts_name, tokens};

use super::syntax::{Expression, Statement};
use super::{Names, Program, SyntaxError};

/// Python's keywords for what is left out, with what a refusal says of them.
const UNSUPPORTED: [(&str, &[&str]); 3] = [
    ("only `for` loops are supported, as they are sure to end", &["while"]),
    ("definitions are not supported", &["def", "class", "yield"]),
    ("this is not supported", &["try", "raise", "with", "global", "del", "assert"]),
];

const KEYWORDS: [&str; 16] = [
    "and", "break", "continue", "elif", "else", "for", "from", "if", "import", "in", "is",
    "lambda", "not", "or", "pass", "return",
];

/// The most bytes of stack that parsing takes in a debug build. Unoptimised, the deepest nesting
/// would take more than the 2 MiB that a thread has.
const MOST_STACK: usize = 5 << 18;

/// Parses an expression or, if the text has `return` in it, a function's body.
pub fn python(text: &str) -> Result<Program<'_>, SyntaxError> {
    let mut tokens = tokens(text)?;
    let (mut is_body, mut exclusive_or) = (false, None);
    for &(offset, ref token) in &tokens {
        let Token::Word(word) = token else { continue };
        if let Some((why, _)) = UNSUPPORTED.iter().find(|(_, words)| words.contains(word)) {
            return Err(SyntaxError::new(offset, format!("`{word}`: {why}")));
        }
        is_body |= *word == "return";
        exclusive_or = exclusive_or.or(word.starts_with('^').then_some(offset));
    }
    if !is_body {
        tokens.retain(|(_, token)| !matches!(token, Token::Line(_)));
    }
    let comprehensions = collections::find_comprehensions(&tokens);
    let mut parser = Parser { tokens, comprehensions, stack: stack_address(), ..Parser::default() };
    let body = match *parser.peek(0) {
        Token::Line(indent) => parser.block(indent)?,
        _ => vec![Statement::Return(parser.expression()?)],
    };
    parser.eat(";");
    if !matches!(parser.peek(0), Token::End) {
        return Err(parser.expected("the end"));
    }
    let words = parser.tokens.len();
    let steps = (words - parser.constant_tokens) as u64;
    Ok(Program {
        body,
        constants: parser.constants,
        names: parser.names.list,
        words,
        steps,
        exclusive_or,
    })
}

fn is_name(word: &str) -> bool {
    word.starts_with(starts_name) && !KEYWORDS.contains(&word)
}

fn stack_address() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    /// For the token that starts a comprehension's element, the `for` that follows the element.
    comprehensions: HashMap<usize, usize>,
    at: usize,
    depth: usize,
    /// Where the stack stood when parsing began.
    stack: usize,
    /// How many loops, comprehensions and lambdas are open. What they hold may run more than once.
    loops: usize,
    names: Names<'a>,
    /// The names that open comprehensions and lambdas bind, with their slots, the innermost last.
    bound: Vec<(&'a str, usize)>,
    constants: Vec<Expression>,
    /// How many tokens the constants take, which cost no steps of a run.
    constant_tokens: usize,
}

type Parsed<T = Expression> = Result<T, SyntaxError>;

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

    /// Takes a name, and gives it with its offset.
    fn name(&mut self) -> Parsed<(&'a str, usize)> {
        let (name, offset) = (self.word(0), self.offset());
        if !is_name(name) {
            return Err(self.expected("a name"));
        }
        self.at += 1;
        Ok((name, offset))
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let found = match self.peek(0) {
            Token::Line(_) => "the start of a line".to_owned(),
            Token::Word(word) => format!("`{word:.40}`"),
            Token::Literal(value) => value.to_string(),
            Token::End => "the end".to_owned(),
        };
        SyntaxError::new(self.offset(), format!("expected {what}, found {found}"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        SyntaxError::check_depth(self.offset(), self.depth)?;
        if cfg!(debug_assertions) && stack_address().abs_diff(self.stack) > MOST_STACK {
            let cause = "nested deeper than the limit of an unoptimised build";
            return Err(SyntaxError::new(self.offset(), cause));
        }
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses what may run more than once. The names that it binds are forgotten afterwards.
    fn repeated<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let bound = self.bound.len();
        self.loops += 1;
        let parsed = self.nested(parse);
        self.loops -= 1;
        self.bound.truncate(bound);
        parsed
    }

    /// The slot that a name has here.
    fn slot(&mut self, name: &'a str, offset: usize) -> usize {
        match self.bound.iter().rfind(|(bound, _)| *bound == name) {
            Some(&(_, slot)) => slot,
            None => self.names.slot(name, offset),
        }
    }

    /// Gives a name a new slot, until the innermost comprehension or lambda ends.
    fn bind(&mut self, name: &'a str, offset: usize) -> Parsed<usize> {
        SyntaxError::check_depth(offset, self.bound.len())?;
        let slot = self.names.add(name, offset, true);
        self.bound.push((name, slot));
        Ok(slot)
    }
}
