//! The committed state of a run, which a journal of closed turns rebuilds.

use std::collections::BTreeSet;
use std::sync::Arc;

use sepset_link::actor::LiveFaults;
use sepset_link::protocol::Phase;
use sepset_model::{AgentId, Failure, Moment, Outcome, Party, Traffic, TreeReport};
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use crate::{Down, Setup, World, WorldRunner};

/// Something that went missing unannounced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Missing {
    Agent(AgentId),
    /// The second agent waited in vain for the first.
    Message(AgentId, AgentId),
    /// The model with which this agent had taken part.
    Model(AgentId),
    /// The journal from this turn on, which the agents had played already.
    Journal(u32),
}

/// A closed turn, as the journal holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct JournalEntry<A> {
    /// The joint action, unless the turn held only feedback.
    pub actions: Option<Vec<Option<A>>>,
    pub degraded: BTreeSet<u32>,
    pub missing: BTreeSet<Missing>,
    pub traffic: Traffic,
    /// What agents said of their trees. The journal holds it as a [`Note`].
    #[serde(skip)]
    pub trees: TreeReports,
}

/// What the journal holds of a turn: its entry, and the utility that its step had then reached.
///
/// Any [`Note`]s follow them.
type Journalled<A> = (JournalEntry<A>, Option<f64>);

pub type TreeReports = Vec<(AgentId, Phase, TreeReport)>;

/// What only some turns have. Journals store the position of a variant, so new ones go last.
#[derive(Serialize, Deserialize)]
pub enum Note {
    /// The attempt, where it differs from the last one in the journal.
    Attempt(Attempt),
    /// What agents said of their trees.
    Trees(TreeReports),
    /// The silent agents that forests leave out from now on. This is written before a turn opens,
    /// so that a restart gives it the same forest. Its entry is empty, and closes no turn.
    SilentAgents(Vec<AgentId>),
    /// The [`LiveFaults`] from now on, as JSON. It closes no turn either.
    LiveFaults(String),
}

impl<A> Default for JournalEntry<A> {
    fn default() -> Self {
        let (degraded, missing, traffic, trees) = Default::default();
        Self { actions: None, degraded, missing, traffic, trees }
    }
}

/// A round, with what was announced as down in it.
pub type Round = (Moment, Down);

/// What became of a turn's round.
#[derive(Clone, Copy)]
pub enum Applied {
    /// The turn held only feedback.
    NoRound,
    /// It was played, and its step has this utility so far.
    Played(f64),
    /// It lost a message, and is to be asked again on the links that remain.
    Retried,
}

impl Applied {
    pub fn utility(self) -> Option<f64> {
        match self {
            Self::Played(utility) => Some(utility),
            Self::NoRound | Self::Retried => None,
        }
    }
}

pub struct CommittedState<W: World> {
    pub runner: WorldRunner<W>,
    /// How many turns have closed.
    pub turns: u32,
    /// The round whose feedback has yet to be given.
    pub owed: Option<Round>,
    /// The attempt as the journal last recorded it.
    pub attempt: Attempt,
    /// The version of the faults that have been added.
    live_version: u32,
    missing: BTreeSet<Missing>,
}

