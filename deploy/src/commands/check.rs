//! `sepset check`: validate a scenario or a manifest, and show its fleet.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bytesize::ByteSize;
use sepset_model::{Interface, Link, Topology};
use sepset_scenario::{
    Agreement, Budget, Document, Fleet, Joining, Kinds, Refusal, faults, listed,
};
use serde_json::{Map, Value, json};

use crate::args::{ScenarioArgs, name};
use crate::exit::Exit;
use crate::help;
use crate::terminal::Printout;

/// How many links, and how many variables of each, are listed without `--all`.
const MOST_LINKS: usize = 40;
const MOST_VARIABLES: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required(false).required_unless_present("manifest")))]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Check this public manifest, in place of a scenario
    #[arg(long, value_name = "FILE", help_heading = help::PARTIES)]
    #[arg(conflicts_with_all = ["files", "set", "fix", "top", "explain", "approximate", "sealed"])]
    #[arg(conflicts_with_all = ["distribution", "loss", "outage", "algorithm", "rounds"])]
    #[arg(conflicts_with_all = ["load", "frozen"])]
    manifest: Option<PathBuf>,
    /// A party's name in the manifest
    #[arg(long, value_parser = name, requires_all = ["manifest", "subnet"])]
    #[arg(help_heading = help::PARTIES)]
    name: Option<String>,
    /// That party's own subnet, to check against the manifest
    #[arg(long, value_name = "FILE", requires = "name", help_heading = help::PARTIES)]
    subnet: Option<PathBuf>,
    /// Print the fleet as JSON
    #[arg(long, conflicts_with = "dot")]
    json: bool,
    /// List every link and every interface variable
    #[arg(long)]
    all: bool,
    /// Print the agents and links as a Graphviz graph
    #[arg(long)]
    dot: bool,
}

/// What was found valid.
struct Checked {
    fleet: Fleet,
    memory: u64,
    description: String,
    /// The terms of a manifest.
    agreement: Option<Agreement>,
}

pub fn main(args: &Args, kinds: &Kinds) -> Result<Exit> {
    let checked = match &args.manifest {
        Some(manifest) => read_manifest(args, manifest, kinds)?,
        None => read_scenario(&args.scenario, kinds)?,
    };
    let out = &mut BufWriter::new(Printout);
    if args.dot {
        write_graph(
            out,
            checked.fleet.topology(),
            if args.all { usize::MAX } else { MOST_VARIABLES },
        )?;
    } else if args.json {
        writeln!(out, "{}", to_json(&checked))?;
    } else {
        write_text(out, &checked, args)?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

fn read_scenario(args: &ScenarioArgs, kinds: &Kinds) -> Result<Checked, Refusal> {
    let is_manifest = |file: &PathBuf| {
        let has_key = |document: Document| document.root().get("coordinator").is_some();
        let budget = Budget::new(args.input().limits.memory);
        file.is_file() && Document::read_within(file, &budget).is_ok_and(has_key)
    };
    let scenario =
        args.read(kinds).map_err(|refusal| match args.files.iter().any(is_manifest) {
            true => refusal.hint("check a manifest with --manifest FILE"),
            false => refusal,
        })?;
    let (fleet, memory) = (scenario.fleet(args.seed)?, scenario.memory());
    Ok(Checked { fleet, memory, description: scenario.describe(), agreement: None })
}

fn read_manifest(args: &Args, manifest: &Path, kinds: &Kinds) -> Result<Checked, Refusal> {
    let (own, limits) =
        (args.name.as_deref().zip(args.subnet.as_deref()), args.scenario.input().limits);
    let (fleet, agreement) =
        kinds.join(&Joining { manifest: &Document::read(manifest)?, own, limits })?;
    Ok(Checked {
        fleet,
        memory: 0,
        description: agreement.description.clone(),
        agreement: Some(agreement),
    })
}

fn to_json(Checked { fleet, memory, description, agreement }: &Checked) -> Value {
    let Topology { agents, links } = fleet.topology();
    let variables = |says: &Option<Interface>| {
        says.as_ref()
            .map(|says| says.variables().iter().map(|v| v.name.clone()).collect::<Vec<_>>())
    };
    let link = |Link { ends, says }: &Link| json!({"ends": ends.map(|end| &agents[end]), "says": says.each_ref().map(variables)});
    let links: Vec<_> = links.iter().map(link).collect();
    let mut all =
        json!({"kind": fleet.kind(), "agents": agents, "links": links, "description": description});
    let Some(Agreement { name, run, coordinator, addresses, sharing, .. }) = agreement else {
        all["memory"] = json!(memory);
        all["faults"] =
            fleet.faults.iter().map(|fault| faults::write(fault, agents).to_string()).collect();
        return all;
    };
    let parties = agents.iter().zip(addresses).zip(sharing).map(|((name, address), own)| {
        let parent = own.parent.map(|parent| &agents[parent]);
        (name.clone(), json!({"address": address, "parent": parent, "holds": own.holds, "carries": own.carries}))
    });
    all["parties"] = parties.collect::<Map<_, _>>().into();
    (all["name"], all["fingerprint"], all["coordinator"]) =
        (json!(name), json!(run), json!(coordinator));
    all
}

fn write_text(out: &mut impl Write, checked: &Checked, args: &Args) -> Result<()> {
    let Checked { fleet, memory, description, agreement } = checked;
    let topology = fleet.topology();
    let (agents, links) = (topology.agents.len(), topology.links.len());
    writeln!(out, "kind      {}\nagents    {agents}\nlinks     {links}", fleet.kind())?;
    match agreement {
        Some(agreement) => writeln!(out, "manifest  {}, in every copy that agrees", agreement.run)?,
        None => writeln!(out, "memory    {}", ByteSize(*memory))?,
    }
    for fault in &fleet.faults {
        writeln!(out, "fault     {}", faults::write(fault, &topology.agents))?;
    }
    if !description.is_empty() {
        writeln!(out, "\n{}", description.trim_end())?;
    }
    if links > 0 {
        let (most_links, most_variables) =
            if args.all { (usize::MAX, usize::MAX) } else { (MOST_LINKS, MOST_VARIABLES) };
        writeln!(out, "\nLinks and their interfaces:")?;
        for link in topology.links.iter().take(most_links) {
            write_link(out, topology, link, most_variables)?;
        }
        if links > most_links {
            writeln!(out, "  and {} more; --all lists them", links - most_links)?;
        }
    }
    let mut parties = topology.agents.iter().zip(agreement.iter().flat_map(|terms| &terms.sharing));
    if let Some((name, own)) = parties.find(|(name, _)| Some(*name) == args.name.as_ref()) {
        let carries = match &own.carries[..] {
            [] => "no variable that it does not hold".into(),
            variables => variables.join(", "),
        };
        writeln!(out, "\nThe subnet of {name} fits the manifest. It will carry {carries}.")?;
    }
    Ok(())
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
