//! One run or sweep, made through the command, the Rust library or the Python package.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use sepset::{BackEnd, Input, Registry, Run, Status, Sweep};
use serde_json::{Map, Value, json};

use crate::measure::{Bench, output, seconds};

/// A run, or a sweep if it has `runs`. By default it is simulated and unrecorded.
#[derive(Default)]
pub struct Call {
    pub file: PathBuf,
    /// Keys to override. Options such as `--top` and `--sealed` are short for these.
    pub set: Map<String, Value>,
    pub loss: Option<f64>,
    pub outage: Option<f64>,
    pub on: BackEnd,
    pub is_recorded: bool,
    pub replay: Option<PathBuf>,
    pub runs: Option<usize>,
}

impl Call {
    pub fn new(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set.insert(key.into(), value.into());
        self
    }

    pub fn recorded(self) -> Self {
        Self { is_recorded: true, ..self }
    }

    /// Python records every local run, so the others do too.
    pub fn local(self) -> Self {
        Self { on: BackEnd::Local, ..self.recorded() }
    }

    fn out(&self, bench: &Bench) -> Option<PathBuf> {
        self.is_recorded.then(|| bench.new_path())
    }

    /// The seconds that the whole command takes.
    pub fn by_command(&self, bench: &Bench) -> Result<f64> {
        let mut command = match self.runs {
            Some(runs) => bench.sepset("sweep", &self.file, &format!("--runs {runs}")),
            None => bench.sepset("run", &self.file, &format!("--on {}", self.on.name())),
        };
        command.args(self.set.iter().map(|(key, value)| format!("--set={key}={value}")));
        command.args(self.loss.map(|chance| format!("--loss={chance}")));
        command.args(self.outage.map(|chance| format!("--outage={chance}")));
        if let Some(folder) = &self.replay {
            command.arg("--replay").arg(folder);
        }
        match self.out(bench) {
            Some(folder) => command.arg("--out").arg(folder),
            None => command.arg("--no-record"),
        };
        seconds(|| output(command))
    }

    /// The seconds that this process takes to read the scenario and make the call.
    pub fn by_rust(&self, bench: &Bench) -> Result<f64> {
        let input = Input { loss: self.loss, outage: self.outage, ..Input::file(&self.file) };
        let input = self.set.iter().fold(input, |input, (key, to)| input.set(key, to.clone()));
        let (registry, out) = (Registry::built_in(), self.out(bench));
        if let Some(runs) = self.runs {
            let sweep = out.iter().fold(Sweep::new(input, &registry).runs(runs), Sweep::record);
            return seconds(|| Ok(sweep.run()?));
        }
        seconds(|| {
            let mut run = out.iter().fold(Run::new(&input.read(&registry)?), Run::record);
            if self.on == BackEnd::Local {
                run = run.on(self.on).worker(env!("CARGO_BIN_EXE_sepset"));
            }
            if let Some(folder) = &self.replay {
                run = run.replay(folder, &[]);
            }
            let status = run.run()?.status;
            let is_answered =
                matches!(status, Status::Optimal | Status::Bounded | Status::Finished);
            ensure!(is_answered, "the run of {} is {status}", self.file.display());
            Ok(())
        })
    }

    /// The seconds that the call takes in Python, which has no replay.
    pub fn by_python(&self, bench: &Bench, python: &mut Python) -> Result<Option<f64>> {
        if self.replay.is_some() {
            return Ok(None);
        }
        let mut arguments = json!({
            "scenario": self.file,
            "set": self.set,
            "loss": self.loss,
            "outage": self.outage,
            "out": self.out(bench),
        });
        match self.runs {
            Some(runs) => arguments["runs"] = runs.into(),
            None => arguments["on"] = self.on.name().into(),
        }
        writeln!(python.child.stdin.as_ref().context("Python has no input")?, "{arguments}")?;
        python.answer()?.with_context(|| format!("Python failed on {arguments}")).map(Some)
    }
}

/// An interpreter that runs `calls.py`.
pub struct Python {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Python {
    /// The interpreter and the seconds that its import took, if the package is installed.
    pub fn start() -> Result<Option<(Self, f64)>> {
        let mut command = Command::new("python3");
        command.args(["-c", include_str!("calls.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            child => child?,
        };
        let answers = BufReader::new(child.stdout.take().context("Python has no output")?);
        let mut python = Self { child, answers };
        Ok(python.answer()?.map(|import| (python, import)))
    }

    /// The next time that it prints, unless it has ended.
    fn answer(&mut self) -> Result<Option<f64>> {
        Ok((&mut self.answers).lines().next().transpose()?.map(|line| line.parse()).transpose()?)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        _ = self.child.wait();
    }
}
