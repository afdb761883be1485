//! The Compose back end: a container for each role, and a network for each link.

pub(crate) mod docker;
mod echo;
pub(crate) mod image;
pub(crate) mod jaeger;
pub(crate) mod networks;
pub(crate) mod otlp;
pub(crate) mod project;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use echo::Echo;
use futures_util::future::join_all;
use image::Binary;
pub use image::build_image;
use networks::Networks;
use otlp::Collector;
use project::{FILE, Images, Project, make_file};
use rustix::process::{Pid, Signal, kill_process_group};
use sepset_link::actor::Order;
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_supervisor::{Command, Supervisor};
use sepset_trace::folder::{RunFolder, at, output_name, remove};
use sepset_trace::private;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{self, Child};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;

use crate::containers::{Deployment, Starter};
use crate::control_files::{NOTICES, ORDERS, POLL, Tail};
use crate::error::{Context, Result};
use crate::launch::{Launch, ProcessEvent, ProcessExit, Processes, TICK};
use crate::role::RunSettings;
use crate::{Update, Worker, json_line};

/// The project, within the run folder.
const FOLDER: &str = "compose";

/// After an interrupted start, leftovers are removed until none has come for this long.
const SETTLE: Duration = Duration::from_secs(2);
const MOST_REMOVALS: usize = 30;

/// What has been checked and planned before a run folder is made.
pub(crate) struct Prepared {
    networks: Networks,
    images: Images,
    up: std::process::Command,
}

pub(crate) fn prepare(
    fleet: &Fleet,
    image: Option<&str>,
    worker: Option<&Worker>,
) -> Result<Prepared> {
    let networks = Networks::plan(fleet.topology())?;
    docker::reach_engine()?.check_isolation()?;
    let up = docker::compose(&["--file", FILE, "up", "--detach"])?;
    Ok(Prepared { networks, images: Images::new(fleet, image, worker, Binary::build)?, up })
}

/// A folder for a run that is not recorded. Docker from a snap sees only the user's home, and not
/// the usual place for such folders.
pub(crate) fn temporary_dir() -> io::Result<tempfile::TempDir> {
    private::temporary_dir_in(".".as_ref()).or_else(|_| private::temporary_dir())
}

pub(crate) fn run(launch: &Launch, Prepared { networks, images, up }: Prepared) -> Result<Outcome> {
    let folder = launch.state.expect("containers have output folders").join(FOLDER);
    let settings = launch.settings.clone();
    let project =
        Project::new(launch.fleet, settings, networks, images, Starter::Launcher, folder)?;
    launch.supervise(|events| {
        let (orders, disconnected) = (BTreeMap::new(), BTreeSet::new());
        Ok(Compose {
            launch,
            project,
            up: up.into(),
            events,
            orders,
            disconnected,
            exits: None,
            cut_short: false,
        })
    })
}

struct Compose<'a> {
    launch: &'a Launch<'a>,
    project: Project<'a>,
    up: process::Command,
    events: UnboundedSender<ProcessEvent>,
    orders: BTreeMap<Party, File>,
    /// The networks from which a cut has taken an end.
    disconnected: BTreeSet<usize>,
    /// The engine's stream of exits, and the task that passes on events until that ends.
    exits: Option<(Child, JoinHandle<()>)>,
    /// Whether Compose was killed while it was starting the fleet.
    cut_short: bool,
}

