//! The simulator for runs in which time plays no part.
//!
//! Without unannounced faults every message arrives, so there is nothing to number, resend or
//! time. The policies and the world are called directly, and messages are passed by reference.
//!
//! It has no rules of its own for what goes wrong. It stops at the first failure, or at the first
//! wait for a message that never comes, and leaves such a run to the [timed](crate::timed) one.

mod agents;
mod direct;
mod links;
mod shared;

use agents::Agents;
use std::collections::BTreeMap;

use sepset_agent::Policy;
use sepset_coordinator::{Setup, World, WorldRunner};
use sepset_link::fault::Fault;
use sepset_model::{AgentId, Choices, Failure, Findings, Outcome, Topology};

/// A fleet between rounds.
pub struct Lockstep<W: World, P> {
    runner: WorldRunner<W>,
    agents: Agents<P>,
    actions: Vec<Option<W::Action>>,
    /// Each agent's choices behind the last action that it chose.
    choices: Vec<Choices>,
    /// The last findings of those that have had any.
    findings: BTreeMap<AgentId, Findings>,
}

impl<W: World, P: Policy<Observation = W::Observation, Action = W::Action>> Lockstep<W, P> {
    /// A fleet before its first round. Of `faults`, only the announced ones have any effect.
    pub fn new(
        topology: &Topology,
        rules: W::Rules,
        parts: impl IntoIterator<Item = P::Part>,
        faults: &[Fault],
        seed: u64,
    ) -> Result<Self, Failure> {
        Ok(Self {
            agents: Agents::new(topology.seats(seed), parts)?,
            runner: WorldRunner::new(rules, Setup::new(topology, faults, seed))?,
            actions: vec![None; topology.agents.len()],
            choices: vec![vec![]; topology.agents.len()],
            findings: BTreeMap::new(),
        })
    }

    /// The world as it stands.
    pub fn world(&self) -> &W {
        self.runner.world()
    }

    /// Every agent's policy.
    pub fn policies(&self) -> &[P] {
        &self.agents.policies
    }

    /// Plays one round, and says whether there was one left to play.
    pub fn round(&mut self) -> Result<bool, Failure> {
        let Self { runner, agents, actions, choices, findings } = self;
        let Some(moment) = runner.upcoming() else { return Ok(false) };
        let mut down = runner.announce(moment)?;
        if let Some(dealer) = runner.world().dealer()? {
            agents.set_dealer(dealer);
        }
        agents.set_down(&down);
        agents.exchange(
            moment,
            |agent| {
                let present = down.agents.binary_search(&agent).is_err();
                present.then(|| runner.world().observe(agent))
            },
            P::observe,
            P::plan,
            |agent, action| actions[agent] = Some(action),
        )?;
        runner.judge_exchange(moment.step, &down, agents.tree_reports(), false)?;
        runner.update_forest(agents.tree_reports());
        agents.abstained.iter().for_each(|&agent| actions[agent] = None);
        for ((policy, action), kept) in agents.policies.iter().zip(&*actions).zip(choices) {
            if action.is_some()
                && let Some(choices) = policy.choices()
            {
                *kept = choices;
            }
        }
        let acted =
            agents.policies.iter().enumerate().filter(|&(agent, _)| actions[agent].is_some());
        findings.extend(acted.filter_map(|(agent, policy)| Some((agent, policy.findings()?))));
        if !agents.abstained.is_empty() {
            for &agent in &agents.abstained {
                actions[agent] = agents.policies[agent].default_action();
            }
            runner.degrade(moment.step);
            runner.leave_out_idle(&mut down, actions);
            agents.set_down(&down);
        }
        runner.play(actions)?;
        if runner.world().gives_feedback() {
            let feedback = |agent| runner.feedback(agent);
            agents.exchange(moment, feedback, P::feedback, P::learn, |_, ()| {})?;
            runner.judge_exchange(moment.step, &down, agents.tree_reports(), false)?;
        }
        runner.traffic = agents.traffic();
        Ok(true)
    }

    /// Plays to the end, and returns the outcome with every agent's choices.
    pub fn run(self) -> Result<(Outcome, Choices), Failure> {
        self.run_while(|_, _| true)
    }

    /// As [`run`](Self::run), but asks `go_on` before each round, telling it how many steps are
    /// done. If it says no, the world judges the run as interrupted.
    pub fn run_while(
        mut self,
        mut go_on: impl FnMut(u32, &W) -> bool,
    ) -> Result<(Outcome, Choices), Failure> {
        while self.runner.upcoming().is_some_and(|next| go_on(next.step, self.world())) {
            self.round()?;
        }
        self.agents.policies.iter_mut().try_for_each(P::finish)?;
        let mut outcome = self.runner.outcome();
        self.findings.into_values().for_each(|findings| outcome.verdict.add(findings));
        Ok((outcome, self.choices.into_iter().flatten().collect()))
    }
}
