//! The report: a digest of a run's traces, and the page that shows it.

mod page;
mod timeline;
mod trip;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use page::page;
use sepset_link::event::LinkChange;
use sepset_model::Party;
use sepset_supervisor::Command;
use serde::Serialize;
use serde_json::{Value, json};
use timeline::Timeline;
use trip::{Scopes, Trip};

use crate::{Author, Flow, Flows, Hop, StoredEvent, StoredEventKind, StoredPayload};

/// The room for steps' messages in a page. Past it only a sample of the steps is drawn.
const MOST_BYTES: usize = 24 << 20;

/// The most fault periods that are drawn.
const MOST_SPELLS: usize = 2000;

/// A process as the page knows it: an agent's id, or -1 for the coordinator.
fn lane(party: Party) -> i64 {
    match party {
        Party::Coordinator => -1,
        Party::Agent(id) => id as i64,
    }
}

/// A period in which a process was dead or paused, or a link was cut.
#[derive(Serialize)]
struct Spell {
    fault: &'static str,
    lanes: Vec<i64>,
    /// The time and the step of its beginning, and of its end.
    from: (u64, u32),
    to: Option<(u64, u32)>,
}

/// One step's trips, as JSON with commas between.
#[derive(Default)]
struct Drawn {
    trips: String,
    troubled: bool,
}

/// All that the page shows of the traces. Its size is bounded, however long the run.
pub struct Digest {
    wanted: RangeInclusive<u32>,
    flows: Flows,
    timeline: Timeline,
    spells: Vec<Spell>,
    scopes: Scopes,
    trip: Option<Trip>,
    /// Whether agents have been seen to talk after their feedback.
    learners: bool,
    drawn: BTreeMap<u32, Drawn>,
    bytes: usize,
    /// Only one step in 2 to this power is drawn, and more of the troubled ones.
    thinning: u32,
    /// How far each process's clock has been shown to be behind.
    behind: BTreeMap<Party, u64>,
    /// The first step in which some process kept only totals.
    spent: Option<u32>,
    /// The time of the last round, and of the last event.
    played: u64,
    now: u64,
}

