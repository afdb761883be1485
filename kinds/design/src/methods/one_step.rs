//! The world of a method that solves in one step.

use std::sync::Arc;

use sepset_api::{AgentId, Dealer, Failure, Status, Verdict, World};

use crate::model::{Decision, Rules};

/// The coordinator's side of one such method. Calls that [`World`] has too mean the same here.
pub trait Judge: Sized + Send + 'static {
    fn new(rules: Arc<Rules>) -> Result<Self, Failure>;

    /// What can be claimed of every agent's decision, if anything.
    fn judge(&self, decisions: &[&Decision]) -> Option<Verdict>;

    /// Each link's weight, if each round forms its own tree.
    fn link_weights(&self) -> Option<&[u32]> {
        None
    }

    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        Ok(None)
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// Gathers the agents' decisions, and has `J` judge them.
pub struct OneStep<J> {
    judge: J,
    /// None if an agent or a message was missing.
    verdict: Option<Verdict>,
}

impl<J: Judge> World for OneStep<J> {
    type Rules = Arc<Rules>;
    type Observation = ();
    type Action = Decision;

    fn new(rules: Arc<Rules>, _seed: u64) -> Result<Self, Failure> {
        Ok(Self { judge: J::new(rules)?, verdict: None })
    }

    fn steps(&self) -> u32 {
        1
    }

    fn observe(&self, _agent: AgentId) {}

    fn forms_trees(&self) -> bool {
        self.judge.link_weights().is_some()
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        self.judge.link_weights()?.get(link).copied()
    }

    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        self.judge.dealer()
    }

    /// Returns the best design's value, or zero for want of a legal design.
    fn act(&mut self, actions: &[Option<Decision>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        let decisions: Option<Vec<_>> = actions.iter().map(Option::as_ref).collect();
        self.verdict = decisions.and_then(|all| self.judge.judge(&all));
        Ok(self.verdict.as_ref().and_then(|verdict| verdict.value).unwrap_or(0.0))
    }

    fn gives_feedback(&self) -> bool {
        false
    }

    fn verdict(&self, _history: &[f64], whole: bool) -> Verdict {
        let verdict = self.verdict.clone().filter(|_| whole);
        verdict.unwrap_or_else(|| Verdict::new(Status::Incomplete, None))
    }

    fn is_slow(&self) -> bool {
        self.judge.is_slow()
    }
}
