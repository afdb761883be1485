//! The unannounced faults on one link, and the quality that its world gives it.

use std::sync::Arc;
use std::time::Duration;

use sepset_model::{Party, Stream};

use crate::actor::Time;
use crate::fault::{Bursts, Fault, FaultKind, LinkQuality, Period, Window};
use crate::protocol::Stamp;

/// What becomes of one transmission.
pub enum Delivery {
    Lost,
    /// It arrives after this delay, and perhaps again after another.
    Arrives(Duration, Option<Duration>),
}

/// The directions of a link that carry nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    pub outgoing: bool,
    pub incoming: bool,
}

impl Cut {
    pub fn is_any(self) -> bool {
        self.outgoing || self.incoming
    }
}

/// One fault, as it touches one link.
#[derive(Debug)]
struct Rule {
    /// Its place among the run's unannounced faults.
    number: usize,
    fault: Arc<Fault>,
    outgoing: bool,
    incoming: bool,
    window: Window,
    bursts: Bursts,
    is_open: bool,
}

/// What the open rules and the world do to each transmission.
#[derive(Debug, Default)]
struct Conditions {
    /// The chance of a loss that does not come in bursts.
    loss: f64,
    is_lossy: bool,
    is_best_effort: bool,
    duplicate: f64,
    delay: Duration,
    jitter: Duration,
    rate: Option<f64>,
}

#[derive(Debug)]
pub struct LinkFaults {
    seed: Stream,
    /// This process, and the far end.
    ends: [Party; 2],
    draws: Stream,
    rules: Vec<Rule>,
    quality: LinkQuality,
    conditions: Conditions,
    cut_by_order: bool,
    /// When all that has been transmitted will have left, on a link of limited rate.
    busy_until: Time,
    /// The payloads that have yet to arrive for that reason, each with the time that it will.
    queued: Vec<(u64, Time)>,
}

impl LinkFaults {
    /// The way from `from` to `to`, with nothing wrong yet.
    pub fn new(seed: u64, from: Party, to: Party) -> Self {
        let seed = Stream::new(seed);
        Self {
            // The name is part of what a seed means.
            draws: seed.named("weather").at(from.number()).at(to.number()),
            seed,
            ends: [from, to],
            rules: vec![],
            quality: LinkQuality::default(),
            conditions: Conditions::default(),
            cut_by_order: false,
            busy_until: Time::ZERO,
            queued: vec![],
        }
    }

    /// Whether the process at `near` has to act on a fault of its link to `far`.
    pub fn is_concerned(fault: &Fault, near: Party, far: Party) -> bool {
        match fault.takes_links_down() {
            // An agent learns of a step through this link, so the coordinator cuts it alone.
            true if far == Party::Coordinator => false,
            true => fault.touches(near, far) || fault.touches(far, near),
            false => fault.touches(near, far),
        }
    }

    /// Adds a fault, or takes the new end of one that it has. `step` is the process's, if any.
    pub fn add(&mut self, number: usize, fault: &Arc<Fault>, step: Option<u32>, now: Time) {
        if let Ok(known) = self.rules.binary_search_by_key(&number, |rule| rule.number) {
            return self.rules[known].window.set_until(fault.period.until);
        }
        let mut window = Window::new(fault.period);
        // An order may come after its step has begun. Slow links are slow before the first step.
        let is_constant = fault.period == Period::ALWAYS && !fault.takes_links_down();
        if step >= Some(fault.period.at) || is_constant {
            window.reach(fault.period.at, now);
        }
        let [near, far] = self.ends;
        self.rules.push(Rule {
            number,
            fault: fault.clone(),
            outgoing: fault.touches(near, far),
            incoming: fault.touches(far, near),
            window,
            bursts: Bursts::default(),
            is_open: false,
        });
    }

    pub fn set_quality(&mut self, quality: LinkQuality) {
        self.quality = quality;
    }

    pub fn cut(&mut self) {
        self.cut_by_order = true;
    }

    /// Ends a cut by order, and any scripted one until it next begins.
    pub fn heal(&mut self, now: Time) {
        self.cut_by_order = false;
        let cuts = self.rules.iter_mut().filter(|rule| rule.fault.takes_links_down());
        cuts.for_each(|rule| rule.window.close(now));
    }

