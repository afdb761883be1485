//! Reads sepset scenarios and plans their fleets.

pub mod command;
mod document;
pub mod faults;
mod files;
mod fleet;
mod forest;
pub mod graph;
pub mod keys;
mod kind;
mod names;
mod parties;
mod refusal;
mod registry;
mod scenario;
mod schema;

pub use document::{Document, MOST_DEPTH, Node, Source};
pub use files::{File, Files};
pub use fleet::Fleet;
pub use forest::Forest;
pub use kind::{Example, Kind, Limits, Plan, WorldView};
pub use names::{check_agent_name, check_name, compose, composed, listed};
pub use parties::{Agreement, Joining};
pub use refusal::{Position, Refusal, nearest, quoted, suggest};
pub use registry::{KindEntry, Kinds};
pub use scenario::{Input, Scenario};
