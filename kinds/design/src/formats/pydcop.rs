//! pyDCOP's YAML.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sepset_api::{Document, Node, Refusal, Table, check_agent_name, nearest, suggest};

use super::dcop::{Heading, Meaning, Problem, Unknown, mark_illegal};
use super::domain::{Domain, Ranges, meaning};
use super::formula::{Argument, Formula};
use super::tables::{Axes, check_width};
use crate::expression::{Value, python};

/// The keys that only a pyDCOP problem has at the top, one of which marks a file as such.
pub(super) const MARKS: [&str; 3] = ["domains", "variables", "constraints"];

/// The last three only affect where pyDCOP places its computations.
const SECTIONS: [&str; 12] = [
    "name",
    "description",
    "objective",
    "domains",
    "variables",
    "external_variables",
    "constraints",
    "agents",
    "distribution",
    "routes",
    "hosting_costs",
    "distribution_hints",
];

/// Reads a problem that is split over one or more documents.
pub(super) fn problem(documents: &[Document]) -> Result<Problem<'_>, Refusal> {
    documents.iter().try_for_each(|document| document.root().check_keys(&SECTIONS))?;
    let given = |key| documents.iter().filter_map(move |document| document.root().get(key));
    let objective =
        given("objective").next().map_or_else(|| documents[0].root().require("objective"), Ok)?;
    if let Some(other) = given("objective").find(|other| other.text().ok() != objective.text().ok())
    {
        return Err(other.refuse("an earlier file has another objective"));
    }
    let name = given("name").next().and_then(|name| name.text().ok());
    let (variables, constraints) = (section(given("variables"))?, section(given("constraints"))?);
    let problem = Problem::new(name, objective.read()?, variables.len(), constraints.len());
    let mut reader = Reader { problem, domains: HashMap::default(), external: HashMap::default() };

    let mut ranges = Ranges::default();
    each(&section(given("domains"))?, "domain", |name, node| {
        reader.domains.insert(name, domain(node, &mut ranges)?.into());
        Ok(())
    })?;
    each(&variables, "variable", |name, node| reader.variable(name, node))?;
    let external = section(given("external_variables"))?;
    each(&external, "external variable", |name, node| reader.external_variable(name, node))?;
    each(&variables, "variable", |name, node| match node.get("cost_function") {
        Some(function) => {
            let heading = Heading { name: format!("cost of {name}").into(), owner: None };
            reader.intention(heading, function, &[])
        }
        None => Ok(()),
    })?;
    each(&constraints, "constraint", |name, node| reader.constraint(name, node))?;

    // A list of agents says nothing of who owns what.
    let agents = section(given("agents").filter(|agents| agents.is_map()))?;
    let listed = agents.iter().filter_map(|&(key, agent)| Some((key, agent.get("variables")?)));
    reader.problem.distribute(listed.chain(section(given("distribution"))?))?;
    Ok(reader.problem)
}

/// The entries of a section, from every file that has it.
fn section<'a>(
    parts: impl Iterator<Item = &'a Node>,
) -> Result<Vec<(&'a Node, &'a Node)>, Refusal> {
    let mut entries = Vec::new();
    for part in parts {
        let earlier: HashSet<_> =
            entries.iter().map(|(key, _): &(&Node, _)| key.text().ok()).collect();
        for (key, value) in part.entries()? {
            if earlier.contains(&Some(key.text()?)) {
                return Err(key.refuse(format!("`{}` is in an earlier file too", key.text()?)));
            }
            entries.push((key, value));
        }
    }
    Ok(entries)
}

/// Reads named things. A refusal gets the thing's name, and its place if it has no better one.
fn each<'a>(
    entries: &[(&'a Node, &'a Node)],
    what: &str,
    mut read: impl FnMut(&'a str, &'a Node) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    entries.iter().try_for_each(|&(key, node)| {
        let name = key.text()?;
        read(name, node).map_err(|refusal| key.locate(refusal.about(format!("{what} `{name}`"))))
    })
}

/// Stray keys are allowed, but not one that looks meant to change the optimum.
fn check_spelling(node: &Node, meaningful: &str) -> Result<(), Refusal> {
    for (key, _) in node.entries()? {
        let name = key.text()?;
        if node.get(meaningful).is_none() && nearest(name, [meaningful].into_iter()).is_some() {
            return Err(key
                .refuse(format!("unknown key `{name}`"))
                .hint(suggest(name, [meaningful])));
        }
    }
    Ok(())
}

