//! `sepset sweep`: run every combination of some settings on many seeds.

use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sepset_scenario::command::key_and_value;
use sepset_scenario::{Kinds, Refusal};
use sepset_study::sweep::{Axis, Grid, Journal, Plots, Summary, Sweep, csv, table};
use sepset_trace::folder::{MANIFEST, at, replace};

use crate::args::{ScenarioArgs, WaitArgs};
use crate::exit::Exit;

/// Written last, so that it marks a sweep as finished.
const SUMMARY: &str = "summary.json";
const FILES: [&str; 4] = ["runs.csv", "value.svg", "curves.svg", SUMMARY];

#[derive(clap::Args)]
pub struct Args {
    /// A key of the scenario, or `loss` or `outage`, with the YAML values to try
    #[arg(long, value_name = "KEY=A,B,…", value_parser = Axis::parse)]
    vary: Vec<Axis>,
    /// Runs for each combination, on the seeds S, S+1, …
    #[arg(long, value_name = "N", default_value_t = 25)]
    runs: usize,
    /// Compare the other values of a varied key with this one, by Welch's test
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    baseline: Vec<(String, String)>,
    /// The varied key to plot the value against [default: the numeric one with most values]
    #[arg(long, value_name = "KEY")]
    against: Option<String>,
    /// The folder for the CSV and the plots; runs already in it are reused [default: runs/sweep-…]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave no folder
    #[arg(long, conflicts_with = "out")]
    no_record: bool,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    /// How many runs go on at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    waits: WaitArgs,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let grid = Grid::new(args.vary.clone())?;
    let baseline = grid.baseline(&args.baseline).map_err(|refusal| refusal.within("--baseline"))?;
    let across = args.against.as_ref().map(|key| grid.axis(key)).transpose();
    let across = across.map_err(|refusal| refusal.within("--against"))?;
    let (input, seeds) = (args.scenario.input(), (args.scenario.seed, args.runs));
    let sweep = Sweep::new(grid, &input, seeds, args.waits.timing(), kinds)?;

    let own_folder = || format!("runs/sweep-{:08x}", sweep.fingerprint() as u32).into();
    let folder = args.out.clone().unwrap_or_else(own_folder);
    let mut journal = (!args.no_record).then(|| claim(&folder, args.out.is_none())).transpose()?;
    let threads = args.threads.map_or_else(rayon::current_num_threads, |n| n.get().into());
    let runs = sweep.run(threads, journal.as_mut())?;

    let summaries = Summary::all(&sweep.grid, &runs, &baseline);
    let json = serde_json::to_string(&summaries)? + "\n";
    if journal.is_some() {
        let plots = Plots::new(&sweep.grid, across);
        let values = plots.values(&summaries, sweep.scenario().value_label())?;
        let curves = plots.curves(&summaries, &runs)?;
        let texts = [Some(csv(&sweep.grid, &runs)?), values, curves, Some(json.clone())];
        for (name, text) in FILES.iter().zip(texts) {
            store(&folder.join(name), text.as_deref())?;
        }
    }
    let text = if args.json { json } else { table(&sweep.grid, &summaries) };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(Exit::Done)
}

/// Opens a folder for this sweep. One that the sweep named itself is only resumed if unfinished.
fn claim(folder: &Path, unnamed: bool) -> Result<Journal> {
    let mut taken =
        FILES.iter().chain([&MANIFEST]).map(|name| folder.join(name)).filter(|path| path.exists());
    if let Some(path) = taken.next().filter(|_| !Journal::is_in(folder)) {
        let refusal = Refusal::new("this was not written by a sweep, and would be overwritten");
        return Err(refusal.within(path.display()).hint("give --out another folder").into());
    }
    let mut journal = Journal::open(folder)?;
    eprintln!("sweep folder: {}", folder.display());
    if unnamed && folder.join(SUMMARY).exists() {
        journal.clear()?;
    }
    store(&folder.join(SUMMARY), None)?;
    Ok(journal)
}

/// Writes a file, or removes what an earlier sweep left under its name.
fn store(path: &Path, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => replace(path, text.as_bytes())?,
        None if path.exists() => std::fs::remove_file(path).map_err(at(path))?,
        None => {}
    }
    Ok(())
}
