//! Moving utility between the tables over each variable, until they agree on its best values.
//!
//! No design's total changes, but the sum of the tables' best cells falls, and so do the bounds
//! of mini-buckets. A value that one table rules out is ruled out in all, so this also propagates
//! hard constraints.

use sepset_api::Table;

use super::agent::{Agent, Finding, Memory};
use super::links::Links;
use super::routes::{Direction, Unaries, add};
use super::scale::greatest;

/// Maxima are soft, which keeps the sweeps from stalling. This is how soft, at first and at last.
const TEMPERATURES: [f64; 2] = [0.1, 0.01];

pub async fn tighten(
    agent: &Agent,
    memory: &mut Memory,
    links: &mut Links,
    sweeps: u32,
) -> Finding {
    let (routes, [hot, cold]) = (agent.routes(), TEMPERATURES);
    let mut tables = shifted(agent, memory);
    let mut cells = agent.zeros();
    for sweep in 0..sweeps {
        let cooled = libm::pow(cold / hot, f64::from(sweep) / f64::from(sweeps));
        let temperature = agent.search.scale.unit * hot * cooled;
        for group in &agent.colours {
            let mut marginals = vec![];
            for &slot in &group.slots {
                cells[slot] = vec![0.0; routes[slot].size];
                for &(table, axis) in &agent.hosted[slot] {
                    let own = marginal(&tables[table], axis, temperature);
                    add(&mut cells[slot], &own);
                    marginals.push((slot, table, axis, own));
                }
            }
            let mut sums = Unaries { routes, cells: &mut cells, direction: Direction::Gather };
            group.from_hosts.run(links, group.first, &mut sums).await;
            for &slot in &group.slots {
                let count = routes[slot].tables.max(1) as f64;
                match routes[slot].is_owned() {
                    true => cells[slot].iter_mut().for_each(|sum| *sum /= count),
                    false => cells[slot].clear(),
                }
            }
            let mut means = Unaries { routes, cells: &mut cells, direction: Direction::Spread };
            group.to_hosts.run(links, group.first + agent.search.depth, &mut means).await;
            for (slot, table, axis, mut own) in marginals {
                if !cells[slot].is_empty() {
                    for (own, &mean) in own.iter_mut().zip(&cells[slot]) {
                        *own = if own.is_finite() { mean - *own } else { *own };
                    }
                    shift(&mut tables[table], axis, &own);
                    add(&mut memory.shifts[table][axis], &own);
                }
            }
        }
        links.advance(agent.sweep_waves());
    }
    let best_cells = balanced(agent, memory, links).await.into_iter().map(|t| greatest(t.cells()));
    let total = agent.add_up(links, best_cells.collect()).await;
    Finding { bound: total.map(|total| total.0[0]), ..Finding::default() }
}

/// Its shifted tables, and for each variable that it owns, one that takes the fleet's shifts back.
///
/// Every design has the same total as at first, even if a fault spoilt the shifts of some round.
pub async fn balanced(agent: &Agent, memory: &Memory, links: &mut Links) -> Vec<Table> {
    let mut cells = agent.zeros();
    for (sums, hosted) in cells.iter_mut().zip(&agent.hosted) {
        hosted.iter().for_each(|&(table, axis)| add(sums, &memory.shifts[table][axis]));
    }
    let routes = agent.routes();
    let mut sums = Unaries { routes, cells: &mut cells, direction: Direction::Gather };
    agent.all.from_hosts.run(links, 0, &mut sums).await;
    links.advance(agent.search.depth);
    let mut tables = shifted(agent, memory);
    tables.extend(agent.owned().map(|(slot, route)| {
        let back = cells[slot].iter().map(|&sum| if sum.is_finite() { -sum } else { sum });
        Table::new([(route.variable, route.size)], back.collect())
    }));
    tables
}

fn shifted(agent: &Agent, memory: &Memory) -> Vec<Table> {
    let mut tables = agent.relative.clone();
    for (table, shifts) in tables.iter_mut().zip(&memory.shifts) {
        shifts.iter().enumerate().for_each(|(axis, by)| shift(table, axis, by));
    }
    tables
}

/// The size of an axis, and how many neighbouring cells have the same position on it.
fn layout(table: &Table, axis: usize) -> (usize, usize) {
    let mut sizes = table.axes().skip(axis).map(|(_, size)| size);
    (sizes.next().expect("it has that axis"), sizes.product())
}

/// Adds `by[i]` to every cell that is at position `i` on one axis.
pub fn shift(table: &mut Table, axis: usize, by: &[f64]) {
    let (size, run) = layout(table, axis);
    for block in table.cells_mut().chunks_exact_mut(size * run) {
        for (cells, by) in block.chunks_exact_mut(run).zip(by) {
            cells.iter_mut().for_each(|cell| *cell += by);
        }
    }
}

/// The greatest cell at each position on one axis. Above a temperature of zero it is soft.
pub fn marginal(table: &Table, axis: usize, temperature: f64) -> Vec<f64> {
    /// A cell that is so many temperatures below the best adds next to nothing.
    const REACH: f64 = 8.0;
    let (size, run) = layout(table, axis);
    let blocks = || table.cells().chunks_exact(size * run).map(|block| block.chunks_exact(run));
    let mut best = vec![f64::NEG_INFINITY; size];
    for runs in blocks() {
        best.iter_mut().zip(runs).for_each(|(best, cells)| *best = best.max(greatest(cells)));
    }
    if temperature == 0.0 {
        return best;
    }
    let mut weights = vec![0.0; size];
    for runs in blocks() {
        for ((weight, best), cells) in weights.iter_mut().zip(&best).zip(runs) {
            for below in cells.iter().map(|cell| best - cell) {
                if below == 0.0 {
                    *weight += 1.0;
                } else if below < REACH * temperature {
                    *weight += libm::exp(-below / temperature);
                }
            }
        }
    }
    best.iter().zip(weights).map(|(best, weight)| best + temperature * libm::log(weight)).collect()
}
