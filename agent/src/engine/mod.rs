//! Collect and distribute: agents on a hypertree maximise the sum of their private tables.
//!
//! An agent adds its children's tables to its own, maximises out every variable that its parent's
//! interface lacks, and sends up what is left. The root chooses, and values come down, so that
//! ties cannot split the team.
//!
//! A policy keeps an [`Engine`], calls [`start`](Engine::start) from
//! [`observe`](crate::Policy::observe) and [`resume`](Engine::resume) from
//! [`plan`](crate::Policy::plan), and maps the [`Solution`] to its action.

mod algebra;
mod buckets;
pub mod exact;
mod graph;
mod kernel;
mod maximise;
pub mod order;
pub mod prune;
mod solution;
#[cfg(test)]
mod tests;

pub use algebra::{Algebra, Axes, Axis, Factor, MaxSum, Sizes, SumProduct, cells};
pub use buckets::{Buckets, Strategy};
pub use graph::{Assumption, GraphEngine, Offer};
pub use kernel::has_threads;
use sepset_model::hypertree::Place;
use sepset_model::{
    AgentId, Failure, Interface, Message, PortId, Scope, Table, Values, Var, Variable, Wave,
};
use smallvec::SmallVec;
pub use solution::Solution;

use crate::{Exchange, Heard, Next, Progress, Wait};

/// One agent's share of collect and distribute. It remembers nothing from one start to the next.
#[derive(Debug, Default)]
pub struct Engine {
    strategy: Strategy,
    /// Whether it chooses values even if none are legal.
    always_chooses: bool,
    stage: Stage,
    wave: Wave,
    depth: u32,
    parent: Option<PortId>,
    children: SmallVec<[PortId; 4]>,
    /// The variables whose values each child needs. Without these, it is sent its whole interface.
    scopes: Vec<Scope>,
    /// Whether every neighbour in the tree has been heard, so far.
    whole: bool,
    /// What is yet to be maximised over: at first its own tables, and later those that it sent.
    tables: Vec<Table>,
    buckets: Buckets<Table>,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Idle,
    Collecting,
    Distributing(PortId),
}

impl Engine {
    /// How many waves it uses, counting from the one that it is started with.
    pub const WAVES: Wave = 2;

    /// An exact engine that finds its own elimination order.
    pub fn new() -> Self {
        Self::default()
    }

    /// An engine with a given order, or a cap on its tables.
    pub fn with(strategy: Strategy) -> Self {
        Self { strategy, ..Self::default() }
    }

    /// Has it pass values down even if none are legal, for a policy that reports this itself.
    #[must_use]
    pub fn always_choosing(self) -> Self {
        Self { always_chooses: true, ..self }
    }

    /// Opens an exchange in which the agents of one tree maximise the sum of all their `tables`.
    ///
    /// A variable that two agents' tables name must be in the interface of every link between
    /// them. Links that are down are left out, and each part of the tree solves for itself.
    /// If a part has no legal plan, all its agents [abstain](Exchange::abstain).
    pub fn start(
        &mut self,
        tables: Vec<Table>,
        place: &Place,
        wave: Wave,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        let port = |&peer: &AgentId| {
            let port = exchange.seat().port(peer);
            port.ok_or_else(|| Failure::new(format_args!("agent {peer} is not a neighbour")))
        };
        self.parent = place.parent.as_ref().map(port).transpose()?;
        self.children = place.children.iter().map(port).collect::<Result<_, _>>()?;
        let orphaned = self.parent.take_if(|&mut port| !exchange.is_up(port)).is_some();
        self.children.retain(|&mut port| exchange.is_up(port));
        self.whole = !orphaned && self.children.len() == place.children.len();
        (self.tables, self.wave, self.depth) = (tables, wave, place.depth);
        self.buckets.clear();
        if self.children.is_empty() {
            return self.collect(exchange);
        }
        self.stage = Stage::Collecting;
        Ok(Next::Wait(Wait::collect(wave, self.children.iter().copied(), self.depth)))
    }

    /// Carries the exchange on, with what came of the last wait.
    pub fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Solution> {
        match std::mem::take(&mut self.stage) {
            Stage::Idle => Err(Failure::new("the engine was resumed, but was not waiting")),
            Stage::Collecting => {
                self.tables.reserve_exact(self.children.len());
                for (port, message) in heard.iter() {
                    let tables = message.tables().ok_or_else(|| owed(exchange, port, "tables"))?;
                    self.tables.extend_from_slice(tables);
                }
                self.whole &= heard.iter().count() == self.children.len();
                self.collect(exchange)
            }
            Stage::Distributing(parent) => match heard.from(parent) {
                Some(message) => self.follow(parent, message, exchange),
                None => {
                    self.whole = false;
                    self.lead(exchange)
                }
            },
        }
    }

