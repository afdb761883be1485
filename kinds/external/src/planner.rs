//! Hands a program's tables to collect and distribute, on a declared tree or on any graph.

use std::sync::Arc;

use sepset_api::{
    Assumption, Engine, Exchange, GraphEngine, Heard, Offer, Place, Progress, Seat, Solution,
    Table, Var, Variable,
};
use serde::{Deserialize, Serialize};

use crate::messages::MESSAGE_WAVES;
use crate::proposal::{AgentVariables, Proposal, axis};

/// Ties are broken by amounts below this, or below this share of the smallest utility.
const TIE: f64 = 1.0 / (1_u64 << 32) as f64;

/// What an agent needs in order to plan on a tree that each round forms anew.
#[derive(Clone, Serialize, Deserialize)]
pub struct GraphPart {
    /// The shared variables that have an owner, in order.
    pub(crate) owned_by_anyone: Arc<[Var]>,
    /// Those that this agent owns.
    pub(crate) owned: Vec<Var>,
    /// Whether the links are a hypertree that lists its variables. Each is then always chosen.
    pub(crate) is_hypertree: bool,
}

pub struct Planner {
    /// The agent's share of the run's memory.
    most_cells: f64,
    method: Method,
}

enum Method {
    Tree(Box<Engine>, Place),
    /// With the variables of the last offer, in order.
    Graph(Box<GraphEngine>, GraphPart, Vec<Var>),
}

impl Planner {
    pub fn new(place: Place, graph: Option<GraphPart>, most_cells: f64) -> Self {
        let bytes = (most_cells * size_of::<f64>() as f64) as u64;
        let method = match graph {
            Some(part) => Method::Graph(GraphEngine::new().within(bytes).into(), part, vec![]),
            None => Method::Tree(Box::default(), place),
        };
        Self { most_cells, method }
    }

    /// Refuses tables that are too wide for a declared tree. On a graph they are approximated.
    pub fn check(
        &self,
        proposal: &Proposal,
        variables: &AgentVariables,
        seat: &Seat,
    ) -> Result<(), String> {
        match self.method {
            Method::Tree(..) => variables.check_memory(&proposal.tables, seat, self.most_cells),
            Method::Graph(..) => Ok(()),
        }
    }

    /// Joins collect and distribute. An agent with no proposal still passes on its neighbours'.
    pub fn start(
        &mut self,
        proposal: Option<&Proposal>,
        variables: &AgentVariables,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        match &mut self.method {
            Method::Tree(engine, place) => {
                let tables = proposal.map(|proposal| proposal.tables.clone()).unwrap_or_default();
                engine.start(tables, place, MESSAGE_WAVES, exchange)
            }
            Method::Graph(engine, part, named) => {
                named.clear();
                let offer = |proposal| part.offer(proposal, variables, exchange.seat(), named);
                let offer = proposal.map(offer).unwrap_or_default();
                engine.start(offer, MESSAGE_WAVES, exchange)
            }
        }
    }

    pub fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Solution> {
        match &mut self.method {
            Method::Tree(engine, _) => engine.resume(heard, exchange),
            Method::Graph(engine, ..) => engine.resume(heard, exchange),
        }
    }

    /// Whether a variable was chosen and, on a graph, is the agent's own or one that it named.
    pub fn has_chosen(&self, solution: &Solution, id: Var) -> bool {
        match &self.method {
            Method::Tree(..) => true,
            Method::Graph(.., named) => {
                id.is_local() || (named.binary_search(&id).is_ok() && solution.is_chosen(id))
            }
        }
    }

    /// Whether the agent's tables name a variable whose owner took no part.
    pub fn lacks_an_owner(&self, solution: &Solution) -> bool {
        match &self.method {
            Method::Tree(..) => false,
            Method::Graph(.., named) => named.iter().any(|&id| !solution.is_chosen(id)),
        }
    }
}

impl GraphPart {
    /// The proposal as an offer. `named` gets the variables that it names.
    fn offer(
        &self,
        proposal: &Proposal,
        variables: &AgentVariables,
        seat: &Seat,
        named: &mut Vec<Var>,
    ) -> Offer {
        named.extend(proposal.tables.iter().flat_map(Table::scope));
        named.extend(proposal.rule.act_on().map(|variable| variable.id));
        named.extend(&self.owned);
        if self.is_hypertree {
            named.extend(variables.discrete().map(|variable| variable.id));
        }
        named.sort_unstable();
        named.dedup();

        // One more table for each variable brings its value to this agent. On a graph it also
        // breaks ties, so that the plan does not depend on which tree a round happens to have.
        let scale = if self.is_hypertree { 0.0 } else { TIE * finest(&proposal.tables) };
        let tie_breaker = |variable: &Variable| {
            let size = variable.domain.size();
            let step = scale * seat.stream("ties").named(&variable.name).unit() / size as f64;
            Table::new([axis(variable)], (0..size).map(|i| 0.0 - step * i as f64).collect())
        };
        let tie_breakers = named.iter().filter_map(|&id| variables.get(id)).map(tie_breaker);
        let is_foreign =
            |id: &&Var| self.owned_by_anyone.binary_search(id).is_ok() && !self.owned.contains(id);
        let assumed = |&id: &Var| -> (Var, Assumption) { (id, proposal.assumption(id)) };
        Offer {
            tables: proposal.tables.iter().cloned().chain(tie_breakers).collect(),
            owned: self.owned.clone(),
            foreign: named.iter().filter(is_foreign).map(assumed).collect(),
        }
    }
}

/// The smallest utility that is not zero, whatever its sign, or one if that is less.
fn finest(tables: &[Table]) -> f64 {
    let sizes = tables.iter().flat_map(Table::cells).map(|cell| cell.abs());
    sizes.filter(|&size| size > 0.0).fold(1.0, f64::min)
}
