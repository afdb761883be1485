//! One open turn: who is asked, who has answered, and what they said.

use std::sync::Arc;

use sepset_link::actor::{Channel, Effect};
use sepset_link::attempt::AttemptId;
use sepset_link::event::EventKind;
use sepset_link::fault::LinkQuality;
use sepset_link::incident::Life;
use sepset_link::protocol::{ExchangeInput, Payload, Phase, Report, Turn};
use sepset_model::{AgentId, Data, Failure, Moment, SpanningForest};

use super::committed::{CommittedState, JournalEntry, Missing, Round};
use crate::{Down, Setup, World};

/// The exchanges that one agent was asked for and has yet to report.
#[derive(Clone, Copy, Default, PartialEq)]
struct Asked {
    learn: bool,
    plan: bool,
}

pub struct Barrier<A> {
    attempt: AttemptId,
    number: u32,
    /// The step whose feedback this turn gives.
    learning: Option<u32>,
    /// The round that it plays.
    pub round: Option<Round>,
    asked: Vec<Asked>,
    waiting: usize,
    pub entry: JournalEntry<A>,
    /// The agents that were asked and then given up on.
    pub late: Vec<AgentId>,
    /// The agents whose reports came from a restarted life.
    pub restarted: Vec<(AgentId, Life)>,
}

/// The inputs of one exchange.
struct ExchangeInputs {
    moment: Moment,
    /// Each agent's neighbours that are down, unless none is.
    down: Vec<Vec<AgentId>>,
    /// Each agent's ways to its neighbours that are not perfect, unless all are.
    quality: Vec<Vec<(AgentId, LinkQuality)>>,
    partial: bool,
    forest: Option<Arc<SpanningForest>>,
}

impl ExchangeInputs {
    fn new<W: World>(
        committed: &CommittedState<W>,
        (moment, down): &Round,
        silent: &[AgentId],
    ) -> Self {
        let mut down = down.clone();
        committed.runner.leave_out(&mut down, silent.iter().copied());
        let mut by_agent = vec![vec![]; if down.links.is_empty() { 0 } else { committed.agents() }];
        for [a, b] in down.links.iter().map(|&link| committed.runner.setup().links[link]) {
            by_agent[a].push(b);
            by_agent[b].push(a);
        }
        by_agent.iter_mut().for_each(|neighbours| neighbours.sort_unstable());
        Self {
            moment: *moment,
            down: by_agent,
            quality: quality_by_agent(committed.runner.setup(), &down),
            partial: !silent.is_empty(),
            forest: down.forest,
        }
    }

    fn take(&mut self, agent: AgentId, data: &impl Data) -> Result<ExchangeInput, Failure> {
        let data = postcard::to_stdvec(data).map_err(Failure::new)?.into();
        let down = self.down.get_mut(agent).map(std::mem::take).unwrap_or_default();
        let tree = self.forest.as_ref().map(|forest| forest.view(agent).clone());
        let quality = self.quality.get_mut(agent).map(std::mem::take).unwrap_or_default();
        Ok(ExchangeInput { moment: self.moment, down, quality, tree, partial: self.partial, data })
    }
}

fn quality_by_agent(setup: &Setup, down: &Down) -> Vec<Vec<(AgentId, LinkQuality)>> {
    if down.quality.is_empty() && down.one_way.is_empty() {
        return vec![];
    }
    let mut by_agent = vec![vec![]; setup.agents.len()];
    for (&[a, b], &quality) in setup.links.iter().zip(&down.quality) {
        if quality != LinkQuality::default() && !quality.is_down() {
            by_agent[a].push((b, quality));
            by_agent[b].push((a, quality));
        }
    }
    // Of two qualities for one neighbour, the later counts.
    for &(link, sender) in &down.one_way {
        let [a, b] = setup.links[link];
        by_agent[sender].push((if a == sender { b } else { a }, LinkQuality::DOWN));
    }
    by_agent
}

