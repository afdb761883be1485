//! A value as people read it.

use std::fmt;

/// Prints every digit of a number, except the last few bits that a sum of decimals gets wrong.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(value) = *self;
        if value.fract() == 0.0 && value.abs() < 1e21 {
            return write!(f, "{value:.0}");
        }
        let short: f64 = format!("{value:.11e}").parse().unwrap_or(value);
        let is_rounding = (short - value).abs() <= (16.0 * f64::EPSILON * value.abs()).min(1e-6);
        let text = format!("{:?}", if is_rounding { short } else { value });
        f.write_str(text.trim_end_matches(".0"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_every_digit_that_means_something() {
        for (value, expected) in [
            (1234567890123.0, "1234567890123"),
            (1e18 + 128.0, "1000000000000000128"),
            (1e15 + 0.5, "1000000000000000.5"),
            (0.1234567890123, "0.1234567890123"),
            (0.1 + 0.2, "0.3"),
            (0.7 + 0.1 + 0.2, "1"),
            (-1.5e300, "-1.5e300"),
        ] {
            assert_eq!(Number(value).to_string(), expected);
        }
    }
}
