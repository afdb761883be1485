//! `sepset conform`: check a world and a policy against what the runtime asks of them.

use std::io::Write;

use anyhow::Result;
use sepset_scenario::Kinds;
use sepset_study::conform::{CHECKS, Subject};

use crate::args::ScenarioArgs;
use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let scenario = args.scenario.read(kinds)?;
    let entry = *kinds.find(scenario.kind())?;
    let mut subject = Subject::new(scenario, entry, args.scenario.seed);
    let out = &mut Printout;
    for (index, check) in CHECKS.iter().enumerate() {
        let result = check.apply(&mut subject);
        let mark = if result.is_ok() { "ok" } else { "FAILED" };
        writeln!(out, "{mark:8}{:12}{}", check.name, check.promise)?;
        if let Err(evidence) = result {
            writeln!(out, "\nseen    {evidence}\nfix     {}", check.fix)?;
            writeln!(out, "\nchecks not run: {}", CHECKS.len() - index - 1)?;
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::Done)
}
