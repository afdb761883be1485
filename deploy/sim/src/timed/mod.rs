//! The simulator for runs in which time matters, or which are recorded.
//!
//! It runs the same actors, link layer and supervisor as a real fleet. Only the connections and
//! the clock are simulated, so a wait of ten seconds costs nothing and every run can be replayed.

mod network;
mod process;

use std::time::Duration;

use network::{Arrival, Network, ProcessId, SimEvent};
use process::{Incarnation, Process};
use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Channel, Ending, Notice, Order, Request, Time, Timing};
use sepset_link::event::Event;
use sepset_link::fault::Fault;
use sepset_link::{LinkLayer, Output, Wiring};
use sepset_model::{Failure, Outcome, Party, Seat, Topology};
use sepset_supervisor::{Command, Conclusion, Supervisor, SupervisorEffect};

/// A run that commits nothing for this many times its longest wait has hung.
const HUNG: u32 = 20;

/// Makes the actors of one run.
pub trait ActorFactory {
    /// An agent that has just started or restarted.
    fn agent(
        &self,
        seat: Seat,
        timing: &Timing,
        checkpoint: Option<&[u8]>,
    ) -> Result<Box<dyn Actor>, Failure>;

    /// The coordinator, just started or restarted.
    fn coordinator(
        &self,
        setup: Setup,
        timing: &Timing,
        journal: Option<&[Vec<u8>]>,
    ) -> Result<Box<dyn Actor>, Failure>;

    /// What a journal shows of a run that its coordinator did not finish.
    fn salvage(&self, setup: Setup, journal: &[Vec<u8>]) -> Result<Outcome, Failure>;
}

/// Watches a simulated run. A failure ends the run.
pub trait Observer {
    /// Whether it wants [`event`](Self::event) called, which costs time.
    fn is_recording(&self) -> bool {
        false
    }

    /// A process put something on record.
    fn event(&mut self, _party: Party, _event: Event) -> Result<(), Failure> {
        Ok(())
    }

    /// A process told the launcher something.
    fn notice(&mut self, _party: Party, _notice: &Notice) -> Result<(), Failure> {
        Ok(())
    }

    /// The launcher carried out a command.
    fn command(&mut self, _now: Time, _command: Command) -> Result<(), Failure> {
        Ok(())
    }

    /// The coordinator closed a turn.
    fn journalled(&mut self) {}

    /// Whether to end the run where it stands.
    fn interrupts(&mut self) -> bool {
        false
    }
}

impl Observer for () {}

/// Runs a fleet to its end.
pub fn run(
    actors: &dyn ActorFactory,
    topology: &Topology,
    faults: &[Fault],
    seed: u64,
    timing: &Timing,
    observer: &mut dyn Observer,
) -> Result<Conclusion, Failure> {
    let seats = topology.seats(seed);
    let wirings: Vec<_> = seats
        .iter()
        .map(Wiring::of_agent)
        .chain([Wiring::of_coordinator(&topology.agents)])
        .collect();
    let mut simulation = Simulation {
        actors,
        observer,
        timing: Timing { hold: false, ..*timing },
        setup: Setup::new(topology, faults, seed),
        supervisor: Supervisor::new(&topology.agents, faults, false),
        network: Network::new(&wirings),
        processes: wirings.into_iter().map(Process::new).collect(),
        seats,
        journal: None,
        progressed: Time::ZERO,
    };
    simulation.run()?;
    let Simulation { supervisor, setup, journal, .. } = simulation;
    supervisor.conclude(|| actors.salvage(setup, &journal.unwrap_or_default()))
}

struct Simulation<'a> {
    actors: &'a dyn ActorFactory,
    observer: &'a mut dyn Observer,
    timing: Timing,
    setup: Setup,
    seats: Vec<Seat>,
    supervisor: Supervisor,
    network: Network,
    /// The agents, and then the coordinator.
    processes: Vec<Process>,
    journal: Option<Vec<Vec<u8>>>,
    /// When the last turn closed or the last command was carried out.
    progressed: Time,
}

