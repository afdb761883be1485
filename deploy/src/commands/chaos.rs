//! `sepset chaos`: run a scenario under random faults, and check the promises.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use sepset_launch::shell_word;
use sepset_link::actor::Timing;
use sepset_link::fault::FaultKind;
use sepset_model::{Fired, Outcome, Status};
use sepset_scenario::{Fleet, Kinds, Refusal, Scenario, faults};
use sepset_study::chaos::{Breach, Promise, Schedule, Trial};
use sepset_trace::result::list_faults;

use crate::args::{ScenarioArgs, WaitArgs, duration};
use crate::exit::Exit;
use crate::terminal::{Printout, progress};

/// A fleet of real processes that outlasts its own waits this many times over has hung.
const HUNG: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// How many seeds to try, from --seed up
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Run real processes, and not the simulator. Faults last in proportion to --patience
    #[arg(long)]
    processes: bool,
    /// Draw nothing: check one run under the scenario's own faults
    #[arg(long, conflicts_with = "runs")]
    replay: bool,
    #[command(flatten)]
    waits: WaitArgs,
    /// The least time for a step [default: drawn]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pace: Option<Duration>,
}

/// What the runs that kept their promises came to.
#[derive(Default)]
struct Tally {
    whole: u64,
    degraded: u64,
    incomplete: u64,
    fired: Fired,
}

enum Stop {
    /// A seed, what it broke, and the command that shows it again.
    Broken(u64, Breach, String),
    Error(anyhow::Error),
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let scenario = args.scenario.read(kinds)?;
    let runs = if args.replay { 1 } else { args.runs };
    let first = args.scenario.seed;
    let last = first
        .checked_add(runs - 1)
        .ok_or_else(|| Refusal::new("the seeds run past the largest"))?;
    let bar = progress(runs, "runs");
    let tally = std::sync::Mutex::new(Tally::default());
    // The lowest seed that fails is reported, however the threads shared the work.
    let stop = (first..=last).into_par_iter().find_map_first(|seed| {
        let tried = try_seed(args, &scenario, seed).unwrap_or_else(|error| Err(Stop::Error(error)));
        bar.inc(1);
        tried.map(|outcome| tally.lock().expect("no holder panics").add(outcome)).err()
    });
    bar.finish_and_clear();
    let out = &mut Printout;
    match stop {
        Some(Stop::Error(error)) => return Err(error),
        Some(Stop::Broken(seed, breach, replay)) => {
            writeln!(out, "seed {seed}: {breach}\n\nTo replay it:\n  {replay}")?;
            return Ok(Exit::Failed);
        }
        None => {}
    }
    let Tally { whole, degraded, incomplete, fired } = tally.into_inner()?;

    writeln!(out, "Every promise held on seeds {first} to {last}.")?;
    writeln!(out, "runs    {whole} whole, {degraded} degraded, {incomplete} incomplete")?;
    writeln!(
        out,
        "faults  {}",
        if fired.is_empty() { "none".into() } else { list_faults(&fired) }
    )?;
    Ok(Exit::Done)
}

fn try_seed(args: &Args, scenario: &Scenario, seed: u64) -> Result<Result<Outcome, Stop>> {
    let fleet = scenario.fleet(seed)?;
    let trial = Trial::new(fleet.actors(), fleet.topology(), seed)
        .with_context(|| format!("seed {seed} fails without faults"))?;
    let timing = Timing { pace: args.pace.unwrap_or_default(), ..args.waits.timing() };
    let mut schedule = Schedule { faults: fleet.faults.clone(), timing };
    if !args.replay {
        schedule = trial.draw(schedule, scenario.is_one_step());
    }
    let tried = if args.processes {
        let ran = run_processes(&options(args, &fleet, &schedule), &schedule.timing)?;
        ran.and_then(|outcome| trial.compare(&outcome).map(|()| outcome))
            .map_err(|breach| (schedule, breach))
    } else {
        trial.run(&schedule).map_err(|breach| trial.shrink(schedule, breach))
    };
    Ok(tried.map_err(|(schedule, breach)| {
        let options = options(args, &fleet, &schedule);
        let words = ["sepset", "chaos", "--replay"]
            .into_iter()
            .chain(args.processes.then_some("--processes"));
        let words: Vec<_> =
            words.chain(options.iter().map(String::as_str)).map(shell_word).collect();
        Stop::Broken(seed, breach, words.join(" "))
    }))
}

/// The arguments with which `run` and `chaos --replay` meet exactly this schedule.
fn options(args: &Args, fleet: &Fleet, Schedule { faults, timing }: &Schedule) -> Vec<String> {
    let (best_effort, faults): (Vec<_>, Vec<_>) =
        faults.iter().partition(|fault| fault.kind == FaultKind::BestEffort);
    let faults: Vec<_> =
        faults.iter().map(|fault| faults::write(fault, &fleet.topology().agents)).collect();
    let mut scenario =
        ScenarioArgs { seed: fleet.seed, loss: None, outage: None, ..args.scenario.clone() };
    scenario.set.retain(|(key, _)| key != "faults" && key != "resend");
    if !best_effort.is_empty() || fleet.faults.iter().any(|f| f.kind == FaultKind::BestEffort) {
        scenario.set.push(("resend".into(), best_effort.is_empty().to_string()));
    }
    scenario.set.push(("faults".into(), serde_json::Value::from(faults).to_string()));
    let usual = Timing::default();
    let spans = [
        ("--deadline", timing.deadline),
        ("--pace", (timing.pace != usual.pace).then_some(timing.pace)),
        ("--patience", (timing.patience != usual.patience).then_some(timing.patience)),
        ("--gather", (timing.gather != usual.gather).then_some(timing.gather)),
    ];
    let spans = spans.into_iter().filter_map(|(flag, span)| {
        Some([flag.into(), humantime::format_duration(span?).to_string()])
    });
    scenario.words().into_iter().chain(spans.flatten()).collect()
}

fn run_processes(options: &[String], timing: &Timing) -> Result<Result<Outcome, Breach>> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command
        .args(["run", "--json", "--no-record"])
        .args(options)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let limit = (timing.gather + timing.patience) * HUNG;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // Every process of the fleet shares the launcher's standard error, which ends with the last.
    let Ok(output) =
        runtime.block_on(async { tokio::time::timeout(limit, command.output()).await })
    else {
        return Ok(Err(
            Promise::Ends.broken(format_args!("a process is still there after {limit:?}"))
        ));
    };
    let output = output?;
    let log = String::from_utf8_lossy(&output.stderr);
    let outcome: Option<Outcome> = serde_json::from_slice(&output.stdout).ok();
    Ok(outcome
        .filter(|_| log.lines().all(|line| line.starts_with("note: ")))
        .ok_or_else(|| Promise::Ends.broken(format_args!("{}: {}", output.status, log.trim()))))
}

impl Tally {
    fn add(&mut self, outcome: Outcome) {
        *match outcome.verdict.status {
            Status::Incomplete => &mut self.incomplete,
            _ if outcome.degraded.is_empty() => &mut self.whole,
            _ => &mut self.degraded,
        } += 1;
        for (name, times) in outcome.faults {
            *self.fired.entry(name).or_default() += times;
        }
    }
}
