//! Runs a program, once for each cell of a table.

use smallvec::SmallVec;

use super::functions::Arguments;
use super::heap::Heap;
use super::syntax::{Call, Clause, Comprehension, Expression, Loop, Statement, Suffix, Target};
use super::value::Value;
use super::{Evaluated, Program, Work};

/// The values of a program's names.
pub struct Frame<'a> {
    program: &'a Program<'a>,
    slots: Vec<Option<Value>>,
    constants: Vec<Value>,
    heap: Heap<'a>,
}

/// How a block ended.
enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

impl<'a> Frame<'a> {
    /// A place to run a program again and again. Each run may take `memory` bytes.
    pub fn new(program: &'a Program<'a>, work: &'a mut Work, memory: u64) -> Self {
        let (slots, heap) = (vec![None; program.names.len()], Heap::new(work, memory));
        Self { program, slots, constants: Vec::new(), heap }
    }

    /// Gives a parameter its value.
    pub fn set(&mut self, slot: usize, value: &Value) {
        self.heap.has_states |= matches!(value, Value::State(_));
        self.slots[slot] = Some(value.clone());
    }

    /// What the program returns, or why it fails.
    pub fn run(&mut self) -> Evaluated {
        let program = self.program;
        for (slot, name) in self.slots.iter_mut().zip(&program.names) {
            if name.is_local {
                *slot = None;
            }
        }
        self.heap.reset();
        if self.heap.is_stale {
            self.constants.clear();
            for constant in &program.constants {
                let value = self.value(constant)?;
                self.constants.push(value);
            }
            self.heap.keep_as_constants();
        }
        match self.block(&program.body)? {
            Flow::Return(value) => Ok(value),
            _ => Err("it ends without a `return`".to_owned()),
        }
    }

