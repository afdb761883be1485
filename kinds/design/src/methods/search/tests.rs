//! What tests need to set that users cannot.

use std::sync::Arc;

use crate::Design;

/// Gives a search so many rows, whatever the cap on its tables. It does no tightening.
pub fn allow_rows(design: &mut Design, rows: usize) {
    let search = Arc::make_mut(Arc::make_mut(&mut design.rules).search.as_mut().unwrap());
    let passes = search.effort.passes.as_mut().unwrap();
    (passes.quick.rows, passes.full.rows, passes.quick.cells, passes.full.cells) =
        (rows, rows, 3, 3);
    passes.deep_rows = 0;
    search.effort.tightening_sweeps = 0;
}
