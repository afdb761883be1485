//! Starting a foreign program, reaching it, and seeing that it does not outlive its owner.

use std::collections::BTreeMap;
use std::fmt::{
    Display, {self},
};
use std::fs::Permissions;
use std::io::{
    ErrorKind, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{
    RecvTimeoutError, {self},
};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};

/// How long a program has to exit once it is asked to, or has closed its connection.
const GRACE: Duration = Duration::from_secs(2);

/// How often a program is looked at while it starts or exits.
const POLL: Duration = Duration::from_millis(2);

/// Leads the program's process group, and kills it when its standard input closes.
///
/// The kernel closes that however the owner dies. A parent-death signal would reach only the
/// first process, and so miss the interpreter behind a wrapper such as `uv run`.
const WATCHDOG: &str = r#"trap '' TERM HUP; read _; rm -rf -- "$1"; kill -s KILL 0"#;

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
    /// A process that is ready for a new life.
    pub fn process(&self) -> Result<Process, String> {
        let mut idle = self.idle.lock().expect("no panic holds it").pop();
        idle.take_if(|process| process.group.exit(Duration::ZERO).is_none())
            .map_or_else(|| Process::start(self), Ok)
    }

    /// Keeps a process for the next life.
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
    pub group: Group,
    /// Dropped last, so that the runtime ends on the attendant's thread, where it may block.
    _attendant: mpsc::Sender<()>,
}

impl Process {
    fn start(program: &Program) -> Result<Self, String> {
        let unable = |error: io::Error| format!("cannot be started: {error}");
        // Only this user can enter it, and it is removed once the connection is made.
        let mut private = tempfile::Builder::new();
        let private =
            private.prefix("sepset-").permissions(Permissions::from_mode(0o700)).tempdir();
        let private = private.map_err(unable)?;
        let address = format!("unix:{}", private.path().join("socket").display());
        // In a container or on another machine, the scenario's folder is not where it was.
        let folder = std::env::var_os("SEPSET_FOLDER").map_or(program.folder.clone(), Into::into);
        let folder = Path::new(".").join(folder);
        let mut group = Group::spawn(&program.command, &folder, &address, private.path())
            .map_err(|error| format!("cannot be started in {}: {error}", folder.display()))?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Arc::new(runtime.map_err(unable)?);
        let endpoint = Endpoint::from_shared(address).map_err(|error| error.to_string())?;
        let began = Instant::now();
        let channel = loop {
            if let Ok(channel) = runtime.block_on(endpoint.connect()) {
                break channel;
            }
            if let Some(status) = group.exit(POLL) {
                return Err(format!("ended before it served at SEPSET_ADDRESS ({status})"));
            }
            if began.elapsed() > program.startup {
                let startup = program.startup;
                return Err(format!(
                    "did not serve at SEPSET_ADDRESS within `startup`, {startup:?}"
                ));
            }
        };
        let attendant = attend(runtime.clone()).map_err(unable)?;
        Ok(Self { channel, runtime, group, _attendant: attendant })
    }
}

/// Answers the server's pings between calls, as it would hang up on a fleet that is held.
fn attend(runtime: Arc<Runtime>) -> io::Result<mpsc::Sender<()>> {
    let (sender, dropped) = mpsc::channel();
    thread::Builder::new().name("attendant".into()).spawn(move || {
        while dropped.recv_timeout(Duration::from_secs(2)) == Err(RecvTimeoutError::Timeout) {
            runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
    })?;
    Ok(sender)
}

/// A program with all that it starts. Dropping it ends them.
pub struct Group {
    program: Child,
    /// It is reaped last, so that the group's id stays its own. An image may have no shell, but a
    /// container's processes all end with its first.
    watchdog: Option<Child>,
}

impl Group {
    fn spawn(words: &[String], folder: &Path, address: &str, private: &Path) -> io::Result<Self> {
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "sepset-watchdog"])
            .arg(private)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        let mut watchdog = match watchdog {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            started => Some(started?),
        };
        let mut command = Command::new(&words[0]);
        // Standard input and output are the owner's tie to its launcher, or the user's result.
        command.args(&words[1..]).stdin(Stdio::null()).stdout(io::stderr());
        command.env("SEPSET_ADDRESS", address);
        command.process_group(watchdog.as_ref().map_or(0, |leader| leader.id() as i32));
        command.current_dir(folder);
        match command.spawn() {
            Ok(program) => Ok(Self { program, watchdog }),
            Err(error) => {
                watchdog.as_mut().map(Child::wait).transpose()?;
                Err(error)
            }
        }
    }

    /// How the program ended, if it has after at most this long.
    fn exit(&mut self, wait: Duration) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            match self.program.try_wait() {
                Ok(None) if began.elapsed() < wait => thread::sleep(POLL),
                ended => return ended.ok().flatten(),
            }
        }
    }

    /// How the program ended, if that is why its connection has closed.
    pub fn post_mortem(&mut self) -> Option<ExitStatus> {
        self.exit(GRACE)
    }

    fn signal(&mut self, signal: Signal) {
        let running = self.exit(Duration::ZERO).is_none().then_some(&self.program);
        if let Some(leader) = self.watchdog.as_ref().or(running) {
            let _ = kill_process_group(Pid::from_child(leader), signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
        self.exit(GRACE);
        self.signal(Signal::KILL);
        for child in [&mut self.program].into_iter().chain(&mut self.watchdog) {
            // A program may have left its group.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
