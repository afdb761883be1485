//! The committed state of a run, which a journal of closed turns rebuilds.

use std::collections::BTreeSet;

use sepset_link::fault::Fault;
use sepset_model::{AgentId, Failure, Moment, Outcome, Party, Traffic};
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
}

/// What the journal holds of a turn: its entry, and the utility that its step had then reached.
///
/// An [`Attempt`] follows them, if it differs from the last one in the journal.
type Journalled<A> = (JournalEntry<A>, Option<f64>);

/// A round, with what was announced as down in it.
pub type Round = (Moment, Down);

pub struct CommittedState<W: World> {
    pub runner: WorldRunner<W>,
    /// How many turns have closed.
    pub turns: u32,
    /// The round whose feedback has yet to be given.
    pub owed: Option<Round>,
    /// The attempt as the journal last recorded it.
    pub attempt: Attempt,
    missing: BTreeSet<Missing>,
}

impl<W: World> CommittedState<W> {
    pub fn replay(rules: W::Rules, setup: Setup, journal: &[Vec<u8>]) -> Result<Self, Failure> {
        let attempt = Attempt::new(setup.agents.len());
        let runner = WorldRunner::new(rules, setup)?;
        let mut committed =
            Self { runner, turns: 0, owed: None, attempt, missing: BTreeSet::new() };
        for (turn, bytes) in journal.iter().enumerate() {
            let damaged =
                || Failure::new(format_args!("turn {turn} of the journal does not fit this run"));
            let ((entry, utility), rest): (Journalled<W::Action>, _) =
                postcard::take_from_bytes(bytes).map_err(|_| damaged())?;
            if !rest.is_empty() {
                let attempt = postcard::from_bytes(rest).ok();
                let fits = |attempt: &Attempt| attempt.tokens.len() == committed.agents();
                committed.attempt = attempt.filter(fits).ok_or_else(damaged)?;
            }
            let round = match &entry.actions {
                Some(actions) if actions.len() != committed.agents() => return Err(damaged()),
                Some(_) => Some(committed.announce().ok_or_else(damaged)?),
                None => None,
            };
            if committed.apply(entry, round)?.map(f64::to_bits) != utility.map(f64::to_bits) {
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

    pub fn announce(&mut self) -> Option<Round> {
        let moment = self.runner.upcoming()?;
        Some((moment, self.runner.announce(moment)))
    }

    /// Closes a turn, in which `round` was played, and returns the utility of its step so far.
    pub fn apply(
        &mut self,
        entry: JournalEntry<W::Action>,
        round: Option<Round>,
    ) -> Result<Option<f64>, Failure> {
        self.turns += 1;
        self.owed = None;
        self.runner.traffic += entry.traffic;
        self.missing.extend(entry.missing);
        entry.degraded.into_iter().for_each(|step| self.runner.degrade(step));
        if let (Some(mut actions), Some((moment, mut down))) = (entry.actions, round) {
            let absent = (0..actions.len()).filter(|&agent| actions[agent].is_none());
            self.runner.leave_out(&mut down, absent);
            self.runner.play(&mut actions)?;
            self.owed = self.runner.world().gives_feedback().then_some((moment, down));
            return Ok(self.runner.history().last().copied());
        }
        Ok(None)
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
        let begun = |fault: &&Fault| match fault {
            Fault::Cut(_, period) => {
                !fault.is_announced() && (period.at as usize) < outcome.history.len()
            }
            _ => false,
        };
        for fault in setup.faults.iter().filter(begun) {
            *outcome.faults.entry(fault.name().into()).or_default() += 1;
        }
        outcome
    }
}
