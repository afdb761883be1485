//! An elimination that remembers its steps, so that it can be gone through again from the top.

use std::collections::BTreeMap;

use sepset_api::engine::{Algebra, Axes, Axis, Buckets, Factor, Strategy, cells};
use sepset_api::{Failure, Var};

use super::Positions;
use super::cells::Cells;

/// The number of a factor on a tape.
pub type Node = usize;

/// Every factor of an elimination, each after those that it was made from.
pub struct Tape<A: Algebra> {
    pub algebra: A,
    steps: Vec<Step<A::Factor>>,
}

struct Step<F> {
    factor: F,
    /// The factors that were joined to make it. One that was given has none.
    inputs: Vec<Node>,
    /// The variable that was maximised out of their join.
    gone: Option<Axis>,
}

/// A factor as the buckets see it.
pub struct Handle(Node, Axes);

impl Factor for Handle {
    fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.1.iter().copied()
    }
}

/// One design, as it is traced back through a tape.
#[derive(Clone, Default)]
pub struct Path {
    pub positions: Positions,
    /// For each factor that it has reached, the number of its point in that factor's cell.
    pub points: BTreeMap<Node, usize>,
}

/// What going down a tape comes to.
pub struct Outside<F> {
    /// For each factor that was asked for, the best of all that did not go into it.
    pub given: Vec<F>,
    /// For each variable that was maximised out, the best of everything with each of its states.
    pub marginals: Vec<(Axis, F)>,
}

impl<A: Cells> Algebra for Tape<A> {
    type Factor = Handle;

    fn contract(&mut self, handles: &[Handle], kept: &[Axis], gone: &[Axis]) -> Handle {
        assert!(gone.len() <= 1, "buckets remove one variable at a time");
        let inputs: Vec<_> = handles.iter().map(|handle| handle.0).collect();
        let factor = self.algebra.contract(&self.factors(&inputs), kept, gone);
        self.steps.push(Step { factor, inputs, gone: gone.first().copied() });
        Handle(self.steps.len() - 1, kept.into())
    }

    fn reconcile(&mut self, _: Vec<Handle>) -> Vec<Handle> {
        panic!("a tape is exact, so its buckets must not be capped")
    }
}

impl<A: Cells> Tape<A> {
    /// A tape on which the `given` factors are the first nodes, in order.
    pub fn new(algebra: A, given: Vec<A::Factor>) -> Self {
        let step = |factor| Step { factor, inputs: vec![], gone: None };
        Self { algebra, steps: given.into_iter().map(step).collect() }
    }

    pub fn factors(&self, nodes: &[Node]) -> Vec<A::Factor> {
        nodes.iter().map(|&node| self.steps[node].factor.clone()).collect()
    }

    /// Maximises out every variable but those to `keep`, and returns the factors that are left.
    ///
    /// No two of them have the same variables, so if none is kept there is just one.
    pub fn eliminate(
        &mut self,
        keep: impl Fn(Var) -> bool,
        order: Vec<Var>,
    ) -> Result<Vec<Node>, Failure> {
        let steps = self.steps.iter().enumerate();
        let mut handles =
            steps.map(|(node, step)| Handle(node, step.factor.axes().collect())).collect();
        let strategy = Strategy { order, ..Strategy::default() };
        Buckets::default().eliminate(self, &mut handles, keep, &strategy)?;
        self.algebra.check()?;
        Ok(handles.iter().map(|handle| handle.0).collect())
    }