    fn block(&mut self, statements: &[Statement]) -> Evaluated<Flow> {
        for statement in statements {
            match self.statement(statement)? {
                Flow::Next => {}
                other => return Ok(other),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Evaluated<Flow> {
        match statement {
            Statement::Assign(targets, value) => {
                let value = self.value(value)?;
                targets.iter().try_for_each(|target| self.assign(target, value.clone()))?;
            }
            Statement::Update(Target::Item(whole, key), operator, change) => {
                let (whole, key) = (self.value(whole)?, self.value(key)?);
                let old = self.heap.index(&whole, &key)?;
                let new = operator.update(&old, &self.value(change)?, &mut self.heap)?;
                self.heap.store(&whole, key, new)?;
            }
            Statement::Update(Target::Slot(slot), operator, change) => {
                let old = self.slot(*slot)?;
                self.slots[*slot] =
                    Some(operator.update(&old, &self.value(change)?, &mut self.heap)?);
            }
            Statement::Update(Target::Unpack(_), ..) => unreachable!("the parser refuses it"),
            Statement::Evaluate(value) => drop(self.value(value)?),
            Statement::If(branches, otherwise) => {
                let block = self.choose(branches, otherwise)?;
                return self.block(block);
            }
            Statement::For(header, body) => return self.repeat(header, |frame| frame.block(body)),
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Return(value) => return self.value(value).map(Flow::Return),
        }
        Ok(Flow::Next)
    }

    fn assign(&mut self, target: &Target, value: Value) -> Evaluated<()> {
        match target {
            Target::Slot(slot) => self.slots[*slot] = Some(value),
            Target::Item(whole, key) => {
                let (whole, key) = (self.value(whole)?, self.value(key)?);
                self.heap.store(&whole, key, value)?;
            }
            Target::Unpack(targets) => {
                let items = self.heap.items(&value)?;
                if items.len() != targets.len() {
                    return Err(format!(
                        "{} values are given to {} names",
                        items.len(),
                        targets.len()
                    ));
                }
                targets
                    .iter()
                    .zip(items)
                    .try_for_each(|(target, item)| self.assign(target, item))?;
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        header: &Loop,
        mut body: impl FnMut(&mut Self) -> Evaluated<Flow>,
    ) -> Evaluated<Flow> {
        let iterable = self.value(&header.iterable)?;
        let (iterable, mut turn) = (self.heap.iterable(&iterable)?, 0);
        while let Some(item) = self.heap.nth(&iterable, turn)? {
            self.heap.spend(header.steps)?;
            self.assign(&header.target, item)?;
            match body(self)? {
                Flow::Next | Flow::Continue => turn += 1,
                Flow::Break => break,
                returned @ Flow::Return(_) => return Ok(returned),
            }
        }
        Ok(Flow::Next)
    }

    fn holds(&mut self, condition: &Expression) -> Evaluated<bool> {
        let value = self.value(condition)?;
        self.heap.is_true(&value)
    }

    fn choose<'c, T>(
        &mut self,
        cases: &'c [(Expression, T)],
        otherwise: &'c T,
    ) -> Evaluated<&'c T> {
        for (condition, chosen) in cases {
            if self.holds(condition)? {
                return Ok(chosen);
            }
        }
        Ok(otherwise)
    }

    fn slot(&self, slot: usize) -> Evaluated {
        let unset = || format!("`{}` is read before it is assigned", self.program.names[slot].text);
        self.slots[slot].clone().ok_or_else(unset)
    }

    fn value(&mut self, expression: &Expression) -> Evaluated {
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Constant(at) => Ok(self.constants[*at].clone()),
            Expression::Slot(slot) => self.slot(*slot),
            Expression::Unary(operator, operand) => {
                operator.apply(&self.value(operand)?, &mut self.heap)
            }
            Expression::Chain(first, rest) => {
                rest.iter().try_fold(self.value(first)?, |left, (operator, right)| {
                    operator.apply(&left, &self.value(right)?, &mut self.heap)
                })
            }
            Expression::Compare(first, rest) => {
                let mut left = self.value(first)?;
                for (comparison, right) in rest {
                    let right = self.value(right)?;
                    if !comparison.holds(&left, &right, &mut self.heap)? {
                        return Ok(false.into());
                    }
                    left = right;
                }
                Ok(true.into())
            }
            Expression::Until(truth, operands) => {
                let mut last = Value::None;
                for operand in operands {
                    last = self.value(operand)?;
                    if self.heap.is_true(&last)? == *truth {
                        break;
                    }
                }
                Ok(last)
            }
            Expression::Cases(cases, otherwise) => {
                let chosen = self.choose(cases, otherwise)?;
                self.value(chosen)
            }
            Expression::Collect(shape, items) => {
                let items = items.iter().map(|item| self.value(item)).collect::<Evaluated<_>>()?;
                self.heap.collect(*shape, items)
            }
            Expression::Comprehension(comprehension) => {
                let Comprehension { shape, clauses, element } = &**comprehension;
                let mut items = Vec::new();
                self.generate(clauses, element, &mut items)?;
                self.heap.collect(*shape, items)
            }
            Expression::Call(call) => self.call(call, None),
            Expression::Suffixed(first, suffixes) => suffixes
                .iter()
                .try_fold(self.value(first)?, |whole, suffix| self.suffix(whole, suffix)),
        }
    }

    fn suffix(&mut self, whole: Value, suffix: &Suffix) -> Evaluated {
        match suffix {
            Suffix::Index(key) => {
                let key = self.value(key)?;
                self.heap.index(&whole, &key)
            }
            Suffix::Slice(bounds) => {
                let [start, stop, step] = &**bounds;
                let bounds = [self.value(start)?, self.value(stop)?, self.value(step)?];
                self.heap.slice(&whole, bounds)
            }
            Suffix::Method(call) => self.call(call, Some(whole)),
        }
    }

    /// Adds what a comprehension gives to `items`.
    fn generate(
        &mut self,
        clauses: &[Clause],
        element: &[Expression],
        items: &mut Vec<Value>,
    ) -> Evaluated<Flow> {
        match clauses {
            [] => {
                self.heap.reserve_items(element.len())?;
                for part in element {
                    items.push(self.value(part)?);
                }
                Ok(Flow::Next)
            }
            [Clause::If(condition), rest @ ..] if self.holds(condition)? => {
                self.generate(rest, element, items)
            }
            [Clause::If(_), ..] => Ok(Flow::Next),
            [Clause::For(header), rest @ ..] => {
                self.repeat(header, |frame| frame.generate(rest, element, items))
            }
        }
    }

    fn call(&mut self, call: &Call, receiver: Option<Value>) -> Evaluated {
        let mut values = SmallVec::from_iter(receiver);
        for argument in &call.arguments {
            values.push(self.value(argument)?);
        }
        let named = call.named.as_ref().map(|named| self.value(named)).transpose()?;
        let mut given = Arguments { values, named, ranked: None };
        if let Some(key) = &call.key {
            let mut ranked = Vec::new();
            for candidate in given.candidates(&mut self.heap)? {
                self.heap.spend(key.steps)?;
                self.slots[key.slot] = Some(candidate.clone());
                ranked.push((self.value(&key.body)?, candidate));
            }
            given.ranked = Some(ranked);
        }
        (call.function.body)(&mut self.heap, given)
    }
}
