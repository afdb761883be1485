//! The simulated processes of a fleet and their network, with nobody in charge of them.

use std::collections::VecDeque;
use std::time::Duration;

use sepset_coordinator::Setup;
use sepset_link::actor::{Channel, Effect, Ending, Notice, Order, Recorded, Request, Time, Timing};
use sepset_link::attempt::Token;
use sepset_link::fault::Fault;
use sepset_link::{LinkLayer, Output, Wiring};
use sepset_model::{Failure, Party, Seat, Stream, Topology};
use sepset_supervisor::Command;

use super::network::{Arrival, Network, ProcessId, SimEvent};
use super::process::{Disk, Incarnation, Process};
use super::thinking::Thinker;
use super::{ActorFactory, Observer};

/// A fleet's processes, to be started, harmed and moved on in time by the caller.
pub struct Cluster<'a> {
    observer: &'a mut dyn Observer,
    timing: Timing,
    setup: Setup,
    seats: Vec<Seat>,
    network: Network,
    /// The agents, and then the coordinator.
    processes: Vec<Process>,
    notices: VecDeque<(Party, Notice)>,
    /// Scratch space, which all processes share so that it stays in the cache.
    effects: Vec<Effect>,
    /// When the last turn closed or the last command was carried out.
    progressed: Time,
}

/// A run that commits nothing for this many times its longest wait has hung.
const HUNG: u32 = 20;

impl<'a> Cluster<'a> {
    /// A fleet in which no process has started.
    pub fn new(
        topology: &Topology,
        faults: &[Fault],
        seed: u64,
        timing: &Timing,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let seats = topology.seats(seed);
        let coordinator = Wiring::of_coordinator(&topology.agents);
        let wirings: Vec<_> = seats.iter().map(Wiring::of_agent).chain([coordinator]).collect();
        Self {
            observer,
            timing: Timing { hold: false, ..*timing },
            setup: Setup::new(topology, faults, seed),
            network: Network::new(&wirings),
            processes: wirings.into_iter().map(Process::new).collect(),
            seats,
            notices: VecDeque::new(),
            effects: vec![],
            progressed: Time::ZERO,
        }
    }

    /// Has each connection take a random time to open, up to `most`, as a caller's backoff does.
    pub fn delay_connections(&mut self, most: Duration) {
        self.network.delay_dials(most, Stream::new(self.setup.seed).named("dial"));
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.network.now()
    }

    /// The agents, and then the coordinator.
    pub fn parties(&self) -> Vec<Party> {
        self.processes.iter().map(|process| process.wiring.me).collect()
    }

    /// Whether a process has started and not ended. A paused one counts.
    pub fn is_running(&self, party: Party) -> bool {
        self.processes[self.id(party)].incarnation.is_some()
    }

    /// What a process has stored.
    pub fn disk(&mut self, party: Party) -> &mut Disk {
        let id = self.id(party);
        &mut self.processes[id].disk
    }

    /// The next thing that a process told whoever started it.
    pub fn poll_notice(&mut self) -> Option<(Party, Notice)> {
        self.notices.pop_front()
    }

    pub(super) fn setup(&self) -> &Setup {
        &self.setup
    }

    pub(super) fn is_finishing(&mut self) -> bool {
        self.observer.finishes()
    }

    pub(super) fn is_interrupted(&mut self) -> bool {
        self.observer.interrupts()
    }

    /// Lets the next thing happen, unless `limit` comes first, and says whether it did.
    pub fn step(&mut self, limit: Option<Time>) -> Result<bool, Failure> {
        match self.network.next(limit) {
            Some((id, event)) => self.deliver(id, event).map(|()| true),
            None if limit.is_some() => Ok(false),
            None => Err(Failure::new("the fleet hung: nothing is left to happen")),
        }
    }

