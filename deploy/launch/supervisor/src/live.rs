//! Faults that are added to a running fleet.

use sepset_link::actor::{LiveFaults, Order};
use sepset_link::fault::{Fault, Length};
use sepset_model::{Failure, Party};

use crate::{Supervisor, SupervisorEffect, Time};

/// A change that waits for the next step, so that every process makes it at the same one.
#[derive(Debug)]
pub(crate) enum Change {
    Add(Fault),
    Clear,
}

impl Supervisor {
    /// Adds a fault as a scenario would state it. It begins now, unless it names a later step.
    ///
    /// One that is counted in steps begins with the next.
    pub fn add_fault(&mut self, now: Time, fault: Fault) {
        let lengths = [fault.period.length, fault.period.every];
        let counts_steps = lengths.iter().any(|length| matches!(length, Length::Steps(_)));
        let needs_a_step = counts_steps || fault.is_announced() || fault.period.at > 0;
        if needs_a_step || self.held || !self.changes.is_empty() {
            return self.defer(Change::Add(fault));
        }
        self.apply_changes(self.step, vec![Change::Add(fault)]);
        self.script.reach(self.step);
        self.handle_timeout(now);
    }

    /// Ends every fault that was added, from the next step.
    pub fn clear_faults(&mut self) -> Result<(), Failure> {
        if self.live.faults.is_empty() && self.changes.is_empty() {
            return Err(Failure::new("no fault has been added"));
        }
        self.defer(Change::Clear);
        Ok(())
    }

    fn defer(&mut self, change: Change) {
        self.changes.push(change);
        self.tell(Party::Coordinator, Order::Hold);
    }

    /// Makes changes as of a step, and tells every process.
    pub(crate) fn apply_changes(&mut self, step: u32, changes: Vec<Change>) {
        if changes.is_empty() {
            return;
        }
        for change in changes {
            match change {
                Change::Add(mut fault) => {
                    fault.period.at = fault.period.at.max(step);
                    self.live.faults.push(fault);
                }
                Change::Clear => {
                    for fault in self.live.faults.iter_mut().filter(|f| !f.period.is_over(step)) {
                        fault.period.until = Some(step);
                    }
                }
            }
        }
        self.live.version += 1;
        self.script.update(&self.live.faults, self.scripted);
        let agents = (0..self.agents.len()).map(Party::Agent);
        agents.chain([Party::Coordinator]).for_each(|party| self.tell_live_faults(party));
    }

    /// Tells a process what has been added. A restarted one needs telling again.
    pub(crate) fn tell_live_faults(&mut self, party: Party) {
        let is_coordinator = party == Party::Coordinator;
        if self.live.version > 0 {
            // Agents hear of announced faults turn by turn, and a log may be large.
            let needed = self.live.faults.iter().filter(|f| is_coordinator || !f.is_announced());
            let faults = needed.cloned().collect();
            self.tell(party, Order::Faults(LiveFaults { version: self.live.version, faults }));
        }
        if is_coordinator && !self.changes.is_empty() {
            self.tell(party, Order::Hold);
        }
    }

    pub(crate) fn tell(&mut self, party: Party, order: Order) {
        if !self.is_dead(party) {
            self.effects.push_back(SupervisorEffect::Tell(party, order));
        }
    }
}
