//! Summing out chance nodes, which leaves each utility as a table over its design ancestors.

use std::collections::BTreeSet;

use sepset_api::engine::{Algebra, Axes, Buckets, Factor, Strategy, SumProduct};
use sepset_api::{Failure, Table, Var};

use crate::model::{Objective, Subnet, Utility};

/// A subnet as tables over design variables, whose sum is to be maximised.
pub fn tables(subnet: &Subnet, objective: Objective) -> Result<Vec<Table>, Failure> {
    let mut tables = Vec::with_capacity(subnet.constraints.len() + subnet.utilities.len());
    tables.extend_from_slice(&subnet.constraints);
    for utility in &subnet.utilities {
        let mut table = expectation(&mut SumProduct, subnet, utility, Table::clone)?;
        let scale = objective.sign() * subnet.weight * utility.weight;
        if scale != 1.0 {
            let legal = table.cells_mut().iter_mut().filter(|cell| **cell != f64::NEG_INFINITY);
            legal.for_each(|cell| *cell *= scale);
        }
        tables.push(table);
    }
    Ok(tables)
}

/// Σ u(m) P(m | d) for one utility, with the subnet's tables made into factors by `lift`.
///
/// Only the utility's own ancestors take part: all other chance nodes sum to one.
pub fn expectation<A: Algebra>(
    algebra: &mut A,
    subnet: &Subnet,
    utility: &Utility,
    lift: impl Fn(&Table) -> A::Factor,
) -> Result<A::Factor, Failure> {
    if !utility.table.scope().iter().any(|parent| parent.is_local()) {
        return Ok(lift(&utility.table));
    }
    let (mut factors, mut open, mut seen) = (vec![], vec![&utility.table], BTreeSet::new());
    while let Some(table) = open.pop() {
        factors.push(lift(table));
        for &node in table.scope().iter().filter(|node| node.is_local() && seen.insert(**node)) {
            let chance = subnet.chance.get(node.local_index());
            open.push(&chance.ok_or_else(|| Failure::new("a chance node has no table"))?.table);
        }
    }
    let is_design = |node: Var| !node.is_local();
    Buckets::default().eliminate(algebra, &mut factors, is_design, &Strategy::default())?;
    if factors.len() == 1 {
        return Ok(factors.remove(0));
    }
    let mut axes: Axes = factors.iter().flat_map(Factor::axes).collect();
    axes.sort_unstable();
    axes.dedup();
    Ok(algebra.contract(&factors, &axes, &[]))
}
