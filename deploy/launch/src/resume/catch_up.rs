//! Brings every agent's state up to the end of the journal, by playing the last turns again.
//!
//! Agents save only now and then, so their checkpoints lag behind the journal. But a run is
//! deterministic: from checkpoints of one turn, the simulator repeats the turns after it. The
//! journal shows whether it has.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sepset_link::actor::{Actor, Effect, Input, Request, Time, Timing};
use sepset_link::protocol::Payload;
use sepset_model::{AgentId, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_sim::timed::Observer;

use crate::Cancel;
use crate::snapshot::{Interceptor, Simulation, Snapshot, lock};

/// An agent whose clock jumps by this much takes a checkpoint before its next turn.
const OVERDUE: Duration = Duration::from_secs(3600);

/// How playing the turns again ended.
pub(super) enum CatchUp {
    /// It repeated the journal. These are the checkpoints of the agents that take any.
    Done(Vec<Option<Vec<u8>>>),
    /// It repeated the journal, and that was the whole run.
    Ended(Box<Outcome>),
    /// It went another way, or was cancelled.
    Diverged,
}

/// Plays the turns of `journal` that come after `from`.
pub(super) fn catch_up(
    fleet: &Fleet,
    from: &Snapshot,
    journal: &[Vec<u8>],
    cancel: &Cancel,
) -> CatchUp {
    let follower = Arc::new(Mutex::new(Follower {
        turns: journal.len(),
        expected: journal[from.journal.len()..].iter().rev().cloned().collect(),
        has_diverged: false,
        arrived: BTreeMap::new(),
    }));
    let agents = fleet.topology().agents.len();
    let simulation = Simulation { fleet, snapshot: from, interceptor: follower.clone() };
    // Where a kill or a pause struck depends on the clock, and cannot be repeated.
    let faults: Vec<_> = fleet.faults.iter().filter(|f| !f.needs_launcher()).cloned().collect();
    let mut stopper = Stopper { follower: &follower, agents, cancel };
    let outcome = simulation.run(&faults, &Timing::default(), &mut stopper);

    let follower = &mut *lock(&follower);
    if follower.has_diverged || !follower.expected.is_empty() || cancel.is_cancelled() {
        return CatchUp::Diverged;
    }
    match (follower.arrived.len(), outcome) {
        (0, Ok(outcome)) => CatchUp::Ended(Box::new(outcome)),
        (arrived, _) if arrived == agents => {
            CatchUp::Done(std::mem::take(&mut follower.arrived).into_values().collect())
        }
        _ => CatchUp::Diverged,
    }
}

/// Holds the coordinator to the journal, and stops each agent at the first turn after it.
struct Follower {
    turns: usize,
    /// The entries that have yet to be repeated, last first.
    expected: Vec<Vec<u8>>,
    has_diverged: bool,
    /// The agents that have come to that turn, with the checkpoint that each took before it.
    arrived: BTreeMap<AgentId, Option<Vec<u8>>>,
}

impl Interceptor for Follower {
    fn handle(
        &mut self,
        party: Party,
        actor: &mut dyn Actor,
        now: Time,
        input: Input,
        effects: &mut Vec<Effect>,
    ) {
        match (party, &input) {
            (Party::Agent(id), _) if self.arrived.contains_key(&id) => {}
            (Party::Agent(id), Input::Received(_, Payload::Turn(turn)))
                if turn.number as usize == self.turns =>
            {
                let mut unused = vec![];
                actor.handle(now + OVERDUE, input, &mut unused);
                let checkpoint = unused.into_iter().find_map(|effect| match effect {
                    Effect::Host(Request::Checkpoint(saved)) => Some(saved),
                    _ => None,
                });
                self.arrived.insert(id, checkpoint);
            }
            _ => {
                actor.handle(now, input, effects);
                for effect in effects {
                    if let Effect::Host(Request::Journal(entry)) = effect {
                        self.has_diverged |= self.expected.pop().as_ref() != Some(entry);
                    }
                }
            }
        }
    }
}

struct Stopper<'a> {
    follower: &'a Mutex<Follower>,
    agents: usize,
    cancel: &'a Cancel,
}

impl Observer for Stopper<'_> {
    fn interrupts(&mut self) -> bool {
        let follower = lock(self.follower);
        follower.has_diverged || follower.arrived.len() == self.agents || self.cancel.is_cancelled()
    }
}
