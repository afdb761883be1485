//! `sepset deploy`: write what a container engine needs to run a fleet by itself.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use sepset_launch::{Deploy, Target};
use sepset_scenario::Kinds;

use crate::args::{ContainerArgs, ScenarioArgs, TraceArgs, WaitArgs};
use crate::exit::Exit;
use crate::help;
use crate::terminal::{Printout, Updates};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Write for `docker compose up`, or for `kubectl create`
    #[arg(long, value_name = "ENGINE", value_enum)]
    to: To,
    /// A new folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    waits: WaitArgs,
    #[command(flatten)]
    trace: TraceArgs,
    /// Add Jaeger to a Compose project, to collect every process's spans
    #[arg(long, help_heading = help::CONTAINERS)]
    jaeger: bool,
    #[command(flatten)]
    containers: ContainerArgs,
}

#[derive(ValueEnum, Clone, Copy)]
enum To {
    Compose,
    Kubernetes,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let target = match args.to {
        To::Compose => Target::Compose,
        To::Kubernetes => Target::Kubernetes,
    };
    let mut deploy = Deploy::new(&args.scenario.input().read(kinds)?, target)
        .seed(args.scenario.seed)
        .timing(args.waits.timing())
        .trace(args.trace.options())
        .cluster(args.containers.cluster()?)
        .jaeger(args.jaeger);
    if let Some(image) = &args.containers.image {
        deploy = deploy.image(image);
    }
    let mut updates = Updates::of("deployment");
    let commands = deploy.observe(move |update| updates.show(update)).write(&args.out)?;
    let (folder, commands) = (args.out.display(), commands.join("\n  "));
    writeln!(Printout, "wrote {folder}. To run the fleet, in that folder:\n  {commands}")?;
    Ok(Exit::Done)
}
