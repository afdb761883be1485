//! A design problem and its result, for people to read.

mod answers;
mod description;
mod explanation;

use std::fmt::{self, Display, Formatter};

pub use description::Description;
pub use explanation::Explanation;
use sepset_api::{AgentId, Var};

use crate::Design;

/// How many lines a list may have.
const LINES: usize = 60;

/// How many names a line may have.
const NAMES: usize = 12;

impl Design {
    fn name_of(&self, agent: AgentId) -> &str {
        &self.topology.agents[agent]
    }

    /// The variables that are held at one state, if any are.
    fn fixed(&self) -> Option<String> {
        let fixed = self.rules.fixed.iter().map(|(name, state)| format!("{name} = {state}"));
        (fixed.len() > 0).then(|| listed(fixed))
    }

    /// For each variable, the agents that are told of it without holding it, in order.
    pub(crate) fn carriers(&self) -> Vec<Vec<AgentId>> {
        let mut carriers = vec![vec![]; self.variables.len()];
        for ([_, hearer], interface) in self.topology.directions() {
            for &Var(id) in interface.scope().iter() {
                // An interface may also have variables that belong to the method.
                let Some(held) = self.holders.get(id as usize) else { continue };
                if held.binary_search(&hearer).is_err() {
                    carriers[id as usize].push(hearer);
                }
            }
        }
        for through in &mut carriers {
            through.sort_unstable();
            through.dedup();
        }
        carriers
    }
}

fn write_lines(
    f: &mut Formatter,
    lines: impl Iterator<Item = String>,
    count: usize,
    what: &str,
) -> fmt::Result {
    lines.take(LINES).try_for_each(|line| writeln!(f, "  {line}"))?;
    match count.saturating_sub(LINES) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more {what}"),
    }
}

pub(crate) fn listed(names: impl Iterator<Item = impl Display>) -> String {
    sepset_api::listed(names, NAMES)
}
