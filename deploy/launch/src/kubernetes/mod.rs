//! The Kubernetes back end: a pod for each role, and one more that stores their output.
//!
//! ```text
//! launcher or gather ── kubectl exec ── storage pod ── mutual TLS ── a role's pod
//!      remote.rs                         storage.rs                     pod.rs
//! ```
//!
//! Both hops mirror files: a role's output one way, and its orders the other. Either can
//! therefore break and go on where it left off, and a new pod starts from its predecessor's files.

mod cluster;
mod fetch;
mod kubectl;
mod launcher;
mod manifests;
mod mirror;
mod objects;
mod pod;
mod protocol;
mod remote;
mod start;
mod storage;

use std::path::Path;

pub use cluster::Cluster;
pub(crate) use fetch::{Fetched, check_removed, fetch};
pub(crate) use launcher::{Prepared, prepare, run};
pub(crate) use manifests::Manifests;
pub use pod::play;
use sepset_scenario::{Fleet, Refusal};
pub use storage::{attach, serve};

use crate::Update;

/// Refuses a fleet whose programs are not all in images.
pub(crate) fn check_programs(fleet: &Fleet) -> Result<(), Refusal> {
    let mut parties = crate::parties(fleet.topology().agents.len());
    if parties.any(|party| fleet.mount(party).is_some()) {
        let refusal = Refusal::new("a pod cannot mount a folder of this machine");
        return Err(refusal.hint("put the program in its image, and remove `mount`"));
    }
    fleet.check_images()
}

/// The image that was named, or else the usual one.
pub(crate) fn image(named: Option<&str>, notify: impl FnOnce(Update)) -> String {
    const USUAL: &str = concat!("sepset:", env!("CARGO_PKG_VERSION"));
    if named.is_none() {
        notify(Update::Note(format!(
            "the nodes must have the image {USUAL}; name another with --image"
        )));
    }
    named.unwrap_or(USUAL).into()
}

/// Tells `gather` where to find the fleet of a deployment's run folder.
pub(crate) fn record_deployment(
    run: &Path,
    name: String,
    cluster: &Cluster,
) -> std::io::Result<()> {
    let kubectl = kubectl::Kubectl { context: None, namespace: cluster.namespace.clone() };
    objects::Address::new(name, kubectl, false).write(run)
}
