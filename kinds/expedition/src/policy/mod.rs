//! Planners for the multiagent expedition: the paper's teams, a social convention, and `route`.

mod adjustment;
mod cdn;
mod forecast;
mod greedy;
mod matrix;
mod rmm;
mod route;
#[cfg(test)]
mod tests;

use std::ops::Range;

use adjustment::Ties;
use matrix::Matrix;
use sepset_api::{
    AgentId, Assumption, Engine, Exchange, Failure, GraphEngine, Heard, Next, Offer, Place, Policy,
    Progress, Seat, Solution, Table, Var,
};
use serde::{Deserialize, Serialize};

use crate::model::{Cell, Field, Observation, Plan, Site};

/// What one agent is told before it sets out. The map is no part of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The grid.
    pub field: Field,
    /// How many moves it answers an observation with.
    pub horizon: u32,
    /// How far it sees.
    pub radius: i32,
    /// Its group, itself included.
    pub group: Range<AgentId>,
    /// How it plans.
    pub role: Role,
    /// The bytes for its tables, if spare links let its tree change.
    #[serde(default)]
    pub memory: Option<u64>,
}

/// A planner, with what it must know of the team.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A subnet of a collaborative design network, at this place in its group's hypertree.
    Cdn(Place),
    /// Recursive modelling, in a group that these links keep together.
    Rmm(Vec<[AgentId; 2]>),
    /// The best joint plan as it alone sees it, in a group that these links keep together.
    Convention(Vec<[AgentId; 2]>),
    /// Greedy for unilateral rewards.
    Grdu,
    /// Greedy for the sum of unilateral and bilateral rewards.
    Grdb,
    /// A member of a crew that looks many cells ahead, and agrees on one move at a time.
    Route {
        /// Its place in the hypertree.
        place: Place,
        /// Those whom it works with, itself included, in order: at most [`CREW`].
        crew: Vec<AgentId>,
        /// How many actions the run has.
        actions: u32,
    },
}

/// The size of a full crew: two to earn a bilateral reward, and one to cover for a slip.
pub const CREW: usize = 3;

/// The interface variable that stands for an agent's [`Plan`].
pub fn plan_of(agent: AgentId) -> Var {
    Var(agent as u32)
}

impl Part {
    /// The sites that one plan could reach from any of these cells.
    fn sites_in_reach(&self, sites: &[Site], from: &[Cell]) -> Vec<Site> {
        let in_reach = |site: &Site| from.iter().any(|at| self.reaches(*at, site.at));
        sites.iter().copied().filter(in_reach).collect()
    }

    fn reaches(&self, from: Cell, to: Cell) -> bool {
        from.distance(to) <= self.horizon as i32
    }
}

/// A member of an expedition.
pub struct Explorer {
    part: Part,
    engine: Engine,
    /// Takes the place of `engine` where there are spare links.
    graph_engine: GraphEngine,
    subnet: cdn::Subnet,
    beliefs: rmm::Beliefs,
    memory: route::Memory,
}

impl Policy for Explorer {
    type Part = Part;
    type Observation = Observation;
    type Action = Plan;

    fn new(part: Part, seat: &Seat) -> Result<Self, Failure> {
        let has_crew = match &part.role {
            Role::Route { crew, .. } => crew.contains(&seat.id) && crew.len() <= CREW,
            _ => true,
        };
        if !(has_crew && part.group.contains(&seat.id)) {
            return Err(Failure::new("this part is for an agent of another group or crew"));
        }
        let (engine, subnet, beliefs, memory) = Default::default();
        let graph_engine = GraphEngine::new().within(part.memory.unwrap_or(u64::MAX));
        Ok(Self { part, engine, graph_engine, subnet, beliefs, memory })
    }

    fn observe(&mut self, observation: Observation, exchange: &mut Exchange) -> Progress<Plan> {
        let (part, me, round) = (&self.part, exchange.seat().id, exchange.moment().round);
        let ties = Ties::new(exchange.seat().seed, round);
        let alone = |plan| Ok(Next::Done(plan));
        let (tables, place) = match &part.role {
            Role::Grdu => return alone(greedy::plan(part, me, &observation, &ties, |e| e.u)),
            Role::Grdb => return alone(greedy::plan(part, me, &observation, &ties, |e| e.u + e.b)),
            Role::Rmm(links) => {
                return alone(self.beliefs.plan(part, links, me, &observation, &ties));
            }
            Role::Convention(links) => {
                return alone(
                    Matrix::perceived(part, links, me, &observation).by_convention(me, &ties),
                );
            }
            Role::Cdn(place) => {
                (self.subnet.tables(part, place, &observation, &ties, exchange), place)
            }
            Role::Route { place, crew, actions } => {
                self.memory.update(part, crew, &observation);
                let crew = self.memory.available(crew, me, &observation);
                let left = actions.saturating_sub(round);
                (
                    vec![route::joint_move_values(
                        part,
                        &self.memory,
                        &observation,
                        &crew,
                        left,
                        &ties,
                    )],
                    place,
                )
            }
        };
        let next = match exchange.tree() {
            None => self.engine.start(tables, place, 0, exchange)?,
            Some(_) => self.graph_engine.start(offer(tables, part, me), 0, exchange)?,
        };
        Ok(own_plan(next, me))
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Plan> {
        let next = match exchange.tree() {
            None => self.engine.resume(heard, exchange)?,
            Some(_) => self.graph_engine.resume(heard, exchange)?,
        };
        Ok(own_plan(next, exchange.seat().id))
    }

    fn save(&self) -> Option<Vec<u8>> {
        matches!(self.part.role, Role::Rmm(_) | Role::Route { .. }).then(|| {
            postcard::to_stdvec(&(&self.beliefs, &self.memory)).expect("memories are plain data")
        })
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        (self.beliefs, self.memory) = postcard::from_bytes(saved)
            .map_err(|error| Failure::new(format_args!("its memory is unreadable: {error}")))?;
        Ok(())
    }

    fn is_slow(&self) -> bool {
        let Part { horizon, group, role, .. } = &self.part;
        let axes = match role {
            Role::Cdn(_) if self.part.memory.is_some() => group.len(),
            Role::Cdn(_) => 2,
            Role::Rmm(_) | Role::Convention(_) => group.len(),
            Role::Grdu | Role::Grdb | Role::Route { .. } => 1,
        };
        axes * *horizon as usize > 6
    }
}

/// A `cdn` agent takes the plan of a mate out of reach to be a random one. A crew does better to
/// plan for all its members, since they see nearly the same and break ties alike.
fn offer(tables: Vec<Table>, part: &Part, me: AgentId) -> Offer {
    if !matches!(part.role, Role::Cdn(_)) {
        return tables.into();
    }
    let named = tables.iter().flat_map(Table::scope).filter(|&&plan| plan != plan_of(me));
    let foreign = named.map(|&plan| (plan, Assumption::Mean)).collect();
    Offer { tables, owned: vec![plan_of(me)], foreign }
}

fn own_plan(next: Next<Solution>, me: AgentId) -> Next<Plan> {
    next.map(|solution| Plan(solution.position(plan_of(me))))
}
