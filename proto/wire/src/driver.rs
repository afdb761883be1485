//! Runs an actor over gRPC. It only moves frames and wakes timers: the link layer decides.

use std::io;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::AbortHandle;
use futures_util::stream::{BoxStream, StreamExt};
use sepset_link::actor::{Actor, Channel, Effect, Ending, Notice, Order, Request, Time};
use sepset_link::event::Event;
use sepset_link::protocol::{Body, Frame};
use sepset_link::{LinkLayer, Output};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::Endpoint;
use crate::actor_thread::{ActorThread, Handled};
use crate::codec::{Budget, Decoder};
use crate::readers::{Arrival, Readers};
use crate::transport::{BoxError, Opened, Transport};

/// Wakeups that may wait for the driver before their senders do.
const INBOX: usize = 1024;

/// How long a stop waits for a busy actor, so that it is dropped in good order.
const GRACE: Time = Time::from_secs(1);

/// What a launcher tells a process. Their end tells it to stop.
pub type Orders = BoxStream<'static, Order>;

/// The process around an actor. An error ends the process as broken.
pub trait Host {
    /// Replaces the checkpoint.
    fn checkpoint(&mut self, saved: &[u8]) -> io::Result<()>;

    /// Appends to the journal.
    fn journal(&mut self, entry: &[u8]) -> io::Result<()>;

    /// Tells whoever started the process.
    fn notify(&mut self, notice: Notice) -> io::Result<()>;

    /// Adds to the trace.
    fn record(&mut self, event: Event) -> io::Result<()>;

    /// The trace context for the payloads that leave now, if spans are exported.
    fn context(&self) -> Option<Arc<str>> {
        None
    }

    /// A payload with this trace context has arrived, and is about to be recorded.
    fn hear(&mut self, _channel: Channel, _context: Arc<str>) {}

    /// The driver is about to wait, and none of the frames just handed over has left yet.
    fn idle(&mut self, now: Time) -> io::Result<()>;
}

/// Runs an actor until it exits, or until `orders` end. The link layer's clock starts now.
pub async fn drive(
    actor: Box<dyn Actor>,
    link_layer: LinkLayer,
    endpoint: Endpoint,
    orders: Orders,
    host: &mut dyn Host,
) -> Ending {
    let run = async {
        let (wakeups, inbox) = mpsc::channel(INBOX);
        let budget = Arc::new(Budget::new(endpoint.memory));
        let transport = Transport::start(endpoint, &link_layer, wakeups.clone())?;
        tokio::spawn(relay(orders, wakeups.clone()));
        let sockets = link_layer.wiring().peers.iter().map(|_| Socket::default()).collect();
        let (began, effects) = (Instant::now(), vec![]);
        let mut driver = Driver {
            actor: Some(actor),
            actor_thread: None,
            stop_by: None,
            link_layer,
            transport,
            sockets,
            readers: Readers::default(),
            budget,
            wakeups,
            began,
            effects,
            host,
        };
        let ending = driver.run(inbox).await?;
        driver.host.notify(Notice::Fired(driver.link_layer.take_fired()))?;
        Ok::<_, BoxError>(ending)
    };
    run.await.unwrap_or_else(|error| Ending::Broken(error.to_string()))
}

/// Whatever wakes the driver, apart from its timer and its connections.
pub enum Wakeup {
    Opened(Box<Opened>),
    /// A slow actor is back from its thread, unless it has panicked.
    Handled(Option<Handled>),
    /// An order, or the end of them.
    Order(Option<Order>),
}

#[derive(Default)]
struct Socket {
    open: Option<(mpsc::Sender<Frame>, AbortHandle)>,
    /// Whether it has had a connection.
    was_open: bool,
    dialling: bool,
    /// Connections in a row that closed before a frame came.
    failures: u32,
}

impl Socket {
    fn close(&mut self) {
        self.was_open = true;
        if let Some((_, reader)) = self.open.take() {
            reader.abort();
        }
    }
}

struct Driver<'a> {
    /// A slow actor is away on another thread while it handles an input.
    actor: Option<Box<dyn Actor>>,
    actor_thread: Option<ActorThread>,
    link_layer: LinkLayer,
    transport: Arc<Transport>,
    sockets: Vec<Socket>,
    readers: Readers,
    budget: Arc<Budget>,
    wakeups: mpsc::Sender<Wakeup>,
    began: Instant,
    /// Set once the orders have ended.
    stop_by: Option<Time>,
    effects: Vec<Effect>,
    host: &'a mut dyn Host,
}

