//! The launcher's own trace: the faults that it brought about.

use std::io;
use std::time::Duration;

use sepset_link::actor::{Notice, Time};
use sepset_supervisor::Command;
use sepset_trace::folder::RunFolder;
use sepset_trace::{Recorder, StoredEnding};

use crate::launch::Launch;

pub(crate) struct LauncherTrace(Option<Recorder>);

impl LauncherTrace {
    /// Begins the trace, if the run is recorded. Its times count from `epoch`.
    pub fn open(launch: &Launch, epoch: Duration) -> io::Result<Self> {
        let open = |(folder, recording): (&RunFolder, _)| {
            let mut recorder =
                Recorder::open(&folder.trace(None), &launch.settings.run, None, recording, 0)?;
            recorder.start(Time::ZERO, epoch);
            recorder.flush().map(|()| recorder)
        };
        launch.folder.zip(launch.settings.recording).map(open).transpose().map(Self)
    }

    pub fn reach(&mut self, step: u32) {
        self.0.iter_mut().for_each(|recorder| recorder.reach(step));
    }

    pub fn notice(&mut self, notice: &Notice) {
        match *notice {
            Notice::Reached(step) => self.reach(step),
            Notice::Progress(done, all) => self.reach(done.min(all.saturating_sub(1))),
            _ => {}
        }
    }

    pub fn command(&mut self, now: Time, command: Command) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), |recorder| recorder.command(now, command))
    }

    pub fn close(self, now: Time) -> io::Result<()> {
        self.0.map_or(Ok(()), |mut recorder| recorder.end(now, StoredEnding::Finished))
    }
}
