//! `gather`'s part: fetches the output of a fleet that has no launcher, or has lost it.

use sepset_link::fault::Fault;
use sepset_model::{Failure, Party};
use sepset_scenario::Refusal;
use sepset_trace::Lock;
use sepset_trace::folder::RunFolder;
use tokio::sync::mpsc;

use super::mirror::TIMEOUT;
use super::objects::{Address, Objects};
use super::protocol::Phase;
use super::remote::{INTERVAL, Remote, remove_control_files};
use super::start::wait_for_pods;
use crate::error::Result;
use crate::launch::ProcessEvent;
use crate::{Cancel, Error, Update};

/// What became of a run folder's fleet.
pub(crate) enum Fetched {
    /// Each role's results are in its output folder.
    Results,
    /// It had a launcher, for which these were meant.
    Events(Vec<ProcessEvent>),
}

/// Waits for the run to end, and copies all output into its folder, unless that is there already.
pub(crate) fn fetch(
    folder: &RunFolder,
    namespace: Option<&str>,
    cancel: &Cancel,
    notify: &dyn Fn(Update),
) -> Result<Fetched> {
    let Some(mut address) = Address::read(&folder.path)? else { return Ok(Fetched::Results) };
    let _lock = Lock::take(&folder.path)?;
    address.kubectl.namespace = namespace.map(String::from).or(address.kubectl.namespace);
    let (manifest, is_launched) = (&folder.manifest, address.is_launched);
    let objects = Objects::new(address, &manifest.topology.agents);
    if !objects.exist()? {
        let refusal =
            Refusal::new(format_args!("the fleet {} is not in the cluster", objects.name));
        return Err(refusal.hint("create it first, or name its namespace with --namespace").into());
    }
    let (sender, mut events) = mpsc::unbounded_channel();
    let mut remote = Remote::new(objects, &folder.path, sender);
    remote.wanted = Phase::Running;
    wait_for_pods(&mut remote, manifest.timing.gather, cancel, notify)?;

    let needs_launcher = manifest.timing.hold || manifest.faults.iter().any(Fault::needs_launcher);
    if remote.phase != Phase::Over && !needs_launcher {
        notify(Update::Info("waiting for the run to end".into()));
        wait_for_end(&mut remote, folder, cancel)?;
    }
    if cancel.is_cancelled() {
        return Err(Error::Cancelled);
    }
    remote.finish()?;
    if is_launched {
        remote.remove(notify)?;
        return Ok(Fetched::Events(std::iter::from_fn(|| events.try_recv().ok()).collect()));
    }
    remove_control_files(&folder.path, &manifest.topology.agents)?;
    Ok(Fetched::Results)
}

/// Refuses to resume a run whose fleet is still in the cluster, and may have gone further.
pub(crate) fn check_removed(folder: &RunFolder) -> Result<()> {
    let Some(address) = Address::read(&folder.path)? else { return Ok(()) };
    let agents = &folder.manifest.topology.agents;
    if Objects::new(address, agents).exist()? {
        let refusal =
            Refusal::new("its fleet is still in the cluster").within(folder.path.display());
        return Err(refusal.hint("fetch and remove that first, with `sepset gather`").into());
    }
    Ok(remove_control_files(&folder.path, agents)?)
}

fn wait_for_end(remote: &mut Remote, folder: &RunFolder, cancel: &Cancel) -> Result<(), Failure> {
    let timing = folder.manifest.timing;
    while remote.phase != Phase::Over && !cancel.is_cancelled() {
        std::thread::sleep(10 * INTERVAL);
        remote.poll();
        if let Some((_, failure)) =
            remote.failure.as_ref().filter(|_| remote.heard.elapsed() > timing.gather)
        {
            return Err(failure.clone().about("cannot reach the storage pod"));
        }
        // A coordinator that is there ends the run within a patience of losing its last agent.
        let agents_have_ended = remote
            .lagging(|party, status| party == Party::Coordinator || status.has_ended())
            .is_empty();
        if agents_have_ended && remote.changed.elapsed() > timing.patience + TIMEOUT {
            break;
        }
    }
    Ok(())
}
