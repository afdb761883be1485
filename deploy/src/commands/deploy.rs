//! `sepset deploy`: write what a container engine needs to run a fleet by itself.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use sepset_launch::{Deploy, Target};
use sepset_scenario::Kinds;

use crate::args::{ClusterArgs, ScenarioArgs, TraceArgs, WaitArgs};
use crate::exit::Exit;
use crate::terminal::{Printout, Updates};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The engine
    #[arg(long, value_name = "ENGINE", value_enum)]
    to: To,
    /// A new folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The image that holds sepset [default: for Compose, one made from this binary; for
    /// Kubernetes, sepset:VERSION]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
    #[command(flatten)]
    waits: WaitArgs,
    #[command(flatten)]
    trace: TraceArgs,
    /// Add Jaeger to a Compose project, and have every process export its spans to it
    #[arg(long)]
    jaeger: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(ValueEnum, Clone, Copy)]
enum To {
    /// A project for `docker compose up`
    Compose,
    /// Manifests for `kubectl create`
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
        .cluster(args.cluster.cluster()?)
        .jaeger(args.jaeger);
    if let Some(image) = &args.image {
        deploy = deploy.image(image);
    }
    let mut updates = Updates::of("deployment");
    let commands = deploy.observe(move |update| updates.show(update)).write(&args.out)?;
    let (folder, commands) = (args.out.display(), commands.join("\n  "));
    writeln!(Printout, "wrote {folder}. To run the fleet, in that folder:\n  {commands}")?;
    Ok(Exit::Done)
}
