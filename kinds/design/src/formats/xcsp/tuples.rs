//! Splits the text of a relation into words. Tuples are the bulk of a file, so it takes one pass.

/// The most digits that a float holds exactly.
const EXACT_DIGITS: usize = 15;

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub text: &'a str,
    /// Its value, if it is a short integer.
    pub integer: Option<i64>,
}

/// A place in the text, which is never at white space.
pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.trim_ascii_start(), at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        if found {
            self.at += 1;
            self.skip(|byte| byte.is_ascii_whitespace());
        }
        found
    }

    /// Passes any bars, and says whether a tuple follows.
    pub fn next_tuple(&mut self) -> bool {
        while self.eat(b'|') {}
        self.peek().is_some()
    }

    /// The next word, unless a bar, a colon or the end comes first.
    #[inline(always)]
    pub fn word(&mut self) -> Option<Word<'a>> {
        let start = self.at;
        let negative = self.peek()? == b'-';
        self.at += usize::from(negative);
        let (digits_start, mut size) = (self.at, 0_i64);
        while let Some(digit @ b'0'..=b'9') = self.peek() {
            size = size.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.at += 1;
        }
        let digits_end = self.at;
        self.skip(|byte| !matches!(byte, b'|' | b':') && !byte.is_ascii_whitespace());
        let text = Some(&self.text[start..self.at]).filter(|text| !text.is_empty())?;
        let is_integer =
            self.at == digits_end && (1..=EXACT_DIGITS).contains(&(digits_end - digits_start));
        self.skip(|byte| byte.is_ascii_whitespace());
        Some(Word { text, integer: is_integer.then(|| if negative { -size } else { size }) })
    }
}
