//! Gossip: each agent passes on the latest action that it knows of every agent.

use multiversion::multiversion;
use sepset_api::{AgentId, Failure, Heard, Interface, Message, Seat};

use super::values_of;
use crate::model::Game;

/// The step of an entry about which nothing is known.
const NEVER: i32 = -1;

/// One agent's table of the latest actions that it knows.
pub struct Relay {
    id: AgentId,
    interface: Interface,
    /// Every agent's action, then the step in which each was taken.
    pub table: Vec<i32>,
}

impl Relay {
    /// An empty table. `interface` is the game's relay interface.
    pub fn new(game: &Game, interface: Interface, seat: &Seat) -> Self {
        let agents = game.agents();
        Self { id: seat.id, interface, table: [vec![0; agents], vec![NEVER; agents]].concat() }
    }

    /// Writes the agent's own entry, and returns the table to pass on.
    pub fn open(&mut self, own: usize, step: u32) -> Message {
        let agents = self.table.len() / 2;
        (self.table[self.id], self.table[agents + self.id]) = (own as i32, step as i32);
        self.interface.fill(&self.table)
    }

    /// Keeps the newer of each entry, and counts the other agents known on each action.
    pub fn merge(&mut self, heard: Heard, others: &mut [u32]) -> Result<(), Failure> {
        let agents = self.table.len() / 2;
        let (actions, steps) = self.table.split_at_mut(agents);
        for (_, message) in heard.iter() {
            keep_newer(actions, steps, values_of(message, self.interface.scope())?);
        }
        others.fill(0);
        for (&action, &step) in actions.iter().zip(&*steps) {
            others[action as usize] += u32::from(step != NEVER);
        }
        others[actions[self.id] as usize] -= 1;
        Ok(())
    }
}

/// Takes each entry of `theirs`, a whole table, that is from a later step.
#[multiversion(targets("x86_64+avx2"))]
fn keep_newer(actions: &mut [i32], steps: &mut [i32], theirs: &[i32]) {
    let (their_actions, their_steps) = theirs.split_at(actions.len());
    let theirs = their_actions.iter().zip(their_steps);
    for ((action, step), (&their_action, &their_step)) in actions.iter_mut().zip(steps).zip(theirs)
    {
        // A mask in place of a branch lets the loop be vectorised.
        *action ^= (*action ^ their_action) & -i32::from(their_step > *step);
        *step = their_step.max(*step);
    }
}
