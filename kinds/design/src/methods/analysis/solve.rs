//! One agent's round of an analysis: tables go up, designs come down, and then alternatives.

use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use sepset_api::engine::{Axis, Factor, MaxSum};
use sepset_api::{Failure, Interface, Message, PortId, Rows, Table, Var};

use super::cells::Cells;
use super::fronts::{Fronts, Point};
use super::tape::{Node, Path, Tape};
use super::{Alternatives, AnalysisPart, Positions, beam};
use crate::methods::round::Links;

/// One agent's problem, and its place in the tree.
#[derive(Default)]
pub struct Problem {
    pub setting: AnalysisPart,
    /// Its utilities and constraints, over design variables.
    pub utilities: Vec<Table>,
    pub uses: Vec<Table>,
    /// The variables that it settles: those that it knows of and its parent does not.
    pub settles: Vec<Axis>,
    pub order: Vec<Var>,
    pub parent: Option<(PortId, Interface)>,
    pub children: Vec<(PortId, Interface)>,
}

/// What one agent knows when the round is over.
#[derive(Default)]
pub struct Solved {
    /// The best legal designs, in order.
    pub designs: Vec<Positions>,
    /// Those of the variables that it settles.
    pub alternatives: Vec<Alternatives>,
    /// At the root, what each design uses and is worth.
    pub totals: Vec<Point>,
    /// At the root, of all the totals that constraints allow, the one that breaks the limit least.
    pub nearest: Option<f64>,
    pub whole: bool,
}

/// Solves a problem that has no links.
pub fn alone(
    setting: AnalysisPart,
    [utilities, uses]: [Vec<Table>; 2],
    settles: Vec<Axis>,
) -> Result<Vec<Alternatives>, Failure> {
    let problem = Problem { setting, utilities, uses, settles, ..Problem::default() };
    let round = pin!(solve(problem, Links::new(Default::default())));
    match round.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(solved) => Ok(solved?.alternatives),
        Poll::Pending => unreachable!("there is nobody to wait for"),
    }
}

pub async fn solve(problem: Problem, mut links: Links) -> Result<Solved, Failure> {
    let AnalysisPart { questions, limit, page_axis, memory, .. } = &problem.setting;
    if let Some(page_axis) = *page_axis {
        let fronts = Fronts::new(questions.designs(), limit.as_ref(), page_axis, *memory);
        let mut collected = problem.collect(fronts, &mut links).await?;
        let solved = problem.distribute(&mut collected, &mut links).await?;
        return problem.conclude(collected, solved, links).await;
    }
    let mut collected = problem.collect(MaxSum, &mut links).await?;
    let solved = match questions.designs() {
        1 => problem.distribute(&mut collected, &mut links).await?,
        _ => beam::rank(&problem, &collected, &mut links).await,
    };
    problem.conclude(collected, solved, links).await
}

/// An agent's tape after collect.
pub struct Collected<A: Cells> {
    pub tape: Tape<A>,
    /// The nodes of each child's factors.
    below: Vec<Vec<Node>>,
    /// All those nodes, which follow the agent's own.
    given: std::ops::Range<Node>,
    /// The factors that it sent, or at the root the one that holds the totals.
    pub left: Vec<Node>,
}

impl Problem {
    async fn collect<A: Cells>(
        &self,
        mut algebra: A,
        links: &mut Links,
    ) -> Result<Collected<A>, Failure> {
        // The constant leaves every agent something to send, and so a row for each design.
        let utilities = self.utilities.iter().cloned().chain([Table::constant(0.0)]);
        let mut own: Vec<_> = utilities.map(|table| algebra.utilities(table)).collect();
        own.extend(self.uses.iter().map(|table| algebra.uses(table.clone())));
        let ports: Vec<_> = self.children.iter().map(|&(port, _)| port).collect();
        let heard = receive(&mut algebra, links, &ports).await?;

        // Designs that differ only in a variable that no table names are different all the same.
        let factors = own.iter().chain(heard.iter().flatten().flatten());
        let mut named: Vec<_> = factors.flat_map(Factor::axes).collect();
        named.sort_unstable();
        let mut order = vec![];
        for &axis in self.settles.iter().filter(|axis| named.binary_search(axis).is_err()) {
            own.push(algebra.utilities(Table::new([axis], vec![0.0; axis.1])));
            order.push(axis.0);
        }
        order.extend(&self.order);

        let (first, mut all, mut below) = (own.len(), own, vec![]);
        for factors in heard.into_iter().map(Option::unwrap_or_default) {
            below.push((all.len()..all.len() + factors.len()).collect());
            all.extend(factors);
        }
        let (given, mut tape) = (first..all.len(), Tape::new(algebra, all));
        let goes_up = |id| self.parent.as_ref().is_some_and(|(_, says)| says.get(id).is_some());
        let left = tape.eliminate(goes_up, order)?;
        if let Some((parent, _)) = self.parent {
            send(&tape.algebra, links, parent, tape.factors(&left));
        }
        links.advance(1);
        Ok(Collected { tape, below, given, left })
    }

