//! The report: a summary of a run's traces, and the page that shows it.

mod diagram;
mod notes;
mod page;
mod timeline;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use diagram::{Scopes, TurnDiagram};
pub use page::{PageRun, page};
use sepset_link::event::{LinkChange, WorldEvent};
use sepset_link::fault::FaultKind;
use sepset_link::incident::IncidentKind;
use sepset_model::{AgentId, Party};
use sepset_supervisor::Command;
use serde::Serialize;
use serde_json::{Value, json};
use timeline::Timeline;

use crate::folder::Manifest;
use crate::struck::{FaultCollector, Struck};
use crate::{Author, Flow, Flows, MessageOp, StoredEvent, StoredEventKind, StoredPayload};

/// The room for steps' messages in a page. Past it only a sample of the steps is drawn.
const MOST_BYTES: usize = 24 << 20;

/// The most fault periods that are drawn.
const MOST_FAULTS: usize = 2000;

/// A process as the page knows it: an agent's id, or -1 for the coordinator.
fn lane(party: Party) -> i64 {
    match party {
        Party::Coordinator => -1,
        Party::Agent(id) => id as i64,
    }
}

/// A period in which a process was dead or paused, or a link was cut.
#[derive(Serialize)]
struct FaultPeriod {
    fault: &'static str,
    lanes: Vec<i64>,
    /// The time and the step of its beginning, and of its end.
    from: (u64, u32),
    to: Option<(u64, u32)>,
}

/// One step's turn diagrams and its notes, each as JSON with commas between.
#[derive(Default)]
struct Drawn {
    turns: String,
    notes: String,
    faulty: bool,
}

impl Drawn {
    fn bytes(&self) -> usize {
        self.turns.len() + self.notes.len()
    }
}

/// Adds an item to a list, and says by how much that has grown.
fn append(list: &mut String, item: &str) -> usize {
    let comma = if list.is_empty() { "" } else { "," };
    list.extend([comma, item]);
    comma.len() + item.len()
}

/// All that the page shows of the traces. Of a long run it keeps a sample of the steps.
pub struct ReportData {
    wanted: RangeInclusive<u32>,
    flows: Flows,
    timeline: Timeline,
    faults: Vec<FaultPeriod>,
    /// The step from which there was no room for more of them.
    faults_until: Option<u32>,
    struck: FaultCollector,
    /// The last step in which each agent was absent, or each link failed to bring a message.
    /// An agent is a pair of itself.
    missed: BTreeMap<[AgentId; 2], u32>,
    /// Whether the coordinator has listed the links that are down, so that agents need not.
    lists_down: bool,
    scopes: Scopes,
    diagram: Option<TurnDiagram>,
    /// Whether agents have been seen to exchange messages after their feedback.
    learners: bool,
    drawn: BTreeMap<u32, Drawn>,
    bytes: usize,
    /// Only one step in 2 to this power is drawn, and more of those with faults.
    thinning: u32,
    /// How far each process's clock has been shown to be behind.
    behind: BTreeMap<Party, u64>,
    /// The first step in which some process kept only totals.
    spent: Option<u32>,
    /// The time of the last round, and of the last event.
    played: u64,
    now: u64,
}

impl ReportData {
    /// Empty data, which will keep the messages of the `wanted` steps.
    pub fn new(wanted: RangeInclusive<u32>) -> Self {
        Self {
            wanted,
            flows: Flows::default(),
            timeline: Timeline::new(),
            faults: vec![],
            faults_until: None,
            struck: FaultCollector::default(),
            missed: BTreeMap::new(),
            lists_down: false,
            scopes: Scopes::default(),
            diagram: None,
            learners: false,
            drawn: BTreeMap::new(),
            bytes: 0,
            thinning: 0,
            behind: BTreeMap::new(),
            spent: None,
            played: 0,
            now: 0,
        }
    }

