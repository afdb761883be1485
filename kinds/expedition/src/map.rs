//! Users' own maps.

use std::collections::BTreeSet;
use std::path::Path;

use sepset_api::{Document, Node, Refusal};

use crate::model::{Cell, Field, Map, Site};

const KEYS: [&str; 6] = ["width", "height", "base", "slip", "starts", "cells"];

const MOST_SIDE: i32 = 100_000;
const REWARDS: std::ops::RangeInclusive<f64> = -1_000_000.0..=1_000_000.0;

/// Reads the value of `map`: a file's name, or the keys that the file would hold.
pub fn read(given: &Node, folder: &Path, groups: usize, group_size: usize) -> Result<Map, Refusal> {
    let root = &match given.is_map() {
        true => given.clone(),
        false => Document::read(&folder.join(given.as_written().text()?))?.root().clone(),
    };
    root.check_keys(&KEYS)?;
    let field = Field {
        width: root.bounded("width", 80, 1..=MOST_SIDE)?,
        height: root.bounded("height", 80, 1..=MOST_SIDE)?,
        base: root.bounded("base", 0.05, REWARDS)?,
        slip: root.bounded("slip", 0.1, 0.0..=1.0)?,
    };
    let starts = starts(root.require("starts")?, &field, groups, group_size)?;
    let (mut sites, mut listed) = (vec![], BTreeSet::new());
    for entry in root.require("cells")?.items()? {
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
    entry.check_keys(&["at", "u", "b"])?;
    let u = entry.bounded("u", field.base, REWARDS)?;
    Ok(Site { at: cell(entry.require("at")?, field)?, u, b: entry.bounded("b", u, REWARDS)? })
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
