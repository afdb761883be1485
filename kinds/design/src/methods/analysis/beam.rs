//! The best few designs, by a beam search that goes round the tree after a plain collect.
//!
//! The tables of that collect say exactly how good a partial design can still become. So a beam of
//! `top` partial designs loses none of the `top` best, and no table needs more than one number in
//! a cell. Each agent extends the beam by its own variables, and then lends it to each child in turn.

use sepset_api::engine::{Axis, MaxSum};
use sepset_api::{Interface, Message, Rows, Table, Var};

use super::Positions;
use super::fronts::Point;
use super::solve::{Collected, Problem, Solved, hear};
use crate::methods::round::Links;

/// A row of the parent's, with states for some of the agent's own variables.
struct Partial {
    row: usize,
    positions: Positions,
    /// How far the best design that agrees with it falls short of the optimum.
    regret: f64,
}

/// A row that was asked about, with states for all the variables of a subtree.
#[derive(Clone, Copy)]
struct Extension {
    row: usize,
    regret: f64,
    /// What that subtree's utilities come to.
    worth: Point,
}

/// Finds the best designs, in two waves: one for the beam, and one to say which of them lasted.
pub async fn rank(
    problem: &Problem,
    Collected { tape, left, .. }: &Collected<MaxSum>,
    links: &mut Links,
) -> Solved {
    let parent = problem.parent.as_ref().map(|&(port, _)| port);
    let mut partials = match parent {
        Some(parent) => hear(links, parent, partials_in).await,
        None if tape.factors(left)[0].cells()[0] == f64::NEG_INFINITY => vec![],
        None => vec![Partial { row: 0, positions: Positions::default(), regret: 0.0 }],
    };
    for (axis, tables) in tape.buckets().rev() {
        partials = extend(partials, axis, &tables, problem.setting.questions.designs());
    }

    // Here a row is one of `partials`. Each child's answer is kept as the way back.
    let own = |(row, Partial { positions, regret, .. }): (usize, &Partial)| {
        let cells = problem.utilities.iter().map(|table| table.at(|id| positions.get(id)));
        Extension { row, regret: *regret, worth: Point::sum(cells.map(|cell| [cell, 0.0])) }
    };
    // A parent that never got this agent's tables may ask about rows that they rule out.
    let is_legal = |extension: &Extension| extension.worth.utility[0].is_finite();
    let mut beam: Vec<_> = partials.iter().enumerate().map(own).filter(is_legal).collect();
    let mut answers = vec![];
    for (child, interface) in &problem.children {
        links.send(0, &[*child], &question(&beam, &partials, interface));
        let answer = hear(links, *child, |rows| answer_in(rows, beam.len())).await;
        let join = |below: &Extension| {
            let Extension { row, worth, .. } = beam[below.row];
            Extension { row, worth: Point::sum([worth.utility, below.worth.utility]), ..*below }
        };
        beam = answer.iter().map(join).collect();
        answers.push(answer);
    }
    let encode = |&Extension { row, regret, worth }: &Extension| {
        [partials[row].row as f64, regret, worth.utility[0], worth.utility[1]]
    };
    links.send(0, parent.as_slice(), &numbers(beam.iter().flat_map(encode)));
    links.advance(1);

    let mut solved = Solved::default();
    let mut lasting = match parent {
        Some(parent) => {
            let places = |rows: &Rows| {
                rows.utilities().iter().map(|&number| place(number, beam.len())).collect()
            };
            hear(links, parent, places).await
        }
        None => {
            // Regrets are rounded at each step, so the totals have the last word.
            let mut order = Vec::from_iter(0..beam.len());
            order.sort_by(|&a, &b| beam[a].worth.best_first(&beam[b].worth));
            solved.totals = order.iter().map(|&i| beam[i].worth).collect();
            order
        }
    };
    solved.designs = lasting.iter().map(|&i| partials[beam[i].row].positions.clone()).collect();
    for ((child, _), answer) in problem.children.iter().zip(&answers).rev() {
        links.send(0, &[*child], &numbers(lasting.iter().map(|&i| i as f64)));
        lasting.iter_mut().for_each(|i| *i = answer[*i].row);
    }
    links.advance(1);
    solved
}

/// The `top` best ways to give a state to one more variable, whose bucket has these tables.
fn extend(
    mut partials: Vec<Partial>,
    (variable, size): Axis,
    tables: &[Table],
    top: usize,
) -> Vec<Partial> {
    let keep_best = |kept: &mut Vec<(f64, usize, usize)>| {
        kept.sort_by(|a, b| a.0.total_cmp(&b.0));
        kept.truncate(top);
    };
    let (mut kept, mut sums) = (vec![], vec![]);
    for (i, Partial { positions, regret, .. }) in partials.iter().enumerate() {
        sums.clear();
        sums.extend((0..size).map(|state| positions.sum_with(tables, variable, state)));
        let best = sums.iter().copied().fold(f64::MIN, f64::max);
        let legal = sums.iter().enumerate().filter(|(_, sum)| sum.is_finite());
        kept.extend(legal.map(|(state, sum)| (regret + (best - sum), i, state)));
        if kept.len() > 4 * top {
            keep_best(&mut kept);
        }
    }
    keep_best(&mut kept);

    // Most go on in just one way. Copying them all would be quadratic in the agent's variables.
    let mut uses = vec![0; partials.len()];
    kept.iter().for_each(|&(_, i, _)| uses[i] += 1);
    let extended = |(regret, i, state): (f64, usize, usize)| {
        let Partial { row, positions, .. } = &mut partials[i];
        uses[i] -= 1;
        let mut positions = if uses[i] > 0 { positions.clone() } else { std::mem::take(positions) };
        positions.set(variable, state);
        Partial { row: *row, positions, regret }
    };
    kept.into_iter().map(extended).collect()
}

/// The beam as a child sees it: the states of its interface, and the regrets.
fn question(beam: &[Extension], partials: &[Partial], interface: &Interface) -> Message {
    let column =
        |&id: &Var| (id, beam.iter().map(|it| partials[it.row].positions.get(id) as u16).collect());
    let regrets = beam.iter().map(|extension| extension.regret).collect();
    Message::Rows(Rows::new(interface.scope().iter().map(column), regrets))
}

fn partials_in(question: &Rows) -> Option<Vec<Partial>> {
    let partial = |row: usize| {
        let mut positions = Positions::default();
        question.columns().iter().for_each(|(id, column)| positions.set(*id, column[row].into()));
        let regret = question.utilities().get(row).copied().filter(|it| it.is_finite())?;
        Some(Partial { row, positions, regret })
    };
    (0..question.len()).map(partial).collect()
}

/// The extensions in an answer to a question of so many rows.
fn answer_in(answer: &Rows, asked: usize) -> Option<Vec<Extension>> {
    let (extensions, []) = answer.utilities().as_chunks() else { return None };
    let extension = |numbers @ &[row, regret, high, low]: &[f64; 4]| {
        let extension =
            Extension { row: place(row, asked)?, regret, worth: Point::sum([[high, low]]) };
        numbers.iter().all(|number| number.is_finite()).then_some(extension)
    };
    extensions.iter().map(extension).collect()
}

/// A number that came in a message, if it is a place in a list of this length.
fn place(number: f64, length: usize) -> Option<usize> {
    (0.0..length as f64).contains(&number).then_some(number as usize)
}

fn numbers(numbers: impl Iterator<Item = f64>) -> Message {
    Message::Rows(Rows::new([], numbers.collect()))
}
