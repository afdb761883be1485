//! A program, from the maps that describe it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sepset_api::keys::Optional;
use sepset_api::{Node, Refusal, check_name, faults};
use serde_json::{Map, Value};

use super::keys::ProgramKeys;
use crate::process::{self, Program};

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

type Key = fn(&ProgramKeys) -> &Optional<Node>;

/// The maps that describe one program. The later override the earlier.
pub struct Layers<'a> {
    pub maps: Vec<&'a ProgramKeys>,
    /// Where a missing key belongs.
    pub place: &'a Node,
}

impl<'a> Layers<'a> {
    /// Each value that is given for a key.
    pub fn all(&self, key: Key) -> impl Iterator<Item = &'a Node> {
        self.maps.iter().filter_map(move |&map| key(map).0.as_ref())
    }

    pub fn image(&self) -> Result<Option<String>, Refusal> {
        let image = |node: &Node| {
            let name = node.text()?;
            check_name(name).map(|()| name.to_owned()).map_err(|refusal| node.locate(refusal))
        };
        self.all(|keys| &keys.image).last().map(image).transpose()
    }

    /// The folder to mount, as an absolute path with no links.
    pub fn mount(&self) -> Result<Option<PathBuf>, Refusal> {
        let Some(node) = self.all(|keys| &keys.mount).last() else { return Ok(None) };
        // With the dot, a path that names a file is an error too.
        match node.path()?.join(".").canonicalize() {
            Ok(folder) if folder.to_str().is_some() => Ok(Some(folder)),
            Ok(_) => Err(node.refuse("the path of the folder to mount is not UTF-8")),
            Err(error) => Err(node.refuse(format_args!("`mount` needs a folder: {error}"))),
        }
    }

    /// The program, which starts in the scenario's folder unless it has one to mount.
    pub fn program(&self, scenario_folder: &Path) -> Result<Program, Refusal> {
        let folder = self.mount()?.unwrap_or_else(|| scenario_folder.into());
        let mut settings = Map::new();
        // Settings and commands are the program's own, and may name files.
        for map in self.all(|keys| &keys.settings).map(Node::as_written) {
            for (key, value) in map.entries()? {
                settings.insert(key.text()?.into(), value.read()?);
            }
        }
        let command = self.command()?;
        Ok(Program {
            idle: process::idle(&command, &folder),
            command,
            folder,
            settings: Value::Object(settings).to_string(),
            startup: self.wait(|keys| &keys.startup)?,
            timeout: self.wait(|keys| &keys.timeout)?,
        })
    }

    fn command(&self) -> Result<Vec<String>, Refusal> {
        let hint = "write it as in `command: python policy.py`, or as a list of words";
        let Some(node) = self.all(|keys| &keys.command).last().map(Node::as_written) else {
            return Err(self.place.refuse("no `command` is given").hint(hint));
        };
        let words = if node.is_list() { Some(node.read()?) } else { shlex::split(node.text()?) };
        let words = words.filter(|words| words.first().is_some_and(|first| !first.is_empty()));
        words.ok_or_else(|| node.refuse("the command is empty, or a quote is left open").hint(hint))
    }

    fn wait(&self, key: Key) -> Result<Duration, Refusal> {
        let Some(node) = self.all(key).last() else { return Ok(DEFAULT_WAIT) };
        match faults::duration(node.text()?).map_err(|refusal| node.locate(refusal))? {
            Duration::ZERO => Err(node.refuse("the wait must be longer than nothing")),
            wait => Ok(wait),
        }
    }
}
