//! An XML file as a flat list of elements that know their place.
//!
//! Nothing here recurses, and a document type's entities are never expanded or fetched.

use std::borrow::Cow;
use std::fmt::Display;
use std::iter;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;
use sepset_api::{MOST_DEPTH, Position, Refusal, Source, compose, suggest};

/// The most attributes of one element.
const MOST_ATTRIBUTES: usize = 64;

pub(super) struct Xml<'a> {
    source: &'a Source,
    /// In the order of their start tags.
    records: Vec<Record>,
    attributes: Vec<[Span; 2]>,
    /// Text that does not stand in the file as it is, because of an escape or a comment.
    decoded: Vec<String>,
    /// One search of the file for `&` saves one of every attribute.
    has_escapes: bool,
}

/// Records are kept small, as touching fresh memory is much of the cost of a short run.
struct Record {
    name: Span,
    text: Span,
    attributes: Range<u32>,
    /// The index after its last descendant.
    end: u32,
}

/// Bytes of the file, or if `length` is [`DECODED`], the decoded text whose index is `start`.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    length: u32,
}

const DECODED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    xml: &'a Xml<'a>,
    index: u32,
}

impl<'a> Xml<'a> {
    pub fn parse(source: &'a Source) -> Result<Self, Refusal> {
        let records = Vec::with_capacity(source.text.len() / 64);
        let attributes = Vec::with_capacity(source.text.len() / 16);
        let mut xml = Self {
            source,
            records,
            attributes,
            decoded: Vec::new(),
            has_escapes: source.text.contains('&'),
        };
        let mut reader = Reader::from_str(&source.text);
        let mut open: Vec<usize> = Vec::new();
        let malformed = |offset: usize, cause: &dyn Display| {
            source.refuse(Position(offset as u32), format!("not valid XML: {cause}"))
        };
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event();
            let event =
                event.map_err(|error| malformed(reader.error_position() as usize, &error))?;
            let text = match event {
                Event::Start(ref tag) | Event::Empty(ref tag) => {
                    if open.is_empty() && !xml.records.is_empty() {
                        return Err(malformed(start, &"a second root element"));
                    } else if open.len() == MOST_DEPTH {
                        let cause =
                            format!("elements are nested deeper than the limit of {MOST_DEPTH}");
                        return Err(source.refuse(Position(start as u32), cause));
                    }
                    open.extend(matches!(event, Event::Start(_)).then_some(xml.records.len()));
                    xml.push(start, tag.name().0.len(), tag.len())
                        .map_err(|cause| malformed(start, &cause))?;
                    continue;
                }
                Event::End(_) => {
                    let closed = open.pop().expect("the reader matches end tags");
                    xml.records[closed].end = xml.records.len() as u32;
                    continue;
                }
                Event::Text(text) => text.into_inner(),
                Event::CData(text) => text.into_inner(),
                Event::GeneralRef(_) => {
                    let reference = &source.text[start..reader.buffer_position() as usize];
                    unescape(reference).map_err(|error| malformed(start, &error))?
                }
                Event::Eof => break,
                _ => continue,
            };
            match open.last() {
                Some(&element) => xml.append(element, &text),
                None if text.trim_ascii().is_empty() => {}
                None => return Err(malformed(start, &"text outside the root element")),
            }
        }
        match open.last().map(|&index| xml.records[index].name) {
            Some(name) => {
                let cause = format!("<{}> is never closed", xml.text(name));
                Err(malformed(name.start as usize - 1, &cause))
            }
            None if xml.records.is_empty() => Err(malformed(0, &"there is no element")),
            None => {
                // A reference may have spelt an accent apart from its letter.
                xml.decoded.iter_mut().for_each(compose);
                Ok(xml)
            }
        }
    }

    /// Records the tag whose `<` is at `offset`, and which has `length` bytes inside its brackets.
    fn push(&mut self, offset: usize, name_length: usize, length: usize) -> Result<(), String> {
        let tag = &self.source.text[offset + 1..][..length];
        let first = self.attributes.len();
        // The library's own check for repeats allocates for every tag.
        for attribute in Attributes::new(tag, name_length).with_checks(false) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let (key, earlier) = (attribute.key.0, &self.attributes[first..]);
            if earlier.iter().any(|&[earlier, _]| self.spells(earlier, key)) {
                return Err(format!("the attribute `{key}` is given twice"));
            } else if earlier.len() == MOST_ATTRIBUTES {
                return Err(format!("more than the limit of {MOST_ATTRIBUTES} attributes"));
            }
            let value = match self.has_escapes {
                true => unescape(&attribute.value).map_err(|error| error.to_string())?,
                false => Cow::Borrowed(&*attribute.value),
            };
            let spans = [self.keep(key), self.keep(&value)];
            self.attributes.push(spans);
        }
        let name = self.keep(&tag[..name_length]);
        let (attributes, end) =
            (first as u32..self.attributes.len() as u32, self.records.len() as u32 + 1);
        self.records.push(Record { name, text: Span::default(), attributes, end });
        Ok(())
    }

    /// Adds to an element's text, leaving out white space at its start.
    fn append(&mut self, element: usize, text: &str) {
        match self.records[element].text {
            Span { length: 0, .. } if text.trim_ascii_start().is_empty() => {}
            Span { length: 0, .. } => self.records[element].text = self.keep(text),
            Span { start, length: DECODED } => self.decoded[start as usize] += text,
            so_far => self.records[element].text = self.keep(&[self.text(so_far), text].concat()),
        }
    }

    fn keep(&mut self, text: &str) -> Span {
        if let Some(Position(start)) = self.source.position_of(text) {
            return Span { start, length: text.len() as u32 };
        }
        self.decoded.push(text.to_owned());
        Span { start: self.decoded.len() as u32 - 1, length: DECODED }
    }

    fn text(&self, Span { start, length }: Span) -> &str {
        match length {
            DECODED => &self.decoded[start as usize],
            _ => &self.source.text[start as usize..(start + length) as usize],
        }
    }

    /// Whether a name is `word`. Most are told apart by their length alone.
    fn spells(&self, name: Span, word: &str) -> bool {
        name.length as usize == word.len() && self.text(name) == word
    }

    pub fn root(&'a self) -> Element<'a> {
        Element { xml: self, index: 0 }
    }
}

