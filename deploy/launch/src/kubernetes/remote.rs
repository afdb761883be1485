//! A fleet in a cluster, as its launcher or `gather` sees it from outside.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use sepset_link::actor::{Ending, Notice};
use sepset_model::{Failure, Party};
use sepset_trace::folder::{output_name, remove};
use tokio::sync::mpsc::UnboundedSender;

use super::kubectl::complaint;
use super::mirror::{Connection, Receiver, Scope, Sender, TIMEOUT};
use super::objects::Objects;
use super::protocol::{Phase, ProcessState, STATUS, Status, VERSION};
use crate::containers::PROGRAM;
use crate::control_files::NOTICES;
use crate::launch::ProcessEvent;
use crate::{Update, WORKER_COMMAND};

/// The time between rounds with the storage pod, and between attempts to reach it.
pub const INTERVAL: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_secs(1);

/// In a run folder, for as long as its fleet has output that is not fetched.
pub const FOLDER: &str = "kubernetes";

/// Copies the fleet's output into a run folder, and its orders out of it.
pub struct Remote {
    pub objects: Objects,
    run: PathBuf,
    roles: BTreeMap<Party, Role>,
    events: UnboundedSender<ProcessEvent>,
    link: Option<Link>,
    exec: Option<Exec>,
    /// How far the fleet is to go, and how far it has.
    pub wanted: Phase,
    pub phase: Phase,
    /// The release in the fleet's image, once it has answered.
    pub release: Option<String>,
    /// When the storage pod last answered, and when it last had anything new.
    pub heard: Instant,
    pub changed: Instant,
    /// When and why the storage pod was last out of reach, unless it has answered since.
    pub failure: Option<(Instant, Failure)>,
}

struct Role {
    /// Its output folder, within the run folder.
    place: PathBuf,
    status: Option<Status>,
    /// How much of its notices has been passed on.
    read: u64,
}

struct Link {
    connection: Connection<UnixStream>,
    outputs: Receiver,
    orders: Sender,
    is_new: bool,
}

/// `kubectl exec`, and the file with its standard error.
struct Exec(Child, File);

impl Drop for Exec {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Remote {
    pub fn new(objects: Objects, run: &Path, events: UnboundedSender<ProcessEvent>) -> Self {
        let agents = &objects.agents;
        let role =
            |party| (party, Role { place: output_name(party, agents), status: None, read: 0 });
        let roles = crate::parties(agents.len()).map(role).collect();
        Self {
            objects,
            run: run.into(),
            roles,
            events,
            link: None,
            exec: None,
            wanted: Phase::Waiting,
            phase: Phase::Waiting,
            release: None,
            heard: Instant::now(),
            changed: Instant::now(),
            failure: None,
        }
    }

    /// The folder with a role's orders.
    pub fn orders(&self, party: Party) -> PathBuf {
        self.run.join(FOLDER).join(&self.roles[&party].place)
    }

    /// What a role's pod has reported, if it has started.
    pub fn status(&self, party: Party) -> Option<Status> {
        self.roles[&party].status
    }

    /// The roles whose status is not `expected`.
    pub fn lagging(&self, expected: impl Fn(Party, Status) -> bool) -> Vec<Party> {
        let lags =
            |&party: &Party| !self.status(party).is_some_and(|status| expected(party, status));
        self.roles.keys().copied().filter(lags).collect()
    }

    /// Has one round with the storage pod, if that can be reached, and passes on what it brought.
    pub fn poll(&mut self) {
        if self.failure.as_ref().is_some_and(|(when, _)| when.elapsed() < RETRY) {
            return;
        }
        let Err(error) = self.round() else {
            (self.heard, self.failure) = (Instant::now(), None);
            return;
        };
        self.link = None;
        let mut stderr = vec![];
        if let Some(Exec(_, file)) = &mut self.exec.take() {
            let _ = file.rewind().and_then(|()| file.read_to_end(&mut stderr));
        }
        let failure = if stderr.is_empty() { error.into() } else { complaint(&stderr) };
        self.failure = Some((Instant::now(), failure));
    }

    fn round(&mut self) -> io::Result<()> {
        let mut link = self.link.take().map_or_else(|| self.connect(), Ok)?;
        link.orders.send(&mut link.connection)?;
        link.connection.send(&self.wanted)?;
        let touched = link.outputs.receive(&mut link.connection)?;
        self.phase = link.connection.receive()?;
        if !touched.is_empty() {
            self.changed = Instant::now();
        }
        // The last connection may have broken with a batch half applied.
        let is_new = std::mem::take(&mut link.is_new);
        for (&party, role) in &mut self.roles {
            let mut later = touched.range(role.place.clone()..);
            if is_new || later.next().is_some_and(|path| path.starts_with(&role.place)) {
                for event in role.take_events(party, &self.run)? {
                    let _ = self.events.send(event);
                }
            }
        }
        self.link = Some(link);
        Ok(())
    }

