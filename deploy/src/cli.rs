//! The command line.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use sepset_scenario::{Refusal, Registry, SCHEMA};
use tracing::Level;

use crate::commands::{
    cert, chaos, check, conform, convert, deploy, fault, gather, health, image, init, measure,
    report, role, run, sweep, trace, verify, watch,
};
use crate::exit::Exit;
use crate::{heap, logging};

/// The end of a help page.
macro_rules! examples {
    ($($command:literal),* $(,)?) => { concat!("Examples:", $("\n  ", $command),*) };
}

/// Runs a fleet of agents that decide together, and share only their interface variables.
#[derive(Parser)]
#[command(name = "sepset", version)]
#[command(after_help = examples!["sepset init ebike", "sepset run ebike.yaml --out run", "sepset report run"])]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a scenario once, and print the result
    #[command(after_help = examples![
        "sepset run ebike.yaml",
        "sepset run expedition.yaml --set planner=route --seed 3 --outage 0.2",
        "sepset run problem.xml --on sim --json",
    ])]
    Run(run::Args),
    /// Validate a scenario, and show its links, their interfaces and the memory needed
    #[command(after_help = examples![
        "sepset check ebike.yaml",
        "sepset check problem.xml --dot | dot -Tsvg > tree.svg",
    ])]
    Check(check::Args),
    /// Run every combination of some settings on many seeds, and tabulate and plot the values
    #[command(after_help = examples!["sepset sweep congestion.yaml --vary utility=btu,eeu --vary communication=0.1,0.5 --runs 25"])]
    Sweep(sweep::Args),
    /// Measure the factoredness and learnability of each utility in a congestion game
    #[command(after_help = examples!["sepset measure congestion.yaml"])]
    Measure(measure::Args),
    /// Write a pyDCOP, XCSP or BIFXML problem as one native scenario
    #[command(after_help = examples!["sepset convert problem.xml --out problem.yaml"])]
    Convert(convert::Args),
    /// Write a built-in example to edit
    #[command(after_help = examples![
        "sepset init",
        "sepset init ebike",
    ])]
    Init(init::Args),
    /// Cut a link of a running fleet, or kill or pause a process
    ///
    /// Each name is an agent's, or `coordinator`.
    #[command(after_help = examples![
        "sepset fault run cut a0 a1",
        "sepset fault run kill coordinator",
    ])]
    Fault(fault::Args),
    /// Print a run's events in causal order, or each link's totals
    #[command(after_help = examples![
        "sepset trace run --step 3",
        "sepset trace run --link a0 a1 --kind drop,resend",
    ])]
    Trace(trace::Args),
    /// Write a run as one page, report.html
    #[command(after_help = examples!["sepset report run"])]
    Report(report::Args),
    /// Serve that page on loopback, live
    #[command(after_help = examples!["sepset watch run --port 9464"])]
    Watch(watch::Args),
    /// Check a run's traces against its links, their interfaces and its result
    #[command(after_help = examples!["sepset verify run"])]
    Verify(verify::Args),
    /// Run a scenario under random faults, and check the runtime's promises
    #[command(after_help = examples![
        "sepset chaos ebike.yaml --runs 10000",
        "sepset chaos ebike.yaml --processes --runs 20 --patience 500ms",
    ])]
    Chaos(chaos::Args),
    /// Test a scenario's world and policy against what the runtime asks of them
    #[command(after_help = examples!["sepset conform radios.yaml --set steps=20"])]
    Conform(conform::Args),
    /// Write a Compose project or Kubernetes manifests that run a scenario
    #[command(after_help = examples!["sepset deploy ebike.yaml --to compose --out fleet"])]
    Deploy(deploy::Args),
    /// Put together the result of a deployed fleet from its processes' output
    #[command(after_help = examples!["sepset gather fleet/run"])]
    Gather(gather::Args),
    /// Build a container image of this binary, with no registry
    #[command(after_help = examples!["sepset image --tag registry.example/sepset:0.1.0"])]
    Image(image::Args),
    /// Check that a deployed process answers
    #[command(after_help = examples!["sepset health fleet/roles/coordinator --address 127.0.0.1:7070"])]
    Health(health::Args),
    /// Make keys and certificates for separate parties
    #[command(after_help = examples![
        "sepset cert authority --keys broker",
        "sepset cert request motor",
        "sepset cert sign motor request.pem --keys broker > certificate.pem",
    ])]
    Cert(cert::Args),
    /// Play one agent of a fleet
    #[command(after_help = examples!["sepset agent --manifest manifest.yaml --name motor --subnet subnet.yaml"])]
    Agent(role::AgentArgs),
    /// Play the coordinator of a fleet
    #[command(after_help = examples!["sepset coordinator --manifest manifest.yaml"])]
    Coordinator(role::Args),
    /// Play whichever role a local launcher gives
    #[command(hide = true)]
    Launched(role::LaunchedArgs),
    /// Print a JSON Schema of scenarios, for your editor
    #[command(after_help = examples!["sepset schema > sepset.schema.json"])]
    Schema,
    /// Print a shell's completions
    #[command(after_help = examples!["sepset completions bash > ~/.local/share/bash-completion/completions/sepset"])]
    Completions { shell: Shell },
}

