//! Factoredness and learnability, estimated from uniformly random joint actions.

pub mod command;

use sepset_api::Stream;
use sepset_api::collectives::WorldUtility;
use serde::Serialize;

use crate::model::{Game, Hearing, Utility};
use crate::policy::reward::reward;

/// How many agents' reach is traced for `relay`.
const MOST_TRACED: usize = 32;

/// Changes smaller than this share of G are rounding, and count as none.
const ROUNDING: f64 = 1e-12;

/// How well a private utility serves a learner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Measures {
    /// Of one agent's moves that change G, the share that change its utility the same way.
    pub factoredness: f64,
    /// The mean change in its utility when it moves, over the mean change when all the others
    /// draw again. It is infinite if they cannot affect it.
    pub learnability: f64,
}

/// Measures a utility at a communication level. The game must have two actions or more.
///
/// `relay` is measured once actions have been passed on as far as the links allow.
pub fn measure(
    utility: Utility,
    game: &Game,
    communication: f64,
    samples: u32,
    seed: u64,
) -> Measures {
    let (agents, actions) = (game.agents(), game.actions());
    let seen = utility.seen(agents, communication).unwrap_or(agents);
    let known: Vec<usize> = if utility == Utility::Relay {
        let hearing = Hearing::draw(agents, seen, seed);
        (0..agents.min(MOST_TRACED)).map(|agent| hearing.reach(agent)).collect()
    } else {
        vec![seen - 1]
    };
    let (mut moves, mut misleading, mut signal, mut noise) = (0, 0, 0.0, 0.0);
    for (sample, &known) in (0..samples).zip(known.iter().cycle()) {
        let mut draws = Stream::new(seed).named("measure").at(sample.into());
        let own = draws.below(actions);
        let moved = (own + 1 + draws.below(actions - 1)) % actions;
        let [others, redrawn] = [(); 2].map(|()| Others::draw(game, known, &mut draws));
        let (world, private) = others.utilities(utility, game, own);
        let (world_moved, private_moved) = others.utilities(utility, game, moved);
        let way = |change: f64| (change.abs() > ROUNDING * world).then_some(change > 0.0);
        if let Some(rose) = way(world_moved - world) {
            moves += 1;
            misleading += u32::from(way(private_moved - private) != Some(rose));
        }
        signal += (private_moved - private).abs();
        noise += (redrawn.utilities(utility, game, own).1 - private).abs();
    }
    let factoredness = 1.0 - f64::from(misleading) / f64::from(moves.max(1));
    Measures { factoredness, learnability: signal / noise }
}

/// The other agents' counts: of those that one agent knows, and of them all.
struct Others {
    known: Vec<u32>,
    all: Vec<u32>,
}

impl Others {
    fn draw(game: &Game, known: usize, draws: &mut Stream) -> Self {
        let mut add = |agents, mut counts: Vec<u32>| {
            (0..agents).for_each(|_| counts[draws.below(game.actions())] += 1);
            counts
        };
        let heard = add(known, vec![0; game.actions()]);
        Self { all: add(game.agents() - 1 - known, heard.clone()), known: heard }
    }

    /// G, and the private utility of the agent that adds `own` to these.
    fn utilities(&self, utility: Utility, game: &Game, own: usize) -> (f64, f64) {
        let world = game.value(&game.join(&self.all, &own), 1.0);
        (world, reward(utility, game, own, &self.known, Some(world)).expect("G is given"))
    }
}

#[cfg(test)]
mod tests {
    use Utility::*;

    use super::*;

    fn at(utility: Utility, communication: f64) -> Measures {
        measure(utility, &Game::new(100, [5.0; 7]), communication, 4000, 0)
    }

    #[test]
    fn utilities_whose_second_term_ignores_the_agent_are_factored() {
        for utility in [Team, Du, Btu, Beu, Tree] {
            for level in [0.0, 0.05, 0.4, 0.7, 1.0] {
                assert_eq!(at(utility, level).factoredness, 1.0, "{utility:?} at {level}");
            }
        }
    }

    #[test]
    fn estimating_is_closer_to_factored_than_truncating() {
        assert!((at(Ttu, 0.4).factoredness - 0.24).abs() < 0.03, "{:?}", at(Ttu, 0.4));
        assert!((at(Eeu, 0.4).factoredness - 0.62).abs() < 0.03, "{:?}", at(Eeu, 0.4));
    }

    #[test]
    fn utilities_that_use_the_broadcast_are_the_less_learnable() {
        let [low, high] = [[Team, Btu, Beu], [Du, Ttu, Eeu]].map(|u| u.map(|u| at(u, 0.4)));
        assert!(low.iter().all(|l| high.iter().all(|h| l.learnability < h.learnability)));
    }
}
