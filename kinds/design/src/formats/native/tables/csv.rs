//! A table in a CSV file: a row for each combination of states, and a column of numbers.
//!
//! A table with a last variable of its own may instead have a column for each of its states.

use foldhash::HashMap;
use sepset_api::{Node, Numbers, Refusal, Row, Sheet, Source, nearest, quoted};
use unicode_normalization::UnicodeNormalization;

use super::{check_is_over_design, ending_in};
use crate::formats::common::{Declared, ILLEGAL, Quota, Scope, extend_scope, when};
use crate::formats::native::keys::TableKeys;
use crate::formats::native::variables::Variables;

/// How many skipped rows are checked for a misspelt state. Each is compared with every state.
const MOST_SPELLINGS: usize = 100;

pub fn read(
    name: &str,
    keys: &TableKeys<'_>,
    parents: Option<Scope>,
    last: Option<&Declared>,
    variables: &Variables,
    quota: &mut Quota,
) -> Result<(Scope, Vec<f64>), Refusal> {
    let path = keys.csv.expect("the table is in a CSV file");
    let wanted = keys.column.map(Node::text).transpose()?;
    let is_parent = |variable: &&Declared| last.is_none_or(|last| last.id != variable.id);
    let candidates: Vec<_> = match &parents {
        Some(parents) => parents.iter().collect(),
        None => variables.iter().filter(is_parent).collect(),
    };
    let mut known: Vec<&str> = candidates.iter().copied().chain(last).map(|v| &*v.name).collect();
    known.push(wanted.unwrap_or(name));
    known.extend(last.iter().flat_map(|last| last.states.names()).map(String::as_str));
    // The sheet is freed when the table has been read, so it is claimed from a fork.
    let source = Source::read(&path.path()?, &quota.memory.fork()).map_err(|r| path.refuse(r))?;
    let sheet = Sheet::parse(source.into(), &known)?;

    let wanted = wanted.map(|name| sheet.require(name)).transpose()?;
    let mut columns = variable_columns(&sheet, &candidates, parents.is_some(), wanted)?;
    let mut scope = Scope::new();
    columns.iter().try_for_each(|&(_, variable)| extend_scope(&mut scope, variable))?;
    let scope = ending_in(scope, last)?;
    let own = last.map(|last| sheet.column(&last.name)).transpose()?.flatten();
    columns.extend(own.zip(last));
    let values = match last {
        Some(last) if own.is_none() && wanted.is_none() => last
            .states
            .names()
            .iter()
            .map(|state| sheet.require(state))
            .collect::<Result<_, _>>()?,
        Some(last) if own.is_none() => vec![sheet.require(&last.name)?],
        _ => vec![wanted.map_or_else(|| value_column(&sheet, name, &columns), Ok)?],
    };

    let missing = keys.missing.map(|node| read_missing(node, &scope).map_err(|r| node.locate(r)));
    let missing = missing.transpose()?;
    if missing.is_some() && parents.is_none() {
        check_names(&sheet, &candidates, &columns, &values)?;
    }
    let numbers = |column| sheet.numbers(column, keys.decimal);
    let mut table = Filling {
        cells: vec![f64::NAN; quota.claim_table(&scope)?],
        keys: columns
            .iter()
            .map(|&(at, variable)| KeyColumn::new(at, variable, numbers(at)))
            .collect(),
        values: values.iter().map(|&at| (at, numbers(at))).collect(),
        skipped: Vec::new(),
    };
    sheet.rows().try_for_each(|row| table.add(row, &sheet))?;
    table.finish(&scope, missing, path).map(|cells| (scope, cells))
}

/// The columns that name variables, apart from the column of numbers.
fn variable_columns<'v>(
    sheet: &Sheet,
    candidates: &[&'v Declared],
    are_required: bool,
    values: Option<usize>,
) -> Result<Vec<(usize, &'v Declared)>, Refusal> {
    let mut columns: Vec<(usize, &Declared)> = Vec::new();
    for &variable in candidates {
        let name = &*variable.name;
        let column = if are_required { Some(sheet.require(name)?) } else { sheet.column(name)? };
        let Some(at) = column.filter(|&at| are_required || Some(at) != values) else { continue };
        let header = sheet.header();
        match columns.iter_mut().find(|(taken, _)| *taken == at) {
            None => columns.push((at, variable)),
            Some((_, rival)) if !are_required && header.cell(at) == name => *rival = variable,
            Some((_, rival)) if !are_required && header.cell(at) == &*rival.name => {}
            Some((_, rival)) => {
                return Err(header.refuse(at, format!("this may be `{}` or `{name}`", rival.name)));
            }
        }
    }
    Ok(columns)
}

