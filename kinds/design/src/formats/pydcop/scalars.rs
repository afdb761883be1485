//! What a scalar is to pyDCOP, which reads YAML 1.1 with PyYAML.
//!
//! There `on` is true, `010` is eight and `9:00` is 540, while `08` and `09:00` are strings.

use sepset_api::{Node, Refusal};

use crate::expression::{Number, Value};

/// The value of a scalar, which is a string if it is in quotes.
pub fn value(node: &Node) -> Result<Value, Refusal> {
    if node.is_null() {
        return Ok(Value::None);
    } else if !node.is_plain() {
        return Ok(Value::Text(node.text()?.into()));
    }
    let text = node.text()?;
    match unquoted(text) {
        Value::Text(_) if is_time(text) => {
            Err(node.refuse("a date with a time is not supported").hint("put it in quotes"))
        }
        Value::Text(_) if is_integer(text) => {
            Err(node.refuse("this integer is past the precision of 128 bits"))
        }
        value => Ok(value),
    }
}

/// The value of a word that is not in quotes.
pub fn unquoted(word: &str) -> Value {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Value::None,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if fits(word, "0000-00-00") => Value::Date(word.into()),
        _ => number(word).map_or_else(|| Value::Text(word.into()), Value::Number),
    }
}

fn number(word: &str) -> Option<Number> {
    let magnitude = word.strip_prefix(['-', '+']).unwrap_or(word);
    let sign = if word.starts_with('-') { -1 } else { 1 };
    // PyYAML takes `.5` for a number, but not `-.5`.
    let starts_well =
        starts_with_digit(magnitude) || word.strip_prefix('.').is_some_and(starts_with_digit);
    match magnitude {
        ".inf" | ".Inf" | ".INF" => Some(Number::Float(f64::INFINITY * sign as f64)),
        _ if !starts_well => None,
        _ => match integer(magnitude) {
            Some(integer) => Some(Number::Integer(sign * integer)),
            None => float(magnitude).map(|float| Number::Float(float * sign as f64)),
        },
    }
}

fn integer(text: &str) -> Option<i128> {
    match text.split_at_checked(2) {
        Some(("0b", rest)) => digits(rest, 2),
        Some(("0x", rest)) => digits(rest, 16),
        _ if text.starts_with('0') => digits(text, 8),
        _ => base_sixty(text),
    }
}

fn float(text: &str) -> Option<f64> {
    if text.contains(':') {
        let (whole, fraction) = text.split_once('.').filter(|(_, rest)| are_digits(rest, 10))?;
        let fraction: f64 = format!("0.{}", fraction.replace('_', "")).parse().ok()?;
        return Some(base_sixty(whole)? as f64 + fraction);
    }
    // PyYAML takes `1e9` for a string, as it has no point or sign. Its author means a number.
    let is_float = text.contains(['.', 'e', 'E'])
        && !text.split(['e', 'E']).nth(1).is_some_and(|e| e.contains('_'));
    text.replace('_', "").parse().ok().filter(|_| is_float)
}

/// A decimal integer, after which each colon brings a digit from 0 to 59.
fn base_sixty(text: &str) -> Option<i128> {
    let mut parts = text.split(':');
    let first = digits(parts.next()?, 10)?;
    parts.try_fold(first, |total, part| {
        let is_short = part.len() <= 2 && !part.contains('_');
        total
            .checked_mul(60)?
            .checked_add(digits(part, 10).filter(|&digit| is_short && digit < 60)?)
    })
}

fn digits(text: &str, radix: u32) -> Option<i128> {
    i128::from_str_radix(&text.replace('_', ""), radix).ok().filter(|_| are_digits(text, radix))
}

fn are_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c.is_digit(radix) || c == '_')
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a text is a pattern in which each 0 stands for any digit.
fn fits(text: &str, pattern: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(pattern.bytes())
}

fn is_integer(text: &str) -> bool {
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    magnitude.starts_with(|c| matches!(c, '1'..='9')) && are_digits(magnitude, 10)
}

/// Whether a text is a date followed by hours, minutes and seconds.
fn is_time(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or_default();
    date.get(..5).is_some_and(|year| fits(year, "0000-")) && time.matches(':').count() >= 2
}
