//! `sepset run`: run a scenario once.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{ArgMatches, ValueEnum};
use sepset_launch::{BackEnd, Cancel, Error, Run, Update, shell_word};
use sepset_link::actor::Timing;
use sepset_model::Status;
use sepset_scenario::{Kinds, Refusal, Scenario};
use sepset_trace::folder::RunFolder;
use sepset_trace::result::RunResult;
use sepset_trace::serve::RunServer;

use crate::args::{ContainerArgs, ScenarioArgs, TraceArgs, WaitArgs, duration, wait};
use crate::exit::Exit;
use crate::help;
use crate::signals::quit_on_second_signal;
use crate::terminal::{Printout, Updates, say};

#[derive(clap::Args)]
// A cluster may have to add nodes, pull images and attach volumes.
#[command(mut_arg("gather", |gather| gather.default_value_if("on", "kubernetes", "10m")))]
pub struct Args {
    // First, because each later field takes its own values out.
    #[command(flatten)]
    matches: Matches,
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Run as processes, in the simulator or in containers [default: local, or sim for a replay]
    #[arg(long, value_name = "WHERE", value_enum)]
    on: Option<On>,
    /// Play the run in this folder again, with its seed and its faults
    #[arg(long, value_name = "RUN", conflicts_with_all = ["loss", "outage", "hold", "resume"])]
    #[arg(help_heading = help::REPEAT)]
    replay: Option<PathBuf>,
    /// Leave out a fault, by its kind or its number in `sepset fault RUN list`
    #[arg(long, value_name = "FAULT", requires = "replay", value_delimiter = ',')]
    #[arg(help_heading = help::REPEAT)]
    without: Vec<String>,
    /// Carry on the interrupted run in this folder
    #[arg(long, value_name = "RUN", conflicts_with_all = ["out", "no_record"])]
    #[arg(help_heading = help::REPEAT)]
    resume: Option<PathBuf>,
    /// Search a problem that is too wide for up to this long, such as 30s
    #[arg(long, value_name = "DURATION", value_parser = wait, help_heading = help::SEARCH)]
    time: Option<Duration>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The run folder [default: a new one under runs/]
    #[arg(long, value_name = "DIR", help_heading = help::RECORDING)]
    out: Option<PathBuf>,
    /// Leave no run folder
    #[arg(long, conflicts_with_all = ["out", "hold"], help_heading = help::RECORDING)]
    no_record: bool,
    #[command(flatten)]
    waits: WaitArgs,
    #[command(flatten)]
    trace: TraceArgs,
    /// The least time for a step, for watching
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = help::TIMING)]
    pace: Option<Duration>,
    /// Connect, then wait for `sepset fault RUN go`
    #[arg(long, help_heading = help::TIMING)]
    hold: bool,
    /// Serve Prometheus metrics at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS", conflicts_with = "no_record")]
    #[arg(help_heading = help::RECORDING)]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    containers: ContainerArgs,
}

/// The command line itself, which tells an option that was given from one that was left out.
struct Matches(ArgMatches);

impl clap::FromArgMatches for Matches {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

impl clap::Args for Matches {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

impl Args {
    fn is_given(&self, option: &str) -> bool {
        self.matches.0.value_source(option) == Some(ValueSource::CommandLine)
    }

    fn on(&self) -> On {
        self.on.unwrap_or(if self.replay.is_some() { On::Sim } else { On::Local })
    }

