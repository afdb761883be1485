//! Whether the traces are intact, and whether they are all there.

use foldhash::HashMap;
use sepset_model::Party;
use sepset_supervisor::Command;

use super::{Check, Exhibit, Verdict};
use crate::{Author, Names, Source, State, StoredEventKind};

#[derive(Default)]
struct Career {
    starts: u32,
    ends: u32,
    /// How often the launcher killed it.
    kills: u32,
    clock: u64,
    /// The step in which it spent its budget.
    spent: Option<u32>,
}

pub struct Pieces {
    careers: HashMap<Author, Career>,
    intact: Check,
}

impl Pieces {
    pub fn new() -> Self {
        let intact = Check::new("intact", "every trace is as its process wrote it");
        Self { careers: HashMap::default(), intact }
    }

    pub fn take(&mut self, exhibit: &Exhibit) {
        let entry = exhibit.entry;
        let career = self.careers.entry(exhibit.author).or_default();
        let before = std::mem::replace(&mut career.clock, entry.clock);
        if entry.clock < before {
            self.intact.find(Verdict::Fail, || exhibit.cite("the logical clock runs backwards"));
        }
        match entry.deed {
            StoredEventKind::Start(_) => career.starts += 1,
            StoredEventKind::End(_) => career.ends += 1,
            StoredEventKind::Budget(_) => _ = career.spent.get_or_insert(entry.step),
            StoredEventKind::Fault(Command::Kill(who)) => {
                self.careers.entry(Some(who)).or_default().kills += 1
            }
            _ => {}
        }
    }

    /// Whether a process is known to have written all that it did, at least as totals.
    pub fn is_whole(&self, party: Party) -> bool {
        let career = self.careers.get(&Some(party));
        career.is_some_and(|career| career.starts > 0 && career.starts == career.ends)
    }

    pub fn conclude(mut self, names: &Names, sources: &[Source]) -> [Check; 2] {
        let mut complete = Check::new("complete", "every process recorded all of its events");
        let run = sources.iter().rev().find_map(Source::run);
        for source in sources {
            let (name, path) = (names.author(source.author), source.path().display());
            let Career { starts, ends, kills, spent, .. } =
                self.careers.remove(&source.author).unwrap_or_default();
            let mut doubt = |finding: String| complete.find(Verdict::Undetermined, || finding);
            match source.state() {
                State::Damaged(why) => self.intact.find(Verdict::Fail, || format!("{path}: {why}")),
                // Separate parties have no launcher.
                State::Missing if source.author.is_none() => {}
                State::Missing if kills == 0 => doubt(format!("{name} left no trace at {path}")),
                _ if starts > ends + kills => doubt(format!(
                    "{name}'s trace breaks off: it is still running, died, or was cut short"
                )),
                _ => {}
            }
            if let Some(step) = spent {
                doubt(format!("{name} kept only totals from step {step}; raise --trace-budget"));
            }
            if source.run().is_some_and(|own| Some(own) != run) {
                self.intact.find(Verdict::Fail, || format!("{path}: it belongs to another run"));
            }
        }
        [self.intact, complete]
    }
}
