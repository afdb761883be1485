//! Carrying on a run that was interrupted, with the history that it would have had.

mod catch_up;
mod identity;

use std::collections::BTreeMap;
use std::io;

use catch_up::{CatchUp, catch_up};
pub(crate) use identity::record as record_identity;
use sepset_link::actor::{Time, Timing};
use sepset_link::fault::{Fault, Length};
use sepset_model::{Outcome, Party, Status};
use sepset_scenario::{Fleet, Refusal};
use sepset_trace::folder::{RunFolder, remove};

use crate::error::Result;
use crate::role::Store;
use crate::snapshot::Snapshot;
use crate::{BackEnd, Cancel, Error, Update, compose, fault_server, kubernetes, random_id};

/// An agent without checkpoints is taken to remember nothing if a new one repeats this many turns.
const STATELESS_TURNS: usize = 20;

/// Where a launch begins.
#[derive(Default)]
pub(crate) struct Start {
    /// The run's id.
    pub run: String,
    pub snapshot: Snapshot,
    /// The scenario's kills and pauses that are over, and must not come again.
    pub spent: Vec<Fault>,
    /// The latest time in the traces that are kept.
    pub traced_time: Time,
    /// The highest logical clock in them.
    pub traced_clock: u64,
}

impl Start {
    pub fn afresh() -> io::Result<Self> {
        Ok(Self { run: random_id()?, ..Self::default() })
    }
}

/// How an interrupted run goes on.
pub(crate) enum Resumption {
    Launch(Start),
    /// No step is left to play.
    Ended(Box<Outcome>),
}

/// A run folder, and the fleet that is to carry its run on.
pub(crate) struct Resume<'a> {
    pub folder: &'a RunFolder,
    pub fleet: &'a Fleet,
    pub back_end: BackEnd,
    pub cancel: &'a Cancel,
    pub notify: &'a dyn Fn(Update),
}

/// One agent's checkpoints, by the turn before which each was taken.
type Checkpoints = BTreeMap<usize, Vec<u8>>;

/// What the stored state allows.
enum Plan {
    CarryOn(Vec<Option<Vec<u8>>>),
    StartOver,
    Ended(Box<Outcome>),
}

