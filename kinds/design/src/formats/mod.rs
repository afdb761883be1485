//! Turns files into a validated [`Network`].

mod bifxml;
mod dcop;
mod domain;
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

pub use import::{are_imported, network as network_in};
pub(super) use manifest::{Manifest, manifest};
pub(super) use native::network;

#[cfg(doc)]
use crate::model::Network;
