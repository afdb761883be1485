//! `sepset chaos`: run a scenario under random faults, and check the promises.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use sepset_launch::shell_word;
use sepset_link::actor::Timing;
use sepset_link::fault::FaultKind;
use sepset_scenario::{Fleet, Kinds, Refusal, faults};
use sepset_study::chaos::{Chaos, Faults, Finding, Mode, Processes, Schedule, Tally};
use sepset_trace::result::list_faults;

use crate::args::{ScenarioArgs, WaitArgs, duration};
use crate::exit::Exit;
use crate::help;
use crate::terminal::{Printout, progress};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// How many seeds to try, from --seed up
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Run real processes, whose faults last in proportion to --patience
    #[arg(long)]
    processes: bool,
    /// Run as separate parties do, with late starts, edited models and damaged files
    #[arg(long)]
    no_launcher: bool,
    /// Check one run under the scenario's own faults, and draw none
    #[arg(long, conflicts_with_all = ["runs", "no_launcher"])]
    replay: bool,
    #[command(flatten)]
    waits: WaitArgs,
    /// The least time for a step [default: drawn from the seed]
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = help::TIMING)]
    pace: Option<Duration>,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let (runs, mode) = match (args.replay, args.no_launcher) {
        (true, _) => (1, Mode::Replay),
        (_, true) => (args.runs, Mode::NoLauncher),
        _ => (args.runs, Mode::Launcher),
    };
    let first = args.scenario.seed;
    let last = first
        .checked_add(runs - 1)
        .ok_or_else(|| Refusal::new("the seeds run past the largest"))?;
    let program = &std::env::current_exe()?;
    let arguments = &|fleet: &Fleet, schedule: &Schedule| scripted_words(args, fleet, schedule);
    let chaos = Chaos {
        scenario: &args.scenario.read(kinds)?,
        seeds: first..=last,
        timing: args.timing(),
        mode,
        processes: args.processes.then_some(Processes { program, arguments }),
    };
    let bar = progress(runs, "runs");
    let found = chaos.run(|| bar.inc(1));
    bar.finish_and_clear();
    match found? {
        Ok(Tally { whole, degraded, incomplete, fired }) => {
            let fired = if fired.is_empty() { "none".into() } else { list_faults(&fired) };
            writeln!(Printout, "Every promise held on seeds {first} to {last}.")?;
            writeln!(
                Printout,
                "runs    {whole} whole, {degraded} degraded, {incomplete} incomplete"
            )?;
            writeln!(Printout, "faults  {fired}")?;
            Ok(Exit::Done)
        }
        Err(finding) => show(args, &finding).map(|()| Exit::Failed),
    }
}

impl Args {
    fn timing(&self) -> Timing {
        Timing { pace: self.pace.unwrap_or_default(), ..self.waits.timing() }
    }
}

/// Prints what was broken, and the command that shows it again.
fn show(args: &Args, Finding { fleet, violation, faults }: &Finding) -> Result<()> {
    writeln!(Printout, "seed {}: {violation}", fleet.seed)?;
    let (command, options) = match faults {
        Faults::Scripted(schedule) => {
            ("sepset chaos --replay", scripted_words(args, fleet, schedule))
        }
        Faults::Unsupervised(timeline) => {
            write!(Printout, "{}", timeline.describe(&fleet.topology().agents))?;
            let scenario = ScenarioArgs { seed: fleet.seed, ..args.scenario.clone() };
            ("sepset chaos --no-launcher --runs 1", words(&scenario, &args.timing()))
        }
    };
    let processes = args.processes.then_some("--processes");
    let options: Vec<_> =
        processes.into_iter().chain(options.iter().map(String::as_str)).map(shell_word).collect();
    Ok(writeln!(Printout, "\nTo replay it:\n  {command} {}", options.join(" "))?)
}

/// The arguments with which `run` and `chaos --replay` meet exactly this schedule.
fn scripted_words(
    args: &Args,
    fleet: &Fleet,
    Schedule { faults, timing }: &Schedule,
) -> Vec<String> {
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
    words(&scenario, timing)
}

fn words(scenario: &ScenarioArgs, timing: &Timing) -> Vec<String> {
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
