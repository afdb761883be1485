//! What the runtime promises.

use std::fmt::{self, Display};

/// What the runtime promises under any faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// No message leaves a link or an interface.
    Confined,
    /// No action applies twice.
    Once,
    /// A claimed answer is the fault-free one.
    Truthful,
    /// A step not counted as degraded had a consistent joint plan.
    Consistent,
    /// Every run ends, and no process fails.
    Ends,
    /// Once faults stop, full coordination returns.
    Recovers,
    /// While the live links join everybody, the plan is the fault-free optimum.
    Optimal,
    /// With no launcher, no table of a one-step problem is sent until every agent has come.
    Gathered,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Which one.
    pub promise: Promise,
    /// What was seen.
    pub evidence: String,
}

impl Promise {
    /// This promise, broken.
    pub fn broken(self, evidence: impl Display) -> Violation {
        Violation { promise: self, evidence: evidence.to_string() }
    }
}

impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let promise = match self.promise {
            Promise::Confined => "no message leaves a link or an interface",
            Promise::Once => "no action applies twice",
            Promise::Truthful => "a claimed answer is the fault-free one",
            Promise::Consistent => "a step not counted as degraded had a consistent joint plan",
            Promise::Ends => "every run ends",
            Promise::Recovers => "once faults stop, full coordination returns",
            Promise::Optimal => {
                "while the live links join everybody, the plan is the fault-free optimum"
            }
            Promise::Gathered => "no table is sent until all have come",
        };
        write!(f, "\"{promise}\" is broken: {}", self.evidence)
    }
}
