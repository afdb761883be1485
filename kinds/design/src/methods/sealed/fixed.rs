//! Utilities as fixed-point integers, which can be shared.

use sepset_api::Refusal;
use serde::{Deserialize, Serialize};

use crate::model::{Subnet, Utility};

/// The units in one. It is about 2⁴⁰, and a power of ten so that prices stay exact.
const UNITS: i128 = 1_000_000_000_000;

/// An agent whose numbers are all smaller than this would keep fewer than four digits of any.
const SMALLEST: f64 = 1e-8;

/// The most that an agent's utilities may add up to, however few the tables.
const LARGEST: f64 = 1e18;

/// A finite utility in units.
pub fn to_units(utility: f64) -> i128 {
    utility.trunc() as i128 * UNITS + (utility.fract() * UNITS as f64).round() as i128
}

/// Two numbers whose exact sum is this many units, to well within one.
pub fn to_terms(units: i128) -> [f64; 2] {
    let nearest = |units: i128| format!("{units}e-12").parse().expect("it is a number");
    let first = nearest(units);
    [first, nearest(units - to_units(first))]
}

/// Divides 128 bits so that no sum of a fleet's tables, nor a difference of two sums, overflows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// A sum has at most 2 to this power terms.
    terms: u32,
}

impl Scale {
    pub fn new(terms: usize) -> Self {
        Self { terms: terms.next_power_of_two().ilog2() }
    }

    /// What stands for negative infinity in a table.
    pub fn illegal(self) -> i128 {
        -1 << (126 - self.terms)
    }

    /// Every legal sum is above this, and every other below it.
    pub fn floor(self) -> i128 {
        self.illegal() / 2
    }

    /// The most that a legal cell may be, as a utility.
    fn range(self) -> f64 {
        (2_f64.powi(124 - 2 * self.terms as i32) / UNITS as f64).min(LARGEST)
    }

    /// Refuses a subnet whose numbers do not fit, naming its largest utility.
    pub fn admit(self, subnet: &Subnet) -> Result<(), Refusal> {
        let size = |utility: &Utility| {
            let legal = utility.table.cells().iter().filter(|cell| cell.is_finite());
            (subnet.weight * utility.weight).abs() * legal.fold(0.0, |most, x| x.abs().max(most))
        };
        let sizes = subnet.utilities.iter().map(|utility| (size(utility), &utility.name));
        let total: f64 = sizes.clone().map(|(size, _)| size).sum();
        let Some((size, name)) = sizes.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(()) };
        let (cause, hint) = if total > self.range() {
            let range = self.range();
            (
                format!("sealed tables hold no more than {range:.1e} for all its utilities"),
                "use a larger unit, and write a penalty that forbids as a constraint",
            )
        } else if size > 0.0 && size < SMALLEST {
            ("sealed tables round to 1e-12".into(), "have every agent use a smaller unit")
        } else {
            return Ok(());
        };
        let place = format!("agent `{}`: its largest utility, `{name}`", subnet.name);
        Err(Refusal::new(format!("{place}, reaches {size:.1e}, but {cause}")).hint(hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_and_large_whole_numbers_stay_exact() {
        assert_eq!(to_terms(to_units(0.1) + to_units(0.7) + to_units(-12.34)), [-11.54, 0.0]);
        assert_eq!(to_terms(to_units(1e18) + to_units(1.0)), [1e18, 1.0]);
    }

    #[test]
    fn no_sum_overflows_or_lands_on_the_wrong_side_of_the_floor() {
        for terms in [1, 2, 3, 4096, 4097, 1 << 24] {
            let (scale, count) = (Scale::new(terms), terms as i128);
            let most = to_units(scale.range());
            assert!(-count * most > scale.floor());
            assert!(scale.illegal() + count * most < scale.floor());
            assert!((count * most).checked_sub(count * scale.illegal()).is_some());
        }
    }
}
