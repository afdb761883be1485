//! The processes of a fleet.

use serde::{Deserialize, Serialize};

use crate::{AgentId, COORDINATOR};

/// A process of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    /// The coordinator.
    Coordinator,
    /// An agent.
    Agent(AgentId),
}

impl Party {
    /// A number for each party, with the coordinator last.
    #[inline]
    pub fn number(self) -> u64 {
        match self {
            Self::Coordinator => u32::MAX.into(),
            Self::Agent(id) => id as u64,
        }
    }

    /// Its name, given the agents' names.
    pub fn name(self, agents: &[String]) -> &str {
        match self {
            Self::Coordinator => COORDINATOR,
            Self::Agent(id) => &agents[id],
        }
    }
}
