//! Tables in which each cell is a Pareto front: the partial designs that may still be needed.
//!
//! A point is dropped once `top` others use no more and are worth no less. Without a limit every
//! point uses nothing, and a front is a list of the best.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytesize::ByteSize;
use sepset_api::engine::{Algebra, Axes, Axis, Factor, cells};
use sepset_api::{Failure, Table, Var, Variable};

use super::Positions;
use super::cells::{Cells, Origin};
use crate::limit::SharedLimit;

/// The most pairs of points that one agent tries: some tens of seconds of work.
const MOST_PAIRS: u64 = 1 << 32;

/// Points travel as three numbers each, in tables of so many cells. A link's variables have fixed
/// sizes, so a long front takes several such tables.
const PAGE: usize = 3 * 32;

/// What one partial design uses and is worth.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub used: f64,
    /// A sum and what rounding took from it, which keeps a small cost beside a vast one.
    pub utility: [f64; 2],
    /// Its place in each of the two fronts that were joined to make it, or a state and its place.
    from: [u32; 2],
}

impl Point {
    /// A point that uses nothing, unless the utility is that of an illegal cell.
    pub fn worth(utility: f64) -> Option<Self> {
        utility.is_finite().then_some(Self { utility: [utility, 0.0], ..Self::default() })
    }

    /// A point that uses nothing, and is worth the sum of some utilities.
    pub fn sum(utilities: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let add = |sum: Self, utility| sum.plus(&Self { utility, ..Self::default() }, [0; 2]);
        utilities.into_iter().fold(Self::default(), add)
    }

    pub fn best_first(&self, other: &Self) -> Ordering {
        other.is_better(self).cmp(&self.is_better(other))
    }

    #[inline]
    fn is_better(&self, other: &Self) -> bool {
        let ([a, a_low], [b, b_low]) = (self.utility, other.utility);
        a > b || a == b && a_low > b_low
    }

    #[inline]
    fn plus(&self, other: &Self, from: [u32; 2]) -> Self {
        let ([a, a_low], [b, b_low]) = (self.utility, other.utility);
        // Knuth's two-sum gives the rounding error of `a + b` exactly.
        let sum = a + b;
        let part = sum - a;
        let low = (a - (sum - part)) + (b - part) + (a_low + b_low);
        let high = sum + low;
        Self { used: self.used + other.used, utility: [high, low - (high - sum)], from }
    }
}

/// A front for each configuration of some variables. Clones share them.
#[derive(Clone)]
pub struct FrontTable(Arc<Content>);

struct Content {
    axes: Axes,
    points: Vec<Point>,
    /// Where each cell's points end.
    ends: Vec<usize>,
}

impl Factor for FrontTable {
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.0.axes.iter().copied()
    }
}

impl FrontTable {
    fn of(table: &Table, point: impl Fn(f64) -> Option<Point>) -> Self {
        let (mut points, mut ends) = (vec![], Vec::with_capacity(table.cells().len()));
        for &cell in table.cells() {
            points.extend(point(cell));
            ends.push(points.len());
        }
        Self(Arc::new(Content { axes: table.axes().collect(), points, ends }))
    }

    fn cell(&self, index: usize) -> &[Point] {
        let Content { points, ends, .. } = &*self.0;
        &points[index.checked_sub(1).map_or(0, |last| ends[last])..ends[index]]
    }
}

/// Which totals are the easier to fit within the limit.
#[derive(Clone, Copy, PartialEq)]
enum Easier {
    Less,
    More,
    /// It has a `min` and a `max`, so only points that use the same can be compared.
    Neither,
}

/// The algebra of [`FrontTable`]s.
pub struct Fronts {
    top: usize,
    easier: Easier,
    has_limit: bool,
    /// The variable of the links that numbers the cells of a page.
    page_axis: Var,
    memory: u64,
    /// The bytes that it has taken, and the pairs of points that it has tried.
    taken: u64,
    pairs: u64,
    /// Room for merging, and the best of the points that were kept, in order.
    spare: Vec<Point>,
    leaders: Vec<Point>,
}

impl Fronts {
    /// The bytes that a cell with one point takes.
    pub const CELL: usize = size_of::<Point>() + size_of::<usize>();

    pub fn new(top: usize, limit: Option<&SharedLimit>, page_axis: Var, memory: u64) -> Self {
        let easier = match limit.map(|limit| (&limit.min, &limit.max)) {
            Some((Some(_), Some(_))) => Easier::Neither,
            Some((Some(_), None)) => Easier::More,
            _ => Easier::Less,
        };
        let (spare, leaders, taken, pairs) = Default::default();
        let has_limit = limit.is_some();
        Self { top, easier, has_limit, page_axis, memory, taken, pairs, spare, leaders }
    }

