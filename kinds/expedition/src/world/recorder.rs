//! Keeps what a picture of the run needs, within a fixed size.

use sepset_api::AgentId;

use crate::model::{Cell, Meeting, Record, Rules, Site};

/// The most cells in all tracks together.
const MOST_TRACKED: usize = 24_000;

/// The most sites of a map that is recorded whole.
const MOST_SITES: usize = 12_000;

pub struct Recorder {
    /// The last action that is recorded.
    last: u64,
    tracks: Vec<Vec<Cell>>,
    visited: Vec<Site>,
    meetings: Vec<Meeting>,
}

impl Recorder {
    pub fn new(starts: &[Cell]) -> Self {
        Self {
            last: (MOST_TRACKED / starts.len().max(1)) as u64,
            tracks: starts.iter().map(|&start| vec![start]).collect(),
            visited: vec![],
            meetings: vec![],
        }
    }

    /// Notes where everyone stands after an action.
    pub fn follow(&mut self, action: u64, positions: &[Cell]) {
        if action <= self.last {
            self.tracks.iter_mut().zip(positions).for_each(|(track, &at)| track.push(at));
        }
    }

    /// Notes who came to a site first, and what they were paid.
    pub fn visit(&mut self, action: u64, site: Site, crowd: &[(Cell, AgentId)], reward: f64) {
        if action <= self.last {
            self.visited.push(site);
            if crowd.len() > 1 {
                let agents = crowd.iter().map(|&(_, agent)| agent).collect();
                self.meetings.push(Meeting { action, at: site.at, agents, reward });
            }
        }
    }

    pub fn record(
        &self,
        rules: &Rules,
        sites: impl ExactSizeIterator<Item = Site>,
        actions: u64,
    ) -> Record {
        let all = sites.len();
        let sites = if all <= MOST_SITES { sites.collect() } else { self.visited.clone() };
        Record {
            version: Record::VERSION,
            field: rules.field(),
            sites_omitted: all - sites.len(),
            sites,
            group_size: rules.group_size,
            horizon: rules.horizon,
            actions,
            tracks: self.tracks.clone(),
            meetings: self.meetings.clone(),
        }
    }
}
