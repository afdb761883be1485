//! The functions that an expression may call.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Evaluated;
use super::compare::Comparison;
use super::heap::{Heap, Object, Walk};
use super::numbers::{Number, OVERFLOW};
use super::operators::{Binary, negate};
use super::value::{Shape, Value};

type Body = fn(&mut Heap<'_>, Arguments) -> Evaluated;

/// A function or a method. The parser holds a call to its signature.
pub struct Function {
    pub name: &'static str,
    /// How many values it takes, apart from keywords and a method's own collection or string.
    pub counts: RangeInclusive<usize>,
    /// The keywords that it takes: `key`, and at most one other.
    pub keywords: &'static [&'static str],
    pub body: Body,
}

/// What a call passes. A method's own collection or string comes first.
pub struct Arguments {
    pub values: SmallVec<[Value; 2]>,
    /// The value of the keyword other than `key`.
    pub named: Option<Value>,
    /// If `key` is given, what it makes of each candidate, and that candidate.
    pub ranked: Option<Vec<(Value, Value)>>,
}

impl Function {
    pub const fn new(name: &'static str, counts: RangeInclusive<usize>, body: Body) -> Self {
        Self { name, counts, keywords: &[], body }
    }

    pub const fn taking(self, keywords: &'static [&'static str]) -> Self {
        Self { keywords, ..self }
    }

    /// The built-in function, or that of the module `math`, which is called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().chain(&MATH).find(|function| function.name == name)
    }
}

impl Arguments {
    /// What `min` and the like choose from: the items of a lone argument, or else the arguments.
    pub fn candidates(&self, heap: &mut Heap<'_>) -> Evaluated<Vec<Value>> {
        match &self.values[..] {
            [collection] => heap.items(collection),
            values => Ok(values.to_vec()),
        }
    }

    /// Each candidate after the key that it is compared by.
    fn take_ranked(&mut self, heap: &mut Heap<'_>) -> Evaluated<Vec<(Value, Value)>> {
        match self.ranked.take() {
            Some(ranked) => Ok(ranked),
            None => {
                Ok(self.candidates(heap)?.into_iter().map(|item| (item.clone(), item)).collect())
            }
        }
    }

    /// The second value, which may be given by its keyword.
    fn second(&self) -> Option<&Value> {
        self.values.get(1).or(self.named.as_ref())
    }
}

impl std::ops::Index<usize> for Arguments {
    type Output = Value;

    fn index(&self, at: usize) -> &Value {
        &self.values[at]
    }
}

const ANY: usize = usize::MAX;

pub static BUILT_IN: [Function; 24] = [
    Function::new("abs", 1..=1, abs),
    Function::new("all", 1..=1, |heap, given| Ok((!has(heap, &given[0], false)?).into())),
    Function::new("any", 1..=1, |heap, given| Ok(has(heap, &given[0], true)?.into())),
    Function::new("bool", 1..=1, |heap, given| Ok(heap.is_true(&given[0])?.into())),
    Function::new("dict", 0..=1, dict),
    Function::new("divmod", 2..=2, divmod),
    Function::new("enumerate", 1..=2, enumerate).taking(&["start"]),
    Function::new("float", 1..=1, float),
    Function::new("int", 1..=1, int),
    Function::new("len", 1..=1, |heap, given| Ok((heap.length(&given[0])? as i128).into())),
    Function::new("list", 0..=1, |heap, given| collect(heap, Shape::List, &given)),
    Function::new("max", 1..=ANY, |heap, given| extreme(heap, given, Comparison::Greater))
        .taking(&["key", "default"]),
    Function::new("min", 1..=ANY, |heap, given| extreme(heap, given, Comparison::Less))
        .taking(&["key", "default"]),
    Function::new("next", 1..=2, next),
    Function::new("pow", 2..=2, |heap, given| Binary::Power.apply(&given[0], &given[1], heap)),
    Function::new("range", 1..=3, range),
    Function::new("reversed", 1..=1, reversed),
    Function::new("round", 1..=2, round).taking(&["ndigits"]),
    Function::new("set", 0..=1, |heap, given| collect(heap, Shape::Set, &given)),
    Function::new("sorted", 1..=1, sorted).taking(&["key", "reverse"]),
    Function::new("str", 1..=1, str),
    Function::new("sum", 1..=2, sum).taking(&["start"]),
    Function::new("tuple", 0..=1, |heap, given| collect(heap, Shape::Tuple, &given)),
    Function::new("zip", 0..=ANY, zip),
];

