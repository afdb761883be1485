//! Links that a scenario gives, which may form any graph.

use std::collections::HashSet;

use sepset_model::AgentId;
use sepset_model::hypertree::rooted_at;

use crate::refusal::quoted;
use crate::{Node, Refusal};

/// The most agents that `links: all` may join, which makes half a million links.
const MOST_IN_A_MESH: usize = 1_000;

/// Every pair of agents if `links` says `all`, and `None` if it is a list.
pub fn all_pairs(links: &Node, agents: usize) -> Result<Option<Vec<[AgentId; 2]>>, Refusal> {
    if links.is_list() || links.is_null() {
        return Ok(None);
    }
    if !links.text().is_ok_and(|word| word == "all") {
        return Err(links.expected("a list of links, or `all`"));
    }
    if agents > MOST_IN_A_MESH {
        let cause = format!("`all` joins at most {MOST_IN_A_MESH} agents, and there are {agents}");
        return Err(links.refuse(cause).hint("list the links"));
    }
    Ok(Some((0..agents).flat_map(|a| (a + 1..agents).map(move |b| [a, b])).collect()))
}

/// Refuses a link that is given twice or that joins an agent to itself, where it is `written`.
pub fn check_pairs(
    agents: &[impl AsRef<str>],
    links: &[[AgentId; 2]],
    written: &[Node],
) -> Result<(), Refusal> {
    let names = |ids: &[AgentId]| quoted(ids.iter().map(|&id| agents[id].as_ref()));
    let mut seen = HashSet::with_capacity(written.len());
    for (&[a, b], node) in links.iter().zip(written) {
        if a == b {
            return Err(node.refuse(format_args!("{} is linked to itself", names(&[a]))));
        }
        if !seen.insert([a.min(b), a.max(b)]) {
            return Err(
                node.refuse(format_args!("the link between {} is given twice", names(&[a, b])))
            );
        }
    }
    Ok(())
}

/// Whether some of these links, which are distinct, could stand in for another.
pub fn has_cycle(agents: usize, links: &[[AgentId; 2]]) -> bool {
    let places = rooted_at(agents, links, &[]);
    links.len() > places.iter().filter(|place| place.parent.is_some()).count()
}