    /// Each variable that was maximised out, with the factors that named it, first to go first.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = (Axis, Vec<A::Factor>)> {
        self.steps.iter().filter_map(|step| Some((step.gone?, self.factors(&step.inputs))))
    }

    /// Takes each path from the factors that were left down to those that were given.
    pub fn trace(&mut self, paths: &mut [Path]) {
        for node in (0..self.steps.len()).rev() {
            let Step { factor, inputs, gone } = &self.steps[node];
            if inputs.is_empty() {
                continue;
            }
            let (factors, mut by_cell) = (self.factors(inputs), BTreeMap::<_, Vec<_>>::new());
            for path in &mut *paths {
                by_cell.entry(path.positions.cell(factor.axes())).or_default().push(path);
            }
            for mut paths in by_cell.into_values() {
                let points: Vec<_> = paths.iter().map(|path| path.points[&node]).collect();
                let origins = self.algebra.origins(&factors, *gone, &paths[0].positions, &points);
                for (path, (state, points)) in paths.iter_mut().zip(origins) {
                    gone.iter().for_each(|&(id, _)| path.positions.set(id, state));
                    path.points.extend(inputs.iter().copied().zip(points));
                }
            }
        }
    }

    /// Goes down the tape once, from the outside of each factor that was left.
    ///
    /// The *outside* of a factor has, for each of its cells, the best of all the tables in the
    /// fleet that did not go into that factor. It is worked out for the given factors in `wanted`.
    pub fn outside(
        &mut self,
        left: impl Iterator<Item = (Node, A::Factor)>,
        wanted: std::ops::Range<Node>,
    ) -> Result<Outside<A::Factor>, Failure> {
        let (mut known, mut marginals): (BTreeMap<_, _>, _) = (left.collect(), vec![]);
        for node in (wanted.end..self.steps.len()).rev() {
            let (inputs, gone) = (self.steps[node].inputs.clone(), self.steps[node].gone);
            let (below, own): (Vec<_>, Vec<_>) = inputs.iter().partition(|&&n| n >= wanted.start);
            let mut context = self.factors(&own);
            context.push(known.remove(&node).expect("it went into a later step, or was left"));
            if !below.is_empty() {
                self.spread(&context, &below, &mut known);
            }
            let Some(axis) = gone else { continue };
            // Every input names the variable, so the smallest one will do.
            let size = |&&input: &&Node| cells(self.steps[input].factor.axes()) as u64;
            if let Some(input) = below.iter().min_by_key(size) {
                context = vec![self.steps[*input].factor.clone(), known[input].clone()];
            }
            marginals.push((axis, self.project(&context, &[axis])));
        }
        self.algebra.check()?;
        // One of the agent's own factors may have been left as it was.
        Ok(Outside { given: known.split_off(&wanted.start).into_values().collect(), marginals })
    }

    /// Finds each node's outside from the `context` and the other nodes, by halves. Subtracting
    /// each from the sum of all would be simpler, but lists and illegal cells have no inverse.
    fn spread(
        &mut self,
        context: &[A::Factor],
        nodes: &[Node],
        into: &mut BTreeMap<Node, A::Factor>,
    ) {
        let (first, second) = nodes.split_at(nodes.len() / 2);
        for (half, others) in [(first, second), (second, first)] {
            if half.is_empty() {
                continue;
            }
            let joined = [context, &self.factors(others)].concat();
            let outside = self.project(&joined, &union(&self.factors(half)));
            match *half {
                [node] => _ = into.insert(node, outside),
                _ => self.spread(&[outside], half, into),
            }
        }
    }

    /// The join of some factors, with every variable but those in `kept` maximised out.
    fn project(&mut self, factors: &[A::Factor], kept: &[Axis]) -> A::Factor {
        /// A small table is made by way of one of this size, to keep the kernel's vectors full.
        const INTERMEDIATE_CELLS: f64 = 256.0;
        let mut gone = union(factors);
        gone.retain(|axis| !kept.contains(axis));
        let mut wider = Axes::from(kept);
        while cells(wider.axes()) < INTERMEDIATE_CELLS && cells(gone.axes()) > INTERMEDIATE_CELLS {
            wider.insert(kept.len(), gone.pop().expect("it has many cells"));
        }
        let factor = self.algebra.contract(factors, &wider, &gone);
        match &wider[kept.len()..] {
            [] => factor,
            rest => self.algebra.contract(&[factor], kept, rest),
        }
    }
}

/// The axes of some factors' join, in the order of the widest of them.
fn union<F: Factor>(factors: &[F]) -> Axes {
    let widest = factors.iter().max_by_key(|factor| factor.axes().count());
    let mut axes = Axes::new();
    for axis in widest.into_iter().chain(factors).flat_map(F::axes) {
        if !axes.contains(&axis) {
            axes.push(axis);
        }
    }
    axes
}
