//! `run --on kubernetes`: creates a fleet, supervises it, fetches its output and removes it.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Instant;

use sepset_link::actor::Order;
use sepset_model::{Failure, Outcome, Party};
use sepset_scenario::Fleet;
use sepset_supervisor::{Command, Supervisor};
use sepset_trace::folder::at;
use sepset_trace::private;
use serde::Serialize;

use super::kubectl::Kubectl;
use super::objects::{Address, Objects};
use super::protocol::{Phase, ProcessOrder, ProcessState};
use super::remote::{INTERVAL, Remote};
use super::start::wait_for_pods;
use super::{Cluster, Manifests};
use crate::containers::{Deployment, Starter};
use crate::control_files::ORDERS;
use crate::error::{Context, Result};
use crate::launch::{Launch, ProcessExit, Processes};
use crate::{Update, json_line, shell_word};

/// What has been checked and planned before a run folder is made.
pub(crate) struct Prepared {
    cluster: Cluster,
    image: Option<String>,
    kubectl: Kubectl,
}

pub(crate) fn prepare(fleet: &Fleet, cluster: &Cluster, image: Option<&str>) -> Result<Prepared> {
    super::check_programs(fleet)?;
    let kubectl = Kubectl::connect(cluster.namespace.as_deref())?;
    Ok(Prepared { cluster: cluster.clone(), image: image.map(String::from), kubectl })
}

pub(crate) fn run(
    launch: &Launch,
    Prepared { cluster, image, kubectl }: Prepared,
) -> Result<Outcome> {
    let run = launch.state.expect("pods have output folders");
    // If the run is resumed, caches of DNS still have addresses for its last fleet's names.
    let deployment = Deployment::new(launch.fleet, launch.settings.clone()).renamed()?;
    let image = super::image(image.as_deref(), launch.notify);
    let manifests = Manifests::new(&deployment, &cluster, &image, Starter::Launcher)?;
    launch.supervise(|events| {
        let address = Address::new(deployment.name(), kubectl, true);
        address.write(run)?;
        let agents = &launch.fleet.topology().agents;
        let remote = Remote::new(Objects::new(address, agents), run, events);
        for party in deployment.parties() {
            private::create_dir(&remote.orders(party))?;
            private::create(&remote.orders(party).join(ORDERS), "")?;
        }
        let remote = Arc::new(Mutex::new(remote));
        Ok(Pods {
            launch,
            run,
            manifests,
            remote,
            unconfirmed: BTreeMap::new(),
            sent: BTreeMap::new(),
            poller: None,
        })
    })
}

struct Pods<'a> {
    launch: &'a Launch<'a>,
    run: &'a Path,
    manifests: Manifests,
    remote: Arc<Mutex<Remote>>,
    /// How many orders each role has been sent.
    sent: BTreeMap<Party, usize>,
    /// The same, for the roles whose last order is not known to be in force.
    unconfirmed: BTreeMap<Party, usize>,
    /// The thread that polls the storage pod while the fleet runs.
    poller: Option<JoinHandle<()>>,
}

fn lock(remote: &Mutex<Remote>) -> MutexGuard<'_, Remote> {
    remote.lock().expect("no holder panics")
}

impl Pods<'_> {
    fn order(&mut self, party: Party, order: impl Serialize) -> std::io::Result<()> {
        let path = lock(&self.remote).orders(party).join(ORDERS);
        let file = private::options().append(true).open(&path);
        file.and_then(|mut file| file.write_all(&json_line(&order))).map_err(at(&path))?;
        let sent = self.sent.entry(party).or_default();
        *sent += 1;
        self.unconfirmed.insert(party, *sent);
        Ok(())
    }

    /// Waits until every order is in force. A pod that is away obeys when it is back.
    fn confirm(&mut self) {
        let (mut remote, began) = (lock(&self.remote), Instant::now());
        while !self.unconfirmed.is_empty() && began.elapsed() < self.launch.settings.timing.patience
        {
            remote.poll();
            self.unconfirmed.retain(|&party, &mut sent| {
                remote.status(party).is_some_and(|status| status.orders < sent)
            });
            if self.launch.cancel.is_cancelled() {
                break;
            }
            std::thread::sleep(INTERVAL / 5);
        }
        self.unconfirmed.clear();
    }

    fn start_polling(&mut self) -> std::io::Result<()> {
        let remote = self.remote.clone();
        let poll = move || {
            loop {
                std::thread::sleep(INTERVAL);
                let mut remote = lock(&remote);
                if remote.wanted == Phase::Over {
                    return;
                }
                remote.poll();
            }
        };
        self.poller = Some(std::thread::Builder::new().name("kubernetes".into()).spawn(poll)?);
        Ok(())
    }
}