/// `libm` gives the same bits on every machine, which the system's library need not.
pub static MATH: [Function; 12] = [
    Function::new("ceil", 1..=1, |_, given| Ok(given[0].number()?.rounded(f64::ceil)?.into())),
    Function::new("cos", 1..=1, |_, given| real(&given[0], libm::cos)),
    Function::new("exp", 1..=1, |_, given| real(&given[0], libm::exp)),
    Function::new("fabs", 1..=1, |_, given| real(&given[0], f64::abs)),
    Function::new("floor", 1..=1, |_, given| Ok(given[0].number()?.rounded(f64::floor)?.into())),
    Function::new("hypot", 2..=2, hypot),
    Function::new("log", 1..=2, log),
    Function::new("log10", 1..=1, |_, given| real(&given[0], libm::log10)),
    Function::new("log2", 1..=1, |_, given| real(&given[0], libm::log2)),
    Function::new("prod", 1..=1, |heap, given| fold(heap, &given[0], 1.into(), Binary::Multiply)),
    Function::new("sin", 1..=1, |_, given| real(&given[0], libm::sin)),
    Function::new("sqrt", 1..=1, |_, given| real(&given[0], f64::sqrt)),
];

fn abs(_: &mut Heap<'_>, given: Arguments) -> Evaluated {
    match given[0].number()? {
        number if number.float().is_sign_negative() => negate(number),
        number => Ok(Value::Number(number)),
    }
}

/// Whether some item has this truth.
fn has(heap: &mut Heap<'_>, collection: &Value, truth: bool) -> Evaluated<bool> {
    let (iterable, mut turn) = (heap.iterable(collection)?, 0);
    while let Some(item) = heap.nth(&iterable, turn)? {
        if heap.is_true(&item)? == truth {
            return Ok(true);
        }
        turn += 1;
    }
    Ok(false)
}

fn collect(heap: &mut Heap<'_>, shape: Shape, given: &Arguments) -> Evaluated {
    let items = given.candidates(heap)?;
    heap.collect(shape, items)
}

fn dict(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let dict = heap.collect(Shape::Dict, Vec::new())?;
    given.values.iter().try_for_each(|entries| update_dict(heap, &dict, entries))?;
    Ok(dict)
}

/// Sets the entries of another dict, or of a list of pairs.
pub fn update_dict(heap: &mut Heap<'_>, dict: &Value, entries: &Value) -> Evaluated<()> {
    for item in heap.items(entries)? {
        let [key, value] = if entries.shape() == Some(Shape::Dict) {
            [item.clone(), heap.index(entries, &item)?]
        } else {
            heap.items(&item)?.try_into().map_err(|_| format!("{item} is not a pair"))?
        };
        heap.insert(dict, key, value)?;
    }
    Ok(())
}

fn divmod(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let quotient = Binary::FloorDivide.apply(&given[0], &given[1], heap)?;
    let remainder = Binary::Modulo.apply(&given[0], &given[1], heap)?;
    heap.pair((quotient, remainder))
}

fn enumerate(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (items, start) = (heap.iterable(&given[0])?, given.second().map_or(Ok(0), Value::integer)?);
    heap.iterator(Walk::Numbered(items, start))
}

/// A number, or the one that a string spells, as in `float('inf')`.
fn float(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    heap.spend_on_text(&given[0])?;
    let spelt = given[0].as_text().and_then(|text| text.trim().parse::<f64>().ok());
    spelt.map_or_else(|| given[0].number().map(Number::float), Ok).map(Value::from)
}

fn int(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    heap.spend_on_text(&given[0])?;
    let integer = match given[0].as_number() {
        Some(number) => number.rounded(f64::trunc)?,
        None => given[0].text()?.trim().parse().or_else(|_| given[0].integer())?,
    };
    Ok(integer.into())
}

