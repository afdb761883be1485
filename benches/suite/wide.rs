//! The search beside the field's baselines and toulbar2, on the field's usual wide problems.

use std::fmt::Write;
use std::process::Command;

use anyhow::Result;
use sepset_model::Stream;
use serde_json::Value;

use crate::measure::{Bench, head, output, row, seconds};

/// A cost that forbids.
const TOP: usize = 10_000_000;

type Edge = [usize; 2];

/// Tables of costs over variables that all have the same number of states.
struct Problem {
    variables: usize,
    states: usize,
    tables: Vec<(Vec<usize>, Vec<usize>)>,
}

type Family = fn(&mut Stream) -> Problem;

const FAMILIES: &[(&str, Family)] = &[
    ("sparse", |random| uniform(70, 10, random_graph(70, 0.1, random), random)),
    ("dense", |random| uniform(70, 10, random_graph(70, 0.6, random), random)),
    ("scale-free", |random| uniform(120, 10, scale_free(120, random), random)),
    ("grid", |random| uniform(900, 4, grid(30), random)),
    ("colouring", colouring),
    ("meetings", meetings),
    ("channels", channels),
];

pub fn wide(bench: &Bench) -> Result<()> {
    let ours = ["Family", "Simulated, s", "As processes, s", "MB sent", "Bound", "`--approximate`"];
    head(&[&ours[..], &["DSA", "MGM", "Max-Sum", "toulbar2 `-vns`"]].concat());
    for (name, family) in FAMILIES {
        let file = bench.write("wide.wcsp", &family(&mut Stream::new(0).named(name)).wcsp())?;
        // A run that finds no legal design has a result too, and a failing exit code.
        let run = |options: &str| -> Result<Value> {
            let options = format!("--on sim --no-record --json {options}");
            Ok(serde_json::from_slice(&bench.sepset("run", &file, &options).output()?.stdout)?)
        };
        let cost = |number: &Value| number.as_f64().map_or("none".into(), |cost| cost.to_string());
        let mut ours = Value::Null;
        let time = seconds(|| run("--approximate").map(|result| ours = result))?;
        let as_processes = seconds(|| output(bench.sepset("run", &file, "--approximate")))?;
        let baseline = |name| run(&format!("--algorithm {name} --rounds 1000"));
        let [dsa, mgm, max_sum] = [baseline("dsa")?, baseline("mgm")?, baseline("max-sum")?];
        let mut toulbar2 = Command::new("toulbar2");
        toulbar2.arg(&file).arg("-vns").arg(format!("-timer={}", time.ceil()));
        let theirs = toulbar2.output().map_or("not installed".into(), |output| {
            let text = String::from_utf8_lossy(&output.stdout);
            let last = text.rsplit_once("New solution: ").map(|(_, rest)| rest);
            last.and_then(|rest| rest.split_whitespace().next()).unwrap_or("none").to_owned()
        });
        row(&[
            name,
            &format!("{time:.1}"),
            &format!("{as_processes:.1}"),
            &format!("{:.0}", ours["bytes"].as_f64().unwrap_or_default() / 1e6),
            &cost(ours.get("bound").unwrap_or(&ours["value"])),
            &cost(&ours["value"]),
            &cost(&dsa["value"]),
            &cost(&mgm["value"]),
            &cost(&max_sum["value"]),
            &theirs,
        ]);
    }
    Ok(())
}

fn pairs(count: usize) -> impl Iterator<Item = Edge> {
    (0..count).flat_map(|b| (0..b).map(move |a| [a, b]))
}

fn random_graph(nodes: usize, density: f64, random: &mut Stream) -> Vec<Edge> {
    pairs(nodes).filter(|_| random.chance(density)).collect()
}