/// Runs the `sepset` command line, with these kinds of scenario.
pub fn main(registry: Registry) -> ExitCode {
    let Cli { command } = Cli::parse();
    logging::start(match &command {
        Command::Agent(role::AgentArgs { common: args, .. }) | Command::Coordinator(args) => {
            args.log_level()
        }
        _ => Level::WARN,
    });
    crate::role::allow_many_files();
    if !matches!(command, Command::Agent(_) | Command::Coordinator(_) | Command::Launched(_)) {
        heap::prepare();
    }
    let ended = match command {
        Command::Run(args) => run::main(&args, &registry),
        Command::Convert(args) => convert::main(args),
        Command::Sweep(args) => sweep::main(&args, &registry),
        Command::Measure(args) => measure::main(&args, &registry),
        Command::Check(args) => check::main(&args, &registry),
        Command::Init(args) => init::main(&args),
        Command::Conform(args) => conform::main(&args, &registry),
        Command::Chaos(args) => chaos::main(&args, &registry),
        Command::Fault(args) => fault::main(&args),
        Command::Deploy(args) => deploy::main(&args, &registry),
        Command::Gather(args) => gather::main(&args),
        Command::Image(args) => image::main(&args),
        Command::Health(args) => health::main(&args),
        Command::Cert(args) => cert::main(&args),
        Command::Agent(args) => role::agent(&args, &registry),
        Command::Coordinator(args) => role::coordinator(&args, &registry),
        Command::Launched(args) => role::launched(&args, &registry),
        Command::Trace(args) => trace::main(&args),
        Command::Report(args) => report::main(&args),
        Command::Watch(args) => watch::main(&args),
        Command::Verify(args) => verify::main(&args),
        Command::Schema => print(SCHEMA.as_bytes()),
        Command::Completions { shell } => {
            let mut script = vec![];
            clap_complete::generate(shell, &mut visible(), "sepset", &mut script);
            print(&script)
        }
    };
    ExitCode::from(ended.unwrap_or_else(|error| report(&error)) as u8)
}

/// The command line less its hidden subcommands, which completions would offer.
fn visible() -> clap::Command {
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    clap::Command::new("sepset").version(env!("CARGO_PKG_VERSION")).subcommands(shown)
}

fn print(text: &[u8]) -> anyhow::Result<Exit> {
    std::io::stdout().write_all(text)?;
    Ok(Exit::Done)
}

fn report(error: &anyhow::Error) -> Exit {
    // A reader that has seen enough, as `head` has, is no failure.
    if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) {
        return Exit::Done;
    }
    eprintln!("error: {error:#}");
    if error.is::<Refusal>() { Exit::Refused } else { Exit::Failed }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Arguments are built late, to start sooner, and a doc comment on their struct would win.
    #[test]
    fn each_subcommand_keeps_its_own_summary() {
        let summaries = |cli: &clap::Command| -> Vec<_> {
            let own = cli.get_subcommands().filter(|command| command.get_name() != "help");
            own.map(|command| command.get_about().map(ToString::to_string)).collect()
        };
        let mut built = Cli::command();
        built.build();
        assert_eq!(summaries(&built), summaries(&Cli::command()));
    }

    #[test]
    fn every_help_page_has_examples_that_are_valid_commands() {
        let (whole, visible) = (Cli::command(), visible());
        let pages = visible.get_subcommands().chain([&whole]);
        let page = |page: &clap::Command| match page.get_after_help() {
            Some(examples) => format!("{examples}\n"),
            None => panic!("`{page}` has no example"),
        };
        let text: String = pages.map(page).collect();
        for example in text.lines().filter(|line| line.starts_with("  ")) {
            let words = example.split_whitespace().take_while(|word| !["|", ">"].contains(word));
            Cli::try_parse_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
