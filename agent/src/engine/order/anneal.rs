//! Improving an order by simulated annealing on a binary tree of joins.
//!
//! The leaves are the tables, and a variable is eliminated at the lowest join that has all its
//! tables below it. A move regroups three subtrees, which changes one join only, so it is judged
//! by a few operations on bit sets.

use std::ops::{BitAnd, BitOr, RangeInclusive};

use multiversion::multiversion;
use sepset_model::Stream;

use super::{BIT, Weight};

/// The most variables in one problem.
pub const CAPACITY: usize = 256;

/// A move takes about as long as solving ten cells, so this spends a quarter of that time.
const CELLS_PER_MOVE: f64 = 40.0;

/// Tables that will probably never be made get this many times fewer moves.
const RARELY: f64 = 32.0;

/// How often each join is tried, in the shortest run and in the longest.
const SWEEPS: RangeInclusive<usize> = 64..=16_384;

/// The inverse temperature at the start of a run, and at its end.
const BETA: (f64, f64) = (4.0, 12.0);

/// Some of a problem's variables.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Set([u64; CAPACITY / 64]);

impl Set {
    #[inline(always)]
    pub fn with(self, member: usize) -> Self {
        self | Self::only(member)
    }

    #[inline(always)]
    fn only(member: usize) -> Self {
        Self(std::array::from_fn(|word| u64::from(word == member / 64) << (member % 64)))
    }

    #[inline(always)]
    fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    #[inline(always)]
    fn len(self) -> u32 {
        let [a, b, c, d] = self.0;
        a.count_ones() + b.count_ones() + c.count_ones() + d.count_ones()
    }

    /// The members, least first.
    fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&word| word != 0)?;
            let member = 64 * word + self.0[word].trailing_zeros() as usize;
            self = self.without(Self::only(member));
            Some(member)
        })
    }
}

impl BitOr for Set {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for Set {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

/// A few variables, numbered in their present order. Those that stay come last.
pub struct Problem {
    pub scopes: Vec<Set>,
    pub weights: Vec<Weight>,
    /// How many go.
    pub going: usize,
}

/// A table, or the join of two subtrees.
#[derive(Clone, Copy)]
struct Node {
    /// Its variables that are still needed above it.
    open: Set,
    /// The weight of all the variables that meet in it.
    weight: Weight,
    children: [u32; 2],
}

/// The leaves, then the joins, of which the last is the root.
#[derive(Clone)]
struct Tree {
    nodes: Vec<Node>,
    leaves: usize,
    /// Each weight, with the variables that have it.
    classes: Vec<(Weight, Set)>,
}

/// The best order found in a time that is small beside that of solving. It uses up `moves_left`.
///
/// Each run is longer than the last. As the best order gets cheaper, so does the budget.
/// See [`search_briefly`](super::search_briefly) for the cells that are `tolerated`.
pub fn improve(problem: &Problem, tolerated: f64, moves_left: &mut f64) -> Vec<usize> {
    let mut best = Tree::new(problem);
    // The stream is fixed, so that the sizes which `check` shows are those of every run.
    let (mut tree, mut random) = (best.clone(), Stream::new(0));
    let (mut least, mut spent) = (best.work(), 0.0);
    let runs = std::iter::successors(Some(*SWEEPS.start()), |sweeps| Some(sweeps + sweeps / 2));
    for sweeps in runs.take_while(|sweeps| SWEEPS.contains(sweeps)) {
        let moves = (sweeps * (tree.nodes.len() - tree.leaves)) as f64;
        let cells_per_move = CELLS_PER_MOVE * if least <= tolerated { RARELY } else { 1.0 };
        if moves > (least / cells_per_move - spent).min(*moves_left) {
            break;
        }
        (spent, *moves_left) = (spent + moves, *moves_left - moves);
        cool(&mut tree, sweeps, &mut random);
        if tree.work() < least {
            (least, best) = (tree.work(), tree.clone());
        }
    }
    best.order(problem.going)
}

/// One run from hot to cold. A move that multiplies its cost by r is taken with chance r^-β.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn cool(tree: &mut Tree, sweeps: usize, random: &mut Stream) {
    const STAGES: usize = 16;
    for stage in 0..STAGES {
        let beta = BETA.0 + (BETA.1 - BETA.0) * stage as f64 / STAGES as f64;
        let slacks: [f64; 16] =
            std::array::from_fn(|i| libm::pow((i as f64 + 0.5) / 16.0, -1.0 / beta));
        for _ in 0..sweeps / STAGES {
            for join in tree.leaves..tree.nodes.len() {
                let bits = random.bits() as usize;
                tree.regroup(join, bits & 1, bits >> 1 & 1, slacks[bits >> 2 & 15]);
            }
        }
    }
}

/// The cells of a table of this weight, near enough, and the same on every machine.
#[inline(always)]
pub fn cells(weight: Weight) -> f64 {
    // The whole bits fill a float's exponent, and the rest its fraction.
    let exponent = u64::from(weight.min(1000 * BIT)) * ((1 << 52) / u64::from(BIT));
    f64::from_bits(1_f64.to_bits() + exponent)
}

impl Tree {
    /// The tree of the present order.
    fn new(Problem { scopes, weights, going }: &Problem) -> Self {
        let mut classes: Vec<(Weight, Set)> = vec![];
        for (v, &weight) in weights.iter().enumerate() {
            match classes.iter_mut().find(|class| class.0 == weight) {
                Some((_, members)) => *members = members.with(v),
                None => classes.push((weight, Set::only(v))),
            }
        }
        let leaf = |&open| Node { open, weight: 0, children: [0; 2] };
        let mut tree =
            Self { nodes: scopes.iter().map(leaf).collect(), leaves: scopes.len(), classes };
        let bucket = |open: Set| open.iter().next().map_or(*going, |first| first.min(*going));
        let mut buckets = vec![vec![]; going + 1];
        scopes.iter().zip(0..).for_each(|(&open, leaf)| buckets[bucket(open)].push(leaf));
        for v in 0..=*going {
            let mut waiting = std::mem::take(&mut buckets[v]);
            waiting.sort_by_key(|&node: &u32| tree.nodes[node as usize].open.len());
            let joined = waiting.into_iter().reduce(|left, right| tree.join([left, right]));
            if let Some(joined) = joined.filter(|_| v < *going) {
                let open = &mut tree.nodes[joined as usize].open;
                *open = open.without(Set::only(v));
                buckets[bucket(*open)].push(joined);
            }
        }
        tree.close_early();
        tree
    }

