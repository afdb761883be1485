//! The functions that an expression may call.

use std::ops::RangeInclusive;

use super::Work;
use super::operators::{Binary, Comparison, OVERFLOW};
use super::value::{Number, Shape, Value};

#[derive(Clone, Copy)]
pub enum Function {
    Abs,
    All,
    Any,
    Bool,
    Float,
    Int,
    Len,
    Max,
    Min,
    Pow,
    Round,
    Set,
    Str,
    Sum,
}

/// Each function's name in Python, and how many arguments it takes.
pub const BUILT_IN: [(&str, Function, RangeInclusive<usize>); 14] = [
    ("abs", Function::Abs, 1..=1),
    ("all", Function::All, 1..=1),
    ("any", Function::Any, 1..=1),
    ("bool", Function::Bool, 1..=1),
    ("float", Function::Float, 1..=1),
    ("int", Function::Int, 1..=1),
    ("len", Function::Len, 1..=1),
    ("max", Function::Max, 1..=usize::MAX),
    ("min", Function::Min, 1..=usize::MAX),
    ("pow", Function::Pow, 2..=2),
    ("round", Function::Round, 1..=2),
    ("set", Function::Set, 1..=1),
    ("str", Function::Str, 1..=1),
    ("sum", Function::Sum, 1..=2),
];

impl Function {
    /// The parser has checked the number of arguments.
    pub fn call(self, arguments: &[Value], work: &mut Work) -> Result<Value, String> {
        let (first, second) = (&arguments[0], arguments.get(1));
        work.spend(first.steps())?;
        Ok(match self {
            Self::Abs => match first.number()? {
                Number::Integer(integer) => Value::integer(integer.checked_abs().ok_or(OVERFLOW)?),
                Number::Float(float) => Value::float(float.abs()),
            },
            Self::All => first.members()?.all(Value::is_true).into(),
            Self::Any => first.members()?.any(Value::is_true).into(),
            Self::Bool => first.is_true().into(),
            Self::Float => Value::float(spelt(first)?.float()),
            Self::Int => whole(spelt(first)?, f64::trunc)?,
            Self::Len => Value::integer(match first.as_text() {
                Some(text) => text.chars().count(),
                None => first.members()?.len(),
            } as i128),
            Self::Max => extreme(arguments, Comparison::Greater, work)?,
            Self::Min => extreme(arguments, Comparison::Less, work)?,
            Self::Pow => Binary::Power.apply(first, &arguments[1], work)?,
            Self::Round => match second {
                None => whole(first.number()?, f64::round_ties_even)?,
                Some(digits) => round_to(first.number()?, digits.number()?, work)?,
            },
            Self::Set => Shape::Set.collect(first.members()?.cloned().collect(), work)?,
            Self::Str => Value::Text(match first.as_text() {
                Some(text) => text.into(),
                None => first.number()?.to_string().into(),
            }),
            Self::Sum => {
                let start = second.cloned().unwrap_or(Value::integer(0));
                first.members()?.try_fold(start, |sum, term| Binary::Add.apply(&sum, term, work))?
            }
        })
    }
}

/// A number, or the one that a text spells, as in `float('inf')`.
fn spelt(value: &Value) -> Result<Number, String> {
    let parsed = || Number::parse(value.as_text()?.trim());
    value.as_number().or_else(parsed).map_or_else(|| value.number(), Ok)
}

fn whole(number: Number, round: fn(f64) -> f64) -> Result<Value, String> {
    match number {
        Number::Integer(integer) => Ok(Value::integer(integer)),
        Number::Float(float) if float.abs() < i128::MAX as f64 => {
            Ok(Value::integer(round(float) as i128))
        }
        Number::Float(_) => Err(format!("{number} cannot be made an integer")),
    }
}

fn round_to(number: Number, digits: Number, work: &mut Work) -> Result<Value, String> {
    let Number::Integer(digits @ 0..=100) = digits else {
        return Err("`round` takes from 0 to 100 digits".to_owned());
    };
    let Number::Float(float) = number else { return Ok(Value::Number(number)) };
    // Python rounds the exact decimal expansion, as formatting does. Scaling by ten would not.
    let decimal = format!("{float:.*}", digits as usize);
    work.spend(10 * decimal.len() as u64)?;
    Ok(Value::float(decimal.parse().unwrap_or(float)))
}

/// The first that no other `beats`, among the arguments or the members of a lone one.
fn extreme(arguments: &[Value], beats: Comparison, work: &mut Work) -> Result<Value, String> {
    let members: Vec<_> = match arguments {
        [collection] => collection.members()?.collect(),
        _ => arguments.iter().collect(),
    };
    let mut best = *members.first().ok_or("`min` and `max` need at least one value")?;
    for &member in &members[1..] {
        if beats.holds(member, best, work)? {
            best = member;
        }
    }
    Ok(best.clone())
}
