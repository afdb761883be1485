//! When an agent saves what it has learned, and when a new life must own up to having lost some.

use std::time::Duration;

use sepset_link::actor::Time;
use sepset_model::Failure;

use crate::Policy;

/// A checkpoint is taken after this many turns or this much time, whichever comes first.
const TURNS: u32 = 100;
const INTERVAL: Duration = Duration::from_secs(1);

/// How much of a turn counts as partial because of what an earlier life may have known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    None,
    FirstExchange,
    WholeTurn,
}

impl Doubt {
    pub fn covers_next_exchange(&mut self) -> bool {
        let covers = *self != Self::None;
        if *self == Self::FirstExchange {
            *self = Self::None;
        }
        covers
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    Newborn,
    /// In its first turn, which an earlier life may have reported already.
    FirstTurn {
        partial: bool,
    },
    Settled,
}

pub struct Checkpoints {
    /// The turn before which the last was taken, or would have been.
    turn: u32,
    time: Time,
    age: Age,
}

impl Checkpoints {
    /// Brings a new policy up to the checkpoint of an earlier life, if there is one.
    pub fn restore(policy: &mut impl Policy, saved: Option<&[u8]>) -> Result<Self, Failure> {
        let mut turn = 0;
        if let Some(saved) = saved {
            let damaged = |error| Failure::new(format_args!("the checkpoint is damaged: {error}"));
            let state;
            (turn, state) = postcard::take_from_bytes(saved).map_err(damaged)?;
            policy.restore(state)?;
        }
        Ok(Self { turn, time: Time::ZERO, age: Age::Newborn })
    }

    /// Begins a turn, and returns the checkpoint to write before it if one is due.
    pub fn begin(
        &mut self,
        policy: &impl Policy,
        turn: u32,
        now: Time,
    ) -> (Doubt, Option<Vec<u8>>) {
        match std::mem::replace(&mut self.age, Age::Settled) {
            Age::Newborn => {
                let behind = self.turn != turn && policy.save().is_some();
                *self = Self { turn, time: now, age: Age::FirstTurn { partial: behind } };
                (if behind { Doubt::WholeTurn } else { Doubt::None }, None)
            }
            // The coordinator takes one report on a turn, and so may not have heard of the loss.
            Age::FirstTurn { partial: true } if policy.save().is_some() => {
                (Doubt::FirstExchange, None)
            }
            _ if turn - self.turn < TURNS && now - self.time < INTERVAL => (Doubt::None, None),
            _ => {
                (self.turn, self.time) = (turn, now);
                let number = postcard::to_stdvec(&turn).expect("a number can be encoded");
                (Doubt::None, policy.save().map(|state| [number, state].concat()))
            }
        }
    }

    /// Notes that an exchange lacked something.
    pub fn note_partial(&mut self) {
        if let Age::FirstTurn { partial } = &mut self.age {
            *partial = true;
        }
    }
}
