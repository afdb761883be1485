//! The first process in a role's pod.
//!
//! It runs the role as its child, mirrors the child's output to the storage pod, and kills or
//! pauses the child on a launcher's order. It outlives the child, because a StatefulSet would
//! only start it again.

use std::fs;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use sepset_model::Party;
use sepset_trace::folder::at;
use sepset_trace::private;
use sepset_wire::{Credentials, TlsStream};
use serde::Deserialize;
use serde_json::Value;
use signal_hook::consts::SIGCHLD;

use super::mirror::{Connection, Receiver, Scope, Sender, TIMEOUT};
use super::protocol::{Hello, Phase, ProcessOrder, ProcessState, Status, Welcome, storage_name};
use crate::cancel::stop_signals;
use crate::containers::{OUTPUT, PROGRAM, ROLE, subcommand};
use crate::control_files::{NOTICES, ORDERS, Tail};
use crate::role::stored;
use crate::role::unsupervised::SIGNALLED;
use crate::{Cancel, Error, random_id};

/// How long an agent has to reach its next turn, how long any child then has to stop, and how long
/// its last output has to reach the storage pod. Kubernetes cuts them short after 30 s in all.
const DRAIN_GRACE: Duration = Duration::from_secs(15);
const STOP_GRACE: Duration = Duration::from_secs(10);
const SAVE_GRACE: Duration = Duration::from_secs(15);

/// The time between rounds when there is no hurry, and between attempts to connect.
const SLOW: Duration = Duration::from_secs(1);

/// How often a child that fails is started again, if there is no launcher.
const RESTARTS: u32 = 5;

/// Plays the role that the pod has mounted, until the pod is deleted.
///
/// `storage` is the storage pod's address. A launched fleet has an `interval` between rounds.
pub fn play(storage: &str, interval: Option<Duration>) -> Result<(), Error> {
    let mut pod = Pod::new(storage, interval)?;
    while !pod.deleted.is_cancelled() && !pod.is_replaced {
        pod.reap();
        let is_connected = pod.save();
        if pod.follow_orders()? {
            continue;
        }
        let is_busy = is_connected && pod.phase == Phase::Running;
        pod.sleep(interval.filter(|_| is_busy).unwrap_or(SLOW))?;
    }
    pod.leave()?;
    while !pod.deleted.is_cancelled() {
        pod.sleep(SLOW)?;
    }
    Ok(())
}

/// A connection to the storage pod.
struct Link {
    connection: Connection<TlsStream>,
    output: Sender,
    orders: Receiver,
}

struct Pod<'a> {
    party: Party,
    credentials: Credentials,
    /// The storage pod's address, and the name on its certificate.
    storage: (&'a str, String),
    is_launched: bool,
    deleted: Cancel,
    /// A byte arrives at each signal, and so at each exit of a child.
    signals: UnixStream,
    link: Option<Link>,
    /// Since when the storage pod has been out of reach, until that has been logged.
    unreachable_since: Option<Instant>,
    phase: Phase,
    is_replaced: bool,
    /// The orders, and how many of them have been read.
    orders: Option<(Tail, usize)>,
    status: Status,
    /// The status that the storage pod is known to have.
    saved: Option<Status>,
    child: Option<Pid>,
    failures: u32,
}

fn output() -> PathBuf {
    Path::new(OUTPUT).join("state")
}

fn orders() -> PathBuf {
    Path::new(OUTPUT).join("orders")
}

/// The file with the id of this pod's volume. It is written once the volume has been filled.
fn volume_id() -> PathBuf {
    Path::new(OUTPUT).join("volume")
}

impl<'a> Pod<'a> {
    fn new(storage: &'a str, interval: Option<Duration>) -> Result<Self, Error> {
        let deleted = Cancel::on_signals()?;
        let (signals, handler) = UnixStream::pair()?;
        for signal in stop_signals().chain([SIGCHLD]) {
            signal_hook::low_level::pipe::register(signal, handler.try_clone()?)?;
        }
        let role = stored::role(ROLE.as_ref())?;
        Ok(Self {
            party: role.participant.wiring().me,
            credentials: stored::credentials(ROLE.as_ref(), role.participant.name())?,
            storage: (storage, storage_name(&role.settings.run)),
            is_launched: interval.is_some(),
            deleted,
            signals,
            link: None,
            unreachable_since: Some(Instant::now()),
            phase: Phase::Waiting,
            is_replaced: false,
            orders: None,
            status: Status { is_vacant: false, ..Status::read(&output())?.unwrap_or_default() },
            saved: None,
            child: None,
            failures: 0,
        })
    }

