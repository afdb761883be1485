//! What a picture or a replay of a run needs.

use sepset_api::AgentId;
use serde::{Deserialize, Serialize};

use super::{Cell, Field, Site};

/// The key `world` of an expedition's result. Of a very long run it holds only the beginning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    /// The grid.
    pub field: Field,
    /// The cells that were not ordinary at the start. Of a very large map, only those visited.
    pub sites: Vec<Site>,
    /// How many such cells are left out.
    pub sites_omitted: usize,
    /// How many agents make a group.
    pub group_size: usize,
    /// How many actions make a step.
    pub horizon: u32,
    /// How many actions each agent took, recorded or not.
    pub actions: u64,
    /// For each agent: its start, then its cell after each recorded action.
    pub tracks: Vec<Vec<Cell>>,
    /// Each recorded time that two or more came to a site together.
    pub meetings: Vec<Meeting>,
}

impl Record {
    /// The version that is written now.
    pub const VERSION: u32 = 1;
    /// The key that a result holds it under.
    pub const KEY: &str = "world";

    /// How many actions the tracks cover.
    pub fn recorded(&self) -> u64 {
        self.tracks.first().map_or(0, |track| track.len().saturating_sub(1) as u64)
    }

    /// Whether it has whole tracks on its own grid. A stored one may have been edited.
    pub fn is_drawable(&self) -> bool {
        let is_whole = |track: &Vec<Cell>| {
            track.len() as u64 == self.recorded() + 1
                && track.iter().all(|&cell| self.field.contains(cell))
        };
        self.group_size > 0 && !self.tracks.is_empty() && self.tracks.iter().all(is_whole)
    }

    /// What the team would have earned in the whole run on ordinary cells alone.
    pub fn floor(&self) -> f64 {
        self.actions as f64 * self.tracks.len() as f64 * self.field.base
    }
}

/// Agents that came to a site together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meeting {
    /// The action that brought them, from 1: an index into their tracks.
    pub action: u64,
    /// The site.
    pub at: Cell,
    /// Who came.
    pub agents: Vec<AgentId>,
    /// What they were paid in all.
    pub reward: f64,
}
