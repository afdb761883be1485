//! The congestion game of Tumer and Agogino: N agents each pick one of K actions, and an action
//! pays less once more agents take it than its capacity.

mod game;
mod links;
mod optimum;
mod regular;

pub use game::Game;
pub use links::{Hearing, graph, parent, tree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of the K actions, from 0.
pub type Action = u32;

/// The coordinator's part of a congestion scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// The agents and the capacities.
    pub game: Game,
    /// How many steps a run has.
    pub steps: u32,
    /// The world utility is broadcast in every step of this many, or never.
    pub broadcast_every: Option<u32>,
    /// How many links each agent has, if the `tree` learners form their tree from a graph.
    #[serde(default)]
    pub degree: Option<usize>,
}

/// The private utility that each agent learns from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Utility {
    /// The world utility itself.
    Team,
    /// The difference utility, from hearing every agent.
    Du,
    /// Broadcast/truncated.
    Btu,
    /// Truncated/truncated.
    Ttu,
    /// Broadcast/estimated.
    Beu,
    /// Estimated/estimated.
    Eeu,
    /// The difference utility of the latest actions that neighbours have passed on.
    Relay,
    /// The exact difference utility, from counts passed along a hypertree.
    #[default]
    Tree,
}

impl Utility {
    /// Every utility: the paper's, then the two beyond it.
    pub const ALL: [Self; 8] =
        [Self::Team, Self::Du, Self::Btu, Self::Ttu, Self::Beu, Self::Eeu, Self::Relay, Self::Tree];

    /// Its name in scenarios.
    pub fn name(self) -> &'static str {
        match self {
            Self::Team => "team",
            Self::Du => "du",
            Self::Btu => "btu",
            Self::Ttu => "ttu",
            Self::Beu => "beu",
            Self::Eeu => "eeu",
            Self::Relay => "relay",
            Self::Tree => "tree",
        }
    }

    /// Whether it cannot be computed without the broadcast of the world utility.
    #[inline]
    pub fn needs_broadcast(self) -> bool {
        matches!(self, Self::Team | Self::Btu | Self::Beu)
    }

    /// Whether it scales up the agents heard to stand for the hidden ones.
    #[inline]
    pub fn estimates(self) -> bool {
        matches!(self, Self::Beu | Self::Eeu)
    }

    /// How many of the `agents` each one sees at a communication level, itself included: M.
    ///
    /// `tree` has none, as its links are not drawn.
    pub fn seen(self, agents: usize, communication: f64) -> Option<usize> {
        match self {
            Self::Tree => None,
            Self::Team => Some(1),
            Self::Du => Some(agents),
            _ => Some(((communication * agents as f64).round_ties_even() as usize).max(1)),
        }
    }
}
