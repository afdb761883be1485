//! How news of a variable travels between its owner and the agents that hold it.
//!
//! A variable's routes form a tree with its owner at the root. Values are *spread* down it, and
//! tables over the variable are *gathered* up it and added on the way.

use std::collections::BTreeMap;

use sepset_api::{AgentId, Message, PortId, Table, Var, Wave};
use serde::{Deserialize, Serialize};

use super::links::Links;

/// Which of a variable's holders take part in an exchange. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Audience {
    /// Those that host a table over it which its owner does not know.
    Private,
    /// Those that host any table over it.
    Hosts,
    /// All of them.
    Holders,
}

/// One link of a route.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hop {
    pub agent: AgentId,
    /// The narrowest audience that needs it.
    pub audience: Audience,
}

/// One agent's place in one variable's tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub variable: Var,
    pub size: usize,
    pub colour: u32,
    /// The links between this agent and the owner.
    pub depth: u32,
    /// At the owner, how many tables the fleet has over the variable.
    pub tables: usize,
    /// The way to the owner, unless this agent is the owner.
    pub up: Option<Hop>,
    pub down: Vec<Hop>,
}

impl Route {
    pub fn is_owned(&self) -> bool {
        self.up.is_none()
    }
}

/// A variable's position in an agent's list of routes.
pub type Slot = usize;

/// The slot of a variable that has one.
pub fn slot_of(routes: &[Route], variable: Var) -> Option<Slot> {
    routes.binary_search_by_key(&variable, |route| route.variable).ok()
}

/// What is said of variables along their routes.
pub trait Payload {
    fn write(&mut self, slots: &[Slot]) -> Message;
    fn read(&mut self, message: &Message);
}

/// One agent's sends and waits, when news of some variables goes one way along their routes.
#[derive(Default)]
pub struct Flow {
    steps: Vec<FlowStep>,
}

struct FlowStep {
    wave: Wave,
    /// Neighbours that are told of the same variables share a message.
    sends: Vec<(Vec<Slot>, Vec<PortId>)>,
    waits: Vec<PortId>,
}

/// Which way a flow goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Spread,
    Gather,
}

impl Flow {
    /// A flow of `depth` waves. Every hop's agent must have a `port`.
    pub fn new<'a>(
        routes: impl Iterator<Item = (Slot, &'a Route)>,
        (direction, audience): (Direction, Audience),
        depth: u32,
        port: impl Fn(AgentId) -> PortId,
    ) -> Self {
        type Ends = (BTreeMap<PortId, Vec<Slot>>, Vec<PortId>);
        let mut waves = BTreeMap::<Wave, Ends>::new();
        for (slot, route) in routes {
            // Each hop with the depth of its lower end, and the way in which this agent sends on it.
            let up = route.up.iter().map(|hop| (hop, route.depth, Direction::Gather));
            let down = route.down.iter().map(|hop| (hop, route.depth + 1, Direction::Spread));
            for (hop, lower, sending) in up.chain(down).filter(|(hop, ..)| hop.audience <= audience)
            {
                let wave = if direction == Direction::Spread { lower - 1 } else { depth - lower };
                let (sends, waits) = waves.entry(wave).or_default();
                match sending == direction {
                    true => sends.entry(port(hop.agent)).or_default().push(slot),
                    false => waits.push(port(hop.agent)),
                }
            }
        }
        let step = |(wave, (to, mut waits)): (Wave, Ends)| {
            let mut sends = BTreeMap::<_, Vec<_>>::new();
            to.into_iter().for_each(|(port, slots)| sends.entry(slots).or_default().push(port));
            waits.sort_unstable();
            waits.dedup();
            FlowStep { wave, sends: sends.into_iter().collect(), waits }
        };
        Self { steps: waves.into_iter().map(step).collect() }
    }

    /// Runs it, from wave `first` of the present stage.
    pub async fn run(&self, links: &mut Links, first: Wave, payload: &mut impl Payload) {
        for FlowStep { wave, sends, waits } in &self.steps {
            for (slots, ports) in sends {
                links.send(first + wave, ports, &payload.write(slots));
            }
            for (_, message) in links.receive(first + wave, waits).await {
                payload.read(&message);
            }
        }
    }
}

/// A table over each variable alone. What is read is added, or else replaces what is there.
pub struct Unaries<'a> {
    pub routes: &'a [Route],
    pub cells: &'a mut [Vec<f64>],
    pub direction: Direction,
}

impl Payload for Unaries<'_> {
    fn write(&mut self, slots: &[Slot]) -> Message {
        // An agent that was not told has nothing to pass on.
        let known = slots.iter().filter(|&&slot| !self.cells[slot].is_empty());
        let table = |&slot: &Slot| {
            let Route { variable, size, .. } = self.routes[slot];
            Table::new([(variable, size)], self.cells[slot].clone())
        };
        Message::Tables(known.map(table).collect())
    }

    fn read(&mut self, message: &Message) {
        for table in message.tables().unwrap_or_default() {
            let &[variable] = table.scope() else { continue };
            let Some(slot) = slot_of(self.routes, variable) else { continue };
            match self.direction {
                Direction::Spread => table.cells().clone_into(&mut self.cells[slot]),
                Direction::Gather => add(&mut self.cells[slot], table.cells()),
            }
        }
    }
}

pub fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
