//! One seed of a fleet with a launcher, and the fault-free run that it is held to.

use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_link::fault::{FaultKind, Links};
use sepset_model::{Choices, Failure, Outcome, Status, Topology, Verdict};
use sepset_sim::timed::{self, ActorFactory};
use sepset_supervisor::Conclusion;

use super::checker::Checker;
use super::graph::{Plan, ends, is_close, parts};
use super::{Promise, Schedule, Violation};

/// What a fleet does without faults.
pub(super) struct Reference {
    pub outcome: Outcome,
    pub choices: Choices,
    /// Whether its policy waits for every message. If not, a late one proves nothing.
    pub reads_all: bool,
    /// Its rounds, if its world forms trees.
    pub plans: Vec<Plan>,
    /// Whether it can form another tree when a link is lost.
    pub has_spare_links: bool,
}

impl Reference {
    pub fn new(actors: &dyn ActorFactory, topology: &Topology, seed: u64) -> Result<Self, Failure> {
        // Slow links change nothing, but show up a message that nobody waits for.
        let faults =
            [FaultKind::Delay(Duration::from_millis(10), Duration::ZERO, Links::PEERS).always()];
        let mut checker = Checker::new(topology, true);
        let Conclusion { outcome, choices } =
            timed::run(actors, topology, &faults, seed, &Timing::default(), &mut checker)?;
        let (reads_all, plans) = (!checker.saw_unread_envelopes(), checker.graph.plans);
        let (agents, links) = (topology.agents.len(), &topology.links);
        let in_forest = agents - parts(agents, links.iter().map(|link| ends(link.ends)));
        let has_spare_links = !plans.is_empty() && links.len() > in_forest;
        Ok(Self { outcome, choices, reads_all, plans, has_spare_links })
    }

    /// The first step in which a schedule may lead to another tree, and so to another of the best
    /// plans. It is for runs whose trees are not seen.
    pub fn first_possible_tie(&self, Schedule { faults, timing }: &Schedule) -> Option<u32> {
        let breaking = faults.iter().filter(|f| f.takes_links_down() || f.needs_launcher());
        let steps = breaking.map(|fault| fault.period.at).chain(timing.deadline.map(|_| 0));
        steps.min().filter(|_| self.has_spare_links)
    }

    /// Checks the promises that an outcome alone can break. From the step of a `tie` on, another
    /// tree may have chosen another of the best plans.
    pub fn compare(&self, outcome: &Outcome, tie: Option<u32>) -> Result<(), Violation> {
        let (truth, verdict) = (&self.outcome.verdict, &outcome.verdict);
        let agrees = match verdict.value.zip(truth.value) {
            _ if self.may_differ(outcome, tie) => intervals_overlap(verdict, truth),
            Some((a, b)) if tie.is_some() => verdict.status == truth.status && is_close(a, b),
            _ => (verdict.status, verdict.value) == (truth.status, truth.value),
        };
        if is_answer(verdict.status) && !agrees {
            let [claimed, truth] =
                [verdict, truth].map(|v| format!("{} at {:?}", v.status, v.value));
            return Err(Promise::Truthful.broken(format_args!("{claimed}, where it is {truth}")));
        }
        // The last step of a run that was cut short may lack some of its rounds.
        let played =
            outcome.history.len().saturating_sub(usize::from(verdict.status == Status::Incomplete));
        let parted = outcome.degraded.first().copied().into_iter().chain(tie);
        let whole = parted.fold(played, |whole, step| whole.min(step as usize));
        match (0..whole)
            .find(|&step| self.outcome.history.get(step) != Some(&outcome.history[step]))
        {
            Some(step) => Err(Promise::Consistent
                .broken(format_args!("step {step} went otherwise than without faults"))),
            None => Ok(()),
        }
    }

    /// Whether a fault may have stopped a search at another design, which is no less true.
    fn may_differ(&self, outcome: &Outcome, tie: Option<u32>) -> bool {
        let statuses = [outcome, &self.outcome].map(|outcome| outcome.verdict.status);
        let is_search = self.outcome.verdict.detail.contains_key("progress");
        let is_cut_short =
            !outcome.missing.is_empty() && outcome.history.len() < self.outcome.history.len();
        (tie.is_some() || !outcome.degraded.is_empty() || is_cut_short)
            && (is_search || statuses.contains(&Status::Bounded))
    }
}

