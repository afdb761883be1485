//! The local back end: a process for each role, on loopback.

mod child;
mod control_channel;
mod fork_server;
mod serve;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use child::Child;
use rustix::process::Signal;
use sepset_link::actor::Order;
use sepset_link::fault::Fault;
use sepset_model::{Failure, Outcome, Party, Topology};
use sepset_scenario::Refusal;
use sepset_supervisor::{Command, Supervisor};
use sepset_wire::Authority;
pub use serve::serve;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::error::{Context, Result};
use crate::launch::{Launch, ProcessEvent, ProcessExit, Processes};
use crate::role::{self, Participant, ProcessConfig, Role};
use crate::{Worker, json_line};

/// The most agents and links that are started as processes on one machine.
const MOST_AGENTS: usize = 5_000;
const MOST_LINKS: usize = 100_000;

/// A fleet of more agents than this could pass the usual soft limit on open files.
const FEW_AGENTS: usize = 64;

/// How long the processes have to write their last output before they are killed.
const GRACE: Duration = Duration::from_secs(10);

/// Refuses a fleet that is too large to be processes.
pub(crate) fn check_size(topology: &Topology) -> Result<(), Refusal> {
    let (agents, links) = (topology.agents.len(), topology.links.len());
    if agents > MOST_AGENTS || links > MOST_LINKS {
        let cause = format!(
            "{agents} agents with {links} links pass the limit for local processes, {MOST_AGENTS} with {MOST_LINKS}"
        );
        return Err(Refusal::new(cause).hint("run it with --on sim"));
    }
    Ok(())
}

pub(crate) fn run(launch: &Launch, worker: &Worker) -> Result<Outcome> {
    Child::keep_until_reaped();
    if launch.fleet.topology().agents.len() > FEW_AGENTS {
        role::allow_many_files();
    }
    launch.supervise(|events| {
        let member = |participant: Participant| {
            let listener = participant.wiring().listens().then(listen).transpose()?;
            Ok(Member { participant, listener, process: None })
        };
        let members = role::participants(launch.fleet).into_iter().map(member);
        let members = members.collect::<io::Result<_>>().context("cannot listen on loopback")?;
        let authority = Authority::new().map_err(Failure::from_error)?;
        Ok(Local { launch, worker, authority, members, events })
    })
}

fn listen() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Every agent calls at once, and one that finds the queue full tries again a second later.
    rustix::net::listen(&listener, MOST_AGENTS as i32)?;
    listener.local_addr().map(|address| (listener, address))
}

struct Local<'a> {
    launch: &'a Launch<'a>,
    worker: &'a Worker,
    authority: Authority,
    /// The coordinator, and then the agents.
    members: Vec<Member>,
    events: UnboundedSender<ProcessEvent>,
}

struct Member {
    participant: Participant,
    listener: Option<(TcpListener, SocketAddr)>,
    process: Option<Process>,
}

struct Process {
    child: Child,
    /// Dropping this tells the process to stop.
    orders: Option<OwnedWriteHalf>,
    /// Ends when the process does.
    reader: JoinHandle<()>,
}

impl Local<'_> {
    fn member(&self, party: Party) -> usize {
        match party {
            Party::Coordinator => 0,
            Party::Agent(id) => id + 1,
        }
    }

    fn process(&mut self, party: Party) -> &mut Option<Process> {
        let member = self.member(party);
        &mut self.members[member].process
    }

    /// An agent's checkpoints cost time, and serve only if it can be started again.
    fn keeps_state(&self, party: Party) -> bool {
        let Launch { fleet, folder, .. } = self.launch;
        party == Party::Coordinator
            || folder.is_some()
            || fleet.faults.iter().any(Fault::needs_launcher)
    }

    /// Gives a role to a process that is waiting for one, or else to a new one.
    fn assign(&mut self, party: Party, waiting: Option<(Child, UnixStream)>) -> Result<()> {
        let Launch { fleet, settings, .. } = self.launch;
        let name = party.name(&fleet.topology().agents);
        let start = || spawn(self.worker);
        let (child, near) =
            waiting.map_or_else(start, Ok).context(format_args!("cannot start {name}"))?;

        let Member { participant, listener, .. } = &self.members[self.member(party)];
        let address = |peer| {
            let (_, address) = self.members[self.member(peer)]
                .listener
                .as_ref()
                .expect("whoever is dialled listens");
            address.to_string()
        };
        let config = ProcessConfig {
            role: Role::new(fleet, settings, participant.clone(), address),
            credentials: self.authority.issue(name).map_err(Failure::from_error)?,
            output: self.launch.output(party).filter(|_| self.keeps_state(party)),
        };
        // A process that dies before it has read this is reported by its reader.
        let _ = control_channel::send_config(
            &near,
            &config,
            listener.as_ref().map(|(listener, _)| listener),
        );

        near.set_nonblocking(true)?;
        let (notices, orders) = tokio::net::UnixStream::from_std(near)?.into_split();
        let reader = tokio::spawn(read(party, notices, self.events.clone()));
        *self.process(party) = Some(Process { child, orders: Some(orders), reader });
        Ok(())
    }
}

