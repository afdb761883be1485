//! A simulated run, with a record of all that its world and its policies sent each other.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Channel, Effect, Ending, Input, Notice, Request, Time, Timing};
use sepset_link::fault::Fault;
use sepset_link::protocol::{Payload, Turn};
use sepset_model::{AgentId, Failure, Outcome, Party, Seat};
use sepset_scenario::{Fleet, KindEntry};
use sepset_sim::timed::{self, ActorFactory, Observer};

/// Slow enough that a checkpoint is due at every step.
const CHECKPOINT_PACE: Duration = Duration::from_secs(2);

type NewActor = Result<Box<dyn Actor>, Failure>;

/// How the actors are made.
#[derive(Clone, Copy)]
pub(crate) enum ActorSource {
    /// From the plan, as a simulator does.
    Plan,
    /// From their parts' JSON, as a process does.
    Json(KindEntry),
    /// From the plan, and again from a checkpoint before steps 1, 2, 4, 8 and so on.
    Checkpoints,
}

/// Who sent something. In a turn, the world does so first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    World,
    Policy,
}

#[derive(Default)]
pub(crate) struct Transcript {
    agents: Vec<String>,
    /// A hash of what was sent, by turn.
    sent: BTreeMap<(u32, Side, AgentId), u64>,
    /// The step of each turn.
    steps: BTreeMap<u32, u32>,
    pub journal: Vec<Vec<u8>>,
    pub history: Vec<f64>,
    pub missing: Vec<String>,
}

impl Transcript {
    /// Finds who first sent something different.
    pub fn compare(&self, other: &Self) -> Result<(), (Side, String)> {
        let mut pairs = self.sent.iter().zip(&other.sent);
        let Some(((&(turn, side, agent), _), _)) = pairs.find(|(a, b)| a != b) else {
            return match self.sent.len() == other.sent.len() {
                true => Ok(()),
                false => Err((Side::World, "the two runs end at different steps".into())),
            };
        };
        let (agent, step) = (&self.agents[agent], self.steps[&turn]);
        Err((
            side,
            match side {
                Side::World => {
                    format!("at step {step}, {agent} is told otherwise after the same actions")
                }
                Side::Policy => {
                    format!("at step {step}, {agent} acts otherwise on the same observations")
                }
            },
        ))
    }

    fn record(&mut self, turn: u32, side: Side, agent: AgentId, content: impl Hash) {
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        self.sent.insert((turn, side, agent), hasher.finish());
    }
}

/// Runs a fleet until it ends, or anything in it fails.
pub(crate) fn run(
    fleet: Fleet,
    source: ActorSource,
    faults: &[Fault],
) -> Result<Transcript, String> {
    let (topology, seed) = (fleet.topology().clone(), fleet.seed);
    let factory = Factory { fleet: Arc::new(fleet), source, transcript: Arc::default() };
    let pace =
        if matches!(source, ActorSource::Checkpoints) { CHECKPOINT_PACE } else { Duration::ZERO };
    let (timing, observer) =
        (Timing { pace, ..Timing::default() }, &mut StopOnFailure(&topology.agents));
    let ran = timed::run(&factory, &topology, faults, seed, &timing, observer);
    let Outcome { history, missing, .. } = ran.map_err(|failure| failure.to_string())?.outcome;
    let recorded = std::mem::take(&mut *factory.transcript.lock().expect("no panic holds it"));
    Ok(Transcript { agents: topology.agents, history, missing, ..recorded })
}

struct StopOnFailure<'a>(&'a [String]);

impl Observer for StopOnFailure<'_> {
    fn notice(&mut self, party: Party, notice: &Notice) -> Result<(), Failure> {
        match notice {
            Notice::Ended(Ending::Failed(cause)) => {
                Err(Failure::new(format_args!("{} failed: {cause}", party.name(self.0))))
            }
            _ => Ok(()),
        }
    }
}

struct Factory {
    fleet: Arc<Fleet>,
    source: ActorSource,
    transcript: Arc<Mutex<Transcript>>,
}

