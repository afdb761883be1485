//! The methods of lists, dicts, sets and strings.

use super::Evaluated;
use super::compare::Comparison;
use super::functions::{Arguments, Function, sorted, update_dict};
use super::heap::{Heap, Object, Part};
use super::operators::Binary;
use super::subscripts::absent;
use super::value::{Shape, Value};

pub static METHODS: [Function; 34] = [
    Function::new("add", 1..=1, add),
    Function::new("append", 1..=1, |heap, given| insert(heap, &given[0], i128::MAX, &given[1])),
    Function::new("copy", 0..=0, copy),
    Function::new("count", 1..=1, count),
    Function::new("difference", 1..=1, |heap, given| combine(heap, &given, Binary::Subtract)),
    Function::new("discard", 1..=1, discard),
    Function::new("endswith", 1..=1, |heap, given| test(heap, &given, |a, b| a.ends_with(b))),
    Function::new("extend", 1..=1, extend),
    Function::new("find", 1..=1, |heap, given| Ok(find(heap, &given)?.unwrap_or(-1).into())),
    Function::new("get", 1..=2, get),
    Function::new("index", 1..=1, index),
    Function::new("insert", 2..=2, |heap, given| {
        insert(heap, &given[0], given[1].integer()?, &given[2])
    }),
    Function::new("intersection", 1..=1, |heap, given| combine(heap, &given, Binary::And)),
    Function::new("isdisjoint", 1..=1, |heap, given| {
        let common = combine(heap, &given, Binary::And)?;
        Ok((!heap.is_true(&common)?).into())
    }),
    Function::new("issubset", 1..=1, |heap, given| relate(heap, &given, Comparison::AtMost)),
    Function::new("issuperset", 1..=1, |heap, given| relate(heap, &given, Comparison::AtLeast)),
    Function::new("items", 0..=0, |heap, given| view(heap, &given[0], Part::Items)),
    Function::new("join", 1..=1, join),
    Function::new("keys", 0..=0, |heap, given| view(heap, &given[0], Part::Keys)),
    Function::new("lower", 0..=0, |heap, given| heap.text(&given[0].text()?.to_lowercase())),
    Function::new("pop", 0..=2, pop),
    Function::new("remove", 1..=1, remove),
    Function::new("replace", 2..=2, replace),
    Function::new("reverse", 0..=0, reverse),
    Function::new("setdefault", 1..=2, setdefault),
    Function::new("sort", 0..=0, sort).taking(&["key", "reverse"]),
    Function::new("split", 0..=1, split),
    Function::new("startswith", 1..=1, |heap, given| test(heap, &given, |a, b| a.starts_with(b))),
    Function::new("strip", 0..=1, strip),
    Function::new("symmetric_difference", 1..=1, |heap, given| combine(heap, &given, Binary::Xor)),
    Function::new("union", 1..=1, |heap, given| combine(heap, &given, Binary::Or)),
    Function::new("update", 1..=1, update),
    Function::new("upper", 0..=0, |heap, given| heap.text(&given[0].text()?.to_uppercase())),
    Function::new("values", 0..=0, |heap, given| view(heap, &given[0], Part::Values)),
];

/// The shape of a method's own collection, which must be one that has the method.
fn among(collection: &Value, shapes: &[Shape]) -> Evaluated<Shape> {
    let shape = collection.shape().filter(|shape| shapes.contains(shape));
    shape.ok_or_else(|| format!("{collection} has no such method"))
}

const SEQUENCES: [Shape; 3] = [Shape::List, Shape::Tuple, Shape::Range];

fn copy(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let shape = among(&given[0], &[Shape::List, Shape::Set, Shape::Dict])?;
    if shape == Shape::Dict {
        let copy = heap.collect(shape, Vec::new())?;
        return update_dict(heap, &copy, &given[0]).map(|()| copy);
    }
    let items = heap.items(&given[0])?;
    heap.collect(shape, items)
}

fn count(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    if let Some(text) = given[0].as_text() {
        heap.spend(text.len() as u64)?;
        return Ok((text.matches(given[1].text()?).count() as i128).into());
    }
    among(&given[0], &SEQUENCES)?;
    let mut count = 0_i128;
    for item in heap.items(&given[0])? {
        count += i128::from(heap.equals(&item, &given[1], 0)?);
    }
    Ok(count.into())
}

fn index(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let found = if given[0].as_text().is_some() {
        find(heap, &given)?
    } else {
        among(&given[0], &SEQUENCES)?;
        heap.position(&given[0], &given[1])?.map(|at| at as i128)
    };
    found.map(Value::from).ok_or_else(|| absent(&given[0], &given[1]))
}

fn insert(heap: &mut Heap<'_>, list: &Value, at: i128, item: &Value) -> Evaluated {
    let length = heap.list_mut(list)?.len() as i128;
    let at = (if at < 0 { at + length } else { at }).clamp(0, length);
    heap.reserve_items(1)?;
    heap.spend((length - at) as u64 / 8)?;
    heap.list_mut(list)?.insert(at as usize, item.clone());
    Ok(Value::None)
}

fn extend(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    among(&given[0], &[Shape::List])?;
    Binary::Add.update(&given[0], &given[1], heap).map(|_| Value::None)
}

/// Takes the item at a position out of a list, set or dict. A dict gives the value.
fn take(heap: &mut Heap<'_>, collection: &Value, at: usize) -> Evaluated {
    let moved = heap.length(collection)? - at;
    heap.spend(moved as u64)?;
    if collection.shape() == Some(Shape::List) {
        return Ok(heap.list_mut(collection)?.remove(at));
    }
    let entry = heap.entries_mut(collection)?.shift_remove_index(at);
    Ok(entry.map_or(Value::None, |(_, (_, value))| value))
}