fn spawn(worker: &Worker) -> io::Result<(Child, UnixStream)> {
    let (near, far) = UnixStream::pair()?;
    Ok((control_channel::command(worker, far).spawn()?.into(), near))
}

async fn read(party: Party, notices: OwnedReadHalf, events: UnboundedSender<ProcessEvent>) {
    let mut lines = BufReader::with_capacity(1024, notices).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        // A kill may have torn the last line.
        if let Ok(notice) = serde_json::from_str(&line) {
            let _ = events.send(ProcessEvent::Notice(party, notice));
        }
    }
    let _ = events.send(ProcessEvent::Exit(party));
}

impl Processes for Local<'_> {
    async fn start(&mut self) -> Result<()> {
        let forks = fork_server::start(self.worker, self.members.len());
        let forks = forks.context(format_args!("cannot start the worker {}", self.worker))?;
        let (mut forks, agents) = (forks.into_iter(), self.launch.fleet.topology().agents.len());
        crate::parties(agents).try_for_each(|party| self.assign(party, forks.next()))
    }

    async fn execute(&mut self, command: Command, supervisor: &Supervisor) -> Result<()> {
        match command {
            Command::Cut([a, b]) => {
                self.send(a, Order::Cut(b)).await;
                self.send(b, Order::Cut(a)).await;
            }
            Command::Heal([a, b]) => {
                self.send(a, Order::Heal(b)).await;
                self.send(b, Order::Heal(a)).await;
            }
            Command::Kill(party) => {
                if let Some(process) = self.process(party).take() {
                    process.child.signal(Signal::KILL)?;
                    // What it said before it died still counts.
                    process.reader.await.map_err(Failure::from_error)?;
                }
            }
            Command::Restart(party) => {
                self.assign(party, None)?;
                for far in supervisor.cut_from(party) {
                    self.send(party, Order::Cut(far)).await;
                }
            }
            Command::Pause(party) => {
                self.process(party).iter().try_for_each(|p| p.child.pause())?
            }
            Command::Resume(party) => {
                self.process(party).iter().try_for_each(|p| p.child.signal(Signal::CONT))?
            }
        }
        Ok(())
    }

    async fn send(&mut self, party: Party, order: Order) {
        if let Some(orders) = self.process(party).as_mut().and_then(|p| p.orders.as_mut()) {
            let _ = orders.write_all(&json_line(&order)).await;
        }
    }

    async fn reap(&mut self, party: Party) -> Option<ProcessExit> {
        let process = self.process(party).take_if(|process| process.reader.is_finished())?;
        let unknown = |error: io::Error| ProcessExit::Killed(error.to_string());
        Some(process.child.wait().map_or_else(unknown, ProcessExit::from))
    }

    async fn stop(&mut self) -> Result<()> {
        let mut processes: Vec<_> =
            self.members.drain(..).filter_map(|member| member.process).collect();
        for process in &mut processes {
            process.orders = None;
            process.child.signal(Signal::CONT)?;
        }
        let limit = Instant::now() + GRACE;
        for process in &mut processes {
            let _ = timeout_at(limit, &mut process.reader).await;
        }
        Ok(())
    }
}
