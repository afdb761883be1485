//! The one loop over cells: join some tables and remove some variables, without storing the join.
//!
//! The result is made a block at a time, so that partial sums stay in the first-level cache. Each
//! cell is worked out by the same operations in the same order whatever the width of the vectors
//! or the number of threads, so all machines give the same bits.

use std::error::Error;
use std::sync::LazyLock;

use multiversion::multiversion;
use rayon::prelude::*;
use sepset_model::{Table, Var};
use smallvec::SmallVec;

use super::{Axes, Axis};

/// The most cells in a block, unless one axis is longer.
const BLOCK: usize = 1024;
/// The cells to read that are worth waking other threads for.
const PARALLEL: usize = 1 << 21;
/// The cells of the result that a thread takes at once.
const SHARE: usize = 1 << 15;

/// How cells are joined, and how a variable is removed.
pub trait Semiring {
    /// What `join` leaves unchanged.
    const UNIT: f64;
    fn join(a: f64, b: f64) -> f64;
    /// Takes one more state's cells into `result`, whose fastest axis has `fastest` values.
    fn reduce(result: &mut [f64], joined: &[f64], fastest: usize);
}

/// The table over `kept` that reduces, over `gone`, the join of `tables`.
pub fn contract<S: Semiring>(tables: &[Table], kept: &[Axis], gone: &[Axis]) -> Table {
    let (outer, inner) = kept.split_at(first_inner(kept));
    let tables = prejoined::<S>(tables, outer, inner, gone);
    let walk = Walk::new(&tables, outer, inner, gone);
    let mut cells = vec![0.0; size(kept)];
    if cells.len() >= 4 * SHARE
        && cells.len() * walk.states * tables.len() >= PARALLEL
        && has_threads()
    {
        let blocks = SHARE.div_ceil(walk.block);
        let shares = cells.par_chunks_mut(blocks * walk.block).enumerate();
        shares.for_each(|(i, share)| fill_widest::<S>(&walk, i * blocks, share));
    } else {
        fill_widest::<S>(&walk, 0, &mut cells);
    }
    Table::new(kept.iter().copied(), cells)
}

/// Whether rayon has threads, or can start them. Its own first use would panic if it cannot.
pub fn has_threads() -> bool {
    static STARTED: LazyLock<bool> = LazyLock::new(|| {
        // Only an error from the system has a source. The other says that the pool exists.
        let built = rayon::ThreadPoolBuilder::new().build_global();
        built.err().is_none_or(|error| error.source().is_none())
    });
    rayon::current_thread_index().is_some() || *STARTED
}

fn size(axes: &[Axis]) -> usize {
    axes.iter().map(|&(_, size)| size).product()
}

/// Where the axes that run within a block begin.
fn first_inner(axes: &[Axis]) -> usize {
    let mut block = 1;
    let overflows = |&(_, size): &Axis| {
        let so_far = block;
        block *= size;
        so_far > 1 && block > BLOCK
    };
    axes.iter().rposition(overflows).map_or(0, |last_outer| last_outer + 1)
}

/// Joins, once, the tables that are the same for every block.
fn prejoined<'a, S: Semiring>(
    tables: &'a [Table],
    outer: &[Axis],
    inner: &[Axis],
    gone: &[Axis],
) -> std::borrow::Cow<'a, [Table]> {
    let varies = |table: &Table| outer.iter().any(|(id, _)| table.scope().contains(id));
    if size(outer) < 2 * size(gone) || tables.iter().all(varies) {
        return tables.into();
    }
    let (mut varying, fixed): (Vec<_>, Vec<_>) = tables.iter().cloned().partition(varies);
    let axes: Axes = gone.iter().chain(inner).copied().collect();
    let walk = Walk::new(&fixed, gone, inner, &[]);
    let mut cells = vec![0.0; size(&axes)];
    fill_widest::<S>(&walk, 0, &mut cells);
    varying.push(Table::new(axes, cells));
    varying.into()
}

/// Where to read each table, for each block of the result and each state of the axes that go.
struct Walk<'a> {
    readers: SmallVec<[Reader<'a>; 4]>,
    /// The readers' lists of offsets, end to end.
    offsets: Offsets,
    block: usize,
    states: usize,
    /// The size of the result's last axis.
    fastest: usize,
}

type Offsets = SmallVec<[usize; 64]>;

