//! A sweep as a table for the terminal, and its runs as CSV.

use bytesize::ByteSize;
use sepset_scenario::command::aligned;

use super::Summary;
use super::SweepRun;
use super::grid::Grid;
use super::summary::metric_names;

/// A heading, and what stands under it for one summary.
type Column<'a> = (&'a str, &'a dyn Fn(&Summary) -> Option<String>);

/// The summaries, a line each. A column that no line has anything for is left out.
pub(super) fn table(grid: &Grid, summaries: &[Summary]) -> String {
    // Four significant digits for the largest mean, and at least one decimal.
    let largest = summaries.iter().filter_map(|row| row.mean).map(f64::abs).fold(0.0, f64::max);
    let digits = if largest > 0.0 { (3.0 - largest.log10().floor()).clamp(1.0, 12.0) } else { 1.0 };
    let digits = digits as usize;
    let number = |x: Option<f64>| x.map_or("-".into(), |x| format!("{x:.digits$}"));
    let p = |p: f64| if p < 1e-4 { "<0.0001".into() } else { format!("{p:.4}") };
    let columns: [Column; 10] = [
        ("runs", &|row| Some(row.runs.to_string())),
        ("mean", &|row| Some(number(row.mean))),
        ("sd", &|row| Some(number(row.sd))),
        ("95% ±", &|row| Some(number(row.ci95))),
        ("vs baseline", &|row| Some(format!("{:+.digits$}", row.paired?.difference))),
        ("paired p", &|row| Some(p(row.paired?.p))),
        ("messages", &|row| Some(format!("{:.0}", row.messages))),
        ("bytes", &|row| Some(ByteSize(row.bytes.round() as u64).to_string())),
        ("degraded steps", &|row| {
            (row.degraded_steps > 0.0).then(|| format!("{:.1}", row.degraded_steps))
        }),
        ("without a value", &|row| {
            let counts = row.without_value.iter().map(|(status, n)| format!("{n} {status}"));
            counts.reduce(|all, one| format!("{all}, {one}"))
        }),
    ];
    let used = columns.iter().filter(|(_, of)| summaries.iter().any(|row| of(row).is_some()));
    let used: Vec<_> = used.collect();
    let keys = grid.axes.iter().map(|axis| axis.key.clone());
    let mut lines = vec![keys.chain(used.iter().map(|&&(name, _)| name.into())).collect()];
    for (cell, row) in summaries.iter().enumerate() {
        let settings = grid.settings(cell).map(|(_, level)| level.label());
        lines
            .push(settings.chain(used.iter().map(|(_, of)| of(row).unwrap_or_default())).collect());
    }
    aligned(&lines, grid.axes.len())
}

/// Every run, a line each. A run without a value has an empty field.
pub(super) fn csv(grid: &Grid, runs: &[Vec<SweepRun>]) -> csv::Result<String> {
    let mut csv = csv::Writer::from_writer(vec![]);
    // `steps` alone would clash with the key of that name.
    let results =
        ["seed", "status", "value", "steps_played", "degraded_steps", "messages", "bytes"];
    let keys = grid.axes.iter().map(|axis| as_text(axis.key.clone()));
    let metrics = metric_names(runs);
    let heading = |&name: &&str| {
        let is_taken = results.contains(&name) || grid.axes.iter().any(|axis| axis.key == name);
        if is_taken { format!("metrics.{name}") } else { as_text(name.into()) }
    };
    csv.write_record(keys.chain(results.map(String::from)).chain(metrics.iter().map(heading)))?;
    for (cell, runs) in runs.iter().enumerate() {
        let settings = grid.settings(cell).map(|(_, level)| match level.value.as_number() {
            Some(number) => number.to_string(),
            None => as_text(level.label()),
        });
        let settings: Vec<_> = settings.collect();
        for run in runs {
            let SweepRun { seed, status, value, steps, degraded_steps, messages, bytes, .. } = run;
            settings.iter().try_for_each(|setting| csv.write_field(setting))?;
            let value = value.map(|value| value.to_string()).unwrap_or_default();
            let fields: [&dyn ToString; 7] =
                [seed, status, &value, steps, degraded_steps, messages, bytes];
            let sums = metrics.iter().map(|name| run.metric(name).to_string());
            csv.write_record(fields.map(ToString::to_string).into_iter().chain(sums))?;
        }
    }
    csv.flush()?;
    Ok(String::from_utf8_lossy(csv.get_ref()).into())
}

/// Keeps a spreadsheet from taking text for a formula.
fn as_text(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
