//! Reads the traces of a run as one, in causal order.
//!
//! Events come in the order of their times, except that an arrival waits for the transmission
//! that caused it, which it names by the sender's logical clock. So clocks that disagree change
//! only the order of events that had nothing to do with each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::path::{Path, PathBuf};

use sepset_link::event::WorldEvent;
use sepset_link::fault::Fault;
use sepset_link::incident::{Incident, IncidentKind};
use sepset_model::Party;

use crate::file::{FILE, Reader};
use crate::{Author, State, StoredEvent, StoredEventKind, StoredPayload};

/// How many refreshes an arrival waits for a running sender to write what it sent.
const PATIENCE: u32 = 15;

/// One author's trace, as far as it has been read.
pub struct Source {
    /// Whose it is.
    pub author: Author,
    reader: Reader,
    head: Option<StoredEvent>,
    /// When the process last started, as far as its trace has been read.
    epoch: u64,
    /// The clock of the last event that was given out.
    given: u64,
    /// Whether it has spent its budget, and so records no more transmissions.
    spent: bool,
    /// The sources whose heads wait for this one to reach a clock.
    waiters: BinaryHeap<Reverse<(u64, usize)>>,
    /// For how many refreshes its own head has waited.
    waited: u32,
}

impl Source {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.reader.path
    }

    /// What was found at the place that has been reached.
    pub fn state(&self) -> &State {
        &self.reader.state
    }

    /// The run that the file says it belongs to.
    pub fn run(&self) -> Option<&str> {
        self.reader.header.as_ref().map(|header| &*header.run)
    }

    /// Whether it has been seen to spend its budget.
    pub fn is_spent(&self) -> bool {
        self.spent
    }

    fn read(&mut self, agents: usize) -> io::Result<()> {
        self.head = self.reader.next()?;
        let Some(event) = &mut self.head else { return Ok(()) };
        if let StoredEventKind::Start(epoch) = event.kind {
            self.epoch = epoch;
        }
        event.time = event.time.saturating_add(self.epoch);
        let problem = match self.reader.header.as_ref().map(|header| header.author) {
            author if author != Some(self.author) => "it is another process's trace",
            _ if names_unknown_agent(&event.kind, agents) => {
                "it names an agent that is not in this run"
            }
            _ => return Ok(()),
        };
        self.reader.mark_damaged(problem);
        self.head = None;
        Ok(())
    }

    /// The sender and the clock of the transmission that caused the head.
    fn cause(&self) -> Option<(Party, u64)> {
        let StoredEvent { clock, kind: StoredEventKind::Message(op, peer, _), .. } =
            self.head.as_ref()?
        else {
            return None;
        };
        Some((*peer, clock.saturating_sub(op.lag()?)))
    }
}

/// All that is made of a trace looks agents up by their numbers, so each is checked here.
fn names_unknown_agent(kind: &StoredEventKind, agents: usize) -> bool {
    let is_unknown = |party| matches!(party, Party::Agent(id) if id >= agents);
    kind.mentions(is_unknown)
        || match kind {
            StoredEventKind::Message(_, _, StoredPayload::Absent { agent, .. }) => *agent >= agents,
            StoredEventKind::Message(_, _, StoredPayload::Report { unheard, .. }) => {
                unheard.iter().any(|&agent| agent >= agents)
            }
            StoredEventKind::Tree { parents, .. } => {
                parents.len() > agents || parents.iter().flatten().any(|&agent| agent >= agents)
            }
            StoredEventKind::World(WorldEvent::LinksDown { by_world, by_faults }) => {
                by_world.iter().chain(by_faults).flatten().any(|&agent| agent >= agents)
            }
            StoredEventKind::Incident(Incident { kind, .. }) => {
                matches!(kind, IncidentKind::UsedRestarted(party, ..) if is_unknown(*party))
            }
            StoredEventKind::LiveFaults(json) => {
                let faults = serde_json::from_str::<Vec<Fault>>(json).unwrap_or_default();
                faults.iter().flat_map(Fault::parties).any(is_unknown)
            }
            _ => false,
        }
}

/// The events of a whole run. It holds a block of each trace, however long they are.
pub struct Merge {
    /// The agents, the coordinator, and the launcher.
    sources: Vec<Source>,
    /// The heads that may be given out, by time and then clock.
    ready: BinaryHeap<Reverse<(u64, u64, usize)>>,
    /// The time of the first event.
    origin: Option<u64>,
    /// Whether more may yet be written.
    live: bool,
}

impl Merge {
    /// A merge of the traces that lie in each author's `folder`. It has read nothing yet.
    pub fn new(agents: usize, folder: impl Fn(Author) -> PathBuf) -> Self {
        let source = |author| Source {
            author,
            reader: Reader::new(folder(author).join(FILE)),
            head: None,
            epoch: 0,
            given: 0,
            spent: false,
            waiters: BinaryHeap::new(),
            waited: 0,
        };
        let authors = (0..agents).map(Party::Agent).chain([Party::Coordinator]).map(Some);
        let sources = authors.chain([None]).map(source).collect();
        Self { sources, ready: BinaryHeap::new(), origin: None, live: false }
    }

    /// Every author's trace: the agents', the coordinator's, and the launcher's.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Whether the launcher has ended its trace, or every process that began one has.
    pub fn has_ended(&self) -> bool {
        let states = || self.sources.iter().map(Source::state);
        states().next_back() == Some(&State::Ended)
            || states().all(|state| *state != State::Open) && states().any(|s| *s != State::Missing)
    }

