//! Simulated connections and the clock.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use sepset_link::Wiring;
use sepset_link::actor::{Channel, Order, Time};
use sepset_link::protocol::Frame;
use sepset_model::{Party, Stream};

/// How long anything takes to cross a link. It is constant, so frames need no priority queue.
const LATENCY: Duration = Duration::from_micros(100);

/// An agent's id, or the number of agents for the coordinator.
pub type ProcessId = usize;

/// Numbers the connections of a run, from one.
type Connection = u64;

pub enum Arrival {
    Frame(Frame),
    Close,
}

pub enum SimEvent {
    Arrival(Channel, Connection, Arrival),
    Dial(Channel),
    Timeout(Time),
    Order(Order),
}

struct Socket {
    far: (ProcessId, Channel),
    dials: bool,
    connection: Connection,
}

pub struct Network {
    now: Time,
    sockets: Vec<Vec<Socket>>,
    connections: Connection,
    in_flight: VecDeque<(Time, ProcessId, SimEvent)>,
    /// Each is a dial on that channel, or else the process's own timeout.
    timeouts: BinaryHeap<Reverse<(Time, ProcessId, Option<Channel>)>>,
    /// The longest delay of a dial, and the stream that delays are drawn from.
    dial_delay: Option<(Duration, Stream)>,
}

impl Network {
    pub fn new(wirings: &[Wiring]) -> Self {
        let socket = |near: &Wiring, channel: Channel| {
            let id = match near.peers[channel].party {
                Party::Agent(id) => id,
                Party::Coordinator => wirings.len() - 1,
            };
            let far = (id, wirings[id].channel(near.me).expect("a link has two ends"));
            Socket { far, dials: near.dials(channel), connection: 0 }
        };
        let sockets =
            wirings.iter().map(|w| w.channels().map(|channel| socket(w, channel)).collect());
        Self {
            now: Time::ZERO,
            sockets: sockets.collect(),
            connections: 0,
            in_flight: VecDeque::new(),
            timeouts: BinaryHeap::new(),
            dial_delay: None,
        }
    }

    pub fn delay_dials(&mut self, most: Duration, draws: Stream) {
        self.dial_delay = Some((most, draws));
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn far_end(&self, id: ProcessId, channel: Channel) -> (ProcessId, Channel) {
        self.sockets[id][channel].far
    }

    pub fn is_current(&self, id: ProcessId, channel: Channel, connection: Connection) -> bool {
        self.sockets[id][channel].connection == connection
    }

    /// A process has started. At the start of the run, one end of each link dials.
    pub fn join(&mut self, id: ProcessId) {
        for channel in (0..self.sockets[id].len()).map(Channel) {
            match self.now.is_zero() {
                true => self.redial(id, channel),
                false => self.dial(id, channel),
            }
        }
    }

    /// A process has ended. What it had transmitted still arrives.
    pub fn leave(&mut self, id: ProcessId) {
        for channel in (0..self.sockets[id].len()).map(Channel) {
            self.send(id, channel, Arrival::Close);
            self.sockets[id][channel].connection = 0;
        }
    }

    /// Dials, if this is the end that does.
    pub fn redial(&mut self, id: ProcessId, channel: Channel) {
        if self.sockets[id][channel].dials {
            self.dial(id, channel);
        }
    }

    fn dial(&mut self, id: ProcessId, channel: Channel) {
        let time = self.now + LATENCY;
        match &mut self.dial_delay {
            Some((most, draws)) => {
                self.timeouts.push(Reverse((time + most.mul_f64(draws.unit()), id, Some(channel))));
            }
            None => self.in_flight.push_back((time, id, SimEvent::Dial(channel))),
        }
    }

    /// Opens a new connection. Whatever is on its way over the old one is lost.
    pub fn open(&mut self, id: ProcessId, channel: Channel) {
        self.connections += 1;
        for (id, channel) in [(id, channel), self.far_end(id, channel)] {
            self.sockets[id][channel].connection = self.connections;
        }
    }

    pub fn send(&mut self, id: ProcessId, channel: Channel, arrival: Arrival) {
        let Socket { far: (to, channel), connection, .. } = self.sockets[id][channel];
        if connection != 0 {
            let arrival = SimEvent::Arrival(channel, connection, arrival);
            self.in_flight.push_back((self.now + LATENCY, to, arrival));
        }
    }

    pub fn wake(&mut self, id: ProcessId, time: Time) {
        self.timeouts.push(Reverse((time, id, None)));
    }

    /// Moves the clock on to the next event, or to `limit` if that comes first.
    pub fn next(&mut self, limit: Option<Time>) -> Option<(ProcessId, SimEvent)> {
        let arrival = self.in_flight.front().map(|&(time, ..)| time);
        let timeout = self.timeouts.peek().map(|&Reverse((time, ..))| time);
        let time = [limit, arrival, timeout].into_iter().flatten().min()?;
        self.now = self.now.max(time);
        if Some(time) == limit {
            None
        } else if Some(time) == arrival {
            self.in_flight.pop_front().map(|(_, id, event)| (id, event))
        } else {
            let Reverse((time, id, dial)) = self.timeouts.pop()?;
            Some((id, dial.map_or(SimEvent::Timeout(time), SimEvent::Dial)))
        }
    }
}
