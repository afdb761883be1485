//! Sealed tables against open ones: on a small problem, over slow links, and on large tables.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sepset_model::Stream;
use serde_json::json;

use crate::fleet::fleet;
use crate::measure::{Bench, head, medians, megabytes, output, row, seconds};

const EBIKE: &str = include_str!("../../kinds/design/examples/ebike.yaml");

pub fn sealed(bench: &Bench) -> Result<()> {
    let slow = format!("{EBIKE}faults: [{{delay: 50ms}}]\n");
    head(&["Problem", "Open, ms", "Sealed, ms", "Ratio"]);
    for (name, text, rounds) in [("e-bike", EBIKE, 41), ("with 50 ms on each link", &slow, 3)] {
        let file = bench.write("ebike.yaml", text)?;
        let time = |options| seconds(|| output(bench.sepset("run", &file, options)));
        let [open, sealed] = medians(rounds, [&|| time(""), &|| time("--sealed")])?;
        let [open, sealed, ratio] =
            [open * 1e3, sealed * 1e3, sealed / open].map(|x| format!("{x:.2}"));
        row(&[&name, &open, &sealed, &ratio]);
    }
    println!();
    head(&["Matches", "Seconds", "Millions a second", "Peak of the largest process, MB"]);
    for states in [100_usize, 200, 300] {
        let (took, peak) = watch(bench, &triangle(states))?;
        let matches = states.pow(3);
        let rate = matches as f64 / took / 1e6;
        row(&[&matches, &format!("{took:.2}"), &format!("{rate:.2}"), &format!("{peak:.0}")]);
    }
    Ok(())
}

/// Two agents that share three variables, with a table over each pair. It takes `states`³ matches.
fn triangle(states: usize) -> String {
    let mut random = Stream::new(0);
    let mut utility = |parents: [&str; 2]| {
        let table: Vec<_> = (0..states * states).map(|_| random.below(1000)).collect();
        json!({"parents": parents, "table": table})
    };
    let range = format!("1 .. {states}");
    let design = json!({"x": range, "y": range, "z": range});
    let left = json!({"design": design, "utilities": {"xy": utility(["x", "y"])}});
    let utilities = json!({"yz": utility(["y", "z"]), "xz": utility(["x", "z"])});
    let agents = json!({"left": left, "right": {"design": design, "utilities": utilities}});
    json!({"kind": "design", "agents": agents, "links": [["left", "right"]]}).to_string()
}

/// The seconds that a sealed run of two agents takes, and the most memory that a process had.
fn watch(bench: &Bench, scenario: &str) -> Result<(f64, f64)> {
    let mut command = bench.sepset("run", &bench.write("large.json", scenario)?, "--sealed");
    let began = Instant::now();
    let mut launcher = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let (processes, mut peak) = (fleet(&launcher, 2)?, 0.0);
    while launcher.try_wait()?.is_none() {
        let peaks = processes.iter().filter_map(|&id| megabytes(id, "status", "VmHWM:").ok());
        peak = peaks.fold(peak, f64::max);
        std::thread::sleep(Duration::from_millis(5));
    }
    ensure!(launcher.wait()?.success(), "{command:?} failed");
    Ok((began.elapsed().as_secs_f64(), peak))
}