    /// Shows `each` all that has been written since the last call. If the fleet is `live`, an
    /// arrival whose cause has not been written is kept for a later one.
    pub fn drain(
        &mut self,
        live: bool,
        mut each: impl FnMut(Author, &StoredEvent) -> io::Result<()>,
    ) -> io::Result<()> {
        self.refresh(live)?;
        while let Some((author, event)) = self.next_event()? {
            each(author, &event)?;
        }
        Ok(())
    }

    /// The next of the events that had been written at the last [`refresh`](Self::refresh).
    pub(crate) fn next_event(&mut self) -> io::Result<Option<(Author, StoredEvent)>> {
        let Some(index) = self.earliest() else { return Ok(None) };
        let agents = self.agents();
        let source = &mut self.sources[index];
        let mut event = source.head.take().expect("only heads are queued");
        event.time = event.time.saturating_sub(*self.origin.get_or_insert(event.time));
        (source.given, source.waited) = (event.clock, 0);
        source.spent |= matches!(event.kind, StoredEventKind::Budget(_));
        source.read(agents)?;
        self.offer(index);
        while let Some(&Reverse((clock, waiter))) = self.sources[index].waiters.peek() {
            if self.is_to_come(index, clock, waiter) {
                break;
            }
            self.sources[index].waiters.pop();
            self.queue(waiter);
        }
        Ok(Some((self.sources[index].author, event)))
    }

    fn agents(&self) -> usize {
        self.sources.len() - 2
    }

    /// Looks for what has been written since the last time.
    pub(crate) fn refresh(&mut self, live: bool) -> io::Result<()> {
        let agents = self.agents();
        self.live = live;
        self.ready.clear();
        for source in &mut self.sources {
            source.waiters.clear();
            match source.head {
                Some(_) => source.waited += 1,
                None => source.read(agents)?,
            }
        }
        (0..self.sources.len()).for_each(|index| self.offer(index));
        Ok(())
    }

    fn earliest(&mut self) -> Option<usize> {
        if let Some(Reverse((.., index))) = self.ready.pop() {
            return Some(index);
        }
        // Heads can wait for each other only if events were lost to a kill, or forged.
        let stuck = |source: &&Source| !self.live || source.waited > 2 * PATIENCE;
        let heads = self.sources.iter().enumerate().filter(|(_, source)| stuck(source));
        let (_, index) = heads.filter_map(|(i, s)| Some((s.head.as_ref()?.clock, i))).min()?;
        let sender = self.index(self.sources[index].cause()?.0);
        self.sources[sender].waiters.retain(|&Reverse((_, waiter))| waiter != index);
        Some(index)
    }

    /// Queues a source's head, or has it wait for its cause.
    fn offer(&mut self, index: usize) {
        let cause = self.sources[index].cause().map(|(peer, clock)| (self.index(peer), clock));
        match cause.filter(|&(sender, clock)| self.is_to_come(sender, clock, index)) {
            Some((sender, clock)) => self.sources[sender].waiters.push(Reverse((clock, index))),
            None => self.queue(index),
        }
    }

    fn queue(&mut self, index: usize) {
        let head = self.sources[index].head.as_ref();
        self.ready.extend(head.map(|event| Reverse((event.time, event.clock, index))));
    }

    /// Whether `sender` has yet to give out an event at `clock`, and may still do so.
    fn is_to_come(&self, sender: usize, clock: u64, waiter: usize) -> bool {
        let source = &self.sources[sender];
        let unwritten = || {
            // Under a launcher every process has a trace, or is about to.
            let launched = *self.sources[self.agents() + 1].state() == State::Open;
            let running = match source.state() {
                State::Open => true,
                State::Missing => launched,
                State::Ended | State::Damaged(_) => false,
            };
            self.live && running && !source.spent && self.sources[waiter].waited < PATIENCE
        };
        source.given < clock && source.head.as_ref().map_or_else(unwritten, |h| h.clock <= clock)
    }

    fn index(&self, party: Party) -> usize {
        match party {
            Party::Agent(id) => id,
            Party::Coordinator => self.agents(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{A, B, Run};

    fn kinds(merge: &mut Merge, live: bool) -> Vec<(Author, &'static str)> {
        let mut seen = vec![];
        let mut note = |author, event: &StoredEvent| {
            if matches!(
                event.kind,
                StoredEventKind::Message(_, Party::Agent(_), StoredPayload::Envelope { .. })
            ) {
                seen.push((author, event.kind.name()));
            }
            Ok(())
        };
        merge.drain(live, &mut note).unwrap();
        seen
    }

    const EXCHANGE: [(Author, &str); 4] =
        [(Some(B), "send"), (Some(A), "receive"), (Some(A), "send"), (Some(B), "receive")];

    #[test]
    fn the_order_is_causal_whichever_clock_is_an_hour_ahead() {
        for ahead in [A, B, Party::Coordinator] {
            let mut run = Run::good();
            run.trace(ahead)[0].kind = StoredEventKind::Start(3_600_000_000);
            assert_eq!(kinds(&mut run.merge(), false), EXCHANGE);
        }
    }

    #[test]
    fn a_follower_holds_an_arrival_until_its_cause_is_written() {
        let mut run = Run::good();
        let sent = run.find(B, "send");
        let rest = run.trace(B).split_off(sent);
        let mut merge = run.merge();
        assert_eq!(kinds(&mut merge, true), []);
        run.append(Some(B), &rest);
        assert_eq!(kinds(&mut merge, true), EXCHANGE);
    }
}
