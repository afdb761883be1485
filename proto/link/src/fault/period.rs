//! When a fault is in force.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::actor::Time;

/// How long a fault lasts, or how long it is until it strikes again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    /// A number of steps.
    Steps(u32),
    /// A span of time.
    Time(Duration),
    /// To the end of the run.
    #[default]
    ForGood,
}

/// When a fault is in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    /// It begins before this step's observation is sent.
    pub at: u32,
    /// Or this long after that, to strike in the middle of an exchange.
    pub after: Duration,
    /// It lasts this long from when it begins.
    pub length: Length,
    /// It begins again this long after it last began.
    #[serde(default)]
    pub every: Length,
    /// Whatever the rest says, it is over before this step's observation is sent.
    #[serde(default)]
    pub until: Option<u32>,
}

impl Period {
    /// The whole run.
    pub const ALWAYS: Self = Self::new(0, Length::ForGood);

    /// Once, from the start of a step.
    pub const fn new(at: u32, length: Length) -> Self {
        Self { at, after: Duration::ZERO, length, every: Length::ForGood, until: None }
    }

    /// Whether it takes a clock to tell when it is in force.
    pub fn is_timed(&self) -> bool {
        !self.after.is_zero() || matches!(self.length, Length::Time(_))
    }

    /// Whether it has been ended by `step`.
    pub fn is_over(&self, step: u32) -> bool {
        self.until.is_some_and(|until| until <= step)
    }

    /// The steps since it last began, unless `step` is before the first time or after its end.
    #[inline]
    fn age(&self, step: u32) -> Option<u32> {
        let age = step.checked_sub(self.at).filter(|_| !self.is_over(step))?;
        Some(match self.every {
            Length::Steps(every) => age % every.max(1),
            Length::Time(_) | Length::ForGood => age,
        })
    }

    /// Whether it begins in this step.
    pub fn begins_at(&self, step: u32) -> bool {
        self.age(step) == Some(0)
    }

    /// How many of the first `steps` steps it begins in.
    pub fn times_begun(&self, steps: u32) -> u32 {
        let after_first = steps.min(self.until.unwrap_or(steps)).saturating_sub(self.at);
        match self.every {
            Length::Steps(every) => after_first.div_ceil(every.max(1)),
            Length::Time(_) | Length::ForGood => after_first.min(1),
        }
    }

    /// Whether it is in force in this step, as far as steps can tell.
    #[inline]
    pub fn covers(&self, step: u32) -> bool {
        self.age(step).is_some_and(|age| match self.length {
            Length::Steps(steps) => age < steps,
            Length::Time(_) | Length::ForGood => true,
        })
    }

    /// Whether it ends as this step begins.
    pub fn ends_at(&self, step: u32) -> bool {
        step > 0 && self.covers(step - 1) && !self.covers(step)
    }
}

/// Follows a [`Period`] by one process's steps and clock.
#[derive(Debug)]
pub struct Window {
    period: Period,
    step: Option<u32>,
    /// The times at which it is open, as far as they are known and not past.
    spans: Vec<Range<Time>>,
    /// When it next opens by the clock alone.
    repeat: Option<Time>,
}

impl Window {
    /// A window that no step has reached.
    pub fn new(period: Period) -> Self {
        Self { period, step: None, spans: vec![], repeat: None }
    }

    /// Has it end before a step, or run its course.
    pub fn set_until(&mut self, until: Option<u32>) {
        self.period.until = until;
    }

    /// Notes that a step has begun. Steps do not fall.
    ///
    /// A process that has missed the step at which a timed period begins, by a restart for one,
    /// takes it up only if it goes on or repeats by the clock.
    pub fn reach(&mut self, step: u32, now: Time) {
        let last = self.step;
        if last >= Some(step) {
            return;
        }
        self.step = Some(step);
        let Period { at, after, length, every, .. } = self.period;
        let begins = self.period.begins_at(step);
        let start = if begins { now + after } else { now };
        let is_first = last < Some(at);
        if !self.period.covers(step) {
            self.spans.clear();
            self.repeat = None;
            return;
        }
        match (length, every) {
            (Length::Time(_), Length::Time(_)) if is_first => self.repeat = Some(start),
            (Length::Time(span), _) if begins => self.spans.push(start..start + span),
            (Length::ForGood, _) if is_first => self.spans.push(start..Time::MAX),
            (Length::Steps(_), _) if self.spans.is_empty() => self.spans.push(now..Time::MAX),
            _ => {}
        }
    }

    /// Whether it is open.
    pub fn is_open(&mut self, now: Time) -> bool {
        if let (Some(due), Length::Time(span), Length::Time(every)) =
            (self.repeat, self.period.length, self.period.every)
            && due <= now
        {
            let late =
                Duration::from_nanos(((now - due).as_nanos() % every.as_nanos().max(1)) as u64);
            self.spans.push(now - late..now - late + span);
            self.repeat = Some(now - late + every);
        }
        self.spans.retain(|span| span.end > now);
        self.spans.iter().any(|span| span.start <= now)
    }

    /// Closes it until it next begins.
    pub fn close(&mut self, now: Time) {
        self.spans.retain(|span| span.start > now);
    }

    /// The next time after `now` at which the clock alone opens or closes it.
    pub fn next_change(&self, now: Time) -> Option<Time> {
        let edges = self.spans.iter().flat_map(|span| [span.start, span.end]);
        edges.chain(self.repeat).filter(|&time| now < time && time < Time::MAX).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The steps at whose start a window is open, when each takes a second.
    fn open_steps(period: Period, steps: Range<u32>) -> Vec<u32> {
        let mut window = Window::new(period);
        let is_open = |&step: &u32| {
            window.reach(step, SECOND * step);
            window.is_open(SECOND * step)
        };
        steps.filter(is_open).collect()
    }

    #[test]
    fn steps_and_times_repeat_alike_until_they_are_ended() {
        let [two, five] = [2, 5].map(|n| [Length::Steps(n), Length::Time(SECOND * n)]);
        for (length, every) in [(two[0], five[0]), (two[1], five[0]), (two[1], five[1])] {
            let period = Period { every, until: Some(12), ..Period::new(1, length) };
            assert_eq!(open_steps(period, 0..20), [1, 2, 6, 7, 11], "{period:?}");
        }
    }

    #[test]
    fn a_restarted_process_takes_up_what_lasts_and_not_what_was_timed() {
        assert_eq!(open_steps(Period::new(1, Length::ForGood), 2..4), [2, 3]);
        assert_eq!(open_steps(Period::new(1, Length::Steps(2)), 2..4), [2]);
        assert_eq!(open_steps(Period::new(1, Length::Time(SECOND * 9)), 2..4), [0; 0]);
    }
}
