//! A run's result, as it is printed and stored.

use std::fmt::{
    Display, {self},
};
use std::path::PathBuf;

use bytesize::ByteSize;
use sepset_model::{Fired, Outcome, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The most agents and links that the readable result names as missing.
const MISSING_SHOWN: usize = 12;

/// What `run --json` prints, and `result.json` holds.
#[derive(Debug, Serialize, Deserialize)]
pub struct RunResult {
    pub status: Status,
    pub value: Option<f64>,
    pub steps: usize,
    pub degraded_steps: usize,
    pub messages: u64,
    pub bytes: u64,
    pub faults: Fired,
    pub missing: Vec<String>,
    pub seed: u64,
    pub run: Option<PathBuf>,
    pub history: Vec<f64>,
    pub degraded: Vec<u32>,
    /// The keys that are particular to the kind.
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

impl RunResult {
    pub fn new(outcome: Outcome, seed: u64, run: Option<PathBuf>) -> Self {
        let Outcome { verdict, history, degraded, traffic, faults, missing } = outcome;
        Self {
            status: verdict.status,
            value: verdict.value,
            steps: history.len(),
            degraded_steps: degraded.len(),
            messages: traffic.messages,
            bytes: traffic.bytes,
            faults,
            missing,
            seed,
            run,
            history,
            degraded,
            detail: verdict.detail,
        }
    }
}

/// The lines that every run has.
impl Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "status    {}", self.status)?;
        if let Some(value) = self.value {
            // Rounding hides the last bits of a long sum; the JSON keeps them.
            let rounded = format!("{value:.11e}").parse().unwrap_or(value);
            writeln!(f, "value     {}", format!("{rounded:?}").trim_end_matches(".0"))?;
        }
        if self.steps > 1 || self.status == Status::Finished {
            writeln!(f, "steps     {}, {} degraded", self.steps, self.degraded_steps)?;
        }
        writeln!(f, "messages  {} ({})", self.messages, ByteSize(self.bytes))?;
        if !self.faults.is_empty() {
            writeln!(f, "faults    {}", list_faults(&self.faults))?;
        }
        for (line, missing) in self.missing.iter().take(MISSING_SHOWN).enumerate() {
            writeln!(f, "{:10}{missing}", if line == 0 { "missing" } else { "" })?;
        }
        match self.missing.len().saturating_sub(MISSING_SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "{:10}and {more} more", ""),
        }
    }
}

/// Each kind of fault, and how often it fired.
pub fn list_faults(fired: &Fired) -> String {
    let counts: Vec<_> = fired.iter().map(|(name, times)| format!("{name} {times}")).collect();
    counts.join(", ")
}
