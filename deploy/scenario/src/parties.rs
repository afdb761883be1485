//! A run between separate parties, none of whom sees the whole scenario.

use std::path::Path;

use sepset_model::{AgentId, Party};

use crate::{Document, Limits};

/// What one party brings to a run.
#[derive(Clone, Copy, Debug)]
pub struct Joining<'a> {
    /// The public manifest.
    pub manifest: &'a Document,
    /// An agent's name, and the file of its private model. The coordinator has neither.
    pub own: Option<(&'a str, &'a Path)>,
    /// What this party's process may use.
    pub limits: Limits,
}

/// What all the parties to a manifest have in common.
#[derive(Clone, Debug)]
pub struct Agreement {
    /// The manifest's name for the run.
    pub name: String,
    /// The same for all whose manifests agree, apart from addresses.
    pub run: String,
    /// Where the coordinator listens.
    pub coordinator: String,
    /// Where each agent listens.
    pub addresses: Vec<String>,
    /// What each agent is told of.
    pub sharing: Vec<Sharing>,
    /// The problem in words, as far as this party knows it.
    pub description: String,
}

/// One agent's place in the tree of a manifest, and the public variables that it is told of.
#[derive(Clone, Debug)]
pub struct Sharing {
    /// The agent that it sends its tables to. The root has none.
    pub parent: Option<AgentId>,
    /// The variables that its subnet has.
    pub holds: Vec<String>,
    /// The others that pass through it, so that it learns their states.
    pub carries: Vec<String>,
}

impl Agreement {
    /// Where a party listens.
    pub fn address(&self, party: Party) -> &str {
        match party {
            Party::Coordinator => &self.coordinator,
            Party::Agent(id) => &self.addresses[id],
        }
    }
}
