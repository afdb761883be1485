//! A value in a document, with its place.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::Source;
use crate::refusal::Position;
use crate::{Refusal, composed};

/// A scalar, list or map. Clones share their contents.
#[derive(Clone)]
pub struct Node {
    pub(super) source: Arc<Source>,
    pub(super) position: Position,
    pub(super) value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    /// A `plain` scalar was typed without quotes, so it may mean null, a boolean or a number.
    Scalar {
        text: Text,
        plain: bool,
    },
    List(Arc<[Node]>),
    /// Every key is a scalar.
    Map(Arc<[(Node, Node)]>),
}

#[derive(Clone)]
pub(super) enum Text {
    /// Bytes of the source, which most scalars are.
    Verbatim(Range<u32>),
    /// A thin pointer, as a wide one beside the next would make every node larger.
    Decoded(Arc<String>),
    /// Text that was not in NFC: in that form, and as it was written.
    Composed(Arc<(String, Text)>),
}

impl Text {
    pub fn keep(source: &Source, text: &str) -> Self {
        let written = match source.position_of(text) {
            Some(Position(start)) => Self::Verbatim(start..start + text.len() as u32),
            None => Self::Decoded(Arc::new(text.into())),
        };
        match composed(text) {
            Cow::Borrowed(_) => written,
            Cow::Owned(text) => Self::Composed(Arc::new((text, written))),
        }
    }
}

