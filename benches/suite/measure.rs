//! Running and timing commands.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// A scratch folder to run commands in.
pub struct Bench {
    folder: TempDir,
    paths_given: Cell<usize>,
    /// Problems that the user named.
    pub files: Vec<PathBuf>,
}

impl Bench {
    pub fn new(files: Vec<PathBuf>) -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, paths_given: Cell::new(0), files })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text)?;
        Ok(path)
    }

    /// A path at which nothing lies yet.
    pub fn new_path(&self) -> PathBuf {
        self.paths_given.update(|count| count + 1);
        self.folder.path().join(format!("out{}", self.paths_given.get()))
    }

    /// `sepset VERB FILE`, followed by `options`.
    pub fn sepset(&self, verb: &str, file: &Path, options: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sepset"));
        command
            .arg(verb)
            .arg(file)
            .args(options.split_whitespace())
            .current_dir(self.folder.path());
        command
    }
}

/// What a command prints. It must succeed.
pub fn output(mut command: Command) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

/// The wall seconds that `work` takes.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed().as_secs_f64())
}

/// The median of each rival's figure. They take turns, so that all meet the same noise.
pub fn medians<const N: usize>(
    rounds: usize,
    rivals: [&dyn Fn() -> Result<f64>; N],
) -> Result<[f64; N]> {
    let mut figures = [const { vec![] }; N];
    for _ in 0..rounds {
        for (rival, figures) in rivals.iter().zip(&mut figures) {
            figures.push(rival()?);
        }
    }
    Ok(figures.map(median))
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// One of the sizes that Linux lists for a process, in MB.
pub fn megabytes(process: u32, file: &str, key: &str) -> Result<f64> {
    let text = std::fs::read_to_string(format!("/proc/{process}/{file}"))?;
    let size = text.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
    Ok(size.with_context(|| format!("{file} has no {key}"))?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

/// The most memory that a command is seen to hold, in MB.
pub fn peak_memory(mut command: Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        peak = megabytes(child.id(), "status", "VmHWM:").ok().or(peak);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    peak.context("the kernel reports no peak")
}

/// Prints a row of a Markdown table.
pub fn row(cells: &[&dyn std::fmt::Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// Prints the head of a Markdown table.
pub fn head(titles: &[&str]) {
    println!("| {} |\n|{}", titles.join(" | "), " --- |".repeat(titles.len()));
}
