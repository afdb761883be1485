//! The link layer: everything between an actor and its connections.
//!
//! It holds payloads to their links' rules, numbers and resends them, watches for silence, and
//! injects a scenario's unannounced faults. It is pure: a driver calls `handle_*` as things
//! happen, and then `poll_*` until there is nothing left to do.

mod faults;
mod injection;
mod liveness;
mod receive;
mod session;
mod transmit;
mod wiring;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use injection::{Cut, LinkFaults};
use liveness::{Liveness, PeerStatus, TICKS, Ticker};
use sepset_model::{Fired, Party};
use session::Session;
pub use wiring::{Peer, Wiring};

use crate::actor::{Channel, Effect, Input, Notice, Order, Recorded, Request, Time};
use crate::attempt::{AttemptId, Token};
use crate::event::{Cause, Event, EventKind, LinkChange};
use crate::fault::Fault;
use crate::protocol::{Frame, Loss, Stamp, WaitLabel};

/// Something for the driver to do.
#[derive(Debug)]
pub enum Output {
    /// Put this on the channel's connection. It may be dropped if that is full.
    Transmit(Channel, Frame),
    /// The connection looks dead. If this end dials, try for a new one.
    Redial(Channel),
    /// Add this to the trace.
    Record(Event),
    /// The actor's request to its process.
    Host(Request),
}

/// One channel's state.
#[derive(Debug, Default)]
struct ChannelState {
    connected: bool,
    /// Whether any connection has opened before, so that a transmission may be a repeat.
    was_connected: bool,
    session: Session,
    liveness: Liveness,
    injected: Option<Box<LinkFaults>>,
    cut: Cut,
    /// When a [`Timer::Faults`] was last set for.
    faults_change: Option<Time>,
    /// The place in its attempt of the last payload that was delivered, on any connection.
    delivered: Option<(AttemptId, Stamp)>,
    /// Whether a [`Timer::Probe`] is set, and how many probes in a row have had no answer.
    probing: bool,
    unanswered: u32,
    /// The far end's clock on the latest payload from it.
    peer_clock: u64,
    /// The attempt of the latest payload from the far end.
    peer_attempt: Option<AttemptId>,
    /// How many confirmations the actor has asked for, and whether the last is unanswered.
    confirmations: u64,
    confirming: bool,
}

impl ChannelState {
    fn awaits_answer(&self) -> bool {
        self.session.awaits_ack() || self.confirming
    }
}

#[derive(Debug)]
enum Timer {
    Tick,
    /// Ask again on a lossy link, sooner than a tick would.
    Probe(Channel),
    /// A fault begins or ends.
    Faults(Channel),
    /// A delayed frame's time has come.
    Release(Channel, Box<Frame>),
}

/// One process's link layer.
#[derive(Debug)]
pub struct LinkLayer {
    wiring: Wiring,
    channels: Vec<ChannelState>,
    seed: u64,
    /// How many unannounced faults the scenario has. Those that are added are numbered on.
    scripted: usize,
    /// The last turn that this process has opened, if it is the coordinator.
    turn: u32,
    patience: Duration,
    ticker: Ticker,
    recording: bool,
    now: Time,
    clock: u64,
    step: Option<u32>,
    token: Option<Token>,
    attempt: AttemptId,
    passed: Stamp,
    label: Option<WaitLabel>,
    alarm: Option<Time>,
    /// Whether an [`Input::Alarm`] may be waiting among the inputs.
    alarm_queued: bool,
    /// Keyed by time, and then by the order in which they were set.
    timers: BTreeMap<(Time, u64), Timer>,
    timers_set: u64,
    fired: Fired,
    inputs: VecDeque<Input>,
    outputs: VecDeque<Output>,
}

impl LinkLayer {
    /// A link layer with no connections yet. Its first input starts the actor.
    pub fn new(wiring: Wiring, faults: &[Fault], seed: u64, patience: Duration, now: Time) -> Self {
        let channels = wiring.peers.iter().map(|_| ChannelState::default());
        let mut layer = Self {
            channels: channels.collect(),
            scripted: 0,
            turn: 0,
            wiring,
            seed,
            patience,
            ticker: Ticker::default(),
            recording: false,
            now,
            clock: 0,
            step: None,
            token: None,
            attempt: AttemptId::default(),
            passed: Stamp::default(),
            label: None,
            alarm: None,
            alarm_queued: false,
            timers: BTreeMap::from([((now + patience / TICKS, 0), Timer::Tick)]),
            timers_set: 1,
            fired: Fired::new(),
            inputs: VecDeque::from([Input::Start(None)]),
            outputs: VecDeque::new(),
        };
        layer.scripted = layer.add_faults(faults, 0);
        layer
    }

