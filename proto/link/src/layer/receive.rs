//! Receiving: connections, frames and signs of life.

use sepset_model::InterfaceViolation;

use super::liveness::PeerStatus;
use super::{LinkLayer, Output, Timer};
use crate::actor::{Channel, Input, Time};
use crate::attempt::Token;
use crate::event::{Cause, EventKind, LinkChange};
use crate::protocol::{Body, Frame, Mark, Payload, Phase, Stamp};

impl LinkLayer {
    /// A connection has opened, replacing any other on this channel. The far end showed `token`.
    pub fn handle_connected(&mut self, now: Time, channel: Channel, token: Option<Token>) {
        self.set_time(now);
        // A frame that has not left yet bears the old connection's numbers.
        self.outputs.retain(|output| !matches!(output, Output::Transmit(on, _) if *on == channel));
        if self.channels[channel].was_connected && self.channels[channel].injected.is_some() {
            self.timers
                .retain(|_, timer| !matches!(timer, Timer::Release(on, _) if *on == channel));
        }
        if self.is_banned(channel) {
            return;
        }
        let state = &mut self.channels[channel];
        (state.connected, state.peer_clock) = (true, 0);
        state.session.reopen();
        if let Some(injected) = state.injected.as_mut().filter(|_| state.was_connected) {
            injected.clear_queue();
            if injected.is_best_effort() {
                state.session.lose_messages();
            }
        }
        state.liveness.connect();
        let (kept, again) =
            (state.session.numbered(), std::mem::replace(&mut state.was_connected, true));
        self.record_link(channel, LinkChange::Connected);
        self.inputs.extend(token.map(|token| Input::Introduced(channel, token)));
        // These go first, or the receipt for the probe would ask for every one of them again.
        (0..kept).for_each(|number| self.resend(channel, number, again));
        // Only a first handshake, before any step, is a sign of life. Later the far end may know of
        // a cut that this end does not, so it takes the answer to a probe.
        if self.step.is_none() && !again {
            self.hear(channel);
        } else if again || !self.channels[channel].liveness.is_awaited() {
            self.probe(channel);
        }
    }

    /// The channel's connection has closed.
    pub fn handle_closed(&mut self, now: Time, channel: Channel) {
        self.set_time(now);
        if std::mem::take(&mut self.channels[channel].connected) {
            self.record_link(channel, LinkChange::Closed);
            self.inputs.push_back(Input::Closed(channel));
        }
    }

    /// The far end is alive, as part of a long frame shows.
    pub fn handle_activity(&mut self, now: Time, channel: Channel) {
        self.set_time(now);
        if !self.is_mute(channel) {
            self.hear(channel);
        }
    }

    fn hear(&mut self, channel: Channel) {
        if self.channels[channel].cut.incoming || self.is_banned(channel) {
            return;
        }
        self.channels[channel].unanswered = 0;
        let before = self.channels[channel].liveness.hear();
        if before == PeerStatus::Silent {
            self.record_link(channel, LinkChange::Back);
        }
        if before != PeerStatus::Alive {
            self.inputs.push_back(Input::Heard(channel));
        }
    }

    /// A frame has arrived. One that breaks the link's rules bans its sender.
    pub fn handle_frame(
        &mut self,
        now: Time,
        channel: Channel,
        frame: Frame,
    ) -> Result<(), InterfaceViolation> {
        self.set_time(now);
        self.clock = self.clock.max(frame.clock);
        if !self.channels[channel].connected {
            return Ok(());
        }
        if matches!(frame.body, Body::Data(..)) {
            self.channels[channel].peer_clock = self.channels[channel].peer_clock.max(frame.clock);
        }
        if self.channels[channel].cut.incoming {
            if let Body::Data(_, payload) = frame.body {
                self.discard(channel, payload, Cause::Cut);
            }
            return Ok(());
        }
        if !self.is_mute(channel) || self.shows_nothing_missing(channel, &frame) {
            self.hear(channel);
        }
        self.channels[channel].session.note_header(frame.acknowledged, frame.floor);
        self.deliver_unblocked(channel);
        match frame.body {
            Body::Data(number, payload) => self.receive(channel, number, payload)?,
            Body::Probe(mark) => {
                self.take_mark(channel, mark);
                let missing = self.channels[channel].session.missing(mark.numbered);
                let own = Mark { confirmation: mark.confirmation, ..self.mark(channel) };
                self.transmit(channel, Body::Receipt(own, missing));
            }
            Body::Receipt(mark, missing) => {
                self.take_mark(channel, mark);
                let state = &mut self.channels[channel];
                if state.confirming && mark.confirmation == state.confirmations {
                    state.confirming = false;
                    self.inputs.push_back(Input::Confirmed(channel));
                }
                missing.into_iter().for_each(|number| self.resend(channel, number, true));
            }
        }
        Ok(())
    }

    /// Whether a fault stops all that this end sends, so that it cannot ask for a lost payload.
    ///
    /// Its only sign of life is then word that none is missing. Otherwise it would wait for ever
    /// behind the gap, while the far end probed, or sent the same payloads on each new connection.
    fn is_mute(&self, channel: Channel) -> bool {
        let state = &self.channels[channel];
        state.cut.outgoing || state.injected.as_ref().is_some_and(|link| link.loses_everything())
    }

