//! What `sepset run` says of a design problem's result.

use std::fmt::{self, Display, Formatter};

use sepset_api::{Number, Outcome, Status, Variable};
use serde_json::Value;

use super::{LINES, answers, listed, write_lines};
use crate::Design;
use crate::model::Objective;

/// What a run found: who chose what, and who was told.
pub struct Explanation<'a>(pub &'a Design, pub &'a Outcome);

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(design, Outcome { verdict, .. }) = self;
        let detail = |key: &str| verdict.detail.get(key);
        let side = match design.rules.objective {
            Objective::Max => "at most",
            Objective::Min => "at least",
        };
        let bound = detail("bound").and_then(Value::as_f64).map(Number);
        if let Some(bound) = &bound {
            writeln!(
                f,
                "The optimum is {side} {bound}. A longer search, with --time, may do better."
            )?;
        }
        match (verdict.status, detail("assignment")) {
            (Status::Infeasible, _) if let Some(cutoff) = detail("cutoff") => {
                writeln!(f, "No design is legal, as none does better than the cutoff of {cutoff}.")
            }
            (Status::Infeasible, _) => self.conflict(f),
            (_, Some(assignment)) => {
                if bound.is_some() {
                    writeln!(f)?;
                }
                self.choices(f, assignment)?;
                design.fixed().iter().try_for_each(|fixed| writeln!(f, "Held fixed: {fixed}."))?;
                answers::write(f, design, verdict)
            }
            _ if let Some(Value::String(reason)) = detail("reason") => {
                writeln!(f, "No design is claimed: {reason}.")
            }
            _ => writeln!(f, "Only the whole tree gives the optimum, so no design is claimed."),
        }
    }
}

impl Explanation<'_> {
    fn conflict(&self, f: &mut Formatter) -> fmt::Result {
        let Self(design, Outcome { verdict, .. }) = self;
        let detail = |key: &str| verdict.detail.get(key).unwrap_or(&Value::Null);
        let names = |list: &Value| -> Vec<String> {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(Into::into)
                .collect()
        };
        let given = design.fixed().map_or(String::new(), |fixed| format!(" with {fixed}"));
        writeln!(f, "No design is legal{given}.")?;
        if design.rules.sealed.is_some() {
            return writeln!(
                f,
                "Sealed tables do not show whose constraints meet. Open ones would."
            );
        }
        for (name, limit) in detail("limits").as_object().into_iter().flatten() {
            match limit["nearest"].as_f64().map(Number) {
                Some(total) => {
                    writeln!(f, "None meets the limit on {name}: the nearest total is {total}.")?
                }
                None => writeln!(f, "The limit on {name} is among those that cannot all be met.")?,
            }
        }
        let agents = names(detail("conflict"));
        let spared = match detail("minimal").as_bool() {
            Some(true) => "None of them can be spared",
            _ => "Fewer of them may conflict too",
        };
        match &agents[..] {
            [] => {}
            [agent] => writeln!(f, "The constraints involved are those of {agent}.")?,
            _ => writeln!(
                f,
                "The constraints involved are those of {}. {spared}.",
                listed(agents.iter())
            )?,
        }
        let constraints = || detail("constraints").as_object().into_iter().flatten();
        let line = |(agent, own)| format!("{agent}: {}", names(own).join("; "));
        write_lines(f, constraints().map(line), constraints().count(), "agents")
    }

    fn choices(&self, f: &mut Formatter, assignment: &Value) -> fmt::Result {
        let design = self.0;
        let carriers = design.carriers();
        let owner = |variable: &Variable| design.owners[variable.id.0 as usize];
        let mut variables: Vec<&Variable> = design.variables.iter().collect();
        variables.sort_by_key(|variable| owner(variable));
        let row = |variable: &&Variable| {
            let (id, owner) = (variable.id.0 as usize, owner(variable));
            let others = design.holders[id].iter().filter(|&&agent| agent != owner);
            let mut sharing = match others.clone().next() {
                None => "private".into(),
                Some(_) => format!("public, with {}", listed(others.map(|&a| design.name_of(a)))),
            };
            if !carriers[id].is_empty() {
                let is_graph = design.rules.link_weights.is_some();
                sharing +=
                    if is_graph { "; may be carried through " } else { "; carried through " };
                sharing += &listed(carriers[id].iter().map(|&agent| design.name_of(agent)));
            }
            let state = assignment[&*variable.name].as_str().unwrap_or("?");
            (design.name_of(owner), format!("{} = {state}", variable.name), sharing)
        };
        let rows: Vec<_> = variables.iter().take(LINES).map(row).collect();
        let left = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
        let middle = rows.iter().map(|row| row.1.chars().count()).max().unwrap_or(0);
        let lines = rows.iter().enumerate().map(|(i, (agent, choice, sharing))| {
            let agent = if i > 0 && rows[i - 1].0 == *agent { "" } else { agent };
            format!("{agent:left$}  {choice:middle$}  {sharing}")
        });
        writeln!(f, "Who chose what:")?;
        write_lines(f, lines, variables.len(), "variables; --json has them all")
    }
}
