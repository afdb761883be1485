//! `sepset sweep`: run every combination of some settings on many seeds.

use std::io::Write;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::Result;
use sepset_model::Status;
use sepset_scenario::command::key_and_value;
use sepset_scenario::{Document, Kinds};
use sepset_study::sweep::{Axis, Sweep};
use serde_json::Value;

use crate::args::{ScenarioArgs, WaitArgs};
use crate::exit::Exit;
use crate::help;
use crate::terminal::{Printout, Updates};

#[derive(clap::Args)]
pub struct Args {
    /// A key of the scenario, or `loss` or `outage`, with the YAML values to try
    #[arg(long, value_name = "KEY=A,B,…", value_parser = Axis::parse)]
    vary: Vec<Axis>,
    /// Runs for each combination, on the seeds S, S+1, …
    #[arg(long, value_name = "N", default_value_t = 25)]
    runs: usize,
    /// Compare a varied key's other values with this one, by a paired t-test
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    baseline: Vec<(String, String)>,
    /// The varied key to plot against [default: the numeric one with most values]
    #[arg(long, value_name = "KEY", help_heading = help::RECORDING)]
    against: Option<String>,
    /// The folder for the CSV and plots, whose runs are reused [default: runs/sweep-…]
    #[arg(long, value_name = "DIR", help_heading = help::RECORDING)]
    out: Option<PathBuf>,
    /// Leave no folder
    #[arg(long, conflicts_with = "out", help_heading = help::RECORDING)]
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
    let mut sweep = Sweep::new(args.scenario.input(), kinds)
        .seed(args.scenario.seed)
        .runs(args.runs)
        .timing(args.waits.timing());
    for axis in &args.vary {
        sweep = sweep.axis(axis.clone());
    }
    for (key, yaml) in &args.baseline {
        let value: Value = Document::parse("--baseline", yaml)?.root().read()?;
        sweep = sweep.baseline(key, value);
    }
    if let Some(key) = &args.against {
        sweep = sweep.against(key);
    }
    if let Some(threads) = args.threads {
        sweep = sweep.threads(threads.into());
    }
    sweep = match &args.out {
        Some(folder) => sweep.record(folder),
        None if args.no_record => sweep,
        None => sweep.record_under("runs"),
    };
    let mut updates = Updates::of("sweep");
    let result = sweep.observe(move |update| updates.show(update)).run()?;
    let text = match args.json {
        true => serde_json::to_string(&result.summaries)? + "\n",
        false => result.table(),
    };
    Printout.write_all(text.as_bytes())?;
    let has_failed = result.rows().any(|(_, run)| run.status == Status::Failed);
    Ok(if has_failed { Exit::Failed } else { Exit::Done })
}
