//! The rules of a round, apart from how its messages travel.

mod forests;
mod outages;
mod trees;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sepset_link::fault::{Fault, LinkQuality};
use sepset_model::{
    AgentId, COORDINATOR, Failure, Feedback, Moment, Outcome, SpanningForest, Status, Topology,
    Traffic, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::World;
use outages::Outages;
use trees::Trees;

/// What a coordinator knows of its fleet: names, the links' ends and the faults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The run's seed.
    pub seed: u64,
    /// The agents' names.
    pub agents: Vec<String>,
    /// The ends of each link.
    pub links: Vec<[AgentId; 2]>,
    /// The scripted faults.
    pub faults: Vec<Fault>,
    /// The length of the journal at which a launcher has started the whole fleet again, if it has.
    #[serde(skip)]
    pub resumed_at: Option<u32>,
}

impl Setup {
    /// The setup for one run of a topology.
    pub fn new(topology: &Topology, faults: &[Fault], seed: u64) -> Self {
        let agents = topology.agents.clone();
        Self { seed, agents, links: topology.ends(), faults: faults.to_vec(), resumed_at: None }
    }
}

/// What is announced as not working in one round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Down {
    /// Links, by position and in order. They include those of the absent agents.
    pub links: Vec<usize>,
    /// Those of them that the world does not allow.
    pub blocked: Vec<usize>,
    /// Links that are down in one direction, each with the agent that cannot send on it.
    pub one_way: Vec<(usize, AgentId)>,
    /// The quality that the world gives each link, unless all are perfect.
    pub quality: Vec<LinkQuality>,
    /// Agents whose way to the coordinator is down, in order.
    pub agents: Vec<AgentId>,
    /// The spanning forest of the links that are left, if the world forms one.
    pub forest: Option<Arc<SpanningForest>>,
}

/// Keeps the world, the clock of steps and the score.
pub struct WorldRunner<W: World> {
    world: W,
    setup: Setup,
    /// How many of the setup's faults are the scenario's. Those that are added follow them.
    scripted: usize,
    outages: Outages,
    round: u32,
    /// How many of the rounds so far were thrown away and tried again.
    retries: u32,
    /// Whether the last round could not be played.
    failed: bool,
    trees: Trees,
    /// The last round's actions, rewards and broadcast.
    actions: Vec<Option<W::Action>>,
    rewards: Vec<f64>,
    broadcast: Option<f64>,
    history: Vec<f64>,
    /// The sum of each of the world's metrics.
    metrics: BTreeMap<String, f64>,
    degraded: BTreeSet<u32>,
    /// What the agents have said to each other so far.
    pub traffic: Traffic,
}

impl<W: World> WorldRunner<W> {
    /// A runner before the first round.
    pub fn new(rules: W::Rules, setup: Setup) -> Result<Self, Failure> {
        let world = W::new(rules, setup.seed)?;
        if world.rounds_per_step() == 0 {
            return Err(Failure::new("a world needs at least one round in a step"));
        }
        Ok(Self {
            world,
            scripted: setup.faults.len(),
            outages: Outages::new(&setup),
            round: 0,
            retries: 0,
            failed: false,
            trees: Trees::new(setup.agents.len()),
            actions: vec![None; setup.agents.len()],
            rewards: vec![0.0; setup.agents.len()],
            broadcast: None,
            history: vec![],
            metrics: BTreeMap::new(),
            degraded: BTreeSet::new(),
            traffic: Traffic::default(),
            setup,
        })
    }

    /// The world as it stands.
    pub fn world(&self) -> &W {
        &self.world
    }

    /// The fleet and its faults.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// The world utility of each step so far.
    pub fn history(&self) -> &[f64] {
        &self.history
    }

    /// The round to be played next, unless the run is over.
    pub fn upcoming(&self) -> Option<Moment> {
        let step = (self.round - self.retries) / self.world.rounds_per_step();
        let over = step >= self.world.steps() || self.world.is_over();
        (!over).then_some(Moment { step, round: self.round })
    }

