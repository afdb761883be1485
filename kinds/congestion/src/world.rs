//! The congestion game's world. It tells an agent nothing about the others, except through G.

use sepset_api::{AgentId, Failure, Status, Stream, Verdict, World};
use serde_json::json;

use crate::model::{Action, Rules};

/// The most steps whose counts a verdict carries. Longer runs are sampled evenly.
const MOST_ROWS: usize = 1000;

/// The most counts that it carries, which thins the steps further where actions are many.
const MOST_COUNTS: usize = 20_000;

/// Counts the agents on each action, and scores the counts.
pub struct CongestionWorld {
    rules: Rules,
    step: u32,
    counts: Vec<u32>,
    /// Each agent's last action, which it repeats while it is absent.
    last: Vec<Action>,
    /// The counts of steps 0, `every`, 2·`every`, …, end to end.
    sampled: Vec<u32>,
    every: u32,
}

impl World for CongestionWorld {
    type Rules = Rules;
    type Observation = ();
    type Action = Action;

    fn new(rules: Rules, seed: u64) -> Result<Self, Failure> {
        let actions = rules.game.actions();
        if actions == 0 || rules.steps == 0 {
            return Err(Failure::new("a congestion game needs an action and a step"));
        }
        let every = rules.steps.div_ceil((MOST_COUNTS / actions).clamp(1, MOST_ROWS) as u32);
        let mut draws = Stream::new(seed).named("default action");
        let last = (0..rules.game.agents()).map(|_| draws.below(actions) as Action).collect();
        Ok(Self { rules, step: 0, counts: vec![0; actions], last, sampled: vec![], every })
    }

    fn steps(&self) -> u32 {
        self.rules.steps
    }

    fn observe(&self, _agent: AgentId) {}

    fn forms_trees(&self) -> bool {
        self.rules.degree.is_some()
    }

    /// An absent agent stays where it was. If it left, a fault would relieve the congestion.
    fn act(&mut self, actions: &[Option<Action>], _rewards: &mut [f64]) -> Result<f64, Failure> {
        self.counts.fill(0);
        for (agent, (given, action)) in actions.iter().zip(&mut self.last).enumerate() {
            *action = given.unwrap_or(*action);
            let unknown =
                || Failure::new(format_args!("a{agent} took the unknown action {action}"));
            *self.counts.get_mut(*action as usize).ok_or_else(unknown)? += 1;
        }
        if self.step.is_multiple_of(self.every) {
            self.sampled.extend(&self.counts);
        }
        self.step += 1;
        Ok(self.rules.game.world_utility(&self.counts, 1.0))
    }

    fn broadcasts(&self, step: u32) -> bool {
        self.rules.broadcast_every.is_some_and(|every| (step + 1).is_multiple_of(every))
    }

    /// The value is the mean of G/G* over the last tenth of the steps.
    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        let game = &self.rules.game;
        let optimal_counts = game.optimum();
        let optimum = game.world_utility(&optimal_counts, 1.0);
        let last = &history[history.len() - history.len().div_ceil(10)..];
        let mean = last.iter().sum::<f64>() / last.len() as f64;
        // G* rounds to zero only where no joint action pays anything, so that all are optimal.
        let value = if optimum > 0.0 { mean / optimum } else { 1.0 };
        let mut world = json!({
            "capacities": game.capacities(),
            "optimum": optimum,
            "optimal_counts": optimal_counts,
            "every": self.every,
        });
        world["counts"] = self.sampled.chunks(game.actions()).collect();
        let mut verdict = Verdict::new(Status::Finished, Some(value));
        verdict.detail.insert("world".into(), world);
        verdict
    }

    fn is_slow(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Game;

    fn world(steps: u32, broadcast_every: Option<u32>) -> CongestionWorld {
        CongestionWorld::new(
            Rules { game: Game::new(4, [2.0; 2]), steps, broadcast_every, degree: None },
            0,
        )
        .unwrap()
    }

    #[test]
    fn an_absent_agent_repeats_its_last_action() {
        let mut world = world(2, None);
        let together = world.act(&[0, 0, 1, 1].map(Some), &mut []).unwrap();
        assert_eq!(world.act(&[Some(0), None, None, Some(1)], &mut []).unwrap(), together);
    }

    #[test]
    fn an_unknown_action_is_a_failure() {
        let failure = world(1, None).act(&[Some(0), Some(2)], &mut []).unwrap_err();
        assert_eq!(failure.to_string(), "a1 took the unknown action 2");
    }

    #[test]
    fn broadcasts_in_every_nth_step_or_never() {
        let told =
            |world: CongestionWorld| (0..7).filter(|&s| world.broadcasts(s)).collect::<Vec<_>>();
        assert_eq!(told(world(7, Some(3))), [2, 5]);
        assert!(told(world(7, None)).is_empty());
    }

    #[test]
    fn a_long_run_is_scored_on_its_last_tenth_and_its_counts_are_sampled() {
        let mut world = world(25_000, None);
        let joint = |step| if step < 22_500 { [0, 0, 0, 0] } else { [0, 0, 1, 1] }.map(Some);
        let history: Vec<_> = (0..25_000).map(|s| world.act(&joint(s), &mut []).unwrap()).collect();
        let verdict = world.verdict(&history, true);
        assert!((verdict.value.unwrap() - 1.0).abs() < 1e-9);
        let shown = &verdict.detail["world"];
        assert_eq!(shown["every"], 25);
        assert_eq!(shown["counts"].as_array().unwrap().len(), 1000);
        assert_eq!(
            [&shown["counts"][899], &shown["counts"][900]],
            [&json!([4, 0]), &json!([2, 2])]
        );
    }
}
