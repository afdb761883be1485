//! Cells, moves and plans.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place on the grid, written `[x, y]`. Cells are ordered row by row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[i32; 2]", into = "[i32; 2]")]
pub struct Cell {
    /// Grows to the south.
    pub y: i32,
    /// Grows to the east.
    pub x: i32,
}

impl Cell {
    /// The cell in column `x` and row `y`.
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    /// The cell `dx` to the east and `dy` to the south.
    #[inline]
    pub const fn offset(self, dx: i32, dy: i32) -> Self {
        Self::new(self.x + dx, self.y + dy)
    }

    /// The Manhattan distance: the fewest moves between the two.
    #[inline]
    pub const fn distance(self, other: Self) -> i32 {
        (self.x - other.x).abs() + (self.y - other.y).abs()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.x, self.y)
    }
}

impl From<[i32; 2]> for Cell {
    fn from([x, y]: [i32; 2]) -> Self {
        Self::new(x, y)
    }
}

impl From<Cell> for [i32; 2] {
    fn from(cell: Cell) -> Self {
        [cell.x, cell.y]
    }
}

/// One action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Move {
    /// To a lower `y`.
    North,
    /// To a higher `y`.
    South,
    /// To a higher `x`.
    East,
    /// To a lower `x`.
    West,
    /// Stays where it is.
    Halt,
}

impl Move {
    /// Every move, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::North, Self::South, Self::East, Self::West, Self::Halt];

    /// Its name in traces.
    pub const fn name(self) -> &'static str {
        ["north", "south", "east", "west", "halt"][self as usize]
    }

    /// How far it goes to the east and to the south.
    #[inline]
    pub const fn offset(self) -> (i32, i32) {
        [(0, -1), (0, 1), (1, 0), (-1, 0), (0, 0)][self as usize]
    }
}

/// Some moves in a row, numbered in base five with the first move as the highest digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan(pub usize);

impl Plan {
    /// How many plans there are of `length` moves.
    pub const fn count(length: u32) -> usize {
        Move::ALL.len().pow(length)
    }

    /// Every plan of `length` moves, in order.
    pub fn all(length: u32) -> impl Iterator<Item = Self> + Clone {
        (0..Self::count(length)).map(Self)
    }

    /// The moves, given how many there are.
    pub fn moves(self, length: u32) -> impl Iterator<Item = Move> {
        (0..length).rev().map(move |later| Move::ALL[self.0 / Self::count(later) % 5])
    }
}

/// A cell that is not ordinary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// Where it is.
    pub at: Cell,
    /// The unilateral reward, paid to an agent that comes alone.
    pub u: f64,
    /// The bilateral reward, paid to each of two that come together.
    pub b: f64,
}

impl Site {
    /// What it pays to the `rank`th, from 0, of the `crowd` agents that come to it together.
    pub fn pays(&self, rank: usize, crowd: usize, base: f64) -> f64 {
        match (rank, crowd) {
            (_, 1) => self.u,
            (0 | 1, _) => self.b,
            _ => base,
        }
    }
}

/// What every agent knows of the ground before it sets out. It says nothing of where rewards lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Columns.
    pub width: i32,
    /// Rows.
    pub height: i32,
    /// What an ordinary cell pays.
    pub base: f64,
    /// The chance that a move turns into another, each of the four as likely.
    pub slip: f64,
}

impl Field {
    /// Whether a cell is on the grid.
    #[inline]
    pub fn contains(&self, cell: Cell) -> bool {
        (0..self.width).contains(&cell.x) && (0..self.height).contains(&cell.y)
    }

    /// Where a move leads if it does not slip. The edge of the grid stops it.
    #[inline]
    pub fn after(&self, from: Cell, step: Move) -> Cell {
        let (dx, dy) = step.offset();
        Some(from.offset(dx, dy)).filter(|&to| self.contains(to)).unwrap_or(from)
    }

    /// The cells that a plan of `length` moves is meant to pass through.
    pub fn intended(self, from: Cell, plan: Plan, length: u32) -> impl Iterator<Item = Cell> {
        plan.moves(length).scan(from, move |at, step| {
            *at = self.after(*at, step);
            Some(*at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_starts_with_its_highest_digit_and_stops_at_the_edge() {
        let field = Field { width: 2, height: 2, base: 0.0, slip: 0.0 };
        let east_east_south = Plan(2 * 25 + 2 * 5 + 1);
        let cells: Vec<_> = field.intended(Cell::new(0, 0), east_east_south, 3).collect();
        assert_eq!(cells, [Cell::new(1, 0), Cell::new(1, 0), Cell::new(1, 1)]);
    }
}
