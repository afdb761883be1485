//! Reads a process's connections from within its driver, which spares each frame a trip through
//! another task.

use std::cell::RefCell;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_util::future::{AbortHandle, Abortable, FutureExt, LocalBoxFuture, abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use sepset_link::actor::Channel;
use sepset_link::protocol::Frame;
use sepset_model::InterfaceViolation;
use tonic::Streaming;

use crate::codec::Decoder;
use crate::v1;

/// What was found on a channel's connection.
pub struct Arrival {
    pub channel: Channel,
    /// `None` once it has closed, and otherwise the frame that a piece completed, if any.
    pub piece: Option<Result<Option<Frame>, InterfaceViolation>>,
}

#[derive(Default)]
pub struct Readers {
    reading: FuturesUnordered<Abortable<LocalBoxFuture<'static, ()>>>,
    arrived: Rc<RefCell<Vec<Arrival>>>,
}

impl Readers {
    /// Reads a connection until it closes, or is aborted.
    pub fn add(
        &mut self,
        channel: Channel,
        mut incoming: Streaming<v1::Frame>,
        mut decoder: Decoder,
    ) -> AbortHandle {
        let arrived = self.arrived.clone();
        let read = async move {
            while let Ok(Some(piece)) = incoming.message().await {
                arrived.borrow_mut().push(Arrival { channel, piece: Some(decoder.take(piece)) });
            }
            arrived.borrow_mut().push(Arrival { channel, piece: None });
        };
        let (read, handle) = abortable(read.boxed_local());
        self.reading.push(read);
        handle
    }

    /// Puts all that has come into `arrivals`, which is empty. HTTP/2's windows bound how much.
    pub fn poll(&mut self, context: &mut Context, arrivals: &mut Vec<Arrival>) {
        while let Poll::Ready(Some(_)) = self.reading.poll_next_unpin(context) {}
        std::mem::swap(arrivals, &mut self.arrived.borrow_mut());
    }
}
