//! Fleets in containers: on Compose beside bare containers, and on Kubernetes.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Map, json};

use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems::design_tree;

fn command(program: &str, words: &str) -> Command {
    let mut command = Command::new(program);
    command.args(words.split_whitespace());
    command
}

/// The Compose that `sepset run` would choose, for one file.
fn compose_command(file: &Path, verb: &str) -> Command {
    let mut compose = match output(command("docker", "compose version")) {
        Ok(_) => command("docker", "compose"),
        Err(_) => command("docker-compose", ""),
    };
    let project = format!("sepset-bench-{}", std::process::id());
    compose.args(["--project-name", &project, "--file"]).arg(file).arg(verb);
    compose
}

/// A whole run, beside as many containers on one network that only print their version.
pub fn compose(bench: &Bench) -> Result<()> {
    if output(command("docker", "info")).is_err() {
        println!("There is no Docker engine.");
        return Ok(());
    }
    let image = String::from_utf8(output(command(env!("CARGO_BIN_EXE_sepset"), "image"))?)?;
    head(&["Agents", "`run --on compose`, s", "Bare `up` and `down`, s", "Ratio"]);
    for agents in [5, 20] {
        let scenario = bench.write("design.json", &design_tree(agents))?;
        let service =
            |n| (format!("s{n}"), json!({"image": image.trim(), "command": ["--version"]}));
        let services: Map<_, _> = (0..=agents).map(service).collect();
        let file = bench.write("bare.json", &json!({"services": services}).to_string())?;
        let ours = || seconds(|| output(bench.sepset("run", &scenario, "--on compose")));
        let bare = || {
            let [up, down] = ["up", "down"].map(|verb| compose_command(&file, verb));
            seconds(|| output(up).and(output(down)))
        };
        let [ours, bare] = medians(3, [&ours, &bare])?;
        row(&[
            &agents,
            &format!("{ours:.1}"),
            &format!("{bare:.1}"),
            &format!("{:.2}", ours / bare),
        ]);
    }
    Ok(())
}

/// A whole run on the throwaway cluster of `.ci/cluster`, and on no other.
pub fn kubernetes(bench: &Bench) -> Result<()> {
    if std::env::var_os("NODE_NETWORKS").is_none() {
        println!("This section runs under `.ci/kubernetes bench`.");
        return Ok(());
    }
    head(&["Agents", "`run --on kubernetes`, s"]);
    for agents in [5, 100] {
        let scenario = bench.write("design.json", &design_tree(agents))?;
        let time = seconds(|| output(bench.sepset("run", &scenario, "--on kubernetes")))?;
        row(&[&agents, &format!("{time:.1}")]);
    }
    Ok(())
}
