//! What the runs of one cell come to.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::run::Run;
use super::statistics::{Sample, Welch};
use super::{Baseline, Grid};

/// One row of `sweep --json`.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub settings: Map<String, Value>,
    pub runs: usize,
    /// These three are over the runs that have a value.
    pub mean: Option<f64>,
    pub sd: Option<f64>,
    pub ci95: Option<f64>,
    /// The runs that have none, by their status.
    pub without_value: BTreeMap<String, usize>,
    /// These three are means over all the runs.
    pub degraded_steps: f64,
    pub messages: f64,
    pub bytes: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub welch: Option<Welch>,
}

impl Summary {
    /// The summary of each cell.
    pub fn all(grid: &Grid, runs: &[Vec<Run>], baseline: &Baseline) -> Vec<Self> {
        let values = |runs: &Vec<Run>| Sample::of(runs.iter().filter_map(|run| run.value));
        let samples: Vec<_> = runs.iter().map(values).collect();
        let summary = |(cell, runs): (usize, &Vec<Run>)| {
            let sample = samples[cell];
            let mean = |of: fn(&Run) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
            let mut without_value = BTreeMap::new();
            for run in runs.iter().filter(|run| run.value.is_none()) {
                *without_value.entry(run.status.to_string()).or_default() += 1;
            }
            Self {
                settings: grid.settings(cell).map(|(k, v)| (k.into(), v.value.clone())).collect(),
                runs: runs.len(),
                mean: sample.map(|sample| sample.mean),
                sd: sample.and_then(|sample| sample.sd),
                ci95: sample.and_then(|sample| sample.ci95()),
                without_value,
                degraded_steps: mean(|run| run.degraded_steps as f64),
                messages: mean(|run| run.messages as f64),
                bytes: mean(|run| run.bytes as f64),
                welch: baseline.of(grid, cell).and_then(|other| sample?.against(&samples[other]?)),
            }
        };
        runs.iter().enumerate().map(summary).collect()
    }
}
