//! Choosing the order in which variables are eliminated, which sets the size of every table.

mod anneal;
mod greedy;
mod regions;

/// When a variable may be eliminated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// Before all that are not early, as a private variable must be.
    Early,
    /// Whenever is best.
    Any,
    /// It stays.
    Never,
}

/// A cheap order for the variables that may go. The same problem always gives the same order.
///
/// Each variable is given by its number of values and its turn, and named by its position.
pub fn search(
    variables: impl IntoIterator<Item = (usize, Turn)>,
    scopes: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
) -> Vec<usize> {
    search_briefly(variables, scopes, 0.0)
}

/// As [`search`], for tables that [pruning](super::prune) will probably make needless. It spends
/// little time on an order whose tables have no more than `tolerated` cells in all.
pub fn search_briefly(
    variables: impl IntoIterator<Item = (usize, Turn)>,
    scopes: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
    tolerated: f64,
) -> Vec<usize> {
    let graph = Graph::new(variables, scopes);
    regions::improve(&graph, greedy::eliminate(&graph), tolerated)
}

/// Variables are neighbours if a table names both.
struct Graph {
    weights: Vec<Weight>,
    turns: Vec<Turn>,
    /// Each in order.
    neighbours: Vec<List>,
}

/// The logarithm of a size, as an integer so that every machine makes the same choices.
type Weight = u32;

/// The weight of a variable with two values.
const BIT: Weight = 16;

type List = smallvec::SmallVec<[u32; 4]>;

impl Graph {
    fn new(
        variables: impl IntoIterator<Item = (usize, Turn)>,
        scopes: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
    ) -> Self {
        let weight = |size: usize| libm::round(libm::log2(size as f64) * f64::from(BIT)) as Weight;
        let (weights, turns): (Vec<_>, _) =
            variables.into_iter().map(|(size, turn)| (weight(size), turn)).unzip();
        let mut neighbours = vec![List::new(); weights.len()];
        for scope in scopes {
            // A variable with one value enlarges no table, so it needs no neighbours.
            let scope: List =
                scope.into_iter().filter(|&v| weights[v] > 0).map(|v| v as u32).collect();
            for &v in &scope {
                neighbours[v as usize].extend(scope.iter().copied().filter(|&u| u != v));
            }
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        Self { weights, turns, neighbours }
    }

    fn weigh(&self, variables: &[u32]) -> Weight {
        variables.iter().map(|&v| self.weights[v as usize]).sum()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn grid(side: usize) -> Vec<[usize; 2]> {
        let across = (0..side * side).filter(|v| v % side > 0).map(|v| [v - 1, v]);
        across.chain((side..side * side).map(|v| [v - side, v])).collect()
    }

    /// The most variables in a table that the order makes.
    fn width(order: &[usize], edges: &[[usize; 2]]) -> usize {
        let mut neighbours = vec![BTreeSet::new(); order.len()];
        edges.iter().for_each(|&[a, b]| _ = (neighbours[a].insert(b), neighbours[b].insert(a)));
        let eliminate = |&v: &usize| {
            let clique = std::mem::take(&mut neighbours[v]);
            for &u in &clique {
                neighbours[u].remove(&v);
                neighbours[u].extend(clique.iter().filter(|&&other| other != u));
            }
            clique.len()
        };
        order.iter().map(eliminate).max().unwrap()
    }

    #[test]
    fn a_grid_gets_near_its_treewidth_where_greed_does_not() {
        let (variables, edges) = (vec![(2, Turn::Any); 18 * 18], grid(18));
        let greedy = greedy::eliminate(&Graph::new(variables.clone(), edges.clone())).order;
        assert!(width(&greedy, &edges) >= 26);
        assert!(width(&search(variables, edges.clone()), &edges) <= 21);
    }

    #[test]
    fn a_tree_gets_no_new_edge_whatever_its_sizes() {
        let edges: Vec<_> = (1..500).map(|v| [(v * 7 + 3) % 11 * v / 11, v]).collect();
        let order = search((0..500).map(|v| (2 + v % 3 * 40, Turn::Any)), edges.clone());
        assert_eq!(width(&order, &edges), 1);
    }

    #[test]
    fn early_variables_go_first_and_those_that_stay_not_at_all() {
        let turn = |v: usize| match v {
            0..5 => Turn::Never,
            _ if v.is_multiple_of(3) => Turn::Early,
            _ => Turn::Any,
        };
        let mut order = search((0..144).map(|v| (3, turn(v))), grid(12));
        assert!(order.is_sorted_by_key(|&v| turn(v)));
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(5..144));
    }
}