    /// Takes the next event of a merge.
    pub fn take(&mut self, author: Author, event: &StoredEvent) {
        let StoredEvent { step, kind, .. } = event;
        let behind = author.and_then(|party| self.behind.get(&party)).copied().unwrap_or(0);
        let time = event.time.saturating_add(behind);
        self.now = self.now.max(time);
        self.flows.take(author, event);
        Flow::of(author, kind, |_, flow| self.timeline.count(*step, flow));
        if !matches!(kind, StoredEventKind::Message(..)) {
            // An event that cannot be taken only leaves faults or their steps out of the heading.
            let _ = self.struck.take(author, event);
            self.timeline.take(*step, kind);
            self.note_missed(author, *step, kind);
            self.note(*step, kind);
        }
        match (author, kind) {
            // A launcher hears of a run's progress only now and then.
            (_, StoredEventKind::Fault(command)) => {
                let reached = self.diagram.as_ref().map_or(0, |diagram| diagram.step(false));
                self.command(command, (time, reached.max(*step)));
            }
            (Some(local), &StoredEventKind::Link(peer, LinkChange::Cut)) => {
                self.command(&Command::Cut([local, peer]), (time, *step));
            }
            (Some(local), &StoredEventKind::Link(peer, LinkChange::Healed)) => {
                self.command(&Command::Heal([local, peer]), (time, *step));
            }
            (_, StoredEventKind::World(WorldEvent::LinksDown { .. })) => self.lists_down = true,
            (_, StoredEventKind::Down(_)) if self.lists_down => return,
            (_, StoredEventKind::Played { .. }) => {
                let since = time.saturating_sub(std::mem::replace(&mut self.played, time));
                self.timeline.row(*step).micros += if self.diagram.is_none() { since } else { 0 };
            }
            // A diagram that lacks one process's messages would show the others' as lost.
            (_, StoredEventKind::Budget(_)) => {
                self.spent.get_or_insert(*step);
                self.diagram = None;
            }
            (
                _,
                &StoredEventKind::Message(
                    MessageOp::Send | MessageOp::Receive(_),
                    _,
                    StoredPayload::Turn { number, feedback, .. },
                ),
            ) if self.spent.is_none() && self.diagram.as_ref().is_none_or(|t| t.turn < number) => {
                self.close_diagram();
                self.diagram = Some(TurnDiagram::new(number, *step, feedback, time));
            }
            _ => {}
        }
        if let (Some(local), Some(diagram)) = (author, &mut self.diagram) {
            let early = diagram.take(local, time, *step, kind, &mut self.scopes);
            self.learners |= diagram.learns;
            if early > 0 {
                self.behind.insert(local, behind.saturating_add(early));
            }
        }
    }

    /// Says that the run has no more events.
    pub fn finish(&mut self) {
        self.close_diagram();
    }

    /// The steps whose messages are kept.
    fn drawn(&self) -> Vec<u32> {
        let open = self.diagram.as_ref().map(|diagram| diagram.step(self.learners));
        let open = open.filter(|step| !self.drawn.contains_key(step));
        self.drawn.keys().copied().chain(open).collect()
    }

