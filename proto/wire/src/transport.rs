//! Opening connections: dialling, listening, and the handshake on each.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use sepset_link::actor::Channel;
use sepset_link::attempt::Token;
use sepset_link::protocol::Frame;
use sepset_link::{LinkLayer, Wiring};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Server;
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::driver::Wakeup;
use crate::socket::{CONNECT_TIMEOUT, HTTP2_FRAME, Listener, connect};
use crate::v1::link_client::LinkClient;
use crate::v1::link_server::{Link, LinkServer};
use crate::{Credentials, codec, hello, identity, v1};

/// Frames that may wait on one connection. More are dropped, and asked for again.
const MAX_QUEUED: usize = 1024;

/// The largest message: a chunk is far smaller, but an observation or a hello is not chunked.
const MAX_MESSAGE: usize = 64 << 20;

/// How long a link's first handshake may take. When a whole fleet starts on a busy machine, it
/// needs more time and not more tries.
const FIRST_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);

/// How long later ones may take, in turn. Most are short, as a partition may have swallowed them.
const LATER_HANDSHAKE_TIMEOUTS: [Duration; 3] =
    [CONNECT_TIMEOUT, CONNECT_TIMEOUT, Duration::from_secs(10)];

/// The pauses between tries, which double from the first to the last.
const BACKOFF: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(500));

/// After this many tries a peer may have the wrong address, and not just be late.
const TRIES_BEFORE_LOGGING: u32 = 8;

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Where a process is on the network, and who it is there.
#[derive(Debug)]
pub struct Endpoint {
    /// Identifies the run.
    pub run: String,
    /// The process's identity.
    pub credentials: Credentials,
    /// Where it is called, and where it answers health checks.
    pub listener: Option<Listener>,
    /// The address of each channel's far end, for those that this end dials.
    pub addresses: Vec<Option<String>>,
    /// The most bytes of tables that it accepts in one wave, from all its neighbours together.
    pub memory: u64,
}

/// A connection that has passed the handshake.
pub struct Opened {
    pub channel: Channel,
    /// What the far end showed.
    pub token: Option<Token>,
    pub outgoing: mpsc::Sender<Frame>,
    pub incoming: Streaming<v1::Frame>,
}

/// Opens a process's connections, and hands each to the driver.
pub struct Transport {
    endpoint: Endpoint,
    wiring: Wiring,
    /// What this end shows on each channel.
    tokens: Vec<Option<Token>>,
    /// The channel of each party that may call.
    callers: HashMap<Box<str>, Channel>,
    driver: mpsc::Sender<Wakeup>,
    /// What was last logged about each channel, since a caller that is refused keeps trying.
    complaints: Mutex<HashMap<Option<Channel>, String>>,
}

/// Asks the process that is called `peer` whether it is serving, by gRPC's standard health check.
pub async fn probe(address: &str, peer: &str, credentials: &Credentials) -> Result<(), BoxError> {
    let mut client = HealthClient::new(connect(address, peer, credentials).await?);
    match client.check(HealthCheckRequest::default()).await?.into_inner().status() {
        ServingStatus::Serving => Ok(()),
        status => Err(status.as_str_name().into()),
    }
}

impl Transport {
    /// Starts listening, if the endpoint has a listener.
    pub fn start(
        mut endpoint: Endpoint,
        link_layer: &LinkLayer,
        driver: mpsc::Sender<Wakeup>,
    ) -> Result<Arc<Self>, BoxError> {
        let (listener, wiring) = (endpoint.listener.take(), link_layer.wiring().clone());
        let tokens = wiring.channels().map(|channel| link_layer.token_for(channel)).collect();
        let callers = wiring.channels().filter(|&channel| !wiring.dials(channel));
        let callers =
            callers.map(|channel| (wiring.peers[channel].name.clone(), channel)).collect();
        let transport = Arc::new(Self {
            endpoint,
            wiring,
            tokens,
            callers,
            driver,
            complaints: Mutex::default(),
        });
        if let Some(listener) = listener {
            let (_, health) = tonic_health::server::health_reporter();
            let server = Server::builder()
                .tls_config(
                    transport.endpoint.credentials.as_server().timeout(FIRST_HANDSHAKE_TIMEOUT),
                )?
                .max_frame_size(HTTP2_FRAME)
                .add_service(
                    LinkServer::from_arc(transport.clone()).max_decoding_message_size(MAX_MESSAGE),
                )
                .add_service(health);
            tokio::spawn(server.serve_with_incoming(listener.incoming()?));
        }
        Ok(transport)
    }