impl Compose<'_> {
    fn filter(&self) -> String {
        filter(&self.project.deployment)
    }

    fn echo(&self, party: Party) -> Echo {
        let name = match party {
            Party::Coordinator => "world",
            Party::Agent(id) => &self.launch.fleet.topology().agents[id],
        };
        Echo::new(name, &self.project.folder.join(self.project.output(party)))
    }

    /// Opens each party's control files, and starts passing on its notices and exits.
    fn listen(&mut self) -> Result<()> {
        let Project { deployment, folder, .. } = &self.project;
        let mut tails = BTreeMap::new();
        for party in deployment.parties() {
            let orders = make_file(&folder.join(self.project.role(party)).join(ORDERS), "")?;
            orders.lock()?;
            self.orders.insert(party, orders);
            let output = folder.join(self.project.output(party));
            chown_files_to_folder_owner(&output).map_err(at(&output))?;
            let notices = output.join(NOTICES);
            make_file(&notices, "")?;
            // What a resumed run printed before is not shown again.
            let mut echo = self.echo(party);
            echo.by_ref().for_each(drop);
            tails.insert(deployment.container(party), (party, Tail::open(&notices)?, echo));
        }
        // The stream may open after the first container has died.
        let since =
            format!("--since={}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        let format = "--format={{.Actor.Attributes.name}}";
        let words = ["events", "--filter=event=die", &self.filter(), &since, format];
        let mut events = process::Command::from(docker::command(words));
        let mut events = events.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let exits = BufReader::new(events.stdout.take().expect("it is piped"));
        self.exits = Some((events, tokio::spawn(relay(exits, tails, self.events.clone()))));
        Ok(())
    }

    /// Has the containers export their spans through this process, if that is asked for.
    fn relay_spans(&mut self) -> io::Result<()> {
        let Some(collector) = Collector::from_env() else { return Ok(()) };
        for party in self.project.deployment.parties() {
            collector.serve(&self.project.folder.join(self.project.role(party)))?;
        }
        self.up.envs([collector.variable]);
        Ok(())
    }

    fn container(&self, verb: &str, party: Party) -> Result<()> {
        docker::run(&[verb, &self.project.deployment.container(party)])?;
        Ok(())
    }

    /// Takes one end off the link's network, or puts it back.
    fn set_connected(&mut self, index: usize, party: Party, connected: bool) -> Result<()> {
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
        let mut stop = process::Command::from(docker::command(["container", "stop"]));
        // Their last spans pass through this thread, so it must not block.
        stop.args(containers.lines()).output().await?;
        // Networks are slow to go, so they go meanwhile. Any that is still in use is removed later.
        let networks = docker::run(&["network", "ls", "--quiet", &self.filter()])?;
        let removal = std::thread::spawn(move || docker::run_on(&["network", "rm"], &networks));
        let shown: BTreeSet<_> = self.orders.keys().flat_map(|&party| self.echo(party)).collect();
        for batch in containers.lines().collect::<Vec<_>>().chunks(16) {
            let logs = |id| process::Command::from(docker::command(["logs", id])).output();
            for log in join_all(batch.iter().copied().map(logs)).await.into_iter().flatten() {
                let text = String::from_utf8_lossy(&[log.stdout, log.stderr].concat()).into_owned();
                let text: String =
                    text.split_inclusive('\n').filter(|&line| !shown.contains(line)).collect();
                if !text.is_empty() {
                    (self.launch.notify)(Update::Log(text));
                }
            }
        }
        let had_networks = removal.join().is_ok_and(|names| names.is_ok_and(|n| !n.is_empty()));
        Ok(remove_all(&self.filter())? || had_networks)
    }
}

/// The process group of a `docker` command that has not been waited for.
fn group(command: &Child) -> Option<Pid> {
    Pid::from_raw(command.id()? as i32)
}

/// Picks out all that one run has made, and nothing else.
fn filter(deployment: &Deployment) -> String {
    format!("--filter=label=com.docker.compose.project={}", deployment.name())
}

/// Removes containers, networks and volumes by force, and returns whether there were any.
fn remove_all(filter: &str) -> Result<bool, Failure> {
    let containers = docker::run(&["ps", "--all", "--quiet", filter])?;
    docker::run_on(&["rm", "--force", "--volumes"], &containers)?;
    let networks = docker::run(&["network", "ls", "--quiet", filter])?;
    docker::run_on(&["network", "rm"], &networks)?;
    let volumes = docker::run(&["volume", "ls", "--quiet", filter])?;
    docker::run_on(&["volume", "rm"], &volumes)?;
    Ok(!(containers + &networks + &volumes).is_empty())
}

