//! The simulator for runs in which time matters, or which are recorded.
//!
//! It runs the same actors, link layer and supervisor as a real fleet. Only the connections and
//! the clock are simulated, so a wait of ten seconds costs nothing and every run can be replayed.

mod cluster;
mod network;
mod process;
mod thinking;

pub use cluster::Cluster;
pub use process::Disk;
use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Notice, Time, Timing};
use sepset_link::event::Event;
use sepset_link::fault::Fault;
use sepset_model::{Failure, Outcome, Party, Seat, Topology};
use sepset_supervisor::{Command, Conclusion, Supervisor, SupervisorEffect};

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

    /// Whether it wants observations, actions and rewards among those events.
    fn records_world(&self) -> bool {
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

    /// Whether the step that is under way is to be the last.
    fn finishes(&mut self) -> bool {
        false
    }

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
    let mut simulation =
        Simulation::start(actors, Cluster::new(topology, faults, seed, timing, observer))?;
    simulation.run_until(None)?;
    simulation.conclude()
}

/// A cluster under a launcher.
pub struct Simulation<'a> {
    actors: &'a dyn ActorFactory,
    cluster: Cluster<'a>,
    supervisor: Supervisor,
}

impl<'a> Simulation<'a> {
    /// Starts every process of a new cluster, unless the run is interrupted first.
    pub fn start(actors: &'a dyn ActorFactory, mut cluster: Cluster<'a>) -> Result<Self, Failure> {
        let mut supervisor =
            Supervisor::new(&cluster.setup().agents, &cluster.setup().faults, false);
        for party in cluster.parties() {
            // Each external program may take seconds to start.
            if cluster.is_interrupted() {
                supervisor.interrupt();
                break;
            }
            cluster.start(party, actors, None)?;
        }
        let mut simulation = Self { actors, cluster, supervisor };
        simulation.supervise()?;
        Ok(simulation)
    }

    /// Its processes.
    pub fn cluster(&mut self) -> &mut Cluster<'a> {
        &mut self.cluster
    }

    /// Carries out a command, as `sepset fault` does.
    pub fn command(&mut self, command: Command) -> Result<(), Failure> {
        self.supervisor.handle_command(command)?;
        self.supervise()
    }

    /// Runs until the run is over, or until `limit`.
    pub fn run_until(&mut self, limit: Option<Time>) -> Result<(), Failure> {
        while !self.supervisor.is_over() && limit.is_none_or(|limit| self.cluster.now() < limit) {
            let due = self.supervisor.poll_timeout();
            if !self.cluster.step(due.into_iter().chain(limit).min())? {
                self.supervisor.handle_timeout(self.cluster.now());
            }
            if self.cluster.is_finishing() {
                self.supervisor.finish();
            }
            self.supervise()?;
            if self.cluster.is_interrupted() {
                self.supervisor.interrupt();
            }
            if self.supervisor.poll_timeout().is_none() {
                self.cluster.check_progress()?;
            }
        }
        Ok(())
    }

    /// Stops the processes of a run that is over, and gives its result.
    pub fn conclude(mut self) -> Result<Conclusion, Failure> {
        self.cluster.parties().into_iter().try_for_each(|party| self.cluster.stop(party))?;
        self.pass_notices();
        let journal = self.cluster.disk(Party::Coordinator).journal.take().unwrap_or_default();
        self.supervisor.conclude(|| self.actors.salvage(self.cluster.setup().clone(), &journal))
    }

    /// Tells the supervisor what has happened, and does what it asks, until it asks no more.
    fn supervise(&mut self) -> Result<(), Failure> {
        loop {
            self.pass_notices();
            match self.supervisor.poll_effect() {
                Some(SupervisorEffect::Tell(party, order)) => self.cluster.tell(party, order)?,
                Some(SupervisorEffect::Carry(command)) => {
                    self.cluster.carry_out(command, self.actors, None)?
                }
                None => return Ok(()),
            }
        }
    }

    fn pass_notices(&mut self) {
        while let Some((party, notice)) = self.cluster.poll_notice() {
            self.supervisor.handle_notice(self.cluster.now(), party, notice);
        }
    }
}
