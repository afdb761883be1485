//! A simulated process, and what survives its death.

use sepset_link::actor::{Actor, Effect, Time};
use sepset_link::{LinkLayer, Output, Wiring};

use super::network::SimEvent;

/// What a simulated process has stored.
#[derive(Default)]
pub struct Disk {
    /// An agent's last checkpoint.
    pub checkpoint: Option<Vec<u8>>,
    /// The coordinator's journal, once it has begun one.
    pub journal: Option<Vec<Vec<u8>>>,
}

pub struct Process {
    pub wiring: Wiring,
    pub incarnation: Option<Incarnation>,
    pub disk: Disk,
    /// The logical clock of its last event.
    pub clock: u64,
    /// How many times it has been started.
    pub lives: u32,
}

impl Process {
    pub fn new(wiring: Wiring) -> Self {
        Self { wiring, incarnation: None, disk: Disk::default(), clock: 0, lives: 0 }
    }
}

/// A process from one start to its next death.
pub struct Incarnation {
    actor: Box<dyn Actor>,
    pub link_layer: LinkLayer,
    /// What has happened to it while it is paused.
    pub backlog: Option<Vec<SimEvent>>,
    /// The earliest timeout that the network holds for it.
    armed: Time,
}

impl Incarnation {
    pub fn new(actor: Box<dyn Actor>, link_layer: LinkLayer) -> Self {
        Self { actor, link_layer, backlog: None, armed: Time::MAX }
    }

    /// The next output, after as much of the actor's work as that takes. `effects` is scratch space.
    pub fn poll(&mut self, now: Time, effects: &mut Vec<Effect>) -> Option<Output> {
        loop {
            if let Some(output) = self.link_layer.poll_output() {
                return Some(output);
            }
            self.actor.handle(now, self.link_layer.poll_input()?, effects);
            effects.drain(..).for_each(|effect| self.link_layer.handle_effect(now, effect));
        }
    }

    /// Takes the timeout that was set for `time`, unless another has replaced it.
    pub fn wake(&mut self, now: Time, time: Time) {
        if time == self.armed {
            self.armed = Time::MAX;
            self.link_layer.handle_timeout(now);
        }
    }

    /// A timeout to set, if one is needed sooner than the one that is set.
    pub fn rearm(&mut self) -> Option<Time> {
        let time = self.link_layer.poll_timeout();
        (time < self.armed).then(|| {
            self.armed = time;
            time
        })
    }
}
