//! What a coordinator hosts.

use sepset_link::fault::LinkQuality;
use sepset_model::{AgentId, Data, Failure, Status, Verdict};
use serde_json::Value;

use crate::Dealer;

/// An environment. The same rules, seed and actions must always give the same run, because a
/// restarted coordinator rebuilds its world by applying the actions in its journal again.
pub trait World: Sized + Send + 'static {
    /// The coordinator's own part of the scenario. It holds no agent's model.
    type Rules: Data;
    /// What it shows an agent.
    type Observation: Data;
    /// What an agent answers.
    type Action: Data;

    /// The world at the start of a run.
    fn new(rules: Self::Rules, seed: u64) -> Result<Self, Failure>;

    /// How many steps a run has at most.
    fn steps(&self) -> u32;

    /// How many rounds make a step.
    fn rounds_per_step(&self) -> u32 {
        1
    }

    /// Whether the run has ended before its last step.
    fn is_over(&self) -> bool {
        false
    }

    /// What one agent perceives now.
    fn observe(&self, agent: AgentId) -> Self::Observation;

    /// The positions in `links` of those that the world does not allow now, such as a radio's
    /// out of range. That is no fault, and degrades no step.
    fn blocked(&self, _links: &[[AgentId; 2]]) -> Vec<usize> {
        Vec::new()
    }

    /// How well each of `links` works now, or nothing if all are perfect. That is no fault either.
    ///
    /// A link whose loss is 1 is [blocked](Self::blocked).
    fn quality(&self, _links: &[[AgentId; 2]]) -> Vec<LinkQuality> {
        Vec::new()
    }

    /// Tells it, before [`act`](Self::act), that a fault kept an agent or a message out of this step.
    fn degraded(&mut self) {}

    /// Whether each round gets a spanning forest of the links that are up, for policies that use
    /// a `GraphEngine`. A lost link then degrades a step only if no other can stand in for it.
    fn forms_trees(&self) -> bool {
        false
    }

    /// How much such a forest should prefer a link, by its position. `None` keeps it out.
    ///
    /// Of equal links, it prefers those whose ends last named more of the same variables.
    fn link_weight(&self, _link: usize) -> Option<u32> {
        Some(0)
    }

    /// A new source of one-time randomness, if its agents ask for that. It is called for each
    /// attempt. Only a world of one round, with no feedback, may have a dealer.
    fn dealer(&self) -> Result<Option<Box<dyn Dealer>>, Failure> {
        Ok(None)
    }

    /// Applies one round's joint action, and returns its world utility.
    ///
    /// An absent agent has `None`, and takes the world's default action. `rewards` starts at zero.
    fn act(
        &mut self,
        actions: &[Option<Self::Action>],
        rewards: &mut [f64],
    ) -> Result<f64, Failure>;

    /// Any other named numbers of the round just played. The result has the sum of each.
    fn metrics(&self) -> Vec<(&str, f64)> {
        Vec::new()
    }

    /// Tells it, before [`act`](Self::act), that [`draw`](Self::draw) may follow.
    fn expect_draw(&mut self) {}

    /// Draws the world after a step, as an SVG document. Only a recorded run asks for it.
    fn draw(&mut self) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// What a program behind it has printed since this was last asked, for the run folder.
    fn take_printed(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// An observation, as `--trace-world` records it.
    fn observation_json(observation: &Self::Observation) -> Value {
        to_json(observation)
    }

    /// An action, as `--trace-world` records it.
    fn action_json(action: &Self::Action) -> Value {
        to_json(action)
    }

    /// Whether agents are told how each round went. A problem of one step saves the trip.
    fn gives_feedback(&self) -> bool {
        true
    }

    /// Whether the world utility of this step is broadcast, after its last round.
    fn broadcasts(&self, _step: u32) -> bool {
        false
    }

    /// Judges a run that reached its end. `whole` says that no step was degraded.
    fn verdict(&self, history: &[f64], whole: bool) -> Verdict;

    /// Judges a run that was stopped before its end. A search can give its best so far.
    fn interrupted(&self) -> Verdict {
        Verdict::new(Status::Incomplete, None)
    }

    /// How the run stands, in a few words for its progress line.
    fn status(&self) -> Option<String> {
        None
    }

    /// The rules with which a launcher replays an unfinished run, given each round's utility.
    ///
    /// Only a world that cannot be started outside its own process needs to change them.
    fn recall(rules: Self::Rules, _utilities: impl Iterator<Item = f64>) -> Self::Rules {
        rules
    }

    /// Whether one call may take more than some tens of milliseconds, and so needs a thread.
    fn is_slow(&self) -> bool {
        true
    }
}

/// A value that JSON cannot hold, such as a map with lists for keys, is recorded as the reason.
fn to_json(value: &impl Data) -> Value {
    serde_json::to_value(value).unwrap_or_else(|error| format!("not recorded: {error}").into())
}
