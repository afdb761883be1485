//! Bucket elimination inside one agent, with mini-buckets where a table would be too large.

use std::cmp::Reverse;

use sepset_model::{Failure, Var};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::order::{self, Turn};
use super::{Algebra, Axes, Axis, Factor, cells};

/// How an agent eliminates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strategy {
    /// The variables, first to go first. Unless it has all that must go, an order is searched for.
    pub order: Vec<Var>,
    /// The most cells in a table that it makes. Larger buckets are split, which gives a bound.
    pub max_cells: Option<u64>,
    /// Whether it looks at its numbers first. It then fails if their sum could overflow, and keeps
    /// [limbs](super::exact) if a plain sum would lose detail.
    #[serde(default)]
    pub check_numbers: bool,
    /// The most bytes for its tables, if nobody has sized them before. Past that it fails.
    #[serde(default)]
    pub memory: Option<u64>,
}

/// The factors from which each variable was eliminated: the private way back to its value.
#[derive(Debug)]
pub struct Buckets<F>(Vec<Bucket<F>>);

#[derive(Debug)]
struct Bucket<F> {
    axis: Axis,
    factors: Vec<F>,
    /// If it was split, where each mini-bucket begins in `factors`.
    starts: Vec<usize>,
}

impl<F> Default for Buckets<F> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<F: Factor> Buckets<F> {
    /// Each variable with its factors, in the order of elimination.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Axis, &[F])> {
        self.0.iter().map(|bucket| (bucket.axis, &*bucket.factors))
    }

    /// As [`Buckets::iter`], with the factors in the groups that were maximised together.
    pub(super) fn mini_buckets(&self) -> impl Iterator<Item = (Axis, Vec<&[F]>)> {
        self.0.iter().map(|Bucket { axis, factors, starts }| {
            let later = starts.iter().copied().skip(1);
            let ranges = [0].into_iter().chain(later.clone()).zip(later.chain([factors.len()]));
            (*axis, ranges.map(|(start, end)| &factors[start..end]).collect())
        })
    }

    /// Forgets them all.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Eliminates from `factors` every variable but those to `keep`.
    ///
    /// What is left is not joined, except that a factor is taken into one that has all its axes.
    pub fn eliminate<A: Algebra<Factor = F>>(
        &mut self,
        algebra: &mut A,
        factors: &mut Vec<F>,
        keep: impl Fn(Var) -> bool,
        strategy: &Strategy,
    ) -> Result<(), Failure> {
        let ranks = Ranks::new(factors, keep, &strategy.order)?;
        let cap = strategy.max_cells.map_or(f64::INFINITY, |cap| cap as f64);
        let done = self.0.len();
        self.0.reserve_exact(ranks.going);
        let empty = |&axis| Bucket { axis, factors: Vec::new(), starts: Vec::new() };
        self.0.extend(ranks.axes[..ranks.going].iter().map(empty));
        let buckets = &mut self.0[done..];
        let first = |factor: &F| factor.axes().map(|(id, _)| ranks.of(id)).min();
        let going = |factor: &F| first(factor).filter(|&rank| rank < ranks.going);
        if factors.iter().all(|factor| going(factor) == Some(0)) && ranks.going > 0 {
            // An agent with one variable has one bucket, which can take the list as it is.
            std::mem::swap(&mut buckets[0].factors, factors);
        }
        for factor in factors.extract_if(.., |factor| going(factor).is_some()) {
            buckets[going(&factor).expect("it was picked for that")].factors.push(factor);
        }
        factors.reserve_exact(1);
        for turn in 0..buckets.len() {
            let (Bucket { axis, factors: bucket, starts }, later) =
                buckets[turn..].split_first_mut().expect("in range");
            let mut pass_on = |made: F| match going(&made) {
                Some(rank) => later[rank - turn - 1].factors.push(made),
                None => factors.push(made),
            };
            let axes = ranks.union(bucket.iter());
            if cells(axes[1..].iter().copied()) <= cap {
                pass_on(algebra.contract(bucket, &axes[1..], &[*axis]));
                continue;
            }
            let mut parts = split(std::mem::take(bucket), &ranks, cap);
            overlap(&mut parts, &axes[1..], &ranks, cap);
            reconcile(algebra, &mut parts, cap);
            for Part { axes, factors } in parts {
                pass_on(algebra.contract(&factors, &axes[1..], &[*axis]));
                starts.push(bucket.len());
                bucket.extend(factors);
            }
        }
        absorb(algebra, factors, &ranks);
        Ok(())
    }
}

