//! Sending: checking, numbering, probing, and injected faults.

use std::time::Duration;

use sepset_model::Failure;

use super::injection::Delivery;
use super::liveness::PeerStatus;
use super::{LinkLayer, Output, Timer};
use crate::actor::Channel;
use crate::event::{Cause, EventKind};
use crate::protocol::{Body, Envelope, Frame, Loss, Mark, Payload, Stamp};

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
        match payload {
            Payload::Envelope(envelope) => match self.final_loss(channel, envelope.stamp) {
                Some((loss, cause)) => self.send_lost(channel, envelope, loss, cause),
                None => self.send_kept(channel, Payload::Envelope(envelope)),
            },
            payload => {
                if let Payload::Turn(turn) = &payload {
                    self.turn = turn.number;
                }
                self.send_kept(channel, payload);
            }
        }
    }

    fn send_kept(&mut self, channel: Channel, payload: Payload) {
        if !payload.is_lost() {
            self.record(|wiring| EventKind::Send(wiring.peers[channel].party, payload.clone()));
        }
        let number = self.channels[channel].session.keep(payload.clone());
        self.transmit(channel, Body::Data(number, payload));
    }

    /// What loses a message for good, if anything does.
    fn final_loss(&mut self, channel: Channel, stamp: Stamp) -> Option<(Loss, Cause)> {
        let state = &mut self.channels[channel];
        let injected = state.injected.as_mut()?;
        let loss = match (injected.is_lost_by_quality(stamp), injected.is_lost_by_fault(stamp)) {
            _ if injected.is_down() => return Some((Loss::Quality, Cause::Cut)),
            (true, _) => Loss::Quality,
            _ if injected.is_best_effort() && state.cut.outgoing => {
                return Some((Loss::Fault, Cause::Cut));
            }
            (_, true) => Loss::Fault,
            _ => return None,
        };
        *self.fired.entry("loss".into()).or_default() += 1;
        Some((loss, Cause::Loss))
    }

    /// Loses a message for good. Word of that travels in its place, so that its reader goes on.
    pub(super) fn send_lost(
        &mut self,
        channel: Channel,
        envelope: Envelope,
        loss: Loss,
        cause: Cause,
    ) {
        let word = Envelope::lost(envelope.attempt, envelope.step, envelope.stamp, loss);
        let (party, payload) = (self.wiring.peers[channel].party, Payload::Envelope(envelope));
        self.record(|_| EventKind::Send(party, payload.clone()));
        self.record(|_| EventKind::DropOutgoing(party, payload, cause));
        self.send_kept(channel, Payload::Envelope(word));
    }

    /// Transmits a kept payload. `again` is false when it had only been waiting for a connection.
    pub(super) fn resend(&mut self, channel: Channel, number: u64, again: bool) {
        let state = &self.channels[channel];
        let Some(payload) = state.session.kept(number).cloned() else { return };
        if state.injected.as_ref().is_some_and(|link| link.queued(self.now).any(|n| n == number)) {
            return;
        }
        if again && !payload.is_lost() {
            self.record(|wiring| EventKind::Resend(wiring.peers[channel].party, payload.clone()));
        }
        self.transmit(channel, Body::Data(number, payload));
    }

    pub(super) fn mark(&self, channel: Channel) -> Mark {
        let state = &self.channels[channel];
        // A probe overtakes what waits for a slow link, and so must not speak of it.
        let queued = state.injected.as_ref().and_then(|link| link.queued(self.now).min());
        Mark {
            numbered: queued.unwrap_or(state.session.numbered()),
            attempt: self.attempt,
            passed: if queued.is_some() { Stamp::default() } else { self.passed },
            confirmation: state.confirmations,
            label: self.label.filter(|_| queued.is_none()),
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
        if state.cut.outgoing {
            return self.lose(channel, frame, Cause::Cut);
        }
        let queueing = match &frame.body {
            Body::Data(number, payload) => injected.occupy(*number, payload.bytes(), self.now),
            _ => Duration::ZERO,
        };
        let delivery = injected.delivery();
        // A stream loses nothing by itself, so only a lossy link needs a timer finer than the tick.
        if injected.is_lossy() && !std::mem::replace(&mut state.probing, true) {
            let wait =
                (FIRST_RETRY * (1 << (state.unanswered / 8).min(8))).min(self.patience / 100);
            // Nothing can be asked after before it has left.
            let wait = wait.max(injected.busy_until().saturating_sub(self.now) / 8);
            let round_trip = 2 * injected.longest_delay();
            self.set_timer(wait + round_trip, Timer::Probe(channel));
        }
        if !queueing.is_zero() {
            self.count("bandwidth", &frame);
        }
        match delivery {
            Delivery::Lost => {
                self.count("loss", &frame);
                self.lose(channel, frame, Cause::Loss);
            }
            Delivery::Arrives(delay, again) => {
                if let Some(delay) = again {
                    self.count("duplicate", &frame);
                    self.release(channel, frame.clone(), queueing, delay);
                }
                self.release(channel, frame, queueing, delay);
            }
        }
    }

    fn release(&mut self, channel: Channel, frame: Frame, queueing: Duration, delay: Duration) {
        if !delay.is_zero() {
            self.count("delay", &frame);
        }
        match queueing + delay {
            Duration::ZERO => self.outputs.push_back(Output::Transmit(channel, frame)),
            held => self.set_timer(held, Timer::Release(channel, Box::new(frame))),
        }
    }

    fn lose(&mut self, channel: Channel, frame: Frame, cause: Cause) {
        if let Body::Data(_, payload) = frame.body
            && !payload.is_lost()
        {
            self.record(|wiring| {
                EventKind::DropOutgoing(wiring.peers[channel].party, payload, cause)
            });
        }
    }

    fn count(&mut self, fault: &str, frame: &Frame) {
        if matches!(&frame.body, Body::Data(_, payload) if !payload.is_lost()) {
            *self.fired.entry(fault.into()).or_default() += 1;
        }
    }
}
