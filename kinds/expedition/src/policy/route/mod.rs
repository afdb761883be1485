//! The `route` planner: crews that look many sites ahead, and agree on one move at a time.
//!
//! Before each action, every member values each joint move of its crew from what it alone has seen:
//! what the move earns at once, plus the tours that it leaves open, averaged over slips.
//! Collect and distribute then maximises the sum of those tables. Maps and tours stay private.
//!
//! The constants in this folder were tuned on seeds from 10000 up, one set for all terrains.

mod detour;
mod memory;
mod tour;

pub use memory::Memory;
use sepset_api::{AgentId, Stream, Table};
use tour::{Target, TourSearch};

use super::adjustment::Ties;
use super::forecast::{Crowd, Excess, allow_for_slips};
use super::matrix::add_along;
use super::{CREW, Part, plan_of};
use crate::model::{Cell, Move, Observation, Plan, Site};

/// A site further off than this, and out of sight, is not worth going back for while there is
/// new ground.
const NEAR: i32 = 16;

/// The share of a site's worth that is counted on when somebody else is closer to it.
const CONTESTED: f64 = 0.4;

/// The penalty for taking a site alone, as a share of what two would have earned more.
const SPOILING: f64 = 0.25;

/// Two members pay `STRAYING` for each cell between them beyond `SPREAD`. Where working alone
/// pays well, they need only stay in touch.
const SPREAD: i32 = 2;
const STRAYING: f64 = 0.02;

/// What a member's move towards new ground is worth.
const EXPLORING: f64 = 0.02;

/// One member's value for each joint move of its crew, with `left` actions to go.
pub fn joint_move_values(
    part: &Part,
    memory: &Memory,
    observation: &Observation,
    crew: &[(AgentId, Cell)],
    left: u32,
    ties: &Ties,
) -> Table {
    let (field, size) = (&part.field, crew.len());
    let from: Vec<Cell> = crew.iter().map(|&(_, at)| at).collect();
    let mut targets = targets(part, memory, observation, crew);
    let near = targets.partition_point(|t| distance(&from, t.at) <= NEAR.max(part.radius));
    let heading = if near == 0 { memory.heading(part, observation.at) } else { None };
    if near > 0 || heading.is_some() {
        targets.truncate(near);
    }
    let mut search = TourSearch::new(targets, size, left);
    search.avoid(field, &memory.harmful(field).collect::<Vec<_>>());
    let tours = search.best_tours(&from);
    let spread =
        if search.pays_alone() { part.radius * 2 / 3 } else { SPREAD.min(part.radius / 2) };
    // The members' tables are summed, so each puts in its share of what several can see.
    let observers =
        |site: &Site| from.iter().filter(|at| at.distance(site.at) <= part.radius).count();
    let adjacent = part.sites_in_reach(&observation.sites, &from);

    let value = |joint: Plan| {
        let mut to = [Cell::default(); CREW];
        for ((to, &from), step) in to.iter_mut().zip(&from).zip(joint.moves(size as u32)) {
            *to = field.after(from, step);
        }
        let to = &to[..size];
        let now = adjacent.iter().map(|site| earned(part, site, to, left) / observers(site) as f64);
        let later = search.value_after_move(&tours, to) + formation(&from, to, spread, heading);
        now.sum::<f64>() + later / size as f64
    };
    let mut cells: Vec<f64> = Plan::all(size as u32).map(value).collect();
    for (&(member, _), later) in crew.iter().rev().zip(0..) {
        allow_for_slips(&mut cells, Plan::count(later), field.slip);
        // All members break ties alike, so they mostly agree even when a link is down.
        let mut amounts = [0.0; 5];
        ties.split(member, &mut amounts);
        add_along(&mut cells, Plan::count(later), &amounts);
    }
    Table::new(crew.iter().map(|&(member, _)| (plan_of(member), Move::ALL.len())), cells)
}

/// The remembered sites from which the crew could gain, nearest first.
fn targets(
    part: &Part,
    memory: &Memory,
    observation: &Observation,
    crew: &[(AgentId, Cell)],
) -> Vec<Target> {
    let is_mate = |agent| crew.iter().any(|&(member, _)| member == agent);
    let rivals: Vec<_> = observation.others.iter().filter(|(other, _)| !is_mate(*other)).collect();
    let target = |site: &Site| {
        // Crews that start in one cell break ties differently for each site, or they would never part.
        let tie_breaks = Stream::new(site.at.x as u64).at(site.at.y as u64);
        let claim =
            |&(id, at): &(AgentId, Cell)| (at.distance(site.at), tie_breaks.at(id as u64).bits());
        let ours = crew.iter().map(claim).min()?;
        let share = if rivals.iter().any(|rival| claim(rival) < ours) { CONTESTED } else { 1.0 };
        let (excess, slip) = (Excess::of(site, &part.field), part.field.slip);
        let mut crowd = Crowd::NOBODY;
        let gains = [(); CREW].map(|()| {
            crowd = crowd.with(1.0 - slip, slip);
            share * crowd.earns(excess)
        });
        Target::new(site.at, &gains[..crew.len()]).map(|target| (ours.0, target))
    };
    let mut targets: Vec<_> = memory.sites().iter().filter_map(target).collect();
    targets.sort_by_key(|&(distance, _)| distance);
    targets.into_iter().map(|(_, target)| target).collect()
}

fn distance(crew: &[Cell], to: Cell) -> i32 {
    crew.iter().map(|at| at.distance(to)).min().unwrap_or(0)
}

/// What a crew that ends up in `to` gains from one site.
fn earned(part: &Part, site: &Site, to: &[Cell], left: u32) -> f64 {
    let Excess { u, b } = Excess::of(site, &part.field);
    match to.iter().filter(|&&at| at == site.at).count() {
        0 => 0.0,
        // Near the end there is no time to come back for it anyway.
        1 if left > 3 && to.len() > 1 => u - SPOILING * (2.0 * b - u).max(0.0),
        1 => u,
        _ => 2.0 * b,
    }
}

/// Keeps the crew in sight of each other and, with nothing to go for, on its way to new ground.
fn formation(from: &[Cell], to: &[Cell], spread: i32, heading: Option<Move>) -> f64 {
    let pairs = to.iter().enumerate().flat_map(|(i, a)| to[..i].iter().map(|b| a.distance(*b)));
    let strayed: i32 = pairs.map(|apart| (apart - spread).max(0)).sum();
    let (dx, dy) = heading.unwrap_or(Move::Halt).offset();
    let advanced: i32 = from.iter().zip(to).map(|(a, b)| dx * (b.x - a.x) + dy * (b.y - a.y)).sum();
    EXPLORING * f64::from(advanced) - STRAYING * f64::from(strayed)
}