impl Node {
    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(name, _)| name.scalar() == Some(key)).map(|(_, value)| value)
    }

    /// The value of `key`, or else this node: the best place for a refusal about `key`.
    pub fn at(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(self)
    }

    /// The value of a key that must be there.
    pub fn require(&self, key: &str) -> Result<&Node, Refusal> {
        self.entries()?;
        self.get(key).ok_or_else(|| self.refuse(format!("the key `{key}` is missing")))
    }

    /// The items of a list. An empty value has none.
    pub fn items(&self) -> Result<&[Node], Refusal> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a list")),
        }
    }

    /// The items of a list, or else this node alone. An empty value has none.
    pub fn one_or_more(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ if self.scalar() == Some("") => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The keys and values of a map, in the order written. An empty value has none.
    pub fn entries(&self) -> Result<&[(Node, Node)], Refusal> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a map of keys and values")),
        }
    }

    /// Refuses anything but a map whose keys are all among `valid`.
    pub fn check_keys(&self, valid: &[&str]) -> Result<(), Refusal> {
        for (key, _) in self.entries()? {
            let name = key.text()?;
            if !valid.contains(&name) {
                return Err(key.locate(Refusal::unknown_key(name, valid)));
            }
        }
        Ok(())
    }

    /// A scalar as it was typed, but in Unicode's NFC. For a path, see [`Self::as_written`].
    pub fn text(&self) -> Result<&str, Refusal> {
        self.scalar()
            .filter(|text| !(text.is_empty() && self.is_plain()))
            .ok_or_else(|| self.expected("a name or other single value"))
    }

    /// A copy whose text is not normalised, for paths: a file system may tell the forms apart.
    #[must_use]
    pub fn as_written(&self) -> Node {
        self.holding(match &self.value {
            Value::Scalar { text: Text::Composed(forms), plain } => {
                Value::Scalar { text: forms.1.clone(), plain: *plain }
            }
            Value::Scalar { .. } => self.value.clone(),
            Value::List(items) => Value::List(items.iter().map(Self::as_written).collect()),
            Value::Map(entries) => Value::Map(
                entries.iter().map(|(key, value)| (key.as_written(), value.as_written())).collect(),
            ),
        })
    }

    /// The file that this scalar names. A relative path starts beside the file that holds it.
    pub fn path(&self) -> Result<PathBuf, Refusal> {
        Ok(self.source.folder.join(self.as_written().text()?))
    }

    /// Reads this node as a `T`. A refusal points at the node at fault.
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Refusal> {
        T::deserialize(self).map_err(|refusal| self.locate(refusal))
    }

    /// The number under `key`, which must lie in `range`, or `default` if the key is absent.
    pub fn bounded<'a, T: Deserialize<'a> + PartialOrd + Display>(
        &'a self,
        key: &str,
        default: T,
        range: RangeInclusive<T>,
    ) -> Result<T, Refusal> {
        let Some(node) = self.get(key) else { return Ok(default) };
        let number = node.read().map_err(|refusal| refusal.about(format_args!("`{key}`")))?;
        if !range.contains(&number) {
            let (least, most) = range.into_inner();
            return Err(
                node.refuse(format_args!("`{key}` is from {least} to {most}, not {number}"))
            );
        }
        Ok(number)
    }

    /// A refusal that points here.
    pub fn refuse(&self, cause: impl Display) -> Refusal {
        self.locate(Refusal::new(cause))
    }

    /// Makes a refusal point here, unless it has a place already.
    pub fn locate(&self, refusal: Refusal) -> Refusal {
        match self.source.is_option {
            true => refusal.within(self.file()),
            false => refusal.located_lazily(&self.source, self.position),
        }
    }

    /// As [`Self::locate`], at a byte of this scalar's text.
    pub fn locate_inside(&self, offset: usize, refusal: Refusal) -> Refusal {
        if let Value::Scalar { text: Text::Composed(_), .. } = self.value {
            return self.locate(refusal);
        }
        // Quotes, indentation and folding come between them, but the characters keep their order.
        let (file, text) = (&self.source.text, self.scalar().unwrap_or_default());
        let start = file.floor_char_boundary(self.position.0 as usize);
        let mut written = file[start..].char_indices();
        let wanted = text.char_indices().take_while(|&(at, _)| at <= offset).map(|(_, c)| c);
        let found = wanted.filter(|c| !c.is_whitespace()).map(|c| written.find(|&(_, w)| w == c));
        match found.last().flatten() {
            Some((at, _)) => self.source.locate(refusal, Position((start + at) as u32)),
            None => self.locate(refusal),
        }
    }

    /// The name of the file that holds this node.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// Whether this is empty, `~` or `null`.
    pub fn is_null(&self) -> bool {
        self.is_plain() && matches!(self.scalar(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether this is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Whether this is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// Whether this is a scalar that was typed without quotes.
    pub fn is_plain(&self) -> bool {
        matches!(self.value, Value::Scalar { plain: true, .. })
    }

    pub(super) fn scalar(&self) -> Option<&str> {
        let Value::Scalar { text, .. } = &self.value else { return None };
        Some(match text {
            Text::Verbatim(bytes) => &self.source.text[bytes.start as usize..bytes.end as usize],
            Text::Decoded(text) => text,
            Text::Composed(forms) => &forms.0,
        })
    }

    /// A refusal that says `what` should stand here, and what does.
    pub fn expected(&self, what: impl Display) -> Refusal {
        let found = match self.scalar() {
            Some("") => "nothing".to_owned(),
            Some(text) => format!("`{text:.60}`"),
            None if self.is_list() => "a list".to_owned(),
            None => "a map".to_owned(),
        };
        self.refuse(format!("expected {what}, found {found}"))
    }

    /// Another value in the same place.
    fn holding(&self, value: Value) -> Node {
        Node { source: self.source.clone(), position: self.position, value }
    }

    /// A copy with `new` at `path`. Keys that have to be made take their place from `new`.
    pub(super) fn with(&self, path: &[&str], new: Node) -> Result<Node, Refusal> {
        let Some((&step, rest)) = path.split_first() else { return Ok(new) };
        if let Value::List(items) = &self.value {
            let Some(index) = step.parse().ok().filter(|&index: &usize| index < items.len()) else {
                let cause = format!("`{step}` is not an index into a list of {}", items.len());
                return Err(new.refuse(cause).hint("items count from 0"));
            };
            let mut items = items.to_vec();
            items[index] = items[index].with(rest, new)?;
            return Ok(self.holding(Value::List(items.into())));
        }
        let no_map = |_| new.refuse(format!("a single value cannot hold the key `{step}`"));
        let mut entries = self.entries().map_err(no_map)?.to_vec();
        match entries.iter_mut().find(|(key, _)| key.scalar() == Some(step)) {
            Some((_, value)) => *value = value.with(rest, new)?,
            None => {
                let text = Text::keep(&new.source, step);
                let key = new.holding(Value::Scalar { text, plain: true });
                entries.push((key, new.holding(Value::Map([].into())).with(rest, new)?));
            }
        }
        Ok(self.holding(Value::Map(entries.into())))
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Node> {
        let removed = self.get(key)?.clone();
        let kept = self.entries().ok()?.iter().filter(|(name, _)| name.scalar() != Some(key));
        self.value = Value::Map(kept.cloned().collect());
        Some(removed)
    }
}

/// Nodes that stand for parts of a file in another format, so that one reader checks them all.
impl Node {
    /// A scalar that stands at `position`, and is taken to be in quotes.
    pub fn new_scalar(source: &Arc<Source>, position: Position, text: &str) -> Self {
        let value = Value::Scalar { text: Text::keep(source, text), plain: false };
        Self { source: source.clone(), position, value }
    }

    /// A list in the place of this node.
    pub fn new_list(&self, items: impl IntoIterator<Item = Node>) -> Self {
        self.holding(Value::List(items.into_iter().collect()))
    }

    /// A map in the place of this node.
    pub fn new_map<'a>(&self, entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        let entry = |(key, value): (&str, Node)| {
            (Self::new_scalar(&value.source, value.position, key), value)
        };
        self.holding(Value::Map(entries.into_iter().map(entry).collect()))
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Scalar { .. } => write!(f, "{:?}", self.scalar().unwrap_or_default()),
            Value::List(items) => f.debug_list().entries(items.iter()).finish(),
            Value::Map(entries) => {
                f.debug_map().entries(entries.iter().map(|(key, value)| (key, value))).finish()
            }
        }
    }
}