/// Whether there is a number that both verdicts allow the optimum to be.
fn intervals_overlap(a: &Verdict, b: &Verdict) -> bool {
    let interval = |verdict: &Verdict| {
        let value = verdict.value?;
        let bound = verdict.detail.get("bound").and_then(|bound| bound.as_f64()).unwrap_or(value);
        Some((value.min(bound), value.max(bound)))
    };
    // A search that found no legal design rules nothing out.
    b.status == Status::Incomplete
        || interval(a).zip(interval(b)).is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
}

pub(super) fn is_whole(outcome: &Outcome) -> bool {
    outcome.verdict.status != Status::Incomplete && outcome.degraded.is_empty()
}

pub(super) fn is_answer(status: Status) -> bool {
    matches!(status, Status::Optimal | Status::Bounded | Status::Infeasible)
}

/// One seed's fleet, with its fault-free run to compare against.
pub struct Trial<'a> {
    pub(super) actors: &'a dyn ActorFactory,
    pub(super) topology: &'a Topology,
    pub(super) seed: u64,
    pub(super) reference: Reference,
}

impl<'a> Trial<'a> {
    /// Runs the fleet without faults.
    pub fn new(
        actors: &'a dyn ActorFactory,
        topology: &'a Topology,
        seed: u64,
    ) -> Result<Self, Failure> {
        Ok(Self { actors, topology, seed, reference: Reference::new(actors, topology, seed)? })
    }

    /// This seed's schedule: `base`, with random faults added.
    pub fn draw(&self, base: Schedule, one_step: bool) -> Schedule {
        let steps = if one_step { None } else { Some(self.reference.outcome.history.len() as u32) };
        let first_plan = self.reference.plans.first().filter(|_| self.reference.has_spare_links);
        let forest = first_plan.map(|plan| plan.links().collect());
        base.with_random_faults(self.topology, forest, steps, self.seed)
    }

    /// Simulates a schedule, and checks every promise.
    pub fn run(&self, schedule: &Schedule) -> Result<Outcome, Violation> {
        let Self { actors, topology, seed, ref reference } = *self;
        let mut checker = Checker::new(topology, reference.reads_all);
        let ran =
            timed::run(actors, topology, &schedule.faults, seed, &schedule.timing, &mut checker);
        checker.violation()?;
        let Conclusion { outcome, choices } =
            ran.map_err(|failure| Promise::Ends.broken(failure))?;
        let tie = checker.graph.compare(&outcome, (&reference.outcome, &reference.plans))?;
        reference.compare(&outcome, tie)?;
        let is_fixed = is_answer(outcome.verdict.status) && !reference.may_differ(&outcome, tie);
        let is_chosen = match tie {
            // There is no design, and agents may have been stopped while they narrowed the conflict.
            _ if outcome.verdict.status == Status::Infeasible => true,
            Some(_) => checker.graph.has_chosen(&choices),
            None => choices == reference.choices,
        };
        if is_fixed && !is_chosen {
            return Err(Promise::Truthful.broken("the agents chose another design"));
        }
        checker.check_whole_steps(&outcome)?;
        if is_whole(&reference.outcome) {
            checker.check_healing(schedule, &outcome)?;
        }
        checker.check_recovery(schedule, &outcome)?;
        Ok(outcome)
    }

    /// Cuts a schedule down until nothing more can go without the violation going too.
    pub fn shrink(&self, schedule: Schedule, violation: Violation) -> (Schedule, Violation) {
        shrink(schedule, violation, Schedule::simpler, |schedule| self.run(schedule))
    }
}

/// Takes simpler cases for as long as one of them breaks the same promise.
pub(super) fn shrink<T>(
    mut case: T,
    mut violation: Violation,
    simpler: impl Fn(&T) -> Vec<T>,
    run: impl Fn(&T) -> Result<Outcome, Violation>,
) -> (T, Violation) {
    let promise = violation.promise;
    let still_breaks = |smaller: T| {
        let violation = run(&smaller).err().filter(|violation| violation.promise == promise)?;
        Some((smaller, violation))
    };
    while let Some(smaller) = simpler(&case).into_iter().find_map(still_breaks) {
        (case, violation) = smaller;
    }
    (case, violation)
}
