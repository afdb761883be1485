//! The simulator as a back end: the whole fleet in this process, on virtual time.

mod saver;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use saver::Saver;
use sepset_link::actor::{Notice, Time, Timing};
use sepset_link::event::Event;
use sepset_model::{Failure, Outcome, Party, Status};
use sepset_scenario::Fleet;
use sepset_sim::timed::Observer;
use sepset_supervisor::Command;
use sepset_trace::folder::{RunFolder, write_export};
use sepset_trace::{Recorder, StoredEnding};

use crate::Update;
use crate::error::Result;
use crate::launch::Launch;
use crate::launcher_trace::LauncherTrace;
use crate::replay::Replay;
use crate::role::keep_printed;
use crate::snapshot::{Simulation, lock};
use crate::stop::Stop;

/// Runs a fleet in the quickest simulator that suits it.
pub(crate) fn unrecorded(
    fleet: Fleet,
    timing: &Timing,
    stop: &Stop,
    notify: &dyn Fn(Update),
) -> Result<Outcome, Failure> {
    let outcome = fleet.simulate_watched(timing, &mut Reporter::new(stop, notify))?;
    for (process, cause) in &outcome.failed_processes {
        notify(Update::Failure(format!("{process} failed: {cause}")));
    }
    Ok(outcome)
}

/// Runs a fleet's actors on virtual time, and writes their traces.
pub(crate) fn recorded(launch: &Launch, folder: &RunFolder) -> Result<Outcome> {
    let Launch { fleet, settings, start, .. } = launch;
    let saver = Arc::new(Mutex::new(Saver::new(folder, &settings.run)?));
    let simulation = Simulation { fleet, snapshot: &start.snapshot, interceptor: saver.clone() };
    let mut watcher = Watcher::open(launch, folder)?;
    let parties = crate::parties(fleet.topology().agents.len());
    let outcome = std::thread::scope(|scope| {
        // Making the files takes as long as a short simulation, so it is done beside that. Any
        // that are not made here are made by their recorders, which also report what is wrong.
        let make =
            move || parties.map(|party| folder.output(party)).try_for_each(Recorder::prepare);
        let _ = std::thread::Builder::new().spawn_scoped(scope, make);
        simulation.run(&launch.script(), &settings.timing, &mut watcher)
    });
    let closed = watcher.close();
    let outcome = outcome?;
    closed?;
    if outcome.verdict.status != Status::Finished {
        lock(&saver).write_checkpoints()?;
    }
    Ok(outcome)
}

/// Plays an earlier run again, and writes the traces of that.
pub(crate) fn replayed(launch: &Launch, folder: &RunFolder, replay: &Replay) -> Result<Outcome> {
    let mut watcher = Watcher::open(launch, folder)?;
    let outcome = launch.fleet.replay(replay.script.clone(), &mut watcher);
    let closed = watcher.close();
    let outcome = outcome?;
    closed?;
    Ok(outcome)
}

/// Keeps reports of progress apart in real time, however fast virtual time passes.
#[derive(Default)]
struct Throttle(Option<Instant>);

impl Throttle {
    const INTERVAL: Duration = Duration::from_millis(100);

    fn is_due(&mut self) -> bool {
        let now = Instant::now();
        let is_due = self.0.is_none_or(|last| now - last >= Self::INTERVAL);
        if is_due {
            self.0 = Some(now);
        }
        is_due
    }
}

/// Passes on the progress of a run that is not recorded, and ends it when it is to stop.
pub(crate) struct Reporter<'a> {
    stop: &'a Stop<'a>,
    notify: &'a dyn Fn(Update),
    progress: Throttle,
    status: String,
}

impl<'a> Reporter<'a> {
    pub fn new(stop: &'a Stop<'a>, notify: &'a dyn Fn(Update)) -> Self {
        Self { stop, notify, progress: Throttle::default(), status: String::new() }
    }
}

