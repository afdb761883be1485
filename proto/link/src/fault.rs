//! The faults that a scenario can script.

use std::time::Duration;

use sepset_model::{Party, Stream};
use serde::{Deserialize, Serialize};

/// One link by its ends, or every peer link.
pub type Links = Option<[Party; 2]>;

/// Whether a fault on `links` touches the link between `a` and `b`.
#[inline]
pub(crate) fn touches(links: &Links, a: Party, b: Party) -> bool {
    match *links {
        Some(ends) => ends == [a, b] || ends == [b, a],
        None => a != Party::Coordinator && b != Party::Coordinator,
    }
}

/// How long a fault lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    /// A number of steps.
    Steps(u32),
    /// A span of time.
    Time(Duration),
    /// To the end of the run.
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
}

impl Period {
    /// The step before whose observation it ends, if it is measured in steps.
    pub fn until(&self) -> Option<u32> {
        match self.length {
            Length::Steps(steps) => Some(self.at.saturating_add(steps)),
            Length::Time(_) | Length::ForGood => None,
        }
    }
}

/// A scripted fault.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Links are down in each step with this chance. Both ends know.
    Outage(f64, Links),
    /// Transmissions vanish with this chance.
    Loss(f64, Links),
    /// Transmissions arrive twice with this chance.
    Duplicate(f64, Links),
    /// Transmissions are held for the first span, plus a uniform share of the second.
    Delay(Duration, Duration, Links),
    /// A link carries nothing. Both ends know if it is measured in steps.
    Cut([Party; 2], Period),
    /// A process is killed, and started again when the period ends.
    Kill(Party, Period),
    /// A process is frozen.
    Pause(Party, Period),
}

impl Fault {
    /// The key that names it in scenarios and results.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Outage(..) => "outage",
            Self::Loss(..) => "loss",
            Self::Duplicate(..) => "duplicate",
            Self::Delay(..) => "delay",
            Self::Cut(..) => "cut",
            Self::Kill(..) => "kill",
            Self::Pause(..) => "pause",
        }
    }

    /// Whether both ends know of it, so that nobody waits and time plays no part.
    pub fn is_announced(&self) -> bool {
        match self {
            Self::Outage(..) => true,
            Self::Cut(_, period) => period.until().is_some(),
            _ => false,
        }
    }

    /// Whether only a launcher can bring it about.
    pub fn needs_launcher(&self) -> bool {
        matches!(self, Self::Kill(..) | Self::Pause(..))
    }

    /// Whether it is announced, and can have any link down in `step`.
    #[inline]
    pub fn is_announced_in(&self, step: u32) -> bool {
        match self {
            Self::Cut(_, period) => {
                period.until().is_some_and(|until| (period.at..until).contains(&step))
            }
            _ => self.is_announced(),
        }
    }

    /// Whether this fault, if announced, has the link between `a` and `b` down in `step`.
    ///
    /// `draws` is the fault's own stream. The answer depends on nothing that happened before.
    #[inline]
    pub fn announces(&self, draws: &Stream, step: u32, a: Party, b: Party) -> bool {
        match self {
            Self::Outage(chance, links) => {
                let link = a.min(b).number() << 32 | a.max(b).number();
                touches(links, a, b) && draws.at(step.into()).at(link).chance(*chance)
            }
            Self::Cut(ends, _) => self.is_announced_in(step) && touches(&Some(*ends), a, b),
            _ => false,
        }
    }
}