fn domain(node: &Node, ranges: &mut Ranges) -> Result<Domain, Refusal> {
    let list = node.require("values")?;
    let mut members = Vec::new();
    for item in list.one_or_more() {
        let text = item.text()?;
        let alone = list.one_or_more().len() == 1;
        let may_be_range = alone || text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if !(may_be_range && ranges.expand(text, &mut members).map_err(|r| item.locate(r))?) {
            members.push((text.to_owned(), value(item)?));
        }
    }
    Domain::new(members).map_err(|refusal| list.locate(refusal))
}

fn value(node: &Node) -> Result<Value, Refusal> {
    let text = node.text()?;
    Ok(match meaning(text) {
        value if node.is_plain() => value,
        Value::Number(number) => Value::Either(text.into(), number),
        _ => Value::Text(text.into()),
    })
}

fn owner(node: &Node) -> Result<Option<&str>, Refusal> {
    let Some(agent) = node.get("agent").filter(|agent| !agent.is_null()) else { return Ok(None) };
    check_agent_name(agent.text()?).map_err(|refusal| agent.locate(refusal))?;
    agent.text().map(Some)
}

/// A number, which may be infinite.
fn cost(node: &Node) -> Result<f64, Refusal> {
    node.number()
}

fn position(domain: &Domain, word: &str, variable: &str) -> Result<usize, Refusal> {
    domain.position(word).map_or_else(|| domain.states.require(word, variable), Ok)
}

struct Reader<'a> {
    problem: Problem<'a>,
    domains: HashMap<&'a str, Rc<Domain>>,
    /// Each external variable's domain, and the position at which it is fixed.
    external: HashMap<&'a str, (Rc<Domain>, usize)>,
}

/// A variable of an extensional constraint. An external one is `fixed`, and has no axis.
struct Column<'a> {
    name: &'a str,
    domain: Rc<Domain>,
    fixed: Option<usize>,
}

impl<'a> Reader<'a> {
    fn domain_of(&self, variable: &Node) -> Result<Rc<Domain>, Refusal> {
        let node = variable.require("domain")?;
        let name = node.text()?;
        self.domains.get(name).cloned().ok_or_else(|| {
            let mut names: Vec<_> = self.domains.keys().collect();
            names.sort_unstable();
            node.refuse(format!("no domain is called `{name}`")).hint(suggest(name, names))
        })
    }

    fn variable(&mut self, name: &'a str, node: &'a Node) -> Result<(), Refusal> {
        check_spelling(node, "cost_function")?;
        let variable = Unknown { name, domain: self.domain_of(node)?, owner: owner(node)? };
        self.problem.add_variable(variable).map(drop)
    }

    fn external_variable(&mut self, name: &'a str, node: &Node) -> Result<(), Refusal> {
        if self.problem.id(name).is_some() {
            return Err(Refusal::new("it is under `variables` too"));
        }
        let (domain, initial) = (self.domain_of(node)?, node.require("initial_value")?);
        let fixed = position(&domain, initial.text()?, name).map_err(|r| initial.locate(r))?;
        self.external.insert(name, (domain, fixed));
        Ok(())
    }

    fn constraint(&mut self, name: &'a str, node: &'a Node) -> Result<(), Refusal> {
        let heading = Heading { name: name.into(), owner: owner(node)? };
        if let Some(source) = node.get("source") {
            let hint = "a file's code is never run; write the function out in `function`";
            return Err(source.refuse("`source` is not supported").hint(hint));
        }
        let kind = node.require("type")?;
        match kind.text()? {
            "intention" => {
                let partial = node.get("partial").map_or(Ok(&[][..]), Node::entries)?;
                self.intention(heading, node.require("function")?, partial)
            }
            "extensional" => self.extensional(heading, node),
            other => {
                let hint = suggest(other, ["intention", "extensional"]);
                Err(kind.refuse(format!("unknown type `{other}`")).hint(hint))
            }
        }
    }

