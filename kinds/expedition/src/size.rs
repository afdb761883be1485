//! How large a team's tables and observations are, worked out before any is made.

use bytesize::ByteSize;
use foldhash::HashMap;
use sepset_api::{AgentId, Limits, Node, Refusal};

use super::{Expedition, Planner};
use crate::model::{Cell, Rules, Site, Terrain};
use crate::policy::CREW;

impl Expedition {
    /// Refuses a team that would not fit.
    pub(super) fn fit(&self, root: &Node, limits: &Limits) -> Result<(), Refusal> {
        let limit = match limits.max_cells {
            Some(most) if self.cells() > most as f64 => format!("--max-cells is {most}"),
            _ if self.bytes() > limits.memory as f64 => {
                let (needs, memory) = (self.needs(), ByteSize(limits.memory));
                let limit = format!("the team needs {needs}, but --memory is {memory}");
                if self.observation_bytes() > self.table_bytes() {
                    let (agents, radius) = (self.rules.agents(), self.rules.radius);
                    let cause = format!("{agents} agents see too much at radius {radius}: {limit}");
                    let hint = "lower `radius`, `groups` or `group_size`, or raise --memory";
                    return Err(root.at("radius").refuse(cause).hint(hint));
                }
                limit
            }
            _ => return Ok(()),
        };
        let (key, hint) = match self.planner {
            Planner::Rmm | Planner::Convention if self.rules.group_size > 3 => {
                ("group_size", "lower `group_size` or `horizon`; `cdn` takes groups of any size")
            }
            _ => ("horizon", "lower `horizon`; `route` looks further ahead with small tables"),
        };
        let cause = format!("{} is too large: {limit}", self.largest());
        Err(root.at(key).refuse(cause).hint(hint))
    }

    /// The memory for the whole team. As a float it cannot overflow.
    pub(super) fn bytes(&self) -> f64 {
        self.table_bytes() + self.observation_bytes()
    }

    /// What all see in one round, which is held by the coordinator and by the agents.
    fn observation_bytes(&self) -> f64 {
        let Rules { ref terrain, radius, groups, group_size, .. } = self.rules;
        let field = self.rules.field();
        let diamond = f64::from(2 * radius * (radius + 1) + 1);
        let cells = diamond.min(f64::from(field.width) * f64::from(field.height));
        // A generated tile has two groups, and about this share of high cells.
        let generated = |share: f64| {
            let tiles = (cells / f64::from(Rules::TILE.pow(2))).ceil() as usize;
            (share * cells, groups.min(2 * tiles) * group_size)
        };
        let (sites, agents) = match terrain {
            Terrain::Dense => generated(0.22),
            Terrain::Barren => generated(0.021),
            Terrain::Path => generated(0.015),
            Terrain::Map(map) => {
                let sites = most_in_sight(map.sites.iter().map(|site| site.at), radius);
                (sites as f64, most_in_sight(map.starts.iter().copied(), radius))
            }
        };
        let each =
            sites * size_of::<Site>() as f64 + (agents * size_of::<(AgentId, Cell)>()) as f64;
        2.0 * self.rules.agents() as f64 * each
    }

    fn table_bytes(&self) -> f64 {
        let in_a_group = match self.planner {
            // One at each end of a link, and the copy that crosses it.
            Planner::Cdn | Planner::Route => 3 * self.links.len().max(1),
            // An agent's own matrix, and that of the case in hand.
            Planner::Rmm => 2 * self.rules.group_size,
            Planner::Convention | Planner::Grdu | Planner::Grdb => self.rules.group_size,
        };
        (self.rules.groups * in_a_group * size_of::<f64>()) as f64 * self.cells()
    }

    pub(super) fn describe_size(&self) -> String {
        format!("Its largest table is {}.", self.largest())
    }

    /// How many moves the largest table is over.
    fn moves(&self) -> usize {
        let (members, horizon) = (self.rules.group_size, self.rules.horizon as usize);
        match self.planner {
            Planner::Cdn => members.min(2) * horizon,
            Planner::Rmm | Planner::Convention => members * horizon,
            Planner::Grdu | Planner::Grdb => horizon,
            Planner::Route => members.min(CREW),
        }
    }

    fn cells(&self) -> f64 {
        5_f64.powi(self.moves() as i32)
    }

    fn needs(&self) -> String {
        match self.bytes() < u64::MAX as f64 {
            true => ByteSize(self.bytes() as u64).to_string(),
            false => format!("more than {}", ByteSize(u64::MAX)),
        }
    }

    fn largest(&self) -> String {
        let (members, horizon) = (self.rules.group_size, self.rules.horizon);
        let table = match (self.planner, self.links.first()) {
            (Planner::Cdn, Some([a, b])) => format!("the interface of a{a} and a{b}"),
            (Planner::Rmm | Planner::Convention, _) => {
                format!("the payoff matrix of `{}` for a group of {members}", self.planner.name())
            }
            (Planner::Route, _) => return format!("a crew's joint moves ({} cells)", self.cells()),
            _ => "one agent's plans".into(),
        };
        format!("{table} at horizon {horizon} (5^{} cells)", self.moves())
    }
}

/// About the most of these that are seen from one place: those in the fullest square of that width.
fn most_in_sight(cells: impl Iterator<Item = Cell>, radius: i32) -> usize {
    let (side, mut squares) = (2 * radius + 1, HashMap::default());
    cells.for_each(|cell| *squares.entry((cell.x / side, cell.y / side)).or_default() += 1);
    squares.into_values().max().unwrap_or(0)
}
