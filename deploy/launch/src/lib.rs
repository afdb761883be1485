//! Launching a fleet, and seeing it to its end.

mod child;
pub mod compose;
pub mod containers;
pub mod fault_server;
pub mod fork_server;
mod launcher_trace;
pub mod local;
mod progress;
pub mod role;
pub mod sim;
pub mod terminal;

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use fault_server::{FaultServer, Request};
use futures_util::future::OptionFuture;
use launcher_trace::LauncherTrace;
use progress::Progress;
use sepset_link::actor::{Ending, Notice, Order};
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_supervisor::{Command, Supervisor, SupervisorEffect};
use sepset_trace::folder::{RunFolder, output_name};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::role::{RunSettings, Store};
use crate::terminal::shell_word;

/// A run that is about to start.
pub struct Launch<'a> {
    pub fleet: &'a Fleet,
    pub settings: RunSettings,
    /// The run folder, unless the run is not recorded.
    pub folder: Option<&'a RunFolder>,
    /// Where the processes keep their state: the run folder, a temporary one, or nowhere.
    pub state: Option<&'a Path>,
}

/// What a back end hears of its processes.
pub(crate) enum News {
    Notice(Party, Notice),
    /// A process has no more to say.
    Exit(Party),
}

/// A way to run each role as a real process.
pub(crate) trait BackEnd {
    /// Starts every process.
    async fn start(&mut self) -> Result<()>;

    /// Brings about a fault or ends one, and returns once it is in force.
    async fn carry(&mut self, command: Command, supervisor: &Supervisor) -> Result<()>;

    /// Passes on an order, if the process is there to take it.
    async fn tell(&mut self, party: Party, order: Order);

    /// How a process ended, unless it was killed on command or has been started again since.
    async fn reap(&mut self, party: Party) -> Option<String>;

    /// Ends every process, after giving it the chance to send its last news.
    async fn stop(&mut self) -> Result<()>;
}

impl Launch<'_> {
    /// The folder that one process writes to.
    pub fn output(&self, party: Party) -> Option<PathBuf> {
        Some(self.state?.join(output_name(party, &self.fleet.topology().agents)))
    }

    /// Runs the fleet on the back end that `make` makes, and leaves none of it running.
    pub(crate) fn supervise<B: BackEnd>(
        &self,
        make: impl FnOnce(mpsc::UnboundedSender<News>) -> Result<B>,
    ) -> Result<Outcome> {
        let Fleet { faults, .. } = self.fleet;
        let mut supervisor =
            Supervisor::new(&self.fleet.topology().agents, faults, self.settings.timing.hold);
        let (sender, mut news) = mpsc::unbounded_channel();
        // Local processes die with the thread that started them, so this one does it all.
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let mut back_end = make(sender)?;
            let began = Instant::now();
            let mut launcher_trace = LauncherTrace::open(self, UNIX_EPOCH.elapsed()?)?;
            let watched = self
                .watch(&mut back_end, &mut supervisor, &mut news, &mut launcher_trace, began)
                .await;
            let stopped = back_end.stop().await;
            while let Ok(last) = news.try_recv() {
                if let News::Notice(party, notice) = last {
                    supervisor.handle_notice(began.elapsed(), party, notice);
                }
            }
            watched.and(stopped).and(launcher_trace.close(began.elapsed()).map_err(Into::into))
        })?;
        let salvage = || {
            let store = self
                .output(Party::Coordinator)
                .map(|folder| Store::new(&folder, &self.settings.run));
            let journal = store.map(|store| store.journal()).transpose().map_err(Failure::new)?;
            self.fleet.actors().salvage(self.fleet.setup(), &journal.flatten().unwrap_or_default())
        };
        Ok(self.fleet.complete(supervisor.conclude(salvage)?))
    }

    async fn watch(
        &self,
        back_end: &mut impl BackEnd,
        supervisor: &mut Supervisor,
        news: &mut mpsc::UnboundedReceiver<News>,
        launcher_trace: &mut LauncherTrace,
        began: Instant,
    ) -> Result<()> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut control =
            OptionFuture::from(self.folder.map(|folder| FaultServer::open(&folder.path)))
                .await
                .transpose()?;
        let mut progress = Progress::default();
        back_end.start().await?;
        while !supervisor.is_over() {
            let due = supervisor.poll_timeout().map(|time| tokio::time::sleep_until(began + time));
            let request = control.as_mut().map(|control| control.requests.recv());
            let mut reply = None;
            tokio::select! {
                Some(news) = news.recv() => match news {
                    News::Notice(party, notice) => {
                        progress.show(&notice);
                        launcher_trace.notice(&notice);
                        self.remark(party, &notice, supervisor);
                        supervisor.handle_notice(began.elapsed(), party, notice);
                    }
                    News::Exit(party) => {
                        back_end.reap(party).await.inspect(|how| supervisor.handle_exit(party, how));
                    }
                },
                Some(()) = OptionFuture::from(due) => supervisor.handle_timeout(began.elapsed()),
                Some(Some((request, sender))) = OptionFuture::from(request) => {
                    let answer = match request {
                        Request::Go => supervisor.go(began.elapsed()),
                        Request::Command(command) => supervisor.handle_command(command),
                    };
                    reply = Some((sender, answer.map_err(|failure| failure.to_string())));
                }
                _ = interrupt.recv() => supervisor.interrupt(),
                _ = terminate.recv() => supervisor.interrupt(),
            }
            while let Some(effect) = supervisor.poll_effect() {
                match effect {
                    SupervisorEffect::Carry(command) => {
                        launcher_trace.command(began.elapsed(), command)?;
                        back_end.carry(command, supervisor).await?;
                    }
                    SupervisorEffect::Tell(party, order) => back_end.tell(party, order).await,
                }
            }
            reply.map(|(sender, answer)| sender.send(answer));
        }
        Ok(())
    }

    /// Tells the user at once of what they would otherwise sit and wait through.
    fn remark(&self, party: Party, notice: &Notice, supervisor: &Supervisor) {
        match (notice, self.folder) {
            (Notice::Reached(0), Some(folder)) if supervisor.is_held() => {
                eprintln!(
                    "the fleet is connected; `sepset fault {} go` starts it",
                    shell_word(&folder.path.to_string_lossy())
                );
            }
            (Notice::Ended(Ending::Failed(cause)), _) => {
                tracing::error!("{} failed: {cause}", party.name(&self.fleet.topology().agents));
            }
            _ => {}
        }
    }
}

/// 128 random bits, in hex.
pub fn random_id() -> Result<String> {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bits)))
}
