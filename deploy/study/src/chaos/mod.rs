//! Random faults against the runtime's promises.

mod checker;
mod schedule;

use std::fmt::{
    Display, {self},
};
use std::time::Duration;

use checker::Checker;
pub use schedule::Schedule;
use sepset_link::actor::Timing;
use sepset_link::fault::{FaultKind, Links};
use sepset_model::{Failure, Outcome, Status, Topology};
use sepset_sim::timed::{
    ActorFactory, {self},
};
use sepset_supervisor::Conclusion;

/// What the runtime promises under any faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// No message leaves a link or an interface.
    Confined,
    /// No action applies twice.
    Once,
    /// A claimed answer is the fault-free one.
    Truthful,
    /// A step not counted as degraded had a consistent joint plan.
    Consistent,
    /// Every run ends, and no process fails.
    Ends,
    /// Once faults stop, full coordination returns.
    Recovers,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    /// Which one.
    pub promise: Promise,
    /// What was seen.
    pub evidence: String,
}

impl Promise {
    /// This promise, broken.
    pub fn broken(self, evidence: impl Display) -> Breach {
        Breach { promise: self, evidence: evidence.to_string() }
    }
}

impl Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let promise = match self.promise {
            Promise::Confined => "no message leaves a link or an interface",
            Promise::Once => "no action applies twice",
            Promise::Truthful => "a claimed answer is the fault-free one",
            Promise::Consistent => "a step not counted as degraded had a consistent joint plan",
            Promise::Ends => "every run ends",
            Promise::Recovers => "once faults stop, full coordination returns",
        };
        write!(f, "\"{promise}\" is broken: {}", self.evidence)
    }
}

/// One seed's fleet, with its fault-free run to compare against.
pub struct Trial<'a> {
    cast: &'a dyn ActorFactory,
    topology: &'a Topology,
    seed: u64,
    calm: Conclusion,
    /// Whether its policy waits for every message. If not, a late one proves nothing.
    reads_all: bool,
}

impl<'a> Trial<'a> {
    /// Runs the fleet without faults.
    pub fn new(
        cast: &'a dyn ActorFactory,
        topology: &'a Topology,
        seed: u64,
    ) -> Result<Self, Failure> {
        // Slow links change nothing, but show up a message that nobody waits for.
        let faults = vec![
            FaultKind::Delay(Duration::from_millis(10), Duration::ZERO, Links::PEERS).always(),
        ];
        let schedule = Schedule { faults, timing: Timing::default() };
        let mut checker = Checker::new(topology, true);
        let calm =
            timed::run(cast, topology, &schedule.faults, seed, &schedule.timing, &mut checker)?;
        Ok(Self { cast, topology, seed, calm, reads_all: !checker.saw_unread_envelopes() })
    }

    /// This seed's schedule: `base`, with random faults added.
    pub fn draw(&self, base: Schedule, one_step: bool) -> Schedule {
        let steps = if one_step { None } else { Some(self.calm.outcome.history.len() as u32) };
        base.with_random_faults(self.topology, steps, self.seed)
    }

    /// Simulates a schedule, and checks every promise.
    pub fn run(&self, schedule: &Schedule) -> Result<Outcome, Breach> {
        let Self { cast, topology, seed, .. } = *self;
        let mut checker = Checker::new(topology, self.reads_all);
        let ran =
            timed::run(cast, topology, &schedule.faults, seed, &schedule.timing, &mut checker);
        checker.breach()?;
        let Conclusion { outcome, choices } =
            ran.map_err(|failure| Promise::Ends.broken(failure))?;
        self.compare(&outcome)?;
        if is_answer(outcome.verdict.status) && choices != self.calm.choices {
            return Err(Promise::Truthful.broken("the agents chose another design"));
        }
        checker.check_whole_steps(&outcome)?;
        checker.check_recovery(schedule, &outcome)?;
        Ok(outcome)
    }

    /// Checks the promises that an outcome alone can break, which is all that real processes give.
    pub fn compare(&self, outcome: &Outcome) -> Result<(), Breach> {
        let (calm, verdict) = (&self.calm.outcome, &outcome.verdict);
        if is_answer(verdict.status)
            && (verdict.status, verdict.value) != (calm.verdict.status, calm.verdict.value)
        {
            let [claimed, truth] =
                [verdict, &calm.verdict].map(|v| format!("{} at {:?}", v.status, v.value));
            return Err(Promise::Truthful.broken(format_args!("{claimed}, where it is {truth}")));
        }
        // The last step of a run that was cut short may lack some of its rounds.
        let played = outcome.history.len()
            - usize::from(verdict.status == Status::Incomplete).min(outcome.history.len());
        let whole = outcome.degraded.first().map_or(played, |&first| played.min(first as usize));
        match (0..whole).find(|&step| calm.history.get(step) != Some(&outcome.history[step])) {
            Some(step) => Err(Promise::Consistent
                .broken(format_args!("step {step} went otherwise than without faults"))),
            None => Ok(()),
        }
    }

    /// Cuts a schedule down until nothing more can go without the breach going too.
    pub fn shrink(&self, mut schedule: Schedule, mut breach: Breach) -> (Schedule, Breach) {
        let still_breaks = |smaller: Schedule, promise| {
            let breach = self.run(&smaller).err().filter(|breach| breach.promise == promise)?;
            Some((smaller, breach))
        };
        while let Some(smaller) =
            schedule.simpler().into_iter().find_map(|s| still_breaks(s, breach.promise))
        {
            (schedule, breach) = smaller;
        }
        (schedule, breach)
    }
}

fn is_answer(status: Status) -> bool {
    matches!(status, Status::Optimal | Status::Bounded | Status::Infeasible)
}
