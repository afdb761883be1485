//! The kills and pauses of a scenario, as a launcher carries them out.

use sepset_link::actor::Time;
use sepset_link::fault::{Fault, FaultKind, Length, Period};
use sepset_model::Party;
use serde::{Deserialize, Serialize};

/// The clock repeats a fault at most this often within a step. An agent that is killed more often
/// than it can finish its work would otherwise keep the run from ending.
const MOST_REPEATS: u32 = 100;

/// Something done to a running fleet, by its script or by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Stop a link from carrying anything.
    Cut([Party; 2]),
    /// Undo that.
    Heal([Party; 2]),
    /// End a process without warning.
    Kill(Party),
    /// Start it again.
    Restart(Party),
    /// Freeze a process.
    Pause(Party),
    /// Undo that.
    Resume(Party),
}

impl Command {
    /// Its verb, and whom it is done to.
    pub fn parts(&self) -> (&'static str, &[Party]) {
        match self {
            Self::Cut(ends) => ("cut", ends),
            Self::Heal(ends) => ("heal", ends),
            Self::Kill(who) => ("kill", std::slice::from_ref(who)),
            Self::Restart(who) => ("restart", std::slice::from_ref(who)),
            Self::Pause(who) => ("pause", std::slice::from_ref(who)),
            Self::Resume(who) => ("resume", std::slice::from_ref(who)),
        }
    }

    /// The name of the fault that it begins, unless it ends one.
    pub fn begins(&self) -> Option<&'static str> {
        match self {
            Self::Cut(_) => Some("cut"),
            Self::Kill(_) => Some("kill"),
            Self::Pause(_) => Some("pause"),
            Self::Heal(_) | Self::Restart(_) | Self::Resume(_) => None,
        }
    }
}

#[derive(Debug)]
struct Entry {
    /// Its place among the run's faults.
    number: usize,
    begin: Command,
    end: Command,
    period: Period,
    /// The last step at which it was set going.
    started_at: Option<u32>,
    /// When it is next to begin.
    due: Option<Time>,
    /// When it began, while it is in force.
    since: Option<Time>,
    /// How often the clock has repeated it since the run last made progress.
    repeats: u32,
}

/// Says which commands are due. Where two faults overlap, the later end counts.
#[derive(Debug)]
pub struct Script {
    entries: Vec<Entry>,
    step: Option<u32>,
}

impl Script {
    /// The script of those faults that need a launcher.
    pub fn new(faults: &[Fault]) -> Self {
        let mut script = Self { entries: vec![], step: None };
        script.update(faults, 0);
        script
    }

    /// Adds faults, numbering them from `first`. One that it has only gets its new end.
    pub fn update(&mut self, faults: &[Fault], first: usize) {
        for (number, &Fault { ref kind, period }) in (first..).zip(faults) {
            let (begin, end) = match *kind {
                FaultKind::Kill(who) => (Command::Kill(who), Command::Restart(who)),
                FaultKind::Pause(who) => (Command::Pause(who), Command::Resume(who)),
                _ => continue,
            };
            match self.entries.binary_search_by_key(&number, |entry| entry.number) {
                Ok(known) => self.entries[known].period = period,
                Err(_) => self.entries.push(Entry {
                    number,
                    begin,
                    end,
                    period,
                    started_at: None,
                    due: None,
                    since: None,
                    repeats: 0,
                }),
            }
        }
    }

    /// Notes that the coordinator has come to a step. A restarted one may say so twice.
    pub fn reach(&mut self, step: u32) {
        self.step = self.step.max(Some(step));
    }

