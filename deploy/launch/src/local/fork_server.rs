//! Starting a fleet's processes as forks of one new process, which knows nothing of the scenario.
//!
//! Forks load nothing, and they have their code at the same random address. That makes a fleet
//! with more processes than cores about half as fast again, most likely because what the processor
//! has learned of its branches in one agent holds in the next.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use rustix::process::{Pid, setpgid};

use super::child::Child;
use super::control_channel;
use crate::Worker;

/// Adopting orphans is a setting of the whole process, so its launchers take turns.
static ADOPTING: Mutex<()> = Mutex::new(());

/// Up to `count` children of this process, each with its control channel, that wait for a role.
///
/// The fork server exits at once, and leaves its forks to the launcher.
pub(super) fn start(worker: &Worker, count: usize) -> io::Result<Vec<(Child, UnixStream)>> {
    let _turn = ADOPTING.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(before) = adopt_orphans(true) else { return Ok(vec![]) };
    let forks = collect_forks(worker, count);
    adopt_orphans(before);
    forks
}

fn collect_forks(worker: &Worker, count: usize) -> io::Result<Vec<(Child, UnixStream)>> {
    let (socket, far) = UnixStream::pair()?;
    let server =
        control_channel::command(worker, far).args(["--forks", &count.to_string()]).spawn()?;
    let forks = std::iter::from_fn(|| {
        let (id, channel) = control_channel::receive_fd(&socket).ok()?;
        let channel = channel?.into();
        Some((Child(Pid::from_raw(id as i32)?), channel))
    });
    let forks = forks.collect();
    drop(socket);
    match Child::from(server).wait()? {
        status if status.success() => Ok(forks),
        status => Err(io::Error::other(status.to_string())),
    }
}

/// Returns the setting as it was, unless the system has none.
#[cfg(target_os = "linux")]
fn adopt_orphans(adopt: bool) -> Option<bool> {
    let before = rustix::process::child_subreaper().ok()?.is_some();
    rustix::process::set_child_subreaper(adopt.then(rustix::process::getpid)).ok()?;
    Some(before)
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_: bool) -> Option<bool> {
    None
}

/// Plays the fork server. It returns true in each fork, whose standard input is then its control channel.
#[allow(unsafe_code)]
pub(super) fn fork(count: usize) -> io::Result<bool> {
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
                setpgid(None, None)?;
                return Ok(true);
            }
            id if control_channel::send_fd(io::stdin(), id as u64, Some(near.as_fd())).is_err() => {
                break;
            }
            _ => {}
        }
    }
    Ok(false)
}
