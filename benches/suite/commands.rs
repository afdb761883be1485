//! Every feature at a usual size and at ten times that, through each interface that has it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::calls::{Call, Python};
use crate::measure::{Bench, head, median, output, row, seconds};
use crate::problems::{self, Pairwise};

enum Job {
    /// It is timed through the libraries too.
    Call(Call),
    Command(Box<dyn Fn(&Bench) -> Command>),
}

impl From<Call> for Job {
    fn from(call: Call) -> Self {
        Self::Call(call)
    }
}

/// A feature, what its size counts, its usual size, and how to set up its job.
type Case = (&'static str, &'static str, usize, fn(&Bench, usize) -> Result<Job>);

const CASES: &[Case] = &[
    ("`check`, design", "agents", 1_000, |b, n| Ok(command("check", design(b, n)?.file, ""))),
    ("design", "agents", 1_000, |b, n| Ok(design(b, n)?.into())),
    ("design, recorded", "agents", 1_000, |b, n| Ok(design(b, n)?.recorded().into())),
    ("design, local", "agents", 20, |b, n| Ok(design(b, n)?.local().into())),
    ("`--explain`", "agents", 1_000, |b, n| Ok(design(b, n)?.set("explain", true).into())),
    ("`--top 10`", "agents", 500, |b, n| Ok(design(b, n)?.set("top", 10).into())),
    ("`--sealed`", "agents", 100, |b, n| Ok(design(b, n)?.set("tables", "sealed").into())),
    ("`--algorithm anneal --rounds 5`", "variables", 50, |b, n| search(b, n, "anneal", 5)),
    ("`--algorithm dsa --rounds 200`", "variables", 50, |b, n| search(b, n, "dsa", 200)),
    ("formulas", "agents", 200, |b, n| solve(b, "formulas.json", &problems::formulas(n))),
    ("a CSV table", "rows", 50_000, |b, n| {
        let (scenario, list) = problems::price_list(n, "prices.csv");
        b.write("prices.csv", &list)?;
        solve(b, "prices.json", &scenario)
    }),
    ("one shared limit", "agents", 20, |b, n| solve(b, "budget.json", &problems::budget(n))),
    ("12 limits, by prices", "agents", 20, |b, n| solve(b, "street.json", &problems::street(n))),
    ("congestion", "agents", 50, |b, n| Ok(learners(b, n)?.into())),
    ("congestion, recorded", "agents", 50, |b, n| Ok(learners(b, n)?.recorded().into())),
    ("`--loss 0.1`", "agents", 20, |b, n| Ok(Call { loss: Some(0.1), ..learners(b, n)? }.into())),
    ("`--outage 0.3`, on a graph of degree 6", "agents", 20, |b, n| {
        Ok(Call { outage: Some(0.3), ..learners(b, n)?.set("degree", 6) }.into())
    }),
    ("a connectivity log", "agents", 100, |b, n| {
        b.write("links.csv", &problems::connectivity_log(n))?;
        let scenario =
            format!("{{kind: congestion, agents: {n}, faults: [{{schedule: links.csv}}]}}");
        solve(b, "logged.yaml", &scenario)
    }),
    ("`--replay`", "agents", 20, |b, n| {
        let replay = Some(record(b, n, "--outage 0.1 --loss 0.1")?);
        Ok(Call { replay, ..learners(b, n)? }.into())
    }),
    ("`cdn`, recorded", "groups", 2, |b, n| Ok(rovers(b, n, "cdn")?.recorded().into())),
    ("`route`, recorded", "groups", 2, |b, n| Ok(rovers(b, n, "route")?.recorded().into())),
    ("`cdn`, local", "groups", 2, |b, n| Ok(rovers(b, n, "cdn")?.local().into())),
    ("import pyDCOP and solve", "variables", 1_000, |b, n| {
        solve(b, "tree.yaml", &Pairwise::tree(n).pydcop())
    }),
    ("import XCSP and solve", "variables", 1_000, |b, n| {
        solve(b, "tree.xml", &Pairwise::tree(n).xcsp())
    }),
    ("import wcsp and solve", "variables", 2_000, |b, n| {
        solve(b, "tree.wcsp", &Pairwise::tree(n).wcsp())
    }),
    ("import BIFXML and solve", "decisions", 1_000, |b, n| {
        b.write("subnet.bifxml", &Pairwise::tree(n).bifxml())?;
        solve(b, "bif.yaml", "{kind: design, agents: {only: {file: subnet.bifxml}}}")
    }),
    ("`convert`, XCSP", "variables", 1_000, |b, n| {
        Ok(command("convert", b.write("tree.xml", &Pairwise::tree(n).xcsp())?, ""))
    }),
    ("`deploy --to compose`", "agents", 20, |b, n| {
        let file = design(b, n)?.file;
        Ok(Job::Command(Box::new(move |b| {
            let mut command = b.sepset("deploy", &file, "--to compose --image sepset:bench --out");
            // With no `docker` to find, it asks no engine and only writes the files.
            command.arg(b.new_path()).env("PATH", b.new_path());
            command
        })))
    }),
    ("`sweep`, congestion, recorded", "runs", 20, |b, n| {
        Ok(Call { runs: Some(n), ..learners(b, 100)?.set("utility", "eeu").recorded() }.into())
    }),
    ("`chaos`, design of 10", "runs", 200, |b, n| {
        Ok(command("chaos", design(b, 10)?.file, &format!("--runs {n}")))
    }),
    ("`trace`, 1,000 steps", "agents", 10, |b, n| Ok(command("trace", record(b, n, "")?, ""))),
    ("`verify`, 1,000 steps", "agents", 10, |b, n| Ok(command("verify", record(b, n, "")?, ""))),
    ("`report`, 1,000 steps", "agents", 10, |b, n| Ok(command("report", record(b, n, "")?, ""))),
    ("`diff`, 5 agents", "steps", 10_000, |b, n| {
        let run = |seed| record(b, 5, &format!("--set steps={n} --seed {seed}"));
        let (first, second) = (run(0)?, run(1)?);
        Ok(Job::Command(Box::new(move |b| {
            let mut command = b.sepset("diff", &first, "");
            command.arg(&second);
            command
        })))
    }),
];

