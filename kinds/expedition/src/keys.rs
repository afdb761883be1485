//! The keys of an expedition, their defaults and their limits.

use std::sync::Arc;

use schemars::JsonSchema;
use sepset_api::keys::{AnyOf, Count, Name, Optional, Switch};
use sepset_api::{Document, Limits, Node, Refusal, Topology, graph};
use serde::Deserialize;

use super::map::{self, MapKeys};
use super::{Expedition, Planner};
use crate::model::{Rewards, Rules, Terrain};

const MOST_AGENTS: usize = 100_000;

type Pairs = Vec<[usize; 2]>;

/// Groups of agents that explore a grid, and earn most by meeting.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    /// How each seed's map is made. It is `dense` unless there is a `map`.
    terrain: Optional<TerrainName>,
    /// Your own map, or the file that holds it.
    #[schemars(with = "AnyOf<String, MapKeys>")]
    map: Optional<Node>,
    /// Whether a generated terrain's high cells pay a lone agent.
    rewards: Rewards,
    /// How agents decide.
    planner: Planner,
    /// The number of groups in the team.
    groups: Count<1, 10_000>,
    /// The number of agents in a group.
    group_size: Count<1, 1_000>,
    /// The first group's links, which the others copy. The default is a chain. A link that closes a cycle is spare.
    #[schemars(with = "Vec<[Name; 2]>")]
    links: Optional<Node>,
    /// The number of actions in a step.
    horizon: Count<1, 8>,
    /// The reach of perception and of links, in cells.
    radius: Count<1, 1_000>,
    /// The number of steps. The default is 40 on barren terrain, and otherwise 20.
    steps: Optional<Count<1, 100_000_000>>,
    /// Whether each step's team reward is sent to the agents.
    broadcast: Switch,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            terrain: Optional(None),
            map: Optional(None),
            rewards: Rewards::default(),
            planner: Planner::default(),
            groups: Count(2),
            group_size: Count(3),
            links: Optional(None),
            horizon: Count(2),
            radius: Count(10),
            steps: Optional(None),
            broadcast: Switch(false),
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TerrainName {
    Barren,
    Dense,
    Path,
    Map,
}

pub fn read(document: &Document, limits: &Limits) -> Result<Expedition, Refusal> {
    let keys: Keys = document.root().read()?;
    let (groups, group_size) = (keys.groups.0 as usize, keys.group_size.0 as usize);
    if groups * group_size > MOST_AGENTS {
        let cause = format!("{groups} groups of {group_size} are more than {MOST_AGENTS} agents");
        return Err(document.root().at("groups").refuse(cause));
    }
    let terrain = terrain(document, &keys)?;
    let default_steps = if terrain == Terrain::Barren { 40 } else { 20 };
    let (links, mut spare) = match &keys.links.0 {
        Some(list) => links(list, group_size)?,
        None => ((1..group_size).map(|member| [member - 1, member]).collect(), vec![]),
    };
    if !matches!(keys.planner, Planner::Cdn | Planner::Route) {
        // The other planners send nothing.
        spare.clear();
    }
    let rules = Rules {
        terrain,
        rewards: keys.rewards,
        groups,
        group_size,
        radius: keys.radius.0 as i32,
        steps: keys.steps.0.map_or(default_steps, |Count(steps)| steps),
        horizon: keys.horizon.0,
        replans: keys.planner == Planner::Route,
        broadcast: keys.broadcast.0,
        spare_links: spare.len(),
    };
    Ok(Expedition {
        rules,
        planner: keys.planner,
        links,
        spare,
        memory_share: limits.memory / (groups * group_size) as u64,
    })
}

fn terrain(document: &Document, keys: &Keys) -> Result<Terrain, Refusal> {
    let root = document.root();
    match (keys.terrain.0, &keys.map.0) {
        (Some(TerrainName::Barren), None) => Ok(Terrain::Barren),
        (Some(TerrainName::Dense) | None, None) => Ok(Terrain::Dense),
        (Some(TerrainName::Path), None) => Ok(Terrain::Path),
        (Some(TerrainName::Map), None) => {
            let hint = "add `map: FILE`, or write the map's keys under `map`";
            Err(root.at("terrain").refuse("the key `map` is missing").hint(hint))
        }
        (Some(TerrainName::Map) | None, Some(given)) => {
            if let Some(rewards) = root.get("rewards") {
                return Err(rewards.refuse("`rewards` has no effect on a map, which gives its own"));
            }
            let (groups, group_size) = (keys.groups.0 as usize, keys.group_size.0 as usize);
            Ok(Terrain::Map(Arc::new(map::read(given, document.budget(), groups, group_size)?)))
        }
        (Some(_), Some(_)) => {
            let cause = "`terrain` asks for a generated map, but `map` gives one";
            Err(root.at("terrain").refuse(cause).hint("remove one of the two"))
        }
    }
}

/// The first group's hypertree, and its spare links: those whose ends earlier ones have joined.
fn links(list: &Node, group_size: usize) -> Result<(Pairs, Pairs), Refusal> {
    let member = |node: &Node| {
        let name = node.text()?;
        let member = name.strip_prefix('a').unwrap_or(name).parse().ok();
        member.filter(|&member: &usize| member < group_size).ok_or_else(|| {
            let last = group_size - 1;
            let hint = format!("`group_size` is {group_size}, so `links` joins a0 to a{last}");
            node.refuse(format!("`{name}` is not a member of the first group")).hint(hint)
        })
    };
    let mut links = vec![];
    for link in list.items()? {
        let Ok([a, b]) = link.items() else {
            return Err(link.refuse("a link is a list of two agents, such as `[a0, a1]`"));
        };
        links.push([member(a)?, member(b)?]);
    }
    graph::check_pairs(&Topology::numbered(group_size), &links, list.items()?)?;
    // Each member is labelled with the lowest that links have joined it to.
    let mut labels = Vec::from_iter(0..group_size);
    let joins = |&[a, b]: &[usize; 2]| {
        let (kept, gone) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
        if kept != gone {
            labels.iter_mut().filter(|label| **label == gone).for_each(|label| *label = kept);
        }
        kept != gone
    };
    let links = links.into_iter().partition(joins);
    match labels.iter().position(|&label| label != 0) {
        Some(apart) => Err(list.refuse(format!("no links lead from a0 to a{apart}"))),
        None => Ok(links),
    }
}
