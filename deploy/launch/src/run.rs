//! One run of a scenario: its options, and all that comes before and after the fleet.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_model::Outcome;
use sepset_scenario::{Fleet, Refusal, Scenario};
use sepset_trace::folder::{Manifest, RunFolder};
use sepset_trace::result::RunResult;
use sepset_trace::{Lock, private};

use crate::error::Result;
use crate::launch::Launch;
use crate::options::{FleetOptions, fleet_setters};
use crate::replay::Replay;
use crate::resume::{Resume, Resumption, Start, record_identity};
use crate::role::RunSettings;
use crate::stop::Stop;
use crate::{Cancel, Cluster, Error, Observer, Update, Worker, compose, kubernetes, local, sim};

/// Where a fleet runs. A seed gives the same history on each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackEnd {
    /// In this process, on virtual time.
    #[default]
    Sim,
    /// A process for each agent and one for the coordinator, on loopback.
    Local,
    /// A container for each, and a network for each link.
    Compose,
    /// A pod for each, in the cluster of `kubectl`'s current context.
    Kubernetes,
}

impl BackEnd {
    const ALL: [Self; 4] = [Self::Sim, Self::Local, Self::Compose, Self::Kubernetes];

    /// Its name, as `--on` and a run's manifest have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Local => "local",
            Self::Compose => "compose",
            Self::Kubernetes => "kubernetes",
        }
    }
}

/// Where a run is recorded.
enum Record {
    Nowhere,
    In(PathBuf),
    Under(PathBuf),
    /// In the folder of an interrupted run, which this one carries on.
    Resumed(Box<RunFolder>),
}

/// A back end that has been found able to run the fleet.
enum Prepared {
    Sim,
    Local(Worker),
    Compose(Box<compose::Prepared>),
    Kubernetes(Box<kubernetes::Prepared>),
}

/// One run of a scenario.
///
/// Unless told otherwise it runs seed 0 in the simulator, and writes no file. It prints nothing
/// and installs no signal handler.
#[must_use = "nothing happens until `run` is called"]
pub struct Run<'a> {
    scenario: Scenario,
    options: FleetOptions,
    back_end: BackEnd,
    record: Record,
    /// The run to play again, and the faults to leave out of it.
    replay: Option<(PathBuf, Vec<String>)>,
    cancel: Cancel,
    observer: Observer<'a>,
}

