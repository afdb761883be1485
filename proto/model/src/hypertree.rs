//! Hypertrees: rooting a forest of links, and checking that collect and distribute are exact on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AgentId, Var};

/// An agent's place in a rooted hypertree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Where its collect message goes. A root has none.
    pub parent: Option<AgentId>,
    /// Whose collect messages it waits for, in order.
    pub children: Vec<AgentId>,
    /// Links between it and its root.
    pub depth: u32,
}

impl Place {
    /// Whether an agent is its parent or one of its children.
    pub fn is_next_to(&self, agent: AgentId) -> bool {
        self.parent == Some(agent) || self.children.binary_search(&agent).is_ok()
    }
}

/// Roots each tree of a forest at its centre, which keeps the longest wait shortest.
pub fn rooted(agents: usize, links: &[[AgentId; 2]]) -> Vec<Place> {
    let neighbours = neighbours(agents, links);
    // Leaves are peeled off layer by layer, so each tree's centre goes last.
    let mut degree: Vec<usize> = neighbours.iter().map(Vec::len).collect();
    let mut peeled: Vec<AgentId> = (0..agents).filter(|&a| degree[a] <= 1).collect();
    let mut next = 0;
    while let Some(&leaf) = peeled.get(next) {
        for &inner in &neighbours[leaf] {
            degree[inner] -= 1;
            if degree[inner] == 1 {
                peeled.push(inner);
            }
        }
        next += 1;
    }
    grow(&neighbours, peeled.into_iter().rev())
}

/// Roots each tree of a forest at the first of `roots` that lies in it, or else at its first agent.
pub fn rooted_at(agents: usize, links: &[[AgentId; 2]], roots: &[AgentId]) -> Vec<Place> {
    grow(&neighbours(agents, links), roots.iter().copied().chain(0..agents))
}

/// Two agents that hold a variable, with no path between them whose links all carry it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitVariable {
    /// The variable.
    pub variable: Var,
    /// The two agents, in the order in which they were given.
    pub holders: [AgentId; 2],
}

/// Checks the running intersection property of a rooted forest: that all the holders of each
/// variable are joined by links that carry it.
///
/// `goes_up` says whether an agent has a link to its parent that carries a variable.
pub fn running_intersection(
    holdings: impl IntoIterator<Item = (AgentId, Var)>,
    goes_up: impl Fn(AgentId, Var) -> bool,
) -> Result<(), SplitVariable> {
    // Holders that are joined have one topmost agent.
    let mut tops = BTreeMap::new();
    for (agent, variable) in holdings {
        if goes_up(agent, variable) {
            continue;
        }
        let first = *tops.entry(variable).or_insert(agent);
        if first != agent {
            return Err(SplitVariable { variable, holders: [first, agent] });
        }
    }
    Ok(())
}

fn neighbours(agents: usize, links: &[[AgentId; 2]]) -> Vec<Vec<AgentId>> {
    let mut neighbours = vec![vec![]; agents];
    for &[a, b] in links {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    neighbours.iter_mut().for_each(|list| list.sort_unstable());
    neighbours
}

fn grow(neighbours: &[Vec<AgentId>], roots: impl Iterator<Item = AgentId>) -> Vec<Place> {
    let mut places = vec![Place::default(); neighbours.len()];
    let mut placed = vec![false; neighbours.len()];
    let mut open = vec![];
    for root in roots {
        if !std::mem::replace(&mut placed[root], true) {
            open.push(root);
        }
        while let Some(parent) = open.pop() {
            for &child in &neighbours[parent] {
                if !std::mem::replace(&mut placed[child], true) {
                    places[child].parent = Some(parent);
                    places[child].depth = places[parent].depth + 1;
                    places[parent].children.push(child);
                    open.push(child);
                }
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOREST: [[AgentId; 2]; 4] = [[0, 1], [1, 2], [2, 3], [3, 4]];

    #[test]
    fn a_chain_is_rooted_in_the_middle_and_a_lone_agent_at_itself() {
        let depths: Vec<_> = rooted(6, &FOREST).iter().map(|place| place.depth).collect();
        assert_eq!(depths, [2, 1, 0, 1, 2, 0]);
    }

    #[test]
    fn a_variable_is_split_unless_every_link_between_its_holders_carries_it() {
        let places = rooted_at(6, &FOREST, &[]);
        let check = |links: &[[AgentId; 2]]| {
            let holdings = links.iter().flatten().map(|&agent| (agent, Var(7)));
            running_intersection(holdings, |agent, _| {
                places[agent].parent.is_some_and(|parent| links.contains(&[parent, agent]))
            })
        };
        assert_eq!(check(&[[1, 2], [2, 3], [3, 4]]), Ok(()));
        assert_eq!(
            check(&[[0, 1], [2, 3]]),
            Err(SplitVariable { variable: Var(7), holders: [0, 2] })
        );
    }

    #[test]
    fn any_agent_can_be_the_root() {
        let places = rooted_at(6, &FOREST, &[4]);
        assert_eq!(places[1], Place { parent: Some(2), children: vec![0], depth: 3 });
    }
}
