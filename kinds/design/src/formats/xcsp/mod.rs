//! XCSP 2.1, as FRODO and DCOPSolver write it.
//!
//! Counts and arities are often wrong in real files, so they are never read.

mod globals;
mod relations;
mod tuples;

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};
use relations::Relation;
use sepset_api::{Refusal, Table, check_agent_name, suggest};

use super::dcop::{Heading, Meaning, Problem, Unknown, mark_illegal};
use super::domain::{Domain, Ranges, meaning};
use super::formula::{Argument, Formula};
use super::xml::Element;
use crate::expression::{Number, Program, Value, functional};
use crate::model::Objective;

const SECTIONS: [&str; 9] = [
    "presentation",
    "agents",
    "domains",
    "variables",
    "relations",
    "predicates",
    "functions",
    "constraints",
    "GuiPresentation",
];

/// What a constraint can refer to.
enum Definition<'a> {
    Relation(Relation<'a>),
    Expression(Box<Expression<'a>>),
}

/// A `<predicate>` or a `<function>`.
struct Expression<'a> {
    program: Rc<Program<'a>>,
    meaning: Meaning,
    /// For each parameter of the program, its position in the formal list.
    positions: Vec<usize>,
    formal_count: usize,
}

pub(super) fn problem(instance: Element<'_>) -> Result<Problem<'_>, Refusal> {
    check_root(instance)?;
    let presentation = instance.all("presentation").next();
    let attribute = |key| presentation.and_then(|presentation| presentation.attribute(key));
    let objective = match attribute("maximize").map(str::to_ascii_lowercase).as_deref() {
        None | Some("false" | "0") => Objective::Min,
        Some("true" | "1") => Objective::Max,
        Some(other) => {
            let cause = format!("`maximize` is `true` or `false`, not `{other}`");
            return Err(presentation.unwrap_or(instance).refuse(cause));
        }
    };
    let variables = members(instance, "variables", "variable")?;
    let constraints = members(instance, "constraints", "constraint")?;
    let name = attribute("name").filter(|name| !matches!(*name, "" | "?"));
    let mut problem = Problem::new(name, objective, variables.len(), constraints.len());

    let mut ranges = Ranges::default();
    let mut domains = Named::new("domain");
    domains
        .read(members(instance, "domains", "domain")?, |d| domain(d, &mut ranges).map(Rc::new))?;
    for element in variables {
        variable(element, &mut domains, &mut problem).map_err(|refusal| element.locate(refusal))?;
    }

    let mut top = f64::INFINITY;
    for section in instance.all("constraints") {
        top = relations::cost_attribute(section, "maximalCost")?.unwrap_or(top);
        if let Some(initial) =
            relations::cost_attribute(section, "initialCost")?.filter(|&c| c != 0.0)
        {
            let cells = mark_illegal(vec![initial], objective).map_err(|r| section.locate(r))?;
            let heading = Heading { name: "initialCost".into(), owner: None };
            problem.add_table(heading, Table::new([], cells), Meaning::Soft);
        }
    }
    problem.cutoff = Some(top).filter(|top| top.is_finite() && objective == Objective::Min);
    let mut definitions = Named::new("relation, predicate or function");
    definitions.read(members(instance, "relations", "relation")?, |element| {
        Relation::new(element, top).map(Definition::Relation)
    })?;
    definitions
        .read(members(instance, "predicates", "predicate")?, |p| expression(p, Meaning::Hard))?;
    definitions
        .read(members(instance, "functions", "function")?, |f| expression(f, Meaning::Soft))?;
    for element in constraints {
        constraint(element, &mut definitions, &mut problem).map_err(|r| blame(element, r))?;
    }
    Ok(problem)
}

fn check_root(instance: Element<'_>) -> Result<(), Refusal> {
    if instance.name() == "BIF" {
        let hint = "name it in a scenario: `{kind: design, agents: {NAME: {file: FILE}}}`";
        return Err(instance.refuse("a BIFXML file holds the subnet of one agent").hint(hint));
    } else if instance.name() != "instance" {
        return Err(instance.refuse("expected XCSP 2.1, which starts with <instance>"));
    } else if instance.attribute("format") == Some("XCSP3") {
        return Err(instance.refuse("XCSP3 is not supported, only XCSP 2.1"));
    }
    let stochastic = |section: Element<'_>| section.name() == "probabilities";
    // FRODO's generators write an empty section of probabilities.
    let unused =
        |section: &Element<'_>| stochastic(*section) && section.children().next().is_none();
    match instance
        .children()
        .find(|section| !SECTIONS.contains(&section.name()) && !unused(section))
    {
        Some(section) => Err(section.unsupported(&SECTIONS)),
        None => Ok(()),
    }
}

fn members<'a>(
    instance: Element<'a>,
    section: &str,
    member: &str,
) -> Result<Vec<Element<'a>>, Refusal> {
    let mut members = Vec::new();
    for section in instance.all(section) {
        section.check_children(&[member])?;
        members.extend(section.children());
    }
    Ok(members)
}

/// Names an element in a refusal, and points at it if there is no better place.
fn blame(element: Element<'_>, refusal: Refusal) -> Refusal {
    let name = element.attribute("name").unwrap_or_default();
    element.locate(refusal.about(format!("{} `{name}`", element.name())))
}

/// Things that are found by their `name` attribute.
struct Named<'a, T> {
    what: &'static str,
    positions: HashMap<&'a str, usize>,
    things: Vec<T>,
}

