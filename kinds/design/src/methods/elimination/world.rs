//! The coordinator's side of collect and distribute. It learns the public values and the total.

use std::collections::BTreeMap;
use std::sync::Arc;

use sepset_api::{AgentId, Failure, Status, Var, Verdict};

use crate::methods::one_step::{Judge, OneStep};
use crate::model::{Claim, Decision, Legality, Rules};
use crate::rules::children;

/// A world of one step, which gathers the agents' decisions and says what can be claimed of them.
pub type EliminationWorld = OneStep<Elimination>;

pub struct Elimination {
    rules: Arc<Rules>,
}

impl Judge for Elimination {
    fn new(rules: Arc<Rules>) -> Result<Self, Failure> {
        Ok(Self { rules })
    }

    fn link_weights(&self) -> Option<&[u32]> {
        self.rules.link_weights.as_deref()
    }

    fn judge(&self, decisions: &[&Decision]) -> Option<Verdict> {
        if !decisions.iter().all(|decision| decision.whole) {
            return None;
        }
        let rules = &self.rules;
        let legality: Vec<_> = decisions.iter().map(|decision| decision.legality).collect();
        if let Some(agent) = decisions.iter().position(|decision| decision.claim == Claim::TooWide)
        {
            let name = &rules.agents[agent].0;
            let reason = format!("on the links that remain, `{name}` needs more than --memory");
            return Some(Verdict::new(Status::Incomplete, None).with("reason", reason));
        }
        let parent = |(decision, &(_, planned)): (&&Decision, &(_, Option<_>))| match decision.claim
        {
            Claim::Follows(parent) => Some(parent),
            _ => planned.filter(|_| rules.link_weights.is_none()),
        };
        let parents: Vec<_> = decisions.iter().zip(&rules.agents).map(parent).collect();
        if legality.iter().any(|agent| agent.dead_end) {
            return Some(rules.conflict(conflict(children(&parents).ok()?, &legality)));
        }
        let public = agreed(decisions)?;
        let (mut values, mut bounds, mut split) = (vec![], vec![], false);
        let roots = parents.iter().zip(decisions).filter(|(parent, _)| parent.is_none());
        for (_, decision) in roots {
            match &decision.claim {
                &Claim::Total { value, bound } => {
                    values.push(value);
                    // Rounding must not put the bound on the wrong side of a design that reaches it.
                    bounds.push(bound.unwrap_or(value).max(value));
                    split |= bound.is_some();
                }
                Claim::Terms(terms) => {
                    values.extend(terms);
                    bounds.extend(terms);
                }
                _ => return None,
            }
        }
        let (value, bound) = (rules.in_users_sign(&values), rules.in_users_sign(&bounds));
        Some(if !bound.is_finite() {
            let reason = format!("the total overflows past {:.1e}", f64::MAX);
            Verdict::new(Status::Incomplete, None).with("reason", reason)
        } else if !rules.beats_cutoff(&bounds) {
            rules.cut_off()
        } else if value.is_finite() && rules.beats_cutoff(&values) {
            rules.design(value, split.then_some(bound), public)
        } else {
            Rules::missed(bound)
        })
    }
}

/// The agents with constraints that reach one of the lowest dead ends.
fn conflict(mut children: Vec<Vec<AgentId>>, legality: &[Legality]) -> Vec<AgentId> {
    let is_dead = |agent: &AgentId| legality[*agent].dead_end;
    let is_lowest = |agent: &AgentId| is_dead(agent) && !children[*agent].iter().any(is_dead);
    let mut open: Vec<_> = (0..legality.len()).filter(is_lowest).collect();
    let mut named = vec![];
    while let Some(agent) = open.pop() {
        named.extend(legality[agent].forbids.then_some(agent));
        let below = std::mem::take(&mut children[agent]).into_iter();
        open.extend(below.filter(|&child| legality[child].restricts_parent));
    }
    named
}

/// The public variables' values, unless two of their holders differ.
pub fn agreed(decisions: &[&Decision]) -> Option<BTreeMap<Var, i32>> {
    let mut values = BTreeMap::new();
    let mut told = decisions.iter().flat_map(|decision| &decision.public);
    told.all(|&(id, value)| *values.entry(id).or_insert(value) == value).then_some(values)
}
