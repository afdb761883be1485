//! Stores a simulated fleet's journal and checkpoints, so that its run can be resumed.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use sepset_link::actor::{Actor, Effect, Ending, Input, Request, Time};
use sepset_model::Party;
use sepset_trace::folder::RunFolder;

use crate::role::Store;
use crate::snapshot::Interceptor;

/// The least real time between writes of the checkpoints, which are a file for each agent.
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Saver {
    folder: RunFolder,
    run: String,
    journal: Store,
    /// The checkpoints of the turn that is open, which only some of the agents may have begun.
    open: BTreeMap<Party, Vec<u8>>,
    /// Those of closed turns that have not been written.
    unwritten: BTreeMap<Party, Vec<u8>>,
    due: Instant,
}

impl Saver {
    pub fn new(folder: &RunFolder, run: &str) -> io::Result<Self> {
        let mut journal = Store::new(&folder.output(Party::Coordinator), run);
        journal.resume_journal()?;
        Ok(Self {
            folder: folder.clone(),
            run: run.into(),
            journal,
            open: BTreeMap::new(),
            unwritten: BTreeMap::new(),
            due: Instant::now() + INTERVAL,
        })
    }

    pub fn write_checkpoints(&mut self) -> io::Result<()> {
        let began = Instant::now();
        for (party, saved) in std::mem::take(&mut self.unwritten) {
            Store::new(&self.folder.output(party), &self.run).save_checkpoint(&saved)?;
        }
        // However large the fleet, this takes a small share of its time.
        self.due = Instant::now() + INTERVAL.max(began.elapsed() * 20);
        Ok(())
    }

    fn save(&mut self, party: Party, effect: &Effect) -> io::Result<()> {
        match effect {
            Effect::Host(Request::Checkpoint(saved)) => _ = self.open.insert(party, saved.clone()),
            Effect::Host(Request::Journal(entry)) => {
                self.journal.append(entry)?;
                self.unwritten.extend(std::mem::take(&mut self.open));
                if Instant::now() >= self.due {
                    self.write_checkpoints()?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Interceptor for Saver {
    fn handle(
        &mut self,
        party: Party,
        actor: &mut dyn Actor,
        now: Time,
        input: Input,
        effects: &mut Vec<Effect>,
    ) {
        actor.handle(now, input, effects);
        if let Err(error) = effects.iter().try_for_each(|effect| self.save(party, effect)) {
            *effects = vec![Effect::Host(Request::Exit(Ending::Broken(error.to_string())))];
        }
    }
}
