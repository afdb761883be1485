//! `sepset agent` and `sepset coordinator`: play one role of a fleet.

use std::io::{ErrorKind, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use sepset_model::actor::{Ending, Timing};
use sepset_model::{COORDINATOR, Status};
use sepset_scenario::kinds::design::Agreement;
use sepset_scenario::{Refusal, Registry};
use tracing::Level;

use crate::args::{MEMORY, TraceArgs, name, wait};
use crate::containers::PORT;
use crate::exit::Exit;
use crate::folder::{Manifest, RESULT, at, slug};
use crate::launch::nursery;
use crate::role::alone::{self, Chosen};
use crate::role::dropbox::{self, Inbox};
use crate::role::{self, Briefing, Post, Role, Store, Terms, stored, tether};
use crate::terminal::Printout;

// The options of `sepset coordinator`, which `sepset agent` has too.
#[derive(clap::Args)]
pub struct Args {
    /// The public manifest of separate parties
    #[arg(long, value_name = "FILE", group = "source", required_unless_present = "role")]
    manifest: Option<PathBuf>,
    /// A role's folder, as `sepset deploy` writes it
    #[arg(long, value_name = "DIR", group = "source", requires = "out")]
    #[arg(conflicts_with_all = ["keys", "gather", "patience", "memory", "trace_budget", "trace_tables"])]
    role: Option<PathBuf>,
    /// The folder with key.pem, certificate.pem and authority.pem
    #[arg(long, value_name = "DIR", default_value = ".")]
    keys: PathBuf,
    /// Where results and state go [default: under runs/, by the manifest's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where to listen [default: the address in the manifest; for --role, 0.0.0.0:7070]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Wait this long for the other parties to start
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "1h")]
    gather: Duration,
    /// Give a peer up after this long without a sign of life
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "10s")]
    patience: Duration,
    /// Memory for tables
    #[arg(long, value_name = "SIZE", default_value = MEMORY)]
    memory: ByteSize,
    #[command(flatten)]
    trace: TraceArgs,
    /// Take orders from a launcher outside the container, and report to it
    #[arg(long, requires = "role", hide = true)]
    tethered: bool,
}

#[derive(clap::Args)]
pub struct AgentArgs {
    /// This party's name in the manifest
    #[arg(long, value_parser = name, required_unless_present = "role", conflicts_with = "role")]
    name: Option<String>,
    /// This party's own subnet, as YAML, JSON or BIFXML
    #[arg(long, value_name = "FILE", conflicts_with = "role")]
    #[arg(required_unless_present = "role")]
    subnet: Option<PathBuf>,
    #[command(flatten)]
    pub common: Args,
}

#[derive(clap::Args)]
pub struct LaunchedArgs {
    /// Fork this many processes to be briefed, and exit
    #[arg(long)]
    forks: Option<usize>,
}

impl Args {
    /// A launcher speaks for its processes, and any other says what it is doing.
    pub fn log_level(&self) -> Level {
        if self.tethered { Level::WARN } else { Level::INFO }
    }
}

pub fn agent(AgentArgs { name, subnet, common }: &AgentArgs, registry: &Registry) -> Result<Exit> {
    main(common, name.as_deref().zip(subnet.as_deref()), registry)
}

pub fn coordinator(args: &Args, registry: &Registry) -> Result<Exit> {
    main(args, None, registry)
}

fn main(args: &Args, own: Option<(&str, &Path)>, registry: &Registry) -> Result<Exit> {
    match (&args.manifest, &args.role, &args.out) {
        (Some(manifest), ..) => party(args, manifest, own, registry),
        (_, Some(folder), Some(output)) => deployed(args, folder, output, registry),
        _ => unreachable!("the parser asks for a manifest, or for a role and an output"),
    }
}

pub fn launched(args: &LaunchedArgs, registry: &Registry) -> Result<Exit> {
    if let Some(count) = args.forks
        && !nursery::fork(count)?
    {
        return Ok(Exit::Done);
    }
    let (briefing, listener) = match tether::briefing() {
        // The launcher has given up, and says why itself.
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(Exit::Incomplete),
        briefed => briefed.context("no launcher briefed this process")?,
    };
    Ok(exit(&role::play(briefing, listener, tether::orders(), Box::new(tether::notify), registry)))
}

