//! What a fleet does in each round of a search.

use serde::{Deserialize, Serialize};

use crate::methods::pass::Pass;

/// How many sweeps make an epoch of annealing.
pub const SWEEPS: u32 = 10;

/// The epochs of the short run that comes first, to have a design early.
const FIRST_EPOCHS: u32 = 4;

/// The temperature at the start of a run and at its end, in units of the problem's scale.
const TEMPERATURES: [f64; 2] = [0.35, 0.08];

/// The price of breaking a constraint at the start of a run and at its end, in the same units.
const PRICES: [f64; 2] = [1.0, 4.0];

/// A way to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Annealing of many replicas, a bound, and then pruning.
    Anneal,
    /// The distributed stochastic algorithm, variant B.
    Dsa,
    /// Maximum gain messages.
    Mgm,
    /// Damped Max-Sum.
    MaxSum,
}

/// One round's work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// Nothing but to learn which design is the best.
    Rest,
    Anneal(Epoch),
    /// So many sweeps that move costs between tables, to tighten bounds.
    Tighten(u32),
    Prove(Pass),
    /// A pass over only the values that the best replicas have. It finds designs and no bound.
    Fuse(Pass),
    Dsa,
    Mgm,
    MaxSum,
}

/// Some sweeps of annealing, after which the replicas are added up and resampled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The temperature of its first sweep, and that of the next epoch's.
    pub temperatures: [f64; 2],
    /// The price of breaking a constraint.
    pub price: f64,
    /// Whether it begins a run, from random designs.
    pub is_first: bool,
    /// Whether it ends a run, with greedy sweeps.
    pub is_last: bool,
}

/// How much a search does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub algorithm: Algorithm,
    /// The epochs of annealing, or the cycles of a baseline.
    pub rounds: u32,
    /// Whether it goes on until it is stopped.
    pub endless: bool,
    /// The temperature at which the problem's finest costs count.
    pub coldest: f64,
    pub tightening_sweeps: u32,
    /// None if the problem is too wide even for split tables.
    pub passes: Option<Passes>,
}

/// The passes that a problem has room for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passes {
    pub quick: Pass,
    pub full: Pass,
    /// The most rows for a pass that follows one which came near a proof.
    pub deep_rows: usize,
    /// The most rows that the memory holds, for a search that has the time.
    pub most_rows: usize,
}

impl Passes {
    /// A pass with more rows, if the last one closed most of the gap between design and bound.
    pub fn deeper(&self, last: Pass, [gap_before, gap_after]: [f64; 2]) -> Option<Pass> {
        let rows = last.rows.saturating_mul(8).min(self.deep_rows);
        let is_promising = last.cells == self.full.cells && 3.0 * gap_after < gap_before;
        (is_promising && rows > last.rows).then_some(Pass { rows, ..last })
    }
}

impl Work {
    /// Whether it leaves a design with the agents even if they could not add it up.
    pub fn proposes(&self) -> bool {
        matches!(self, Self::Anneal(_) | Self::Dsa | Self::Mgm | Self::MaxSum)
    }
}

impl Effort {
    /// The work of every round, unless a proof ends the search before.
    pub fn schedule(&self) -> Box<dyn Iterator<Item = Work> + Send> {
        let cycle = match self.algorithm {
            Algorithm::Anneal => return Box::new(self.clone().annealing()),
            Algorithm::Dsa => Work::Dsa,
            Algorithm::Mgm => Work::Mgm,
            Algorithm::MaxSum => Work::MaxSum,
        };
        let cycles = if self.endless { u32::MAX } else { self.rounds };
        Box::new(std::iter::repeat_n(cycle, cycles as usize))
    }

    /// How many rounds that is, unless it is endless.
    pub fn length(&self) -> Option<u32> {
        (!self.endless).then(|| self.schedule().count() as u32)
    }

    fn annealing(self) -> impl Iterator<Item = Work> + Send {
        let Self { passes, coldest, endless, .. } = self;
        let first = FIRST_EPOCHS.min(self.rounds);
        let epochs = self.rounds - first;
        let quick = passes.map(|passes| Work::Prove(passes.quick));
        let run = move |epochs: u32| {
            cooling(epochs, coldest).chain(passes.map(|passes| Work::Fuse(passes.quick)))
        };
        // A run is of little use until it has cooled, and the time may be short.
        let short = endless.then(|| run(epochs / 4)).into_iter().flatten();
        // Each later run has twice the epochs of the last, and the pass after it twice the rows.
        let later = move |doublings: u32| {
            let pass = |Passes { full, most_rows, .. }| {
                Work::Prove(Pass { rows: (full.rows << doublings.min(20)).min(most_rows), ..full })
            };
            run(epochs << doublings.min(8)).chain(passes.map(pass))
        };
        let opening = cooling(first, coldest).chain([Work::Tighten(self.tightening_sweeps)]);
        let runs = if endless { u32::MAX } else { 1 };
        opening.chain(quick).chain(short).chain((0..runs).flat_map(later))
    }
}

/// One run of annealing. Cooling is linear, and then geometric if there are much finer costs.
fn cooling(epochs: u32, coldest: f64) -> impl Iterator<Item = Work> + Send {
    let [hot, cold] = TEMPERATURES;
    let coldest = coldest.min(cold);
    let tail = (0.05 * libm::log(cold / coldest)).min(0.4);
    let temperature = move |done: f64| match done <= 1.0 - tail {
        true => hot + (cold - hot) * done / (1.0 - tail),
        false => coldest * libm::pow(cold / coldest, (1.0 - done) / tail),
    };
    (0..epochs).map(move |epoch| {
        let done = [epoch, epoch + 1].map(|count| f64::from(count) / f64::from(epochs));
        Work::Anneal(Epoch {
            temperatures: done.map(temperature),
            price: PRICES[0] * libm::pow(PRICES[1] / PRICES[0], done[1]),
            is_first: epoch == 0,
            is_last: epoch + 1 == epochs,
        })
    })
}
