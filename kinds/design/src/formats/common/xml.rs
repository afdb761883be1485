//! An XML file as a tree of elements that know their place.
//!
//! A document type is passed over. Entities are never expanded or fetched.

use std::fmt::Display;

use foldhash::HashMap;
use roxmltree::{Document, Error, Node, ParsingOptions};
use sepset_api::{Budget, MOST_DEPTH, Position, Refusal, Source, composed, suggest};

/// The most attributes of one element. The parser compares each with every other.
const MOST_ATTRIBUTES: usize = 64;

/// The bytes that the parser takes for an element, a text or an attribute.
const NODE_BYTES: usize = 96;

pub struct Xml<'a> {
    source: &'a Source,
    /// The byte at which the parser started.
    start: usize,
    document: Document<'a>,
    /// Texts that the parser does not give whole or in NFC, by where their element or attribute is.
    rewritten: HashMap<usize, String>,
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    xml: &'a Xml<'a>,
    node: Node<'a, 'a>,
}

/// The name of a file's first element, if the file is XML. It need not be valid.
pub fn root_name(source: &Source) -> Option<&str> {
    let mut rest = source.is_xml().then_some(source.text.as_str())?;
    while let Some((_, tag)) = rest.split_once('<') {
        if tag.starts_with(char::is_alphabetic) {
            return tag.split(|c: char| c.is_whitespace() || matches!(c, '>' | '/')).next();
        }
        rest =
            if tag.starts_with("!--") { tag.split_once("-->").unwrap_or_default().1 } else { tag };
    }
    Some("")
}

impl<'a> Xml<'a> {
    pub fn parse(source: &'a Source, memory: &Budget) -> Result<Self, Refusal> {
        check_limits(source, memory)?;
        let text = source.text.trim_ascii_start();
        let start = source.text.len() - text.len();
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, options).map_err(|error| {
            let cause = format!("not valid XML: {error}");
            source.refuse(Position((start + offset(text, &error)) as u32), cause).with_source(error)
        })?;
        let mut xml = Self { source, start, document, rewritten: HashMap::default() };
        xml.rewritten = xml.walk()?;
        Ok(xml)
    }

    /// Checks the depth of every element, and gives the texts that have to be rewritten.
    fn walk(&self) -> Result<HashMap<usize, String>, Refusal> {
        // A reference may spell an accent apart from its letter.
        let has_references = self.source.text.contains("&#");
        let (mut rewritten, mut open) = (HashMap::default(), Vec::new());
        for node in self.document.descendants().filter(Node::is_element) {
            open.truncate(open.partition_point(|&end| end > node.range().start));
            open.push(node.range().end);
            if open.len() > MOST_DEPTH {
                let cause = format!("elements are nested deeper than the limit of {MOST_DEPTH}");
                return Err(Element { xml: self, node }.refuse(cause));
            }
            if has_references || texts(node).filter(|text| !is_blank(text)).nth(1).is_some() {
                let whole: String = texts(node).collect();
                rewritten.insert(node.range().start, composed(&whole).into_owned());
            }
            if has_references {
                let values =
                    node.attributes().map(|a| (a.range().start, composed(a.value()).into()));
                rewritten.extend(values);
            }
        }
        Ok(rewritten)
    }

    pub fn root(&'a self) -> Element<'a> {
        Element { xml: self, node: self.document.root_element() }
    }
}

/// The pieces of an element's own text, between which its children and comments stand.
fn texts<'a>(element: Node<'a, '_>) -> impl Iterator<Item = &'a str> {
    element.children().filter(Node::is_text).filter_map(|piece| piece.text())
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii_start().is_empty()
}

/// Refuses what would take the parser too much time or memory.
fn check_limits(source: &Source, memory: &Budget) -> Result<(), Refusal> {
    let count = |text: &str, mark| text.bytes().filter(|&byte| byte == mark).count();
    let mut nodes = 0;
    for tag in source.text.split('<') {
        let refuse = |cause| source.refuse(source.position_of(tag).unwrap_or(Position(0)), cause);
        let equals = count(tag, b'=');
        if tag.starts_with("!ENTITY") {
            return Err(refuse("entities are not supported: write the text out".to_owned()));
        } else if equals > MOST_ATTRIBUTES && attributes(tag) > MOST_ATTRIBUTES {
            return Err(refuse(format!("more than the limit of {MOST_ATTRIBUTES} attributes")));
        }
        nodes += 2 + equals;
    }
    // Text that has escapes or comments in it is copied.
    let bytes = nodes * NODE_BYTES + source.text.len();
    memory.claim(1, bytes).map_err(|refusal| refusal.within(&source.name))
}

/// How many values in quotes stand in the tag that a text starts with.
fn attributes(mut tag: &str) -> usize {
    let mut count = 0;
    while let Some(at) = tag.find(['"', '\'', '>'])
        && let (quote @ ("\"" | "'"), value) = tag[at..].split_at(1)
        && let Some((_, rest)) = value.split_once(quote)
    {
        (count, tag) = (count + 1, rest);
    }
    count
}

/// The byte that an error is about.
fn offset(text: &str, error: &Error) -> usize {
    if matches!(error, Error::UnclosedRootNode | Error::UnexpectedEndOfStream) {
        return text.trim_end().len();
    }
    let (row, column) = (error.pos().row as usize - 1, error.pos().col as usize - 1);
    let line: usize = text.split_inclusive('\n').take(row).map(str::len).sum();
    line + text[line..].chars().take(column).map(char::len_utf8).sum::<usize>()
}

impl<'a> Element<'a> {
    pub fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    /// Its own text, without that of its children.
    pub fn text(self) -> &'a str {
        let rewritten = self.xml.rewritten.get(&self.node.range().start).map(String::as_str);
        let whole = rewritten.or_else(|| texts(self.node).find(|text| !is_blank(text)));
        whole.unwrap_or_default().trim_ascii()
    }

    pub fn attribute(self, key: &str) -> Option<&'a str> {
        let attribute = self.node.attributes().find(|attribute| attribute.name() == key)?;
        let rewritten = self.xml.rewritten.get(&attribute.range().start);
        Some(rewritten.map_or(attribute.value(), String::as_str).trim_ascii())
    }

    pub fn require(self, key: &str) -> Result<&'a str, Refusal> {
        let missing = || self.refuse(format!("<{}> has no attribute `{key}`", self.name()));
        self.attribute(key).ok_or_else(missing)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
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
        Position((self.xml.start + self.node.range().start) as u32)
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
        self.locate_at(part, Refusal::new(cause))
    }

    pub fn locate_at(self, part: &str, refusal: Refusal) -> Refusal {
        self.xml.source.locate(refusal, self.position_of(part))
    }
}
