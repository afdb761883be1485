//! The field's usual local searches, to compare with. A round is one cycle, on one replica.
//!
//! An agent whose link is down goes on with what it last heard there.

mod dsa;
mod max_sum;
mod mgm;

use sepset_api::Stream;

use super::agent::{Agent, Finding, Memory};
use super::links::Links;
use super::routes::{Direction, Flow, Unaries};
use super::scale::greatest;
use super::schedule::Work;

pub async fn cycle(
    agent: &Agent,
    memory: &mut Memory,
    links: &mut Links,
    work: Work,
    round: u32,
    random: &mut Stream,
) -> Finding {
    links.last_heard = Some(std::mem::take(&mut memory.last_heard));
    if round == 0 {
        for (slot, route) in agent.owned() {
            memory.replicas[slot] = [random.below(route.size) as u16].into();
        }
    }
    match work {
        Work::Dsa => dsa::cycle(agent, memory, links, random).await,
        Work::Mgm => mgm::cycle(agent, memory, links, random).await,
        _ => max_sum::cycle(agent, memory, links).await,
    }
    memory.last_heard = links.last_heard.take().unwrap_or_default();
    Finding { design: Some(memory.replica(0)), ..Finding::default() }
}

/// Runs a flow of tables over single variables, for all variables at once.
async fn exchange(
    agent: &Agent,
    links: &mut Links,
    (flow, direction): (&Flow, Direction),
    cells: &mut [Vec<f64>],
) {
    flow.run(links, 0, &mut Unaries { routes: agent.routes(), cells, direction }).await;
    links.advance(agent.search.depth);
}

/// Trades values, and gives each owner what each of its values is worth if no other changes.
async fn utilities(agent: &Agent, memory: &mut Memory, links: &mut Links) -> Vec<Vec<f64>> {
    agent.spread_values(links, memory).await;
    let (design, mut utilities) = (memory.replica(0), agent.zeros());
    for ((route, tables), sums) in agent.routes().iter().zip(&agent.counted).zip(&mut utilities) {
        for table in tables {
            for (value, sum) in sums.iter_mut().enumerate() {
                let at =
                    |id| if id == route.variable { value } else { design[agent.slot(id)].into() };
                *sum += table.at(at).max(-agent.search.scale.illegal);
            }
        }
    }
    exchange(agent, links, (&agent.all.from_private, Direction::Gather), &mut utilities).await;
    utilities
}

/// One of the best values at random, and not the `current` one if another is as good.
fn best_other(utilities: &[f64], current: u16, random: &mut Stream) -> u16 {
    let best = greatest(utilities);
    let values = (0..=u16::MAX).zip(utilities);
    let others: Vec<_> = values.filter(|&(value, &u)| u == best && value != current).collect();
    if others.is_empty() { current } else { others[random.below(others.len())].0 }
}