    /// Tries for a connection until one opens. `failures` in a row have come to nothing so far.
    pub async fn dial(self: Arc<Self>, channel: Channel, renewal: bool, mut failures: u32) {
        let Some(address) = &self.endpoint.addresses[channel] else { return };
        let limits =
            if renewal { &LATER_HANDSHAKE_TIMEOUTS[..] } else { &[FIRST_HANDSHAKE_TIMEOUT] };
        for &limit in limits.iter().cycle() {
            if failures > 0 {
                tokio::time::sleep((BACKOFF.0 * (1 << (failures - 1).min(8))).min(BACKOFF.1)).await;
            }
            let attempt = tokio::time::timeout(limit, self.call(channel, address));
            match attempt.await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(opened) => {
                    return drop(self.driver.send(Wakeup::Opened(Box::new(opened))).await);
                }
                Err(error) if is_refusal(&*error) => {
                    let peer = &self.wiring.peers[channel].name;
                    self.complain(
                        Some(channel),
                        format!("no link to {peer} at {address}: {}", root_cause(&*error)),
                    );
                }
                Err(error) if failures == TRIES_BEFORE_LOGGING => {
                    let (peer, cause) = (&*self.wiring.peers[channel].name, root_cause(&*error));
                    tracing::info!(peer, address, cause, "still trying to connect")
                }
                Err(error) => {
                    tracing::debug!(address, cause = root_cause(&*error), "no connection yet")
                }
            }
            failures = failures.saturating_add(1);
        }
    }

    async fn call(&self, channel: Channel, address: &str) -> Result<Opened, BoxError> {
        let connection =
            connect(address, &self.wiring.peers[channel].name, &self.endpoint.credentials).await?;
        let ours = self.introduce(channel);
        let (outgoing, frames) = self.outgoing(channel, ours.clone());
        let mut client = LinkClient::new(connection).max_decoding_message_size(MAX_MESSAGE);
        let mut incoming = client.open(frames).await?.into_inner();
        let token = hello::agree(&ours, &first(&mut incoming).await?)?;
        Ok(Opened { channel, token, outgoing, incoming })
    }

    async fn answer(
        &self,
        request: Request<Streaming<v1::Frame>>,
    ) -> Result<impl Stream<Item = v1::Frame> + use<>, Status> {
        let certificates = request.peer_certs().unwrap_or_default();
        let mut incoming = request.into_inner();
        let theirs = first(&mut incoming).await?;
        let (us, them) = (&self.wiring.name, &theirs.name);
        if !certificates.first().is_some_and(|certificate| identity::bears(certificate, them)) {
            return Err(Status::permission_denied(format!(
                "the caller's certificate is not that of {them:?}"
            )));
        }
        let Some(&channel) = self.callers.get(them.as_str()) else {
            return Err(Status::permission_denied(format!(
                "{us} has no link on which {them} may call"
            )));
        };
        let ours = self.introduce(channel);
        let token = hello::agree(&ours, &theirs)?;
        let (outgoing, frames) = self.outgoing(channel, ours);
        let opened = Wakeup::Opened(Box::new(Opened { channel, token, outgoing, incoming }));
        self.driver.send(opened).await.map_err(|_| Status::unavailable("stopping"))?;
        Ok(frames)
    }

    fn introduce(&self, channel: Channel) -> v1::Hello {
        hello::introduce(
            &self.endpoint.run,
            &self.wiring.name,
            &self.wiring.peers[channel],
            self.tokens[channel],
        )
    }

    fn outgoing(
        &self,
        channel: Channel,
        hello: v1::Hello,
    ) -> (mpsc::Sender<Frame>, impl Stream<Item = v1::Frame> + use<>) {
        let (sender, receiver) = mpsc::channel(MAX_QUEUED);
        let says = self.wiring.peers[channel].says.clone();
        let frames = ReceiverStream::new(receiver)
            .flat_map(move |frame| stream::iter(codec::encode(frame, says.as_ref())));
        let hello = v1::Frame { body: Some(v1::frame::Body::Hello(hello)), ..v1::Frame::default() };
        (sender, stream::iter([hello]).chain(frames))
    }

    fn complain(&self, about: Option<Channel>, complaint: String) {
        let mut complaints = self.complaints.lock().expect("no holder panics");
        if complaints.insert(about, complaint.clone()).is_none_or(|last| last != complaint) {
            tracing::error!("{complaint}");
        }
    }
}

#[tonic::async_trait]
impl Link for Transport {
    type OpenStream = BoxStream<'static, Result<v1::Frame, Status>>;

    async fn open(
        &self,
        request: Request<Streaming<v1::Frame>>,
    ) -> Result<Response<Self::OpenStream>, Status> {
        let frames = self.answer(request).await.inspect_err(|status| {
            if is_refusal(status) {
                self.complain(None, format!("turned a caller away: {}", status.message()));
            }
        })?;
        Ok(Response::new(frames.map(Ok).boxed()))
    }
}

async fn first(incoming: &mut Streaming<v1::Frame>) -> Result<v1::Hello, Status> {
    match incoming.message().await?.and_then(|frame| frame.body) {
        Some(v1::frame::Body::Hello(hello)) => Ok(hello),
        _ => Err(Status::invalid_argument("a stream must begin with a hello")),
    }
}

/// Whether trying again will not help until somebody mends something.
fn is_refusal(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |&error| error.source()).any(|error| {
        let code = error.downcast_ref::<Status>().map(Status::code);
        let inner = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
        matches!(code, Some(Code::PermissionDenied | Code::FailedPrecondition))
            || inner.is_some_and(|inner| inner.is::<rustls::Error>())
    })
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().into())
}