/// The variables of some factors, in the order in which they go. Those that stay come last.
///
/// New tables have their axes in this order, so the next to go is the slowest, and the cells that
/// meet in the kernel lie side by side.
struct Ranks {
    axes: SmallVec<[Axis; 8]>,
    going: usize,
    /// Each variable with its place in `axes`, in the order of their numbers.
    index: SmallVec<[(Var, u32); 8]>,
}

impl Ranks {
    fn new<F: Factor>(
        factors: &[F],
        keep: impl Fn(Var) -> bool,
        given: &[Var],
    ) -> Result<Self, Failure> {
        const UNLISTED: usize = usize::MAX;
        let mut axes: SmallVec<[Axis; 8]> = factors.iter().flat_map(F::axes).collect();
        axes.sort_unstable();
        axes.dedup();
        let twice = axes.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| &pair[0]);
        if let Some((Var(id), _)) = twice.or(axes.iter().find(|axis| axis.1 == 0)) {
            return Err(Failure::new(format_args!("variable {id} lacks one size in all tables")));
        }
        let find = |id: Var| axes.binary_search_by_key(&id, |axis| axis.0);
        // For each variable: whether it stays, its turn, and its place in `axes`.
        let mut turns: SmallVec<[(bool, usize, usize); 8]> =
            axes.iter().enumerate().map(|(i, axis)| (keep(axis.0), UNLISTED, i)).collect();
        for (turn, i) in given.iter().filter_map(|&id| find(id).ok()).enumerate() {
            turns[i].1 = turn;
        }
        let going = turns.iter().filter(|(stays, ..)| !stays).count();
        if going > 1 && turns.iter().any(|&(stays, turn, _)| !stays && turn == UNLISTED) {
            let when = |&(stays, _, i): &(bool, usize, usize)| {
                (axes[i].1, if stays { Turn::Never } else { Turn::Any })
            };
            let scopes = factors.iter().map(|f| f.axes().filter_map(|(id, _)| find(id).ok()));
            let found = order::search(turns.iter().map(when), scopes);
            found.into_iter().enumerate().for_each(|(turn, i)| turns[i].1 = turn);
        }
        turns.sort_unstable();
        let mut index: SmallVec<[_; 8]> = axes.iter().map(|axis| (axis.0, 0)).collect();
        turns.iter().zip(0..).for_each(|(&(.., i), rank)| index[i].1 = rank);
        Ok(Self { axes: turns.iter().map(|&(.., i)| axes[i]).collect(), going, index })
    }

    #[inline]
    fn of(&self, variable: Var) -> usize {
        self.index[self.index.partition_point(|&(id, _)| id < variable)].1 as usize
    }

    /// The axes of the factors' join.
    fn union<'a, F: Factor + 'a>(&self, factors: impl Iterator<Item = &'a F>) -> Axes {
        let mut ranks: SmallVec<[usize; 32]> =
            factors.flat_map(F::axes).map(|(id, _)| self.of(id)).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks.iter().map(|&rank| self.axes[rank]).collect()
    }
}

/// Some factors, and the axes of their join.
struct Part<F> {
    axes: Axes,
    factors: Vec<F>,
}

fn largest_first<F: Factor>(factors: &mut [F]) {
    factors.sort_by_key(|factor| Reverse(cells(factor.axes()).to_bits()));
}

/// Deals a bucket's factors, largest first, each to the mini-bucket that it enlarges least.
fn split<F: Factor>(mut factors: Vec<F>, ranks: &Ranks, cap: f64) -> Vec<Part<F>> {
    /// Looking no further back keeps a bucket of very many factors linear.
    const OPEN: usize = 64;
    largest_first(&mut factors);
    let mut parts: Vec<Part<F>> = Vec::new();
    for factor in factors {
        let growth = |part: &Part<F>| cells(factor.axes().filter(|a| !part.axes.contains(a)));
        let fits = |part: &&mut Part<F>| {
            growth(part) == 1.0 || growth(part) * cells(part.axes[1..].iter().copied()) <= cap
        };
        let closed = parts.len().saturating_sub(OPEN);
        let open = parts[closed..].iter_mut().filter(fits);
        match open.min_by(|a, b| growth(a).total_cmp(&growth(b))) {
            Some(part) => {
                part.axes = ranks.union([&part.axes, &factor.axes().collect()].into_iter());
                part.factors.push(factor);
            }
            None => {
                parts.push(Part { axes: ranks.union([&factor].into_iter()), factors: vec![factor] })
            }
        }
    }
    parts
}