    /// Works out what is in force, after any change of step, time, rules or quality.
    pub fn update(&mut self, step: Option<u32>, now: Time) -> Cut {
        let mut cut = Cut { outgoing: self.cut_by_order, incoming: self.cut_by_order };
        let LinkQuality { loss, delay, rate } = self.quality;
        // A link that the coordinator has announced as down still carries probes.
        let loss = if self.quality.is_down() { 0.0 } else { loss };
        let mut all = Conditions { loss, is_lossy: loss > 0.0, delay, rate, ..Default::default() };
        let either = |p: f64, q: f64| p + q - p * q;
        for rule in &mut self.rules {
            if let Some(step) = step {
                rule.window.reach(step, now);
            }
            rule.is_open = rule.window.is_open(now);
            match rule.fault.kind {
                _ if !rule.is_open => {}
                FaultKind::Loss(chance, _) => {
                    all.is_lossy |= chance.share > 0.0;
                    if chance.burst.is_none() {
                        all.loss = either(all.loss, chance.share);
                    }
                }
                FaultKind::Duplicate(chance, _) => all.duplicate = either(all.duplicate, chance),
                FaultKind::Delay(delay, jitter, _) => {
                    all.delay += delay;
                    all.jitter += jitter;
                }
                FaultKind::Bandwidth(rate, _) => {
                    all.rate = Some(rate.min(all.rate.unwrap_or(rate)))
                }
                FaultKind::BestEffort => all.is_best_effort = true,
                _ => {
                    let draws = self.seed.named("timed outage").at(rule.number as u64);
                    if rule.fault.has_down(self.ends, step.unwrap_or(0), &draws, &mut rule.bursts) {
                        cut.outgoing |= rule.outgoing;
                        cut.incoming |= rule.incoming;
                    }
                }
            }
        }
        self.conditions = all;
        cut
    }

    /// When the clock alone next changes what is in force.
    pub fn next_change(&self, now: Time) -> Option<Time> {
        self.rules.iter().filter_map(|rule| rule.window.next_change(now)).min()
    }

    pub fn is_best_effort(&self) -> bool {
        self.conditions.is_best_effort
    }

    /// Whether any frame may vanish, and so needs asking after.
    pub fn is_lossy(&self) -> bool {
        self.conditions.is_lossy && !self.conditions.is_best_effort
    }

    pub fn loses_everything(&self) -> bool {
        self.is_lossy() && self.conditions.loss >= 1.0
    }

    pub fn longest_delay(&self) -> Duration {
        self.conditions.delay + self.conditions.jitter
    }

    /// Whether the coordinator has announced this direction as down.
    pub fn is_down(&self) -> bool {
        self.quality.is_down()
    }

    /// Whether the quality that came with the turn loses a message for good.
    pub fn is_lost_by_quality(&self, stamp: Stamp) -> bool {
        self.is_best_effort() && self.draws_for(stamp).chance(self.quality.loss)
    }

    /// Whether a `loss` fault loses a message for good.
    pub fn is_lost_by_fault(&mut self, stamp: Stamp) -> bool {
        if !self.is_best_effort() {
            return false;
        }
        let (draws, mut lost) = (self.draws_for(stamp), false);
        for rule in self.rules.iter_mut().filter(|rule| rule.is_open) {
            if let FaultKind::Loss(chance, _) = &rule.fault.kind {
                lost |= rule.bursts.next(chance, draws.at(rule.number as u64).unit());
            }
        }
        lost
    }

    /// Draws that belong to one message, and so are the same on every back end.
    fn draws_for(&self, Stamp { round, phase, wave }: Stamp) -> Stream {
        let link = self.seed.named("best effort").at(self.ends[0].number());
        link.at(self.ends[1].number()).at(round.into()).at(phase as u64).at(wave.into())
    }

    pub fn delivery(&mut self) -> Delivery {
        let mut lost = self.draws.chance(self.conditions.loss);
        for rule in self.rules.iter_mut().filter(|rule| rule.is_open) {
            if let FaultKind::Loss(chance, _) = &rule.fault.kind
                && chance.burst.is_some()
                && !self.conditions.is_best_effort
            {
                lost |= rule.bursts.next(chance, self.draws.unit());
            }
        }
        if lost && self.is_lossy() {
            return Delivery::Lost;
        }
        let Conditions { duplicate, delay, jitter, .. } = self.conditions;
        let twice = self.draws.chance(duplicate);
        let mut delay = || delay + jitter.mul_f64(self.draws.unit());
        Delivery::Arrives(delay(), twice.then(delay))
    }

    /// Takes the link for a payload of this size, and returns how long it is until that has left.
    pub fn occupy(&mut self, number: u64, bytes: u64, now: Time) -> Duration {
        let Some(rate) = self.conditions.rate else { return Duration::ZERO };
        let seconds = (bytes as f64 * 8.0 / rate).min(LinkQuality::LONGEST_DELAY.as_secs_f64());
        self.busy_until = self.busy_until.max(now) + Duration::from_secs_f64(seconds);
        self.queued.retain(|&(_, arrival)| arrival >= now);
        self.queued.push((number, self.busy_until + self.longest_delay()));
        self.busy_until - now
    }

    /// The numbers of the payloads that are still on their way over a link of limited rate.
    pub fn queued(&self, now: Time) -> impl Iterator<Item = u64> {
        self.queued.iter().filter(move |&&(_, arrival)| arrival >= now).map(|&(number, _)| number)
    }

    /// Forgets what was on its way over a connection that has been replaced.
    pub fn clear_queue(&mut self) {
        self.queued.clear();
        self.busy_until = Time::ZERO;
    }

    pub fn busy_until(&self) -> Time {
        self.busy_until
    }
}
