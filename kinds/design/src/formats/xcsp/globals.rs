//! The global constraints that FRODO knows.

use std::rc::Rc;

use sepset_api::{Refusal, suggest};

use super::{argument, blame, parameters};
use crate::expression::{Comparison, functional, weighted_sum};
use crate::formats::common::{Element, Formula, Heading, Meaning, Problem};

/// The most members of an `allDifferent`, which becomes a table for each pair.
const MOST_DIFFERENT: usize = 256;

pub(super) fn add<'a>(
    name: &str,
    constraint: Element<'a>,
    heading: Heading<'a>,
    problem: &mut Problem<'a>,
) -> Result<(), Refusal> {
    problem.quota.memory.check(parameters(constraint)?.len(), 2 * size_of::<Formula<'_>>())?;
    let is_gap = |c: char| c.is_whitespace() || "[]{}".contains(c);
    let words: Vec<_> = parameters(constraint)?.split(is_gap).filter(|w| !w.is_empty()).collect();
    let formulas = match &*name.to_ascii_lowercase() {
        "alldifferent" => all_different(&words, problem)?,
        "weightedsum" => vec![sum(&words, constraint, problem)?],
        _ => {
            let hint = suggest(name, ["allDifferent", "weightedSum"]);
            return Err(Refusal::new(format!("`global:{name}` is not supported")).hint(hint));
        }
    };
    formulas.into_iter().try_for_each(|formula| {
        problem.add_formula(heading.clone(), formula, move |refusal| blame(constraint, refusal))
    })
}

fn all_different<'a>(words: &[&str], problem: &Problem<'_>) -> Result<Vec<Formula<'a>>, Refusal> {
    if words.len() > MOST_DIFFERENT {
        return Err(Refusal::new(format!(
            "it has more than the limit of {MOST_DIFFERENT} members"
        )));
    }
    let members =
        words.iter().map(|word| argument(word, problem)).collect::<Result<Vec<_>, _>>()?;
    let program = Rc::new(functional("ne(X,Y)").expect("the text is well formed"));
    let mut pairs = Vec::new();
    for (position, second) in members.iter().enumerate() {
        pairs.extend(members[..position].iter().map(|first| Formula {
            program: program.clone(),
            arguments: vec![first.clone(), second.clone()],
            meaning: Meaning::Hard,
        }));
    }
    Ok(pairs)
}

fn sum<'a>(
    words: &[&'a str],
    constraint: Element<'a>,
    problem: &Problem<'_>,
) -> Result<Formula<'a>, Refusal> {
    let relation = constraint.child("parameters")?.children().next();
    let relation = relation.and_then(|relation| Comparison::named(relation.name()));
    let (Some(relation), (terms, &[bound])) = (relation, words.as_chunks()) else {
        return Err(Refusal::new("expected parameters such as `[{2 X} {-1 Y}] <le/> 5`"));
    };
    let program = weighted_sum(terms, relation, bound, |word| problem.get(word).is_some());
    let arguments = program.parameters().map(|(_, name)| argument(name.text, problem));
    let arguments = arguments.collect::<Result<_, _>>()?;
    Ok(Formula { program: program.into(), arguments, meaning: Meaning::Hard })
}