    /// Gives a process that has no launcher its token, before its actor starts.
    #[must_use]
    pub fn with_token(mut self, token: Option<Token>) -> Self {
        assert_eq!(self.inputs, [Input::Start(None)], "the actor has started already");
        (self.token, self.inputs[0]) = (token, Input::Start(token));
        self
    }

    /// The token to show in a handshake on this channel. Neighbours are shown none.
    pub fn token_for(&self, channel: Channel) -> Option<Token> {
        self.token.filter(|_| !self.wiring.is_neighbour(channel))
    }

    /// Has events recorded, with the logical clock going on from `clock`.
    pub fn record_from(&mut self, clock: u64) {
        (self.recording, self.clock) = (true, clock);
    }

    /// Tells the actor that its events go to a trace, from which the run can be replayed.
    pub fn set_recorded(&mut self, recorded: Recorded) {
        self.inputs.push_front(Input::Recorded(recorded));
    }

    /// Whom this process is connected to.
    pub fn wiring(&self) -> &Wiring {
        &self.wiring
    }

    /// The next input for the actor.
    #[inline]
    pub fn poll_input(&mut self) -> Option<Input> {
        pop(&mut self.inputs)
    }

    /// The next thing for the driver to do.
    #[inline]
    pub fn poll_output(&mut self) -> Option<Output> {
        pop(&mut self.outputs)
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn poll_timeout(&self) -> Time {
        let (&(timer, _), _) = self.timers.first_key_value().expect("a tick is always set");
        self.alarm.map_or(timer, |alarm| alarm.min(timer))
    }

    /// How often each fault has struck a payload since this was last asked.
    pub fn take_fired(&mut self) -> Fired {
        std::mem::take(&mut self.fired)
    }

    /// Carries out one of the actor's effects.
    pub fn handle_effect(&mut self, now: Time, effect: Effect) {
        self.set_time(now);
        match effect {
            Effect::Send(channel, payload) => self.send(channel, payload),
            Effect::Lose(channel, envelope) => {
                self.send_lost(channel, envelope, Loss::Fault, Cause::Loss)
            }
            Effect::Quality(qualities) => self.set_quality(qualities),
            Effect::Commit => self.channels.iter_mut().for_each(|state| state.session.commit()),
            Effect::Attempt(attempt) => self.begin_attempt(attempt),
            Effect::Confirm(channel) => {
                self.inputs.retain(|input| *input != Input::Confirmed(channel));
                self.channels[channel].confirmations += 1;
                self.channels[channel].confirming = true;
                self.probe(channel);
            }
            Effect::Step(step) => self.begin_step(step),
            Effect::Passed(stamp) => (self.passed, self.label) = (stamp, None),
            Effect::Label(label) => self.label = Some(label),
            Effect::Probe(channel) => self.probe(channel),
            Effect::GiveUp(channel) => {
                self.give_up(channel, PeerStatus::Silent);
                self.probe(channel);
            }
            Effect::Expect(channel) => {
                self.channels[channel].liveness.expect();
                self.repeat_ban(channel);
                self.probe(channel);
            }
            Effect::Alarm(time) => {
                // An alarm that went off while the actor was busy belongs to a wait that is over.
                if std::mem::take(&mut self.alarm_queued) {
                    self.inputs.retain(|input| !matches!(input, Input::Alarm));
                }
                self.alarm = time;
            }
            Effect::Record(kind) => self.record(|_| kind),
            Effect::Host(request) => self.outputs.push_back(Output::Host(request)),
        }
    }

    /// Carries out an order from the launcher.
    pub fn handle_order(&mut self, now: Time, order: Order) {
        self.set_time(now);
        match order {
            Order::Proceed(step) => self.inputs.push_back(Input::Proceed(step)),
            Order::Hold => self.inputs.push_back(Input::Hold),
            Order::Drain => self.inputs.push_back(Input::Drain),
            Order::Finish => self.inputs.push_back(Input::Finish),
            Order::Gone(party) => self.disconnect(party),
            Order::Cut(party) => self.set_cut(party, true),
            Order::Heal(party) => self.set_cut(party, false),
            Order::Faults(live) => {
                self.add_faults(&live.faults, self.scripted);
                self.inputs.push_back(Input::Faults(live));
            }
        }
    }

    /// Does what is due.
    pub fn handle_timeout(&mut self, now: Time) {
        self.set_time(now);
        while let Some(due) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let ((time, _), timer) = due.remove_entry();
            match timer {
                Timer::Tick => self.tick(now - time),
                Timer::Probe(channel) => self.probe_again(channel),
                Timer::Faults(channel) => self.update_faults(channel),
                Timer::Release(channel, frame) => {
                    self.outputs.push_back(Output::Transmit(channel, *frame));
                }
            }
        }
        if self.alarm.is_some_and(|alarm| alarm <= now) {
            self.alarm = None;
            self.alarm_queued = true;
            self.inputs.push_back(Input::Alarm);
        }
    }

