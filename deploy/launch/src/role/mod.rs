//! One process of a fleet: what it is given, and how it plays its part.

pub mod keys;
mod output;
mod standalone;
mod store;
pub mod stored;
mod token;
pub mod unsupervised;

use std::path::PathBuf;

use output::Output;
pub(crate) use output::{HEARTBEAT, NoticeSink, PRINTED, keep_printed};
use sepset_coordinator::Setup;
use sepset_link::actor::{Actor, Ending, Notice, Time, Timing};
use sepset_link::attempt::Token;
use sepset_link::fault::Fault;
use sepset_link::{LinkLayer, Wiring};
use sepset_model::{COORDINATOR, Failure, Party, Seat};
use sepset_scenario::{Fleet, Kinds};
use sepset_trace::Recording;
use sepset_trace::telemetry::Telemetry;
use sepset_wire::{Credentials, Endpoint, Host, Listener, Orders};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub use standalone::{DeployedRole, SeparateParty};
pub use store::Store;

use crate::error::Result;

/// Which process a role is for, and where it stands in the fleet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Participant {
    /// An agent, with its links.
    Agent(Seat),
    /// The coordinator, with what it knows of the fleet.
    Coordinator(Setup),
}

impl Participant {
    /// The connections of the process.
    pub fn wiring(&self) -> Wiring {
        match self {
            Self::Agent(seat) => Wiring::of_agent(seat),
            Self::Coordinator(setup) => Wiring::of_coordinator(&setup.agents),
        }
    }

    /// Its name in the scenario.
    pub fn name(&self) -> &str {
        match self {
            Self::Agent(seat) => &seat.name,
            Self::Coordinator(_) => COORDINATOR,
        }
    }

    /// The run's seed.
    pub fn seed(&self) -> u64 {
        match self {
            Self::Agent(seat) => seat.seed,
            Self::Coordinator(setup) => setup.seed,
        }
    }
}

/// What all the processes of a run are told alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSettings {
    /// Identifies the run, in handshakes and in stored state.
    pub run: String,
    /// How long the fleet waits for things.
    pub timing: Timing,
    /// The most bytes of tables in one message.
    pub memory: u64,
    /// How each process records its trace, unless none does.
    pub recording: Option<Recording>,
}

/// One process's share of a scenario, and all that it knows of the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    /// The name of the scenario's kind.
    pub kind: String,
    /// What all the processes are told alike.
    #[serde(rename = "terms")]
    pub settings: RunSettings,
    /// Which process it is for.
    #[serde(rename = "post")]
    pub participant: Participant,
    /// The agent's part, or the world's rules.
    pub part: Box<RawValue>,
    /// The unannounced faults.
    pub faults: Vec<Fault>,
    /// Where each channel's far end listens, for those that this end dials.
    pub addresses: Vec<Option<String>>,
}

impl Role {
    /// The role of one process. `address` says where the process finds a party that it dials.
    pub fn new(
        fleet: &Fleet,
        settings: &RunSettings,
        participant: Participant,
        address: impl Fn(Party) -> String,
    ) -> Self {
        let wiring = participant.wiring();
        let peers = wiring.channels().zip(&wiring.peers);
        Self {
            kind: fleet.kind().into(),
            settings: settings.clone(),
            part: match &participant {
                Participant::Agent(seat) => fleet.part(seat.id),
                Participant::Coordinator(_) => fleet.rules(),
            },
            faults: fleet.faults.iter().filter(|fault| !fault.is_announced()).cloned().collect(),
            addresses: peers
                .map(|(channel, peer)| wiring.dials(channel).then(|| address(peer.party)))
                .collect(),
            participant,
        }
    }

