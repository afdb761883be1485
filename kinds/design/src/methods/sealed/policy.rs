//! An agent's side of a sealed solve: what it does in the clear, before and after it talks.

use std::sync::Arc;

use sepset_api::engine::{Axes, Buckets};
use sepset_api::{
    Choices, Exchange, Failure, Heard, Next, Policy, Progress, Seat, Solution, Table, Var, Wait,
};

use super::SealedPart;
use super::circuit::size;
use super::conversation::{Conversation, Ending};
use super::dealer::Dealt;
use super::fixed::{Scale, to_units};
use super::plan::covers;
use crate::expectation;
use crate::model::{Claim, Decision, Legality, Part};

/// Maximises its private variables out in the clear, and the public ones on shares.
pub struct SealedPolicy {
    part: Arc<Part>,
    sealed: Arc<SealedPart>,
    stage: Stage,
    /// The way back to its private variables' states.
    private: Buckets<Table>,
    solution: Option<Solution>,
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    /// It has its own tables, and waits for its keys.
    Ready(Vec<u128>, Dealt),
    Talking(Box<Conversation>),
}

impl Policy for SealedPolicy {
    type Part = Arc<Part>;
    type Observation = ();
    type Action = Decision;

    fn new(part: Arc<Part>, _seat: &Seat) -> Result<Self, Failure> {
        let sealed = part.sealed.clone().ok_or_else(|| Failure::new("its part is not sealed"))?;
        Ok(Self { part, sealed, stage: Stage::Idle, private: Buckets::default(), solution: None })
    }

    fn observe(&mut self, (): (), exchange: &mut Exchange) -> Progress<Decision> {
        (self.stage, self.solution) = (Stage::Idle, None);
        let own = self.own_tables()?;
        if self.sealed.circuit.partner.is_none() {
            // All its variables are private, so its one table is its total.
            let total = (own[0] as i128).max(self.sealed.scale.floor());
            let positions = (total > self.sealed.scale.floor()).then(Default::default);
            let ending = Ending { positions, total: Some(total as u128) };
            return Ok(Next::Done(self.decide(ending, exchange.seat())));
        }
        self.stage = Stage::Ready(own, Dealt::ask(exchange)?);
        Ok(Next::Wait(Wait::deal(0)))
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Decision> {
        let (next, conversation) = match std::mem::take(&mut self.stage) {
            Stage::Idle => return Err(Failure::new("the policy was resumed, but was not waiting")),
            Stage::Ready(own, mut dealt) => {
                if !dealt.is_ready(exchange)? {
                    return Ok(Next::Done(self.decide(Ending::default(), exchange.seat())));
                }
                let mut conversation =
                    Box::new(Conversation::new(&self.sealed, own, dealt, exchange)?);
                (conversation.advance(exchange)?, conversation)
            }
            Stage::Talking(mut conversation) => {
                (conversation.resume(heard, exchange)?, conversation)
            }
        };
        if !matches!(next, Next::Done(_)) {
            self.stage = Stage::Talking(conversation);
        }
        Ok(next.map(|ending| self.decide(ending, exchange.seat())))
    }

    fn choices(&self) -> Option<Choices> {
        Some(self.part.choices(self.solution.as_ref()?))
    }

    fn is_slow(&self) -> bool {
        !self.part.quick
    }
}

impl SealedPolicy {
    /// Its best utility for each public choice, in the circuit's shapes and end to end.
    fn own_tables(&mut self) -> Result<Vec<u128>, Failure> {
        let (Part { subnet, objective, strategy, .. }, sealed) = (&*self.part, &*self.sealed);
        let shapes = &sealed.circuit.own;
        let mut tables = expectation::tables(subnet, *objective)?;
        tables.extend(sealed.allowance.map(|allowance| allowance.constraint(subnet)));
        let mut public: Vec<Var> = shapes.iter().flatten().map(|axis| axis.0).collect();
        public.sort_unstable();
        self.private.clear();
        self.private.maximise(&mut tables, |id| public.binary_search(&id).is_ok(), strategy)?;
        let mut own = Vec::with_capacity(sealed.circuit.own_cells());
        for shape in shapes {
            let terms: Vec<_> = tables.extract_if(.., |table| covers(shape, table)).collect();
            own.extend(sum(&terms, shape, sealed.scale));
        }
        match tables.is_empty() {
            true => Ok(own),
            false => Err(Failure::new("its subnet has a table that the plan has no place for")),
        }
    }

    fn decide(&mut self, Ending { positions, total }: Ending, seat: &Seat) -> Decision {
        self.solution =
            positions.map(|public| Solution::completing(public.into_iter(), &self.private));
        self.private.clear();
        let public = self.solution.as_ref().map(|solution| self.part.public_values(solution, seat));
        Decision {
            whole: public.is_some(),
            public: public.unwrap_or_default(),
            claim: total.map_or(Claim::Nothing, |share| Claim::Share(share.to_le_bytes())),
            legality: Legality::default(),
        }
    }
}

/// The cells of the sum of some tables, in units. One illegal term counts the same as many.
fn sum<'a>(tables: &'a [Table], shape: &'a Axes, scale: Scale) -> impl Iterator<Item = u128> + 'a {
    let mut positions = vec![0; shape.len()];
    (0..size(shape)).map(move |mut index| {
        for (position, &(_, states)) in positions.iter_mut().zip(shape).rev() {
            (index, *position) = (index / states, index % states);
        }
        let position =
            |id| shape.iter().position(|axis| axis.0 == id).map_or(0, |at| positions[at]);
        let units =
            |table: &Table| Some(table.at(position)).filter(|x| x.is_finite()).map(to_units);
        tables.iter().map(units).sum::<Option<i128>>().unwrap_or(scale.illegal()) as u128
    })
}