impl Simulation<'_> {
    fn run(&mut self) -> Result<(), Failure> {
        (0..self.processes.len()).try_for_each(|id| self.start(id))?;
        let longest_wait = self.longest_wait();
        while let Some(effect) = self.supervisor.poll_effect() {
            self.carry_out(effect)?;
        }
        while !self.supervisor.is_over() {
            let due = self.supervisor.poll_timeout();
            match self.network.next(due) {
                Some((id, event)) => self.deliver(id, event)?,
                None if due.is_some() => self.supervisor.handle_timeout(self.network.now()),
                None => return Err(Failure::new("the fleet hung: nothing is left to happen")),
            }
            while let Some(effect) = self.supervisor.poll_effect() {
                self.carry_out(effect)?;
            }
            if self.observer.interrupts() {
                self.supervisor.interrupt();
            }
            let stalled = self.network.now() - self.progressed;
            if stalled > longest_wait * HUNG && self.supervisor.poll_timeout().is_none() {
                return Err(Failure::new(format_args!(
                    "the fleet hung: no turn closed in {stalled:?}"
                )));
            }
        }
        (0..self.processes.len()).try_for_each(|id| self.end(id))
    }

    /// A message may be waited for once for each agent that it passes, and each wait may be long.
    fn longest_wait(&self) -> Duration {
        let Timing { patience, gather, pace, .. } = self.timing;
        gather + pace + patience * self.processes.len() as u32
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
        for (id, channel) in [(id, channel), far] {
            if let Some(incarnation) = &mut self.processes[id].incarnation {
                incarnation.link_layer.handle_connected(now, channel, None);
            }
        }
        self.pump(id)?;
        self.pump(far.0)
    }

    /// Lets a process do all that it can without time passing.
    fn pump(&mut self, id: ProcessId) -> Result<(), Failure> {
        let (now, party) = (self.network.now(), self.processes[id].wiring.me);
        while let Some(incarnation) = &mut self.processes[id].incarnation {
            match incarnation.poll(now) {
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
                    self.processes[id].checkpoint = Some(saved)
                }
                Some(Output::Host(Request::Journal(entry))) => {
                    self.journal.get_or_insert_default().push(entry);
                    self.progressed = now;
                    self.observer.journalled();
                }
                Some(Output::Host(Request::Notify(notice))) => self.notify(party, notice)?,
                Some(Output::Host(Request::Exit(ending))) => {
                    self.end(id)?;
                    self.notify(party, Notice::Ended(ending))?;
                }
            }
        }
        Ok(())
    }

    fn notify(&mut self, party: Party, notice: Notice) -> Result<(), Failure> {
        self.observer.notice(party, &notice)?;
        self.supervisor.handle_notice(self.network.now(), party, notice);
        Ok(())
    }

    fn carry_out(&mut self, effect: SupervisorEffect) -> Result<(), Failure> {
        let command = match effect {
            SupervisorEffect::Tell(party, order) => {
                return self.deliver(self.id(party), SimEvent::Order(order));
            }
            SupervisorEffect::Carry(command) => command,
        };
        self.progressed = self.network.now();
        self.observer.command(self.network.now(), command)?;
        match command {
            Command::Kill(party) => self.end(self.id(party)),
            Command::Restart(party) => self.start(self.id(party)),
            Command::Pause(party) => self.freeze(self.id(party), Some(vec![])),
            Command::Resume(party) => self.freeze(self.id(party), None),
            Command::Cut(ends) => self.tell_ends(ends, Order::Cut),
            Command::Heal(ends) => self.tell_ends(ends, Order::Heal),
        }
    }

    fn tell_ends(&mut self, [a, b]: [Party; 2], order: fn(Party) -> Order) -> Result<(), Failure> {
        self.carry_out(SupervisorEffect::Tell(a, order(b)))?;
        self.carry_out(SupervisorEffect::Tell(b, order(a)))
    }

    fn start(&mut self, id: ProcessId) -> Result<(), Failure> {
        let process = &mut self.processes[id];
        let actor = match self.seats.get(id) {
            Some(seat) => {
                self.actors.agent(seat.clone(), &self.timing, process.checkpoint.as_deref())
            }
            None => {
                let actor = self.actors.coordinator(
                    self.setup.clone(),
                    &self.timing,
                    self.journal.as_deref(),
                );
                self.journal.get_or_insert_default();
                actor
            }
        };
        let actor = match (actor, process.wiring.me) {
            (Ok(actor), _) => actor,
            (Err(cause), party) => {
                return self.notify(party, Notice::Ended(Ending::Failed(cause.to_string())));
            }
        };
        let Setup { faults, seed, .. } = &self.setup;
        let mut link_layer = LinkLayer::new(
            process.wiring.clone(),
            faults,
            *seed,
            self.timing.patience,
            self.network.now(),
        );
        if self.observer.is_recording() {
            link_layer.record_from(process.clock);
        }
        process.incarnation = Some(Incarnation::new(actor, link_layer));
        self.network.join(id);
        self.pump(id)
    }

    fn end(&mut self, id: ProcessId) -> Result<(), Failure> {
        let Some(mut incarnation) = self.processes[id].incarnation.take() else { return Ok(()) };
        self.network.leave(id);
        self.notify(
            self.processes[id].wiring.me,
            Notice::Fired(incarnation.link_layer.take_fired()),
        )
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
