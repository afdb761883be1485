//! The sepset agent: its actor, collect and distribute, and learners that any world can use.

mod actor;
pub mod collectives;
mod deals;
pub mod engine;
mod exchange;
mod policy;
mod value_index;
mod waves;

pub use actor::Agent;
pub use deals::Deals;
pub use exchange::{Exchange, Heard, Outbox, Sent};
pub use policy::{Next, Policy, Progress, Wait};
pub use value_index::ValueIndex;
pub use waves::WaveOrder;