    fn timing(&self) -> Timing {
        Timing { pace: self.pace.unwrap_or_default(), hold: self.hold, ..self.waits.timing() }
    }
}

// With doc comments on the variants, clap would spread every option over three lines.
#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum On {
    Local,
    Sim,
    Compose,
    Kubernetes,
}

impl From<On> for BackEnd {
    fn from(on: On) -> Self {
        match on {
            On::Local => Self::Local,
            On::Sim => Self::Sim,
            On::Compose => Self::Compose,
            On::Kubernetes => Self::Kubernetes,
        }
    }
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if args.on() == On::Sim {
        crate::heap::prefer_huge_pages();
    }
    let mut input = args.scenario.input();
    input.limits.time = args.time;
    let scenario = input.read(kinds)?;
    let listen = |address| {
        TcpListener::bind(address).map_err(|error| Refusal::from_error(error).within("--metrics"))
    };
    let mut metrics = args.metrics.map(listen).transpose()?;
    let mut updates = Updates::of("run");
    let observer = move |update: Update| {
        updates.show(update.clone());
        if let Update::Folder(folder) = update
            && let Some(listener) = metrics.take()
            && let Err(error) = serve_metrics(&folder, listener)
        {
            tracing::warn!("metrics are not served: {error}");
        }
    };
    let resumed = args.resume.as_ref().map(RunFolder::open).transpose()?;
    let on = resumed.as_ref().map_or(BackEnd::from(args.on()).name(), |folder| &folder.manifest.on);
    if on == BackEnd::Sim.name() {
        quit_on_second_signal()?;
    }
    let run = match &resumed {
        Some(folder) => resume(args, &scenario, folder),
        None => begin(args, &scenario),
    };
    let mut run = run.trace(args.trace.options()).cluster(args.containers.cluster()?);
    if args.is_given("seed") {
        run = run.seed(args.scenario.seed);
    }
    if let Some(folder) = &args.replay {
        run = run.replay(folder, &args.without);
    }
    if let Some(image) = &args.containers.image {
        run = run.image(image);
    }
    let cancel = Cancel::on_signals()?;
    let ran = run.cancel(&cancel).observe(observer).run();
    // The result is printed even if the disk has no room for it.
    if let Err(Error::Unsaved { result, .. }) = &ran {
        print(args, &scenario, result)?;
    }
    let result = ran?;
    print(args, &scenario, &result)?;
    let is_unfinished = matches!(result.status, Status::Bounded | Status::Incomplete);
    if let Some(folder) = &result.run
        && cancel.is_cancelled()
        && is_unfinished
        && args.replay.is_none()
    {
        let folder = folder.to_string_lossy();
        say!("\nthe run was interrupted; `--resume {}` carries it on", shell_word(&folder));
    }
    // The process is about to end, and freeing a large problem piece by piece takes a while.
    // A foreign scenario must be dropped, which ends its programs and waits for them.
    if !scenario.is_foreign() {
        std::mem::forget(scenario);
    }
    Ok(result.status.into())
}

/// An option that is left out has the interrupted run's value, and not its usual one.
fn resume<'a>(args: &Args, scenario: &Scenario, folder: &RunFolder) -> Run<'a> {
    let (now, then) = (args.timing(), folder.manifest.timing);
    let run = Run::resume(scenario, folder).timing(Timing {
        patience: if args.is_given("patience") { now.patience } else { then.patience },
        gather: if args.is_given("gather") { now.gather } else { then.gather },
        deadline: now.deadline.or(then.deadline),
        ..now
    });
    if args.is_given("on") { run.on(args.on().into()) } else { run }
}

fn begin<'a>(args: &Args, scenario: &Scenario) -> Run<'a> {
    let run = Run::new(scenario).on(args.on().into()).timing(args.timing());
    match &args.out {
        Some(folder) => run.record(folder),
        None if args.no_record => run,
        None => run.record_under("runs"),
    }
}

fn print(args: &Args, scenario: &Scenario, result: &RunResult) -> Result<()> {
    let text = match args.json {
        true => serde_json::to_string(result)?,
        false => format!("{result}\n{}", scenario.explain(&result.outcome())),
    };
    Ok(writeln!(Printout, "{}", text.trim_end())?)
}

fn serve_metrics(folder: &Path, listener: TcpListener) -> Result<()> {
    let (address, server) = (listener.local_addr()?, RunServer::metrics(RunFolder::open(folder)?));
    std::thread::Builder::new().name("metrics".into()).spawn(move || {
        let Err(error) = server.serve(listener);
        tracing::warn!("metrics are no longer served: {error}");
    })?;
    say!("metrics: http://{address}/metrics");
    Ok(())
}
