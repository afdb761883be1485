//! Tours: which sites a crew could take next, in what order, and with how many members.
//!
//! A stop goes to whoever can be there first. So a third member can run ahead to the next site
//! while two take this one, or come along in case one slips, whichever is worth more.

use smallvec::SmallVec;

use super::detour::Detours;
use crate::model::{Cell, Field, Site};
use crate::policy::CREW;

/// How many of the nearest sites a tour may visit.
const TARGETS: usize = 24;

/// How many stops a tour has.
const STOPS: usize = 6;

/// How many tours the beam keeps, and how many of them may open with the same site. Tours that
/// open differently are what a crew falls back on after a slip.
const BEAM: usize = 12;
const SAME_OPENING: usize = 5;

/// What a gain is worth if it comes one action later.
const DISCOUNT: f64 = 0.88;

/// What a member is expected to earn in each action after a tour, as a share of a typical site,
/// where there are at least `PLENTY`.
const PACE: f64 = 0.11;
const PLENTY: usize = 12;

/// The share of a pair's gain that is lost for each action, from the second to the fourth, by which
/// the third member arrives later. One that is close behind can still cover for a slip on the way.
const LAGGING: f64 = 0.04;

/// The weight of the mean tour beside the best. Slips seldom let a crew keep to the best.
const HEDGE: f64 = 0.25;

/// How many actions ahead anything counts.
const FORESIGHT: usize = 128;

/// A site, and what a crew expects from it.
pub struct Target {
    pub at: Cell,
    /// By the number of members sent, less one. It is zero where sending so few would be a waste.
    gains: [f64; CREW],
    detours: Option<Detours>,
}

impl Target {
    /// A target, unless there is nothing to gain with any number of members.
    pub fn new(at: Cell, gains: &[f64]) -> Option<Self> {
        let most = gains.iter().copied().fold(0.0, f64::max);
        let kept = |members| gains.get(members).copied().filter(|&gain| gain >= 0.3 * most);
        let gains = std::array::from_fn(|members| kept(members).unwrap_or(0.0));
        (most > 0.0).then_some(Self { at, gains, detours: None })
    }

    #[inline(always)]
    fn distance(&self, from: Cell) -> i32 {
        self.detours.as_ref().map_or_else(|| from.distance(self.at), |detours| detours.from(from))
    }
}

/// A target, and the number of members sent to it less one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stop {
    target: u8,
    helpers: u8,
}

pub type Tour = SmallVec<[Stop; STOPS]>;

/// A crew part of the way through a tour.
#[derive(Clone, Copy)]
struct TourState {
    at: [Cell; CREW],
    /// The action with which each member got there.
    since: [i32; CREW],
    /// The action of the latest stop.
    clock: i32,
    gained: f64,
    /// A bit for each target that is gone.
    taken: u32,
}

/// A search for tours over the targets around a crew, with later gains discounted.
pub struct TourSearch {
    targets: Vec<Target>,
    /// What a gain of one is worth at each action from now: nothing, once the run is over.
    worth: [f64; FORESIGHT],
    /// What the crew can still expect if a tour ends with that action.
    afterwards: [f64; FORESIGHT],
}

impl TourSearch {
    /// A search for a crew of `size`, with `left` actions to go and `targets` nearest first.
    pub fn new(mut targets: Vec<Target>, size: usize, left: u32) -> Self {
        targets.truncate(TARGETS);
        let total: f64 = targets.iter().map(|target| target.gains[size - 1]).sum();
        let pace = PACE * size as f64 * total / targets.len().max(PLENTY) as f64;
        let (mut worth, mut afterwards) = ([0.0; FORESIGHT], [0.0; FORESIGHT]);
        let discounts = std::iter::successors(Some(1.0), |weight| Some(weight * DISCOUNT));
        let to_come = worth[1..FORESIGHT - 1].iter_mut().take(left as usize);
        to_come.zip(discounts).for_each(|(worth, discount)| *worth = discount);
        for action in (1..FORESIGHT).rev() {
            afterwards[action - 1] = afterwards[action] + pace * worth[action];
        }
        Self { targets, worth, afterwards }
    }

    /// Lengthens the ways that cross harmful cells, by the delay that would cost as much.
    pub fn avoid(&mut self, field: &Field, harmful: &[Site]) {
        for target in &mut self.targets {
            let per_action = (1.0 - DISCOUNT) * target.gains.into_iter().fold(0.0, f64::max);
            target.detours = Detours::new(field, target.at, harmful, per_action);
        }
    }

    /// Whether most targets pay enough to send one member alone.
    pub fn pays_alone(&self) -> bool {
        2 * self.targets.iter().filter(|target| target.gains[0] > 0.0).count() > self.targets.len()
    }

