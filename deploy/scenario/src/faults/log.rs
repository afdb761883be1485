//! A recorded connectivity log: a sheet in which each row holds until its pair's next.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use sepset_link::fault::ConnectivityLog;
use sepset_model::Topology;

use super::{link, party};
use crate::sheet::{Row, Sheet};
use crate::{Budget, Node, Refusal, Source};

const COLUMNS: [&str; 4] = ["step", "a", "b", "up"];
const UP: [&str; 5] = ["1", "true", "yes", "y", "up"];
const DOWN: [&str; 5] = ["0", "false", "no", "n", "down"];

/// A log whose names have yet to be matched with a topology.
pub struct Log {
    source: Arc<Source>,
    pairs: Vec<Pair>,
}

struct Pair {
    names: [String; 2],
    first_row: usize,
    /// The steps at which the link goes down and comes up by turns.
    changes: Arc<[u32]>,
}

/// What the rows of one pair say, by step.
type States = BTreeMap<u32, bool>;

impl Log {
    /// Reads the file that a node names.
    pub fn read(node: &Node, budget: &Budget) -> Result<Self, Refusal> {
        let source = Arc::new(Source::read(&node.path()?, &budget.fork())?);
        let sheet = Sheet::parse(source.clone(), &COLUMNS)?;
        let [step, a, b, up] = COLUMNS.map(|name| sheet.require(name));
        let (step, a, b, up) = (step?, a?, b?, up?);
        let (steps, ups) = (sheet.numbers(step, None), sheet.numbers(up, None));
        let mut pairs = HashMap::<[&str; 2], (usize, States)>::default();
        for (number, row) in sheet.rows().enumerate() {
            let at =
                whole(steps.find(row)?).ok_or_else(|| expected(row, step, "a step, from 0"))?;
            let is_up = match word(row.cell(up)) {
                Some(is_up) => is_up,
                None => match whole(ups.find(row)?) {
                    Some(bit @ 0..=1) => bit == 1,
                    _ => return Err(expected(row, up, "1 for up or 0 for down")),
                },
            };
            if let Some(empty) = [a, b].into_iter().find(|&end| row.cell(end).is_empty()) {
                return Err(expected(row, empty, "an agent's name"));
            }
            let mut names = [row.cell(a), row.cell(b)];
            names.sort_unstable();
            let (_, states) = pairs.entry(names).or_insert((number, States::new()));
            if states.insert(at, is_up) == Some(!is_up) {
                let [a, b] = names;
                let cause = format!("`{a}` and `{b}` are both up and down in step {at}");
                return Err(row.refuse(up, cause).hint("a row holds for both directions"));
            }
        }
        let pair = |(names, (first_row, states)): ([&str; 2], _)| Pair {
            names: names.map(String::from),
            first_row,
            changes: changes(states),
        };
        let mut pairs: Vec<_> = pairs.into_iter().map(pair).collect();
        // The sheet is freed, but the text and the changes are kept.
        let changes: usize = pairs.iter().map(|pair| size_of_val(&*pair.changes)).sum();
        let kept = source.text.len() + changes + size_of_val(&pairs[..]);
        budget.claim(kept, 1).map_err(|refusal| node.locate(refusal))?;
        pairs.sort_unstable_by_key(|pair| pair.first_row);
        Ok(Self { source, pairs })
    }

    pub fn resolve(&self, topology: &Topology) -> Result<ConnectivityLog, Refusal> {
        let resolve = |Pair { names: [a, b], first_row, changes }: &Pair| {
            let locate = |name: &str, refusal| self.locate(*first_row, name, refusal);
            let party = |name| party(name, topology).map_err(|refusal| locate(name, refusal));
            let ends = link([party(a)?, party(b)?], topology).map_err(|r| locate(a, r))?;
            Ok((ends, changes.clone()))
        };
        let links = self.pairs.iter().map(resolve).collect::<Result<_, Refusal>>()?;
        Ok(ConnectivityLog::new(self.source.name.clone(), links))
    }

    /// Points at a name in a row. The rows are parsed again, as they are too many to keep.
    fn locate(&self, row: usize, name: &str, refusal: Refusal) -> Refusal {
        let Ok(sheet) = Sheet::parse(self.source.clone(), &COLUMNS) else {
            return refusal.within(&self.source.name);
        };
        let row = sheet.rows().nth(row).expect("the text has not changed");
        let mut ends = ["a", "b"].into_iter().filter_map(|end| sheet.require(end).ok());
        row.locate(ends.find(|&column| row.cell(column) == name).unwrap_or(0), refusal)
    }
}

fn whole(number: Option<f64>) -> Option<u32> {
    number.map(|number| number as u32).filter(|&whole| Some(f64::from(whole)) == number)
}

fn word(cell: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    (is_among(UP) || is_among(DOWN)).then(|| is_among(UP))
}

fn expected(row: Row, column: usize, what: &str) -> Refusal {
    match row.cell(column) {
        "" => row.refuse(column, format_args!("expected {what}, found nothing")),
        cell => row.refuse(column, format_args!("expected {what}, found `{cell:.60}`")),
    }
}

/// The steps whose state differs from the one before. A link is up until its first row.
fn changes(states: States) -> Arc<[u32]> {
    let mut was_up = true;
    let differs = |&(_, is_up): &(u32, bool)| std::mem::replace(&mut was_up, is_up) != is_up;
    states.into_iter().filter(differs).map(|(step, _)| step).collect()
}
