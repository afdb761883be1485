//! The engine for an agent's links: that of a fixed hypertree, or that of a graph.

use sepset_api::{Engine, Exchange, GraphEngine, Heard, Next, Progress, Solution, Table, Variable};

use crate::methods::round::{Ports, Round};
use crate::model::Part;

pub enum AnyEngine {
    Tree(Engine),
    Graph(Box<GraphEngine>),
    /// Attempts at pruning, with the tables for the engine that follows them if they fail.
    Pruning(Option<Round<Option<Solution>>>, Vec<Table>),
}

impl AnyEngine {
    pub fn new(part: &Part) -> Self {
        let strategy = part.strategy.clone();
        match part.graph_memory {
            None => Self::Tree(Engine::with(strategy).always_choosing()),
            Some(bytes) => {
                Self::Graph(GraphEngine::with(strategy).within(bytes).always_choosing().into())
            }
        }
    }

    pub fn start(
        &mut self,
        mut tables: Vec<Table>,
        part: &Part,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        if let Some(attempts) = part.pruning.clone() {
            let (own, ports) = (tables.clone(), Ports::new(&part.place, exchange.seat())?);
            let round = Round::new(|links| attempts.run(own, part.strategy.clone(), ports, links));
            *self = Self::Pruning(Some(round), tables);
            return self.prune(None, part, exchange);
        }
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
            Self::Pruning(..) => unreachable!("only a part with attempts prunes"),
        }
    }

    pub fn resume(
        &mut self,
        heard: Heard,
        part: &Part,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        match self {
            Self::Tree(engine) => engine.resume(heard, exchange),
            Self::Graph(engine) => engine.resume(heard, exchange),
            Self::Pruning(..) => self.prune(Some(heard), part, exchange),
        }
    }

    fn prune(
        &mut self,
        heard: Option<Heard>,
        part: &Part,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        let (Self::Pruning(round, tables), Some(attempts)) = (&mut *self, &part.pruning) else {
            unreachable!("attempts are under way")
        };
        match Round::advance(round, heard, exchange)? {
            Next::Done(None) => {
                let mut engine = Engine::with(part.strategy.clone()).always_choosing();
                let next =
                    engine.start(std::mem::take(tables), &part.place, attempts.waves(), exchange);
                *self = Self::Tree(engine);
                next
            }
            next => Ok(next.map(|proved| proved.expect("it is not `None`"))),
        }
    }

    /// Whether the round's tree was too wide for this agent to do its share exactly.
    pub fn is_approximate(&self) -> bool {
        matches!(self, Self::Graph(engine) if engine.is_approximate())
    }
}
