//! Relations: tuples that are allowed, forbidden or given a cost.

use std::rc::Rc;

use sepset_api::{Refusal, Table, suggest};
use smallvec::SmallVec;

use super::super::dcop::{Meaning, Problem, mark_illegal};
use super::super::domain::Domain;
use super::super::tables::{Axes, ILLEGAL, check_width};
use super::super::xml::Element;
use super::tuples::{Scanner, Word};
use crate::model::Objective;

pub(super) struct Relation<'a> {
    element: Element<'a>,
    /// The cell of a listed tuple, unless the tuples carry costs.
    listed: Option<f64>,
    unlisted: f64,
    /// The least cost that forbids.
    top: f64,
    /// The table of its last use, whose cells the next use shares if it has the same domains.
    last: Option<Table>,
}

impl<'a> Relation<'a> {
    pub fn new(element: Element<'a>, top: f64) -> Result<Self, Refusal> {
        element.check_children(&[])?;
        let (listed, unlisted) = match element.require("semantics")? {
            "soft" => (None, cost_attribute(element, "defaultCost")?.unwrap_or(0.0)),
            "supports" => (Some(0.0), ILLEGAL),
            "conflicts" => (Some(ILLEGAL), 0.0),
            other => {
                let hint = suggest(other, ["soft", "supports", "conflicts"]);
                return Err(Refusal::new(format!("unknown semantics `{other}`")).hint(hint));
            }
        };
        Ok(Self { element, listed, unlisted, top, last: None })
    }

    pub fn meaning(&self) -> Meaning {
        if self.listed.is_some() { Meaning::Hard } else { Meaning::Soft }
    }

    /// This relation over the variables that `scope` names.
    pub fn table(&mut self, scope: &str, problem: &mut Problem<'_>) -> Result<Table, Refusal> {
        let mut axes = Axes::new();
        for name in scope.split_whitespace() {
            let var = problem.find(name)?;
            if axes.iter().any(|&(earlier, _)| earlier == var) {
                return Err(Refusal::new(format!("`{name}` is listed twice")));
            }
            axes.push((var, problem.domain(var).values.len()));
            check_width(axes.len())?;
        }
        let size = problem.budget.claim(&axes)?;

        let identity = |var| Rc::as_ptr(problem.domain(var));
        if let Some(last) = &self.last
            && last.scope().iter().copied().map(identity).eq(axes.iter().map(|a| identity(a.0)))
        {
            let mut renamed = axes.iter();
            return Ok(last.renamed(|old| renamed.next().map_or(old, |axis| axis.0)));
        }
        problem.work.spend(self.element.text().len() as u64).map_err(Refusal::new)?;
        let domains: SmallVec<[_; 4]> =
            axes.iter().map(|&(var, _)| &**problem.domain(var)).collect();
        let mut cells = vec![self.unlisted; size];
        self.fill(&mut cells, &domains)?;
        if self.meaning() == Meaning::Soft {
            if problem.objective == Objective::Min {
                cells
                    .iter_mut()
                    .filter(|cell| **cell >= self.top)
                    .for_each(|cell| *cell = f64::INFINITY);
            }
            cells = mark_illegal(cells, problem.objective)?;
        }
        Ok(self.last.insert(Table::new(axes, cells)).clone())
    }

    /// Reads `1: 0 0 | 1 1 | 5: 0 1`, in which a cost holds until the next.
    fn fill(&self, cells: &mut [f64], domains: &[&Domain]) -> Result<(), Refusal> {
        let element = self.element;
        let mut scanner = Scanner::new(element.text());
        let mut cell = self.listed;
        while scanner.next_tuple() {
            let start = scanner.rest();
            let mut word = scanner.word();
            if let Some(prefix) = word.filter(|_| self.listed.is_none() && scanner.eat(b':')) {
                cell = Some(
                    prefix.integer.map_or_else(|| cost(element, prefix.text), |n| Ok(n as f64))?,
                );
                word = scanner.word();
            }
            let (mut index, mut count, mut inside) = (0, 0, true);
            while let Some(value) = word {
                if let Some(domain) = domains.get(count) {
                    // One relation may serve several domains, so a number outside this one is no error.
                    let position = position(element, domain, value)?;
                    index = index * domain.values.len() + position.unwrap_or(0);
                    inside &= position.is_some();
                }
                (count, word) = (count + 1, scanner.word());
            }
            if scanner.eat(b':') {
                return Err(element
                    .refuse_at(start, "a cost stands only before a tuple of a soft relation"));
            } else if count != domains.len() {
                let cause = format!("a tuple has {count} values, and the scope {}", domains.len());
                return Err(element.refuse_at(start, cause));
            }
            let cell =
                cell.ok_or_else(|| element.refuse_at(start, "the first tuple has no cost"))?;
            if inside {
                cells[index] = cell;
            }
        }
        Ok(())
    }
}

fn position(
    element: Element<'_>,
    domain: &Domain,
    word: Word<'_>,
) -> Result<Option<usize>, Refusal> {
    if let Some(integer) = word.integer {
        return Ok(domain.position_of_integer(integer));
    }
    match domain.position(word.text) {
        None if word.text.parse::<f64>().is_err() => {
            Err(element.refuse_at(word.text, format!("`{:.60}` is not in the domain", word.text)))
        }
        position => Ok(position),
    }
}

/// A number, or `infinity` with either sign.
fn cost(element: Element<'_>, text: &str) -> Result<f64, Refusal> {
    let cost = text.parse().ok().filter(|cost: &f64| !cost.is_nan());
    cost.ok_or_else(|| element.refuse_at(text, format!("`{text:.60}` is not a cost")))
}

pub(super) fn cost_attribute(element: Element<'_>, key: &str) -> Result<Option<f64>, Refusal> {
    element.attribute(key).map(|text| cost(element, text)).transpose()
}
