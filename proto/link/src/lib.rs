//! The link layer, and what it carries between actors. It owns no socket, clock or thread.

pub mod actor;
pub mod attempt;
pub mod event;
pub mod fault;
pub mod incident;
mod layer;
pub mod protocol;

pub use layer::{LinkLayer, Output, Peer, Wiring};
