//! Writes a network as a native scenario.

use std::fmt::{
    Display, Formatter, {self},
};

use foldhash::HashSet;
use sepset_api::{Table, Var, Variable};

use crate::model::{Network, Objective, Subnet};

/// Shows a network as YAML that reads back as the same problem.
pub struct Native<'a>(pub &'a Network);

impl Display for Native<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Network { name, objective, cutoff, variables, subnets, links, .. } = self.0;
        writeln!(f, "kind: design")?;
        name.iter().try_for_each(|name| writeln!(f, "name: {}", Name(name)))?;
        writeln!(f, "objective: {}", if *objective == Objective::Min { "min" } else { "max" })?;
        cutoff.iter().try_for_each(|&cutoff| writeln!(f, "cutoff: {}", Number(cutoff)))?;
        writeln!(f, "agents:")?;
        subnets.iter().try_for_each(|subnet| Agent { subnet, variables }.fmt(f))?;
        let Some(links) = links else { return Ok(()) };
        writeln!(f, "links:{}", if links.is_empty() { " []" } else { "" })?;
        links.iter().try_for_each(|ends| {
            writeln!(f, "  - {}", list(ends.map(|end| Name(&subnets[end].name))))
        })
    }
}

struct Agent<'a> {
    subnet: &'a Subnet,
    variables: &'a [Variable],
}

impl Display for Agent<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Subnet { name, weight, design, chance, constraints, utilities } = self.subnet;
        writeln!(f, "  {}:", Name(name))?;
        if *weight != 1.0 {
            writeln!(f, "    weight: {}", Number(*weight))?;
        }
        section(f, "design", design, |f, &var| {
            writeln!(f, "      {}: {}", Name(&self.variable(var).name), states(self.variable(var)))
        })?;
        section(f, "chance", chance, |f, chance| {
            let scope = chance.table.scope();
            writeln!(f, "      {}:", Name(&chance.variable.name))?;
            writeln!(f, "        states: {}", states(&chance.variable))?;
            self.table(f, &scope[..scope.len() - 1], &chance.table)
        })?;

        // A utility holds finite numbers only, so its illegal cells become a constraint.
        let partly_illegal = utilities.iter().map(|utility| &utility.table);
        let partly_illegal = partly_illegal.filter(|table| table.cell_kinds().illegal);
        section(f, "constraints", constraints.iter().chain(partly_illegal), |f, table| {
            self.constraint(f, table)
        })?;

        // Imported constraints need not have names of their own.
        let mut taken = HashSet::default();
        section(f, "utilities", utilities.iter().enumerate(), |f, (position, utility)| {
            let mut name = utility.name.clone();
            while name.is_empty() || !taken.insert(name.clone()) {
                name += &format!("_{position}");
            }
            writeln!(f, "      {}:", Name(&name))?;
            if utility.weight != 1.0 {
                writeln!(f, "        weight: {}", Number(utility.weight))?;
            }
            self.table(f, utility.table.scope(), &utility.table)
        })
    }
}

impl Agent<'_> {
    fn variable(&self, var: Var) -> &Variable {
        if var.is_local() {
            &self.subnet.chance[var.local_index()].variable
        } else {
            &self.variables[var.0 as usize]
        }
    }

    fn names(&self, scope: &[Var]) -> impl Display {
        list(scope.iter().map(|&var| Name(&self.variable(var).name)))
    }

    fn table(&self, f: &mut Formatter<'_>, parents: &[Var], table: &Table) -> fmt::Result {
        if !parents.is_empty() {
            writeln!(f, "        parents: {}", self.names(parents))?;
        }
        let row = |cells: &[f64]| {
            list(cells.iter().map(|&c| Number(if c.is_finite() { c } else { 0.0 })))
        };
        match table.axes().next_back() {
            Some((_, width)) if table.scope().len() > 1 => {
                writeln!(f, "        table:")?;
                table
                    .cells()
                    .chunks(width)
                    .try_for_each(|cells| writeln!(f, "          - {}", row(cells)))
            }
            _ => writeln!(f, "        table: {}", row(table.cells())),
        }
    }

    /// Lists the illegal tuples, or the legal ones if they are fewer.
    fn constraint(&self, f: &mut Formatter<'_>, table: &Table) -> fmt::Result {
        let cells = table.cells();
        let allow = 2 * cells.iter().filter(|cell| cell.is_finite()).count() < cells.len();
        let tuple = |mut index: usize| {
            let state = |(var, size): (Var, usize)| {
                let domain = &self.variable(var).domain;
                let label = domain.label(domain.range().start() + (index % size) as i32);
                index /= size;
                Name(label)
            };
            list(table.axes().rev().map(state).collect::<Vec<_>>().into_iter().rev())
        };
        let listed = (0..cells.len()).filter(|&index| cells[index].is_finite() == allow);
        writeln!(f, "      - over: {}", self.names(table.scope()))?;
        writeln!(
            f,
            "        {}: {}",
            if allow { "allow" } else { "forbid" },
            list(listed.map(tuple))
        )
    }
}

/// A key of an agent, which is left out if there is nothing under it.
fn section<T>(
    f: &mut Formatter<'_>,
    key: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        writeln!(f, "    {key}:")?;
    }
    items.try_for_each(|item| write(f, item))
}

fn states(variable: &Variable) -> String {
    list(variable.domain.range().map(|value| Name(variable.domain.label(value))))
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(", "))
}

/// Text, in quotes unless every YAML reader would leave it as it is.
struct Name<T>(T);

impl<T: AsRef<str>> Display for Name<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const RESERVED: [&str; 7] = ["null", "true", "false", "on", "off", "yes", "no"];
        let name = self.0.as_ref();
        let is_word = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
            && !RESERVED.iter().any(|word| name.eq_ignore_ascii_case(word));
        if is_word || name.parse::<i64>().is_ok_and(|integer| integer.to_string() == name) {
            f.write_str(name)
        } else {
            serde_json::Value::from(name).fmt(f)
        }
    }
}

/// The shortest text that reads back as the same number.
struct Number(f64);

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = format!("{:?}", self.0);
        f.write_str(text.strip_suffix(".0").unwrap_or(&text))
    }
}
