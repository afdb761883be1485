//! A sweep's options, and its result.

use std::num::NonZero;
use std::path::PathBuf;

use sepset_launch::{Cancel, Error, Observer, Update};
use sepset_link::actor::Timing;
use sepset_scenario::{Input, Kinds, Refusal, Scenario};
use serde_json::{Map, Value};

use super::folder::SweepFolder;
use super::grid::Grid;
use super::plots::Plots;
use super::runner::{Runner, Source};
use super::{Axis, Summary, SweepRun, tables};

/// Where a sweep is recorded.
enum Record {
    Nowhere,
    In(PathBuf),
    Under(PathBuf),
}

/// Every combination of some settings, on many seeds, in the simulator.
///
/// Unless told otherwise it makes 25 runs of each from seed 0, on all cores, and writes no file.
/// It prints nothing and installs no signal handler.
#[must_use = "nothing happens until `run` is called"]
pub struct Sweep<'a> {
    source: Source<'a>,
    axes: Vec<Axis>,
    seed: u64,
    runs: usize,
    baseline: Vec<(String, Value)>,
    against: Option<String>,
    timing: Timing,
    threads: Option<NonZero<usize>>,
    record: Record,
    cancel: Cancel,
    observer: Observer<'a>,
}

impl<'a> Sweep<'a> {
    /// A sweep that reads `input` once for each combination, with the varied keys overridden.
    pub fn new(input: Input, kinds: &Kinds) -> Self {
        Self::of(Source::Input(input, kinds.clone()))
    }

    /// A sweep that has `build` make the scenario of each combination, from its keys and values.
    ///
    /// Nothing shows whether such a scenario has changed, so no run in a folder is reused.
    pub fn from_fn(
        build: impl Fn(&Map<String, Value>) -> Result<Scenario, Refusal> + Send + 'a,
    ) -> Self {
        Self::of(Source::Code(Box::new(build)))
    }

    fn of(source: Source<'a>) -> Self {
        Self {
            source,
            axes: vec![],
            seed: 0,
            runs: 25,
            baseline: vec![],
            against: None,
            timing: Timing::default(),
            threads: None,
            record: Record::Nowhere,
            cancel: Cancel::new(),
            observer: Box::new(drop),
        }
    }

    /// Tries each of these values for a key of the scenario, or for `loss` or `outage`.
    pub fn vary(self, key: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.axis(Axis::new(key, values))
    }

    /// As [`vary`](Self::vary), for values that were read from text.
    pub fn axis(mut self, axis: Axis) -> Self {
        self.axes.push(axis);
        self
    }

    /// Sets the first seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how many runs each combination has, on successive seeds.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// Compares the other values of a varied key with this one, seed by seed.
    pub fn baseline(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.baseline.push((key.into(), value.into()));
        self
    }

    /// Chooses the varied key that a recorded sweep plots the value against.
    pub fn against(self, key: &str) -> Self {
        Self { against: Some(key.into()), ..self }
    }

    /// Sets how long each fleet waits for things, in virtual time.
    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Sets how many runs go on at once, at most. No result depends on it.
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Writes the runs and the plots to this folder, and reuses the runs that it holds.
    pub fn record(self, folder: impl Into<PathBuf>) -> Self {
        Self { record: Record::In(folder.into()), ..self }
    }

    /// Writes them to a folder within this one, which the same sweep resumes if it is unfinished.
    pub fn record_under(self, parent: impl Into<PathBuf>) -> Self {
        Self { record: Record::Under(parent.into()), ..self }
    }

    /// Has the sweep end with [`Error::Cancelled`] once this flag is set. Its folder keeps the
    /// runs that had finished.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Has `observer` called with each [`Update`], on any of the sweep's threads.
    pub fn observe(self, observer: impl FnMut(Update) + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Validates every combination, and then makes all the runs.
    pub fn run(mut self) -> Result<SweepResult, Error> {
        let grid = Grid::new(self.axes)?;
        let baseline = grid.baseline(&self.baseline).map_err(|r| r.within("--baseline"))?;
        let across = self.against.map(|key| grid.axis(&key)).transpose();
        let across = across.map_err(|refusal| refusal.within("--against"))?;
        let runner = Runner::new(&grid, &self.source, self.seed, self.runs, self.timing)?;
        if let Some(note) = runner.note() {
            (self.observer)(Update::Note(note));
        }
        let mut folder = match self.record {
            Record::Nowhere => None,
            Record::In(path) => Some(SweepFolder::open(path)?),
            Record::Under(parent) => Some(SweepFolder::open_under(&parent, runner.fingerprint())?),
        };
        if let Some(folder) = &folder {
            (self.observer)(Update::Folder(folder.path.clone()));
        }
        let cores = || std::thread::available_parallelism().ok();
        let threads = self.threads.or_else(cores).map_or(1, NonZero::get);
        let journal = folder.as_mut().map(|folder| &mut folder.journal);
        let runs = runner.run(threads, journal, &self.cancel, &mut self.observer)?;

        let (summaries, value_label) =
            (Summary::all(&grid, &runs, &baseline), runner.value_label());
        let path = folder.as_ref().map(|folder| folder.path.clone());
        let result = SweepResult { summaries, runs, folder: path, grid };
        if let Some(folder) = folder {
            let mut plots = Plots::new(&result.grid, across);
            let values = plots.values(&result.summaries, value_label)?;
            let curves = plots.curves(&result.summaries, &result.runs)?;
            let metrics = plots.metrics(&result.summaries, &result.runs)?;
            plots.notes.into_iter().map(Update::Note).for_each(&mut self.observer);
            folder.finish(&result, values, curves, &metrics)?;
        }
        Ok(result)
    }
}

/// What a sweep found. Combinations come in order, with the last varied key changing fastest.
#[derive(Debug)]
pub struct SweepResult {
    /// What each combination's runs come to.
    pub summaries: Vec<Summary>,
    /// Each combination's runs, in the order of their seeds.
    pub runs: Vec<Vec<SweepRun>>,
    /// The sweep's folder, if it was recorded.
    pub folder: Option<PathBuf>,
    grid: Grid,
}

impl SweepResult {
    /// Every run, with the varied keys and their values.
    pub fn rows(&self) -> impl Iterator<Item = (&Map<String, Value>, &SweepRun)> {
        let cells = self.summaries.iter().zip(&self.runs);
        cells.flat_map(|(summary, runs)| runs.iter().map(|run| (&summary.settings, run)))
    }

    /// The summaries as a table, as `sepset sweep` prints it.
    pub fn table(&self) -> String {
        tables::table(&self.grid, &self.summaries)
    }

    /// Every run as a line of CSV, as `runs.csv` has it.
    pub fn csv(&self) -> String {
        tables::csv(&self.grid, &self.runs).expect("text can be written to memory")
    }
}
