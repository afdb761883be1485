//! One side's shares of one circuit: its tables, its tournaments and their winners.

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use sepset_api::Var;

use super::allowance::ALLOWANCE;
use super::circuit::{Circuit, Step, View, size};
use super::crypto::{Masks, Matches, Side, Triples};
use super::fixed::Scale;
use super::schedule::{Batch, Opening, Schedule};

pub struct Shares {
    pub side: Side,
    pub circuit: Arc<Circuit>,
    pub schedule: Schedule,
    pub masks: Masks,
    /// The circuit's arrays. The caller fills those that no step does.
    pub arrays: Vec<Vec<u128>>,
    scale: Scale,
    /// The steps before this one are done.
    next_step: usize,
    /// The candidates that are left in the open batch, row by row.
    candidates: Vec<u128>,
    matches: Option<Matches>,
    /// For each step and level, a bit for each match.
    winners: Vec<Vec<Vec<u64>>>,
}

impl Shares {
    pub fn new(side: Side, circuit: Arc<Circuit>, scale: Scale, masks: Masks) -> Self {
        Self {
            side,
            schedule: Schedule::new(&circuit),
            masks,
            arrays: vec![vec![]; circuit.output_of(circuit.steps.len())],
            scale,
            next_step: 0,
            candidates: vec![],
            matches: None,
            winners: vec![vec![]; circuit.steps.len()],
            circuit,
        }
    }

    /// Begins a batch's matches. Only the owner has a correction.
    pub fn begin(&mut self, batch: usize, correction: Option<&[u8]>) {
        let batch = self.schedule.batches[batch].clone();
        if batch.level == 0 {
            self.run_sums();
            self.candidates = self.add(&self.circuit.steps[batch.step], batch.rows.clone());
        }
        let mut triples = Triples::draw(&mut self.masks, batch.matches());
        if let Some(correction) = correction {
            triples.correct(correction);
        }
        let pairs = self.candidates.chunks(batch.width).flat_map(|row| row.as_chunks().0);
        let differences = pairs.map(|&[left, right]| left.wrapping_sub(right)).collect();
        self.matches = Some(Matches::new(self.side, triples, differences));
    }

    /// What it sends in the open exchange.
    pub fn message(&self) -> Bytes {
        self.matches.as_ref().expect("a batch has begun").message()
    }

    /// Takes what the other side sent in it.
    pub fn receive(&mut self, batch: usize, message: &[u8]) {
        let matches = self.matches.as_mut().expect("a batch has begun");
        let Some(results) = matches.receive(message) else { return };
        self.matches = None;
        let Batch { step, ref rows, level, width } = self.schedule.batches[batch];
        let mut left = Vec::with_capacity(rows.len() * width.div_ceil(2));
        for (row, shortfalls) in zip(
            std::mem::take(&mut self.candidates).chunks(width),
            results.shortfalls.chunks(width / 2),
        ) {
            let (pairs, bye) = row.as_chunks::<2>();
            left.extend(zip(pairs, shortfalls).map(|(pair, &short)| pair[0].wrapping_sub(short)));
            left.extend(bye);
        }
        if self.winners[step].len() == level {
            self.winners[step].push(vec![]);
        }
        self.winners[step][level].extend(results.right_won);
        if width > 2 {
            self.candidates = left;
            return;
        }
        self.arrays[self.circuit.output_of(step)].extend(left);
        if rows.end == self.circuit.steps[step].rows() {
            self.next_step = step + 1;
        }
    }

    /// The results, end to end, once all the matches are played. The tables are freed.
    pub fn take_results(&mut self) -> Vec<u128> {
        self.run_sums();
        let arrays = std::mem::take(&mut self.arrays);
        let cells = |view: &View| &arrays[view.array][view.offset..][..size(&view.axes)];
        self.circuit.results.iter().map(cells).collect::<Vec<_>>().concat()
    }

    pub fn winners(&self, opening: Opening) -> &[u64] {
        &self.winners[opening.step][opening.level]
    }

    /// Runs the steps that come next and have no match, and so need no message.
    fn run_sums(&mut self) {
        while let Some(step) = self.circuit.steps.get(self.next_step)
            && step.candidates() == 1
        {
            self.arrays[self.circuit.output_of(self.next_step)] = self.add(step, 0..step.rows());
            self.next_step += 1;
        }
    }

    /// The candidates of some rows: the sum of a step's inputs for each state of its variable.
    fn add(&self, step: &Step, rows: Range<usize>) -> Vec<u128> {
        let public = |number: i128| if self.side == Side::Owner { number as u128 } else { 0 };
        let illegal = public(self.scale.illegal());
        let inputs: Vec<_> = step.inputs.iter().map(|view| Input::new(view, step)).collect();
        let mut sums = vec![0_u128; rows.len() * step.candidates()];
        let mut positions = vec![0; step.kept.len()];
        for (mut row, sums) in zip(rows, sums.chunks_mut(step.candidates())) {
            for (position, &(_, states)) in zip(&mut positions, &step.kept).rev() {
                (row, *position) = (row / states, (row % states) as isize);
            }
            let (sums, floor) = sums.split_at_mut(step.states());
            floor.fill(public(self.scale.floor()));
            for Input { array, index, allowance } in &inputs {
                let (first, first_allowance) = (index.at(&positions), allowance.at(&positions));
                for (state, sum) in zip(0.., &mut *sums) {
                    let cell = match first_allowance + state * allowance.per_state {
                        ..0 => illegal,
                        _ => self.arrays[*array][(first + state * index.per_state) as usize],
                    };
                    *sum = sum.wrapping_add(cell);
                }
            }
            if step.is_reversed {
                sums.reverse();
            }
        }
        sums
    }
}

/// Where a step finds the cells of one of its inputs.
struct Input {
    array: usize,
    index: Affine,
    /// A cell for which this is negative does not exist, and counts as illegal.
    allowance: Affine,
}

/// An affine function of the positions of a step's variables.
struct Affine {
    constant: isize,
    per_kept: Vec<isize>,
    per_state: isize,
}

impl Input {
    fn new(view: &View, step: &Step) -> Self {
        // A variable's stride in the table as it lies.
        let stride = |id: Var| {
            let after = view.axes.iter().rposition(|axis| axis.0 == id);
            after.map_or(0, |place| size(&view.axes[place + 1..].into()) as isize)
        };
        let Some(remainder) = view.remainder else {
            let index = Affine::new(step, view.offset as isize, stride);
            return Self { array: view.array, index, allowance: Affine::new(step, 0, |_| 0) };
        };
        let (base, unit) = (remainder.base as isize, stride(ALLOWANCE));
        let sign = |id| isize::from(id == remainder.total.0) - isize::from(id == remainder.taken.0);
        let through =
            |id| if sign(id) == 0 && id != ALLOWANCE { stride(id) } else { sign(id) * unit };
        let index = Affine::new(step, view.offset as isize + base * unit, through);
        Self { array: view.array, index, allowance: Affine::new(step, base, sign) }
    }
}

impl Affine {
    fn new(step: &Step, constant: isize, per: impl Fn(Var) -> isize) -> Self {
        let per_kept = step.kept.iter().map(|axis| per(axis.0)).collect();
        Self { constant, per_kept, per_state: step.gone.map_or(0, |axis| per(axis.0)) }
    }

    /// Its value at the first state of the variable that goes.
    fn at(&self, positions: &[isize]) -> isize {
        self.constant + zip(&self.per_kept, positions).map(|(per, at)| per * at).sum::<isize>()
    }
}
