//! Turns one process's events into its trace, within a budget.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use sepset_link::actor::{Recorded, Time};
use sepset_link::event::{Cause, Event, EventKind, WorldEvent};
use sepset_link::protocol::Payload;
use sepset_model::{Party, Topology};
use sepset_supervisor::Command;
use serde::{Deserialize, Serialize};

use crate::file::{FILE, Header, Writer};
use crate::{
    Author, LinkCounts, MessageOp, StoredEnding, StoredEvent, StoredEventKind, StoredMessage,
    StoredPayload, private,
};

/// A block is written when it has this many bytes, if not before.
const BLOCK: usize = 8 << 10;

/// The least time between writes of a short block. One for each message costs a fifth more CPU.
const INTERVAL: Duration = Duration::from_millis(250);

/// The least budget of a process, so that one step of a large fleet is still recorded in full.
const LEAST: u64 = 16 << 10;

/// How a run is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    /// The bytes of events for each of a process's links, its coordinator's included.
    pub budget: u64,
    /// Whether the numbers in tables are recorded.
    pub cells: bool,
    /// Whether every event is written before the next message leaves, whatever that costs.
    pub eager: bool,
    /// Whether observations, actions and rewards are recorded.
    #[serde(default)]
    pub world: bool,
}

impl Recording {
    /// Shares a whole run's `budget` between the ends of its links.
    pub fn new(budget: u64, topology: &Topology, cells: bool, eager: bool) -> Self {
        let ends = 2 * (topology.links.len() + topology.agents.len()).max(1);
        Self { budget: budget / ends as u64, cells, eager, world: false }
    }
}

/// Writes one author's trace.
pub struct Recorder {
    writer: Writer,
    recording: Recording,
    budget: u64,
    clock: u64,
    /// How many lives the trace held when it was opened.
    lives: u32,
    time: Time,
    step: u32,
    /// How many steps each total covers, once the budget is spent.
    span: Option<u32>,
    /// The counts that are not written yet, by their first step.
    totals: BTreeMap<u32, BTreeMap<Party, LinkCounts>>,
    /// When a short block may next be written.
    due: Time,
}

impl Recorder {
    /// Opens the trace in `folder`, carrying on from before any restart. The author has `links`.
    pub fn open(
        folder: &Path,
        run: &str,
        author: Author,
        recording: Recording,
        links: usize,
    ) -> io::Result<Self> {
        let (mut clock, mut step, mut span, mut lives) = (0, 0, None, 0);
        let header = Header { run: run.into(), author };
        let writer = Writer::resume(folder.join(FILE), &header, |event| {
            (clock, step) = (event.clock, event.step);
            lives += u32::from(matches!(event.kind, StoredEventKind::Start(_)));
            if let StoredEventKind::Budget(steps) = event.kind {
                span = Some(steps);
            }
        })?;
        Ok(Self {
            writer,
            recording,
            budget: recording.budget.saturating_mul(links as u64).max(LEAST),
            clock,
            lives,
            time: Time::ZERO,
            step,
            span,
            totals: BTreeMap::new(),
            due: Time::ZERO,
        })
    }

    /// Makes `folder` and an empty trace in it, unless they exist. A recorder does so too.
    pub fn prepare(folder: impl AsRef<Path>) -> io::Result<()> {
        private::create_dir(folder.as_ref())?;
        private::options().append(true).create(true).open(folder.as_ref().join(FILE)).map(drop)
    }

    /// The logical clock of the last event, from which a restarted process goes on.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// What the process's actor needs to know of this trace.
    pub fn recorded(&self) -> Recorded {
        Recorded { life: self.lives, world: self.recording.world }
    }

    /// Records that the process started at `now`. Its times count from `epoch`, which is measured
    /// from 1970 or from the start of the simulation.
    pub fn start(&mut self, now: Time, epoch: Duration) {
        self.time = now;
        self.push(self.step, StoredEventKind::Start(epoch.as_micros() as u64));
    }

    /// Records that the process exits, and writes all that is left.
    pub fn end(&mut self, now: Time, ending: StoredEnding) -> io::Result<()> {
        self.time = self.time.max(now);
        self.write_totals(u32::MAX);
        self.push(self.step, StoredEventKind::End(ending));
        self.writer.flush()
    }

    /// Notes that the run has come to a step.
    pub fn reach(&mut self, step: u32) {
        if step > self.step {
            self.step = step;
            // Messages that follow feedback still belong to the step before.
            self.write_totals(step - 1);
        }
    }

    /// Adds a launcher's command, and writes it at once.
    pub fn command(&mut self, now: Time, command: Command) -> io::Result<()> {
        self.time = now;
        self.push(self.step, StoredEventKind::Fault(command));
        self.writer.flush()
    }

