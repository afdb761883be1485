//! Reads sepset scenarios and plans their fleets.

pub mod command;
mod document;
pub mod faults;
mod files;
mod fleet;
mod forest;
mod kind;
mod names;
mod parties;
mod refusal;
mod registry;
mod scenario;

pub use document::{Document, MOST_DEPTH, Node, Source};
pub use files::{File, Files};
pub use fleet::Fleet;
pub use forest::Forest;
pub use kind::{Example, Kind, Limits, Plan};
pub use names::{check_agent_name, check_name, compose, composed, listed};
pub use parties::{Agreement, Joining};
pub use refusal::{Position, Refusal, nearest, quoted, suggest};
pub use registry::{KindEntry, Kinds};
pub use scenario::{Input, Scenario};

/// A JSON Schema of the built-in kinds, for editors. The readers alone decide what is valid.
pub const SCHEMA: &str = include_str!("../schema.json");
