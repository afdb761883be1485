//! One problem, on a declared tree and on graphs: each agent has a table with its parent.

use sepset::*;
use serde::{Deserialize, Serialize};

const STATES: usize = 5;

/// On a graph that moves, one agent in this many loses the link to its parent in each step.
const MOVERS: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Links {
    /// The binary tree.
    Tree,
    /// That tree, and a link between each two siblings.
    Mesh,
    /// Every pair, of which the world allows those of the mesh.
    All,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pairs {
    agents: usize,
    steps: u32,
    links: Links,
    moves: bool,
}

fn parent(agent: AgentId) -> Option<AgentId> {
    Some(agent.checked_sub(1)? / 2)
}

/// For `a` below `b`.
fn is_in_mesh(a: AgentId, b: AgentId) -> bool {
    parent(b) == Some(a) || parent(a) == parent(b)
}

impl Kind for Pairs {
    const NAME: &str = "pairs";
    type World = Floor;
    type Policy = Planner;

    fn read(document: &Document, _: &Limits) -> Result<Self, Refusal> {
        document.root().read()
    }

    fn plan(&self, _seed: u64) -> Plan<Self> {
        let variable = |i| Variable::integer(Var(i as u32), format!("x{i}"), 0..=STATES as i32 - 1);
        let all = Interface::new((0..self.agents).map(variable));
        let pairs = (1..self.agents).flat_map(|b| (0..b).map(move |a| (a, b)));
        let links = pairs.filter_map(|(a, b)| match self.links {
            Links::Tree if parent(b) == Some(a) => {
                Some(Link::between(a, b, Interface::new([variable(a)])))
            }
            Links::Mesh if is_in_mesh(a, b) => Some(Link::between(a, b, all.clone())),
            Links::All => Some(Link::between(a, b, all.clone())),
            _ => None,
        });
        let topology = Topology { agents: Topology::numbered(self.agents), links: links.collect() };
        let parts = match self.links {
            Links::Tree => rooted(self.agents, &topology.ends()).into_iter().map(Some).collect(),
            _ => vec![None; self.agents],
        };
        Plan { topology, rules: *self, parts }
    }
}

pub struct Floor {
    keys: Pairs,
    step: usize,
}

impl World for Floor {
    type Rules = Pairs;
    type Observation = ();
    type Action = usize;

    fn new(keys: Pairs, _seed: u64) -> Result<Self, Failure> {
        Ok(Self { keys, step: 0 })
    }

    fn steps(&self) -> u32 {
        self.keys.steps
    }

    fn forms_trees(&self) -> bool {
        self.keys.links != Links::Tree
    }

    fn blocked(&self, links: &[[AgentId; 2]]) -> Vec<usize> {
        // Only one of two siblings moves, so that the other still joins it to the rest.
        let moves = |b: AgentId| (b + 2 * self.step).is_multiple_of(MOVERS);
        let is_blocked = |[a, b]: [AgentId; 2]| {
            !is_in_mesh(a, b) || self.keys.moves && parent(b) == Some(a) && moves(b)
        };
        (0..links.len()).filter(|&link| is_blocked(links[link])).collect()
    }

    fn observe(&self, _agent: AgentId) {}

    fn act(&mut self, states: &[Option<usize>], _: &mut [f64]) -> Result<f64, Failure> {
        self.step += 1;
        Ok(states.iter().flatten().sum::<usize>() as f64)
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(history.iter().sum()))
    }

    fn is_slow(&self) -> bool {
        false
    }
}

pub enum Planner {
    Tree(Engine, Place),
    Graph(GraphEngine),
}

fn own(exchange: &Exchange) -> Var {
    Var(exchange.seat().id as u32)
}

impl Policy for Planner {
    type Part = Option<Place>;
    type Observation = ();
    type Action = usize;

    fn new(place: Option<Place>, _: &Seat) -> Result<Self, Failure> {
        Ok(match place {
            Some(place) => Self::Tree(Engine::new(), place),
            None => Self::Graph(GraphEngine::new()),
        })
    }

    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<usize> {
        let id = exchange.seat().id;
        let mut draws = Stream::new(id as u64).at(exchange.moment().step.into());
        let axes: Vec<_> =
            parent(id).into_iter().chain([id]).map(|a| (Var(a as u32), STATES)).collect();
        let cells = (0..STATES.pow(axes.len() as u32)).map(|_| draws.unit()).collect();
        let tables = vec![Table::new(axes, cells)];
        let next = match self {
            Self::Tree(engine, place) => engine.start(tables, place, 0, exchange)?,
            Self::Graph(engine) => engine.start(tables, 0, exchange)?,
        };
        Ok(next.map(|solution| solution.position(own(exchange))))
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<usize> {
        let next = match self {
            Self::Tree(engine, _) => engine.resume(heard, exchange)?,
            Self::Graph(engine) => engine.resume(heard, exchange)?,
        };
        Ok(next.map(|solution| solution.position(own(exchange))))
    }

    fn is_slow(&self) -> bool {
        false
    }
}