    /// Adds an event.
    pub fn record(&mut self, event: &Event) -> io::Result<()> {
        (self.clock, self.time) = (event.clock, event.time);
        self.reach(event.step);
        let lag = event.clock.saturating_sub(event.heard);
        match &event.kind {
            EventKind::Send(peer, payload) => self.message(MessageOp::Send, *peer, payload),
            EventKind::Resend(peer, payload) => self.message(MessageOp::Resend, *peer, payload),
            EventKind::DropOutgoing(peer, payload, why) => {
                self.message(MessageOp::DropOutgoing(*why), *peer, payload)
            }
            EventKind::Receive(peer, payload) => {
                self.message(MessageOp::Receive(lag), *peer, payload)
            }
            EventKind::DropIncoming(peer, payload, why) => {
                self.message(MessageOp::DropIncoming(lag, *why), *peer, payload);
            }
            &EventKind::Link(peer, change) => {
                self.push(self.step, StoredEventKind::Link(peer, change))
            }
            EventKind::Exchanged { .. } if self.span.is_some() => {}
            &EventKind::Exchanged { moment, phase, partial, ref chosen, .. } => {
                if let Some(chosen) = chosen {
                    self.push(moment.step, StoredEventKind::Chose(chosen.iter().collect()));
                }
                self.push(moment.step, StoredEventKind::Exchanged(phase, partial));
            }
            &EventKind::Played { moment, utility, broadcast, ref absent } => {
                let played = StoredEventKind::Played {
                    round: moment.round,
                    utility,
                    absent: absent.clone(),
                };
                self.push(moment.step, played);
                if broadcast {
                    self.push(moment.step, StoredEventKind::Broadcast(utility));
                }
            }
            EventKind::Tree { .. } if self.span.is_some() => {}
            &EventKind::Tree { moment, turn, ref parents } => {
                let (round, parents) = (moment.round, parents.clone());
                self.push(moment.step, StoredEventKind::Tree { round, turn, parents });
            }
            EventKind::OffTree => self.push(self.step, StoredEventKind::OffTree),
            EventKind::Retried(moment) => {
                self.push(moment.step, StoredEventKind::Retried(moment.round))
            }
            // A replay needs every incident, whatever the budget.
            EventKind::Incident(incident) => {
                self.push(self.step, StoredEventKind::Incident(incident.clone()))
            }
            EventKind::LiveFaults(faults) => {
                self.push(self.step, StoredEventKind::LiveFaults(serde_json::to_string(faults)?))
            }
            EventKind::World(step, event) => {
                if self.span.is_none() || matches!(event, WorldEvent::Metrics(_)) {
                    self.push(*step, StoredEventKind::World(event.clone()));
                }
            }
            &EventKind::Degraded(step) => self.push(step, StoredEventKind::Degraded),
        }
        self.review_budget();
        if self.writer.waiting() < BLOCK { Ok(()) } else { self.writer.flush() }
    }

    /// Writes what is waiting before messages leave, unless it has only just done so.
    pub fn idle(&mut self, now: Time) -> io::Result<()> {
        if self.writer.waiting() == 0 || (now < self.due && !self.recording.eager) {
            return Ok(());
        }
        self.due = now + INTERVAL;
        self.writer.flush()
    }

    /// Writes what is waiting, at once.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_totals(u32::MAX);
        self.writer.flush()
    }

    /// Closes the file until it is next needed, for a process that records for many.
    pub fn park(&mut self) {
        self.writer.park();
    }

    fn message(&mut self, op: MessageOp, peer: Party, payload: &Payload) {
        let (step, down) = match payload {
            Payload::Envelope(envelope) => (envelope.step, &[][..]),
            Payload::Turn(turn) => match (&turn.observation, &turn.feedback) {
                (Some(input), _) => (input.moment.step, &input.down[..]),
                (None, input) => {
                    (input.as_ref().map_or(self.step, |input| input.moment.step), &[][..])
                }
            },
            _ => (self.step, &[][..]),
        };
        if let Some(span) = self.span {
            let links = self.totals.entry(step - step % span).or_default();
            return links.entry(peer).or_default().count(op, payload.bytes());
        }
        // One table may be larger than the whole budget, and then only its cells are left out.
        let room = self.budget.saturating_sub(self.writer.size()).min(u32::MAX as u64 / 2);
        let fits =
            matches!(payload, Payload::Envelope(envelope) if envelope.message.bytes() <= room);
        let mut stored =
            StoredPayload::of(payload, self.recording.cells && fits && op == MessageOp::Send);
        if let (Some(Cause::Refused), StoredPayload::Envelope { message, .. }) =
            (op.cause(), &mut stored)
        {
            *message = StoredMessage::Withheld;
        }
        self.push(step, StoredEventKind::Message(op, peer, stored));
        if matches!(op, MessageOp::Receive(_)) && !down.is_empty() {
            self.push(step, StoredEventKind::Down(down.to_vec()));
        }
    }

    /// Totals cover one step each until they have had as much room as the events did. After that
    /// their span doubles with every eighth of it, so a trace grows as the logarithm of the run.
    fn review_budget(&mut self) {
        let limit = match self.span {
            None => self.budget,
            Some(span) => (self.budget / 8).saturating_mul(16 + u64::from(span.ilog2())),
        };
        if self.writer.size() > limit && self.span != Some(1 << 31) {
            self.write_totals(u32::MAX);
            let span = self.span.map_or(1, |span| span * 2);
            self.span = Some(span);
            self.push(self.step, StoredEventKind::Budget(span));
        }
    }

    /// Adds the totals of the spans that end before `step`.
    fn write_totals(&mut self, step: u32) {
        let Some(span) = self.span else { return };
        while let Some(over) =
            self.totals.first_entry().filter(|t| t.key().saturating_add(span) <= step)
        {
            let (first, links) = over.remove_entry();
            self.push(first, StoredEventKind::Totals(span, links.into_iter().collect()));
        }
    }

    fn push(&mut self, step: u32, kind: StoredEventKind) {
        let time = self.time.as_micros() as u64;
        self.writer.push(&StoredEvent { clock: self.clock, time, step, kind });
    }
}

