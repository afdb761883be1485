//! What recording costs a fleet, and how quickly traces are read.

use std::process::Stdio;

use anyhow::Result;

use crate::measure::{Bench, head, medians, output, peak_memory, row, seconds};

/// A fleet of 100 processes with and without its run folder, and then the readers.
pub fn traces(bench: &Bench) -> Result<()> {
    const STEPS: u32 = 2000;
    let file = bench.write("traced.yaml", &format!("{{kind: congestion, steps: {STEPS}}}"))?;
    let rate = |flag| Ok(f64::from(STEPS) / seconds(|| output(bench.sepset("run", &file, flag)))?);
    let [recorded, unrecorded] = medians(7, [&|| rate(""), &|| rate("--no-record")])?;
    head(&["Recorded, steps/s", "Unrecorded", "Cost"]);
    let cost = format!("{:.1}%", 100.0 * (1.0 - recorded / unrecorded));
    row(&[&recorded.round(), &unrecorded.round(), &cost]);

    output(bench.sepset("run", &file, "--on sim --out traced"))?;
    let folder = file.with_file_name("traced");
    let events =
        output(bench.sepset("trace", &folder, ""))?.iter().filter(|&&b| b == b'\n').count();
    println!();
    head(&["Command", "Events", "Million events/s", "Peak memory, MB"]);
    for (verb, options) in
        [("trace", ""), ("trace", "--json"), ("trace", "--summary"), ("verify", ""), ("report", "")]
    {
        let command = || bench.sepset(verb, &folder, options);
        let [time] = medians(5, [&|| seconds(|| Ok(command().stdout(Stdio::null()).status()?))])?;
        let (rate, peak) = (events as f64 / time / 1e6, peak_memory(command())?);
        let name = format!("`{}`", [verb, options].join(" ").trim());
        row(&[&name, &events, &format!("{rate:.1}"), &peak.round()]);
    }
    Ok(())
}
