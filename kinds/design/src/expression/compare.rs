//! Equality, order and membership, as Python has them.

use std::cmp::Ordering;

use super::Evaluated;
use super::heap::{Heap, Object, deeper};
use super::value::{Shape, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    /// Its right side is `None`, `True` or `False`.
    Is,
    IsNot,
}

impl Comparison {
    /// The comparison that XCSP calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "eq" => Self::Equal,
            "ne" => Self::Unequal,
            "lt" => Self::Less,
            "le" => Self::AtMost,
            "gt" => Self::Greater,
            "ge" => Self::AtLeast,
            _ => return None,
        })
    }

    pub(super) fn holds(self, left: &Value, right: &Value, heap: &mut Heap<'_>) -> Evaluated<bool> {
        let test = match self {
            Self::Equal | Self::Unequal => {
                return Ok(heap.equals(left, right, 0)? == (self == Self::Equal));
            }
            Self::In | Self::NotIn => return Ok(heap.contains(right, left)? == (self == Self::In)),
            Self::Is | Self::IsNot => {
                let is_number = matches!(left, Value::Number(_));
                return Ok((!is_number && heap.equals(left, right, 0)?) == (self == Self::Is));
            }
            Self::Less => Ordering::is_lt,
            Self::AtMost => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::AtLeast => Ordering::is_ge,
        };
        Ok(heap.order(left, right, 0)?.is_some_and(test))
    }
}

impl Heap<'_> {
    pub fn equals(&mut self, left: &Value, right: &Value, depth: usize) -> Evaluated<bool> {
        if let (Some(a), Some(b)) = (left.as_number(), right.as_number()) {
            return Ok(a.compare(b) == Some(Ordering::Equal));
        }
        self.spend_on_text(left)?;
        let (&Value::Object(shape, a), &Value::Object(other, b)) = (left, right) else {
            return Ok(match (left.as_text(), right.as_text()) {
                (Some(a), Some(b)) => a == b,
                _ => left.key() == right.key(),
            });
        };
        match (shape, other) {
            _ if a == b => Ok(true),
            (Shape::View, _) | (_, Shape::View) => {
                Err("make a list or a set of a dict's view to compare it".to_owned())
            }
            _ if shape != other || shape == Shape::Iterator => Ok(false),
            _ if self.length(left)? != self.length(right)? => Ok(false),
            (Shape::Set | Shape::Dict, _) => self.is_within(left, right, depth),
            _ => Ok(self.first_difference(left, right, depth)?.is_none()),
        }
    }

    /// The order of two values. NaN has none, and nor have two sets of which neither holds the other.
    pub fn order(
        &mut self,
        left: &Value,
        right: &Value,
        depth: usize,
    ) -> Evaluated<Option<Ordering>> {
        if let (Some(a), Some(b)) = (left.as_number(), right.as_number()) {
            return Ok(a.compare(b));
        }
        self.spend_on_text(left)?;
        if let (Some(a), Some(b)) = (left.as_text(), right.as_text()) {
            return Ok(Some(a.cmp(b)));
        } else if let (Value::Date(a), Value::Date(b)) = (left, right) {
            return Ok(Some(a.cmp(b)));
        }
        match left.shape().filter(|_| left.shape() == right.shape()) {
            Some(Shape::List | Shape::Tuple) => match self.first_difference(left, right, depth)? {
                Some((a, b)) => self.order(&a, &b, deeper(depth)?),
                None => Ok(Some(self.length(left)?.cmp(&self.length(right)?))),
            },
            Some(Shape::Set) => {
                let order = self.length(left)?.cmp(&self.length(right)?);
                let (small, large) = if order.is_le() { (left, right) } else { (right, left) };
                Ok(self.is_within(small, large, depth)?.then_some(order))
            }
            _ => Err(format!("{left} and {right} have no order")),
        }
    }

    /// The first items of two sequences that differ, before either ends.
    fn first_difference(
        &mut self,
        left: &Value,
        right: &Value,
        depth: usize,
    ) -> Evaluated<Option<(Value, Value)>> {
        let mut turn = 0;
        while let (Some(a), Some(b)) = (self.nth(left, turn)?, self.nth(right, turn)?) {
            if !self.equals(&a, &b, deeper(depth)?)? {
                return Ok(Some((a, b)));
            }
            turn += 1;
        }
        Ok(None)
    }

    /// Whether each entry of one set or dict is in another.
    fn is_within(&mut self, part: &Value, whole: &Value, depth: usize) -> Evaluated<bool> {
        for at in 0..self.length(part)? {
            let (key, value) = self.entries(part)?[at].clone();
            let Some(found) = self.find(whole, &key)? else { return Ok(false) };
            let other = self.entries(whole)?[found].1.clone();
            if !self.equals(&value, &other, deeper(depth)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn contains(&mut self, whole: &Value, part: &Value) -> Evaluated<bool> {
        if let Some(text) = whole.as_text() {
            self.spend_on_text(whole)?;
            return Ok(text.contains(part.text()?));
        }
        match (self.object(whole), part.as_number().and_then(|number| number.whole())) {
            (Some(Object::Entries(_)), _) => Ok(self.find(whole, part)?.is_some()),
            (Some(&Object::Range { start, step, length }), Some(integer)) => {
                let offset =
                    integer.checked_sub(start).filter(|by| by.checked_rem(step) == Some(0));
                Ok(offset.is_some_and(|by| (0..length as i128).contains(&(by / step))))
            }
            (Some(_), _) => Ok(self.position(whole, part)?.is_some()),
            (None, _) => Err(format!("{whole} is not a list or other collection")),
        }
    }

    /// Where a collection first has an item that equals `wanted`.
    pub fn position(&mut self, collection: &Value, wanted: &Value) -> Evaluated<Option<usize>> {
        let mut turn = 0;
        while let Some(item) = self.nth(collection, turn)? {
            if self.equals(&item, wanted, 0)? {
                return Ok(Some(turn));
            }
            turn += 1;
        }
        Ok(None)
    }

    /// Items in the order of their keys. Those with equal keys keep their order.
    ///
    /// The standard library's sort cannot stop at a comparison that fails, so this one inserts.
    pub fn sort(&mut self, ranked: Vec<(Value, Value)>, descending: bool) -> Evaluated<Vec<Value>> {
        let before = if descending { Ordering::Greater } else { Ordering::Less };
        let mut sorted: Vec<(Value, Value)> = Vec::with_capacity(ranked.len());
        for (key, item) in ranked {
            let (mut low, mut high) = (0, sorted.len());
            while low < high {
                let middle = low.midpoint(high);
                match self.order(&key, &sorted[middle].0, 0)? {
                    Some(order) if order == before => high = middle,
                    Some(_) => low = middle + 1,
                    None => return Err(format!("{key} and {} have no order", sorted[middle].0)),
                }
            }
            self.spend(8 + (sorted.len() - low) as u64 / 8)?;
            sorted.insert(low, (key, item));
        }
        Ok(sorted.into_iter().map(|(_, item)| item).collect())
    }
}
