//! A Rust kind on a random graph that keeps changing, whose world knows the best plan.

use sepset::*;
use serde::{Deserialize, Serialize};

const STATES: usize = 3;
pub const STEPS: u32 = 12;

/// Each agent owns one variable, and has tables over it and others' that come and go.
pub struct Moving;

impl Kind for Moving {
    const NAME: &str = "moving";
    type World = Scorer;
    type Policy = Mover;

    fn read(_: &Document, _: &Limits) -> Result<Self, Refusal> {
        Ok(Self)
    }

    /// A ring, so that any one link can be spared, and some chords.
    fn plan(&self, seed: u64) -> Plan<Self> {
        let mut draws = Stream::new(seed).named("links");
        let agents = 3 + draws.below(3);
        let variable = |i| Variable::integer(Var(i as u32), format!("x{i}"), 0..=STATES as i32 - 1);
        let interface = Interface::new((0..agents).map(variable));
        let pairs = (0..agents).flat_map(|b| (0..b).map(move |a| (a, b)));
        let pairs = pairs.filter(|&(a, b)| b - a == 1 || b - a == agents - 1 || draws.chance(0.3));
        let links = pairs.map(|(a, b)| Link::between(a, b, interface.clone())).collect();
        let topology = Topology { agents: Topology::numbered(agents), links };
        Plan { topology, rules: agents, parts: vec![agents; agents] }
    }
}

/// An agent's tables. Their numbers change in every step, and their variables in some.
fn tables(seed: u64, step: u32, agent: AgentId, agents: usize) -> Vec<Table> {
    let draws = Stream::new(seed).at(agent as u64);
    let mut partners = draws.named("partners").at((u64::from(step) + agent as u64) / 8);
    let mut numbers = draws.named("numbers").at(step.into());
    let mut table = |scope: &[AgentId]| {
        let cells = (0..STATES.pow(scope.len() as u32)).map(|_| numbers.below(20) as f64);
        Table::new(scope.iter().map(|&id| (Var(id as u32), STATES)), cells.collect())
    };
    let others = (0..agents).filter(|&other| other != agent && partners.chance(0.4));
    let mut tables = vec![table(&[agent])];
    tables.extend(others.map(|other| table(&[agent, other])));
    tables
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    state: usize,
    /// The agents that it was told it could reach.
    part: Vec<AgentId>,
}

/// A step's utility is how far the parts' plans fall short of their best, which should be zero.
pub struct Scorer {
    seed: u64,
    agents: usize,
    step: u32,
    metrics: Vec<(&'static str, f64)>,
}

impl Scorer {
    /// What a part's tables give, with the worst for any variable from outside it.
    fn worth(tables: &[Table], part: &[AgentId], state: impl Fn(AgentId) -> usize) -> f64 {
        let worst = |table: &Table| {
            let given =
                |outside| {
                    table.at(|Var(id)| {
                        if part.contains(&(id as usize)) { state(id as usize) } else { outside }
                    })
                };
            (0..STATES).map(given).fold(f64::INFINITY, f64::min)
        };
        tables.iter().map(worst).sum()
    }
}

impl World for Scorer {
    type Rules = usize;
    type Observation = ();
    type Action = Move;

    fn new(agents: usize, seed: u64) -> Result<Self, Failure> {
        Ok(Self { seed, agents, step: 0, metrics: vec![] })
    }

    fn steps(&self) -> u32 {
        STEPS
    }

    fn forms_trees(&self) -> bool {
        true
    }

    /// Odd seeds have links go out of range, for three steps at a time.
    fn blocked(&self, links: &[[AgentId; 2]]) -> Vec<usize> {
        let mut draws = Stream::new(self.seed).named("range").at((self.step / 3).into());
        (0..links.len()).filter(|_| self.seed % 2 == 1 && draws.chance(0.3)).collect()
    }

    fn observe(&self, _agent: AgentId) {}

    fn act(&mut self, moves: &[Option<Move>], _: &mut [f64]) -> Result<f64, Failure> {
        let mut parts: Vec<_> = moves.iter().flatten().map(|made| &made.part[..]).collect();
        parts.sort_unstable();
        parts.dedup();
        let (mut earned, mut best) = (0.0, 0.0);
        for part in &parts {
            let of = |&agent| tables(self.seed, self.step, agent, self.agents);
            let tables: Vec<_> = part.iter().flat_map(of).collect();
            earned += Self::worth(&tables, part, |agent| {
                moves[agent].as_ref().map_or(0, |made| made.state)
            });
            let worth = |plan: usize| {
                let digit = |agent| part.iter().position(|&member| member == agent).unwrap() as u32;
                Self::worth(&tables, part, |agent| plan / STATES.pow(digit(agent)) % STATES)
            };
            best += (0..STATES.pow(part.len() as u32)).map(worth).fold(0.0, f64::max);
        }
        self.metrics = vec![("earned", earned), ("splits", f64::from(parts.len() > 1))];
        self.step += 1;
        Ok(best - earned)
    }

    fn metrics(&self) -> Vec<(&str, f64)> {
        self.metrics.clone()
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(history.iter().sum()))
    }
}

pub struct Mover {
    agents: usize,
    engine: GraphEngine,
}

impl Mover {
    fn decide(&self, next: Next<Solution>, exchange: &Exchange) -> Progress<Move> {
        let reachable = &exchange.tree().unwrap().reachable;
        let part = (0..self.agents).filter(|&agent| reachable.contains(agent)).collect();
        let own = Var(exchange.seat().id as u32);
        Ok(next.map(|solution| Move { state: solution.position(own), part }))
    }
}

impl Policy for Mover {
    type Part = usize;
    type Observation = ();
    type Action = Move;

    fn new(agents: usize, _: &Seat) -> Result<Self, Failure> {
        Ok(Self { agents, engine: GraphEngine::new() })
    }

    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<Move> {
        let &Seat { id, seed, .. } = exchange.seat();
        let others = (0..self.agents).filter(|&other| other != id);
        let offer = Offer {
            tables: tables(seed, exchange.moment().step, id, self.agents),
            owned: vec![Var(id as u32)],
            foreign: others.map(|other| (Var(other as u32), Assumption::Worst)).collect(),
        };
        let next = self.engine.start(offer, 0, exchange)?;
        self.decide(next, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Move> {
        let next = self.engine.resume(heard, exchange)?;
        self.decide(next, exchange)
    }
}
