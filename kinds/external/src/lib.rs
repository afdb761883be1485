//! `kind: external`: worlds and policies that are programs in any language.
//!
//! The agent process keeps its links and runs collect and distribute. The foreign program only
//! answers its own agent, over `sepset/v1/external.proto`.

mod kind;
mod messages;
mod planner;
mod policy;
mod printed;
mod process;
mod proposal;
mod read;
mod reaper;
mod session;
mod values;
mod view;
mod world;

pub use kind::External;
pub use policy::{ForeignPolicy, Part};
pub use view::{Array, View};
pub use world::{ForeignWorld, Rules};

/// Checks that a program's text is JSON, so that the blame falls on its writer and not its reader.
fn check_json(text: &str, what: impl std::fmt::Display) -> Result<(), String> {
    let parsed = serde_json::from_str::<serde::de::IgnoredAny>(text);
    parsed.map(drop).map_err(|error| format!("{what} is not JSON: {error}"))
}
