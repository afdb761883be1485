//! A pass over the hypertree: mini-buckets go up it, and then branch and bound walks through it.
//!
//! Each of its stages takes one wave. An agent that lacks a message still sends what its neighbours
//! wait for, so that they need not wait in vain, and its links are then no longer whole.

use foldhash::HashMap;
use sepset_api::engine::prune::{Pruning, Step, Subtree};
use sepset_api::engine::{Buckets, Strategy, cells};
use sepset_api::{Failure, Message, Place, Rows, Solution, Table, Var, Variable};
use serde::{Deserialize, Serialize};

use super::round::{Links, Ports};
use crate::hypertree::{Carried, Hypertree};

/// What is sent in place of rows when there is nothing to say.
const NOTHING: Message = Message::Tables(Vec::new());

/// The size of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// The most cells in a table.
    pub cells: u64,
    /// The most rows at a bucket.
    pub rows: usize,
}

/// What an agent knows of the hypertree around it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Branches {
    /// Its own subtree.
    own: Subtree,
    /// Those of its children.
    subtrees: Vec<Subtree>,
}

impl Branches {
    /// Each agent's, given its interface with its parent.
    pub fn of_fleet(variables: &[Variable], tree: &Hypertree, interfaces: &[Carried]) -> Vec<Self> {
        let states = |id: usize| variables[id].domain.size();
        let subtree = |carried: &Carried| {
            let axes = carried.iter().map(|&id| (id, states(id.0 as usize)));
            Subtree {
                interface: axes.filter(|&(_, size)| size > 1).collect(),
                ..Subtree::default()
            }
        };
        let mut subtrees: Vec<_> = interfaces.iter().map(subtree).collect();
        // The joint states of the variables that each agent eliminates, and those of the smallest.
        let mut going = vec![(1_u64, u64::MAX); subtrees.len()];
        for (id, &site) in tree.sites.iter().enumerate() {
            let Some(site) = site else { continue };
            let ((joint, least), size) = (&mut going[site], states(id) as u64);
            (*joint, *least) = (joint.saturating_mul(size), size.min(*least));
            subtrees[site].size += 1;
        }
        for agent in tree.upwards() {
            let (subtree, (joint, least)) = (&mut subtrees[agent], going[agent]);
            let made = cells(subtree.interface.iter().copied()) * (joint / least).max(1) as f64;
            subtree.largest = subtree.largest.max(made as u64);
            let Subtree { size, largest, .. } = *subtree;
            if let Some(parent) = tree.places[agent].parent {
                subtrees[parent].size += size;
                subtrees[parent].largest = subtrees[parent].largest.max(largest);
            }
        }
        let branches = |(own, place): (&Subtree, &Place)| Self {
            own: own.clone(),
            subtrees: place.children.iter().map(|&child| subtrees[child].clone()).collect(),
        };
        subtrees.iter().zip(&tree.places).map(branches).collect()
    }
}

/// One agent, as it takes part in a pass.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub ports: &'a Ports,
    pub branches: &'a Branches,
}

/// What an agent keeps of a collect.
pub struct Collected {
    /// None if a message was missing.
    buckets: Option<Buckets<Table>>,
    /// The cap on their tables.
    cells: u64,
    /// At a root, a utility that no design exceeds.
    total: f64,
}

/// What an agent keeps of a walk. Its numbers mean something only at a root.
pub struct Walked<'a> {
    way_back: WayBack<'a>,
    /// The utility of the best design that beat the target, or negative infinity.
    pub found: f64,
    /// A utility that no design exceeds.
    pub bound: f64,
}

/// How an agent finds its own values, once it is told those of its interface.
enum WayBack<'a> {
    Rows(Pruning<'a>),
    /// No bucket was split here or below, so the walk passed this agent by.
    Buckets(&'a Buckets<Table>),
}

impl WayBack<'_> {
    fn choose(&self, given: impl Iterator<Item = (Var, u16)> + Clone) -> Option<HashMap<Var, u16>> {
        match self {
            Self::Rows(pruning) => pruning.choose(given),
            Self::Buckets(buckets) => {
                let positions = given.clone().map(|(id, position)| (id, position.into()));
                let solution = Solution::completing(positions, buckets);
                let own = buckets.iter().map(|((id, _), _)| (id, solution.position(id) as u16));
                Some(given.chain(own).collect())
            }
        }
    }
}