impl Processes for Pods<'_> {
    async fn start(&mut self) -> Result<()> {
        let Launch { cancel, notify, settings, .. } = self.launch;
        let mut remote = lock(&self.remote);
        let Objects { kubectl, name, .. } = &remote.objects;
        notify(Update::Info(format!(
            "creating the fleet {name}, which asks for {}",
            self.manifests.totals
        )));
        let Manifests { secrets, fleet, .. } = &self.manifests;
        kubectl.create(&format!("{secrets}{fleet}")).context("the cluster refused the fleet")?;
        wait_for_pods(&mut remote, settings.timing.gather, cancel, notify)?;
        if cancel.is_cancelled() {
            return Ok(());
        }
        let ours = env!("CARGO_PKG_VERSION");
        if let Some(theirs) = remote.release.as_ref().filter(|&theirs| theirs != ours) {
            return Err(Failure::new(format_args!(
                "the image has sepset {theirs}, and this is {ours}"
            ))
            .into());
        }
        notify(Update::Info("every pod has started".into()));
        remote.wanted = Phase::Running;
        drop(remote);
        Ok(self.start_polling()?)
    }

    async fn execute(&mut self, command: Command, _supervisor: &Supervisor) -> Result<()> {
        match command {
            Command::Cut([a, b]) => {
                self.order(a, Order::Cut(b))?;
                self.order(b, Order::Cut(a))?;
            }
            Command::Heal([a, b]) => {
                self.order(a, Order::Heal(b))?;
                self.order(b, Order::Heal(a))?;
            }
            Command::Kill(party) => self.order(party, ProcessOrder::Kill)?,
            Command::Restart(party) => self.order(party, ProcessOrder::Restart)?,
            Command::Pause(party) => self.order(party, ProcessOrder::Pause)?,
            Command::Resume(party) => self.order(party, ProcessOrder::Resume)?,
        }
        self.confirm();
        Ok(())
    }

    async fn send(&mut self, party: Party, order: Order) {
        // Each pod fetches its own orders, so this one could otherwise overtake the step's faults.
        if matches!(order, Order::Proceed(_)) {
            self.confirm();
        }
        if let Err(error) = self.order(party, order) {
            tracing::error!(
                "{} was not told: {error}",
                party.name(&self.launch.fleet.topology().agents)
            );
        }
    }

    async fn reap(&mut self, party: Party) -> Option<ProcessExit> {
        match lock(&self.remote).status(party)?.process {
            ProcessState::Exited(status) => Some(ExitStatus::from_raw(status).into()),
            _ => None,
        }
    }

    async fn stop(&mut self) -> Result<()> {
        lock(&self.remote).wanted = Phase::Over;
        let has_run = self.poller.take().map(JoinHandle::join).is_some();
        let (mut remote, notify) = (lock(&self.remote), self.launch.notify);
        if has_run {
            if let Err(failure) = remote.finish() {
                let fetch = self.launch.folder.map(|_| {
                    format!(
                        "`sepset gather {}` fetches and removes it, and ",
                        shell_word(&self.run.to_string_lossy())
                    )
                });
                let (fetch, removal) = (fetch.unwrap_or_default(), remote.objects.removal());
                notify(Update::Note(format!(
                    "{failure}\n  The fleet is left in the cluster: {fetch}`{removal}` discards it."
                )));
                return Ok(());
            }
            let logs = remote.objects.logs();
            if !logs.is_empty() {
                notify(Update::Log(logs));
            }
        }
        Ok(remote.remove(notify)?)
    }
}
