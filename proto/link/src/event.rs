//! What a process can put on record.

use sepset_model::{AgentId, Moment, Party, Values};
use serde::{Deserialize, Serialize};

use crate::actor::Time;
use crate::fault::Fault;
use crate::incident::Incident;
use crate::protocol::{Payload, Phase};

/// Something that happened, with where and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The process's logical clock. A cause has a lower one than its effect, in any process.
    pub clock: u64,
    /// For an arrival, the sender's clock when it last transmitted a payload on that link.
    pub heard: u64,
    /// The process's own time.
    pub time: Time,
    /// The step that the process was in.
    pub step: u32,
    /// What happened.
    pub kind: EventKind,
}

/// Something that happened in one process.
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// A payload was handed over for this party.
    Send(Party, Payload),
    /// It was transmitted again.
    Resend(Party, Payload),
    /// A transmission to this party went no further.
    DropOutgoing(Party, Payload, Cause),
    /// A transmission from this party was thrown away.
    DropIncoming(Party, Payload, Cause),
    /// A payload from this party was delivered.
    Receive(Party, Payload),
    /// The link to this party changed.
    Link(Party, LinkChange),
    /// An agent finished an exchange.
    Exchanged {
        /// The round.
        moment: Moment,
        /// Which of its exchanges.
        phase: Phase,
        /// Whether the agent lacked something in it.
        partial: bool,
        /// What its own tables give for a plan that was made on a forest. It is private, so only
        /// the simulator's checker reads it.
        value: Option<f64>,
        /// What it chose for interface variables, if it did so while a neighbour was away.
        chosen: Option<Values>,
    },
    /// The coordinator applied a joint action.
    Played {
        /// The round.
        moment: Moment,
        /// The world utility of its step so far.
        utility: f64,
        /// Whether that is broadcast.
        broadcast: bool,
        /// The agents that took the default action.
        absent: Vec<AgentId>,
    },
    /// The coordinator counts this step as degraded.
    Degraded(u32),
    /// A turn went otherwise than without faults.
    Incident(Incident),
    /// The faults that have been added to the running fleet are now these.
    LiveFaults(Vec<Fault>),
    /// The coordinator notes something of the world in this step.
    World(u32, WorldEvent),
    /// The coordinator opened a round on this spanning forest.
    Tree {
        /// The round.
        moment: Moment,
        /// The turn that plays it.
        turn: u32,
        /// Each agent's parent.
        parents: Vec<Option<AgentId>>,
    },
    /// The coordinator has heard that policies also send messages outside their trees.
    OffTree,
    /// The coordinator threw this round's answers away, to ask again on the links that remain.
    Retried(Moment),
}

/// Something about the world in one round. Traces store it as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorldEvent {
    /// The links that were announced as down, in one direction or both.
    LinksDown {
        /// Those that the world does not allow.
        by_world: Vec<[AgentId; 2]>,
        /// Those that a fault took.
        by_faults: Vec<[AgentId; 2]>,
    },
    /// What one agent saw, did and earned.
    Action {
        /// The agent.
        agent: AgentId,
        /// Its observation, as JSON.
        observation: String,
        /// Its action as JSON, which is `null` for the default.
        action: String,
        /// Its own reward.
        reward: f64,
    },
    /// The world's named numbers.
    Metrics(Vec<(String, f64)>),
    /// The world after the step, as an SVG document.
    Picture(String),
}

/// Why a transmission was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A `loss` fault.
    Loss,
    /// A cut.
    Cut,
    /// It had arrived already.
    Duplicate,
    /// It broke the link's rules.
    Refused,
    /// Its reader had gone on without it.
    Late,
}

/// What can happen to a link, as one end sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkChange {
    /// A connection opened.
    Connected,
    /// It closed.
    Closed,
    /// The far end was given up.
    Silent,
    /// It gave a sign of life after that.
    Back,
    /// A cut began.
    Cut,
    /// It ended.
    Healed,
    /// The far end's payloads now belong to another attempt, and count their turns from zero again.
    NewAttempt,
}
