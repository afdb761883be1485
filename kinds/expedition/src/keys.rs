//! The keys of an expedition, their defaults and their limits.

use std::sync::Arc;

use sepset_api::{Document, Forest, Node, Refusal, Topology};
use serde::Deserialize;

use super::{Expedition, Planner, map};
use crate::model::{Rules, Terrain};

const KEYS: [&str; 11] = [
    "terrain",
    "map",
    "rewards",
    "planner",
    "groups",
    "group_size",
    "links",
    "horizon",
    "radius",
    "steps",
    "broadcast",
];

const MOST_GROUPS: usize = 10_000;
const MOST_GROUP_SIZE: usize = 1_000;
const MOST_AGENTS: usize = 100_000;
const MOST_HORIZON: u32 = 8;
const MOST_RADIUS: i32 = 1_000;
const MOST_STEPS: u32 = 100_000_000;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TerrainName {
    Barren,
    Dense,
    Path,
    Map,
}

pub fn read(document: &Document) -> Result<Expedition, Refusal> {
    let root = document.root();
    root.check_keys(&KEYS)?;
    let planner = root.get("planner").map_or(Ok(Planner::default()), Node::read)?;
    let groups = root.bounded("groups", 2, 1..=MOST_GROUPS)?;
    let group_size = root.bounded("group_size", 3, 1..=MOST_GROUP_SIZE)?;
    if groups * group_size > MOST_AGENTS {
        let cause = format!("{groups} groups of {group_size} are more than {MOST_AGENTS} agents");
        return Err(root.at("groups").refuse(cause));
    }
    let terrain = terrain(document, groups, group_size)?;
    let usual_steps = if terrain == Terrain::Barren { 40 } else { 20 };
    let rules = Rules {
        terrain,
        rewards: root.get("rewards").map(Node::read).transpose()?.unwrap_or_default(),
        groups,
        group_size,
        radius: root.bounded("radius", 10, 1..=MOST_RADIUS)?,
        steps: root.bounded("steps", usual_steps, 1..=MOST_STEPS)?,
        horizon: root.bounded("horizon", 2, 1..=MOST_HORIZON)?,
        replans: planner == Planner::Route,
        broadcast: root.get("broadcast").map_or(Ok(false), Node::read)?,
    };
    let links = match root.get("links") {
        Some(list) => hypertree(list, group_size)?,
        None => (1..group_size).map(|member| [member - 1, member]).collect(),
    };
    Ok(Expedition { rules, planner, links })
}

fn terrain(document: &Document, groups: usize, group_size: usize) -> Result<Terrain, Refusal> {
    let root = document.root();
    match (root.get("terrain").map(Node::read).transpose()?, root.get("map")) {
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
            let map = map::read(given, document.folder(), groups, group_size)?;
            Ok(Terrain::Map(Arc::new(map)))
        }
        (Some(_), Some(_)) => {
            let cause = "`terrain` asks for a generated map, but `map` gives one";
            Err(root.at("terrain").refuse(cause).hint("remove one of the two"))
        }
    }
}

/// The links of the first group, which the others copy. They must form one tree.
fn hypertree(list: &Node, group_size: usize) -> Result<Vec<[usize; 2]>, Refusal> {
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
    let remedy = format!("a hypertree of {group_size} agents has {} links", group_size - 1);
    let forest = Forest::new(&Topology::numbered(group_size), &links, list.items()?, &remedy)?;
    if let Some(apart) = (1..group_size).find(|&member| forest.parent(member).is_none()) {
        return Err(list.refuse(format!("no links lead from a0 to a{apart}")));
    }
    Ok(links)
}
