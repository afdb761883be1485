//! Reads sepset scenarios and plans their fleets.

mod document;
pub mod faults;
mod fleet;
mod forest;
mod kind;
pub mod kinds;
mod names;
mod refusal;
mod registry;
mod scenario;

pub use document::{Document, Node};
pub use fleet::Fleet;
pub use forest::Forest;
pub use kind::{Kind, Limits, Plan};
pub use names::{check_agent_name, check_name, composed, listed};
pub use refusal::{Refusal, suggest};
pub use registry::{Entry, Registry};
pub use scenario::{Input, Scenario};

/// A JSON Schema of the built-in kinds, for editors. The readers alone decide what is valid.
pub const SCHEMA: &str = include_str!("../schema.json");