impl<'a> Node<'a> {
    /// Eliminates with split buckets, if every table from below came.
    pub async fn collect(
        self,
        mut tables: Vec<Table>,
        strategy: &Strategy,
        links: &mut Links,
    ) -> Result<Collected, Failure> {
        let heard = links.receive(0, &self.ports.children).await;
        let below: Vec<_> = heard.iter().filter_map(|(_, message)| message.tables()).collect();
        links.whole &= below.len() == self.ports.children.len();
        let cells = strategy.max_cells.unwrap_or(u64::MAX);
        let mut collected = Collected { buckets: None, cells, total: f64::NEG_INFINITY };
        let mut message = Message::Rows(Rows::default());
        if links.whole {
            tables.extend(below.into_iter().flatten().cloned());
            let interface = &self.branches.own.interface;
            let stays = |variable| interface.binary_search_by_key(&variable, |axis| axis.0).is_ok();
            collected.buckets.insert(Buckets::default()).maximise(&mut tables, stays, strategy)?;
            collected.total = tables.iter().map(|table| table.cells()[0]).sum();
            message = Message::Tables(tables);
        }
        links.send(0, self.ports.parent.as_slice(), &message);
        links.advance(1);
        Ok(collected)
    }

    /// Looks for a design whose utility is above `to_beat`, with so many `rows` at each bucket.
    ///
    /// Only a root's `to_beat` counts, as it sends each bound as its excess over that. But all
    /// agents must give negative infinity, or none.
    pub async fn walk(
        self,
        &Collected { ref buckets, cells, total }: &'a Collected,
        (to_beat, rows): (f64, usize),
        links: &mut Links,
    ) -> Option<Walked<'a>> {
        if self.ports.parent.is_some() && self.branches.own.is_exact(cells) {
            links.advance(1);
            let way_back = WayBack::Buckets(buckets.as_ref()?);
            return Some(Walked { way_back, found: total, bound: total });
        }
        let (origin, floor) = if to_beat.is_finite() { (to_beat, 0.0) } else { (0.0, to_beat) };
        let given = match self.ports.parent {
            Some(parent) => links.receive_from(parent).await.and_then(|told| told.rows().cloned()),
            None => {
                Some(Rows::new([], Vec::from_iter((total > to_beat).then_some(total - origin))))
            }
        };
        let started = buckets.as_ref().zip(given).and_then(|(buckets, given)| {
            let mut pruning = Pruning::new((buckets, cells), &self.branches.subtrees, floor, rows);
            pruning.start(given).map(|step| (pruning, step))
        });
        let Some((mut pruning, mut step)) = started else {
            links.whole = false;
            for (&child, subtree) in self.ports.children.iter().zip(&self.branches.subtrees) {
                if !subtree.is_exact(cells) {
                    links.send(0, &[child], &NOTHING);
                }
            }
            links.send(0, self.ports.parent.as_slice(), &NOTHING);
            links.advance(1);
            return None;
        };
        // An answer ends with the best bound of any row that was dropped for want of room.
        let mut overflow = f64::NEG_INFINITY;
        let mut answer = loop {
            match step {
                Step::Done(corrections) => break corrections,
                Step::Ask(child, rows) => {
                    let port = self.ports.children[child];
                    links.send(0, &[port], &Message::Rows(rows));
                    let told = links.receive_from(port).await;
                    let told = told.as_ref().and_then(|told| told.rows()?.utilities().split_last());
                    links.whole &= told.is_some();
                    let (&dropped, corrections) = told.unwrap_or((&f64::NEG_INFINITY, &[]));
                    overflow = overflow.max(dropped);
                    step = pruning.resume(corrections);
                }
            }
        };
        overflow = overflow.max(pruning.overflow());
        let found = total + answer.first().unwrap_or(&f64::NEG_INFINITY);
        answer.push(overflow);
        links.send(0, self.ports.parent.as_slice(), &Message::Rows(Rows::new([], answer)));
        links.advance(1);
        let bound = found.max(to_beat.min(total)).max(origin + overflow);
        Some(Walked { way_back: WayBack::Rows(pruning), found, bound })
    }

    /// Passes the design of a walk down the tree, if the root `accepts` it.
    pub async fn distribute(
        self,
        walked: Option<&Walked<'_>>,
        accepts: impl FnOnce(&Walked) -> bool,
        links: &mut Links,
    ) -> Option<HashMap<Var, u16>> {
        let given = match self.ports.parent {
            Some(parent) => links.receive_from(parent).await.and_then(|told| told.rows().cloned()),
            None => {
                walked.is_some_and(|it| it.found.is_finite() && accepts(it)).then(Rows::default)
            }
        };
        let chosen = given.as_ref().zip(walked).and_then(|(row, walked)| {
            let columns = row.columns().iter();
            walked.way_back.choose(columns.filter_map(|(id, column)| Some((*id, *column.first()?))))
        });
        links.whole &= chosen.is_some() == given.is_some();
        for (&child, subtree) in self.ports.children.iter().zip(&self.branches.subtrees) {
            let row = chosen.as_ref().map_or(NOTHING, |chosen| {
                let column = |&(id, _): &_| (id, [chosen.get(&id).copied().unwrap_or(0)].into());
                Message::Rows(Rows::new(subtree.interface.iter().map(column), vec![]))
            });
            links.send(0, &[child], &row);
        }
        links.advance(1);
        chosen
    }
}
