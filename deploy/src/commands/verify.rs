//! `sepset verify`: hold a run's traces to the rules.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_trace::folder::RunFolder;
use sepset_trace::verify::{Check, CheckStatus};
use serde_json::json;

use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,
    /// Print the verdict and every check as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let checks = RunFolder::open(&args.run)?.verify()?;
    let verdict = checks.iter().map(|check| check.verdict).max().unwrap_or_default();
    let text = match args.json {
        true => json!({ "verdict": verdict, "checks": checks }).to_string(),
        false => format!("{}\nverdict: {verdict}", checks.iter().map(lines).collect::<String>()),
    };
    writeln!(Printout, "{text}")?;
    Ok(match verdict {
        CheckStatus::Pass => Exit::Done,
        CheckStatus::Undetermined => Exit::Incomplete,
        CheckStatus::Fail => Exit::Failed,
    })
}

fn lines(Check { check, rule, verdict, findings, more }: &Check) -> String {
    let rest = (*more > 0).then(|| format!("and {more} more"));
    let findings = findings.iter().chain(&rest).map(|finding| format!("{:14}- {finding}\n", ""));
    format!("{:14}{check}: {rule}\n{}", verdict.to_string(), findings.collect::<String>())
}
