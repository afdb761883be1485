//! An agent's elimination of public variables, recorded as steps that two sides can run on shares.
//!
//! Recording is one more algebra of the engine's bucket elimination. It works on shapes alone, so
//! nothing about a circuit depends on a number in a table.

use sepset_api::engine::{Algebra, Axes, Axis, Buckets, Factor, Strategy, cells};
use sepset_api::{AgentId, Failure, Var, Wave};
use serde::{Deserialize, Serialize};

use super::allowance::{ALLOWANCE, Remainder};

/// All that an agent, its partner and the dealer must agree on.
///
/// Its tables lie in arrays. The first has the agent's own, the next ones have what each child
/// hands up, and each step adds one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circuit {
    pub agent: AgentId,
    /// Its parent, or a root's first child. An agent with no links has none.
    pub partner: Option<AgentId>,
    pub is_root: bool,
    /// Whether ties between running totals go to the greatest, which leaves the agent all that is
    /// unused. Under an upper bound a child is then allowed just what its subtree uses, and learns
    /// nothing of what the others do.
    pub keeps_slack: bool,
    /// The shapes of its own tables, once its private variables are maximised out.
    pub own: Vec<Axes>,
    pub children: Vec<Child>,
    pub steps: Vec<Step>,
    /// What it hands up. A root has one table of one cell.
    pub results: Vec<View>,
    /// The waves in which its collect and its distribute begin.
    pub collect: Wave,
    pub distribute: Wave,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Child {
    pub agent: AgentId,
    /// The cells that it hands up.
    pub cells: usize,
    /// Its allowance, if there is a shared limit.
    pub remainder: Option<Remainder>,
}

/// A table within an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub array: usize,
    pub offset: usize,
    /// As it lies there, slowest first.
    pub axes: Axes,
    /// What takes the place of its axis [`ALLOWANCE`], if it is a child's.
    pub remainder: Option<Remainder>,
}

/// Adds some tables, and maximises one variable out, or none.
///
/// Each row of the result is a tournament between the states of that variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub inputs: Vec<View>,
    pub kept: Axes,
    pub gone: Option<Axis>,
    /// Whether the states line up from the last to the first, so that the last wins a tie.
    pub is_reversed: bool,
    /// Whether the floor takes part, as the last candidate. It wins if no design is legal, which
    /// hides what the best illegal one is and how many constraints that breaks.
    pub has_floor: bool,
}

/// The cells of a table. The plan has refused any that are too many to count.
pub fn size(axes: &Axes) -> usize {
    cells(axes.axes()) as usize
}

impl Step {
    pub fn rows(&self) -> usize {
        size(&self.kept)
    }

    pub fn states(&self) -> usize {
        self.gone.map_or(1, |(_, states)| states)
    }

    /// The state that a candidate stands for, unless it is the floor.
    pub fn state_of(&self, candidate: usize) -> Option<usize> {
        let from_last = self.states().checked_sub(candidate + 1)?;
        Some(if self.is_reversed { from_last } else { candidate })
    }

    pub fn candidates(&self) -> usize {
        self.states() + usize::from(self.has_floor)
    }
}

impl Factor for View {
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        let is_replaced = |axis: &Axis| axis.0 == ALLOWANCE && self.remainder.is_some();
        let replacing = self.remainder.iter().flat_map(|rest| [rest.total, rest.taken]);
        self.axes.axes().filter(move |axis| !is_replaced(axis)).chain(replacing)
    }
}

impl Algebra for Circuit {
    type Factor = View;

    fn contract(&mut self, inputs: &[View], kept: &[Axis], gone: &[Axis]) -> View {
        assert!(gone.len() <= 1, "buckets go one variable at a time");
        let (array, gone) = (self.output_of(self.steps.len()), gone.first().copied());
        let is_reversed = self.keeps_slack && gone.is_some_and(|(id, _)| id > ALLOWANCE);
        let inputs = inputs.into();
        self.steps.push(Step { inputs, kept: kept.into(), gone, is_reversed, has_floor: false });
        View { array, offset: 0, axes: kept.into(), remainder: None }
    }

    fn reconcile(&mut self, _: Vec<View>) -> Vec<View> {
        panic!("sealed tables are exact, so their buckets must not be capped")
    }
}

impl Circuit {
    /// Records the elimination of all but the variables to `keep`, from its own tables and from
    /// those of the shapes that each child hands up.
    pub fn record(
        &mut self,
        handed: &[Vec<Axes>],
        keep: impl Fn(Var) -> bool,
        strategy: &Strategy,
    ) -> Result<(), Failure> {
        let mut tables = views(0, &self.own, None);
        for (index, (shapes, child)) in handed.iter().zip(&self.children).enumerate() {
            tables.extend(views(1 + index, shapes, child.remainder));
        }
        let mut buckets = Buckets::default();
        if !self.is_root {
            buckets.eliminate(self, &mut tables, keep, strategy)?;
            self.results = tables;
            return Ok(());
        }
        // The last variable's tournament is over all the tables, so that the floor can join it.
        buckets.eliminate(&mut self.clone(), &mut tables.clone(), |_| false, strategy)?;
        let order: Vec<_> = buckets.iter().map(|(axis, _)| axis).collect();
        let last = order.last().copied();
        let strategy =
            Strategy { order: order.iter().map(|axis| axis.0).collect(), ..Strategy::default() };
        let is_last = |id| last.is_some_and(|axis| axis.0 == id);
        buckets.eliminate(self, &mut tables, is_last, &strategy)?;
        self.results = vec![self.contract(&tables, &[], last.as_slice())];
        self.steps.last_mut().expect("one was just added").has_floor = true;
        Ok(())
    }

    /// The array that a step fills.
    pub fn output_of(&self, step: usize) -> usize {
        1 + self.children.len() + step
    }

    pub fn own_cells(&self) -> usize {
        self.own.iter().map(size).fold(0, usize::saturating_add)
    }

    pub fn result_cells(&self) -> usize {
        self.results.iter().map(|view| size(&view.axes)).fold(0, usize::saturating_add)
    }
}

/// Tables of these shapes, laid end to end in one array.
fn views(array: usize, shapes: &[Axes], remainder: Option<Remainder>) -> Vec<View> {
    let mut end = 0_usize;
    let view = |axes: &Axes| {
        let offset = end;
        end = end.saturating_add(size(axes));
        let remainder = remainder.filter(|_| axes.iter().any(|axis| axis.0 == ALLOWANCE));
        View { array, offset, axes: axes.clone(), remainder }
    };
    shapes.iter().map(view).collect()
}
