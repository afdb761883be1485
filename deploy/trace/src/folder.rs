//! The run folder: where a run leaves its manifest, its processes' output and its result.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sepset_link::actor::Timing;
use sepset_link::fault::Fault;
use sepset_model::{Party, Topology};
use sepset_scenario::command::taken;
use sepset_scenario::{Fleet, Refusal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::at;
pub use crate::private::replace;
use crate::result::RunResult;
use crate::struck::Struck;
use crate::{Author, Lock, Merge, private};

/// The version of the folder's layout and of every file in it.
pub const FORMAT: u32 = 2;

/// The file that makes a folder a run folder.
pub const MANIFEST: &str = "run.json";
/// The file that marks a run as ended.
pub const RESULT: &str = "result.json";
const PICTURE: &str = "picture.svg";
const LAUNCHER: &str = "launcher";

/// Why a run folder cannot be made or read.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    /// It is taken, or does not hold what it should.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The file system failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What was run. It holds nothing private.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the folder's layout.
    pub format: u32,
    /// The release that ran it.
    pub sepset: String,
    /// The scenario's name: that of its file.
    pub name: String,
    /// The name of the scenario's kind.
    pub kind: String,
    /// The back end.
    pub on: String,
    /// When the run started, as RFC 3339 has it.
    pub started: String,
    /// The run's seed.
    pub seed: u64,
    /// How long the fleet waited for things.
    pub timing: Timing,
    /// The scripted faults.
    pub faults: Vec<Fault>,
    /// Whether it played another run again, so that its times mean nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_replay: bool,
    /// In a replay, the unannounced faults whose effects it repeats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replayed: Vec<Struck>,
    /// The agents and their links.
    pub topology: Topology,
    /// Set where the folder is one separate party's, whose output then lies in the folder itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Party>,
}

impl Manifest {
    /// The manifest of a run that starts now.
    #[doc(hidden)]
    pub fn new(name: &str, fleet: &Fleet, on: &str, timing: Timing) -> Self {
        Self {
            format: FORMAT,
            sepset: env!("CARGO_PKG_VERSION").into(),
            name: name.into(),
            kind: fleet.kind().into(),
            on: on.into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            seed: fleet.seed,
            timing,
            faults: fleet.faults.clone(),
            is_replay: false,
            replayed: vec![],
            topology: fleet.topology().clone(),
            owner: None,
        }
    }

    /// Makes a separate party's output folder a run folder, so that its trace can be read.
    #[doc(hidden)]
    pub fn write_for_party(self, owner: Party, output: &Path) -> io::Result<()> {
        private::create_dir(output)?;
        let manifest = Self { owner: Some(owner), ..self };
        replace(&output.join(MANIFEST), &serde_json::to_vec(&manifest)?)
    }
}

/// The folder in which a run is, or was, recorded.
#[derive(Clone, Debug)]
pub struct RunFolder {
    /// Where it is.
    pub path: PathBuf,
    /// What was run.
    pub manifest: Manifest,
}

impl RunFolder {
    /// Makes the folder at `path`. Nothing is ever overwritten.
    #[doc(hidden)]
    pub fn create(path: &Path, manifest: Manifest) -> Result<(Self, Lock), FolderError> {
        create_empty(path)?;
        Self::begin(path.to_owned(), manifest)
    }

    /// Makes a new folder within `parent`, named by the time and the scenario.
    #[doc(hidden)]
    pub fn create_under(parent: &Path, manifest: Manifest) -> Result<(Self, Lock), FolderError> {
        let time = manifest.started.replace(['-', ':', 'Z'], "").replace('T', "-");
        Self::begin(fresh(parent, &format!("{time}-{}", slug(&manifest.name)))?, manifest)
    }

    fn begin(path: PathBuf, manifest: Manifest) -> Result<(Self, Lock), FolderError> {
        let lock = Lock::take(&path)?;
        // Two runs may both have found the folder empty, so this must be a new file.
        private::create(
            &path.join(MANIFEST),
            serde_json::to_vec(&manifest).map_err(io::Error::from)?,
        )?;
        Ok((Self { path, manifest }, lock))
    }

