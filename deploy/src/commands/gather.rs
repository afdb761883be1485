//! `sepset gather`: do for a deployed fleet what a launcher does when its run ends.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_launch::role::unsupervised::{
    Chosen, {self},
};
use sepset_launch::terminal::Printout;
use sepset_model::Party;
use sepset_trace::folder::{RESULT, RunFolder, read_json};
use sepset_trace::result::RunResult;
use serde_json::Value;

use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The folder `run` of a deployment whose fleet has ended
    run: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let mut result: RunResult = read_json(&folder.output(Party::Coordinator).join(RESULT))
        .map_err(|refusal| refusal.hint("the coordinator of a deployed fleet writes it when the run ends; `sepset run` needs no gathering"))?;
    result.run = Some(args.run.clone());
    if let Some(Value::Object(assignment)) = result.detail.get_mut("assignment") {
        for agent in 0..folder.manifest.topology.agents.len() {
            assignment.extend(Chosen::read(&folder.output(Party::Agent(agent)))?.assignment);
        }
    }
    folder.finish(&result, None)?;
    let text =
        if args.json { serde_json::to_string(&result)? } else { unsupervised::account(&result) };
    writeln!(Printout, "{}", text.trim_end())?;
    Ok(result.status.into())
}