    /// Lets each variable go at the lowest join that it can. Joins come after their children.
    fn close_early(&mut self) {
        for join in (self.leaves..self.nodes.len()).rev() {
            let Node { open, children, .. } = self.nodes[join];
            let [left, right] = children.map(|child| self.nodes[child as usize].open);
            let kept = [left & (right | open), right & (left | open)];
            self.nodes[join].weight = self.weigh(kept[0] | kept[1]);
            children
                .iter()
                .zip(kept)
                .for_each(|(&child, kept)| self.nodes[child as usize].open = kept);
        }
    }

    fn join(&mut self, children: [u32; 2]) -> u32 {
        let open = self.nodes[children[0] as usize].open | self.nodes[children[1] as usize].open;
        self.nodes.push(Node { open, weight: 0, children });
        self.nodes.len() as u32 - 1
    }

    #[inline(always)]
    fn weigh(&self, variables: Set) -> Weight {
        // An iterator's `sum` would be compiled apart, without the instruction that counts bits.
        let mut sum = 0;
        for &(weight, members) in &self.classes {
            sum += weight * (variables & members).len();
        }
        sum
    }

    /// Turns ((a, b), c) into ((a, c), b), unless that multiplies its cost by more than `slack`.
    #[inline(always)]
    fn regroup(&mut self, join: usize, side: usize, inner_side: usize, slack: f64) {
        let upper = &self.nodes[join];
        let side = if (upper.children[side] as usize) < self.leaves { 1 - side } else { side };
        let (inner, c) = (upper.children[side] as usize, upper.children[1 - side]);
        if inner < self.leaves {
            return;
        }
        let lower = &self.nodes[inner];
        let (a, b) = (lower.children[inner_side], lower.children[1 - inner_side]);
        let open = |node: u32| self.nodes[node as usize].open;
        let met = open(a) | open(c);
        let still_open = met & (open(b) | upper.open);
        let weights = [self.weigh(met), self.weigh(still_open | open(b))];
        if cells(weights[0]) + cells(weights[1])
            <= slack * (cells(lower.weight) + cells(upper.weight))
        {
            self.nodes[inner] = Node { open: still_open, weight: weights[0], children: [a, c] };
            (self.nodes[join].weight, self.nodes[join].children) = (weights[1], [inner as u32, b]);
        }
    }

    /// The cells that elimination goes through. A join in which no variable goes is never made.
    fn work(&self) -> f64 {
        let joins = self.nodes[self.leaves..].iter();
        joins.map(|join| cells(join.weight) - cells(self.weigh(join.open))).sum()
    }

    /// The variables that go, in the order of their joins.
    fn order(&self, going: usize) -> Vec<usize> {
        let (mut downwards, mut seen) = (Vec::with_capacity(going), Set::default());
        let mut open = Vec::from_iter(self.nodes.len().checked_sub(1));
        while let Some(node) = open.pop() {
            if node >= self.leaves {
                let children = self.nodes[node].children.map(|child| child as usize);
                let met = self.nodes[children[0]].open | self.nodes[children[1]].open;
                downwards.extend(met.without(seen).iter().filter(|&v| v < going));
                seen = seen | met;
                open.extend(children);
            }
        }
        // Those that only one table names are in no join.
        downwards.extend((0..going).filter(|&v| seen.with(v) != seen));
        downwards.reverse();
        downwards
    }
}
