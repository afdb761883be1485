//! A CSV file as a spreadsheet saves it.
//!
//! Its cells may be divided by commas, semicolons, tabs or bars. Titles may stand above its header,
//! rows may be empty, and numbers may be in any locale's form. What is ambiguous is refused.

mod numbers;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};
use foldhash::HashSet;
pub use numbers::{DecimalMark, Numbers};

use crate::{Position, Refusal, Source, composed, folded, quoted, suggest};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The header is sought among this many rows.
const MOST_TITLES: usize = 50;

/// The bytes that a row takes beyond its cells.
const ROW_BYTES: usize = 192;

/// A header, and the rows below it that are not empty.
pub struct Sheet {
    source: Arc<Source>,
    delimiter: u8,
    header: StringRecord,
    records: Vec<StringRecord>,
}

/// A row of a [`Sheet`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    source: &'a Source,
    record: &'a StringRecord,
}

impl Sheet {
    /// Reads a sheet. Its header is the row that has most of the `known` column names.
    pub fn parse(source: Arc<Source>, known: &[&str]) -> Result<Self, Refusal> {
        // Each cell's end is stored, and a row of empty cells has one for each byte.
        let claim = |count, size| {
            source.budget.claim(count, size).map_err(|refusal| refusal.within(&source.name))
        };
        let cells = source.text.bytes().filter(|byte| DELIMITERS.contains(byte)).count();
        claim(cells, 2 * size_of::<usize>())?;
        claim(source.text.len(), 2)?;

        let Some((delimiter, titles)) = find_header(&source.text, known) else {
            let cause = format!("no row is a header that names any of {}", quoted(known));
            return Err(source.refuse(Position(0), cause));
        };
        let mut rows = records(&source.text, delimiter).skip(titles);
        let header = rows.next().expect("the header has been found");
        let mut records = Vec::new();
        for record in rows.filter(|record| record.iter().any(|cell| !cell.is_empty())) {
            if record.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
                let (found, expected) = (record.len(), header.len());
                let cause = format!("this row has {found} cells, and the header {expected}");
                let hint = format!("put a cell that holds `{}` in quotes", delimiter as char);
                return Err(Row { source: &source, record: &record }.refuse(0, cause).hint(hint));
            }
            claim(1, ROW_BYTES)?;
            records.push(record);
        }
        Ok(Self { source, delimiter, header, records })
    }

    /// The row that names the columns.
    pub fn header(&self) -> Row<'_> {
        Row { source: &self.source, record: &self.header }
    }

    /// The rows below the header.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.records.iter().map(|record| Row { source: &self.source, record })
    }

    /// The columns' names, from the left. A name may be empty.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.header.iter()
    }

    /// The column called `name`, or else the one that differs only in case, separators or a unit.
    pub fn column(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let matching = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.names().enumerate().filter(|(_, cell)| is_match(cell)).map(|(at, _)| at).collect()
        };
        let mut columns = matching(&|cell| cell == name);
        if columns.is_empty() {
            let wanted = folded_header(name);
            columns = matching(&|cell| !cell.is_empty() && folded_header(cell) == wanted);
        }
        match columns[..] {
            [_, second, ..] => {
                Err(self.header().refuse(second, format!("two columns are called `{name}`")))
            }
            _ => Ok(columns.pop()),
        }
    }

    /// As [`Self::column`], for one that must be there.
    pub fn require(&self, name: &str) -> Result<usize, Refusal> {
        self.column(name)?.ok_or_else(|| {
            let hint = suggest(name, self.names().filter(|name| !name.is_empty()));
            self.header().refuse(0, format!("no column is called `{name}`")).hint(hint)
        })
    }

    /// Reads a column's cells as numbers. Unless `mark` is given, the cells tell which it is.
    pub fn numbers(&self, column: usize, mark: Option<DecimalMark>) -> Numbers {
        Numbers::new(self, column, mark)
    }
}

impl<'a> Row<'a> {
    /// The text in a column, without the white space around it. A short row has empty cells.
    pub fn cell(self, column: usize) -> &'a str {
        self.record.get(column).unwrap_or_default()
    }

    /// The line on which this row starts, from 1.
    pub fn line(self) -> usize {
        self.position(0).resolve(&self.source.text).0
    }

    /// A refusal that points at a cell.
    pub fn refuse(self, column: usize, cause: impl Display) -> Refusal {
        self.locate(column, Refusal::new(cause))
    }

    /// Makes a refusal point at a cell, unless it has a place already.
    pub fn locate(self, column: usize, refusal: Refusal) -> Refusal {
        self.source.locate(refusal, self.position(column))
    }

    fn position(self, column: usize) -> Position {
        let text = &self.source.text;
        let start = self.record.position().map_or(0, |position| position.byte() as usize);
        // The reader counts the line ends before a row as part of it.
        let mut rest = text[start..].trim_start_matches(['\r', '\n']);
        let mut found = rest;
        for cell in self.record.iter().take(column + 1) {
            let Some(at) = rest.lines().next().and_then(|line| line.find(cell)) else { break };
            (found, rest) = (&rest[at..], &rest[at + cell.len()..]);
        }
        Position((text.len() - found.len()) as u32)
    }
}

/// The rows of a text, with their cells trimmed and in NFC.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes()).into_records().map(|record| {
        let record = record.expect("text in memory can be read, and rows may have any length");
        let mut clean: StringRecord = record.iter().map(|cell| composed(unquoted(cell))).collect();
        clean.set_position(record.position().cloned());
        clean
    })
}

/// The reader keeps the quotes of a cell that has a space before them, as in `a, "b"`.
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}

/// A column's name without its case, separators and unit, so that `Cell mass (g)` is `cell_mass`.
fn folded_header(name: &str) -> String {
    let named = name.strip_suffix([')', ']']).and_then(|name| name.rsplit_once(['(', '[']));
    folded(named.map_or(name, |(name, _unit)| name))
}

/// The delimiter, and the number of rows above the header.
fn find_header(text: &str, known: &[&str]) -> Option<(u8, usize)> {
    let known: HashSet<_> = known.iter().map(|name| folded_header(name)).collect();
    let (mut best, mut header) = ((0, 0), None);
    for delimiter in DELIMITERS {
        for (titles, record) in records(text, delimiter).take(MOST_TITLES).enumerate() {
            let cells = || record.iter().filter(|cell| !cell.is_empty());
            let named: HashSet<_> =
                cells().map(folded_header).filter(|c| known.contains(c)).collect();
            let score = (named.len(), cells().count());
            if !named.is_empty() && score > best {
                (best, header) = (score, Some((delimiter, titles)));
            }
        }
    }
    header
}
