//! Writes a network as a native scenario.

use foldhash::HashSet;
use sepset_api::{Node, Table, Var, Variable};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_saphyr::{DoubleQuoted, FlowSeq, ser_options};

use crate::formats::native::lookalikes;
use crate::model::{Chance, Network, SharedLimit, Subnet, Use, Utility};

/// YAML that reads back as the same problem, with the same `faults`.
pub fn native(network: &Network, faults: Option<&Node>) -> String {
    let options = ser_options! { compact_list_indent: false, prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(&Scenario { network, faults }, options)
        .expect("names, numbers, lists and maps can all be written")
}

struct Scenario<'a> {
    network: &'a Network,
    faults: Option<&'a Node>,
}

impl Serialize for Scenario<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Network { name, objective, cutoff, variables, subnets, links, limits, .. } =
            self.network;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", "design")?;
        optional(&mut map, "name", name.as_deref().map(Name))?;
        map.serialize_entry("objective", objective)?;
        optional(&mut map, "cutoff", cutoff.map(Number))?;
        let alike = lookalikes(variables, subnets.iter().map(|subnet| &subnet.design[..]));
        let distinct = alike.iter().map(|[_, id]| Name(&variables[id.0 as usize].name));
        optional(&mut map, "distinct", (!alike.is_empty()).then_some(line(distinct)))?;
        let bounds = limits.iter().map(|limit| (Name(&limit.name), Entry::Limit(limit)));
        optional(&mut map, "limits", (!limits.is_empty()).then_some(Map(bounds)))?;
        let agents =
            subnets.iter().map(|subnet| (Name(&subnet.name), Agent { subnet, variables, limits }));
        map.serialize_entry("agents", &Map(agents))?;
        let ends = |ends: &[usize; 2]| FlowSeq(ends.map(|end| Name(&subnets[end].name)));
        optional(&mut map, "links", links.as_ref().map(|links| List(links.iter().map(ends))))?;
        optional(&mut map, "faults", self.faults.map(AsTyped))?;
        map.end()
    }
}

#[derive(Clone, Copy)]
struct Agent<'a> {
    subnet: &'a Subnet,
    variables: &'a [Variable],
    limits: &'a [SharedLimit],
}

impl Serialize for Agent<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Subnet { weight, design, chance, constraints, utilities, uses, .. } = self.subnet;
        let (mut map, agent) = (serializer.serialize_map(None)?, *self);
        optional(&mut map, "weight", (*weight != 1.0).then_some(Number(*weight)))?;
        if !design.is_empty() {
            let variables = design.iter().map(|&id| self.variable(id));
            map.serialize_entry("design", &Map(variables.map(|v| (Name(&v.name), states(v)))))?;
        }
        if !chance.is_empty() {
            let nodes =
                chance.iter().map(|node| (Name(&node.variable.name), Entry::Chance(agent, node)));
            map.serialize_entry("chance", &Map(nodes))?;
        }
        // A utility holds finite numbers only, so its illegal cells become a constraint.
        let partly_illegal = utilities.iter().map(|u| &u.table).filter(|t| t.cell_kinds().illegal);
        let constraints = constraints.iter().chain(partly_illegal);
        if constraints.clone().next().is_some() {
            let constraints = constraints.map(|table| Entry::Constraint(agent, table));
            map.serialize_entry("constraints", &List(constraints))?;
        }
        if !utilities.is_empty() {
            let (names, nodes) = (distinct_names(utilities), utilities.iter());
            let nodes =
                names.iter().zip(nodes).map(|(name, u)| (Name(name), Entry::Utility(agent, u)));
            map.serialize_entry("utilities", &Map(nodes))?;
        }
        if !uses.is_empty() {
            let tables = |limit| uses.iter().filter(move |part| part.limit == limit);
            let used = self.limits.iter().enumerate().filter(|&(i, _)| tables(i).next().is_some());
            let entry = |part| Entry::Use(agent, part);
            let used = used.map(|(i, limit)| (Name(&limit.name), List(tables(i).map(entry))));
            map.serialize_entry("uses", &Map(used))?;
        }
        map.end()
    }
}

/// Imported constraints need not have names of their own.
fn distinct_names(utilities: &[Utility]) -> Vec<String> {
    let mut taken = HashSet::default();
    let name = |(position, utility): (usize, &Utility)| {
        let mut name = utility.name.clone();
        while name.is_empty() || !taken.insert(name.clone()) {
            name += &format!("_{position}");
        }
        name
    };
    utilities.iter().enumerate().map(name).collect()
}

