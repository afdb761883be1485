//! Drawing fault schedules, and making them simpler.

use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_link::fault::{Fault, Length, Period};
use sepset_model::{Party, Stream, Topology};

/// The faults of a run, and how it waits.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// The faults.
    pub faults: Vec<Fault>,
    /// The waits.
    pub timing: Timing,
}

/// Draws faults that fit one fleet. Times are in proportion to its patience.
struct Dice<'a> {
    stream: Stream,
    topology: &'a Topology,
    /// `None` for a problem of one step.
    steps: Option<u32>,
    patience: Duration,
}

impl Schedule {
    pub(super) fn with_random_faults(
        mut self,
        topology: &Topology,
        steps: Option<u32>,
        seed: u64,
    ) -> Self {
        let stream = Stream::new(seed).named("chaos");
        let mut dice = Dice { stream, topology, steps, patience: self.timing.patience };
        self.faults.extend(dice.weather());
        // Faults that fall in the same step meet each other.
        let focus = dice.step();
        self.faults.extend((0..dice.stream.below(5)).map(|_| dice.blow(focus)));
        if self.timing.deadline.is_none() && dice.stream.chance(0.25) {
            self.timing.deadline = Some(dice.patience / 10 + dice.span(0.5));
        }
        // Without a pace a run is over before any timed fault is.
        if self.timing.pace.is_zero() && steps.is_some() && dice.stream.chance(0.5) {
            self.timing.pace = dice.span(0.3);
        }
        self
    }

    /// The schedules that are one change simpler.
    pub(super) fn simpler(&self) -> Vec<Self> {
        let without = |index| {
            let mut faults = self.faults.clone();
            faults.remove(index);
            Self { faults, ..*self }
        };
        let timings = [
            Timing { deadline: None, ..self.timing },
            Timing { pace: Duration::ZERO, ..self.timing },
        ];
        let retimed = timings.into_iter().filter(|timing| *timing != self.timing);
        (0..self.faults.len())
            .map(without)
            .chain(retimed.map(|timing| Self { timing, ..self.clone() }))
            .collect()
    }
}

impl Dice<'_> {
    /// Faults that last the whole run.
    fn weather(&mut self) -> Vec<Fault> {
        let mut faults = vec![];
        for kind in 0..4 {
            let links = self.stream.chance(0.3).then(|| self.link());
            let chance = (1 + self.stream.below(10)) as f64 / 20.0;
            let fault = match kind {
                0 => Fault::Loss(chance, links),
                1 => Fault::Duplicate(chance, links),
                2 => Fault::Delay(self.span(0.002), self.span(0.005), links),
                _ if self.steps.is_some() && self.stream.chance(0.5) => {
                    Fault::Outage(chance, links)
                }
                _ => continue,
            };
            faults.extend(self.stream.chance(0.35).then_some(fault));
        }
        faults
    }

    /// A cut, a kill or a pause.
    fn blow(&mut self, focus: u32) -> Fault {
        let at = if self.stream.chance(0.5) { focus } else { self.step() };
        let after = match self.stream.below(4) {
            0 => Duration::ZERO,
            // Within the first few hops of an exchange.
            1 | 2 => Duration::from_micros(50 * self.stream.below(30) as u64),
            _ => self.span(1.2),
        };
        let (kind, party) = (self.stream.below(4), self.party());
        let in_steps = self.steps.is_some() && (kind == 0 || party != Party::Coordinator);
        let period = match self.stream.below(10) {
            0 => Period { at, after, length: Length::ForGood },
            1 | 2 if in_steps => Period {
                at,
                after: Duration::ZERO,
                length: Length::Steps(1 + self.stream.below(4) as u32),
            },
            3..=5 => Period { at, after, length: Length::Time(self.span(1.4)) },
            6 | 7 => Period { at, after, length: Length::Time(self.span(0.2)) },
            _ => Period { at, after, length: Length::Time(self.span(0.001)) },
        };
        match kind {
            0 => Fault::Cut(self.link(), period),
            1 => Fault::Pause(party, period),
            _ => Fault::Kill(party, period),
        }
    }

    /// Early enough to leave steps in which to recover.
    fn step(&mut self) -> u32 {
        self.stream.below(self.steps.unwrap_or(0) as usize / 2 + 1) as u32
    }

    /// Up to this share of the patience, in whole microseconds.
    fn span(&mut self, share: f64) -> Duration {
        Duration::from_micros(self.patience.mul_f64(share * self.stream.unit()).as_micros() as u64)
    }

    fn agent(&mut self) -> Party {
        Party::Agent(self.stream.below(self.topology.agents.len()))
    }

    fn party(&mut self) -> Party {
        if self.stream.chance(0.25) { Party::Coordinator } else { self.agent() }
    }

    fn link(&mut self) -> [Party; 2] {
        match self.topology.links.get(self.stream.below(self.topology.links.len())) {
            Some(link) if self.stream.chance(0.7) => link.ends.map(Party::Agent),
            _ => [self.agent(), Party::Coordinator],
        }
    }
}
