//! Keeping each channel's injected faults up to date.

use std::sync::Arc;

use sepset_model::{AgentId, Party};

use super::injection::LinkFaults;
use super::{LinkLayer, Timer};
use crate::actor::{Channel, Time};
use crate::event::LinkChange;
use crate::fault::{Fault, LinkQuality};

impl LinkLayer {
    /// When the last payload that waits for a link of limited rate will have left.
    pub fn busy_until(&self) -> Time {
        let injected = self.channels.iter().filter_map(|state| state.injected.as_ref());
        injected.map(|injected| injected.busy_until()).max().unwrap_or_default()
    }

    /// Puts unannounced faults on the channels that they touch, numbering them from `first`.
    ///
    /// It returns the number after the last. A number that is known only has its end updated.
    pub(super) fn add_faults(&mut self, faults: &[Fault], first: usize) -> usize {
        let unannounced = faults.iter().filter(|fault| !fault.is_announced());
        let faults: Vec<_> = unannounced.cloned().map(Arc::new).collect();
        let (me, step, now) = (self.wiring.me, self.step, self.now);
        for channel in self.wiring.channels() {
            let far = self.wiring.peers[channel].party;
            for (number, fault) in (first..).zip(&faults) {
                if LinkFaults::is_concerned(fault, me, far) {
                    self.injected(channel).add(number, fault, step, now);
                }
            }
            self.update_faults(channel);
        }
        first + faults.len()
    }

    /// Gives the links to these neighbours a quality, and makes the others perfect.
    pub(super) fn set_quality(&mut self, qualities: Vec<(AgentId, LinkQuality)>) {
        let mut by_channel = vec![None; self.channels.len()];
        for (agent, quality) in qualities {
            if let Some(channel) = self.wiring.channel(Party::Agent(agent)) {
                by_channel[channel] = Some(quality);
            }
        }
        for (channel, quality) in self.wiring.channels().zip(by_channel) {
            if quality.is_some() || self.channels[channel].injected.is_some() {
                self.injected(channel).set_quality(quality.unwrap_or_default());
                self.update_faults(channel);
            }
        }
    }

    /// Carries out a launcher's order to cut the link to a party, or to heal it.
    pub(super) fn set_cut(&mut self, party: Party, is_cut: bool) {
        let (Some(channel), now) = (self.wiring.channel(party), self.now) else { return };
        match is_cut {
            true => self.injected(channel).cut(),
            false => self.injected(channel).heal(now),
        }
        self.update_faults(channel);
    }

    pub(super) fn update_faults(&mut self, channel: Channel) {
        let state = &mut self.channels[channel];
        let Some(injected) = &mut state.injected else { return };
        let cut = injected.update(self.step, self.now);
        let was = std::mem::replace(&mut state.cut, cut);
        if let Some(time) = injected.next_change(self.now)
            && state.faults_change.replace(time) != Some(time)
        {
            self.set_timer(time - self.now, Timer::Faults(channel));
        }
        if cut.is_any() != was.is_any() {
            let change = if cut.is_any() { LinkChange::Cut } else { LinkChange::Healed };
            self.record_link(channel, change);
        }
        if cut != was {
            self.probe(channel);
        }
    }

    fn injected(&mut self, channel: Channel) -> &mut LinkFaults {
        let (seed, me, far) = (self.seed, self.wiring.me, self.wiring.peers[channel].party);
        let none = || Box::new(LinkFaults::new(seed, me, far));
        self.channels[channel].injected.get_or_insert_with(none)
    }
}