impl<'a> Run<'a> {
    /// A run of this scenario.
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            scenario: scenario.clone(),
            options: FleetOptions::default(),
            back_end: BackEnd::default(),
            record: Record::Nowhere,
            replay: None,
            cancel: Cancel::new(),
            observer: Box::new(drop),
        }
    }

    /// A run that carries on an interrupted one of this scenario, in that one's folder.
    ///
    /// It has that run's seed, back end and waits, but neither its pace nor its hold. Another
    /// scenario, seed, back end or deadline is refused, and so is a run that is still going on.
    /// A run that has reached its end gives its result again.
    pub fn resume(scenario: &Scenario, folder: &RunFolder) -> Self {
        let Manifest { seed, timing, ref on, .. } = folder.manifest;
        let timing = Timing { pace: Duration::ZERO, hold: false, ..timing };
        Self {
            options: FleetOptions { seed: Some(seed), timing, ..FleetOptions::default() },
            back_end: BackEnd::ALL.into_iter().find(|it| it.name() == on).unwrap_or_default(),
            record: Record::Resumed(Box::new(folder.clone())),
            ..Self::new(scenario)
        }
    }

    fleet_setters!();

    /// Chooses where the fleet runs. Local processes and Compose need a [`Worker`].
    pub fn on(self, back_end: BackEnd) -> Self {
        Self { back_end, ..self }
    }

    /// Records the run in this folder, which must be new or empty.
    pub fn record(self, folder: impl Into<PathBuf>) -> Self {
        Self { record: Record::In(folder.into()), ..self }
    }

    /// Records the run in a new folder within this one, named by the time and the scenario.
    pub fn record_under(self, parent: impl Into<PathBuf>) -> Self {
        Self { record: Record::Under(parent.into()), ..self }
    }

    /// Plays the run in `folder` again in the simulator, with its seed and the faults that struck it.
    ///
    /// `without` leaves faults out, each by its number in [`RunFolder::faults`] or its kind's name.
    pub fn replay(self, folder: impl Into<PathBuf>, without: &[String]) -> Self {
        Self { replay: Some((folder.into(), without.to_vec())), ..self }
    }

    /// Has the run stop once this flag is set.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Has `observer` called with each [`Update`], on the thread that runs the fleet.
    pub fn observe(self, observer: impl FnMut(Update) + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Runs the fleet to its end, and leaves none of it running.
    ///
    /// It blocks, so in asynchronous code call it through `spawn_blocking` or the like.
    pub fn run(mut self) -> Result<RunResult, Error> {
        let observer = RefCell::new(std::mem::replace(&mut self.observer, Box::new(drop)));
        let notify = &|update| observer.borrow_mut()(update);
        if let Some(note) = self.scenario.note() {
            notify(Update::Note(note.to_string()));
        }
        let (fleet, replay) = self.plan()?;
        let seed = fleet.seed;
        let prepared = self.prepare(&fleet)?;
        let (folder, _lock) = self.open_folder(&fleet, replay.as_ref())?.unzip();
        let path = folder.as_ref().map(|folder| folder.path.clone());
        if let Some(path) = &path {
            notify(Update::Folder(path.clone()));
        }
        let resumption = match &self.record {
            Record::Resumed(folder) => {
                let (back_end, cancel) = (self.back_end, &self.cancel);
                let resume = Resume { folder, fleet: &fleet, back_end, cancel, notify };
                resume.prepare(&self.options.timing)?
            }
            _ => Resumption::Launch(Start::afresh()?),
        };
        let outcome = match resumption {
            Resumption::Launch(start) => {
                self.launch(fleet, replay.as_ref(), prepared, folder.as_ref(), &start, notify)?
            }
            Resumption::Ended(outcome) => *outcome,
        };
        let picture = folder.as_ref().and_then(|_| self.scenario.picture(&outcome));
        let mut result = RunResult::new(outcome, seed, path);
        if let Some(note) = replay.and_then(|replay| replay.complete(&mut result)) {
            notify(Update::Note(note));
        }
        match folder.map(|folder| folder.finish(&result, picture.as_deref())) {
            Some(Err(source)) => Err(Error::Unsaved { result: Box::new(result), source }),
            _ => Ok(result),
        }
    }

    fn plan(&self) -> Result<(Fleet, Option<Replay>)> {
        let Some((folder, without)) = &self.replay else {
            return Ok((self.scenario.fleet(self.options.seed.unwrap_or_default())?, None));
        };
        if self.back_end != BackEnd::Sim {
            return Err(Refusal::new("only the simulator can replay a run")
                .hint("leave out --on")
                .into());
        }
        let (fleet, replay) = Replay::plan(&self.scenario, folder, without)?;
        if let Some(seed) = self.options.seed.filter(|&seed| seed != fleet.seed) {
            let cause = format!("it had the seed {}, and not {seed}", fleet.seed);
            return Err(Refusal::new(cause)
                .within(folder.display())
                .hint("leave out --seed")
                .into());
        }
        Ok((fleet, Some(replay)))
    }

    /// Makes every check that could stop the run, before a run folder is made.
    fn prepare(&self, fleet: &Fleet) -> Result<Prepared> {
        let FleetOptions { timing, worker, image, cluster, .. } = &self.options;
        if image.is_some() && matches!(self.back_end, BackEnd::Sim | BackEnd::Local) {
            return Err(Refusal::new("--image is only for --on compose and --on kubernetes").into());
        }
        if *cluster != Cluster::new() && self.back_end != BackEnd::Kubernetes {
            return Err(Refusal::new(
                "--namespace, --storage-class and --pod are only for --on kubernetes",
            )
            .into());
        }
        if timing.hold && self.back_end == BackEnd::Sim {
            let refusal = Refusal::new("a simulated fleet cannot be held");
            return Err(refusal.hint("script its faults in the scenario").into());
        }
        if timing.hold && matches!(self.record, Record::Nowhere) {
            let refusal = Refusal::new("a fleet is let go through its run folder");
            return Err(refusal.hint("record the run, or do not hold it").into());
        }
        Ok(match self.back_end {
            BackEnd::Sim => Prepared::Sim,
            BackEnd::Local => {
                local::check_size(fleet.topology())?;
                Prepared::Local(Worker::or_this_program(worker.as_ref())?)
            }
            BackEnd::Compose => {
                let prepared = compose::prepare(fleet, image.as_deref(), worker.as_ref());
                Prepared::Compose(Box::new(prepared?))
            }
            BackEnd::Kubernetes => {
                let prepared = kubernetes::prepare(fleet, cluster, image.as_deref());
                Prepared::Kubernetes(Box::new(prepared?))
            }
        })
    }

    fn open_folder(
        &self,
        fleet: &Fleet,
        replay: Option<&Replay>,
    ) -> Result<Option<(RunFolder, Lock)>> {
        let manifest = || {
            let mut manifest = Manifest::new(
                self.scenario.name(),
                fleet,
                self.back_end.name(),
                self.options.timing,
            );
            manifest.is_replay = replay.is_some();
            manifest.replayed = replay.map(|replay| replay.unannounced.clone()).unwrap_or_default();
            manifest
        };
        let (folder, lock) = match &self.record {
            Record::Nowhere => return Ok(None),
            Record::Resumed(folder) => {
                return Ok(Some((*folder.clone(), Lock::take(&folder.path)?)));
            }
            Record::In(folder) => RunFolder::create(folder, manifest())?,
            Record::Under(parent) => RunFolder::create_under(parent, manifest())?,
        };
        record_identity(&folder, fleet)?;
        Ok(Some((folder, lock)))
    }

    fn launch(
        &self,
        fleet: Fleet,
        replay: Option<&Replay>,
        prepared: Prepared,
        folder: Option<&RunFolder>,
        start: &Start,
        notify: &dyn Fn(Update),
    ) -> Result<Outcome> {
        // A replay ends where its run did, unless it leaves faults out.
        let has_end = self.replay.as_ref().is_some_and(|(_, without)| without.is_empty());
        let time = self.scenario.limits().time.filter(|_| !has_end);
        let stop = Stop::new(&self.cancel, time, self.scenario.is_anytime());
        if self.back_end == BackEnd::Sim && folder.is_none() {
            return Ok(match replay {
                Some(replay) => {
                    fleet.replay(replay.script.clone(), &mut sim::Reporter::new(&stop, notify))?
                }
                None => sim::unrecorded(fleet, &self.options.timing, &stop, notify)?,
            });
        }
        // A real coordinator's journal is all that is left of a run that is stopped.
        let make_scratch = if self.back_end == BackEnd::Compose {
            compose::temporary_dir
        } else {
            private::temporary_dir
        };
        let scratch = folder.is_none().then(make_scratch).transpose()?;
        let scratch = scratch.as_ref().map(|scratch| scratch.path());
        let state: Option<&Path> = folder.map(|folder| &*folder.path).or(scratch);
        let settings = RunSettings {
            run: start.run.clone(),
            timing: self.options.timing,
            memory: self.scenario.limits().memory,
            recording: folder.map(|_| self.options.trace.recording(&fleet, &self.options.timing)),
        };
        let launch = Launch {
            fleet: &fleet,
            settings,
            folder,
            state,
            start,
            cancel: &self.cancel,
            stop,
            notify,
        };
        let mut outcome = match prepared {
            Prepared::Sim => {
                let folder = folder.expect("it is recorded");
                match replay {
                    Some(replay) => sim::replayed(&launch, folder, replay),
                    None => sim::recorded(&launch, folder),
                }
            }
            Prepared::Local(worker) => local::run(&launch, &worker),
            Prepared::Compose(prepared) => compose::run(&launch, *prepared),
            Prepared::Kubernetes(prepared) => kubernetes::run(&launch, *prepared),
        }?;
        for fault in &start.spent {
            *outcome.faults.entry(fault.name().into()).or_default() += 1;
        }
        Ok(outcome)
    }
}
