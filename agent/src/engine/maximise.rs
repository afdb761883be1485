//! One agent's elimination of utilities, with the checks that its strategy asks for.

use bytesize::ByteSize;
use sepset_model::{Failure, Table, Var};

use super::exact::{self, ExactMaxSum, LIMB, Magnitudes};
use super::{Axes, Buckets, MaxSum, Sizes, Strategy};

impl Buckets<Table> {
    /// Maximises out of `tables` every variable but those to `keep`.
    pub fn maximise(
        &mut self,
        tables: &mut Vec<Table>,
        keep: impl Fn(Var) -> bool,
        strategy: &Strategy,
    ) -> Result<(), Failure> {
        let quanta = if strategy.check_numbers { quanta(tables)? } else { vec![] };
        if let Some(memory) = strategy.memory {
            check_memory(tables, &keep, strategy, quanta.len() + 1, memory)?;
        }
        if quanta.is_empty() || strategy.max_cells.is_some() {
            return self.eliminate(&mut MaxSum, tables, keep, strategy);
        }
        let mut split = tables.drain(..).map(|table| exact::split(&table, &quanta)).collect();
        self.eliminate(&mut ExactMaxSum, &mut split, |id| id == LIMB || keep(id), strategy)?;
        tables.extend(split.iter().flat_map(exact::limbs));
        Ok(())
    }
}

fn quanta(tables: &[Table]) -> Result<Vec<f64>, Failure> {
    let unweighted = tables.iter().map(|table| (table, 1.0));
    let magnitudes = Magnitudes::of(unweighted.clone());
    if magnitudes.total.is_infinite() {
        // Negative infinity would then pass for an illegal design.
        return Err(Failure::new(format_args!(
            "with its neighbours' tables, its total could overflow past {:.1e}",
            f64::MAX
        )));
    }
    Ok(if magnitudes.lose_detail() { exact::quanta(unweighted) } else { vec![] })
}

/// Goes through the elimination on shapes alone, and fails if its tables would not fit.
fn check_memory(
    tables: &[Table],
    keep: impl Fn(Var) -> bool,
    strategy: &Strategy,
    limbs: usize,
    memory: u64,
) -> Result<(), Failure> {
    let mut shapes: Vec<Axes> = tables.iter().map(|table| table.axes().collect()).collect();
    let mut sizes = Sizes::default();
    Buckets::default().eliminate(&mut sizes, &mut shapes, keep, strategy)?;
    let given: usize = tables.iter().map(|table| table.cells().len()).sum();
    let bytes = (given as f64 + sizes.cells) * (limbs * size_of::<f64>()) as f64;
    if bytes <= memory as f64 {
        return Ok(());
    }
    Err(Failure::new(format_args!(
        "the problem is too wide: with its neighbours' tables it would make one over {} \
         variables, and need {} or more, where --memory allows {}",
        sizes.width,
        ByteSize(bytes as u64),
        ByteSize(memory)
    )))
}
