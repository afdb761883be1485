//! Sweeps: every combination of some settings, on many seeds, in the simulator.

mod builder;
mod chart;
mod folder;
mod grid;
mod journal;
mod plots;
mod run;
mod runner;
mod statistics;
mod summary;
mod tables;
#[cfg(test)]
mod tests;

pub use builder::{Sweep, SweepResult};
pub use grid::Axis;
pub use run::SweepRun;
pub use statistics::TTest;
pub use summary::Summary;