impl<'a, T> Named<'a, T> {
    fn new(what: &'static str) -> Self {
        Self { what, positions: HashMap::new(), things: Vec::new() }
    }

    fn read(
        &mut self,
        elements: Vec<Element<'a>>,
        mut read: impl FnMut(Element<'a>) -> Result<T, Refusal>,
    ) -> Result<(), Refusal> {
        self.positions.reserve(elements.len());
        self.things.reserve(elements.len());
        for element in elements {
            if self.positions.insert(element.require("name")?, self.things.len()).is_some() {
                return Err(blame(element, Refusal::new("the name is taken already")));
            }
            self.things.push(read(element).map_err(|refusal| blame(element, refusal))?);
        }
        Ok(())
    }

    fn find(&mut self, name: &str) -> Result<&mut T, Refusal> {
        let Some(&position) = self.positions.get(name) else {
            let mut names: Vec<_> = self.positions.keys().collect();
            names.sort_unstable();
            let cause = format!("no {} is called `{name}`", self.what);
            return Err(Refusal::new(cause).hint(suggest(name, names)));
        };
        Ok(&mut self.things[position])
    }
}

fn domain(element: Element<'_>, ranges: &mut Ranges) -> Result<Domain, Refusal> {
    element.check_children(&[])?;
    let pieces: Vec<_> = element.text().split("..").map(str::trim).collect();
    let mut members = Vec::new();
    for word in pieces.join("..").split_whitespace() {
        if !ranges.expand(word, &mut members)? {
            members.push((word.to_owned(), meaning(word)));
        }
    }
    Domain::new(members)
}

fn variable<'a>(
    element: Element<'a>,
    domains: &mut Named<'a, Rc<Domain>>,
    problem: &mut Problem<'a>,
) -> Result<(), Refusal> {
    let name = element.require("name")?;
    if element.attribute("type") == Some("random") {
        let hint = "state it as a chance node of a native scenario";
        return Err(element
            .refuse(format!("the random variable `{name}` is not supported"))
            .hint(hint));
    }
    let domain = domains.find(element.require("domain")?)?.clone();
    let owner = element.attribute("agent").filter(|owner| !owner.is_empty());
    problem.add_variable(Unknown { name, domain, owner }).map(drop)
}

fn expression(element: Element<'_>, meaning: Meaning) -> Result<Definition<'_>, Refusal> {
    let body = element.child("expression")?.child("functional")?;
    let text = body.text();
    let program =
        functional(text).map_err(|flaw| body.refuse_at(&text[flaw.offset..], flaw.cause))?;
    // Each formal parameter follows its type.
    let formal = element.child("parameters")?.text().split_whitespace().skip(1).step_by(2);
    let formal_count = formal.clone().count();
    let formal: HashMap<&str, usize> = formal.zip(0..).collect();
    let positions = program.parameters().map(|(_, name)| {
        let unknown =
            || body.refuse_at(name.text, format!("no parameter is called `{}`", name.text));
        formal.get(name.text).copied().ok_or_else(unknown)
    });
    let positions = positions.collect::<Result<_, _>>()?;
    let expression = Expression { program: program.into(), meaning, positions, formal_count };
    Ok(Definition::Expression(expression.into()))
}

fn constraint<'a>(
    element: Element<'a>,
    definitions: &mut Named<'a, Definition<'a>>,
    problem: &mut Problem<'a>,
) -> Result<(), Refusal> {
    let owner = element.attribute("agent").filter(|owner| !matches!(*owner, "" | "PUBLIC"));
    owner.map(check_agent_name).transpose()?;
    let heading = Heading { name: element.attribute("name").unwrap_or("constraint").into(), owner };
    let reference = element.require("reference")?;
    if let Some(global) = reference.strip_prefix("global:") {
        return globals::add(global, element, heading, problem);
    }
    match definitions.find(reference)? {
        Definition::Relation(relation) => {
            let table = relation.table(element.require("scope")?, problem)?;
            problem.add_table(heading, table, relation.meaning());
            Ok(())
        }
        Definition::Expression(expression) => {
            let Expression { program, meaning, positions, formal_count } = &**expression;
            let words = parameters(element)?.split_whitespace();
            let actual =
                words.map(|word| argument(word, problem)).collect::<Result<Vec<_>, _>>()?;
            if actual.len() != *formal_count {
                let cause =
                    format!("`{reference}` takes {formal_count} parameters, not {}", actual.len());
                return Err(Refusal::new(cause));
            }
            let arguments = positions.iter().map(|&position| actual[position].clone()).collect();
            let formula = Formula { program: program.clone(), arguments, meaning: *meaning };
            problem.add_formula(heading, formula, move |refusal| blame(element, refusal))
        }
    }
}

/// A constraint's effective parameters, which are its scope if it gives none.
fn parameters(constraint: Element<'_>) -> Result<&str, Refusal> {
    let given = constraint.all("parameters").next();
    given.map_or_else(|| constraint.require("scope"), |parameters| Ok(parameters.text()))
}

/// A variable may be called `0`, so a word is a number only if it is no variable.
fn argument(word: &str, problem: &Problem<'_>) -> Result<Argument, Refusal> {
    match Number::parse(word).filter(|_| problem.id(word).is_none()) {
        Some(number) => Ok(Argument::Fixed(Value::Number(number))),
        None => problem.find(word).map(Argument::Variable),
    }
}
