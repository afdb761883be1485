//! The values of an imported variable: names for the network, and values for expressions.

use foldhash::HashMap;
use sepset_api::Refusal;

use super::states::States;
use crate::expression::{Number, Value};

/// The most values that the ranges of one problem may stand for.
const MOST_IN_RANGES: i128 = 1 << 22;

pub(super) struct Domain {
    pub states: States,
    pub values: Vec<Value>,
    /// Positions by numeric value, for a tuple that says `1.0` where the domain said `1`.
    numbers: HashMap<u64, usize>,
    /// The first value, if they are consecutive integers, as most are.
    first: Option<i64>,
}

impl Domain {
    pub fn new(members: Vec<(String, Value)>) -> Result<Self, Refusal> {
        let (names, values): (Vec<_>, Vec<Value>) = members.into_iter().unzip();
        let numbers = values.iter().zip(0..).filter_map(|(value, at)| Some((key(value)?, at)));
        let integer = |value: &Value| match value {
            Value::Number(Number::Integer(integer)) => i64::try_from(*integer).ok(),
            _ => None,
        };
        let is_run = |first: &i64| {
            values
                .iter()
                .zip(0..)
                .all(|(v, n)| integer(v).is_some() && integer(v) == first.checked_add(n))
        };
        let first = values.first().and_then(integer).filter(is_run);
        Ok(Self { first, numbers: numbers.collect(), states: States::new(names)?, values })
    }

    /// As [`Self::position`], for a word that has been read as an integer.
    pub fn position_of_integer(&self, integer: i64) -> Option<usize> {
        let Some(first) = self.first else {
            return self.numbers.get(&(integer as f64).to_bits()).copied();
        };
        usize::try_from(integer.checked_sub(first)?).ok().filter(|&at| at < self.values.len())
    }

    pub fn position(&self, word: &str) -> Option<usize> {
        self.states.position(word).or_else(|| self.numbers.get(&key(&meaning(word))?).copied())
    }
}

fn key(value: &Value) -> Option<u64> {
    // Adding zero turns -0 into 0.
    Some((value.as_number()?.float() + 0.0).to_bits())
}

/// What an unquoted word is to an expression. pyDCOP's YAML takes `on` and `yes` for true.
pub(super) fn meaning(word: &str) -> Value {
    let is_any = |spellings: [&str; 3]| spellings.iter().any(|s| word.eq_ignore_ascii_case(s));
    match Number::parse(word).filter(|number| number.float().is_finite()) {
        Some(number) => Value::Number(number),
        None if is_any(["true", "on", "yes"]) => Value::Either(word.into(), Number::Integer(1)),
        None if is_any(["false", "off", "no"]) => Value::Either(word.into(), Number::Integer(0)),
        None => Value::Text(word.into()),
    }
}

/// Writes ranges out, up to a limit for the whole problem.
#[derive(Default)]
pub(super) struct Ranges {
    values: i128,
}

impl Ranges {
    /// Adds `text` to `members` if it is a range such as `-2..2`, and says whether it was.
    pub fn expand(
        &mut self,
        text: &str,
        members: &mut Vec<(String, Value)>,
    ) -> Result<bool, Refusal> {
        let Some((first, last)) = text.split_once("..") else { return Ok(false) };
        let bound = |bound: &str| bound.trim().parse::<i64>().map(i128::from);
        let (first, last) = match (bound(first), bound(last)) {
            (Ok(first), Ok(last)) if first <= last => (first, last),
            _ if !text.contains(|c: char| c.is_ascii_digit()) => return Ok(false),
            _ => {
                let hint = "a range is two whole numbers in order, such as `1..10`";
                return Err(Refusal::new(format!("`{text:.60}` is not a range")).hint(hint));
            }
        };
        self.values += last - first + 1;
        if self.values > MOST_IN_RANGES {
            let cause = format!("with `{text}`, ranges pass the limit of {MOST_IN_RANGES} values");
            return Err(Refusal::new(cause));
        }
        members.extend((first..=last).map(|value| (value.to_string(), Value::integer(value))));
        Ok(true)
    }
}
