//! What a sweep keeps of one run.

use sepset_model::{Outcome, Status};
use serde::{Deserialize, Serialize};

/// The most points in a learning curve.
const MOST_POINTS: usize = 128;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub seed: u64,
    pub status: Status,
    pub value: Option<f64>,
    pub steps: usize,
    pub degraded_steps: usize,
    pub messages: u64,
    pub bytes: u64,
    /// The world utility, averaged over spans of [`Run::span`] steps.
    pub curve: Vec<f32>,
    /// Whether the curve is a share of the optimum, which it is if the world states one.
    pub relative: bool,
}

impl Run {
    pub fn new(seed: u64, Outcome { verdict, history, degraded, traffic, .. }: &Outcome) -> Self {
        let optimum = verdict.detail.get("world").and_then(|world| world["optimum"].as_f64());
        let optimum = optimum.filter(|&optimum| optimum > 0.0);
        let mean = |span: &[f64]| span.iter().sum::<f64>() / span.len() as f64;
        let points = history.chunks(span(history.len()));
        let points = points.map(|span| (mean(span) / optimum.unwrap_or(1.0)) as f32);
        Self {
            seed,
            status: verdict.status,
            value: verdict.value.filter(|value| value.is_finite()),
            steps: history.len(),
            degraded_steps: degraded.len(),
            messages: traffic.messages,
            bytes: traffic.bytes,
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