    /// Waits for this long, or for a signal.
    fn sleep(&mut self, time: Duration) -> io::Result<()> {
        self.signals.set_read_timeout(Some(time))?;
        let _timed_out = self.signals.read(&mut [0; 64]);
        Ok(())
    }

    /// Brings the storage pod up to date and fetches any orders. Returns whether that worked.
    fn save(&mut self) -> bool {
        let was_connected = self.link.is_some();
        let Err(error) = self.try_to_save() else { return true };
        self.link = None;
        if was_connected {
            self.unreachable_since = Some(Instant::now());
        } else if self.unreachable_since.is_some_and(|since| since.elapsed() > TIMEOUT) {
            tracing::warn!("cannot save to the storage pod at {}: {error}", self.storage.0);
            self.unreachable_since = None;
        }
        false
    }

    fn try_to_save(&mut self) -> io::Result<()> {
        if self.link.is_none() {
            self.link = self.connect()?;
        }
        let Some(Link { connection, output: files, orders }) = &mut self.link else {
            return Ok(());
        };
        let has_changed = self.saved != Some(self.status);
        if has_changed && self.child.is_none() {
            files.recheck();
        }
        let mut round = || {
            files.send(connection)?;
            orders.receive(connection)?;
            connection.receive()
        };
        self.phase = round()?;
        if has_changed {
            self.status.write(&output())?;
            self.phase = round()?;
            self.saved = Some(self.status);
        }
        Ok(())
    }

    /// Connects and fills a new volume, unless this pod is deleted or replaced first.
    fn connect(&mut self) -> io::Result<Option<Link>> {
        let (address, name) = &self.storage;
        let stream = TlsStream::connect(address, name, &self.credentials, TIMEOUT)?;
        let mut connection = Connection::new(stream);
        let known = fs::read_to_string(volume_id()).ok();
        let is_new = known.is_none();
        let hello = Hello { party: self.party, volume: known.map_or_else(random_id, Ok)?, is_new };
        connection.send(&hello)?;
        loop {
            match connection.receive()? {
                Welcome::Phase(Phase::Waiting) if self.deleted.is_cancelled() => return Ok(None),
                Welcome::Phase(Phase::Waiting) => {}
                Welcome::Phase(_) => break,
                Welcome::Replaced => {
                    self.is_replaced = true;
                    return Ok(None);
                }
            }
        }
        if is_new {
            Receiver::open(&mut connection, Scope::all(output()))?.receive(&mut connection)?;
            self.status =
                Status { is_vacant: false, ..Status::read(&output())?.unwrap_or_default() };
            private::replace(&volume_id(), hello.volume.as_bytes())?;
        }
        let orders = Receiver::open(&mut connection, Scope::all(orders()))?;
        let output = Sender::open(&mut connection, Scope::all(output()))?;
        Ok(Some(Link { connection, output, orders }))
    }

    /// Has the child be as the orders and the phase say. Returns whether the status has changed.
    fn follow_orders(&mut self) -> io::Result<bool> {
        if self.phase == Phase::Waiting || self.deleted.is_cancelled() {
            return Ok(false);
        }
        let before = self.status;
        while let Some(line) = self.next_order()? {
            // Any other line is for the child, which reads the same file.
            match ProcessOrder::deserialize(line) {
                Ok(order) => self.carry_out(order)?,
                Err(_) => self.signal(Signal::URG)?,
            }
        }
        if self.phase == Phase::Over && !self.status.has_ended() {
            self.stop_child()?;
            self.status.process = ProcessState::Stopped;
        }
        let is_wanted = matches!(self.status.process, ProcessState::Running | ProcessState::Paused);
        if is_wanted && self.child.is_none() {
            self.start_child()?;
        }
        Ok(self.status != before)
    }