    /// Notes that the run has played a round.
    pub fn note_progress(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.repeats = 0);
    }

    /// The commands to carry out now.
    pub fn poll(&mut self, now: Time) -> Vec<Command> {
        let Some(step) = self.step else { return vec![] };
        let (mut begun, mut ended) = (vec![], vec![]);
        for entry in &mut self.entries {
            if entry.begins(step, now) {
                begun.push(entry.begin);
            }
            let is_over = !entry.period.covers(step) || entry.ends().is_some_and(|end| end <= now);
            if is_over && entry.since.take().is_some() {
                ended.push(entry.end);
            }
        }
        ended.retain(|&end| !self.in_force().any(|entry| entry.end == end));
        begun.append(&mut ended);
        begun
    }

    /// When to poll next.
    pub fn next_due(&self) -> Option<Time> {
        self.entries.iter().flat_map(|entry| [entry.due, entry.ends()]).flatten().min()
    }

    /// Whether the coordinator has been stopped for good, so that the run cannot go on.
    pub fn stops_coordinator_for_good(&self) -> bool {
        self.in_force().any(|entry| {
            let stopped = [Command::Kill(Party::Coordinator), Command::Pause(Party::Coordinator)];
            entry.period.length == Length::ForGood && stopped.contains(&entry.begin)
        })
    }

    fn in_force(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.since.is_some())
    }
}

impl Entry {
    /// Whether it strikes now, in which case it is in force from here on.
    fn begins(&mut self, step: u32, now: Time) -> bool {
        let is_first = self.started_at.is_none() && self.period.covers(step);
        if is_first || self.period.begins_at(step) && self.started_at != Some(step) {
            self.started_at = Some(step);
            self.due.get_or_insert(now + self.period.after);
        }
        if self.period.is_over(step) {
            self.due = None;
        }
        if self.due.is_none_or(|due| due > now) {
            return false;
        }
        self.repeats += 1;
        self.since = Some(now);
        self.due = match self.period.every {
            Length::Time(every) if self.repeats < MOST_REPEATS => Some(now + every),
            _ => None,
        };
        true
    }

    /// When it ends, if it is in force for a time.
    fn ends(&self) -> Option<Time> {
        match self.period.length {
            Length::Time(span) => Some(self.since? + span),
            Length::Steps(_) | Length::ForGood => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const A: Party = Party::Agent(0);

    fn seconds(count: u64) -> Length {
        Length::Time(Duration::from_secs(count))
    }

    /// A script of kills, as a function of the step and the second.
    fn kills(periods: &[Period]) -> impl FnMut(u32, u64) -> Vec<Command> + use<> {
        let faults: Vec<_> = periods.iter().map(|&p| FaultKind::Kill(A).during(p)).collect();
        let mut script = Script::new(&faults);
        move |step, now| {
            script.reach(step);
            script.poll(Duration::from_secs(now))
        }
    }

    #[test]
    fn overlapping_kills_restart_once_at_the_later_end() {
        let mut at = kills(&[Period::new(1, seconds(5)), Period::new(2, Length::Steps(2))]);
        assert_eq!(at(0, 0), []);
        assert_eq!(at(1, 1), [Command::Kill(A)]);
        assert_eq!(at(1, 2), []);
        assert_eq!(at(2, 3), [Command::Kill(A)]);
        assert_eq!(at(2, 6), []);
        assert_eq!(at(4, 7), [Command::Restart(A)]);
    }

    #[test]
    fn a_kill_repeats_by_steps_until_it_is_ended() {
        let every = Length::Steps(10);
        let mut at = kills(&[Period { every, until: Some(25), ..Period::new(5, seconds(1)) }]);
        for step in [5, 15] {
            assert_eq!(at(step, step.into()), [Command::Kill(A)]);
            assert_eq!(at(step, u64::from(step) + 1), [Command::Restart(A)]);
        }
        assert_eq!(at(25, 25), []);
    }

    #[test]
    fn the_clock_stops_repeating_a_kill_that_keeps_the_run_from_going_on() {
        let mut at = kills(&[Period { every: seconds(2), ..Period::new(0, seconds(1)) }]);
        let commands: Vec<_> = (0..1000).flat_map(|second| at(0, second)).collect();
        assert_eq!(commands, [Command::Kill(A), Command::Restart(A)].repeat(MOST_REPEATS as usize));
    }
}
