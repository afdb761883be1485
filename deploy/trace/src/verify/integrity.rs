//! Whether the traces are intact, and whether they are all there.

use foldhash::HashMap;
use sepset_link::incident::Incident;
use sepset_model::Party;
use sepset_supervisor::Command;

use super::{Check, CheckStatus, NamedEvent};
use crate::{Author, Names, Source, State, StoredEventKind};

#[derive(Default)]
struct Lifecycle {
    starts: u32,
    ends: u32,
    /// How often the launcher killed it.
    kills: u32,
    clock: u64,
    /// The step in which it spent its budget.
    spent: Option<u32>,
}

pub struct Integrity {
    lifecycles: HashMap<Author, Lifecycle>,
    intact: Check,
    /// A replay plays all the lives of a process in one, which starts once.
    is_replay: bool,
}

impl Integrity {
    pub fn new(is_replay: bool) -> Self {
        let intact = Check::new("intact", "every trace is as its process wrote it");
        Self { lifecycles: HashMap::default(), intact, is_replay }
    }

    pub fn take(&mut self, named: &NamedEvent) {
        let event = named.event;
        let lifecycle = self.lifecycles.entry(named.author).or_default();
        let before = std::mem::replace(&mut lifecycle.clock, event.clock);
        if event.clock < before {
            self.intact.find(CheckStatus::Fail, || named.cite("the logical clock runs backwards"));
        }
        match event.kind {
            StoredEventKind::Start(_) => lifecycle.starts += 1,
            StoredEventKind::End(_) => lifecycle.ends += 1,
            // A trace that a power cut has damaged is set aside, with the lives that it held.
            StoredEventKind::Incident(Incident { life, .. }) if !self.is_replay => {
                lifecycle.starts = lifecycle.starts.max(life.saturating_add(1))
            }
            StoredEventKind::Budget(_) => _ = lifecycle.spent.get_or_insert(event.step),
            StoredEventKind::Fault(Command::Kill(who)) => {
                self.lifecycles.entry(Some(who)).or_default().kills += 1
            }
            _ => {}
        }
    }

    /// Whether a process is known to have written all that it did, at least as totals.
    pub fn is_whole(&self, party: Party) -> bool {
        let lifecycle = self.lifecycles.get(&Some(party));
        lifecycle
            .is_some_and(|lifecycle| lifecycle.starts > 0 && lifecycle.starts == lifecycle.ends)
    }

    pub fn conclude(mut self, names: &Names, sources: &[Source]) -> [Check; 2] {
        let mut complete = Check::new("complete", "every process recorded all of its events");
        let run = sources.iter().rev().find_map(Source::run);
        for source in sources {
            let (name, path) = (names.author(source.author), source.path().display());
            let Lifecycle { starts, ends, kills, spent, .. } =
                self.lifecycles.remove(&source.author).unwrap_or_default();
            let mut undetermined =
                |finding: String| complete.find(CheckStatus::Undetermined, || finding);
            match source.state() {
                State::Damaged(why) => {
                    self.intact.find(CheckStatus::Fail, || format!("{path}: {why}"))
                }
                // Separate parties have no launcher.
                State::Missing if source.author.is_none() => {}
                State::Missing if kills == 0 => {
                    undetermined(format!("{name} left no trace at {path}"))
                }
                _ if starts > ends + kills => undetermined(format!(
                    "{name}'s trace breaks off: it is still running, died, or was cut short"
                )),
                _ => {}
            }
            if let Some(step) = spent {
                undetermined(format!(
                    "{name} kept only totals from step {step}; raise --trace-budget"
                ));
            }
            if source.run().is_some_and(|own| Some(own) != run) {
                self.intact
                    .find(CheckStatus::Fail, || format!("{path}: it belongs to another run"));
            }
        }
        [self.intact, complete]
    }
}
