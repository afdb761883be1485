//! Passes over the hypertree that look for a better design, and for a proof.

use sepset_api::engine::Strategy;
use sepset_api::{Failure, Table};

use super::Task;
use super::agent::{Agent, Finding, Memory};
use super::tighten::balanced;
use crate::methods::pass::{Node, Pass};
use crate::methods::round::Links;

/// Looks for a better design among all, and bounds those that it had no room for.
pub async fn prove(
    agent: &Agent,
    memory: &Memory,
    links: &mut Links,
    pass: Pass,
    to_beat: f64,
) -> Result<Finding, Failure> {
    let tables = balanced(agent, memory, links).await;
    search(agent, tables, links, pass, to_beat).await
}

/// Looks for a better design among the mixtures of the replicas and the best design.
pub async fn fuse(
    agent: &Agent,
    memory: &Memory,
    links: &mut Links,
    pass: Pass,
    task: &Task,
) -> Result<Finding, Failure> {
    let mut tables = balanced(agent, memory, links).await;
    let best = task.best.and_then(|round| memory.designs.get(&round));
    for (table, (slot, _)) in tables[agent.tables.len()..].iter_mut().zip(agent.owned()) {
        for (cell, position) in table.cells_mut().iter_mut().zip(0..=u16::MAX) {
            let is_best = best.is_some_and(|design| design[slot] == position);
            if !is_best && !memory.replicas[slot].contains(&position) {
                *cell = f64::NEG_INFINITY;
            }
        }
    }
    Ok(Finding { bound: None, ..search(agent, tables, links, pass, task.to_beat).await? })
}

async fn search(
    agent: &Agent,
    tables: Vec<Table>,
    links: &mut Links,
    pass: Pass,
    to_beat: f64,
) -> Result<Finding, Failure> {
    let node = Node { ports: &agent.hypertree, branches: &agent.search.branches };
    let strategy = Strategy { max_cells: Some(pass.cells), ..agent.part.strategy.clone() };
    let collected = node.collect(tables, &strategy, links).await?;
    let walked = node.walk(&collected, (to_beat, pass.rows), links).await;
    let design = node.distribute(walked.as_ref(), |_| true, links).await.map(|chosen| {
        let routes = agent.routes().iter();
        routes.map(|route| chosen.get(&route.variable).copied().unwrap_or(0)).collect()
    });
    let bound = walked.filter(|_| agent.hypertree.parent.is_none()).map(|walked| walked.bound);
    Ok(Finding { is_agreed: design.is_some(), design, bound })
}
