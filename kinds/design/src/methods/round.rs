//! Running one round that is written with `await`.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use sepset_api::{Exchange, Failure, Heard, Interface, Next, Place, PortId, Progress, Seat};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use super::search::links::Links;
use super::search::links::SharedMail;

/// A round that is under way, and that will come to a `T`.
pub struct Round<T> {
    mail: SharedMail,
    future: Pin<Box<dyn Future<Output = Result<T, Failure>> + Send>>,
}

impl<T> Round<T> {
    pub fn new<F>(body: impl FnOnce(Links) -> F) -> Self
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let mail = SharedMail::default();
        Self { future: Box::pin(body(Links::new(mail.clone()))), mail }
    }

    /// Runs the round in `slot` up to its next wait, given what came of the last. One that ends is
    /// taken out.
    pub fn advance(
        slot: &mut Option<Self>,
        heard: Option<Heard>,
        exchange: &mut Exchange,
    ) -> Progress<T> {
        let mut round = slot.take().ok_or_else(|| Failure::new("no round is under way"))?;
        round.mail.lock().heard =
            heard.map(|heard| heard.iter().map(|(port, said)| (port, said.clone())).collect());
        let progress = round.future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let wait = {
            let mut mail = round.mail.lock();
            for (wave, port, message) in mail.sent.drain(..) {
                exchange.send(wave, port, message)?;
            }
            mail.wait.take()
        };
        if let Poll::Ready(ending) = progress {
            return ending.map(Next::Done);
        }
        *slot = Some(round);
        Ok(Next::Wait(wait.expect("a round stops only to wait")))
    }
}

/// The rounds of a policy that carries an `M` from one to the next. Each also comes to a `T`.
pub struct Rounds<M, T> {
    /// As it was after the last round that ended. A round works on a copy.
    pub memory: M,
    round: Option<Round<(M, T)>>,
}

impl<M: Clone + Serialize + DeserializeOwned, T> Rounds<M, T> {
    pub fn new(memory: M) -> Self {
        Self { memory, round: None }
    }

    /// Sets the next round up, in place of any that is under way.
    pub fn begin<F>(&mut self, body: impl FnOnce(M, Links) -> F)
    where
        F: Future<Output = Result<(M, T), Failure>> + Send + 'static,
    {
        self.round = Some(Round::new(|links| body(self.memory.clone(), links)));
    }

    /// As [`Round::advance`].
    pub fn advance(&mut self, heard: Option<Heard>, exchange: &mut Exchange) -> Progress<T> {
        Ok(Round::advance(&mut self.round, heard, exchange)?.map(|(memory, result)| {
            self.memory = memory;
            result
        }))
    }

    pub fn is_under_way(&self) -> bool {
        self.round.is_some()
    }

    pub fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.memory).expect("memory can be encoded")
    }

    pub fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        self.memory = postcard::from_bytes(saved).map_err(Failure::new)?;
        Ok(())
    }
}

/// An agent's place in a tree, by its ports.
#[derive(Clone, Debug, Default)]
pub struct Ports {
    pub parent: Option<PortId>,
    pub children: Vec<PortId>,
}

impl Ports {
    pub fn new(Place { parent, children, .. }: &Place, seat: &Seat) -> Result<Self, Failure> {
        let port = |peer| {
            seat.port(peer).ok_or_else(|| Failure::new(format!("agent {peer} is not a neighbour")))
        };
        let children = children.iter().map(|&child| port(child)).collect::<Result<_, _>>()?;
        Ok(Self { parent: parent.map(port).transpose()?, children })
    }

    /// The interface of one of its links.
    pub fn says(port: PortId, seat: &Seat) -> Result<Interface, Failure> {
        let port = &seat.ports[port];
        let one_way = || Failure::new(format!("the link to {} does not run both ways", port.name));
        port.says.clone().ok_or_else(one_way)
    }
}