    /// The next line of orders that neither this pod nor an earlier one has seen.
    fn next_order(&mut self) -> io::Result<Option<Value>> {
        if self.is_launched && self.orders.is_none() {
            self.orders = Some((Tail::open(&orders().join(ORDERS))?, 0));
        }
        let Some((tail, read)) = &mut self.orders else { return Ok(None) };
        while let Some(line) = tail.poll() {
            *read += 1;
            if *read > self.status.orders {
                self.status.orders = *read;
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn carry_out(&mut self, order: ProcessOrder) -> io::Result<()> {
        self.status.process = match order {
            ProcessOrder::Kill => self.kill_child().map(|()| ProcessState::Killed)?,
            ProcessOrder::Restart => ProcessState::Running,
            ProcessOrder::Pause => self.signal(Signal::STOP).map(|()| ProcessState::Paused)?,
            ProcessOrder::Resume => self.signal(Signal::CONT).map(|()| ProcessState::Running)?,
        };
        Ok(())
    }

    fn start_child(&mut self) -> io::Result<()> {
        let mut command = Command::new(PROGRAM);
        command.args([subcommand(self.party), "--role", ROLE, "--out"]).arg(output());
        // An external program starts in its image's working directory.
        command.env("SEPSET_FOLDER", ".");
        if self.is_launched {
            let notices = output().join(NOTICES);
            private::options().append(true).create(true).open(&notices).map_err(at(&notices))?;
            command.env(SIGNALLED, "1").arg("--orders").arg(orders());
        }
        self.child = Some(Pid::from_child(&command.spawn()?));
        if self.status.process == ProcessState::Paused { self.signal(Signal::STOP) } else { Ok(()) }
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(self.child.map_or(Ok(()), |child| kill_process(child, signal))?)
    }

    fn kill_child(&mut self) -> io::Result<()> {
        self.signal(Signal::KILL)?;
        if let Some(child) = self.child.take() {
            rustix::process::waitpid(Some(child), WaitOptions::empty())?;
        }
        Ok(())
    }

    fn stop_child(&mut self) -> io::Result<()> {
        self.signal(Signal::TERM)?;
        self.signal(Signal::CONT)?;
        self.wait_for_child(STOP_GRACE)?;
        self.kill_child()
    }

    /// Lets an agent stop between two turns, so that the next pod's loses nothing.
    fn drain_child(&mut self) -> io::Result<()> {
        if self.party == Party::Coordinator || self.status.process != ProcessState::Running {
            return Ok(());
        }
        self.signal(Signal::USR1)?;
        self.wait_for_child(DRAIN_GRACE)
    }

    fn wait_for_child(&mut self, limit: Duration) -> io::Result<()> {
        let began = Instant::now();
        while self.child.is_some() && self.exit().is_none() && began.elapsed() < limit {
            self.sleep(SLOW)?;
        }
        Ok(())
    }

    /// The child's wait status, if it has just ended. Every orphan in the pod is reaped here too.
    fn exit(&mut self) -> Option<i32> {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if self.child == Some(pid) {
                self.child = None;
                return Some(status.as_raw());
            }
        }
        None
    }

    /// Notes that the child has ended, if it has.
    fn reap(&mut self) {
        let Some(status) = self.exit() else { return };
        if status == 0 || self.is_launched || self.failures == RESTARTS {
            self.status.process = ProcessState::Exited(status);
        } else {
            self.failures += 1;
            std::thread::sleep(SLOW);
        }
    }

    /// Stops the child, and saves its last output for the next pod.
    fn leave(&mut self) -> io::Result<()> {
        self.reap();
        let is_saved = self.saved.is_none_or(|saved| saved == self.status && saved.has_ended());
        self.drain_child()?;
        self.stop_child()?;
        self.status.is_vacant = true;
        let began = Instant::now();
        while !is_saved && !self.is_replaced && !self.save() && began.elapsed() < SAVE_GRACE {
            self.sleep(SLOW)?;
        }
        Ok(())
    }
}
