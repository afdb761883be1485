//! Collect and distribute on links that form any graph.
//!
//! The coordinator gives each round a spanning forest. The agents then make a hypertree of it, as
//! in Paskin and Guestrin, *Robust Probabilistic Inference in Distributed Systems* (2004): lists of
//! variables go up and come down, after which each link's *separator* holds the variables that
//! are named on both its sides.
//!
//! An exchange is a run of passes, each with one wave up the tree and one down. An agent sends up
//! tables if its separator still holds, and otherwise its list. The root chooses once all have
//! sent tables. So a round takes one pass if nothing has changed since the last, and two if
//! something has. A neighbour that is lost on the way changes the tree, and costs one pass more.

mod memory;
mod offer;
mod separators;

use std::sync::Arc;

pub use offer::{Assumption, Offer};
use separators::Separator;
use sepset_model::{AgentId, Failure, Message, PortId, Scope, Table, Var, VariableList, Wave};

use super::{Engine, Solution, Strategy, no_legal_plan, owed, says};
use crate::{Exchange, Heard, Next, Progress, Wait};

/// One agent's share of collect and distribute, in a world that
/// [forms trees](crate::Exchange::tree). It is used as an [`Engine`] is.
///
/// What it remembers between rounds only saves messages, so it needs no checkpoint.
#[derive(Debug, Default)]
pub struct GraphEngine {
    engine: Engine,
    /// The most cells that its eliminations may make in a round.
    most_cells: Option<f64>,
    offer: Offer,
    /// The shared variables of the offer.
    own: VariableList,
    /// For each of the engine's children, the variables of its subtree as it last listed them.
    below: Vec<Option<VariableList>>,
    /// What was agreed with the parent, until anything in this subtree changes.
    separator: Option<Separator>,
    /// Whether the last exchange ran to its end. If not, the neighbours may have agreed on more.
    finished: bool,
    approximate: bool,
    pass: u32,
    stage: Stage,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Idle,
    Collecting,
    Distributing(PortId),
}

impl GraphEngine {
    /// An exact engine with no limit on its memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// An engine that eliminates by this strategy.
    pub fn with(strategy: Strategy) -> Self {
        Self { engine: Engine::with(strategy), ..Self::default() }
    }

    /// Has it approximate, and mark the step so, where its tables would take more bytes than this.
    #[must_use]
    pub fn within(self, bytes: u64) -> Self {
        Self { most_cells: Some(bytes as f64 / size_of::<f64>() as f64), ..self }
    }

    /// As [`Engine::always_choosing`].
    #[must_use]
    pub fn always_choosing(self) -> Self {
        Self { engine: self.engine.always_choosing(), ..self }
    }

    /// Whether this agent's share of the last exchange was too wide to be done exactly.
    pub fn is_approximate(&self) -> bool {
        self.approximate
    }

    /// Opens an exchange in which the agents of each tree maximise the sum of all their offers.
    ///
    /// Every agent of the fleet must call it, with the same `wave`. It may use all later waves.
    pub fn start(
        &mut self,
        offer: impl Into<Offer>,
        wave: Wave,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        let no_tree = || Failure::new("a `GraphEngine` needs a world whose `forms_trees` is true");
        let place = &exchange.tree().ok_or_else(no_tree)?.place;
        let port = |&peer: &AgentId| exchange.seat().port(peer).filter(|&p| exchange.is_up(p));
        let parent = place.parent.as_ref().and_then(port);
        let children = place.children.iter().filter_map(port).collect();

        self.offer = offer.into();
        let (own, engine) = (self.offer.variables(), &mut self.engine);
        if !std::mem::take(&mut self.finished) {
            engine.children.clear();
            self.separator = None;
        }
        if own != self.own {
            let shared = own.named().iter().filter(|&&id| shared_name(id, exchange).is_some());
            exchange.tree_report().named = Some(shared.copied().collect());
            (self.own, self.separator) = (own, None);
        }
        if (parent, &children) != (engine.parent, &engine.children) || self.separator.is_none() {
            let mut known = |child| {
                let was = engine.children.binary_search(child).ok()?;
                self.below[was].take()
            };
            self.below = children.iter().map(&mut known).collect();
            (engine.parent, engine.children, self.separator) = (parent, children, None);
        }
        engine.whole = parent.is_some() == place.parent.is_some()
            && engine.children.len() == place.children.len();
        (engine.wave, engine.depth, self.pass) = (wave, place.depth, 0);
        self.open_pass(exchange)
    }

