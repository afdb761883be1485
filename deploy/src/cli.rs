//! The command line.

use std::io::{ErrorKind, Write};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use sepset_launch::{Error, WORKER_COMMAND};
use sepset_model::Failure;
use sepset_scenario::command::CommandError;
use sepset_scenario::{Kinds, Refusal};
use sepset_trace::folder::FolderError;
use tracing::Level;

use crate::commands::{
    cert, chaos, check, conform, deploy, diff, fault, gather, health, image, init, report, role,
    run, sweep, trace, verify, watch, worker,
};
use crate::exit::Exit;
use crate::terminal::{reserve_stdout, say};
use crate::{help, logging};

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
        "sepset run expedition.yaml --replay run --without 2",
    ])]
    Run(Box<run::Args>),
    /// Validate a scenario, and show its links and the memory it needs
    #[command(after_help = examples![
        "sepset check ebike.yaml",
        "sepset check problem.xml --dot | dot -Tsvg > tree.svg",
    ])]
    Check(check::Args),
    /// Compare settings over many seeds, in a table and in plots
    #[command(after_help = examples!["sepset sweep congestion.yaml --vary utility=btu,eeu --vary communication=0.1,0.5 --runs 25"])]
    Sweep(sweep::Args),
    /// Write a built-in example to edit
    #[command(after_help = examples![
        "sepset init",
        "sepset init ebike",
    ])]
    Init(init::Args),
    /// Inject a fault into a running fleet, or list a run's faults
    ///
    /// Each name is an agent's, or `coordinator`.
    #[command(after_help = examples![
        "sepset fault run cut a0 a1",
        "sepset fault run kill coordinator",
        "sepset fault run list",
    ])]
    Fault(fault::Args),
    /// Print a run's events in causal order, or each link's totals
    #[command(after_help = examples![
        "sepset trace run --step 3",
        "sepset trace run --link a0 a1 --kind drop,resend",
    ])]
    Trace(trace::Args),
    /// Show where two runs differ, and what that cost
    #[command(after_help = examples!["sepset diff calm stormy"])]
    Diff(diff::Args),
    /// Write a run as one page, report.html
    #[command(after_help = examples!["sepset report run"])]
    Report(report::Args),
    /// Serve a live report of a run on loopback
    #[command(after_help = examples!["sepset watch run --port 9464"])]
    Watch(watch::Args),
    /// Check a run's traces against its links, interfaces and result
    #[command(after_help = examples!["sepset verify run"])]
    Verify(verify::Args),
    /// Check the runtime's promises under random faults
    #[command(after_help = examples![
        "sepset chaos ebike.yaml --runs 10000",
        "sepset chaos ebike.yaml --processes --runs 20 --patience 500ms",
    ])]
    Chaos(chaos::Args),
    /// Test that a world and a policy keep the runtime's rules
    #[command(after_help = examples!["sepset conform radios.yaml --set steps=20"])]
    Conform(conform::Args),
    /// Write a Compose project or Kubernetes manifests for a scenario
    #[command(after_help = examples!["sepset deploy ebike.yaml --to compose --out fleet"])]
    Deploy(deploy::Args),
    /// Put together the result of a deployed fleet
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
    #[command(name = WORKER_COMMAND, hide = true)]
    Worker(worker::Args),
    /// Print a JSON Schema of scenarios, for your editor
    #[command(after_help = examples!["sepset schema > sepset.schema.json"])]
    Schema,
    /// Print a shell's completions
    #[command(after_help = examples!["sepset completions bash > ~/.local/share/bash-completion/completions/sepset"])]
    Completions { shell: Shell },
}

impl Command {
    /// Whether it calls a kind's code in this process, and prints only through `Printout`.
    fn runs_kinds(&self) -> bool {
        use Command::{Agent, Chaos, Check, Conform, Coordinator, Deploy, Run, Sweep};
        matches!(
            self,
            Run(_)
                | Sweep(_)
                | Check(_)
                | Conform(_)
                | Chaos(_)
                | Deploy(_)
                | Agent(_)
                | Coordinator(_)
        )
    }
}

/// Runs the `sepset` command line, with these kinds of scenario.
pub fn main(kinds: Kinds) -> Exit {
    // Laying out the help would slow the start of every agent, so it waits until clap has to print.
    let parsed = definition(&kinds).try_get_matches();
    let mut matches = parsed.unwrap_or_else(|_| help::by_task(definition(&kinds)).get_matches());
    let (name, arguments) = matches.subcommand().expect("a subcommand is required");
    if let Some(own) = kinds.commands().find(|own| (own.define)().get_name() == name) {
        logging::start(Level::WARN);
        return exit_code((own.run)(arguments).map(|()| Exit::Done).map_err(unbox));
    }
    let Cli { command } = Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|e| e.exit());
    logging::start(match &command {
        Command::Agent(role::AgentArgs { common: args, .. }) | Command::Coordinator(args) => {
            args.log_level()
        }
        _ => Level::WARN,
    });
    sepset_launch::role::allow_many_files();
    exit_code(dispatch(command, kinds))
}

