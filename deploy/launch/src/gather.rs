//! The result of a fleet that has no launcher to put it together.

use std::cell::RefCell;
use std::path::PathBuf;

use sepset_link::actor::Time;
use sepset_model::{Failure, Outcome, Party, Status};
use sepset_supervisor::{Conclusion, Supervisor};
use sepset_trace::folder::{RESULT, RunFolder, read_json};
use sepset_trace::result::RunResult;

use crate::error::Result;
use crate::kubernetes::{self, Fetched};
use crate::launch::ProcessEvent;
use crate::role::unsupervised::Chosen;
use crate::{Cancel, Error, Observer, Update};

/// Puts together the result of a [deployment](crate::Deploy), or of a run on Kubernetes whose
/// launcher was cut off.
#[must_use = "nothing happens until `run` is called"]
pub struct Gather<'a> {
    run: PathBuf,
    namespace: Option<String>,
    cancel: Cancel,
    observer: Observer<'a>,
}

impl<'a> Gather<'a> {
    /// For this run folder. In a deployment it is called `run`.
    pub fn new(run: impl Into<PathBuf>) -> Self {
        Self { run: run.into(), namespace: None, cancel: Cancel::new(), observer: Box::new(drop) }
    }

    /// Names the namespace in which Kubernetes manifests were created, if they name none.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Has the wait for a fleet end once this flag is set. The fleet goes on.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Has `observer` called with each [`Update`].
    pub fn observe(self, observer: impl FnMut(Update) + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Adds each agent's own choices to the coordinator's result, and stores that as the run's.
    ///
    /// A fleet on Kubernetes is waited for, and its output is fetched. Any other must have ended.
    pub fn run(self) -> Result<RunResult, Error> {
        let folder = RunFolder::open(&self.run)?;
        let observer = RefCell::new(self.observer);
        let notify = |update| observer.borrow_mut()(update);
        let outcome =
            match kubernetes::fetch(&folder, self.namespace.as_deref(), &self.cancel, &notify)? {
                Fetched::Results => from_results(&folder)?,
                Fetched::Events(events) => match folder.result()? {
                    // The launcher's own result also counts the faults that it brought about.
                    Some(result) if result.status != Status::Incomplete => return Ok(result),
                    _ => from_events(&folder, events)?,
                },
            };
        let result = RunResult::new(outcome, folder.manifest.seed, Some(folder.path.clone()));
        folder.finish(&result, None)?;
        Ok(result)
    }
}

fn from_results(folder: &RunFolder) -> Result<Outcome> {
    let hint = "the coordinator of a deployed fleet writes it when the run ends; \
                `sepset run` needs no gathering";
    let public: RunResult = read_json(&folder.output(Party::Coordinator).join(RESULT))
        .map_err(|refusal| refusal.hint(hint))?;
    let mut outcome = public.outcome();
    for agent in 0..folder.manifest.topology.agents.len() {
        match Chosen::read(&folder.output(Party::Agent(agent))) {
            Ok(chosen) => {
                outcome.verdict.assign(&chosen.choices());
                outcome.verdict.add(chosen.findings);
            }
            Err(refusal) if outcome.verdict.assignment().is_some() => return Err(refusal.into()),
            // With no design, an agent may have had nothing to write.
            Err(_) => {}
        }
    }
    Ok(outcome)
}

fn from_events(folder: &RunFolder, events: Vec<ProcessEvent>) -> Result<Outcome> {
    let mut supervisor = Supervisor::new(&folder.manifest.topology.agents, &[], false);
    for event in events {
        if let ProcessEvent::Notice(party, notice) = event {
            supervisor.handle_notice(Time::ZERO, party, notice);
        }
    }
    if !supervisor.is_over() {
        supervisor.interrupt();
    }
    let unfinished = "the run did not end, and its output so far is fetched\n  \
                      hint: carry it on with `sepset run SCENARIO --resume RUN`";
    let Conclusion { mut outcome, choices } =
        supervisor.conclude(|| Err(Failure::new(unfinished)))?;
    if outcome.verdict.assignment().is_some() {
        outcome.verdict.assign(&choices);
    }
    Ok(outcome)
}
