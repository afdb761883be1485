//! A pass over the hypertree: mini-buckets go up it, and then branch and bound walks through it.

use sepset_api::engine::prune::{Pruning, Step};
use sepset_api::engine::{Buckets, Strategy};
use sepset_api::{Failure, Message, Rows, Table};

use super::Task;
use super::agent::{Agent, Finding, Memory, Positions};
use super::links::Links;
use super::schedule::Pass;
use super::tighten::balanced;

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
    let (tree, subtrees) = (&agent.hypertree, &agent.search.subtrees);
    let Some((buckets, total)) = collect(agent, tables, links, pass.cells).await? else {
        // No bound holds without every table. Those below are told, so that they need not wait.
        links.whole = false;
        links.send(0, &tree.children, &NOTHING);
        links.advance(2);
        return Ok(Finding::default());
    };

    // The walk takes one wave, as each link carries one question and then one answer.
    let rows = match tree.parent {
        Some(parent) => links.receive_from(parent).await.and_then(|told| told.rows().cloned()),
        None => Some(Rows::new([], Vec::from_iter((total > to_beat).then_some(total)))),
    };
    let mut pruning = Pruning::new(&buckets, subtrees, to_beat, pass.rows);
    let Some(mut step) = rows.and_then(|rows| pruning.start(rows)) else {
        links.whole = false;
        links.send(0, &tree.children, &NOTHING);
        links.advance(2);
        return Ok(Finding::default());
    };
    let corrections = loop {
        match step {
            Step::Done(corrections) => break corrections,
            Step::Ask(child, rows) => {
                links.send(0, &[tree.children[child]], &Message::Rows(rows));
                let answer = links.receive_from(tree.children[child]).await;
                let answer = answer.as_ref().and_then(Message::rows);
                step = pruning.resume(answer.map_or(&[], Rows::utilities));
            }
        }
    };
    let found = total + corrections.first().unwrap_or(&f64::NEG_INFINITY);
    links.send(0, tree.parent.as_slice(), &Message::Rows(Rows::new([], corrections)));
    links.advance(1);

    let is_root = tree.parent.is_none();
    let design = distribute(agent, &pruning, links, found.is_finite()).await;
    let bound = if is_root { found.max(to_beat.min(total)) } else { f64::NEG_INFINITY };
    Ok(Finding { is_agreed: design.is_some(), design, bound: Some(bound.max(pruning.overflow())) })
}

/// What is sent in place of rows when there is nothing to say.
const NOTHING: Message = Message::Tables(Vec::new());

/// Eliminates with split buckets, in one wave. It gives the buckets and, at a root, the bound.
async fn collect(
    agent: &Agent,
    mut tables: Vec<Table>,
    links: &mut Links,
    cells: u64,
) -> Result<Option<(Buckets<Table>, f64)>, Failure> {
    let (tree, interface) = (&agent.hypertree, &agent.search.interface);
    let heard = links.receive(0, &tree.children).await;
    let below: Vec<_> = heard.iter().filter_map(|(_, message)| message.tables()).collect();
    let mut collected = None;
    let message = if links.whole && below.len() == tree.children.len() {
        tables.extend(below.into_iter().flatten().cloned());
        let strategy = Strategy { max_cells: Some(cells), ..agent.part.strategy.clone() };
        let stays = |variable| interface.binary_search_by_key(&variable, |axis| axis.0).is_ok();
        let mut buckets = Buckets::default();
        buckets.maximise(&mut tables, stays, &strategy)?;
        collected = Some((buckets, tables.iter().map(|table| table.cells()[0]).sum()));
        Message::Tables(tables)
    } else {
        Message::Rows(Rows::default())
    };
    links.send(0, tree.parent.as_slice(), &message);
    links.advance(1);
    Ok(collected)
}

/// Passes the design that was found, if any, down the tree in one wave.
async fn distribute(
    agent: &Agent,
    pruning: &Pruning<'_>,
    links: &mut Links,
    was_found: bool,
) -> Option<Positions> {
    let tree = &agent.hypertree;
    let given = match tree.parent {
        Some(parent) => links.receive_from(parent).await.and_then(|told| told.rows().cloned()),
        None => was_found.then(Rows::default),
    };
    let chosen = given.and_then(|row| {
        pruning
            .choose(row.columns().iter().filter_map(|(id, column)| Some((*id, *column.first()?))))
    });
    let position = |variable| chosen.as_ref()?.get(&variable).copied();
    for (&child, subtree) in tree.children.iter().zip(&agent.search.subtrees) {
        let columns =
            subtree.interface.iter().map(|&(id, _)| (id, [position(id).unwrap_or(0)].into()));
        let row =
            if chosen.is_some() { Message::Rows(Rows::new(columns, vec![])) } else { NOTHING };
        links.send(0, &[child], &row);
    }
    links.advance(1);
    let positions = agent.routes().iter().map(|route| position(route.variable).unwrap_or(0));
    chosen.is_some().then(|| positions.collect())
}
