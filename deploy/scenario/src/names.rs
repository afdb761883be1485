//! What a name may be, and how a list of them is shown.

use std::borrow::Cow;
use std::fmt::Display;

use sepset_model::COORDINATOR;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Refusal;

/// Refuses a name that no agent may have.
pub fn check_agent_name(name: &str) -> Result<(), Refusal> {
    if name == COORDINATOR {
        let cause = format!("an agent cannot be called `{name}`");
        return Err(Refusal::new(cause).hint("that name belongs to the process that hosts the run"));
    }
    check_name(name)
}

/// Names are shown in tables and traces, a line at a time.
pub fn check_name(name: &str) -> Result<(), Refusal> {
    if name.is_empty() || name.contains(char::is_control) {
        return Err(Refusal::new(format!(
            "a name must be one line of text, which {name:?} is not"
        )));
    }
    Ok(())
}

/// Text in Unicode's NFC, so that `é` is one name whether it was typed as one character or two.
#[inline]
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { Cow::Owned(text.nfc().collect()) }
}

/// As [`composed`], in place.
pub fn compose(text: &mut String) {
    if let Cow::Owned(normal) = composed(text) {
        *text = normal;
    }
}

/// A name without its letter case and separators, so that `Cell type` is the same as `cell_type`.
///
/// Separators between digits count, as `x_1_11` is not `x_11_1`.
pub fn folded(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    for part in name.split(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '.')) {
        let is_digit = |c: char| c.is_ascii_digit();
        if folded.ends_with(is_digit) && part.starts_with(is_digit) {
            folded.push('_');
        }
        // By way of capitals, `ß` meets `ss`.
        folded.extend(part.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase));
    }
    folded
}

/// The first `most` names with commas between, and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(most).map(|name| name.to_string()).collect();
    match names.count() {
        _ if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
