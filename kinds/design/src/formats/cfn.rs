//! toulbar2's `.cfn`: JSON with its keys in a fixed order, in which quotes, commas, colons and even
//! the keys may be left out, and any bracket stands for any other.

use foldhash::HashMap;
use sepset_api::{File, Refusal, Table, composed};

use super::common::{
    Bound, Declared, Heading, ILLEGAL, Meaning, Problem, Scope, States, Words, extend_scope, sizes,
};
use super::wcsp::unsupported_global;
use super::{Format, Import};
use crate::expression::{Number, Value};
use crate::model::{Network, Objective};

pub struct Cfn;

impl Format for Cfn {
    fn recognises(&self, file: &File) -> bool {
        let mut words = Words::split_by(file.source(), split);
        let start: Vec<_> = (0..6).map_while(|_| words.take("").ok()).collect();
        match start[..] {
            [open, "problem", _, "name", _, "mustbe"] => is_open(open),
            [outer, inner, _, bound, ..] if is_open(outer) && is_open(inner) => {
                bound.starts_with(['<', '>'])
            }
            _ => file.source().has_extension("cfn"),
        }
    }

    fn read(&self, import: &Import<'_>) -> Result<Network, Refusal> {
        let mut words = Words::split_by(import.source()?, split);
        open(&mut words)?;
        let has_keys = words.peek() == "problem";
        let mut reader = Reader::start(words, has_keys, import)?;
        reader.body().map_err(|refusal| reader.words.locate(refusal))?;
        import.divide(reader.problem)
    }
}

/// Splits off a bracket or a word, which loses its quotes.
fn split(mut text: &str) -> (&str, &str) {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ':');
    text = text.trim_start_matches(is_gap);
    while text.starts_with('#') {
        text = text.split_once('\n').unwrap_or_default().1.trim_start_matches(is_gap);
    }
    if let Some(quoted) = text.strip_prefix('"').and_then(|text| text.split_once('"')) {
        // An empty word would read as the end of the file.
        return if quoted.0.is_empty() { text.split_at(2) } else { quoted };
    }
    let end = text.find(|c| is_gap(c) || "[]{}".contains(c));
    text.split_at(end.map_or(text.len(), |end| end.max(1)))
}

fn is_open(word: &str) -> bool {
    matches!(word, "{" | "[")
}

fn is_close(word: &str) -> bool {
    matches!(word, "}" | "]")
}

/// No name may start as a number does, so that a variable or a value can be given by its position.
fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'))
}

fn is_name(word: &str) -> bool {
    !(is_open(word) || is_close(word) || is_number(word))
}

fn open(words: &mut Words<'_>) -> Result<(), Refusal> {
    words.parse("an opening bracket", |word| is_open(word).then_some(()))
}

fn close(words: &mut Words<'_>) -> Result<(), Refusal> {
    words.parse("a closing bracket", |word| is_close(word).then_some(()))
}

/// Takes a key, in a file that has them.
fn key(words: &mut Words<'_>, has_keys: bool, key: &str) -> Result<(), Refusal> {
    if has_keys && words.take("a key")? != key {
        return Err(words
            .expected(format!("`{key}`"))
            .hint("this format's keys have a fixed order"));
    }
    Ok(())
}

/// A number without an exponent, cut to so many decimals.
fn decimal(word: &str, decimals: usize) -> Option<Number> {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
    if !word
        .trim_start_matches(['-', '+'])
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        return None;
    }
    match fraction[..fraction.len().min(decimals)].trim_end_matches('0') {
        "" if whole.contains(|c: char| c.is_ascii_digit()) => Number::parse(whole),
        "" => Number::parse(word).map(|_| Number::Integer(0)),
        kept => Number::parse(&word[..whole.len() + 1 + kept.len()]),
    }
}

struct Reader<'a> {
    words: Words<'a>,
    has_keys: bool,
    problem: Problem<'a>,
    bound: Bound,
    /// How many decimals the bound has. toulbar2 drops any further ones from each cost.
    decimals: usize,
    /// The tables so far, by their functions' names.
    tables: HashMap<&'a str, Table>,
    /// The functions that share another's table, each with the place that names the other.
    sharing: Vec<(Heading<'a>, Scope, &'a str, Words<'a>)>,
}

impl<'a> Reader<'a> {
    /// Reads the problem's name and bound.
    fn start(mut words: Words<'a>, has_keys: bool, import: &Import<'_>) -> Result<Self, Refusal> {
        key(&mut words, has_keys, "problem")?;
        open(&mut words)?;
        key(&mut words, has_keys, "name")?;
        let name = words.take("a name")?;
        key(&mut words, has_keys, "mustbe")?;
        let (bound, decimals) = words.parse("a bound such as `<100.00`", |word| {
            let objective = if word.starts_with('<') { Objective::Min } else { Objective::Max };
            let digits = word.strip_prefix(['<', '>'])?;
            let decimals = digits.split_once('.').unwrap_or_default().1.len();
            Some((Bound { objective, number: decimal(digits, decimals)? }, decimals))
        })?;
        close(&mut words)?;
        let mut problem = Problem::new(Some(name), bound.objective, import.quota());
        problem.cutoff = Some(bound.cutoff());
        let (tables, sharing) = Default::default();
        Ok(Self { words, has_keys, problem, bound, decimals, tables, sharing })
    }

