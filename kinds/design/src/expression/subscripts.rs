//! Items and slices: `a[i]`, `a[i] = b` and `a[i:j:k]`.

use super::Evaluated;
use super::heap::Heap;
use super::value::{Shape, Value};

impl Heap<'_> {
    pub fn index(&mut self, whole: &Value, key: &Value) -> Evaluated {
        if whole.shape() == Some(Shape::Dict) {
            let at = self.find(whole, key)?.ok_or_else(|| absent(whole, key))?;
            return Ok(self.entries(whole)?[at].1.clone());
        }
        let (sequence, at) = (self.sequence(whole)?, self.offset(whole, key)?);
        self.nth(&sequence, at)?.ok_or_else(|| absent(whole, key))
    }

    pub fn store(&mut self, whole: &Value, key: Value, value: Value) -> Evaluated<()> {
        if whole.shape() == Some(Shape::Dict) {
            return self.insert(whole, key, value);
        }
        let at = self.offset(whole, &key)?;
        self.list_mut(whole)?[at] = value;
        Ok(())
    }

    /// The position that an index means. A negative one counts from the end.
    pub fn offset(&mut self, sequence: &Value, index: &Value) -> Evaluated<usize> {
        let length = self.length(sequence)? as i128;
        match index.integer()? {
            at if (-length..length).contains(&at) => Ok(at.rem_euclid(length) as usize),
            _ => Err(absent(sequence, index)),
        }
    }

    /// A string, list, tuple or range, as something whose items can be had in any order.
    pub fn sequence(&mut self, value: &Value) -> Evaluated {
        match (value.shape(), value.as_text()) {
            (Some(Shape::List | Shape::Tuple | Shape::Range), _) | (_, Some(_)) => {
                self.iterable(value)
            }
            _ => Err(format!("{value} is not a string, list, tuple or range")),
        }
    }

    pub fn slice(&mut self, whole: &Value, [start, stop, step]: [Value; 3]) -> Evaluated {
        let given = |bound: Value| match bound {
            Value::None => Ok(None),
            bound => bound.integer().map(Some),
        };
        let (sequence, length) = (self.sequence(whole)?, self.length(whole)? as i128);
        let step = given(step)?.unwrap_or(1);
        let (first, last) = match step {
            0 => return Err("a slice's step is 0".to_owned()),
            1.. => (0, length),
            _ => (length - 1, -1),
        };
        let inside = |at: i128| {
            (if at < 0 { at + length } else { at }).clamp(first.min(last), first.max(last))
        };
        let (mut at, stop) =
            (given(start)?.map_or(first, inside), given(stop)?.map_or(last, inside));
        let mut items = Vec::new();
        while (stop - at).signum() == step.signum() {
            self.reserve_items(1)?;
            items.extend(self.nth(&sequence, at as usize)?);
            at = at.saturating_add(step).clamp(-1, length);
        }
        match whole.shape() {
            Some(Shape::Range) => Err("make a list of a range to slice it".to_owned()),
            Some(shape) => self.collect(shape, items),
            None => self.text(&items.iter().filter_map(Value::as_text).collect::<String>()),
        }
    }
}

pub fn absent(whole: &Value, key: &Value) -> String {
    format!("{whole} has no item {key}")
}
