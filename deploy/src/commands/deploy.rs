//! `sepset deploy`: write what a container engine needs to run a fleet by itself.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use sepset_launch::containers::compose::{Images, Project, Starter};
use sepset_launch::containers::image::Binary;
use sepset_launch::containers::kubernetes::{
    Manifests, {self},
};
use sepset_launch::containers::networks::Networks;
use sepset_launch::containers::{Deployment, docker, jaeger};
use sepset_launch::random_id;
use sepset_launch::role::RunSettings;
use sepset_launch::terminal::shell_word;
use sepset_model::Party;
use sepset_scenario::{Fleet, Kinds, Refusal, faults};
use sepset_trace::folder::{Manifest, RunFolder, claim};

use crate::args::{ScenarioArgs, TraceArgs, WaitArgs};
use crate::exit::Exit;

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
}

#[derive(ValueEnum, Clone, Copy)]
enum To {
    /// A project for `docker compose up`
    Compose,
    /// Manifests for `kubectl create`
    Kubernetes,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let fleet = args.scenario.read(kinds)?.fleet(args.scenario.seed)?;
    if let Some(fault) = fleet.faults.iter().find(|fault| fault.needs_launcher()) {
        let written = faults::write(fault, &fleet.topology().agents);
        let cause = format!("the fault {written} needs a launcher, and a deployed fleet has none");
        return Err(Refusal::new(cause)
            .hint("take it out, or use `sepset run --on compose`")
            .into());
    }
    let timing = args.waits.timing();
    let recording = Some(args.trace.recording(&fleet, &timing));
    let settings =
        RunSettings { run: random_id()?, timing, memory: args.scenario.memory.0, recording };
    let next = match args.to {
        To::Compose => compose(args, &fleet, settings)?,
        To::Kubernetes if args.jaeger => Err(Refusal::new("--jaeger is for --to compose"))?,
        To::Kubernetes => kubernetes(args, &fleet, settings)?,
    };
    println!("wrote {}. To run the fleet, in that folder:\n  {next}", args.out.display());
    Ok(Exit::Done)
}

/// Writes a Compose project, and returns the commands that run it.
fn compose(args: &Args, fleet: &Fleet, settings: RunSettings) -> Result<String> {
    let mut networks = Networks::plan(fleet.topology())?;
    if args.jaeger {
        // One for each agent, one for the coordinator, and one for Jaeger's page.
        networks.reserve(fleet.topology().agents.len() + 2);
    }
    claim(&args.out)?;
    let engine = docker::reach_engine();
    let images =
        Images::new(fleet, args.image.as_deref(), |binary: &Binary, base| match &engine {
            Ok(()) => binary.build(base),
            Err(error) => {
                let from =
                    base.map(|base| format!(" --from {}", shell_word(base))).unwrap_or_default();
                eprintln!(
                    "warning: an image is still to be built, with `sepset image{from}`: {error}"
                );
                Ok(binary.image(base))
            }
        })?;
    let project = Project::new(fleet, settings, networks, images, Starter::User, args.out.clone())?;
    begin_run_folder(args, &project.deployment)?;
    project.write()?;
    let page = args.jaeger.then(|| format!("\nJaeger is then at {}", jaeger::URL));
    Ok(format!("docker compose up{}", page.unwrap_or_default()))
}

/// Writes Kubernetes manifests, and returns the commands that run them.
fn kubernetes(args: &Args, fleet: &Fleet, mut settings: RunSettings) -> Result<String> {
    settings.timing.gather += kubernetes::START;
    let deployment = Deployment::new(fleet, settings);
    let image = args.image.as_deref().unwrap_or(concat!("sepset:", env!("CARGO_PKG_VERSION")));
    let manifests = Manifests::new(&deployment, image)?;
    claim(&args.out)?;
    begin_run_folder(args, &deployment)?;
    manifests.write(&args.out)?;
    let coordinator = deployment.container(Party::Coordinator);
    if args.image.is_none() {
        eprintln!("note: the nodes must have the image {image}; name another with --image");
    }
    Ok(format!("kubectl create -f secrets.yaml -f fleet.yaml\n  kubectl logs -f job/{coordinator}"))
}

fn begin_run_folder(args: &Args, deployment: &Deployment) -> Result<()> {
    let to = args.to.to_possible_value().expect("no engine is hidden");
    let Deployment { fleet, settings, .. } = deployment;
    let manifest = Manifest::new(&args.scenario.files[0], fleet, to.get_name(), settings.timing);
    RunFolder::create(Some(&args.out.join("run")), manifest).map(drop)
}
