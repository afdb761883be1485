//! Going back through the buckets, from the values of the interface to those of all variables.

use sepset_model::{Table, Var, Variable};
use smallvec::SmallVec;

use super::Buckets;
use super::exact::{self, LIMB};

/// What one agent knows when values have come down.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// In the order of the variables' numbers.
    positions: SmallVec<[(Var, u32); 8]>,
    terms: Option<SmallVec<[f64; 2]>>,
    sent: Vec<Table>,
    pub(super) whole: bool,
    pub(super) legal: bool,
}

impl Solution {
    pub(super) fn leading(terms: impl IntoIterator<Item = f64>) -> Self {
        Self {
            positions: SmallVec::new(),
            terms: Some(terms.into_iter().collect()),
            sent: Vec::new(),
            whole: true,
            legal: true,
        }
    }

    pub(super) fn following(given: impl Iterator<Item = (Var, usize)>, sent: Vec<Table>) -> Self {
        let mut positions: SmallVec<_> = given.map(|(id, at)| (id, at as u32)).collect();
        positions.sort_unstable();
        Self { positions, terms: None, sent, whole: true, legal: true }
    }

    /// The `given` positions, and the best for them of the variables that `buckets` eliminated.
    pub fn completing(given: impl Iterator<Item = (Var, usize)>, buckets: &Buckets<Table>) -> Self {
        let mut solution = Self::following(given, Vec::new());
        solution.extend(buckets);
        solution
    }

    /// A legal plan that the agents agreed on by other means, such as [pruning](super::prune).
    ///
    /// Only a root has the `total`.
    pub fn agreed(
        positions: impl Iterator<Item = (Var, usize)>,
        total: Option<f64>,
        whole: bool,
    ) -> Self {
        let terms = total.map(|total| [total].into_iter().collect());
        Self { terms, whole, ..Self::following(positions, Vec::new()) }
    }

    /// The chosen position on a variable's axis: the first, if no table cares.
    #[inline]
    pub fn position(&self, variable: Var) -> usize {
        self.slot(variable).map_or(0, |slot| self.positions[slot].1 as usize)
    }

    /// Whether a value was chosen for a variable. None is for one that no table names, or whose
    /// owner is out of reach.
    pub fn is_chosen(&self, variable: Var) -> bool {
        self.slot(variable).is_some()
    }

    /// The variables for which a value was chosen.
    pub(crate) fn chosen(&self) -> impl Iterator<Item = Var> {
        self.positions.iter().map(|&(id, _)| id)
    }

    /// The chosen value of a variable. For named states it is the same as the position.
    pub fn value(&self, variable: &Variable) -> i32 {
        variable.domain.range().start().wrapping_add(self.position(variable.id) as i32)
    }

    /// The greatest sum of the tables of this agent and all below it, if it had no parent to follow.
    ///
    /// It is negative infinity if nothing is legal, and an upper bound if a bucket was split.
    pub fn total(&self) -> Option<f64> {
        self.terms().map(|terms| exact::sum(terms.iter().copied()))
    }

    /// Numbers whose exact sum is that total. There are several if one cannot hold every digit.
    pub fn terms(&self) -> Option<&[f64]> {
        self.terms.as_deref()
    }

    /// Whether this agent heard from its parent and from all its children.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// Whether a plan was chosen. If not, none is legal, and the agent has abstained.
    pub fn is_legal(&self) -> bool {
        self.legal
    }

    /// The tables that it sent to the parent whom it followed.
    pub fn sent(&self) -> &[Table] {
        &self.sent
    }

    /// The sum of some tables at the chosen values.
    pub fn evaluate(&self, tables: &[Table]) -> f64 {
        tables.iter().fold(0.0, |sum, table| sum + table.at(|variable| self.position(variable)))
    }

    #[inline]
    fn slot(&self, variable: Var) -> Option<usize> {
        self.positions.binary_search_by_key(&variable, |&(id, _)| id).ok()
    }

    pub(super) fn covers_sent(&self) -> bool {
        self.sent.iter().flat_map(Table::scope).all(|&variable| self.slot(variable).is_some())
    }

    /// Gives each eliminated variable, last first, the first of its best values.
    pub(super) fn extend(&mut self, buckets: &Buckets<Table>) {
        self.positions.extend(buckets.iter().map(|((variable, _), _)| (variable, 0)));
        self.positions.sort_unstable();
        let mut sums = SmallVec::<[f64; 32]>::new();
        for ((variable, size), tables) in buckets.iter().rev() {
            let last_axis = tables.first().and_then(|table| table.axes().next_back());
            let limbs = last_axis.filter(|&(id, _)| id == LIMB).map_or(1, |(_, limbs)| limbs);
            sums.clear();
            sums.resize(size * limbs, 0.0);
            for table in tables {
                let (first, stride) =
                    table.axes().fold((0, 0), |(first, stride), (id, n)| match id == variable {
                        true => (first * n, stride * n + 1),
                        false => (first * n + self.position(id), stride * n),
                    });
                for limb in 0..limbs {
                    let cells = &table.cells()[first + limb..];
                    (0..size).for_each(|i| sums[i * limbs + limb] += cells[i * stride]);
                }
            }
            let sum = |i: usize| &sums[i * limbs..][..limbs];
            let better = |best, i| if exact::exceeds(sum(i), sum(best)) { i } else { best };
            let best = (1..size).fold(0, better);
            let slot = self.slot(variable).expect("it was added above");
            self.positions[slot].1 = best as u32;
        }
    }
}
