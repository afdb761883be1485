//! One run's fleet, planned and ready to launch.

use std::sync::Arc;

use sepset_coordinator::Setup;
use sepset_link::actor::Timing;
use sepset_link::fault::Fault;
use sepset_model::{AgentId, Failure, Outcome, Party, Topology};
use sepset_sim::timed::{
    ActorFactory, Observer, {self},
};
use sepset_supervisor::Conclusion;
use serde_json::value::RawValue;

use crate::Refusal;
use crate::registry::{AnyKind, AnyPlan};

/// A scenario divided between processes, for one seed.
pub struct Fleet {
    pub(crate) kind: Arc<dyn AnyKind>,
    pub(crate) plan: Box<dyn AnyPlan>,
    /// The run's seed.
    pub seed: u64,
    /// The scripted faults.
    pub faults: Vec<Fault>,
}

impl Fleet {
    /// The name of the scenario's kind.
    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// Whether its kind runs other programs.
    pub fn is_foreign(&self) -> bool {
        self.kind.is_foreign()
    }

    /// The agents and their links.
    pub fn topology(&self) -> &Topology {
        self.plan.topology()
    }

    /// What the coordinator knows of the fleet.
    pub fn setup(&self) -> Setup {
        Setup::new(self.topology(), &self.faults, self.seed)
    }

    /// The coordinator's part of the scenario.
    pub fn rules(&self) -> Box<RawValue> {
        self.plan.rules()
    }

    /// One agent's part of the scenario.
    pub fn part(&self, agent: AgentId) -> Box<RawValue> {
        self.plan.part(agent)
    }

    /// The bytes that one agent's tables need.
    pub fn memory_of(&self, agent: AgentId) -> u64 {
        let even = || self.kind.memory() / self.topology().agents.len() as u64;
        self.kind.memory_of(agent).unwrap_or_else(even)
    }

    /// The container image that a process needs around it, if any.
    pub fn image(&self, party: Party) -> Option<&str> {
        self.kind.image(party)
    }

    /// Refuses to put a foreign program in a container that could not hold it.
    pub fn check_images(&self) -> Result<(), Refusal> {
        let agents = &self.topology().agents;
        let mut parties =
            [Party::Coordinator].into_iter().chain((0..agents.len()).map(Party::Agent));
        match parties.find(|&party| self.is_foreign() && self.image(party).is_none()) {
            Some(party) => {
                let cause = format!("the program of {} has no `image`", party.name(agents));
                Err(Refusal::new(cause).hint("name an image beside each `command`"))
            }
            None => Ok(()),
        }
    }

    /// The maker of its actors.
    pub fn actors(&self) -> &dyn ActorFactory {
        &*self.plan
    }

    /// Runs it in the quickest simulator that its faults and timing allow.
    pub fn simulate(self, timing: &Timing) -> Result<Outcome, Failure> {
        // A foreign program's failure is one more unannounced fault.
        let calm = !self.is_foreign() && self.faults.iter().all(Fault::is_announced);
        if timing.deadline.is_some() || !calm {
            return self.observe(timing, &mut ());
        }
        self.lockstep()
    }

    /// Runs it by direct calls, with only its announced faults. Any failure ends the run.
    pub fn lockstep(self) -> Result<Outcome, Failure> {
        let conclusion = self.plan.lockstep(&self.faults, self.seed)?;
        Ok(complete(&*self.kind, conclusion))
    }

    /// Runs its actors on virtual time, under the eye of `observer`.
    pub fn observe(
        &self,
        timing: &Timing,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Failure> {
        let Self { faults, seed, .. } = self;
        Ok(self.complete(timed::run(
            self.actors(),
            self.topology(),
            faults,
            *seed,
            timing,
            observer,
        )?))
    }

    /// The outcome of a launched run, with what takes the whole scenario to know.
    pub fn complete(&self, conclusion: Conclusion) -> Outcome {
        complete(&*self.kind, conclusion)
    }
}

fn complete(kind: &dyn AnyKind, Conclusion { mut outcome, choices }: Conclusion) -> Outcome {
    kind.complete(&mut outcome, &choices);
    outcome
}
