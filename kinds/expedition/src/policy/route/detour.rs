//! Distances that allow for harmful cells, on the maps that have them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::{Cell, Field, Move, Site};

/// How far from its target a way round is looked for, along each axis.
const REACH: i32 = 20;
const SIDE: i32 = 2 * REACH + 1;

/// A toll that no tour would pay.
const MOST_TOLL: f64 = 64.0;

/// How many actions it takes to reach one target from each cell around it.
pub struct Detours {
    target: Cell,
    actions: Vec<i32>,
}

impl Detours {
    /// Dijkstra's algorithm, in which each `per_action` of harm counts as one more action.
    ///
    /// There is none if no harm lies near, so that the shortest way is the Manhattan distance.
    pub fn new(field: &Field, target: Cell, harmful: &[Site], per_action: f64) -> Option<Self> {
        let near = |site: &Site| Some((slot(target, site.at)?, field.base - site.u));
        let mut harms = harmful.iter().filter(|site| site.at != target).filter_map(near).peekable();
        harms.peek()?;
        let mut tolls = vec![0; (SIDE * SIDE) as usize];
        harms.for_each(|(slot, harm)| {
            tolls[slot] = (harm / per_action).min(MOST_TOLL).ceil() as i32
        });

        let mut actions = vec![i32::MAX; tolls.len()];
        actions[slot(target, target)?] = 0;
        let mut open = BinaryHeap::from([(Reverse(0), target)]);
        while let Some((Reverse(onward), cell)) = open.pop() {
            let through = onward + 1 + tolls[slot(target, cell)?];
            for from in Move::ALL.map(|step| field.after(cell, step)) {
                if let Some(slot) = slot(target, from).filter(|&slot| through < actions[slot]) {
                    actions[slot] = through;
                    open.push((Reverse(through), from));
                }
            }
        }
        Some(Self { target, actions })
    }

    /// From further off, the way is taken to be straight up to the edge of what was searched.
    pub fn from(&self, cell: Cell) -> i32 {
        let [dx, dy] = [cell.x - self.target.x, cell.y - self.target.y];
        let edge = self.target.offset(dx.clamp(-REACH, REACH), dy.clamp(-REACH, REACH));
        cell.distance(edge) + slot(self.target, edge).map_or(0, |slot| self.actions[slot])
    }
}

fn slot(target: Cell, cell: Cell) -> Option<usize> {
    let (column, row) = (cell.x - target.x + REACH, cell.y - target.y + REACH);
    ((0..SIDE).contains(&column) && (0..SIDE).contains(&row))
        .then(|| (row * SIDE + column) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wall_is_walked_round_unless_crossing_it_is_cheaper() {
        let field = Field { width: 60, height: 4, base: 0.0, slip: 0.0 };
        let wall = [0, 1, 2].map(|y| Site { at: Cell::new(1, y), u: -1.0, b: -1.0 });
        let actions = |per_action, x| {
            Detours::new(&field, Cell::new(0, 0), &wall, per_action).unwrap().from(Cell::new(x, 0))
        };
        assert_eq!([actions(0.1, 2), actions(0.5, 2), actions(0.5, 50)], [8, 4, 52]);
    }
}
