//! A fleet's stored state, and simulated actors that start from it.

use std::sync::{Arc, Mutex, PoisonError};

use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Effect, Input, Time, Timing};
use sepset_link::fault::Fault;
use sepset_model::{Failure, Outcome, Party, Seat};
use sepset_scenario::Fleet;
use sepset_sim::timed::{self, ActorFactory, Observer};

/// What a fleet needs to carry on before some turn. The default is the start of a run.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    /// An entry for each turn before that one.
    pub journal: Vec<Vec<u8>>,
    /// Each agent's checkpoint, if it has one.
    pub checkpoints: Vec<Option<Vec<u8>>>,
}

/// Stands between the simulator and every actor of a fleet.
pub(crate) trait Interceptor: Send + 'static {
    /// Has `actor` handle an input, or does not.
    fn handle(
        &mut self,
        party: Party,
        actor: &mut dyn Actor,
        now: Time,
        input: Input,
        effects: &mut Vec<Effect>,
    );
}

/// A timed simulation of a fleet that starts from a snapshot.
pub(crate) struct Simulation<'a, I> {
    pub fleet: &'a Fleet,
    pub snapshot: &'a Snapshot,
    pub interceptor: Arc<Mutex<I>>,
}

impl<I: Interceptor> Simulation<'_, I> {
    /// Runs it. Of the fleet's kills and pauses, only those in `faults` are brought about.
    pub fn run(
        &self,
        faults: &[Fault],
        timing: &Timing,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Failure> {
        let (topology, seed) = (self.fleet.topology(), self.fleet.seed);
        Ok(self.fleet.complete(timed::run(self, topology, faults, seed, timing, observer)?))
    }

    fn intercept(&self, party: Party, actor: Box<dyn Actor>) -> Box<dyn Actor> {
        Box::new(Intercepted { party, actor, interceptor: self.interceptor.clone() })
    }
}

impl<I: Interceptor> ActorFactory for Simulation<'_, I> {
    fn agent(
        &self,
        seat: Seat,
        timing: &Timing,
        checkpoint: Option<&[u8]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let id = seat.id;
        let checkpoint =
            checkpoint.or(self.snapshot.checkpoints.get(id).and_then(Option::as_deref));
        Ok(self.intercept(Party::Agent(id), self.fleet.actors().agent(seat, timing, checkpoint)?))
    }

    fn coordinator(
        &self,
        _: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let whole = [&self.snapshot.journal, journal.unwrap_or_default()].concat();
        let whole = (journal.is_some() || !whole.is_empty()).then_some(&whole[..]);
        let actor = self.fleet.actors().coordinator(self.fleet.setup(), timing, whole)?;
        Ok(self.intercept(Party::Coordinator, actor))
    }

    fn salvage(&self, _: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        self.fleet.actors().salvage(self.fleet.setup(), &[&self.snapshot.journal, journal].concat())
    }
}

struct Intercepted<I> {
    party: Party,
    actor: Box<dyn Actor>,
    interceptor: Arc<Mutex<I>>,
}

impl<I: Interceptor> Actor for Intercepted<I> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        lock(&self.interceptor).handle(self.party, &mut *self.actor, now, input, effects);
    }

    fn is_slow(&self) -> bool {
        self.actor.is_slow()
    }
}

/// A simulation has one thread. The mutex is there only because actors must be `Send`.
pub(crate) fn lock<I>(interceptor: &Mutex<I>) -> std::sync::MutexGuard<'_, I> {
    interceptor.lock().unwrap_or_else(PoisonError::into_inner)
}
