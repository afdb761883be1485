//! The link layer, the actors and the supervisor, held to the transcripts in `tests/transcripts`.
//!
//! A transcript alternates a command with the lines that `sepset trace` prints for what it caused.
//! The first command is `launch SCENARIO`, which starts a fleet under a launcher, or
//! `parties SCENARIO`, which has no launcher and starts nothing. The others are:
//!
//! | Command | Does |
//! | --- | --- |
//! | `show KIND...` | Prints only these kinds of event from now on. |
//! | `run SPAN` | Lets virtual time pass. |
//! | `start A...`, `kill A`, `pause A`, `resume A`, `cut A B`, `heal A B` | As `sepset fault` does. |
//! | `drain A` | Has an agent stop between two turns, as the deletion of its pod does. |
//! | `edit A` | Changes the model of an agent that is not running. |
//! | `tear N` | Keeps only the first N entries of the journal. |
//! | `result` | Prints the coordinator's last outcome. |
//!
//! After a change of behaviour, run the test with `REWRITE=1` and review the diff.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sepset_link::actor::{Notice, Order, Time, Timing};
use sepset_link::attempt::Token;
use sepset_link::event::Event;
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_sim::timed::{Cluster, Observer, Simulation};
use sepset_supervisor::Command;
use sepset_trace::result::RunResult;
use sepset_trace::{Author, Merge, Names, Recorder, Recording, print};

use crate::support::{Sandbox, fleet};

const SEPARATOR: &str = "\n----";

#[test]
fn fleets_behave_as_their_transcripts_say() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let expected = std::fs::read_to_string(&file).unwrap();
        let blocks: Vec<_> = expected.trim_end().split("\n\n").collect();
        let played = play(&blocks);
        if std::env::var_os("REWRITE").is_some() {
            std::fs::write(&file, played.join("\n\n") + "\n").unwrap();
        } else if let Some((was, now)) = blocks.iter().zip(&played).find(|(was, now)| was != now) {
            panic!("{} has\n\n{was}\n\nand the fleet now gives\n\n{now}", file.display());
        }
    }
}

/// Each block's comments and command, followed by what the command gives now.
fn play(blocks: &[&str]) -> Vec<String> {
    let heads: Vec<_> = blocks.iter().map(|block| block.split(SEPARATOR).next().unwrap()).collect();
    let command = |head: &str| {
        head.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")
    };
    let opening = command(heads[0]);
    let (how, scenario) = opening.split_once(char::is_whitespace).unwrap();
    let (fleet, traces) = (fleet(scenario), Traces::new());
    // Times count from the first event of a run.
    traces
        .write(None, |recorder| {
            recorder.start(Time::ZERO, Time::ZERO);
            Ok(())
        })
        .unwrap();
    let mut observer = &traces;
    let cluster =
        Cluster::new(fleet.topology(), &fleet.faults, 0, &Timing::default(), &mut observer);
    let driver = match how {
        "launch" => Driver::Launcher(Box::new(Simulation::start(fleet.actors(), cluster).unwrap())),
        _ => Driver::Nobody(Box::new(cluster)),
    };
    let mut session = Session {
        fleet: &fleet,
        traces: &traces,
        driver,
        edited: BTreeSet::new(),
        starts: 0,
        kinds: vec![],
        printed: BTreeMap::new(),
    };
    let blocks = heads.iter().enumerate().map(|(place, head)| {
        let output = if place == 0 { String::new() } else { session.execute(&command(head)) };
        format!("{head}{SEPARATOR}\n{output}").trim_end().into()
    });
    blocks.collect()
}

enum Driver<'a> {
    Launcher(Box<Simulation<'a>>),
    Nobody(Box<Cluster<'a>>),
}

struct Session<'a> {
    fleet: &'a Fleet,
    traces: &'a Traces,
    driver: Driver<'a>,
    edited: BTreeSet<Party>,
    /// How many processes have been started, which makes each coordinator's token a new one.
    starts: u8,
    kinds: Vec<String>,
    /// How many events of each author have been dealt with.
    printed: BTreeMap<Author, usize>,
}

impl<'a> Session<'a> {
    fn execute(&mut self, command: &str) -> String {
        let words: Vec<_> = command.split_whitespace().collect();
        let parties: Vec<_> = words.iter().filter_map(|word| self.party(word)).collect();
        let done = match (&words[..], &parties[..]) {
            (["show", kinds @ ..], _) => {
                self.kinds = kinds.iter().map(ToString::to_string).collect();
                Ok(())
            }
            (["run", span], _) => self.run(humantime::parse_duration(span).unwrap()),
            (["start", ..], _) => {
                parties.iter().try_for_each(|&party| self.carry_out(Command::Restart(party)))
            }
            (["kill", _], &[party]) => self.carry_out(Command::Kill(party)),
            (["pause", _], &[party]) => self.carry_out(Command::Pause(party)),
            (["resume", _], &[party]) => self.carry_out(Command::Resume(party)),
            (["cut", ..], &[a, b]) => self.carry_out(Command::Cut([a, b])),
            (["heal", ..], &[a, b]) => self.carry_out(Command::Heal([a, b])),
            (["drain", _], &[party]) => self.cluster().tell(party, Order::Drain),
            (["edit", _], &[party]) => {
                self.edited.insert(party);
                Ok(())
            }
            (["tear", entries], _) => {
                let journal = self.cluster().disk(Party::Coordinator).journal.as_mut().unwrap();
                journal.truncate(entries.parse().unwrap());
                Ok(())
            }
            (["result"], _) => {
                let outcome = self.traces.outcome.borrow().clone().expect("the run has ended");
                return format!("{:#}", RunResult::new(outcome, 0, None)).replace("\n\n", "\n");
            }
            _ => panic!("unknown command: {command}"),
        };
        self.new_lines()
            + &done.err().map(|failure| format!("error: {failure}")).unwrap_or_default()
    }

