//! Reads sepset scenarios and plans their fleets.

mod budget;
pub mod command;
mod document;
pub mod faults;
mod files;
mod fleet;
pub mod graph;
pub mod keys;
mod kind;
mod names;
mod number;
mod parties;
mod refusal;
mod registry;
mod scenario;
mod schema;
mod sheet;

pub use budget::Budget;
pub use document::{Document, MOST_DEPTH, Node, Source};
pub use files::{File, Files};
pub use fleet::Fleet;
pub use kind::{Example, Kind, Limits, Plan, WorldView};
pub use names::{check_agent_name, check_name, compose, composed, folded, listed};
pub use number::{exact_float, parse_number};
pub use parties::{Agreement, Joining, Sharing};
pub use refusal::{Position, Refusal, nearest, quoted, suggest};
pub use registry::{KindEntry, Kinds};
pub use scenario::{Input, Scenario};
pub use sheet::{DecimalMark, Numbers, Row, Sheet};
