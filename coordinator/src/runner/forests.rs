//! Choosing each round's spanning forest, from the links that are up and what agents last said.

use std::collections::BTreeMap;
use std::sync::Arc;

use sepset_model::{AgentId, Failure, SpanningForest, TreeReport, Var};

/// A link that a forest may use, with its weight.
type Candidate = ([AgentId; 2], u64);

/// What the coordinator knows of its fleet's graph. All of it can be rebuilt from the journal, so
/// that a restarted coordinator gives an open round the same forest again.
#[derive(Debug)]
pub struct Forests {
    /// For each agent, the shared variables that its tables last named.
    named: Vec<Vec<Var>>,
    /// The links that an end reports as silent, each with its lower end first, in order.
    silent_links: Vec<[AgentId; 2]>,
    /// The agents that the coordinator has given up on, in order.
    silent_agents: Vec<AgentId>,
    last: Option<(Vec<Candidate>, Arc<SpanningForest>)>,
}

impl Forests {
    pub fn new(agents: usize) -> Self {
        let (silent_links, silent_agents) = (vec![], vec![]);
        Self { named: vec![vec![]; agents], silent_links, silent_agents, last: None }
    }

    /// The forest over those of these links that are not silent. Each comes with the world's weight.
    pub fn span(
        &mut self,
        links: impl Iterator<Item = ([AgentId; 2], u32)>,
    ) -> Arc<SpanningForest> {
        let weigh = |([a, b], weight): ([AgentId; 2], u32)| {
            ([a, b], u64::from(weight) << 32 | common(&self.named[a], &self.named[b]))
        };
        let live: Vec<_> = links.filter(|&(ends, _)| !self.is_silent(ends)).map(weigh).collect();
        match &self.last {
            Some((last, forest)) if *last == live => forest.clone(),
            _ => {
                let forest = Arc::new(SpanningForest::heaviest(self.named.len(), &live));
                self.last.insert((live, forest)).1.clone()
            }
        }
    }

    /// Whether a forest must do without a link that was not announced as down.
    pub fn is_silent(&self, [a, b]: [AgentId; 2]) -> bool {
        self.silent_links.binary_search(&[a.min(b), a.max(b)]).is_ok()
            || [a, b].iter().any(|end| self.silent_agents.binary_search(end).is_ok())
    }

    pub fn knows_of_silence(&self) -> bool {
        !self.silent_links.is_empty() || !self.silent_agents.is_empty()
    }

    pub fn silent_agents(&self) -> &[AgentId] {
        &self.silent_agents
    }

    /// An agent that is back gets its links back too, as its neighbours are told to expect it.
    pub fn set_silent_agents(&mut self, silent: Vec<AgentId>) {
        let was = std::mem::replace(&mut self.silent_agents, silent);
        let is_back = |end: &AgentId| was.contains(end) && !self.silent_agents.contains(end);
        self.silent_links.retain(|ends| !ends.iter().any(is_back));
    }

    /// Takes all the reports of one turn. A link that none of them calls silent is back.
    pub fn take<'a>(&mut self, reports: impl Iterator<Item = (AgentId, &'a TreeReport)>) {
        self.silent_links.clear();
        for (agent, report) in reports {
            if let Some(named) = &report.named {
                self.named[agent].clone_from(named);
            }
            let ends = |&far: &AgentId| [agent.min(far), agent.max(far)];
            self.silent_links.extend(report.silent.iter().map(ends));
        }
        self.silent_links.sort_unstable();
    }
}

/// Fails if two agents of one tree each chose the same variable, which drops tables between them.
pub fn check_carried<'a>(
    forest: &SpanningForest,
    names: &[String],
    reports: impl Iterator<Item = (AgentId, &'a TreeReport)>,
) -> Result<(), Failure> {
    let mut deciders = BTreeMap::new();
    for (agent, report) in reports {
        for variable in &report.decided {
            if let Some(other) = deciders.insert((forest.root(agent), variable), agent) {
                let depth = |agent: &AgentId| forest.view(*agent).place.depth;
                let child = std::cmp::max_by_key(other, agent, depth);
                let parent = forest.view(child).place.parent.expect("a tree has one root");
                let [child, parent] = [child, parent].map(|agent| &names[agent]);
                return Err(Failure::new(format_args!(
                    "tables on both sides of the link between {parent} and {child} name \
                     `{variable}`, which is not among that link's variables; add it there, or \
                     let the link carry any variable"
                )));
            }
        }
    }
    Ok(())
}

/// How many variables two sorted lists have in common.
fn common(a: &[Var], b: &[Var]) -> u64 {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    short.iter().filter(|id| long.binary_search(id).is_ok()).count() as u64
}
