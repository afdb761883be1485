//! The files of one scenario, taken in but not yet understood.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::{Budget, Document, Refusal, Source};

/// What a user gave as a scenario. It is cheap to clone.
#[derive(Clone)]
pub struct Files {
    /// The scenario, or its parts in a format that may be split.
    pub parts: Vec<File>,
    /// Says which agent owns each variable of an imported problem.
    pub distribution: Option<Document>,
}

/// A file's text, which is parsed as YAML or JSON at most once.
#[derive(Clone)]
pub struct File {
    source: Arc<Source>,
    document: Arc<OnceLock<Result<Document, Refusal>>>,
}

impl Files {
    /// Reads files of any format. They and their documents are claimed from `budget`.
    pub fn read(
        paths: &[PathBuf],
        distribution: Option<&Path>,
        budget: &Budget,
    ) -> Result<Self, Refusal> {
        let parts = paths.iter().map(|path| Source::read(path, budget).map(File::new));
        Ok(Self {
            parts: parts.collect::<Result<_, _>>()?,
            distribution: distribution.map(|path| read_distribution(path, budget)).transpose()?,
        })
    }

    /// One text, which refusals call `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Refusal> {
        let file = File::new(Source::new(name.to_owned(), text.to_owned(), &Budget::default())?);
        Ok(Self { parts: vec![file], distribution: None })
    }

    /// The document of a native scenario, which is one file.
    pub fn native(&self) -> Result<Document, Refusal> {
        let [file] = &self.parts[..] else {
            // A part that does not parse may be why the others were not imported.
            self.parts.iter().try_for_each(|part| part.document().map(drop))?;
            let hint = "only an imported problem may be split over several";
            return Err(Refusal::new("a scenario is one file").hint(hint));
        };
        if self.distribution.is_some() {
            let hint = "a native scenario says itself what each agent holds";
            return Err(Refusal::new("`-d` is for imported problems").hint(hint));
        }
        file.document()
    }
}

impl File {
    pub(crate) fn new(source: Source) -> Self {
        Self { source: Arc::new(source), document: Arc::default() }
    }

    /// Its text and name.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The file as YAML or JSON.
    pub fn document(&self) -> Result<Document, Refusal> {
        let parse = || {
            let document = Document::from_source(self.source.clone())?;
            check_is_no_manifest(&document)?;
            Ok(document)
        };
        self.document.get_or_init(parse).clone()
    }
}

/// By their texts, wherever those came from.
impl Hash for Files {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts.iter().for_each(|file| file.source.text.hash(state));
        self.distribution.iter().for_each(|document| document.text().hash(state));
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

fn read_distribution(path: &Path, budget: &Budget) -> Result<Document, Refusal> {
    Document::read_within(path, budget).map_err(|refusal| match path.exists() {
        true => refusal,
        false => {
            refusal.hint("`-d` takes a file, not a method; without it each variable has an agent")
        }
    })
}
