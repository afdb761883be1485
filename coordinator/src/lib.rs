//! The sepset coordinator: its actor, the `World` trait, and the rules of a round.

mod actor;
mod runner;
mod world;

pub use actor::Coordinator;
pub use runner::{Down, Setup, WorldRunner};
pub use world::World;
