//! The engine for an agent's links: that of a fixed hypertree, or that of a graph.

use sepset_api::{Engine, Exchange, GraphEngine, Heard, Progress, Solution, Table, Variable};

use crate::model::Part;

#[derive(Debug)]
pub enum AnyEngine {
    Tree(Engine),
    Graph(GraphEngine),
}

impl AnyEngine {
    pub fn new(part: &Part) -> Self {
        let strategy = part.strategy.clone();
        match part.graph_memory {
            None => Self::Tree(Engine::with(strategy).always_choosing()),
            Some(bytes) => Self::Graph(GraphEngine::with(strategy).within(bytes).always_choosing()),
        }
    }

    pub fn start(
        &mut self,
        mut tables: Vec<Table>,
        part: &Part,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        if let Self::Graph(_) = self {
            // A round is tried again only on another tree, where nothing agreed so far holds.
            *self = Self::new(part);
        }
        match self {
            Self::Tree(engine) => engine.start(tables, &part.place, 0, exchange),
            Self::Graph(engine) => {
                // An agent is told only of the variables that its tables name.
                let is_open = |variable: &&Variable| variable.domain.size() > 1;
                let naming = |variable: &Variable| {
                    let size = variable.domain.size();
                    Table::new([(variable.id, size)], vec![0.0; size])
                };
                let mut named: Vec<_> = tables.iter().flat_map(Table::scope).copied().collect();
                named.sort_unstable();
                let unnamed = part.variables.iter().filter(|v| named.binary_search(&v.id).is_err());
                tables.extend(unnamed.filter(is_open).map(naming));
                engine.start(tables, 0, exchange)
            }
        }
    }

    pub fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Solution> {
        match self {
            Self::Tree(engine) => engine.resume(heard, exchange),
            Self::Graph(engine) => engine.resume(heard, exchange),
        }
    }

    /// Whether the round's tree was too wide for this agent to do its share exactly.
    pub fn is_approximate(&self) -> bool {
        matches!(self, Self::Graph(engine) if engine.is_approximate())
    }
}
