//! What a round costs when its tree is formed from a graph.

mod kind;

use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, head, medians, output, peak_memory, row, seconds};

/// Set where the suite's own program is to act as a `sepset` command that knows the kind.
pub const AS_COMMAND: &str = "SUITE_AS_COMMAND";

/// A name, the key `links`, and whether the graph changes in every step.
const GRAPHS: [(&str, &str, bool); 4] = [
    ("declared tree", "tree", false),
    ("unchanged graph", "mesh", false),
    ("changing graph", "mesh", true),
    ("changing, under `links: all`", "all", true),
];

pub fn command() -> ExitCode {
    sepset::main(sepset::Registry::built_in().with::<kind::Pairs>())
}

pub fn graphs(bench: &Bench) -> Result<()> {
    head(&["Back end", "Agents", "Links", "µs for each agent and round", "Ratio", "Peak MB"]);
    for (on, agents, steps) in [("local", 50, 1000), ("sim", 100, 5000), ("sim", 1000, 500)] {
        let run = |(_, links, moves): (&str, &str, bool), steps: u32| -> Result<Command> {
            let keys = json!({"kind": "pairs", "agents": agents, "steps": steps, "links": links, "moves": moves});
            let file = bench.write("pairs.json", &keys.to_string())?;
            let mut command = Command::new(std::env::current_exe()?);
            command.env(AS_COMMAND, "").arg("run").arg(file);
            command.args(["--on", on, "--no-record", "--json"]);
            Ok(command)
        };
        let history = |graph| -> Result<Value> {
            Ok(serde_json::from_slice::<Value>(&output(run(graph, 10)?)?)?["history"].take())
        };
        for graph in GRAPHS {
            ensure!(history(graph)? == history(GRAPHS[0])?, "the {} plans otherwise", graph.0);
        }
        // A run of one step stands for the start.
        let rounds = GRAPHS.map(|graph| {
            move || {
                let time = |steps| seconds(|| output(run(graph, steps)?));
                Ok((time(steps + 1)? - time(1)?) * 1e6 / f64::from(agents * steps))
            }
        });
        let times = medians(5, rounds.each_ref().map(|round| round as &dyn Fn() -> Result<f64>))?;
        for (graph, time) in GRAPHS.into_iter().zip(times) {
            let peak = match on {
                "sim" => format!("{:.0}", peak_memory(run(graph, steps)?)?),
                _ => String::new(),
            };
            let (time, ratio) = (format!("{time:.2}"), format!("{:.2}", time / times[0]));
            row(&[&on, &agents, &graph.0, &time, &ratio, &peak]);
        }
    }
    Ok(())
}
