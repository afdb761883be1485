//! The multiagent expedition of Xiang and Hanshar: what its world and its planners agree on.

mod grid;
mod record;
mod rules;

pub use grid::{Cell, Field, Move, Plan, Site};
pub use record::{Meeting, Record};
pub use rules::{Map, Observation, Rewards, Rules, Terrain};