struct Reader<'a> {
    cells: &'a [f64],
    /// Where its offsets begin: for each block, each state, and each run within a block.
    by_block: usize,
    by_state: usize,
    by_run: usize,
    /// The length of a run, whose cells lie `stride` apart.
    run: usize,
    stride: usize,
}

impl<'a> Walk<'a> {
    fn new(tables: &'a [Table], outer: &[Axis], inner: &[Axis], gone: &[Axis]) -> Self {
        let mut offsets = Offsets::new();
        let reader = |table: &'a Table| {
            let (mut first, mut run) = (inner.len(), 1);
            let stride = inner.last().map_or(0, |&(id, _)| stride_of(table, id));
            while first > 0 && stride_of(table, inner[first - 1].0) == stride * run {
                first -= 1;
                run *= inner[first].1;
            }
            let [by_block, by_state, by_run] =
                [outer, gone, &inner[..first]].map(|axes| list(&mut offsets, table, axes));
            Reader { cells: table.cells(), by_block, by_state, by_run, run, stride }
        };
        let readers = tables.iter().map(reader).collect();
        let fastest = inner.last().map_or(1, |&(_, size)| size);
        Self { readers, offsets, block: size(inner), states: size(gone), fastest }
    }

    /// Sets each cell of `into` to `merge` of itself and the table's matching cell.
    #[inline(always)]
    fn read(
        &self,
        reader: &Reader,
        (block, state): (usize, usize),
        into: &mut [f64],
        merge: impl Fn(f64, f64) -> f64,
    ) {
        let &Reader { by_block, by_state, by_run, run, stride, .. } = reader;
        let offsets = &*self.offsets;
        let cells = &reader.cells[offsets[by_block + block] + offsets[by_state + state]..];
        let starts = &offsets[by_run..];
        // A short run is worth nothing unless the compiler knows its length.
        match run {
            _ if stride > 1 => read_runs(into, cells, starts, (run, stride), merge),
            2 => read_runs(into, cells, starts, (2, stride), merge),
            3 => read_runs(into, cells, starts, (3, stride), merge),
            4 => read_runs(into, cells, starts, (4, stride), merge),
            5 => read_runs(into, cells, starts, (5, stride), merge),
            8 => read_runs(into, cells, starts, (8, stride), merge),
            9 => read_runs(into, cells, starts, (9, stride), merge),
            10 => read_runs(into, cells, starts, (10, stride), merge),
            16 => read_runs(into, cells, starts, (16, stride), merge),
            27 => read_runs(into, cells, starts, (27, stride), merge),
            _ => read_runs(into, cells, starts, (run, stride), merge),
        }
    }

    #[inline(always)]
    fn join<S: Semiring>(&self, at: (usize, usize), into: &mut [f64]) {
        let Some((first, others)) = self.readers.split_first() else { return into.fill(S::UNIT) };
        self.read(first, at, into, |_, y| y);
        for reader in others {
            self.read(reader, at, into, S::join);
        }
    }
}

#[inline(always)]
fn read_runs(
    into: &mut [f64],
    cells: &[f64],
    starts: &[usize],
    (run, stride): (usize, usize),
    merge: impl Fn(f64, f64) -> f64,
) {
    let runs = into.chunks_exact_mut(run).zip(starts);
    match stride {
        0 => {
            for (into, &start) in runs {
                let y = cells[start];
                for x in into {
                    *x = merge(*x, y);
                }
            }
        }
        1 => {
            for (into, &start) in runs {
                let cells = &cells[start..][..run];
                for i in 0..run {
                    into[i] = merge(into[i], cells[i]);
                }
            }
        }
        _ => {
            for (into, &start) in runs {
                for (i, x) in into.iter_mut().enumerate() {
                    *x = merge(*x, cells[start + i * stride]);
                }
            }
        }
    }
}

/// How far apart a variable's values lie in a table: zero if it lacks the variable.
fn stride_of(table: &Table, variable: Var) -> usize {
    table.axes().fold(0, |stride, (id, size)| stride * size + usize::from(id == variable))
}

/// Appends the table's offset for each configuration of `axes`, and says where these begin.
fn list(offsets: &mut Offsets, table: &Table, axes: &[Axis]) -> usize {
    let begin = offsets.len();
    offsets.resize(begin + size(axes), 0);
    let (list, mut done) = (&mut offsets[begin..], 1);
    for &(id, size) in axes.iter().rev() {
        let stride = stride_of(table, id);
        let (faster, rest) = list[..done * size].split_at_mut(done);
        for (copy, step) in rest.chunks_mut(done).zip(1..) {
            copy.iter_mut().zip(&*faster).for_each(|(to, from)| *to = from + step * stride);
        }
        done *= size;
    }
    begin
}

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn fill_widest<S: Semiring>(walk: &Walk, first_block: usize, cells: &mut [f64]) {
    fill::<S>(walk, first_block, cells);
}

