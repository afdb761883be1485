//! The paper's GRDU and GRDB: each agent goes for the best cells as if it were alone and never slipped.

use sepset_api::AgentId;

use super::Part;
use super::adjustment::{Ties, best};
use super::forecast::Excess;
use crate::model::{Observation, Plan};

/// The plan whose intended cells, each counted once, are worth most.
pub fn plan(
    part: &Part,
    me: AgentId,
    observation: &Observation,
    ties: &Ties,
    worth: impl Fn(Excess) -> f64,
) -> Plan {
    let reachable = part.sites_in_reach(&observation.sites, &[observation.at]);
    let value = |plan| {
        let cells = || part.field.intended(observation.at, plan, part.horizon);
        let visited = reachable.iter().filter(|site| cells().any(|cell| cell == site.at));
        visited.map(|site| worth(Excess::of(site, &part.field))).sum()
    };
    let mut values: Vec<f64> = Plan::all(part.horizon).map(value).collect();
    ties.split(me, &mut values);
    best(&values)
}
