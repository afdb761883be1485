//! `sepset agent` and `sepset coordinator`: play one role of a fleet.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use sepset_launch::role::{DeployedRole, SeparateParty};
use sepset_link::actor::{Ending, Timing};
use sepset_scenario::command::MEMORY;
use sepset_scenario::{Document, Joining, Kinds, Limits};
use tracing::Level;

use crate::args::{TraceArgs, name, wait};
use crate::exit::Exit;
use crate::help;
use crate::terminal::Printout;

// The options of `sepset coordinator`, which `sepset agent` has too.
#[derive(clap::Args)]
pub struct Args {
    /// The public manifest of separate parties
    #[arg(long, value_name = "FILE", group = "source", required_unless_present = "role")]
    #[arg(help_heading = help::PARTIES)]
    manifest: Option<PathBuf>,
    /// Play the role in this folder, which `sepset deploy` wrote
    #[arg(long, value_name = "DIR", group = "source", requires = "out")]
    #[arg(conflicts_with_all = ["keys", "gather", "patience", "memory"])]
    #[arg(conflicts_with_all = ["trace_budget", "trace_tables", "trace_world"])]
    role: Option<PathBuf>,
    /// The folder with key.pem, certificate.pem and authority.pem
    #[arg(long, value_name = "DIR", default_value = ".", help_heading = help::PARTIES)]
    keys: PathBuf,
    /// Where results and state go [default: under runs/, by the manifest's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where to listen [default: the address in the manifest; for --role, port 7070 of every address]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Wait this long for the other parties to start
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "1h")]
    #[arg(help_heading = help::TIMING)]
    gather: Duration,
    /// Give up on a peer that is silent for this long
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "10s")]
    #[arg(help_heading = help::TIMING)]
    patience: Duration,
    /// Memory for tables
    #[arg(long, value_name = "SIZE", default_value = MEMORY, help_heading = help::PARTIES)]
    memory: ByteSize,
    #[command(flatten)]
    trace: TraceArgs,
    /// Take a launcher's orders from this folder, and report to it
    #[arg(long, value_name = "DIR", requires = "role", hide = true)]
    orders: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct AgentArgs {
    /// This party's name in the manifest
    #[arg(long, value_parser = name, required_unless_present = "role", conflicts_with = "role")]
    #[arg(help_heading = help::PARTIES)]
    name: Option<String>,
    /// This party's own subnet, as YAML, JSON or BIFXML
    #[arg(long, value_name = "FILE", conflicts_with = "role", help_heading = help::PARTIES)]
    #[arg(required_unless_present = "role")]
    subnet: Option<PathBuf>,
    #[command(flatten)]
    pub common: Args,
}

impl Args {
    /// A launcher reports its processes' progress. A process without one logs its own.
    pub fn log_level(&self) -> Level {
        if self.orders.is_some() { Level::WARN } else { Level::INFO }
    }
}

pub fn agent(AgentArgs { name, subnet, common }: &AgentArgs, kinds: &Kinds) -> Result<Exit> {
    main(common, name.as_deref().zip(subnet.as_deref()), kinds)
}

pub fn coordinator(args: &Args, kinds: &Kinds) -> Result<Exit> {
    main(args, None, kinds)
}

fn main(args: &Args, own: Option<(&str, &Path)>, kinds: &Kinds) -> Result<Exit> {
    match (&args.manifest, &args.role, &args.out) {
        (Some(manifest), ..) => party(args, manifest, own, kinds),
        (_, Some(folder), Some(output)) => deployed(args, folder, output, kinds),
        _ => unreachable!("the parser asks for a manifest, or for a role and an output"),
    }
}

fn deployed(args: &Args, folder: &Path, output: &Path, kinds: &Kinds) -> Result<Exit> {
    let (listen, orders) = (args.listen.as_deref(), args.orders.as_deref());
    let ending = DeployedRole { folder, output, listen, orders }.play(kinds, Printout)?;
    Ok(match ending {
        // A container engine restarts whatever fails, and a restart cannot change a verdict.
        Ending::Finished(_) => Exit::Done,
        ending => Exit::from(&ending),
    })
}

fn party(args: &Args, manifest: &Path, own: Option<(&str, &Path)>, kinds: &Kinds) -> Result<Exit> {
    let limits = Limits { memory: args.memory.0, ..Limits::default() };
    let party = SeparateParty {
        joining: Joining { manifest: &Document::read(manifest)?, own, limits },
        keys: &args.keys,
        output: args.out.as_deref(),
        listen: args.listen.as_deref(),
        timing: Timing { gather: args.gather, patience: args.patience, ..Timing::default() },
        trace: args.trace.options(),
    };
    let (ending, said) = party.play(kinds, Printout)?;
    if let (Some(_), Ending::Finished(status)) = (own, &ending) {
        writeln!(Printout, "{}", format!("status    {status}\n{said}").trim_end())?;
    }
    Ok(Exit::from(&ending))
}
