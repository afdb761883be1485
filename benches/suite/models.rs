//! Shared limits, and the questions that follow an answer.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::measure::{Bench, head, medians, output, row, seconds};
use crate::problems::{self, Pairwise, budget};

const UNRECORDED: &str = "--on sim --no-record --json";

/// Files that the user names are timed with the problems that have limits.
pub fn models(bench: &Bench) -> Result<()> {
    let run = |file: &Path, options: &str| output(bench.sepset("run", file, options));
    head(&["Problem", "Plain, ms", "`--explain`, ms", "Ratio", "`--top 10`, ms"]);
    for (name, file) in [
        ("a tree of 1,000 agents", bench.write("tree.json", &problems::design_tree(1000))?),
        ("a grid of 12 × 12, 3 states", bench.write("grid.xml", &Pairwise::grid(12, 3).xcsp())?),
    ] {
        let time = |option| seconds(|| run(&file, &format!("{UNRECORDED} {option}")));
        let [plain, explain, top] =
            medians(9, [&|| time(""), &|| time("--explain"), &|| time("--top 10")])?;
        let cells = [plain * 1e3, explain * 1e3, explain / plain, top * 1e3];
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
