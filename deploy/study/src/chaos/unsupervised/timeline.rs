//! What befalls the processes of a fleet that has no launcher.

use std::fmt::Write;
use std::time::Duration;

use sepset_link::actor::Time;
use sepset_model::{Party, Stream};
use sepset_scenario::faults;

use crate::chaos::Schedule;

/// The faults of one run with no launcher. Times count from when the first processes start.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The faults that the processes inject themselves, and how they wait.
    pub schedule: Schedule,
    /// The longest that a simulated connection takes to open.
    pub connect_delay: Duration,
    /// What happens to the processes. No two incidents of one process overlap.
    pub incidents: Vec<Incident>,
}

/// A time for which a process does not run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Incident {
    /// The process.
    pub party: Party,
    /// When it stops.
    pub from: Time,
    /// When it runs again, if it ever does.
    pub until: Option<Time>,
    /// Why it does not run.
    pub kind: IncidentKind,
}

/// Why a process does not run, and what it finds when it runs again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IncidentKind {
    /// It has not been started yet.
    Late,
    /// It is frozen.
    Pause,
    /// It is killed.
    Kill,
    /// An agent is killed, and its model is edited.
    Edit,
    /// It is killed, and its journal or checkpoint is damaged after this share of its length.
    Tear(f64),
    /// It is killed, and its folder is emptied. For a coordinator that is a new run.
    Wipe,
}

impl IncidentKind {
    /// Its name in a tally of faults.
    pub fn name(self) -> &'static str {
        match self {
            Self::Late => "late",
            Self::Pause => "pause",
            Self::Kill => "kill",
            Self::Edit => "edit",
            Self::Tear(_) => "tear",
            Self::Wipe => "wipe",
        }
    }
}

/// One thing to do to a process.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Start it, after this has happened to it.
    Start(IncidentKind),
    Kill,
    Pause,
    Resume,
}

impl Timeline {
    /// Adds late starts, and then incidents within the `length` that the run takes without any.
    pub(super) fn draw_incidents(
        &mut self,
        draws: &mut Stream,
        parties: &[Party],
        length: Duration,
        can_edit: bool,
    ) {
        let patience = self.schedule.timing.patience;
        for _ in 0..draws.below(3) {
            let party = parties[draws.below(parties.len())];
            let until = draws.chance(0.93).then(|| span(draws, patience * 5 / 2));
            self.add(Incident { party, from: Time::ZERO, until, kind: IncidentKind::Late });
        }
        let begun = self.all_started().unwrap_or(patience);
        let mut window = (begun, length);
        for _ in 0..draws.below(6) {
            // Most incidents fall within the one before, or within the work that follows it.
            let (start, width) =
                if draws.chance(0.8) { window } else { (Time::ZERO, begun + length) };
            let from = start + span(draws, width);
            let downtime = match draws.below(20) {
                0 => None,
                1..=4 => Some(span(draws, patience * 7 / 5)),
                5..=13 => Some(span(draws, patience / 5)),
                _ => Some(span(draws, patience / 100)),
            };
            let party = if draws.chance(0.35) {
                Party::Coordinator
            } else {
                parties[draws.below(parties.len())]
            };
            let kind = match draws.below(8) {
                // Nothing would ever end a process that stays frozen.
                0 | 1 if downtime.is_some() => IncidentKind::Pause,
                2..=4 if can_edit && party != Party::Coordinator => IncidentKind::Edit,
                5 => IncidentKind::Tear(draws.unit()),
                6 => IncidentKind::Wipe,
                _ => IncidentKind::Kill,
            };
            self.add(Incident { party, from, until: downtime.map(|time| from + time), kind });
            window = (from, downtime.unwrap_or_default() + length / 2);
        }
    }

    fn add(&mut self, new: Incident) {
        let ends_before = |a: &Incident, b: &Incident| a.until.is_some_and(|until| until < b.from);
        let is_apart = |old: &Incident| {
            old.party != new.party || ends_before(old, &new) || ends_before(&new, old)
        };
        if self.incidents.iter().all(is_apart) {
            self.incidents.push(new);
        }
    }

    /// When the last process is first started, if it ever is.
    pub(super) fn all_started(&self) -> Option<Time> {
        let mut late = self.incidents.iter().filter(|incident| incident.kind == IncidentKind::Late);
        late.try_fold(Time::ZERO, |last, incident| Some(last.max(incident.until?)))
    }

    /// Everything to do, in order.
    pub(super) fn actions(&self, parties: &[Party]) -> Vec<(Time, Party, Action)> {
        let is_late =
            |party| self.incidents.iter().any(|i| (i.party, i.kind) == (party, IncidentKind::Late));
        let prompt = parties.iter().filter(|&&party| !is_late(party));
        let mut actions: Vec<_> =
            prompt.map(|&party| (Time::ZERO, party, Action::Start(IncidentKind::Late))).collect();
        for &Incident { party, from, until, kind } in &self.incidents {
            let (begin, end) = match kind {
                IncidentKind::Late => (None, Action::Start(kind)),
                IncidentKind::Pause => (Some(Action::Pause), Action::Resume),
                _ => (Some(Action::Kill), Action::Start(kind)),
            };
            actions.extend(begin.map(|action| (from, party, action)));
            actions.extend(until.map(|until| (until, party, end)));
        }
        actions.sort_by_key(|&(time, ..)| time);
        actions
    }

    /// The timelines that are one change simpler.
    pub(super) fn simpler(&self) -> Vec<Self> {
        let without = |index| {
            let mut simpler = self.clone();
            simpler.incidents.remove(index);
            simpler
        };
        let rescheduled =
            self.schedule.simpler().into_iter().map(|schedule| Self { schedule, ..self.clone() });
        (0..self.incidents.len()).map(without).chain(rescheduled).collect()
    }

    /// Its faults and then its incidents, a line each.
    pub fn describe(&self, agents: &[String]) -> String {
        let mut incidents = self.incidents.clone();
        incidents.sort_by_key(|incident| incident.from);
        let mut text = String::new();
        for fault in &self.schedule.faults {
            let _ = writeln!(text, "  {}", faults::write(fault, agents));
        }
        for Incident { party, from, until, kind } in incidents {
            let until = until.map_or("for good".into(), |until| format!("until {until:?}"));
            let _ =
                writeln!(text, "  {} {} from {from:?} {until}", kind.name(), party.name(agents));
        }
        text
    }
}

/// Up to `most`, in whole microseconds.
pub(super) fn span(draws: &mut Stream, most: Duration) -> Duration {
    Duration::from_micros(most.mul_f64(draws.unit()).as_micros() as u64)
}