    fn collect(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        let Some(parent) = self.parent else { return self.lead(exchange) };
        let interface = says(exchange, parent)?;
        self.eliminate(|variable| interface.get(variable).is_some())?;
        exchange.send(self.wave, parent, Message::Tables(self.tables.clone()))?;
        self.stage = Stage::Distributing(parent);
        Ok(Next::Wait(Wait::distribute(self.wave + 1, parent, self.depth)))
    }

    fn eliminate(&mut self, keep: impl Fn(Var) -> bool) -> Result<(), Failure> {
        self.buckets.maximise(&mut self.tables, keep, &self.strategy)
    }

    /// Decides for all below, as the root or for want of a parent.
    fn lead(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        self.eliminate(|_| false)?;
        let solution = Solution::leading(self.tables.drain(..).map(|total| total.cells()[0]));
        if solution.total() == Some(f64::NEG_INFINITY) && !self.always_chooses {
            return self.abstain(solution, exchange);
        }
        self.distribute(solution, exchange)
    }

    fn follow(
        &mut self,
        parent: PortId,
        message: &Message,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        if message.tables().is_some() && *message == no_legal_plan() {
            let sent = std::mem::take(&mut self.tables);
            return self.abstain(Solution::following(std::iter::empty(), sent), exchange);
        }
        let values = message.values().ok_or_else(|| owed(exchange, parent, "values"))?;
        let interface = says(exchange, parent)?;
        let position = |(id, value): (Var, i32)| {
            let least = *interface.get(id)?.domain.range().start();
            Some((id, value.abs_diff(least) as usize))
        };
        let sent = std::mem::take(&mut self.tables);
        let solution = Solution::following(values.iter().filter_map(position), sent);
        match solution.covers_sent() {
            true => self.distribute(solution, exchange),
            false => Err(owed(exchange, parent, "a value for each variable of the interface")),
        }
    }

    /// Tells all below that no plan is legal.
    fn abstain(&mut self, mut solution: Solution, exchange: &mut Exchange) -> Progress<Solution> {
        (solution.whole, solution.legal) = (self.whole, false);
        self.buckets.clear();
        exchange.abstain();
        for &child in &self.children {
            exchange.send(self.wave + 1, child, no_legal_plan())?;
        }
        Ok(Next::Done(solution))
    }

    fn distribute(
        &mut self,
        mut solution: Solution,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        solution.whole = self.whole;
        solution.extend(&self.buckets);
        exchange.note_choices(&solution);
        self.buckets.clear();
        for (index, &child) in self.children.iter().enumerate() {
            let interface = says(exchange, child)?;
            let value = |variable| solution.value(variable);
            let values = match self.scopes.get(index) {
                Some(scope) => {
                    let variables = scope.iter().filter_map(|&id| interface.get(id));
                    Values { scope: scope.clone(), values: variables.map(value).collect() }
                }
                None if interface.variables().iter().any(Variable::is_real) => {
                    let discrete = interface.variables().iter().filter(|v| !v.is_real());
                    discrete.map(|variable| (variable.id, value(variable))).collect()
                }
                None => {
                    let variables = interface.variables().iter();
                    Values {
                        scope: interface.scope().clone(),
                        values: variables.map(value).collect(),
                    }
                }
            };
            exchange.send(self.wave + 1, child, Message::Values(values))?;
        }
        Ok(Next::Done(solution))
    }
}

/// What comes down in place of values: the best sum, which is negative infinity.
fn no_legal_plan() -> Message {
    Message::Tables(vec![Table::constant(f64::NEG_INFINITY)])
}

fn says<'a>(exchange: &Exchange<'a>, port: PortId) -> Result<&'a Interface, Failure> {
    let port = &exchange.seat().ports[port];
    let one_way = || Failure::new(format_args!("the link to {} does not run both ways", port.name));
    port.says.as_ref().ok_or_else(one_way)
}

#[cold]
fn owed(exchange: &Exchange, port: PortId, what: &str) -> Failure {
    Failure::new(format_args!("{} did not send {what}", exchange.seat().ports[port].name))
}
