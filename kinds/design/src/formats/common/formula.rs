//! A table whose cells come from an expression.

use std::rc::Rc;

use sepset_api::{Node, Refusal};

use super::{Declared, ILLEGAL, Quota, Scope, advance, extend_scope, when};
use crate::expression::{Frame, Program, Value, python};

/// Whether a table says what is legal, or gives numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Hard,
    Soft,
}

/// What a name in an expression stands for.
#[derive(Clone)]
pub enum Argument {
    Variable(Declared),
    Fixed(Value),
}

/// A program with an argument for each of its parameters.
pub struct Formula<'a> {
    pub program: Rc<Program<'a>>,
    pub arguments: Vec<Argument>,
    pub meaning: Meaning,
}

impl<'a> Formula<'a> {
    /// Reads the Python in a scalar. `resolve` says what each of its free names stands for.
    pub fn python(
        node: &'a Node,
        meaning: Meaning,
        quota: &Quota,
        resolve: impl Fn(&str) -> Result<Argument, Refusal>,
    ) -> Result<Self, Refusal> {
        let parse = |text| {
            python(text)
                .map_err(|error| node.locate_inside(error.offset, Refusal::new(error.cause)))
        };
        let program = quota.parse(node.text()?, parse).map_err(|refusal| node.locate(refusal))?;
        let arguments = program.parameters().map(|(_, name)| {
            resolve(name.text).map_err(|refusal| node.locate_inside(name.offset, refusal))
        });
        Ok(Self { arguments: arguments.collect::<Result<_, _>>()?, program, meaning })
    }

    /// Its variables, in the order in which they are first used.
    pub fn scope(&self) -> Result<Scope, Refusal> {
        let mut scope = Scope::new();
        for argument in &self.arguments {
            if let Argument::Variable(variable) = argument
                && scope.iter().all(|earlier| earlier.id != variable.id)
            {
                extend_scope(&mut scope, variable)?;
            }
        }
        Ok(scope)
    }

    /// Claims the cells over `scope`, and the steps that it takes to fill them.
    pub fn claim(&self, scope: &[Declared], quota: &mut Quota) -> Result<(), Refusal> {
        let cells = quota.claim_table(scope)? as u64;
        quota.work.spend(cells.saturating_mul(self.program.steps)).map_err(Refusal::new)
    }

    /// Evaluates it over a scope that has all its variables, and that has been claimed.
    pub fn cells(&self, scope: &[Declared], quota: &mut Quota) -> Result<Vec<f64>, Refusal> {
        let mut frame = Frame::new(&self.program, &mut quota.work, quota.memory.left());
        let mut varying = Vec::new();
        for ((slot, _), argument) in self.program.parameters().zip(&self.arguments) {
            match argument {
                Argument::Fixed(value) => frame.set(slot, value),
                Argument::Variable(variable) => {
                    let axis = scope.iter().position(|axis| axis.id == variable.id);
                    varying.push((
                        slot,
                        axis.expect("it is in the scope"),
                        variable.states.values(),
                    ));
                }
            }
        }
        let mut cells = Vec::with_capacity(scope.iter().map(|axis| axis.states.len()).product());
        let mut configuration = vec![0; scope.len()];
        loop {
            for &(slot, axis, values) in &varying {
                frame.set(slot, &values[configuration[axis]]);
            }
            let cell = frame.run().map_err(Refusal::new).and_then(|value| self.cell(&value));
            cells.push(cell.map_err(|refusal| when(scope, cells.len(), refusal))?);
            if !advance(&mut configuration, scope) {
                return Ok(cells);
            }
        }
    }

    fn cell(&self, value: &Value) -> Result<f64, Refusal> {
        match (self.meaning, value.as_number().map(|number| number.whole())) {
            (Meaning::Soft, _) => value.number().map_err(Refusal::new)?.exact(),
            (Meaning::Hard, Some(Some(1))) => Ok(0.0),
            (Meaning::Hard, Some(Some(0))) => Ok(ILLEGAL),
            (Meaning::Hard, _) => Err(Refusal::new(format!("it gives {value}, not true or false"))),
        }
    }
}