    fn set_time(&mut self, now: Time) {
        assert!(now >= self.now, "the driver's clock went back from {:?} to {now:?}", self.now);
        self.now = now;
    }

    fn tick(&mut self, lateness: Duration) {
        let period = self.patience / TICKS;
        self.set_timer(period, Timer::Tick);
        let counts = self.ticker.counts(lateness > period / 4);
        for channel in self.wiring.channels() {
            let state = &mut self.channels[channel];
            if counts {
                state.liveness.tick();
                if state.connected && state.liveness.wants_redial() {
                    self.outputs.push_back(Output::Redial(channel));
                }
            }
            if state.liveness.wants_probe(self.wiring.dials(channel)) || state.awaits_answer() {
                self.probe(channel);
            }
            if self.channels[channel].liveness.is_overdue() {
                self.give_up(channel, PeerStatus::Silent);
            }
        }
        if !self.fired.is_empty() {
            let notice = Notice::Fired(self.take_fired());
            self.outputs.push_back(Output::Host(Request::Notify(notice)));
        }
    }

    fn begin_attempt(&mut self, attempt: AttemptId) {
        (self.attempt, self.passed) = (attempt, Stamp::default());
        for channel in self.wiring.channels() {
            if self.wiring.is_neighbour(channel) {
                self.inputs.retain(|input| *input != Input::Silent(channel));
                self.channels[channel].liveness.renew();
                self.repeat_ban(channel);
            }
        }
    }

    /// A banned peer never falls silent again, so an actor that expects it would wait for ever.
    fn repeat_ban(&mut self, channel: Channel) {
        if self.is_banned(channel) {
            self.inputs.push_back(Input::Silent(channel));
        }
    }

    fn begin_step(&mut self, step: u32) {
        // Until the first step a neighbour may simply not have been started.
        let first = self.step.is_none();
        if self.step.replace(step) == Some(step) {
            return;
        }
        for channel in self.wiring.channels() {
            let state = &mut self.channels[channel];
            if first && state.liveness.status == PeerStatus::Unknown {
                state.liveness.expect();
                if step == 0 && !state.was_connected && self.wiring.is_neighbour(channel) {
                    state.liveness.allow_for_connecting();
                }
            }
            self.update_faults(channel);
        }
    }

    fn disconnect(&mut self, party: Party) {
        if let Some(channel) = self.wiring.channel(party) {
            // Its last frames may still be on their way, and must not pass for a sign of life.
            self.handle_closed(self.now, channel);
            self.give_up(channel, PeerStatus::Silent);
        }
    }

    fn give_up(&mut self, channel: Channel, status: PeerStatus) {
        let liveness = &mut self.channels[channel].liveness;
        let known = matches!(liveness.status, PeerStatus::Silent | PeerStatus::Banned);
        if liveness.status != PeerStatus::Banned {
            liveness.status = status;
        }
        if !known {
            self.record_link(channel, LinkChange::Silent);
            self.inputs.push_back(Input::Silent(channel));
        }
    }

    fn set_timer(&mut self, after: Duration, timer: Timer) {
        self.timers.insert((self.now + after, self.timers_set), timer);
        self.timers_set += 1;
    }

    fn record(&mut self, kind: impl FnOnce(&Wiring) -> EventKind) {
        self.record_after(0, kind);
    }

    fn record_after(&mut self, heard: u64, kind: impl FnOnce(&Wiring) -> EventKind) {
        if self.recording {
            self.clock = self.clock.saturating_add(1);
            let (clock, time, step) = (self.clock, self.now, self.step.unwrap_or(0));
            self.outputs.push_back(Output::Record(Event {
                clock,
                heard,
                time,
                step,
                kind: kind(&self.wiring),
            }));
        }
    }

    fn record_link(&mut self, channel: Channel, change: LinkChange) {
        self.record(|wiring| EventKind::Link(wiring.peers[channel].party, change));
    }
}

/// The first of a queue. One that is empty starts again at the front of its memory, so that a large
/// fleet keeps less in the processor's cache.
#[inline]
fn pop<T>(queue: &mut VecDeque<T>) -> Option<T> {
    if queue.is_empty() {
        queue.clear();
    }
    queue.pop_front()
}
