//! Runs the built command in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Long enough for the busiest machine. A test that waits this long has found a hang.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A scratch folder, which is the working directory of the commands run in it.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies in a file from `examples/`.
    pub fn example(&self, name: &str) {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
        std::fs::copy(examples.join(name), self.path(name)).unwrap();
    }

    /// `sepset` with these words, to which more can be added.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sepset"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Starts `sepset` with these words.
    pub fn start(&self, words: &str) -> Running {
        Running::new(self.command(words))
    }

    /// Runs `sepset` with these words to its end.
    pub fn sepset(&self, words: &str) -> Ran {
        self.start(words).finish()
    }
}

/// A command that has been started. It is killed if the test ends first.
pub struct Running {
    pub child: Child,
    /// Files, unlike pipes, never fill up and block the command.
    logs: TempDir,
}

impl Running {
    pub fn new(mut command: Command) -> Self {
        let logs = tempfile::tempdir().unwrap();
        let log = |name| std::fs::File::create(logs.path().join(name)).unwrap();
        let child =
            command.stdin(Stdio::null()).stdout(log("out")).stderr(log("err")).spawn().unwrap();
        Self { child, logs }
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.log("err")).into()
    }

    pub fn finish(mut self) -> Ran {
        let status = wait_for("the command to end", || self.child.try_wait().unwrap());
        Ran::from(Output { status, stdout: self.log("out"), stderr: self.log("err") })
    }

    fn log(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.logs.path().join(name)).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("a command that was running had said:\n{}", self.stderr());
        }
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// What it printed, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Polls until `ready` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, ready: impl FnMut() -> Option<T>) -> T {
    wait_within(PATIENCE, what, ready)
}

/// As [`wait_for`], for something that is slow at the best of times.
#[track_caller]
pub fn wait_within<T>(patience: Duration, what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(began.elapsed() < patience, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Five agents in a chain, each with a utility over the two variables that it shares.
/// The middle one is the root. Every agent also holds a private variable, `secret_` and its name.
pub fn chain() -> String {
    let agent = |i: usize| {
        let (left, right, secret) =
            (format!("x{i}"), format!("x{}", i + 1), format!("secret_a{i}"));
        let table: Vec<_> = (0..8).map(|cell| (cell * (2 * i + 3)) % 7).collect();
        let subnet = serde_json::json!({
            "design": {&left: ["lo", "hi"], &right: ["lo", "hi"], &secret: ["no", "yes"]},
            "utilities": {"gain": {"parents": [left, right, secret], "table": table}},
        });
        (format!("a{i}"), subnet)
    };
    let agents: serde_json::Map<_, _> = (0..5).map(agent).collect();
    let links: Vec<_> = (0..4).map(|i| [format!("a{i}"), format!("a{}", i + 1)]).collect();
    serde_json::json!({"kind": "design", "agents": agents, "links": links}).to_string()
}

/// The optimum of [`chain`], by brute force.
pub fn chain_optimum() -> f64 {
    let gain = |i: usize, pair: usize| {
        (0..2).map(|secret| ((2 * pair + secret) * (2 * i + 3)) % 7).max().unwrap()
    };
    let total = |bits: usize| (0..5).map(|i| gain(i, bits >> (4 - i) & 3)).sum::<usize>();
    (0..64).map(total).max().unwrap() as f64
}

/// The fleet of a scenario's seed 0.
pub fn fleet(scenario: &str) -> sepset_scenario::Fleet {
    let registry = sepset::Registry::built_in();
    sepset_scenario::Scenario::parse(scenario, &registry).unwrap().fleet(0).unwrap()
}