impl<W: World> CommittedState<W> {
    pub fn replay(rules: W::Rules, setup: Setup, journal: &[Vec<u8>]) -> Result<Self, Failure> {
        let attempt = Attempt::new(setup.agents.len());
        let runner = WorldRunner::new(rules, setup)?;
        let mut committed = Self {
            runner,
            turns: 0,
            live_version: 0,
            owed: None,
            attempt,
            missing: BTreeSet::new(),
        };
        for (turn, bytes) in journal.iter().enumerate() {
            let damaged =
                || Failure::new(format_args!("turn {turn} of the journal does not fit this run"));
            let ((mut entry, utility), mut rest): (Journalled<W::Action>, _) =
                postcard::take_from_bytes(bytes).map_err(|_| damaged())?;
            let (agents, mut closes_a_turn) = (committed.agents(), true);
            let is_unknown = |missing: &Missing| match *missing {
                Missing::Agent(agent) | Missing::Model(agent) => agent >= agents,
                Missing::Message(from, to) => from.max(to) >= agents,
                Missing::Journal(_) => false,
            };
            if entry.missing.iter().any(is_unknown) {
                return Err(damaged());
            }
            while !rest.is_empty() {
                let note;
                (note, rest) = postcard::take_from_bytes(rest).map_err(|_| damaged())?;
                match note {
                    Note::Attempt(attempt) if attempt.tokens.len() == agents => {
                        committed.attempt = attempt;
                    }
                    Note::Trees(trees) if trees.iter().all(|report| report.0 < agents) => {
                        entry.trees = trees;
                    }
                    Note::SilentAgents(silent) => {
                        committed.runner.set_silent_agents(silent);
                        closes_a_turn = false;
                    }
                    Note::LiveFaults(json) => {
                        committed
                            .set_live_faults(&serde_json::from_str(&json).map_err(|_| damaged())?);
                        closes_a_turn = false;
                    }
                    Note::Attempt(_) | Note::Trees(_) => return Err(damaged()),
                }
            }
            if !closes_a_turn {
                continue;
            }
            let round = match &entry.actions {
                Some(actions) if actions.len() != committed.agents() => return Err(damaged()),
                Some(_) => Some(committed.announce()?.ok_or_else(damaged)?),
                None => None,
            };
            if committed.apply(entry, round)?.utility().map(f64::to_bits)
                != utility.map(f64::to_bits)
            {
                return Err(Failure::new(format_args!(
                    "the world did not repeat step {} from the same seed and actions",
                    committed.runner.history().len().saturating_sub(1)
                )));
            }
        }
        Ok(committed)
    }

    /// The utility on record for each round.
    pub fn utilities(journal: &[Vec<u8>]) -> impl Iterator<Item = f64> {
        let read = |bytes| postcard::from_bytes::<Journalled<W::Action>>(bytes).ok()?.1;
        journal.iter().map(Vec::as_slice).filter_map(read)
    }

    pub fn agents(&self) -> usize {
        self.runner.setup().agents.len()
    }

    pub fn announce(&mut self) -> Result<Option<Round>, Failure> {
        let Some(moment) = self.runner.upcoming() else { return Ok(None) };
        Ok(Some((moment, self.runner.announce(moment)?)))
    }

    /// Takes the faults that have been added. If they are news, it returns the journal's record.
    pub fn set_live_faults(&mut self, live: &LiveFaults) -> Option<Vec<u8>> {
        if live.version <= self.live_version {
            return None;
        }
        self.live_version = live.version;
        self.runner.set_live_faults(&live.faults);
        Some(Self::between_turns(Note::LiveFaults(
            serde_json::to_string(live).expect("faults are JSON"),
        )))
    }

    /// The journal's record of a note that closes no turn.
    fn between_turns(note: Note) -> Vec<u8> {
        let empty: Journalled<W::Action> = Default::default();
        postcard::to_stdvec(&(empty, note)).expect("a note can be encoded")
    }

    /// Has forests leave out these agents. If that is a change, it returns the journal's record of it.
    pub fn leave_out_of_forests(&mut self, silent: &[AgentId]) -> Option<Vec<u8>> {
        if !self.runner.world().forms_trees() || self.runner.silent_agents() == silent {
            return None;
        }
        self.runner.set_silent_agents(silent.to_vec());
        Some(Self::between_turns(Note::SilentAgents(silent.to_vec())))
    }

