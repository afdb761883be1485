//! pyDCOP's YAML.

mod domain;
mod extensional;
mod hosting;
mod scalars;

use std::rc::Rc;

use domain::Domain;
use foldhash::{HashMap, HashSet};
use hosting::Hosting;
use sepset_api::{Document, File, Node, Refusal, Var, check_agent_name, nearest, suggest};

use super::common::{Argument, Declared, Formula, Heading, Meaning, Problem, Quota};
use super::{Format, Import};
use crate::model::Network;

/// The keys that only pyDCOP's files have at the top, one of which marks a file as such.
const MARKS: [&str; 4] = ["domains", "variables", "constraints", "events"];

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

pub struct PyDcop;

impl Format for PyDcop {
    fn recognises(&self, file: &File) -> bool {
        file.document().is_ok_and(|document| {
            let has = |key| document.root().get(key).is_some();
            !has("kind") && MARKS.into_iter().any(has)
        })
    }

    fn keys(&self, first: &File) -> Result<Document, Refusal> {
        first.document()
    }

    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        let mut documents = vec![import.keys.clone()];
        for file in &import.files.parts[1..] {
            documents.push(file.document()?);
        }
        documents.iter().try_for_each(|document| check_sections(document.root()))?;
        import.divide(problem(&documents, import.quota())?)
    }
}

fn check_sections(root: &Node) -> Result<(), Refusal> {
    if let Some(events) = root.get("events") {
        let cause = "this is a pyDCOP scenario of events, which is not supported";
        let hint = "state what happens to agents as `faults`, such as --set 'faults=[{kill: a1}]'";
        return Err(events.refuse(cause).hint(hint));
    } else if root.entries()?.is_empty() {
        return Err(Refusal::new("this file is empty").within(root.file()));
    }
    root.check_keys(&SECTIONS)
}

/// Reads a problem that is split over one or more documents.
fn problem(documents: &[Document], quota: Quota) -> Result<Problem<'_>, Refusal> {
    let given = |key| documents.iter().filter_map(move |document| document.root().get(key));
    let objective =
        given("objective").next().map_or_else(|| documents[0].root().require("objective"), Ok)?;
    if let Some(other) = given("objective").find(|other| other.text().ok() != objective.text().ok())
    {
        return Err(other.refuse("an earlier file has another objective"));
    }
    let name = given("name").next().and_then(|name| name.text().ok());
    let (variables, constraints) = (section(given("variables"))?, section(given("constraints"))?);
    let problem = Problem::new(name, objective.read()?, quota);
    let (domains, domain_of, external) = Default::default();
    let mut reader = Reader { problem, domains, domain_of, external };

    let agents = section(given("agents").filter(|agents| agents.is_map()))?;
    let names = given("agents").filter(|agents| agents.is_list()).flat_map(Node::one_or_more);
    let hosting = Hosting::read(
        agents.iter().map(|&(key, _)| key).chain(names),
        &section(given("hosting_costs"))?,
        &section(given("distribution_hints").filter_map(|hints| hints.get("must_host")))?,
    )?;

    each(&section(given("domains"))?, "domain", |name, node| {
        reader.domains.insert(name, Domain::read(node, &mut reader.problem.quota)?.into());
        Ok(())
    })?;
    each(&variables, "variable", |name, node| reader.variable(name, node, &hosting))?;
    let external = section(given("external_variables"))?;
    each(&external, "external variable", |name, node| reader.external_variable(name, node))?;
    each(&variables, "variable", |name, node| match node.get("cost_function") {
        Some(function) => reader.intention(Heading::public(format!("cost of {name}")), function),
        None => Ok(()),
    })?;
    each(&constraints, "constraint", |name, node| reader.constraint(name, node))?;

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
    let is_absent = node.get(meaningful).is_none();
    for (key, _) in node.entries()? {
        let name = key.text()?;
        if is_absent && nearest(name, [meaningful].into_iter()).is_some() {
            return Err(key
                .refuse(format!("unknown key `{name}`"))
                .hint(suggest(name, [meaningful])));
        }
    }
    Ok(())
}

fn owner(node: &Node) -> Result<Option<&str>, Refusal> {
    let Some(agent) = node.get("agent").filter(|agent| !agent.is_null()) else { return Ok(None) };
    check_agent_name(agent.text()?).map_err(|refusal| agent.locate(refusal))?;
    agent.text().map(Some)
}

struct Reader<'a> {
    problem: Problem<'a>,
    domains: HashMap<&'a str, Rc<Domain>>,
    /// The domain of each variable, external or not.
    domain_of: HashMap<&'a str, Rc<Domain>>,
    /// Each external variable, and the state at which it is fixed.
    external: HashMap<&'a str, (Declared, usize)>,
}

impl<'a> Reader<'a> {
    /// Finds and notes the domain of the variable `name`.
    fn domain(&mut self, name: &'a str, variable: &Node) -> Result<Rc<Domain>, Refusal> {
        let node = variable.require("domain")?;
        let wanted = node.text()?;
        let domain = self.domains.get(wanted).cloned().ok_or_else(|| {
            let mut names: Vec<_> = self.domains.keys().collect();
            names.sort_unstable();
            node.refuse(format!("no domain is called `{wanted}`")).hint(suggest(wanted, names))
        })?;
        self.domain_of.insert(name, domain.clone());
        Ok(domain)
    }

    fn variable(
        &mut self,
        name: &'a str,
        node: &'a Node,
        hosting: &Hosting<'a>,
    ) -> Result<(), Refusal> {
        check_spelling(node, "cost_function")?;
        let states = self.domain(name, node)?.states.clone();
        self.problem.add_variable(Some(name), states, owner(node)?.or_else(|| hosting.owner(name)))
    }

    fn external_variable(&mut self, name: &'a str, node: &Node) -> Result<(), Refusal> {
        if self.problem.get(name).is_some() {
            return Err(Refusal::new("it is under `variables` too"));
        }
        let (domain, id) = (self.domain(name, node)?, Var::local(self.external.len() as u32));
        let variable = Declared { id, name: name.into(), states: domain.states.clone() };
        let fixed = domain.position_of(node.require("initial_value")?, &variable)?;
        self.external.insert(name, (variable, fixed));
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
            // pyDCOP's manual has `partial` beside `function`, but its loader does not read that.
            "intention" => self.intention(heading, node.require("function")?),
            "extensional" => {
                let table = extensional::table(node, self)?;
                self.problem.add_table(heading, table, Meaning::Soft);
                Ok(())
            }
            other => {
                let hint = suggest(other, ["intention", "extensional"]);
                Err(kind.refuse(format!("unknown type `{other}`")).hint(hint))
            }
        }
    }

    fn intention(&mut self, heading: Heading<'a>, function: &'a Node) -> Result<(), Refusal> {
        let resolve = |name: &str| match self.external.get(name) {
            Some((variable, fixed)) => {
                Ok(Argument::Fixed(variable.states.values()[*fixed].clone()))
            }
            None => self.problem.find(name).cloned().map(Argument::Variable),
        };
        let formula = Formula::python(function, Meaning::Soft, &self.problem.quota, resolve)?;
        let name = heading.name.clone();
        let locate = move |refusal: Refusal| function.locate(refusal.about(format!("`{name}`")));
        self.problem.add_formula(heading, formula, locate)
    }
}
