//! Expected rewards in closed form.
//!
//! A site pays once, to whoever comes first. So what matters is each agent's chance of coming to
//! it *for the first time* at each action: chances of merely being there would pay twice for a
//! revisit. Agents slip independently, so a crowd's chances are products of its members'.

use std::ops::Range;

use crate::model::{Cell, Field, Move, Plan, Site};

/// What a site pays above an ordinary cell.
#[derive(Clone, Copy, Debug)]
pub struct Excess {
    /// To an agent alone.
    pub u: f64,
    /// To each of two.
    pub b: f64,
}

impl Excess {
    pub fn of(site: &Site, field: &Field) -> Self {
        Self { u: site.u - field.base, b: site.b - field.base }
    }
}

/// One agent's chances at one cell, for every plan of each length up to a horizon.
pub struct Arrivals {
    first: Vec<f64>,
    never: Vec<f64>,
}

impl Arrivals {
    pub fn new(field: &Field, from: Cell, target: Cell, horizon: u32) -> Self {
        let mut first = vec![0.0; level(horizon).end];
        for action in 1..=horizon {
            arrive(field, from, target, action, &mut first[level(action)]);
        }
        let mut never = vec![1.0; first.len()];
        for plan in 1..never.len() {
            never[plan] = never[(plan - 1) / 5] - first[plan];
        }
        Self { first, never }
    }

    /// For each plan of `length` moves, the chance that its last is the first to reach the cell.
    pub fn first(&self, length: u32) -> &[f64] {
        &self.first[level(length)]
    }

    /// For each plan of `length` moves, the chance that none of them reaches the cell.
    pub fn never(&self, length: u32) -> &[f64] {
        &self.never[level(length)]
    }
}

/// Where the plans of one length stand when all are listed, shortest first.
fn level(length: u32) -> Range<usize> {
    Plan::count(length) / 4..Plan::count(length + 1) / 4
}

/// Writes each plan's chance of first reaching `target` with the last of its `length` moves.
fn arrive(field: &Field, from: Cell, target: Cell, length: u32, chances: &mut [f64]) {
    if from.distance(target) > length as i32 {
        return;
    }
    let stride = chances.len() / 5;
    for (step, rest) in Move::ALL.into_iter().zip(chances.chunks_exact_mut(stride)) {
        let to = field.after(from, step);
        match (length, to == target) {
            (1, true) => rest[0] = 1.0,
            (2.., false) => arrive(field, to, target, length - 1, rest),
            _ => {}
        }
    }
    allow_for_slips(chances, stride, field.slip);
}

/// Turns values of the moves made into expected values of the moves intended, along one axis.
pub fn allow_for_slips(values: &mut [f64], stride: usize, slip: f64) {
    let each = slip / 4.0;
    for block in values.chunks_exact_mut(5 * stride) {
        for rest in 0..stride {
            let moves = [0, 1, 2, 3, 4].map(|step| step * stride + rest);
            let any = each * moves.iter().map(|&i| block[i]).sum::<f64>();
            moves.iter().for_each(|&i| block[i] = any + (1.0 - slip - each) * block[i]);
        }
    }
}

/// Repeats each value, so that a row over short plans becomes one over their continuations.
pub fn continued(values: &[f64], times: usize) -> Vec<f64> {
    let mut longer = vec![0.0; values.len() * times];
    longer.chunks_exact_mut(times).zip(values).for_each(|(same, &value)| same.fill(value));
    longer
}

/// The chances that nobody has come to a site before an action, and that so many come with it.
#[derive(Clone, Copy)]
pub struct Crowd {
    none: f64,
    one: f64,
    many: f64,
}

impl Crowd {
    pub const NOBODY: Self = Self { none: 1.0, one: 0.0, many: 0.0 };

    /// With one more agent, given its chances from [`Arrivals`].
    pub fn with(self, first: f64, never: f64) -> Self {
        Self {
            none: self.none * never,
            one: self.one * never + self.none * first,
            many: self.many * (first + never) + self.one * first,
        }
    }

    /// What the crowd expects, in all, above an ordinary cell.
    pub fn earns(self, excess: Excess) -> f64 {
        excess.u * self.one + 2.0 * excess.b * self.many
    }
}
