//! Turns files into a validated [`Network`].

mod bifxml;
mod dcop;
mod domain;
mod expression;
mod formula;
mod import;
mod links;
mod manifest;
mod native;
mod placement;
mod pydcop;
mod states;
mod subnet;
mod tables;
#[cfg(test)]
mod tests;
mod xcsp;
mod xml;

#[cfg(doc)]
use sepset_model::design::Network;

pub use import::Files;
pub(super) use manifest::{Manifest, manifest};
pub(super) use native::network;