fn pop(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let at = match (among(&given[0], &[Shape::List, Shape::Dict])?, &given.values[1..]) {
        (Shape::List, []) => heap.offset(&given[0], &(-1).into())?,
        (Shape::List, [index]) => heap.offset(&given[0], index)?,
        (Shape::Dict, [key, default @ ..]) => match heap.find(&given[0], key)? {
            Some(at) => at,
            None => return default.first().cloned().ok_or_else(|| absent(&given[0], key)),
        },
        (_, values) => {
            return Err(format!("`pop` of {} cannot take {} values", given[0], values.len()));
        }
    };
    take(heap, &given[0], at)
}

fn remove(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    among(&given[0], &[Shape::List, Shape::Set])?;
    let at = heap.position(&given[0], &given[1])?.ok_or_else(|| absent(&given[0], &given[1]))?;
    take(heap, &given[0], at).map(|_| Value::None)
}

fn reverse(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let items = heap.list_mut(&given[0])?;
    items.reverse();
    let steps = items.len() as u64;
    heap.spend(steps).map(|()| Value::None)
}

fn sort(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let list = given[0].clone();
    let sorted = sorted(heap, given)?;
    *heap.list_mut(&list)? = std::mem::take(heap.list_mut(&sorted)?);
    Ok(Value::None)
}

fn get(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    among(&given[0], &[Shape::Dict])?;
    Ok(match heap.find(&given[0], &given[1])? {
        Some(at) => heap.entries(&given[0])?[at].1.clone(),
        None => given.values.get(2).cloned().unwrap_or(Value::None),
    })
}

fn setdefault(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (dict, key) = (given[0].clone(), given[1].clone());
    let value = get(heap, given)?;
    heap.insert(&dict, key, value.clone()).map(|()| value)
}

fn view(heap: &mut Heap<'_>, dict: &Value, part: Part) -> Evaluated {
    among(dict, &[Shape::Dict])?;
    heap.add(Shape::View, Object::View(part, dict.clone()))
}

fn update(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    if among(&given[0], &[Shape::Set, Shape::Dict])? == Shape::Dict {
        return update_dict(heap, &given[0], &given[1]).map(|()| Value::None);
    }
    for member in heap.items(&given[1])? {
        heap.insert(&given[0], member, Value::None)?;
    }
    Ok(Value::None)
}

fn add(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    among(&given[0], &[Shape::Set])?;
    heap.insert(&given[0], given[1].clone(), Value::None).map(|()| Value::None)
}

fn discard(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    among(&given[0], &[Shape::Set])?;
    heap.find(&given[0], &given[1])?.map_or(Ok(Value::None), |at| take(heap, &given[0], at))
}

/// The argument of a set's method, which may be any collection, as a set.
fn other_set(heap: &mut Heap<'_>, given: &Arguments) -> Evaluated {
    among(&given[0], &[Shape::Set])?;
    let members = heap.items(&given[1])?;
    heap.collect(Shape::Set, members)
}

fn combine(heap: &mut Heap<'_>, given: &Arguments, operator: Binary) -> Evaluated {
    operator.apply(&given[0], &other_set(heap, given)?, heap)
}

fn relate(heap: &mut Heap<'_>, given: &Arguments, comparison: Comparison) -> Evaluated {
    comparison.holds(&given[0], &other_set(heap, given)?, heap).map(Value::from)
}

/// Whether a string passes a test against another, or against any of a tuple.
fn test(heap: &mut Heap<'_>, given: &Arguments, passes: fn(&str, &str) -> bool) -> Evaluated {
    let is_tuple = given[1].shape() == Some(Shape::Tuple);
    for part in if is_tuple { heap.items(&given[1])? } else { vec![given[1].clone()] } {
        heap.spend_on_text(&part)?;
        if passes(given[0].text()?, part.text()?) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

/// Where one string starts in another, in characters.
fn find(heap: &mut Heap<'_>, given: &Arguments) -> Evaluated<Option<i128>> {
    heap.spend_on_text(&given[0])?;
    let text = given[0].text()?;
    Ok(text.find(given[1].text()?).map(|at| text[..at].chars().count() as i128))
}

fn join(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (gap, items) = (given[0].text()?, heap.items(&given[1])?);
    let parts = items.iter().map(Value::text).collect::<Evaluated<Vec<_>>>()?;
    heap.reserve(parts.iter().map(|part| part.len() + gap.len()).sum(), 1)?;
    heap.text(&parts.join(gap))
}

fn replace(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (text, old, new) = (given[0].text()?, given[1].text()?, given[2].text()?);
    heap.reserve(text.len() + 1, new.len() + 1)?;
    heap.text(&text.replace(old, new))
}

fn split(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let text = given[0].text()?;
    heap.spend_on_text(&given[0])?;
    let parts: Evaluated<_> = match given.values.get(1).map(Value::text).transpose()? {
        Some("") => return Err("`split` cannot take an empty string".to_owned()),
        Some(gap) => text.split(gap).map(|part| heap.text(part)).collect(),
        None => text.split_whitespace().map(|part| heap.text(part)).collect(),
    };
    heap.collect(Shape::List, parts?)
}

fn strip(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (text, marks) = (given[0].text()?, given.values.get(1).map(Value::text).transpose()?);
    heap.spend((text.len() as u64).saturating_mul(1 + marks.map_or(0, str::len) as u64 / 8))?;
    heap.text(marks.map_or_else(|| text.trim(), |marks| text.trim_matches(|c| marks.contains(c))))
}
