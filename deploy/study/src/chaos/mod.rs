//! Random faults against the runtime's promises.

mod checker;
mod graph;
mod processes;
mod promise;
mod schedule;
mod trial;
pub mod unsupervised;

use std::ops::RangeInclusive;
use std::sync::Mutex;

pub use processes::Processes;
pub use promise::{Promise, Violation};
pub use schedule::Schedule;
use sepset_launch::Error;
use sepset_link::actor::Timing;
use sepset_model::{Failure, Fired, Outcome, Status};
use sepset_scenario::{Fleet, Scenario};
pub use trial::Trial;
use unsupervised::{Timeline, UnsupervisedTrial};

/// A search for a seed whose faults break a promise.
pub struct Chaos<'a> {
    /// The scenario. Its own faults are kept.
    pub scenario: &'a Scenario,
    /// The seeds to try.
    pub seeds: RangeInclusive<u64>,
    /// How the fleet waits. A deadline or a pace may be drawn where it has none.
    pub timing: Timing,
    /// Which faults are drawn.
    pub mode: Mode,
    /// How to start real processes, unless the simulator is to be used.
    pub processes: Option<Processes<'a>>,
}

/// Which faults a [`Chaos`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// None: the scenario's own faults are checked.
    Replay,
    /// Those that a scenario can script, under a launcher.
    Launcher,
    /// Those of separate parties and deployed fleets, which have no launcher.
    NoLauncher,
}

/// What the runs that kept their promises came to.
#[derive(Debug, Default)]
pub struct Tally {
    /// Runs with no degraded step.
    pub whole: u64,
    /// Runs that ended with some.
    pub degraded: u64,
    /// Runs that gave no result.
    pub incomplete: u64,
    /// How often each kind of fault fired.
    pub fired: Fired,
}

/// A seed that broke a promise.
pub struct Finding {
    /// The fleet of that seed.
    pub fleet: Fleet,
    /// What it broke.
    pub violation: Violation,
    /// Its faults. The simulator cuts them down to those that matter.
    pub faults: Faults,
}

/// The faults of one run.
pub enum Faults {
    /// Under a launcher.
    Scripted(Schedule),
    /// With none.
    Unsupervised(Timeline),
}

/// How one seed went.
type Tried = Result<Result<Outcome, Box<Finding>>, Error>;

impl Chaos<'_> {
    /// Tries the seeds on every core, calling `on_run` after each. The lowest that fails is found,
    /// however the threads share the work.
    pub fn run(&self, on_run: impl Fn() + Sync) -> Result<Result<Tally, Box<Finding>>, Error> {
        let shared = Mutex::new((self.seeds.clone(), Tally::default(), vec![]));
        let lock = || shared.lock().expect("no holder panics");
        let next_seed = || {
            let (seeds, _, failed) = &mut *lock();
            if failed.is_empty() { seeds.next() } else { None }
        };
        let work = || {
            while let Some(seed) = next_seed() {
                match self.try_seed(seed) {
                    Ok(Ok(outcome)) => lock().1.add(outcome),
                    Ok(Err(finding)) => lock().2.push((seed, Ok(finding))),
                    Err(error) => lock().2.push((seed, Err(error))),
                }
                on_run();
            }
        };
        crate::on_threads(std::thread::available_parallelism().map_or(1, usize::from), work);
        let (_, tally, failed) = shared.into_inner().expect("no holder panics");
        match failed.into_iter().min_by_key(|&(seed, _)| seed) {
            Some((_, failure)) => failure.map(Err),
            None => Ok(Ok(tally)),
        }
    }

    fn try_seed(&self, seed: u64) -> Tried {
        let fleet = self.scenario.fleet(seed)?;
        let trial = Trial::new(fleet.actors(), fleet.topology(), seed).map_err(|failure| {
            Failure::new(format_args!("seed {seed} fails without faults: {failure}"))
        })?;
        let mut schedule = Schedule { faults: fleet.faults.clone(), timing: self.timing };
        if self.mode != Mode::Replay {
            schedule = trial.draw(schedule, self.scenario.is_one_step());
        }
        let tried = match self.mode {
            Mode::NoLauncher => self.try_unsupervised(&fleet, &trial, schedule)?,
            Mode::Replay | Mode::Launcher => self.try_scripted(&fleet, &trial, schedule)?,
        };
        Ok(tried.map_err(|(faults, violation)| Box::new(Finding { fleet, violation, faults })))
    }

    fn try_scripted(
        &self,
        fleet: &Fleet,
        trial: &Trial,
        schedule: Schedule,
    ) -> Result<Result<Outcome, (Faults, Violation)>, Error> {
        let tried = match &self.processes {
            Some(processes) => {
                let ran = processes.launch(fleet, &schedule)?;
                let tie = trial.reference.first_possible_tie(&schedule);
                let checked = ran
                    .and_then(|outcome| trial.reference.compare(&outcome, tie).map(|()| outcome));
                checked.map_err(|violation| (schedule, violation))
            }
            None => trial.run(&schedule).map_err(|violation| trial.shrink(schedule, violation)),
        };
        Ok(tried.map_err(|(schedule, violation)| (Faults::Scripted(schedule), violation)))
    }

    fn try_unsupervised(
        &self,
        fleet: &Fleet,
        trial: &Trial,
        schedule: Schedule,
    ) -> Result<Result<Outcome, (Faults, Violation)>, Error> {
        let edited = fleet.edited();
        let trial = UnsupervisedTrial::new(
            trial,
            edited.as_ref().map(Fleet::actors),
            self.scenario.is_one_step(),
        );
        let timeline = trial.draw(schedule);
        let tried = match &self.processes {
            Some(processes) => {
                let models = [fleet, edited.as_ref().unwrap_or(fleet)];
                let memory = self.scenario.limits().memory;
                let ran = trial.run_processes(processes.program, models, memory, &timeline)?;
                ran.map_err(|violation| (timeline, violation))
            }
            None => trial.run(&timeline).map_err(|violation| trial.shrink(timeline, violation)),
        };
        Ok(tried.map_err(|(timeline, violation)| (Faults::Unsupervised(timeline), violation)))
    }
}

impl Tally {
    fn add(&mut self, outcome: Outcome) {
        *match outcome.verdict.status {
            Status::Incomplete => &mut self.incomplete,
            _ if outcome.degraded.is_empty() => &mut self.whole,
            _ => &mut self.degraded,
        } += 1;
        for (name, times) in outcome.faults {
            *self.fired.entry(name).or_default() += times;
        }
    }
}
