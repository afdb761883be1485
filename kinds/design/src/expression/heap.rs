//! The collections of a run, and the count of its steps and memory.
//!
//! Values refer to collections by position, so two names can share a list, a list can hold itself,
//! and all are freed together when the run ends.

use std::rc::Rc;

use indexmap::IndexMap;

use super::value::{Key, Shape, Value};
use super::{Evaluated, MOST_DEPTH, Work};

/// The most steps of one run, so that a runaway loop is refused within a moment.
const MOST_STEPS_OF_A_RUN: u64 = 1 << 25;

/// The bytes of an item of a list that has room to grow, and of an entry of a set or dict.
const ITEM: usize = 2 * size_of::<Value>();
const ENTRY: usize = 4 * ITEM;

/// Each key as it was written, and its value, which in a set is `None`.
pub type Entries = IndexMap<Key, (Value, Value), foldhash::fast::RandomState>;

#[derive(Clone)]
pub enum Object {
    /// Of a list or a tuple.
    Items(Vec<Value>),
    /// Of a set or a dict.
    Entries(Entries),
    Range {
        start: i128,
        step: i128,
        length: usize,
    },
    /// A part of each entry of a dict.
    View(Part, Value),
    /// `depth` counts the iterators inside it.
    Iterator {
        walk: Walk,
        position: usize,
        depth: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Keys,
    Values,
    Items,
}

/// What an iterator gives. Like Python's, it sees changes to the lists that it walks.
#[derive(Clone)]
pub enum Walk {
    Forwards(Value),
    /// From this length down.
    Backwards(Value, usize),
    /// With numbers from this one up.
    Numbered(Value, i128),
    Zipped(Rc<[Value]>),
}

pub struct Heap<'w> {
    objects: Vec<Object>,
    /// How many of the objects are the program's constants, which outlive a run.
    constants: usize,
    /// Whether the constants have yet to be built, or a run has changed one.
    pub is_stale: bool,
    /// Whether the run has a [`Value::State`], which may equal a key that has another hash.
    pub has_states: bool,
    work: &'w mut Work,
    steps: u64,
    bytes: u64,
    most_bytes: u64,
}

impl<'w> Heap<'w> {
    pub fn new(work: &'w mut Work, most_bytes: u64) -> Self {
        let (objects, constants, steps, bytes) = Default::default();
        Self {
            objects,
            constants,
            is_stale: true,
            has_states: false,
            work,
            steps,
            bytes,
            most_bytes,
        }
    }

    /// Frees what the last run made, and the constants too if they are stale.
    pub fn reset(&mut self) {
        self.objects.truncate(if self.is_stale { 0 } else { self.constants });
        (self.steps, self.bytes) = (0, 0);
    }

    /// Keeps the objects so far for later runs.
    pub fn keep_as_constants(&mut self) {
        (self.constants, self.is_stale, self.steps) = (self.objects.len(), false, 0);
    }

