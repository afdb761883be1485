//! What a sweep keeps of one run.

use std::collections::BTreeMap;

use sepset_model::Status;
use sepset_trace::result::RunResult;
use serde::{Deserialize, Serialize};

/// The most points in a learning curve.
const MOST_POINTS: usize = 128;

/// What a sweep keeps of one run. Its fields are those of a [`RunResult`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SweepRun {
    /// The run's seed.
    pub seed: u64,
    /// What can be claimed of the run.
    pub status: Status,
    /// Its score, if it has one.
    pub value: Option<f64>,
    /// How many steps were played.
    pub steps: usize,
    /// How many of them a fault degraded.
    pub degraded_steps: usize,
    /// How many messages the agents sent each other.
    pub messages: u64,
    /// The size of the numbers in those messages.
    pub bytes: u64,
    /// The sum of each of the world's metrics.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// The world utility, averaged over spans of [`SweepRun::span`] steps.
    pub curve: Vec<f32>,
    /// Whether the curve is a share of the optimum, which it is if the world states one.
    pub relative: bool,
}

impl SweepRun {
    pub(super) fn new(result: &RunResult) -> Self {
        let history = &result.history;
        let metrics = result.detail.get("metrics");
        let optimum = result.detail.get("world").and_then(|world| world["optimum"].as_f64());
        let optimum = optimum.filter(|&optimum| optimum > 0.0);
        let mean = |span: &[f64]| span.iter().sum::<f64>() / span.len() as f64;
        let points = history.chunks(span(history.len()));
        let points = points.map(|span| (mean(span) / optimum.unwrap_or(1.0)) as f32);
        Self {
            seed: result.seed,
            status: result.status,
            value: result.value.filter(|value| value.is_finite()),
            steps: history.len(),
            degraded_steps: result.degraded_steps,
            messages: result.messages,
            bytes: result.bytes,
            metrics: metrics
                .and_then(|sums| Deserialize::deserialize(sums).ok())
                .unwrap_or_default(),
            curve: points.take_while(|point| point.is_finite()).collect(),
            relative: optimum.is_some(),
        }
    }

    /// The sum of one metric, which is 0 if the world never gave it.
    pub fn metric(&self, name: &str) -> f64 {
        self.metrics.get(name).copied().unwrap_or(0.0)
    }

    /// The steps behind each point. A power of two, so that runs of unequal length line up.
    pub fn span(&self) -> usize {
        span(self.steps)
    }
}

fn span(steps: usize) -> usize {
    steps.div_ceil(MOST_POINTS).next_power_of_two()
}