    /// `partial` holds names that are fixed for this function alone.
    fn intention(
        &mut self,
        heading: Heading<'a>,
        function: &'a Node,
        partial: &[(Node, Node)],
    ) -> Result<(), Refusal> {
        let program = python(function.text()?)
            .map_err(|flaw| function.locate_inside(flaw.offset, Refusal::new(flaw.cause)))?;
        let partial = partial.iter().map(|(key, fixed)| Ok((key.text()?, value(fixed)?)));
        let partial: HashMap<_, _> = partial.collect::<Result<_, Refusal>>()?;
        let mut arguments = Vec::new();
        for (_, name) in program.parameters() {
            let external = || self.external.get(name.text).map(|(domain, at)| &domain.values[*at]);
            arguments.push(match partial.get(name.text).or_else(external) {
                Some(value) => Argument::Fixed(value.clone()),
                None => Argument::Variable(
                    self.problem
                        .find(name.text)
                        .map_err(|r| function.locate_inside(name.offset, r))?,
                ),
            });
        }
        let formula = Formula { program: program.into(), arguments, meaning: Meaning::Soft };
        let name = heading.name.clone();
        let locate = move |refusal: Refusal| function.locate(refusal.about(format!("`{name}`")));
        self.problem.add_formula(heading, formula, locate)
    }

    fn extensional(&mut self, heading: Heading<'a>, node: &'a Node) -> Result<(), Refusal> {
        check_spelling(node, "default")?;
        let (columns, axes) = self.columns(node.require("variables")?)?;
        let default =
            node.get("default").filter(|default| !default.is_null()).map_or(Ok(0.0), cost)?;
        let mut cells = vec![default; self.problem.budget.claim(&axes)?];
        for (key, lists) in node.require("values")?.entries()? {
            let cost = cost(key)?;
            for list in lists.one_or_more() {
                let text = list.text()?;
                for tuple in text.split('|').map(str::trim).filter(|tuple| !tuple.is_empty()) {
                    let offset = tuple.as_ptr().addr() - text.as_ptr().addr();
                    if let Some(index) =
                        index(tuple, &columns).map_err(|r| list.locate_inside(offset, r))?
                    {
                        cells[index] = cost;
                    }
                }
            }
        }
        let table = Table::new(axes, mark_illegal(cells, self.problem.objective)?);
        self.problem.add_table(heading, table, Meaning::Soft);
        Ok(())
    }

    fn columns(&self, list: &'a Node) -> Result<(Vec<Column<'a>>, Axes), Refusal> {
        let (mut columns, mut axes) = (Vec::<Column<'a>>::new(), Axes::new());
        for item in list.one_or_more() {
            let name = item.text()?.trim();
            check_width(columns.len() + 1)?;
            if columns.iter().any(|column| column.name == name) {
                return Err(item.refuse(format!("`{name}` is listed twice")));
            } else if let Some((domain, fixed)) = self.external.get(name) {
                columns.push(Column { name, domain: domain.clone(), fixed: Some(*fixed) });
                continue;
            }
            let var = self.problem.find(name).map_err(|refusal| item.locate(refusal))?;
            let domain = self.problem.domain(var).clone();
            axes.push((var, domain.values.len()));
            columns.push(Column { name, domain, fixed: None });
        }
        Ok((columns, axes))
    }
}

/// The cell of a tuple, unless it is for another value of an external variable.
fn index(tuple: &str, columns: &[Column<'_>]) -> Result<Option<usize>, Refusal> {
    let miscounted = || Refusal::new(format!("expected {} values in `{tuple:.60}`", columns.len()));
    let (mut rest, mut index) = (tuple, Some(0));
    for Column { name, domain, fixed } in columns {
        // A lone value may hold spaces, and so may one in quotes.
        let (word, after) = match rest.chars().next().ok_or_else(miscounted)? {
            quote @ ('\'' | '"') => rest[1..].split_once(quote).ok_or_else(miscounted)?,
            _ if columns.len() == 1 => (rest, ""),
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        rest = after.trim_start();
        let position = position(domain, word, name)?;
        index = match fixed {
            Some(fixed) => index.filter(|_| *fixed == position),
            None => index.map(|index| index * domain.values.len() + position),
        };
    }
    if rest.is_empty() { Ok(index) } else { Err(miscounted()) }
}