    /// Fails if the fleet has waited for far longer than it ever should.
    pub fn check_progress(&mut self) -> Result<(), Failure> {
        // A message may be waited for once for each agent that it passes.
        let Timing { patience, gather, pace, .. } = self.timing;
        let longest_wait = gather + pace + patience * self.processes.len() as u32;
        if self.now().saturating_sub(self.progressed) <= longest_wait * HUNG {
            return Ok(());
        }
        // A slow link or a long thought is work, however long it takes.
        let lives = self.processes.iter().filter_map(|process| process.incarnation.as_ref());
        self.progressed =
            lives.map(|life| life.link_layer.busy_until()).fold(self.progressed, Time::max);
        let stalled = self.now().saturating_sub(self.progressed);
        if stalled > longest_wait * HUNG + Thinker::longest(&self.setup.faults) {
            return Err(Failure::new(format_args!(
                "the fleet hung: no turn closed in {stalled:?}"
            )));
        }
        Ok(())
    }

    /// Starts a process from what it has stored. It has a token unless it has a launcher.
    pub fn start(
        &mut self,
        party: Party,
        actors: &dyn ActorFactory,
        token: Option<Token>,
    ) -> Result<(), Failure> {
        assert!(!self.is_running(party), "{party:?} is started twice");
        let (id, now) = (self.id(party), self.now());
        let process = &mut self.processes[id];
        let Disk { checkpoint, journal } = &mut process.disk;
        let actor = match self.seats.get(id) {
            Some(seat) => actors
                .agent(seat.clone(), &self.timing, checkpoint.as_deref())
                .map(|actor| Thinker::wrap(actor, seat.id, &self.setup.faults)),
            None => {
                let actor =
                    actors.coordinator(self.setup.clone(), &self.timing, journal.as_deref());
                journal.get_or_insert_default();
                actor
            }
        };
        let actor = match actor {
            Ok(actor) => actor,
            Err(cause) => {
                return self.notify(party, Notice::Ended(Ending::Failed(cause.to_string())));
            }
        };
        let (Setup { faults, seed, .. }, wiring) = (&self.setup, process.wiring.clone());
        let mut link_layer =
            LinkLayer::new(wiring, faults, *seed, self.timing.patience, now).with_token(token);
        if self.observer.is_recording() {
            link_layer.record_from(process.clock);
            link_layer.set_recorded(Recorded {
                life: process.lives,
                world: self.observer.records_world(),
            });
        }
        process.lives += 1;
        process.incarnation = Some(Incarnation::new(actor, link_layer));
        self.network.join(id);
        self.pump(id)
    }

    /// Brings about a fault, or ends one. Only a restart uses `actors` and `token`.
    pub fn carry_out(
        &mut self,
        command: Command,
        actors: &dyn ActorFactory,
        token: Option<Token>,
    ) -> Result<(), Failure> {
        self.progressed = self.now();
        self.observer.command(self.progressed, command)?;
        match command {
            Command::Kill(party) => self.stop(party),
            Command::Restart(party) => self.start(party, actors, token),
            Command::Pause(party) => self.freeze(self.id(party), Some(vec![])),
            Command::Resume(party) => self.freeze(self.id(party), None),
            Command::Cut(ends) => self.tell_ends(ends, Order::Cut),
            Command::Heal(ends) => self.tell_ends(ends, Order::Heal),
        }
    }

    /// Gives a process an order, if it is running.
    pub fn tell(&mut self, party: Party, order: Order) -> Result<(), Failure> {
        self.deliver(self.id(party), SimEvent::Order(order))
    }

    pub(super) fn stop(&mut self, party: Party) -> Result<(), Failure> {
        let id = self.id(party);
        let Some(mut incarnation) = self.processes[id].incarnation.take() else { return Ok(()) };
        self.network.leave(id);
        self.notify(party, Notice::Fired(incarnation.link_layer.take_fired()))
    }

    fn tell_ends(&mut self, [a, b]: [Party; 2], order: fn(Party) -> Order) -> Result<(), Failure> {
        self.tell(a, order(b))?;
        self.tell(b, order(a))
    }