impl ActorFactory for Factory {
    fn agent(&self, seat: Seat, timing: &Timing, saved: Option<&[u8]>) -> NewActor {
        let fleet = self.fleet.clone();
        match self.source {
            ActorSource::Plan => fleet.actors().agent(seat, timing, saved),
            ActorSource::Json(entry) => (entry.agent)(&fleet.part(seat.id), seat, timing, saved),
            ActorSource::Checkpoints => {
                let agent = fleet.actors().agent(seat.clone(), timing, saved)?;
                Ok(Box::new(RestartingAgent {
                    agent,
                    fleet,
                    seat,
                    timing: *timing,
                    due: 1,
                    early: vec![],
                }))
            }
        }
    }

    fn coordinator(&self, setup: Setup, timing: &Timing, journal: Option<&[Vec<u8>]>) -> NewActor {
        let actor = match self.source {
            ActorSource::Json(entry) => {
                (entry.coordinator)(&self.fleet.rules(), setup, timing, journal)
            }
            _ => self.fleet.actors().coordinator(setup, timing, journal),
        };
        Ok(Box::new(RecordingCoordinator(actor?, self.transcript.clone())))
    }

    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        self.fleet.actors().salvage(setup, journal)
    }
}

/// A coordinator whose turns and reports are recorded.
struct RecordingCoordinator(Box<dyn Actor>, Arc<Mutex<Transcript>>);

impl Actor for RecordingCoordinator {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        let report = match &input {
            Input::Received(Channel(agent), Payload::Report(report)) => {
                Some((*agent, report.clone()))
            }
            _ => None,
        };
        self.0.handle(now, input, effects);
        let mut transcript = self.1.lock().expect("no panic holds it");
        if let Some((agent, report)) = report {
            transcript.record(report.turn, Side::Policy, agent, report.action.clone());
        }
        for effect in effects {
            match effect {
                Effect::Send(Channel(agent), Payload::Turn(turn)) => {
                    let Turn { number, feedback, observation, .. } = &**turn;
                    let inputs = || feedback.iter().chain(observation);
                    transcript.steps.extend(inputs().map(|input| (*number, input.moment.step)));
                    let content: Vec<_> =
                        inputs().map(|input| (&input.data, &input.down)).collect();
                    transcript.record(*number, Side::World, *agent, content);
                }
                Effect::Host(Request::Journal(entry)) => transcript.journal.push(entry.clone()),
                _ => {}
            }
        }
    }

    fn is_slow(&self) -> bool {
        false
    }
}

/// An agent that is replaced, between two turns, by a new one with an up-to-date checkpoint.
struct RestartingAgent {
    agent: Box<dyn Actor>,
    fleet: Arc<Fleet>,
    seat: Seat,
    timing: Timing,
    /// The step before which that next happens.
    due: u32,
    /// What neighbours have sent since the last turn, some of it about the next.
    early: Vec<Input>,
}

impl RestartingAgent {
    fn restart(&mut self, now: Time, turn: Input) -> Result<(), Failure> {
        // The old agent takes its checkpoint as the turn begins. The rest of its work is dropped.
        let mut unused = vec![];
        self.agent.handle(now, turn, &mut unused);
        let saved = unused.drain(..).find_map(|effect| match effect {
            Effect::Host(Request::Checkpoint(saved)) => Some(saved),
            _ => None,
        });
        self.agent =
            self.fleet.actors().agent(self.seat.clone(), &self.timing, saved.as_deref())?;
        self.early.drain(..).for_each(|input| self.agent.handle(now, input, &mut unused));
        Ok(())
    }
}

impl Actor for RestartingAgent {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        match &input {
            Input::Received(_, Payload::Turn(turn)) => {
                if turn.observation.as_ref().is_some_and(|input| input.moment.step >= self.due) {
                    self.due = self.due.saturating_mul(2);
                    if let Err(failure) = self.restart(now, input.clone()) {
                        return effects.push(failure.into());
                    }
                }
                self.early.clear();
            }
            Input::Received(_, Payload::Envelope(_)) | Input::Passed(..) => {
                self.early.push(input.clone())
            }
            _ => {}
        }
        self.agent.handle(now, input, effects);
    }

    fn is_slow(&self) -> bool {
        false
    }
}
