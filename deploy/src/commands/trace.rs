//! `sepset trace`: a run's events as lines, or each link's totals.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use sepset_model::{Party, Topology};
use sepset_scenario::{Refusal, faults};
use sepset_trace::folder::RunFolder;
use sepset_trace::print::{self, Filter};
use sepset_trace::{Flow, Flows, Merge, Names, State, StoredEventKind};
use serde_json::json;

use crate::args::steps;
use crate::exit::Exit;
use crate::help;
use crate::terminal::say;

/// How often a running fleet's traces are looked at.
const POLL: Duration = Duration::from_millis(200);

/// How much text is gathered for each write.
const BATCH: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,
    /// Only events by or about this agent, or `coordinator`; may be repeated
    #[arg(long, value_name = "NAME", help_heading = help::FILTERS)]
    agent: Vec<String>,
    /// Only events on the link between these two
    #[arg(long, num_args = 2, value_names = ["A", "B"], action = clap::ArgAction::Set)]
    #[arg(help_heading = help::FILTERS)]
    link: Vec<String>,
    /// Only this step, or these: 7..9 includes both ends
    #[arg(long, value_name = "STEPS", value_parser = steps, help_heading = help::FILTERS)]
    step: Option<RangeInclusive<u32>>,
    /// Only these kinds of event
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(StoredEventKind::NAMES))]
    #[arg(help_heading = help::FILTERS)]
    kind: Vec<String>,
    /// Only what passes between agents, without the coordinator
    #[arg(long, help_heading = help::FILTERS)]
    peers: bool,
    /// Keep printing until the run ends
    #[arg(short, long)]
    follow: bool,
    /// Print each link's totals instead
    #[arg(long, conflicts_with_all = ["follow", "kind"])]
    summary: bool,
    /// Print a JSON object for each line
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Exit> {
    let folder = RunFolder::open(&args.run)?;
    let topology = &folder.manifest.topology;
    let filter = filter(args, topology)?;
    let mut merge = folder.merge();
    match args.summary {
        true => summarise(&mut merge, &folder, &filter, args.json)?,
        false => list(&mut merge, &folder, &filter, args)?,
    }
    Ok(report_gaps(&merge))
}

fn filter(args: &Args, topology: &Topology) -> Result<Filter, Refusal> {
    let party = |name: &String| faults::party(name, topology);
    let link = match &args.link[..] {
        [a, b] => Some(faults::link([party(a)?, party(b)?], topology)?),
        _ => None,
    };
    Ok(Filter {
        parties: args.agent.iter().map(party).collect::<Result<_, _>>()?,
        link,
        steps: args.step.clone(),
        kinds: args.kind.clone(),
        peers: args.peers,
    })
}

fn list(merge: &mut Merge, folder: &RunFolder, filter: &Filter, args: &Args) -> io::Result<()> {
    let topology = &folder.manifest.topology;
    let names = if args.json { Names::quoted(topology) } else { Names::plain(topology) };
    let print = if args.json { print::json } else { print::text };
    let (mut lines, mut out) = (String::new(), io::stdout().lock());
    let mut write = |lines: &mut String| out.write_all(lines.as_bytes()).map(|()| lines.clear());
    loop {
        let live = args.follow && !folder.has_ended(merge);
        merge.drain(live, |author, event| {
            if filter.admits(author, event) {
                print(&mut lines, &names, author, event);
            }
            if lines.len() < BATCH { Ok(()) } else { write(&mut lines) }
        })?;
        write(&mut lines)?;
        if !live {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

fn summarise(merge: &mut Merge, folder: &RunFolder, filter: &Filter, json: bool) -> io::Result<()> {
    let topology = &folder.manifest.topology;
    // One party's trace does not show what reached the others.
    let knows_losses = folder.manifest.owner.is_none();
    let mut flows = Flows::default();
    merge.drain(false, |author, event| {
        if filter.admits(author, event) {
            flows.take(author, event);
        }
        Ok(())
    })?;
    let mut rows: Vec<_> =
        flows.sorted().into_iter().filter(|row| filter.admits_link(row.0)).collect();
    rows.sort_by_key(|&([a, b], _)| (a.min(b) == Party::Coordinator, a.min(b), a.max(b)));
    let mut out = io::BufWriter::new(io::stdout().lock());
    if json {
        for (ends, flow) in rows {
            let [from, to] = ends.map(|end| end.name(&topology.agents));
            let mut row = json!(flow);
            (row["from"], row["to"]) = (from.into(), to.into());
            row["lost"] = json!(knows_losses.then_some(flow.lost));
            writeln!(out, "{row}")?;
        }
        return out.flush();
    }
    let names = Names::plain(topology);
    let label = |[from, to]: [Party; 2]| format!("{} → {}", names.party(from), names.party(to));
    let rows: Vec<_> = rows.into_iter().map(|(ends, flow)| (label(ends), flow)).collect();
    let width = rows.iter().map(|(link, _)| link.chars().count()).max().unwrap_or(0).max(4);
    let headings = ["sent", "received", "lost", "late", "duplicate", "resent", "dropped"];
    writeln!(
        out,
        "{:width$}{} {:>12}",
        "link",
        headings.map(|name| format!(" {name:>10}")).concat(),
        "bytes"
    )?;
    for (link, Flow { sent, received, lost, late, duplicate, resent, dropped, bytes }) in rows {
        let mut counts =
            [sent, received, lost, late, duplicate, resent, dropped].map(|n| format!(" {n:10}"));
        if !knows_losses {
            counts[2] = format!(" {:>10}", "-");
        }
        writeln!(out, "{link:width$}{} {bytes:12}", counts.concat())?;
    }
    out.flush()
}

/// Says which traces are cut short, missing or damaged. A filter may have hidden that.
pub fn report_gaps(merge: &Merge) -> Exit {
    let spent = merge.sources().iter().filter(|source| source.is_spent()).count();
    if spent > 0 {
        say!(
            "note: {spent} processes spent their budget, and kept only totals from then on; \
             `run --trace-budget` raises it"
        );
    }
    if merge.sources().iter().all(|source| *source.state() == State::Missing) {
        say!("note: no process has left a trace in this folder");
    }
    let mut exit = Exit::Done;
    for source in merge.sources() {
        if let State::Damaged(cause) = source.state() {
            say!("error: {}: {cause}", source.path().display());
            exit = Exit::Failed;
        }
    }
    exit
}
