//! Drawing one variable in every replica: the loop in which annealing spends its time.
//!
//! A table is stored once for each of its variables, with that variable's values side by side, so
//! a replica's costs are a sum of short vectors. The value with the least cost after Gumbel noise
//! is a draw with weight exp(−cost / T), and takes no exponential. Every lane does the same
//! operations whatever the width of the vectors, so all machines draw the same values.

use std::borrow::Cow;
use std::sync::LazyLock;

use multiversion::multiversion;
use sepset_api::{Column, Stream, Table};
use smallvec::SmallVec;

use crate::methods::search::routes::{Route, Slot, slot_of};
use crate::methods::search::scale::Scale;

/// The cost of a value that is illegal by itself, and that of a lane with no value.
const NEVER: f32 = 1e30;
const PADDING: f32 = 1e34;

/// The two lengths of vector. A variable with more values takes several of the longer.
const SHORT: usize = 4;
const LONG: usize = 16;

/// How many numbers of noise there are to start from.
const POOL: usize = 1 << 14;

/// Quantiles of the Gumbel distribution in random order, each taken from the greatest.
static NOISE: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let quantile = |i: usize| -libm::log(-libm::log((i as f64 + 0.5) / POOL as f64));
    let (greatest, random) = (quantile(POOL - 1), &mut Stream::new(0));
    let mut noise: Vec<_> = (0..POOL).map(|i| (greatest - quantile(i)) as f32).collect();
    (1..POOL).rev().for_each(|i| noise.swap(i, random.below(i + 1)));
    noise.extend_from_within(..LONG);
    noise
});

pub struct Sampler {
    variables: Vec<Conditional>,
    /// The [energies](Scale::energy) of all terms, end to end.
    energies: Vec<f32>,
    has_constraints: bool,
}

/// The costs of one variable's values, given those of the others.
struct Conditional {
    size: usize,
    /// The cost that each lane starts from.
    lanes: Vec<f32>,
    /// Those over one other variable come first.
    terms: Vec<Term>,
}

/// One table, as a row of lanes for each configuration of its other variables.
struct Term {
    cells: std::ops::Range<usize>,
    /// The other variables and their sizes, slowest first.
    others: SmallVec<[(Slot, usize); 1]>,
}

/// The cost of an energy, given the price of breaking a constraint.
#[inline]
pub fn priced(energy: f32, price: f32) -> f32 {
    if energy < 0.0 { -energy * price } else { energy }
}

impl Sampler {
    /// How many lanes a variable with so many values takes.
    pub fn lanes(size: usize) -> usize {
        if size <= SHORT { SHORT } else { size.next_multiple_of(LONG) }
    }

    /// A sampler that counts `tables[slot]` for each variable. All their variables need routes.
    pub fn new(routes: &[Route], tables: &[Vec<Table>], scale: &Scale) -> Self {
        let mut energies = vec![];
        let mut conditional = |(route, tables): (&Route, &Vec<Table>)| {
            let (size, width) = (route.size, Self::lanes(route.size));
            let mut lanes = vec![PADDING; width];
            lanes[..size].fill(0.0);
            let mut terms = Vec::with_capacity(tables.len());
            for table in tables {
                let faster = table.axes().rev().take_while(|&(id, _)| id != route.variable);
                let stride: usize = faster.map(|(_, size)| size).product();
                let start = energies.len();
                for block in table.cells().chunks(stride * size) {
                    for first in 0..stride {
                        let row = block[first..].iter().step_by(stride);
                        energies.extend(row.map(|&cell| scale.energy(cell)));
                        energies.extend(std::iter::repeat_n(0.0, width - size));
                    }
                }
                if table.scope().len() == 1 {
                    let illegal = lanes.iter_mut().zip(table.cells()).filter(|x| x.1.is_infinite());
                    illegal.for_each(|(lane, _)| *lane = NEVER);
                }
                let others = table.axes().filter(|&(id, _)| id != route.variable);
                let others = others.map(|(id, n)| (slot_of(routes, id).expect("it has one"), n));
                terms.push(Term { cells: start..energies.len(), others: others.collect() });
            }
            terms.sort_by_key(|term| term.others.len() != 1);
            Conditional { size, lanes, terms }
        };
        let variables = routes.iter().zip(tables).map(&mut conditional).collect();
        Self { variables, has_constraints: energies.iter().any(|&energy| energy < 0.0), energies }
    }

    /// The cells for [`draw`](Self::draw) and [`utilities`](Self::utilities), at one price.
    pub fn priced(&self, price: f64) -> Cow<'_, [f32]> {
        match self.has_constraints {
            true => self.energies.iter().map(|&energy| priced(energy, price as f32)).collect(),
            false => Cow::Borrowed(&self.energies),
        }
    }

    /// A new value in each replica. `told` has the [`utilities`](Self::utilities) of other agents.
    pub fn draw(
        &self,
        slot: Slot,
        cells: &[f32],
        replicas: &[Column],
        told: &[Table],
        temperature: f64,
        random: &mut Stream,
    ) -> Column {
        let job = Job { variable: &self.variables[slot], cells, replicas, told };
        let mut column = vec![0; replicas[slot].len()];
        let noise = (temperature as f32, random.below(POOL));
        match job.variable.lanes.len() {
            SHORT => draw::<SHORT>(&job, noise, &mut column),
            _ => draw::<LONG>(&job, noise, &mut column),
        }
        column.into()
    }

    /// What each value is worth in each replica, to this agent and to those that `told` it.
    pub fn utilities(
        &self,
        slot: Slot,
        cells: &[f32],
        replicas: &[Column],
        told: &[Table],
    ) -> Vec<f64> {
        let job = Job { variable: &self.variables[slot], cells, replicas, told };
        let Conditional { size, lanes, .. } = job.variable;
        let mut costs = lanes.repeat(replicas[slot].len());
        match lanes.len() {
            SHORT => add_costs::<SHORT>(&job, &mut costs),
            _ => add_costs::<LONG>(&job, &mut costs),
        }
        let mut utilities = Vec::with_capacity(size * replicas[slot].len());
        for row in costs.chunks_exact(lanes.len()) {
            utilities.extend(row[..*size].iter().map(|&cost| -f64::from(cost)));
        }
        utilities
    }
}

