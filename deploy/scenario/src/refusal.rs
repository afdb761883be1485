//! Bad input, reported with its place, its cause and a way out.

use std::error::Error;
use std::fmt::{self, Display};
use std::sync::Arc;

use crate::Source;
use crate::names::{composed, listed};

/// How many characters of a line are shown on each side of the caret.
const WINDOW: usize = 48;

/// How many valid names a hint lists.
const MOST_LISTED: usize = 24;

/// Why some input cannot be used.
///
/// Its message is complete, and `source` gives the error that caused it, where there is one.
#[derive(Clone)]
pub struct Refusal(Box<Details>);

#[derive(Clone)]
struct Details {
    cause: String,
    hint: Option<String>,
    place: Option<Place>,
    source: Option<Arc<dyn Error + Send + Sync>>,
    /// The key, if the cause is that it is unknown.
    unknown_key: Option<String>,
}

#[derive(Clone)]
enum Place {
    /// A file or an option, as a whole.
    Named(String),
    Quoted(String, Excerpt),
    /// Finding a line takes a pass over the file, and readers drop many refusals unshown.
    Unquoted(Arc<Source>, Position),
}

impl Place {
    fn name(&self) -> &str {
        match self {
            Self::Named(name) | Self::Quoted(name, _) => name,
            Self::Unquoted(source, _) => &source.name,
        }
    }

    fn excerpt(&self) -> Option<Excerpt> {
        match self {
            Self::Named(_) => None,
            Self::Quoted(_, excerpt) => Some(excerpt.clone()),
            Self::Unquoted(source, position) => Some(Excerpt::new(&source.text, *position)),
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.excerpt() == other.excerpt()
    }
}

/// The offset of a byte in a text.
#[derive(Clone, Copy, Debug)]
pub struct Position(pub u32);

impl Position {
    /// The line and the column in characters, both from 1.
    pub fn resolve(self, text: &str) -> (usize, usize) {
        let before = &text[..text.floor_char_boundary(self.0 as usize)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, last_line.chars().count() + 1)
    }
}

/// The part of a line around a position. A whole line may be a whole JSON file.
#[derive(Clone, PartialEq, Eq)]
struct Excerpt {
    line: usize,
    column: usize,
    before: String,
    after: String,
}

impl Refusal {
    /// A refusal that points at no place.
    pub fn new(cause: impl Display) -> Self {
        let (hint, place, source, unknown_key) = Default::default();
        Self(Box::new(Details { cause: inert(cause), hint, place, source, unknown_key }))
    }

    /// A refusal of a key that is not among `valid`.
    pub(crate) fn unknown_key(name: &str, valid: &[&str]) -> Self {
        let mut refusal = Self::new(format!("unknown key `{name}`")).hint(suggest(name, valid));
        refusal.0.unknown_key = Some(name.to_owned());
        refusal
    }

    /// Whether the cause is that the key `name` is unknown.
    pub(crate) fn is_unknown_key(&self, name: &str) -> bool {
        self.0.unknown_key.as_deref() == Some(name)
    }

    /// A refusal that has an error's message, and that error as its source.
    pub fn from_error(error: impl Error + Send + Sync + 'static) -> Self {
        Self::new(&error).with_source(error)
    }

    /// Keeps the error that caused it.
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn hint(mut self, text: impl Display) -> Self {
        self.0.hint = Some(inert(text));
        self
    }

    /// Says what the cause is about, such as "agent `frame`".
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.cause = format!("{}: {}", inert(subject), self.0.cause);
        self
    }

    /// Names the file or option at fault, unless a place is known already.
    #[must_use]
    pub fn within(mut self, name: impl Display) -> Self {
        self.0.place.get_or_insert_with(|| Place::Named(name.to_string()));
        self
    }

    /// Points into `text`, unless a place is known already.
    pub(crate) fn located(mut self, name: &str, text: &str, position: Position) -> Self {
        let place = || Place::Quoted(name.to_owned(), Excerpt::new(text, position));
        self.0.place.get_or_insert_with(place);
        self
    }

    /// As [`Self::located`], but the file is not searched until the place is asked for.
    pub(crate) fn located_lazily(mut self, source: &Arc<Source>, position: Position) -> Self {
        self.0.place.get_or_insert_with(|| Place::Unquoted(source.clone(), position));
        self
    }

    /// The cause alone, without place or hint.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        Some(self.0.place.as_ref()?.excerpt()?.line)
    }
}

/// Text that quotes a file, with nothing left in it that could command the terminal.
fn inert(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl Excerpt {
    fn new(text: &str, position: Position) -> Self {
        let (line, column) = position.resolve(text);
        let whole = text.lines().nth(line - 1).unwrap_or_default();
        let skipped = (column - 1).saturating_sub(WINDOW);
        // Control characters would move the caret, or command the terminal.
        let mut rest = whole.chars().skip(skipped).map(|c| if c.is_control() { ' ' } else { c });
        let mut before = String::from(if skipped > 0 { "…" } else { "" });
        before.extend(rest.by_ref().take(column - 1 - skipped));
        let mut after: String = rest.by_ref().take(WINDOW).collect();
        after.extend(rest.next().map(|_| '…'));
        Self { line, column, before, after }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, hint, place, .. } = &*self.0;
        match place.as_ref().map(|place| (place.name(), place.excerpt())) {
            None => write!(f, "{cause}")?,
            Some((name, None)) => write!(f, "{name}: {cause}")?,
            Some((name, Some(Excerpt { line, column, before, after }))) => {
                let (gutter, indent) = (line.to_string().len(), before.chars().count());
                writeln!(f, "{name}:{line}:{column}: {cause}")?;
                writeln!(f, "  {line} | {before}{after}")?;
                write!(f, "  {:gutter$} | {:indent$}^", "", "")?;
            }
        }
        hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl fmt::Debug for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Error for Refusal {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl PartialEq for Refusal {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.0, &other.0);
        (&a.cause, &a.hint, &a.place) == (&b.cause, &b.hint, &b.place)
    }
}

impl Eq for Refusal {}

/// A hint for a name that is not among `valid`: the nearest one, if any is near, and the list.
pub fn suggest(given: &str, valid: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let names = || valid.iter().map(AsRef::as_ref);
    let normal = composed(given);
    if normal != given && names().any(|name| name == normal) {
        return format!(
            "`{normal}` looks the same, but is in Unicode's composed form (NFC): copy it"
        );
    }
    let listed = quoted(names());
    match (valid.len(), nearest(given, names())) {
        (0, _) => "there is nothing to choose from here".to_owned(),
        (1, _) => format!("expected {listed}"),
        (_, Some(near)) => format!("did you mean `{near}`? Expected one of {listed}"),
        (_, None) => format!("expected one of {listed}"),
    }
}

/// The name that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, valid: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // The distance takes quadratic time, and nobody mistypes a name this long.
    let short = |name: &&str| name.len() <= 100;
    let given = Some(given).filter(short)?.to_lowercase();
    let allowed = given.chars().count().div_ceil(3);
    valid
        .filter(short)
        .map(|name| (strsim::osa_distance(&given, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// Names in backticks, cut short if there are many.
pub fn quoted(names: impl IntoIterator<Item = impl Display>) -> String {
    listed(names.into_iter().map(|name| format!("`{name}`")), MOST_LISTED)
}