    /// Opens the upcoming round: works out what is down in it, and counts the faults behind that.
    pub fn announce(&mut self, Moment { step, round }: Moment) -> Result<Down, Failure> {
        let quality = self.link_quality()?;
        let mut blocked = self.world.blocked(&self.setup.links);
        blocked.extend((0..quality.len()).filter(|&link| quality[link].is_down()));
        blocked.sort_unstable();
        blocked.dedup();
        let counts = round.is_multiple_of(self.world.rounds_per_step());
        let mut down = self.outages.down(&self.setup, step, &blocked, counts);
        let struck = !(down.links.is_empty() && down.agents.is_empty() && down.one_way.is_empty());
        down.links.extend(&blocked);
        self.leave_out(&mut down, []);
        if self.world.forms_trees() {
            // Collect and distribute need both directions.
            let mut unusable = Cow::from(&down.links);
            if !down.one_way.is_empty() {
                let unusable = unusable.to_mut();
                unusable.extend(down.one_way.iter().map(|&(link, _)| link));
                unusable.sort_unstable();
                unusable.dedup();
            }
            down.forest = Some(self.span(step, &blocked, &unusable));
        }
        // On a forest, a lost link costs something only if no other can stand in for it.
        if struck && (down.forest.is_none() || !down.agents.is_empty()) {
            self.degraded.insert(step);
        }
        Ok(Down { blocked, quality, ..down })
    }

    fn link_quality(&self) -> Result<Vec<LinkQuality>, Failure> {
        let Setup { links, agents, .. } = &self.setup;
        let quality = self.world.quality(links);
        if !quality.is_empty() && quality.len() != links.len() {
            let (given, links) = (quality.len(), links.len());
            return Err(Failure::new(format_args!(
                "the world gave a quality to {given} of {links} links"
            )));
        }
        for (quality, ends) in quality.iter().zip(links) {
            let [a, b] = ends.map(|end| &agents[end]);
            quality
                .check()
                .map_err(|cause| Failure::new(format_args!("link {a} - {b}: {cause}")))?;
        }
        Ok(quality)
    }

    /// Takes the faults that have been added to the running fleet, in place of those before.
    pub(crate) fn set_live_faults(&mut self, faults: &[Fault]) {
        self.setup.faults.truncate(self.scripted);
        self.setup.faults.extend_from_slice(faults);
        self.outages.update(&self.setup.faults);
    }

    /// The world, for what is asked of it besides playing.
    pub(crate) fn world_mut(&mut self) -> &mut W {
        &mut self.world
    }

    /// An agent's reward for the last round.
    pub(crate) fn reward(&self, agent: AgentId) -> f64 {
        self.rewards[agent]
    }

    /// Adds absent agents, and their links, to what is down.
    pub(crate) fn leave_out(&self, down: &mut Down, absent: impl IntoIterator<Item = AgentId>) {
        down.agents.extend(absent);
        down.agents.sort_unstable();
        down.agents.dedup();
        if !down.agents.is_empty() {
            let is_absent = |agent| down.agents.binary_search(agent).is_ok();
            let links = self.setup.links.iter().enumerate();
            down.links.extend(links.filter(|(_, ends)| ends.iter().any(is_absent)).map(|(i, _)| i));
        }
        down.links.sort_unstable();
        down.links.dedup();
        if let Some(forest) = down.forest.as_mut().filter(|_| !down.agents.is_empty()) {
            let is_absent = |agent| down.agents.binary_search(&agent).is_ok();
            *forest = Arc::new(forest.without(|[a, b]| is_absent(a) || is_absent(b)));
        }
    }

    /// Leaves the agents that have no action out of the exchange that follows the feedback.
    pub fn leave_out_idle(&self, down: &mut Down, actions: &[Option<W::Action>]) {
        self.leave_out(down, (0..actions.len()).filter(|&agent| actions[agent].is_none()));
    }

    /// Notes that a step lacked an agent, a message or a legal plan.
    pub fn degrade(&mut self, step: u32) {
        self.degraded.insert(step);
    }

