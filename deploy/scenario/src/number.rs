//! Numbers in files, which become 64-bit floats.

use std::fmt::Display;

use crate::Refusal;

/// A float holds every integer of this many digits.
const EXACT_DIGITS: usize = 15;

/// The number that `text` spells, if any. It may be infinite, but is never NaN.
///
/// A whole number that a float would round is refused. A fraction or an exponent is taken to be
/// approximate already.
pub fn parse_number(text: &str) -> Result<Option<f64>, Refusal> {
    let Some(number) = text.parse().ok().filter(|number: &f64| !number.is_nan()) else {
        return Ok(None);
    };
    if text.len() > EXACT_DIGITS {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = whole.trim_start_matches(['+', '-', '0']);
        let is_whole = digits.len() > EXACT_DIGITS
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && fraction.bytes().all(|byte| byte == b'0');
        if is_whole && format!("{:.0}", number.abs()) != digits {
            return Err(inexact(text));
        }
    }
    Ok(Some(number))
}

/// The float that equals `integer`, which is refused if there is none.
pub fn exact_float(integer: i128) -> Result<f64, Refusal> {
    let magnitude = integer.unsigned_abs();
    if magnitude.leading_zeros() + magnitude.trailing_zeros() + f64::MANTISSA_DIGITS < u128::BITS {
        return Err(inexact(integer));
    }
    // The conversion from 64 bits is one instruction, and that from 128 is a call.
    Ok(i64::try_from(integer).map_or_else(|_| integer as f64, |small| small as f64))
}

fn inexact(integer: impl Display) -> Refusal {
    let cause = format!(
        "`{integer:.60}` would be rounded: numbers have a precision of 53 bits, \
         which holds every integer up to 2^53 = 9007199254740992"
    );
    Refusal::new(cause).hint("use smaller numbers; to rule a choice out, forbid it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_is_exact_or_refused() {
        let limit = 1_i128 << 53;
        for integer in [0, -7, limit, limit + 2, -limit, 10_i128.pow(18), i128::MIN] {
            assert_eq!(exact_float(integer), Ok(integer as f64));
            assert_eq!(parse_number(&integer.to_string()), Ok(Some(integer as f64)));
        }
        for integer in [limit + 1, -limit - 1, 10_i128.pow(18) + 50, i64::MAX.into(), i128::MAX] {
            let refusal = exact_float(integer).unwrap_err();
            assert!(refusal.cause().contains("precision"));
            assert_eq!(parse_number(&integer.to_string()), Err(refusal));
            assert!(parse_number(&format!("{integer}.00")).is_err());
        }
    }

    #[test]
    fn fractions_and_exponents_may_be_rounded() {
        for text in
            ["0.30000000000000000001", "1e23", "12345678901234567891e0", "0.0000000000000000"]
        {
            assert_eq!(parse_number(text), Ok(text.parse().ok()));
        }
        assert_eq!(parse_number("nan"), Ok(None));
    }
}
