//! Numbers as a spreadsheet shows them: `1234.5`, `1.234,5`, `1 234,50 €`, `(12)` or `70%`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Row, Sheet};
use crate::{Refusal, parse_number};

const CURRENCIES: [char; 5] = ['€', '$', '£', '¥', '₹'];

/// What may divide thousands, whichever the decimal mark is.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    /// As in 1,234.5.
    Point,
    /// As in 1.234,5.
    Comma,
}

/// Reads the numbers of one column.
pub struct Numbers {
    column: usize,
    /// The decimal mark of a number that can be read with either.
    mark: Option<DecimalMark>,
    /// The first currency sign in the column.
    currency: Option<char>,
}

impl Numbers {
    pub(super) fn new(sheet: &Sheet, column: usize, mark: Option<DecimalMark>) -> Self {
        let own = || sheet.rows().map(|row| row.cell(column));
        let currency = own().find_map(currency);
        if mark.is_some() {
            return Self { column, mark, currency };
        }
        let mut marks = marks_shown(own());
        // Other columns may hold dates or lists, and so count only if this one shows nothing.
        // Where commas divide the cells, a point is a decimal point.
        if marks.is_empty() && sheet.delimiter == b',' && !own().any(|cell| cell.contains(',')) {
            marks = vec![DecimalMark::Point];
        } else if marks.is_empty() {
            marks = marks_shown(sheet.records.iter().flatten());
        }
        Self { column, mark: if marks.len() == 1 { marks.pop() } else { None }, currency }
    }

    /// The number in a row, or `None` if the cell holds anything else.
    pub fn find(&self, row: Row<'_>) -> Result<Option<f64>, Refusal> {
        let cell = row.cell(self.column);
        let refuse = |cause| row.refuse(self.column, cause);
        if let (Some(first), Some(own)) = (self.currency, currency(cell))
            && first != own
        {
            return Err(refuse(format!("this column has amounts in both {first} and {own}")));
        }
        let plain = match (DecimalMark::Point.plain(cell), DecimalMark::Comma.plain(cell)) {
            (Some(point), Some(comma)) if point != comma => match self.mark {
                Some(DecimalMark::Point) => point,
                Some(DecimalMark::Comma) => comma,
                None => {
                    let hint = "say which with `decimal: point` or `decimal: comma`";
                    return Err(refuse(format!("`{cell}` may be {point} or {comma}")).hint(hint));
                }
            },
            (Some(plain), _) | (_, Some(plain)) => plain,
            (None, None) => return Ok(None),
        };
        let number = parse_number(&plain).map_err(|refusal| row.locate(self.column, refusal))?;
        Ok(number.filter(|number| number.is_finite()))
    }

    /// The number in a row, or `None` if the cell is empty. Anything else is refused.
    pub fn read(&self, row: Row<'_>) -> Result<Option<f64>, Refusal> {
        match (self.find(row)?, row.cell(self.column)) {
            (None, cell) if !cell.is_empty() => {
                Err(row.refuse(self.column, format!("expected a number, found `{cell:.60}`")))
            }
            (number, _) => Ok(number),
        }
    }
}

fn currency(cell: &str) -> Option<char> {
    cell.chars().find(|c| CURRENCIES.contains(c))
}

/// The marks that some of the cells cannot be read without.
fn marks_shown<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Vec<DecimalMark> {
    use DecimalMark::{Comma, Point};
    let shows = |&(mark, other): &(DecimalMark, DecimalMark)| {
        let mut marked = cells.clone().filter(|cell| cell.contains(['.', ',']));
        marked.any(|cell| mark.plain(cell).is_some() && other.plain(cell).is_none())
    };
    [(Point, Comma), (Comma, Point)].into_iter().filter(shows).map(|(mark, _)| mark).collect()
}

impl DecimalMark {
    /// A cell in the form that a program reads, if it is a number with this mark.
    fn plain(self, cell: &str) -> Option<String> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (is_negative, cell) = unsigned(cell);
        let (cell, exponent) = match (cell.strip_suffix('%'), cell.split_once(['e', 'E'])) {
            (Some(percent), _) => (percent.trim_end(), Some(-2)),
            (None, Some((cell, exponent))) => (cell, Some(exponent.parse::<i32>().ok()?)),
            (None, None) => (cell, None),
        };
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let groups: Vec<_> = whole.split(|c| c == thousands || GROUP_MARKS.contains(&c)).collect();
        let is_grouped = match &groups[..] {
            [first, between @ .., last] => {
                // India divides the digits above a thousand into twos.
                let is_inner = |group: &&str| matches!(group.len(), 2 | 3);
                let is_first = matches!(first.len(), 1..=3) && !first.starts_with('0');
                is_first && between.iter().all(is_inner) && last.len() == 3 && exponent.is_none()
            }
            _ => true,
        };
        let whole = groups.concat();
        let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
        if !(is_grouped && digits.peek().is_some() && digits.all(|byte| byte.is_ascii_digit())) {
            return None;
        }
        let sign = if is_negative { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        let exponent = exponent.map(|exponent| format!("e{exponent}")).unwrap_or_default();
        Some(format!("{sign}{whole}{point}{fraction}{exponent}"))
    }
}

/// Whether a cell is negative, and what is left without its sign and its currency.
fn unsigned(cell: &str) -> (bool, &str) {
    let is_unit = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
    let cell = cell.trim_matches(is_unit);
    let bracketed = || cell.strip_prefix('(')?.strip_suffix(')');
    match cell.strip_prefix(['-', '−']).or_else(bracketed) {
        Some(magnitude) => (true, magnitude.trim_matches(is_unit)),
        None => (false, cell.strip_prefix('+').unwrap_or(cell)),
    }
}
