//! A sweep's folder.

use std::io;
use std::path::{Path, PathBuf};

use sepset_launch::Error;
use sepset_scenario::Refusal;
use sepset_trace::folder::{MANIFEST, at, replace, slug};

use super::SweepResult;
use super::journal::Journal;

/// Written last, so that it marks a sweep as finished.
const SUMMARY: &str = "summary.json";
const FILES: [&str; 4] = ["runs.csv", "value.svg", "curves.svg", SUMMARY];

/// The folder of the metrics' plots.
const METRICS: &str = "metric-plots";

pub(super) struct SweepFolder {
    pub path: PathBuf,
    pub journal: Journal,
    was_finished: bool,
}

impl SweepFolder {
    /// Opens a folder, and marks its sweep as unfinished.
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let mut files = FILES.iter().chain([&MANIFEST, &METRICS]).map(|name| path.join(name));
        if !Journal::is_in(&path)
            && let Some(taken) = files.find(|file| file.exists())
        {
            let refusal = Refusal::new("this was not written by a sweep, and would be overwritten");
            return Err(refusal.within(taken.display()).hint("give --out another folder").into());
        }
        let journal = Journal::open(&path)?;
        let was_finished = path.join(SUMMARY).exists();
        store(&path.join(SUMMARY), None)?;
        Ok(Self { path, journal, was_finished })
    }

    /// Opens the folder that is named after a sweep. Only an unfinished one's runs are kept.
    pub fn open_under(parent: &Path, fingerprint: u64) -> Result<Self, Error> {
        let mut folder = Self::open(parent.join(format!("sweep-{:08x}", fingerprint as u32)))?;
        if folder.was_finished {
            folder.journal.clear()?;
        }
        Ok(folder)
    }

    pub fn finish(
        self,
        result: &SweepResult,
        values: Option<String>,
        curves: Option<String>,
        metrics: &[(&str, String)],
    ) -> io::Result<()> {
        store_metrics(&self.path.join(METRICS), metrics)?;
        let summary = serde_json::to_string(&result.summaries)? + "\n";
        for (name, text) in FILES.iter().zip([Some(result.csv()), values, curves, Some(summary)]) {
            store(&self.path.join(name), text.as_deref())?;
        }
        Ok(())
    }
}

/// Writes each metric's plot, in place of those of an earlier sweep.
fn store_metrics(folder: &Path, plots: &[(&str, String)]) -> io::Result<()> {
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let file = entry?.path();
        if file.extension().is_some_and(|extension| extension == "svg") {
            store(&file, None)?;
        }
    }
    for (number, (name, plot)) in (1..).zip(plots) {
        std::fs::create_dir_all(folder).map_err(at(folder))?;
        // Two names may have one slug.
        store(&folder.join(format!("{number}-{}.svg", slug(name))), Some(plot))?;
    }
    Ok(())
}

/// Writes a file, or removes what an earlier sweep left under its name.
fn store(path: &Path, text: Option<&str>) -> io::Result<()> {
    match text {
        Some(text) => replace(path, text.as_bytes()),
        None if path.exists() => std::fs::remove_file(path).map_err(at(path)),
        None => Ok(()),
    }
}