    /// Some good tours for a crew that stands at `from`, by beam search.
    pub fn best_tours(&self, from: &[Cell]) -> Vec<Tour> {
        let mut beam = vec![(self.start(from, 0), Tour::new())];
        for _ in 0..STOPS.min(self.targets.len()) {
            let mut options = vec![];
            for (index, (state, _)) in beam.iter().enumerate() {
                let option = |stop| (self.value(&self.after(state, stop)), index, stop);
                options.extend(self.stops(state).map(option));
            }
            let better = |a: &(f64, usize, Stop), b: &(f64, usize, Stop)| {
                b.0.total_cmp(&a.0).then_with(|| (a.1, a.2).cmp(&(b.1, b.2)))
            };
            if options.len() > 6 * BEAM {
                options.select_nth_unstable_by(6 * BEAM, better);
                options.truncate(6 * BEAM);
            }
            options.sort_unstable_by(better);

            let mut next: Vec<(TourState, Tour)> = Vec::with_capacity(BEAM);
            for (_, index, stop) in options {
                let (state, mut tour) = (self.after(&beam[index].0, stop), beam[index].1.clone());
                tour.push(stop);
                let alike = || next.iter().filter(|(_, other)| other[0].target == tour[0].target);
                let is_new = alike().all(|(p, _)| (p.taken, p.at) != (state.taken, state.at));
                if is_new && alike().count() < SAME_OPENING {
                    next.push((state, tour));
                }
                if next.len() == BEAM {
                    break;
                }
            }
            beam = next;
        }
        beam.into_iter().map(|(_, tour)| tour).collect()
    }

    /// The value of `tours` to a crew whose next action takes it to `to`.
    pub fn value_after_move(&self, tours: &[Tour], to: &[Cell]) -> f64 {
        let start = self.start(to, 1);
        let value = |tour: &Tour| {
            let open = tour.iter().filter(|stop| start.taken >> stop.target & 1 == 0);
            self.value(&open.fold(start, |state, &stop| self.after(&state, stop)))
        };
        let (best, sum) = tours.iter().map(value).fold((0.0, 0.0), |(b, s), v| (v.max(b), s + v));
        (1.0 - HEDGE) * best + HEDGE * sum / tours.len() as f64
    }

    fn start(&self, cells: &[Cell], clock: i32) -> TourState {
        let (mut at, mut since) = ([cells[0]; CREW], [i32::MAX / 8; CREW]);
        at[..cells.len()].copy_from_slice(cells);
        // The members that a small crew lacks are never the first to arrive.
        since[..cells.len()].fill(clock);
        let occupied = self.targets.iter().enumerate().filter(|(_, t)| cells.contains(&t.at));
        let taken = occupied.map(|(target, _)| 1 << target).sum();
        TourState { at, since, clock, gained: 0.0, taken }
    }

    fn stops(&self, state: &TourState) -> impl Iterator<Item = Stop> {
        let open = self.targets.iter().zip(0..).filter(|(_, i)| state.taken >> i & 1 == 0);
        open.flat_map(|(Target { gains, .. }, target)| {
            let useful = (0..CREW as u8).filter(|&helpers| gains[usize::from(helpers)] > 0.0);
            useful.map(move |helpers| Stop { target, helpers })
        })
    }

    /// Sends the members that can be there soonest. They wait for the last of them.
    #[inline(always)]
    fn after(&self, state: &TourState, stop: Stop) -> TourState {
        let (target, helpers) =
            (&self.targets[usize::from(stop.target)], usize::from(stop.helpers));
        // The low bits tell apart those who would arrive together.
        let arrival = |i: usize| (state.since[i] + target.distance(state.at[i])) << 2;
        let ranks @ [a, b, c] = [arrival(0), arrival(1) | 1, arrival(2) | 2];
        let sorted = [a.min(b).min(c), a.min(b).max(a.max(b).min(c)), a.max(b).max(c)];
        let last = sorted[helpers];
        let (time, mut next) = (last >> 2, *state);
        for (member, rank) in ranks.into_iter().enumerate() {
            let goes = rank <= last;
            next.at[member] = if goes { target.at } else { state.at[member] };
            next.since[member] = if goes { time } else { state.since[member] };
        }
        next.clock = state.clock.max(time);
        let lag = if helpers == 1 { ((sorted[2] >> 2) - time).min(4) - 1 } else { 0 };
        let gain = target.gains[helpers] * (1.0 - LAGGING * f64::from(lag));
        next.gained += gain * self.worth[(time as usize).min(FORESIGHT - 1)];
        next.taken |= 1 << stop.target;
        next
    }

    #[inline(always)]
    fn value(&self, state: &TourState) -> f64 {
        state.gained + self.afterwards[(state.clock as usize).min(FORESIGHT - 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(xs: &[i32]) -> Vec<Cell> {
        xs.iter().map(|&x| Cell::new(x, 0)).collect()
    }

    fn over(xs: &[i32], left: u32) -> TourSearch {
        let targets = row(xs).into_iter().filter_map(|at| Target::new(at, &[0.0, 1.0, 1.0]));
        TourSearch::new(targets.collect(), 3, left)
    }

    #[test]
    fn each_stop_goes_to_the_two_who_can_be_there_first() {
        let (search, from) = (over(&[1, 5], 5), row(&[0, 2, 8]));
        let best = &search.best_tours(&from)[0];
        let end = best.iter().fold(search.start(&from, 0), |p, &stop| search.after(&p, stop));
        assert_eq!((&end.at[..], end.since), (&row(&[5, 1, 5])[..], [5, 1, 5]));
    }

    #[test]
    fn a_site_that_cannot_be_reached_before_the_end_is_worth_nothing() {
        let search = over(&[5], 4);
        let value = search.value_after_move(&search.best_tours(&row(&[0, 0, 0])), &row(&[1, 1, 1]));
        assert_eq!(value, 0.0);
    }
}
