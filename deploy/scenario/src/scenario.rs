//! From what the user gave to a validated scenario.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sepset_link::fault::Fault;
use sepset_model::Outcome;
use serde::Serialize;
use serde_json::Value;

use crate::faults::Faults;
use crate::registry::{AnyKind, Read};
use crate::{
    Budget, Document, File, Files, Fleet, Kind, Kinds, Limits, Node, Refusal, Source, composed,
    suggest,
};

/// A scenario that has yet to be read, with the options that change it.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The scenario. Only an imported problem may be split over several.
    pub files: Vec<PathBuf>,
    /// The scenario's text, if it is in no file. The first of `files` then only lends it a name,
    /// and a folder for the files that it names.
    pub text: Option<String>,
    /// Says which agent owns each variable of an imported problem.
    pub distribution: Option<PathBuf>,
    /// Keys to override, each with a YAML value.
    pub set: Vec<(String, String)>,
    /// A chance of loss to add on every peer link.
    pub loss: Option<f64>,
    /// A chance of outage to add on every peer link.
    pub outage: Option<f64>,
    /// What the run may use.
    pub limits: Limits,
}

/// What a scenario is called if it is in no file.
const UNNAMED: &str = "scenario";

impl Input {
    /// The scenario in a file, of any format that a kind reads.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { files: vec![path.into()], ..Self::default() }
    }

    /// The scenario in this text. Files that it names are found from the working directory.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// The scenario with the keys of this value, as its JSON has them.
    pub fn value(value: &impl Serialize) -> Result<Self, Refusal> {
        serde_json::to_string_pretty(value).map(Self::text).map_err(Refusal::from_error)
    }

    /// Overrides a key. A dotted one reaches inside, as in `agents.frame.weight`.
    #[must_use]
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set.push((key.into(), value.into().to_string()));
        self
    }

    /// Reads and validates the scenario.
    pub fn read(&self, kinds: &Kinds) -> Result<Scenario, Refusal> {
        self.read_files(&self.open()?, kinds)
    }

    /// Takes in the files, for those who read them many times. A pipe can be opened only once.
    pub fn open(&self) -> Result<Files, Refusal> {
        let (distribution, budget) =
            (self.distribution.as_deref(), Budget::new(self.limits.memory));
        match &self.text {
            Some(text) => {
                let source = Source::new(self.path().display().to_string(), text.clone(), &budget)?;
                Ok(Files {
                    parts: vec![File::new(source)],
                    ..Files::read(&[], distribution, &budget)?
                })
            }
            None if self.files.is_empty() => Err(Refusal::new("no scenario is given")),
            None => Files::read(&self.files, distribution, &budget),
        }
    }

    fn path(&self) -> &Path {
        self.files.first().map_or(Path::new(UNNAMED), PathBuf::as_path)
    }

    /// As [`Input::read`], for files that have been opened already.
    pub fn read_files(&self, files: &Files, kinds: &Kinds) -> Result<Scenario, Refusal> {
        let ((kind, faults), resend) = match kinds.import(files, self)? {
            Some(imported) => (imported, None),
            None => self.read_native(files.native()?, kinds)?,
        };
        let faults = Faults::read(faults.as_ref(), resend.as_ref(), self, kind.shape())?;
        if self.limits.time.is_some() && !kind.is_anytime() && !kind.shape().one_step {
            let cause = format_args!("`{}` is no search, and takes no --time", kind.name());
            return Err(Refusal::new(cause).hint("set its number of steps"));
        }
        let name = self.path().file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Scenario { name, kind, faults, limits: self.limits })
    }

    /// Applies `--set` to a document.
    pub fn override_keys(&self, document: &mut Document) -> Result<(), Refusal> {
        for (key, value) in &self.set {
            // Reaching inside a misspelt agent would quietly add an empty one.
            if let ["agents", name, _, ..] = key.split('.').collect::<Vec<_>>()[..]
                && let Some(agents) = document.root().get("agents").filter(|node| node.is_map())
                && agents.get(&composed(name)).is_none()
            {
                let names = agents.entries()?.iter().filter_map(|(name, _)| name.text().ok());
                let refusal = Refusal::new(format_args!("there is no agent `{name}`"));
                return Err(refusal.within(format_args!("--set {key}")).hint(suggest(name, names)));
            }
            document.set(key, value)?;
        }
        Ok(())
    }

    /// Reads a native scenario, and returns it with its key `resend`.
    fn read_native(
        &self,
        mut document: Document,
        kinds: &Kinds,
    ) -> Result<(Read, Option<Node>), Refusal> {
        self.override_keys(&mut document)?;
        check_common_keys(&document)?;
        let Some(kind) = document.remove("kind") else {
            let kinds = kinds.names().collect::<Vec<_>>().join(", ");
            return Err(document
                .root()
                .refuse("the key `kind` is missing")
                .hint(format_args!("kinds: {kinds}")));
        };
        let entry = kinds.find(kind.text()?).map_err(|refusal| kind.locate(refusal))?;
        let (faults, resend) = (document.remove("faults"), document.remove("resend"));
        let kind = (entry.read)(&document, &self.limits)
            .map_err(|refusal| point_to_flag(refusal, &document))?;
        Ok(((kind, faults), resend))
    }
}