    fn shows_nothing_missing(&self, channel: Channel, frame: &Frame) -> bool {
        let (Body::Probe(mark) | Body::Receipt(mark, _)) = &frame.body else { return false };
        mark.numbered <= self.channels[channel].session.delivered().max(frame.floor)
    }

    /// Gives up on the far end for good, because it broke the link's rules.
    pub fn ban(&mut self, channel: Channel) {
        self.channels[channel].connected = false;
        self.give_up(channel, PeerStatus::Banned);
    }

    /// Whether the far end has been banned.
    pub fn is_banned(&self, channel: Channel) -> bool {
        self.channels[channel].liveness.status == PeerStatus::Banned
    }

    fn receive(
        &mut self,
        channel: Channel,
        number: u64,
        payload: Payload,
    ) -> Result<(), InterfaceViolation> {
        if self.channels[channel].session.has(number) {
            self.discard(channel, payload, Cause::Duplicate);
            return Ok(());
        }
        if let Err(violation) = self.wiring.peers[channel].admit_incoming(self.wiring.me, &payload)
        {
            self.discard(channel, payload, Cause::Refused);
            self.ban(channel);
            return Err(violation);
        }
        if let Some(payload) = self.channels[channel].session.arrive(number, payload) {
            self.deliver(channel, payload);
            self.deliver_unblocked(channel);
        }
        Ok(())
    }

    fn take_mark(&mut self, channel: Channel, mark: Mark) {
        if self.channels[channel].session.delivered() >= mark.numbered {
            self.inputs.push_back(Input::Passed(channel, mark.attempt, mark.passed));
            self.inputs.extend(mark.label.map(|label| Input::Label(channel, label)));
        }
    }

    fn deliver_unblocked(&mut self, channel: Channel) {
        while let Some(payload) = self.channels[channel].session.unblocked() {
            self.deliver(channel, payload);
        }
    }

    fn deliver(&mut self, channel: Channel, payload: Payload) {
        if let Some(attempt) = payload.attempt()
            && self.channels[channel]
                .peer_attempt
                .replace(attempt)
                .is_some_and(|last| last != attempt)
        {
            self.record_link(channel, LinkChange::NewAttempt);
        }
        if self.recording && !payload.is_lost() {
            self.record_arrival(channel, payload.clone());
        }
        // An agent that overran a deadline goes on with the newest turn, not a backlog.
        if matches!(payload, Payload::Turn(_)) {
            self.inputs.retain(|input| !matches!(input, Input::Received(_, Payload::Turn(_))));
        }
        self.inputs.push_back(Input::Received(channel, payload));
    }

    /// Records a payload as received, unless its reader has had it before or gone on without it.
    fn record_arrival(&mut self, channel: Channel, payload: Payload) {
        let (place, is_late) = match &payload {
            Payload::Envelope(envelope) => {
                let is_late = envelope.attempt == self.attempt && envelope.stamp < self.passed;
                (Some(envelope.stamp), is_late)
            }
            Payload::Turn(turn) => (Some(Stamp::opening(turn.number, Phase::Plan)), false),
            Payload::Report(report) => {
                (Some(Stamp::opening(report.turn, Phase::Plan)), report.turn < self.turn)
            }
            Payload::Absent { .. }
            | Payload::Finish(..)
            | Payload::DealRequest(_)
            | Payload::Deal(..) => (None, false),
        };
        let state = &mut self.channels[channel];
        if let Some((attempt, place)) = payload.attempt().zip(place) {
            // Each connection begins with all that was said in the turn, in order.
            if state.delivered.is_some_and(|last| last.0 == attempt && last.1 >= place) {
                return self.discard(channel, payload, Cause::Duplicate);
            }
            state.delivered = Some((attempt, place));
        }
        if is_late {
            return self.discard(channel, payload, Cause::Late);
        }
        self.record_after(self.channels[channel].peer_clock, |wiring| {
            EventKind::Receive(wiring.peers[channel].party, payload)
        });
    }

    fn discard(&mut self, channel: Channel, payload: Payload, cause: Cause) {
        if payload.is_lost() {
            return;
        }
        self.record_after(self.channels[channel].peer_clock, |wiring| {
            EventKind::DropIncoming(wiring.peers[channel].party, payload, cause)
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use sepset_model::{Status, Topology};

    use super::*;
    use crate::actor::Effect;
    use crate::layer::Wiring;

    #[test]
    fn nothing_numbered_for_an_old_connection_goes_out_on_a_new_one() {
        let (now, finish) =
            (Time::ZERO, || Effect::Send(Channel(0), Payload::Finish(Status::Finished, None)));
        let wiring = Wiring::of_coordinator(&Topology::numbered(1));
        let mut link_layer = LinkLayer::new(wiring, &[], 0, Duration::from_secs(10), now);
        link_layer.handle_connected(now, Channel(0), None);
        for effect in [finish(), Effect::Commit, finish()] {
            link_layer.handle_effect(now, effect);
        }
        link_layer.handle_connected(now, Channel(0), None);
        let data =
            std::iter::from_fn(|| link_layer.poll_output()).filter_map(|output| match output {
                Output::Transmit(_, Frame { floor, body: Body::Data(number, _), .. }) => {
                    Some((floor, number))
                }
                _ => None,
            });
        assert_eq!(data.collect::<Vec<_>>(), [(0, 0)]);
    }
}
