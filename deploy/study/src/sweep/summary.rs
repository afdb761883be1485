//! What the runs of one cell come to.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Map, Value};

use super::SweepRun;
use super::grid::{Baseline, Grid};
use super::statistics::{Sample, TTest};

/// What the runs of one combination come to. As JSON it is a row of `sepset sweep --json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The varied keys and their values.
    pub settings: Map<String, Value>,
    /// How many runs were made.
    pub runs: usize,
    /// The mean value of the runs that have one.
    pub mean: Option<f64>,
    /// The sample standard deviation of those values, which takes two.
    pub sd: Option<f64>,
    /// Half the width of the mean's 95% interval.
    pub ci95: Option<f64>,
    /// How many runs have no value, by their status.
    pub without_value: BTreeMap<String, usize>,
    /// The mean number of degraded steps, over all the runs.
    pub degraded_steps: f64,
    /// The mean number of messages, over all the runs.
    pub messages: f64,
    /// The mean size of a run's messages, over all the runs.
    pub bytes: f64,
    /// The mean of each of the world's metrics, over the runs that have a value.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// How the value differs from its baseline's, seed by seed, where both have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired: Option<TTest>,
    /// How the mean differs from its baseline's, if the seeds are not taken as pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub welch: Option<TTest>,
}

impl Summary {
    /// The summary of each cell.
    pub(super) fn all(grid: &Grid, runs: &[Vec<SweepRun>], baseline: &Baseline) -> Vec<Self> {
        let values = |runs: &Vec<SweepRun>| Sample::of(runs.iter().filter_map(|run| run.value));
        let samples: Vec<_> = runs.iter().map(values).collect();
        let metrics = metric_names(runs);
        let paired = |cell: usize, other: usize| {
            let pairs = runs[cell].iter().zip(&runs[other]);
            Sample::of(pairs.filter_map(|(ours, theirs)| Some(ours.value? - theirs.value?)))?
                .paired()
        };
        let summary = |(cell, runs): (usize, &Vec<SweepRun>)| {
            let metric = |&name: &&str| Some((name.to_owned(), metric_sample(runs, name)?.mean));
            let sample = samples[cell];
            let mean =
                |of: fn(&SweepRun) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
            let mut without_value = BTreeMap::new();
            for run in runs.iter().filter(|run| run.value.is_none()) {
                *without_value.entry(run.status.to_string()).or_default() += 1;
            }
            Self {
                settings: grid.values(cell),
                runs: runs.len(),
                mean: sample.map(|sample| sample.mean),
                sd: sample.and_then(|sample| sample.sd),
                ci95: sample.and_then(|sample| sample.ci95()),
                without_value,
                degraded_steps: mean(|run| run.degraded_steps as f64),
                messages: mean(|run| run.messages as f64),
                bytes: mean(|run| run.bytes as f64),
                metrics: metrics.iter().filter_map(metric).collect(),
                paired: baseline.of(grid, cell).and_then(|other| paired(cell, other)),
                welch: baseline.of(grid, cell).and_then(|other| sample?.against(&samples[other]?)),
            }
        };
        runs.iter().enumerate().map(summary).collect()
    }
}

/// The names of the metrics that any run has.
pub(super) fn metric_names(runs: &[Vec<SweepRun>]) -> BTreeSet<&str> {
    runs.iter().flatten().flat_map(|run| run.metrics.keys()).map(String::as_str).collect()
}

/// A metric over the runs that have a value. The others were cut short, and so have counted less.
pub(super) fn metric_sample(runs: &[SweepRun], name: &str) -> Option<Sample> {
    Sample::of(runs.iter().filter(|run| run.value.is_some()).map(|run| run.metric(name)))
}