    /// The variable that links need in order to carry fronts. It is named after the limit.
    pub fn variable(id: Var, limit: Option<&SharedLimit>) -> Variable {
        let name = limit.map_or("rank", |limit| &limit.name);
        Variable::integer(id, format!("({name})"), 0..=PAGE as i32 - 1)
    }

    fn is_full(&self) -> bool {
        self.taken > self.memory || self.pairs > MOST_PAIRS
    }

    /// Merges `more` into `front`, both in order of use, and drops what is dominated.
    fn merge(&mut self, front: &mut Vec<Point>, more: impl Iterator<Item = Point>) {
        let Self { top, easier, spare: old, leaders, .. } = self;
        std::mem::swap(front, old);
        front.clear();
        let (top, easier) = (*top, *easier);
        if !self.has_limit {
            return merge_best(old, more, top, front);
        }
        leaders.clear();
        let mut offer = |point: Point| {
            if easier == Easier::Neither && front.last().is_some_and(|last| last.used != point.used)
            {
                leaders.clear();
            }
            if leaders.len() == top {
                if !point.is_better(&leaders[top - 1]) {
                    return;
                }
                leaders.pop();
            }
            leaders.insert(leaders.partition_point(|leader| !point.is_better(leader)), point);
            front.push(point);
        };
        let comes_before = |a: &Point, b: &Point| match a.used == b.used {
            true => a.is_better(b),
            false => (a.used < b.used) != (easier == Easier::More),
        };
        let mut next = 0;
        for point in more {
            while old.get(next).is_some_and(|old| !comes_before(&point, old)) {
                offer(old[next]);
                next += 1;
            }
            offer(point);
        }
        old[next..].iter().copied().for_each(offer);
    }

    /// Sets `joined` to the front of all sums of a point of `first` and a point of `second`.
    fn join(&mut self, first: &[Point], second: &[Point], joined: &mut Vec<Point>) {
        joined.clear();
        let is_swapped = first.len() > second.len();
        let (few, many) = if is_swapped { (second, first) } else { (first, second) };
        for (point, i) in few.iter().zip(0..) {
            // In a list of the best, the sum of points i and j has (i + 1)(j + 1) − 1 before it.
            let most = if self.has_limit { many.len() } else { self.top / (i as usize + 1) };
            let from = |j| if is_swapped { [j, i] } else { [i, j] };
            let sums = many.iter().zip(0..).take(most).map(|(other, j)| point.plus(other, from(j)));
            if few.len() == 1 {
                return joined.extend(sums);
            }
            self.merge(joined, sums);
            self.pairs += (joined.len() + many.len().min(most)) as u64;
            // A front that outgrows the memory on the way is as bad as one that ends up too large.
            if size_of_val(&joined[..]) as u64 > self.memory {
                self.taken = u64::MAX;
            }
            if self.is_full() {
                return;
            }
        }
    }

    /// Sets `stages[i]` to the join of the first i of some cells.
    fn join_all<'a>(
        &mut self,
        cells: impl Iterator<Item = &'a [Point]>,
        stages: &mut [Vec<Point>],
    ) {
        for (i, cell) in cells.enumerate() {
            let (done, rest) = stages.split_at_mut(i + 1);
            self.join(&done[i], cell, &mut rest[0]);
        }
    }

    /// Adds to a cell's front the last of the `stages` of one state.
    fn add_state(&mut self, front: &mut Vec<Point>, stages: &[Vec<Point>], state: usize) {
        let joined = stages.last().expect("there is a first stage").iter().zip(0..);
        self.merge(front, joined.map(|(point, i)| Point { from: [state as u32, i], ..*point }));
    }
}

/// Fills the empty `merged` with the `top` best of two lists that each have their best first.
/// In a tie, a point of `old` goes first.
fn merge_best(
    mut old: &[Point],
    more: impl Iterator<Item = Point>,
    top: usize,
    merged: &mut Vec<Point>,
) {
    for point in more {
        while let [first, rest @ ..] = old
            && merged.len() < top
            && !point.is_better(first)
        {
            merged.push(*first);
            old = rest;
        }
        if merged.len() == top {
            return;
        }
        merged.push(point);
    }
    merged.extend(old.iter().take(top - merged.len()));
}

