//! Python's integers, up to 128 bits, and its floats.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use sepset_api::{Refusal, exact_float};

use super::Evaluated;
use super::operators::Binary;

pub const OVERFLOW: &str = "an integer needs more than the limit of 128 bits";
const BY_ZERO: &str = "division by zero";

/// The least float that is larger than every integer.
const PAST_INTEGERS: f64 = i128::MAX as f64;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    /// Reads a decimal integer or float, infinity included.
    pub fn parse(text: &str) -> Option<Self> {
        // An integer that is too long must not pass as a float.
        let float = || sepset_api::parse_number(text).ok()?.map(Self::Float);
        text.parse().ok().map(Self::Integer).or_else(float)
    }

    /// The nearest float.
    pub fn float(self) -> f64 {
        match self {
            // The conversion from 64 bits is one instruction, and that from 128 is a call.
            Self::Integer(n) => i64::try_from(n).map_or_else(|_| n as f64, |small| small as f64),
            Self::Float(float) => float,
        }
    }

    /// The float that equals this. An integer that has none is refused.
    pub fn exact(self) -> Result<f64, Refusal> {
        match self {
            Self::Integer(integer) => exact_float(integer),
            Self::Float(float) => Ok(float),
        }
    }

    /// The integer that equals this, if there is one.
    pub fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) if float.fract() == 0.0 && float.abs() < PAST_INTEGERS => {
                Some(float as i128)
            }
            Self::Float(_) => None,
        }
    }

    /// Compares exactly, even an integer with a float.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        if let (Self::Integer(a), Self::Integer(b)) = (self, other) {
            return Some(a.cmp(&b));
        }
        match self.float().partial_cmp(&other.float())? {
            Ordering::Equal => {
                Some(self.whole().zip(other.whole()).map_or(Ordering::Equal, |(a, b)| a.cmp(&b)))
            }
            order => Some(order),
        }
    }

    pub(super) fn apply(self, operator: Binary, other: Self) -> Evaluated<Self> {
        Ok(match (self, other) {
            (Self::Integer(a), Self::Integer(b))
                if operator != Binary::Divide && (operator != Binary::Power || b >= 0) =>
            {
                Self::Integer(on_integers(operator, a, b)?)
            }
            _ => Self::Float(on_floats(operator, self.float(), other.float())?),
        })
    }

    /// The integer that `round` makes of this.
    pub(super) fn rounded(self, round: fn(f64) -> f64) -> Evaluated<i128> {
        let rounded = if let Self::Float(float) = self { Self::Float(round(float)) } else { self };
        rounded.whole().ok_or_else(|| format!("{self} cannot be made an integer"))
    }

    /// Python's `round(self, digits)`, in which a tie goes to the even digit.
    pub(super) fn round_to(self, digits: i128) -> Evaluated<Self> {
        match (self, digits) {
            (Self::Integer(_), 0..) => Ok(self),
            // Python rounds the exact decimal expansion, as formatting does. Scaling would not.
            (Self::Float(float), 0..=100) => {
                Ok(Self::Float(format!("{float:.*}", digits as usize).parse().unwrap_or(float)))
            }
            (_, -30..0) => {
                let (unit, floor) = (10_i128.pow(-digits as u32), self.rounded(f64::floor)?);
                let (units, rest) = (floor.div_euclid(unit), floor.rem_euclid(unit));
                let is_tie = 2 * rest == unit && self.whole().is_some();
                let up = if is_tie { units % 2 != 0 } else { 2 * rest >= unit };
                let rounded = (units + i128::from(up)).checked_mul(unit).ok_or(OVERFLOW)?;
                Ok(match self {
                    Self::Integer(_) => Self::Integer(rounded),
                    Self::Float(float) => Self::Float((rounded as f64).copysign(float)),
                })
            }
            _ => Err("`round` takes from -30 to 100 digits".to_owned()),
        }
    }
}

/// As Python's `str` writes it.
impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Integer(integer) => return write!(f, "{integer}"),
            Self::Float(float) => format!("{float:?}").to_lowercase(),
        };
        match text.split_once('e').and_then(|(digits, e)| Some((digits, e.parse::<i32>().ok()?))) {
            Some((digits, exponent)) => write!(f, "{digits}e{exponent:+03}"),
            None => f.write_str(&text),
        }
    }
}

fn divides(operator: Binary) -> bool {
    use Binary::{Divide, FloorDivide, Modulo, Quotient, Remainder};
    matches!(operator, Divide | FloorDivide | Modulo | Quotient | Remainder)
}

fn on_integers(operator: Binary, a: i128, b: i128) -> Result<i128, &'static str> {
    if b == 0 && divides(operator) {
        return Err(BY_ZERO);
    }
    let rounded_up = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
    let power = |base: i128| base.checked_pow(b.try_into().ok()?);
    let result = match operator {
        Binary::Add => a.checked_add(b),
        Binary::Subtract => a.checked_sub(b),
        Binary::Multiply => a.checked_mul(b),
        Binary::Quotient => a.checked_div(b),
        Binary::Remainder => a.checked_rem(b),
        Binary::FloorDivide => a.checked_div(b).map(|q| q - i128::from(rounded_up(a % b))),
        Binary::Modulo => a.checked_rem(b).map(|r| if rounded_up(r) { r + b } else { r }),
        Binary::Power => power(a),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::ShiftLeft | Binary::ShiftRight if b < 0 => return Err("a shift is negative"),
        Binary::ShiftLeft => power(2).and_then(|factor| a.checked_mul(factor)),
        Binary::ShiftRight => Some(a >> b.min(127)),
        Binary::Divide => unreachable!("its result is a float"),
    };
    result.ok_or(OVERFLOW)
}

fn on_floats(operator: Binary, a: f64, b: f64) -> Result<f64, &'static str> {
    if b == 0.0 && divides(operator) || operator == Binary::Power && a == 0.0 && b < 0.0 {
        return Err(BY_ZERO);
    }
    // The remainder takes the sign of the dividend, and Python's modulo that of the divisor.
    let wraps = || a % b != 0.0 && (a % b < 0.0) != (b < 0.0);
    Ok(match operator {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide | Binary::Quotient => a / b,
        Binary::Remainder => a % b,
        Binary::Modulo if wraps() => a % b + b,
        Binary::Modulo => (a % b).copysign(b),
        // Not the floor of a / b: 1 // 0.1 is 9, as a tenth is stored a little too large.
        Binary::FloorDivide => (((a - a % b) / b).round() - f64::from(wraps())).copysign(a / b),
        Binary::Power => match libm::pow(a, b) {
            power if power.is_finite() || !(a.is_finite() && b.is_finite()) => power,
            _ => return Err("a power is too large, or not a real number"),
        },
        _ => return Err("bitwise operators need integers; a power is written `**`"),
    })
}
