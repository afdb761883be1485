//! toulbar2's `.wcsp`: a header, the sizes of the domains, and each cost function as a list of tuples.

use sepset_api::{File, Refusal, Table};

use super::common::{Bound, Heading, ILLEGAL, Meaning, Problem, Scope, Words, sizes};
use super::{Format, Import};
use crate::expression::Number;
use crate::model::{Network, Objective};

pub struct Wcsp;

impl Format for Wcsp {
    /// By its extension, or by a first line of a name and four integers.
    fn recognises(&self, file: &File) -> bool {
        let line = file.source().text.trim_ascii_start().lines().next().unwrap_or_default();
        let words: Vec<_> = line.split_ascii_whitespace().take(6).collect();
        let is_name = |word: &str| !word.starts_with(['#', '-']) && !word.ends_with(':');
        let is_header = matches!(&words[..], [name, counts @ ..]
            if is_name(name) && counts.len() == 4 && counts.iter().all(|n| n.parse::<u128>().is_ok()));
        is_header || file.source().has_extension("wcsp")
    }

    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        let mut words = Words::new(import.source()?);
        let mut problem = Problem::new(Some(words.take("a name")?), Objective::Min, import.quota());
        let variables = words.count("the number of variables")?;
        words.count("the size of the largest domain")?;
        let functions = words.count("the number of cost functions")?;
        let bound = Bound { objective: Objective::Min, number: cost(&mut words)? };
        problem.cutoff = Some(bound.cutoff());
        for _ in 0..variables {
            // A negative size only tells toulbar2 to keep the domain as an interval.
            let size = words.parse("the size of a domain", |word| word.parse::<i32>().ok())?;
            problem
                .add_numbered(None, size.unsigned_abs())
                .map_err(|refusal| words.locate(refusal))?;
        }
        let mut reader = Reader { words, problem, bound, shared: Vec::new() };
        for number in 0..functions {
            reader.function(number).map_err(|refusal| reader.words.locate(refusal))?;
        }
        reader.words.finish(format!("the {functions} cost functions of its header"))?;
        import.divide(reader.problem)
    }
}

fn cost(words: &mut Words<'_>) -> Result<Number, Refusal> {
    let parse = |word: &str| word.parse().ok().filter(|&cost| cost >= 0).map(Number::Integer);
    words.parse("a cost, which is a whole number from 0", parse)
}

struct Reader<'a> {
    words: Words<'a>,
    problem: Problem<'a>,
    bound: Bound,
    /// The tables that later functions may use again, in order.
    shared: Vec<Table>,
}

impl Reader<'_> {
    fn function(&mut self, number: usize) -> Result<(), Refusal> {
        // A negative arity offers the table to later functions, and a negative count takes one.
        let arity = self.words.parse("a cost function's arity", |word| word.parse::<i64>().ok())?;
        let scope = self.problem.read_scope(&mut self.words, arity.unsigned_abs() as usize)?;
        if self.words.peek() == "-1" {
            self.words.take("-1")?;
            return Err(unsupported_global(self.words.take("the name of a global cost function")?));
        }
        let default = self.cell()?;
        let count = self.words.parse("the number of tuples", |word| word.parse::<i64>().ok())?;
        let table = match usize::try_from(count) {
            Ok(count) => self.tuples(&scope, default, count)?,
            Err(_) => {
                let shared = self.shared.get(count.unsigned_abs() as usize - 1);
                let shared =
                    shared.ok_or_else(|| self.words.refuse("no such table has been shared"))?;
                self.problem.share(shared, &scope)?
            }
        };
        if arity < 0 {
            self.shared.push(table.clone());
        }
        self.problem.add_table(Heading::public(format!("f{number}")), table, Meaning::Soft);
        Ok(())
    }

    fn tuples(&mut self, scope: &Scope, default: f64, count: usize) -> Result<Table, Refusal> {
        let mut cells = vec![default; self.problem.quota.claim_table(scope)?];
        for _ in 0..count {
            let mut index = 0;
            for size in scope.iter().map(|variable| variable.states.len()) {
                index = index * size + self.words.index("a value", size)?;
            }
            cells[index] = self.cell()?;
        }
        Ok(Table::new(sizes(scope), cells))
    }

    /// No cost is negative, so one that reaches the bound forbids.
    fn cell(&mut self) -> Result<f64, Refusal> {
        let cost = cost(&mut self.words)?;
        if self.bound.is_reached_by(cost) { Ok(ILLEGAL) } else { cost.exact() }
    }
}

/// The refusal of one of toulbar2's global or arithmetic cost functions.
pub fn unsupported_global(name: &str) -> Refusal {
    Refusal::new(format!("the global cost function `{name:.60}` is not supported"))
        .hint("state it as one or more tables")
}