/// Gives a container the checkpoints that the launcher of a resumed run has written for it.
fn chown_files_to_folder_owner(output: &Path) -> io::Result<()> {
    let owner = output.metadata()?;
    for entry in output.read_dir()? {
        let entry = entry?;
        if entry.metadata()?.uid() != owner.uid() {
            lchown(entry.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(())
}

/// Removes the project's folder, and the notices, which hold private choices.
fn remove_files(state: &Path, fleet: &Fleet) -> io::Result<()> {
    let agents = &fleet.topology().agents;
    for party in crate::parties(agents.len()) {
        remove(&state.join(output_name(party, agents)).join(NOTICES))?;
    }
    remove(&state.join(FOLDER))
}

/// Removes what a launcher that was killed has left of a run.
pub(crate) fn remove_leftovers(run: &str, folder: &RunFolder, fleet: &Fleet) -> Result<()> {
    let timing = folder.manifest.timing;
    let settings = RunSettings { run: run.into(), timing, memory: 0, recording: None };
    remove_all(&filter(&Deployment::new(fleet, settings)))?;
    Ok(remove_files(&folder.path, fleet)?)
}

/// Passes on what the processes say, and each exit after the notices that came before it.
async fn relay(
    exits: BufReader<process::ChildStdout>,
    mut tails: BTreeMap<String, (Party, Tail, Echo)>,
    events: UnboundedSender<ProcessEvent>,
) {
    let mut exits = exits.lines();
    loop {
        let exit = tokio::time::timeout(POLL, exits.next_line()).await;
        for (party, tail, echo) in tails.values_mut() {
            echo.show_new_lines();
            while let Some(notice) = tail.poll() {
                let _ = events.send(ProcessEvent::Notice(*party, notice));
            }
        }
        match exit {
            Err(_quiet) => {}
            Ok(Ok(Some(name))) => {
                _ = tails.get(&name).map(|&(who, ..)| events.send(ProcessEvent::Exit(who)))
            }
            // Unless the run is over, the engine has gone, and the coordinator with it.
            Ok(_) => return drop(events.send(ProcessEvent::Exit(Party::Coordinator))),
        }
    }
}

impl Processes for Compose<'_> {
    async fn start(&mut self) -> Result<()> {
        self.project.write()?;
        self.listen()?;
        if let Err(error) = self.relay_spans() {
            (self.launch.notify)(Update::Note(format!("no spans are exported: {error}")));
        }
        let name = self.project.deployment.name();
        let info =
            format!("starting {} containers, as the Compose project {name}", self.orders.len());
        (self.launch.notify)(Update::Info(info));
        let up = self.up.current_dir(&self.project.folder).env("COMPOSE_PROJECT_NAME", name);
        let up = up.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let group = group(&up).expect("it was just started");
        let mut ended = std::pin::pin!(up.wait_with_output());
        while !self.launch.cancel.is_cancelled() {
            if let Ok(output) = tokio::time::timeout(TICK, &mut ended).await {
                docker::printed(output?).context("Compose could not start the fleet")?;
                return Ok(());
            }
        }
        self.cut_short = true;
        let _ = kill_process_group(group, Signal::KILL);
        Ok(ended.await.map(drop)?)
    }

    async fn execute(&mut self, command: Command, _supervisor: &Supervisor) -> Result<()> {
        match command {
            Command::Cut([a, b]) => {
                if let Some(index) = self.project.networks.own_network(a, b) {
                    return self.set_connected(index, a.max(b), false);
                }
                // There is no network to take away, so the two ends drop what they hear of each other.
                self.send(a, Order::Cut(b)).await;
                self.send(b, Order::Cut(a)).await;
                Ok(())
            }
            Command::Heal([a, b]) => {
                self.send(a, Order::Heal(b)).await;
                self.send(b, Order::Heal(a)).await;
                let own = self.project.networks.own_network(a, b);
                own.map_or(Ok(()), |index| self.set_connected(index, a.max(b), true))
            }
            Command::Kill(party) => self.container("kill", party),
            Command::Restart(party) => self.container("start", party),
            Command::Pause(party) => self.container("pause", party),
            Command::Resume(party) => self.container("unpause", party),
        }
    }

    async fn send(&mut self, party: Party, order: Order) {
        if let Err(error) = (&self.orders[&party]).write_all(&json_line(&order)) {
            tracing::error!("{} was not told: {error}", self.project.deployment.party_name(party));
        }
    }

    async fn reap(&mut self, party: Party) -> Option<ProcessExit> {
        let format = "--format={{if not .State.Running}}{{.State.ExitCode}}{{end}}";
        let state = docker::run(&["inspect", format, &self.project.deployment.container(party)]);
        match state {
            Ok(code) => code.trim().parse().ok().map(ProcessExit::of_container),
            Err(error) => Some(ProcessExit::Killed(error.to_string())),
        }
    }

    async fn stop(&mut self) -> Result<()> {
        let mut taken_down = self.take_down().await;
        // The engine goes on with what an interrupted Compose had asked for.
        for _ in 0..if self.cut_short { MOST_REMOVALS } else { 0 } {
            tokio::time::sleep(SETTLE).await;
            taken_down = self.take_down().await;
            if matches!(taken_down, Ok(false)) {
                break;
            }
        }
        if let Some((mut events, relay)) = self.exits.take() {
            // Where `docker` is a script, its child would otherwise keep the stream open.
            let _ = group(&events).map(|group| kill_process_group(group, Signal::KILL));
            events.wait().await?;
            relay.await.map_err(Failure::from_error)?;
        }
        let folder_name = self.project.folder.display();
        taken_down.context(format_args!(
            "some of the fleet is left; run `docker compose down --volumes` in {folder_name}"
        ))?;
        Ok(remove_files(self.launch.state.expect("containers keep state"), self.launch.fleet)?)
    }
}
