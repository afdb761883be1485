//! Python's operators, and XCSP's division, which rounds the other way.

use std::cmp::Ordering;

use super::Work;
use super::value::{Number, Shape, Value};

#[derive(Clone, Copy)]
pub enum Unary {
    Plus,
    Minus,
    Invert,
    Not,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    /// Integer division towards zero.
    Quotient,
    Remainder,
    Power,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Index,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

const BY_ZERO: &str = "division by zero";
pub const OVERFLOW: &str = "an integer needs more than the limit of 128 bits";

impl Unary {
    pub fn apply(self, operand: &Value) -> Result<Value, String> {
        if let Self::Not = self {
            return Ok((!operand.is_true()).into());
        }
        match (self, operand.number()?) {
            (Self::Minus, Number::Integer(n)) => {
                Ok(Value::integer(n.checked_neg().ok_or(OVERFLOW)?))
            }
            (Self::Minus, Number::Float(float)) => Ok(Value::float(-float)),
            (Self::Invert, Number::Integer(n)) => Ok(Value::integer(!n)),
            (Self::Invert, Number::Float(_)) => Err(format!("`~` needs an integer, not {operand}")),
            (_, number) => Ok(Value::Number(number)),
        }
    }
}

impl Binary {
    pub fn apply(self, left: &Value, right: &Value, work: &mut Work) -> Result<Value, String> {
        if self == Self::Index {
            return index(left, right, work);
        }
        match (left.number()?, right.number()?) {
            (Number::Integer(a), Number::Integer(b))
                if self != Self::Divide && (self != Self::Power || b >= 0) =>
            {
                Ok(Value::integer(self.on_integers(a, b)?))
            }
            (a, b) => Ok(Value::float(self.on_floats(a.float(), b.float())?)),
        }
    }

    fn divides(self) -> bool {
        use Binary::{Divide, FloorDivide, Modulo, Quotient, Remainder};
        matches!(self, Divide | FloorDivide | Modulo | Quotient | Remainder)
    }

    fn on_integers(self, a: i128, b: i128) -> Result<i128, &'static str> {
        if b == 0 && self.divides() {
            return Err(BY_ZERO);
        }
        let rounded_up = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
        let power = |base: i128| base.checked_pow(b.try_into().ok()?);
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Quotient => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
            Self::FloorDivide => a.checked_div(b).map(|q| q - i128::from(rounded_up(a % b))),
            Self::Modulo => a.checked_rem(b).map(|r| if rounded_up(r) { r + b } else { r }),
            Self::Power => power(a),
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::ShiftLeft | Self::ShiftRight if b < 0 => return Err("a shift is negative"),
            Self::ShiftLeft => power(2).and_then(|factor| a.checked_mul(factor)),
            Self::ShiftRight => Some(a >> b.min(127)),
            Self::Divide | Self::Index => unreachable!("not an operation on integers"),
        };
        result.ok_or(OVERFLOW)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<f64, &'static str> {
        if b == 0.0 && self.divides() || self == Self::Power && a == 0.0 && b < 0.0 {
            return Err(BY_ZERO);
        }
        let modulo = || match a % b {
            rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        Ok(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide | Self::Quotient => a / b,
            Self::Remainder => a % b,
            Self::Modulo => modulo(),
            // Not the floor of a / b: 1 // 0.1 is 9, as a tenth is stored a little too large.
            Self::FloorDivide => ((a - a % b) / b).round() - f64::from(modulo() != a % b),
            Self::Power => match libm::pow(a, b) {
                power if power.is_finite() || !(a.is_finite() && b.is_finite()) => power,
                _ => return Err("a power is too large, or not a real number"),
            },
            _ => return Err("bitwise operators need integers; a power is written `**`"),
        })
    }
}

fn index(whole: &Value, key: &Value, work: &mut Work) -> Result<Value, String> {
    let absent = || format!("{whole} has no item {key}");
    let Value::Collection(collection) = whole else {
        return Err(format!("indexing {whole} is not supported"));
    };
    let count = collection.items.len() as i128;
    let position = match (collection.shape, key.as_number()) {
        (Shape::Dict, _) => {
            // Of two equal keys, the later one counts.
            let keys = collection.items.iter().step_by(2).rev();
            count - 1 - 2 * key.position_in(keys, work)?.ok_or_else(absent)? as i128
        }
        (Shape::List | Shape::Tuple, Some(Number::Integer(n))) if (-count..count).contains(&n) => {
            n.rem_euclid(count)
        }
        _ => return Err(absent()),
    };
    Ok(collection.items[position as usize].clone())
}

impl Comparison {
    /// The comparison that XCSP calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "eq" => Self::Equal,
            "ne" => Self::Unequal,
            "lt" => Self::Less,
            "le" => Self::AtMost,
            "gt" => Self::Greater,
            "ge" => Self::AtLeast,
            _ => return None,
        })
    }

    pub(super) fn holds(
        self,
        left: &Value,
        right: &Value,
        work: &mut Work,
    ) -> Result<bool, String> {
        let test = match self {
            Self::Equal => return left.equals(right, work),
            Self::Unequal => return Ok(!left.equals(right, work)?),
            Self::In => return contains(right, left, work),
            Self::NotIn => return Ok(!contains(right, left, work)?),
            Self::Less => Ordering::is_lt,
            Self::AtMost => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::AtLeast => Ordering::is_ge,
        };
        work.spend(left.steps())?;
        match left.order(right) {
            Some(order) => Ok(test(order)),
            None if left.as_number().and(right.as_number()).is_some() => Ok(false),
            None => Err(format!("{left} and {right} have no order")),
        }
    }
}

fn contains(whole: &Value, part: &Value, work: &mut Work) -> Result<bool, String> {
    match whole.as_text().zip(part.as_text()) {
        Some((whole, part)) => work.spend(whole.len() as u64).map(|()| whole.contains(part)),
        None => Ok(part.position_in(whole.members()?, work)?.is_some()),
    }
}