impl<A: Data> Barrier<A> {
    /// Opens a turn that gives any feedback owed and plays `round`, leaving out the `silent`.
    ///
    /// `finish` completes each agent's turn before it is sent.
    pub fn open<W: World<Action = A>>(
        committed: &CommittedState<W>,
        attempt: AttemptId,
        round: Option<Round>,
        silent: &[AgentId],
        mut finish: impl FnMut(AgentId, &mut Turn),
        effects: &mut Vec<Effect>,
    ) -> Result<Self, Failure> {
        let mut barrier = Self {
            attempt,
            number: committed.turns,
            learning: committed.owed.as_ref().map(|(moment, _)| moment.step),
            asked: vec![Asked::default(); committed.agents()],
            waiting: 0,
            late: vec![],
            restarted: vec![],
            entry: JournalEntry {
                actions: round.as_ref().map(|_| vec![None; committed.agents()]),
                ..JournalEntry::default()
            },
            round,
        };
        let mut learn =
            committed.owed.as_ref().map(|round| ExchangeInputs::new(committed, round, silent));
        let mut plan =
            barrier.round.as_ref().map(|round| ExchangeInputs::new(committed, round, silent));
        if let Some(ExchangeInputs { moment, forest: Some(forest), .. }) = &plan {
            let parents = (0..committed.agents()).map(|agent| forest.view(agent).place.parent);
            let (moment, turn, parents) = (*moment, barrier.number, parents.collect());
            effects.push(Effect::Record(EventKind::Tree { moment, turn, parents }));
        }
        for agent in 0..committed.agents() {
            let feedback = learn.as_ref().and_then(|_| committed.runner.feedback(agent));
            let plays = barrier
                .round
                .as_ref()
                .is_some_and(|(_, down)| down.agents.binary_search(&agent).is_err());
            barrier.asked[agent] = Asked { learn: feedback.is_some(), plan: plays };
            if !barrier.awaits(agent) {
                continue;
            }
            barrier.waiting += 1;
            if silent.binary_search(&agent).is_ok() {
                barrier.go_without(agent);
                continue;
            }
            let observation = plays.then(|| committed.runner.world().observe(agent));
            let mut turn = Turn {
                attempt,
                token: None,
                number: barrier.number,
                life: 0,
                feedback: learn
                    .as_mut()
                    .zip(feedback)
                    .map(|(inputs, f)| inputs.take(agent, &f))
                    .transpose()?,
                observation: plan
                    .as_mut()
                    .zip(observation)
                    .map(|(inputs, o)| inputs.take(agent, &o))
                    .transpose()?,
                back: vec![],
                deadline: None,
            };
            finish(agent, &mut turn);
            effects.push(Effect::Send(Channel(agent), Payload::Turn(Arc::new(turn))));
        }
        Ok(barrier)
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn awaits(&self, agent: AgentId) -> bool {
        self.asked[agent] != Asked::default()
    }

    pub fn is_complete(&self) -> bool {
        self.waiting == 0
    }

    /// Takes an agent's report. A second one, or one on another turn, changes nothing.
    pub fn accept(&mut self, agent: AgentId, report: Report) {
        if (report.attempt, report.turn) != (self.attempt, self.number) || !self.awaits(agent) {
            return;
        }
        if let Some(actions) = self.entry.actions.as_mut().filter(|_| self.asked[agent].plan) {
            let abstained = report.action.is_none() && report.partial.contains(&Phase::Plan);
            actions[agent] = report.action.and_then(|bytes| postcard::from_bytes(&bytes).ok());
            if actions[agent].is_none() && !abstained {
                return self.abandon(agent);
            }
        }
        self.release(agent);
        if report.life > 0 {
            self.restarted.push((agent, report.life));
        }
        self.entry.traffic += report.traffic;
        self.entry.trees.extend(report.trees.into_iter().map(|(phase, tree)| (agent, phase, tree)));
        report.partial.into_iter().for_each(|phase| self.degrade(phase));
        let known = report.unheard.into_iter().filter(|&from| from < self.asked.len());
        self.entry.missing.extend(known.map(|from| Missing::Message(from, agent)));
    }

    /// Stops waiting for an agent that is awaited.
    pub fn abandon(&mut self, agent: AgentId) {
        self.late.push(agent);
        self.go_without(agent);
    }

    fn go_without(&mut self, agent: AgentId) {
        let asked = self.release(agent);
        self.entry.missing.insert(Missing::Agent(agent));
        if asked.learn {
            self.degrade(Phase::Learn);
        }
        if asked.plan {
            self.degrade(Phase::Plan);
        }
    }

    /// Notes something that the whole turn lacks, whatever was reported.
    pub fn miss(&mut self, missing: Missing) {
        self.entry.missing.insert(missing);
        self.degrade(Phase::Learn);
        self.degrade(Phase::Plan);
    }

    fn release(&mut self, agent: AgentId) -> Asked {
        assert!(self.awaits(agent), "agent {agent} is released twice in turn {}", self.number);
        self.waiting -= 1;
        std::mem::take(&mut self.asked[agent])
    }

    fn degrade(&mut self, phase: Phase) {
        self.entry.degraded.extend(match phase {
            Phase::Learn => self.learning,
            Phase::Plan => self.round.as_ref().map(|(moment, _)| moment.step),
        });
    }
}
