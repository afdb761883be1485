//! Runs a whole sepset fleet in one process, on virtual time.

pub mod lockstep;
pub mod replay;
pub mod timed;