    /// Carries the exchange on, with what came of the last wait.
    pub fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Solution> {
        match std::mem::take(&mut self.stage) {
            Stage::Idle => Err(Failure::new("the engine was resumed, but was not waiting")),
            Stage::Collecting => {
                self.take_from_children(heard, exchange)?;
                self.go_up(exchange)
            }
            Stage::Distributing(parent) => self.go_down(parent, heard.from(parent), exchange),
        }
    }

    fn open_pass(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        let engine = &mut self.engine;
        engine.tables.clear();
        engine.scopes.clear();
        engine.buckets.clear();
        if engine.children.is_empty() {
            return self.go_up(exchange);
        }
        self.stage = Stage::Collecting;
        let wait = Wait::collect(engine.wave, engine.children.iter().copied(), engine.depth);
        Ok(self.wait(wait))
    }

    fn take_from_children(&mut self, heard: Heard, exchange: &Exchange) -> Result<(), Failure> {
        let engine = &mut self.engine;
        let mut messages = heard.iter().peekable();
        let mut index = 0;
        while let Some(&child) = engine.children.get(index) {
            match messages.next_if(|&(port, _)| port == child) {
                Some((_, Message::Tables(tables))) => {
                    engine.tables.extend_from_slice(tables);
                    engine.scopes.push(scope_of(tables));
                }
                Some((_, Message::Variables(list))) => {
                    (self.below[index], self.separator) = (Some(list.clone()), None);
                }
                Some(_) => return Err(owed(exchange, child, "tables or a list of variables")),
                None => {
                    engine.children.remove(index);
                    self.below.remove(index);
                    (engine.whole, self.separator) = (false, None);
                    continue;
                }
            }
            index += 1;
        }
        Ok(())
    }

    fn go_up(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        let message = match (self.separator.is_some(), self.engine.parent) {
            (true, None) => {
                self.gather_tables(exchange)?;
                let next = self.engine.lead(exchange)?;
                return Ok(self.finish(next, exchange));
            }
            (false, None) => return self.agree(&VariableList::default(), exchange),
            (true, Some(_)) => {
                self.gather_tables(exchange)?;
                let separator = self.separator.as_ref().expect("it was just seen");
                self.engine.eliminate(|id| separator.contains(id))?;
                Message::Tables(self.engine.tables.clone())
            }
            (false, Some(parent)) => {
                let interface = says(exchange, parent)?;
                Message::Variables(self.subtree().filtered(|id| interface.get(id).is_some()))
            }
        };
        let Engine { parent, wave, depth, .. } = self.engine;
        let parent = parent.expect("a root has returned");
        exchange.send(wave, parent, message)?;
        self.stage = Stage::Distributing(parent);
        Ok(self.wait(Wait::distribute(wave + 1, parent, depth)))
    }

    /// Adds its own tables to its children's, and sees to it that their elimination fits.
    fn gather_tables(&mut self, exchange: &mut Exchange) -> Result<(), Failure> {
        let separator = self.separator.as_ref().expect("tables are sent only under a separator");
        let Engine { tables, strategy, .. } = &mut self.engine;
        tables.splice(..0, self.offer.tables_given(&separator.present));
        if let Some(most) = self.most_cells {
            memory::fit(strategy, tables, |id| separator.contains(id), most)?;
            self.approximate = strategy.max_cells.is_some();
            exchange.tree_report().approximate = self.approximate;
        }
        Ok(())
    }

    fn go_down(
        &mut self,
        parent: PortId,
        message: Option<&Message>,
        exchange: &mut Exchange,
    ) -> Progress<Solution> {
        let next = match message {
            None => {
                (self.engine.parent, self.engine.whole) = (None, false);
                return self.agree(&VariableList::default(), exchange);
            }
            Some(Message::Variables(outside)) => return self.agree(outside, exchange),
            Some(message) if *message == request_for_lists() => return self.ask_again(exchange),
            // The parent has answered the tables that this agent sent before it was restarted.
            Some(_) if self.separator.is_none() => {
                self.engine.whole = false;
                self.engine.follow(parent, &no_legal_plan(), exchange)?
            }
            Some(message) => self.engine.follow(parent, message, exchange)?,
        };
        Ok(self.finish(next, exchange))
    }

