//! The bare fleet: plain tonic processes with a fleet's links, TLS and messages, and no logic.

use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use sepset_model::{Topology, hypertree};
use sepset_wire::v1::link_client::LinkClient;
use sepset_wire::v1::link_server::{Link, LinkServer};
use sepset_wire::v1::{Frame, frame};
use sepset_wire::{Authority, Credentials};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{
    UnboundedReceiver, UnboundedSender, {self},
};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

/// The variable through which a process of the bare fleet is told its part.
pub const BRIEF: &str = "SEPSET_BARE_FLEET";

/// The size of a message between an agent and the coordinator.
const BARRIER: usize = 16;
const CHUNK: usize = 1 << 20;

/// The bytes of a message up the tree, and of one down it.
pub type Sizes = (usize, usize);

#[derive(Serialize, Deserialize)]
struct Brief {
    credentials: Credentials,
    /// The name and address of the coordinator and then of the parent, for those that have them.
    calls: Vec<(String, String)>,
    callers: usize,
    steps: u32,
    sizes: Sizes,
}

/// Starts a bare fleet on a forest, and has it collect and distribute in each of `steps`.
pub fn run(topology: &Topology, steps: u32, sizes: Sizes) -> Result<()> {
    let authority = Authority::new()?;
    let start = |name: &str, calls, callers, listener: Option<TcpListener>| {
        let brief = Brief { credentials: authority.issue(name)?, calls, callers, steps, sizes };
        let stdin = listener.map_or_else(Stdio::null, |listener| OwnedFd::from(listener).into());
        let mut command = Command::new(std::env::current_exe()?);
        anyhow::Ok(command.env(BRIEF, serde_json::to_string(&brief)?).stdin(stdin).spawn()?)
    };
    let places = hypertree::rooted(topology.agents.len(), &topology.ends());
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_by_key(|&agent| places[agent].depth);

    let (listener, hub) = listen()?;
    let mut children = vec![start("coordinator", vec![], places.len(), Some(listener))?];
    let mut addresses = vec![String::new(); places.len()];
    for agent in order {
        let place = &places[agent];
        let parent =
            place.parent.map(|parent| (topology.agents[parent].clone(), addresses[parent].clone()));
        let calls = [("coordinator".into(), hub.clone())].into_iter().chain(parent).collect();
        let (listener, address) = (!place.children.is_empty()).then(listen).transpose()?.unzip();
        addresses[agent] = address.unwrap_or_default();
        children.push(start(&topology.agents[agent], calls, place.children.len(), listener)?);
    }
    for mut child in children {
        ensure!(child.wait()?.success(), "a process of the bare fleet failed");
    }
    Ok(())
}

/// As [`run`], with the two advantages that sepset's launcher gives its own processes on Linux:
/// one layout of addresses for all, and batch scheduling. What is left is the cost of the logic.
#[allow(unsafe_code)]
pub fn run_favoured(topology: &Topology, steps: u32, sizes: Sizes) -> Result<()> {
    // Children inherit both from the thread that starts them.
    let favoured = || {
        // SAFETY: the calls take plain integers, and only read them.
        #[cfg(target_os = "linux")]
        unsafe {
            ensure!(libc::personality(libc::ADDR_NO_RANDOMIZE as _) != -1, "no fixed layout here");
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
        run(topology, steps, sizes)
    };
    std::thread::scope(|scope| scope.spawn(favoured).join().expect("it does not panic"))
}

fn listen() -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    rustix::net::listen(&listener, 4096)?;
    let address = listener.local_addr()?.to_string();
    Ok((listener, address))
}

/// Plays one process of the bare fleet.
pub fn play(brief: &str) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(relay(serde_json::from_str(brief)?))?;
    std::process::exit(0)
}

