//! Finds agents that wait for each other, which silence cannot show: they all answer probes.
//!
//! This is edge chasing in the manner of Mitchell and Merritt. A blocked agent follows the first
//! neighbour that it still waits for. It labels that wait above every label that it has shown, and
//! from then on shows the higher of its own label and the neighbour's. Labels ride on probes, so
//! they cost no frame. The highest label of a cycle comes back to its owner, and no other does.

use sepset_link::protocol::{Stamp, WaitLabel};
use sepset_model::AgentId;

#[derive(Default)]
pub struct DeadlockDetector {
    /// The wait that is being followed.
    own: Option<(Stamp, WaitLabel)>,
    shown: WaitLabel,
}

impl DeadlockDetector {
    /// Follows the wait of `waiter` for `awaited`, and returns a label to show if that wait is new.
    pub fn follow(&mut self, stamp: Stamp, waiter: AgentId, awaited: AgentId) -> Option<WaitLabel> {
        if self.own.is_some_and(|(at, own)| (at, own.awaited) == (stamp, awaited)) {
            return None;
        }
        let generation = self.shown.generation.saturating_add(1);
        self.shown = WaitLabel { generation, waiter, awaited };
        self.own = Some((stamp, self.shown));
        Some(self.shown)
    }

    /// Whether the followed neighbour shows this agent's own label, and so waits for it in turn.
    pub fn is_cycle(&self, label: WaitLabel) -> bool {
        self.own.is_some_and(|(_, own)| own == label)
    }

    /// Takes the followed neighbour's label, and returns it if it is now the one to show.
    pub fn adopt(&mut self, label: WaitLabel) -> Option<WaitLabel> {
        if label <= self.shown {
            return None;
        }
        self.shown = label;
        Some(label)
    }
}
