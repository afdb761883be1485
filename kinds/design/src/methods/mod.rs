//! The ways in which a fleet solves a design problem, each in a folder of its own.
//!
//! A method is a policy, a world and a plan. The plan marks the parts and the rules that it makes,
//! and the two types here hand each call on to that method.

pub mod analysis;
mod conflict;
pub mod elimination;
mod one_step;
pub mod pass;
pub mod prices;
mod round;
pub mod sealed;
pub mod search;

use std::sync::Arc;

use analysis::{AnalysisPolicy, AnalysisWorld};
use conflict::{ConflictWorld, Trial};
use elimination::{EliminationPolicy, EliminationWorld};
use prices::{PricesPolicy, PricesWorld};
use sealed::{SealedPolicy, SealedWorld};
use search::{SearchPolicy, SearchWorld};
use sepset_api::{
    AgentId, Choices, Dealer, Exchange, Failure, Findings, Heard, Next, Policy, Progress, Seat,
    Var, Verdict, World,
};
use serde::{Deserialize, Serialize};

use crate::answers;
use crate::model::{Claim, Decision, Legality, Part, Rules};

/// What the world asks of an agent, in a method that has more than one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Search(search::Task),
    Prices(prices::Task),
    Trial(Trial),
}

/// The policy of a design agent.
pub struct DesignPolicy {
    part: Arc<Part>,
    method: MethodPolicy,
    /// For a party, the variables that its links carry.
    public: Option<Vec<Var>>,
    /// The last trial, once a conflict is being narrowed. `method` then solves that.
    trial: Option<Trial>,
}

enum MethodPolicy {
    Elimination(Box<EliminationPolicy>),
    Search(Box<SearchPolicy>),
    Analysis(Box<AnalysisPolicy>),
    Prices(Box<PricesPolicy>),
    Sealed(Box<SealedPolicy>),
}

/// A design problem as a world.
pub struct DesignWorld {
    rules: Arc<Rules>,
    method: MethodWorld,
    /// The steps that have been played.
    played: u32,
}

enum MethodWorld {
    Elimination(EliminationWorld),
    Search(SearchWorld),
    Analysis(AnalysisWorld),
    Prices(Box<PricesWorld>),
    Conflict(Box<ConflictWorld>),
    Sealed(SealedWorld),
}

/// Makes the same call on whichever method `$value` holds.
macro_rules! delegate {
    ($value:expr, MethodPolicy($method:ident) => $call:expr) => {
        delegate!($value, MethodPolicy: Elimination Search Analysis Prices Sealed, $method => $call)
    };
    ($value:expr, MethodWorld($method:ident) => $call:expr) => {
        delegate!($value, MethodWorld: Elimination Search Analysis Prices Conflict Sealed, $method => $call)
    };
    ($value:expr, $type:ident: $($variant:ident)*, $method:ident => $call:expr) => {
        match $value {
            $($type::$variant($method) => $call,)*
        }
    };
}

impl MethodPolicy {
    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        Ok(match &*part {
            Part { sealed: Some(_), .. } => Self::Sealed(Box::new(Policy::new(part, seat)?)),
            Part { search: Some(_), .. } => Self::Search(Box::new(Policy::new(part, seat)?)),
            Part { analysis: Some(_), .. } => Self::Analysis(Box::new(Policy::new(part, seat)?)),
            Part { prices: Some(_), .. } => Self::Prices(Box::new(Policy::new(part, seat)?)),
            _ => Self::Elimination(Box::new(Policy::new(part, seat)?)),
        })
    }

    fn observe(&mut self, task: Option<Task>, exchange: &mut Exchange) -> Progress<Decision> {
        match (self, task) {
            (Self::Elimination(policy), None) => policy.observe((), exchange),
            (Self::Analysis(policy), None) => policy.observe((), exchange),
            (Self::Sealed(policy), None) => policy.observe((), exchange),
            (Self::Search(policy), Some(Task::Search(task))) => policy.observe(task, exchange),
            (Self::Prices(policy), Some(Task::Prices(task))) => policy.observe(task, exchange),
            _ => Err(Failure::new("the coordinator solves by another method")),
        }
    }
}

impl DesignPolicy {
    /// In a trial, adds to a decision how many constraints the agent has.
    fn claim(&self, next: Next<Decision>) -> Next<Decision> {
        if self.trial.is_none() {
            return next;
        }
        next.map(|decision| {
            let constraints = self.part.subnet.hard_tables().count();
            Decision {
                claim: Claim::Trial { constraints, found: decision.claim.into() },
                ..decision
            }
        })
    }
}