pub fn commands(bench: &Bench) -> Result<()> {
    let (mut python, import) = Python::start()?.unzip();
    match import {
        Some(import) => println!("`import sepset` takes {:.1} ms, once.\n", import * 1e3),
        None => println!("The Python package is not installed, so its cells are empty.\n"),
    }
    let usual = ["Feature", "Usual size", "Command, ms", "Rust", "Python"];
    head(&[&usual[..], &["Ten times that: command, ms", "Rust", "Python", "Ratio"]].concat());
    for &(feature, unit, size, job) in CASES {
        let usual = time(bench, &job(bench, size)?, 5, &mut python)?;
        let large = time(bench, &job(bench, 10 * size)?, 3, &mut python)?;
        let cell = |figure: Option<f64>| figure.map_or(String::new(), |x| format!("{x:.1}"));
        let cells = |times: [Option<f64>; 3]| times.map(|it| cell(it.map(|x| x * 1e3))).join(" | ");
        let ratio = cell(large[0].zip(usual[0]).map(|(large, usual)| large / usual));
        row(&[&feature, &format!("{size} {unit}"), &cells(usual), &cells(large), &ratio]);
    }
    Ok(())
}

/// The median seconds of the command, of Rust and of Python, which take turns.
fn time(
    bench: &Bench,
    job: &Job,
    rounds: usize,
    python: &mut Option<Python>,
) -> Result<[Option<f64>; 3]> {
    let [mut by_command, mut by_rust, mut by_python] = [const { vec![] }; 3];
    for _ in 0..rounds {
        match job {
            Job::Command(command) => by_command.push(seconds(|| output(command(bench)))?),
            Job::Call(call) => {
                by_command.push(call.by_command(bench)?);
                by_rust.push(call.by_rust(bench)?);
                if let Some(python) = python {
                    by_python.extend(call.by_python(bench, python)?);
                }
            }
        }
    }
    Ok([by_command, by_rust, by_python].map(|times| (!times.is_empty()).then(|| median(times))))
}

fn command(verb: &'static str, file: PathBuf, options: &str) -> Job {
    let options = options.to_owned();
    Job::Command(Box::new(move |bench| bench.sepset(verb, &file, &options)))
}

fn solve(bench: &Bench, name: &str, text: &str) -> Result<Job> {
    Ok(Call::new(bench.write(name, text)?).into())
}

fn search(bench: &Bench, variables: usize, algorithm: &str, rounds: u32) -> Result<Job> {
    let problem = Pairwise::sparse(variables, 3, variables * 9 / 5);
    let call = Call::new(bench.write("sparse.wcsp", &problem.wcsp())?);
    Ok(call.set("algorithm", algorithm).set("rounds", rounds).into())
}

fn design(bench: &Bench, agents: usize) -> Result<Call> {
    bench.write("design.json", &problems::design_tree(agents)).map(Call::new)
}

fn learners(bench: &Bench, agents: usize) -> Result<Call> {
    bench.write("learners.yaml", &format!("{{kind: congestion, agents: {agents}}}")).map(Call::new)
}

fn rovers(bench: &Bench, groups: usize, planner: &str) -> Result<Call> {
    let scenario = format!("{{kind: expedition, groups: {groups}, planner: {planner}}}");
    bench.write("rovers.yaml", &scenario).map(Call::new)
}

/// Records a run of learners, and returns its folder.
fn record(bench: &Bench, agents: usize, options: &str) -> Result<PathBuf> {
    let (mut run, folder) =
        (bench.sepset("run", &learners(bench, agents)?.file, options), bench.new_path());
    run.args(["--on", "sim", "--out"]).arg(&folder);
    output(run).map(|_| folder)
}