/// Gives mini-buckets that have room some of each other's variables, those that go last first.
///
/// They are then made to agree on these too, which tightens the bound far more than on one.
fn overlap<F: Factor>(parts: &mut [Part<F>], axes: &[Axis], ranks: &Ranks, cap: f64) {
    /// They grow to this share of the cap. Larger tables would split more of the later buckets.
    const SHARE: f64 = 1.0 / 8.0;
    for &axis in axes.iter().rev() {
        let has_room = |part: &Part<F>| {
            part.axes.contains(&axis)
                || cells(part.axes[1..].iter().copied().chain([axis])) <= SHARE * cap
        };
        if parts.iter().all(has_room) {
            for part in &mut *parts {
                part.axes = ranks.union([&part.axes, &Axes::from_slice(&[axis])].into_iter());
            }
        }
    }
}

/// Makes mini-buckets agree on the variables that they share, which tightens the bound.
fn reconcile<A: Algebra>(algebra: &mut A, parts: &mut [Part<A::Factor>], cap: f64) {
    /// A marginal is taken by way of a table of about this size, to keep the kernel's vectors full.
    const STEPPING_STONE: f64 = 1024.0;
    if parts.len() < 2 {
        return;
    }
    let mut shared = parts[0].axes.clone();
    shared.retain(|axis| parts.iter().all(|part| part.axes.contains(axis)));
    while cells(shared.axes()) > cap {
        shared.pop();
    }
    let marginal = |part: &Part<A::Factor>| {
        let mut gone: Axes = part.axes.axes().filter(|axis| !shared.contains(axis)).collect();
        let (mut later, mut size) = (Axes::new(), cells(shared.axes()));
        while gone.last().is_some_and(|axis| size * axis.1 as f64 <= cap.min(STEPPING_STONE)) {
            later.insert(0, gone.pop().expect("it has a last"));
            size *= later[0].1 as f64;
        }
        let kept: Axes = part.axes.axes().filter(|axis| !gone.contains(axis)).collect();
        let stone = algebra.contract(&part.factors, &kept, &gone);
        if later.is_empty() { stone } else { algebra.contract(&[stone], &shared, &later) }
    };
    let marginals = parts.iter().map(marginal).collect();
    for (part, shift) in parts.iter_mut().zip(algebra.reconcile(marginals)) {
        part.factors.push(shift);
    }
}

/// Joins each factor into a larger one that has all its axes, which says less in fewer cells.
fn absorb<A: Algebra>(algebra: &mut A, factors: &mut Vec<A::Factor>, ranks: &Ranks) {
    if factors.len() < 2 {
        return;
    }
    largest_first(factors);
    let mut hosts: Vec<Part<A::Factor>> = Vec::new();
    let mut hosts_with = vec![SmallVec::<[usize; 2]>::new(); ranks.axes.len()];
    for factor in factors.drain(..) {
        let covers = |&host: &usize| factor.axes().all(|axis| hosts[host].axes.contains(&axis));
        let rarest = factor.axes().map(|(id, _)| &hosts_with[ranks.of(id)]).min_by_key(|h| h.len());
        let host = match rarest {
            Some(candidates) => candidates.iter().copied().rfind(covers),
            None => hosts.len().checked_sub(1),
        };
        let host = host.unwrap_or_else(|| {
            factor.axes().for_each(|(id, _)| hosts_with[ranks.of(id)].push(hosts.len()));
            hosts.push(Part { axes: factor.axes().collect(), factors: Vec::new() });
            hosts.len() - 1
        });
        hosts[host].factors.push(factor);
    }
    factors.extend(hosts.into_iter().map(|mut host| match host.factors.len() {
        1 => host.factors.remove(0),
        _ => algebra.contract(&host.factors, &host.axes, &[]),
    }));
}
