//! What reading one problem may take. A few bytes of a file can ask for any amount.

use std::ops::RangeInclusive;
use std::rc::Rc;

use foldhash::HashMap;
use sepset_api::engine::cells;
use sepset_api::{Budget, Refusal};

use super::cells::SPLIT;
use super::states::STATE_BYTES;
use super::{Declared, Interpret, States, sizes};
use crate::expression::{Program, Work};

/// The most cells that the tables of one problem may have in all: 1 GiB of numbers.
const MOST_CELLS: usize = 1 << 27;

/// The most values that the ranges of one problem may stand for.
const MOST_IN_RANGES: u64 = 1 << 22;

/// The bytes that a table takes beyond its cells, and that a variable and its agent take.
const TABLE_BYTES: usize = 384;
const VARIABLE_BYTES: usize = 512;

/// The bytes that each byte of an expression can take while it is parsed, and each word afterwards.
const PARSING_BYTES: usize = 160;
const WORD_BYTES: usize = 96;

/// Counts memory, cells and steps before they are taken.
pub struct Quota {
    pub memory: Budget,
    pub work: Work,
    cells: usize,
    in_ranges: u64,
    /// Variables that have the same range share its states.
    ranges: HashMap<RangeInclusive<i64>, Rc<States>>,
}

impl Quota {
    pub fn new(memory: Budget) -> Self {
        Self { memory, work: Work::default(), cells: 0, in_ranges: 0, ranges: HashMap::default() }
    }

    pub fn claim_variable(&self) -> Result<(), Refusal> {
        self.memory.claim(1, VARIABLE_BYTES)
    }

    /// The number of cells over `scope`, if the problem has room for them.
    pub fn claim_table(&mut self, scope: &[Declared]) -> Result<usize, Refusal> {
        let cells = cells(sizes(scope));
        if cells > (MOST_CELLS - self.cells) as f64 {
            let cause = format!(
                "a table over these {} variables has {cells:.2e} cells, and the limit for all the \
                 tables of a problem is {:.2e}",
                scope.len(),
                MOST_CELLS as f64
            );
            return Err(Refusal::new(cause).hint(SPLIT));
        }
        self.memory.claim(1, TABLE_BYTES + cells as usize * size_of::<f64>())?;
        self.cells += cells as usize;
        Ok(cells as usize)
    }

    /// Parses an expression, if there is room to.
    pub fn parse<'a>(
        &self,
        text: &'a str,
        parse: impl FnOnce(&'a str) -> Result<Program<'a>, Refusal>,
    ) -> Result<Rc<Program<'a>>, Refusal> {
        self.memory.check(text.len(), PARSING_BYTES)?;
        let program = parse(text)?;
        self.memory.claim(program.words, WORD_BYTES)?;
        Ok(program.into())
    }

    /// The names of the states in a range.
    pub fn expand(
        &mut self,
        range: RangeInclusive<i64>,
    ) -> Result<impl Iterator<Item = String> + use<>, Refusal> {
        let (first, last) = (range.start(), range.end());
        self.in_ranges = self.in_ranges.saturating_add(last.abs_diff(*first)).saturating_add(1);
        if self.in_ranges > MOST_IN_RANGES {
            let cause = format!(
                "with `{first} .. {last}`, ranges pass the limit of {MOST_IN_RANGES} values"
            );
            return Err(Refusal::new(cause));
        }
        self.memory.claim(last.abs_diff(*first) as usize + 1, STATE_BYTES)?;
        Ok(range.map(|value| value.to_string()))
    }

    /// The states of a variable that has just this range. A problem has one way to `interpret` them.
    pub fn range(
        &mut self,
        range: RangeInclusive<i64>,
        interpret: Interpret,
    ) -> Result<Rc<States>, Refusal> {
        if let Some(states) = self.ranges.get(&range) {
            return Ok(states.clone());
        }
        let states = States::consecutive(*range.start(), self.expand(range.clone())?, interpret);
        Ok(self.ranges.entry(range).or_insert(states.into()).clone())
    }
}
