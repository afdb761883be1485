//! Playing a role that no launcher has handed over: a deployed one, or a separate party's.

use std::io::Write;
use std::path::{Path, PathBuf};

use sepset_link::actor::{Ending, Timing};
use sepset_link::attempt::Token;
use sepset_model::{COORDINATOR, Party, Status};
use sepset_scenario::{Joining, Kinds, Refusal};
use sepset_trace::folder::{Manifest, RESULT, slug};
use sepset_trace::result::list_choices;
use sepset_trace::{Lock, private};
use sepset_wire::Listener;

use super::unsupervised::{self, StoredChoices};
use super::{NoticeSink, Participant, ProcessConfig, Role, RunSettings, stored, token};
use crate::TraceOptions;
use crate::compose::otlp;
use crate::containers::{PORT, listen_everywhere};
use crate::control_files::{self, Inbox};
use crate::error::Result;

/// One process of a fleet that [`Deploy`](crate::Deploy) has written.
pub struct DeployedRole<'a> {
    /// The role's folder, which has its keys too.
    pub folder: &'a Path,
    /// Where its state and results go.
    pub output: &'a Path,
    /// Where it listens, if not on every address at [`PORT`].
    pub listen: Option<&'a str>,
    /// The folder in which a launcher outside its container gives it orders, if it has one.
    pub orders: Option<&'a Path>,
}

impl DeployedRole<'_> {
    /// Plays the role to its end. A coordinator with no launcher writes its result to `printout`.
    pub fn play(&self, kinds: &Kinds, printout: impl Write + 'static) -> Result<Ending> {
        let Self { folder, output, listen, orders } = *self;
        let process = Process::new(stored::role(folder)?, folder, output, listen)?;
        let Some(orders) = orders else { return process.play_unsupervised(kinds, printout) };
        otlp::forward(orders)?;
        process.play(None, Some(Inbox::open(orders)?), control_files::notice_sink(output)?, kinds)
    }
}

/// One of the separate parties to a manifest: an agent, or the coordinator.
pub struct SeparateParty<'a> {
    /// The manifest, and an agent's name and model.
    pub joining: Joining<'a>,
    /// The folder with its key and certificates.
    pub keys: &'a Path,
    /// Where its state and results go, if not under `runs/`.
    pub output: Option<&'a Path>,
    /// Where it listens, if not at its address in the manifest.
    pub listen: Option<&'a str>,
    /// How long it waits for things.
    pub timing: Timing,
    /// How much its trace holds.
    pub trace: TraceOptions,
}

impl SeparateParty<'_> {
    /// Takes part in the run. The coordinator writes its result to `printout`, and an agent gets
    /// what the run has come to for it, in words.
    pub fn play(&self, kinds: &Kinds, printout: impl Write + 'static) -> Result<(Ending, String)> {
        let Self { joining, timing, .. } = *self;
        let (fleet, agreement) = kinds.join(&joining)?;
        let name = joining.own.map_or(COORDINATOR, |(name, _)| name);
        let is_mine = |participant: &Participant| participant.name() == name;
        let participant =
            super::participants(&fleet).into_iter().find(is_mine).expect("it is listed");
        let me = participant.wiring().me;

        let usual = Path::new("runs").join(format!("{}-{}", slug(&agreement.name), slug(name)));
        let output = self.output.unwrap_or(&usual);
        if output.join(RESULT).exists()
            || StoredChoices::read(output).is_ok_and(|old| old.status.is_some())
        {
            let refusal = Refusal::new("it holds a run that has ended").within(output.display());
            return Err(refusal.hint("remove it, or name a new folder with --out").into());
        }
        let (run, memory) = (agreement.run.clone(), joining.limits.memory);
        let recording = Some(self.trace.recording(&fleet, &timing));
        let settings = RunSettings { run, timing, memory, recording };
        let role = Role::new(&fleet, &settings, participant, |peer| agreement.address(peer).into());
        let process =
            Process::new(role, self.keys, output, self.listen.or(Some(agreement.address(me))))?;
        Manifest::new(&agreement.name, &fleet, "parties", timing).write_for_party(me, output)?;

        if let Party::Agent(agent) = me
            && let carries @ [_, ..] = &agreement.sharing[agent].carries[..]
        {
            tracing::info!("{name} will carry {}, which it does not hold", carries.join(", "));
        }

        let ending = process.play_unsupervised(kinds, printout)?;
        let said = match (me, &ending) {
            (Party::Agent(_), Ending::Finished(Status::Optimal | Status::Bounded)) => {
                let chosen = StoredChoices::read(output)?;
                format!("{}\n{}", list_choices(chosen.choices()), chosen.findings.text)
            }
            // The choices of a solve that found no design mean nothing, and nor does their worth.
            (Party::Agent(_), Ending::Finished(Status::Infeasible)) => {
                let chosen =
                    StoredChoices::read(output).ok().filter(|chosen| chosen.assignment.is_empty());
                chosen.map(|chosen| format!("\n{}", chosen.findings.text)).unwrap_or_default()
            }
            _ => String::new(),
        };
        Ok((ending, said))
    }
}

/// A role whose keys have been checked, and whose port is bound.
struct Process {
    config: ProcessConfig,
    output: PathBuf,
    listener: Listener,
}

impl Process {
    fn new(role: Role, keys: &Path, output: &Path, address: Option<&str>) -> Result<Self> {
        let name = role.participant.name();
        let credentials = stored::credentials(keys, name)?;
        let listener = address.map_or_else(|| listen_everywhere().map(Into::into), Listener::bind);
        let address = address.map_or_else(|| format!("port {PORT}"), String::from);
        let listener = listener.map_err(|error| {
            Refusal::new(format_args!("cannot listen on {address}: {error}"))
                .hint("name a free port on one of this machine's addresses with --listen")
        })?;
        private::create_dir(output)?;
        tracing::info!("{name} listens on {address}, and waits for the rest of its fleet");
        let config = ProcessConfig { role, credentials, output: Some(output.into()) };
        Ok(Self { config, output: output.into(), listener })
    }

    fn play_unsupervised(self, kinds: &Kinds, printout: impl Write + 'static) -> Result<Ending> {
        let _lock = Lock::take(&self.output)?;
        let role = &self.config.role;
        let notice_sink =
            unsupervised::notice_sink(self.output.clone(), &role.participant, printout);
        let token = token::token(role, &self.output)?;
        self.play(Some(token), None, notice_sink, kinds)
    }

    fn play(
        self,
        token: Option<Token>,
        inbox: Option<Inbox>,
        notice_sink: NoticeSink,
        kinds: &Kinds,
    ) -> Result<Ending> {
        let orders = unsupervised::orders(inbox)?;
        Ok(super::play_with_token(
            self.config,
            token,
            Some(self.listener),
            orders,
            notice_sink,
            kinds,
        ))
    }
}
