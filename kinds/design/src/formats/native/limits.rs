//! Shared limits, and what an agent uses of them.

use std::sync::Arc;

use sepset_api::{Node, Refusal, Table, check_name, suggest};

use super::keys::{LimitKeys, UseKeys};
use super::tables::{self, check_is_over_design};
use super::variables::{Known, Variables, interpret};
use crate::formats::common::{Declared, ILLEGAL, Quota};
use crate::model::{SharedLimit, Subnet, Use};

/// The most entries that all the limits of a problem may have.
const MOST_ENTRIES: usize = 10_000;

/// The limits of a problem, while it is being read.
#[derive(Default)]
pub struct Declarations {
    /// In the order of their names, so that parties number them alike.
    pub limits: Vec<SharedLimit>,
    /// For each that has several entries, the variable by which tables name those.
    indices: Vec<Option<Declared>>,
    keys: Vec<Node>,
}

impl Declarations {
    pub fn read(map: Option<&Node>, quota: &mut Quota) -> Result<Self, Refusal> {
        let mut all = Self::default();
        for (name, key, node) in map.map(super::by_name).transpose()?.unwrap_or_default() {
            let about = |refusal: Refusal| key.locate(refusal.about(format!("limit `{name}`")));
            all.declare(name, node, quota).map_err(about)?;
            all.keys.push(key.clone());
        }
        Ok(all)
    }

    fn declare(&mut self, name: &str, node: &Node, quota: &mut Quota) -> Result<(), Refusal> {
        check_name(name)?;
        let LimitKeys { min, max, size, index } = node.read()?;
        let listed = [&min, &max].into_iter().flatten().find_map(|bound| bound.items().ok());
        let size = size.or(listed.map(<[_]>::len)).unwrap_or(1);
        let room = MOST_ENTRIES - self.limits.iter().map(|limit| limit.size).sum::<usize>();
        if !(1..=room).contains(&size) {
            let cause =
                format!("a limit has at least one entry, and all have at most {MOST_ENTRIES}");
            return Err(node.at("size").refuse(cause));
        }
        let [min, max] =
            [min, max].map(|bound| bound.map(|bound| numbers(&bound, size)).transpose());
        let (min, max) = (min?, max?);
        match (&min, &max) {
            (None, None) => return Err(node.refuse("a limit needs a `max`, a `min` or both")),
            (Some(min), Some(max)) if min.iter().zip(max).any(|(min, max)| min > max) => {
                return Err(node.at("min").refuse("`min` is greater than `max`"));
            }
            _ => {}
        }
        let index = match (index, size) {
            (None, 1) if node.get("size").is_none() => None,
            (index, _) => {
                let name: Arc<str> = index.as_deref().unwrap_or(name).into();
                let states = quota.range(0..=size as i64 - 1, interpret)?;
                Some(Declared { id: Use::ENTRY, name, states })
            }
        };
        self.indices.push(index);
        self.limits.push(SharedLimit { name: name.into(), size, min, max });
        Ok(())
    }

    /// Refuses a limit that nobody uses, which is more likely a slip than meant.
    pub fn check_used(&self, subnets: &[Subnet]) -> Result<(), Refusal> {
        let mut is_used = vec![false; self.limits.len()];
        subnets.iter().flat_map(|subnet| &subnet.uses).for_each(|part| is_used[part.limit] = true);
        let Some(unused) = is_used.iter().position(|is_used| !is_used) else { return Ok(()) };
        let name = &self.limits[unused].name;
        let refusal = self.keys[unused].refuse(format!("no agent uses `{name}`"));
        Err(refusal.hint(format!("give an agent `uses: {{{name}: …}}`, or take the limit out")))
    }

    /// Reads one of an agent's tables for the limit called `name`.
    ///
    /// If it has `missing: forbid`, the combinations that it lacks come as a constraint.
    pub fn read_use(
        &self,
        name: &str,
        node: &Node,
        variables: &mut Variables,
        quota: &mut Quota,
    ) -> Result<(Use, Option<Table>), Refusal> {
        let names = || self.limits.iter().map(|limit| &limit.name);
        let limit = names().position(|known| known == name).ok_or_else(|| {
            let hint = match self.limits.is_empty() {
                true => "declare it under `limits`, in the scenario or the manifest".into(),
                false => suggest(name, names()),
            };
            Refusal::new("no limit has this name").hint(hint)
        })?;
        let (keys, index): (UseKeys, _) = (node.read()?, self.indices[limit].as_ref());
        if let Some(index) = index {
            variables.add(Known { variable: index.clone(), order: None }).map_err(|_| {
                let cause = format!("`{}` names both its entries and a variable", index.name);
                Refusal::new(cause).hint("give the limit another `index`")
            })?;
        }
        let table = tables::read(name, &keys.table(node), index, variables, quota)?.into_table();
        index.iter().for_each(|_| variables.remove_last());
        let scope = table.scope().iter().filter(|&&id| id != Use::ENTRY);
        let parents: Vec<_> =
            scope.flat_map(|id| variables.iter().find(|v| v.id == *id)).cloned().collect();
        check_is_over_design(&parents, "a use")?;
        Ok(split_illegal(Use { limit, table }, self.limits[limit].size))
    }
}

/// A number for each entry, from one for all or from a list.
fn numbers(bound: &Node, size: usize) -> Result<Vec<f64>, Refusal> {
    match bound.items() {
        Ok(items) if items.len() == size => items.iter().map(Node::read).collect(),
        Ok(items) => Err(bound.refuse(format!("the list has {} numbers, not {size}", items.len()))),
        Err(_) => Ok(vec![bound.read()?; size]),
    }
}

/// Makes a constraint of a use's illegal cells.
fn split_illegal(mut part: Use, size: usize) -> (Use, Option<Table>) {
    if !part.table.cell_kinds().illegal {
        return (part, None);
    }
    let rows = || part.table.cells().chunks(size);
    let legality = rows().map(|row| if row.contains(&ILLEGAL) { ILLEGAL } else { 0.0 });
    let axes = part.table.axes().filter(|&(id, _)| id != Use::ENTRY);
    let constraint = Table::new(axes, legality.collect());
    // They take a use that does occur, or the constraint would be blamed whenever the limit is.
    let usual = rows().find(|row| !row.contains(&ILLEGAL)).map_or(vec![0.0; size], <[_]>::to_vec);
    let illegal = part.table.cells_mut().chunks_mut(size).filter(|row| row.contains(&ILLEGAL));
    illegal.for_each(|row| row.copy_from_slice(&usual));
    (part, Some(constraint))
}
