//! `sepset check`: validate a scenario and show its fleet.

use std::io::{BufWriter, Write};

use anyhow::Result;
use bytesize::ByteSize;
use sepset_model::{Interface, Link, Topology};
use sepset_scenario::{Kinds, faults, listed};

use crate::args::ScenarioArgs;
use crate::exit::Exit;
use crate::terminal::Printout;

/// How many links, and how many variables of each, are listed without `--all`.
const SHOWN: (usize, usize) = (40, 8);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// List every link and every interface variable
    #[arg(long)]
    all: bool,
    /// Print only the agents and links, as a Graphviz graph: pipe it to `dot -Tsvg`
    #[arg(long)]
    dot: bool,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let scenario = args.scenario.read(kinds)?;
    let fleet = scenario.fleet(args.scenario.seed)?;
    let topology = fleet.topology();
    let (agents, links) = (topology.agents.len(), topology.links.len());
    let out = &mut BufWriter::new(Printout);
    if args.dot {
        write_graph(out, topology, if args.all { usize::MAX } else { SHOWN.1 })?;
        out.flush()?;
        return Ok(Exit::Done);
    }
    writeln!(out, "kind      {}\nagents    {agents}\nlinks     {links}", scenario.kind())?;
    writeln!(out, "memory    {}", ByteSize(scenario.memory()))?;
    for fault in &fleet.faults {
        writeln!(out, "fault     {}", faults::write(fault, &topology.agents))?;
    }
    let description = scenario.describe();
    if !description.is_empty() {
        writeln!(out, "\n{}", description.trim_end())?;
    }
    if links > 0 {
        let (most_links, most_variables) = if args.all { (usize::MAX, usize::MAX) } else { SHOWN };
        writeln!(out, "\nLinks and their interfaces:")?;
        for link in topology.links.iter().take(most_links) {
            write_link(out, topology, link, most_variables)?;
        }
        if links > most_links {
            writeln!(out, "  and {} more; --all lists them", links - most_links)?;
        }
    }
    out.flush()?;
    Ok(Exit::Done)
}

fn write_link(out: &mut impl Write, topology: &Topology, link: &Link, most: usize) -> Result<()> {
    let [a, b] = link.ends.map(|end| &topology.agents[end]);
    match &link.says {
        [Some(there), Some(back)] if there == back => {
            writeln!(out, "  {a} <-> {b}: {}", names(there, most))?
        }
        [there, back] => {
            for (from, to, interface) in [(a, b, there), (b, a, back)] {
                if let Some(interface) = interface {
                    writeln!(out, "  {from} -> {to}: {}", names(interface, most))?;
                }
            }
        }
    }
    Ok(())
}

fn write_graph(out: &mut impl Write, topology: &Topology, most: usize) -> Result<()> {
    let label = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;");
    writeln!(out, "digraph fleet {{\n  node [shape=box, style=rounded];")?;
    for (agent, name) in topology.agents.iter().enumerate() {
        writeln!(out, "  {agent} [label=\"{}\"];", label(name))?;
    }
    for Link { ends: [a, b], says: [there, back] } in &topology.links {
        let arrows = if there == back { "none" } else { "forward" };
        for (from, to, says) in
            [(a, b, there.as_ref()), (b, a, back.as_ref().filter(|_| there != back))]
        {
            if let Some(carried) = says.map(|interface| label(&names(interface, most))) {
                writeln!(out, "  {from} -> {to} [dir={arrows}, label=\"{carried}\"];")?;
            }
        }
    }
    Ok(writeln!(out, "}}")?)
}

fn names(interface: &Interface, most: usize) -> String {
    match interface.variables() {
        [] => "no variables".into(),
        variables => listed(variables.iter().map(|variable| &variable.name), most),
    }
}