/// The first candidate that no other `beats`.
fn extreme(heap: &mut Heap<'_>, mut given: Arguments, beats: Comparison) -> Evaluated {
    let mut ranked = given.take_ranked(heap)?.into_iter();
    let Some(mut best) = ranked.next() else {
        return given.named.ok_or_else(|| "`min` and `max` need at least one value".to_owned());
    };
    for candidate in ranked {
        if beats.holds(&candidate.0, &best.0, heap)? {
            best = candidate;
        }
    }
    Ok(best.1)
}

fn next(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    if given[0].shape() != Some(Shape::Iterator) {
        return Err(format!("{} is not an iterator", given[0]));
    }
    let item = heap.nth(&given[0], 0)?.or_else(|| given.second().cloned());
    item.ok_or_else(|| "`next` finds no item".to_owned())
}

fn range(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let bounds = given.values.iter().map(Value::integer).collect::<Evaluated<Vec<_>>>()?;
    let (start, stop, step) = match bounds[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => return Err("a range's step is 0".to_owned()),
    };
    let span = stop.checked_sub(start).ok_or(OVERFLOW)?;
    let length = span.unsigned_abs().div_ceil(step.unsigned_abs());
    let length = if span.signum() == step.signum() { length } else { 0 };
    let length = length.try_into().map_err(|_| format!("a range has {length} items"))?;
    heap.add(Shape::Range, Object::Range { start, step, length })
}

fn reversed(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let (items, length) = (heap.sequence(&given[0])?, heap.length(&given[0])?);
    heap.iterator(Walk::Backwards(items, length))
}

fn round(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    match given.second() {
        None | Some(Value::None) => Ok(given[0].number()?.rounded(f64::round_ties_even)?.into()),
        Some(digits) => {
            // It goes through text.
            heap.spend(100)?;
            given[0].number()?.round_to(digits.integer()?).map(Value::Number)
        }
    }
}

pub fn sorted(heap: &mut Heap<'_>, mut given: Arguments) -> Evaluated {
    let ranked = given.take_ranked(heap)?;
    let descending = given.named.map_or(Ok(0), |reverse| reverse.integer())? != 0;
    let items = heap.sort(ranked, descending)?;
    heap.collect(Shape::List, items)
}

fn str(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    heap.text(&given[0].printed().ok_or_else(|| format!("`str` of {} is not supported", given[0]))?)
}

fn sum(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    match given.second() {
        Some(Value::Text(_)) => Err("`sum` does not take strings; use `join`".to_owned()),
        start => fold(heap, &given[0], start.cloned().unwrap_or(0.into()), Binary::Add),
    }
}

fn fold(heap: &mut Heap<'_>, collection: &Value, start: Value, operator: Binary) -> Evaluated {
    heap.items(collection)?.iter().try_fold(start, |total, item| operator.apply(&total, item, heap))
}

fn zip(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    heap.reserve_items(given.values.len())?;
    let all = given.values.iter().map(|value| heap.iterable(value)).collect::<Evaluated<_>>()?;
    heap.iterator(Walk::Zipped(all))
}

/// A function of a real number, which like Python's has no value outside its domain.
fn real(value: &Value, function: impl Fn(f64) -> f64) -> Evaluated {
    let given = value.number()?.float();
    match function(given) {
        result
            if result.is_nan() && !given.is_nan() || result.is_infinite() && given.is_finite() =>
        {
            Err(format!("the function has no finite value at {value}"))
        }
        result => Ok(result.into()),
    }
}

fn hypot(_: &mut Heap<'_>, given: Arguments) -> Evaluated {
    Ok(libm::hypot(given[0].number()?.float(), given[1].number()?.float()).into())
}

fn log(heap: &mut Heap<'_>, given: Arguments) -> Evaluated {
    let natural = real(&given[0], libm::log)?;
    match given.second() {
        Some(base) => Binary::Divide.apply(&natural, &real(base, libm::log)?, heap),
        None => Ok(natural),
    }
}
