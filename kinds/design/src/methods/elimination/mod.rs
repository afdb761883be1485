//! Exact solving by collect and distribute, in one round (Xiang and Hanshar, section 2.2).

mod engines;
mod graph;
mod policy;
mod pruning;
mod world;

pub use graph::Graph;
pub use policy::EliminationPolicy;
pub use pruning::{Attempts, is_whole, tolerated_cells};
pub use world::{EliminationWorld, agreed};