async fn relay(
    Brief { credentials, calls, callers, steps, sizes: (up, down) }: Brief,
) -> Result<()> {
    let mut answered = serve(&credentials, callers > 0)?;
    let calls = calls.iter().map(|(name, address)| call(name, address, &credentials));
    let mut above = futures_util::future::try_join_all(calls).await?.into_iter();
    let (mut coordinator, mut parent) = (above.next(), above.next());
    let mut below = vec![];
    while below.len() < callers {
        below.push(answered.recv().await.context("the server stopped")?);
    }
    let filler = Bytes::from(vec![1; up.max(down).max(BARRIER)]);
    for _ in 0..steps {
        let Some(coordinator) = &mut coordinator else {
            below.iter().for_each(|agent| agent.send(filler.slice(..BARRIER)));
            receive_all(&mut below, BARRIER).await?;
            continue;
        };
        coordinator.receive(BARRIER).await?;
        receive_all(&mut below, up).await?;
        if let Some(parent) = &mut parent {
            parent.send(filler.slice(..up));
            parent.receive(down).await?;
        }
        below.iter().for_each(|child| child.send(filler.slice(..down)));
        coordinator.send(filler.slice(..BARRIER));
    }
    // The coordinator's exit tells the agents that their last messages have arrived.
    if let Some(coordinator) = &mut coordinator {
        coordinator.receive(BARRIER).await.err().context("a message came after the last step")?;
    }
    Ok(())
}

struct Pipe {
    outgoing: UnboundedSender<Frame>,
    incoming: Streaming<Frame>,
}

impl Pipe {
    fn send(&self, mut bytes: Bytes) {
        while !bytes.is_empty() {
            let body = Some(frame::Body::Chunk(bytes.split_to(bytes.len().min(CHUNK))));
            let _ = self.outgoing.send(Frame { body, ..Frame::default() });
        }
    }

    /// A message is whole only once its pieces lie together.
    async fn receive(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut message = Vec::with_capacity(size);
        while message.len() < size {
            let frame = self.incoming.message().await?.context("the stream ended")?;
            if let Some(frame::Body::Chunk(bytes)) = frame.body {
                message.extend_from_slice(&bytes);
            }
        }
        Ok(message)
    }
}

async fn receive_all(pipes: &mut [Pipe], size: usize) -> Result<()> {
    for pipe in pipes {
        std::hint::black_box(pipe.receive(size).await?);
    }
    Ok(())
}

async fn call(name: &str, address: &str, credentials: &Credentials) -> Result<Pipe> {
    let mut client = LinkClient::new(sepset_wire::connect(address, name, credentials).await?);
    let (outgoing, frames) = mpsc::unbounded_channel();
    Ok(Pipe {
        outgoing,
        incoming: client.open(UnboundedReceiverStream::new(frames)).await?.into_inner(),
    })
}

fn serve(credentials: &Credentials, listens: bool) -> Result<UnboundedReceiver<Pipe>> {
    let (sender, answered) = mpsc::unbounded_channel();
    if listens {
        let listener = TcpListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        listener.set_nonblocking(true)?;
        let incoming = TcpIncoming::from(tokio::net::TcpListener::from_std(listener)?)
            .with_nodelay(Some(true));
        let server =
            Server::builder().tls_config(credentials.as_server())?.max_frame_size(256 << 10);
        tokio::spawn(server.serve_with_incoming(LinkServer::new(Answerer(sender)), incoming));
    }
    Ok(answered)
}

struct Answerer(UnboundedSender<Pipe>);

#[tonic::async_trait]
impl Link for Answerer {
    type OpenStream = std::pin::Pin<Box<dyn Stream<Item = Result<Frame, Status>> + Send>>;

    async fn open(
        &self,
        request: Request<Streaming<Frame>>,
    ) -> Result<Response<Self::OpenStream>, Status> {
        let (outgoing, frames) = mpsc::unbounded_channel();
        let _ = self.0.send(Pipe { outgoing, incoming: request.into_inner() });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(frames).map(Ok))))
    }
}
