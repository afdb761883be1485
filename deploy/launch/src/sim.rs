//! The simulator as a back end: the whole fleet in this process, on virtual time.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use sepset_link::actor::{Notice, Time};
use sepset_link::event::Event;
use sepset_model::{Failure, Outcome, Party};
use sepset_sim::timed::Observer;
use sepset_supervisor::Command;
use sepset_trace::{Recorder, StoredEnding};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Launch;
use super::launcher_trace::LauncherTrace;
use super::progress::Progress;

/// Runs a recorded fleet.
pub fn run(launch: &Launch) -> Result<Outcome> {
    let mut watcher = Watcher {
        progress: Progress::default(),
        interrupted: Arc::default(),
        launcher_trace: LauncherTrace::open(launch, Time::ZERO)?,
        processes: processes(launch)?,
        now: Time::ZERO,
    };
    for signal in [SIGINT, SIGTERM] {
        // A long solve cannot look at the flag, so a second signal ends the process.
        signal_hook::flag::register_conditional_default(signal, watcher.interrupted.clone())?;
        signal_hook::flag::register(signal, watcher.interrupted.clone())?;
    }
    let outcome = launch.fleet.observe(&launch.settings.timing, &mut watcher);
    let closed = watcher.close();
    let outcome = outcome?;
    Ok(closed.map(|()| outcome)?)
}

/// A simulated process's recorder, and whether that process is alive.
struct RecordedProcess {
    recorder: Recorder,
    alive: bool,
}

fn processes(launch: &Launch) -> io::Result<BTreeMap<Party, RecordedProcess>> {
    let Some((folder, recording)) = launch.folder.zip(launch.settings.recording) else {
        return Ok(BTreeMap::new());
    };
    let topology = launch.fleet.topology();
    let mut links = vec![1; topology.agents.len()];
    topology.links.iter().flat_map(|link| link.ends).for_each(|end| links[end] += 1);
    let agents = links.into_iter().enumerate().map(|(id, links)| (Party::Agent(id), links));
    let process = |(party, links)| {
        let (output, run) = (folder.output(party), &launch.settings.run);
        let mut recorder = Recorder::open(&output, run, Some(party), recording, links)?;
        recorder.start(Time::ZERO, Time::ZERO);
        Ok((party, RecordedProcess { recorder, alive: true }))
    };
    agents.chain([(Party::Coordinator, topology.agents.len())]).map(process).collect()
}

struct Watcher {
    progress: Progress,
    interrupted: Arc<AtomicBool>,
    launcher_trace: LauncherTrace,
    processes: BTreeMap<Party, RecordedProcess>,
    now: Time,
}

impl Watcher {
    /// Has a party's scribe write, without keeping a file open for each process.
    fn write(
        &mut self,
        party: Party,
        write: impl FnOnce(&mut RecordedProcess) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let Some(process) = self.processes.get_mut(&party) else { return Ok(()) };
        write(process).map(|()| process.recorder.park()).map_err(Failure::new)
    }

    fn close(self) -> io::Result<()> {
        for mut process in self.processes.into_values().filter(|process| process.alive) {
            process.recorder.end(self.now, StoredEnding::Stopped)?;
        }
        self.launcher_trace.close(self.now)
    }
}

impl Observer for Watcher {
    fn is_recording(&self) -> bool {
        !self.processes.is_empty()
    }

    fn event(&mut self, party: Party, event: Event) -> Result<(), Failure> {
        self.now = event.time;
        self.launcher_trace.reach(event.step);
        self.write(party, |process| process.recorder.record(&event))
    }

    fn notice(&mut self, party: Party, notice: &Notice) -> Result<(), Failure> {
        self.progress.show(notice);
        self.launcher_trace.notice(notice);
        let (Notice::Ended(ending), now) = (notice, self.now) else { return Ok(()) };
        self.write(party, |process| {
            process.alive = false;
            process.recorder.end(now, ending.into())
        })
    }

    fn command(&mut self, now: Time, command: Command) -> Result<(), Failure> {
        self.now = now;
        self.launcher_trace.command(now, command).map_err(Failure::new)?;
        match command {
            Command::Kill(party) => self.write(party, |process| {
                process.alive = false;
                process.recorder.flush()
            }),
            Command::Restart(party) => self.write(party, |process| {
                process.alive = true;
                process.recorder.start(now, Time::ZERO);
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    fn interrupts(&mut self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
