//! The socket between a launcher and one local process.
//!
//! The process is first sent its [`ProcessConfig`]. After that, orders go one way and notices the
//! other, a line of JSON each, and the end of the orders tells the process to stop.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use sepset_link::actor::Order;
use sepset_wire::Orders;
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::role::{NoticeSink, ProcessConfig};
use crate::{Worker, json_line};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The first line on the channel.
#[derive(Serialize, Deserialize)]
struct Greeting {
    release: String,
}

/// The command for a worker that finds `socket` as its standard input.
pub(super) fn command(worker: &Worker, socket: UnixStream) -> Command {
    let mut command = worker.command();
    // What a world or a policy prints belongs with the logs, and never with the result.
    command.stdin(OwnedFd::from(socket)).stdout(io::stderr());
    // Ctrl-C reaches the launcher alone, which stops the fleet in good order.
    command.process_group(0);
    command
}

/// Sends a number, and a descriptor with it.
pub(super) fn send_fd(socket: impl AsFd, number: u64, fd: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if fd.is_some() {
        ancillary.push(SendAncillaryMessage::ScmRights(fd.as_slice()));
    }
    let bytes = number.to_ne_bytes();
    let bytes = [IoSlice::new(&bytes)];
    retry_on_intr(|| rustix::net::sendmsg(&socket, &bytes, &mut ancillary, SendFlags::empty()))?;
    Ok(())
}

/// Takes what [`send_fd`] sent.
pub(super) fn receive_fd(socket: impl AsFd) -> io::Result<(u64, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut ancillary, mut bytes) = (RecvAncillaryBuffer::new(&mut space), [0; 8]);
    let into = &mut [IoSliceMut::new(&mut bytes)];
    let received =
        retry_on_intr(|| rustix::net::recvmsg(&socket, into, &mut ancillary, RecvFlags::WAITALL))?;
    if received.bytes < bytes.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let fd = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    if let Some(fd) = &fd {
        rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok((u64::from_ne_bytes(bytes), fd))
}

/// Gives a process its role.
///
/// The launcher binds the listener and lends it, so every address is known before any process
/// starts, and stays the same across restarts. A key never touches the disk.
pub(super) fn send_config(
    mut socket: &UnixStream,
    config: &ProcessConfig,
    listener: Option<&TcpListener>,
) -> io::Result<()> {
    let text = [json_line(&Greeting { release: RELEASE.into() }), json_line(config)].concat();
    send_fd(socket, text.len() as u64, listener.map(AsFd::as_fd))?;
    socket.write_all(&text)
}

/// A process's own end of the channel.
pub(super) struct ControlChannel(Arc<UnixStream>);

impl ControlChannel {
    /// Moves the channel off standard input, where a policy or its children could read from it.
    pub fn from_stdin() -> io::Result<Self> {
        let socket = io::stdin().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        Ok(Self(Arc::new(socket.into())))
    }

    /// Takes what [`send_config`] sent.
    pub fn receive_config(&self) -> io::Result<(ProcessConfig, Option<TcpListener>)> {
        let (length, listener) = receive_fd(&*self.0)?;
        let mut text = vec![0; length as usize];
        (&*self.0).read_exact(&mut text)?;
        let mut lines = serde_json::Deserializer::from_slice(&text);
        let Greeting { release } = Greeting::deserialize(&mut lines)?;
        if release != RELEASE {
            let cause = format!("the launcher is sepset {release}, and this worker is {RELEASE}");
            return Err(io::Error::other(cause));
        }
        Ok((ProcessConfig::deserialize(&mut lines)?, listener.map(TcpListener::from)))
    }

    /// The launcher's orders, until it closes the channel.
    ///
    /// They are read without a thread, as a second thread slows allocations and system calls.
    #[allow(unsafe_code)]
    pub fn orders(&self) -> Orders {
        let socket = self.0.clone();
        let open = async {
            let lines = BufReader::with_capacity(256, NonBlocking(socket.clone()));
            // SAFETY: the `Arc` keeps the descriptor open, and nothing replaces it.
            let socket = unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) };
            stream::unfold((socket, lines), |(socket, mut lines)| async {
                let mut line = vec![];
                let read = |_: &_| lines.read_until(b'\n', &mut line);
                socket.as_ref().ok()?.async_io(Interest::READABLE, read).await.ok()?;
                Some((serde_json::from_slice::<Order>(&line).ok()?, (socket, lines)))
            })
        };
        stream::once(open).flatten().boxed()
    }

    /// Sends notices. A launcher that has gone has closed the orders too, so that is no error.
    pub fn notice_sink(self) -> NoticeSink {
        Box::new(move |notice| {
            let _ = (&*self.0).write_all(&json_line(notice));
            Ok(())
        })
    }
}

/// Reads without waiting from a socket whose writes must still wait.
struct NonBlocking(Arc<UnixStream>);

impl Read for NonBlocking {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::net::recv(&*self.0, into, RecvFlags::DONTWAIT)?.0)
    }
}
