//! `sepset run`: run a scenario once.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use sepset_launch::role::RunSettings;
use sepset_launch::terminal::Printout;
use sepset_launch::{Launch, compose};
use sepset_link::actor::Timing;
use sepset_link::fault::Fault;
use sepset_model::Outcome;
use sepset_scenario::{Fleet, Kinds, Refusal};
use sepset_trace::folder::{Manifest, RunFolder};
use sepset_trace::result::RunResult;
use sepset_trace::serve::RunServer;

use crate::args::{ScenarioArgs, TraceArgs, WaitArgs, duration};
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Where the fleet runs
    #[arg(long, value_name = "WHERE", value_enum, default_value_t = On::Local)]
    on: On,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The run folder [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave no run folder
    #[arg(long, conflicts_with_all = ["out", "hold"])]
    no_record: bool,
    #[command(flatten)]
    waits: WaitArgs,
    #[command(flatten)]
    trace: TraceArgs,
    /// The least time for a step, for watching
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pace: Option<Duration>,
    /// Connect, then wait for `sepset fault RUN go`
    #[arg(long)]
    hold: bool,
    /// Serve Prometheus metrics at this address while the run lasts, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS", conflicts_with = "no_record")]
    metrics: Option<SocketAddr>,
    /// For --on compose, the image that holds sepset [default: one made from this binary]
    #[arg(long, value_name = "IMAGE")]
    image: Option<String>,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum On {
    /// A process for each agent and one for the coordinator, on loopback
    Local,
    /// One process, on virtual time
    Sim,
    /// A container for each, and a network for each link
    Compose,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let scenario = args.scenario.read(kinds)?;
    let fleet = scenario.fleet(args.scenario.seed)?;
    let timing =
        Timing { pace: args.pace.unwrap_or_default(), hold: args.hold, ..args.waits.timing() };
    let mut containers = None;
    match args.on {
        On::Compose => containers = Some(compose::prepare(&fleet, args.image.as_deref())?),
        _ if args.image.is_some() => Err(Refusal::new("--image is only for --on compose"))?,
        On::Local => sepset_launch::local::admit(fleet.topology())?,
        On::Sim if args.hold => Err(Refusal::new("a simulated fleet cannot be held")
            .hint("script its faults in the scenario"))?,
        On::Sim => {}
    }
    let listen = |address| {
        TcpListener::bind(address).map_err(|error| Refusal::new(error).within("--metrics"))
    };
    let scraped = args.metrics.map(listen).transpose()?;
    let folder = (!args.no_record).then(|| create_folder(args, &fleet, timing)).transpose()?;
    folder.as_ref().zip(scraped).map_or(Ok(()), |(folder, at)| serve_metrics(folder, at))?;
    let outcome = launch(args, fleet, timing, folder.as_ref(), containers)?;

    let explanation = (!args.json).then(|| scenario.explain(&outcome));
    let picture = folder.as_ref().and_then(|_| scenario.picture(&outcome));
    let result = RunResult::new(
        outcome,
        args.scenario.seed,
        folder.as_ref().map(|folder| folder.path.clone()),
    );
    // The result is printed even if the disk has no room for it.
    let stored = folder.map_or(Ok(()), |folder| folder.finish(&result, picture.as_deref()));
    let text = match explanation {
        Some(explanation) => format!("{result}\n{explanation}"),
        None => serde_json::to_string(&result)?,
    };
    let printed = writeln!(Printout, "{}", text.trim_end());
    stored?;
    printed?;
    // The process is about to end, and freeing a large problem piece by piece takes a while.
    std::mem::forget(scenario);
    Ok(result.status.into())
}

fn create_folder(args: &Args, fleet: &Fleet, timing: Timing) -> Result<RunFolder> {
    let on = args.on.to_possible_value().expect("no back end is hidden");
    let manifest = Manifest::new(&args.scenario.files[0], fleet, on.get_name(), timing);
    let folder = RunFolder::create(args.out.as_deref(), manifest)?;
    eprintln!("run folder: {}", folder.path.display());
    Ok(folder)
}

fn serve_metrics(folder: &RunFolder, listener: TcpListener) -> Result<()> {
    eprintln!("metrics: http://{}/metrics", listener.local_addr()?);
    let server = RunServer::metrics(RunFolder::open(&folder.path)?);
    std::thread::Builder::new().name("metrics".into()).spawn(move || {
        let Err(error) = server.serve(listener);
        tracing::warn!("metrics are no longer served: {error:#}");
    })?;
    Ok(())
}

fn launch(
    args: &Args,
    fleet: Fleet,
    timing: Timing,
    folder: Option<&RunFolder>,
    containers: Option<compose::Prepared>,
) -> Result<Outcome> {
    if args.on == On::Sim && folder.is_none() {
        return Ok(fleet.simulate(&timing)?);
    }
    // A container, or a process that is to be restarted, needs somewhere to keep its state.
    let keeps = containers.is_some() || fleet.faults.iter().any(Fault::needs_launcher);
    let scratch = (keeps && folder.is_none()).then(tempfile::tempdir).transpose()?;
    let state =
        folder.map(|folder| &*folder.path).or(scratch.as_ref().map(|scratch| scratch.path()));
    let recording = folder.map(|_| args.trace.recording(&fleet, &timing));
    let settings = RunSettings {
        run: sepset_launch::random_id()?,
        timing,
        memory: args.scenario.memory.0,
        recording,
    };
    let launch = Launch { fleet: &fleet, settings, folder, state };
    match containers {
        Some(prepared) => compose::run(&launch, prepared),
        None if args.on == On::Sim => sepset_launch::sim::run(&launch),
        None => sepset_launch::local::run(&launch),
    }
}
