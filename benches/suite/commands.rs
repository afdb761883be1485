//! Every feature through the command line, at a usual size and at ten times that.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems::{
    Pairwise, {self},
};

/// A feature, what its size counts, its usual size, and how to set up its command.
type Case = (&'static str, &'static str, usize, fn(&Bench, usize) -> Result<Command>);

const CASES: &[Case] = &[
    ("`check`, design", "agents", 1_000, |b, n| Ok(b.sepset("check", &design(b, n)?, ""))),
    ("`run --on sim`, design", "agents", 1_000, |b, n| {
        Ok(b.sepset("run", &design(b, n)?, "--on sim"))
    }),
    ("the same, `--no-record`", "agents", 1_000, |b, n| {
        Ok(b.sepset("run", &design(b, n)?, UNRECORDED))
    }),
    ("`run --on local`, design", "agents", 20, |b, n| Ok(b.sepset("run", &design(b, n)?, ""))),
    ("`run --on sim`, congestion", "agents", 100, |b, n| {
        Ok(b.sepset("run", &learners(b, n)?, "--on sim"))
    }),
    ("the same, `--no-record`", "agents", 100, |b, n| {
        Ok(b.sepset("run", &learners(b, n)?, UNRECORDED))
    }),
    ("`run --on sim`, `cdn`", "groups", 2, |b, n| {
        Ok(b.sepset("run", &rovers(b, n, "cdn")?, "--on sim"))
    }),
    ("`run --on sim`, `route`", "groups", 2, |b, n| {
        Ok(b.sepset("run", &rovers(b, n, "route")?, "--on sim"))
    }),
    ("`run --on local`, `cdn`", "groups", 2, |b, n| Ok(b.sepset("run", &rovers(b, n, "cdn")?, ""))),
    ("import pyDCOP and solve", "variables", 1_000, |b, n| {
        Ok(b.sepset("run", &b.write("tree.yaml", &Pairwise::tree(n).pydcop())?, UNRECORDED))
    }),
    ("import XCSP and solve", "variables", 1_000, |b, n| {
        Ok(b.sepset("run", &b.write("tree.xml", &Pairwise::tree(n).xcsp())?, UNRECORDED))
    }),
    ("import BIFXML and solve", "decisions", 1_000, |b, n| {
        b.write("subnet.bifxml", &Pairwise::tree(n).bifxml())?;
        let scenario =
            b.write("bif.yaml", "{kind: design, agents: {only: {file: subnet.bifxml}}}")?;
        Ok(b.sepset("run", &scenario, UNRECORDED))
    }),
    ("`sweep`, congestion", "runs", 20, |b, n| {
        Ok(b.sepset("sweep", &learners(b, 100)?, &format!("--set utility=eeu --runs {n}")))
    }),
    ("`chaos`, design of 10", "runs", 200, |b, n| {
        Ok(b.sepset("chaos", &design(b, 10)?, &format!("--runs {n}")))
    }),
    ("`trace`, 1,000 steps", "agents", 10, |b, n| Ok(b.sepset("trace", &recorded(b, n)?, ""))),
    ("`verify`, 1,000 steps", "agents", 10, |b, n| Ok(b.sepset("verify", &recorded(b, n)?, ""))),
    ("`report`, 1,000 steps", "agents", 10, |b, n| Ok(b.sepset("report", &recorded(b, n)?, ""))),
];

const UNRECORDED: &str = "--on sim --no-record";

pub fn commands(bench: &Bench) -> Result<()> {
    head(&["Command", "Usual size", "ms", "Ten times that, ms", "Ratio"]);
    for &(feature, unit, size, command) in CASES {
        let at = |size| command(bench, size).and_then(|command| seconds(|| output(command)));
        let [usual, large] = medians(5, [&|| at(size), &|| at(10 * size)])?;
        let [usual, large, ratio] =
            [usual * 1e3, large * 1e3, large / usual].map(|x| format!("{x:.1}"));
        row(&[&feature, &format!("{size} {unit}"), &usual, &large, &ratio]);
    }
    Ok(())
}

fn design(bench: &Bench, agents: usize) -> Result<PathBuf> {
    bench.write("design.json", &problems::design_tree(agents))
}

fn learners(bench: &Bench, agents: usize) -> Result<PathBuf> {
    bench.write("learners.yaml", &format!("{{kind: congestion, agents: {agents}}}"))
}

fn rovers(bench: &Bench, groups: usize, planner: &str) -> Result<PathBuf> {
    bench.write(
        "rovers.yaml",
        &format!("{{kind: expedition, groups: {groups}, planner: {planner}}}"),
    )
}

/// The folder of a run that has been recorded.
fn recorded(bench: &Bench, agents: usize) -> Result<PathBuf> {
    let printed = output(bench.sepset("run", &learners(bench, agents)?, "--on sim --json"))?;
    Ok(serde_json::from_value(
        serde_json::from_slice::<serde_json::Value>(&printed)?["run"].take(),
    )?)
}