    /// Opens the folder of a run that has started.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Refusal> {
        let path = path.as_ref();
        let file = path.join(MANIFEST);
        if !file.exists() {
            return Err(Refusal::new(format_args!(
                "this is not a run folder: it has no {MANIFEST}"
            ))
            .within(path.display()));
        }
        Ok(Self { path: path.to_owned(), manifest: read_versioned(&file)? })
    }

    /// The folder that one process writes to, and no other.
    #[doc(hidden)]
    pub fn output(&self, party: Party) -> PathBuf {
        match self.manifest.owner == Some(party) {
            true => self.path.clone(),
            false => self.path.join(output_name(party, &self.manifest.topology.agents)),
        }
    }

    /// The folder that holds a process's trace, or the launcher's.
    #[doc(hidden)]
    pub fn trace(&self, author: Author) -> PathBuf {
        author.map_or_else(|| self.path.join(LAUNCHER), |party| self.output(party))
    }

    /// Every trace, to be read as one.
    #[doc(hidden)]
    pub fn merge(&self) -> Merge {
        Merge::new(self.manifest.topology.agents.len(), |author| self.trace(author))
    }

    /// Whether a launcher, or a process of a fleet that has none, is still running it.
    pub fn is_live(&self) -> bool {
        self.written_folders().any(|folder| Lock::is_held(&folder))
    }

    fn written_folders(&self) -> impl Iterator<Item = PathBuf> {
        let agents = (0..self.manifest.topology.agents.len()).map(Party::Agent);
        let outputs = agents.chain([Party::Coordinator]).map(|party| self.output(party));
        std::iter::once(self.path.clone()).chain(outputs)
    }

    /// Whether no more will be written to the traces that `merge` reads.
    ///
    /// A deployed fleet that has yet to start has not ended, and a run that was killed has.
    #[doc(hidden)]
    pub fn has_ended(&self, merge: &Merge) -> bool {
        let first = self.output(self.manifest.owner.unwrap_or(Party::Coordinator));
        let has_begun = self.trace(None).exists() || Lock::was_taken(&first);
        (has_begun || merge.has_ended()) && !self.is_live()
    }

    /// Where the result has been stored. With no launcher, the coordinator has the only one.
    #[doc(hidden)]
    pub fn result_file(&self) -> Option<PathBuf> {
        let files = [self.path.join(RESULT), self.output(Party::Coordinator).join(RESULT)];
        files.into_iter().find(|file| file.exists())
    }

    /// The world's own drawing of the run, if it made one.
    pub fn picture(&self) -> Option<String> {
        fs::read_to_string(self.path.join(PICTURE)).ok()
    }

    /// The result, if the run has ended and somebody stored it.
    pub fn result(&self) -> Result<Option<RunResult>, Refusal> {
        self.result_file().map(|file| read_json(&file)).transpose()
    }

    /// Takes back the result of a run that is about to be resumed.
    #[doc(hidden)]
    pub fn reopen(&self) -> io::Result<()> {
        [RESULT, PICTURE].iter().try_for_each(|name| remove(&self.path.join(name)))
    }

    /// Stores the result, which marks the run as ended.
    #[doc(hidden)]
    pub fn finish(&self, result: &RunResult, picture: Option<&str>) -> io::Result<()> {
        if let Some(picture) = picture {
            replace(&self.path.join(PICTURE), picture.as_bytes())?;
        }
        replace(&self.path.join(RESULT), &serde_json::to_vec(result)?)
    }
}

/// Where a process's output lies within a run folder.
pub fn output_name(party: Party, agents: &[String]) -> PathBuf {
    match party {
        Party::Coordinator => "coordinator".into(),
        Party::Agent(id) => Path::new("agents").join(format!("{id}-{}", slug(&agents[id]))),
    }
}

/// Keeps what a policy has exported in its agent's output folder.
pub fn write_export(output: &Path, bytes: &[u8]) -> io::Result<()> {
    private::create_dir(output)?;
    replace(&output.join("saved"), bytes)
}

/// A name cut down to what is safe in any file system, shell or host name.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(32);
    if slug.is_empty() { "x".into() } else { slug.trim_end_matches('-').into() }
}

/// Makes a private folder, or takes over one that is empty.
pub fn create_empty(path: &Path) -> Result<(), FolderError> {
    if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(taken(path).hint("name a new folder with --out").into());
    }
    private::create_dir(path)?;
    private::close_dir(path);
    Ok(())
}

/// Makes a new folder `name` in `parent`, or `name-2` and so on if that is taken.
fn fresh(parent: &Path, name: &str) -> io::Result<PathBuf> {
    private::create_dir(parent)?;
    let (mut path, mut number) = (parent.join(name), 1_u64);
    loop {
        match private::create_new_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| path),
        }
        path = parent.join(format!("{name}-{number}"));
    }
}

/// Removes a file, or a folder with all that is in it, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(at(path)),
    }
}

/// Reads a stored JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Refusal> {
    let bytes = fs::read(path).map_err(Refusal::from_error);
    let value = bytes.and_then(|bytes| serde_json::from_slice(&bytes).map_err(Refusal::from_error));
    value.map_err(|refusal| refusal.within(path.display()))
}

/// Reads a stored JSON file that has a `format`, unless that is a later release's.
pub fn read_versioned<T: DeserializeOwned>(file: &Path) -> Result<T, Refusal> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = read_json(file)?;
    if format > FORMAT {
        let cause = format!("it has format {format}, and this release reads up to {FORMAT}");
        return Err(Refusal::new(cause).within(file.display()).hint("upgrade sepset"));
    }
    read_json(file)
}
