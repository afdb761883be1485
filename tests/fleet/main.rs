//! Tests across crates, most of them through the built command.

mod admission;
mod back_ends;
mod chaos;
mod conform;
mod containers;
mod external;
mod faults;
mod formats;
mod graphs;
mod library;
mod parties;
mod privacy;
mod processes;
mod radio;
mod released;
mod replay;
mod resume;
mod schema;
mod silence;
mod support;
mod sweeps;
mod tamper;
mod terminal;
mod traces;
mod transcripts;
mod wired;
