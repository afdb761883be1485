//! The storage pod, which keeps every role's output on one volume and passes on the launcher's
//! orders.
//!
//! Roles reach it over mutual TLS. The launcher reaches it through `kubectl exec`, which starts
//! [`attach`] beside [`serve`]. The two share nothing but the volume.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sepset_model::Party;
use sepset_trace::folder::{at, output_name, read_versioned};
use sepset_trace::private;
use sepset_wire::{Credentials, TlsServer};
use serde::{Deserialize, Serialize};

use super::mirror::{Connection, Receiver, Scope, Sender, TIMEOUT};
use super::protocol::{Hello, Phase, ProcessState, STATUS, Status, VERSION, Welcome};
use crate::Error;
use crate::cancel::stop_signals;
use crate::containers::{OUTPUT, ROLE, listen_everywhere};

/// The one file in the storage pod's Secret.
pub(super) const CONFIG: &str = "storage.json";

/// How often a pod that waits for the rest of its fleet hears from here.
const WAITING_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
pub(super) struct Config {
    pub format: u32,
    pub agents: Vec<String>,
    /// Whether a launcher says when the fleet starts, and which processes start again.
    pub is_launched: bool,
    pub credentials: Credentials,
}

/// What is on the volume.
struct Storage {
    config: Config,
    root: PathBuf,
}

impl Storage {
    fn open() -> Result<Self, Error> {
        Ok(Self { config: read_versioned(&Path::new(ROLE).join(CONFIG))?, root: OUTPUT.into() })
    }

    /// The roles' output, laid out as in a run folder.
    fn outputs(&self) -> PathBuf {
        self.root.join("run")
    }

    /// The roles' orders, laid out in the same way.
    fn orders(&self) -> PathBuf {
        self.root.join("orders")
    }

    /// Each phase that has begun is marked by a file.
    fn marker(&self, phase: Phase) -> PathBuf {
        self.root.join(format!("{phase:?}").to_lowercase())
    }

    fn phase(&self) -> Phase {
        if self.marker(Phase::Over).exists() {
            Phase::Over
        } else if !self.config.is_launched || self.marker(Phase::Running).exists() {
            Phase::Running
        } else {
            Phase::Waiting
        }
    }

    fn advance(&self, phase: Phase) -> io::Result<()> {
        let marker = self.marker(phase);
        if phase > self.phase() { fs::write(&marker, "").map_err(at(&marker)) } else { Ok(()) }
    }

    /// Ends the run once its coordinator has ended, unless a launcher may start that again.
    fn review(&self, coordinator: &Path) -> io::Result<()> {
        match Status::read(coordinator)?.unwrap_or_default().process {
            ProcessState::Exited(status) if status == 0 || !self.config.is_launched => {
                self.advance(Phase::Over)
            }
            _ => Ok(()),
        }
    }
}

/// Serves the fleet's pods, until a signal ends the process.
pub fn serve() -> Result<(), Error> {
    for signal in stop_signals() {
        // A container's first process ignores any signal for which it has no handler.
        signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into()))?;
    }
    let storage = Storage::open()?;
    let server = &Server {
        tls: TlsServer::new(&storage.config.credentials)?,
        newest: (0..=storage.config.agents.len()).map(|_| Mutex::new(0)).collect(),
        storage,
    };
    let listener = listen_everywhere()?;
    std::thread::scope(|threads| {
        for stream in listener.incoming() {
            let serve = |stream| match server.serve_pod(stream) {
                Err(error) if !is_disconnection(&error) => tracing::warn!("{error}"),
                _ => {}
            };
            std::thread::Builder::new().spawn_scoped(threads, move || stream.map(serve))?;
        }
        Ok(())
    })
}

fn is_disconnection(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof, WouldBlock};
    matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof | WouldBlock)
}

struct Server {
    storage: Storage,
    tls: TlsServer,
    /// For the coordinator and then each agent, the number of its newest connection. Only that
    /// one may touch the role's files, and it holds the lock while it does.
    newest: Vec<Mutex<u64>>,
}

