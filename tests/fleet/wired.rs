//! A fleet on real gRPC connections within the test's own process, so that it can be meddled with.

use std::io;
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread::JoinHandle;

use sepset_link::actor::{Actor, Ending, Notice, Order, Time, Timing};
use sepset_link::event::Event;
use sepset_link::{LinkLayer, Wiring};
use sepset_model::{Outcome, Party};
use sepset_scenario::Fleet;
use sepset_wire::{Authority, Endpoint, Host};

pub const RUN: &str = "test";

/// What the processes have said and recorded.
pub enum Report {
    Notice(Notice),
    Event(Party, Event),
}

struct Reporter(Party, mpsc::Sender<Report>);

impl Host for Reporter {
    fn checkpoint(&mut self, _saved: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn journal(&mut self, _entry: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn notify(&mut self, notice: Notice) -> io::Result<()> {
        let _ = self.1.send(Report::Notice(notice));
        Ok(())
    }

    fn record(&mut self, event: Event) -> io::Result<()> {
        let _ = self.1.send(Report::Event(self.0, event));
        Ok(())
    }

    fn idle(&mut self, _now: Time) -> io::Result<()> {
        Ok(())
    }
}

pub struct Wired {
    pub fleet: Fleet,
    pub authority: Authority,
    timing: Timing,
    /// The agents', and then the coordinator's.
    listeners: Vec<TcpListener>,
    running: Vec<(tokio::sync::mpsc::Sender<Order>, JoinHandle<Ending>)>,
    reports: (mpsc::Sender<Report>, mpsc::Receiver<Report>),
}

impl Wired {
    /// Binds every port, and starts nothing.
    pub fn new(fleet: Fleet, timing: Timing) -> Self {
        let listeners =
            (0..=fleet.topology().agents.len()).map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let (listeners, authority) = (listeners.collect(), Authority::new().unwrap());
        Self { fleet, authority, timing, listeners, running: vec![], reports: mpsc::channel() }
    }

    pub fn parties(&self) -> Vec<Party> {
        (0..self.listeners.len() - 1).map(Party::Agent).chain([Party::Coordinator]).collect()
    }

    pub fn address(&self, party: Party) -> String {
        self.listener(party).local_addr().unwrap().to_string()
    }

    fn listener(&self, party: Party) -> &TcpListener {
        &self.listeners[(party.number() as usize).min(self.listeners.len() - 1)]
    }

    /// Starts an honest process.
    pub fn start(&mut self, party: Party) {
        self.start_with(party, |actor| actor, |_| None);
    }

    /// Starts a process whose actor is wrapped, and which finds some parties at other addresses.
    pub fn start_with(
        &mut self,
        party: Party,
        wrap: impl FnOnce(Box<dyn Actor>) -> Box<dyn Actor>,
        detour: impl Fn(Party) -> Option<String>,
    ) {
        let (cast, topology) = (self.fleet.actors(), self.fleet.topology());
        let (wiring, actor) = match party {
            Party::Agent(id) => {
                let seat = topology.seats(0).swap_remove(id);
                (Wiring::of_agent(&seat), cast.agent(seat, &self.timing, None))
            }
            Party::Coordinator => (
                Wiring::of_coordinator(&topology.agents),
                cast.coordinator(self.fleet.setup(), &self.timing, None),
            ),
        };
        let endpoint = Endpoint {
            run: RUN.into(),
            credentials: self.authority.issue(&wiring.name).unwrap(),
            listener: Some(self.listener(party).try_clone().unwrap().into()),
            addresses: wiring
                .peers
                .iter()
                .map(|p| detour(p.party).or(Some(self.address(p.party))))
                .collect(),
            memory: 1 << 30,
        };
        let mut link_layer = LinkLayer::new(wiring, &[], 0, self.timing.patience, Time::ZERO);
        link_layer.record_from(0);
        let (actor, mut host) = (wrap(actor.unwrap()), Reporter(party, self.reports.0.clone()));
        let (control_channel, orders) = tokio::sync::mpsc::channel(1);
        let orders = Box::pin(tokio_stream::wrappers::ReceiverStream::new(orders));
        let play = move || {
            runtime().block_on(sepset_wire::drive(actor, link_layer, endpoint, orders, &mut host))
        };
        self.running.push((control_channel, std::thread::spawn(play)));
    }

    /// Goes through the reports until one gives something.
    pub fn until<T>(&self, find: impl FnMut(Report) -> Option<T>) -> T {
        let mut reports =
            std::iter::from_fn(|| self.reports.1.recv_timeout(crate::support::PATIENCE).ok());
        reports.find_map(find).expect("the fleet hung")
    }

    pub fn outcome(&self) -> Outcome {
        self.until(|report| match report {
            Report::Notice(Notice::Outcome(outcome)) => Some(*outcome),
            _ => None,
        })
    }
}

impl Drop for Wired {
    fn drop(&mut self) {
        let threads: Vec<_> = self.running.drain(..).map(|(_, thread)| thread).collect();
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