    fn body(&mut self) -> Result<(), Refusal> {
        self.key("variables")?;
        self.each(Self::variable)?;
        self.key("functions")?;
        let mut number = 0..;
        self.each(|reader| reader.function(number.next().unwrap_or_default()))?;
        // toulbar2 does not read the last bracket, and the files of its own tutorials lack it.
        if !self.words.peek().is_empty() {
            close(&mut self.words)?;
        }
        self.words.finish("its functions")?;

        for (heading, scope, other, place) in std::mem::take(&mut self.sharing) {
            let unknown = || Refusal::new(format!("no function with a table is called `{other}`"));
            let table = self.tables.get(other).ok_or_else(unknown);
            let table = table.and_then(|table| self.problem.share(table, &scope));
            self.problem.add_table(heading, table.map_err(|r| place.locate(r))?, Meaning::Soft);
        }
        Ok(())
    }

    fn key(&mut self, name: &str) -> Result<(), Refusal> {
        key(&mut self.words, self.has_keys, name)
    }

    /// Reads each item between two brackets.
    fn each(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        open(&mut self.words)?;
        while !is_close(self.words.peek()) {
            read(self)?;
        }
        close(&mut self.words)
    }

    /// Takes a name, if one comes next.
    fn name(&mut self) -> Result<Option<&'a str>, Refusal> {
        is_name(self.words.peek()).then(|| self.words.take("a name")).transpose()
    }

    fn variable(&mut self) -> Result<(), Refusal> {
        let name = self.name()?.map(composed);
        if !is_open(self.words.peek()) {
            // A negative size only tells toulbar2 to keep the domain as an interval.
            let size = self.words.parse("a domain or its size", |word| word.parse::<i32>().ok())?;
            return self.problem.add_numbered(name.as_deref(), size.unsigned_abs());
        }
        let mut names = Vec::new();
        self.each(|reader| {
            let what = "a value's name, which does not start as a number does";
            let name = reader.words.parse(what, |word| is_name(word).then_some(word))?;
            reader.problem.quota.memory.claim(1, 2 * size_of::<String>())?;
            names.push(composed(name).into_owned());
            Ok(())
        })?;
        let states =
            States::new(names, |name| Value::Text(name.into()), &self.problem.quota.memory)?;
        self.problem.add_variable(name.as_deref(), states.into(), None)
    }

    fn function(&mut self, number: usize) -> Result<(), Refusal> {
        let name = self.name()?;
        let heading = name.map_or_else(|| Heading::public(format!("f{number}")), Heading::public);
        open(&mut self.words)?;
        self.key("scope")?;
        let mut scope = Scope::new();
        self.each(|reader| match reader.name()? {
            Some(name) => extend_scope(&mut scope, reader.problem.find(&composed(name))?),
            None => extend_scope(&mut scope, &reader.problem.read_scope(&mut reader.words, 1)?[0]),
        })?;

        let next = self.words.peek();
        let has_default =
            if self.has_keys { next == "defaultcost" } else { is_number(next) || next == "inf" };
        let default =
            has_default.then(|| self.key("defaultcost").and_then(|()| self.cell())).transpose()?;
        if self.has_keys && matches!(next, "type" | "type:") {
            self.words.take("a key")?;
            return Err(unsupported_global(self.words.take("the function's type")?));
        }
        self.key("costs")?;
        match self.name()? {
            Some(word) if !is_close(self.words.peek()) => return Err(unsupported_global(word)),
            Some(other) => self.sharing.push((heading, scope, other, self.words.clone())),
            None => {
                let table = Table::new(sizes(&scope), self.cells(&scope, default)?);
                self.tables.extend(name.map(|name| (name, table.clone())));
                self.problem.add_table(heading, table, Meaning::Soft);
            }
        }
        close(&mut self.words)
    }

    /// Every cost in order, or with a default, the tuples that have another.
    fn cells(&mut self, scope: &[Declared], default: Option<f64>) -> Result<Vec<f64>, Refusal> {
        // NaN marks a cell that has no cost yet.
        let mut cells = vec![f64::NAN; self.problem.quota.claim_table(scope)?];
        let mut count = 0;
        self.each(|reader| {
            let index = if default.is_some() { reader.tuple(scope)? } else { count };
            match (cells.get_mut(index), reader.cell()?) {
                (Some(cell), cost) if cell.is_nan() => *cell = cost,
                (Some(_), _) => return Err(Refusal::new("this tuple has a cost already")),
                (None, _) => {}
            }
            count += 1;
            Ok(())
        })?;
        match default {
            Some(default) => {
                cells.iter_mut().filter(|cell| cell.is_nan()).for_each(|cell| *cell = default)
            }
            None if count == cells.len() => {}
            None => {
                return Err(Refusal::new(format!(
                    "the table has {count} costs, not {}",
                    cells.len()
                )));
            }
        }
        Ok(cells)
    }

    fn tuple(&mut self, scope: &[Declared]) -> Result<usize, Refusal> {
        scope.iter().try_fold(0, |index, variable| {
            let state = match self.name()? {
                Some(name) => variable.require(&composed(name))?,
                None => self.words.index("a value", variable.states.len())?,
            };
            Ok(index * variable.states.len() + state)
        })
    }

    fn cell(&mut self) -> Result<f64, Refusal> {
        // `inf` forbids in either direction.
        let word = self.words.take("a cost")?;
        if word == "inf" || word == "-inf" && self.bound.objective == Objective::Max {
            return Ok(ILLEGAL);
        }
        let cost = decimal(word, self.decimals);
        let cost = cost.ok_or_else(|| self.words.expected("a cost without an exponent"))?;
        // A cost past the bound may be offset by others, unless it is too vast for a float to hold.
        match cost.exact() {
            Err(_) if self.bound.is_reached_by(cost) => Ok(ILLEGAL),
            exact => exact,
        }
    }
}
