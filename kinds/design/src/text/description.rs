//! What `sepset check` says of a design problem.

use std::fmt::{self, Display, Formatter};

use sepset_api::engine::cells;
use sepset_api::{AgentId, Interface, Var};

use super::{listed, write_lines};
use crate::Design;
use crate::methods::{sealed, search};
use crate::model::Objective;
use crate::sizes::table_size;

/// The sizes, the tree, and who sees a variable without holding it.
pub struct Description<'a>(pub &'a Design);

impl Display for Description<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let design = self.0;
        let goal = match design.rules.objective {
            Objective::Max => "maximise",
            Objective::Min => "minimise",
        };
        let (all, public) = (design.variables.len(), design.rules.public.len());
        let name = design.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        let variables = if all == 1 { "variable" } else { "variables" };
        let are = if public == 1 { "is" } else { "are" };
        writeln!(f, "{name}{goal} over {all} design {variables}, of which {public} {are} public.")?;
        if let Some(cutoff) = design.rules.cutoff {
            writeln!(f, "A design is legal only if it does better than {cutoff}.")?;
        }
        design.fixed().iter().try_for_each(|fixed| writeln!(f, "Held fixed: {fixed}."))?;
        if !design.rules.limits.is_empty() {
            let names = listed(design.rules.limits.iter().map(|limit| &limit.name));
            let how =
                if design.rules.prices.is_some() { "by prices, with a bound" } else { "exactly" };
            writeln!(f, "Shared limits: {names}, met {how}.")?;
        }
        if !design.rules.implicated.is_empty() {
            writeln!(f, "Its hard constraints have been used to make it smaller.")?;
        }
        if !design.leaders.is_empty() {
            let name = |id: Var| &design.variables[id.0 as usize].name;
            let ties = design
                .leaders
                .iter()
                .map(|&(id, leader)| format!("{} for {}", name(leader), name(id)));
            writeln!(
                f,
                "Where they tie two variables, one stands for the other: {}.",
                listed(ties)
            )?;
        }
        let (agent, sizes) = &design.largest;
        if sizes.largest > 0.0 {
            let table = table_size(sizes.largest, sizes.width);
            writeln!(f, "The most that an agent makes is {table}, at {}.", design.name_of(*agent))?;
        }
        let size = |interface: &Interface| {
            cells(interface.variables().iter().map(|v| (v.id, v.domain.size())))
        };
        if let Some((child, parent, widest)) =
            self.links().max_by(|a, b| size(a.2).total_cmp(&size(b.2)))
        {
            let [child, parent] = [child, parent].map(|agent| design.name_of(agent));
            let names = listed(widest.variables().iter().map(|variable| &variable.name));
            writeln!(f, "The widest interface is between {parent} and {child}: {names}.")?;
        }
        match &design.rules.search {
            Some(rules) => search::describe(f, design, rules)?,
            None => self.tree(f)?,
        }
        self.carried(f)?;
        design.rules.sealed.iter().try_for_each(|rules| sealed::describe(f, design, rules))
    }
}

impl Description<'_> {
    /// Each link as its second end, its first and their interface.
    fn links(&self) -> impl Iterator<Item = (AgentId, AgentId, &Interface)> {
        let links = self.0.topology.links.iter();
        links.filter_map(|link| Some((link.ends[1], link.ends[0], link.says[0].as_ref()?)))
    }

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
        if design.rules.link_weights.is_some() {
            let links = design.topology.links.len();
            writeln!(f, "Its {links} links have a cycle, so a lost one can be routed round.")?;
            writeln!(f, "\nHypertree, while all links are up:")?;
        } else {
            writeln!(f, "\nHypertree:")?;
        }
        write_lines(f, lines, design.parts.len(), "agents")
    }

    fn carried(&self, f: &mut Formatter) -> fmt::Result {
        let design = self.0;
        let carriers = design.carriers();
        let count = carriers.iter().filter(|through| !through.is_empty()).count();
        if count == 0 {
            return writeln!(f, "\nNo variable passes through an agent that does not hold it.");
        }
        let carried =
            if design.rules.link_weights.is_some() { "that may be carried" } else { "carried" };
        writeln!(f, "\nVariables {carried} through agents that do not hold them:")?;
        // Whom a variable is shown to is a matter of privacy, so this list is never cut short.
        for (variable, through) in design.variables.iter().zip(carriers) {
            let names: Vec<_> = through.iter().map(|&agent| design.name_of(agent)).collect();
            if !names.is_empty() {
                writeln!(f, "  {}: {}", variable.name, names.join(", "))?;
            }
        }
        Ok(())
    }
}
