//! Checks every cell of a sweep, then shares its runs between threads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};

use sepset_launch::{Cancel, Error, Observer, Run, Update};
use sepset_link::actor::Timing;
use sepset_model::Status;
use sepset_scenario::{Fleet, Input, Kinds, Refusal, Scenario};
use serde_json::{Map, Value};

use super::SweepRun;
use super::grid::Grid;
use super::journal::Journal;

const MOST_RUNS: usize = 1_000_000;

type Build<'a> = dyn Fn(&Map<String, Value>) -> Result<Scenario, Refusal> + Send + 'a;

/// Where each cell's scenario comes from.
pub(super) enum Source<'a> {
    Input(Input, Kinds),
    Code(Box<Build<'a>>),
}

/// A sweep whose scenarios are all valid.
pub(super) struct Runner<'a> {
    grid: &'a Grid,
    cells: Vec<Cell>,
    seeds: RangeInclusive<u64>,
    timing: Timing,
}

struct Cell {
    scenario: Scenario,
    /// Changes with anything that could change a result, so that a stale run is never reused.
    fingerprint: u64,
    /// False where the scenario may change in ways that no fingerprint shows.
    is_reusable: bool,
}

struct Job {
    cell: usize,
    seed: u64,
    result: OnceLock<Result<SweepRun, Error>>,
}

impl<'a> Runner<'a> {
    /// Makes the scenario of each cell, so that bad input stops a sweep before any run.
    pub fn new(
        grid: &'a Grid,
        source: &Source,
        seed: u64,
        runs: usize,
        timing: Timing,
    ) -> Result<Self, Error> {
        if !(1..=MOST_RUNS).contains(&runs.saturating_mul(grid.cells())) {
            let cause = format!("a sweep has from 1 to {MOST_RUNS} runs over all its combinations");
            return Err(Refusal::new(cause).within("--runs").into());
        }
        let last = seed.checked_add(runs as u64 - 1);
        let last =
            last.ok_or_else(|| Refusal::new("the last seed would be too large").within("--seed"))?;
        let common = hash((build_hash()?, format!("{timing:?}")));
        let cells = match source {
            Source::Input(base, kinds) => {
                let files = base.open()?;
                let common = hash((common, &files));
                grid.try_each(|cell| {
                    let input = grid.input(cell, base)?;
                    let scenario = input.read_files(&files, kinds)?;
                    let options = Input { files: vec![], text: None, distribution: None, ..input };
                    let plan = plan_hash(&scenario.fleet(seed)?);
                    let fingerprint = hash((common, format!("{options:?}"), plan));
                    // A foreign program may have been edited since.
                    Ok(Cell { fingerprint, is_reusable: !scenario.is_foreign(), scenario })
                })
            }
            Source::Code(build) => grid.try_each(|cell| {
                let scenario = build(&grid.values(cell))?;
                let fingerprint = hash((common, plan_hash(&scenario.fleet(seed)?)));
                Ok(Cell { fingerprint, is_reusable: false, scenario })
            }),
        };
        let cells = cells?;
        if cells.iter().any(|cell| cell.scenario.limits().time.is_some()) {
            let refusal =
                Refusal::new("a sweep's runs follow from their seeds, and take no `time`");
            return Err(refusal.hint("set `rounds`").into());
        }
        Ok(Self { grid, cells, seeds: seed..=last, timing })
    }

