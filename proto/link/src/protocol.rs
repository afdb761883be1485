//! What actors say to each other, and the frames that carry it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sepset_model::{AgentId, Message, Moment, Status, Traffic, TreeReport, TreeView, Wave};
use serde::{Deserialize, Serialize};

use crate::attempt::{AttemptId, Token};
use crate::fault::LinkQuality;
use crate::incident::Life;

/// The two exchanges of a round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Between the observation and the action.
    #[default]
    Plan,
    /// After the feedback.
    Learn,
}

/// Where a peer message belongs in a run. Stamps rise as an agent works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// The round.
    pub round: u32,
    /// The exchange within it.
    pub phase: Phase,
    /// The wave within that.
    pub wave: Wave,
}

impl Stamp {
    /// The first stamp of an exchange.
    pub fn opening(round: u32, phase: Phase) -> Self {
        Self { round, phase, wave: 0 }
    }

    /// The first stamp after this one's exchange.
    pub fn closing(self) -> Self {
        match self.phase {
            Phase::Plan => Self::opening(self.round, Phase::Learn),
            Phase::Learn => Self::opening(self.round + 1, Phase::Plan),
        }
    }
}

/// A message from one agent to a neighbour.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    /// The attempt that it belongs to.
    pub attempt: AttemptId,
    /// The step that it belongs to.
    pub step: u32,
    /// Its place in the run. A link carries one message each way for a stamp.
    pub stamp: Stamp,
    /// Whether the sender lacked something when it wrote this. Its readers then lack it too.
    pub partial: bool,
    /// What it says.
    pub message: Message,
    /// The life of the sender that wrote it.
    pub life: Life,
    /// Set if it only stands for a message that is lost for good, so that nobody waits for that.
    pub lost: Option<Loss>,
}

/// What lost a message for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// An unannounced fault, on a best-effort link.
    Fault,
    /// The link's quality, as the coordinator gave it with the turn.
    Quality,
}

impl Envelope {
    /// What stands for a lost message.
    pub fn lost(attempt: AttemptId, step: u32, stamp: Stamp, loss: Loss) -> Self {
        let message = Message::Tables(vec![]);
        Self { attempt, step, stamp, partial: false, message, life: 0, lost: Some(loss) }
    }
}

/// Opens one exchange at one agent.
#[derive(Clone, Debug, PartialEq)]
pub struct ExchangeInput {
    /// The step and round.
    pub moment: Moment,
    /// The neighbours whose links are down in this round, in order.
    pub down: Vec<AgentId>,
    /// The quality of the way to each neighbour, where it is not perfect.
    pub quality: Vec<(AgentId, LinkQuality)>,
    /// Whether an agent that fell silent is left out of this exchange.
    pub partial: bool,
    /// The agent's place in the round's spanning forest, if the world forms one.
    pub tree: Option<TreeView>,
    /// The observation or the feedback, in the world's own encoding.
    pub data: Bytes,
}

/// One trip from the coordinator and back.
///
/// The feedback on a round travels with the next observation, so a round costs one barrier.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// The attempt that it belongs to.
    pub attempt: AttemptId,
    /// If set, only an agent with this token may take the turn.
    pub token: Option<Token>,
    /// Turns since the run began. Its arrival commits every earlier one.
    pub number: u32,
    /// The life of the coordinator that opened it.
    pub life: Life,
    /// The feedback on the last round, which comes first.
    pub feedback: Option<ExchangeInput>,
    /// The observation of the next.
    pub observation: Option<ExchangeInput>,
    /// The neighbours that were left out before and are worth waiting for again.
    pub back: Vec<AgentId>,
    /// How long the coordinator will wait for the report, if the run has a deadline.
    pub deadline: Option<Duration>,
}

/// An agent's answer to a turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The attempt that it belongs to.
    pub attempt: AttemptId,
    /// The turn that it answers.
    pub turn: u32,
    /// The life of the agent that wrote it.
    pub life: Life,
    /// The action, in the world's own encoding, if the turn held an observation.
    pub action: Option<Bytes>,
    /// The exchanges in which the agent lacked something, itself or through a partial message.
    pub partial: Vec<Phase>,
    /// The neighbours whose messages did not come.
    pub unheard: Vec<AgentId>,
    /// What it has to say of each exchange on a spanning forest, if anything.
    pub trees: Vec<(Phase, TreeReport)>,
    /// What it sent to its neighbours.
    pub traffic: Traffic,
}

