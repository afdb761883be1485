//! Where a process's state, trace and notices go.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};

use sepset_link::Wiring;
use sepset_link::actor::{Channel, Ending, Notice, Time};
use sepset_link::event::{Event, EventKind};
use sepset_trace::folder::write_export;
use sepset_trace::telemetry::Telemetry;
use sepset_trace::{Recorder, Recording, private};
use sepset_wire::Host;

use super::Store;

/// The least time between a coordinator's heartbeats. Its link layer wakes it ten times in a patience.
pub(crate) const HEARTBEAT: Time = Time::from_secs(1);

/// What a process's program has printed, in its output folder.
pub(crate) const PRINTED: &str = "printed.log";

/// Whoever is told a process's notices.
pub type NoticeSink = Box<dyn FnMut(&Notice) -> io::Result<()>>;

/// Adds to what a process's program has printed, in its output folder.
pub(crate) fn keep_printed(output: &Path, printed: &[u8]) -> io::Result<()> {
    let path = output.join(PRINTED);
    private::create_dir(output)?;
    let file = private::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(printed)).map_err(sepset_trace::at(&path))
}

pub(super) struct Output {
    pub store: Option<Store>,
    folder: Option<PathBuf>,
    notice_sink: NoticeSink,
    recorder: Option<Recorder>,
    pub telemetry: Option<Telemetry>,
    /// When the driver's clock began, once it has been seen.
    began: Option<Instant>,
    /// When a coordinator next says that it is alive.
    pub heartbeat: Option<Time>,
}

impl Output {
    pub fn new(folder: Option<&Path>, run: &str, notice_sink: NoticeSink) -> Self {
        let store = folder.map(|folder| Store::new(folder, run));
        let folder = folder.map(Path::to_owned);
        Self {
            store,
            folder,
            notice_sink,
            recorder: None,
            telemetry: None,
            began: None,
            heartbeat: None,
        }
    }

    /// Opens the trace, which may hold earlier lives.
    pub fn open_trace(
        &mut self,
        folder: &Path,
        run: &str,
        recording: Recording,
        wiring: &Wiring,
    ) -> io::Result<&Recorder> {
        let recorder = Recorder::open(folder, run, Some(wiring.me), recording, wiring.peers.len())?;
        Ok(self.recorder.insert(recorder))
    }

    /// Ends the trace, and exports the last spans.
    pub fn close(&mut self, ending: &Ending) -> io::Result<()> {
        let now = self.began.map(|began| began.elapsed()).unwrap_or_default();
        let ended = self.recorder(now).map_or(Ok(()), |recorder| recorder.end(now, ending.into()));
        self.telemetry.take().into_iter().for_each(Telemetry::stop);
        ended
    }

    /// The recorder, which starts with the first time that the driver tells.
    fn recorder(&mut self, now: Time) -> Option<&mut Recorder> {
        let recorder = self.recorder.as_mut()?;
        self.began.get_or_insert_with(|| {
            recorder
                .start(Time::ZERO, UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(now));
            Instant::now() - now
        });
        Some(recorder)
    }
}

impl Host for Output {
    fn checkpoint(&mut self, saved: &[u8]) -> io::Result<()> {
        self.store.as_mut().map_or(Ok(()), |store| store.save_checkpoint(saved))
    }

    fn journal(&mut self, entry: &[u8]) -> io::Result<()> {
        self.store.as_mut().map_or(Ok(()), |store| store.append(entry))
    }

    fn notify(&mut self, notice: Notice) -> io::Result<()> {
        if let Notice::Export(bytes) = &notice {
            return self.folder.as_ref().map_or(Ok(()), |folder| write_export(folder, bytes));
        }
        if let Notice::Printed(printed) = &notice {
            return self.folder.as_ref().map_or(Ok(()), |folder| keep_printed(folder, printed));
        }
        // The launcher may answer this one with a kill.
        if let (Notice::Reached(_), Some(recorder)) = (&notice, &mut self.recorder) {
            recorder.flush()?;
        }
        if !matches!(&notice, Notice::Fired(fired) if fired.is_empty()) {
            (self.notice_sink)(&notice)?;
        }
        Ok(())
    }

    fn record(&mut self, event: Event) -> io::Result<()> {
        self.telemetry.iter_mut().for_each(|telemetry| telemetry.record(&event));
        let Some(recorder) = self.recorder(event.time) else { return Ok(()) };
        recorder.record(&event)?;
        match event.kind {
            // A replay needs these even if the process is killed as soon as it has acted on them.
            EventKind::Incident(_) | EventKind::LiveFaults(_) => recorder.flush(),
            _ => Ok(()),
        }
    }

    fn context(&self) -> Option<Arc<str>> {
        self.telemetry.as_ref()?.context()
    }

    fn hear(&mut self, channel: Channel, context: Arc<str>) {
        if let Some(telemetry) = &mut self.telemetry {
            telemetry.hear(channel, context);
        }
    }

    fn idle(&mut self, now: Time) -> io::Result<()> {
        if self.heartbeat.is_some_and(|due| due <= now) {
            self.heartbeat = Some(now + HEARTBEAT);
            (self.notice_sink)(&Notice::Alive)?;
        }
        self.recorder(now).map_or(Ok(()), |recorder| recorder.idle(now))
    }
}
