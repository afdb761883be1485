//! Feeds JSON to the builder.
//!
//! The YAML parser could read most of it, but more slowly. Generated problems are large, and are JSON.

use std::sync::Arc;

use super::build::Builder;
use super::node::{Text, Value};
use super::{Node, Source};
use crate::Refusal;
use crate::refusal::Position;

/// Reads a JSON object or array. `None` means that the text is something else, perhaps YAML.
pub(super) fn parse(source: &Arc<Source>) -> Option<Result<Node, Refusal>> {
    let builder = Builder::new(source);
    let mut scanner = Scanner { text: &source.text, at: 0, builder };
    if !matches!(scanner.peek(), Some(b'{' | b'[')) {
        return None;
    }
    match scanner.value() {
        Ok(()) => scanner.peek().is_none().then(|| Ok(scanner.builder.finish())),
        Err(Stop::Refused(refusal)) => Some(Err(refusal)),
        Err(Stop::NotJson) => None,
    }
}

enum Stop {
    NotJson,
    Refused(Refusal),
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    builder: Builder<'a>,
}

impl Scanner<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\t' | b'\r' => {}
                byte => return Some(byte),
            }
            self.at += 1;
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        self.eat(byte).then_some(()).ok_or(Stop::NotJson)
    }

    fn position(&self) -> Position {
        Position(self.at as u32)
    }

    fn value(&mut self) -> Result<(), Stop> {
        match self.peek() {
            Some(b'"') => self.string(),
            Some(b'[') => {
                self.members(b']', Self::value)?;
                self.builder.close_list().map_err(Stop::Refused)
            }
            Some(b'{') => {
                self.members(b'}', Self::entry)?;
                self.builder.close_map().map_err(Stop::Refused)
            }
            _ => self.word(),
        }
    }

    fn members(&mut self, end: u8, member: fn(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.builder.open(self.position()).map_err(Stop::Refused)?;
        self.at += 1;
        while !self.eat(end) {
            member(self)?;
            if !self.eat(b',') {
                return self.expect(end);
            }
        }
        Ok(())
    }

    fn entry(&mut self) -> Result<(), Stop> {
        if self.peek() != Some(b'"') {
            return Err(Stop::NotJson);
        }
        self.string()?;
        self.expect(b':')?;
        self.value()
    }

    fn string(&mut self) -> Result<(), Stop> {
        let (position, start) = (self.position(), self.at);
        let mut escaped = false;
        loop {
            self.at += 1;
            match self.text.as_bytes().get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => (escaped, self.at) = (true, self.at + 1),
                None | Some(0..b' ') => return Err(Stop::NotJson),
                Some(_) => {}
            }
        }
        self.at += 1;
        let pushed = if escaped {
            let decoded = serde_json::from_str::<String>(&self.text[start..self.at]);
            self.builder.push_scalar(position, &decoded.map_err(|_| Stop::NotJson)?, false)
        } else {
            self.builder.push_scalar(position, &self.text[start + 1..self.at - 1], false)
        };
        pushed.map_err(Stop::Refused)
    }

    /// A number, `true`, `false` or `null`. Any other bare word means what it would in YAML.
    fn word(&mut self) -> Result<(), Stop> {
        let (position, start) = (self.position(), self.at);
        let in_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        self.at += self.text.bytes().skip(start).take_while(in_word).count();
        if self.at == start {
            return Err(Stop::NotJson);
        }
        let text = Text::Verbatim(start as u32..self.at as u32);
        self.builder.push(position, Value::Scalar { text, plain: true }).map_err(Stop::Refused)
    }
}
