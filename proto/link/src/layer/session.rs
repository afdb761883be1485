//! Numbering, resending and ordering on one channel.
//!
//! Numbers belong to a connection. A new one starts from zero and is sent everything since the
//! last commit, because the far end may have restarted and lost what it acknowledged. The masks
//! and masked numbers of a sealed solve are the exception: a restart makes them useless, so they are
//! dropped once they are acknowledged, which bounds the memory of a long turn.

use std::collections::{BTreeMap, VecDeque};

use crate::protocol::{Envelope, Loss, Payload};

/// How far ahead of a gap payloads are kept. Those beyond are asked for again later.
const WINDOW: u64 = 1024;

#[derive(Debug, Default)]
pub struct Session {
    /// Everything since the last commit. The first has the number `floor`. A dropped one is `None`.
    kept: VecDeque<Option<Payload>>,
    floor: u64,
    /// The far end has everything below this.
    acknowledged: u64,
    /// The number to deliver next.
    next: u64,
    ahead: BTreeMap<u64, Payload>,
}

impl Session {
    pub fn reopen(&mut self) {
        self.kept.retain(Option::is_some);
        *self = Self { kept: std::mem::take(&mut self.kept), ..Self::default() };
    }

    pub fn floor(&self) -> u64 {
        self.floor
    }

    pub fn numbered(&self) -> u64 {
        self.floor + self.kept.len() as u64
    }

    pub fn delivered(&self) -> u64 {
        self.next
    }

    /// Whether the far end has yet to acknowledge something that is still needed.
    pub fn awaits_ack(&self) -> bool {
        self.acknowledged.max(self.floor) < self.numbered()
    }

    pub fn keep(&mut self, payload: Payload) -> u64 {
        self.kept.push_back(Some(payload));
        self.numbered() - 1
    }

    pub fn kept(&self, number: u64) -> Option<&Payload> {
        self.kept.get(usize::try_from(number.checked_sub(self.floor)?).ok()?)?.as_ref()
    }

    /// Leaves only word of each kept message, for a best-effort link that has lost its connection.
    pub fn lose_messages(&mut self) {
        for payload in self.kept.iter_mut().flatten() {
            if let Payload::Envelope(kept @ Envelope { lost: None, .. }) = payload {
                *kept = Envelope::lost(kept.attempt, kept.step, kept.stamp, Loss::Fault);
            }
        }
    }

    pub fn commit(&mut self) {
        self.floor = self.numbered();
        self.kept.clear();
    }

    /// Takes note of a frame's header. What the sender no longer holds is not waited for.
    pub fn note_header(&mut self, acknowledged: u64, floor: u64) {
        for number in self.acknowledged.max(self.floor)..acknowledged.min(self.numbered()) {
            self.kept[(number - self.floor) as usize].take_if(|payload| payload.is_single_use());
        }
        self.acknowledged = self.acknowledged.max(acknowledged);
        if floor > self.next {
            self.next = floor;
            self.ahead = self.ahead.split_off(&floor);
        }
    }

    pub fn has(&self, number: u64) -> bool {
        number < self.next || self.ahead.contains_key(&number)
    }

    /// Takes a new payload, and hands it back if its turn has come.
    pub fn arrive(&mut self, number: u64, payload: Payload) -> Option<Payload> {
        assert!(!self.has(number), "payload {number} would be delivered twice");
        if number == self.next {
            self.next = self.next.saturating_add(1);
            return Some(payload);
        }
        if number - self.next < WINDOW {
            self.ahead.insert(number, payload);
        }
        None
    }

    /// A payload that was waiting behind a gap, if that has closed.
    pub fn unblocked(&mut self) -> Option<Payload> {
        let payload = self.ahead.remove(&self.next)?;
        self.next = self.next.saturating_add(1);
        Some(payload)
    }

    pub fn missing(&self, numbered: u64) -> Vec<u64> {
        let window = self.next..numbered.min(self.next.saturating_add(WINDOW));
        window.filter(|number| !self.ahead.contains_key(number)).collect()
    }
}

#[cfg(test)]
mod tests {
    use sepset_model::Status;

    use super::*;
    use crate::protocol::DealId;

    #[test]
    fn a_new_connection_is_not_sent_the_deals_that_were_acknowledged() {
        let id = |number| DealId { attempt: Default::default(), ticket: 7, number };
        let deal = |number| Payload::Deal(id(number), "masks".into());
        let lasting = Payload::Finish(Status::Optimal, None);
        let mut session = Session::default();
        for payload in [deal(0), lasting.clone(), deal(1), deal(2)] {
            session.keep(payload);
        }
        session.note_header(3, 0);
        assert_eq!((session.kept(2), session.numbered()), (None, 4));
        session.reopen();
        assert_eq!(session.kept, [Some(lasting), Some(deal(2))]);
    }
}
