//! An agent's side of collect and distribute.

use std::sync::Arc;

use sepset_api::{
    Choices, Engine, Exchange, Failure, Heard, Message, Next, Policy, Progress, Seat, Solution,
    Table, Wait, Wave,
};

use super::engines::AnyEngine;
use crate::expectation;
use crate::model::{Claim, Decision, Legality, Part};

/// The wave in which an approximate design's true value is added up the tree.
const TALLY: Wave = Engine::WAVES;

/// Sums out its chance nodes, and runs the engine on what is left.
pub struct EliminationPolicy {
    part: Arc<Part>,
    engine: AnyEngine,
    /// Its own utilities and constraints, if a split bucket means that they must be added up.
    tables: Vec<Table>,
    /// Whether they rule anything out.
    forbids: bool,
    solution: Option<Solution>,
}

impl Policy for EliminationPolicy {
    type Part = Arc<Part>;
    type Observation = ();
    type Action = Decision;

    fn new(part: Arc<Part>, _seat: &Seat) -> Result<Self, Failure> {
        let engine = AnyEngine::new(&part);
        Ok(Self { engine, part, tables: Vec::new(), forbids: false, solution: None })
    }

    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<Decision> {
        self.solution = None;
        let tables = expectation::tables(&self.part.subnet, self.part.objective)?;
        self.forbids = tables.iter().any(forbids_some);
        if self.part.strategy.max_cells.is_some() {
            self.tables.clone_from(&tables);
        }
        let next = self.engine.start(tables, &self.part, exchange)?;
        self.carry_on(next, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        match &self.solution {
            Some(solution) => self.tally(solution, heard, exchange).map(Next::Done),
            None => {
                let next = self.engine.resume(heard, &self.part, exchange)?;
                self.carry_on(next, exchange)
            }
        }
    }

    fn choices(&self) -> Option<Choices> {
        Some(self.part.choices(self.solution.as_ref()?))
    }

    fn is_slow(&self) -> bool {
        !self.part.quick
    }
}

impl EliminationPolicy {
    fn carry_on(&mut self, next: Next<Solution>, exchange: &Exchange) -> Progress<Decision> {
        let solution = match next {
            Next::Done(solution) => solution,
            waiting => return Ok(waiting.map(|_| unreachable!("it is not done"))),
        };
        let next = if self.part.strategy.max_cells.is_some() {
            let children = self.part.place.children.iter();
            Next::Wait(Wait::new(TALLY, children.filter_map(|&child| exchange.seat().port(child))))
        } else {
            let claim = match solution.terms() {
                None => Claim::Nothing,
                Some(&[value]) => Claim::Total { value, bound: None },
                Some(terms) => Claim::Terms(terms.into()),
            };
            Next::Done(self.decision(&solution, claim, exchange))
        };
        self.solution = Some(solution);
        Ok(next)
    }

    /// Adds its own utility to its children's sums, so that only totals reach the coordinator.
    fn tally(
        &self,
        solution: &Solution,
        heard: Heard,
        exchange: &mut Exchange,
    ) -> Result<Decision, Failure> {
        let (seat, place) = (exchange.seat(), &self.part.place);
        let sums = || heard.iter().filter_map(|(_, message)| message.tables());
        let value = sums().map(|sum| solution.evaluate(sum)).sum::<f64>();
        let value = value + solution.evaluate(&self.tables);
        if let Some(parent) = place.parent.and_then(|parent| seat.port(parent)) {
            exchange.send(TALLY, parent, Message::Tables(vec![Table::constant(value)]))?;
        }
        let claim = Claim::Total { value, bound: solution.total() };
        let mut decision = self.decision(solution, claim, exchange);
        decision.whole &= sums().count() == place.children.len();
        Ok(decision)
    }

    fn decision(&self, solution: &Solution, claim: Claim, exchange: &Exchange) -> Decision {
        let legality = Legality {
            forbids: self.forbids,
            restricts_parent: solution.sent().iter().any(forbids_some),
            dead_end: solution.total() == Some(f64::NEG_INFINITY)
                || solution.sent().iter().any(forbids_all),
        };
        let public = self.part.public_values(solution, exchange.seat());
        // Any other agent's total would be a part of its tree's, which the coordinator is not told.
        let claim = match exchange.tree() {
            Some(_) if self.engine.is_approximate() => Claim::TooWide,
            Some(tree) => tree.place.parent.map_or(claim, Claim::Follows),
            None if self.part.place.parent.is_none() => claim,
            None => Claim::Nothing,
        };
        Decision { public, claim, whole: solution.is_whole(), legality }
    }
}

fn forbids_some(table: &Table) -> bool {
    table.cell_kinds().illegal
}

fn forbids_all(table: &Table) -> bool {
    !table.cell_kinds().legal
}
