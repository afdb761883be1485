//! Attempts: what keeps a fleet without a launcher from mixing two models, or two runs.
//!
//! A launcher hands every process its model, and starts it afresh for each run. Without one, a
//! process may come back with an edited model, or be left over from the last run. So each shows a
//! [`Token`], and the coordinator begins an attempt for one set of tokens. What was said in one
//! attempt counts for nothing in another.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Identifies an attempt. A fleet with a launcher has just one, which is the default.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct AttemptId(pub u64);

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Bytes that look random to everybody else.
///
/// An agent's token changes whenever its model does, and reveals nothing about that model. A
/// coordinator's is new at every start, and its attempts take their ids from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token(pub [u8; 16]);
