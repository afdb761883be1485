//! A process with no launcher: it stores its own results, and a signal stops it.

use std::io::{
    Read, Write, {self},
};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use sepset_link::actor::{Ending, Notice};
use sepset_model::{Outcome, Status};
use sepset_scenario::Refusal;
use sepset_trace::folder::{FORMAT, RESULT, read_versioned, replace};
use sepset_trace::result::RunResult;
use sepset_wire::Orders;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::NoticeSink;
use super::control_files::{Inbox, POLL};

/// In an agent's output folder.
const CHOICES: &str = "choices.json";

/// An agent's own design, private variables included.
#[derive(Serialize, Deserialize)]
pub struct Chosen {
    format: u32,
    /// How the run ended, once it has. Until then the design may not be the fleet's.
    pub status: Option<Status>,
    pub assignment: Map<String, Value>,
}

impl Chosen {
    pub fn read(output: &Path) -> Result<Self, Refusal> {
        read_versioned(&output.join(CHOICES))
    }

    fn write(&self, output: &Path) -> io::Result<()> {
        replace(&output.join(CHOICES), &serde_json::to_vec_pretty(self)?)
    }
}

/// Orders that end at SIGINT or SIGTERM, which a container's first process would otherwise ignore.
pub fn orders(mut inbox: Option<Inbox>) -> io::Result<Orders> {
    let (mut signals, handler) = UnixStream::pair()?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::low_level::pipe::register(signal, handler.try_clone()?)?;
    }
    signals.set_read_timeout(inbox.as_ref().map(|_| POLL))?;
    let (sender, receiver) = mpsc::channel(16);
    std::thread::Builder::new().name("orders".into()).spawn(move || {
        while !inbox.as_mut().is_some_and(Inbox::is_abandoned) && signals.read(&mut [0]).is_err() {
            while let Some(order) = inbox.as_mut().and_then(Inbox::poll) {
                let _ = sender.blocking_send(order);
            }
        }
    })?;
    Ok(Box::pin(ReceiverStream::new(receiver)))
}

/// Keeps a process's results in its output folder, and logs how it fares.
pub fn notice_sink(output: PathBuf, seed: u64) -> NoticeSink {
    let mut tenths_logged = 0;
    Box::new(move |notice| {
        match notice {
            Notice::Choices(choices) => {
                let assignment = choices.iter().map(|(name, state)| (name.clone(), json!(state)));
                Chosen { format: FORMAT, status: None, assignment: assignment.collect() }
                    .write(&output)?;
            }
            Notice::Outcome(outcome) => {
                let result = RunResult::new(Outcome::clone(outcome), seed, None);
                // It is stored even if nobody is reading, and printed even if the disk is full.
                let _ = write!(io::stdout(), "{}", account(&result));
                replace(&output.join(RESULT), &serde_json::to_vec(&result)?)?;
            }
            &Notice::Progress(done, steps @ 2..) => {
                let tenths = u64::from(done) * 10 / u64::from(steps);
                if std::mem::replace(&mut tenths_logged, tenths) != tenths {
                    tracing::info!("step {done} of {steps}");
                }
            }
            &Notice::Ended(Ending::Finished(status)) => {
                tracing::info!("the run has ended as {status}");
                if let Ok(chosen) = Chosen::read(&output) {
                    Chosen { status: Some(status), ..chosen }.write(&output)?;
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

/// A result in words, as far as it can be told without the scenario.
pub fn account(result: &RunResult) -> String {
    let assignment = result.detail.get("assignment").and_then(Value::as_object);
    format!("{result}{}", assignment.map(listing).unwrap_or_default())
}

/// Variables and their states, a line each, below an empty line.
pub fn listing(assignment: &Map<String, Value>) -> String {
    let line = |(name, state): (_, &Value)| format!("{name} = {}\n", state.as_str().unwrap_or("?"));
    format!("\n{}", assignment.iter().map(line).collect::<String>())
}