impl Driver<'_> {
    async fn run(&mut self, mut inbox: mpsc::Receiver<Wakeup>) -> Result<Ending, BoxError> {
        self.link_layer.wiring().channels().for_each(|channel| self.dial(channel));
        let mut timer = std::pin::pin!(tokio::time::sleep_until(self.began));
        let (mut wakeups, mut arrivals, mut now) = (vec![], vec![], Time::ZERO);
        loop {
            if let Some(ending) = self.pump(now)? {
                return Ok(ending);
            }
            if self.stop_by.is_some_and(|limit| self.actor.is_some() || limit <= now) {
                return Ok(Ending::Stopped);
            }
            // Setting the timer later is left until it rings, which saves most of the resets.
            let due =
                self.began + self.link_layer.poll_timeout().min(self.stop_by.unwrap_or(Time::MAX));
            if timer.is_elapsed() || due < timer.deadline() {
                timer.as_mut().reset(due);
            }
            let rang = std::future::poll_fn(|context| {
                let rang = timer.as_mut().poll(context).is_ready();
                let _ = inbox.poll_recv_many(context, &mut wakeups, INBOX);
                self.readers.poll(context, &mut arrivals);
                let is_idle = !rang && wakeups.is_empty() && arrivals.is_empty();
                if is_idle { Poll::Pending } else { Poll::Ready(rang) }
            });
            let rang = rang.await;
            now = self.began.elapsed();
            if rang {
                self.link_layer.handle_timeout(now);
            }
            arrivals.drain(..).for_each(|arrival| self.arrive(now, arrival));
            for wakeup in wakeups.drain(..) {
                match wakeup {
                    Wakeup::Opened(opened) => self.adopt(now, *opened),
                    Wakeup::Handled(handled) => {
                        let (actor, effects) = handled.ok_or("the actor panicked")?;
                        (self.actor, self.effects) = (Some(actor), effects);
                    }
                    Wakeup::Order(Some(order)) => self.link_layer.handle_order(now, order),
                    Wakeup::Order(None) => self.stop_by = Some(now + GRACE),
                }
            }
        }
    }

    /// Does all that can be done without waiting.
    fn pump(&mut self, mut now: Time) -> io::Result<Option<Ending>> {
        loop {
            self.effects.drain(..).for_each(|effect| self.link_layer.handle_effect(now, effect));
            while let Some(output) = self.link_layer.poll_output() {
                match output {
                    Output::Transmit(channel, frame) => self.transmit(channel, frame),
                    Output::Redial(channel) => self.dial(channel),
                    Output::Record(event) => self.host.record(event)?,
                    Output::Host(Request::Checkpoint(saved)) => self.host.checkpoint(&saved)?,
                    Output::Host(Request::Journal(entry)) => self.host.journal(&entry)?,
                    Output::Host(Request::Notify(notice)) => self.host.notify(notice)?,
                    Output::Host(Request::Exit(ending)) => return Ok(Some(ending)),
                }
            }
            let is_free = self.actor.is_some() && self.stop_by.is_none();
            let Some(input) = is_free.then(|| self.link_layer.poll_input()).flatten() else {
                return self.host.idle(now).map(|()| None);
            };
            if let Some(actor) = self.actor.take_if(|actor| actor.is_slow()) {
                let thread = match &self.actor_thread {
                    Some(thread) => thread,
                    None => self.actor_thread.insert(ActorThread::start(self.wakeups.clone())?),
                };
                thread.handle(actor, now, input);
            } else if let Some(actor) = &mut self.actor {
                actor.handle(now, input, &mut self.effects);
                if !self.effects.is_empty() {
                    now = self.began.elapsed();
                }
            }
        }
    }

    fn transmit(&mut self, channel: Channel, mut frame: Frame) {
        if matches!(frame.body, Body::Data(..)) {
            frame.context = self.host.context();
        }
        if let Some((outgoing, _)) = &self.sockets[channel].open {
            // A full queue means a peer that is not reading. The link layer sends again if need be.
            let _ = outgoing.try_send(frame);
        }
    }

    fn dial(&mut self, channel: Channel) {
        let socket = &mut self.sockets[channel];
        if self.link_layer.wiring().dials(channel) && !std::mem::replace(&mut socket.dialling, true)
        {
            tokio::spawn(self.transport.clone().dial(channel, socket.was_open, socket.failures));
        }
    }

    fn adopt(&mut self, now: Time, Opened { channel, token, outgoing, incoming }: Opened) {
        if self.link_layer.is_banned(channel) {
            return;
        }
        let (peer, socket) = (&self.link_layer.wiring().peers[channel], &mut self.sockets[channel]);
        tracing::info!(peer = &*peer.name, "connected");
        socket.close();
        let decoder = Decoder::new(channel, peer.hears.clone(), self.budget.clone());
        let reader = self.readers.add(channel, incoming, decoder);
        (socket.open, socket.dialling) = (Some((outgoing, reader)), false);
        self.link_layer.handle_connected(now, channel, token);
    }

    fn arrive(&mut self, now: Time, Arrival { channel, piece }: Arrival) {
        let socket = &mut self.sockets[channel];
        // An earlier arrival of this batch has closed it.
        if socket.open.is_none() {
            return;
        }
        let Some(piece) = piece else {
            socket.close();
            socket.failures += 1;
            self.link_layer.handle_closed(now, channel);
            return self.dial(channel);
        };
        socket.failures = 0;
        let taken = piece.and_then(|frame| match frame {
            Some(mut frame) => {
                if let Some(context) = frame.context.take() {
                    self.host.hear(channel, context);
                }
                self.link_layer.handle_frame(now, channel, frame)
            }
            None => {
                self.link_layer.handle_activity(now, channel);
                Ok(())
            }
        });
        if let Err(violation) = taken {
            let peer = &self.link_layer.wiring().peers[channel].name;
            tracing::error!("refused a message from {peer}, and closed the link: {violation}");
            socket.close();
            self.link_layer.ban(channel);
        }
    }
}

async fn relay(mut orders: Orders, driver: mpsc::Sender<Wakeup>) {
    loop {
        let order = orders.next().await;
        let is_last = order.is_none();
        if driver.send(Wakeup::Order(order)).await.is_err() || is_last {
            return;
        }
    }
}
