//! Turns one process's events into its trace, within a budget.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use sepset_link::actor::Time;
use sepset_link::event::{Cause, Event, EventKind};
use sepset_link::protocol::Payload;
use sepset_model::{Party, Topology};
use sepset_supervisor::Command;
use serde::{Deserialize, Serialize};

use crate::file::{FILE, Header, Writer};
use crate::{
    Author, Hop, StoredEnding, StoredEvent, StoredEventKind, StoredMessage, StoredPayload, Tally,
};

/// A block is written when it has this many bytes, if not before.
const BLOCK: usize = 8 << 10;

/// The least time between writes of a short block. One for each message costs a fifth more CPU.
const INTERVAL: Duration = Duration::from_millis(250);

/// The least budget of a process, so that a design of many agents is still recorded in full.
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
}

impl Recording {
    /// Shares a whole run's `budget` between the ends of its links.
    pub fn new(budget: u64, topology: &Topology, cells: bool, eager: bool) -> Self {
        let ends = 2 * (topology.links.len() + topology.agents.len()).max(1);
        Self { budget: budget / ends as u64, cells, eager }
    }
}

/// Writes one author's trace.
pub struct Recorder {
    writer: Writer,
    recording: Recording,
    budget: u64,
    clock: u64,
    time: Time,
    step: u32,
    /// How many steps each total covers, once the budget is spent.
    span: Option<u32>,
    /// The counts that are not written yet, by their first step.
    totals: BTreeMap<u32, BTreeMap<Party, Tally>>,
    /// When a short block may next be written.
    due: Time,
}

impl Recorder {
    /// Opens the trace in `folder`, carrying on from any earlier life. The author has `links`.
    pub fn open(
        folder: &Path,
        run: &str,
        author: Author,
        recording: Recording,
        links: usize,
    ) -> io::Result<Self> {
        let (mut clock, mut step, mut span) = (0, 0, None);
        let header = Header { run: run.into(), author };
        let writer = Writer::resume(folder.join(FILE), &header, |entry| {
            (clock, step) = (entry.clock, entry.step);
            if let StoredEventKind::Budget(steps) = entry.deed {
                span = Some(steps);
            }
        })?;
        Ok(Self {
            writer,
            recording,
            budget: recording.budget.saturating_mul(links as u64).max(LEAST),
            clock,
            time: Time::ZERO,
            step,
            span,
            totals: BTreeMap::new(),
            due: Time::ZERO,
        })
    }

    /// The logical clock of the last event, which a new life goes on from.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// Begins a life at `now`. Its times count from `epoch` after 1970, or after the simulation's.
    pub fn start(&mut self, now: Time, epoch: Duration) {
        self.time = now;
        self.push(self.step, StoredEventKind::Start(epoch.as_micros() as u64));
    }

    /// Ends a life, and writes all that is left.
    pub fn end(&mut self, now: Time, parting: StoredEnding) -> io::Result<()> {
        self.time = self.time.max(now);
        self.settle(u32::MAX);
        self.push(self.step, StoredEventKind::End(parting));
        self.writer.flush()
    }

