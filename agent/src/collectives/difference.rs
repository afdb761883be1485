//! The paper's difference utilities, for any world utility.

/// A world utility that an agent can evaluate on states other than the true one.
pub trait WorldUtility {
    /// The moves of some of the agents. The others are in the null state.
    type State: ToOwned + ?Sized;
    /// One agent's move.
    type Move;

    /// G of a state in which each move stands for `scale` agents.
    fn value(&self, state: &Self::State, scale: f64) -> f64;

    /// The state with one more agent's move in it.
    fn join(&self, others: &Self::State, own: &Self::Move) -> <Self::State as ToOwned>::Owned;

    /// What one move adds to G. A world in which most terms cancel can skip them here.
    fn gain(&self, others: &Self::State, own: &Self::Move, scale: f64) -> f64 {
        use std::borrow::Borrow;
        self.value(self.join(others, own).borrow(), scale) - self.value(others, scale)
    }
}

/// What one agent knows of a step.
pub struct Sight<'a, G: WorldUtility> {
    /// Its own move.
    pub own: G::Move,
    /// The moves of the others that it heard.
    pub others: &'a G::State,
    /// All the agents, over those that it sees, itself included: 1/B.
    pub scale: f64,
    /// The true world utility, if it was broadcast.
    pub broadcast: Option<f64>,
}

/// G with the agent, less G without it. Its first two letters say where each term comes from:
/// the *broadcast*, the state *truncated* to the agents heard, or the state *estimated* from them.
///
/// For an agent that hears everybody, each is the exact difference utility, DU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// Equation 4. Factored, and noisy.
    Btu,
    /// Equation 5. Learnable, and far from factored.
    Ttu,
    /// Equation 6. Factored, and less noisy as the estimate improves.
    Beu,
    /// Equation 7. Learnable, and closer to factored as the estimate improves.
    Eeu,
}

impl Difference {
    /// The agent's private utility, unless it needs a broadcast that did not come.
    ///
    /// The agent is left out before the others are scaled. Otherwise the second term would depend
    /// on its move, and BEU would not be factored.
    #[inline(always)]
    pub fn of<G: WorldUtility>(self, world: &G, sight: &Sight<G>) -> Option<f64> {
        let scale = match self {
            Self::Btu | Self::Ttu => 1.0,
            Self::Beu | Self::Eeu => sight.scale,
        };
        Some(match self {
            Self::Btu | Self::Beu => sight.broadcast? - world.value(sight.others, scale),
            Self::Ttu | Self::Eeu => world.gain(sight.others, &sight.own, scale),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Another world: each agent brings an amount, and the total has diminishing returns.
    struct Harvest;

    impl WorldUtility for Harvest {
        type State = f64;
        type Move = f64;

        fn value(&self, total: &f64, scale: f64) -> f64 {
            (scale * total).sqrt()
        }

        fn join(&self, others: &f64, own: &f64) -> f64 {
            others + own
        }
    }

    #[test]
    fn a_world_need_only_say_what_a_state_is_worth() {
        use Difference::*;
        let mut sight = Sight { own: 7.0, others: &9.0, scale: 4.0, broadcast: Some(10.0) };
        let all = |sight: &Sight<Harvest>| [Btu, Ttu, Beu, Eeu].map(|d| d.of(&Harvest, sight));
        assert_eq!(all(&sight), [Some(7.0), Some(1.0), Some(4.0), Some(2.0)]);
        sight.broadcast = None;
        assert_eq!(all(&sight), [None, Some(1.0), None, Some(2.0)]);
    }
}
