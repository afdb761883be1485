//! Python's operators, and XCSP's division, which rounds the other way.

use super::Evaluated;
use super::heap::Heap;
use super::numbers::{Number, OVERFLOW};
use super::value::{Shape, Value};

#[derive(Clone, Copy)]
pub enum Unary {
    Plus,
    Minus,
    Invert,
    Not,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    /// Integer division towards zero.
    Quotient,
    Remainder,
    Power,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Unary {
    pub fn apply(self, operand: &Value, heap: &mut Heap<'_>) -> Evaluated {
        match self {
            Self::Not => Ok((!heap.is_true(operand)?).into()),
            Self::Plus => operand.number().map(Value::Number),
            Self::Invert => Ok((!operand.integer()?).into()),
            Self::Minus => negate(operand.number()?),
        }
    }
}

pub fn negate(number: Number) -> Evaluated {
    match number {
        Number::Integer(integer) => Ok(integer.checked_neg().ok_or(OVERFLOW)?.into()),
        Number::Float(float) => Ok((-float).into()),
    }
}

impl Binary {
    pub fn apply(self, left: &Value, right: &Value, heap: &mut Heap<'_>) -> Evaluated {
        if let (Some(a), Some(b)) = (left.as_number(), right.as_number()) {
            let result = a.apply(self, b)?;
            return Ok(match (self, left, right) {
                (Self::And | Self::Or | Self::Xor, Value::Bool(_), Value::Bool(_)) => {
                    (result.float() != 0.0).into()
                }
                _ => Value::Number(result),
            });
        }
        let shape = left.shape().filter(|_| left.shape() == right.shape());
        match (self, shape) {
            (Self::Add, None) if left.as_text().is_some() && right.as_text().is_some() => {
                heap.text(&[left.text()?, right.text()?].concat())
            }
            (Self::Add, Some(shape @ (Shape::List | Shape::Tuple))) => {
                let items = [heap.items(left)?, heap.items(right)?].concat();
                heap.collect(shape, items)
            }
            (Self::Multiply, _) if left.as_number().is_some() => repeat(right, left, heap),
            (Self::Multiply, _) => repeat(left, right, heap),
            (Self::Subtract | Self::And | Self::Or | Self::Xor, Some(Shape::Set)) => {
                self.on_sets(left, right, heap)
            }
            _ => Err(format!(
                "{} is not a number",
                if left.as_number().is_some() { right } else { left }
            )),
        }
    }

    /// As `+=` and the like do, which change a list or a set for every name that it has.
    pub fn update(self, left: &Value, right: &Value, heap: &mut Heap<'_>) -> Evaluated {
        match left.shape() {
            Some(Shape::List) if self == Self::Add => {
                let more = heap.items(right)?;
                heap.list_mut(left)?.extend(more);
            }
            Some(Shape::List) => {
                let result = self.apply(left, right, heap)?;
                *heap.list_mut(left)? = std::mem::take(heap.list_mut(&result)?);
            }
            Some(Shape::Set) => {
                let result = self.apply(left, right, heap)?;
                *heap.entries_mut(left)? = std::mem::take(heap.entries_mut(&result)?);
            }
            _ => return self.apply(left, right, heap),
        }
        Ok(left.clone())
    }

    fn on_sets(self, left: &Value, right: &Value, heap: &mut Heap<'_>) -> Evaluated {
        let mut members = Vec::new();
        for member in heap.items(left)? {
            if self == Self::Or || heap.contains(right, &member)? == (self == Self::And) {
                members.push(member);
            }
        }
        if matches!(self, Self::Or | Self::Xor) {
            for member in heap.items(right)? {
                if !heap.contains(left, &member)? {
                    members.push(member);
                }
            }
        }
        heap.collect(Shape::Set, members)
    }
}

/// A string, list or tuple, so many times over.
fn repeat(sequence: &Value, times: &Value, heap: &mut Heap<'_>) -> Evaluated {
    let (Ok(times), Some(Shape::List | Shape::Tuple) | None) = (times.integer(), sequence.shape())
    else {
        return Err(format!("{sequence} cannot be multiplied by {times}"));
    };
    let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    let Some(shape) = sequence.shape() else {
        let text = sequence.text()?;
        heap.reserve(times, text.len())?;
        return heap.text(&text.repeat(times));
    };
    let items = heap.items(sequence)?;
    let count = items.len().saturating_mul(times);
    heap.reserve_items(count)?;
    heap.collect(shape, items.into_iter().cycle().take(count).collect())
}
