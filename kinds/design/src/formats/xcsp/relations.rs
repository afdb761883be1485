//! Relations: tuples that are allowed, forbidden or given a cost.

use std::rc::Rc;

use sepset_api::{Refusal, Table, suggest};

use super::interpret;
use super::tuples::{Scanner, Word};
use crate::expression::Number;
use crate::formats::common::{
    Bound, Declared, Element, ILLEGAL, Meaning, Problem, Scope, States, extend_scope, mark_illegal,
    sizes,
};
use crate::model::Objective;

pub(super) struct Relation<'a> {
    element: Element<'a>,
    /// The cell of a listed tuple, unless the tuples carry costs.
    listed: Option<f64>,
    unlisted: f64,
    /// The least cost that forbids.
    bound: Option<Bound>,
    /// Its last use, whose cells the next use shares if it has the same domains.
    last: Option<Box<(Scope, Table)>>,
}

impl<'a> Relation<'a> {
    pub fn new(
        element: Element<'a>,
        objective: Objective,
        bound: Option<Bound>,
    ) -> Result<Self, Refusal> {
        element.check_children(&[])?;
        let (listed, unlisted) =
            match (element.require("semantics")?, element.attribute("defaultCost")) {
                ("soft", Some(default)) => (None, cost(element, default, bound)?),
                // FRODO allows only the listed tuples then.
                ("soft", None) => (None, ILLEGAL * objective.sign()),
                ("supports", _) => (Some(0.0), ILLEGAL),
                ("conflicts", _) => (Some(ILLEGAL), 0.0),
                (other, _) => {
                    let hint = suggest(other, ["soft", "supports", "conflicts"]);
                    return Err(Refusal::new(format!("unknown semantics `{other}`")).hint(hint));
                }
            };
        Ok(Self { element, listed, unlisted, bound, last: None })
    }

    pub fn meaning(&self) -> Meaning {
        if self.listed.is_some() { Meaning::Hard } else { Meaning::Soft }
    }

    /// This relation over the variables that `names` lists.
    pub fn table(&mut self, names: &str, problem: &mut Problem<'_>) -> Result<Table, Refusal> {
        let mut scope = Scope::new();
        names
            .split_whitespace()
            .try_for_each(|name| extend_scope(&mut scope, problem.find(name)?))?;
        let identity = |variable: &Declared| Rc::as_ptr(&variable.states);
        if let Some((last, table)) = self.last.as_deref()
            && last.iter().map(identity).eq(scope.iter().map(identity))
        {
            return problem.share(table, &scope);
        }
        let mut cells = vec![self.unlisted; problem.quota.claim_table(&scope)?];
        problem.quota.work.spend(self.element.text().len() as u64).map_err(Refusal::new)?;
        self.fill(&mut cells, &scope)?;
        if self.meaning() == Meaning::Soft {
            cells = mark_illegal(cells, problem.objective)?;
        }
        let table = Table::new(sizes(&scope), cells);
        self.last = Some(Box::new((scope, table.clone())));
        Ok(table)
    }

    /// Reads `1: 0 0 | 1 1 | 5: 0 1`, in which a cost holds until the next.
    fn fill(&self, cells: &mut [f64], scope: &[Declared]) -> Result<(), Refusal> {
        let element = self.element;
        let mut scanner = Scanner::new(element.text());
        let mut cell = self.listed;
        while scanner.next_tuple() {
            let start = scanner.rest();
            let mut word = scanner.word();
            if let Some(prefix) = word.filter(|_| self.listed.is_none() && scanner.eat(b':')) {
                cell = Some(match (prefix.integer, self.bound) {
                    (Some(short), None) => short as f64,
                    _ => cost(element, prefix.text, self.bound)?,
                });
                word = scanner.word();
            }
            let (mut index, mut count, mut inside) = (0, 0, true);
            while let Some(value) = word {
                if let Some(Declared { states, .. }) = scope.get(count) {
                    // One relation may serve several domains, so a number outside this one is no error.
                    let position = position(element, states, value)?;
                    index = index * states.len() + position.unwrap_or(0);
                    inside &= position.is_some();
                }
                (count, word) = (count + 1, scanner.word());
            }
            if scanner.eat(b':') {
                return Err(element
                    .refuse_at(start, "a cost stands only before a tuple of a soft relation"));
            } else if count != scope.len() {
                let cause = format!("a tuple has {count} values, and the scope {}", scope.len());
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
    states: &States,
    word: Word<'_>,
) -> Result<Option<usize>, Refusal> {
    if let Some(integer) = word.integer {
        return Ok(states.position_of_integer(integer));
    }
    match states.position_of_value(&interpret(word.text)) {
        None if word.text.parse::<f64>().is_err() => {
            Err(element.refuse_at(word.text, format!("`{:.60}` is not in the domain", word.text)))
        }
        position => Ok(position),
    }
}

/// A number, or `infinity` with either sign.
pub(super) fn number(element: Element<'_>, text: &str) -> Result<Number, Refusal> {
    Number::parse(text)
        .ok_or_else(|| element.refuse_at(text, format!("`{text:.60}` is not a cost")))
}

/// A cost, which is infinite if it reaches the bound.
pub(super) fn cost(element: Element<'_>, text: &str, bound: Option<Bound>) -> Result<f64, Refusal> {
    match number(element, text)? {
        cost if bound.is_some_and(|bound| bound.is_reached_by(cost)) => Ok(f64::INFINITY),
        cost => cost.exact().map_err(|refusal| element.locate_at(text, refusal)),
    }
}
