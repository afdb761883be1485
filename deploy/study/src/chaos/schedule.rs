//! Drawing fault schedules, and making them simpler.

use std::collections::BTreeSet;
use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_link::fault::{Chance, Fault, FaultKind, Length, LinkScope, Links, Period, Thinking};
use sepset_model::{Party, SpanningForest, Stream, Topology};

use super::graph::{Ends, ends};

/// The most links that one drawn graph lacks, so that a schedule can still be cut down and read.
const MOST_CUTS: usize = 24;

/// The faults of a run, and how it waits.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// The faults.
    pub faults: Vec<Fault>,
    /// The waits.
    pub timing: Timing,
}

/// Draws faults that fit one fleet. Times are in proportion to its patience.
struct FaultGenerator<'a> {
    stream: Stream,
    topology: &'a Topology,
    /// `None` for a problem of one step.
    steps: Option<u32>,
    patience: Duration,
}

impl Schedule {
    /// `forest` is the one that the fleet forms without faults, if it has links to spare.
    pub(super) fn with_random_faults(
        mut self,
        topology: &Topology,
        forest: Option<BTreeSet<Ends>>,
        steps: Option<u32>,
        seed: u64,
    ) -> Self {
        let stream = Stream::new(seed).named("chaos");
        let mut generator =
            FaultGenerator { stream, topology, steps, patience: self.timing.patience };
        self.faults.extend(generator.constant_faults());
        if let Some(forest) = forest.filter(|_| generator.stream.chance(0.8)) {
            self.faults.extend(generator.graphs(&forest));
            // With nothing else to excuse it, any degraded step is the fault of the healing.
            if generator.stream.chance(0.3) {
                return self;
            }
        }
        // Faults that fall in the same step meet each other.
        let focus = generator.step();
        self.faults.extend((0..generator.stream.below(5)).map(|_| generator.interruption(focus)));
        if self.timing.deadline.is_none() && generator.stream.chance(0.25) {
            self.timing.deadline = Some(generator.patience / 10 + generator.span(0.5));
        }
        // Without a pace a run is over before any timed fault is.
        if self.timing.pace.is_zero() && steps.is_some() && generator.stream.chance(0.5) {
            self.timing.pace = generator.span(0.3);
        }
        if generator.stream.chance(0.5) {
            self.faults
                .extend((0..=generator.stream.below(2)).map(|_| generator.radio_fault(focus)));
        }
        if generator.stream.chance(0.1) {
            self.faults.push(FaultKind::BestEffort.always());
        }
        if generator.stream.chance(0.1) {
            self.faults.push(generator.slow_thinker());
        }
        self
    }