    fn actor(
        self,
        kinds: &Kinds,
        store: Option<&mut Store>,
    ) -> Result<Result<Box<dyn Actor>, Failure>> {
        let (kind, timing) = (kinds.find(&self.kind)?, &self.settings.timing);
        Ok(match self.participant {
            Participant::Agent(seat) => {
                let saved = store.map(|store| store.checkpoint()).transpose()?.flatten();
                (kind.agent)(&self.part, seat, timing, saved.as_deref())
            }
            Participant::Coordinator(mut setup) => {
                setup.resumed_at = store.as_ref().and_then(|store| store.resumed_at());
                let journal = store.map(Store::resume_journal).transpose()?.flatten();
                (kind.coordinator)(&self.part, setup, timing, journal.as_deref())
            }
        })
    }
}

/// Every participant of a fleet: the coordinator's, and then the agents'.
pub fn participants(fleet: &Fleet) -> Vec<Participant> {
    let agents = fleet.topology().seats(fleet.seed).into_iter().map(Participant::Agent);
    std::iter::once(Participant::Coordinator(fleet.setup())).chain(agents).collect()
}

/// A role, with what a process needs to play it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ProcessConfig {
    /// The role.
    pub role: Role,
    /// The key and certificates that prove its name.
    pub credentials: Credentials,
    /// The process's own folder. Without one it cannot be restarted.
    pub output: Option<PathBuf>,
}

/// Plays a role under a launcher to its end, or until `orders` end.
pub(crate) fn play(
    config: ProcessConfig,
    listener: Option<Listener>,
    orders: Orders,
    notice_sink: NoticeSink,
    kinds: &Kinds,
) -> Ending {
    play_with_token(config, None, listener, orders, notice_sink, kinds)
}

fn play_with_token(
    config: ProcessConfig,
    token: Option<Token>,
    listener: Option<Listener>,
    orders: Orders,
    notice_sink: NoticeSink,
    kinds: &Kinds,
) -> Ending {
    let wiring = config.role.participant.wiring();
    let _span = tracing::error_span!("process", name = wiring.name).entered();
    let mut output = Output::new(config.output.as_deref(), &config.role.settings.run, notice_sink);
    output.heartbeat = (wiring.me == Party::Coordinator).then_some(Time::ZERO);
    let ending = drive(config, token, wiring, listener, orders, kinds, &mut output);
    let ending = ending.unwrap_or_else(|error| Ending::Broken(error.to_string()));
    let ending = output.close(&ending).map_or_else(|e| Ending::Broken(e.to_string()), |()| ending);
    match output.notify(Notice::Ended(ending.clone())) {
        Ok(()) => ending,
        Err(error) => Ending::Broken(error.to_string()),
    }
}

fn drive(
    ProcessConfig { mut role, credentials, output: folder }: ProcessConfig,
    token: Option<Token>,
    wiring: Wiring,
    listener: Option<Listener>,
    orders: Orders,
    kinds: &Kinds,
    output: &mut Output,
) -> Result<Ending> {
    let RunSettings { run, timing, memory, recording } = role.settings.clone();
    let mut link_layer =
        LinkLayer::new(wiring, &role.faults, role.participant.seed(), timing.patience, Time::ZERO)
            .with_token(token);
    let endpoint = Endpoint {
        run,
        credentials,
        listener,
        addresses: std::mem::take(&mut role.addresses),
        memory,
    };
    let actor = match role.actor(kinds, output.store.as_mut())? {
        Ok(actor) => actor,
        Err(failure) => return Ok(Ending::Failed(failure.to_string())),
    };
    let run = &endpoint.run;
    output.telemetry = Telemetry::start(run, link_layer.wiring());
    if let Some((folder, recording)) = folder.zip(recording) {
        let recorder = output.open_trace(&folder, run, recording, link_layer.wiring())?;
        link_layer.record_from(recorder.clock());
        link_layer.set_recorded(recorder.recorded());
    } else if output.telemetry.is_some() {
        link_layer.record_from(0);
    }
    // One thread is quickest for a message's round trip.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ending = runtime.block_on(sepset_wire::drive(actor, link_layer, endpoint, orders, output));
    // The process is about to exit, which closes its connections sooner than their destructors.
    std::mem::forget(runtime);
    Ok(ending)
}

/// Lifts the soft limit on open files, which a coordinator of a thousand agents would pass.
pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    // If it cannot be lifted, the file that is one too many says so.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}
