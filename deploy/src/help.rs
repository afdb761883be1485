//! The headings under which `--help` lists commands and options.

use clap::Command;

pub const SCENARIO: &str = "Scenario";
pub const FAULTS: &str = "Faults";
pub const DESIGN: &str = "Design problems";
pub const SEARCH: &str = "Memory and search";
pub const POLICIES: &str = "Trained policies";
pub const REPEAT: &str = "Replay and resume";
pub const RECORDING: &str = "Recording";
pub const TIMING: &str = "Timing";
pub const CONTAINERS: &str = "Containers";
pub const KUBERNETES: &str = "Kubernetes";
pub const PARTIES: &str = "Separate parties";
pub const FILTERS: &str = "Filters";

/// The built-in commands, by task.
const TASKS: [(&str, &[&str]); 7] = [
    ("Write and check a scenario", &["init", "check", "conform", "schema"]),
    ("Run it", &["run", "fault", "watch"]),
    ("Read a run", &["report", "trace", "diff", "verify"]),
    ("Study many runs", &["sweep", "chaos"]),
    ("Deploy across machines", &["deploy", "gather", "image", "health"]),
    ("Run as separate parties", &["cert", "agent", "coordinator"]),
    ("Use the command line", &["completions", "help"]),
];

/// The heading of every other command, which only a kind can have added.
const KINDS: &str = "Work with one kind of scenario";

/// Has the command's help list its subcommands by task. By itself clap makes only one list.
pub fn by_task(cli: Command) -> Command {
    // Building adds the subcommand `help`.
    let mut built = cli.clone();
    built.build();
    let visible: Vec<_> = built.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    let width = visible.iter().map(|it| it.get_name().len()).max().unwrap_or(0);

    let find = |name: &&str| built.find_subcommand(name);
    let mut groups: Vec<(_, Vec<_>)> = TASKS
        .iter()
        .map(|(task, names)| (*task, names.iter().filter_map(find).collect()))
        .collect();
    let added = visible.into_iter().filter(|it| !has_task(it)).collect();
    groups.insert(groups.len() - 1, (KINDS, added));

    let style = *cli.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, commands) in groups.iter().filter(|(_, commands)| !commands.is_empty()) {
        template += &format!("{style}{heading}:{style:#}\n{}\n", list(commands, width));
    }
    cli.help_template(format!("{template}{style}Options:{style:#}\n{{options}}{{after-help}}"))
}

fn has_task(command: &Command) -> bool {
    TASKS.iter().any(|(_, names)| names.contains(&command.get_name()))
}

/// Commands and their summaries as clap would list them, with the names padded to `width`.
fn list(commands: &[&Command], width: usize) -> String {
    let entry = |command: &&Command| {
        // clap takes only static names, and the process ends once its help is printed.
        let name: &str = format!("{:width$}", command.get_name()).leak();
        Command::new(name).about(command.get_about().cloned().unwrap_or_default())
    };
    let list = Command::new("list").subcommands(commands.iter().map(entry));
    list.disable_help_subcommand(true)
        .help_template("{subcommands}")
        .render_help()
        .ansi()
        .to_string()
}
