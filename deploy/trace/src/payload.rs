//! What a trace keeps of a payload. Observations, actions and feedback are only measured.

use sepset_link::protocol::{ExchangeInput, Payload, Stamp};
use sepset_model::{AgentId, Message, Status, Var, Wave};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A payload, as far as it is recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredPayload {
    /// A peer message.
    Envelope {
        /// Its round, exchange and wave.
        stamp: Stamp,
        /// Whether its sender lacked a message when it wrote this.
        partial: bool,
        /// The size of its numbers.
        bytes: u64,
        /// What is kept of its content.
        message: StoredMessage,
    },
    /// The coordinator's turn.
    Turn {
        /// Turns since the run began.
        number: u32,
        /// The step whose feedback it gives.
        feedback: Option<u32>,
        /// Whether it has an observation, and so asks for an action.
        observation: bool,
        /// The size of the feedback and the observation.
        bytes: u64,
    },
    /// An agent's answer.
    Report {
        /// The turn that it answers.
        turn: u32,
        /// Whether an exchange of that turn was partial.
        partial: bool,
        /// The neighbours whose messages did not come.
        unheard: Vec<AgentId>,
        /// The size of the action.
        bytes: u64,
    },
    /// The coordinator has given up on a neighbour.
    Absent {
        /// The turn.
        turn: u32,
        /// The neighbour.
        agent: AgentId,
    },
    /// The run is over.
    Finish(Status),
    /// An agent is ready for the deal with this number.
    DealRequest(u32),
    /// One-time randomness from the coordinator, which is only measured.
    Deal {
        /// How many the agent had been dealt before.
        number: u32,
        /// Its size.
        bytes: u64,
    },
}

/// What a message says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredMessage {
    /// Interface variables and their values.
    Values(SmallVec<[(Var, i32); 8]>),
    /// Each table's variables, and its cells if they were asked for.
    Tables(Vec<(SmallVec<[Var; 4]>, Vec<f64>)>),
    /// The link refused it, so it may have named something private.
    Withheld,
    /// A list of interface variables.
    Variables {
        /// All of them.
        named: Vec<Var>,
        /// Those whose owners are in the tree.
        owned: Vec<Var>,
    },
    /// Rows of values, of which only the shape is kept.
    Rows {
        /// The variable of each column.
        variables: SmallVec<[Var; 4]>,
        /// How many rows there were.
        count: u32,
        /// Whether each had a utility.
        has_utilities: bool,
    },
    /// Interface variables and their values, of which some are real.
    Reals(Vec<(Var, f64)>),
    /// The masked numbers of a sealed solve, which are never kept.
    Sealed,
}

impl StoredPayload {
    /// What is kept of `payload`. With `cells`, that includes the numbers in its tables.
    pub fn of(payload: &Payload, cells: bool) -> Self {
        let size = |input: &Option<ExchangeInput>| {
            input.as_ref().map_or(0, |input| input.data.len() as u64)
        };
        match payload {
            Payload::Envelope(envelope) => Self::Envelope {
                stamp: envelope.stamp,
                partial: envelope.partial,
                bytes: envelope.message.bytes(),
                message: StoredMessage::of(&envelope.message, cells),
            },
            Payload::Turn(turn) => Self::Turn {
                number: turn.number,
                feedback: turn.feedback.as_ref().map(|input| input.moment.step),
                observation: turn.observation.is_some(),
                bytes: size(&turn.feedback) + size(&turn.observation),
            },
            Payload::Report(report) => Self::Report {
                turn: report.turn,
                partial: !report.partial.is_empty(),
                unheard: report.unheard.clone(),
                bytes: report.action.as_ref().map_or(0, |action| action.len() as u64),
            },
            &Payload::Absent { turn, agent } => Self::Absent { turn, agent },
            &Payload::Finish(status, _) => Self::Finish(status),
            Payload::DealRequest(id) => Self::DealRequest(id.number),
            Payload::Deal(id, _) => Self::Deal { number: id.number, bytes: payload.bytes() },
        }
    }