impl Observer for Reporter<'_> {
    fn notice(&mut self, _party: Party, notice: &Notice) -> Result<(), Failure> {
        self.stop.handle_notice(notice);
        match notice {
            &Notice::Progress(done @ 1.., total) if self.progress.is_due() => {
                (self.notify)(Update::Steps { done, total });
            }
            Notice::Status(status) if *status != self.status => {
                self.status.clone_from(status);
                (self.notify)(Update::Status(status.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    fn finishes(&mut self) -> bool {
        self.stop.after_step()
    }

    fn interrupts(&mut self) -> bool {
        self.stop.at_once()
    }
}

/// A simulated process's recorder, and whether that process is alive.
struct RecordedProcess {
    recorder: Recorder,
    alive: bool,
}

/// The agents, and then the coordinator.
fn processes(launch: &Launch, folder: &RunFolder) -> io::Result<Vec<RecordedProcess>> {
    let recording = launch.settings.recording.expect("a run with a folder is recorded");
    let topology = launch.fleet.topology();
    let mut links = vec![1; topology.agents.len()];
    topology.links.iter().flat_map(|link| link.ends).for_each(|end| links[end] += 1);
    let agents = links.into_iter().enumerate().map(|(id, links)| (Party::Agent(id), links));
    let process = |(party, links)| {
        let (output, run) = (folder.output(party), &launch.settings.run);
        let mut recorder = Recorder::open(&output, run, Some(party), recording, links)?;
        recorder.start(Time::ZERO, launch.start.traced_time);
        Ok(RecordedProcess { recorder, alive: true })
    };
    agents.chain([(Party::Coordinator, topology.agents.len())]).map(process).collect()
}

/// Does for a simulated fleet what its launcher and its processes would do outside the actors.
struct Watcher<'a> {
    launch: &'a Launch<'a>,
    progress: Throttle,
    launcher_trace: LauncherTrace,
    processes: Vec<RecordedProcess>,
    now: Time,
}

impl<'a> Watcher<'a> {
    fn open(launch: &'a Launch<'a>, folder: &RunFolder) -> io::Result<Self> {
        Ok(Self {
            launch,
            progress: Throttle::default(),
            launcher_trace: LauncherTrace::open(launch, launch.start.traced_time)?,
            processes: processes(launch, folder)?,
            now: Time::ZERO,
        })
    }

    /// Has a party's recorder write, without keeping a file open for each process.
    fn write(
        &mut self,
        party: Party,
        write: impl FnOnce(&mut RecordedProcess) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let process = match party {
            Party::Agent(id) => &mut self.processes[id],
            Party::Coordinator => self.processes.last_mut().expect("a fleet has a coordinator"),
        };
        write(process).map(|()| process.recorder.park()).map_err(Failure::from)
    }

    fn close(self) -> io::Result<()> {
        for mut process in self.processes.into_iter().filter(|process| process.alive) {
            process.recorder.end(self.now, StoredEnding::Stopped)?;
        }
        self.launcher_trace.close(self.now)
    }
}

impl Observer for Watcher<'_> {
    fn is_recording(&self) -> bool {
        true
    }

    fn records_world(&self) -> bool {
        self.launch.settings.recording.is_some_and(|recording| recording.world)
    }

    fn event(&mut self, party: Party, mut event: Event) -> Result<(), Failure> {
        // The logical clocks of a resumed run go on from those in its traces.
        event.clock += self.launch.start.traced_clock;
        event.heard += self.launch.start.traced_clock;
        self.now = event.time;
        self.launcher_trace.reach(event.step);
        self.write(party, |process| process.recorder.record(&event))
    }

    fn notice(&mut self, party: Party, notice: &Notice) -> Result<(), Failure> {
        match (notice, self.launch.output(party)) {
            (Notice::Printed(printed), Some(output)) => return Ok(keep_printed(&output, printed)?),
            (Notice::Export(saved), Some(output)) => return Ok(write_export(&output, saved)?),
            _ => {}
        }
        if !matches!(notice, Notice::Progress(..)) || self.progress.is_due() {
            self.launch.report(party, notice);
        }
        self.launcher_trace.notice(notice);
        let (Notice::Ended(ending), now) = (notice, self.now) else { return Ok(()) };
        self.write(party, |process| {
            process.alive = false;
            process.recorder.end(now, ending.into())
        })
    }

    fn command(&mut self, now: Time, command: Command) -> Result<(), Failure> {
        self.now = now;
        self.launcher_trace.command(now, command).map_err(Failure::from)?;
        let epoch = self.launch.start.traced_time;
        match command {
            Command::Kill(party) => self.write(party, |process| {
                process.alive = false;
                process.recorder.flush()
            }),
            Command::Restart(party) => self.write(party, |process| {
                process.alive = true;
                process.recorder.start(now, epoch);
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    fn finishes(&mut self) -> bool {
        self.launch.stop.after_step()
    }

    fn interrupts(&mut self) -> bool {
        self.launch.stop.at_once()
    }
}