    fn party(&mut self, name: &str) -> Option<Party> {
        let agents = &self.fleet.topology().agents;
        self.cluster().parties().into_iter().find(|party| party.name(agents) == name)
    }

    fn cluster(&mut self) -> &mut Cluster<'a> {
        match &mut self.driver {
            Driver::Launcher(simulation) => simulation.cluster(),
            Driver::Nobody(cluster) => cluster,
        }
    }

    fn run(&mut self, span: Time) -> Result<(), Failure> {
        let limit = Some(self.cluster().now() + span);
        match &mut self.driver {
            Driver::Launcher(simulation) => simulation.run_until(limit)?,
            Driver::Nobody(cluster) => while cluster.step(limit)? {},
        }
        Ok(())
    }

    fn carry_out(&mut self, command: Command) -> Result<(), Failure> {
        let cluster = match &mut self.driver {
            Driver::Launcher(simulation) => return simulation.command(command),
            Driver::Nobody(cluster) => cluster,
        };
        let party = command.parts().1[0];
        let edited = self.edited.contains(&party).then(|| self.fleet.edited().unwrap());
        self.starts += 1;
        let token = if party == Party::Coordinator { self.starts } else { edited.is_some().into() };
        cluster.carry_out(
            command,
            edited.as_ref().unwrap_or(self.fleet).actors(),
            Some(Token([token; 16])),
        )
    }

    /// The events since the last command, in order of time and then of cause.
    fn new_lines(&mut self) -> String {
        self.traces
            .recorders
            .borrow_mut()
            .values_mut()
            .for_each(|recorder| recorder.flush().unwrap());
        let (topology, mut seen, mut lines) = (self.fleet.topology(), BTreeMap::new(), vec![]);
        let (names, filter) = (
            Names::plain(topology),
            print::Filter { kinds: self.kinds.clone(), ..Default::default() },
        );
        let mut merge = Merge::new(topology.agents.len(), |author| self.traces.folder(author));
        let drained = merge.drain(true, |author, event| {
            let count = seen.entry(author).or_default();
            *count += 1;
            if *count > self.printed.get(&author).copied().unwrap_or(0)
                && filter.admits(author, event)
            {
                let mut line = String::new();
                print::text(&mut line, &names, author, event);
                lines.push((event.time, line));
            }
            Ok(())
        });
        drained.unwrap();
        self.printed = seen;
        lines.sort_by_key(|&(time, _)| time);
        lines.into_iter().map(|(_, line)| line).collect()
    }
}

/// Records a simulated fleet as a run folder does.
struct Traces {
    sandbox: Sandbox,
    recorders: RefCell<BTreeMap<Author, Recorder>>,
    /// The time and the step of the latest event.
    latest: RefCell<(Time, u32)>,
    outcome: RefCell<Option<Outcome>>,
}

impl Traces {
    fn new() -> Self {
        Self {
            sandbox: Sandbox::new(),
            recorders: RefCell::default(),
            latest: RefCell::default(),
            outcome: RefCell::default(),
        }
    }

    fn folder(&self, author: Author) -> PathBuf {
        self.sandbox.path(&format!("{author:?}"))
    }

    fn write(
        &self,
        author: Author,
        write: impl FnOnce(&mut Recorder) -> std::io::Result<()>,
    ) -> Result<(), Failure> {
        let recording = Recording { budget: 1 << 20, cells: true, eager: false, world: false };
        let open =
            || Recorder::open(&self.folder(author), "transcript", author, recording, 1).unwrap();
        write(self.recorders.borrow_mut().entry(author).or_insert_with(open)).map_err(Failure::new)
    }
}

impl Observer for &Traces {
    fn is_recording(&self) -> bool {
        true
    }

    fn event(&mut self, party: Party, event: Event) -> Result<(), Failure> {
        self.latest.replace((event.time, event.step));
        self.write(Some(party), |recorder| recorder.record(&event))
    }

    fn notice(&mut self, party: Party, notice: &Notice) -> Result<(), Failure> {
        match notice {
            Notice::Outcome(outcome) => _ = self.outcome.replace(Some(Outcome::clone(outcome))),
            Notice::Ended(ending) => self.write(Some(party), |recorder| {
                recorder.end(self.latest.borrow().0, ending.into())
            })?,
            _ => {}
        }
        Ok(())
    }

    fn command(&mut self, now: Time, command: Command) -> Result<(), Failure> {
        self.write(None, |recorder| {
            recorder.reach(self.latest.borrow().1);
            recorder.command(now, command)
        })
    }
}
