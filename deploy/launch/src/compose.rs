//! The Compose back end: a container for each role, and a network for each link.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{
    File, {self},
};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process_group};
use sepset_link::actor::Order;
use sepset_model::{Outcome, Party};
use sepset_scenario::Fleet;
use sepset_supervisor::{Command, Supervisor};
use sepset_trace::folder::at;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{
    Child, {self},
};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;

use super::{BackEnd, Launch, News};
use crate::containers::compose::{FILE, Images, Project, Starter, make_file};
use crate::containers::docker;
use crate::containers::image::Binary;
use crate::containers::networks::Networks;
use crate::role::control_channel;
use crate::role::control_files::{NOTICES, ORDERS, POLL, Tail};

/// After an interrupted start, leftovers are swept up until none has come for this long.
const SETTLE: Duration = Duration::from_secs(2);
const SWEEPS: usize = 30;

/// All that can be refused or found wanting before a run folder is made.
pub struct Prepared {
    networks: Networks,
    images: Images,
    up: std::process::Command,
}

pub fn prepare(fleet: &Fleet, image: Option<&str>) -> Result<Prepared> {
    let networks = Networks::plan(fleet.topology())?;
    docker::reach_engine()?;
    let up = docker::compose(&["--file", FILE, "up", "--detach"])?;
    Ok(Prepared { networks, images: Images::new(fleet, image, Binary::build)?, up })
}

pub fn run(launch: &Launch, Prepared { networks, images, up }: Prepared) -> Result<Outcome> {
    let folder = launch.state.expect("containers have output folders").join("compose");
    let settings = launch.settings.clone();
    let project =
        Project::new(launch.fleet, settings, networks, images, Starter::Launcher, folder)?;
    launch.supervise(|news| {
        let (orders, disconnected) = (BTreeMap::new(), BTreeSet::new());
        Ok(Compose {
            project,
            up: up.into(),
            news,
            orders,
            disconnected,
            events: None,
            cut_short: false,
        })
    })
}

struct Compose<'a> {
    project: Project<'a>,
    up: process::Command,
    news: UnboundedSender<News>,
    orders: BTreeMap<Party, File>,
    /// The networks from which a cut has taken an end.
    disconnected: BTreeSet<usize>,
    /// The engine's stream of exits, and the task that passes on news until that ends.
    events: Option<(Child, JoinHandle<()>)>,
    /// Whether Compose was killed while it was starting the fleet.
    cut_short: bool,
}

impl Compose<'_> {
    /// Picks out all that this run has made, and nothing else.
    fn filter(&self) -> String {
        format!("--filter=label=com.docker.compose.project={}", self.project.deployment.name())
    }

    /// Opens each party's control files, and starts passing on its notices and exits.
    fn listen(&mut self) -> Result<()> {
        let Project { deployment, folder, .. } = &self.project;
        let mut tails = BTreeMap::new();
        for party in deployment.parties() {
            let orders = make_file(&folder.join(self.project.role(party)).join(ORDERS), "")?;
            orders.lock()?;
            self.orders.insert(party, orders);
            let notices = folder.join(self.project.output(party)).join(NOTICES);
            make_file(&notices, "")?;
            tails.insert(deployment.container(party), (party, Tail::open(&notices)?));
        }
        // The stream may open after the first container has died.
        let since = format!("--since={}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
        let format = "--format={{.Actor.Attributes.name}}";
        let words = ["events", "--filter=event=die", &self.filter(), &since, format];
        let mut events = process::Command::from(docker::command(words));
        let mut events = events.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let exits = BufReader::new(events.stdout.take().expect("it is piped"));
        self.events = Some((events, tokio::spawn(relay(exits, tails, self.news.clone()))));
        Ok(())
    }

    fn container(&self, verb: &str, party: Party) -> Result<()> {
        docker::run(&[verb, &self.project.deployment.container(party)]).map(drop)
    }

    /// Takes one end off the link's network, or puts it back. The coordinator is never that end.
    fn plug(&mut self, index: usize, party: Party, connected: bool) -> Result<()> {
        let (network, container) =
            (self.project.network(index), self.project.deployment.container(party));
        if !connected && self.disconnected.insert(index) {
            docker::run(&["network", "disconnect", &network, &container])?;
        } else if connected && self.disconnected.remove(&index) {
            let address = self.project.networks.list[index].address(party).expect("it is an end");
            docker::run(&["network", "connect", &format!("--ip={address}"), &network, &container])?;
        }
        Ok(())
    }

    /// Stops the containers, shows what they logged, and removes them and their networks.
    /// Returns whether there was anything to remove.
    async fn take_down(&self) -> Result<bool> {
        let containers = docker::run(&["ps", "--all", "--quiet", &self.filter()])?;
        // Any that will not stop are removed by force.
        let _ = docker::run_on(&["container", "stop"], &containers);
        for batch in containers.lines().collect::<Vec<_>>().chunks(16) {
            let logs = |id| process::Command::from(docker::command(["logs", id])).output();
            for log in join_all(batch.iter().copied().map(logs)).await.into_iter().flatten() {
                let _ = std::io::stderr().write_all(&[log.stdout, log.stderr].concat());
            }
        }
        docker::run_on(&["rm", "--force", "--volumes"], &containers)?;
        let networks = docker::run(&["network", "ls", "--quiet", &self.filter()])?;
        docker::run_on(&["network", "rm"], &networks)?;
        Ok(!(containers + &networks).is_empty())
    }
}

