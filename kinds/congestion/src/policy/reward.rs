//! Each utility's value in the congestion game, from the counts that an agent knows.

use sepset_api::collectives::{Difference, Sight, WorldUtility};

use crate::model::{Game, Utility};

impl WorldUtility for Game {
    /// The number of agents on each action.
    type State = [u32];
    type Move = usize;

    #[inline]
    fn value(&self, counts: &[u32], scale: f64) -> f64 {
        self.world_utility(counts, scale)
    }

    fn join(&self, others: &[u32], &own: &usize) -> Vec<u32> {
        let mut counts = others.to_vec();
        counts[own] += 1;
        counts
    }

    #[inline]
    fn gain(&self, others: &[u32], &own: &usize, scale: f64) -> f64 {
        let rivals = others[own];
        self.scaled_payoff(own, rivals + 1, scale) - self.scaled_payoff(own, rivals, scale)
    }
}

/// The private utility of an agent that took the action `own`, and knows of `others` on each.
#[inline(always)]
pub fn reward(
    utility: Utility,
    game: &Game,
    own: usize,
    others: &[u32],
    broadcast: Option<f64>,
) -> Option<f64> {
    let known = || f64::from(others.iter().sum::<u32>());
    let agents = game.agents() as f64;
    let difference = match utility {
        Utility::Team => return broadcast,
        Utility::Btu => Difference::Btu,
        Utility::Beu => Difference::Beu,
        Utility::Eeu => Difference::Eeu,
        Utility::Relay if (1.0..agents - 1.0).contains(&known()) => {
            // Unlike EEU, this scales the others alone: the agent knows that it is only one.
            let rivals = (agents - 1.0) * f64::from(others[own]) / known();
            return Some(game.payoff(own, rivals + 1.0) - game.payoff(own, rivals));
        }
        // These differ only in how much of the state they get to see.
        Utility::Ttu | Utility::Du | Utility::Tree | Utility::Relay => Difference::Ttu,
    };
    let scale = if utility.estimates() { agents / (known() + 1.0) } else { 1.0 };
    difference.of(game, &Sight { own, others, scale, broadcast })
}

/// A tree with fewer agents is too small a sample of the fleet to learn from.
const SMALLEST_SAMPLE: usize = 5;

/// The difference utility from the counts of an agent's own tree, scaled up as `relay` does.
pub fn reward_within_reach(game: &Game, own: usize, others: &[u32]) -> Option<f64> {
    let members = others.iter().sum::<u32>() as usize + 1;
    let is_enough = members >= SMALLEST_SAMPLE.min(game.agents());
    reward(Utility::Relay, game, own, others, None).filter(|_| is_enough)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// G, then agent 0's DU, BTU, TTU, BEU and EEU, to six places.
    fn worked(actions: usize, joint: &[usize], hears: &[usize]) -> [f64; 6] {
        let game = Game::new(joint.len(), vec![2.0; actions]);
        let count = |agents: &[usize]| {
            let on = |k| agents.iter().filter(|&&agent| joint[agent] == k).count() as u32;
            (0..actions).map(on).collect::<Vec<_>>()
        };
        let everybody: Vec<_> = (0..joint.len()).collect();
        let world = game.world_utility(&count(&everybody), 1.0);
        let of = |utility, heard| reward(utility, &game, joint[0], &count(heard), Some(world));
        use Utility::*;
        [
            of(Team, &[]),
            of(Du, &everybody[1..]),
            of(Btu, hears),
            of(Ttu, hears),
            of(Beu, hears),
            of(Eeu, hears),
        ]
        .map(|value| (value.unwrap() * 1e6).round() / 1e6)
    }

    #[test]
    fn worked_values() {
        assert_eq!(
            worked(2, &[0, 0, 1, 1], &[2]),
            [1.471518, 0.129228, 0.864987, 0.606531, 0.735759, 0.735759]
        );
        assert_eq!(
            worked(3, &[0, 0, 0, 1, 1, 2], &[1, 3]),
            [2.011680, -0.066368, 0.798619, 0.129228, 0.540162, -0.194418]
        );
        assert_eq!(
            worked(3, &[0, 0, 0, 1, 1, 2], &[]),
            [2.011680, -0.066368, 2.011680, 0.606531, 2.011680, 0.298722]
        );
    }

    #[test]
    fn relay_scales_the_others_up_to_all_the_others() {
        let game = Game::new(10, [2.0; 2]);
        let relay = |others: &[u32]| reward(Utility::Relay, &game, 0, others, None).unwrap();
        assert_eq!(relay(&[1, 2]), game.payoff(0, 4.0) - game.payoff(0, 3.0));
        assert_eq!(relay(&[3, 6]), relay(&[1, 2]));
        assert_eq!(relay(&[0, 0]), game.payoff(0, 1.0));
    }
}
