//! The run folder: where a run leaves its manifest, its processes' output and its result.

use std::io::{
    ErrorKind, {self},
};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, iter};

use anyhow::{Context, Result};
use sepset_link::actor::Timing;
use sepset_link::fault::Fault;
use sepset_model::{Party, Topology};
use sepset_scenario::command::taken;
use sepset_scenario::{Fleet, Refusal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::at;
use crate::result::RunResult;
use crate::{Author, Merge};

/// The version of the folder's layout and of every file in it.
pub const FORMAT: u32 = 1;

pub const MANIFEST: &str = "run.json";
pub const RESULT: &str = "result.json";
const PICTURE: &str = "picture.svg";
const LAUNCHER: &str = "launcher";

/// What was run. It holds nothing private.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The release that ran it.
    pub sepset: String,
    /// The scenario's name: that of its file.
    pub name: String,
    pub kind: String,
    /// The back end.
    pub on: String,
    pub started: String,
    pub seed: u64,
    pub timing: Timing,
    pub faults: Vec<Fault>,
    pub topology: Topology,
    /// Set where the folder is one separate party's, whose output then lies in the folder itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Party>,
}

impl Manifest {
    pub fn new(scenario: &Path, fleet: &Fleet, on: &str, timing: Timing) -> Self {
        Self {
            format: FORMAT,
            sepset: env!("CARGO_PKG_VERSION").into(),
            name: scenario.file_stem().unwrap_or_default().to_string_lossy().into(),
            kind: fleet.kind().into(),
            on: on.into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            seed: fleet.seed,
            timing,
            faults: fleet.faults.clone(),
            topology: fleet.topology().clone(),
            owner: None,
        }
    }

    /// Makes a separate party's output folder a run folder, so that its trace can be read.
    pub fn keep(self, owner: Party, output: &Path) -> Result<()> {
        fs::create_dir_all(output).map_err(at(output))?;
        let manifest = Self { owner: Some(owner), ..self };
        Ok(replace(&output.join(MANIFEST), &serde_json::to_vec(&manifest)?)?)
    }
}

/// A run folder and its manifest.
#[derive(Debug)]
pub struct RunFolder {
    pub path: PathBuf,
    pub manifest: Manifest,
}

impl RunFolder {
    /// Makes the folder at `path`, or else a new one under `runs/`. Nothing is ever overwritten.
    pub fn create(path: Option<&Path>, manifest: Manifest) -> Result<Self> {
        let path = match path {
            Some(path) => claim(path).map(|()| path.to_owned())?,
            None => {
                let time = manifest.started.replace(['-', ':', 'Z'], "").replace('T', "-");
                fresh(&Path::new("runs").join(format!("{time}-{}", slug(&manifest.name))))?
            }
        };
        // Two runs may both have found the folder empty.
        let file = path.join(MANIFEST);
        let created = fs::File::create_new(&file).map_err(at(&file))?;
        io::Write::write_all(&mut &created, &serde_json::to_vec(&manifest)?).map_err(at(&file))?;
        Ok(Self { path, manifest })
    }

    /// Opens the folder of a run that has started.
    pub fn open(path: &Path) -> Result<Self, Refusal> {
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
    pub fn output(&self, party: Party) -> PathBuf {
        match self.manifest.owner == Some(party) {
            true => self.path.clone(),
            false => self.path.join(output_name(party, &self.manifest.topology.agents)),
        }
    }

    /// The folder that holds a process's trace, or the launcher's.
    pub fn trace(&self, author: Author) -> PathBuf {
        author.map_or_else(|| self.path.join(LAUNCHER), |party| self.output(party))
    }

    /// Every trace, to be read as one.
    pub fn merge(&self) -> Merge {
        Merge::new(self.manifest.topology.agents.len(), |author| self.trace(author))
    }

    /// Where the result has been stored. With no launcher, the coordinator has the only one.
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

    /// Stores the result, which marks the run as ended.
    pub fn finish(&self, result: &RunResult, picture: Option<&str>) -> Result<()> {
        if let Some(picture) = picture {
            replace(&self.path.join(PICTURE), picture.as_bytes())?;
        }
        Ok(replace(&self.path.join(RESULT), &serde_json::to_vec(result)?)?)
    }
}

/// Where a process's output lies within a run folder.
pub fn output_name(party: Party, agents: &[String]) -> PathBuf {
    match party {
        Party::Coordinator => "coordinator".into(),
        Party::Agent(id) => Path::new("agents").join(format!("{id}-{}", slug(&agents[id]))),
    }
}

/// A name cut down to what is safe in any file system, shell or host name.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(32);
    if slug.is_empty() { "x".into() } else { slug.trim_end_matches('-').into() }
}

/// Makes a folder, unless it exists and is empty.
pub fn claim(path: &Path) -> Result<()> {
    if path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(taken(path).hint("name a new folder with --out").into());
    }
    Ok(fs::create_dir_all(path).map_err(at(path))?)
}

/// Makes a new folder at `stem`, or at `stem-2` and so on if that is taken.
pub fn fresh(stem: &Path) -> Result<PathBuf> {
    stem.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(at(parent)))?;
    let numbered = (2_u32..).map(|n| PathBuf::from(format!("{}-{n}", stem.display())));
    let made =
        iter::once(stem.to_owned()).chain(numbered).find_map(|path| match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
            made => Some(made.map_err(at(&path)).map(|()| path)),
        });
    Ok(made.context("no free name for a folder")??)
}

/// Writes a file whole or not at all.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension("part");
    fs::write(&draft, contents).and_then(|()| fs::rename(&draft, path)).map_err(at(path))
}

/// Reads a stored JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Refusal> {
    let refuse = |cause: &dyn std::fmt::Display| Refusal::new(cause).within(path.display());
    let bytes = fs::read(path).map_err(|error| refuse(&error))?;
    serde_json::from_slice(&bytes).map_err(|error| refuse(&error))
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
