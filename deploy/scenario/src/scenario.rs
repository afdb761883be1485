//! From what the user gave to a validated scenario.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use sepset_model::Outcome;

use crate::faults::Faults;
use crate::registry::{AnyKind, Read};
use crate::{Document, Files, Fleet, Kind, Kinds, Limits, Refusal, composed, suggest};

/// Files and options, as a command was given them.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The scenario. Only an imported problem may be split over several.
    pub files: Vec<PathBuf>,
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

impl Input {
    /// Reads and validates the scenario.
    pub fn read(&self, kinds: &Kinds) -> Result<Scenario, Refusal> {
        self.read_files(&self.open()?, kinds)
    }

    /// Takes in the files, for those who read them many times. A pipe can be opened only once.
    pub fn open(&self) -> Result<Files, Refusal> {
        Files::read(&self.files, self.distribution.as_deref())
    }

    /// As [`Input::read`], for files that have been opened already.
    pub fn read_files(&self, files: &Files, kinds: &Kinds) -> Result<Scenario, Refusal> {
        let (kind, faults) = match kinds.import(files, self)? {
            Some(imported) => imported,
            None => self.read_native(files.native()?, kinds)?,
        };
        let faults = Faults::read(faults.as_ref(), self, kind.is_one_step())?;
        Ok(Scenario { kind, faults })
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

    fn read_native(&self, mut document: Document, kinds: &Kinds) -> Result<Read, Refusal> {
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
        let faults = document.remove("faults");
        let kind = (entry.read)(&document, &self.limits).map_err(point_to_flag)?;
        Ok((kind, faults))
    }
}

/// Some settings are a run's and not a scenario's.
fn point_to_flag(refusal: Refusal) -> Refusal {
    let is_cause = |flag: &&str| refusal.cause() == format!("unknown key `{flag}`");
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
        if let Some(common) = ["kind", "faults"].into_iter().find(is_near)
            && document.root().get(common).is_none()
        {
            return Err(key
                .refuse(format_args!("unknown key `{name}`"))
                .hint(suggest(name, [common])));
        }
    }
    Ok(())
}

/// A validated scenario of any kind.
#[derive(Clone)]
pub struct Scenario {
    kind: Arc<dyn AnyKind>,
    faults: Faults,
}

impl Scenario {
    /// Reads a scenario from text, with no options.
    pub fn parse(text: &str, kinds: &Kinds) -> Result<Self, Refusal> {
        Input::default().read_files(&Files::parse("scenario", text)?, kinds)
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
        self.kind.is_one_step()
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
