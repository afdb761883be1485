//! When a run is to end before its last step.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use sepset_link::actor::Notice;

use crate::Cancel;

/// How long a cancelled search is given to end its step, after which all agents hold one design.
const GRACE: Duration = Duration::from_secs(2);

/// A run's time limit and its [`Cancel`], which a launcher keeps asking about.
pub(crate) struct Stop<'a> {
    cancel: &'a Cancel,
    time: Option<Duration>,
    is_anytime: bool,
    /// When the first step ended. Starting containers uses none of the time.
    began: OnceCell<Instant>,
    cancelled: OnceCell<Instant>,
}

impl<'a> Stop<'a> {
    pub fn new(cancel: &'a Cancel, time: Option<Duration>, is_anytime: bool) -> Self {
        Self { cancel, time, is_anytime, began: OnceCell::new(), cancelled: OnceCell::new() }
    }

    pub fn handle_notice(&self, notice: &Notice) {
        if let Notice::Progress(1.., _) = notice {
            self.began.get_or_init(Instant::now);
        }
    }

    /// Whether the step that is under way is to be the last.
    pub fn after_step(&self) -> bool {
        let is_late = |(time, began): (Duration, &Instant)| began.elapsed() >= time;
        self.is_anytime
            && (self.cancel.is_cancelled() || self.time.zip(self.began.get()).is_some_and(is_late))
    }

    /// Whether the run is to end where it stands.
    pub fn at_once(&self) -> bool {
        let may_wait = || {
            self.is_anytime
                && self.began.get().is_some()
                && self.cancelled.get_or_init(Instant::now).elapsed() < GRACE
        };
        self.cancel.is_cancelled() && !may_wait()
    }
}
