//! Sweeps: every combination of some settings, on many seeds, in the simulator.

mod chart;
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

pub use grid::{Axis, Baseline, Grid};
pub use journal::Journal;
pub use plots::Plots;
pub use runner::Sweep;
pub use summary::Summary;
pub use tables::{csv, table};