    /// Notes that the run has come to a step.
    pub fn reach(&mut self, step: u32) {
        if step > self.step {
            self.step = step;
            // Learners still talk of the step before.
            self.settle(step - 1);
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
            EventKind::Send(far, payload) => self.message(Hop::Send, *far, payload),
            EventKind::Resend(far, payload) => self.message(Hop::Resend, *far, payload),
            EventKind::DropOutgoing(far, payload, why) => {
                self.message(Hop::Lose(*why), *far, payload)
            }
            EventKind::Receive(far, payload) => self.message(Hop::Receive(lag), *far, payload),
            EventKind::DropIncoming(far, payload, why) => {
                self.message(Hop::Discard(lag, *why), *far, payload);
            }
            &EventKind::Link(far, change) => {
                self.push(self.step, StoredEventKind::Link(far, change))
            }
            EventKind::Exchanged { .. } if self.span.is_some() => {}
            &EventKind::Exchanged { moment, phase, partial } => {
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
        self.settle(u32::MAX);
        self.writer.flush()
    }

    /// Closes the file until it is next needed, for a process that records for many.
    pub fn park(&mut self) {
        self.writer.park();
    }

    fn message(&mut self, hop: Hop, far: Party, payload: &Payload) {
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
        // One table may be larger than the whole budget, and then only its cells are left out.
        let room = self.budget.saturating_sub(self.writer.size()).min(u32::MAX as u64 / 2);
        let fits =
            matches!(payload, Payload::Envelope(envelope) if envelope.message.bytes() <= room);
        let mut content =
            StoredPayload::of(payload, self.recording.cells && fits && hop == Hop::Send);
        if let Some(span) = self.span {
            let tallies = self.totals.entry(step - step % span).or_default();
            return tallies.entry(far).or_default().count(hop, content.bytes());
        }
        if let (Some(Cause::Refused), StoredPayload::Envelope { said, .. }) =
            (hop.cause(), &mut content)
        {
            *said = StoredMessage::Withheld;
        }
        self.push(step, StoredEventKind::Message(hop, far, content));
        if matches!(hop, Hop::Receive(_)) && !down.is_empty() {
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
            self.settle(u32::MAX);
            let span = self.span.map_or(1, |span| span * 2);
            self.span = Some(span);
            self.push(self.step, StoredEventKind::Budget(span));
        }
    }

    /// Adds the totals of the spans that end before `step`.
    fn settle(&mut self, step: u32) {
        let Some(span) = self.span else { return };
        while let Some(over) =
            self.totals.first_entry().filter(|t| t.key().saturating_add(span) <= step)
        {
            let (first, tallies) = over.remove_entry();
            self.push(first, StoredEventKind::Totals(span, tallies.into_iter().collect()));
        }
    }

    fn push(&mut self, step: u32, deed: StoredEventKind) {
        let time = self.time.as_micros() as u64;
        self.writer.push(&StoredEvent { clock: self.clock, time, step, deed });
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
        Payload::Envelope(Envelope { step, stamp: Stamp::default(), partial: false, message })
    }

    /// Records a fact in each step, and returns the entries and the size of the file.
    fn record(cells: bool, facts: impl IntoIterator<Item = EventKind>) -> (Vec<StoredEvent>, u64) {
        let folder = tempfile::tempdir().unwrap();
        let recording = Recording { budget: 0, cells, eager: false };
        let mut recorder = Recorder::open(folder.path(), "run", Some(A), recording, 1).unwrap();
        for (step, kind) in (0..).zip(facts) {
            let event = Event { clock: step.into(), heard: 0, time: Time::ZERO, step, kind };
            recorder.record(&event).unwrap();
        }
        recorder.end(Time::ZERO, StoredEnding::Finished).unwrap();
        let mut reader = Reader::new(folder.path().join(FILE));
        let entries = std::iter::from_fn(|| reader.next().unwrap()).collect();
        (entries, reader.path.metadata().unwrap().len())
    }

    fn said(cells: bool, kind: EventKind) -> StoredMessage {
        match record(cells, [kind]).0.remove(0).deed {
            StoredEventKind::Message(_, _, StoredPayload::Envelope { said, .. }) => said,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn cells_are_recorded_only_on_request_and_a_refused_envelope_never() {
        let table =
            |cells: &[f64]| StoredMessage::Tables(vec![([Var(7)][..].into(), cells.to_vec())]);
        assert_eq!(said(false, EventKind::Send(B, envelope(0))), table(&[]));
        assert_eq!(said(true, EventKind::Send(B, envelope(0))), table(&[0.5, 1.5]));
        assert_eq!(
            said(true, EventKind::DropOutgoing(B, envelope(0), Cause::Refused)),
            StoredMessage::Withheld
        );
    }

    #[test]
    fn only_an_eager_recorder_writes_at_every_pause() {
        for (eager, expected) in [(true, [1, 2, 3]), (false, [1, 1, 3])] {
            let folder = tempfile::tempdir().unwrap();
            let recording = Recording { budget: 0, cells: false, eager };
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
        let (entries, size) =
            record(false, (0..200_000).map(|step| EventKind::Send(B, envelope(step))));
        assert!(size < 4 * LEAST, "{size}");
        let spent =
            entries.iter().position(|entry| entry.deed == StoredEventKind::Budget(1)).unwrap();
        let one = vec![(B, Tally { sent: 1, bytes: 16, ..Tally::default() })];
        assert_eq!(entries[spent + 1].deed, StoredEventKind::Totals(1, one));
        let mut flows = Flows::default();
        entries.iter().for_each(|entry| flows.take(Some(A), entry));
        assert_eq!((flows.between_peers().sent, flows.between_peers().bytes), (200_000, 3_200_000));
    }
}