/// Passes on what the processes say, and each exit after the last words that came before it.
async fn relay(
    exits: BufReader<process::ChildStdout>,
    mut tails: BTreeMap<String, (Party, Tail)>,
    news: UnboundedSender<News>,
) {
    let mut exits = exits.lines();
    loop {
        let exit = tokio::time::timeout(POLL, exits.next_line()).await;
        for (party, tail) in tails.values_mut() {
            while let Some(notice) = tail.poll() {
                let _ = news.send(News::Notice(*party, notice));
            }
        }
        match exit {
            Err(_quiet) => {}
            Ok(Ok(Some(name))) => _ = tails.get(&name).map(|&(who, _)| news.send(News::Exit(who))),
            // Unless the run is over, the engine has gone, and the coordinator with it.
            Ok(_) => return drop(news.send(News::Exit(Party::Coordinator))),
        }
    }
}

impl BackEnd for Compose<'_> {
    async fn start(&mut self) -> Result<()> {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        self.project.write()?;
        self.listen()?;
        let name = self.project.deployment.name();
        eprintln!("starting {} containers, as the Compose project {name}", self.orders.len());
        let up = self.up.current_dir(&self.project.folder).env("COMPOSE_PROJECT_NAME", name);
        let up = up.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let group = up.id().and_then(|id| Pid::from_raw(id as i32)).expect("it was just started");
        let mut ended = std::pin::pin!(up.wait_with_output());
        tokio::select! {
            output = &mut ended => {
                return docker::printed(output?).map(drop).context("Compose could not start the fleet");
            }
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        // The supervisor has had the same signal, and will stop the run.
        self.cut_short = true;
        let _ = kill_process_group(group, Signal::KILL);
        Ok(ended.await.map(drop)?)
    }

    async fn carry(&mut self, command: Command, _supervisor: &Supervisor) -> Result<()> {
        match command {
            Command::Cut([a, b]) => {
                let index = self.project.networks.carrier(a, b);
                if self.project.networks.list[index].members.len() == 2 {
                    return self.plug(index, a.max(b), false);
                }
                // Other links need this network, so the two ends drop what they hear of each other.
                self.tell(a, Order::Cut(b)).await;
                self.tell(b, Order::Cut(a)).await;
                Ok(())
            }
            Command::Heal([a, b]) => {
                self.tell(a, Order::Heal(b)).await;
                self.tell(b, Order::Heal(a)).await;
                self.plug(self.project.networks.carrier(a, b), a.max(b), true)
            }
            Command::Kill(party) => self.container("kill", party),
            Command::Restart(party) => self.container("start", party),
            Command::Pause(party) => self.container("pause", party),
            Command::Resume(party) => self.container("unpause", party),
        }
    }

    async fn tell(&mut self, party: Party, order: Order) {
        if let Err(error) = (&self.orders[&party]).write_all(&control_channel::line(&order)) {
            tracing::error!("{} was not told: {error}", self.project.deployment.party_name(party));
        }
    }

    async fn reap(&mut self, party: Party) -> Option<String> {
        let format = "--format={{if not .State.Running}}exit status: {{.State.ExitCode}}{{end}}";
        let state = docker::run(&["inspect", format, &self.project.deployment.container(party)]);
        let how = state.unwrap_or_else(|error| error.root_cause().to_string());
        Some(how.trim().to_owned()).filter(|how| !how.is_empty())
    }

    async fn stop(&mut self) -> Result<()> {
        let mut taken_down = self.take_down().await;
        // The engine goes on with what an interrupted Compose had asked for.
        for _ in 0..if self.cut_short { SWEEPS } else { 0 } {
            tokio::time::sleep(SETTLE).await;
            taken_down = self.take_down().await;
            if matches!(taken_down, Ok(false)) {
                break;
            }
        }
        if let Some((mut events, relay)) = self.events.take() {
            events.kill().await?;
            relay.await?;
        }
        let Project { deployment, folder, .. } = &self.project;
        taken_down.with_context(|| {
            format!("some of the fleet is left; run `docker compose down` in {}", folder.display())
        })?;
        for party in deployment.parties() {
            let _ = fs::remove_file(folder.join(self.project.output(party)).join(NOTICES));
        }
        Ok(fs::remove_dir_all(folder).map_err(at(folder))?)
    }
}