/// Some settings are a run's and not a scenario's.
fn point_to_flag(refusal: Refusal, document: &Document) -> Refusal {
    let is_cause =
        |flag: &&str| refusal.is_unknown_key(flag) && document.root().get(flag).is_some();
    if ["load", "frozen"].iter().any(is_cause) {
        return refusal.hint("--load and --frozen are for the policies of `kind: external`");
    }
    match ["seed", "loss", "outage", "deadline"].into_iter().find(is_cause) {
        Some(flag) => refusal.hint(format_args!("use the option --{flag}")),
        None => refusal,
    }
}

/// A kind does not know the common keys, and so could not suggest them.
fn check_common_keys(document: &Document) -> Result<(), Refusal> {
    for (key, _) in document.root().entries()? {
        let name = key.text()?;
        let is_near = |common: &&str| strsim::damerau_levenshtein(name, common) == 1;
        if let Some(common) = ["kind", "faults", "resend"].into_iter().find(is_near)
            && document.root().get(common).is_none()
        {
            return Err(key
                .refuse(format_args!("unknown key `{name}`"))
                .hint(suggest(name, [common])));
        }
    }
    Ok(())
}

/// A validated scenario of any kind. It is cheap to clone.
#[derive(Clone)]
pub struct Scenario {
    name: Arc<str>,
    kind: Arc<dyn AnyKind>,
    faults: Faults,
    limits: Limits,
}

impl std::fmt::Debug for Scenario {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut scenario = f.debug_struct("Scenario");
        scenario.field("name", &self.name).field("kind", &self.kind()).finish_non_exhaustive()
    }
}

impl Scenario {
    /// A scenario that was built in code. It has no faults until it is [given some](Self::with_fault).
    pub fn new<K: Kind>(kind: K) -> Self {
        let faults =
            Faults::read(None, None, &Input::default(), kind.shape()).expect("there are none");
        let usual = Limits::default();
        let limits = Limits { memory: usual.memory.max(Kind::memory(&kind)), ..usual };
        Self { name: K::NAME.into(), kind: Arc::new(kind), faults, limits }
    }

    /// Reads a scenario from a file. [`Input`] has the options.
    pub fn read(path: impl Into<PathBuf>, kinds: &Kinds) -> Result<Self, Refusal> {
        Input::file(path).read(kinds)
    }

    /// Reads a scenario from text.
    pub fn parse(text: &str, kinds: &Kinds) -> Result<Self, Refusal> {
        Input::text(text).read(kinds)
    }

    /// Reads a scenario from any value that has its keys, such as one made with `json!`.
    pub fn from_value(value: &impl Serialize, kinds: &Kinds) -> Result<Self, Refusal> {
        Input::value(value)?.read(kinds)
    }

    /// Adds a fault. One that does not fit the fleet is refused when that is planned.
    #[must_use]
    pub fn with_fault(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }

    /// Its name: that of its file, without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a run of it may use.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Plans the fleet of one seed. Links may depend on the seed, so faults are matched here.
    pub fn fleet(&self, seed: u64) -> Result<Fleet, Refusal> {
        let plan = self.kind.plan(seed);
        let faults = self.faults.resolve(plan.topology())?;
        Ok(Fleet { kind: self.kind.clone(), plan, seed, faults })
    }

    /// What is likely a mistake, but no reason to refuse: a run may be cut short on purpose.
    pub fn note(&self) -> Option<Refusal> {
        self.faults.too_late(self.kind.steps()?)
    }

    /// The name of its kind.
    pub fn kind(&self) -> &'static str {
        self.kind.name()
    }

    /// The scenario as its own kind, if that is `K`.
    pub fn as_kind<K: Kind>(&self) -> Option<&K> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    /// Whether a run is one decision.
    pub fn is_one_step(&self) -> bool {
        self.kind.shape().one_step
    }

    /// Whether it is a search, which can give its best so far.
    pub fn is_anytime(&self) -> bool {
        self.kind.is_anytime()
    }

    /// What a run's value stands for.
    pub fn value_label(&self) -> &'static str {
        self.kind.value_label()
    }

    /// Whether it runs other programs.
    pub fn is_foreign(&self) -> bool {
        self.kind.is_foreign()
    }

    /// The bytes that its tables need.
    pub fn memory(&self) -> u64 {
        self.kind.memory()
    }

    /// The scenario in words.
    pub fn describe(&self) -> String {
        self.kind.describe()
    }

    /// An outcome in words.
    pub fn explain(&self, outcome: &Outcome) -> String {
        self.kind.explain(outcome)
    }

    /// A picture of an outcome, as an SVG document.
    pub fn picture(&self, outcome: &Outcome) -> Option<String> {
        self.kind.picture(outcome)
    }
}
