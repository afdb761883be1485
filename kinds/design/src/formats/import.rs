//! Tells the formats apart, and reads those that are not native.

use std::sync::Arc;

use sepset_api::{Document, File, Files, Input, Node, Refusal, Source};

use super::xml::Xml;
use super::{native, pydcop, xcsp};
use crate::model::Network;

/// Whether the files are pyDCOP or XCSP, and not a native scenario.
pub fn are_imported(files: &Files) -> Result<bool, Refusal> {
    if xml(files).is_some() {
        return Ok(true);
    }
    let documents = documents(files)?;
    let has = |key| documents.iter().any(|document| document.root().get(key).is_some());
    Ok(!has("kind") && pydcop::MARKS.into_iter().any(has))
}

/// The design problem in files of any format, and their `faults`.
pub fn network(files: &Files, input: &Input) -> Result<(Network, Option<Node>), Refusal> {
    let imported = are_imported(files)?;
    let mut documents = match xml(files) {
        // An empty document takes what `--set` adds.
        Some(source) => vec![Document::parse(&source.name, "")?],
        None if imported => documents(files)?,
        None => vec![files.native()?],
    };
    input.override_keys(&mut documents[0])?;
    let (faults, root) = (documents[0].remove("faults"), documents[0].root());
    if !imported {
        let kind = root.require("kind")?;
        return match kind.text()? {
            "design" => Ok((native::network(&documents[0])?, faults)),
            _ => Err(kind.expected("`design`")),
        };
    }
    let xml = xml(files).map(|source| Xml::parse(source)).transpose()?;
    let mut problem = match &xml {
        Some(_) if files.parts.len() > 1 => return Err(Refusal::new("a scenario is one file")),
        Some(xml) => {
            root.check_keys(&["faults"])?;
            xcsp::problem(xml.root())?
        }
        None => pydcop::problem(&documents)?,
    };
    if let Some(document) = &files.distribution {
        let hosts = document.root().require("distribution")?.entries()?;
        problem.distribute(hosts.iter().map(|(agent, hosted)| (agent, hosted)))?;
    }
    Ok((problem.into_network().map_err(|refusal| refusal.within(root.file()))?, faults))
}

fn xml(files: &Files) -> Option<&Arc<Source>> {
    files.parts.iter().map(File::source).find(|source| source.is_xml())
}

fn documents(files: &Files) -> Result<Vec<Document>, Refusal> {
    files.parts.iter().map(File::document).collect()
}
