//! Whether a run folder is of the same scenario, seed and options as a fleet.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use ring::digest::{Context, SHA256};
use sepset_link::actor::Timing;
use sepset_scenario::{Fleet, Refusal};
use sepset_trace::folder::RunFolder;
use sepset_trace::{at, private};

use crate::BackEnd;
use crate::error::Result;

/// It is no part of the manifest, which reports pass on: a digest lets a guess at a model be checked.
const FILE: &str = "scenario.sha256";

fn file(folder: &RunFolder) -> PathBuf {
    folder.trace(None).join(FILE)
}

/// A digest of the world's rules and of every agent's part.
fn digest(fleet: &Fleet) -> String {
    let mut digest = Context::new(&SHA256);
    let parts = (0..fleet.topology().agents.len()).map(|agent| fleet.part(agent));
    for json in std::iter::once(fleet.rules()).chain(parts) {
        digest.update(json.get().as_bytes());
        digest.update(b"\n");
    }
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Notes in a run's folder what its fleet is.
pub(crate) fn record(folder: &RunFolder, fleet: &Fleet) -> io::Result<()> {
    private::create_dir(&folder.trace(None))?;
    private::replace(&file(folder), digest(fleet).as_bytes())
}

/// Refuses a fleet that is not the folder's. Returns whether it is proved to be.
///
/// A folder of the first release has no digest, and another release may plan in other words.
pub(super) fn check(
    folder: &RunFolder,
    fleet: &Fleet,
    back_end: BackEnd,
    timing: &Timing,
) -> Result<bool> {
    let manifest = &folder.manifest;
    let refuse = |cause: &str, hint: &str| {
        Err(Refusal::new(cause).within(folder.path.display()).hint(hint).into())
    };
    if !folder.trace(None).exists() {
        let hint = "a deployed fleet or a party carries on when it is started again";
        return refuse("this run had no launcher", hint);
    }
    if manifest.seed != fleet.seed {
        return refuse(&format!("this run has the seed {}", manifest.seed), "leave out --seed");
    }
    if manifest.on != back_end.name() {
        return refuse(&format!("this run was made --on {}", manifest.on), "leave out --on");
    }
    if manifest.timing.deadline != timing.deadline {
        return refuse("this run had another deadline, or none", "leave out --deadline");
    }
    if manifest.faults != fleet.faults {
        return refuse("this run had other faults", "give the same faults, --loss and --outage");
    }
    let stored = match std::fs::read_to_string(file(folder)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.map_err(at(&file(folder)))?),
    };
    let stored = stored.filter(|_| manifest.sepset == env!("CARGO_PKG_VERSION"));
    let is_same = manifest.kind == fleet.kind()
        && manifest.topology == *fleet.topology()
        && stored.as_ref().is_none_or(|stored| *stored == digest(fleet));
    if !is_same {
        return Err(another_scenario(folder).into());
    }
    Ok(stored.is_some())
}

pub(super) fn another_scenario(folder: &RunFolder) -> Refusal {
    Refusal::new("this is a run of another scenario")
        .within(folder.path.display())
        .hint("give the same files, --set and limits as then")
}
