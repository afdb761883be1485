//! Playing a run again, to the same history, from its [incidents](sepset_link::incident).
//!
//! The real actors run over perfect links. A wrapper around each keeps from it what it did not have
//! in the run, so no clock has to be imitated.

mod agent;
mod coordinator;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use agent::ReplayedAgent;
use coordinator::ReplayedCoordinator;
use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Timing};
use sepset_link::incident::{Incident, IncidentKind, Life, Opening, Openings};
use sepset_link::protocol::{Phase, Stamp};
use sepset_model::{AgentId, Failure, Outcome, Party, Seat};

use crate::timed::ActorFactory;

/// Makes actors that follow a script. The simulator must inject no unannounced fault.
#[derive(Clone)]
pub struct Replayer {
    /// The maker of the real actors.
    pub actors: Arc<dyn ActorFactory + Send + Sync>,
    /// What they are to lack.
    pub script: Arc<Script>,
    /// Whether the run's links were best effort, so that the world's loss is final.
    pub is_best_effort: bool,
}

impl ActorFactory for Replayer {
    fn agent(
        &self,
        seat: Seat,
        timing: &Timing,
        saved: Option<&[u8]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let actor = self.actors.agent(seat.clone(), timing, saved)?;
        Ok(Box::new(ReplayedAgent::new(actor, self.clone(), seat, *timing)))
    }

    fn coordinator(
        &self,
        setup: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Box<dyn Actor>, Failure> {
        let agents = setup.agents.len();
        let actor = self.actors.coordinator(setup, timing, journal)?;
        Ok(Box::new(ReplayedCoordinator::new(actor, self.script.clone(), agents)))
    }

    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure> {
        self.actors.salvage(setup, journal)
    }
}

/// A run's incidents, arranged for the simulator to follow.
#[derive(Debug, Default)]
pub struct Script {
    openings: Arc<Openings>,
    /// For each turn, the agents whose reports it closed without.
    late: BTreeMap<u32, Vec<AgentId>>,
    turns: BTreeMap<(Party, u32, Life), TurnScript>,
    /// The first and the last of each run of turns that an agent did not take.
    skipped: BTreeMap<(AgentId, u32), u32>,
    /// The checkpoints that restarts take up, by their agent and turn.
    checkpoints: BTreeSet<(AgentId, u32)>,
}

/// What one life of a process lacked in one turn.
#[derive(Debug, Default)]
struct TurnScript {
    is_restart: bool,
    checkpoint: Option<u32>,
    /// The payloads that it took from a restarted life, and not from the one before.
    used: BTreeMap<(Party, Option<Stamp>), Life>,
    missed: BTreeSet<(AgentId, Stamp)>,
    abandoned: Option<Stamp>,
    silent: Vec<(Phase, Vec<AgentId>)>,
}

impl Script {
    /// Arranges incidents, of which each process's are in their order. A run that was cut short
    /// ends before step `end`.
    pub fn new(incidents: impl IntoIterator<Item = (Party, Incident)>, end: Option<u32>) -> Self {
        let mut script = Self::default();
        let mut openings = Openings { end, ..Openings::default() };
        for (party, Incident { turn, life, kind }) in incidents {
            // Only the life of the coordinator that closed a turn counts.
            let key = (party, turn, if party == Party::Coordinator { 0 } else { life });
            match (party, kind) {
                (Party::Coordinator, IncidentKind::Restarted(_)) => {
                    script.late.remove(&turn);
                    script.turns.remove(&key);
                    // Its last life may have opened this turn too, in the usual way.
                    openings.turns.entry(turn).or_insert_with(|| vec![(0, Opening::default())]);
                }
                (Party::Agent(agent), IncidentKind::Restarted(checkpoint)) => {
                    script.checkpoints.extend(checkpoint.map(|turn| (agent, turn)));
                    let restart = script.turns.entry(key).or_default();
                    (restart.is_restart, restart.checkpoint) = (true, checkpoint);
                }
                (_, IncidentKind::UsedRestarted(from, life, stamp)) => {
                    script.turns.entry(key).or_default().used.insert((from, stamp), life);
                }
                (Party::Agent(agent), IncidentKind::Skipped(first)) => {
                    script.skipped.insert((agent, first), turn.saturating_sub(1));
                }
                (_, IncidentKind::Missed(from, stamp)) => {
                    script.turns.entry(key).or_default().missed.insert((from, stamp));
                }
                (_, IncidentKind::Abandoned(stamp)) => {
                    script.turns.entry(key).or_default().abandoned = Some(stamp);
                }
                (_, IncidentKind::Silent(phase, agents)) => {
                    script.turns.entry(key).or_default().silent.push((phase, agents));
                }
                (_, IncidentKind::Opened(opening)) => {
                    openings.turns.entry(turn).or_default().push((life, opening));
                }
                (_, IncidentKind::Late(agents)) => _ = script.late.insert(turn, agents),
                (Party::Coordinator, IncidentKind::Skipped(_)) => {}
            }
        }
        Self { openings: Arc::new(openings), ..script }
    }

    /// The lives of an agent that began in a turn, in order.
    fn restarts(&self, agent: AgentId, turn: u32) -> impl Iterator<Item = (Life, &TurnScript)> {
        let lives = (Party::Agent(agent), turn, 1)..=(Party::Agent(agent), turn, Life::MAX);
        let lives = self.turns.range(lives).map(|(&(_, _, life), script)| (life, script));
        lives.filter(|(_, script)| script.is_restart)
    }

    /// The life of `from` whose payload a life of `to` used in a turn.
    fn source(
        &self,
        (to, turn, life): (Party, u32, Life),
        from: Party,
        stamp: Option<Stamp>,
    ) -> Life {
        let used = self.turns.get(&(to, turn, life)).and_then(|turn| turn.used.get(&(from, stamp)));
        match (used, from) {
            (Some(&life), Party::Coordinator) => life,
            // The restart may have been left out.
            (Some(&life), Party::Agent(a)) if self.restarts(a, turn).any(|(l, _)| l == life) => {
                life
            }
            _ => 0,
        }
    }

    fn late(&self, turn: u32) -> &[AgentId] {
        self.late.get(&turn).map_or(&[], Vec::as_slice)
    }

    /// Whether the coordinator waits for the report of this life of an agent.
    fn counts(&self, agent: AgentId, turn: u32, life: Life) -> bool {
        let closed = self.openings.turns.get(&turn).and_then(|openings| openings.last());
        self.source((Party::Coordinator, turn, 0), Party::Agent(agent), None) == life
            && !self.late(turn).contains(&agent)
            && !closed.is_some_and(|(_, opening)| opening.silent_agents.contains(&agent))
    }

    /// Whether the life of an agent that was there before a turn sits it out.
    fn skips(&self, agent: AgentId, turn: u32) -> bool {
        let run = self.skipped.range((agent, 0)..=(agent, turn)).next_back();
        run.is_some_and(|(_, &last)| turn <= last) && !self.counts(agent, turn, 0)
    }

    /// Whether every life of an agent went on without a message.
    fn is_lost(&self, from: AgentId, to: AgentId, turn: u32, stamp: Stamp) -> bool {
        let lives = self.restarts(to, turn).map(|(life, _)| life).chain([0]);
        let mut scripts = lives.map(|life| self.turns.get(&(Party::Agent(to), turn, life)));
        scripts.all(|script| script.is_some_and(|script| script.missed.contains(&(from, stamp))))
    }
}