impl Policy for DesignPolicy {
    type Part = Arc<Part>;
    type Observation = Option<Task>;
    type Action = Decision;

    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        let interfaces = seat.ports.iter().filter_map(|port| port.says.as_ref());
        let public =
            part.is_party.then(|| interfaces.flat_map(|says| says.scope().to_vec()).collect());
        Ok(Self { method: MethodPolicy::new(part.clone(), seat)?, part, public, trial: None })
    }

    fn observe(&mut self, task: Option<Task>, exchange: &mut Exchange) -> Progress<Decision> {
        let Some(Task::Trial(trial)) = task else {
            // A new attempt between parties begins with the whole solve again.
            if self.trial.take().is_some() {
                self.method = MethodPolicy::new(self.part.clone(), exchange.seat())?;
            }
            return self.method.observe(task, exchange);
        };
        let trial = self.trial.insert(trial);
        if trial.is_last {
            let (claim, legality) = (Claim::Nothing, Legality::default());
            return Ok(Next::Done(Decision { public: vec![], claim, whole: true, legality }));
        }
        self.method = MethodPolicy::new(trial.part(&self.part).into(), exchange.seat())?;
        let next = self.method.observe(None, exchange)?;
        Ok(self.claim(next))
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        let next =
            delegate!(&mut self.method, MethodPolicy(policy) => policy.plan(heard, exchange))?;
        Ok(self.claim(next))
    }

    fn save(&self) -> Option<Vec<u8>> {
        delegate!(&self.method, MethodPolicy(policy) => policy.save())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        delegate!(&mut self.method, MethodPolicy(policy) => policy.restore(saved))
    }

    fn choices(&self) -> Option<Choices> {
        match self.trial {
            Some(_) => Some(vec![]),
            None => delegate!(&self.method, MethodPolicy(policy) => policy.choices()),
        }
    }

    fn findings(&self) -> Option<Findings> {
        if let Some(trial) = &self.trial {
            return Some(trial.findings(&self.part));
        }
        let findings = delegate!(&self.method, MethodPolicy(policy) => policy.findings());
        let explains = self.part.analysis.as_ref().is_some_and(|part| part.questions.explain);
        let Some(choices) = (explains || self.part.is_party).then(|| self.choices()).flatten()
        else {
            return findings;
        };
        let mut findings = findings.unwrap_or_default();
        answers::add_own(&mut findings, &self.part, &choices, self.public.as_deref()).ok()?;
        Some(findings)
    }

    fn is_slow(&self) -> bool {
        delegate!(&self.method, MethodPolicy(policy) => policy.is_slow())
    }
}

impl MethodWorld {
    fn new(rules: Arc<Rules>, seed: u64) -> Result<Self, Failure> {
        Ok(match &*rules {
            Rules { sealed: Some(_), .. } => Self::Sealed(World::new(rules, seed)?),
            Rules { search: Some(_), .. } => Self::Search(World::new(rules, seed)?),
            Rules { analysis: Some(_), .. } => Self::Analysis(World::new(rules, seed)?),
            Rules { prices: Some(_), .. } => Self::Prices(Box::new(World::new(rules, seed)?)),
            _ => Self::Elimination(World::new(rules, seed)?),
        })
    }

    fn forms_trees(&self) -> bool {
        delegate!(self, MethodWorld(world) => world.forms_trees())
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        delegate!(self, MethodWorld(world) => world.link_weight(link))
    }

    fn act(&mut self, actions: &[Option<Decision>], rewards: &mut [f64]) -> Result<f64, Failure> {
        delegate!(self, MethodWorld(world) => world.act(actions, rewards))
    }

    fn verdict(&self, history: &[f64], whole: bool) -> Verdict {
        delegate!(self, MethodWorld(world) => world.verdict(history, whole))
    }
}

impl World for DesignWorld {
    type Rules = Arc<Rules>;
    type Observation = Option<Task>;
    type Action = Decision;

    fn new(rules: Arc<Rules>, seed: u64) -> Result<Self, Failure> {
        Ok(Self { method: MethodWorld::new(rules.clone(), seed)?, rules, played: 0 })
    }

    fn steps(&self) -> u32 {
        delegate!(&self.method, MethodWorld(world) => world.steps())
    }

    fn is_over(&self) -> bool {
        delegate!(&self.method, MethodWorld(world) => world.is_over())
    }

    fn observe(&self, agent: AgentId) -> Option<Task> {
        match &self.method {
            MethodWorld::Elimination(_) | MethodWorld::Analysis(_) | MethodWorld::Sealed(_) => None,
            MethodWorld::Search(world) => Some(Task::Search(world.observe(agent))),
            MethodWorld::Prices(world) => Some(Task::Prices(world.observe(agent))),
            MethodWorld::Conflict(world) => Some(Task::Trial(world.observe(agent))),
        }
    }

    fn forms_trees(&self) -> bool {
        self.method.forms_trees()
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        self.method.link_weight(link)
    }

    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        delegate!(&self.method, MethodWorld(world) => world.dealer())
    }

    fn degraded(&mut self) {
        delegate!(&mut self.method, MethodWorld(world) => world.degraded())
    }

    fn act(&mut self, actions: &[Option<Decision>], rewards: &mut [f64]) -> Result<f64, Failure> {
        let value = self.method.act(actions, rewards)?;
        self.played += 1;
        // A solve that ends with no value may have found a conflict.
        let has_ended = self.is_over() || self.played >= self.steps();
        if has_ended && value == 0.0 && !matches!(self.method, MethodWorld::Conflict(_)) {
            let verdict = self.method.verdict(&[value], true);
            if let Some(trials) = ConflictWorld::after(verdict, &self.rules, self.played)? {
                self.method = MethodWorld::Conflict(Box::new(trials));
            }
        }
        Ok(value)
    }

    fn gives_feedback(&self) -> bool {
        false
    }

    fn verdict(&self, history: &[f64], whole: bool) -> Verdict {
        self.method.verdict(history, whole)
    }

    fn interrupted(&self) -> Verdict {
        delegate!(&self.method, MethodWorld(world) => world.interrupted())
    }

    fn status(&self) -> Option<String> {
        delegate!(&self.method, MethodWorld(world) => world.status())
    }

    fn is_slow(&self) -> bool {
        matches!(&self.method, MethodWorld::Sealed(world) if world.is_slow())
    }
}
