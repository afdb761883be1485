//! What a sweep keeps of one run.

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
    /// The world utility, averaged over spans of [`SweepRun::span`] steps.
    pub curve: Vec<f32>,
    /// Whether the curve is a share of the optimum, which it is if the world states one.
    pub relative: bool,
}

impl SweepRun {
    pub(super) fn new(result: &RunResult) -> Self {
        let history = &result.history;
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
            curve: points.take_while(|point| point.is_finite()).collect(),
            relative: optimum.is_some(),
        }
    }

    /// The steps behind each point. A power of two, so that runs of unequal length line up.
    pub fn span(&self) -> usize {
        span(self.steps)
    }
}

fn span(steps: usize) -> usize {
    steps.div_ceil(MOST_POINTS).next_power_of_two()
}
