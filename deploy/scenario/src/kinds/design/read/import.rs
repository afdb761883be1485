//! Tells the formats apart, and reads those that are not native.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sepset_model::design::Network;

use super::xml::Xml;
use super::{native, pydcop, xcsp};
use crate::document::Source;
use crate::{Document, Refusal};

/// The files of one scenario, parsed but not yet understood.
#[derive(Clone)]
pub struct Files {
    /// A native scenario or the parts of a pyDCOP problem. Beside XCSP, one for options to set.
    documents: Vec<Document>,
    xcsp: Option<Arc<Source>>,
    /// Says which agent owns each variable of an imported problem.
    distribution: Option<Document>,
}

impl Files {
    /// Reads one file of any format, or the parts of a pyDCOP problem.
    pub(crate) fn read(paths: &[PathBuf], distribution: Option<&Path>) -> Result<Self, Refusal> {
        let files =
            Self::new(paths.iter().map(|path| Source::read(path)).collect::<Result<_, _>>()?)?;
        if distribution.is_some() && !files.are_imported() {
            let hint = "a native scenario says itself what each agent holds";
            return Err(Refusal::new("`-d` is for imported problems").hint(hint));
        }
        Ok(Self { distribution: distribution.map(read_distribution).transpose()?, ..files })
    }

    /// As [`Files::read`], for one text.
    #[cfg(test)]
    pub(super) fn parse(name: &str, text: &str) -> Result<Self, Refusal> {
        Self::new(vec![Source::new(name.to_owned(), text.to_owned())?])
    }

    fn new(mut sources: Vec<Source>) -> Result<Self, Refusal> {
        let count = sources.len();
        let xcsp = sources.iter().position(Source::is_xml).map(|at| sources.swap_remove(at));
        let documents: Vec<_> = match &xcsp {
            Some(xcsp) => vec![Document::parse(&xcsp.name, "")?],
            None => sources.into_iter().map(Document::from_source).collect::<Result<_, _>>()?,
        };
        documents.iter().try_for_each(check_is_no_manifest)?;
        let files = Self { documents, xcsp: xcsp.map(Arc::new), distribution: None };
        if count != 1 && !files.is_pydcop() {
            let hint = "only a pyDCOP problem may be split over several";
            return Err(Refusal::new("a scenario is one file").hint(hint));
        }
        Ok(files)
    }

    fn is_pydcop(&self) -> bool {
        let has = |key| self.documents.iter().any(|document| document.root().get(key).is_some());
        !has("kind") && pydcop::MARKS.into_iter().any(has)
    }

    /// Whether they are pyDCOP or XCSP, and not a native scenario.
    pub(crate) fn are_imported(&self) -> bool {
        self.xcsp.is_some() || self.is_pydcop()
    }

    /// The document that holds the common keys, and that `--set` changes.
    pub(crate) fn main(&mut self) -> &mut Document {
        &mut self.documents[0]
    }

    /// The design problem.
    pub(crate) fn network(&self) -> Result<Network, Refusal> {
        if !self.are_imported() {
            let kind = self.documents[0].root().require("kind")?;
            return match kind.text()? {
                "design" => native::network(&self.documents[0]),
                _ => Err(kind.expected("`design`")),
            };
        }
        let xml = self.xcsp.as_deref().map(Xml::parse).transpose()?;
        let root = self.documents[0].root();
        let mut problem = match &xml {
            Some(xml) => {
                root.check_keys(&["faults"])?;
                xcsp::problem(xml.root())?
            }
            None => pydcop::problem(&self.documents)?,
        };
        if let Some(document) = &self.distribution {
            let hosts = document.root().require("distribution")?.entries()?;
            problem.distribute(hosts.iter().map(|(agent, hosted)| (agent, hosted)))?;
        }
        problem.into_network().map_err(|refusal| refusal.within(root.file()))
    }
}

/// By their texts, wherever those came from.
impl Hash for Files {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.documents.iter().chain(&self.distribution).for_each(|file| file.text().hash(state));
        self.xcsp.as_ref().map(|source| &source.text).hash(state);
    }
}

/// sepset's other files share keys with scenarios, and would be refused as broken ones.
fn check_is_no_manifest(document: &Document) -> Result<(), Refusal> {
    let root = document.root();
    let has = |key| root.get(key).is_some();
    let (what, hint) = if has("sepset") && has("topology") {
        (
            "the record of a run",
            "run the scenario's own file, or give this folder to `sepset report`",
        )
    } else if has("coordinator") && has("agents") && !has("kind") {
        let hint = "each party gives it to `sepset agent` or `sepset coordinator`, with --manifest";
        ("a manifest of separate parties", hint)
    } else {
        return Ok(());
    };
    let refusal = Refusal::new(format_args!("this is {what}, and not a scenario"));
    Err(refusal.within(root.file()).hint(hint))
}

fn read_distribution(path: &Path) -> Result<Document, Refusal> {
    Document::read(path).map_err(|refusal| match path.exists() {
        true => refusal,
        false => {
            refusal.hint("`-d` takes a file, not a method; without it each variable has an agent")
        }
    })
}
