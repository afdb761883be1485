//! A process with no launcher: it stores its own results, and a signal stops it.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sepset_link::actor::{Ending, Notice, Order};
use sepset_model::{Choices, Findings, Outcome, Status};
use sepset_scenario::Refusal;
use sepset_trace::folder::{FORMAT, RESULT, at, read_versioned};
use sepset_trace::result::RunResult;
use sepset_wire::Orders;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use signal_hook::consts::{SIGURG, SIGUSR1};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::store::replace_durably;
use super::{NoticeSink, Participant};
use crate::cancel::{Cancel, stop_signals};
use crate::control_files::{Inbox, POLL};

/// In an agent's output folder.
const CHOICES: &str = "choices.json";

/// An agent's own design, private variables included.
#[derive(Serialize, Deserialize)]
pub struct StoredChoices {
    format: u32,
    /// How the run ended, once it has. Until then the design may not be the fleet's.
    pub status: Option<Status>,
    /// Each of its variables, with the state that it chose.
    pub assignment: Map<String, Value>,
    /// What else it has found out.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub findings: Findings,
}

fn is_empty(findings: &Findings) -> bool {
    *findings == Findings::default()
}

impl StoredChoices {
    /// Reads the choices in an agent's output folder.
    pub fn read(output: &Path) -> Result<Self, Refusal> {
        read_versioned(&output.join(CHOICES))
    }

    /// The assignment, as the agent reported it.
    pub fn choices(&self) -> Choices {
        let choice =
            |(name, state): (&String, &Value)| Some((name.clone(), state.as_str()?.into()));
        self.assignment.iter().filter_map(choice).collect()
    }

    /// A power cut must not bring back the choices of an earlier attempt, so this waits for the disk.
    fn write(&self, output: &Path) -> io::Result<()> {
        replace_durably(&output.join(CHOICES), &serde_json::to_vec_pretty(self)?)
    }
}

/// Set for a process that is sent SIGURG whenever it has new orders. It then need not poll for
/// them, which costs a hundred processes a quarter of a core.
pub(crate) const SIGNALLED: &str = "SEPSET_ORDERS_ARE_SIGNALLED";

/// Orders that end at a signal to stop, which a container's first process would otherwise ignore.
///
/// SIGUSR1 stands for [`Order::Drain`].
pub(super) fn orders(mut inbox: Option<Inbox>) -> io::Result<Orders> {
    // Handlers run in this order, so a flag is set before its signal's byte arrives.
    let (stop, is_drained) = (Cancel::on_signals()?, Arc::new(AtomicBool::new(false)));
    signal_hook::flag::register(SIGUSR1, is_drained.clone())?;
    let (mut signals, handler) = UnixStream::pair()?;
    for signal in stop_signals().chain([SIGUSR1, SIGURG]) {
        signal_hook::low_level::pipe::register(signal, handler.try_clone()?)?;
    }
    let polls = inbox.is_some() && std::env::var_os(SIGNALLED).is_none();
    signals.set_read_timeout(polls.then_some(POLL))?;
    let (sender, receiver) = mpsc::channel(16);
    std::thread::Builder::new().name("orders".into()).spawn(move || {
        while !stop.is_cancelled() && !inbox.as_mut().is_some_and(Inbox::is_abandoned) {
            while let Some(order) = inbox.as_mut().and_then(Inbox::poll) {
                let _ = sender.blocking_send(order);
            }
            if is_drained.swap(false, Ordering::SeqCst) {
                let _ = sender.blocking_send(Order::Drain);
            }
            let _timed_out = signals.read(&mut [0; 64]);
        }
    })?;
    Ok(Box::pin(ReceiverStream::new(receiver)))
}

/// Keeps a process's results in its output folder, and logs how it fares. A result is also
/// written to `printout`, in words.
pub(super) fn notice_sink(
    output: PathBuf,
    participant: &Participant,
    mut printout: impl Write + 'static,
) -> NoticeSink {
    let (seed, mut tenths_logged) = (participant.seed(), 0);
    let agents = match participant {
        Participant::Agent(_) => vec![],
        Participant::Coordinator(setup) => setup.agents.clone(),
    };
    let mut findings = Findings::default();
    Box::new(move |notice| {
        match notice {
            Notice::Findings(found) => findings.clone_from(found),
            Notice::Choices(choices) => {
                let assignment = choices.iter().map(|(name, state)| (name.clone(), json!(state)));
                let findings = std::mem::take(&mut findings);
                StoredChoices {
                    format: FORMAT,
                    status: None,
                    assignment: assignment.collect(),
                    findings,
                }
                .write(&output)?;
            }
            Notice::Outcome(outcome) => {
                let result = RunResult::new(Outcome::clone(outcome), seed, None);
                // It is stored even if nobody is reading, and printed even if the disk is full.
                let _ = write!(printout, "{result:#}");
                replace_durably(&output.join(RESULT), &serde_json::to_vec(&result)?)?;
            }
            Notice::Attempt(attempt) => {
                tracing::info!("the fleet has gathered, and attempt {attempt} begins");
                // The agents are about to replace the choices that an earlier result went with.
                let result = output.join(RESULT);
                match fs::remove_file(&result) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    removed => removed.map_err(at(&result))?,
                }
            }
            &Notice::ModelChanged(agent) => match agents.get(agent) {
                Some(name) => {
                    tracing::info!("{name} is back with another model, or another folder")
                }
                None => tracing::error!("the run ended before this model could take part in it"),
            },
            &Notice::Progress(done, steps @ 2..) => {
                let tenths = u64::from(done) * 10 / u64::from(steps);
                if std::mem::replace(&mut tenths_logged, tenths) != tenths {
                    tracing::info!("step {done} of {steps}");
                }
            }
            &Notice::Ended(Ending::Finished(status)) => {
                tracing::info!("the run has ended as {status}");
                if let Ok(chosen) = StoredChoices::read(&output) {
                    StoredChoices { status: Some(status), ..chosen }.write(&output)?;
                }
            }
            Notice::Ended(Ending::Stopped) => tracing::info!("stopped before the run had ended"),
            Notice::Ended(Ending::Orphaned) => {
                tracing::error!("waited in vain for the coordinator")
            }
            Notice::Ended(Ending::Failed(cause) | Ending::Broken(cause)) => {
                tracing::error!("{cause}")
            }
            _ => {}
        }
        Ok(())
    })
}
