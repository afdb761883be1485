//! Sending: checking, numbering, probing, and injected faults.

use std::time::Duration;

use sepset_model::Failure;

use super::injection::Delivery;
use super::liveness::PeerStatus;
use super::{LinkLayer, Output, Timer};
use crate::actor::Channel;
use crate::event::{Cause, EventKind};
use crate::protocol::{Body, Frame, Mark, Payload};

/// The first wait for an answer on a lossy link. It doubles after every few tries.
const FIRST_RETRY: Duration = Duration::from_millis(2);

impl LinkLayer {
    pub(super) fn send(&mut self, channel: Channel, payload: Payload) {
        let peer = &self.wiring.peers[channel];
        if let Err(violation) = peer.admit_outgoing(self.wiring.me, &payload) {
            let failure =
                Failure::new(format_args!("a message to {} was refused: {violation}", peer.name));
            self.record(|w| {
                EventKind::DropOutgoing(w.peers[channel].party, payload, Cause::Refused)
            });
            return self.handle_effect(self.now, failure.into());
        }
        self.record(|wiring| EventKind::Send(wiring.peers[channel].party, payload.clone()));
        let number = self.channels[channel].session.keep(payload.clone());
        self.transmit(channel, Body::Data(number, payload));
    }

    /// Transmits a kept payload. `again` is false when it had only been waiting for a connection.
    pub(super) fn resend(&mut self, channel: Channel, number: u64, again: bool) {
        let Some(payload) = self.channels[channel].session.kept(number).cloned() else { return };
        if again {
            self.record(|wiring| EventKind::Resend(wiring.peers[channel].party, payload.clone()));
        }
        self.transmit(channel, Body::Data(number, payload));
    }

    pub(super) fn mark(&self, channel: Channel) -> Mark {
        Mark {
            numbered: self.channels[channel].session.numbered(),
            attempt: self.attempt,
            passed: self.passed,
            confirmation: self.channels[channel].confirmations,
            label: self.label,
        }
    }

    /// Asks what the far end lacks, which spares a large table from being sent twice for nothing.
    pub(super) fn probe(&mut self, channel: Channel) {
        self.transmit(channel, Body::Probe(self.mark(channel)));
    }

    pub(super) fn probe_again(&mut self, channel: Channel) {
        let state = &mut self.channels[channel];
        state.probing = false;
        if state.liveness.is_awaited() && (state.awaits_answer() || state.liveness.is_quiet()) {
            state.unanswered += 1;
            self.probe(channel);
        }
    }

    pub(super) fn transmit(&mut self, channel: Channel, body: Body) {
        let state = &mut self.channels[channel];
        if !state.connected {
            return;
        }
        assert_ne!(state.liveness.status, PeerStatus::Banned, "a banned peer stays disconnected");
        let (acknowledged, floor) = (state.session.delivered(), state.session.floor());
        if let Body::Data(number, _) = body {
            assert!(state.session.kept(number).is_some(), "only kept payloads can be sent again");
        }
        let frame = Frame { acknowledged, floor, clock: self.clock, context: None, body };
        let Some(injected) = &mut state.injected else {
            return self.outputs.push_back(Output::Transmit(channel, frame));
        };
        if state.cut {
            return self.lose(channel, frame, Cause::Cut);
        }
        let delivery = injected.delivery();
        // A stream loses nothing by itself, so only a lossy link needs a timer finer than the tick.
        if injected.is_lossy() && !std::mem::replace(&mut state.probing, true) {
            let wait =
                (FIRST_RETRY * (1 << (state.unanswered / 8).min(8))).min(self.patience / 100);
            let round_trip = 2 * injected.longest_delay();
            self.set_timer(wait + round_trip, Timer::Probe(channel));
        }
        match delivery {
            Delivery::Lost => {
                self.count("loss", &frame);
                self.lose(channel, frame, Cause::Loss);
            }
            Delivery::Arrives(delay, again) => {
                if let Some(delay) = again {
                    self.count("duplicate", &frame);
                    self.release(channel, frame.clone(), delay);
                }
                self.release(channel, frame, delay);
            }
        }
    }

    fn release(&mut self, channel: Channel, frame: Frame, delay: Duration) {
        if delay.is_zero() {
            self.outputs.push_back(Output::Transmit(channel, frame));
        } else {
            self.count("delay", &frame);
            self.set_timer(delay, Timer::Release(channel, Box::new(frame)));
        }
    }

    fn lose(&mut self, channel: Channel, frame: Frame, cause: Cause) {
        if let Body::Data(_, payload) = frame.body {
            self.record(|wiring| {
                EventKind::DropOutgoing(wiring.peers[channel].party, payload, cause)
            });
        }
    }

    fn count(&mut self, fault: &str, frame: &Frame) {
        if matches!(frame.body, Body::Data(..)) {
            *self.fired.entry(fault.into()).or_default() += 1;
        }
    }
}
