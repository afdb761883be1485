//! Splits Python into tokens.

use crate::expression::{Number, SyntaxError, Value};

#[derive(Clone)]
pub enum Token<'a> {
    /// The start of a logical line, and its indentation.
    Line(usize),
    /// A name, a keyword or an operator.
    Word(&'a str),
    Literal(Value),
    End,
}

/// Longer ones come before their prefixes.
const OPERATORS: [&str; 22] = [
    "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", ":=", "->",
];

/// The tokens with their offsets, the last of which is [`Token::End`].
pub fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>, SyntaxError> {
    let mut tokens = Vec::new();
    let (mut at, mut brackets) = (0, 0_usize);
    let mut line_start = Some(0);
    while let Some(next) = text[at..].chars().next() {
        let rest = &text[at..];
        let skipped = match next {
            '\n' if brackets == 0 => {
                line_start = Some(at + 1);
                1
            }
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest[1..].starts_with('\n') => 2,
            _ if next.is_whitespace() => next.len_utf8(),
            _ => 0,
        };
        if skipped > 0 {
            at += skipped;
            continue;
        }
        tokens.extend(line_start.take().map(|start| (at, Token::Line(at - start))));
        let (token, length) = token(rest, next).map_err(|cause| SyntaxError::new(at, cause))?;
        match next {
            '(' | '[' | '{' => brackets += 1,
            ')' | ']' | '}' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        tokens.push((at, token));
        at += length;
    }
    tokens.push((text.trim_end().len(), Token::End));
    Ok(tokens)
}

pub fn starts_name(c: char) -> bool {
    c == '_' || c.is_alphabetic() || !c.is_ascii() && !c.is_whitespace()
}

/// The token at the start of `rest`, and its length.
fn token(rest: &str, first: char) -> Result<(Token<'_>, usize), String> {
    let starts_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    if starts_number(rest.strip_prefix('.').unwrap_or(rest)) {
        return number(rest);
    }
    let length = match first {
        '\'' | '"' => return string(rest, first),
        _ if starts_name(first) => {
            rest.find(|c: char| !starts_name(c) && !c.is_ascii_digit()).unwrap_or(rest.len())
        }
        _ => OPERATORS.iter().find(|&operator| rest.starts_with(operator)).map_or(1, |op| op.len()),
    };
    let token = match &rest[..length] {
        "True" => Token::Literal(true.into()),
        "False" => Token::Literal(false.into()),
        "None" => Token::Literal(Value::None),
        word => Token::Word(word),
    };
    Ok((token, length))
}

fn number(rest: &str) -> Result<(Token<'_>, usize), String> {
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if rest.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix)) {
            let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let text = &rest[..length.unwrap_or(rest.len())];
            let integer = i128::from_str_radix(&text[2..].replace('_', ""), radix);
            return Ok((
                Token::Literal(integer.map_err(|_| not_a_number(text))?.into()),
                text.len(),
            ));
        }
    }
    let digits = |from: usize, more: &[u8]| {
        let is_digit = |byte: &u8| byte.is_ascii_digit() || more.contains(byte);
        from + rest.bytes().skip(from).take_while(is_digit).count()
    };
    let mut length = digits(0, b"._");
    // In `1else` the letter starts a keyword.
    if let Some(exponent) = rest[length..].strip_prefix(['e', 'E']) {
        let start = length + 1 + usize::from(exponent.starts_with(['+', '-']));
        length = Some(digits(start, b"")).filter(|&end| end > start).unwrap_or(length);
    }
    let text = &rest[..length];
    let number = Number::parse(&text.replace('_', ""));
    match number {
        // Python 2 took it for octal, and Python 3 refuses it.
        Some(Number::Integer(1..)) if text.starts_with('0') => {
            Err(format!("`{text:.40}`: an integer cannot start with 0"))
        }
        Some(number) => Ok((Token::Literal(Value::Number(number)), length)),
        None => Err(not_a_number(text)),
    }
}

fn not_a_number(text: &str) -> String {
    format!("`{text:.60}` is not a number, or is an integer past the precision of 128 bits")
}

fn string(rest: &str, quote: char) -> Result<(Token<'_>, usize), String> {
    let triple = rest.chars().take(3).filter(|&c| c == quote).count() == 3;
    let (delimiter, inside) = rest.split_at(if triple { 3 } else { 1 });
    let mut text = String::new();
    let mut characters = inside.char_indices();
    while let Some((at, character)) = characters.next() {
        if inside[at..].starts_with(delimiter) {
            return Ok((Token::Literal(Value::Text(text.into())), at + 2 * delimiter.len()));
        }
        text.push(match character {
            '\\' => match characters.next() {
                Some((_, escaped @ ('\\' | '\'' | '"'))) => escaped,
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, other)) => return Err(format!("the escape `\\{other}` is not supported")),
                None => break,
            },
            '\n' if !triple => break,
            _ => character,
        });
    }
    Err("this string is never closed".to_owned())
}
