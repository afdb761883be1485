//! `sepset fault`: do something to a running fleet.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use sepset_launch::fault_server::{self, Request};
use sepset_link::fault::{Fault, FaultKind};
use sepset_scenario::{Refusal, faults};
use sepset_supervisor::Command;
use sepset_trace::folder::RunFolder;

use crate::exit::Exit;
use crate::terminal::Printout;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder, which `sepset run` names as it starts
    run: PathBuf,
    #[command(subcommand)]
    action: Action,
}

// Each name is an agent's, or `coordinator`.
#[derive(clap::Subcommand)]
enum Action {
    /// Stop the link between A and B from carrying anything
    Cut { a: String, b: String },
    /// Mend that link
    Heal { a: String, b: String },
    /// End A's process without warning
    Kill { a: String },
    /// Start A again, from its last checkpoint
    Restart { a: String },
    /// Freeze A's process
    Pause { a: String },
    /// Let A go on
    Resume { a: String },
    /// Add any fault that a scenario can state, such as 'loss: 0.3, for: 5 steps'
    Add { fault: String },
    /// End every fault that was added
    Clear,
    /// Number the faults that have struck the run, also once it has ended
    List,
    /// Start a fleet that was run with --hold
    Go,
}

pub fn main(args: &Args) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let topology = &folder.manifest.topology;
    let party = |name: &str| faults::party(name, topology);
    let link = |a, b| faults::link([party(a)?, party(b)?], topology);
    let request = match &args.action {
        Action::Cut { a, b } => Request::Command(Command::Cut(link(a, b)?)),
        Action::Heal { a, b } => Request::Command(Command::Heal(link(a, b)?)),
        Action::Kill { a } => Request::Command(Command::Kill(party(a)?)),
        Action::Restart { a } => Request::Command(Command::Restart(party(a)?)),
        Action::Pause { a } => Request::Command(Command::Pause(party(a)?)),
        Action::Resume { a } => Request::Command(Command::Resume(party(a)?)),
        Action::Add { fault } => Request::Add(addable(faults::parse(fault, topology)?)?),
        Action::Clear => Request::Clear,
        Action::List => {
            write!(Printout, "{}", folder.faults()?.table())?;
            return Ok(Exit::Done);
        }
        Action::Go => Request::Go,
    };
    fault_server::ask(&args.run, request)?;
    Ok(Exit::Done)
}

fn addable(fault: Fault) -> Result<Fault, Refusal> {
    match fault.kind {
        FaultKind::Think(..) => Err(Refusal::new("`think` is only for the simulator")
            .hint("real agents take the time that they take; `pause` holds one up")),
        _ => Ok(fault),
    }
}