impl Server {
    fn serve_pod(&self, stream: TcpStream) -> io::Result<()> {
        let (storage, agents) = (&self.storage, &self.storage.config.agents);
        let (stream, caller) = self.tls.accept(stream, TIMEOUT)?;
        let connection = &mut Connection::new(stream);
        let hello: Hello = connection.receive()?;
        let index = match hello.party {
            Party::Coordinator => 0,
            Party::Agent(agent) => agent.saturating_add(1),
        };
        if index > agents.len() || !caller.is(hello.party.name(agents)) {
            return Err(io::Error::other("a pod asked for the files of another role"));
        }
        let place = output_name(hello.party, agents);
        let output = storage.outputs().join(&place);
        let lock = || self.newest[index].lock().expect("no holder panics");

        // This is how the launcher learns that the pod has started.
        if Status::read(&output)?.is_none() {
            Status::default().write(&output)?;
        }
        while storage.phase() == Phase::Waiting {
            connection.send(&Welcome::Phase(Phase::Waiting))?;
            connection.flush()?;
            std::thread::sleep(WAITING_INTERVAL);
        }
        let mut newest = lock();
        if !self.take_over(index, &hello, &mut newest)? {
            connection.send(&Welcome::Replaced)?;
            return connection.flush();
        }
        let number = *newest;
        connection.send(&Welcome::Phase(storage.phase()))?;
        if hello.is_new {
            Sender::open(connection, Scope::all(&output))?.send(connection)?;
        }
        let mut orders = Sender::open(connection, Scope::all(storage.orders().join(&place)))?;
        let files = Receiver::open(connection, Scope::all(&output))?;
        drop(newest);

        loop {
            connection.wait()?;
            let newest = lock();
            if *newest != number {
                return Ok(());
            }
            let touched = files.receive(connection)?;
            if hello.party == Party::Coordinator && touched.contains(Path::new(STATUS)) {
                storage.review(&output)?;
            }
            orders.send(connection)?;
            connection.send(&storage.phase())?;
        }
    }

    /// Makes this the role's newest connection, unless its pod has been replaced. A pod that was
    /// deleted by force, or is on a node that was cut off, may outlive the start of the next.
    fn take_over(&self, index: usize, hello: &Hello, newest: &mut u64) -> io::Result<bool> {
        let record = self.storage.root.join(format!("volume-{index}"));
        if !hello.is_new && fs::read_to_string(&record).is_ok_and(|last| last != hello.volume) {
            return Ok(false);
        }
        private::replace(&record, hello.volume.as_bytes())?;
        *newest += 1;
        Ok(true)
    }
}

/// Serves a launcher on standard input and output, until it closes them.
pub fn attach() -> Result<(), Error> {
    let storage = Storage::open()?;
    // Rust's own standard output would write at every newline.
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    match serve_launcher(&storage, &mut Connection::new(Stdio(output))) {
        Err(error) if !is_disconnection(&error) => Err(error.into()),
        _ => Ok(()),
    }
}

fn serve_launcher(storage: &Storage, connection: &mut Connection<Stdio>) -> io::Result<()> {
    let phase = storage.phase();
    connection.send(&(VERSION, env!("CARGO_PKG_VERSION"), phase))?;
    if phase == Phase::Waiting {
        Receiver::open(connection, Scope::outputs(storage.outputs()))?.receive(connection)?;
    }
    let mut outputs = Sender::open(connection, Scope::outputs(storage.outputs()))?;
    let orders = Receiver::open(connection, Scope::outputs(storage.orders()))?;
    loop {
        orders.receive(connection)?;
        storage.advance(connection.receive()?)?;
        outputs.send(connection)?;
        connection.send(&storage.phase())?;
    }
}

/// Standard input, and this file for output.
struct Stdio(File);

impl Read for Stdio {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(into)
    }
}

impl Write for Stdio {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
