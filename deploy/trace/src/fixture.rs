//! A small run to tamper with: B sends A a table, and A answers with a value.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sepset_link::protocol::{Phase, Stamp};
use sepset_model::{Interface, Link, Party, Status, Topology, Traffic, Var, Variable};
use tempfile::TempDir;

use crate::file::{Header, Writer};
use crate::verify::Claim;
use crate::{
    Author, FILE, Merge, MessageOp, StoredEnding, StoredEvent, StoredEventKind, StoredMessage,
    StoredPayload,
};

pub const A: Party = Party::Agent(0);
pub const B: Party = Party::Agent(1);
/// An agent with no links.
pub const C: Party = Party::Agent(2);
pub const COORDINATOR: Party = Party::Coordinator;
pub const VOLTAGE: Var = Var(4);

pub struct Run {
    folder: TempDir,
    pub topology: Topology,
    pub claim: Option<Claim>,
    pub traces: BTreeMap<Author, Vec<StoredEvent>>,
    clock: u64,
}

impl Run {
    pub fn good() -> Self {
        let voltage = Interface::new([Variable::with_states(VOLTAGE, "voltage", ["36V", "48V"])]);
        let agents = ["frame", "motor", "bell"].map(String::from).into();
        let traffic = Traffic { messages: 2, bytes: 20 };
        let mut run = Self {
            folder: tempfile::tempdir().unwrap(),
            topology: Topology { agents, links: vec![Link::between(0, 1, voltage)] },
            claim: Some(Claim {
                status: Status::Optimal,
                history: vec![2.5],
                degraded: vec![],
                has_missing: false,
                traffic,
                is_replay: false,
            }),
            traces: BTreeMap::new(),
            clock: 0,
        };
        for party in [A, B, C, COORDINATOR] {
            let start = StoredEvent { clock: 0, time: 0, step: 0, kind: StoredEventKind::Start(0) };
            run.traces.insert(Some(party), vec![start]);
        }
        for agent in [A, B, C] {
            let turn =
                StoredPayload::Turn { number: 0, feedback: None, observation: true, bytes: 0 };
            run.pass(COORDINATOR, agent, turn);
        }
        let envelope = |wave, bytes, message| {
            let stamp = Stamp { round: 0, phase: Phase::Plan, wave };
            StoredPayload::Envelope { stamp, partial: false, bytes, message }
        };
        run.pass(
            B,
            A,
            envelope(0, 16, StoredMessage::Tables(vec![([VOLTAGE][..].into(), vec![])])),
        );
        run.pass(A, B, envelope(1, 4, StoredMessage::Values([(VOLTAGE, 1)][..].into())));
        for agent in [C, A, B] {
            run.pass(
                agent,
                COORDINATOR,
                StoredPayload::Report { turn: 0, partial: false, unheard: vec![], bytes: 1 },
            );
        }
        run.add(COORDINATOR, StoredEventKind::Played { round: 0, utility: 2.5, absent: vec![] });
        [A, B, C, COORDINATOR]
            .into_iter()
            .for_each(|party| run.add(party, StoredEventKind::End(StoredEnding::Finished)));
        run
    }

    fn add(&mut self, party: Party, kind: StoredEventKind) {
        self.clock += 1;
        let event = StoredEvent { clock: self.clock, time: 10 * self.clock, step: 0, kind };
        self.trace(party).push(event);
    }

    fn pass(&mut self, from: Party, to: Party, payload: StoredPayload) {
        self.add(from, StoredEventKind::Message(MessageOp::Send, to, payload.clone()));
        self.add(to, StoredEventKind::Message(MessageOp::Receive(1), from, payload));
    }

    pub fn trace(&mut self, party: Party) -> &mut Vec<StoredEvent> {
        self.traces.get_mut(&Some(party)).unwrap()
    }

    /// The place of a party's first event of a kind, leaving out its dealings with the coordinator.
    pub fn find(&mut self, party: Party, name: &str) -> usize {
        let fits = |event: &StoredEvent| {
            event.kind.name() == name && !event.kind.mentions(|peer| peer == COORDINATOR)
        };
        self.trace(party).iter().position(fits).unwrap()
    }

    pub fn folder(&self, author: Author) -> PathBuf {
        self.folder.path().join(format!("{author:?}"))
    }

    pub fn append(&self, author: Author, events: &[StoredEvent]) {
        let header = Header { run: "run".into(), author };
        let mut writer = Writer::resume(self.folder(author).join(FILE), &header, drop).unwrap();
        events.iter().for_each(|event| writer.push(event));
        writer.flush().unwrap();
    }

    /// Writes the traces, with valid checksums.
    pub fn merge(&self) -> Merge {
        self.traces.iter().for_each(|(&author, events)| self.append(author, events));
        Merge::new(3, |author| self.folder(author))
    }
}
