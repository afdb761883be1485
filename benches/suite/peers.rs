//! Whole commands beside the other solvers that are installed. Each must find the same optimum.

use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems::Pairwise;

/// A solver's command for a problem, and how to find the optimum in what it prints.
struct Peer {
    program: &'static str,
    command: fn(&Bench, &Pairwise) -> Result<Command>,
    optimum: fn(&str) -> Option<f64>,
    rounds: usize,
    /// Whether single commands on an idle machine are timed too.
    is_timed_cold: bool,
}

const PEERS: &[Peer] = &[
    Peer {
        program: "toulbar2",
        command: |bench, problem| {
            let mut command = Command::new("toulbar2");
            command.arg(bench.write("problem.wcsp", &problem.wcsp())?).arg("-timer=20");
            Ok(command)
        },
        optimum: |text| text.split_once("Optimum: ")?.1.split_whitespace().next()?.parse().ok(),
        rounds: 11,
        is_timed_cold: true,
    },
    Peer {
        program: "pydcop",
        command: |bench, problem| {
            let mut command = Command::new("pydcop");
            command.args(["--timeout", "20", "solve", "--algo", "dpop"]);
            command.arg(bench.write("problem.yaml", &problem.pydcop())?);
            Ok(command)
        },
        optimum: |text| {
            let result: Value = serde_json::from_str(text).ok()?;
            result["cost"].as_f64().filter(|_| result["status"] == "FINISHED")
        },
        rounds: 1,
        is_timed_cold: false,
    },
];

/// How long the machine is left idle before a cold command.
const IDLE: Duration = Duration::from_secs(3);

pub fn peers(bench: &Bench) -> Result<()> {
    // Each problem has its name, and whether it is narrow.
    let problems = [
        ("tree of 100", true, Pairwise::tree(100)),
        ("tree of 1,000", true, Pairwise::tree(1_000)),
        ("tree of 10,000", true, Pairwise::tree(10_000)),
        ("sparse graph of 50", true, Pairwise::sparse(50, 3, 90)),
        ("sparse graph of 100", false, Pairwise::sparse(100, 3, 160)),
        ("grid of 12 by 12", true, Pairwise::grid(12, 2)),
        ("grid of 18 by 18", false, Pairwise::grid(18, 2)),
        ("dense graph of 14", false, Pairwise::sparse(14, 4, 70)),
    ];
    head(&["Problem", "Peer", "sepset, ms", "Peer, ms", "Times faster", "Times faster, cold"]);
    for peer in PEERS {
        if Command::new(peer.program)
            .arg("--help")
            .output()
            .is_err_and(|e| e.kind() == ErrorKind::NotFound)
        {
            row(&[&"all", &peer.program, &"", &"not installed", &"", &""]);
            continue;
        }
        let (mut narrow, mut narrow_cold) = (vec![], vec![]);
        for (name, is_narrow, problem) in &problems {
            let file = bench.write("problem.xml", &problem.xcsp())?;
            let command = || bench.sepset("run", &file, "--on sim --no-record --json");
            let ours = || output(command());
            let optimum = serde_json::from_slice::<Value>(&ours()?)?["value"]
                .as_f64()
                .context("no optimum")?;
            let printed = (peer.command)(bench, problem)?.output()?.stdout;
            let Some(theirs) = (peer.optimum)(&String::from_utf8_lossy(&printed)) else {
                row(&[
                    name,
                    &peer.program,
                    &format!("{:.1}", seconds(ours)? * 1e3),
                    &"no answer in 20 s",
                    &"",
                    &"",
                ]);
                continue;
            };
            ensure!(
                theirs == optimum,
                "{name}: {} finds {theirs}, and sepset {optimum}",
                peer.program
            );
            let rival =
                || (peer.command)(bench, problem).and_then(|command| seconds(|| output(command)));
            let cold = |command| {
                std::thread::sleep(IDLE);
                seconds(|| output(command))
            };
            let [ours, rival] = medians(peer.rounds, [&|| seconds(ours), &rival])?;
            let mut cold_cell = String::new();
            if peer.is_timed_cold {
                let [ours, rival] =
                    medians(3, [&|| cold(command()), &|| cold((peer.command)(bench, problem)?)])?;
                narrow_cold.extend(is_narrow.then_some(rival / ours));
                cold_cell = format!(
                    "{:.1} ({:.1} against {:.1} ms)",
                    rival / ours,
                    ours * 1e3,
                    rival * 1e3
                );
            }
            narrow.extend(is_narrow.then_some(rival / ours));
            let [ours, rival, ratio] =
                [ours * 1e3, rival * 1e3, rival / ours].map(|x| format!("{x:.1}"));
            row(&[name, &peer.program, &ours, &rival, &ratio, &cold_cell]);
        }
        let name = format!("geometric mean of the {} narrow problems", narrow.len());
        let [warm, cold] = [narrow, narrow_cold].map(|ratios| geometric_mean(&ratios));
        row(&[&name, &peer.program, &"", &"", &warm, &cold]);
    }
    Ok(())
}

/// The cell is empty if there are no ratios.
fn geometric_mean(ratios: &[f64]) -> String {
    match ratios.len() {
        0 => String::new(),
        count => format!("{:.2}", ratios.iter().product::<f64>().powf(1.0 / count as f64)),
    }
}
