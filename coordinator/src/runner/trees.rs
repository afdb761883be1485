//! The rules of a round in a world that forms trees: what a lost link costs, and when to try again.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use sepset_model::{AgentId, Failure, SpanningForest, TreeReport};

use super::forests::{Forests, check_carried};
use super::{Down, WorldRunner};
use crate::World;

/// Beyond one retry for each link, these allow for agents that restart.
const SPARE_RETRIES: usize = 3;

pub(super) struct Trees {
    forests: Forests,
    /// The last steps in which a fault took a link down, and the forest made up for it.
    healed: VecDeque<u32>,
    /// The steps in which some tree's tables were too wide to be solved exactly.
    pub approximate: BTreeSet<u32>,
}

impl Trees {
    pub fn new(agents: usize) -> Self {
        Self {
            forests: Forests::new(agents),
            healed: VecDeque::new(),
            approximate: BTreeSet::new(),
        }
    }
}

impl<W: World> WorldRunner<W> {
    /// The round's forest, over the links that are neither `unusable` nor silent. The step is
    /// degraded if it has more trees than the links that the world has `blocked` would leave.
    pub(super) fn span(
        &mut self,
        step: u32,
        blocked: &[usize],
        unusable: &[usize],
    ) -> Arc<SpanningForest> {
        let (world, links, trees) = (&self.world, &self.setup.links, &mut self.trees);
        let forest = trees.forests.span(weighed(world, links, unusable));
        if unusable.len() > blocked.len() || trees.forests.knows_of_silence() {
            let allowed = || weighed(world, links, blocked).map(|(ends, _)| ends);
            if allowed().any(|[a, b]| forest.root(a) != forest.root(b)) {
                self.degraded.insert(step);
            } else if unusable.len() > blocked.len() {
                // Reports are never about more than the last two rounds.
                trees.healed.truncate(1);
                trees.healed.push_front(step);
            }
        }
        forest
    }

    /// Takes what agents said of one exchange of `step`, which was announced with `down`.
    ///
    /// It fails if the tree's links could not carry a variable between tables that name it.
    pub fn judge_exchange<'a>(
        &mut self,
        step: u32,
        down: &Down,
        reports: impl Iterator<Item = (AgentId, &'a TreeReport)> + Clone,
        lost_messages: bool,
    ) -> Result<(), Failure> {
        let Some(forest) = &down.forest else { return Ok(()) };
        for (_, report) in reports.clone() {
            if report.approximate {
                self.trees.approximate.insert(step);
            }
            if report.off_tree && self.trees.healed.contains(&step) {
                self.degraded.insert(step);
            }
        }
        // A tree that lost a message fell into pieces, each of which chose for itself.
        if lost_messages { Ok(()) } else { check_carried(forest, &self.setup.agents, reports) }
    }

    /// Takes all that agents said of their trees since the last call, for the next forest.
    pub fn update_forest<'a>(&mut self, reports: impl Iterator<Item = (AgentId, &'a TreeReport)>) {
        self.trees.forests.take(reports);
    }

    /// The agents that forests leave out because they are silent.
    pub(crate) fn silent_agents(&self) -> &[AgentId] {
        self.trees.forests.silent_agents()
    }

    pub(crate) fn set_silent_agents(&mut self, silent: Vec<AgentId>) {
        self.trees.forests.set_silent_agents(silent);
    }

    pub(crate) fn retries(&self) -> u32 {
        self.retries
    }

    /// Throws the upcoming round away if another forest, without the silent links, would join as
    /// many agents as `forest` did. The next round then belongs to the same step.
    pub(crate) fn retry(&mut self, forest: &SpanningForest) -> bool {
        let next = self.trees.forests.span(weighed(&self.world, &self.setup.links, &[]));
        let worth_it = next.trees() == forest.trees()
            && self.degraded.is_empty()
            && (self.retries as usize) < self.setup.links.len() + SPARE_RETRIES;
        if worth_it {
            self.round += 1;
            self.retries += 1;
        }
        worth_it
    }
}

/// The links that a forest may use, with the world's weights, apart from the `excluded`, which are
/// in order.
fn weighed(
    world: &impl World,
    links: &[[AgentId; 2]],
    excluded: &[usize],
) -> impl Iterator<Item = ([AgentId; 2], u32)> {
    let mut excluded = excluded.iter().copied().peekable();
    let included = (0..links.len()).filter(move |link| excluded.next_if_eq(link).is_none());
    included.filter_map(|link| Some((links[link], world.link_weight(link)?)))
}
