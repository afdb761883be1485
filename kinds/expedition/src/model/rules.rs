//! The coordinator's part of a scenario, and what it shows an agent.

use std::sync::Arc;

use schemars::JsonSchema;
use sepset_api::AgentId;
use serde::{Deserialize, Serialize};

use super::{Cell, Field, Site};

/// An expedition, as its coordinator is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Where rewards lie.
    pub terrain: Terrain,
    /// What a generated terrain's high cells pay.
    pub rewards: Rewards,
    /// How many groups there are. Agents are numbered group by group.
    pub groups: usize,
    /// How many agents each has.
    pub group_size: usize,
    /// The reach of perception and of links.
    pub radius: i32,
    /// How many steps are played.
    pub steps: u32,
    /// How many actions make a step.
    pub horizon: u32,
    /// Whether agents observe before every action, and not once in a step.
    pub replans: bool,
    /// Whether each step's team reward is broadcast.
    pub broadcast: bool,
    /// How many spare links follow each group's hypertree in the list of links.
    #[serde(default)]
    pub spare_links: usize,
}

/// Where rewards lie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Terrain {
    /// Small clusters, too far apart to be seen from each other.
    Barren,
    /// High cells everywhere.
    Dense,
    /// A winding line of high cells.
    Path,
    /// A user's own, the same for every seed.
    Map(Arc<Map>),
}

/// What a generated terrain's high cells pay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rewards {
    /// Nearly all pay well only to two.
    #[default]
    Cooperative,
    /// All pay well to one, and somewhat better to two.
    Mixed,
}

/// The ground before anyone has moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// The grid.
    pub field: Field,
    /// The cells that are not ordinary.
    pub sites: Vec<Site>,
    /// Where each agent starts.
    pub starts: Vec<Cell>,
}

impl Rules {
    /// The side of a generated terrain for two groups. More groups get more such tiles.
    pub const TILE: i32 = 80;

    /// How many agents there are.
    pub fn agents(&self) -> usize {
        self.groups * self.group_size
    }

    /// The grid, which is the same for every seed.
    pub fn field(&self) -> Field {
        let base = match &self.terrain {
            Terrain::Map(map) => return map.field,
            Terrain::Barren => 0.1,
            Terrain::Dense | Terrain::Path => 0.05,
        };
        let tiles = self.groups.div_ceil(2).max(1);
        let columns = (tiles - 1).isqrt() + 1;
        let [width, height] = [columns, tiles.div_ceil(columns)].map(|n| n as i32 * Self::TILE);
        Field { width, height, base, slip: 0.1 }
    }
}

/// What lies within an agent's radius.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Where it stands.
    pub at: Cell,
    /// The cells that are not ordinary, row by row.
    pub sites: Vec<Site>,
    /// The other agents, in the order of their ids.
    pub others: Vec<(AgentId, Cell)>,
}

impl Observation {
    /// Where another agent stands, if it is in sight.
    pub fn position(&self, agent: AgentId) -> Option<Cell> {
        let found = self.others.binary_search_by_key(&agent, |&(other, _)| other);
        found.ok().map(|index| self.others[index].1)
    }
}