    pub fn spend(&mut self, steps: u64) -> Evaluated<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MOST_STEPS_OF_A_RUN {
            let most = MOST_STEPS_OF_A_RUN as f64;
            return Err(format!("one cell takes more than the limit of {most:.2e} steps"));
        }
        self.work.spend(steps)
    }

    /// Counts the memory and the time that it takes to make `count` things of `size` bytes.
    pub fn reserve(&mut self, count: usize, size: usize) -> Evaluated<()> {
        let bytes = count.saturating_mul(size) as u64;
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.most_bytes {
            return Err("its lists and strings need more memory than --memory leaves".to_owned());
        }
        self.spend(bytes / size_of::<Value>() as u64)
    }

    pub fn reserve_items(&mut self, count: usize) -> Evaluated<()> {
        self.reserve(count, ITEM)
    }

    pub fn add(&mut self, shape: Shape, object: Object) -> Evaluated {
        self.reserve(2, size_of::<Object>())?;
        self.objects.push(object);
        Ok(Value::Object(shape, self.objects.len() - 1))
    }

    /// A string, counted as made.
    pub fn text(&mut self, text: &str) -> Evaluated {
        self.reserve(1, ITEM + text.len())?;
        Ok(Value::Text(text.into()))
    }

    /// A list, tuple, set, dict or iterator of these items. A dict's keys and values alternate.
    pub fn collect(&mut self, shape: Shape, items: Vec<Value>) -> Evaluated {
        match shape {
            Shape::Set | Shape::Dict => {
                let collection = self.add(shape, Object::Entries(Entries::default()))?;
                let mut items = items.into_iter();
                while let Some(key) = items.next() {
                    let value = if shape == Shape::Dict { items.next() } else { None };
                    self.insert(&collection, key, value.unwrap_or(Value::None))?;
                }
                Ok(collection)
            }
            Shape::Iterator => {
                let items = self.collect(Shape::Tuple, items)?;
                self.iterator(Walk::Forwards(items))
            }
            _ => {
                self.reserve_items(items.len())?;
                self.add(shape, Object::Items(items))
            }
        }
    }

    pub fn iterator(&mut self, walk: Walk) -> Evaluated {
        let walked = match &walk {
            Walk::Forwards(one) | Walk::Backwards(one, _) | Walk::Numbered(one, _) => {
                std::slice::from_ref(one)
            }
            Walk::Zipped(all) => all,
        };
        let depth_of = |value| match self.object(value) {
            Some(Object::Iterator { depth, .. }) => *depth,
            _ => 0,
        };
        let depth = deeper(walked.iter().map(depth_of).max().unwrap_or(0))?;
        self.add(Shape::Iterator, Object::Iterator { walk, position: 0, depth })
    }

    pub fn object(&self, value: &Value) -> Option<&Object> {
        if let Value::Object(_, at) = value { Some(&self.objects[*at]) } else { None }
    }

    pub fn object_mut(&mut self, value: &Value) -> Option<&mut Object> {
        let Value::Object(_, at) = *value else { return None };
        self.is_stale |= at < self.constants;
        Some(&mut self.objects[at])
    }

    /// The items of a list, to change them.
    pub fn list_mut(&mut self, list: &Value) -> Evaluated<&mut Vec<Value>> {
        match (list.shape(), self.object_mut(list)) {
            (Some(Shape::List), Some(Object::Items(items))) => Ok(items),
            _ => Err(format!("{list} is not a list")),
        }
    }

    pub fn entries(&self, collection: &Value) -> Evaluated<&Entries> {
        match self.object(collection) {
            Some(Object::Entries(entries)) => Ok(entries),
            _ => Err(format!("{collection} is not a set or a dict")),
        }
    }

    pub fn entries_mut(&mut self, collection: &Value) -> Evaluated<&mut Entries> {
        match self.object_mut(collection) {
            Some(Object::Entries(entries)) => Ok(entries),
            _ => Err(format!("{collection} is not a set or a dict")),
        }
    }

    /// Sets an entry of a set or dict. Of two equal keys the first stays, with the later value.
    pub fn insert(&mut self, collection: &Value, key: Value, value: Value) -> Evaluated<()> {
        let hashed = self.key(&key, 0)?;
        self.reserve(1, ENTRY)?;
        self.entries_mut(collection)?.entry(hashed).or_insert((key, Value::None)).1 = value;
        Ok(())
    }

    /// The position of a key among the entries of a set or dict.
    pub fn find(&mut self, collection: &Value, key: &Value) -> Evaluated<Option<usize>> {
        let hashed = self.key(key, 0)?;
        match self.entries(collection)?.get_index_of(&hashed) {
            None if self.has_states => self.position(collection, key),
            found => Ok(found),
        }
    }

    fn key(&mut self, value: &Value, depth: usize) -> Evaluated<Key> {
        self.spend_on_text(value)?;
        if value.shape() != Some(Shape::Tuple) {
            return value.key().ok_or_else(|| format!("{value} cannot be in a set, or be a key"));
        }
        let keys = self.items(value)?.into_iter().map(|item| self.key(&item, deeper(depth)?));
        keys.collect::<Evaluated<_>>().map(Key::Tuple)
    }

    /// Counts the time that it takes to read a value, if it is a string.
    pub fn spend_on_text(&mut self, value: &Value) -> Evaluated<()> {
        self.spend(1 + value.as_text().map_or(0, str::len) as u64 / 8)
    }

    pub fn length(&mut self, value: &Value) -> Evaluated<usize> {
        self.spend_on_text(value)?;
        match (self.object(value), value.as_text()) {
            (Some(Object::Items(items)), _) => Ok(items.len()),
            (Some(Object::Entries(entries)), _) => Ok(entries.len()),
            (Some(Object::Range { length, .. }), _) => Ok(*length),
            (Some(Object::View(_, dict)), _) => Ok(self.entries(dict)?.len()),
            (_, Some(text)) => Ok(text.chars().count()),
            _ => Err(format!("{value} has no length")),
        }
    }

    pub fn is_true(&mut self, value: &Value) -> Evaluated<bool> {
        Ok(match value {
            Value::None => false,
            Value::Bool(truth) => *truth,
            Value::Number(_) | Value::State(_) => value.number()?.float() != 0.0,
            Value::Text(text) => !text.is_empty(),
            Value::Date(_) | Value::Object(Shape::Iterator, _) => true,
            Value::Object(..) => self.length(value)? > 0,
        })
    }

    /// What [`Self::nth`] can walk in place of this value.
    pub fn iterable(&mut self, value: &Value) -> Evaluated {
        let items = match (value.shape(), value.as_text()) {
            (_, Some(text)) => text
                .chars()
                .map(|c| self.text(c.encode_utf8(&mut [0; 4])))
                .collect::<Result<_, _>>()?,
            // Python leaves a set's order open, but gives small integers in ascending order.
            (Some(Shape::Set), _) => {
                let mut members: Vec<_> =
                    self.entries(value)?.values().map(|e| e.0.clone()).collect();
                members.sort_by_key(|member| member.as_number().and_then(|number| number.whole()));
                members
            }
            (Some(_), _) => return Ok(value.clone()),
            (None, None) => return Err(format!("{value} is not a list or other collection")),
        };
        self.collect(Shape::Tuple, items)
    }

    /// The item that a loop sees in its turn `turn`. An iterator keeps its own count.
    pub fn nth(&mut self, iterable: &Value, turn: usize) -> Evaluated<Option<Value>> {
        self.spend(1)?;
        let Value::Object(_, at) = *iterable else { unreachable!("it was made iterable") };
        Ok(match &mut self.objects[at] {
            Object::Items(items) => items.get(turn).cloned(),
            Object::Entries(entries) => entries.get_index(turn).map(|(_, (key, _))| key.clone()),
            Object::Range { start, step, length } => {
                (turn < *length).then(|| (*start + *step * turn as i128).into())
            }
            Object::View(part, dict) => {
                let (part, dict) = (*part, dict.clone());
                match (part, self.entries(&dict)?.get_index(turn).map(|(_, entry)| entry.clone())) {
                    (_, None) => None,
                    (Part::Keys, Some((one, _))) | (Part::Values, Some((_, one))) => Some(one),
                    (Part::Items, Some(pair)) => Some(self.pair(pair)?),
                }
            }
            Object::Iterator { walk, position, .. } => {
                let (walk, turn) = (walk.clone(), *position);
                *position += 1;
                self.advance(&walk, turn)?
            }
        })
    }

    fn advance(&mut self, walk: &Walk, turn: usize) -> Evaluated<Option<Value>> {
        match walk {
            Walk::Forwards(items) => self.nth(items, turn),
            Walk::Backwards(_, length) if turn >= *length => Ok(None),
            Walk::Backwards(items, length) => self.nth(items, length - 1 - turn),
            Walk::Numbered(items, start) => {
                let number = start.saturating_add(turn as i128).into();
                self.nth(items, turn)?.map(|item| self.pair((number, item))).transpose()
            }
            Walk::Zipped(all) => {
                let row = all.iter().map(|items| self.nth(items, turn));
                let row = row.collect::<Evaluated<Option<Vec<_>>>>()?.filter(|row| !row.is_empty());
                row.map(|row| self.collect(Shape::Tuple, row)).transpose()
            }
        }
    }

    pub fn pair(&mut self, (first, second): (Value, Value)) -> Evaluated {
        self.collect(Shape::Tuple, vec![first, second])
    }

    /// All that a loop over this value would see.
    pub fn items(&mut self, value: &Value) -> Evaluated<Vec<Value>> {
        let (iterable, mut items) = (self.iterable(value)?, Vec::new());
        while let Some(item) = self.nth(&iterable, items.len())? {
            self.reserve_items(1)?;
            items.push(item);
        }
        Ok(items)
    }
}

/// The depth inside one more collection.
pub fn deeper(depth: usize) -> Evaluated<usize> {
    if depth == MOST_DEPTH {
        return Err(format!("collections are nested deeper than the limit of {MOST_DEPTH}"));
    }
    Ok(depth + 1)
}