/// Names one deal of one-time randomness, from the coordinator to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DealId {
    /// The attempt that it belongs to.
    pub attempt: AttemptId,
    /// A random number, which is new whenever the agent begins afresh.
    pub ticket: u64,
    /// How many deals the agent has had before it in this attempt.
    pub number: u32,
}

/// What one actor hands to another. It is cheap to clone, as it is also kept and recorded.
#[derive(Clone, Debug, PartialEq)]
pub enum Payload {
    /// Between neighbours. Nothing else is.
    Envelope(Envelope),
    /// From the coordinator.
    Turn(Arc<Turn>),
    /// From the coordinator: it has given up on a neighbour, who may never answer in this turn.
    Absent {
        /// The turn.
        turn: u32,
        /// The neighbour.
        agent: AgentId,
    },
    /// From the coordinator: the run is over. The status holds for an agent with this token.
    Finish(Status, Option<Token>),
    /// To the coordinator.
    Report(Arc<Report>),
    /// To the coordinator: the agent is ready for this deal.
    DealRequest(DealId),
    /// From the coordinator: the deal, in the world's own encoding.
    Deal(DealId, Bytes),
}

impl Payload {
    /// The size of its numbers, or of the world's data in it.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Envelope(envelope) => envelope.message.bytes(),
            Self::Turn(turn) => {
                turn.feedback.iter().chain(&turn.observation).map(|i| i.data.len() as u64).sum()
            }
            Self::Report(report) => report.action.as_ref().map_or(0, |action| action.len() as u64),
            Self::Deal(_, data) => data.len() as u64,
            Self::Absent { .. } | Self::Finish(..) | Self::DealRequest(_) => 0,
        }
    }

    /// Whether it only stands for a lost message, which no trace or count shows a second time.
    pub(crate) fn is_lost(&self) -> bool {
        matches!(self, Self::Envelope(Envelope { lost: Some(_), .. }))
    }

    /// Whether it is of no use to a restarted reader, and so is dropped once it is acknowledged.
    pub(crate) fn is_single_use(&self) -> bool {
        matches!(
            self,
            Self::Envelope(Envelope { message: Message::Sealed(_), .. })
                | Self::DealRequest(_)
                | Self::Deal(..)
        )
    }

    /// The attempt that it names, if it is of a kind that does.
    pub fn attempt(&self) -> Option<AttemptId> {
        match self {
            Self::Envelope(envelope) => Some(envelope.attempt),
            Self::Turn(turn) => Some(turn.attempt),
            Self::Report(report) => Some(report.attempt),
            Self::DealRequest(id) | Self::Deal(id, _) => Some(id.attempt),
            Self::Absent { .. } | Self::Finish(..) => None,
        }
    }
}

/// How far a sender has got on one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// How many payloads it has numbered.
    pub numbered: u64,
    /// The attempt that it is in.
    pub attempt: AttemptId,
    /// It will write no more messages with a lower stamp in that attempt.
    pub passed: Stamp,
    /// In a probe, how many confirmations its sender has asked for. A receipt repeats its probe's.
    pub confirmation: u64,
    /// What it shows while it waits for a neighbour that is in the same wave.
    pub label: Option<WaitLabel>,
}

/// Names one agent's wait for another. Blocked agents pass the highest label that they see to
/// those that wait for them, so a label that returns to its `waiter` proves a deadlock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitLabel {
    /// Above that of every label that the waiter had shown before.
    pub generation: u32,
    /// The agent that waits.
    pub waiter: AgentId,
    /// The neighbour that it waits for.
    pub awaited: AgentId,
}

/// What a frame is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// A payload, with its number on this connection.
    Data(u64, Payload),
    /// A sign of life, which asks for a [`Receipt`](Self::Receipt).
    Probe(Mark),
    /// The answer to a probe, with the numbers below that probe's mark that have not arrived.
    Receipt(Mark, Vec<u64>),
}

/// One transmission.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Every payload numbered below this has reached the frame's sender.
    pub acknowledged: u64,
    /// The sender no longer holds any payload numbered below this.
    pub floor: u64,
    /// The sender's logical clock, which orders traces.
    pub clock: u64,
    /// The span that it was sent from, as a W3C `traceparent`. Only drivers look at it.
    pub context: Option<Arc<str>>,
    /// What it is for.
    pub body: Body,
}
