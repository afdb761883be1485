//! The kills and pauses of a scenario, as a launcher carries them out.

use sepset_link::actor::Time;
use sepset_link::fault::{Fault, Length, Period};
use sepset_model::Party;
use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Ahead,
    Due(Time),
    Since(Time),
    Over,
}

#[derive(Debug)]
struct Entry {
    begin: Command,
    end: Command,
    period: Period,
    state: State,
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
        let entry = |fault: &Fault| {
            let (begin, end, period) = match *fault {
                Fault::Kill(who, period) => (Command::Kill(who), Command::Restart(who), period),
                Fault::Pause(who, period) => (Command::Pause(who), Command::Resume(who), period),
                _ => return None,
            };
            Some(Entry { begin, end, period, state: State::Ahead })
        };
        Self { entries: faults.iter().filter_map(entry).collect(), step: None }
    }

    /// Notes that the coordinator has come to a step. A restarted one may say so twice.
    pub fn reach(&mut self, step: u32) {
        self.step = self.step.max(Some(step));
    }

    /// The commands to carry out now.
    pub fn poll(&mut self, now: Time) -> Vec<Command> {
        let (mut begun, mut ended) = (vec![], vec![]);
        for entry in &mut self.entries {
            if entry.state == State::Ahead && Some(entry.period.at) <= self.step {
                entry.state = State::Due(now + entry.period.after);
            }
            if matches!(entry.state, State::Due(time) if time <= now) {
                entry.state = State::Since(now);
                begun.push(entry.begin);
            }
            let by_step = entry.period.until().is_some_and(|until| Some(until) <= self.step);
            let by_time = entry.next_due().is_some_and(|end| end <= now);
            if matches!(entry.state, State::Since(_)) && (by_step || by_time) {
                entry.state = State::Over;
                ended.push(entry.end);
            }
        }
        ended.retain(|&end| !self.in_force().any(|entry| entry.end == end));
        begun.append(&mut ended);
        begun
    }

    /// When to poll next.
    pub fn next_due(&self) -> Option<Time> {
        self.entries.iter().filter_map(Entry::next_due).min()
    }

    /// Whether the coordinator has been stopped for good, so that the run cannot go on.
    pub fn strands_the_run(&self) -> bool {
        self.in_force().any(|entry| {
            let stopped = [Command::Kill(Party::Coordinator), Command::Pause(Party::Coordinator)];
            entry.period.length == Length::ForGood && stopped.contains(&entry.begin)
        })
    }

    fn in_force(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| matches!(entry.state, State::Since(_)))
    }
}

impl Entry {
    fn next_due(&self) -> Option<Time> {
        match (self.state, self.period.length) {
            (State::Due(time), _) => Some(time),
            (State::Since(began), Length::Time(span)) => Some(began + span),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const A: Party = Party::Agent(0);

    #[test]
    fn overlapping_kills_restart_once_at_the_later_end() {
        let seconds = |n| Length::Time(Duration::from_secs(n));
        let kill = |at, length| Fault::Kill(A, Period { at, after: Duration::ZERO, length });
        let mut script = Script::new(&[kill(1, seconds(5)), kill(2, Length::Steps(2))]);
        let mut at = |step, now| {
            script.reach(step);
            script.poll(Duration::from_secs(now))
        };
        assert_eq!(at(0, 0), []);
        assert_eq!(at(1, 1), [Command::Kill(A)]);
        assert_eq!(at(1, 2), []);
        assert_eq!(at(2, 3), [Command::Kill(A)]);
        assert_eq!(at(2, 6), []);
        assert_eq!(at(4, 7), [Command::Restart(A)]);
    }
}