fn deployed(args: &Args, folder: &Path, output: &Path, registry: &Registry) -> Result<Exit> {
    let role = stored::role(folder)?;
    let everywhere = format!("0.0.0.0:{PORT}");
    let site = Site { keys: folder, output, address: args.listen.as_ref().unwrap_or(&everywhere) };
    Ok(match site.play(role, args.tethered, registry)? {
        // The engine restarts whatever fails, and a new life cannot change a verdict.
        Ending::Finished(_) => Exit::Done,
        ending => exit(&ending),
    })
}

fn party(
    args: &Args,
    manifest: &Path,
    own: Option<(&str, &Path)>,
    registry: &Registry,
) -> Result<Exit> {
    let agreement = Agreement::read(manifest, own, args.memory.0)?;
    let name = own.map_or(COORDINATOR, |(name, _)| name);
    let is_mine = |post: &Post| post.name() == name;
    let post = role::posts(&agreement.fleet).into_iter().find(is_mine).expect("it is listed");
    let address = args.listen.as_deref().unwrap_or(agreement.address(post.wiring().me));

    let usual = || Path::new("runs").join(format!("{}-{}", slug(&agreement.name), slug(name)));
    let output = &args.out.clone().unwrap_or_else(usual);
    if output.join(RESULT).exists() || Chosen::read(output).is_ok_and(|old| old.status.is_some()) {
        let refusal = Refusal::new("it holds a run that has ended").within(output.display());
        return Err(refusal.hint("remove it, or name a new folder with --out").into());
    }
    let timing = Timing { gather: args.gather, patience: args.patience, ..Timing::default() };
    let recording = Some(args.trace.recording(&agreement.fleet, &timing));
    let terms = Terms { run: agreement.run.clone(), timing, memory: args.memory.0, recording };
    Manifest::new(manifest, &agreement.fleet, "parties", timing).keep(post.wiring().me, output)?;
    let role = Role::new(&agreement.fleet, &terms, post, |peer| agreement.address(peer).into());
    let ending = Site { keys: &args.keys, output, address }.play(role, false, registry)?;

    if let (Some(_), &Ending::Finished(status)) = (own, &ending) {
        let design = (status == Status::Optimal).then(|| Chosen::read(output)).transpose()?;
        let design = design.map(|chosen| alone::listing(&chosen.assignment)).unwrap_or_default();
        write!(Printout, "status    {status}\n{design}")?;
    }
    Ok(exit(&ending))
}

/// Where a process that no launcher briefs has its keys, its output and its listener.
struct Site<'a> {
    keys: &'a Path,
    output: &'a Path,
    address: &'a str,
}

impl Site<'_> {
    fn play(&self, role: Role, tethered: bool, registry: &Registry) -> Result<Ending> {
        let Self { keys, output, address } = *self;
        let name = role.post.name();
        let credentials = stored::credentials(keys, name)?;
        let listener = TcpListener::bind(address).map_err(|error| {
            Refusal::new(format_args!("cannot listen on {address}: {error}"))
                .hint("name a free port on one of this machine's addresses with --listen")
        })?;
        std::fs::create_dir_all(output).map_err(at(output))?;
        let (inbox, audience) = if tethered {
            (Some(Inbox::open(keys)?), dropbox::audience(output)?)
        } else {
            Store::new(output, &role.terms.run).discard_empty_journal()?;
            (None, alone::audience(output.into(), role.post.seed()))
        };
        let orders = alone::orders(inbox)?;
        tracing::info!("{name} listens on {address}, and waits for the rest of its fleet");
        let briefing = Briefing { role, credentials, output: Some(output.into()) };
        Ok(role::play(briefing, Some(listener), orders, audience, registry))
    }
}

fn exit(ending: &Ending) -> Exit {
    match *ending {
        Ending::Finished(status) => status.into(),
        Ending::Stopped | Ending::Orphaned => Exit::Incomplete,
        Ending::Failed(_) | Ending::Broken(_) => Exit::Failed,
    }
}
