//! DSA-B: every agent that can do better, or as well while some table is not at its best, may move.

use sepset_api::Stream;

use super::{Agent, Links, Memory, best_other, utilities};

/// The chance that an agent which may move does so. Less than one, or neighbours would chase.
const MOVES: f64 = 0.7;

pub async fn cycle(agent: &Agent, memory: &mut Memory, links: &mut Links, random: &mut Stream) {
    let utilities = utilities(agent, memory, links).await;
    for (slot, _) in agent.owned() {
        let current = memory.replicas[slot][0];
        if utilities[slot][usize::from(current)] < 0.0 && random.chance(MOVES) {
            memory.replicas[slot] = [best_other(&utilities[slot], current, random)].into();
        }
    }
}
