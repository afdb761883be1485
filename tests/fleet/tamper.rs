//! Actors that misbehave on purpose.

use std::sync::Arc;

use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Effect, Input, Time, Timing};
use sepset_model::{Failure, Outcome, Seat};
use sepset_sim::timed::ActorFactory;

/// Stands between an actor and its link layer: it is given the input, and a way to pass it on.
pub type Meddler =
    Arc<dyn Fn(Input, &mut dyn FnMut(Input) -> Vec<Effect>) -> Vec<Effect> + Send + Sync>;

pub struct Tampered {
    pub actor: Box<dyn Actor>,
    pub meddler: Meddler,
}

impl Actor for Tampered {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        effects.extend((self.meddler)(input, &mut |input| {
            let mut honest = vec![];
            self.actor.handle(now, input, &mut honest);
            honest
        }));
    }

    fn is_slow(&self) -> bool {
        true
    }
}

/// A meddler that changes each effect.
pub fn on_effects(change: impl Fn(&mut Effect) + Send + Sync + 'static) -> Meddler {
    Arc::new(move |input, actor| {
        let mut effects = actor(input);
        effects.iter_mut().for_each(&change);
        effects
    })
}

/// A meddler that keeps some inputs from the actor.
pub fn deaf_to(ignored: impl Fn(&Input) -> bool + Send + Sync + 'static) -> Meddler {
    Arc::new(move |input, actor| if ignored(&input) { vec![] } else { actor(input) })
}

/// What is wrong with a cast.
pub enum Flaw {
    Agents(Meddler),
    Coordinator(Meddler),
    /// A restarted coordinator overlooks its journal's last entries.
    Amnesia,
}

pub struct Flawed<'a>(pub &'a dyn ActorFactory, pub Flaw);

impl ActorFactory for Flawed<'_> {
    fn agent(
        &self,
        seat: Seat,
        timing: &Timing,
        saved: Option<&[u8]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let actor = self.0.agent(seat, timing, saved)?;
        Ok(match &self.1 {
            Flaw::Agents(meddler) => Box::new(Tampered { actor, meddler: meddler.clone() }),
            _ => actor,
        })
    }

    fn coordinator(
        &self,
        setup: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let forgotten = usize::from(matches!(self.1, Flaw::Amnesia));
        let journal = journal.map(|entries| &entries[..entries.len().saturating_sub(forgotten)]);
        let actor = self.0.coordinator(setup, timing, journal)?;
        Ok(match &self.1 {
            Flaw::Coordinator(meddler) => Box::new(Tampered { actor, meddler: meddler.clone() }),
            _ => actor,
        })
    }

    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        self.0.salvage(setup, journal)
    }
}
