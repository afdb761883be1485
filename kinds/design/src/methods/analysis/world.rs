//! The coordinator's side of an analysis. It learns the public variables' part of each answer.

use std::sync::Arc;

use sepset_api::{AgentId, Failure, Findings, Verdict};
use serde_json::{Map, json};

use super::Answers;
use crate::answers;
use crate::methods::one_step::{Judge, OneStep};
use crate::model::{Claim, Decision, Rules};

/// A world of one step, which puts the agents' answers together.
pub type AnalysisWorld = OneStep<Analysis>;

pub struct Analysis {
    rules: Arc<Rules>,
}

impl Judge for Analysis {
    fn new(rules: Arc<Rules>) -> Result<Self, Failure> {
        Ok(Self { rules })
    }

    fn judge(&self, decisions: &[&Decision]) -> Option<Verdict> {
        let rules = &self.rules;
        let answers = decisions.iter().map(|decision| match decision {
            Decision { claim: Claim::Analysis(answers), whole: true, .. } => Some(answers),
            _ => None,
        });
        let answers: Vec<&Answers> = answers.collect::<Option<_>>()?;
        let root = answers[rules.agents.iter().position(|(_, parent)| parent.is_none())?];
        let limit = |key| {
            let (limit, used) = rules.limits.first().zip(root.used)?;
            Some(json!({&limit.name: limit.report(&[(key, &[used + 0.0])])}))
        };
        if root.totals.is_empty() {
            let forbids = |agent: &AgentId| decisions[*agent].legality.forbids;
            let mut verdict = rules.conflict((0..decisions.len()).filter(forbids));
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
            verdict = verdict.with(Findings::SHARES, Map::new());
        }
        Some(verdict)
    }
}