    /// The size of its numbers, or of the world's data in it.
    pub fn bytes(&self) -> u64 {
        match *self {
            Self::Envelope { bytes, .. }
            | Self::Turn { bytes, .. }
            | Self::Report { bytes, .. }
            | Self::Deal { bytes, .. } => bytes,
            Self::Absent { .. } | Self::Finish(_) | Self::DealRequest(_) => 0,
        }
    }

    /// What sort of message it is, in a word.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Envelope {
                message: StoredMessage::Values(_) | StoredMessage::Reals(_), ..
            } => "values",
            Self::Envelope { message: StoredMessage::Tables(_), .. } => "tables",
            Self::Envelope { message: StoredMessage::Rows { .. }, .. } => "rows",
            Self::Envelope { message: StoredMessage::Variables { .. }, .. } => "variables",
            Self::Envelope { message: StoredMessage::Withheld, .. } => "withheld",
            Self::Envelope { message: StoredMessage::Sealed, .. } => "sealed",
            Self::DealRequest(_) => "deal_request",
            Self::Deal { .. } => "deal",
            Self::Turn { .. } => "turn",
            Self::Report { .. } => "report",
            Self::Absent { .. } => "absent",
            Self::Finish(_) => "finish",
        }
    }

    /// Distinguishes it from the other messages that go the same way on its link.
    pub(crate) fn key(&self) -> MessageKey {
        match *self {
            Self::Envelope { stamp, .. } => {
                MessageKey(stamp.round, (stamp.phase as u64) << Wave::BITS | u64::from(stamp.wave))
            }
            Self::Turn { number: turn, .. } | Self::Report { turn, .. } => MessageKey(turn, 0),
            Self::Absent { turn, agent } => MessageKey(turn, (agent as u64).saturating_add(1)),
            // Only a run of one turn has deals. They come after every agent that could be absent.
            Self::DealRequest(number) | Self::Deal { number, .. } => {
                MessageKey(0, 1 << 63 | u64::from(number))
            }
            Self::Finish(_) => MessageKey(u32::MAX, 0),
        }
    }
}

/// A message's round or turn, and its place within that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MessageKey(pub u32, pub u64);

impl StoredMessage {
    fn of(message: &Message, cells: bool) -> Self {
        match message {
            Message::Values(values) => Self::Values(values.iter().collect()),
            Message::Reals(reals) => Self::Reals(reals.iter().collect()),
            Message::Sealed(_) => Self::Sealed,
            Message::Rows(rows) => Self::Rows {
                variables: rows.columns().iter().map(|&(variable, _)| variable).collect(),
                count: rows.len() as u32,
                has_utilities: !rows.utilities().is_empty(),
            },
            Message::Variables(list) => {
                Self::Variables { named: list.named().into(), owned: list.owned().into() }
            }
            Message::Tables(tables) => Self::Tables(
                tables
                    .iter()
                    .map(|t| (t.scope().into(), if cells { t.cells().to_vec() } else { vec![] }))
                    .collect(),
            ),
        }
    }

    /// Every variable that it names, once each.
    pub fn variables(&self) -> SmallVec<[Var; 16]> {
        match self {
            Self::Values(values) => values.iter().map(|&(variable, _)| variable).collect(),
            Self::Reals(reals) => reals.iter().map(|&(variable, _)| variable).collect(),
            Self::Tables(tables) => {
                let mut all: SmallVec<_> = tables.iter().flat_map(|t| &t.0).copied().collect();
                all.sort_unstable();
                all.dedup();
                all
            }
            Self::Rows { variables, .. } => variables.iter().copied().collect(),
            Self::Variables { named, .. } => named.as_slice().into(),
            Self::Withheld | Self::Sealed => SmallVec::new(),
        }
    }
}