    fn deliver(&mut self, id: ProcessId, event: SimEvent) -> Result<(), Failure> {
        let now = self.network.now();
        let Some(incarnation) = &mut self.processes[id].incarnation else { return Ok(()) };
        if let Some(backlog) = &mut incarnation.backlog {
            backlog.push(event);
            return Ok(());
        }
        match event {
            SimEvent::Timeout(time) => incarnation.wake(now, time),
            SimEvent::Order(order) => incarnation.link_layer.handle_order(now, order),
            SimEvent::Dial(channel) => return self.connect(id, channel),
            SimEvent::Arrival(channel, connection, _)
                if !self.network.is_current(id, channel, connection) => {}
            SimEvent::Arrival(channel, _, Arrival::Close) => {
                incarnation.link_layer.handle_closed(now, channel)
            }
            // A refusal has banned the sender, which is all that a real driver does about it too.
            SimEvent::Arrival(channel, _, Arrival::Frame(frame)) => {
                drop(incarnation.link_layer.handle_frame(now, channel, frame))
            }
        }
        self.pump(id)
    }

    fn connect(&mut self, id: ProcessId, channel: Channel) -> Result<(), Failure> {
        let (now, far) = (self.network.now(), self.network.far_end(id, channel));
        match &mut self.processes[far.0].incarnation {
            None => return Ok(()),
            // A frozen process answers the call when it thaws.
            Some(Incarnation { backlog: Some(backlog), .. }) => {
                backlog.push(SimEvent::Dial(far.1));
                return Ok(());
            }
            Some(_) => self.network.open(id, channel),
        }
        let token = |(id, channel): (ProcessId, Channel)| {
            self.processes[id].incarnation.as_ref()?.link_layer.token_for(channel)
        };
        for ((id, channel), token) in [((id, channel), token(far)), (far, token((id, channel)))] {
            if let Some(incarnation) = &mut self.processes[id].incarnation {
                incarnation.link_layer.handle_connected(now, channel, token);
            }
        }
        self.pump(id)?;
        self.pump(far.0)
    }

    /// Lets a process do all that it can without time passing.
    fn pump(&mut self, id: ProcessId) -> Result<(), Failure> {
        let (now, party) = (self.network.now(), self.processes[id].wiring.me);
        while let Some(incarnation) = &mut self.processes[id].incarnation {
            match incarnation.poll(now, &mut self.effects) {
                None => {
                    if let Some(time) = incarnation.rearm() {
                        self.network.wake(id, time);
                    }
                    break;
                }
                Some(Output::Transmit(channel, frame)) => {
                    self.network.send(id, channel, Arrival::Frame(frame))
                }
                Some(Output::Redial(channel)) => self.network.redial(id, channel),
                Some(Output::Record(event)) => {
                    self.processes[id].clock = event.clock;
                    self.observer.event(party, event)?;
                }
                Some(Output::Host(Request::Checkpoint(saved))) => {
                    self.processes[id].disk.checkpoint = Some(saved)
                }
                Some(Output::Host(Request::Journal(entry))) => {
                    self.processes[id].disk.journal.get_or_insert_default().push(entry);
                    self.progressed = now;
                    self.observer.journalled();
                }
                Some(Output::Host(Request::Notify(notice))) => self.notify(party, notice)?,
                Some(Output::Host(Request::Exit(ending))) => {
                    self.stop(party)?;
                    self.notify(party, Notice::Ended(ending))?;
                }
            }
        }
        Ok(())
    }

    fn notify(&mut self, party: Party, notice: Notice) -> Result<(), Failure> {
        self.observer.notice(party, &notice)?;
        self.notices.push_back((party, notice));
        Ok(())
    }

    /// Gives a process a backlog, or takes it away and works through it.
    fn freeze(&mut self, id: ProcessId, backlog: Option<Vec<SimEvent>>) -> Result<(), Failure> {
        let Some(incarnation) = &mut self.processes[id].incarnation else { return Ok(()) };
        let missed = std::mem::replace(&mut incarnation.backlog, backlog).unwrap_or_default();
        missed.into_iter().try_for_each(|event| self.deliver(id, event))
    }

    fn id(&self, party: Party) -> ProcessId {
        match party {
            Party::Agent(id) => id,
            Party::Coordinator => self.seats.len(),
        }
    }
}
