//! Starting a fleet's processes as forks of one new process, which knows nothing of the scenario.
//!
//! Forks load nothing, and they have their code at the same random address. That makes a fleet
//! with more processes than cores about half as fast again, most likely because what the processor
//! has learned of its branches in one agent holds in the next.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::process::{Pid, setpgid};

use super::child::Child;
use crate::role::control_channel;

/// Up to `count` children of this process, each with its control channel, that wait to be briefed.
///
/// The fork server exits at once, and leaves its forks to the launcher.
pub fn start(program: &Path, count: usize) -> io::Result<Vec<(Child, UnixStream)>> {
    if !adopt_orphans(true) {
        return Ok(vec![]);
    }
    let (socket, far) = UnixStream::pair()?;
    let fork_server = control_channel::command(program, far)
        .args(["--forks", &count.to_string()])
        .stdout(io::stderr())
        .spawn()?;
    let forks = std::iter::from_fn(|| {
        let (id, control_channel) = control_channel::take(&socket).ok()?;
        let control_channel = control_channel?.into();
        Some((Child(Pid::from_raw(id as i32)?), control_channel))
    });
    let forks = forks.collect();
    drop(socket);
    Child::from(fork_server).wait()?;
    adopt_orphans(false);
    Ok(forks)
}

/// Says whether the system can.
#[cfg(target_os = "linux")]
fn adopt_orphans(adopt: bool) -> bool {
    rustix::process::set_child_subreaper(adopt.then(rustix::process::getpid)).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_: bool) -> bool {
    false
}

/// Plays the fork server. It returns true in each fork, whose standard streams are then its control channel.
#[allow(unsafe_code)]
pub fn fork(count: usize) -> io::Result<bool> {
    // A program with kinds of its own may have started threads, which a fork would lack.
    if !std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1) {
        return Ok(false);
    }
    for _ in 0..count {
        // Whatever fails here, the launcher starts the rest itself, or says why it cannot.
        let Ok((near, far)) = UnixStream::pair() else { break };
        // SAFETY: this is the only thread, so no lock is held and no state is half changed.
        match unsafe { libc::fork() } {
            -1 => break,
            0 => {
                rustix::stdio::dup2_stdin(&far)?;
                rustix::stdio::dup2_stdout(&far)?;
                setpgid(None, None)?;
                return Ok(true);
            }
            id if control_channel::pass(io::stdin(), id as u64, Some(near.as_fd())).is_err() => {
                break;
            }
            _ => {}
        }
    }
    Ok(false)
}