impl Digest {
    /// An empty digest, which will keep the messages of the `wanted` steps.
    pub fn new(wanted: RangeInclusive<u32>) -> Self {
        Self {
            wanted,
            flows: Flows::default(),
            timeline: Timeline::new(),
            spells: vec![],
            scopes: Scopes::default(),
            trip: None,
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
    pub fn take(&mut self, author: Author, entry: &StoredEvent) {
        let StoredEvent { step, deed, .. } = entry;
        let behind = author.and_then(|party| self.behind.get(&party)).copied().unwrap_or(0);
        let time = entry.time.saturating_add(behind);
        self.now = self.now.max(time);
        self.flows.take(author, entry);
        Flow::of(author, deed, |_, flow| self.timeline.count(*step, flow));
        match (author, deed) {
            // A launcher hears of a run's progress only now and then.
            (_, StoredEventKind::Fault(command)) => {
                let reached = self.trip.as_ref().map_or(0, |trip| trip.step(false));
                self.command(command, (time, reached.max(*step)));
            }
            (Some(near), &StoredEventKind::Link(far, LinkChange::Cut)) => {
                self.command(&Command::Cut([near, far]), (time, *step));
            }
            (Some(near), &StoredEventKind::Link(far, LinkChange::Healed)) => {
                self.command(&Command::Heal([near, far]), (time, *step));
            }
            (_, StoredEventKind::Degraded) => self.timeline.row(*step).degraded += 1,
            (_, StoredEventKind::Played { utility, .. }) => {
                let since = time.saturating_sub(std::mem::replace(&mut self.played, time));
                let row = self.timeline.row(*step);
                row.utility = Some(*utility);
                row.micros += if self.trip.is_none() { since } else { 0 };
            }
            // A diagram that lacks one process's messages would show the others' as lost.
            (_, StoredEventKind::Budget(_)) => {
                self.spent.get_or_insert(*step);
                self.trip = None;
            }
            (
                _,
                &StoredEventKind::Message(
                    Hop::Send | Hop::Receive(_),
                    _,
                    StoredPayload::Turn { number, feedback, .. },
                ),
            ) if self.spent.is_none() && self.trip.as_ref().is_none_or(|t| t.turn < number) => {
                self.close_trip();
                self.trip = Some(Trip::new(number, *step, feedback, time));
            }
            _ => {}
        }
        if let (Some(near), Some(trip)) = (author, &mut self.trip) {
            let early = trip.take(near, time, *step, deed, &mut self.scopes);
            self.learners |= trip.learns;
            if early > 0 {
                self.behind.insert(near, behind.saturating_add(early));
            }
        }
    }

    /// Says that the run has no more events.
    pub fn finish(&mut self) {
        self.close_trip();
    }

    /// The steps whose messages are kept.
    fn drawn(&self) -> Vec<u32> {
        let open = self.trip.as_ref().map(|trip| trip.step(self.learners));
        let open = open.filter(|step| !self.drawn.contains_key(step));
        self.drawn.keys().copied().chain(open).collect()
    }

    /// A step's trips from the coordinator and back, as a JSON array.
    pub fn trips(&self, step: u32) -> String {
        let open = self.trip.as_ref().filter(|trip| trip.step(self.learners) == step);
        let (closed, open) = (self.drawn.get(&step), open.map(Trip::to_json));
        let trips: Vec<&str> =
            closed.map(|d| &*d.trips).into_iter().chain(open.as_deref()).collect();
        format!("[{}]", trips.join(","))
    }

    /// What the page shows of the run as a whole.
    pub fn overview(&self) -> Value {
        let flow =
            |([from, to], Flow { sent, received, resent, dropped, bytes }): ([Party; 2], _)| {
                json!([lane(from), lane(to), sent, received, resent, dropped, bytes])
            };
        json!({
            "flows": self.flows.sorted().into_iter().map(flow).collect::<Value>(),
            "timeline": self.timeline,
            "spells": self.spells,
            "scopes": self.scopes.listed,
            "drawn": self.drawn(),
            "spent": self.spent,
            "micros": self.now,
        })
    }

    fn command(&mut self, command: &Command, when: (u64, u32)) {
        let mut lanes: Vec<_> = command.parts().1.iter().copied().map(lane).collect();
        lanes.sort_unstable();
        let open = self.spells.iter_mut().rfind(|spell| spell.lanes == lanes && spell.to.is_none());
        let fault = command.begins();
        // Both ends of a link and the launcher may each tell of one cut.
        match open {
            Some(spell) if Some(spell.fault) == fault => return,
            Some(spell) => spell.to = Some(when),
            None => {}
        }
        if let Some(fault) = fault.filter(|_| self.spells.len() < MOST_SPELLS) {
            self.spells.push(Spell { fault, lanes, from: when, to: None });
        }
    }

    fn close_trip(&mut self) {
        let Some(trip) = self.trip.take() else { return };
        let step = trip.step(self.learners);
        let row = self.timeline.row(step);
        row.micros += trip.micros();
        let troubled = row.degraded > 0 || trip.is_troubled();
        if !self.wanted.contains(&step) {
            return;
        }
        let (drawn, json) = (self.drawn.entry(step).or_default(), trip.to_json());
        drawn.trips.extend([if drawn.trips.is_empty() { "" } else { "," }, &json]);
        drawn.troubled |= troubled;
        self.bytes += json.len();
        self.thin(step);
    }

    /// Forgets the steps before `latest` that the sample has no room for.
    fn thin(&mut self, latest: u32) {
        let first = *self.wanted.start();
        let rank = |step: u32, drawn: &Drawn| {
            (step - first).trailing_zeros() + 3 * u32::from(drawn.troubled)
        };
        if let Some((&step, drawn)) = self.drawn.range(..latest).next_back()
            && rank(step, drawn) < self.thinning
        {
            self.bytes = self.bytes.saturating_sub(drawn.trips.len());
            self.drawn.remove(&step);
        }
        while self.bytes > MOST_BYTES && self.thinning < u32::BITS {
            self.thinning += 1;
            self.drawn.retain(|&step, drawn| step == latest || rank(step, drawn) >= self.thinning);
            self.bytes = self.drawn.values().map(|drawn| drawn.trips.len()).sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{B, Run};

    fn digest(run: &Run) -> Digest {
        let mut digest = Digest::new(0..=u32::MAX);
        let take = |author, entry: &StoredEvent| {
            digest.take(author, entry);
            Ok(())
        };
        run.merge().drain(false, take).unwrap();
        digest
    }

    fn trip(digest: &Digest) -> Value {
        serde_json::from_str::<Value>(&digest.trips(0)).unwrap()[0].take()
    }

    #[test]
    fn the_critical_path_follows_what_each_sender_last_waited_for() {
        let trip = trip(&digest(&Run::good()));
        let ends = |index: &Value| {
            let arrow = &trip["arrows"][index.as_u64().unwrap() as usize];
            json!([arrow[0], arrow[1]])
        };
        let path: Value = trip["path"].as_array().unwrap().iter().map(ends).collect();
        assert_eq!(path, json!([[-1, 1], [1, 0], [0, 1], [1, -1]]));
    }

    #[test]
    fn no_arrow_points_backwards_when_a_clock_is_wrong() {
        let mut run = Run::good();
        run.trace(B)[0].deed = StoredEventKind::Start(5_000_000);
        let trip = trip(&digest(&run));
        let arrows = trip["arrows"].as_array().unwrap();
        assert_eq!(arrows.len(), 8);
        assert!(arrows.iter().all(|arrow| arrow[2].as_u64() <= arrow[3].as_u64()), "{trip}");
    }

    #[test]
    fn a_long_run_is_sampled_within_its_room_and_keeps_its_last_step() {
        let mut digest = Digest::new(0..=u32::MAX);
        for step in 0..=200 {
            digest.drawn.insert(step, Drawn { trips: " ".repeat(1 << 20), troubled: step == 6 });
            digest.bytes += 1 << 20;
            digest.thin(step);
        }
        let expected: Vec<_> = (0..=200).filter(|&s| s % 16 == 0 || s == 6 || s == 200).collect();
        assert_eq!(digest.drawn(), expected);
    }
}
