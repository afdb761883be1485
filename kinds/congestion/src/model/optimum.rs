//! G*, in time that is nearly linear in the agents and the actions.
//!
//! f is concave up to twice the capacity and convex beyond. If two actions were both loaded past
//! that bend, moving agents from one to the other would lose nothing in one of the two directions.
//! So some optimum overloads one action at most, and among the rest, all concave, it is best to
//! hand out agents by falling marginal gain.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap};

use super::Game;

/// At this many times its capacity, what an action pays is lost in rounding.
const SWAMPED: f64 = 50.0;

/// What one more agent adds to an action that has `count` already.
#[derive(Clone, Copy, PartialEq)]
struct Margin {
    gain: f64,
    action: usize,
    count: u32,
}

impl Eq for Margin {}

impl Ord for Margin {
    fn cmp(&self, other: &Self) -> Ordering {
        self.gain.total_cmp(&other.gain).then(other.action.cmp(&self.action))
    }
}

impl PartialOrd for Margin {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Game {
    /// The number of agents on each action in a best joint action.
    pub fn optimum(&self) -> Vec<u32> {
        let margins = self.concave_margins();
        let counts_after = |placed: usize| {
            let mut counts = vec![0; self.actions()];
            margins[..placed].iter().for_each(|margin| counts[margin.action] += 1);
            counts
        };
        // Actions of one capacity are alike, so the last stands for them all.
        let last: BTreeMap<_, _> = self.capacities().iter().map(|c| c.to_bits()).zip(0..).collect();
        // No action is overloaded while another would gain by one more.
        let least = margins.partition_point(|margin| margin.gain > 0.0);
        let (mut counts, mut gains) = (counts_after(least), 0.0);
        // How many agents go by their margins, and the action that takes the rest.
        let mut best = (f64::NEG_INFINITY, 0, 0);
        for placed in least..=margins.len() {
            let rest = (self.agents() - placed) as u32;
            // Placing more at a loss cannot pay if the rest still swamp their action. This bounds
            // the work by the sum of the capacities, which is below the agents if any are left.
            let may_pay =
                |&&k: &&usize| placed == least || f64::from(rest) <= SWAMPED * self.capacities()[k];
            for &spill in last.values().rev().take_while(may_pay) {
                let payoff = |count| self.scaled_payoff(spill, count, 1.0);
                let value = gains + (payoff(counts[spill] + rest) - payoff(counts[spill]));
                if value >= best.0 {
                    best = (value, placed, spill);
                }
            }
            if let Some(next) = margins.get(placed) {
                counts[next.action] += 1;
                gains += next.gain;
            }
        }
        let (_, placed, spill) = best;
        let mut counts = counts_after(placed);
        counts[spill] += (self.agents() - placed) as u32;
        counts
    }

    /// The gains before each action's bend, best first, and at most one for each agent.
    fn concave_margins(&self) -> Vec<Margin> {
        let margin = |action, count| {
            let payoff = |count| self.scaled_payoff(action, count, 1.0);
            Margin { gain: payoff(count + 1) - payoff(count), action, count }
        };
        let mut open: BinaryHeap<_> = (0..self.actions()).map(|k| margin(k, 0)).collect();
        let mut margins = vec![];
        while let Some(last) = open.pop().filter(|_| margins.len() < self.agents()) {
            margins.push(last);
            let next = margin(last.action, last.count + 1);
            // Only at the bend are the gains compared: elsewhere rounding could mislead.
            let past_bend = f64::from(next.count) - 2.0 * self.capacities()[next.action];
            let concave = past_bend <= -1.0 || (past_bend < 1.0 && next.gain <= last.gain);
            if concave && (next.count as usize) < self.agents() {
                open.push(next);
            }
        }
        margins
    }
}

#[cfg(test)]
mod tests {
    use sepset_api::Stream;

    use super::*;

    /// Tries every split, by dynamic programming over counts.
    fn exhaustive(game: &Game) -> f64 {
        let mut best: Vec<f64> = (0..=game.agents()).map(|n| game.payoff(0, n as f64)).collect();
        for action in 1..game.actions() {
            let split = |n: usize, here: usize| best[n - here] + game.payoff(action, here as f64);
            let most = |n| (0..=n).map(|here| split(n, here)).fold(0.0, f64::max);
            best = (0..=game.agents()).map(most).collect();
        }
        best[game.agents()]
    }

    #[test]
    fn the_papers_game_gives_up_one_action_to_save_the_rest() {
        let game = Game::new(100, [5.0; 7]);
        let mut counts = game.optimum();
        assert!((game.world_utility(&counts, 1.0) - 11.036441442).abs() < 1e-9);
        counts.sort_unstable();
        assert_eq!(counts, [5, 5, 5, 5, 5, 5, 70]);
    }

    #[test]
    fn the_largest_game_gives_up_its_smallest_action() {
        let capacities: Vec<_> = (0..10_000).map(|k| 10.0 + f64::from(k) / 100.0).collect();
        let counts = Game::new(1_000_000, capacities.clone()).optimum();
        assert_eq!(counts.iter().sum::<u32>(), 1_000_000);
        let is_full = |k: &usize| (f64::from(counts[*k]) - capacities[*k]).abs() < 1.0;
        assert_eq!((0..10_000).filter(|k| !is_full(k)).collect::<Vec<_>>(), [0]);
    }

    #[test]
    fn agrees_with_trying_every_split() {
        let mut draws = Stream::new(1);
        for _ in 0..3000 {
            let (agents, actions) = (1 + draws.below(150), 1 + draws.below(5));
            let largest = [0.7, 3.0, 12.0, 200.0][draws.below(4)];
            let halves = draws.chance(0.5);
            let capacity = |_| match 0.05 + largest * draws.unit() {
                c if halves => (2.0 * c).ceil() / 2.0,
                c => c,
            };
            let game = Game::new(agents, (0..actions).map(capacity).collect::<Vec<_>>());
            let (counts, best) = (game.optimum(), exhaustive(&game));
            assert_eq!(counts.iter().sum::<u32>() as usize, agents);
            let found = game.world_utility(&counts, 1.0);
            assert!((found - best).abs() <= 1e-12 * best, "{found} and {best} in {game:?}");
        }
    }
}
