//! Starting a foreign program, connecting to it, and keeping it between runs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};

use crate::printed::{OutputReader, Printed};
use crate::reaper::ProcessTree;

/// How often a program that is starting is tried.
const POLL: Duration = Duration::from_millis(2);

/// The bytes that a program may send ahead.
const WINDOW: u32 = 16 << 20;

/// A command that serves a world or a policy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<String>,
    /// The scenario's folder.
    pub folder: PathBuf,
    /// The scenario's `settings`, as JSON.
    pub settings: String,
    pub startup: Duration,
    pub timeout: Duration,
    #[serde(skip)]
    pub idle: Arc<Idle>,
}

/// Processes whose run is over. A sweep would otherwise spend its time starting interpreters.
pub type Idle = Mutex<Vec<Process>>;

/// The idle processes of a command, which all the scenarios of a sweep share.
pub fn idle(command: &[String], folder: &Path) -> Arc<Idle> {
    type Key = (Vec<String>, PathBuf);
    static KNOWN: Mutex<BTreeMap<Key, Weak<Idle>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().expect("no panic holds it");
    let entry = known.entry((command.into(), folder.into())).or_default();
    let idle = entry.upgrade().unwrap_or_default();
    *entry = Arc::downgrade(&idle);
    idle
}

impl Program {
    /// A process that is ready for a new session, and whose output goes to `printed`.
    pub fn process(&self, printed: &Printed) -> Result<Process, String> {
        let idle = self.idle.lock().expect("no panic holds it").pop();
        if let Some(mut process) = idle
            && process.tree.exit_status(Duration::ZERO).is_none()
        {
            process.output.redirect(printed);
            return Ok(process);
        }
        Process::start(self, printed)
    }

    /// Keeps a process for the next session.
    pub fn keep(&self, process: Process) {
        self.idle.lock().expect("no panic holds it").push(process);
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.command.join(" ").escape_debug())
    }
}

/// A running program, and the connection to it.
pub struct Process {
    pub channel: Channel,
    /// The caller's own thread drives the connection, which saves two thread switches a call.
    pub runtime: Arc<Runtime>,
    pub tree: ProcessTree,
    /// Dropped after the tree, so that it has the program's last words.
    pub output: OutputReader,
    /// Dropped last, so that the runtime ends on the keep-alive thread, where it may block.
    _keep_alive: mpsc::Sender<()>,
}

impl Process {
    fn start(program: &Program, printed: &Printed) -> Result<Self, String> {
        let unable = |error: io::Error| format!("cannot be started: {error}");
        // It is removed once the connection is made.
        let socket_folder = socket_folder().map_err(unable)?;
        let socket = socket_folder.path().join("socket");
        let address = format!("unix:{}", socket.display());
        // In a container or on another machine, the scenario's folder is not where it was.
        let folder = std::env::var_os("SEPSET_FOLDER").map_or(program.folder.clone(), Into::into);
        let folder = Path::new(".").join(folder);
        let mut command = Command::new(&program.command[0]);
        command.args(&program.command[1..]).current_dir(&folder).env("SEPSET_ADDRESS", &address);
        let (output, pipe) = OutputReader::start(printed).map_err(unable)?;
        command.stdin(Stdio::null()).stdout(pipe.try_clone().map_err(unable)?).stderr(pipe);
        // Python would hold back what it prints to a pipe.
        command.env("PYTHONUNBUFFERED", "1");
        let mut tree = ProcessTree::spawn(command, &socket)
            .map_err(|error| format!("cannot be started in {}: {error}", folder.display()))?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Arc::new(runtime.map_err(unable)?);
        let endpoint = Endpoint::from_shared(address).map_err(|error| error.to_string())?;
        // A step's images then come without a wait for more credit.
        let endpoint =
            endpoint.initial_stream_window_size(WINDOW).initial_connection_window_size(WINDOW);
        let began = Instant::now();
        let channel = loop {
            if let Ok(channel) = runtime.block_on(endpoint.connect()) {
                break channel;
            }
            if let Some(status) = tree.exit_status(POLL) {
                return Err(format!("ended before it served at SEPSET_ADDRESS ({status})"));
            }
            if began.elapsed() > program.startup {
                let startup = program.startup;
                return Err(format!(
                    "did not serve at SEPSET_ADDRESS within `startup`, {startup:?}"
                ));
            }
        };
        let keep_alive = answer_pings(runtime.clone()).map_err(unable)?;
        Ok(Self { channel, runtime, tree, output, _keep_alive: keep_alive })
    }
}

/// Answers the server's pings between calls, as it would hang up on a fleet that is held.
fn answer_pings(runtime: Arc<Runtime>) -> io::Result<mpsc::Sender<()>> {
    let (sender, dropped) = mpsc::channel();
    thread::Builder::new().name("keep-alive".into()).spawn(move || {
        while dropped.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
    })?;
    Ok(sender)
}

/// A new folder that only this user can enter.
///
/// A socket's path has at most 103 bytes on some systems, and gRPC libraries disagree on how an
/// address escapes it. So `TMPDIR` is used only if it is short and needs no escapes.
fn socket_folder() -> io::Result<TempDir> {
    let preferred = std::env::temp_dir();
    let bytes = preferred.as_os_str().as_encoded_bytes();
    let is_plain = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte));
    let suits = preferred.is_absolute() && is_plain && bytes.len() <= 80 && preferred.is_dir();
    let mut builder = tempfile::Builder::new();
    builder.prefix("sepset-").permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(if suits { &preferred } else { Path::new("/tmp") })
}
