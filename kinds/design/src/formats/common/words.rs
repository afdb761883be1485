//! A file that is a run of words, as toulbar2's and UAI's are.

use std::fmt::Display;

use sepset_api::{Position, Refusal, Source};

/// Splits the first word off a text. It gives an empty word at the end.
pub type Split = fn(&str) -> (&str, &str);

/// A place among the words of a file.
#[derive(Clone)]
pub struct Words<'a> {
    source: &'a Source,
    split: Split,
    /// The word that was taken last, and the text after it.
    last: &'a str,
    rest: &'a str,
}

impl<'a> Words<'a> {
    /// Words that have white space between them.
    pub fn new(source: &'a Source) -> Self {
        Self::split_by(source, |text| {
            let text = text.trim_ascii_start();
            text.split_at(text.bytes().take_while(|byte| !byte.is_ascii_whitespace()).count())
        })
    }

    pub fn split_by(source: &'a Source, split: Split) -> Self {
        Self { source, split, last: &source.text, rest: &source.text }
    }

    /// The next word, which is left in place.
    pub fn peek(&self) -> &'a str {
        (self.split)(self.rest).0
    }

    /// Takes the next word, which should be `what`.
    pub fn take(&mut self, what: &str) -> Result<&'a str, Refusal> {
        let (word, rest) = (self.split)(self.rest);
        if word.is_empty() {
            return Err(self.refuse(format!("the file ends here, where {what} should follow")));
        }
        (self.last, self.rest) = (word, rest);
        Ok(word)
    }

    /// Takes a word that `parse` can read as `what`.
    pub fn parse<T>(
        &mut self,
        what: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, Refusal> {
        let word = self.take(what)?;
        parse(word).ok_or_else(|| self.expected(what))
    }

    /// Takes a whole number that is not negative.
    pub fn count(&mut self, what: &str) -> Result<usize, Refusal> {
        self.parse(what, |word| word.parse().ok())
    }

    /// Takes the number, from 0, of one of `count` things.
    pub fn index(&mut self, what: &str, count: usize) -> Result<usize, Refusal> {
        let index = self.take(what)?.parse().ok().filter(|&index| index < count);
        index.ok_or_else(|| self.expected(format!("{what} below {count}")))
    }

    /// Refuses any further word. `what` is all that the file should hold.
    pub fn finish(&mut self, what: impl Display) -> Result<(), Refusal> {
        if self.peek().is_empty() {
            return Ok(());
        }
        self.take("")?;
        Err(self.expected(format!("the file to end after {what}")))
    }

    /// A refusal of the word that was taken last.
    pub fn expected(&self, what: impl Display) -> Refusal {
        self.refuse(format!("expected {what}, found `{:.60}`", self.last))
    }

    pub fn refuse(&self, cause: impl Display) -> Refusal {
        self.locate(Refusal::new(cause))
    }

    /// Makes a refusal point at the word that was taken last, unless it has a place already.
    pub fn locate(&self, refusal: Refusal) -> Refusal {
        self.source.locate(refusal, self.source.position_of(self.last).unwrap_or(Position(0)))
    }
}
