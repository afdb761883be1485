//! Records what timing decided in an agent's turns, so that they can be replayed.

use sepset_link::actor::Effect;
use sepset_link::incident::{Incident, IncidentKind, Life};
use sepset_link::protocol::Turn;
use sepset_model::Party;

#[derive(Default)]
pub struct Incidents {
    is_recorded: bool,
    turn: Option<u32>,
    life: Life,
}

impl Incidents {
    /// The incidents of a process whose trace holds this many earlier lives.
    pub fn recorded(life: Life) -> Self {
        Self { is_recorded: true, turn: None, life }
    }

    /// The life that its payloads bear.
    pub fn life(&self) -> Life {
        self.life
    }

    /// Begins a turn. The agent has `restored` the checkpoint from before that turn, if any.
    pub fn begin(&mut self, turn: &Turn, restored: Option<u32>, effects: &mut Vec<Effect>) {
        let last = self.turn.replace(turn.number);
        if last.is_some() {
            self.life = 0;
        }
        let expected = last.map_or(0, |last| last + 1);
        if self.life > 0 {
            self.record(IncidentKind::Restarted(restored), effects);
        } else if expected < turn.number {
            self.record(IncidentKind::Skipped(expected), effects);
        }
        if turn.life > 0 {
            self.record(IncidentKind::UsedRestarted(Party::Coordinator, turn.life, None), effects);
        }
    }

    /// Records an incident of the last turn that was begun.
    pub fn record(&self, kind: IncidentKind, effects: &mut Vec<Effect>) {
        if let Some(turn) = self.turn.filter(|_| self.is_recorded) {
            effects.push(Incident { turn, life: self.life, kind }.into());
        }
    }
}
