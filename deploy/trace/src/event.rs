//! What a trace is made of. These types are the stored format: a released version may only gain
//! variants at the end of an enum, and any other change needs a new one (see `file`).

use sepset_link::actor::Ending;
use sepset_link::event::{Cause, LinkChange, WorldEvent};
use sepset_link::incident::{Incident, IncidentKind};
use sepset_link::protocol::Phase;
use sepset_model::{AgentId, Party, Var};
use sepset_supervisor::Command;
use serde::{Deserialize, Serialize};

use crate::{LinkCounts, StoredPayload};

/// Who writes a trace: a process of the fleet, or with `None` its launcher.
pub type Author = Option<Party>;

/// One event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredEvent {
    /// The author's logical clock.
    pub clock: u64,
    /// Microseconds since the process started. A merge counts them from the start of the run.
    pub time: u64,
    /// The step that it belongs to.
    pub step: u32,
    /// What happened.
    pub kind: StoredEventKind,
}

/// Something that an author did or saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredEventKind {
    /// The process started, this many microseconds after 1970 or after the simulation began.
    Start(u64),
    /// It exited in good order.
    End(StoredEnding),
    /// Something became of a message to or from this party.
    Message(MessageOp, Party, StoredPayload),
    /// The link to this party changed.
    Link(Party, LinkChange),
    /// An agent was told that its links to these neighbours are down for a round.
    Down(Vec<AgentId>),
    /// An agent finished an exchange, and whether that was partial.
    Exchanged(Phase, bool),
    /// The coordinator applied a joint action.
    Played {
        /// Rounds since the run began.
        round: u32,
        /// The world utility of the step so far.
        utility: f64,
        /// The agents that took the default action.
        absent: Vec<AgentId>,
    },
    /// The coordinator broadcasts this world utility.
    Broadcast(f64),
    /// The coordinator counts the step as degraded.
    Degraded,
    /// The launcher brought about a fault, or ended one.
    Fault(Command),
    /// The budget is spent. From here on messages are only counted, this many steps at a time.
    Budget(u32),
    /// The messages to and from each party, in this many steps from the event's own.
    Totals(u32, Vec<(Party, LinkCounts)>),
    /// The coordinator opened a round on a spanning forest.
    Tree {
        /// Rounds since the run began.
        round: u32,
        /// The turn that plays it.
        turn: u32,
        /// Each agent's parent.
        parents: Vec<Option<AgentId>>,
    },
    /// The coordinator has heard that policies also send messages outside their trees.
    OffTree,
    /// The coordinator threw this round's answers away, to ask again on the links that remain.
    Retried(u32),
    /// A turn went otherwise than without faults.
    Incident(Incident),
    /// The faults that have been added to the running fleet are now these, as a JSON list.
    LiveFaults(String),
    /// The coordinator notes something of the world.
    World(WorldEvent),
    /// An agent chose these values of interface variables while a neighbour was away.
    Chose(Vec<(Var, i32)>),
}

/// What became of a message at one end of its link.
///
/// An arrival holds how far the sender's clock was behind the event's, which names its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MessageOp {
    /// It was handed to the link.
    Send,
    /// It was transmitted again.
    Resend,
    /// A transmission never left.
    DropOutgoing(Cause),
    /// It was delivered.
    Receive(u64),
    /// A transmission arrived, and was thrown away.
    DropIncoming(u64, Cause),
}

impl MessageOp {
    /// The lag of an arrival.
    pub(crate) fn lag(self) -> Option<u64> {
        match self {
            Self::Receive(lag) | Self::DropIncoming(lag, _) => Some(lag),
            Self::Send | Self::Resend | Self::DropOutgoing(_) => None,
        }
    }

    /// Why it was dropped, if it was.
    pub fn cause(self) -> Option<Cause> {
        match self {
            Self::DropOutgoing(cause) | Self::DropIncoming(_, cause) => Some(cause),
            Self::Send | Self::Resend | Self::Receive(_) => None,
        }
    }

