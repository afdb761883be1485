//! Shared limits, and the questions that follow an answer.

use std::path::Path;

use anyhow::{Context, Result};
use sepset_model::Stream;
use serde_json::{Map, Value, json};

use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems::{self, Pairwise};

const UNRECORDED: &str = "--on sim --no-record --json";

/// Files that the user names are timed with the problems that have limits.
pub fn models(bench: &Bench) -> Result<()> {
    let run = |file: &Path, options: &str| output(bench.sepset("run", file, options));
    head(&["Problem", "Plain, ms", "`--explain`, ms", "Ratio", "`--top 10`, ms"]);
    for (name, file) in [
        ("a tree of 1,000 agents", bench.write("tree.json", &problems::design_tree(1000))?),
        ("a grid of 12 × 12, 3 states", bench.write("grid.xml", &Pairwise::grid(12, 3).xcsp())?),
    ] {
        let time =
            |option| seconds(|| run(&file, &format!("{UNRECORDED} --memory 64GiB {option}")));
        let [plain, explain] = medians(9, [&|| time(""), &|| time("--explain")])?;
        let cells = [plain * 1e3, explain * 1e3, explain / plain, time("--top 10")? * 1e3];
        let [plain, explain, ratio, top] = cells.map(|x| format!("{x:.1}"));
        row(&[&name, &plain, &explain, &ratio, &top]);
    }

    println!();
    head(&["Problem", "Seconds", "Status", "Value", "Gap to its bound"]);
    let generated = [
        bench.write("budget-40.json", &budget(40))?,
        bench.write("budget-200.json", &budget(200))?,
        Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/charging.yaml"),
    ];
    for file in generated.iter().chain(&bench.files) {
        let options = format!("{UNRECORDED} --approximate");
        let [time] = medians(3, [&|| seconds(|| run(file, &options))])?;
        let result: Value = serde_json::from_slice(&run(file, &options)?)?;
        let value = result["value"].as_f64().context("there is no design")?;
        let gap = 100.0 * (1.0 - result["bound"].as_f64().unwrap_or(value) / value).abs();
        let name = file.file_stem().unwrap_or_default().display();
        let status = result["status"].as_str().unwrap_or_default();
        row(&[&name, &format!("{time:.2}"), &status, &value, &format!("{gap:.2}%")]);
    }
    Ok(())
}

/// Firms with six parts each, of which the lighter cost more, under one limit on the total mass.
fn budget(firms: usize) -> String {
    let random = &mut Stream::new(1);
    let mut sorted = |least: usize, most: usize| {
        let mut numbers = [0; 6].map(|_| least + random.below(most - least));
        numbers.sort_unstable();
        numbers
    };
    let firm = |i| {
        let (part, mut costs, masses) = (format!("part{i}"), sorted(30, 500), sorted(200, 2400));
        costs.reverse();
        let subnet = json!({
            "design": {&part: "1 .. 6"},
            "utilities": {"cost": {"parents": [&part], "table": costs}},
            "uses": {"mass": {"parents": [&part], "table": masses}},
        });
        (format!("firm{i}"), subnet)
    };
    let agents: Map<_, _> = (0..firms).map(firm).collect();
    let limits = json!({"mass": {"max": 1000 * firms}});
    json!({"kind": "design", "objective": "min", "limits": limits, "agents": agents}).to_string()
}
