//! One run's fleet, planned and ready to launch.

use std::path::Path;
use std::sync::Arc;

use sepset_coordinator::Setup;
use sepset_link::actor::Timing;
use sepset_link::fault::{Fault, FaultKind};
use sepset_model::{AgentId, Failure, Outcome, Party, Topology};
use sepset_sim::replay::{Replayer, Script};
use sepset_sim::timed::{self, ActorFactory, Observer};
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
    #[doc(hidden)]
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

    /// The same fleet with every agent's part [edited](crate::Kind::edit), if its kind can do that.
    pub fn edited(&self) -> Option<Self> {
        let (kind, faults) = (self.kind.clone(), self.faults.clone());
        Some(Self { kind, plan: self.plan.edited()?, faults, seed: self.seed })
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

    /// The folder of this machine that a process works in, if its container must be given one.
    pub fn mount(&self, party: Party) -> Option<&Path> {
        self.kind.mount(party)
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
    #[doc(hidden)]
    pub fn actors(&self) -> &dyn ActorFactory {
        &*self.plan
    }

    /// Runs it in the quickest simulator that gives the same outcome as its actors would.
    pub fn simulate(self, timing: &Timing) -> Result<Outcome, Failure> {
        self.simulate_watched(timing, &mut ())
    }

    /// As [`simulate`](Self::simulate), while `observer` is told of its progress and may end it.
    #[doc(hidden)]
    pub fn simulate_watched(
        self,
        timing: &Timing,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Failure> {
        let Self { kind, mut plan, seed, faults } = self;
        // A foreign program's failure is one more unannounced fault.
        let is_predictable = !kind.is_foreign() && !faults.iter().any(Fault::needs_actors);
        if is_predictable && timing.deadline.is_none() {
            match plan.lockstep(&faults, seed, observer) {
                Ok(conclusion) => return Ok(complete(&*kind, conclusion)),
                // What follows a failure or a missing message is for the actors to say.
                Err(_) => plan = kind.plan(seed),
            }
        }
        Self { kind, plan, seed, faults }.observe(timing, observer)
    }

    /// Runs it by direct calls, with only its announced faults.
    ///
    /// It fails if a policy or the world does, or if an agent waits for a message that never comes.
    pub fn lockstep(self) -> Result<Outcome, Failure> {
        let conclusion = self.plan.lockstep(&self.faults, self.seed, &mut ())?;
        Ok(complete(&*self.kind, conclusion))
    }

    /// Runs its actors on virtual time, while `observer` watches.
    #[doc(hidden)]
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

    /// As [`observe`](Self::observe), with each actor lacking what a script says it once did.
    #[doc(hidden)]
    pub fn replay(
        &self,
        script: Arc<Script>,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Failure> {
        let Self { kind, faults, seed, .. } = self;
        let actors: Arc<dyn AnyPlan> = kind.plan(*seed).into();
        let is_best_effort = faults.iter().any(|fault| fault.kind == FaultKind::BestEffort);
        let (replayer, timing) = (Replayer { actors, script, is_best_effort }, Timing::default());
        Ok(self.complete(timed::run(&replayer, self.topology(), faults, *seed, &timing, observer)?))
    }

    /// The outcome of a launched run, with what takes the whole scenario to know.
    #[doc(hidden)]
    pub fn complete(&self, conclusion: Conclusion) -> Outcome {
        complete(&*self.kind, conclusion)
    }
}

fn complete(kind: &dyn AnyKind, Conclusion { mut outcome, choices }: Conclusion) -> Outcome {
    kind.complete(&mut outcome, &choices);
    outcome
}