fn dispatch(command: Command, kinds: Kinds) -> anyhow::Result<Exit> {
    if command.runs_kinds() {
        reserve_stdout()?;
    }
    match command {
        Command::Run(args) => run::main(&args, &kinds),
        Command::Sweep(args) => sweep::main(&args, &kinds),
        Command::Check(args) => check::main(&args, &kinds),
        Command::Init(args) => init::main(&args, &kinds),
        Command::Conform(args) => conform::main(&args, &kinds),
        Command::Chaos(args) => chaos::main(&args, &kinds),
        Command::Fault(args) => fault::main(&args),
        Command::Deploy(args) => deploy::main(&args, &kinds),
        Command::Gather(args) => gather::main(&args),
        Command::Image(args) => image::main(&args),
        Command::Health(args) => health::main(&args),
        Command::Cert(args) => cert::main(&args),
        Command::Agent(args) => role::agent(&args, &kinds),
        Command::Coordinator(args) => role::coordinator(&args, &kinds),
        Command::Worker(args) => worker::main(&args, &kinds),
        Command::Trace(args) => trace::main(&args),
        Command::Diff(args) => diff::main(&args),
        Command::Report(args) => report::main(&args, &kinds),
        Command::Watch(args) => watch::main(&args, &kinds),
        Command::Verify(args) => verify::main(&args),
        Command::Schema => print(format!("{:#}\n", kinds.schema()).as_bytes()),
        Command::Completions { shell } => {
            let mut script = vec![];
            clap_complete::generate(shell, &mut visible(&kinds), "sepset", &mut script);
            print(&script)
        }
    }
}

/// The built-in commands, and then the kinds' own.
fn definition(kinds: &Kinds) -> clap::Command {
    Cli::command().subcommands(kinds.commands().map(|own| (own.define)()))
}

/// Keeps the types that decide the exit code, which a box would hide.
pub(crate) fn unbox(error: CommandError) -> anyhow::Error {
    match error.downcast::<Refusal>().map_err(|error| error.downcast::<std::io::Error>()) {
        Ok(refusal) => (*refusal).into(),
        Err(Ok(error)) => (*error).into(),
        Err(Err(other)) => anyhow::Error::msg(other),
    }
}

fn exit_code(ended: anyhow::Result<Exit>) -> Exit {
    ended.unwrap_or_else(|error| report(&error))
}

/// The command line less its hidden subcommands, which completions would offer.
fn visible(kinds: &Kinds) -> clap::Command {
    let all = definition(kinds);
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
    let mut messages = vec![];
    for cause in error.chain() {
        messages.push(cause.to_string());
        // The messages of these include those of their sources.
        if cause.is::<Error>()
            || cause.is::<Refusal>()
            || cause.is::<Failure>()
            || cause.is::<FolderError>()
            || cause.is::<std::io::Error>()
        {
            break;
        }
    }
    say!("error: {}", messages.join(": "));
    let is_refusal = error.is::<Refusal>()
        || matches!(error.downcast_ref(), Some(Error::Refused(_)))
        || matches!(error.downcast_ref(), Some(FolderError::Refused(_)));
    if is_refusal { Exit::Refused } else { Exit::Failed }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// clap adds a subcommand's arguments late, and a doc comment on their struct would then
    /// replace its summary.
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

    /// The first words of the lines under each heading of a help page.
    fn sections(page: &str) -> Vec<(&str, Vec<&str>)> {
        let sections = page.split("\n\n").filter_map(|section| section.split_once(":\n"));
        let names = |lines| str::lines(lines).filter_map(|line| line.split_whitespace().next());
        sections.map(|(heading, lines)| (heading, names(lines).collect())).collect()
    }

    #[test]
    fn the_help_lists_every_visible_command_once() {
        let kinds = crate::Registry::built_in();
        let page = help::by_task(definition(&kinds)).render_help().to_string();
        // On a narrow terminal, summaries go on in lines with a deeper indent.
        let page: String = page.split_inclusive('\n').filter(|l| !l.starts_with("   ")).collect();
        let mut sections = sections(&page);
        sections.retain(|(heading, _)| !["Options", "Examples"].contains(heading));

        let mut listed: Vec<_> = sections.iter().flat_map(|(_, names)| names.clone()).collect();
        let visible = visible(&kinds);
        let mut expected: Vec<_> =
            visible.get_subcommands().map(clap::Command::get_name).chain(["help"]).collect();
        listed.sort_unstable();
        expected.sort_unstable();
        assert_eq!(listed, expected, "{page}");

        // A built-in command that has been given no task would be listed with these.
        let added: Vec<_> = kinds.commands().map(|own| (own.define)().to_string()).collect();
        assert!(sections.iter().any(|(_, names)| *names == added), "{page}");
    }

    #[test]
    fn an_option_that_would_do_nothing_is_refused() {
        for line in [
            "sepset agent --role a0 --out out --trace-world",
            "sepset agent --role a0 --out out --patience 1s",
            "sepset check --manifest manifest.yaml --algorithm dsa",
            "sepset check --manifest manifest.yaml --sealed",
        ] {
            let error = Cli::command().try_get_matches_from(line.split(' ')).unwrap_err();
            assert_eq!(error.kind(), clap::error::ErrorKind::ArgumentConflict, "{line}");
        }
    }

    #[test]
    fn every_help_page_has_examples_that_are_valid_commands() {
        let kinds = crate::Registry::built_in();
        let (whole, visible) = (definition(&kinds), visible(&kinds));
        let pages = visible.get_subcommands().chain([&whole]);
        let page = |page: &clap::Command| match page.get_after_help() {
            Some(examples) => format!("{examples}\n"),
            None => panic!("`{page}` has no example"),
        };
        let text: String = pages.map(page).collect();
        for example in text.lines().filter(|line| line.starts_with("  ")) {
            let words = example.split_whitespace().take_while(|word| !["|", ">"].contains(word));
            whole
                .clone()
                .try_get_matches_from(words)
                .unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