    /// Takes the separator that the parent gives, and gives each child its own.
    fn agree(&mut self, outside: &VariableList, exchange: &mut Exchange) -> Progress<Solution> {
        let Some(below) = self.below.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() else {
            return self.ask_again(exchange);
        };
        let subtree = self.subtree();
        let separator = Separator::new(&subtree, outside);
        let lists = separator.of_children(&self.own, &below);
        for (&child, list) in self.engine.children.iter().zip(lists) {
            exchange.send(self.engine.wave + 1, child, Message::Variables(list))?;
        }
        exchange.tree_report().decided = self.decided(&subtree, exchange)?;
        self.separator = Some(separator);
        self.next_pass(exchange)
    }

    /// Has the subtree list its variables afresh, because somebody has no record of them.
    fn ask_again(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        for &child in &self.engine.children {
            exchange.send(self.engine.wave + 1, child, request_for_lists())?;
        }
        self.separator = None;
        self.next_pass(exchange)
    }

    fn next_pass(&mut self, exchange: &mut Exchange) -> Progress<Solution> {
        self.pass += 1;
        self.engine.wave += Engine::WAVES;
        self.open_pass(exchange)
    }

    /// Under a deadline, each pass has half of the time that those before it have left.
    fn wait(&self, wait: Wait) -> Next<Solution> {
        let left = 0.5_f32.powi(self.pass as i32);
        let share = Wait::LATEST * (1.0 - left) + wait.share * left / 2.0;
        Next::Wait(Wait { share, ..wait })
    }

    fn finish(&mut self, next: Next<Solution>, exchange: &mut Exchange) -> Next<Solution> {
        self.finished = true;
        next.map(|mut solution| {
            // An approximation anywhere in the tree can choose what this agent forbids.
            if solution.legal && !self.engine.always_chooses && self.forbids(&solution) {
                solution.legal = false;
                exchange.abstain();
            }
            exchange.note_value(|| {
                if solution.legal { self.value(&solution) } else { f64::NEG_INFINITY }
            });
            solution
        })
    }

    fn forbids(&self, solution: &Solution) -> bool {
        self.offer.tables.iter().any(|table| table.cell_kinds().illegal)
            && self.value(solution) == f64::NEG_INFINITY
    }

    /// What this agent's own tables give for a solution.
    fn value(&self, solution: &Solution) -> f64 {
        let present = self.separator.as_ref().map_or(&[][..], |separator| &separator.present);
        solution.evaluate(&self.offer.tables_given(present))
    }

    fn subtree(&self) -> VariableList {
        VariableList::union(self.below.iter().flatten().chain([&self.own]))
    }

    /// The names of the subtree's variables that the link to the parent cannot carry.
    fn decided(
        &self,
        subtree: &VariableList,
        exchange: &Exchange,
    ) -> Result<Vec<Arc<str>>, Failure> {
        let upward = self.engine.parent.map(|parent| says(exchange, parent)).transpose()?;
        let stopped =
            subtree.named().iter().filter(|&&id| upward.is_none_or(|up| up.get(id).is_none()));
        Ok(stopped.filter_map(|&id| shared_name(id, exchange)).collect())
    }
}

/// A variable's name, if some link of the agent may carry it. No other is ever reported.
fn shared_name(id: Var, exchange: &Exchange) -> Option<Arc<str>> {
    let mut ports = exchange.seat().ports.iter();
    ports.find_map(|port| Some(port.says.as_ref()?.get(id)?.name.clone()))
}

/// What comes down to ask for lists of variables. No answer to tables looks like it.
fn request_for_lists() -> Message {
    Message::Tables(vec![])
}

fn scope_of(tables: &[Table]) -> Scope {
    let mut scope: Vec<Var> = tables.iter().flat_map(Table::scope).copied().collect();
    scope.sort_unstable();
    scope.dedup();
    scope.into()
}
