//! One shared limit, met exactly with no pruning, since sizes must not depend on the numbers.
//!
//! Each link carries one more variable: the allowance of the subtree below it, in whole units from
//! zero to the bound. An agent divides its allowance by a running total, which starts with its own
//! part and adds each child's in turn. Those totals are eliminated like any other variable.

use sepset_api::engine::{Axes, Axis, cells};
use sepset_api::{Refusal, Table, Var, Variable};
use serde::{Deserialize, Serialize};

use super::needs_open_tables;
use crate::limit::SharedLimit;
use crate::model::{Network, Subnet};

/// A subtree's allowance. The running totals within an agent have the numbers after it.
pub const ALLOWANCE: Var = Var(1 << 30);

/// A greater bound is refused before any shape is made of it.
const MOST_UNITS: f64 = 1e9;

/// How a use must compare with its allowance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Rule {
    AtMost,
    AtLeast,
    Exactly,
}

/// A shared limit in whole units.
pub struct Allowance {
    name: String,
    rule: Rule,
    /// The least and the greatest allowance of the whole fleet.
    least: usize,
    most: usize,
}

/// An agent's own part of its allowance, which is `base` plus its position on `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnAllowance {
    rule: Rule,
    pub axis: Axis,
    base: usize,
}

/// A child's allowance: `base` plus the running total with it, less the running total without it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remainder {
    pub base: usize,
    pub total: Axis,
    pub taken: Axis,
}

impl Remainder {
    /// Its value in a legal design.
    pub fn at(self, position: impl Fn(Var) -> usize) -> usize {
        (self.base + position(self.total.0)).saturating_sub(position(self.taken.0))
    }
}

impl Allowance {
    /// That of a network's limit, if it has one. It refuses uses that would have to be rounded.
    pub fn of(network: &Network) -> Result<Option<Self>, Refusal> {
        if network.limits.is_empty() {
            return Ok(None);
        }
        let SharedLimit { name, min, max, .. } = SharedLimit::only(&network.limits)
            .ok_or_else(|| needs_open_tables("more than one shared limit"))?;
        for subnet in &network.subnets {
            let mut uses = subnet.uses.iter().flat_map(|part| part.table.cells());
            if let Some(used) = uses.find(|&&used| used < 0.0 || used.fract() != 0.0) {
                let cause = format!(
                    "agent `{}` uses {used} of `{name}`, but sealed tables need whole uses of zero \
                     or more",
                    subnet.name
                );
                return Err(Refusal::new(cause).hint("count the limit in a smaller unit"));
            }
        }
        let min = min.as_ref().map_or(0.0, |min| min[0].ceil().max(0.0));
        let (rule, least, most) = match max.as_ref().map(|max| max[0].floor()) {
            None => (Rule::AtLeast, min, min),
            Some(max) if min == 0.0 => (Rule::AtMost, max, max),
            Some(max) => (Rule::Exactly, min, max),
        };
        if most < min || most > MOST_UNITS {
            return Err(Refusal::new(format!(
                "with sealed tables, limit `{name}` must allow a whole total from 0 to {MOST_UNITS:e}"
            )));
        }
        Ok(Some(Self { name: name.clone(), rule, least: least as usize, most: most as usize }))
    }

    pub fn is_upper_bound(&self) -> bool {
        self.rule == Rule::AtMost
    }

    /// The variable that each link carries.
    pub fn variable(&self) -> Variable {
        Variable::integer(ALLOWANCE, format!("{} allowance", self.name), 0..=self.most as i32)
    }

    /// How an agent divides its allowance between itself and each of its children.
    pub fn divide(&self, is_root: bool, children: usize) -> (OwnAllowance, Vec<Remainder>) {
        let total = |after: usize| match (after == children, is_root) {
            (true, true) => ((ALLOWANCE, self.most - self.least + 1), self.least),
            (true, false) => ((ALLOWANCE, self.most + 1), 0),
            (false, _) => ((Var(ALLOWANCE.0 + 1 + after as u32), self.most + 1), 0),
        };
        let remainder = |child: usize| {
            let ((total, base), (taken, _)) = (total(child + 1), total(child));
            Remainder { base, total, taken }
        };
        let (axis, base) = total(0);
        (OwnAllowance { rule: self.rule, axis, base }, (0..children).map(remainder).collect())
    }
}

impl OwnAllowance {
    /// The shape of its [`constraint`](Self::constraint).
    pub fn axes(&self, subnet: &Subnet) -> Axes {
        let mut axes: Axes = subnet.uses.iter().flat_map(|part| part.axes()).collect();
        axes.sort_unstable();
        axes.dedup();
        axes.push(self.axis);
        axes
    }

    /// The table that holds a subnet's use to its allowance.
    pub fn constraint(&self, subnet: &Subnet) -> Table {
        let axes = self.axes(subnet);
        let design = &axes[..axes.len() - 1];
        let row = |index: usize| {
            let position = |id: Var| match design.iter().position(|axis| axis.0 == id) {
                Some(place) => {
                    index / cells(design[place + 1..].iter().copied()) as usize % design[place].1
                }
                None => 0,
            };
            let used: f64 = subnet.uses.iter().map(|part| part.table.at(position)).sum();
            (self.base..self.base + self.axis.1).map(move |allowed| {
                let fits = match self.rule {
                    Rule::AtMost => used <= allowed as f64,
                    Rule::AtLeast => used >= allowed as f64,
                    Rule::Exactly => used == allowed as f64,
                };
                if fits { 0.0 } else { f64::NEG_INFINITY }
            })
        };
        let rows = 0..cells(design.iter().copied()) as usize;
        Table::new(axes.iter().copied(), rows.flat_map(row).collect())
    }
}
