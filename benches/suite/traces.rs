//! How quickly traces are read.

use std::process::Stdio;

use anyhow::Result;

use crate::measure::{Bench, head, medians, output, peak_memory, row, seconds};

/// Each reader, on a run of 100 learners.
pub fn traces(bench: &Bench) -> Result<()> {
    let file = bench.write("traced.yaml", "{kind: congestion, steps: 2000}")?;
    output(bench.sepset("run", &file, "--on sim --out traced"))?;
    let folder = file.with_file_name("traced");
    let events =
        output(bench.sepset("trace", &folder, ""))?.iter().filter(|&&b| b == b'\n').count();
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
