//! When an agent saves what it has learned, and how it reports what a restart made it forget.

use std::time::Duration;

use sepset_link::actor::Time;
use sepset_model::Failure;

use crate::Policy;

/// A checkpoint is taken at each multiple of this many turns, so that a whole fleet has one in
/// common, and whenever this much time has passed.
const TURNS: u32 = 100;
const INTERVAL: Duration = Duration::from_secs(1);

/// How much of a turn counts as partial because a restart may have lost learned state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateLoss {
    None,
    FirstExchange,
    WholeTurn,
}

impl StateLoss {
    pub fn covers_next_exchange(&mut self) -> bool {
        let covers = *self != Self::None;
        if *self == Self::FirstExchange {
            *self = Self::None;
        }
        covers
    }
}

/// How far the agent has got since it started or restarted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Started,
    /// In its first turn, which it may have reported already before a restart.
    FirstTurn {
        partial: bool,
    },
    Settled,
}

/// A checkpoint from before `turn`, if the policy remembers anything.
pub fn take(policy: &impl Policy, turn: u32) -> Option<Vec<u8>> {
    let number = postcard::to_stdvec(&turn).expect("a number can be encoded");
    policy.save().map(|state| [number, state].concat())
}

pub struct Checkpoints {
    /// The turn before which the last was taken, or would have been.
    turn: u32,
    time: Time,
    progress: Progress,
    /// The turn before which the one that was restored had been taken.
    pub restored: Option<u32>,
    /// Whether one is due whatever the turn and the time.
    pub is_asked_for: bool,
}

impl Checkpoints {
    /// Brings a new policy up to the checkpoint from before a restart, if there is one.
    pub fn restore(policy: &mut impl Policy, saved: Option<&[u8]>) -> Result<Self, Failure> {
        let mut turn = 0;
        if let Some(saved) = saved {
            let damaged = |error| Failure::new(format_args!("the checkpoint is damaged: {error}"));
            let state;
            (turn, state) = postcard::take_from_bytes(saved).map_err(damaged)?;
            policy.restore(state)?;
        }
        Ok(Self {
            turn,
            time: Time::ZERO,
            progress: Progress::Started,
            restored: saved.map(|_| turn),
            is_asked_for: false,
        })
    }

    /// Begins a turn, and returns the checkpoint to write before it if one is due.
    pub fn begin(
        &mut self,
        policy: &impl Policy,
        turn: u32,
        now: Time,
    ) -> (StateLoss, Option<Vec<u8>>) {
        let is_due = std::mem::take(&mut self.is_asked_for)
            || turn / TURNS != self.turn / TURNS
            || now - self.time >= INTERVAL;
        match std::mem::replace(&mut self.progress, Progress::Settled) {
            Progress::Started => {
                let behind = self.turn != turn && policy.save().is_some();
                (self.turn, self.time) = (turn, now);
                self.progress = Progress::FirstTurn { partial: behind };
                (if behind { StateLoss::WholeTurn } else { StateLoss::None }, None)
            }
            // If the first turn had been reported before the restart, the coordinator ignored the
            // second report, which said that state was lost. So this turn says it again.
            Progress::FirstTurn { partial: true } if policy.save().is_some() => {
                (StateLoss::FirstExchange, None)
            }
            _ if !is_due => (StateLoss::None, None),
            _ => {
                (self.turn, self.time) = (turn, now);
                (StateLoss::None, take(policy, turn))
            }
        }
    }

    /// Whether the next turn has yet to report that a restart lost state.
    pub fn has_loss_to_report(&self) -> bool {
        self.progress == Progress::FirstTurn { partial: true }
    }

    /// Notes that an exchange lacked something.
    pub fn note_partial(&mut self) {
        if let Progress::FirstTurn { partial } = &mut self.progress {
            *partial = true;
        }
    }
}
