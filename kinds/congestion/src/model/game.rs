//! The world utility: G = Σ f(x_k), where f(x) = x·exp(−x/c_k) and x_k agents take action k.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The most payoffs that are worked out ahead.
const MOST_TABULATED: usize = 1 << 14;

/// The size of a game and its capacities. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Terms", into = "Terms")]
pub struct Game {
    terms: Terms,
    /// f(scale·n) for n below `columns`, as `exp` would be most of a step's work.
    table: Arc<[f64]>,
    columns: usize,
    /// From one action's row to the next. Equal capacities share one row.
    stride: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Terms {
    agents: usize,
    capacities: Arc<[f64]>,
    /// The scale that the table is for. It changes no result.
    usual_scale: f64,
}

impl Game {
    /// A game with one action for each capacity. Capacities must be above zero.
    pub fn new(agents: usize, capacities: impl Into<Arc<[f64]>>) -> Self {
        Terms { agents, capacities: capacities.into(), usual_scale: 1.0 }.into()
    }

    /// The same game, made quickest to evaluate at this scale.
    #[must_use]
    pub fn usually_scaled(&self, usual_scale: f64) -> Self {
        Terms { usual_scale, ..self.terms.clone() }.into()
    }

    /// N.
    #[inline]
    pub fn agents(&self) -> usize {
        self.terms.agents
    }

    /// K.
    #[inline]
    pub fn actions(&self) -> usize {
        self.terms.capacities.len()
    }

    /// The load at which each action pays most.
    pub fn capacities(&self) -> &[f64] {
        &self.terms.capacities
    }

    /// What an action adds to the world utility under a load, which an estimate makes fractional.
    pub fn payoff(&self, action: usize, load: f64) -> f64 {
        payoff(self.terms.capacities[action], load)
    }

    /// The payoff of an action when each of `count` agents stands for `scale` of them.
    #[inline]
    pub fn scaled_payoff(&self, action: usize, count: u32, scale: f64) -> f64 {
        if scale == self.terms.usual_scale && (count as usize) < self.columns {
            self.table[action * self.stride + count as usize]
        } else {
            self.payoff(action, scale * f64::from(count))
        }
    }

    /// G, for the number of agents on each action, when each stands for `scale` of them.
    #[inline]
    pub fn world_utility(&self, counts: &[u32], scale: f64) -> f64 {
        counts.iter().enumerate().map(|(k, &count)| self.scaled_payoff(k, count, scale)).sum()
    }
}

fn payoff(capacity: f64, load: f64) -> f64 {
    load * libm::exp(-load / capacity)
}

impl From<Terms> for Game {
    fn from(terms: Terms) -> Self {
        let equal = terms.capacities.windows(2).all(|pair| pair[0] == pair[1]);
        let rows = if equal { 1 } else { terms.capacities.len() };
        let columns = terms.agents.saturating_add(1).min(MOST_TABULATED / rows);
        let row = |&c| (0..columns).map(move |n| payoff(c, terms.usual_scale * n as f64));
        let table = terms.capacities.iter().take(rows).flat_map(row).collect();
        Self { table, columns, stride: if equal { 0 } else { columns }, terms }
    }
}

impl From<Game> for Terms {
    fn from(game: Game) -> Self {
        game.terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_changes_no_bit_of_a_payoff() {
        for capacities in [[5.0, 5.0, 5.0], [1.5, 9.0, 4000.0]] {
            let game = Game::new(20_000, capacities).usually_scaled(2.5);
            for (action, count) in (0..3).flat_map(|k| (0..20_002).map(move |n| (k, n))) {
                let direct = game.payoff(action, 2.5 * f64::from(count));
                assert_eq!(game.scaled_payoff(action, count, 2.5), direct);
            }
        }
    }
}
