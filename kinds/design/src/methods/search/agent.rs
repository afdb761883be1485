//! What every round of a search starts from: an agent's model, and what it remembers.

use std::collections::BTreeMap;
use std::sync::Arc;

use sepset_api::{Column, Failure, Message, Rows, Seat, Stream, Table, Var, Wave};
use serde::{Deserialize, Serialize};

use super::anneal::Sampler;
use super::links::{LastHeard, Links};
use super::routes::{Audience, Direction, Flow, Payload, Route, Slot, slot_of};
use super::{SearchPart, Sum};
use crate::expectation;
use crate::methods::round::Ports;
use crate::model::Part;

/// One agent's model, laid out for search. It never changes.
pub struct Agent {
    pub part: Arc<Part>,
    pub search: Arc<SearchPart>,
    /// Its own tables, as true utilities.
    pub tables: Vec<Table>,
    /// The same tables, as relative utilities.
    pub relative: Vec<Table>,
    /// For each slot, its own tables over that variable, and the variable's axis in each.
    pub hosted: Vec<Vec<(usize, usize)>>,
    /// For each slot, the relative tables that this agent counts when that variable is chosen.
    pub counted: Vec<Vec<Table>>,
    pub sampler: Sampler,
    /// The colours of which it has a variable.
    pub colours: Vec<Group>,
    /// All its variables.
    pub all: Group,
    pub tally: Ports,
    pub hypertree: Ports,
    pub random: Stream,
}

/// Variables that are dealt with together, and their flows.
pub struct Group {
    /// Its first wave in a sweep. It gathers, and then spreads.
    pub first: Wave,
    pub slots: Vec<Slot>,
    pub from_private: Flow,
    pub from_hosts: Flow,
    pub to_hosts: Flow,
    pub to_holders: Flow,
}

/// A position for each slot. Those of variables that the agent does not hold mean nothing.
pub type Positions = Vec<u16>;

/// All that an agent keeps from one round to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// For each slot, its position in each replica, as last heard.
    pub replicas: Vec<Column>,
    /// For each of its tables and each of that table's axes, the utilities that were moved into it.
    pub shifts: Vec<Vec<Vec<f64>>>,
    /// The best design and the latest, by the rounds that found them.
    pub designs: BTreeMap<u32, Positions>,
    /// What a baseline falls back on when a link is down.
    pub last_heard: LastHeard,
}

impl Agent {
    pub fn new(part: Arc<Part>, search: Arc<SearchPart>, seat: &Seat) -> Result<Self, Failure> {
        let SearchPart { routes, scale, depth, .. } = &*search;
        let tables = expectation::tables(&part.subnet, part.objective)?;
        let relative: Vec<_> = tables.iter().map(|table| scale.relative(table)).collect();
        let slot = |&variable: &Var| {
            slot_of(routes, variable).ok_or_else(|| Failure::new("a variable has no route"))
        };
        let (mut hosted, mut counted) = (vec![vec![]; routes.len()], vec![vec![]; routes.len()]);
        for (number, table) in relative.iter().chain(&search.known).enumerate() {
            let is_own = number < relative.len();
            for (axis, variable) in table.scope().iter().enumerate() {
                let slot = slot(variable)?;
                if is_own {
                    hosted[slot].push((number, axis));
                }
                if routes[slot].is_owned() || is_own && !search.common {
                    counted[slot].push(table.clone());
                }
            }
        }

        let port = |peer| {
            seat.port(peer).ok_or_else(|| Failure::new(format!("agent {peer} is not a neighbour")))
        };
        for hop in routes.iter().flat_map(|route| route.up.iter().chain(&route.down)) {
            port(hop.agent)?;
        }
        let group = |(colour, slots): (u32, Vec<Slot>)| {
            let flow = |kind| {
                let routes = slots.iter().map(|&slot| (slot, &routes[slot]));
                Flow::new(routes, kind, *depth, |peer| port(peer).expect("it was checked above"))
            };
            Group {
                first: colour * 2 * depth,
                from_private: flow((Direction::Gather, Audience::Private)),
                from_hosts: flow((Direction::Gather, Audience::Hosts)),
                to_hosts: flow((Direction::Spread, Audience::Hosts)),
                to_holders: flow((Direction::Spread, Audience::Holders)),
                slots,
            }
        };
        let mut colours = BTreeMap::<_, Vec<_>>::new();
        for (slot, route) in routes.iter().enumerate() {
            colours.entry(route.colour).or_default().push(slot);
        }
        Ok(Self {
            sampler: Sampler::new(routes, &counted, scale),
            colours: colours.into_iter().map(group).collect(),
            all: group((0, (0..routes.len()).collect())),
            tally: Ports::new(&search.tally, seat)?,
            hypertree: Ports::new(&part.place, seat)?,
            random: seat.stream("search"),
            tables,
            relative,
            hosted,
            counted,
            part,
            search,
        })
    }

