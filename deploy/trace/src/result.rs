//! A run's result, as it is printed and stored.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use bytesize::ByteSize;
use sepset_model::{Fired, Number, Outcome, Status, Traffic, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The most agents and links that the readable result names as missing.
const MISSING_SHOWN: usize = 12;

/// How a run ended. As JSON it is what `sepset run --json` prints, and `result.json` holds.
///
/// It displays as the lines that every run has. With `{:#}`, the assignment follows them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult {
    /// What can be claimed of the run.
    pub status: Status,
    /// Its score, if its status allows one.
    pub value: Option<f64>,
    /// How many steps were played.
    pub steps: usize,
    /// How many of them are `degraded`.
    pub degraded_steps: usize,
    /// How many messages the agents sent each other, without resends.
    pub messages: u64,
    /// The size of the numbers in those messages.
    pub bytes: u64,
    /// How often each kind of fault fired.
    pub faults: Fired,
    /// The agents and links that went missing unannounced, in words, even if they came back.
    pub missing: Vec<String>,
    /// The processes whose world or policy failed or crashed, by name, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed_processes: BTreeMap<String, String>,
    /// The run's seed.
    pub seed: u64,
    /// The run folder, if the run was recorded.
    pub run: Option<PathBuf>,
    /// The world utility of each step.
    pub history: Vec<f64>,
    /// The steps in which a fault kept an agent or a message away.
    pub degraded: Vec<u32>,
    /// The keys that are particular to the kind.
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

impl RunResult {
    /// The result of a run of `seed` that was recorded in `run`.
    pub fn new(outcome: Outcome, seed: u64, run: Option<PathBuf>) -> Self {
        let Outcome { verdict, history, degraded, traffic, faults, missing, failed_processes } =
            outcome;
        Self {
            status: verdict.status,
            value: verdict.value,
            steps: history.len(),
            degraded_steps: degraded.len(),
            messages: traffic.messages,
            bytes: traffic.bytes,
            faults,
            missing,
            failed_processes,
            seed,
            run,
            history,
            degraded,
            detail: verdict.detail,
        }
    }

    /// Each variable's name, with the name of the state that was chosen for it, if the kind has
    /// an assignment.
    pub fn assignment(&self) -> Option<BTreeMap<&str, &str>> {
        Some(self.chosen()?.collect())
    }

    /// The sum of each of the world's metrics.
    pub fn metrics(&self) -> BTreeMap<&str, f64> {
        let sums = self.detail.get("metrics").and_then(Value::as_object).into_iter().flatten();
        sums.filter_map(|(name, sum)| Some((&**name, sum.as_f64()?))).collect()
    }

    /// The result as a kind takes it, to explain or to draw it.
    pub fn outcome(&self) -> Outcome {
        let Self { status, value, detail, history, degraded, faults, missing, .. } = self.clone();
        let traffic = Traffic { messages: self.messages, bytes: self.bytes };
        let failed_processes = self.failed_processes.clone();
        let verdict = Verdict { status, value, detail };
        Outcome { history, degraded, traffic, faults, missing, failed_processes, verdict }
    }

    /// The assignment, in the order in which it is stored.
    fn chosen(&self) -> Option<impl Iterator<Item = (&str, &str)>> {
        let assignment = self.detail.get(Verdict::ASSIGNMENT)?.as_object()?;
        Some(assignment.iter().filter_map(|(name, state)| Some((&**name, state.as_str()?))))
    }
}

impl Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "status    {}", self.status)?;
        if let Some(value) = self.value {
            writeln!(f, "value     {}", Number(value))?;
        }
        if self.steps > 1 || self.status == Status::Finished {
            writeln!(f, "steps     {}, {} degraded", self.steps, self.degraded_steps)?;
        }
        if let Some(steps) = self.detail.get("approximate").and_then(|steps| steps.as_array()) {
            writeln!(f, "{:10}{} planned approximately, for want of --memory", "", steps.len())?;
        }
        writeln!(f, "messages  {} ({})", self.messages, ByteSize(self.bytes))?;
        if !self.faults.is_empty() {
            writeln!(f, "faults    {}", list_faults(&self.faults))?;
        }
        for (line, missing) in self.missing.iter().take(MISSING_SHOWN).enumerate() {
            writeln!(f, "{:10}{missing}", if line == 0 { "missing" } else { "" })?;
        }
        if self.missing.len() > MISSING_SHOWN {
            writeln!(f, "{:10}and {} more", "", self.missing.len() - MISSING_SHOWN)?;
        }
        match self.chosen() {
            Some(chosen) if f.alternate() => f.write_str(&list_choices(chosen)),
            _ => Ok(()),
        }
    }
}

/// Variables and their states, a line each, below an empty line.
pub fn list_choices(choices: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    let lines = choices.into_iter().map(|(name, state)| format!("{name} = {state}\n"));
    format!("\n{}", lines.collect::<String>())
}

/// Each kind of fault, and how often it fired.
pub fn list_faults(fired: &Fired) -> String {
    let counts: Vec<_> = fired.iter().map(|(name, times)| format!("{name} {times}")).collect();
    counts.join(", ")
}
