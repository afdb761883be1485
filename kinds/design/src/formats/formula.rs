//! A table whose cells come from an expression.

use std::rc::Rc;

use sepset_api::{Refusal, Var};

use super::dcop::{Meaning, Unknown};
use super::tables::{Axes, ILLEGAL, advance, check_width};
use crate::expression::{Program, Value, Work};

/// What a name in an expression stands for.
#[derive(Clone)]
pub(super) enum Argument {
    Variable(Var),
    Fixed(Value),
}

/// A program with an argument for each of its parameters.
pub(super) struct Formula<'a> {
    pub program: Rc<Program<'a>>,
    pub arguments: Vec<Argument>,
    pub meaning: Meaning,
}

impl Formula<'_> {
    /// Its variables, in the order in which they are first used.
    pub fn axes(&self, variables: &[Unknown<'_>]) -> Result<Axes, Refusal> {
        let mut axes = Axes::new();
        for argument in &self.arguments {
            if let &Argument::Variable(var) = argument
                && axes.iter().all(|&(earlier, _)| earlier != var)
            {
                axes.push((var, variables[var.0 as usize].domain.values.len()));
                check_width(axes.len())?;
            }
        }
        Ok(axes)
    }

    pub fn cells(
        &self,
        axes: &Axes,
        variables: &[Unknown<'_>],
        work: &mut Work,
    ) -> Result<Vec<f64>, Refusal> {
        let variable = |var: Var| &variables[var.0 as usize];
        let mut frame = self.program.frame(work);
        let mut varying = Vec::new();
        for ((slot, _), argument) in self.program.parameters().zip(&self.arguments) {
            match argument {
                Argument::Fixed(value) => frame.set(slot, value),
                Argument::Variable(var) => {
                    let axis = axes.iter().position(|axis| axis.0 == *var).expect("it has an axis");
                    varying.push((slot, axis, &variable(*var).domain.values));
                }
            }
        }
        let mut cells = Vec::with_capacity(axes.iter().map(|axis| axis.1).product());
        let mut configuration = vec![0; axes.len()];
        loop {
            for &(slot, axis, values) in &varying {
                frame.set(slot, &values[configuration[axis]]);
            }
            let cell = frame.run().and_then(|value| match self.meaning {
                Meaning::Hard => Ok(if value.is_true() { 0.0 } else { ILLEGAL }),
                Meaning::Soft => value.number().map(|number| number.float()),
            });
            cells.push(
                cell.map_err(|cause| Refusal::new(cause + &when(axes, &configuration, variables)))?,
            );
            if !advance(&mut configuration, axes) {
                return Ok(cells);
            }
        }
    }
}

fn when(axes: &Axes, configuration: &[usize], variables: &[Unknown<'_>]) -> String {
    let state = |(&(var, _), &state): (&(Var, usize), &usize)| {
        let Unknown { name, domain, .. } = &variables[var.0 as usize];
        format!("{name} = {}", domain.states.names()[state])
    };
    let states: Vec<_> = axes.iter().zip(configuration).map(state).collect();
    if states.is_empty() { String::new() } else { format!(", when {}", states.join(", ")) }
}
