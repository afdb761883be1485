//! Chaos for a fleet with no launcher, as separate parties and deployed fleets are.
//!
//! Processes start late, die, and come back with edited models or damaged folders. Whatever any of
//! them then claims must be the fault-free answer for the models that the agents held.

mod processes;
mod simulation;
mod timeline;

use std::collections::BTreeSet;

use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Timing};
use sepset_link::fault::{FaultKind, Links};
use sepset_model::{AgentId, Choices, Failure, Outcome, Party, Seat, Status, Stream};
use sepset_sim::timed::ActorFactory;
use timeline::span;
pub use timeline::{Incident, IncidentKind, Timeline};

use super::graph::GraphChecker;
use super::trial::{Reference, is_answer, shrink};
use super::{Promise, Schedule, Trial, Violation};

/// The agents whose models have been edited.
type Edited = BTreeSet<AgentId>;

/// One seed's fleet, to be run with no launcher.
pub struct UnsupervisedTrial<'a> {
    trial: &'a Trial<'a>,
    edited_actors: Option<&'a dyn ActorFactory>,
    one_step: bool,
}

/// What a process said when its run ended.
enum Claim {
    Coordinator(Box<Outcome>),
    /// The status that an agent was told, and the choices that it had stored.
    Agent {
        id: AgentId,
        is_edited: bool,
        status: Status,
        choices: Option<Choices>,
    },
}

impl<'a> UnsupervisedTrial<'a> {
    /// The fleet of `trial`. `edited_actors` makes its agents with edited models, if it has any.
    pub fn new(
        trial: &'a Trial<'a>,
        edited_actors: Option<&'a dyn ActorFactory>,
        one_step: bool,
    ) -> Self {
        Self { trial, edited_actors, one_step }
    }

    /// This seed's timeline: those faults of `schedule` that need no launcher, and random incidents.
    pub fn draw(&self, mut schedule: Schedule) -> Timeline {
        let mut draws = Stream::new(self.trial.seed).named("no launcher");
        let patience = schedule.timing.patience;
        // Each process that is left behind waits this long, which real ones should not do for minutes.
        schedule.timing.gather = schedule.timing.gather.min(patience * 4);
        schedule.faults.retain(|fault| !fault.needs_launcher());
        // Slow links draw a run out, so that real processes too can be struck in the middle of it.
        let steps = self.trial.reference.outcome.history.len().max(1) as u32;
        let delay = (patience / 200 + span(&mut draws, patience / 50)) / steps;
        let to_coordinator = (0..self.trial.topology.agents.len())
            .map(|id| Links::between(Party::Agent(id), Party::Coordinator));
        schedule.faults.extend(
            to_coordinator
                .chain([Links::PEERS])
                .map(|links| FaultKind::Delay(delay, delay / 2, links).always()),
        );

        let connect_delay = span(&mut draws, patience / 10);
        let mut timeline = Timeline { schedule, connect_delay, incidents: vec![] };
        let length = self.length(&timeline).unwrap_or(patience);
        timeline.draw_incidents(&mut draws, &self.parties(), length, self.edited_actors.is_some());
        timeline
    }

    /// Cuts a timeline down until nothing more can go without the violation going too.
    pub fn shrink(&self, timeline: Timeline, violation: Violation) -> (Timeline, Violation) {
        shrink(timeline, violation, Timeline::simpler, |timeline| self.run(timeline))
    }

    /// The coordinator's first outcome, with the incidents among its faults.
    fn conclude<'b>(
        &self,
        mut claims: impl Iterator<Item = &'b Claim>,
        timeline: &Timeline,
    ) -> Outcome {
        let first = claims.find_map(|claim| match claim {
            Claim::Coordinator(outcome) => Some(Outcome::clone(outcome)),
            Claim::Agent { .. } => None,
        });
        let mut outcome = first.unwrap_or_else(Outcome::empty);
        for incident in &timeline.incidents {
            *outcome.faults.entry(incident.kind.name().into()).or_default() += 1;
        }
        outcome
    }

    fn parties(&self) -> Vec<Party> {
        (0..self.trial.topology.agents.len())
            .map(Party::Agent)
            .chain([Party::Coordinator])
            .collect()
    }

    fn actors<'b>(&'b self, edited: &'b Edited) -> Models<'b> {
        Models {
            original: self.trial.actors,
            other: self.edited_actors.unwrap_or(self.trial.actors),
            edited,
        }
    }

    /// Checks that a claim is true of one of the sets of models that it may have been made for.
    ///
    /// On a graph any of the best designs may be chosen, and only `graph` can tell which was.
    fn check(
        &self,
        claim: &Claim,
        candidates: &[Edited],
        graph: Option<&GraphChecker>,
    ) -> Result<(), Violation> {
        let Trial { topology, seed, .. } = *self.trial;
        let mut result = Ok(());
        for edited in candidates {
            let other;
            let reference = if edited.is_empty() {
                &self.trial.reference
            } else {
                other = Reference::new(&self.actors(edited), topology, seed)
                    .map_err(|failure| Promise::Ends.broken(failure))?;
                &other
            };
            result = match claim {
                Claim::Coordinator(outcome) => {
                    reference.compare(outcome, reference.has_spare_links.then_some(0))
                }
                Claim::Agent { status, .. } if !is_answer(*status) => Ok(()),
                Claim::Agent { id, is_edited, status, choices } => {
                    // A search that faults cut short may have stopped at any design.
                    let is_true = *status == Status::Bounded
                        || reference.gives(*status, choices.as_ref(), graph);
                    match is_true && edited.contains(id) == *is_edited {
                        true => Ok(()),
                        false => Err(Promise::Truthful.broken(format_args!(
                            "{} is told `{status}`, which its model and its choices do not bear out",
                            topology.agents[*id]
                        ))),
                    }
                }
            };
            if result.is_ok() {
                break;
            }
        }
        result
    }
}

impl Reference {
    /// Whether this run has that status, and these choices among its own.
    fn gives(
        &self,
        status: Status,
        choices: Option<&Choices>,
        graph: Option<&GraphChecker>,
    ) -> bool {
        let are_ours = match choices {
            Some(choices) if self.has_spare_links => {
                graph.is_none_or(|graph| graph.has_chosen(choices))
            }
            Some(choices) => choices.iter().all(|choice| self.choices.contains(choice)),
            None => self.choices.is_empty(),
        };
        status == self.outcome.verdict.status && (are_ours || status == Status::Infeasible)
    }
}

/// A fleet's actors, of which some agents have their edited models.
struct Models<'a> {
    original: &'a dyn ActorFactory,
    other: &'a dyn ActorFactory,
    edited: &'a Edited,
}

impl ActorFactory for Models<'_> {
    fn agent(
        &self,
        seat: Seat,
        timing: &Timing,
        checkpoint: Option<&[u8]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let actors = if self.edited.contains(&seat.id) { self.other } else { self.original };
        actors.agent(seat, timing, checkpoint)
    }

    fn coordinator(
        &self,
        setup: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        self.original.coordinator(setup, timing, journal)
    }

    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        self.original.salvage(setup, journal)
    }
}