    fn connect(&mut self) -> io::Result<Link> {
        let ((near, far), stderr) = (UnixStream::pair()?, tempfile::tempfile()?);
        let pod = self.objects.pod(None);
        let words = [
            "exec",
            "--stdin",
            "--container=sepset",
            &pod,
            "--",
            PROGRAM,
            WORKER_COMMAND,
            "attach",
        ];
        let child = (self.objects.kubectl.command(&words))
            .stdin(OwnedFd::from(far.try_clone()?))
            .stdout(OwnedFd::from(far))
            .stderr(stderr.try_clone()?)
            .spawn()?;
        self.exec = Some(Exec(child, stderr));
        near.set_read_timeout(Some(TIMEOUT))?;
        near.set_write_timeout(Some(TIMEOUT))?;
        let mut connection = Connection::new(near);
        let (version, release, phase): (u32, String, Phase) = connection.receive()?;
        let release = self.release.insert(release);
        if version != VERSION {
            return Err(io::Error::other(format!(
                "it runs sepset {release}, which this release cannot talk to"
            )));
        }
        if phase == Phase::Waiting {
            // A run that is resumed goes on from what is here, as does a storage pod that lost its disk.
            Sender::open(&mut connection, Scope::outputs(&self.run))?.send(&mut connection)?;
        }
        let outputs = Receiver::open(&mut connection, Scope::outputs(&self.run))?;
        let orders = Sender::open(&mut connection, Scope::outputs(self.run.join(FOLDER)))?;
        Ok(Link { connection, outputs, orders, is_new: true })
    }

    /// Ends the run, and fetches the last output of every role. Says what is missing otherwise.
    pub fn finish(&mut self) -> Result<(), Failure> {
        self.wanted = Phase::Over;
        self.changed = Instant::now();
        loop {
            self.poll();
            let late = self.lagging(|_, status| status.has_ended() || status.is_vacant);
            if late.is_empty() && self.failure.is_none() {
                return Ok(());
            }
            if self.changed.elapsed() > 2 * TIMEOUT {
                return Err(match &self.failure {
                    Some((_, failure)) => failure.clone().about("cannot reach the storage pod"),
                    None => Failure::new(format_args!(
                        "not all output has come:{}",
                        self.objects.explain(&late)
                    )),
                });
            }
            std::thread::sleep(INTERVAL);
        }
    }

    /// Removes the fleet. Once its output is fetched, a failure to do so costs no result.
    pub fn remove(&mut self, notify: &dyn Fn(Update)) -> io::Result<()> {
        (self.link, self.exec) = (None, None);
        remove_control_files(&self.run, &self.objects.agents)?;
        if let Err(failure) = self.objects.remove() {
            let removal = self.objects.removal();
            notify(Update::Note(format!(
                "some of the fleet is left: {failure}\n  `{removal}` removes it"
            )));
        }
        Ok(())
    }
}

/// Leaves a run folder as any other back end does.
pub fn remove_control_files(run: &Path, agents: &[String]) -> io::Result<()> {
    for party in crate::parties(agents.len()) {
        let output = run.join(output_name(party, agents));
        [STATUS, NOTICES].iter().try_for_each(|name| remove(&output.join(name)))?;
    }
    remove(&run.join(FOLDER))
}

impl Role {
    /// Its new notices, and then its exit if that is news.
    fn take_events(&mut self, party: Party, run: &Path) -> io::Result<Vec<ProcessEvent>> {
        let (output, mut text) = (run.join(&self.place), vec![]);
        if let Ok(mut file) = File::open(output.join(NOTICES)) {
            // It is shorter only if its pod and the storage pod lost their disks together.
            self.read = file.seek(SeekFrom::Start(self.read.min(file.metadata()?.len())))?;
            file.read_to_end(&mut text)?;
        }
        let mut events = vec![];
        for line in text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"))
        {
            self.read += line.len() as u64;
            match serde_json::from_slice(line) {
                // A kill may tear a line. A process that stops with its pod is started by the next.
                Err(_) | Ok(Notice::Ended(Ending::Stopped)) => {}
                Ok(notice) => events.push(ProcessEvent::Notice(party, notice)),
            }
        }
        let before = std::mem::replace(&mut self.status, Status::read(&output)?);
        let has_exited =
            matches!(self.status, Some(Status { process: ProcessState::Exited(_), .. }));
        if has_exited && before != self.status {
            events.push(ProcessEvent::Exit(party));
        }
        Ok(events)
    }
}
