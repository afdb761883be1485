//! The local back end: a process for each role, on loopback.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;
use sepset_link::actor::Order;
use sepset_model::{Outcome, Party, Topology};
use sepset_scenario::Refusal;
use sepset_supervisor::{Command, Supervisor};
use sepset_wire::Authority;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::child::Child;
use super::{BackEnd, Launch, News, fork_server};
use crate::role::{
    Post, ProcessConfig, Role, control_channel, {self},
};

/// The most agents and links that are started as processes on one machine.
const MOST: (usize, usize) = (5_000, 100_000);

/// How long the processes have to write their last output before they are killed.
const GRACE: Duration = Duration::from_secs(10);

/// Refuses a fleet that is too large to be processes.
pub fn admit(topology: &Topology) -> Result<(), Refusal> {
    let ((most_agents, most_links), agents, links) =
        (MOST, topology.agents.len(), topology.links.len());
    if agents > most_agents || links > most_links {
        let cause = format!(
            "{agents} agents with {links} links pass the limit for local processes, {most_agents} with {most_links}"
        );
        return Err(Refusal::new(cause).hint("run it with --on sim"));
    }
    Ok(())
}

pub fn run(launch: &Launch) -> Result<Outcome> {
    #[cfg(target_os = "linux")]
    schedule_as_batch();
    Child::keep_until_reaped();
    launch.supervise(|news| {
        let member = |post: Post| {
            let listener = post.wiring().listens().then(listen).transpose()?;
            Ok(Member { post, listener, process: None })
        };
        let members =
            role::posts(launch.fleet).into_iter().map(member).collect::<std::io::Result<_>>();
        let members = members.context("cannot listen on loopback")?;
        Ok(Local {
            launch,
            program: std::env::current_exe()?,
            authority: Authority::new()?,
            members,
            news,
        })
    })
}

/// Has the fleet's processes finish their sending before those whom they woke run. With more
/// processes than cores, that makes a tenth more steps a second. Their share of the CPU is unchanged.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn schedule_as_batch() {
    // SAFETY: the parameters are plain integers, and the call only reads them. If it fails, the
    // usual policy stays.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

fn listen() -> std::io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Every agent calls at once, and one that finds the queue full tries again a second later.
    rustix::net::listen(&listener, MOST.0 as i32)?;
    listener.local_addr().map(|address| (listener, address))
}

struct Local<'a> {
    launch: &'a Launch<'a>,
    program: PathBuf,
    authority: Authority,
    /// The coordinator, and then the agents.
    members: Vec<Member>,
    news: UnboundedSender<News>,
}

struct Member {
    post: Post,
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

    /// Gives a role to a process that is waiting for one, or else to a new one.
    fn cast(&mut self, party: Party, waiting: Option<(Child, UnixStream)>) -> Result<()> {
        let Launch { fleet, settings, .. } = self.launch;
        let name = party.name(&fleet.topology().agents);
        let start = || spawn(&self.program);
        let (child, near) =
            waiting.map_or_else(start, Ok).with_context(|| format!("cannot start {name}"))?;

        let Member { post, listener, .. } = &self.members[self.member(party)];
        let address = |peer| {
            let (_, address) = self.members[self.member(peer)]
                .listener
                .as_ref()
                .expect("whoever is dialled listens");
            address.to_string()
        };
        let config = ProcessConfig {
            role: Role::new(fleet, settings, post.clone(), address),
            credentials: self.authority.issue(name)?,
            output: self.launch.output(party),
        };
        // A process that dies before it has read this is reported by its reader.
        let _ =
            control_channel::brief(&near, &config, listener.as_ref().map(|(listener, _)| listener));

        near.set_nonblocking(true)?;
        let (notices, orders) = tokio::net::UnixStream::from_std(near)?.into_split();
        let reader = tokio::spawn(read(party, notices, self.news.clone()));
        *self.process(party) = Some(Process { child, orders: Some(orders), reader });
        Ok(())
    }
}

fn spawn(program: &Path) -> std::io::Result<(Child, UnixStream)> {
    let (near, far) = UnixStream::pair()?;
    let mut command = control_channel::command(program, far.try_clone()?);
    Ok((command.stdout(OwnedFd::from(far)).spawn()?.into(), near))
}

async fn read(party: Party, notices: OwnedReadHalf, news: UnboundedSender<News>) {
    let mut lines = BufReader::with_capacity(1024, notices).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            Ok(notice) => _ = news.send(News::Notice(party, notice)),
            // A policy's own printing belongs with the logs.
            Err(_) => eprintln!("{line}"),
        }
    }
    let _ = news.send(News::Exit(party));
}

impl BackEnd for Local<'_> {
    async fn start(&mut self) -> Result<()> {
        let forks = fork_server::start(&self.program, self.members.len())?;
        let (mut forks, agents) = (forks.into_iter(), 0..self.members.len() - 1);
        let mut parties = std::iter::once(Party::Coordinator).chain(agents.map(Party::Agent));
        parties.try_for_each(|party| self.cast(party, forks.next()))
    }

    async fn carry(&mut self, command: Command, supervisor: &Supervisor) -> Result<()> {
        match command {
            Command::Cut([a, b]) => {
                self.tell(a, Order::Cut(b)).await;
                self.tell(b, Order::Cut(a)).await;
            }
            Command::Heal([a, b]) => {
                self.tell(a, Order::Heal(b)).await;
                self.tell(b, Order::Heal(a)).await;
            }
            Command::Kill(party) => {
                if let Some(process) = self.process(party).take() {
                    process.child.signal(Signal::KILL)?;
                    // What it said before it died still counts.
                    process.reader.await?;
                }
            }
            Command::Restart(party) => {
                self.cast(party, None)?;
                for far in supervisor.cut_from(party) {
                    self.tell(party, Order::Cut(far)).await;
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

    async fn tell(&mut self, party: Party, order: Order) {
        if let Some(orders) = self.process(party).as_mut().and_then(|p| p.orders.as_mut()) {
            let _ = orders.write_all(&control_channel::line(&order)).await;
        }
    }

    async fn reap(&mut self, party: Party) -> Option<String> {
        let process = self.process(party).take_if(|process| process.reader.is_finished())?;
        Some(
            process
                .child
                .wait()
                .map_or_else(|error| error.to_string(), |status| status.to_string()),
        )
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
