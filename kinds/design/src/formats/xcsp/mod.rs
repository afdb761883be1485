//! XCSP 2.1, as FRODO and DCOPSolver write it.
//!
//! Counts and arities are often wrong in real files, so they are never read.

mod globals;
mod relations;
mod tuples;

use std::rc::Rc;

use foldhash::{HashMap, HashMapExt, HashSet};
use relations::Relation;
use sepset_api::{File, Refusal, Table, check_agent_name, suggest};

use super::common::{
    Argument, Bound, Element, Formula, Heading, Meaning, Problem, Quota, States, Xml, mark_illegal,
    parse_range, root_name,
};
use super::{Format, Import, unsupported};
use crate::expression::{Number, Program, Value, functional};
use crate::model::{Network, Objective};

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

pub struct Xcsp;

impl Format for Xcsp {
    /// Any XML, so that XML in no format that is read is refused as such.
    fn recognises(&self, file: &File) -> bool {
        root_name(file.source()).is_some()
    }

    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        let quota = import.quota();
        let xml = Xml::parse(import.source()?, &quota.memory)?;
        import.divide(problem(xml.root(), quota)?)
    }
}

fn problem(instance: Element<'_>, quota: Quota) -> Result<Problem<'_>, Refusal> {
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
    let mut problem = Problem::new(name, objective, quota);

    let mut domains = Named::new("domain");
    domains.read(members(instance, "domains", "domain")?, |d| domain(d, &mut problem.quota))?;
    for element in variables {
        variable(element, &mut domains, &mut problem).map_err(|refusal| element.locate(refusal))?;
    }

    let mut bound = None;
    for section in instance.all("constraints") {
        if let Some(text) = section.attribute("maximalCost") {
            let number = relations::number(section, text)?;
            let binds = number.float().is_finite() && objective == Objective::Min;
            bound = binds.then_some(Bound { objective, number });
        }
        let initial =
            section.attribute("initialCost").map(|text| relations::cost(section, text, None));
        if let Some(initial) = initial.transpose()?.filter(|&cost| cost != 0.0) {
            let cells = mark_illegal(vec![initial], objective).map_err(|r| section.locate(r))?;
            problem.add_table(Heading::public("initialCost"), Table::new([], cells), Meaning::Soft);
        }
    }
    problem.cutoff = bound.map(Bound::cutoff);
    let mut definitions = Named::new("relation, predicate or function");
    definitions.read(members(instance, "relations", "relation")?, |element| {
        Relation::new(element, objective, bound).map(Definition::Relation)
    })?;
    definitions.read(members(instance, "predicates", "predicate")?, |p| {
        expression(p, Meaning::Hard, &problem.quota)
    })?;
    definitions.read(members(instance, "functions", "function")?, |f| {
        expression(f, Meaning::Soft, &problem.quota)
    })?;
    for element in constraints {
        constraint(element, &mut definitions, &mut problem).map_err(|r| blame(element, r))?;
    }
    Ok(problem)
}

fn check_root(instance: Element<'_>) -> Result<(), Refusal> {
    if let Some(format) = unsupported::xml_format(instance.name()) {
        return Err(instance.locate(unsupported::refusal(format)));
    } else if instance.name() != "instance" {
        let cause = "expected XCSP 2.1, which starts with <instance>, or BIFXML, with <BIF>";
        return Err(instance.refuse(cause).hint(unsupported::SUPPORTED));
    } else if instance.attribute("format") == Some("XCSP3") {
        return Err(instance.locate(unsupported::refusal("XCSP3")));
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

/// What a value of a domain is to an expression.
fn interpret(word: &str) -> Value {
    match Number::parse(word).filter(|number| number.float().is_finite()) {
        Some(number) => Value::Number(number),
        None => word.parse::<bool>().map_or_else(|_| Value::Text(word.into()), Value::from),
    }
}

fn domain(element: Element<'_>, quota: &mut Quota) -> Result<Rc<States>, Refusal> {
    element.check_children(&[])?;
    let pieces: Vec<_> = element.text().split("..").map(str::trim).collect();
    let text = pieces.join("..");
    let mut names = Vec::new();
    for word in text.split_whitespace() {
        match parse_range(word)? {
            Some(range) if word == text => return quota.range(range, interpret),
            Some(range) => names.extend(quota.expand(range)?),
            None => {
                quota.memory.claim(1, 4 * size_of::<String>())?;
                names.push(word.to_owned());
            }
        }
    }
    // A value that is repeated, in any spelling, is one value.
    let mut seen = HashSet::default();
    names.retain(|name| seen.insert(interpret(name).key()));
    States::new(names, interpret, &quota.memory).map(Rc::new)
}

fn variable<'a>(
    element: Element<'a>,
    domains: &mut Named<'a, Rc<States>>,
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
    problem.add_variable(Some(name), domain, owner)
}

fn expression<'a>(
    element: Element<'a>,
    meaning: Meaning,
    quota: &Quota,
) -> Result<Definition<'a>, Refusal> {
    let body = element.child("expression")?.child("functional")?;
    let text = body.text();
    let program = quota.parse(text, |text| {
        functional(text).map_err(|error| body.refuse_at(&text[error.offset..], error.cause))
    })?;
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
    let expression = Expression { program, meaning, positions, formal_count };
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
    match Number::parse(word).filter(|_| problem.get(word).is_none()) {
        Some(number) => Ok(Argument::Fixed(Value::Number(number))),
        None => problem.find(word).cloned().map(Argument::Variable),
    }
}
