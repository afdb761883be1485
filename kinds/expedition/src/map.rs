//! Users' own maps.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use sepset_api::keys::{Count, Fraction, Number, Optional};
use sepset_api::{Budget, Document, Node, Refusal};
use serde::Deserialize;

use crate::model::{Cell, Field, Map, Site};

type Side = Count<1, 100_000>;
type Reward = Number<-1_000_000, 1_000_000>;

/// A map of your own. A cell is written `[x, y]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MapKeys {
    /// The number of cells from west to east.
    #[serde(default = "default_side")]
    width: Side,
    /// The number of cells from north to south.
    #[serde(default = "default_side")]
    height: Side,
    /// What an ordinary cell pays.
    #[serde(default = "default_base")]
    base: Reward,
    /// The chance that a move turns into another.
    #[serde(default = "default_slip")]
    slip: Fraction,
    /// A cell for each group, or one for each agent.
    #[schemars(with = "Vec<[u32; 2]>")]
    starts: Node,
    /// The cells that are not ordinary.
    #[schemars(with = "Vec<SiteKeys>")]
    cells: Node,
}

fn default_side() -> Side {
    Count(80)
}

fn default_base() -> Reward {
    Number(0.05)
}

fn default_slip() -> Fraction {
    Number(0.1)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SiteKeys {
    /// The cell.
    #[schemars(with = "[u32; 2]")]
    at: Node,
    /// What it pays an agent that comes alone. The default is `base`.
    #[serde(default)]
    u: Optional<Reward>,
    /// What it pays each of two that come together. The default is `u`.
    #[serde(default)]
    b: Optional<Reward>,
}

/// Reads the value of `map`: a file's name, or the keys that the file would hold.
pub fn read(
    given: &Node,
    budget: &Budget,
    groups: usize,
    group_size: usize,
) -> Result<Map, Refusal> {
    let keys: MapKeys = match given.is_map() {
        true => given.read()?,
        false => Document::read_within(&given.path()?, &budget.fork())?.root().read()?,
    };
    let (width, height) = (keys.width.0 as i32, keys.height.0 as i32);
    let field = Field { width, height, base: keys.base.0, slip: keys.slip.0 };
    let starts = starts(&keys.starts, &field, groups, group_size)?;
    let (mut sites, mut listed) = (vec![], BTreeSet::new());
    for entry in keys.cells.items()? {
        let site = site(entry, &field)?;
        if !listed.insert(site.at) {
            return Err(entry.refuse(format!("the cell {} is listed twice", site.at)));
        }
        sites.push(site);
    }
    Ok(Map { field, sites, starts })
}

fn starts(list: &Node, field: &Field, groups: usize, size: usize) -> Result<Vec<Cell>, Refusal> {
    let cells = list.items()?.iter().map(|node| cell(node, field));
    let cells: Vec<_> = cells.collect::<Result<_, _>>()?;
    let (given, agents) = (cells.len(), groups * size);
    if given != groups && given != agents {
        let cause =
            format!("`starts` lists {given}, but `groups` is {groups} with {agents} agents");
        return Err(list.refuse(cause).hint("give a cell for each group, or one for each agent"));
    }
    Ok(cells.into_iter().flat_map(|cell| std::iter::repeat_n(cell, agents / given)).collect())
}

fn site(entry: &Node, field: &Field) -> Result<Site, Refusal> {
    let keys: SiteKeys = entry.read()?;
    let u = keys.u.0.map_or(field.base, |Number(u)| u);
    Ok(Site { at: cell(&keys.at, field)?, u, b: keys.b.0.map_or(u, |Number(b)| b) })
}

fn cell(node: &Node, field: &Field) -> Result<Cell, Refusal> {
    let Ok([x, y]) = node.items() else { return Err(node.expected("a cell such as `[3, 0]`")) };
    let (cell, last) = (Cell::new(x.read()?, y.read()?), Cell::new(field.width, field.height));
    if !field.contains(cell) {
        let hint = format!("cells run from [0, 0] to {}", last.offset(-1, -1));
        return Err(node.refuse(format!("the cell {cell} is off the map")).hint(hint));
    }
    Ok(cell)
}