    /// Passes down the designs whose points the root picks.
    async fn distribute<A: Cells>(
        &self,
        collected: &mut Collected<A>,
        links: &mut Links,
    ) -> Result<Solved, Failure> {
        let mut solved = Solved::default();
        let mut paths = match &self.parent {
            None => self.choose(collected, &mut solved)?,
            Some((parent, _)) => hear(links, *parent, |rows| follow(collected, rows)).await,
        };
        collected.tape.trace(&mut paths);
        for ((child, interface), nodes) in self.children.iter().zip(&collected.below) {
            links.send(0, &[*child], &self.designs_message(&paths, interface, nodes));
        }
        links.advance(1);
        solved.designs = paths.into_iter().map(|path| path.positions).collect();
        Ok(solved)
    }

    /// Adds the alternatives to the designs, if they are asked for.
    async fn conclude<A: Cells>(
        &self,
        collected: Collected<A>,
        mut solved: Solved,
        mut links: Links,
    ) -> Result<Solved, Failure> {
        if self.setting.questions.explain && !solved.designs.is_empty() {
            let best = solved.totals.first().map(|total| total.utility[0]);
            solved.alternatives = self.explain(collected, best, &mut links).await?;
        }
        Ok(Solved { whole: links.whole, ..solved })
    }

    /// Picks the best totals that are within the limit, as the root.
    fn choose<A: Cells>(
        &self,
        Collected { tape, left, .. }: &Collected<A>,
        solved: &mut Solved,
    ) -> Result<Vec<Path>, Failure> {
        let totals = A::points(&tape.factors(left)[0], 0);
        if totals.iter().any(|total| !(total.utility[0].is_finite() && total.used.is_finite())) {
            return Err(Failure::new(format!("a total overflows past {:.1e}", f64::MAX)));
        }
        let nearest = totals.iter().min_by(|a, b| self.excess(a).total_cmp(&self.excess(b)));
        solved.nearest = nearest.map(|total| total.used);
        let mut legal: Vec<_> =
            (0..totals.len()).filter(|&i| self.excess(&totals[i]) == 0.0).collect();
        legal.sort_by(|&a, &b| totals[a].best_first(&totals[b]));
        legal.truncate(self.setting.questions.designs());
        solved.totals = legal.iter().map(|&i| totals[i]).collect();
        Ok(legal
            .iter()
            .map(|&i| Path { points: [(left[0], i)].into(), ..Path::default() })
            .collect())
    }

    fn excess(&self, point: &Point) -> f64 {
        self.setting.limit.as_ref().map_or(0.0, |limit| limit.excess(0, point.used))
    }

    /// For each design and each of a child's factors, a row with the interface's states and the
    /// number of the point that was taken.
    fn designs_message(&self, paths: &[Path], interface: &Interface, nodes: &[Node]) -> Message {
        let rows = || paths.iter().flat_map(|path| nodes.iter().map(move |node| (path, node)));
        let column =
            |&id: &Var| (id, rows().map(|(path, _)| path.positions.get(id) as u16).collect());
        let variables = interface.scope().iter().filter(|&&id| Some(id) != self.setting.page_axis);
        let points = rows().map(|(path, node)| path.points[node] as f64);
        Message::Rows(Rows::new(variables.map(column), points.collect()))
    }

