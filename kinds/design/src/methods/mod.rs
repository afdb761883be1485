//! The ways in which a fleet solves a design problem, each in a folder of its own.

pub mod elimination;
