//! Links that a scenario gives, which must form a forest.

use sepset_model::AgentId;
use sepset_model::hypertree::{Place, rooted_at};

use crate::graph::check_pairs;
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
        check_pairs(agents, links, written).map_err(|refusal| refusal.hint(remedy))?;
        let forest = Self(rooted_at(agents.len(), links, &[]));
        // A link that the spanning forest does not use closes a cycle.
        for (&[a, b], node) in links.iter().zip(written) {
            if forest.parent(a) != Some(b) && forest.parent(b) != Some(a) {
                let cycle = forest.path(a, b).unwrap_or_default();
                let names = quoted(cycle.iter().map(|&id| agents[id].as_ref()));
                return Err(node
                    .refuse(format!("the links form a cycle through {names}"))
                    .hint(remedy));
            }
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
