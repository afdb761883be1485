//! The `docker` command, through which the user's own engine, context and permissions apply.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use sepset_model::Failure;

use super::networks::Subnet;
use crate::error::Context;

type Result<T> = std::result::Result<T, Failure>;

/// `docker` with these words. Ctrl-C does not reach it, so that it never leaves a job half done.
pub(crate) fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    detached("docker", words)
}

fn detached(program: &str, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(program);
    command.args(words).stdin(Stdio::null()).process_group(0);
    command
}

/// Runs `docker` to its end, and returns what it printed.
pub(crate) fn run(words: &[&str]) -> Result<String> {
    let output = command(words).output().context("cannot run `docker`")?;
    printed(output).context(format_args!("`docker {}` failed", words[..2].join(" ")))
}

/// Runs `docker` on each of `names`, if there are any.
pub(crate) fn run_on(words: &[&str], names: &str) -> Result<String> {
    match names.split_whitespace().collect::<Vec<_>>() {
        names if names.is_empty() => Ok(String::new()),
        names => run(&[words, &names].concat()),
    }
}

/// What a command printed, or else its complaint.
pub(crate) fn printed(output: Output) -> Result<String> {
    if !output.status.success() {
        return Err(Failure::new(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// What answers to the `docker` command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engine {
    Docker,
    Podman,
}

impl Engine {
    /// Refuses an engine that cannot keep a fleet's containers apart.
    pub fn check_isolation(self) -> Result<()> {
        if self == Self::Podman {
            return Err(Failure::new(
                "this engine is Podman, which gives the host an address on every network, so \
                 agents with no link could reach each other through it\n  \
                 hint: use Docker Engine, or --on local",
            ));
        }
        Ok(())
    }
}

/// Checks that there is an engine, and that this user may use it.
pub(crate) fn reach_engine() -> Result<Engine> {
    let output = match command(["version"]).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let cause = "there is no `docker` command\n  hint: install Docker Engine and Compose";
            return Err(Failure::new(cause).with_source(error));
        }
        output => output.context("cannot run `docker`")?,
    };
    let complaint = match printed(output) {
        // Podman names itself so both as a client and as a server.
        Ok(versions) if versions.contains("Podman Engine") => return Ok(Engine::Podman),
        Ok(_) => return Ok(Engine::Docker),
        Err(complaint) => complaint,
    };
    Err(Failure::new(format_args!(
        "cannot use the Docker engine: {complaint}\n  \
         hint: start the engine, and see that this user is in the `docker` group"
    )))
}

/// The Compose plugin, or else `docker-compose`, with these words.
pub(crate) fn compose(words: &[&str]) -> Result<Command> {
    if run(&["compose", "version"]).is_ok() {
        return Ok(command([&["compose"], words].concat()));
    }
    // It is only looked for, as it takes half a second to tell its version.
    let path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&path).any(|folder| folder.join("docker-compose").is_file()) {
        return Ok(detached("docker-compose", words));
    }
    Err(Failure::new(
        "there is neither `docker compose` nor `docker-compose`\n  hint: install the Compose plugin",
    ))
}

/// The IPv4 subnets of the engine's networks.
pub(crate) fn subnets() -> Result<Vec<Subnet>> {
    let format = "--format={{range .IPAM.Config}}{{.Subnet}} {{end}}";
    let networks = run(&["network", "ls", "--quiet"])?;
    // A network that has been removed meanwhile fails the command, but the rest are still listed.
    let listed = command(["network", "inspect", format]).args(networks.lines()).output()?.stdout;
    let listed = String::from_utf8_lossy(&listed);
    Ok(listed.split_whitespace().filter_map(|subnet| subnet.parse().ok()).collect())
}