    /// The diagrams of a step's turns, and its notes, as JSON.
    pub fn step(&self, step: u32) -> String {
        let open = self.diagram.as_ref().filter(|diagram| diagram.step(self.learners) == step);
        let (closed, open) = (self.drawn.get(&step), open.map(TurnDiagram::to_json));
        let (mut turns, notes) =
            closed.map_or((String::new(), ""), |drawn| (drawn.turns.clone(), &drawn.notes));
        if let Some(open) = open {
            append(&mut turns, &open);
        }
        format!(r#"{{"turns":[{turns}],"notes":[{notes}]}}"#)
    }

    /// What the page shows of the run as a whole.
    pub fn overview(&self, manifest: &Manifest) -> Value {
        let is_left_out = |struck: &Struck| {
            struck.fault.as_ref().is_some_and(|fault| fault.period.until == Some(0))
        };
        let struck = self.struck.clone().finish(manifest, None).struck;
        let struck = struck.iter().filter(|struck| !is_left_out(struck)).map(|struck| {
            let steps = struck.steps.iter().map(|steps| [*steps.start(), *steps.end()]);
            let text = struck.describe(&manifest.topology.agents);
            json!({"text": text, "steps": steps.collect::<Vec<_>>()})
        });
        let flow = |(
            [from, to],
            Flow { sent, received, lost, late, duplicate, resent, dropped, bytes },
        ): ([Party; 2], _)| {
            json!([
                lane(from),
                lane(to),
                sent,
                received,
                resent,
                dropped,
                bytes,
                lost,
                late,
                duplicate
            ])
        };
        json!({
            "flows": self.flows.sorted().into_iter().map(flow).collect::<Value>(),
            "timeline": self.timeline,
            "faults": self.faults,
            "faults_until": self.faults_until,
            "struck": struck.collect::<Value>(),
            "best_effort": manifest.faults.iter().any(|fault| fault.kind == FaultKind::BestEffort),
            "missed": self.missed.iter().collect::<Vec<_>>(),
            "scopes": self.scopes.listed,
            "drawn": self.drawn(),
            "spent": self.spent,
            "micros": self.now,
        })
    }

    fn note_missed(&mut self, author: Author, step: u32, kind: &StoredEventKind) {
        let mut miss = |a: AgentId, b: AgentId| self.missed.insert([a.min(b), a.max(b)], step);
        match (author, kind) {
            (_, StoredEventKind::Played { absent, .. }) => {
                absent.iter().for_each(|&agent| _ = miss(agent, agent));
            }
            (Some(Party::Agent(local)), StoredEventKind::Incident(incident)) => {
                match &incident.kind {
                    &IncidentKind::Missed(peer, _) => _ = miss(local, peer),
                    IncidentKind::Silent(_, peers) => {
                        peers.iter().for_each(|&p| _ = miss(local, p))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, step: u32, kind: &StoredEventKind) {
        // Past the budget there are no diagrams, and these alone are not worth a step's room.
        let is_in_timeline = matches!(
            kind,
            StoredEventKind::Played { .. }
                | StoredEventKind::Degraded
                | StoredEventKind::World(WorldEvent::Metrics(_))
        );
        if !self.wanted.contains(&step) || self.spent.is_some() && is_in_timeline {
            return;
        }
        let Some(note) = notes::note(kind) else { return };
        self.bytes += append(&mut self.drawn.entry(step).or_default().notes, &note.to_string());
        if self.spent.is_some() {
            self.thin(step);
        }
    }

    fn command(&mut self, command: &Command, when: (u64, u32)) {
        let mut lanes: Vec<_> = command.parts().1.iter().copied().map(lane).collect();
        lanes.sort_unstable();
        let open =
            self.faults.iter_mut().rfind(|period| period.lanes == lanes && period.to.is_none());
        let fault = command.begins();
        // Both ends of a link and the launcher may each record the same cut.
        match open {
            Some(period) if Some(period.fault) == fault => return,
            Some(period) => period.to = Some(when),
            None => {}
        }
        let Some(fault) = fault else { return };
        if self.faults.len() < MOST_FAULTS {
            self.faults.push(FaultPeriod { fault, lanes, from: when, to: None });
        } else {
            self.faults_until.get_or_insert(when.1);
        }
    }

    fn close_diagram(&mut self) {
        let Some(diagram) = self.diagram.take() else { return };
        let step = diagram.step(self.learners);
        let row = self.timeline.row(step);
        row.micros = row.micros.saturating_add(diagram.micros());
        let faulty = row.degraded > 0 || diagram.is_faulty();
        if !self.wanted.contains(&step) {
            return;
        }
        let (drawn, json) = (self.drawn.entry(step).or_default(), diagram.to_json());
        drawn.faulty |= faulty;
        self.bytes += append(&mut drawn.turns, &json);
        self.thin(step);
    }

    /// Forgets the steps before `latest` that the sample has no room for.
    fn thin(&mut self, latest: u32) {
        let first = *self.wanted.start();
        let rank = |step: u32, drawn: &Drawn| {
            (step - first).trailing_zeros() + 3 * u32::from(drawn.faulty)
        };
        if let Some((&step, drawn)) = self.drawn.range(..latest).next_back()
            && rank(step, drawn) < self.thinning
        {
            self.bytes = self.bytes.saturating_sub(drawn.bytes());
            self.drawn.remove(&step);
        }
        while self.bytes > MOST_BYTES && self.thinning < u32::BITS {
            self.thinning += 1;
            self.drawn.retain(|&step, drawn| step >= latest || rank(step, drawn) >= self.thinning);
            self.bytes = self.drawn.values().map(Drawn::bytes).sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{B, Run};

    fn data(run: &Run) -> ReportData {
        let mut data = ReportData::new(0..=u32::MAX);
        let take = |author, event: &StoredEvent| {
            data.take(author, event);
            Ok(())
        };
        run.merge().drain(false, take).unwrap();
        data
    }

    fn diagram(data: &ReportData) -> Value {
        serde_json::from_str::<Value>(&data.step(0)).unwrap()["turns"][0].take()
    }

    #[test]
    fn the_critical_path_follows_what_each_sender_last_waited_for() {
        let diagram = diagram(&data(&Run::good()));
        let ends = |index: &Value| {
            let arrow = &diagram["arrows"][index.as_u64().unwrap() as usize];
            json!([arrow[0], arrow[1]])
        };
        let path: Value = diagram["path"].as_array().unwrap().iter().map(ends).collect();
        assert_eq!(path, json!([[-1, 1], [1, 0], [0, 1], [1, -1]]));
    }

    #[test]
    fn no_arrow_points_backwards_when_a_clock_is_wrong() {
        let mut run = Run::good();
        run.trace(B)[0].kind = StoredEventKind::Start(5_000_000);
        let diagram = diagram(&data(&run));
        let arrows = diagram["arrows"].as_array().unwrap();
        assert_eq!(arrows.len(), 8);
        assert!(arrows.iter().all(|arrow| arrow[2].as_u64() <= arrow[3].as_u64()), "{diagram}");
    }

    #[test]
    fn a_long_run_is_sampled_within_its_room_and_keeps_its_last_step() {
        let mut data = ReportData::new(0..=u32::MAX);
        for step in 0..=200 {
            let half = || " ".repeat(1 << 19);
            data.drawn.insert(step, Drawn { turns: half(), notes: half(), faulty: step == 6 });
            data.bytes += 1 << 20;
            data.thin(step);
        }
        let expected: Vec<_> = (0..=200).filter(|&s| s % 16 == 0 || s == 6 || s == 200).collect();
        assert_eq!(data.drawn(), expected);
    }
}
