//! Real fleets, with default recording, beside the bare fleet.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sepset::Registry;
use sepset_model::Topology;
use sepset_scenario::Input;
use serde_json::{Value, json};

use crate::bare::{
    Sizes, {self},
};
use crate::measure::{Bench, head, medians, megabytes, output, row, seconds};
use crate::problems;

/// What a message's header adds to its numbers.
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
            medians(rounds, [&ours, &|| seconds(|| bare::run_favoured(&topology, 1, sizes))])?;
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
        let [ours, unrecorded, bare] = medians(
            9,
            [
                &|| rate(&|steps| output(command("", steps)).map(drop)),
                &|| rate(&|steps| output(command("--no-record", steps)).map(drop)),
                &|| rate(&|steps| bare::run_favoured(&topology, steps, sizes)),
            ],
        )?;
        let pss = pss(command("", 1_000_000), agents)?;
        let [ratio, pss] = [ours / bare, pss].map(|x| rounded((x, 2)));
        let [ours, unrecorded, bare] = [ours, unrecorded, bare].map(|x| rounded((x, 0)));
        row(&[&agents, &ours, &unrecorded, &bare, &ratio, &pss]);
    }
    Ok(())
}

/// One table of 80 MB across one link.
pub fn table(bench: &Bench) -> Result<()> {
    const REPEATS: u32 = 4;
    head(&["Table", "sepset, ms", "Bare tonic, ms", "Ratio"]);
    let file = bench.write("wide.json", &problems::wide_interface(7))?;
    let topology = shape(bench, &file)?.0;
    // From the sender's record of the table to the receiver's, which follows its checks.
    let ours = || {
        let result: Value = serde_json::from_slice(&output(bench.sepset("run", &file, "--json"))?)?;
        let folder = Path::new(result["run"].as_str().context("the run has no folder")?);
        let events = output(bench.sepset("trace", folder, "--json --kind send,receive"))?;
        let events = serde_json::Deserializer::from_slice(&events).into_iter::<Value>().flatten();
        let times = events.filter(|event| event["message"] == "tables");
        match times.filter_map(|event| event["time"].as_f64()).collect::<Vec<_>>()[..] {
            [sent, received] => Ok(received - sent),
            _ => bail!("the trace does not show one table"),
        }
    };
    // The time of a run of one crossing is taken off, to leave out start-up and filling the buffer.
    let run = |steps| seconds(|| bare::run(&topology, steps, (80_000_000, 7 * 4 + HEADER)));
    let bare = || Ok((run(1 + REPEATS)? - run(1)?) / f64::from(REPEATS));
    let [ours, bare] = medians(11, [&ours, &bare])?;
    let [ours, bare, ratio] = [(ours * 1e3, 0), (bare * 1e3, 0), (ours / bare, 2)].map(rounded);
    row(&[&"80 MB", &ours, &bare, &ratio]);
    Ok(())
}

/// Each process's own memory over a million steps, sampled every second.
pub fn long(bench: &Bench) -> Result<()> {
    const AGENTS: usize = 5;
    let scenario = format!("{{kind: congestion, agents: {AGENTS}, steps: 1000000}}");
    let mut command = bench.sepset("run", &bench.write("long.yaml", &scenario)?, "");
    let mut launcher = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let fleet = fleet(&launcher, AGENTS)?;
    let sample = || -> Result<Vec<_>> {
        std::thread::sleep(Duration::from_secs(1));
        fleet.iter().map(|&id| megabytes(id, "status", "RssAnon:")).collect()
    };
    let samples: Vec<_> = std::iter::from_fn(|| sample().ok()).collect();
    ensure!(launcher.wait()?.success() && !samples.is_empty(), "{command:?} failed");
    head(&["Process", "After a tenth, MB", "At half", "At the end"]);
    let agents = (0..AGENTS).map(|agent| format!("a{agent}"));
    for (process, name) in ["coordinator".into()].into_iter().chain(agents).enumerate() {
        let at = |tenths: usize| rounded((samples[(samples.len() - 1) * tenths / 10][process], 2));
        row(&[&name, &at(1), &at(5), &at(10)]);
    }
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
    let measure = || {
        let fleet = fleet(&launcher, agents)?;
        std::thread::sleep(Duration::from_millis(if agents > 100 { 3000 } else { 1500 }));
        let sizes = fleet[1..].iter().map(|&id| megabytes(id, "smaps_rollup", "Pss:"));
        Ok(sizes.sum::<Result<f64>>()? / agents as f64)
    };
    let measured = measure();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&launcher),
        rustix::process::Signal::TERM,
    )?;
    launcher.wait()?;
    measured
}

/// The ids of a launcher's coordinator and then its agents, once all have started.
pub fn fleet(launcher: &Child, agents: usize) -> Result<Vec<u32>> {
    loop {
        std::thread::sleep(Duration::from_millis(20));
        let ids = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", launcher.id()))?;
        let ids: Vec<_> = ids.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        if ids.len() == agents + 1 {
            return Ok(ids);
        }
    }
}
