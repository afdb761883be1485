//! Looking for the prices that give the tightest bound, by subgradient steps.
//!
//! Each step aims at a level that is a gap below the best bound so far (Polyak's rule). The gap
//! grows when a step closes half of it, and shrinks while the bound does not improve.

use super::{Bounds, Scales};

/// The first gap, as a share of how much the utility can vary.
const FIRST_GAP: f64 = 0.05;

/// After so many steps with no better bound, the gap shrinks.
const PATIENCE: u32 = 5;

/// The factors by which it shrinks and grows.
const SHRINK: f64 = 0.6;
const GROW: f64 = 1.5;

/// How much of the last direction is kept, which damps zigzags.
const MOMENTUM: f64 = 0.7;

pub struct Dual {
    bounds: Vec<Bounds>,
    /// The unit in which each entry is measured, so that grams and tonnes count alike.
    units: Vec<f64>,
    /// The prices to try next.
    pub prices: Vec<f64>,
    /// The least bound so far, and the prices that gave it.
    pub bound: f64,
    pub best: Vec<f64>,
    gap: f64,
    failures: u32,
    direction: Vec<f64>,
}

impl Dual {
    pub fn new(bounds: Vec<Bounds>) -> Self {
        let zeros = vec![0.0; bounds.len()];
        let (prices, best, direction) = (zeros.clone(), zeros.clone(), zeros);
        let units = vec![1.0; bounds.len()];
        Self { bounds, units, prices, bound: f64::INFINITY, best, gap: 1.0, failures: 0, direction }
    }

    pub fn set_scales(&mut self, scales: &Scales) {
        self.units =
            scales.ranges.iter().map(|&range| if range > 0.0 { range } else { 1.0 }).collect();
        if scales.ideal > scales.worst {
            self.gap = FIRST_GAP * (scales.ideal - scales.worst);
        }
    }

    pub fn units(&self) -> &[f64] {
        &self.units
    }

    /// Takes the design that is best at the present prices, and returns the bound that it proves.
    pub fn step(&mut self, uses: &[f64], utility: f64) -> f64 {
        let slope = |((bounds, &price), &used): ((&Bounds, &f64), &f64)| match price {
            0.0 => bounds.overload(used),
            ..0.0 => used - bounds.min,
            _ => used - bounds.max,
        };
        let slopes: Vec<_> = self.bounds.iter().zip(&self.prices).zip(uses).map(slope).collect();
        let bound =
            utility - self.prices.iter().zip(&slopes).map(|(p, slope)| p * slope).sum::<f64>();
        if bound < self.bound {
            if self.bound.is_finite() && bound < self.bound - self.gap / 2.0 {
                self.gap *= GROW;
            }
            (self.bound, self.failures) = (bound, 0);
            self.best.clone_from(&self.prices);
        } else {
            self.failures = (self.failures + 1) % PATIENCE;
            if self.failures == 0 {
                self.gap *= SHRINK;
            }
        }

        let scaled = || slopes.iter().zip(&self.units).map(|(slope, unit)| slope / unit);
        let length = (bound - self.bound + self.gap) / scaled().map(|s| s * s).sum::<f64>();
        for (entry, slope) in scaled().enumerate().filter(|_| length.is_finite()) {
            let (price, direction) = (&mut self.prices[entry], &mut self.direction[entry]);
            *direction = MOMENTUM * *direction + (1.0 - MOMENTUM) * slope;
            // A price has the sign of the bound that it stands for, and stops at zero on the way.
            let side = if *price == 0.0 { slope } else { *price };
            let moved = *price + length * *direction / self.units[entry];
            if *price == 0.0 && moved * side <= 0.0 {
                *direction = 0.0;
            }
            *price = if moved * side > 0.0 { moved } else { 0.0 };
        }
        bound
    }
}
