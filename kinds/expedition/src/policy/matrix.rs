//! The payoff matrix of a group: a cell for each joint plan. `rmm` and `convention` plan on it.

use sepset_api::AgentId;

use super::Part;
use super::adjustment::{Ties, best, cohesion, ends, separation};
use super::forecast::{Arrivals, Crowd, Excess, continued};
use crate::model::{Cell, Observation, Plan, Site};

/// Expected rewards, with an axis for each member and the last member's plan running fastest.
#[derive(Clone)]
pub struct Matrix {
    /// In the order of their ids.
    pub members: Vec<(AgentId, Cell)>,
    pub cells: Vec<f64>,
    plans: usize,
}

impl Matrix {
    /// A matrix in which no plan earns anything.
    pub fn new(part: &Part, members: Vec<(AgentId, Cell)>) -> Self {
        let plans = Plan::count(part.horizon);
        Self { cells: vec![0.0; plans.pow(members.len() as u32)], members, plans }
    }

    /// The matrix as one agent sees it: unseen cells are ordinary, and unseen mates are left out.
    pub fn perceived(
        part: &Part,
        links: &[[AgentId; 2]],
        me: AgentId,
        observation: &Observation,
    ) -> Self {
        let mates = observation.others.iter().filter(|(other, _)| part.group.contains(other));
        let mut members: Vec<_> = mates.copied().chain([(me, observation.at)]).collect();
        members.sort_unstable();
        let cells: Vec<_> = members.iter().map(|&(_, at)| at).collect();
        let mut matrix = Self::new(part, members);
        part.sites_in_reach(&observation.sites, &cells)
            .iter()
            .for_each(|site| matrix.add(part, site));

        let ends: Vec<_> = cells.iter().map(|&at| ends(part, at)).collect();
        for (axis, ends) in ends.iter().enumerate() {
            matrix.add_along(axis, &separation(part, observation, ends));
        }
        for link in links {
            let [Some(a), Some(b)] = link.map(|end| matrix.axis(end)) else { continue };
            let (slow, fast) = (a.min(b), a.max(b));
            let row = |&a| ends[fast].iter().map(|&b| cohesion(a, b)).collect();
            let rows: Vec<Vec<f64>> = ends[slow].iter().map(row).collect();
            let (block, stride) = (matrix.stride(slow), matrix.stride(fast));
            for (block, row) in matrix.cells.chunks_exact_mut(block).zip(rows.iter().cycle()) {
                add_along(block, stride, row);
            }
        }
        matrix
    }

    /// A member's axis.
    pub fn axis(&self, agent: AgentId) -> Option<usize> {
        self.members.iter().position(|&(member, _)| member == agent)
    }

    /// Adds what the members expect from one site.
    pub fn add(&mut self, part: &Part, site: &Site) {
        let arrivals = |&(_, at): &_| Arrivals::new(&part.field, at, site.at, part.horizon);
        let arrivals: Vec<_> = self.members.iter().map(arrivals).collect();
        let soonest = self.members.iter().map(|(_, at)| at.distance(site.at)).min().unwrap_or(0);
        for action in soonest.max(1) as u32..=part.horizon {
            let whole = |row| continued(row, Plan::count(part.horizon - action));
            let chances = arrivals.iter().map(|a| [a.first(action), a.never(action)].map(whole));
            let chances: Vec<_> = chances.collect();
            add_earnings(&mut self.cells, &chances, Crowd::NOBODY, Excess::of(site, &part.field));
        }
    }

    /// What each plan of one member is worth when the others draw theirs from `mixtures`.
    pub fn against(&self, axis: usize, mixtures: &[Vec<f64>]) -> Vec<f64> {
        let joint = |mixtures: &[Vec<f64>]| {
            mixtures.iter().fold(vec![1.0], |joint, next| {
                joint.iter().flat_map(|p| next.iter().map(move |q| p * q)).collect()
            })
        };
        let (before, after) = (joint(&mixtures[..axis]), joint(&mixtures[axis + 1..]));
        let mut values = vec![0.0; self.plans];
        for (block, p) in self.cells.chunks_exact(self.plans * after.len()).zip(before) {
            for (value, row) in values.iter_mut().zip(block.chunks_exact(after.len())) {
                *value += p * row.iter().zip(&after).map(|(cell, q)| cell * q).sum::<f64>();
            }
        }
        values
    }

    /// The social convention: one member's part in the best joint plan, with ties that all share.
    pub fn by_convention(mut self, me: AgentId, ties: &Ties) -> Plan {
        for axis in 0..self.members.len() {
            let mut amounts = vec![0.0; self.plans];
            ties.split(self.members[axis].0, &mut amounts);
            self.add_along(axis, &amounts);
        }
        let axis = self.axis(me).expect("an agent is in its own matrix");
        Plan(best(&self.cells).0 / self.stride(axis) % self.plans)
    }

    fn stride(&self, axis: usize) -> usize {
        self.plans.pow((self.members.len() - 1 - axis) as u32)
    }

    fn add_along(&mut self, axis: usize, amounts: &[f64]) {
        let stride = self.stride(axis);
        add_along(&mut self.cells, stride, amounts);
    }
}

/// Adds an amount for each position on the axis that has this stride.
pub fn add_along(cells: &mut [f64], stride: usize, amounts: &[f64]) {
    for block in cells.chunks_exact_mut(stride * amounts.len()) {
        for (same, amount) in block.chunks_exact_mut(stride).zip(amounts) {
            same.iter_mut().for_each(|cell| *cell += amount);
        }
    }
}

/// Adds what a site earns at one action, letting the members join its crowd one by one.
fn add_earnings(cells: &mut [f64], chances: &[[Vec<f64>; 2]], crowd: Crowd, excess: Excess) {
    let Some(([first, never], later)) = chances.split_first() else { return };
    let chances = first.iter().zip(never);
    if later.is_empty() {
        // Earnings are linear in one agent's chances, which makes the innermost loop short.
        let [comes, stays] = [(1.0, 0.0), (0.0, 1.0)].map(|(a, n)| crowd.with(a, n).earns(excess));
        cells.iter_mut().zip(chances).for_each(|(cell, (a, n))| *cell += comes * a + stays * n);
    } else {
        for (block, (&a, &n)) in cells.chunks_exact_mut(cells.len() / first.len()).zip(chances) {
            add_earnings(block, later, crowd.with(a, n), excess);
        }
    }
}