impl<'a> Element<'a> {
    fn record(self) -> &'a Record {
        &self.xml.records[self.index as usize]
    }

    pub fn name(self) -> &'a str {
        self.xml.text(self.record().name)
    }

    /// Its own text, without that of its children.
    pub fn text(self) -> &'a str {
        self.xml.text(self.record().text).trim_ascii()
    }

    pub fn attribute(self, key: &str) -> Option<&'a str> {
        let Range { start, end } = self.record().attributes;
        let mut attributes = self.xml.attributes[start as usize..end as usize].iter();
        let [_, value] = attributes.find(|[name, _]| self.xml.spells(*name, key))?;
        Some(self.xml.text(*value).trim_ascii())
    }

    pub fn require(self, key: &str) -> Result<&'a str, Refusal> {
        let missing = || self.refuse(format!("<{}> has no attribute `{key}`", self.name()));
        self.attribute(key).ok_or_else(missing)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let at = move |index| (index < self.record().end).then_some(Self { index, ..self });
        iter::successors(at(self.index + 1), move |child| at(child.record().end))
    }

    pub fn all(self, name: &str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Result<Self, Refusal> {
        let mut children = self.all(name);
        match (children.next(), children.next()) {
            (Some(child), None) => Ok(child),
            (_, Some(second)) => Err(second.refuse(format!("<{name}> is given twice"))),
            _ => Err(self.refuse(format!("<{}> has no <{name}>", self.name()))),
        }
    }

    /// Refuses a child that is not among `valid`.
    pub fn check_children(self, valid: &[&str]) -> Result<(), Refusal> {
        let other = self.children().find(|child| !valid.contains(&child.name()));
        other.map_or(Ok(()), |child| Err(child.unsupported(valid)))
    }

    pub fn unsupported(self, valid: &[&str]) -> Refusal {
        let refusal = self.refuse(format!("<{}> is not supported here", self.name()));
        if valid.is_empty() { refusal } else { refusal.hint(suggest(self.name(), valid)) }
    }

    pub fn position(self) -> Position {
        Position(self.record().name.start.saturating_sub(1))
    }

    /// The place of `part` if it is a slice of the file, or else that of this element.
    pub fn position_of(self, part: &str) -> Position {
        self.xml.source.position_of(part).unwrap_or_else(|| self.position())
    }

    pub fn locate(self, refusal: Refusal) -> Refusal {
        self.xml.source.locate(refusal, self.position())
    }

    pub fn refuse(self, cause: impl Display) -> Refusal {
        self.locate(Refusal::new(cause))
    }

    /// A refusal that points at a part of this element's text or attributes.
    pub fn refuse_at(self, part: &str, cause: impl Display) -> Refusal {
        self.xml.source.refuse(self.position_of(part), cause)
    }
}