#[inline(always)]
fn fill<S: Semiring>(walk: &Walk, first_block: usize, cells: &mut [f64]) {
    let mut joined = SmallVec::<[f64; 32]>::from_elem(0.0, walk.block);
    let joined = &mut *joined;
    for (result, block) in cells.chunks_mut(walk.block).zip(first_block..) {
        for state in 0..walk.states {
            walk.join::<S>((block, state), if state == 0 { &mut *result } else { &mut *joined });
            if state > 0 {
                S::reduce(result, joined, walk.fastest);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sepset_model::Stream;

    use super::*;
    use crate::engine::{MaxSum, SumProduct};

    /// Some tables over random parts of `axes`, each in an order of its own.
    fn tables(axes: &[Axis], random: &mut Stream, cell: impl Fn(&mut Stream) -> f64) -> Vec<Table> {
        let table = |_| {
            let share = random.unit();
            let mut own: Vec<_> = axes.iter().copied().filter(|_| random.chance(share)).collect();
            if random.chance(0.3) {
                own.sort_by_cached_key(|_| random.bits());
            }
            Table::new(own.clone(), (0..size(&own)).map(|_| cell(random)).collect())
        };
        (0..4).map(table).collect()
    }

    fn axes(most_cells: usize, random: &mut Stream) -> Vec<Axis> {
        let (mut axes, widest) = (vec![], 2 + random.below(10));
        while size(&axes) * widest <= most_cells {
            axes.push((Var(axes.len() as u32), widest - random.below(2)));
        }
        axes
    }

    fn one_by_one<S: Semiring>(tables: &[Table], kept: &[Axis], gone: &[Axis]) -> Vec<f64> {
        let mut positions = vec![0; kept.len() + gone.len()];
        let mut joined = |mut index: usize| {
            for &(Var(id), size) in kept.iter().chain(gone).rev() {
                (positions[id as usize], index) = (index % size, index / size);
            }
            tables
                .iter()
                .map(|table| table.at(|id| positions[id.0 as usize]))
                .fold(S::UNIT, S::join)
        };
        let states = size(gone);
        let reduce = |a, b| {
            let mut result = [a];
            S::reduce(&mut result, &[b], 1);
            result[0]
        };
        let cell = |i| (i * states..(i + 1) * states).map(&mut joined).reduce(reduce).unwrap();
        (0..size(kept)).map(cell).collect()
    }

    #[test]
    fn agrees_with_working_cell_by_cell() {
        for seed in 0..60 {
            let random = &mut Stream::new(seed);
            // The first is large enough for threads. Small integers add up exactly in any order.
            let axes = axes(if seed == 0 { 3_000_000 } else { 20_000 }, random);
            let (gone, kept) = axes.split_at((seed as usize + 1) % 3);
            let tables = tables(&axes, random, |random| random.below(9) as f64);
            assert_eq!(
                contract::<MaxSum>(&tables, kept, gone).cells(),
                one_by_one::<MaxSum>(&tables, kept, gone)
            );
            if seed > 0 {
                let expected = one_by_one::<SumProduct>(&tables, kept, gone);
                assert_eq!(contract::<SumProduct>(&tables, kept, gone).cells(), expected);
            }
        }
    }

    #[test]
    fn the_widest_vectors_give_the_bits_of_the_plainest() {
        for seed in 0..40 {
            let random = &mut Stream::new(seed);
            let axes = axes(20_000, random);
            let odd = [0.0, -0.0, f64::NEG_INFINITY];
            let tables =
                tables(&axes, random, |r| odd.get(r.below(9)).copied().unwrap_or(r.unit() - 0.5));
            let (outer, inner) = axes[1..].split_at(first_inner(&axes[1..]));
            let walk = Walk::new(&tables, outer, inner, &axes[..1]);
            let [plain, widest] = [fill::<MaxSum>, fill_widest::<MaxSum>].map(|fill| {
                let mut cells = vec![0.0; size(&axes[1..])];
                fill(&walk, 0, &mut cells);
                cells.into_iter().map(f64::to_bits).collect::<Vec<_>>()
            });
            assert_eq!(plain, widest, "seed {seed}");
        }
    }
}
