//! Summing out chance nodes, which leaves each utility as a table over its design ancestors.

use std::collections::BTreeSet;

use foldhash::HashMap;
use sepset_api::engine::{Algebra, Axes, Buckets, Factor, Strategy, SumProduct, cells, exact};
use sepset_api::{Failure, Table, Var};

use crate::model::{Objective, Subnet};

/// A deep network is cut after every so many generations, and utilities share what lies above a cut.
const GENERATIONS: u32 = 16;

/// The most joint states of the nodes on a cut.
const CUT_STATES: f64 = 4096.0;

/// A subnet as tables over design variables, whose sum is to be maximised.
pub fn tables(subnet: &Subnet, objective: Objective) -> Result<Vec<Table>, Failure> {
    let mut tables = Vec::with_capacity(subnet.constraints.len() + subnet.utilities.len());
    tables.extend(subnet.constraints.iter().map(Table::squeezed));
    let mut expectations = Expectations::new(subnet, Table::squeezed)?;
    for utility in &subnet.utilities {
        let scale = objective.sign() * subnet.weight * utility.weight;
        for term in terms(&utility.table) {
            let mut table = expectations.of(&mut SumProduct, &term)?;
            if scale != 1.0 {
                let legal = table.cells_mut().iter_mut().filter(|cell| **cell != f64::NEG_INFINITY);
                legal.for_each(|cell| *cell *= scale);
            }
            tables.push(table);
        }
    }
    Ok(tables)
}

/// A utility as a sum of tables. An expectation over a vast penalty would swallow the small cells.
pub fn terms(utility: &Table) -> smallvec::SmallVec<[Table; 1]> {
    match has_chance(utility) {
        true => exact::by_magnitude(utility).into(),
        false => [utility.clone()].into(),
    }
}

fn has_chance(table: &Table) -> bool {
    table.scope().iter().any(|parent| parent.is_local())
}

/// Chance nodes with their generations, so that each sorts after its ancestors.
type Cut = BTreeSet<(u32, Var)>;

/// Works out Σ u(m) P(m | d) for the utilities of one subnet, on tables or on their shapes.
pub struct Expectations<'a, F> {
    subnet: &'a Subnet,
    /// Makes a factor of one of the subnet's tables.
    lift: fn(&Table) -> F,
    /// For each chance node, the length of the longest chain of chance nodes above it.
    generations: Vec<u32>,
    /// The joint distribution of each cut that has been met, given the design variables.
    cuts: HashMap<Cut, F>,
}

impl<'a, F: Factor + Clone> Expectations<'a, F> {
    pub fn new(subnet: &'a Subnet, lift: fn(&Table) -> F) -> Result<Self, Failure> {
        Ok(Self { subnet, lift, generations: generations(subnet)?, cuts: HashMap::default() })
    }

    /// The cells that it keeps from one utility to the next.
    pub fn kept_cells(&self) -> f64 {
        self.cuts.values().map(|joint| cells(joint.axes())).sum()
    }

    /// Only the utility's own ancestors take part: all other chance nodes sum to one.
    pub fn of<A>(&mut self, algebra: &mut A, utility: &Table) -> Result<F, Failure>
    where
        A: Algebra<Factor = F>,
    {
        if !has_chance(utility) {
            return Ok((self.lift)(utility));
        }
        // The stretches between cuts, from the utility up to a cut that is known, or to the top.
        let mut stretches = vec![(Cut::new(), vec![(self.lift)(utility)])];
        let mut open: Cut = self.chance_in(utility.scope())?;
        let mut above = None;
        while let Some((generation, node)) = open.pop_last() {
            let table = &self.subnet.chance[node.local_index()].table;
            stretches.last_mut().expect("there is a first").1.push((self.lift)(table));
            open.extend(self.chance_in(&table.scope()[..table.scope().len() - 1])?);
            if self.is_cut(&open, generation) {
                above = self.cuts.get(&open).cloned();
                if above.is_some() {
                    break;
                }
                stretches.push((open.clone(), vec![]));
            }
        }
        for (cut, mut factors) in stretches.into_iter().rev() {
            factors.extend(above);
            let joint = sum_out(algebra, factors, &cut)?;
            if !cut.is_empty() {
                self.cuts.insert(cut, joint.clone());
            }
            above = Some(joint);
        }
        Ok(above.expect("the utility's own stretch comes last"))
    }

    fn chance_in(&self, scope: &[Var]) -> Result<Cut, Failure> {
        let place = |&node: &Var| {
            Ok((*self.generations.get(node.local_index()).ok_or_else(no_table)?, node))
        };
        scope.iter().filter(|node| node.is_local()).map(place).collect()
    }

    /// Whether the nodes that are left, after one of `generation`, are worth a joint distribution.
    fn is_cut(&self, open: &Cut, generation: u32) -> bool {
        let axis = |&(_, node): &(u32, Var)| {
            (node, self.subnet.chance[node.local_index()].variable.domain.size())
        };
        open.last().is_some_and(|&(next, _)| next / GENERATIONS < generation / GENERATIONS)
            && cells(open.iter().map(axis)) <= CUT_STATES
    }
}

/// The product of some factors, summed over every chance node that is not on `cut`.
fn sum_out<A: Algebra>(
    algebra: &mut A,
    mut factors: Vec<A::Factor>,
    cut: &Cut,
) -> Result<A::Factor, Failure> {
    let stays = |node: Var| !node.is_local() || cut.iter().any(|&(_, kept)| kept == node);
    Buckets::default().eliminate(algebra, &mut factors, stays, &Strategy::default())?;
    if factors.len() == 1 {
        return Ok(factors.remove(0));
    }
    let mut axes: Axes = factors.iter().flat_map(Factor::axes).collect();
    axes.sort_unstable();
    axes.dedup();
    Ok(algebra.contract(&factors, &axes, &[]))
}

fn generations(subnet: &Subnet) -> Result<Vec<u32>, Failure> {
    let count = subnet.chance.len();
    let (mut children, mut waiting) = (vec![vec![]; count], vec![0_usize; count]);
    for (node, chance) in subnet.chance.iter().enumerate() {
        let parents = chance.table.scope().iter().rev().skip(1);
        for parent in parents.filter(|parent| parent.is_local()) {
            children.get_mut(parent.local_index()).ok_or_else(no_table)?.push(node);
            waiting[node] += 1;
        }
    }
    let mut ready: Vec<_> = (0..count).filter(|&node| waiting[node] == 0).collect();
    let mut generations = vec![0; count];
    while let Some(node) = ready.pop() {
        for &child in &children[node] {
            generations[child] = generations[child].max(generations[node] + 1);
            waiting[child] -= 1;
            if waiting[child] == 0 {
                ready.push(child);
            }
        }
    }
    match waiting.iter().all(|&parents| parents == 0) {
        true => Ok(generations),
        false => Err(Failure::new("the chance nodes form a cycle")),
    }
}

fn no_table() -> Failure {
    Failure::new("a chance node has no table")
}