struct Job<'a> {
    variable: &'a Conditional,
    cells: &'a [f32],
    replicas: &'a [Column],
    told: &'a [Table],
}

impl Job<'_> {
    /// Adds to `costs`, which has the variable's lanes for each replica from `first` on.
    #[inline(always)]
    fn add<const L: usize>(&self, first: usize, costs: &mut [f32]) {
        let Conditional { size, lanes, terms } = self.variable;
        let (vectors, count) = (lanes.len() / L, costs.len() / lanes.len());
        let rows_of = |term: &Term| self.cells[term.cells.clone()].as_chunks::<L>().0;
        let column = |slot: Slot| &self.replicas[slot][first..][..count];
        let (sums, _) = costs.as_chunks_mut::<L>();
        // The usual terms are taken two at a time, which halves the loads and stores of the sums.
        let usual = if vectors == 1 { terms.partition_point(|t| t.others.len() == 1) } else { 0 };
        let (pairs, _) = terms[..usual].as_chunks::<2>();
        for [one, other] in pairs {
            let (ones, others) = (rows_of(one), rows_of(other));
            let values = column(one.others[0].0).iter().zip(column(other.others[0].0));
            for (sum, (&x, &y)) in sums.iter_mut().zip(values) {
                *sum = add(*sum, add(ones[usize::from(x)], others[usize::from(y)]));
            }
        }
        for term in &terms[2 * pairs.len()..] {
            let (rows, others) = (rows_of(term), &term.others);
            let mut contexts = [0; BLOCK];
            for &(other, size) in others {
                for (context, &x) in contexts.iter_mut().zip(column(other)) {
                    *context = *context * size + usize::from(x);
                }
            }
            for (sums, context) in sums.chunks_exact_mut(vectors).zip(contexts) {
                for (sum, row) in sums.iter_mut().zip(&rows[context * vectors..]) {
                    *sum = add(*sum, *row);
                }
            }
        }
        for table in self.told {
            let rows = table.cells()[first * size..].chunks_exact(*size);
            for (costs, utilities) in costs.chunks_exact_mut(lanes.len()).zip(rows) {
                for (cost, &utility) in costs.iter_mut().zip(utilities) {
                    *cost += (-utility as f32).clamp(0.0, NEVER);
                }
            }
        }
    }
}

/// `array::from_fn` would do, but it is not always inlined, and then not vectorised.
#[inline(always)]
fn add<const L: usize>(mut a: [f32; L], b: [f32; L]) -> [f32; L] {
    for lane in 0..L {
        a[lane] += b[lane];
    }
    a
}

/// How many replicas are dealt with at once, so that their costs stay in the first-level cache.
const BLOCK: usize = 128;

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn add_costs<const L: usize>(job: &Job, costs: &mut [f32]) {
    for (block, costs) in costs.chunks_mut(BLOCK * job.variable.lanes.len()).enumerate() {
        job.add::<L>(block * BLOCK, costs);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn draw<const L: usize>(job: &Job, (temperature, mut at): (f32, usize), column: &mut [u16]) {
    let (lanes, noise) = (job.variable.lanes.as_chunks::<L>().0, &NOISE[..POOL + LONG]);
    let mut buffer = vec![0.0; BLOCK.min(column.len()) * lanes.len() * L];
    for (block, values) in column.chunks_mut(BLOCK).enumerate() {
        let costs = &mut buffer[..values.len() * lanes.len() * L];
        for (costs, start) in costs.as_chunks_mut::<L>().0.iter_mut().zip(lanes.iter().cycle()) {
            let noise = &noise[at % POOL..][..L];
            let mut scaled = [temperature; L];
            for lane in 0..L {
                scaled[lane] *= noise[lane];
            }
            *costs = add(*start, scaled);
            at += L;
        }
        job.add::<L>(block * BLOCK, costs);
        for (value, costs) in values.iter_mut().zip(costs.as_chunks::<L>().0.chunks(lanes.len())) {
            let mut best = (u32::MAX, 0);
            for (vector, costs) in costs.iter().enumerate() {
                // No cost is negative, so their bits sort as they do. The last bits name the lane.
                let mut least = u32::MAX;
                for (lane, cost) in costs.iter().enumerate() {
                    least = least.min(cost.to_bits() & !(L as u32 - 1) | lane as u32);
                }
                best = if least < best.0 { (least, vector) } else { best };
            }
            *value = (best.1 * L + best.0 as usize % L) as u16;
        }
    }
}
