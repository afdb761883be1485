//! Checking a finished design against the agents' own tables.

use foldhash::HashMap;
use sepset_api::engine::exact;
use sepset_api::{Var, Verdict};

use crate::answers::position_of;
use crate::model::{Part, Use};
use crate::{Design, expectation};

impl Design {
    /// Whether a verdict's assignment is legal, and worth what the verdict says.
    pub(crate) fn bears_out(&self, verdict: &Verdict) -> bool {
        let parts: Option<(Vec<_>, Vec<_>)> =
            self.parts.iter().map(|part| evaluate(part, verdict)).collect();
        let Some(((utilities, uses), claimed)) = parts.zip(verdict.value) else { return false };
        let mut totals: Vec<_> =
            self.rules.limits.iter().map(|limit| vec![0.0; limit.size]).collect();
        for (limit, entry, used) in uses.into_iter().flatten() {
            totals[limit][entry] += used;
        }
        let mut limits = self.rules.limits.iter().zip(totals);
        if limits.any(|(limit, all)| (0..limit.size).any(|i| limit.excess(i, all[i]) > 0.0)) {
            return false;
        }
        let (terms, sign) = (utilities.concat(), self.rules.objective.sign());
        (exact::sum(terms) - sign * claimed).abs() <= 4.0 * f64::EPSILON * claimed.abs()
    }
}

/// A limit, one of its entries, and an amount of that.
type Used = (usize, usize, f64);

/// What each of an agent's tables of utilities and of uses gives the assignment.
///
/// It is `None` if the assignment lacks a variable, or sets apart two that must be equal.
fn evaluate(part: &Part, verdict: &Verdict) -> Option<(Vec<f64>, Vec<Used>)> {
    let mut positions = HashMap::<Var, usize>::default();
    for variable in &part.variables {
        let state = verdict.assignment()?.get(&*variable.name)?.as_str()?;
        let position = position_of(variable, state)?;
        if *positions.entry(variable.id).or_insert(position) != position {
            return None;
        }
    }
    let tables = expectation::tables(&part.subnet, part.objective).ok()?;
    let mut uses = vec![];
    for Use { limit, table } in &part.subnet.uses {
        let entries = table.axes().find(|&(id, _)| id == Use::ENTRY).map_or(1, |(_, size)| size);
        let at = |entry| table.at(|id| if id == Use::ENTRY { entry } else { positions[&id] });
        uses.extend((0..entries).map(|entry| (*limit, entry, at(entry))));
    }
    Some((tables.iter().map(|table| table.at(|variable| positions[&variable])).collect(), uses))
}
