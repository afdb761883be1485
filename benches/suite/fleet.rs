//! Real fleets, with default recording, beside the bare fleet.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use sepset_model::Topology;
use sepset_scenario::{Input, Registry};
use serde_json::{Value, json};

use crate::bare::{self, Sizes};
use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems;

/// What a letter's header adds to its numbers.
const HEADER: usize = 16;

/// Solving a problem as processes, against starting the bare fleet and making one round.
pub fn start(bench: &Bench) -> Result<()> {
    head(&["Problem", "Agents", "sepset, ms", "Bare fleet, ms", "Ratio", "PSS for each agent, MB"]);
    let generated = [10, 100, 1000]
        .map(|n| bench.write(&format!("design-tree-{n}.json"), &problems::design_tree(n)));
    for file in generated.into_iter().chain(bench.files.iter().cloned().map(Ok)) {
        let file: PathBuf = file?;
        let (topology, sizes) = shape(bench, &file)?;
        let rounds = if topology.agents.len() > 500 { 3 } else { 15 };
        let ours = || seconds(|| output(bench.sepset("run", &file, "--json")));
        let [ours, bare] =
            medians(rounds, [&ours, &|| seconds(|| bare::run(&topology, 1, sizes))])?;
        // Slow links keep the fleet alive to be measured.
        let slow = json!([{"delay": "1s"}]);
        let pss = pss(
            bench.sepset("run", &file, &format!("--set faults={slow}")),
            topology.agents.len(),
        )?;
        let name = file.file_name().unwrap_or_default().display();
        let [ours, bare, ratio, pss] =
            [(ours * 1e3, 1), (bare * 1e3, 1), (ours / bare, 2), (pss, 2)].map(rounded);
        row(&[&name, &topology.agents.len(), &ours, &bare, &ratio, &pss]);
    }
    Ok(())
}

/// Learners on `tree`. The time of a run of one step is taken off, to leave out start-up.
pub fn steps(bench: &Bench) -> Result<()> {
    head(&[
        "Agents",
        "sepset, steps/s",
        "Unrecorded",
        "Bare fleet",
        "Ratio",
        "Favoured bare fleet",
        "Ratio",
        "PSS for each agent, MB",
    ]);
    for (agents, steps) in [(10, 3_000), (100, 400), (500, 80)] {
        let file = bench
            .write("tree.yaml", &format!("{{kind: congestion, agents: {agents}, steps: 1}}"))?;
        let (topology, sizes) = shape(bench, &file)?;
        let rate = |run: &dyn Fn(u32) -> Result<()>| {
            Ok(f64::from(steps) / (seconds(|| run(steps + 1))? - seconds(|| run(1))?))
        };
        let command = |flag: &str, steps: u32| {
            bench.sepset("run", &file, &format!("--json --set steps={steps} {flag}"))
        };
        let [ours, unrecorded, bare, favoured] = medians(
            5,
            [
                &|| rate(&|steps| output(command("", steps)).map(drop)),
                &|| rate(&|steps| output(command("--no-record", steps)).map(drop)),
                &|| rate(&|steps| bare::run(&topology, steps, sizes)),
                &|| rate(&|steps| bare::run_favoured(&topology, steps, sizes)),
            ],
        )?;
        let pss = pss(command("", 1_000_000), agents)?;
        let [ratio, strict, pss] = [ours / bare, ours / favoured, pss].map(|x| rounded((x, 2)));
        let [ours, unrecorded, bare, favoured] =
            [ours, unrecorded, bare, favoured].map(|x| rounded((x, 0)));
        row(&[&agents, &ours, &unrecorded, &bare, &ratio, &favoured, &strict, &pss]);
    }
    Ok(())
}

/// One table of 80 MB across one link.
pub fn table(bench: &Bench) -> Result<()> {
    head(&["Table", "sepset, ms", "Bare tonic, ms", "Ratio"]);
    let file = bench.write("wide.json", &problems::wide_interface(7))?;
    let topology = shape(bench, &file)?.0;
    let sizes = (80_000_000, 7 * 4 + HEADER);
    // The simulator does the same arithmetic and sends nothing, so the difference is the crossing.
    let run = |on| {
        seconds(|| output(bench.sepset("run", &file, &format!("--json --no-record --on {on}"))))
    };
    let [local, simulated, bare] = medians(
        11,
        [&|| run("local"), &|| run("sim"), &|| seconds(|| bare::run(&topology, 1, sizes))],
    )?;
    let ours = local - simulated;
    let [ours, bare, ratio] = [(ours * 1e3, 0), (bare * 1e3, 0), (ours / bare, 2)].map(rounded);
    row(&[&"80 MB", &ours, &bare, &ratio]);
    Ok(())
}

fn rounded((figure, digits): (f64, usize)) -> String {
    format!("{figure:.digits$}")
}

/// A scenario's links, and the mean size of its messages.
fn shape(bench: &Bench, file: &Path) -> Result<(Topology, Sizes)> {
    let scenario =
        Input { files: vec![file.into()], ..Input::default() }.read(&Registry::built_in())?;
    let result: Value =
        serde_json::from_slice(&output(bench.sepset("run", file, "--on sim --no-record --json"))?)?;
    let count = |key| result[key].as_u64().with_context(|| format!("the result has no `{key}`"));
    let size = (count("bytes")? / count("messages")?.max(1)) as usize + HEADER;
    Ok((scenario.fleet(0)?.topology().clone(), (size, size)))
}

/// The mean proportional set size of a running fleet's agents, in MB.
fn pss(mut command: Command, agents: usize) -> Result<f64> {
    let mut launcher = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let children = format!("/proc/{0}/task/{0}/children", launcher.id());
    let measure = || {
        while std::fs::read_to_string(&children)?.split_whitespace().count() <= agents {
            std::thread::sleep(Duration::from_millis(20));
        }
        std::thread::sleep(Duration::from_millis(if agents > 100 { 3000 } else { 1500 }));
        let pids = std::fs::read_to_string(&children)?;
        // The first child is the coordinator.
        let kilobytes = pids.split_whitespace().skip(1).map(|pid| {
            let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
            let pss = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"));
            Ok(pss.context("the kernel reports no PSS")?.trim().parse::<f64>()?)
        });
        Ok(kilobytes.sum::<Result<f64>>()? * 1024.0 / 1e6 / agents as f64)
    };
    let measured = measure();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&launcher),
        rustix::process::Signal::TERM,
    )?;
    launcher.wait()?;
    measured
}
