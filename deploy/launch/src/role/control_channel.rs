//! A process's tie to its launcher: orders on standard input and notices on standard output, one
//! line of JSON each. The end of the input tells it to stop.

use std::io::{
    BufRead, BufReader, IoSlice, IoSliceMut, Read, Write, {self},
};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use futures_util::{StreamExt, stream};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use sepset_link::actor::{Notice, Order};
use sepset_wire::Orders;
use serde::Serialize;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::ProcessConfig;

/// A value as one line of a control channel.
pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("orders and notices are JSON");
    line.push(b'\n');
    line
}

/// The command for a process that is to be briefed over `socket`.
pub fn command(program: &Path, socket: UnixStream) -> Command {
    let mut command = Command::new(program);
    // Ctrl-C reaches the launcher alone, which stops the fleet in good order.
    command.arg("launched").stdin(OwnedFd::from(socket)).process_group(0);
    command
}

/// Sends a number, and lends a descriptor with it.
pub fn pass(socket: impl AsFd, number: u64, lent: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if lent.is_some() {
        ancillary.push(SendAncillaryMessage::ScmRights(lent.as_slice()));
    }
    let bytes = number.to_ne_bytes();
    let bytes = [IoSlice::new(&bytes)];
    retry_on_intr(|| rustix::net::sendmsg(&socket, &bytes, &mut ancillary, SendFlags::empty()))?;
    Ok(())
}

/// Takes what [`pass`] sent.
pub fn take(socket: impl AsFd) -> io::Result<(u64, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut ancillary, mut bytes) = (RecvAncillaryBuffer::new(&mut space), [0; 8]);
    let into = &mut [IoSliceMut::new(&mut bytes)];
    let received =
        retry_on_intr(|| rustix::net::recvmsg(&socket, into, &mut ancillary, RecvFlags::WAITALL))?;
    if received.bytes < bytes.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let lent = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    lent.iter().try_for_each(|fd| rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC))?;
    Ok((u64::from_ne_bytes(bytes), lent))
}

/// Briefs a local process.
///
/// The launcher binds the listener and lends it, so every address is known before any process
/// starts, and stays the same across restarts. A key never touches the disk.
pub fn brief(
    mut socket: &UnixStream,
    config: &ProcessConfig,
    listener: Option<&TcpListener>,
) -> io::Result<()> {
    let text = line(config);
    pass(socket, text.len() as u64, listener.map(AsFd::as_fd))?;
    socket.write_all(&text)
}

/// Takes what [`brief`] sent.
pub fn config() -> io::Result<(ProcessConfig, Option<TcpListener>)> {
    let (length, listener) = take(io::stdin())?;
    let mut text = vec![0; length as usize];
    Input(RecvFlags::empty()).read_exact(&mut text)?;
    let config: ProcessConfig = serde_json::from_slice(&text)?;
    #[cfg(target_os = "linux")]
    {
        // Unlike the end of the input, this reaches a process that is paused.
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // Forks have one command line, so this is how `ps` and `top` tell them apart.
        let name = config.role.post.name().escape_debug().to_string();
        rustix::thread::set_name(&std::ffi::CString::new(name)?)?;
    }
    Ok((config, listener.map(TcpListener::from)))
}

/// Standard input, unbuffered. It cannot be made non-blocking, as standard output would be too.
struct Input(RecvFlags);

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(rustix::stdio::stdin(), into, self.0)?.0)
    }
}

/// The launcher's orders, until it closes the control channel.
///
/// They are read without a thread, as a second one makes allocations and system calls dearer.
#[allow(unsafe_code)]
pub fn orders() -> Orders {
    let open = async {
        // SAFETY: standard input is never closed or replaced from here on.
        let socket = unsafe { AsyncFd::register_with_interest(io::stdin(), Interest::READABLE) };
        let lines = BufReader::with_capacity(256, Input(RecvFlags::DONTWAIT));
        stream::unfold((socket, lines), |(socket, mut lines)| async {
            let mut line = vec![];
            let read = |_: &_| lines.read_until(b'\n', &mut line);
            socket.as_ref().ok()?.async_io(Interest::READABLE, read).await.ok()?;
            Some((serde_json::from_slice::<Order>(&line).ok()?, (socket, lines)))
        })
    };
    stream::once(open).flatten().boxed()
}

/// Tells the launcher something. One that has gone has closed the orders too, so that is no error.
pub fn notify(notice: &Notice) -> io::Result<()> {
    let _ = io::stdout().write_all(&line(notice));
    Ok(())
}
