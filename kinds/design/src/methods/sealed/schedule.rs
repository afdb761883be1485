//! What an agent and its partner say to each other, in which order and at what size.
//!
//! The two sides, the dealer and `sepset check` all work it out from the circuit, with this code.

use std::ops::Range;

use sepset_api::Wave;

use super::circuit::{Circuit, Step};
use super::crypto::{Matches, Side, transfer};

/// About this many candidates are played at once, which bounds the memory for their masks.
const BATCH: usize = 1 << 17;

/// A table is handed up in pieces of this many cells.
const PIECE: usize = 1 << 17;

/// One level of the tournaments of some rows.
#[derive(Clone, Debug)]
pub struct Batch {
    pub step: usize,
    pub rows: Range<usize>,
    pub level: usize,
    /// The candidates that are left in each row. They meet in pairs, and an odd one has a bye.
    pub width: usize,
}

impl Batch {
    pub fn matches(&self) -> usize {
        self.rows.len() * (self.width / 2)
    }
}

/// The opening of one match on the winning path of the chosen row.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    pub step: usize,
    pub level: usize,
    /// The matches of one row in that level.
    pub pairs: usize,
    /// The words that hold the whole level's winners, and a blank one after them.
    pub words: usize,
}

impl Opening {
    /// What a winner that had a bye asks for. It must ask, or the partner could tell, and it must
    /// not open a match that is off its path.
    pub fn blank(self) -> usize {
        64 * (self.words - 1)
    }
}

impl Step {
    fn rows_in_batch(&self) -> usize {
        (BATCH / self.candidates()).max(1)
    }

    /// The candidates at each level that has a match.
    fn widths(&self) -> impl Iterator<Item = usize> + use<> {
        let widths = std::iter::successors(Some(self.candidates()), |n| Some(n.div_ceil(2)));
        widths.take_while(|&width| width > 1)
    }

    /// Where a row's first match lies among a level's winners. Each batch begins a new word.
    pub fn first_match(&self, row: usize, pairs: usize) -> usize {
        let rows = self.rows_in_batch();
        row / rows * (rows * pairs).next_multiple_of(64) + row % rows * pairs
    }
}

/// One kind of message between the two sides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// One exchange of a batch's matches. Both sides send it.
    Matches { batch: usize, exchange: usize },
    /// A piece of the owner's share of the results, under the pad.
    Piece(usize),
    /// A root's own random number, which hides the two shares of the total from the dealer.
    Blinding,
    /// The chosen states of the interface.
    States,
    /// The owner's query for an opening.
    Query(usize),
    /// The partner's reply.
    Reply(usize),
}

impl Content {
    pub fn is_sent_by(self, side: Side) -> bool {
        match self {
            Self::Matches { .. } => true,
            Self::Piece(_) | Self::Blinding | Self::Query(_) => side == Side::Owner,
            Self::States | Self::Reply(_) => side == Side::Partner,
        }
    }
}

/// The work of one circuit, in order.
#[derive(Debug)]
pub struct Schedule {
    pub batches: Vec<Batch>,
    pub openings: Vec<Opening>,
    result_cells: usize,
    is_root: bool,
}

impl Schedule {
    pub fn new(circuit: &Circuit) -> Self {
        let (mut batches, mut openings) = (vec![], vec![]);
        for (index, step) in circuit.steps.iter().enumerate() {
            let (all, most) = (step.rows(), step.rows_in_batch());
            for rows in (0..all).step_by(most).map(|first| first..all.min(first + most)) {
                let batch =
                    |(level, width)| Batch { step: index, rows: rows.clone(), level, width };
                batches.extend(step.widths().enumerate().map(batch));
            }
            for (level, pairs) in step.widths().map(|width| width / 2).enumerate() {
                let words = (step.first_match(all - 1, pairs) + pairs).div_ceil(64) + 1;
                openings.push(Opening { step: index, level, pairs, words });
            }
        }
        openings.reverse();
        Self { batches, openings, result_cells: circuit.result_cells(), is_root: circuit.is_root }
    }

    /// What each wave of collect holds.
    pub fn collect(&self) -> impl Iterator<Item = Content> + use<> {
        let exchanges = |batch| {
            (0..Matches::EXCHANGES).map(move |exchange| Content::Matches { batch, exchange })
        };
        let pieces = if self.is_root { 0 } else { self.result_cells.div_ceil(PIECE) };
        let last = (0..pieces).map(Content::Piece).chain(self.is_root.then_some(Content::Blinding));
        (0..self.batches.len()).flat_map(exchanges).chain(last)
    }

    /// What each wave of distribute holds.
    pub fn distribute(&self) -> impl Iterator<Item = Content> + use<> {
        let openings =
            (0..self.openings.len()).flat_map(|i| [Content::Query(i), Content::Reply(i)]);
        (!self.is_root).then_some(Content::States).into_iter().chain(openings)
    }

    /// Both together, with their waves.
    pub fn waves(&self, circuit: &Circuit) -> impl Iterator<Item = (Wave, Content)> + use<> {
        (circuit.collect..).zip(self.collect()).chain((circuit.distribute..).zip(self.distribute()))
    }

    /// The size of a message, unless it holds states.
    pub fn bytes(&self, content: Content) -> Option<usize> {
        Some(match content {
            Content::Matches { batch, exchange } => {
                Matches::message_size(self.batches[batch].matches(), exchange)
            }
            Content::Piece(piece) => size_of::<u128>() * self.piece(piece).len(),
            Content::Blinding => size_of::<u128>(),
            Content::States => return None,
            Content::Query(_) => transfer::QUERY,
            Content::Reply(opening) => size_of::<u64>() * self.openings[opening].words,
        })
    }

    /// The cells of the results that a piece holds.
    pub fn piece(&self, piece: usize) -> Range<usize> {
        piece * PIECE..self.result_cells.min((piece + 1) * PIECE)
    }
}
