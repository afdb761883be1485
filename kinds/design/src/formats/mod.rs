//! Turns files into a validated [`Network`].
//!
//! Another tool's format is one file or folder here that implements [`Format`], and one entry in
//! [`FORMATS`]. What formats have in common is in [`common`].

mod bifxml;
mod cfn;
mod common;
mod fix;
pub mod native;
mod pydcop;
#[cfg(test)]
mod tests;
mod uai;
mod unsupported;
mod wcsp;
mod xcsp;

use std::sync::Arc;

use common::{Problem, Quota};
use sepset_api::{Document, File, Files, Input, Node, Refusal, Source};

use crate::methods::elimination::tolerated_cells;
use crate::model::Network;

/// The first of these that recognises a file reads it.
const FORMATS: [&dyn Format; 6] =
    [&bifxml::Bifxml, &xcsp::Xcsp, &uai::Uai, &wcsp::Wcsp, &cfn::Cfn, &pydcop::PyDcop];

/// The file format of another tool.
trait Format {
    /// Whether a file is in this format, valid or not.
    fn recognises(&self, file: &File) -> bool;

    /// The keys that `--set` overrides. A format that is not YAML has none of its own.
    fn keys(&self, first: &File) -> Result<Document, Refusal> {
        Document::parse(&first.source().name, String::new())
    }

    /// Reads the files, of which it recognises at least one.
    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal>;
}

/// What a [`Format`] is given to read.
struct Import<'a> {
    files: &'a Files,
    /// What [`Format::keys`] gave, with `--set` applied and without `faults`.
    keys: Document,
    memory: u64,
    /// See [`tolerated_cells`]. It is zero if whole tables are sure to be made.
    tolerated_cells: f64,
}

/// A design problem, and the `faults` that were given with it.
pub type Read = (Network, Option<Node>);

/// The problem in files of another tool's format, or `None` if they may be a native scenario.
///
/// `may_prune` says that the solve can do without whole tables, if the problem allows that.
pub fn import(files: &Files, input: &Input, may_prune: bool) -> Result<Option<Read>, Refusal> {
    let is_theirs = |format: &&dyn Format| files.parts.iter().any(|file| format.recognises(file));
    let Some(format) = FORMATS.into_iter().find(is_theirs) else {
        files.parts.iter().try_for_each(unsupported::check)?;
        return Ok(None);
    };
    let mut keys = format.keys(&files.parts[0])?;
    input.override_keys(&mut keys)?;
    let (faults, fixes) = (keys.remove("faults"), keys.remove("fix"));
    let tolerated_cells = if may_prune { tolerated_cells(&input.limits) } else { 0.0 };
    let import = Import { files, keys, memory: input.limits.memory, tolerated_cells };
    let network = format.read(&import);
    let mut network = network.map_err(|refusal| refusal.within(&files.parts[0].source().name))?;
    let known = network.variables.len();
    fix::apply(&mut network, fixes.as_ref(), known, &import.quota().memory)?;
    Ok(Some((network, faults)))
}

/// The design problem in files of any format, the native one included.
pub fn read(files: &Files, input: &Input) -> Result<Read, Refusal> {
    if let Some(imported) = import(files, input, false)? {
        return Ok(imported);
    }
    let mut document = files.native()?;
    input.override_keys(&mut document)?;
    let kind = document.root().require("kind")?;
    if kind.text()? != "design" {
        return Err(kind.expected("`design`"));
    }
    document.remove("kind");
    let faults = document.remove("faults");
    Ok((native::network(&document, input.limits.memory)?, faults))
}

impl Import<'_> {
    /// What is left for reading, beside the files and what has been parsed of them.
    fn quota(&self) -> Quota {
        Quota::new(self.files.parts[0].source().budget.fork_within(self.memory))
    }

    /// The texts, in a format that has no keys for `--set` to override.
    fn sources(&self) -> Result<Vec<&Arc<Source>>, Refusal> {
        self.keys.root().check_keys(&["faults"])?;
        Ok(self.files.parts.iter().map(File::source).collect())
    }

    /// As [`Self::sources`], in a format whose problem is one file.
    fn source(&self) -> Result<&Source, Refusal> {
        match self.sources()?[..] {
            [source] => Ok(source),
            _ => Err(Refusal::new("a problem in this format is one file")),
        }
    }

    /// Deals a problem out to its agents, as the distribution file says if there is one.
    fn divide<'a>(&'a self, mut problem: Problem<'a>) -> Result<Network, Refusal> {
        if let Some(document) = &self.files.distribution {
            let hosts = document.root().require("distribution")?.entries()?;
            problem.distribute(hosts.iter().map(|(agent, hosted)| (agent, hosted)))?;
        }
        problem.into_network(self.tolerated_cells)
    }
}
