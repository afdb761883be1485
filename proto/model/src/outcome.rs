//! How a run ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Choices;

/// How often each kind of fault fired, by its name.
pub type Fired = BTreeMap<String, u64>;

/// What can be claimed of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Every agent took part, and no legal design is better.
    Optimal,
    /// The design is legal, and the optimum is within a proved bound.
    Bounded,
    /// No design is legal.
    Infeasible,
    /// A world of many steps ran to its end.
    Finished,
    /// Faults, or the limits set, kept the run from an answer.
    Incomplete,
    /// A world or a policy failed or crashed.
    Failed,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A world's judgement of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// What can be claimed.
    pub status: Status,
    /// The run's score, unless it is infeasible or incomplete.
    pub value: Option<f64>,
    /// Further keys of the result, particular to the world.
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

impl Verdict {
    /// The key under which a world gives the states of the public variables, by name.
    pub const ASSIGNMENT: &str = "assignment";

    /// A verdict with no further keys.
    pub fn new(status: Status, value: Option<f64>) -> Self {
        Self { status, value, detail: Map::new() }
    }

    /// Adds a key to the result.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.detail.insert(key.into(), serde_json::to_value(value).expect("details are JSON"));
        self
    }

    /// The assignment, if the world gave one.
    pub fn assignment(&self) -> Option<&Map<String, Value>> {
        self.detail.get(Self::ASSIGNMENT)?.as_object()
    }

    /// Completes the keys that the world has given with an agent's part of them. Other keys of its
    /// findings are left out.
    pub fn add(&mut self, findings: Findings) {
        for (key, part) in findings.detail {
            if let Some(whole) = self.detail.get_mut(&key) {
                merge(whole, part);
            }
        }
    }

    /// Completes the assignment, if there is one, with the agents' own choices.
    pub fn assign(&mut self, choices: &Choices) {
        if let Some(Value::Object(assignment)) = self.detail.get_mut(Self::ASSIGNMENT) {
            for (name, state) in choices {
                if !assignment.contains_key(name) {
                    assignment.insert(name.clone(), state.as_str().into());
                }
            }
        }
    }
}

/// What an agent has found out beside its choices. It goes to its own output, and to no peer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// The same in words, for an agent that has no launcher to speak for it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Its part of some keys of the result.
    #[serde(flatten)]
    pub detail: Map<String, Value>,
}

impl Findings {
    /// The key under which an agent gives what its choices add to the value, by its own name.
    ///
    /// Where there is no launcher, the shares show whether all choices are of one design.
    pub const SHARES: &str = "shares";

    /// Gives the share of the agent that has this name.
    pub fn set_share(&mut self, name: &str, share: f64) {
        self.detail.insert(Self::SHARES.into(), serde_json::json!({name: share}));
    }

    /// The agent's share, if it gave one.
    pub fn share(&self) -> Option<f64> {
        self.detail.get(Self::SHARES)?.as_object()?.values().next()?.as_f64()
    }
}

/// Adds what `whole` lacks of `part`. Maps are merged by key, and lists item by item.
fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            for (key, value) in part {
                match whole.get_mut(&key) {
                    Some(known) => merge(known, value),
                    None => _ = whole.insert(key, value),
                }
            }
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.iter_mut().zip(part).for_each(|(known, value)| merge(known, value));
        }
        _ => {}
    }
}

/// Peer messages, each counted once however often it was transmitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// How many were sent.
    pub messages: u64,
    /// The size of their numbers.
    pub bytes: u64,
}

impl std::ops::AddAssign for Traffic {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        // A report or a journal may give any count.
        self.messages = self.messages.saturating_add(other.messages);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// All that the coordinator knows of a run when it ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The world utility of each step.
    pub history: Vec<f64>,
    /// The steps in which a fault kept an agent or a message away.
    pub degraded: Vec<u32>,
    /// What the agents said to each other.
    #[serde(flatten)]
    pub traffic: Traffic,
    /// How often each kind of fault fired.
    pub faults: Fired,
    /// The agents and links that went missing unannounced, in words.
    pub missing: Vec<String>,
    /// The processes whose world or policy failed or crashed, by name, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed_processes: BTreeMap<String, String>,
    /// The world's judgement. It comes last, to take the keys that are left.
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Outcome {
    /// The outcome of a run of which no step is known.
    pub fn empty() -> Self {
        let (history, degraded, traffic, faults, missing, failed_processes) = Default::default();
        let verdict = Verdict::new(Status::Incomplete, None);
        Self { history, degraded, traffic, faults, missing, failed_processes, verdict }
    }
}
