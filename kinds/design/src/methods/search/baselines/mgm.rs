//! MGM: of the variables that share a table, only the one with most to gain moves.

use sepset_api::Stream;

use super::{Agent, Direction, Links, Memory, best_other, exchange, greatest, utilities};

pub async fn cycle(agent: &Agent, memory: &mut Memory, links: &mut Links, random: &mut Stream) {
    let utilities = utilities(agent, memory, links).await;
    // A message is a table over a variable, so a gain or a count fills one.
    let mut gains = agent.zeros();
    for (slot, _) in agent.owned() {
        let now = utilities[slot][usize::from(memory.replicas[slot][0])];
        gains[slot].fill(greatest(&utilities[slot]) - now);
    }
    exchange(agent, links, (&agent.all.to_holders, Direction::Spread), &mut gains).await;

    // An owner does not know who else is in a private table, so its host counts the rivals.
    let mut rivals = agent.zeros();
    for (slot, tables) in agent.counted.iter().enumerate() {
        let others = tables.iter().flat_map(|table| table.scope()).map(|&id| agent.slot(id));
        let ahead = others.filter(|&other| (gains[other][0], slot) > (gains[slot][0], other));
        rivals[slot].fill(ahead.count() as f64);
    }
    exchange(agent, links, (&agent.all.from_private, Direction::Gather), &mut rivals).await;

    for (slot, _) in agent.owned() {
        if gains[slot][0] > 0.0 && rivals[slot][0] == 0.0 {
            let best = best_other(&utilities[slot], memory.replicas[slot][0], random);
            memory.replicas[slot] = [best].into();
        }
    }
}
