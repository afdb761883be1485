//! A design problem as a world of one step. It learns the public variables' values and the total.

use std::sync::Arc;

use sepset_api::engine::exact;
use sepset_api::{AgentId, Failure, Status, Verdict, World};
use serde_json::{Map, Value};

use crate::model::{Claim, Decision, Legality, Rules};

/// Gathers the agents' decisions, and says what can be claimed of them.
#[derive(Debug)]
pub struct EliminationWorld {
    rules: Arc<Rules>,
    finding: Finding,
}

/// Totals are in the user's sign.
#[derive(Debug)]
enum Finding {
    /// An agent or a message was missing.
    Unknown,
    /// A legal design, with the values of the public variables.
    Design { value: f64, bound: Option<f64>, public: Vec<Option<i32>> },
    /// The approximate design is illegal, but another may not be.
    Missed { bound: f64 },
    /// The constraints of these agents leave nothing legal.
    Conflict(Vec<AgentId>),
    /// No design beats the cutoff.
    CutOff,
    /// The sum of the trees' totals is too large for a number.
    Overflow,
}

impl World for EliminationWorld {
    type Rules = Arc<Rules>;
    type Observation = ();
    type Action = Decision;

    fn new(rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        if rules.agents.iter().any(|(_, parent)| parent.is_some_and(|p| p >= rules.agents.len())) {
            return Err(Failure::new("the rules give an agent a parent that is not listed"));
        }
        Ok(Self { rules, finding: Finding::Unknown })
    }

    fn steps(&self) -> u32 {
        1
    }

    fn observe(&self, _agent: AgentId) {}

    /// Returns the design's value, or zero for want of a legal design.
    fn act(&mut self, actions: &[Option<Decision>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        let whole = actions.iter().map(|action| action.as_ref().filter(|decision| decision.whole));
        self.finding =
            whole.collect::<Option<Vec<_>>>().map_or(Finding::Unknown, |all| self.find(&all));
        Ok(match self.finding {
            Finding::Design { value, .. } => value,
            _ => 0.0,
        })
    }

    fn gives_feedback(&self) -> bool {
        false
    }

    fn verdict(&self, _history: &[f64], whole: bool) -> Verdict {
        match if whole { &self.finding } else { &Finding::Unknown } {
            Finding::Unknown => Verdict::new(Status::Incomplete, None),
            Finding::Missed { bound } => {
                Verdict::new(Status::Incomplete, None).with("bound", bound).with(
                    "reason",
                    "the approximation found no legal assignment, though one may exist",
                )
            }
            Finding::Overflow => Verdict::new(Status::Incomplete, None)
                .with("reason", format!("the total overflows past {:.1e}", f64::MAX)),
            Finding::Conflict(agents) => {
                let names: Vec<_> = agents.iter().map(|&a| &self.rules.agents[a].0).collect();
                Verdict::new(Status::Infeasible, None).with("conflict", names)
            }
            Finding::CutOff => Verdict::new(Status::Infeasible, None)
                .with("conflict", [""; 0])
                .with("cutoff", self.rules.cutoff),
            Finding::Design { value, bound, public } => {
                let mut verdict = match bound {
                    None => Verdict::new(Status::Optimal, Some(*value)),
                    Some(bound) => Verdict::new(Status::Bounded, Some(*value)).with("bound", bound),
                };
                verdict.detail.insert("assignment".into(), self.assignment(public));
                verdict
            }
        }
    }

    fn is_slow(&self) -> bool {
        false
    }
}

impl EliminationWorld {
    fn find(&self, decisions: &[&Decision]) -> Finding {
        let legality: Vec<_> = decisions.iter().map(|decision| decision.legality).collect();
        if legality.iter().any(|agent| agent.dead_end) {
            return Finding::Conflict(self.conflict(&legality));
        }
        let Some(public) = self.agreed(decisions) else { return Finding::Unknown };
        let (mut values, mut bounds, mut split) = (vec![], vec![], false);
        let roots = self.rules.agents.iter().zip(decisions).filter(|((_, up), _)| up.is_none());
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
                _ => return Finding::Unknown,
            }
        }
        // Adding zero turns a negative zero into a plain one.
        let total = |terms: &[f64]| self.rules.objective.sign() * exact::sum(terms.to_vec()) + 0.0;
        let (value, bound) = (total(&values), total(&bounds));
        if !bound.is_finite() {
            Finding::Overflow
        } else if !self.rules.beats_cutoff(&bounds) {
            Finding::CutOff
        } else if value.is_finite() && self.rules.beats_cutoff(&values) {
            Finding::Design { value, bound: split.then_some(bound), public }
        } else {
            Finding::Missed { bound }
        }
    }

    /// The public variables' values, unless two of their holders differ.
    fn agreed(&self, decisions: &[&Decision]) -> Option<Vec<Option<i32>>> {
        let mut values = vec![None; self.rules.public.len()];
        for &(id, value) in decisions.iter().flat_map(|decision| &decision.public) {
            let slot = self.rules.public.binary_search_by_key(&id, |variable| variable.id).ok()?;
            if *values[slot].get_or_insert(value) != value {
                return None;
            }
        }
        Some(values)
    }

    /// The agents with constraints that reach one of the lowest dead ends.
    fn conflict(&self, legality: &[Legality]) -> Vec<AgentId> {
        let mut children = vec![vec![]; legality.len()];
        for (agent, (_, parent)) in self.rules.agents.iter().enumerate() {
            parent.iter().for_each(|&parent| children[parent].push(agent));
        }
        let is_dead = |agent: &AgentId| legality[*agent].dead_end;
        let is_lowest = |agent: &AgentId| is_dead(agent) && !children[*agent].iter().any(is_dead);
        let mut open: Vec<_> = (0..legality.len()).filter(is_lowest).collect();
        let mut named = vec![];
        while let Some(agent) = open.pop() {
            named.extend(legality[agent].forbids.then_some(agent));
            let below = std::mem::take(&mut children[agent]).into_iter();
            open.extend(below.filter(|&child| legality[child].restricts_parent));
        }
        named.sort_unstable();
        named.dedup();
        named
    }

    fn assignment(&self, values: &[Option<i32>]) -> Value {
        let states = self.rules.public.iter().zip(values).filter_map(|(variable, &value)| {
            Some((String::from(&*variable.name), variable.domain.label(value?).into()))
        });
        let mut assignment = Map::with_capacity(values.len());
        assignment.extend(states);
        assignment.into()
    }
}
