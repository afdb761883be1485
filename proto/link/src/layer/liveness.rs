//! Telling a silent peer from a busy one.
//!
//! Silence is counted in this process's own ticks. Time for which it was itself frozen or
//! starved hardly counts, so it never wakes to find all its peers given up.

/// Ticks in one patience.
pub const TICKS: u32 = 10;

/// A connection that has been quiet for this many ticks is replaced, as TCP backs off for longer
/// than a healed partition deserves.
const REDIAL: u32 = 4;

/// Of the ticks that come late, one in this many counts. Signs of life may be lying unread.
const STARVED: u32 = 5;

/// A dense fleet's handshakes can take a busy machine a long while, so at the start of a run a
/// neighbour has this many ticks to connect before its silence counts.
const CONNECTING: u32 = 5 * TICKS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PeerStatus {
    /// Not heard from, and not yet expected.
    #[default]
    Unknown,
    /// Not heard from, though it should be.
    Expected,
    Alive,
    Silent,
    /// It broke the link's rules, and is ignored from now on.
    Banned,
}

#[derive(Debug, Default)]
pub struct Liveness {
    pub status: PeerStatus,
    /// Whole ticks without a sign of life.
    quiet: u32,
    heard_this_tick: bool,
    /// Ticks that do not count, while the first connection is being made.
    grace: u32,
}

impl Liveness {
    /// Notes a sign of life, and returns the status before it.
    pub fn hear(&mut self) -> PeerStatus {
        (self.quiet, self.heard_this_tick) = (0, true);
        std::mem::replace(&mut self.status, PeerStatus::Alive)
    }

    pub fn expect(&mut self) {
        if matches!(self.status, PeerStatus::Unknown | PeerStatus::Silent) {
            (self.status, self.quiet) = (PeerStatus::Expected, 0);
        }
    }

    /// Forgets the silence so far, even if it has not yet lasted a whole patience.
    pub fn renew(&mut self) {
        self.expect();
        self.quiet = 0;
    }

    pub fn allow_for_connecting(&mut self) {
        self.grace = CONNECTING;
    }

    pub fn connect(&mut self) {
        self.grace = 0;
    }

    pub fn tick(&mut self) {
        if self.grace > 0 {
            self.grace -= 1;
        } else if !std::mem::take(&mut self.heard_this_tick) && self.status != PeerStatus::Unknown {
            self.quiet = self.quiet.saturating_add(1);
        }
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self.status, PeerStatus::Expected | PeerStatus::Alive)
    }

    pub fn is_quiet(&self) -> bool {
        self.quiet > 0
    }

    /// One probe and its answer serve both ends, so the end that listens holds back for a tick.
    pub fn wants_probe(&self, dials: bool) -> bool {
        self.quiet >= if dials { 2 } else { 3 } || self.status == PeerStatus::Silent
    }

    pub fn is_overdue(&self) -> bool {
        self.is_awaited() && self.quiet >= TICKS
    }

    pub fn wants_redial(&self) -> bool {
        self.is_quiet() && self.quiet.is_multiple_of(REDIAL)
    }
}

/// A process's own ticks.
#[derive(Debug, Default)]
pub struct Ticker {
    /// Late ticks since the last that counted.
    late: u32,
}

impl Ticker {
    /// Whether a tick counts towards its peers' silence.
    pub fn counts(&mut self, is_late: bool) -> bool {
        self.late = if is_late { (self.late + 1) % STARVED } else { 0 };
        self.late == 0
    }
}
