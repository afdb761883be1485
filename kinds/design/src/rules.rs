//! What the coordinator makes of its rules, whatever the method: the cutoff, and the verdicts.

use sepset_api::engine::exact;
use sepset_api::{AgentId, Failure, Place, Status, Var, Variable, Verdict};
use serde_json::Map;

use crate::model::{Network, Rules};
use crate::numbers;

impl Rules {
    /// The rules of a fleet whose totals are added up along `places`.
    pub(crate) fn new(network: &Network, places: &[Place], public: Vec<Variable>) -> Self {
        let agents = network.subnets.iter().zip(places);
        Self {
            objective: network.objective,
            cutoff: network.cutoff,
            tie_margin: numbers::tie_margin(network),
            agents: agents.map(|(subnet, place)| (subnet.name.clone(), place.parent)).collect(),
            public,
            implicated: vec![],
            search: None,
            link_weights: None,
            limits: network.limits.clone(),
            fixed: network.fixed.clone(),
            analysis: None,
            prices: None,
            sealed: None,
        }
    }

    /// Each agent's children.
    pub(crate) fn children(&self) -> Result<Vec<Vec<AgentId>>, Failure> {
        children(&self.agents.iter().map(|&(_, parent)| parent).collect::<Vec<_>>())
    }

    /// A public variable.
    pub(crate) fn variable(&self, id: Var) -> Option<&Variable> {
        Some(&self.public[self.public.binary_search_by_key(&id, |variable| variable.id).ok()?])
    }

    /// The utility that a design must exceed, if there is a cutoff.
    pub(crate) fn floor(&self) -> Option<f64> {
        self.cutoff.map(|cutoff| self.objective.sign() * cutoff + self.tie_margin)
    }

    /// Whether a total beats the cutoff, given the terms whose sum it is as a utility.
    pub(crate) fn beats_cutoff(&self, terms: &[f64]) -> bool {
        self.cutoff.is_none_or(|cutoff| {
            let needed = self.objective.sign() * cutoff;
            exact::sum(terms.iter().copied().chain([-needed])) > self.tie_margin
        })
    }

    /// The sum of some utilities, as a gain or a cost.
    pub(crate) fn in_users_sign(&self, terms: &[f64]) -> f64 {
        // Adding zero turns a negative zero into a plain one.
        self.objective.sign() * exact::sum(terms.iter().copied()) + 0.0
    }

    /// A legal design, which is optimal unless it has a bound.
    pub(crate) fn design(
        &self,
        value: f64,
        bound: Option<f64>,
        public: impl IntoIterator<Item = (Var, i32)>,
    ) -> Verdict {
        let mut verdict = match bound {
            None => Verdict::new(Status::Optimal, Some(value)),
            Some(bound) => Verdict::new(Status::Bounded, Some(value)).with("bound", bound),
        };
        let state = |(id, value): (Var, i32)| {
            let Variable { name, domain, .. } = self.variable(id)?;
            Some((String::from(&**name), domain.label(value).into()))
        };
        let mut assignment = Map::with_capacity(self.public.len());
        assignment.extend(public.into_iter().filter_map(state));
        verdict.detail.insert("assignment".into(), assignment.into());
        verdict
    }

    /// No legal design was found, but one may exist.
    pub(crate) fn missed(bound: f64) -> Verdict {
        let reason = "the search found no legal assignment, though one may exist";
        Verdict::new(Status::Incomplete, None).with("bound", bound).with("reason", reason)
    }

    /// The constraints of these agents leave nothing legal.
    pub(crate) fn conflict(&self, agents: impl IntoIterator<Item = AgentId>) -> Verdict {
        let mut agents: Vec<_> = agents.into_iter().chain(self.implicated.clone()).collect();
        agents.sort_unstable();
        agents.dedup();
        let names: Vec<_> = agents.iter().map(|&agent| &self.agents[agent].0).collect();
        Verdict::new(Status::Infeasible, None).with("conflict", names)
    }

    /// No design beats the cutoff.
    pub(crate) fn cut_off(&self) -> Verdict {
        Verdict::new(Status::Infeasible, None).with("conflict", [""; 0]).with("cutoff", self.cutoff)
    }
}

/// Each agent's children, given each one's parent.
pub(crate) fn children(parents: &[Option<AgentId>]) -> Result<Vec<Vec<AgentId>>, Failure> {
    let unlisted = || Failure::new("an agent has a parent that is not listed");
    let mut children = vec![vec![]; parents.len()];
    for (agent, parent) in parents.iter().enumerate() {
        if let Some(parent) = parent {
            children.get_mut(*parent).ok_or_else(unlisted)?.push(agent);
        }
    }
    Ok(children)
}