/// The stages of a join of so many factors. The first is the join of none.
fn stages(factors: usize) -> Vec<Vec<Point>> {
    let mut stages = vec![vec![]; factors + 1];
    stages[0].push(Point::default());
    stages
}

/// How far apart a factor's cells are along one variable.
fn stride(factor: &FrontTable, variable: Var) -> usize {
    factor.axes().fold(0, |stride, (id, size)| stride * size + usize::from(id == variable))
}

impl Algebra for Fronts {
    type Factor = FrontTable;

    /// Once it is full, it makes tables with no cells. [`Cells::check`] then fails.
    fn contract(&mut self, factors: &[FrontTable], kept: &[Axis], gone: &[Axis]) -> FrontTable {
        let [count, states] = [kept, gone].map(|axes| cells(axes.iter().copied()) as usize);
        self.taken = self.taken.saturating_add(count.saturating_mul(size_of::<usize>()) as u64);
        let axes: Vec<_> = kept.iter().chain(gone).copied().collect();
        let strides = |&(id, _): &Axis| factors.iter().map(|factor| stride(factor, id)).collect();
        let strides: Vec<Vec<_>> = axes.iter().map(strides).collect();
        let (mut positions, mut indices) = (vec![0; axes.len()], vec![0; factors.len()]);
        let (mut stages, mut front, mut points, mut ends) =
            (stages(factors.len()), vec![], vec![], vec![]);
        while ends.len() < count && !self.is_full() {
            front.clear();
            for state in 0..states {
                let cells = factors.iter().zip(&indices).map(|(factor, &index)| factor.cell(index));
                self.join_all(cells, &mut stages);
                self.add_state(&mut front, &stages, state);
                for (axis, &(_, size)) in axes.iter().enumerate().rev() {
                    let moves = indices.iter_mut().zip(&strides[axis]);
                    positions[axis] = (positions[axis] + 1) % size;
                    if positions[axis] > 0 {
                        moves.for_each(|(index, stride)| *index += stride);
                        break;
                    }
                    moves.for_each(|(index, stride)| *index -= stride * (size - 1));
                }
            }
            self.taken = self.taken.saturating_add(size_of_val(&front[..]) as u64);
            points.extend_from_slice(&front);
            ends.push(points.len());
        }
        points.shrink_to_fit();
        FrontTable(Arc::new(Content { axes: kept.into(), points, ends }))
    }

    fn reconcile(&mut self, _: Vec<FrontTable>) -> Vec<FrontTable> {
        panic!("fronts are exact, so their buckets must not be capped")
    }
}

impl Cells for Fronts {
    fn utilities(&self, table: Table) -> FrontTable {
        FrontTable::of(&table, Point::worth)
    }

    fn uses(&self, table: Table) -> FrontTable {
        FrontTable::of(&table, |used| Some(Point { used, ..Point::default() }))
    }

    fn points(factor: &FrontTable, cell: usize) -> Vec<Point> {
        factor.cell(cell).to_vec()
    }

    /// Works the one cell out again, which costs less than keeping every stage of every cell.
    fn origins(
        &mut self,
        factors: &[FrontTable],
        gone: Option<Axis>,
        positions: &Positions,
        points: &[usize],
    ) -> Vec<Origin> {
        // It had room for this work once, and must not be cut short now.
        let pairs = std::mem::take(&mut self.pairs);
        let (mut positions, mut front, mut by_state) = (positions.clone(), vec![], BTreeMap::new());
        for state in 0..gone.map_or(1, |(_, size)| size) {
            gone.iter().for_each(|&(id, _)| positions.set(id, state));
            let mut stages = stages(factors.len());
            self.join_all(factors.iter().map(|f| f.cell(positions.cell(f.axes()))), &mut stages);
            self.add_state(&mut front, &stages, state);
            by_state.insert(state, stages);
        }
        self.pairs = pairs;
        let origin = |&point: &usize| {
            let [state, mut at] = front[point].from.map(|number| number as usize);
            let mut parts = vec![0; factors.len()];
            for (part, stage) in parts.iter_mut().zip(&by_state[&state][1..]).rev() {
                [at, *part] = stage[at].from.map(|number| number as usize);
            }
            (state, parts)
        };
        points.iter().map(origin).collect()
    }

    fn keep_one(&mut self) {
        self.top = 1;
    }

    fn check(&self) -> Result<(), Failure> {
        let cause = match self.taken > self.memory {
            true => format!("need more than its {} of --memory", ByteSize(self.memory)),
            false => format!("take more than {MOST_PAIRS} steps to combine"),
        };
        let remedy = match self.has_limit {
            true => "give the uses fewer digits, or meet the limit with --approximate",
            false => "ask for fewer designs, or raise --memory",
        };
        match self.is_full() {
            true => Err(Failure::new(format!("the totals that it must keep {cause}: {remedy}"))),
            false => Ok(()),
        }
    }

