//! An agent's links as a round's code sees them, so that it can be written with `await`.
//!
//! There is no executor and no clock. The policy polls the round once for each call that it gets,
//! and the round stays a pure function of its messages.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

use sepset_api::{Message, PortId, Table, Wait, Wave};

/// What passes between a policy and its round.
#[derive(Default)]
pub struct Mail {
    pub sent: Vec<(Wave, PortId, Message)>,
    pub wait: Option<Wait>,
    /// What came of that wait.
    pub heard: Option<Vec<(PortId, Message)>>,
}

/// A [`Mail`] that both hold.
#[derive(Clone, Default)]
pub struct SharedMail(Arc<Mutex<Mail>>);

impl SharedMail {
    pub fn lock(&self) -> MutexGuard<'_, Mail> {
        self.0.lock().expect("nothing panics while it holds the lock")
    }
}

/// The tables that last came in each wave of a round, and through which port.
pub type LastHeard = BTreeMap<(Wave, PortId), Vec<Table>>;

pub struct Links {
    mail: SharedMail,
    /// The first wave of the present stage. All agents move it on by the same amounts.
    first: Wave,
    /// Whether every message that it waited for has come.
    pub whole: bool,
    /// If set, tables from an earlier round stand in for those that do not come.
    pub last_heard: Option<LastHeard>,
}

impl Links {
    pub fn new(mail: SharedMail) -> Self {
        Self { mail, first: 0, whole: true, last_heard: None }
    }

    /// Ends a stage that had this many waves.
    pub fn advance(&mut self, waves: Wave) {
        self.first += waves;
    }

    /// Sends one message to some neighbours, in a wave of the present stage.
    pub fn send(&self, wave: Wave, ports: &[PortId], message: &Message) {
        let each = ports.iter().map(|&port| (self.first + wave, port, message.clone()));
        self.mail.lock().sent.extend(each);
    }

    /// The messages that come from some neighbours in a wave of the present stage, in their order.
    pub async fn receive(&mut self, wave: Wave, ports: &[PortId]) -> Vec<(PortId, Message)> {
        if ports.is_empty() {
            return vec![];
        }
        let wave = self.first + wave;
        self.mail.lock().wait = Some(Wait::new(wave, ports.iter().copied()));
        let arrival = || self.mail.lock().heard.take().map_or(Poll::Pending, Poll::Ready);
        let heard = std::future::poll_fn(|_| arrival()).await;
        self.whole &= heard.len() == ports.len();
        let Some(last) = &mut self.last_heard else { return heard };
        let mut others = vec![];
        for (port, message) in heard {
            match message {
                Message::Tables(tables) => _ = last.insert((wave, port), tables),
                other => others.push((port, other)),
            }
        }
        let latest = |&port| Some((port, Message::Tables(last.get(&(wave, port))?.clone())));
        ports.iter().filter_map(latest).chain(others).collect()
    }

    /// The message that comes from one neighbour, in the first wave of the present stage.
    pub async fn receive_from(&mut self, port: PortId) -> Option<Message> {
        self.receive(0, &[port]).await.pop().map(|(_, message)| message)
    }
}
