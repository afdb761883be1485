//! The kind that ties the two programs to a scenario.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use sepset_api::{Document, Example, Kind, Limits, Party, Plan, Refusal, Topology, examples};

use crate::world::Source;
use crate::{ForeignPolicy, ForeignWorld, Part, Rules};

/// A validated external scenario. Reading one starts nothing.
pub struct External {
    pub(crate) topology: Topology,
    pub(crate) rules: Rules,
    pub(crate) parts: Vec<Part>,
    pub(crate) images: BTreeMap<Party, String>,
    pub(crate) mounts: BTreeMap<Party, PathBuf>,
    /// What the messages need if each is one table over its whole interface.
    pub(crate) memory: u64,
}

impl Kind for External {
    const NAME: &'static str = "external";
    const FOREIGN: bool = true;
    const EXAMPLES: &[Example] = examples![
        "warehouse.yaml",
        "warehouse.py",
        "auction.yaml",
        "auction.py",
        "eeu.yaml",
        "eeu.py",
        "crossings.yaml",
        "crossings.py",
    ];

    type World = ForeignWorld;
    type Policy = ForeignPolicy;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        crate::read::external(document, limits)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        crate::read::Keys::json_schema(generator)
    }

    fn plan(&self, _seed: u64) -> Plan<Self> {
        Plan {
            topology: self.topology.clone(),
            rules: self.rules.clone(),
            parts: self.parts.clone(),
        }
    }

    fn steps(&self) -> Option<u32> {
        Some(self.rules.total_steps())
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn image(&self, party: Party) -> Option<&str> {
        self.images.get(&party).map(String::as_str)
    }

    fn mount(&self, party: Party) -> Option<&Path> {
        self.mounts.get(&party).map(PathBuf::as_path)
    }

    /// Shows every command, so that a stranger's scenario can be judged before it is run.
    fn describe(&self) -> String {
        let world = match &self.rules.source {
            Source::Program(program) => Some((Party::Coordinator, program)),
            Source::Record(_) => None,
        };
        let policies = self.parts.iter().enumerate().map(|(id, p)| (Party::Agent(id), &p.program));
        let mut text =
            format!("At most {} steps. A run starts these commands:\n", self.rules.total_steps());
        for (party, program) in world.into_iter().chain(policies) {
            let image = self.image(party).map(|image| format!(", in the image {image}"));
            let mount = self.mount(party).map(|folder| format!(", in the folder {folder:?}"));
            let (name, places) =
                (party.name(&self.topology.agents), image.into_iter().chain(mount));
            let _ = writeln!(text, "  {name}: {program}{}", String::from_iter(places));
        }
        text
    }
}
