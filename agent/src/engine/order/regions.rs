//! Cutting the costly parts out of an elimination tree, to be reordered one at a time.
//!
//! A connected part of the tree can be reordered alone: what hangs below it only adds tables to
//! it, and the table that leaves its top has the same variables in any order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::anneal::{self, CAPACITY, Problem, Set, cells};
use super::greedy::Elimination;
use super::{BIT, Graph, List, Weight};

/// A part is not worth a look unless it has a table of this weight.
const COSTLY: Weight = 16 * BIT;

/// The most moves in one search: about an eighth of a second.
const MOST_MOVES: f64 = 1e7;

/// The elimination tree of an order.
struct Tree<'a> {
    graph: &'a Graph,
    separators: &'a [List],
    weights: Vec<Weight>,
    /// Each variable's turn in the order. Those that stay have none.
    ranks: Vec<Option<usize>>,
    parents: Vec<Option<u32>>,
    children: Vec<List>,
}

/// The order, with its costly parts improved.
pub fn improve(
    graph: &Graph,
    Elimination { mut order, separators, hopeless }: Elimination,
    mut tolerated: f64,
) -> Vec<usize> {
    let weights: Vec<_> = separators.iter().map(|separator| graph.weigh(separator)).collect();
    let mut seeds: Vec<_> = order.iter().copied().filter(|&v| weights[v] >= COSTLY).collect();
    if seeds.is_empty() || hopeless {
        return order;
    }
    seeds.sort_by_key(|&v| Reverse(weights[v]));
    let tree = Tree::new(graph, &order, &separators, weights);
    // A part's variables all take the turn of its top, and their new order among themselves.
    let mut turns: Vec<_> = tree.ranks.iter().map(|&rank| (rank, 0)).collect();
    let (mut taken, mut moves) = (vec![false; turns.len()], MOST_MOVES);
    let costliest = cells(tree.weights[seeds[0]]);
    for seed in seeds {
        if !taken[seed] && cells(tree.weights[seed]) * 64.0 >= costliest {
            let region = tree.grow(seed, &mut taken);
            let top = tree.ranks[*region.last().expect("it has its seed")];
            // Each part gets half of what is left, so that all of them stay within it.
            tolerated /= 2.0;
            let better = anneal::improve(&tree.problem(&region), tolerated, &mut moves);
            better.into_iter().enumerate().for_each(|(turn, i)| turns[region[i]] = (top, turn));
        }
    }
    order.sort_by_key(|&v| (graph.turns[v], turns[v]));
    order
}

impl<'a> Tree<'a> {
    fn new(
        graph: &'a Graph,
        order: &[usize],
        separators: &'a [List],
        weights: Vec<Weight>,
    ) -> Self {
        let count = separators.len();
        let (mut ranks, mut parents, mut children) =
            (vec![None; count], vec![None; count], vec![List::new(); count]);
        order.iter().enumerate().for_each(|(rank, &v)| ranks[v] = Some(rank));
        for &v in order {
            let going = separators[v].iter().copied().filter(|&u| ranks[u as usize].is_some());
            parents[v] = going.min_by_key(|&u| ranks[u as usize]);
            parents[v].iter().for_each(|&parent| children[parent as usize].push(v as u32));
        }
        Self { graph, separators, weights, ranks, parents, children }
    }

    /// A connected part around `seed`, costliest first, which is returned in its present order.
    fn grow(&self, seed: usize, taken: &mut [bool]) -> Vec<usize> {
        let (mut region, mut top) = (vec![], seed);
        // Everything above a table can change it, so the way up is taken before any way down.
        let mut frontier = BinaryHeap::from([(Weight::MAX, seed)]);
        while let Some((_, v)) = frontier.pop() {
            let new_top = if self.ranks[v] > self.ranks[top] { v } else { top };
            let is_alike = self.graph.turns[v] == self.graph.turns[seed];
            if taken[v] || !is_alike || region.len() + 1 + self.separators[new_top].len() > CAPACITY
            {
                continue;
            }
            (taken[v], top) = (true, new_top);
            region.push(v);
            let upwards = self.parents[v].filter(|_| region.len() < CAPACITY / 2);
            frontier.extend(upwards.map(|parent| (Weight::MAX, parent as usize)));
            // Tables over two variables or fewer cannot be bettered.
            let below = self.children[v].iter().map(|&child| child as usize);
            let below = below.filter(|&child| self.separators[child].len() > 2);
            frontier.extend(below.map(|child| (self.weights[child], child)));
        }
        region.sort_by_key(|&v| self.ranks[v]);
        region
    }

    fn problem(&self, region: &[usize]) -> Problem {
        let top = *region.last().expect("it has its seed");
        let staying = self.separators[top].iter().map(|&v| v as usize);
        let members: Vec<_> = region.iter().copied().chain(staying).collect();
        let numbers: foldhash::HashMap<_, _> = members.iter().map(|&v| v as u32).zip(0..).collect();
        let inside = |list: &'a List| list.iter().filter_map(|v| numbers.get(v).copied());
        let mut scopes = vec![];
        for (number, &v) in region.iter().enumerate() {
            let later = inside(&self.graph.neighbours[v]).filter(|&other| other > number);
            scopes.extend(later.map(|other| Set::default().with(number).with(other)));
            let below = self.children[v].iter().filter(|child| !numbers.contains_key(child));
            let made = below.map(|&child| inside(&self.separators[child as usize]));
            scopes.extend(made.map(|table| table.fold(Set::default(), Set::with)));
        }
        scopes.sort_unstable();
        scopes.dedup();
        let weights = members.iter().map(|&v| self.graph.weights[v]).collect();
        Problem { scopes, weights, going: region.len() }
    }
}
