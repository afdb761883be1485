//! Puts the tree together from a parser's events, and holds it to the rules of a map.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::node::{Text, Value};
use super::{MOST_DEPTH, Node, Source};
use crate::Refusal;
use crate::refusal::Position;

/// The bytes that an allocation takes beyond its contents.
const ALLOCATION: usize = 32;

pub(super) struct Builder<'a> {
    source: &'a Arc<Source>,
    /// Finished nodes whose list or map is still open. A map's keys and values alternate.
    pending: Vec<Node>,
    open: Vec<Open>,
}

struct Open {
    position: Position,
    /// Where its children start in `pending`.
    first: usize,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, pending: Vec::new(), open: Vec::new() }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The node that was finished last.
    pub fn last(&self) -> Option<&Node> {
        self.pending.last()
    }

    pub fn push(&mut self, position: Position, value: Value) -> Result<(), Refusal> {
        if self.pending.len() == self.pending.capacity() {
            let more = self.pending.len().max(16);
            self.claim(position, more, size_of::<Node>())?;
            self.pending.reserve_exact(more);
        }
        self.pending.push(Node { source: self.source.clone(), position, value });
        Ok(())
    }

    pub fn push_scalar(
        &mut self,
        position: Position,
        text: &str,
        plain: bool,
    ) -> Result<(), Refusal> {
        let kept = Text::keep(self.source, text);
        if !matches!(kept, Text::Verbatim(_)) {
            self.claim(position, 1, 2 * ALLOCATION + text.len())?;
        }
        self.push(position, Value::Scalar { text: kept, plain })
    }

    fn claim(&self, position: Position, count: usize, size: usize) -> Result<(), Refusal> {
        self.source
            .budget
            .claim(count, size)
            .map_err(|refusal| self.source.locate(refusal, position))
    }

    /// Takes the innermost list or map off those that are open, and claims room for its children.
    fn close(&mut self) -> Result<Open, Refusal> {
        let open = self.open.pop().expect("a list or a map is open");
        let children = self.pending.len() - open.first;
        self.claim(open.position, 1, ALLOCATION + children * size_of::<Node>())?;
        Ok(open)
    }

    pub fn check_depth(&self, position: Position, more: usize) -> Result<(), Refusal> {
        if self.depth() + more > MOST_DEPTH {
            let cause = format!("lists and maps are nested deeper than the limit of {MOST_DEPTH}");
            return Err(self.source.refuse(position, cause));
        }
        Ok(())
    }

    pub fn open(&mut self, position: Position) -> Result<(), Refusal> {
        self.check_depth(position, 1)?;
        self.open.push(Open { position, first: self.pending.len() });
        Ok(())
    }

    pub fn close_list(&mut self) -> Result<(), Refusal> {
        let Open { position, first } = self.close()?;
        let items = self.pending.drain(first..).collect();
        self.push(position, Value::List(items))
    }

    pub fn close_map(&mut self) -> Result<(), Refusal> {
        let keys_may_repeat = self.is_cost_table();
        let Open { position, first } = self.close()?;
        let mut children = self.pending.drain(first..);
        let count = children.len() / 2;
        let mut next = || children.next().expect("keys and values alternate");
        let mut entries: Arc<[_]> = (0..count).map(|_| (next(), next())).collect();
        drop(children);
        if let Some((key, _)) = entries.iter().find(|(key, _)| key.scalar().is_none()) {
            return Err(key.expected("a name as the key"));
        }
        if !keys_may_repeat {
            check_unique(&entries)?;
        }
        if entries.iter().any(|(key, _)| is_merge(key)) {
            entries = merge(&entries)?;
            self.claim(position, entries.len(), size_of::<(Node, Node)>())?;
        }
        self.push(position, Value::Map(entries))
    }

    /// Whether the open map is pyDCOP's `constraints.NAME.values`, where the keys are costs.
    fn is_cost_table(&self) -> bool {
        let [_, constraints, _, values] = &self.open[..] else { return false };
        let key = |open: &Open| self.pending[..open.first].last().and_then(Node::scalar);
        key(constraints) == Some("constraints") && key(values) == Some("values")
    }

    pub fn finish(mut self) -> Node {
        self.pending.pop().unwrap_or_else(|| Node {
            source: self.source.clone(),
            position: Position(0),
            value: Value::Scalar { text: Text::Verbatim(0..0), plain: true },
        })
    }
}

fn check_unique(entries: &[(Node, Node)]) -> Result<(), Refusal> {
    let mut keys = entries.iter().map(|(key, _)| key);
    // Most maps are so small that hashing costs more than comparing every pair.
    let repeat = if entries.len() <= 8 {
        keys.clone().enumerate().find_map(|(index, key)| {
            Some((keys.clone().take(index).find(|first| first.scalar() == key.scalar())?, key))
        })
    } else {
        let mut seen = HashMap::with_capacity(entries.len());
        keys.find_map(|key| Some((seen.insert(key.scalar(), key)?, key)))
    };
    let Some((first, again)) = repeat else { return Ok(()) };
    Err(again.refuse(format!("duplicate key `{}`", again.scalar().unwrap_or_default())).hint(
        format!("it is first given on line {}", first.position.resolve(&first.source.text).0),
    ))
}

fn is_merge(key: &Node) -> bool {
    key.is_plain() && key.scalar() == Some("<<")
}

/// Expands `<<`. A map's own keys win, and then those of the earlier map.
fn merge(entries: &[(Node, Node)]) -> Result<Arc<[(Node, Node)]>, Refusal> {
    let mut seen: HashSet<_> = entries.iter().map(|(key, _)| key.scalar()).collect();
    let mut merged = Vec::new();
    for entry @ (key, value) in entries {
        if !is_merge(key) {
            merged.push(entry.clone());
            continue;
        }
        for map in value.one_or_more() {
            let new = map.entries()?.iter().filter(|(key, _)| seen.insert(key.scalar()));
            merged.extend(new.cloned());
        }
    }
    Ok(merged.into())
}