    /// The sender and the addressee, given who recorded it and the peer.
    pub fn ends(self, local: Party, peer: Party) -> [Party; 2] {
        if self.lag().is_some() { [peer, local] } else { [local, peer] }
    }
}

/// An [`Ending`] without its message, which may name something private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredEnding {
    /// The run was over.
    Finished,
    /// The launcher went away, or asked it to stop.
    Stopped,
    /// An agent waited in vain for its coordinator.
    Orphaned,
    /// Its policy or world failed.
    Failed,
    /// Its machine failed it, or the agents were deadlocked.
    Broken,
}

impl From<&Ending> for StoredEnding {
    fn from(ending: &Ending) -> Self {
        match ending {
            Ending::Finished(_) => Self::Finished,
            Ending::Stopped => Self::Stopped,
            Ending::Orphaned => Self::Orphaned,
            Ending::Failed(_) => Self::Failed,
            Ending::Broken(_) => Self::Broken,
        }
    }
}

impl StoredEventKind {
    /// The name of every kind of event, as people filter by it.
    pub const NAMES: [&'static str; 22] = [
        "send",
        "resend",
        "receive",
        "drop",
        "link",
        "fault",
        "choose",
        "decide",
        "learn",
        "play",
        "broadcast",
        "degrade",
        "start",
        "end",
        "budget",
        "totals",
        "tree",
        "retry",
        "incident",
        "act",
        "metrics",
        "picture",
    ];

    /// Which of [`NAMES`](Self::NAMES) it is.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Message(MessageOp::Send, ..) => "send",
            Self::Message(MessageOp::Resend, ..) => "resend",
            Self::Message(MessageOp::Receive(_), ..) => "receive",
            Self::Message(MessageOp::DropOutgoing(_) | MessageOp::DropIncoming(..), ..) => "drop",
            Self::Link(..) | Self::Down(_) => "link",
            Self::Fault(_) | Self::LiveFaults(_) => "fault",
            Self::Incident(_) => "incident",
            Self::World(WorldEvent::LinksDown { .. }) => "link",
            Self::World(WorldEvent::Action { .. }) => "act",
            Self::World(WorldEvent::Metrics(_)) => "metrics",
            Self::World(WorldEvent::Picture(_)) => "picture",
            Self::Chose(_) => "choose",
            Self::Exchanged(Phase::Plan, _) => "decide",
            Self::Exchanged(Phase::Learn, _) => "learn",
            Self::Played { .. } => "play",
            Self::Broadcast(_) => "broadcast",
            Self::Tree { .. } | Self::OffTree => "tree",
            Self::Retried(_) => "retry",
            Self::Degraded => "degrade",
            Self::Start(_) => "start",
            Self::End(_) => "end",
            Self::Budget(_) => "budget",
            Self::Totals(..) => "totals",
        }
    }

    /// Whether any party that it names, other than its author, passes `test`.
    pub fn mentions(&self, mut test: impl FnMut(Party) -> bool) -> bool {
        let mut any = |agents: &[AgentId]| agents.iter().any(|&agent| test(Party::Agent(agent)));
        match self {
            Self::Down(agents) | Self::Played { absent: agents, .. } => any(agents),
            Self::World(WorldEvent::Action { agent, .. }) => any(&[*agent]),
            Self::Incident(Incident { kind, .. }) => match kind {
                IncidentKind::Missed(agent, _) => any(&[*agent]),
                IncidentKind::Silent(_, agents) | IncidentKind::Late(agents) => any(agents),
                IncidentKind::Opened(opening) => any(&opening.silent_agents),
                _ => false,
            },
            Self::Message(_, peer, _) | Self::Link(peer, _) => test(*peer),
            Self::Fault(command) => command.parts().1.iter().any(|&party| test(party)),
            Self::Totals(_, links) => links.iter().any(|&(peer, _)| test(peer)),
            _ => false,
        }
    }
}
