//! The ways in which a fleet solves a design problem, each in a folder of its own.
//!
//! A method is a policy, a world and a plan. The plan marks the parts and the rules that it makes,
//! and the two types here hand each call on to that method.

pub mod elimination;
pub mod search;

use std::sync::Arc;

use elimination::{EliminationPolicy, EliminationWorld};
use search::{SearchPolicy, SearchWorld, Task};
use sepset_api::{
    AgentId, Choices, Exchange, Failure, Heard, Policy, Progress, Seat, Verdict, World,
};

use crate::model::{Decision, Part, Rules};

/// The policy of a design agent.
pub enum DesignPolicy {
    Elimination(Box<EliminationPolicy>),
    Search(Box<SearchPolicy>),
}

/// A design problem as a world.
pub enum DesignWorld {
    Elimination(EliminationWorld),
    Search(SearchWorld),
}

/// Makes the same call on whichever method `$value` holds.
macro_rules! delegate {
    ($value:expr, $method:ident => $call:expr) => {
        match $value {
            Self::Elimination($method) => $call,
            Self::Search($method) => $call,
        }
    };
}

impl Policy for DesignPolicy {
    type Part = Arc<Part>;
    type Observation = Option<Task>;
    type Action = Decision;

    fn new(part: Arc<Part>, seat: &Seat) -> Result<Self, Failure> {
        Ok(match part.search {
            None => Self::Elimination(Box::new(EliminationPolicy::new(part, seat)?)),
            Some(_) => Self::Search(Box::new(SearchPolicy::new(part, seat)?)),
        })
    }

    fn observe(&mut self, task: Option<Task>, exchange: &mut Exchange) -> Progress<Decision> {
        match (self, task) {
            (Self::Elimination(policy), None) => policy.observe((), exchange),
            (Self::Search(policy), Some(task)) => policy.observe(task, exchange),
            _ => Err(Failure::new("the coordinator solves by another method")),
        }
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        delegate!(self, policy => policy.plan(heard, exchange))
    }

    fn save(&self) -> Option<Vec<u8>> {
        delegate!(self, policy => policy.save())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        delegate!(self, policy => policy.restore(saved))
    }

    fn choices(&self) -> Option<Choices> {
        delegate!(self, policy => policy.choices())
    }

    fn is_slow(&self) -> bool {
        delegate!(self, policy => policy.is_slow())
    }
}

impl World for DesignWorld {
    type Rules = Arc<Rules>;
    type Observation = Option<Task>;
    type Action = Decision;

    fn new(rules: Arc<Rules>, seed: u64) -> Result<Self, Failure> {
        Ok(match rules.search {
            None => Self::Elimination(EliminationWorld::new(rules, seed)?),
            Some(_) => Self::Search(SearchWorld::new(rules, seed)?),
        })
    }

    fn steps(&self) -> u32 {
        delegate!(self, world => world.steps())
    }

    fn is_over(&self) -> bool {
        delegate!(self, world => world.is_over())
    }

    fn observe(&self, agent: AgentId) -> Option<Task> {
        match self {
            Self::Elimination(_) => None,
            Self::Search(world) => Some(world.observe(agent)),
        }
    }

    fn forms_trees(&self) -> bool {
        delegate!(self, world => world.forms_trees())
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        delegate!(self, world => world.link_weight(link))
    }

    fn degraded(&mut self) {
        delegate!(self, world => world.degraded())
    }

    fn act(&mut self, actions: &[Option<Decision>], rewards: &mut [f64]) -> Result<f64, Failure> {
        delegate!(self, world => world.act(actions, rewards))
    }

    fn gives_feedback(&self) -> bool {
        false
    }

    fn verdict(&self, history: &[f64], whole: bool) -> Verdict {
        delegate!(self, world => world.verdict(history, whole))
    }

    fn interrupted(&self) -> Verdict {
        delegate!(self, world => world.interrupted())
    }

    fn status(&self) -> Option<String> {
        delegate!(self, world => world.status())
    }

    fn is_slow(&self) -> bool {
        false
    }
}
