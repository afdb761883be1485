//! Checking a finished design against the agents' own tables.

use foldhash::HashMap;
use sepset_api::engine::exact;
use sepset_api::{Var, Verdict};

use crate::model::Part;
use crate::{Design, expectation};

impl Design {
    /// Whether a verdict's assignment is legal, and worth what the verdict says.
    pub(crate) fn bears_out(&self, verdict: &Verdict) -> bool {
        let utilities: Option<Vec<_>> =
            self.parts.iter().map(|part| utilities(part, verdict)).collect();
        let Some((utilities, claimed)) = utilities.zip(verdict.value) else { return false };
        let (terms, sign) = (utilities.concat(), self.rules.objective.sign());
        (exact::sum(terms) - sign * claimed).abs() <= 4.0 * f64::EPSILON * claimed.abs()
    }
}

/// What each of an agent's tables gives the assignment, unless that breaks a tie between variables.
fn utilities(part: &Part, verdict: &Verdict) -> Option<Vec<f64>> {
    let mut positions = HashMap::<Var, usize>::default();
    for variable in &part.variables {
        let state = verdict.assignment()?.get(&*variable.name)?.as_str()?;
        let position =
            variable.domain.range().position(|value| variable.domain.label(value) == state)?;
        if *positions.entry(variable.id).or_insert(position) != position {
            return None;
        }
    }
    let tables = expectation::tables(&part.subnet, part.objective).ok()?;
    Some(tables.iter().map(|table| table.at(|variable| positions[&variable])).collect())
}
