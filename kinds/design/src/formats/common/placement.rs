//! Which agent hosts a constraint that several know.
//!
//! It goes to the owner of its first variable to be eliminated, and so never has to be sent.

use sepset_api::engine::order::{self, Turn};
use sepset_api::{AgentId, Var, Variable};

/// An elimination order, from each constraint's scope and the agent that it is private to, if any.
///
/// Little time is spent on an order of up to `tolerated` cells.
pub(super) fn order<'a>(
    variables: &[Variable],
    owners: &[AgentId],
    constraints: impl Iterator<Item = (&'a [Var], Option<AgentId>)> + Clone,
    tolerated: f64,
) -> Vec<Var> {
    let ids = |scope: &'a [Var]| scope.iter().map(|var| var.0 as usize);
    // A variable that only its owner knows of goes early, so that it never has to travel.
    let mut turns = vec![Turn::Early; variables.len()];
    for (scope, host) in constraints.clone() {
        let sole = |&agent: &AgentId| ids(scope).all(|id| owners[id] == agent);
        let knower = host.or_else(|| ids(scope).next().map(|id| owners[id]).filter(sole));
        ids(scope).filter(|&id| knower != Some(owners[id])).for_each(|id| turns[id] = Turn::Any);
    }
    let sizes = variables.iter().map(|variable| variable.domain.size());
    let scopes = constraints.map(|(scope, _)| ids(scope));
    let found = order::search_briefly(sizes.zip(turns), scopes, tolerated);
    found.into_iter().map(|id| Var(id as u32)).collect()
}
