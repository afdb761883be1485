//! `sepset agent` and `sepset coordinator`: play one role of a fleet.

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use sepset_launch::PORT;
use sepset_launch::compose::control_files::{self, Inbox};
use sepset_launch::role::unsupervised::{self, Chosen};
use sepset_launch::role::{self, Participant, ProcessConfig, Role, RunSettings, Store, stored};
use sepset_link::actor::{Ending, Timing};
use sepset_model::{COORDINATOR, Status};
use sepset_scenario::command::MEMORY;
use sepset_scenario::{Document, Joining, Kinds, Limits, Refusal};
use sepset_trace::folder::{Manifest, RESULT, at, slug};
use sepset_trace::result::list_choices;
use tracing::Level;

use crate::args::{TraceArgs, name, wait};
use crate::exit::Exit;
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
    supervised: bool,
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

impl Args {
    /// A launcher speaks for its processes, and any other says what it is doing.
    pub fn log_level(&self) -> Level {
        if self.supervised { Level::WARN } else { Level::INFO }
    }
}

pub fn agent(AgentArgs { name, subnet, common }: &AgentArgs, kinds: &Kinds) -> Result<Exit> {
    main(common, name.as_deref().zip(subnet.as_deref()), kinds)
}

pub fn coordinator(args: &Args, kinds: &Kinds) -> Result<Exit> {
    main(args, None, kinds)
}

fn main(args: &Args, own: Option<(&str, &Path)>, kinds: &Kinds) -> Result<Exit> {
    match (&args.manifest, &args.role, &args.out) {
        (Some(manifest), ..) => party(args, manifest, own, kinds),
        (_, Some(folder), Some(output)) => deployed(args, folder, output, kinds),
        _ => unreachable!("the parser asks for a manifest, or for a role and an output"),
    }
}

fn deployed(args: &Args, folder: &Path, output: &Path, kinds: &Kinds) -> Result<Exit> {
    let role = stored::role(folder)?;
    let everywhere = format!("0.0.0.0:{PORT}");
    let standalone =
        Standalone { keys: folder, output, address: args.listen.as_ref().unwrap_or(&everywhere) };
    Ok(match standalone.play(role, args.supervised, kinds)? {
        // The engine restarts whatever fails, and a new life cannot change a verdict.
        Ending::Finished(_) => Exit::Done,
        ending => Exit::from(&ending),
    })
}

fn party(args: &Args, manifest: &Path, own: Option<(&str, &Path)>, kinds: &Kinds) -> Result<Exit> {
    let limits = Limits { memory: args.memory.0, ..Limits::default() };
    let joining = Joining { manifest: &Document::read(manifest)?, own, limits };
    let (fleet, agreement) = kinds.join(&joining)?;
    let name = own.map_or(COORDINATOR, |(name, _)| name);
    let is_mine = |participant: &Participant| participant.name() == name;
    let participant = role::participants(&fleet).into_iter().find(is_mine).expect("it is listed");
    let address = args.listen.as_deref().unwrap_or(agreement.address(participant.wiring().me));

    let usual = || Path::new("runs").join(format!("{}-{}", slug(&agreement.name), slug(name)));
    let output = &args.out.clone().unwrap_or_else(usual);
    if output.join(RESULT).exists() || Chosen::read(output).is_ok_and(|old| old.status.is_some()) {
        let refusal = Refusal::new("it holds a run that has ended").within(output.display());
        return Err(refusal.hint("remove it, or name a new folder with --out").into());
    }
    let timing = Timing { gather: args.gather, patience: args.patience, ..Timing::default() };
    let recording = Some(args.trace.options().recording(&fleet, &timing));
    let settings =
        RunSettings { run: agreement.run.clone(), timing, memory: args.memory.0, recording };
    let run_name = manifest.file_stem().unwrap_or_default().to_string_lossy();
    Manifest::new(&run_name, &fleet, "parties", timing).keep(participant.wiring().me, output)?;
    let role = Role::new(&fleet, &settings, participant, |peer| agreement.address(peer).into());
    let ending = Standalone { keys: &args.keys, output, address }.play(role, false, kinds)?;

    if let (Some(_), &Ending::Finished(status)) = (own, &ending) {
        let design = (status == Status::Optimal).then(|| Chosen::read(output)).transpose()?;
        let design = design.map(|chosen| list_choices(chosen.choices())).unwrap_or_default();
        write!(Printout, "status    {status}\n{design}")?;
    }
    Ok(Exit::from(&ending))
}

/// Where a process that no launcher starts has its keys, its output and its listener.
struct Standalone<'a> {
    keys: &'a Path,
    output: &'a Path,
    address: &'a str,
}

impl Standalone<'_> {
    fn play(&self, role: Role, supervised: bool, kinds: &Kinds) -> Result<Ending> {
        let Self { keys, output, address } = *self;
        let name = role.participant.name();
        let credentials = stored::credentials(keys, name)?;
        let listener = TcpListener::bind(address).map_err(|error| {
            Refusal::new(format_args!("cannot listen on {address}: {error}"))
                .hint("name a free port on one of this machine's addresses with --listen")
        })?;
        std::fs::create_dir_all(output).map_err(at(output))?;
        let (inbox, notice_sink) = if supervised {
            (Some(Inbox::open(keys)?), control_files::notice_sink(output)?)
        } else {
            Store::new(output, &role.settings.run).discard_empty_journal()?;
            (None, unsupervised::notice_sink(output.into(), role.participant.seed(), Printout))
        };
        let orders = unsupervised::orders(inbox)?;
        tracing::info!("{name} listens on {address}, and waits for the rest of its fleet");
        let config = ProcessConfig { role, credentials, output: Some(output.into()) };
        Ok(role::play(config, Some(listener), orders, notice_sink, kinds))
    }
}
