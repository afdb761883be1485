//! What the back ends with real processes share: the loop that supervises a fleet.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::OptionFuture;
use sepset_link::actor::{Ending, Notice, Order};
use sepset_link::fault::Fault;
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_supervisor::{Command, Supervisor, SupervisorEffect};
use sepset_trace::folder::{RunFolder, output_name};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

use crate::error::Result;
use crate::fault_server::{FaultServer, Request};
use crate::launcher_trace::LauncherTrace;
use crate::resume::Start;
use crate::role::{HEARTBEAT, RunSettings, Store};
use crate::stop::Stop;
use crate::{Cancel, Update};

/// How often a launcher looks whether it has been cancelled.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// A run that is about to start.
pub(crate) struct Launch<'a> {
    pub fleet: &'a Fleet,
    pub settings: RunSettings,
    /// The run folder, unless the run is not recorded.
    pub folder: Option<&'a RunFolder>,
    /// Where the processes keep their state: the run folder, a temporary one, or nowhere.
    pub state: Option<&'a Path>,
    pub start: &'a Start,
    pub cancel: &'a Cancel,
    pub stop: Stop<'a>,
    pub notify: &'a dyn Fn(Update),
}

/// What a back end learns of its processes.
pub(crate) enum ProcessEvent {
    Notice(Party, Notice),
    /// The process has exited, and all its notices have been passed on.
    Exit(Party),
}

/// How a process ended, in words.
pub(crate) enum ProcessExit {
    /// Something else ended it, which is a fault that the fleet is built to bear.
    Killed(String),
    /// It exited, or did something that the system ends a program for.
    Crashed(String),
}

impl ProcessExit {
    /// From the exit code of a container, which is 128 more than any signal that ended it.
    pub fn of_container(code: i32) -> Self {
        let is_signal = (129..=160).contains(&code);
        ExitStatus::from_raw(if is_signal { code - 128 } else { code << 8 }).into()
    }
}

impl From<ExitStatus> for ProcessExit {
    fn from(status: ExitStatus) -> Self {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        match status.signal() {
            None | Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGSYS | SIGTRAP) => {
                Self::Crashed(status.to_string())
            }
            Some(_) => Self::Killed(status.to_string()),
        }
    }
}

/// A way to run each role as a real process.
pub(crate) trait Processes {
    /// Starts every process.
    async fn start(&mut self) -> Result<()>;

    /// Brings about a fault or ends one, and returns once it is in force.
    async fn execute(&mut self, command: Command, supervisor: &Supervisor) -> Result<()>;

    /// Passes on an order, if the process is there to take it.
    async fn send(&mut self, party: Party, order: Order);

    /// How a process ended, unless it was killed on command or has been started again since.
    async fn reap(&mut self, party: Party) -> Option<ProcessExit>;

    /// Ends every process, after giving it the chance to send its last notices.
    async fn stop(&mut self) -> Result<()>;
}

impl Launch<'_> {
    /// The folder that one process writes to.
    pub fn output(&self, party: Party) -> Option<PathBuf> {
        Some(self.state?.join(output_name(party, &self.fleet.topology().agents)))
    }

    /// The scenario's faults, less those that were over before the run was resumed.
    pub fn script(&self) -> Vec<Fault> {
        self.fleet
            .faults
            .iter()
            .filter(|fault| !self.start.spent.contains(fault))
            .cloned()
            .collect()
    }

    /// Runs the fleet on the back end that `make` makes, and leaves none of it running.
    pub fn supervise<P: Processes>(
        &self,
        make: impl FnOnce(mpsc::UnboundedSender<ProcessEvent>) -> Result<P>,
    ) -> Result<Outcome> {
        let (sender, events) = mpsc::unbounded_channel();
        let agents = &self.fleet.topology().agents;
        // Local processes die with the thread that started them, so this one does it all.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let supervisor = runtime.block_on(async {
            let epoch = UNIX_EPOCH.elapsed().unwrap_or_default();
            let launcher = Launcher {
                launch: self,
                processes: make(sender)?,
                supervisor: Supervisor::new(agents, &self.script(), self.settings.timing.hold),
                events,
                trace: LauncherTrace::open(self, epoch)?,
                began: Instant::now(),
                silence: Duration::ZERO,
            };
            launcher.run().await
        })?;
        Ok(self.fleet.complete(supervisor.conclude(|| self.salvage())?))
    }

    /// What the journal shows of a run whose coordinator gave no outcome.
    fn salvage(&self) -> Result<Outcome, Failure> {
        let folder = self.output(Party::Coordinator).expect("real processes keep state");
        let journal = Store::new(&folder, &self.settings.run).journal()?;
        self.fleet.actors().salvage(self.fleet.setup(), &journal.unwrap_or_default())
    }

    /// Tells the caller at once of what they would otherwise sit and wait through.
    pub fn report(&self, party: Party, notice: &Notice) {
        self.stop.handle_notice(notice);
        match notice {
            &Notice::Progress(done, total) => (self.notify)(Update::Steps { done, total }),
            Notice::Status(status) => (self.notify)(Update::Status(status.clone())),
            Notice::Ended(Ending::Failed(cause)) => {
                let name = party.name(&self.fleet.topology().agents);
                (self.notify)(Update::Failure(format!("{name} failed: {cause}")));
            }
            _ => {}
        }
    }
}

