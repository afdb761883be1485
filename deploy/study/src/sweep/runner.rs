//! Checks every cell of a sweep, then shares its runs between threads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use sepset_launch::terminal::progress;
use sepset_link::actor::Timing;
use sepset_scenario::{Fleet, Input, Kinds, Refusal, Scenario};

use super::run::Run;
use super::{Grid, Journal};

const MOST_RUNS: usize = 1_000_000;

/// A sweep whose scenarios are all valid.
pub struct Sweep {
    pub grid: Grid,
    cells: Vec<Cell>,
    seeds: RangeInclusive<u64>,
    /// For each cell.
    runs: usize,
    timing: Timing,
    /// How many runs fit in memory at once.
    room: usize,
}

struct Cell {
    scenario: Scenario,
    fingerprint: u64,
}

impl Sweep {
    /// Reads the scenario with each cell's settings, so that bad input stops it before any run.
    pub fn new(
        grid: Grid,
        base: &Input,
        (seed, runs): (u64, usize),
        timing: Timing,
        kinds: &Kinds,
    ) -> Result<Self> {
        if !(1..=MOST_RUNS).contains(&runs.saturating_mul(grid.cells())) {
            let cause = format!("a sweep has from 1 to {MOST_RUNS} runs over all its combinations");
            return Err(Refusal::new(cause).within("--runs").into());
        }
        let last = seed.checked_add(runs as u64 - 1);
        let last =
            last.ok_or_else(|| Refusal::new("the last seed would be too large").within("--seed"))?;
        let files = base.open()?;
        let common = common_hash(&files, &timing)?;
        let read = |cell| -> Result<Cell> {
            let input = grid.input(cell, base)?;
            let scenario = input.read_files(&files, kinds)?;
            Ok(Cell { fingerprint: fingerprint(common, input, &scenario.fleet(seed)?), scenario })
        };
        let about = |cell| match grid.axes.is_empty() {
            true => read(cell),
            false => read(cell).with_context(|| format!("with {}", grid.name(cell))),
        };
        let cells: Vec<Cell> = (0..grid.cells()).map(about).collect::<Result<_>>()?;
        print_note(&grid, &cells);
        let largest = cells.iter().map(|cell| cell.scenario.memory()).fold(1, u64::max);
        let room = usize::try_from(base.limits.memory / largest).unwrap_or(usize::MAX).max(1);
        Ok(Self { grid, cells, seeds: seed..=last, runs, timing, room })
    }

    /// The first cell's scenario.
    pub fn scenario(&self) -> &Scenario {
        &self.cells[0].scenario
    }

    /// A number that the same sweep has again, and another does not.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.cells.iter().for_each(|cell| cell.fingerprint.hash(&mut hasher));
        self.seeds.hash(&mut hasher);
        hasher.finish()
    }

    /// Each cell's runs in the order of their seeds. Those in the journal are not run again.
    pub fn run(&self, threads: usize, mut journal: Option<&mut Journal>) -> Result<Vec<Vec<Run>>> {
        let mut kept =
            journal.as_mut().map(|journal| journal.read()).transpose()?.unwrap_or_default();
        // Seed by seed, so that slow cells are spread evenly and the time left is estimated well.
        let jobs =
            self.seeds.clone().flat_map(|seed| (0..self.cells.len()).map(move |c| (c, seed)));
        let with_result = |(cell, seed): (usize, u64)| {
            let Cell { scenario, fingerprint } = &self.cells[cell];
            // A foreign program may have been edited since, which no fingerprint shows.
            let run = kept.remove(&(*fingerprint, seed)).filter(|_| !scenario.is_foreign());
            (cell, seed, run.map_or_else(OnceLock::new, |run| Ok(run).into()))
        };
        let jobs: Vec<(usize, u64, OnceLock<Result<Run>>)> = jobs.map(with_result).collect();
        let left: Vec<_> = jobs.iter().filter(|(.., result)| result.get().is_none()).collect();
        if left.len() < jobs.len() {
            eprintln!("resuming: {} of {} runs are done", jobs.len() - left.len(), jobs.len());
        }
        let (bar, next, journal) =
            (progress(left.len() as u64, "runs"), AtomicUsize::new(0), journal.as_deref());
        let work = || {
            while let Some((cell, seed, result)) = left.get(next.fetch_add(1, Relaxed)) {
                if result.get_or_init(|| self.play(*cell, *seed, journal)).is_err() {
                    next.store(left.len(), Relaxed);
                }
                bar.inc(1);
            }
        };
        // Not rayon's: a thread that waits inside one large solve would start another run.
        std::thread::scope(|scope| {
            for _ in 0..threads.min(self.room).min(left.len()) {
                scope.spawn(work);
            }
        });
        bar.finish_and_clear();
        let mut runs: Vec<_> = self.cells.iter().map(|_| Vec::with_capacity(self.runs)).collect();
        for (cell, _, result) in jobs {
            runs[cell].push(result.into_inner().expect("only jobs after a failure are left out")?);
        }
        Ok(runs)
    }

    fn play(&self, cell: usize, seed: u64, journal: Option<&Journal>) -> Result<Run> {
        let Cell { scenario, fingerprint } = &self.cells[cell];
        let simulate = || anyhow::Ok(scenario.fleet(seed)?.simulate(&self.timing)?);
        let about = || format!("with seed {seed} {}", self.grid.name(cell)).trim_end().to_owned();
        let outcome = simulate().with_context(about)?;
        for failure in outcome.missing.iter().filter(|missing| missing.contains(" failed: ")) {
            tracing::warn!("{}: {failure}", about());
        }
        let run = Run::new(seed, &outcome);
        journal.map_or(Ok(()), |journal| journal.record(*fingerprint, &run))?;
        Ok(run)
    }
}

/// Only the first, since the combinations mostly have the same to say.
fn print_note(grid: &Grid, cells: &[Cell]) {
    let mut notes =
        cells.iter().enumerate().filter_map(|(i, cell)| Some((i, cell.scenario.note()?)));
    let Some((cell, note)) = notes.next() else { return };
    match (1 + notes.count(), cells.len()) {
        (_, 1) => eprintln!("note: {note}"),
        (some, all) => {
            eprintln!("note: in {some} of {all} combinations, such as {}: {note}", grid.name(cell))
        }
    }
}

/// What all the cells' fingerprints start from.
fn common_hash(files: &impl Hash, timing: &Timing) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    // Policies are compiled in, so another build may play differently.
    let program = std::env::current_exe()?.metadata()?;
    (program.len(), program.modified()?, files, format!("{timing:?}")).hash(&mut hasher);
    Ok(hasher.finish())
}

/// Changes with anything that could change a result, so that a stale run is never reused.
fn fingerprint(common: u64, input: Input, fleet: &Fleet) -> u64 {
    let mut hasher = DefaultHasher::new();
    let options = Input { files: vec![], distribution: None, ..input };
    (common, format!("{options:?}")).hash(&mut hasher);
    // The parts stand for the files that the scenario names.
    fleet.rules().get().hash(&mut hasher);
    (0..fleet.topology().agents.len()).for_each(|agent| fleet.part(agent).get().hash(&mut hasher));
    hasher.finish()
}