    /// Closes a turn, which asked for the actions of `round`.
    pub fn apply(
        &mut self,
        entry: JournalEntry<W::Action>,
        round: Option<Round>,
    ) -> Result<Applied, Failure> {
        let JournalEntry { actions, degraded, missing, traffic, trees } = entry;
        self.turns += 1;
        self.runner.traffic += traffic;
        self.missing.extend(&missing);
        let learned = self.owed.take();
        for (phase, (moment, down)) in [(Phase::Learn, &learned), (Phase::Plan, &round)]
            .into_iter()
            .filter_map(|(phase, round)| Some((phase, round.as_ref()?)))
        {
            let reports = trees.iter().filter(move |report| report.1 == phase);
            let reports = reports.map(|(agent, _, report)| (*agent, report));
            self.runner.judge_exchange(moment.step, down, reports, !degraded.is_empty())?;
        }
        self.runner.update_forest(trees.iter().map(|(agent, _, report)| (*agent, report)));

        // One decision is of no use in pieces, so it is worth another round. Each round starts
        // afresh, so the next may also be for a model that has changed in this one.
        let all_answered = missing
            .iter()
            .all(|missing| matches!(missing, Missing::Message(..) | Missing::Model(_)));
        if !degraded.is_empty()
            && all_answered
            && self.is_one_decision()
            && let Some((_, Down { forest: Some(forest), .. })) = &round
            && self.runner.retry(forest)
        {
            self.missing.retain(|missing| !matches!(missing, Missing::Model(_)));
            return Ok(Applied::Retried);
        }
        degraded.iter().for_each(|&step| self.runner.degrade(step));
        let (Some(mut actions), Some((moment, mut down))) = (actions, round) else {
            return Ok(Applied::NoRound);
        };
        self.runner.leave_out_idle(&mut down, &actions);
        // With its feedback, an agent is told whom its plan really reached.
        if let Some(forest) = down.forest.as_mut().filter(|_| degraded.contains(&moment.step)) {
            let lost = |from, to| missing.contains(&Missing::Message(from, to));
            *forest = Arc::new(forest.without(|[a, b]| lost(a, b) || lost(b, a)));
        }
        self.runner.play(&mut actions)?;
        self.owed = self.runner.world().gives_feedback().then_some((moment, down));
        Ok(self.runner.history().last().map_or(Applied::NoRound, |&sum| Applied::Played(sum)))
    }

    /// Whether the run is one joint decision, which is of no use unless every agent takes part.
    pub fn is_one_decision(&self) -> bool {
        let world = self.runner.world();
        (world.steps(), world.rounds_per_step(), world.gives_feedback()) == (1, 1, false)
    }

    /// Notes what was missed outside any turn.
    pub fn miss(&mut self, missing: impl IntoIterator<Item = Missing>) {
        self.missing.extend(missing);
    }

    pub fn outcome(&self) -> Outcome {
        let mut outcome = self.runner.outcome();
        let setup = self.runner.setup();
        let name = |agent| Party::Agent(agent).name(&setup.agents);
        for missing in &self.missing {
            match *missing {
                Missing::Agent(agent) => outcome.missing.push(format!("agent {}", name(agent))),
                Missing::Model(agent) => {
                    outcome.missing.push(format!("the model that {} began with", name(agent)));
                }
                Missing::Journal(turn) => {
                    outcome.missing.push(format!("the coordinator's journal from turn {turn} on"));
                }
                // An absent agent explains its own links.
                Missing::Message(from, _) if self.missing.contains(&Missing::Agent(from)) => {}
                Missing::Message(from, to)
                    if from > to && self.missing.contains(&Missing::Message(to, from)) => {}
                Missing::Message(from, to) => {
                    outcome.missing.push(format!(
                        "link {} - {}",
                        name(from.min(to)),
                        name(from.max(to))
                    ));
                }
            }
        }
        for fault in setup.faults.iter().filter(|f| f.takes_links_down() && !f.is_announced()) {
            let begun = fault.period.times_begun(outcome.history.len() as u32);
            if begun > 0 {
                *outcome.faults.entry(fault.name().into()).or_default() += u64::from(begun);
            }
        }
        outcome
    }
}