    /// The same without the faults that take down only links between agents.
    pub(super) fn without_peer_cuts(&self) -> Self {
        let is_peer_cut = |fault: &Fault| {
            fault.takes_links_down() && !fault.parties().contains(&Party::Coordinator)
        };
        let faults = self.faults.iter().filter(|fault| !is_peer_cut(fault)).cloned().collect();
        Self { faults, ..*self }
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

impl FaultGenerator<'_> {
    /// Faults that last the whole run.
    fn constant_faults(&mut self) -> Vec<Fault> {
        let mut faults = vec![];
        for kind in 0..4 {
            let links = if self.stream.chance(0.3) { self.link() } else { Links::PEERS };
            let chance = (1 + self.stream.below(10)) as f64 / 20.0;
            let fault = match kind {
                0 => FaultKind::Loss(chance.into(), links),
                1 => FaultKind::Duplicate(chance, links),
                2 => FaultKind::Delay(self.span(0.002), self.span(0.005), links),
                _ if self.steps.is_some() && self.stream.chance(0.5) => {
                    FaultKind::Outage(chance.into(), links)
                }
                _ => continue,
            };
            faults.extend(self.stream.chance(0.35).then_some(fault.always()));
        }
        faults
    }

    /// Cuts that leave a random graph of the links, and perhaps others later in the run.
    fn graphs(&mut self, forest: &BTreeSet<Ends>) -> Vec<Fault> {
        let (mut faults, mut at) = (vec![], 0);
        let graphs = self.steps.map_or(1, |steps| 1 + self.stream.below(steps.min(3) as usize));
        for left in (1..=graphs as u32).rev() {
            let steps = self.steps.map(|steps| (steps - at) / left);
            // A cut that nobody is told of lasts, so only the last graph has such cuts.
            let announced = steps.filter(|_| left > 1 || self.stream.chance(0.6));
            for [a, b] in self.missing_links(forest) {
                let period = match announced {
                    Some(steps) => Period::new(at, Length::Steps(steps.max(1))),
                    None => Period { after: self.start(at).1, ..Period::new(at, Length::ForGood) },
                };
                let link = Links::between(Party::Agent(a), Party::Agent(b));
                faults.push(FaultKind::Cut(link).during(period));
            }
            at += steps.unwrap_or(0);
        }
        faults
    }

    /// Links without which the rest still join everybody, with those of `forest` first.
    fn missing_links(&mut self, forest: &BTreeSet<Ends>) -> Vec<Ends> {
        let Topology { agents, links } = self.topology;
        let weighed: Vec<_> =
            links.iter().map(|link| (ends(link.ends), self.stream.bits())).collect();
        let kept: BTreeSet<_> =
            SpanningForest::heaviest(agents.len(), &weighed).links().map(ends).collect();
        let share = 0.2 + self.stream.unit();
        let spare = weighed.into_iter().filter(|(link, _)| !kept.contains(link));
        let mut missing: Vec<_> = spare.filter(|_| self.stream.chance(share)).collect();
        missing.sort_by_key(|(link, weight)| (!forest.contains(link), *weight));
        missing.into_iter().take(MOST_CUTS).map(|(link, _)| link).collect()
    }

    /// An agent that takes its time, which may be longer than the patience.
    fn slow_thinker(&mut self) -> Fault {
        let time = Duration::from_micros(1) + self.span(1.4);
        let agent = self.stream.below(self.topology.agents.len());
        FaultKind::Think(Thinking::Stated(time), Some(agent))
            .during(Period::new(self.step(), Length::ForGood))
    }

    /// A cut, a kill or a pause.
    fn interruption(&mut self, focus: u32) -> Fault {
        let (at, after) = self.start(focus);
        let (kind, party) = (self.stream.below(4), self.party());
        let period = self.period(at, after, kind == 0 || party != Party::Coordinator);
        let kind = match kind {
            0 => FaultKind::Cut(self.link()),
            1 => FaultKind::Pause(party),
            _ => FaultKind::Kill(party),
        };
        kind.during(period)
    }

    /// A fault in a window that may repeat, perhaps in bursts or in one direction.
    fn radio_fault(&mut self, focus: u32) -> Fault {
        let (at, after) = self.start(focus);
        let mut period = self.period(at, after, true);
        let agent = self.stream.below(self.topology.agents.len());
        let mut links = Links::PEERS;
        match self.stream.below(4) {
            _ if self.topology.links.is_empty() => {}
            0 => links.from = Some(agent),
            1 => links.to = Some(agent),
            _ => {}
        }
        let share = (1 + self.stream.below(10)) as f64 / 20.0;
        let chance = Chance { share, burst: self.stream.chance(0.5).then_some(4.0) };
        let kind = match self.stream.below(8) {
            0 if self.steps.is_some() || period.is_timed() => FaultKind::Outage(chance, links),
            0 | 1 => FaultKind::Loss(chance, links),
            2 => FaultKind::Delay(self.span(0.002), self.span(0.005), links),
            3 => FaultKind::Duplicate(share, links),
            4 => FaultKind::Bandwidth((1e9 / self.patience.as_secs_f64()).round(), links),
            5 => FaultKind::Cut(Links { scope: LinkScope::Agent(agent), ..links }),
            6 if self.topology.agents.len() > 1 => {
                FaultKind::Cut(Links { scope: self.partition(agent), ..links })
            }
            _ => FaultKind::Kill(Party::Agent(agent)),
        };
        if self.steps.is_some() && period.length != Length::ForGood && self.stream.chance(0.3) {
            period.every = Length::Steps(5 + self.stream.below(5) as u32);
        } else if let Length::Time(span) = period.length
            && self.stream.chance(0.2)
        {
            period.every = Length::Time(span + self.patience / 10 + self.span(1.0));
        }
        if self.steps.is_some() && self.stream.chance(0.2) {
            period.until = Some(at + 1 + self.step());
        }
        kind.during(period)
    }

    /// Two groups, with `first` in one and the agent after it in the other.
    fn partition(&mut self, first: usize) -> LinkScope {
        let agents = self.topology.agents.len();
        let mut groups: Vec<_> = (0..agents).map(|_| self.stream.below(2)).collect();
        (groups[first], groups[(first + 1) % agents]) = (0, 1);
        LinkScope::Partition((0..agents).map(Party::Agent).zip(groups).collect())
    }

    /// A step, and how far into it.
    fn start(&mut self, focus: u32) -> (u32, Duration) {
        let at = if self.stream.chance(0.5) { focus } else { self.step() };
        let after = match self.stream.below(4) {
            0 => Duration::ZERO,
            // Within the first few hops of an exchange.
            1 | 2 => Duration::from_micros(50 * self.stream.below(30) as u64),
            _ => self.span(1.2),
        };
        (at, after)
    }

    fn period(&mut self, at: u32, after: Duration, may_count_steps: bool) -> Period {
        let length = match self.stream.below(10) {
            0 => Length::ForGood,
            1 | 2 if may_count_steps && self.steps.is_some() => {
                return Period::new(at, Length::Steps(1 + self.stream.below(4) as u32));
            }
            3..=5 => Length::Time(self.span(1.4)),
            6 | 7 => Length::Time(self.span(0.2)),
            _ => Length::Time(self.span(0.001)),
        };
        Period { after, ..Period::new(at, length) }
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

    fn link(&mut self) -> Links {
        let [a, b] = match self.topology.links.get(self.stream.below(self.topology.links.len())) {
            Some(link) if self.stream.chance(0.7) => link.ends.map(Party::Agent),
            _ => [self.agent(), Party::Coordinator],
        };
        Links::between(a, b)
    }
}