/// Where `column` is not given: the one that is named like the table, or else the only one left.
fn value_column(sheet: &Sheet, name: &str, keys: &[(usize, &Declared)]) -> Result<usize, Refusal> {
    let is_free = |at: &usize| keys.iter().all(|(taken, _)| taken != at);
    let free = || sheet.names().enumerate().filter(|(at, name)| is_free(at) && !name.is_empty());
    match (sheet.column(name)?.filter(is_free), &free().collect::<Vec<_>>()[..]) {
        (Some(at), _) | (None, &[(at, _)]) => Ok(at),
        _ => {
            let hint = format!("the file has {}", quoted(free().map(|(_, name)| name)));
            Err(Refusal::new("`column` must say which column holds the numbers").hint(hint))
        }
    }
}

fn read_missing(node: &Node, scope: &[Declared]) -> Result<f64, Refusal> {
    match node.text()? {
        "forbid" => check_is_over_design(scope, "`missing: forbid`").map(|()| ILLEGAL),
        text if text.parse::<f64>().is_ok() => node.read(),
        _ => Err(node.expected("`forbid` or a number")),
    }
}

/// Refuses a column that looks meant to name a variable. With `missing`, nothing else would show it.
fn check_names(
    sheet: &Sheet,
    candidates: &[&Declared],
    keys: &[(usize, &Declared)],
    values: &[usize],
) -> Result<(), Refusal> {
    let absent =
        candidates.iter().filter(|variable| keys.iter().all(|key| key.1.id != variable.id));
    let absent = absent.map(|variable| &*variable.name);
    for (at, name) in sheet.names().enumerate() {
        if !values.contains(&at)
            && keys.iter().all(|&(taken, _)| taken != at)
            && let Some(near) = nearest(name, absent.clone())
        {
            let hint = format!("call it `{near}`, or list the table's `parents`");
            return Err(sheet
                .header()
                .refuse(at, format!("`{name}` names no variable"))
                .hint(hint));
        }
    }
    Ok(())
}

/// A name in lower case, with full-width and other variant letters in their usual form.
fn plain(name: &str) -> String {
    name.nfkc().flat_map(char::to_lowercase).collect()
}

/// A column whose cells are a variable's states.
struct KeyColumn<'a> {
    at: usize,
    variable: &'a Declared,
    numbers: Numbers,
    /// The states by their [`plain`] names. `None` marks a name that several have.
    by_plain_name: HashMap<String, Option<usize>>,
}

impl<'a> KeyColumn<'a> {
    fn new(at: usize, variable: &'a Declared, numbers: Numbers) -> Self {
        let mut by_plain_name = HashMap::default();
        for (state, name) in variable.states.names().iter().enumerate() {
            by_plain_name
                .entry(plain(name))
                .and_modify(|rival| *rival = None)
                .or_insert(Some(state));
        }
        Self { at, variable, numbers, by_plain_name }
    }

    /// The state in a row. A spreadsheet may have changed its case, or the form of its number.
    fn state(&self, row: Row<'_>) -> Result<Option<usize>, Refusal> {
        let (cell, states) = (row.cell(self.at), &self.variable.states);
        if let Some(state) = states.position(cell) {
            return Ok(Some(state));
        }
        match self.by_plain_name.get(&plain(cell)) {
            Some(None) => {
                let cause =
                    format!("`{cell}` may be any of several states that differ only in case");
                Err(row.refuse(self.at, cause))
            }
            Some(&state) => Ok(state),
            None => Ok(self.numbers.find(row)?.and_then(|n| states.position_of_value(&n.into()))),
        }
    }
}

struct Filling<'a> {
    /// NaN marks a cell that no row has given yet.
    cells: Vec<f64>,
    keys: Vec<KeyColumn<'a>>,
    values: Vec<(usize, Numbers)>,
    /// The rows for states that the variables lack, each with the key column that says so.
    skipped: Vec<(Row<'a>, usize)>,
}

/// What a row's states come to.
enum Found {
    /// The index of their combination.
    Combination(usize),
    /// The position among the key columns of a state that its variable lacks.
    Unknown(usize),
    /// The same, of an empty cell.
    Empty(usize),
}

impl<'a> Filling<'a> {
    fn find(&self, row: Row<'_>) -> Result<Found, Refusal> {
        let (mut index, mut empty) = (0, None);
        for (number, key) in self.keys.iter().enumerate() {
            match key.state(row)? {
                Some(state) => index = index * key.variable.states.len() + state,
                None if row.cell(key.at).is_empty() => empty = empty.or(Some(number)),
                None => return Ok(Found::Unknown(number)),
            }
        }
        Ok(empty.map_or(Found::Combination(index), Found::Empty))
    }