impl Resume<'_> {
    /// Works out where the fleet starts, and readies the folder for that.
    pub fn prepare(&self, timing: &Timing) -> Result<Resumption> {
        let Self { folder, fleet, .. } = *self;
        let is_proved = identity::check(folder, fleet, self.back_end, timing)?;
        // A launcher of the first release takes no lock.
        if !is_proved && fault_server::is_listening(&folder.path) {
            let refusal = Refusal::new("its run is still going on");
            return Err(refusal.within(folder.path.display()).into());
        }
        let result = folder.result()?;
        if let Some(result) = &result
            && matches!(result.status, Status::Optimal | Status::Infeasible | Status::Finished)
        {
            (self.notify)(Update::Note("this run had reached its end".into()));
            return Ok(Resumption::Ended(Box::new(result.outcome())));
        }
        let (run, traced_time, traced_clock) = self.read_traces()?;
        match self.back_end {
            BackEnd::Compose => compose::remove_leftovers(&run, folder, fleet)?,
            BackEnd::Kubernetes => kubernetes::check_removed(folder)?,
            BackEnd::Sim | BackEnd::Local => {}
        }
        let store = Store::new(&folder.output(Party::Coordinator), &run);
        let journal = store.journal()?.unwrap_or_default();
        let so_far = fleet.actors().salvage(fleet.setup(), &journal).map_err(|failure| {
            if is_proved { Error::from(failure) } else { identity::another_scenario(folder).into() }
        })?;
        // The first release's simulator kept no journal.
        let played = so_far.history.len().max(result.map_or(0, |result| result.steps));
        let plan = self.plan(&run, &journal, is_proved || !so_far.degraded.is_empty())?;
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let starts_over = matches!(plan, Plan::StartOver);
        let is_spent = |fault: &&Fault| is_spent(fault, played as u32, starts_over);
        let spent = fleet.faults.iter().filter(is_spent).cloned().collect();
        match plan {
            Plan::Ended(outcome) => Ok(Resumption::Ended(outcome)),
            Plan::StartOver => {
                (self.notify)(Update::Info("resuming from the first step".into()));
                self.clear()?;
                Ok(Resumption::Launch(Start { run, spent, ..Start::default() }))
            }
            Plan::CarryOn(checkpoints) => {
                (self.notify)(Update::Info(format!("resuming after {played} steps")));
                self.install(&run, &checkpoints)?;
                store.mark_resumed(journal.len())?;
                let snapshot = Snapshot { journal, checkpoints };
                Ok(Resumption::Launch(Start { run, snapshot, spent, traced_time, traced_clock }))
            }
        }
    }

    /// The run's id, and how far its traces go.
    fn read_traces(&self) -> io::Result<(String, Time, u64)> {
        let (mut merge, mut time, mut clock) = (self.folder.merge(), 0, 0);
        merge.drain(false, |_, event| {
            (time, clock) = (time.max(event.time), clock.max(event.clock));
            Ok(())
        })?;
        let run = merge.sources().iter().rev().find_map(|source| source.run());
        Ok((run.map_or_else(random_id, |run| Ok(run.into()))?, Time::from_micros(time), clock))
    }

    /// `may_differ` says that a repeat which goes another way is no sign of another scenario.
    fn plan(&self, run: &str, journal: &[Vec<u8>], may_differ: bool) -> Result<Plan> {
        let Self { fleet, back_end, cancel, .. } = *self;
        // The simulator repeats even the timing of its faults, but only from the start.
        let depends_on_time = fleet.faults.iter().any(Fault::needs_launcher)
            || self.folder.manifest.timing.deadline.is_some();
        if journal.is_empty() || (back_end == BackEnd::Sim && depends_on_time) {
            return Ok(Plan::StartOver);
        }
        let stored = self.checkpoints(run, journal.len())?;
        let latest = || stored.iter().map(|all| all.values().next_back().cloned()).collect();
        // A program that belongs in a container must not be started on this machine.
        if fleet.is_foreign() && !matches!(back_end, BackEnd::Sim | BackEnd::Local) {
            return Ok(Plan::CarryOn(latest()));
        }
        let turn = common_turn(&stored, journal.len());
        if turn == journal.len() {
            return Ok(Plan::CarryOn(latest()));
        }
        if turn > 0 {
            let checkpoints = stored.iter().map(|all| all.get(&turn).cloned()).collect();
            let from = Snapshot { journal: journal[..turn].to_vec(), checkpoints };
            match catch_up(fleet, &from, journal, cancel) {
                CatchUp::Done(checkpoints) => return Ok(Plan::CarryOn(checkpoints)),
                CatchUp::Ended(outcome) => return Ok(Plan::Ended(outcome)),
                CatchUp::Diverged => {}
            }
        }
        Ok(match catch_up(fleet, &Snapshot::default(), journal, cancel) {
            CatchUp::Ended(outcome) => Plan::Ended(outcome),
            CatchUp::Done(all) if all.iter().all(Option::is_some) => Plan::CarryOn(all),
            // A policy may remember what it does not save, and then has to learn it again.
            CatchUp::Done(_) => Plan::StartOver,
            CatchUp::Diverged if !may_differ && !cancel.is_cancelled() => {
                return Err(identity::another_scenario(self.folder).into());
            }
            CatchUp::Diverged if back_end == BackEnd::Sim => Plan::StartOver,
            // An agent whose checkpoint is behind says so, and its first step counts as degraded.
            CatchUp::Diverged => Plan::CarryOn(latest()),
        })
    }

    /// Each agent's checkpoints, but for any that are ahead of a journal that has lost its end.
    fn checkpoints(&self, run: &str, turns: usize) -> io::Result<Vec<Checkpoints>> {
        let of_agent = |agent| {
            let all = Store::new(&self.folder.output(Party::Agent(agent)), run).checkpoints()?;
            let numbered = all.into_iter().filter_map(|saved| {
                let (turn, _) = postcard::take_from_bytes::<u32>(&saved).ok()?;
                Some((turn as usize, saved))
            });
            Ok(numbered.filter(|&(turn, _)| turn <= turns).collect())
        };
        (0..self.fleet.topology().agents.len()).map(of_agent).collect()
    }

    /// Leaves each agent the checkpoint that it is to start from.
    fn install(&self, run: &str, checkpoints: &[Option<Vec<u8>>]) -> io::Result<()> {
        for (agent, checkpoint) in checkpoints.iter().enumerate() {
            let mut store = Store::new(&self.folder.output(Party::Agent(agent)), run);
            match checkpoint {
                Some(saved) => store.save_checkpoint(saved)?,
                None => store.discard_checkpoints()?,
            }
        }
        self.folder.reopen()
    }

    /// Removes all that the processes and the launcher have written.
    fn clear(&self) -> io::Result<()> {
        self.folder.reopen()?;
        for party in crate::parties(self.fleet.topology().agents.len()) {
            remove(&self.folder.output(party))?;
        }
        remove(&self.folder.trace(None).join(sepset_trace::FILE))?;
        record_identity(self.folder, self.fleet)
    }
}

/// The last turn that all the agents can start from.
fn common_turn(stored: &[Checkpoints], turns: usize) -> usize {
    let saving: Vec<_> = stored.iter().filter(|all| !all.is_empty()).collect();
    let all_save = saving.len() == stored.len();
    let last = if all_save { turns } else { turns.saturating_sub(STATELESS_TURNS) };
    let Some(first) = saving.first() else { return last };
    let mut candidates = first.range(..=last).rev().map(|(&turn, _)| turn);
    candidates.find(|turn| saving.iter().all(|all| all.contains_key(turn))).unwrap_or(0)
}

/// Whether a scripted kill or pause is over, once so many steps have been played.
fn is_spent(fault: &Fault, played: u32, starts_over: bool) -> bool {
    let (Some(party), period) = (fault.stops(), fault.period) else { return false };
    match period.length {
        // That is what interrupted the run.
        Length::ForGood => party == Party::Coordinator && period.at <= played,
        _ if starts_over || period.every != Length::ForGood => false,
        Length::Steps(steps) => period.at.saturating_add(steps) < played,
        Length::Time(_) => period.at < played,
    }
}
