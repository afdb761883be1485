//! Links that a scenario gives, which must form a forest.

use sepset_model::AgentId;
use sepset_model::hypertree::{Place, rooted_at};

use crate::refusal::quoted;
use crate::{Node, Refusal};

/// Links without a cycle, with each tree rooted at its first agent.
pub struct Forest(Vec<Place>);

impl Forest {
    /// Refuses a link that closes a cycle, at the place where it is `written`, with `remedy`.
    pub fn new(
        agents: &[impl AsRef<str>],
        links: &[[AgentId; 2]],
        written: &[Node],
        remedy: &str,
    ) -> Result<Self, Refusal> {
        let forest = Self(rooted_at(agents.len(), links, &[]));
        let names = |ids: &[AgentId]| quoted(ids.iter().map(|&id| agents[id].as_ref()));
        let mut linked_to_parent = vec![false; agents.len()];
        // A link that the spanning forest does not use closes a cycle.
        for (&[a, b], node) in links.iter().zip(written) {
            let child = [(a, b), (b, a)].into_iter().find(|&(c, p)| forest.parent(c) == Some(p));
            let cause = match child {
                Some((child, _)) if !linked_to_parent[child] => {
                    linked_to_parent[child] = true;
                    continue;
                }
                Some(_) => format!("the link between {} is given twice", names(&[a, b])),
                None if a == b => format!("{} is linked to itself", names(&[a])),
                None => {
                    let cycle = names(&forest.path(a, b).unwrap_or_default());
                    format!("the links form a cycle through {cycle}")
                }
            };
            return Err(node.refuse(cause).hint(remedy));
        }
        Ok(forest)
    }

    /// The next agent on the way to the root.
    pub fn parent(&self, agent: AgentId) -> Option<AgentId> {
        self.0[agent].parent
    }

    /// The agents from `a` to `b`, if they are in one tree.
    pub fn path(&self, mut a: AgentId, mut b: AgentId) -> Option<Vec<AgentId>> {
        let (mut up, mut down) = (Vec::new(), Vec::new());
        while a != b {
            let (side, end) = if self.0[a].depth >= self.0[b].depth {
                (&mut up, &mut a)
            } else {
                (&mut down, &mut b)
            };
            side.push(*end);
            *end = self.parent(*end)?;
        }
        Some(up.into_iter().chain([a]).chain(down.into_iter().rev()).collect())
    }
}
