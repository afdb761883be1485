//! Damped Max-Sum. Each table's node is at its host, and each variable's at its owner.

use super::{Agent, Direction, Links, Memory, exchange, greatest};
use crate::methods::search::routes::add;
use crate::methods::search::tighten::{marginal, shift};

/// The share of its last message that a table keeps.
const DAMPING: f64 = 0.9;

/// Each value gets a random preference of up to this many units, which breaks symmetry.
const PREFERENCE: f64 = 1e-3;

/// The tables' messages to their variables are kept in [`Memory::shifts`].
pub async fn cycle(agent: &Agent, memory: &mut Memory, links: &mut Links) {
    let (scale, mut beliefs) = (&agent.search.scale, agent.zeros());
    for (belief, hosted) in beliefs.iter_mut().zip(&agent.hosted) {
        hosted.iter().for_each(|&(table, axis)| add(belief, &memory.shifts[table][axis]));
    }
    exchange(agent, links, (&agent.all.from_hosts, Direction::Gather), &mut beliefs).await;
    let mut preferences = agent.random.named("preferences");
    for (slot, _) in agent.owned() {
        let belief = &mut beliefs[slot];
        belief.iter_mut().for_each(|cell| *cell += PREFERENCE * scale.unit * preferences.unit());
        let best = greatest(belief);
        let value = belief.iter().position(|&cell| cell == best).unwrap_or(0);
        memory.replicas[slot] = [value as u16].into();
    }
    exchange(agent, links, (&agent.all.to_hosts, Direction::Spread), &mut beliefs).await;

    for (table, messages) in agent.relative.iter().zip(&mut memory.shifts) {
        let mut joint = table.clone();
        joint.cells_mut().iter_mut().for_each(|cell| *cell = cell.max(-scale.illegal));
        let from_variable = |(&id, own): (_, &Vec<f64>)| -> Vec<f64> {
            beliefs[agent.slot(id)].iter().zip(own).map(|(belief, own)| belief - own).collect()
        };
        let incoming: Vec<_> = table.scope().iter().zip(&*messages).map(from_variable).collect();
        incoming.iter().enumerate().for_each(|(axis, cells)| shift(&mut joint, axis, cells));
        for (axis, (message, incoming)) in messages.iter_mut().zip(&incoming).enumerate() {
            let mut fresh = marginal(&joint, axis, 0.0);
            fresh.iter_mut().zip(incoming).for_each(|(cell, own)| *cell -= own);
            let best = greatest(&fresh);
            for (cell, fresh) in message.iter_mut().zip(fresh) {
                *cell = DAMPING * *cell + (1.0 - DAMPING) * (fresh - best);
            }
        }
    }
}
