//! The coordinator's side of an analysis. It learns the public variables' part of each answer.

use std::sync::Arc;

use sepset_api::{AgentId, Failure, Status, Verdict, World};
use serde_json::{Map, json};

use super::Answers;
use crate::answers;
use crate::model::{Claim, Decision, Rules};

/// A world of one step, which puts the agents' answers together.
pub struct AnalysisWorld {
    rules: Arc<Rules>,
    /// None if an agent or a message was missing.
    verdict: Option<Verdict>,
}

impl World for AnalysisWorld {
    type Rules = Arc<Rules>;
    type Observation = ();
    type Action = Decision;

    fn new(rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        Ok(Self { rules, verdict: None })
    }

    fn steps(&self) -> u32 {
        1
    }

    fn observe(&self, _agent: AgentId) {}

    /// Returns the best design's value, or zero for want of a legal design.
    fn act(&mut self, actions: &[Option<Decision>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        self.verdict = self.judge(actions);
        Ok(self.verdict.as_ref().and_then(|verdict| verdict.value).unwrap_or(0.0))
    }

    fn verdict(&self, _history: &[f64], whole: bool) -> Verdict {
        let verdict = self.verdict.clone().filter(|_| whole);
        verdict.unwrap_or_else(|| Verdict::new(Status::Incomplete, None))
    }
}

impl AnalysisWorld {
    fn judge(&self, actions: &[Option<Decision>]) -> Option<Verdict> {
        let rules = &self.rules;
        let answers = actions.iter().map(|action| match action {
            Some(Decision { claim: Claim::Analysis(answers), whole: true, .. }) => Some(answers),
            _ => None,
        });
        let answers: Vec<&Answers> = answers.collect::<Option<_>>()?;
        let root = answers[rules.agents.iter().position(|(_, parent)| parent.is_none())?];
        let limit = |key| {
            let (limit, used) = rules.limits.first().zip(root.used)?;
            Some(json!({&limit.name: limit.report(&[(key, &[used + 0.0])])}))
        };
        if root.totals.is_empty() {
            let forbids = |agent: &AgentId| actions[*agent].iter().any(|d| d.legality.forbids);
            let mut verdict = rules.conflict((0..actions.len()).filter(forbids));
            verdict.detail.extend(limit("nearest").map(|limit| ("limits".into(), limit)));
            return Some(verdict);
        }

        let design = |(rank, terms): (usize, &[f64; 2])| {
            let states = answers.iter().map(|answers| answers.designs.get(rank).cloned());
            let mut public = states.collect::<Option<Vec<_>>>()?.concat();
            public.sort_unstable();
            Some(rules.design(rules.in_users_sign(terms), None, public))
        };
        let legal = root.totals.iter().take_while(|terms| rules.beats_cutoff(*terms));
        let designs: Vec<_> = legal.enumerate().map(design).collect::<Option<_>>()?;
        let Some(mut verdict) = designs.first().cloned() else { return Some(rules.cut_off()) };
        verdict.detail.extend(limit("used").map(|limit| ("limits".into(), limit)));
        let questions = rules.analysis?;
        if questions.top.is_some() {
            let listed = |design: &Verdict| json!({"value": design.value, "assignment": design.assignment()});
            verdict = verdict.with("designs", designs.iter().map(listed).collect::<Vec<_>>());
        }
        if questions.explain {
            let public = answers.iter().flat_map(|answers| &answers.alternatives);
            let named = public.filter_map(|(id, utilities)| {
                Some(answers::alternatives(rules.variable(*id)?, utilities, rules.objective))
            });
            // The agents' own findings add the private variables, and the shares.
            verdict = verdict.with("alternatives", named.collect::<Map<_, _>>());
            verdict = verdict.with("shares", Map::new());
        }
        Some(verdict)
    }
}
