//! What timing decided in a run. With the seed, its incidents fix its whole history.
//!
//! Policies and worlds are pure, so a run is settled by which turns each agent took, which messages
//! it had in time, which reports counted, and where each restart began. Each process records where
//! that differs from a run without faults, before it acts on it. These types are stored in traces.

use std::collections::BTreeMap;

use sepset_model::{AgentId, Party};
use serde::{Deserialize, Serialize};

use crate::actor::Effect;
use crate::event::EventKind;
use crate::protocol::{Phase, Stamp};

/// Tells apart the lives of a process that may have worked on one turn.
///
/// In a process's first turn it is the number of its earlier lives, and in any later turn it is 0.
pub type Life = u32;

/// One way in which a process's turn went otherwise than without faults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    /// The turn.
    pub turn: u32,
    /// The life that worked on it.
    pub life: Life,
    /// What happened.
    pub kind: IncidentKind,
}

impl From<Incident> for Effect {
    fn from(incident: Incident) -> Self {
        Self::Record(EventKind::Incident(incident))
    }
}

/// What can go otherwise in a turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IncidentKind {
    /// The process has restarted, and for an agent from its checkpoint before this turn, if any.
    Restarted(Option<u32>),
    /// The process used what a restarted one sent in its first turn: a turn, a report, or the
    /// message with this stamp.
    UsedRestarted(Party, Life, Option<Stamp>),
    /// The agent took none of the turns from this earlier one on.
    Skipped(u32),
    /// The agent went on without this neighbour's message.
    Missed(AgentId, Stamp),
    /// The agent still waited at this stamp when a later turn came.
    Abandoned(Stamp),
    /// The agent reported these neighbours as silent, to be kept out of the next forest.
    Silent(Phase, Vec<AgentId>),
    /// The coordinator opened the turn like this.
    Opened(Opening),
    /// The coordinator closed the turn without the reports of these agents.
    Late(Vec<AgentId>),
}

/// What the coordinator had made of its fleet's timing when it opened a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// Whether feedback went alone, though a round was left to play.
    pub feedback_alone: bool,
    /// The agents that it left out as silent, in order.
    pub silent_agents: Vec<AgentId>,
    /// Whether forests leave out those agents from here on. A restart keeps its first forest.
    pub sets_forests: bool,
}

/// How a coordinator that replays a run opens its turns.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Openings {
    /// For each turn that had any, the openings by each life. The last is the one that was closed.
    pub turns: BTreeMap<u32, Vec<(Life, Opening)>>,
    /// The step before which the run was cut short, if it was.
    pub end: Option<u32>,
}