#[cfg(test)]
mod tests {
    use sepset_link::protocol::{Envelope, Stamp};
    use sepset_model::{Message, Table, Var};

    use super::*;
    use crate::Flows;
    use crate::file::Reader;
    use crate::fixture::{A, B};

    fn envelope(step: u32) -> Payload {
        let message = Message::Tables(vec![Table::new([(Var(7), 2)], vec![0.5, 1.5])]);
        Payload::Envelope(Envelope {
            life: 0,
            lost: None,
            attempt: Default::default(),
            step,
            stamp: Stamp::default(),
            partial: false,
            message,
        })
    }

    /// Records an event in each step, and returns the events and the size of the file.
    fn record(cells: bool, kinds: impl IntoIterator<Item = EventKind>) -> (Vec<StoredEvent>, u64) {
        let folder = tempfile::tempdir().unwrap();
        let recording = Recording { budget: 0, cells, eager: false, world: false };
        let mut recorder = Recorder::open(folder.path(), "run", Some(A), recording, 1).unwrap();
        for (step, kind) in (0..).zip(kinds) {
            let event = Event { clock: step.into(), heard: 0, time: Time::ZERO, step, kind };
            recorder.record(&event).unwrap();
        }
        recorder.end(Time::ZERO, StoredEnding::Finished).unwrap();
        let mut reader = Reader::new(folder.path().join(FILE));
        let events = std::iter::from_fn(|| reader.next().unwrap()).collect();
        (events, reader.path.metadata().unwrap().len())
    }

    fn message(cells: bool, kind: EventKind) -> StoredMessage {
        match record(cells, [kind]).0.remove(0).kind {
            StoredEventKind::Message(_, _, StoredPayload::Envelope { message, .. }) => message,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn cells_are_recorded_only_on_request_and_a_refused_envelope_never() {
        let table =
            |cells: &[f64]| StoredMessage::Tables(vec![([Var(7)][..].into(), cells.to_vec())]);
        assert_eq!(message(false, EventKind::Send(B, envelope(0))), table(&[]));
        assert_eq!(message(true, EventKind::Send(B, envelope(0))), table(&[0.5, 1.5]));
        assert_eq!(
            message(true, EventKind::DropOutgoing(B, envelope(0), Cause::Refused)),
            StoredMessage::Withheld
        );
    }

    #[test]
    fn only_an_eager_recorder_writes_at_every_pause() {
        for (eager, expected) in [(true, [1, 2, 3]), (false, [1, 1, 3])] {
            let folder = tempfile::tempdir().unwrap();
            let recording = Recording { budget: 0, cells: false, eager, world: false };
            let mut recorder = Recorder::open(folder.path(), "run", Some(A), recording, 1).unwrap();
            let written = [Time::ZERO, INTERVAL / 2, INTERVAL].map(|now| {
                recorder.push(0, StoredEventKind::Degraded);
                recorder.idle(now).unwrap();
                let mut reader = Reader::new(folder.path().join(FILE));
                std::iter::from_fn(|| reader.next().unwrap()).count()
            });
            assert_eq!(written, expected);
        }
    }

    #[test]
    fn past_its_budget_a_trace_says_so_and_keeps_exact_totals_in_little_room() {
        let (events, size) =
            record(false, (0..200_000).map(|step| EventKind::Send(B, envelope(step))));
        assert!(size < 4 * LEAST, "{size}");
        let spent =
            events.iter().position(|event| event.kind == StoredEventKind::Budget(1)).unwrap();
        let one = vec![(B, LinkCounts { sent: 1, bytes: 16, ..LinkCounts::default() })];
        assert_eq!(events[spent + 1].kind, StoredEventKind::Totals(1, one));
        let mut flows = Flows::default();
        events.iter().for_each(|event| flows.take(Some(A), event));
        assert_eq!((flows.between_peers().sent, flows.between_peers().bytes), (200_000, 3_200_000));
    }
}
