//! The UAI competitions' Markov and Bayesian networks, read as the search for the likeliest state.
//!
//! A product of factors is largest where the sum of their logarithms is, so those are the utilities.

use std::path::{Path, PathBuf};

use sepset_api::{File, Refusal, Source, Table};

use super::common::{Heading, ILLEGAL, Meaning, Problem, Scope, Words, sizes};
use super::{Format, Import};
use crate::model::{Network, Objective};

pub struct Uai;

fn is_type(word: &str) -> bool {
    ["MARKOV", "BAYES"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

impl Format for Uai {
    fn recognises(&self, file: &File) -> bool {
        let source = file.source();
        is_type(Words::new(source).peek()) || source.has_extension("uai")
    }

    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        let (model, evidence) = match import.sources()?[..] {
            [model] => (model, None),
            [model, evidence] => (model, Some(&**evidence)),
            _ => return Err(Refusal::new("a UAI problem is one file, and perhaps its evidence")),
        };
        let name = Path::new(&model.name).file_stem().and_then(|stem| stem.to_str());
        let mut problem = Problem::new(name, Objective::Max, import.quota());
        let mut words = Words::new(model);
        factors(&mut words, model.has_extension("LG"), &mut problem)
            .map_err(|r| words.locate(r))?;

        // The format's own tools take the evidence that lies beside a model without being told to.
        let beside = PathBuf::from(format!("{}.evid", model.name));
        match evidence {
            Some(evidence) => observe(evidence, &mut problem)?,
            None if beside.is_file() => {
                observe(&Source::read(&beside, &problem.quota.memory)?, &mut problem)?;
            }
            None => {}
        }
        import.divide(problem)
    }
}

/// Reads the model. toulbar2's `.LG` files hold logarithms already.
fn factors(
    words: &mut Words<'_>,
    are_logs: bool,
    problem: &mut Problem<'_>,
) -> Result<(), Refusal> {
    words.parse("`MARKOV` or `BAYES`", |word| is_type(word).then_some(()))?;
    for _ in 0..words.count("the number of variables")? {
        problem
            .add_numbered(None, words.parse("the size of a domain", |word| word.parse().ok())?)?;
    }
    let mut scopes: Vec<(Scope, usize)> = Vec::new();
    for _ in 0..words.count("the number of factors")? {
        let arity = words.count("the size of a scope")?;
        let scope = problem.read_scope(words, arity)?;
        let cells = problem.quota.claim_table(&scope)?;
        scopes.push((scope, cells));
    }
    let (what, logarithm): (_, fn(f64) -> f64) =
        if are_logs { ("a logarithm", |log| log) } else { ("a number from 0", libm::log) };
    let utility = |word: &str| word.parse().ok().map(logarithm).filter(|&log| log < f64::INFINITY);
    for (number, (scope, count)) in scopes.iter().enumerate() {
        if words.count("the size of a table")? != *count {
            return Err(
                words.expected(format!("{count}, the size of the table of factor {number}"))
            );
        }
        let cells = (0..*count).map(|_| words.parse(what, utility)).collect::<Result<_, _>>()?;
        let table = Table::new(sizes(scope), cells);
        problem.add_table(Heading::public(format!("f{number}")), table, Meaning::Soft);
    }
    words.finish(format!("its {} tables", scopes.len()))
}

/// Fixes the variables that an evidence file lists, each with its value.
fn observe(evidence: &Source, problem: &mut Problem<'_>) -> Result<(), Refusal> {
    let mut words = Words::new(evidence);
    // A count and its pairs are an odd number of words. The older form has a count of samples too.
    match evidence.text.split_ascii_whitespace().count() {
        0 => return Ok(()),
        count if count % 2 == 0 => {
            words.parse("1, the number of samples", |word| (word == "1").then_some(()))?;
        }
        _ => {}
    }
    let count = words.count("the number of observed variables")?;
    for _ in 0..count {
        let scope = problem.read_scope(&mut words, 1)?;
        let mut cells = vec![ILLEGAL; problem.quota.claim_table(&scope)?];
        cells[words.index("a value", scope[0].states.len())?] = 0.0;
        let heading = Heading::public(format!("evidence on {}", scope[0].name));
        problem.add_table(heading, Table::new(sizes(&scope), cells), Meaning::Hard);
    }
    words.finish(format!("its {count} observations"))
}