    /// The steps from `first` on that count as degraded so far.
    pub(crate) fn degraded_from(&self, first: u32) -> impl Iterator<Item = u32> {
        self.degraded.range(first..).copied()
    }

    /// Applies the upcoming round's joint action, and leaves `actions` empty for the next.
    pub fn play(&mut self, actions: &mut Vec<Option<W::Action>>) -> Result<(), Failure> {
        let rounds = self.world.rounds_per_step();
        let step = (self.round - self.retries) / rounds;
        self.rewards.fill(0.0);
        if actions.iter().any(Option::is_none) {
            self.degrade(step);
        }
        if self.degraded.contains(&step) {
            self.world.degraded();
        }
        // A world whose last round fails has not reached its end, whatever it says of itself.
        self.failed = true;
        let utility = self.world.act(actions, &mut self.rewards)?;
        self.check_numbers(step, utility)?;
        self.add_metrics()?;
        self.failed = false;
        match self.history.get_mut(step as usize) {
            Some(so_far) => *so_far += utility,
            None => self.history.push(utility),
        }
        self.round += 1;
        let told = self.round.is_multiple_of(rounds) && self.world.broadcasts(step);
        self.broadcast = told.then(|| self.history[step as usize]);
        std::mem::swap(&mut self.actions, actions);
        actions.fill(None);
        Ok(())
    }

    /// A result is JSON, which has no NaN or infinity, and no learner would recover from one.
    fn check_numbers(&self, step: u32, utility: f64) -> Result<(), Failure> {
        let so_far = self.history.get(step as usize).unwrap_or(&0.0) + utility;
        if !so_far.is_finite() {
            return Err(Failure::new(format_args!("the world utility of step {step} is {so_far}")));
        }
        match self.rewards.iter().zip(&self.setup.agents).find(|(reward, _)| !reward.is_finite()) {
            Some((reward, name)) => {
                Err(Failure::new(format_args!("the reward of {name} in step {step} is {reward}")))
            }
            None => Ok(()),
        }
    }

    fn add_metrics(&mut self) -> Result<(), Failure> {
        for (name, number) in self.world.metrics() {
            let sum = self.metrics.get(name).unwrap_or(&0.0) + number;
            if !sum.is_finite() {
                return Err(Failure::new(format_args!(
                    "the world's metric {name:?} is not finite"
                )));
            }
            self.metrics.insert(name.into(), sum);
        }
        Ok(())
    }

    /// The world utility that is broadcast after the last round, if any is.
    pub(crate) fn broadcast(&self) -> Option<f64> {
        self.broadcast
    }

    /// What an agent is told of the last round. One that was absent from it is told nothing.
    #[inline]
    pub fn feedback(&self, agent: AgentId) -> Option<Feedback<W::Action>> {
        let action = self.actions[agent].clone()?;
        Some(Feedback { action, reward: self.rewards[agent], world_utility: self.broadcast })
    }

    /// The run so far. Unless the last round has been played, the world judges it as interrupted.
    pub fn outcome(&self) -> Outcome {
        let mut verdict = match self.upcoming() {
            _ if self.failed => Verdict::new(Status::Incomplete, None),
            None => self.world.verdict(&self.history, self.degraded.is_empty()),
            Some(_) => self.world.interrupted(),
        };
        let mut failed_processes = BTreeMap::new();
        if let Some(value) = verdict.value.filter(|value| !value.is_finite()) {
            failed_processes.insert(COORDINATOR.into(), format!("the run's value is {value}"));
            verdict = Verdict::new(Status::Failed, None);
        }
        if !self.metrics.is_empty() {
            verdict = verdict.with("metrics", &self.metrics);
        }
        if !self.trees.approximate.is_empty() {
            verdict = verdict.with("approximate", &self.trees.approximate);
        }
        Outcome {
            verdict,
            history: self.history.clone(),
            degraded: self.degraded.iter().copied().collect(),
            traffic: self.traffic,
            faults: self.outages.fired.iter().map(|(&name, &count)| (name.into(), count)).collect(),
            missing: vec![],
            failed_processes,
        }
    }
}
