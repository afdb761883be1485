//! The worker's side of the local back end.

use std::io::{self, ErrorKind};

use sepset_link::actor::Ending;
use sepset_scenario::Kinds;

use super::control_channel::ControlChannel;
use super::fork_server;
use crate::Error;
use crate::error::Context;
use crate::role;

/// Plays whichever role the launcher gives this process.
///
/// With `forks`, the process is the fork server. Each of its forks then plays a role and returns
/// from here, and the server itself returns `None`.
pub fn serve(forks: Option<usize>, kinds: &Kinds) -> Result<Option<Ending>, Error> {
    #[cfg(target_os = "linux")]
    schedule_as_batch();
    if let Some(count) = forks
        && !fork_server::fork(count)?
    {
        return Ok(None);
    }
    let channel = ControlChannel::from_stdin()?;
    let (config, listener) = match channel.receive_config() {
        // The launcher has given up, and says why itself.
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Some(Ending::Stopped)),
        received => received.context("no launcher gave this process a role")?,
    };
    #[cfg(target_os = "linux")]
    tie_to_launcher(config.role.participant.name())?;
    Ok(Some(role::play(
        config,
        listener.map(Into::into),
        channel.orders(),
        channel.notice_sink(),
        kinds,
    )))
}

#[cfg(target_os = "linux")]
fn tie_to_launcher(name: &str) -> io::Result<()> {
    // Unlike the end of the orders, this reaches a process that is paused.
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    // Forks have one command line, so this is how `ps` and `top` tell them apart.
    Ok(rustix::thread::set_name(&std::ffi::CString::new(name.escape_debug().to_string())?)?)
}

/// Lets a process finish its sending before those that it woke run. With more processes than
/// cores, that makes a tenth more steps a second. Its share of the processor is unchanged.
///
/// Any policy but the system's default is the user's choice, and stays.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn schedule_as_batch() {
    // SAFETY: the parameters are plain integers, and the calls only read them. If one fails, the
    // policy stays as it is.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}