    pub fn routes(&self) -> &[Route] {
        &self.search.routes
    }

    /// The slot of a variable that one of its tables names.
    pub fn slot(&self, variable: Var) -> Slot {
        slot_of(self.routes(), variable).expect("its tables were checked when it was made")
    }

    /// The slots of the variables that it owns.
    pub fn owned(&self) -> impl Iterator<Item = (Slot, &Route)> {
        self.routes().iter().enumerate().filter(|(_, route)| route.is_owned())
    }

    /// How many waves it takes for all the colours to gather and spread in turn.
    pub fn sweep_waves(&self) -> Wave {
        self.search.colours * 2 * self.search.depth
    }

    /// A table of zeros over each of its variables.
    pub fn zeros(&self) -> Vec<Vec<f64>> {
        self.routes().iter().map(|route| vec![0.0; route.size]).collect()
    }

    /// The true utilities of its own tables, for one design.
    pub fn utilities(&self, design: &[u16]) -> impl Iterator<Item = f64> + Clone {
        self.tables.iter().map(|table| table.at(|variable| design[self.slot(variable)].into()))
    }

    /// Adds up the agents' `own` terms, in one wave. A root that heard from all gets the sum.
    pub async fn add_up(&self, links: &mut Links, own: Vec<f64>) -> Option<Sum> {
        let heard = links.receive(0, &self.tally.children).await;
        let below = heard.iter().filter_map(|(_, message)| message.tables()).flatten();
        let Sum(terms) = Sum::of(below.map(|term| term.cells()[0]).chain(own.iter().copied()));
        let message = Message::Tables(terms.map(Table::constant).into());
        links.send(0, self.tally.parent.as_slice(), &message);
        links.advance(1);
        (self.tally.parent.is_none() && links.whole).then_some(Sum(terms))
    }

    /// Gives the variables that it owns random values in every replica, and tells their holders.
    pub async fn scatter(&self, links: &mut Links, memory: &mut Memory, random: &mut Stream) {
        for (slot, route) in self.owned() {
            let column = (0..self.search.replicas).map(|_| random.below(route.size) as u16);
            memory.replicas[slot] = column.collect();
        }
        self.spread_values(links, memory).await;
    }

    /// Tells all holders the values of all variables.
    pub async fn spread_values(&self, links: &mut Links, memory: &mut Memory) {
        let mut values = Replicas { routes: self.routes(), columns: &mut memory.replicas };
        self.all.to_holders.run(links, 0, &mut values).await;
        links.advance(self.search.depth);
    }
}

impl Memory {
    pub fn new(agent: &Agent) -> Self {
        let first_values: Column = vec![0; agent.search.replicas].into();
        let zeros = |table: &Table| table.axes().map(|(_, size)| vec![0.0; size]).collect();
        Self {
            replicas: vec![first_values; agent.routes().len()],
            shifts: agent.tables.iter().map(zeros).collect(),
            ..Self::default()
        }
    }

    /// The design in one replica.
    pub fn replica(&self, number: usize) -> Positions {
        self.replicas.iter().map(|column| column[number]).collect()
    }
}

/// Variables' values in every replica.
pub struct Replicas<'a> {
    pub routes: &'a [Route],
    pub columns: &'a mut [Column],
}

impl Payload for Replicas<'_> {
    fn write(&mut self, slots: &[Slot]) -> Message {
        let column = |&slot: &Slot| (self.routes[slot].variable, self.columns[slot].clone());
        Message::Rows(Rows::new(slots.iter().map(column), vec![]))
    }

    fn read(&mut self, message: &Message) {
        for (variable, column) in message.rows().map_or(&[][..], Rows::columns) {
            if let Some(slot) = slot_of(self.routes, *variable)
                && column.len() == self.columns[slot].len()
            {
                self.columns[slot] = column.clone();
            }
        }
    }
}

/// What a round's work comes to at one agent.
#[derive(Default)]
pub struct Finding {
    pub design: Option<Positions>,
    /// Whether its tree agreed on that design as better than the best.
    pub is_agreed: bool,
    /// See [`Report::bound`](super::Report::bound).
    pub bound: Option<f64>,
}