    fn add(&mut self, row: Row<'a>, sheet: &Sheet) -> Result<(), Refusal> {
        let combination = match self.find(row)? {
            Found::Combination(index) => index,
            // A price list may well have more than the model asks for, or end in a total.
            Found::Unknown(key) => {
                self.skipped.push((row, key));
                return Ok(());
            }
            Found::Empty(_) if self.values.iter().all(|(at, _)| row.cell(*at).is_empty()) => {
                return Ok(());
            }
            Found::Empty(key) => {
                let KeyColumn { at, variable, .. } = &self.keys[key];
                let refusal = row.refuse(*at, format!("this row has no `{}`", variable.name));
                return Err(refusal.hint("give every row its states, also where cells were merged"));
            }
        };
        for (offset, (at, numbers)) in self.values.iter().enumerate() {
            let index = combination * self.values.len() + offset;
            match numbers.read(row)? {
                Some(number) if self.cells[index].is_nan() => self.cells[index] = number,
                Some(number) if number != self.cells[index] => {
                    return Err(self.conflict(row, *at, combination, sheet));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The refusal of a row that gives a combination another number than an earlier one did.
    fn conflict(&self, row: Row<'_>, at: usize, combination: usize, sheet: &Sheet) -> Refusal {
        let is_same = |other: &Row<'_>| matches!(self.find(*other), Ok(Found::Combination(index)) if index == combination);
        let first =
            sheet.rows().filter(|other| !other.cell(at).is_empty()).find(is_same).unwrap_or(row);
        let cause =
            format!("line {} gives the same states the number `{}`", first.line(), first.cell(at));
        let names = quoted(self.keys.iter().map(|key| &key.variable.name));
        row.refuse(at, cause)
            .hint(format!("the columns that name this agent's variables are: {names}"))
    }

    fn finish(
        mut self,
        scope: &[Declared],
        missing: Option<f64>,
        path: &Node,
    ) -> Result<Vec<f64>, Refusal> {
        let Some(gap) = self.cells.iter().position(|cell| cell.is_nan()) else {
            return Ok(self.cells);
        };
        self.check_spelling()?;
        // A file of which no row fits is the wrong file, whatever `missing` says.
        let is_unused = self.cells.iter().all(|cell| cell.is_nan());
        let Some(missing) = missing.filter(|_| !is_unused) else {
            let refusal = Refusal::new(format!("`{}` gives no number", path.text()?));
            let mut hint = String::from(match is_unused {
                true => "none of its rows fits",
                false => "add a row, or say `missing: forbid` or `missing: NUMBER`",
            });
            if let Some(&(row, key)) = self.skipped.first() {
                let KeyColumn { at, variable, .. } = &self.keys[key];
                let (line, name, cell) = (row.line(), &variable.name, row.cell(*at));
                hint += &format!(
                    "; line {line} was passed over, as `{name}` has no state `{cell:.60}`"
                );
            }
            return Err(when(scope, gap, refusal).hint(hint));
        };
        self.cells.iter_mut().filter(|cell| cell.is_nan()).for_each(|cell| *cell = missing);
        Ok(self.cells)
    }

    /// Refuses a skipped row that looks meant to fill a gap, but for a misspelt state.
    fn check_spelling(&self) -> Result<(), Refusal> {
        // Two numbers that are nearly alike are different sizes, and `AB12` is not `AB13`.
        let digits = |name: &str| name.replace(|c: char| !c.is_ascii_digit(), "");
        for &(row, misspelt) in self.skipped.iter().take(MOST_SPELLINGS) {
            let KeyColumn { at, variable, .. } = &self.keys[misspelt];
            let cell = row.cell(*at);
            let names = variable.states.names().iter().map(String::as_str);
            let Some(near) = nearest(cell, names.filter(|name| digits(name) == digits(cell)))
            else {
                continue;
            };
            let meant = self.keys.iter().try_fold(0, |index, key| {
                let state = if key.at == *at {
                    variable.states.position(near)
                } else {
                    key.state(row).ok()?
                };
                Some(index * key.variable.states.len() + state?)
            });
            // Any two names of one or two letters are nearly alike.
            if near.len() > 2
                && meant.is_some_and(|index| self.cells[index * self.values.len()].is_nan())
            {
                let hint = format!("did you mean `{near}`? If not, take this row out");
                return Err(row
                    .refuse(*at, format!("`{}` has no state `{cell}`", variable.name))
                    .hint(hint));
            }
        }
        Ok(())
    }
}