/// One of an agent's tables, or a limit.
enum Entry<'a> {
    Chance(Agent<'a>, &'a Chance),
    Constraint(Agent<'a>, &'a Table),
    Utility(Agent<'a>, &'a Utility),
    Use(Agent<'a>, &'a Use),
    Limit(&'a SharedLimit),
}

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match *self {
            Self::Chance(agent, Chance { variable, table }) => {
                map.serialize_entry("states", &states(variable))?;
                agent.table(&mut map, &table.scope()[..table.scope().len() - 1], table)?;
            }
            Self::Constraint(agent, table) => agent.tuples(&mut map, table)?,
            Self::Utility(agent, Utility { weight, table, .. }) => {
                optional(&mut map, "weight", (*weight != 1.0).then_some(Number(*weight)))?;
                agent.table(&mut map, table.scope(), table)?;
            }
            Self::Use(agent, Use { table, .. }) => {
                let scope = table.scope();
                agent.table(&mut map, scope.strip_suffix(&[Use::ENTRY]).unwrap_or(scope), table)?;
            }
            Self::Limit(SharedLimit { min, max, .. }) => {
                for (key, bound) in [("min", min), ("max", max)] {
                    optional(
                        &mut map,
                        key,
                        bound.as_ref().map(|all| line(all.iter().map(|&x| Number(x)))),
                    )?;
                }
            }
        }
        map.end()
    }
}

impl<'a> Agent<'a> {
    fn variable(self, id: Var) -> &'a Variable {
        if id.is_local() {
            &self.subnet.chance[id.local_index()].variable
        } else {
            &self.variables[id.0 as usize]
        }
    }

    fn names(self, scope: &'a [Var]) -> impl Serialize {
        line(scope.iter().map(move |&id| Name(&self.variable(id).name)))
    }

    fn table<M: SerializeMap>(
        self,
        map: &mut M,
        parents: &'a [Var],
        table: &Table,
    ) -> Result<(), M::Error> {
        optional(map, "parents", (!parents.is_empty()).then_some(self.names(parents)))?;
        fn row(cells: &[f64]) -> impl Serialize {
            line(cells.iter().map(|&cell| Number(if cell.is_finite() { cell } else { 0.0 })))
        }
        match table.axes().next_back() {
            Some((_, width)) if table.scope().len() > 1 => {
                map.serialize_entry("table", &List(table.cells().chunks(width).map(row)))
            }
            _ => map.serialize_entry("table", &row(table.cells())),
        }
    }

    /// Lists the illegal tuples, or the legal ones if they are fewer.
    fn tuples<M: SerializeMap>(self, map: &mut M, table: &'a Table) -> Result<(), M::Error> {
        let cells = table.cells();
        let allow = 2 * cells.iter().filter(|cell| cell.is_finite()).count() < cells.len();
        let tuple = |mut index: usize| {
            let state = |(id, size): (Var, usize)| {
                let domain = &self.variable(id).domain;
                let label = domain.label(domain.range().start() + (index % size) as i32);
                index /= size;
                Name(label)
            };
            let mut states: Vec<_> = table.axes().rev().map(state).collect();
            states.reverse();
            states
        };
        let listed = (0..cells.len()).filter(|&index| cells[index].is_finite() == allow);
        map.serialize_entry("over", &self.names(table.scope()))?;
        map.serialize_entry(if allow { "allow" } else { "forbid" }, &line(listed.map(tuple)))
    }
}

fn states(variable: &Variable) -> impl Serialize {
    line(variable.domain.range().map(|value| Name(variable.domain.label(value))))
}

fn optional<M: SerializeMap>(
    map: &mut M,
    key: &str,
    value: Option<impl Serialize>,
) -> Result<(), M::Error> {
    value.map_or(Ok(()), |value| map.serialize_entry(key, &value))
}

/// A list in brackets.
fn line<I>(items: I) -> FlowSeq<List<I>> {
    FlowSeq(List(items))
}

/// A list or a map that is written as it is made, so that a large table is not copied.
struct List<I>(I);
struct Map<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Map<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// Text that reads back as it is, without quotes if it is an integer.
struct Name<T>(T);

impl<T: AsRef<str>> Serialize for Name<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = self.0.as_ref();
        match name.parse::<i64>() {
            Ok(integer) if integer.to_string() == name => integer.serialize(serializer),
            // Without quotes it would read as a range.
            _ if name.contains("..") => DoubleQuoted(name).serialize(serializer),
            _ => name.serialize(serializer),
        }
    }
}

/// A number, without a fraction if it is whole.
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as i64 {
            integer if integer < i64::MAX && integer as f64 == self.0 => {
                integer.serialize(serializer)
            }
            _ => self.0.serialize(serializer),
        }
    }
}

/// Part of a document. Its scalars keep their spelling, as a name such as `1.50` has to.
struct AsTyped<'a>(&'a Node);

impl Serialize for AsTyped<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.items(), self.0.entries(), self.0.text()) {
            _ if self.0.is_null() => serializer.serialize_none(),
            (Ok(items), ..) => serializer.collect_seq(items.iter().map(AsTyped)),
            (_, Ok(entries), _) => serializer
                .collect_map(entries.iter().map(|(key, value)| (AsTyped(key), AsTyped(value)))),
            (.., text) => {
                let text = text.unwrap_or_default();
                match text.parse::<f64>() {
                    Ok(number) if number.is_finite() && number.to_string() == text => {
                        Number(number).serialize(serializer)
                    }
                    _ => Name(text).serialize(serializer),
                }
            }
        }
    }
}
