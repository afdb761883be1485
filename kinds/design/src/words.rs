//! A design problem and its result, for people to read.

use std::fmt::{
    Display, Formatter, {self},
};

use sepset_api::engine::cells;
use sepset_api::{AgentId, Interface, Outcome, Status, Var, Variable};
use serde_json::Value;

use super::Design;
use super::sizes::table_size;
use crate::model::Objective;

/// How many lines a list may have.
const LINES: usize = 60;

/// How many names a line may have.
const NAMES: usize = 12;

/// What `sepset check` says: the sizes, the tree, and who sees a variable without holding it.
pub struct Description<'a>(pub &'a Design);

/// What a run found: who chose what, and which variables were public.
pub struct Explanation<'a>(pub &'a Design, pub &'a Outcome);

impl Design {
    fn name_of(&self, agent: AgentId) -> &str {
        &self.topology.agents[agent]
    }

    fn is_public(&self, id: Var) -> bool {
        self.rules.public.binary_search_by_key(&id, |variable| variable.id).is_ok()
    }

    /// Each link as the child, the parent and their interface.
    fn links(&self) -> impl Iterator<Item = (AgentId, AgentId, &Interface)> {
        let links = self.topology.links.iter();
        links.filter_map(|link| Some((link.ends[1], link.ends[0], link.says[0].as_ref()?)))
    }

    /// The holder that a variable is listed under: the one that settles it, if that is a holder.
    fn chooser(&self, id: Var) -> AgentId {
        let (site, held) = (self.sites[id.0 as usize], &self.holders[id.0 as usize]);
        if held.binary_search(&site).is_ok() { site } else { held.first().copied().unwrap_or(site) }
    }
}

impl Display for Description<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let design = self.0;
        let goal = match design.rules.objective {
            Objective::Max => "maximise",
            Objective::Min => "minimise",
        };
        let (all, public) = (design.variables.len(), design.rules.public.len());
        let name = design.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        writeln!(f, "{name}{goal} over {all} design variables, of which {public} are public.")?;
        if let Some(cutoff) = design.rules.cutoff {
            writeln!(f, "A design is legal only if it does better than {cutoff}.")?;
        }
        let (agent, sizes) = &design.largest;
        if sizes.largest > 0.0 {
            let table = table_size(sizes.largest, sizes.width);
            writeln!(f, "The most that an agent makes is {table}, at {}.", design.name_of(*agent))?;
        }
        if let Some(cap) = design.parts[0].strategy.max_cells {
            writeln!(f, "Tables are split at {cap} cells, so the result will be bounded.")?;
        }
        let size = |interface: &Interface| {
            cells(interface.variables().iter().map(|v| (v.id, v.domain.size())))
        };
        if let Some((child, parent, widest)) =
            design.links().max_by(|a, b| size(a.2).total_cmp(&size(b.2)))
        {
            let [child, parent] = [child, parent].map(|agent| design.name_of(agent));
            let names = listed(widest.variables().iter().map(|variable| &variable.name));
            writeln!(f, "The widest interface is between {parent} and {child}: {names}.")?;
        }
        self.tree(f)?;
        self.carried(f)
    }
}

impl Description<'_> {
    fn tree(&self, f: &mut Formatter) -> fmt::Result {
        let design = self.0;
        let place = |agent: AgentId| &design.parts[agent].place;
        let roots = (0..design.parts.len()).filter(|&agent| place(agent).parent.is_none());
        // Each agent comes with the branches to draw before its own name, and before its children's.
        let mut open: Vec<_> =
            roots.rev().map(|root| (root, String::new(), String::new())).collect();
        let lines = std::iter::from_fn(|| {
            let (agent, own, below) = open.pop()?;
            for (i, &child) in place(agent).children.iter().rev().enumerate() {
                let (branch, trunk) = if i == 0 { ("└ ", "  ") } else { ("├ ", "│ ") };
                open.push((child, below.clone() + branch, below.clone() + trunk));
            }
            Some(own + design.name_of(agent))
        });
        writeln!(f, "\nHypertree:")?;
        write_lines(f, lines, design.parts.len(), "agents")
    }

    fn carried(&self, f: &mut Formatter) -> fmt::Result {
        let design = self.0;
        let mut carriers = vec![vec![]; design.variables.len()];
        for (_, parent, interface) in design.links() {
            for &Var(id) in interface.scope().iter() {
                if design.holders[id as usize].binary_search(&parent).is_err() {
                    carriers[id as usize].push(parent);
                }
            }
        }
        let count = carriers.iter().filter(|through| !through.is_empty()).count();
        if count == 0 {
            return writeln!(f, "\nNo variable passes through an agent that does not hold it.");
        }
        writeln!(f, "\nVariables carried through agents that do not hold them:")?;
        // Whom a variable is shown to is a matter of privacy, so this list is never cut short.
        for (variable, mut through) in design.variables.iter().zip(carriers) {
            through.sort_unstable();
            through.dedup();
            let names: Vec<_> = through.iter().map(|&agent| design.name_of(agent)).collect();
            if !names.is_empty() {
                writeln!(f, "  {}: {}", variable.name, names.join(", "))?;
            }
        }
        Ok(())
    }
}

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(design, Outcome { verdict, .. }) = self;
        let detail = |key: &str| verdict.detail.get(key);
        let side = match design.rules.objective {
            Objective::Max => "at most",
            Objective::Min => "at least",
        };
        if let Some(bound) = detail("bound").and_then(Value::as_f64) {
            writeln!(f, "The optimum is {side} {bound}. A higher --max-cells may do better.")?;
        }
        match (verdict.status, detail("assignment")) {
            (Status::Infeasible, _) if let Some(cutoff) = detail("cutoff") => {
                writeln!(f, "No design is legal, as none does better than the cutoff of {cutoff}.")
            }
            (Status::Infeasible, _) => {
                let names = detail("conflict").and_then(Value::as_array).into_iter().flatten();
                let names = listed(names.filter_map(Value::as_str));
                writeln!(f, "No design is legal. The constraints that meet are those of {names}.")
            }
            (_, Some(assignment)) => self.choices(f, assignment),
            _ if detail("reason").is_some() => {
                writeln!(f, "The approximation found no legal assignment, though one may exist.")
            }
            _ => writeln!(f, "Only the whole tree gives the optimum, so no design is claimed."),
        }
    }
}

impl Explanation<'_> {
    fn choices(&self, f: &mut Formatter, assignment: &Value) -> fmt::Result {
        let design = self.0;
        let mut variables: Vec<&Variable> = design.variables.iter().collect();
        variables.sort_by_key(|variable| design.chooser(variable.id));
        let row = |variable: &&Variable| {
            let (id, state) = (variable.id, assignment[&*variable.name].as_str().unwrap_or("?"));
            let others = design.holders[id.0 as usize].iter().filter(|&&a| a != design.chooser(id));
            let sharing = match (design.is_public(id), others.clone().next()) {
                (false, _) => "private".into(),
                (true, None) => "public".into(),
                (true, Some(_)) => {
                    format!("public, with {}", listed(others.map(|&a| design.name_of(a))))
                }
            };
            (design.name_of(design.chooser(id)), format!("{} = {state}", variable.name), sharing)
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

fn write_lines(
    f: &mut Formatter,
    lines: impl Iterator<Item = String>,
    count: usize,
    what: &str,
) -> fmt::Result {
    lines.take(LINES).try_for_each(|line| writeln!(f, "  {line}"))?;
    match count.saturating_sub(LINES) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more {what}"),
    }
}

fn listed(names: impl Iterator<Item = impl Display>) -> String {
    sepset_api::listed(names, NAMES)
}