/// From a path of ten, each newcomer joins three nodes, each as likely as it has edges.
fn scale_free(nodes: usize, random: &mut Stream) -> Vec<Edge> {
    let mut edges: Vec<_> = (1..10).map(|node| [node - 1, node]).collect();
    for node in 10..nodes {
        let known = edges.len();
        while edges.len() < known + 3 {
            let edge = [edges[random.below(known)][random.below(2)], node];
            edges.extend((!edges[known..].contains(&edge)).then_some(edge));
        }
    }
    edges
}

fn grid(side: usize) -> Vec<Edge> {
    pairs(side * side).filter(|[a, b]| b - a == side || b - a == 1 && b % side > 0).collect()
}

fn uniform(variables: usize, states: usize, edges: Vec<Edge>, random: &mut Stream) -> Problem {
    let table =
        |edge: Edge| (edge.into(), (0..states * states).map(|_| 1 + random.below(100)).collect());
    Problem { variables, states, tables: edges.into_iter().map(table).collect() }
}

/// A table that charges `cost` for values that are less than `gap` apart.
fn apart(edge: Edge, states: usize, gap: usize, cost: usize) -> (Vec<usize>, Vec<usize>) {
    let is_near = |cell: usize| (cell / states).abs_diff(cell % states) < gap;
    (edge.into(), (0..states * states).map(|cell| cost * usize::from(is_near(cell))).collect())
}

fn colouring(random: &mut Stream) -> Problem {
    let edges = random_graph(120, 0.05, random).into_iter();
    let tables = edges.map(|edge| apart(edge, 3, 1, 1 + random.below(100))).collect();
    Problem { variables: 120, states: 3, tables }
}

/// Meetings of three people, each of whom dislikes each slot by some amount and cannot be in two.
fn meetings(random: &mut Stream) -> Problem {
    let (variables, people, states) = (80, 50, 20);
    let dislikes: Vec<_> = (0..people * states).map(|_| random.below(10)).collect();
    let guests: Vec<_> = (0..variables).map(|_| [(); 3].map(|()| random.below(people))).collect();
    let dislike = |meeting: usize| {
        let cost = |slot| guests[meeting].iter().map(|guest| dislikes[guest * states + slot]).sum();
        (vec![meeting], (0..states).map(cost).collect())
    };
    let clashes =
        pairs(variables).filter(|&[a, b]| guests[a].iter().any(|it| guests[b].contains(it)));
    let tables = (0..variables).map(dislike).chain(clashes.map(|edge| apart(edge, states, 1, TOP)));
    Problem { variables, states, tables: tables.collect() }
}

/// Transmitters in a square. Near ones must keep apart, as far as a hidden plan has them, and
/// farther ones pay if they do not.
fn channels(random: &mut Stream) -> Problem {
    let (variables, states) = (100, 16);
    let sites: Vec<_> =
        (0..variables).map(|_| (random.unit(), random.unit(), random.below(states))).collect();
    let table = |edge: Edge| {
        let [a, b] = edge.map(|end| sites[end]);
        let (gap, cost) = match (a.0 - b.0).hypot(a.1 - b.1) {
            ..0.12 => ((2 + random.below(3)).min(a.2.abs_diff(b.2)), TOP),
            0.12..0.25 => (3 + random.below(2), 1 + random.below(100)),
            _ => return None,
        };
        Some(apart(edge, states, gap, cost))
    };
    Problem { variables, states, tables: pairs(variables).filter_map(table).collect() }
}

impl Problem {
    fn wcsp(&self) -> String {
        let Self { variables, states, tables } = self;
        let domains = format!("{states} ").repeat(*variables);
        let mut text = format!("wide {variables} {states} {} {TOP}\n{domains}\n", tables.len());
        for (scope, costs) in tables {
            let names: String = scope.iter().map(|variable| format!("{variable} ")).collect();
            _ = writeln!(text, "{} {names}0 {}", scope.len(), costs.len());
            for (cell, cost) in costs.iter().enumerate() {
                let values = [cell / states, cell % states].map(|value| value.to_string());
                _ = writeln!(text, "{} {cost}", values[2 - scope.len()..].join(" "));
            }
        }
        text
    }
}
