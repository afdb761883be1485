//! What the policies of an earlier run saved, from its run folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sepset_api::{Refusal, suggest};
use serde::Deserialize;

/// As much of `run.json` as says which agent has which number.
#[derive(Deserialize)]
struct Manifest {
    topology: Topology,
}

#[derive(Deserialize)]
struct Topology {
    agents: Vec<String>,
}

/// What each of these agents saved in a run. A policy that remembers nothing saved no bytes.
pub fn saved(run: &Path, agents: &[String]) -> Result<Vec<Vec<u8>>, Refusal> {
    let refuse = |cause: String| Refusal::new(format_args!("{}: {cause}", run.display()));
    let manifest = fs::read(run.join("run.json")).map_err(|error| match error.kind() {
        ErrorKind::NotFound => refuse("this is not a run folder: it has no run.json".into()),
        _ => refuse(error.to_string()),
    })?;
    let manifest: Manifest =
        serde_json::from_slice(&manifest).map_err(|error| refuse(format!("run.json: {error}")))?;
    let (names, outputs) = (manifest.topology.agents, outputs(run));
    let read = |name: &String| {
        let Some(id) = names.iter().position(|other| other == name) else {
            return Err(refuse(format!("it has no agent `{name}`")).hint(suggest(name, &names)));
        };
        match outputs.get(&id).map(|output| fs::read(output.join("saved"))) {
            Some(Ok(saved)) => Ok(saved),
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                Err(refuse(format!("what {name} saved cannot be read: {error}")))
            }
            _ => Err(refuse(format!("{name} saved nothing in this run"))
                .hint("load a run of an external scenario in which this agent did not fail")),
        }
    };
    let saved = agents.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    if saved.iter().all(Vec::is_empty) {
        let refusal = refuse("no policy saved anything in this run".into());
        return Err(refusal.hint("a policy that learns needs `save` and `restore`"));
    }
    Ok(saved)
}

/// Each agent's output folder, whose name begins with its number.
fn outputs(run: &Path) -> BTreeMap<usize, PathBuf> {
    let entries = fs::read_dir(run.join("agents")).into_iter().flatten().flatten();
    let numbered = |entry: fs::DirEntry| {
        Some((entry.file_name().to_str()?.split_once('-')?.0.parse().ok()?, entry.path()))
    };
    entries.filter_map(numbered).collect()
}