    /// What a run's value stands for.
    pub fn value_label(&self) -> &'static str {
        self.cells[0].scenario.value_label()
    }

    /// A number that the same sweep has again, and another does not.
    pub fn fingerprint(&self) -> u64 {
        let cells: Vec<_> = self.cells.iter().map(|cell| cell.fingerprint).collect();
        hash((cells, &self.seeds))
    }

    /// The first of the scenarios' notes, since the combinations mostly have the same to say.
    pub fn note(&self) -> Option<String> {
        let cells = self.cells.iter().enumerate();
        let mut notes = cells.filter_map(|(index, cell)| Some((index, cell.scenario.note()?)));
        let (cell, note) = notes.next()?;
        Some(match (1 + notes.count(), self.cells.len()) {
            (_, 1) => note.to_string(),
            (some, all) => {
                format!("in {some} of {all} combinations, such as {}: {note}", self.grid.name(cell))
            }
        })
    }

    /// Each cell's runs in the order of their seeds. Those in the journal are not run again.
    pub fn run(
        &self,
        threads: usize,
        mut journal: Option<&mut Journal>,
        cancel: &Cancel,
        observer: &mut Observer,
    ) -> Result<Vec<Vec<SweepRun>>, Error> {
        let jobs = self.jobs(journal.as_deref_mut())?;
        let left: Vec<_> = jobs.iter().filter(|job| job.result.get().is_none()).collect();
        let (done, total) = (jobs.len() - left.len(), jobs.len());
        if done > 0 {
            observer(Update::Info(format!("resuming: {done} of {total} runs are done")));
        }
        observer(Update::Runs { done, total });
        let (next, journal) = (AtomicUsize::new(0), journal.as_deref());
        let progress = Mutex::new((done, observer));
        let work = || {
            while let Some(job) = left.get(next.fetch_add(1, Relaxed)) {
                let mut updates = vec![];
                if job.result.get_or_init(|| self.play(job, journal, cancel, &mut updates)).is_err()
                {
                    next.store(left.len(), Relaxed);
                    return;
                }
                let (done, observer) =
                    &mut *progress.lock().unwrap_or_else(PoisonError::into_inner);
                *done += 1;
                updates.push(Update::Runs { done: *done, total });
                updates.into_iter().for_each(observer);
            }
        };
        crate::on_threads(threads.min(self.most_at_once()).min(left.len()), work);
        let mut runs = vec![vec![]; self.cells.len()];
        for Job { cell, result, .. } in jobs {
            runs[cell].push(result.into_inner().expect("only jobs after an error are left out")?);
        }
        Ok(runs)
    }

    /// Seed by seed, so that slow cells are spread evenly and the time left is estimated well.
    fn jobs(&self, journal: Option<&mut Journal>) -> io::Result<Vec<Job>> {
        let mut kept = journal.map(Journal::read).transpose()?.unwrap_or_default();
        let mut jobs = vec![];
        for seed in self.seeds.clone() {
            for (cell, Cell { fingerprint, is_reusable, .. }) in self.cells.iter().enumerate() {
                let result = match kept.remove(&(*fingerprint, seed)) {
                    Some(run) if *is_reusable => Ok(run).into(),
                    _ => OnceLock::new(),
                };
                jobs.push(Job { cell, seed, result });
            }
        }
        Ok(jobs)
    }

    /// How many runs fit in memory.
    fn most_at_once(&self) -> usize {
        let fit =
            |Cell { scenario, .. }: &Cell| scenario.limits().memory / scenario.memory().max(1);
        let least = self.cells.iter().map(fit).min().unwrap_or(1);
        usize::try_from(least).unwrap_or(usize::MAX)
    }

    fn play(
        &self,
        &Job { cell, seed, .. }: &Job,
        journal: Option<&Journal>,
        cancel: &Cancel,
        updates: &mut Vec<Update>,
    ) -> Result<SweepRun, Error> {
        let Cell { scenario, fingerprint, .. } = &self.cells[cell];
        let about = || format!("with seed {seed} {}", self.grid.name(cell)).trim_end().to_owned();
        let result = match Run::new(scenario).seed(seed).timing(self.timing).cancel(cancel).run() {
            Err(Error::Refused(refusal)) => Err(refusal.about(about()).into()),
            Err(Error::Failed(failure)) => Err(failure.about(about()).into()),
            other => other,
        }?;
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        for (process, cause) in &result.failed_processes {
            updates.push(Update::Failure(format!("{}: {process} failed: {cause}", about())));
        }
        let run = SweepRun::new(&result);
        // A failed run is made again, in case its cause has been mended.
        if let Some(journal) = journal
            && run.status != Status::Failed
        {
            journal.record(*fingerprint, &run)?;
        }
        Ok(run)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Policies are compiled in, so another build may play differently.
fn build_hash() -> io::Result<u64> {
    let program = std::env::current_exe()?.metadata()?;
    Ok(hash((env!("CARGO_PKG_VERSION"), program.len(), program.modified()?)))
}

/// The parts and the faults stand for the files that a scenario names.
fn plan_hash(fleet: &Fleet) -> u64 {
    let parts = (0..fleet.topology().agents.len()).map(|agent| fleet.part(agent));
    let shared = hash((fleet.rules().get(), format!("{:?}", fleet.faults)));
    parts.fold(shared, |so_far, part| hash((so_far, part.get())))
}
