//! `kind: expedition`: groups of agents that explore a grid, and earn most by meeting.

mod keys;
mod map;
mod model;
mod picture;
mod policy;
mod size;
mod team;
#[cfg(test)]
mod tests;
mod world;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use sepset_api::{Document, Example, Kind, Limits, Outcome, Plan, Refusal, WorldView, examples};
use serde::{Deserialize, Serialize};

use crate::model::{Record, Rules, Terrain};
use crate::policy::Explorer;

/// How a team plans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Planner {
    /// The paper's collaborative design network.
    #[default]
    Cdn,
    /// The paper's recursive modelling method.
    Rmm,
    /// Each agent's own idea of the best joint plan, with ties that all break alike.
    Convention,
    /// Greedy for unilateral rewards.
    Grdu,
    /// Greedy for unilateral and bilateral rewards.
    Grdb,
    /// Crews that look many sites ahead, and replan after every action.
    Route,
}

impl Planner {
    /// What the key `planner` calls it.
    fn name(self) -> &'static str {
        ["cdn", "rmm", "convention", "grdu", "grdb", "route"][self as usize]
    }
}

/// An expedition scenario.
#[derive(Clone, Debug)]
pub struct Expedition {
    rules: Rules,
    planner: Planner,
    /// Every group's hypertree, over the positions of its members.
    links: Vec<[usize; 2]>,
    /// The links that can stand in for those.
    spare: Vec<[usize; 2]>,
    /// Each agent's share of the run's memory.
    memory_share: u64,
}

impl Kind for Expedition {
    const NAME: &'static str = "expedition";

    const EXAMPLES: &[Example] = examples![
        "expedition.yaml",
        "expedition-hypertree.yaml",
        "expedition-map.yaml",
        "social-convention-s1.yaml",
        "social-convention-s2.yaml",
        "social-convention-s2-mirrored.yaml",
    ];

    const VIEW: WorldView = WorldView { script: include_str!("page.js"), data: picture::for_page };

    type World = crate::world::ExpeditionWorld;
    type Policy = Explorer;

    fn read(document: &Document, limits: &Limits) -> Result<Self, Refusal> {
        let scenario = keys::read(document, limits)?;
        scenario.fit(document.root(), limits)?;
        Ok(scenario)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        keys::Keys::json_schema(generator)
    }

    fn plan(&self, _seed: u64) -> Plan<Self> {
        let (topology, parts) = self.team();
        Plan { topology, rules: self.rules.clone(), parts }
    }

    fn steps(&self) -> Option<u32> {
        Some(self.rules.steps)
    }

    fn memory(&self) -> u64 {
        self.bytes() as u64
    }

    fn describe(&self) -> String {
        let Rules { groups, group_size, steps, horizon, radius, .. } = self.rules;
        let (planner, field) = (self.planner.name(), self.rules.field());
        format!(
            "{} of {group_size} on {} ({} by {} cells), with a radius of {radius}.\n\
             `{planner}` plans {} of {}.\n{}",
            counted(groups as u64, "group"),
            self.terrain(),
            field.width,
            field.height,
            counted(steps.into(), "step"),
            counted(horizon.into(), "action"),
            self.describe_size(),
        )
    }

    fn explain(&self, outcome: &Outcome) -> String {
        let (Some(value), Some(record)) = (outcome.verdict.value, record(outcome)) else {
            return String::new();
        };
        let (floor, recorded) = (record.floor(), record.recorded());
        let when = match recorded < record.actions {
            true => format!(" in the first {recorded} of {} actions", record.actions),
            false => String::new(),
        };
        // A rounding error below the floor would be printed as -0.00.
        let gain = if (value - floor).abs() < 0.005 { 0.0 } else { value - floor };
        format!(
            "The value is the team's total reward: {gain:+.2} from the {floor:.2} that doing nothing earns.\n\
             Agents met on {}{when}.",
            counted(record.meetings.len() as u64, "site"),
        )
    }

    fn picture(&self, outcome: &Outcome) -> Option<String> {
        let (value, record) = (outcome.verdict.value?, record(outcome)?);
        let title = format!("{} on {}: {value:.2}", self.planner.name(), self.terrain());
        Some(picture::draw(&record, &title))
    }
}

impl Expedition {
    fn terrain(&self) -> &'static str {
        match self.rules.terrain {
            Terrain::Barren => "barren terrain",
            Terrain::Dense => "dense terrain",
            Terrain::Path => "path terrain",
            Terrain::Map(_) => "a given map",
        }
    }
}

fn record(outcome: &Outcome) -> Option<Record> {
    Record::deserialize(outcome.verdict.detail.get(Record::KEY)?).ok()
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