    /// The number of points in each cell goes first, and then the pages of points.
    fn encode(&self, factors: Vec<FrontTable>) -> Vec<Table> {
        let counts = |factor: &FrontTable| {
            let cells = (0..factor.0.ends.len()).map(|cell| factor.cell(cell).len() as f64);
            Table::new(factor.axes(), cells.collect())
        };
        let mut tables: Vec<_> = factors.iter().map(counts).collect();
        let mut points = factors.iter().flat_map(|factor| &factor.0.points).peekable();
        while points.peek().is_some() {
            let mut page = vec![0.0; PAGE];
            for (numbers, point) in page.as_chunks_mut().0.iter_mut().zip(&mut points) {
                *numbers = [point.used, point.utility[0], point.utility[1]];
            }
            tables.push(Table::new([(self.page_axis, PAGE)], page));
        }
        tables
    }

    fn decode(&mut self, tables: &[Table]) -> Option<Vec<FrontTable>> {
        let is_count = |table: &&Table| !table.scope().contains(&self.page_axis);
        let (counts, pages) = tables.split_at(tables.iter().take_while(is_count).count());
        if pages.iter().map(Table::cell_kinds).any(|kinds| kinds.illegal || kinds.invalid) {
            return None;
        }
        let most = pages.len() * PAGE / 3;
        self.taken = self.taken.saturating_add((most * size_of::<Point>()) as u64);
        let point =
            |&[used, high, low]: &[f64; 3]| Point { used, utility: [high, low], from: [0; 2] };
        let mut rest = pages.iter().flat_map(|page| page.cells().as_chunks().0).map(point);
        let factor = |table: &Table| {
            let add = |end: &mut usize, &count: &f64| {
                *end = end.saturating_add(count as usize);
                Some(*end)
            };
            let ends: Vec<_> = table.cells().iter().scan(0, add).collect();
            let count = ends.last().copied().unwrap_or(0);
            let mut points = Vec::with_capacity(count.min(most));
            points.extend(rest.by_ref().take(count));
            let content = Content { axes: table.axes().collect(), points, ends };
            (content.points.len() == count).then(|| FrontTable(Arc::new(content)))
        };
        counts.iter().map(factor).collect()
    }
}

#[cfg(test)]
mod tests {
    use sepset_api::Stream;

    use super::*;

    /// The best 7 of each cell, for a sum of random tables with many ties and some illegal cells.
    fn contracted(fronts: &mut Fronts, seed: u64) -> FrontTable {
        let (random, [kept, a, b]) = (&mut Stream::new(seed), [0, 1, 2].map(|id| (Var(id), 6)));
        let mut cell = |_| [f64::NEG_INFINITY, 0.0, 0.1, 0.2, 0.3][random.below(5)];
        let tables = [[kept, a], [a, b], [kept, b]]
            .map(|axes| fronts.utilities(Table::new(axes, (0..36).map(&mut cell).collect())));
        let list = fronts.contract(&tables, &[kept, a], &[b]);
        fronts.contract(&[list.clone(), list], &[kept], &[a])
    }

    fn fronts(limit: Option<&SharedLimit>) -> Fronts {
        Fronts::new(7, limit, Var(9), u64::MAX)
    }

    #[test]
    fn lists_of_the_best_are_the_fronts_of_a_limit_that_nobody_uses() {
        let limit = SharedLimit { name: "mass".into(), size: 1, min: None, max: Some(vec![1.0]) };
        for seed in 0..50 {
            let [lists, general] = [None, Some(&limit)].map(|limit| {
                let Content { points, ends, .. } = &*contracted(&mut fronts(limit), seed).0;
                (Vec::from_iter(points.iter().map(|p| (p.utility, p.from))), ends.clone())
            });
            assert_eq!(lists, general, "seed {seed}");
        }
    }

    #[test]
    fn a_message_is_read_back_unless_it_lacks_a_page() {
        let fronts = &mut fronts(None);
        let factors = [0, 1].map(|seed| contracted(fronts, seed));
        let message = fronts.encode(factors.into());
        assert!(message.len() > 3, "the points fill several pages");
        let decoded = fronts.decode(&message).unwrap();
        assert_eq!(fronts.encode(decoded), message);
        assert!(fronts.decode(&message[..message.len() - 1]).is_none());
    }
}