    /// Passes each factor's outside down, followed by the `best` utility, which only the root has.
    async fn explain<A: Cells>(
        &self,
        Collected { mut tape, below, given, left }: Collected<A>,
        best: Option<f64>,
        links: &mut Links,
    ) -> Result<Vec<Alternatives>, Failure> {
        tape.algebra.keep_one();
        let constant = |tape: &Tape<A>, number| tape.algebra.utilities(Table::constant(number));
        let mut outside = match (&self.parent, best) {
            (Some((parent, _)), _) => {
                let heard = receive(&mut tape.algebra, links, &[*parent]).await?;
                let Some(factors) = heard.into_iter().flatten().next() else { return Ok(vec![]) };
                factors
            }
            (None, best) => vec![constant(&tape, 0.0), constant(&tape, best.unwrap_or_default())],
        };
        let best = outside.pop().and_then(|best| Some(A::points(&best, 0).first()?.utility[0]));
        let fits = |(sent, heard): (&A::Factor, &A::Factor)| sent.axes().eq(heard.axes());
        let is_answer =
            outside.len() == left.len() && tape.factors(&left).iter().zip(&outside).all(fits);
        let Some(best) = best.filter(|_| is_answer) else {
            // As in `hear`, this may answer what the agent sent before a restart.
            links.whole = false;
            return Ok(vec![]);
        };

        let found = tape.outside(left.into_iter().zip(outside), given)?;
        let mut outsides = found.given.into_iter();
        for (&(child, _), nodes) in self.children.iter().zip(&below) {
            let factors = outsides.by_ref().take(nodes.len()).chain([constant(&tape, best)]);
            send(&tape.algebra, links, child, factors.collect());
        }
        let alternatives = |((id, size), marginal): &(Axis, A::Factor)| {
            let utility = |state| {
                let legal =
                    A::points(marginal, state).into_iter().filter(|p| self.excess(p) == 0.0);
                legal.map(|point| point.utility[0]).reduce(f64::max)
            };
            let utilities: Vec<_> = (0..*size).map(utility).collect();
            // Sums in another order round differently, and the chosen state must cost nothing.
            let most = utilities.iter().flatten().copied().fold(f64::MIN, f64::max);
            let is_enough = |total: &f64| self.setting.floor.is_none_or(|floor| *total > floor);
            let total = |utility: Option<f64>| Some(best - (most - utility?)).filter(is_enough);
            (*id, utilities.into_iter().map(total).collect())
        };
        Ok(found.marginals.iter().map(alternatives).collect())
    }
}

/// The designs in a parent's message, if each names points that the agent has.
fn follow<A: Cells>(Collected { tape, left, .. }: &Collected<A>, rows: &Rows) -> Option<Vec<Path>> {
    let sent = tape.factors(left);
    let path = |(design, points): (usize, &[f64])| {
        let mut path = Path::default();
        for (id, column) in rows.columns() {
            path.positions.set(*id, column[design * left.len()].into());
        }
        for ((&node, factor), &point) in left.iter().zip(&sent).zip(points) {
            A::points(factor, path.positions.cell(factor.axes())).get(point as usize)?;
            path.points.insert(node, point as usize);
        }
        (points.len() == left.len()).then_some(path)
    };
    rows.utilities().chunks(left.len()).enumerate().map(path).collect()
}

fn send<A: Cells>(algebra: &A, links: &Links, port: PortId, factors: Vec<A::Factor>) {
    links.send(0, &[port], &Message::Tables(algebra.encode(factors)));
}

/// The factors that come from each of some neighbours, or `None` where a message was lost.
async fn receive<A: Cells>(
    algebra: &mut A,
    links: &mut Links,
    ports: &[PortId],
) -> Result<Vec<Option<Vec<A::Factor>>>, Failure> {
    let messages: BTreeMap<_, _> = links.receive(0, ports).await.into_iter().collect();
    let decode = |port| {
        let factors = |message: &Message| {
            let factors = message.tables().and_then(|tables| algebra.decode(tables));
            factors.ok_or_else(|| Failure::new("a neighbour did not send its tables"))
        };
        messages.get(port).map(factors).transpose()
    };
    ports.iter().map(decode).collect()
}

/// The list in a neighbour's rows, which is empty if they were lost.
///
/// Rows that do not fit count as lost. After a restart, an agent may have made other tables than
/// those that its neighbour is answering.
pub async fn hear<T>(
    links: &mut Links,
    port: PortId,
    read: impl FnOnce(&Rows) -> Option<Vec<T>>,
) -> Vec<T> {
    let list = links.receive_from(port).await.and_then(|message| read(message.rows()?));
    links.whole &= list.is_some();
    list.unwrap_or_default()
}
