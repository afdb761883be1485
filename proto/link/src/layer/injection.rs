//! The unannounced faults that a scenario puts on one link.

use std::ops::Range;
use std::time::Duration;

use sepset_model::{Party, Stream};

use crate::actor::Time;
use crate::fault::{Fault, Length, Period, touches};

/// What becomes of one transmission.
pub enum Delivery {
    Lost,
    /// It arrives after this delay, and perhaps again after another.
    Arrives(Duration, Option<Duration>),
}

#[derive(Debug)]
struct Cut {
    period: Period,
    /// When it is in force, once its step has come.
    during: Option<Range<Time>>,
}

impl Cut {
    fn is_in_force(&self, now: Time) -> bool {
        self.during.as_ref().is_some_and(|during| during.contains(&now))
    }
}

#[derive(Debug)]
pub struct LinkFaults {
    draws: Stream,
    loss: f64,
    duplicate: f64,
    delay: Duration,
    jitter: Duration,
    cuts: Vec<Cut>,
    cut_by_order: bool,
}

impl LinkFaults {
    /// The faults on the way from `from` to `to`, unless the scenario leaves that link alone.
    pub fn scripted(faults: &[Fault], seed: u64, from: Party, to: Party) -> Option<Box<Self>> {
        let mut injected = Self::none(seed, from, to);
        let either = |p: f64, q: f64| p + q - p * q;
        for fault in faults.iter().filter(|fault| !fault.is_announced()) {
            match *fault {
                Fault::Loss(p, links) if touches(&links, from, to) => {
                    injected.loss = either(injected.loss, p);
                }
                Fault::Duplicate(p, links) if touches(&links, from, to) => {
                    injected.duplicate = either(injected.duplicate, p);
                }
                Fault::Delay(delay, jitter, links) if touches(&links, from, to) => {
                    injected.delay += delay;
                    injected.jitter += jitter;
                }
                // An agent learns of a step through this link, so the coordinator cuts it alone.
                Fault::Cut(ends, period)
                    if touches(&Some(ends), from, to) && to != Party::Coordinator =>
                {
                    injected.cuts.push(Cut { period, during: None });
                }
                _ => {}
            }
        }
        let harmless =
            injected.loss + injected.duplicate == 0.0 && injected.longest_delay().is_zero();
        (!harmless || !injected.cuts.is_empty()).then(|| Box::new(injected))
    }

    pub fn none(seed: u64, from: Party, to: Party) -> Self {
        Self {
            // The name is part of what a seed means.
            draws: Stream::new(seed).named("weather").at(from.number()).at(to.number()),
            loss: 0.0,
            duplicate: 0.0,
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            cuts: vec![],
            cut_by_order: false,
        }
    }

    pub fn is_lossy(&self) -> bool {
        self.loss > 0.0
    }

    pub fn longest_delay(&self) -> Duration {
        self.delay + self.jitter
    }

    /// Schedules the cuts of this step, and returns the times at which they begin or end.
    ///
    /// Of the cuts of earlier steps, a restarted process takes up only those that last for good.
    pub fn reach(&mut self, step: u32, now: Time) -> Vec<Time> {
        let mut changes = vec![];
        for cut in self.cuts.iter_mut().filter(|cut| cut.during.is_none()) {
            let Period { at, after, length } = cut.period;
            cut.during = match length {
                Length::Time(span) if step == at => Some(now + after..now + after + span),
                Length::ForGood if step == at => Some(now + after..Time::MAX),
                Length::ForGood if step > at => Some(now..Time::MAX),
                _ => None,
            };
            changes.extend(cut.during.iter().flat_map(|during| [during.start, during.end]));
        }
        changes.retain(|&time| now < time && time < Time::MAX);
        changes
    }

    pub fn is_cut(&self, now: Time) -> bool {
        self.cut_by_order || self.cuts.iter().any(|cut| cut.is_in_force(now))
    }

    pub fn cut(&mut self) {
        self.cut_by_order = true;
    }

    pub fn heal(&mut self, now: Time) {
        self.cut_by_order = false;
        self.cuts.retain(|cut| !cut.is_in_force(now));
    }

    pub fn delivery(&mut self) -> Delivery {
        if self.draws.chance(self.loss) {
            return Delivery::Lost;
        }
        let twice = self.draws.chance(self.duplicate);
        let mut delay = || self.delay + self.jitter.mul_f64(self.draws.unit());
        Delivery::Arrives(delay(), twice.then(delay))
    }
}