/// Drives the pure [`Supervisor`] with real processes and a real clock.
struct Launcher<'a, P> {
    launch: &'a Launch<'a>,
    processes: P,
    supervisor: Supervisor,
    events: mpsc::UnboundedReceiver<ProcessEvent>,
    trace: LauncherTrace,
    began: Instant,
    /// For how long the coordinator has said nothing. It is counted in ticks, so that a launcher
    /// that was itself stopped does not wake to find the time gone.
    silence: Duration,
}

impl<P: Processes> Launcher<'_, P> {
    async fn run(mut self) -> Result<Supervisor> {
        let watched = self.watch().await;
        let stopped = self.processes.stop().await;
        while let Ok(last) = self.events.try_recv() {
            if let ProcessEvent::Notice(party, notice) = last {
                self.handle_notice(party, notice);
            }
        }
        let closed = self.trace.close(self.began.elapsed());
        watched?;
        stopped?;
        closed?;
        Ok(self.supervisor)
    }

    async fn watch(&mut self) -> Result<()> {
        let server = self.launch.folder.map(|folder| FaultServer::open(&folder.path));
        let mut server = OptionFuture::from(server).await.transpose()?;
        self.processes.start().await?;
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !self.supervisor.is_over() {
            if self.launch.stop.at_once() {
                self.supervisor.interrupt();
                break;
            }
            if self.launch.stop.after_step() {
                self.supervisor.finish();
            }
            let due = self.supervisor.poll_timeout();
            let due = due.map(|time| tokio::time::sleep_until(self.began + time));
            let request = server.as_mut().map(|server| server.requests.recv());
            tokio::select! {
                            Some(event) = self.events.recv() => self.handle_event(event).await,
                            Some(()) = OptionFuture::from(due) => {
                                self.supervisor.handle_timeout(self.began.elapsed());
                            }
                            Some(Some((request, reply))) = OptionFuture::from(request) => {
                                let answer = match request {
                                    Request::Go => self.supervisor.go(self.began.elapsed()),
                                    Request::Command(command) => self.supervisor.handle_command(command),
            Request::Add(fault) => { self.supervisor.add_fault(self.began.elapsed(), fault); Ok(()) }
            Request::Clear => self.supervisor.clear_faults(),
                                };
                                // Whoever asked may count on the fault being in force once they are answered.
                                self.apply_effects().await?;
                                let _ = reply.send(answer.map_err(|failure| failure.to_string()));
                            }
                            _ = ticks.tick() => self.count_silence(),
                        }
            self.apply_effects().await?;
        }
        Ok(())
    }

    async fn handle_event(&mut self, event: ProcessEvent) {
        match event {
            ProcessEvent::Notice(party, notice) => self.handle_notice(party, notice),
            ProcessEvent::Exit(party) => match self.processes.reap(party).await {
                Some(ProcessExit::Crashed(how)) if !self.supervisor.is_dead(party) => {
                    let ending = Ending::Failed(format!("it crashed ({how})"));
                    self.handle_notice(party, Notice::Ended(ending));
                }
                Some(ProcessExit::Killed(how)) => self.supervisor.handle_exit(party, &how),
                _ => {}
            },
        }
    }

    /// Ends the run once the coordinator has been silent for longer than its agents wait for it.
    fn count_silence(&mut self) {
        let timing = &self.launch.settings.timing;
        self.silence += TICK;
        if self.silence > timing.gather + timing.patience + 2 * HEARTBEAT {
            self.supervisor.give_up_coordinator();
        }
    }

    fn handle_notice(&mut self, party: Party, notice: Notice) {
        if party == Party::Coordinator {
            self.silence = Duration::ZERO;
        }
        if matches!(notice, Notice::Reached(_)) && self.supervisor.is_held() {
            (self.launch.notify)(Update::Held);
        }
        self.launch.report(party, &notice);
        self.trace.notice(&notice);
        self.supervisor.handle_notice(self.began.elapsed(), party, notice);
    }

    async fn apply_effects(&mut self) -> Result<()> {
        while let Some(effect) = self.supervisor.poll_effect() {
            match effect {
                SupervisorEffect::Carry(command) => {
                    self.trace.command(self.began.elapsed(), command)?;
                    self.processes.execute(command, &self.supervisor).await?;
                }
                SupervisorEffect::Tell(party, order) => self.processes.send(party, order).await,
            }
        }
        Ok(())
    }
}
