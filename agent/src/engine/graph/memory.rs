//! Holding one round's elimination to an agent's memory.

use sepset_model::{Failure, Table, Var};

use crate::engine::{Axes, Buckets, Sizes, Strategy, cells};

/// Sets the strategy so that eliminating from `tables` makes at most `most` cells, if any can.
/// It has a cap only if exact elimination would not fit.
pub(super) fn fit(
    strategy: &mut Strategy,
    tables: &[Table],
    keep: impl Fn(Var) -> bool,
    most: f64,
) -> Result<(), Failure> {
    strategy.order.clear();
    strategy.max_cells = None;
    // Each elimination makes one table, over no more than all the variables.
    let mut axes: Axes = tables.iter().flat_map(Table::axes).collect();
    axes.sort_unstable();
    axes.dedup();
    if cells(axes.iter().copied()) * axes.len() as f64 <= most {
        return Ok(());
    }
    loop {
        let mut shapes: Vec<Axes> = tables.iter().map(|table| table.axes().collect()).collect();
        let (mut buckets, mut sizes) = (Buckets::default(), Sizes::default());
        buckets.eliminate(&mut sizes, &mut shapes, &keep, strategy)?;
        strategy.order = buckets.iter().map(|((id, _), _)| id).collect();
        if sizes.cells <= most || strategy.max_cells == Some(1) {
            return Ok(());
        }
        let cap = strategy.max_cells.map_or(most, |cap| cap as f64).min(sizes.largest);
        strategy.max_cells = Some((cap as u64 / 2).max(1));
    }
}
