//! The sepset coordinator: its actor, the `World` trait, and the rules of a round.

mod actor;
mod dealer;
mod runner;
mod world;

pub use actor::Coordinator;
pub use dealer::Dealer;
pub use runner::{Down, Setup, WorldRunner};
pub use world::World;
