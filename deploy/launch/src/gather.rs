//! The result of a fleet that has no launcher to put it together.

use std::cell::RefCell;
use std::path::PathBuf;

use sepset_link::actor::{Ending, Notice, Time};
use sepset_model::{Choices, Failure, Outcome, Party, Status, Verdict};
use sepset_supervisor::Supervisor;
use sepset_trace::folder::{RESULT, RunFolder, read_json};
use sepset_trace::result::RunResult;

use crate::error::Result;
use crate::kubernetes::{self, Fetched};
use crate::launch::ProcessEvent;
use crate::role::unsupervised::StoredChoices;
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

/// What one agent has left behind.
#[derive(Clone, Default)]
struct AgentOutput {
    choices: Choices,
    /// Whether it was there when the run ended.
    has_finished: bool,
}

fn from_results(folder: &RunFolder) -> Result<Outcome> {
    let hint = "the coordinator of a deployed fleet writes it when the run ends; \
                `sepset run` needs no gathering";
    let public: RunResult = read_json(&folder.output(Party::Coordinator).join(RESULT))
        .map_err(|refusal| refusal.hint(hint))?;
    let (mut outcome, mut agents) = (public.outcome(), vec![]);
    for agent in 0..folder.manifest.topology.agents.len() {
        match StoredChoices::read(&folder.output(Party::Agent(agent))) {
            Ok(stored) => {
                let has_finished = stored.status.is_some();
                agents.push(AgentOutput { choices: stored.choices(), has_finished });
                outcome.verdict.add(stored.findings);
            }
            Err(refusal) if outcome.verdict.assignment().is_some() => return Err(refusal.into()),
            // With no design, an agent may have had nothing to write.
            Err(_) => {}
        }
    }
    add_choices(&mut outcome, &agents);
    Ok(outcome)
}

fn from_events(folder: &RunFolder, events: Vec<ProcessEvent>) -> Result<Outcome> {
    let names = &folder.manifest.topology.agents;
    let mut supervisor = Supervisor::new(names, &[], false);
    let mut agents = vec![AgentOutput::default(); names.len()];
    for event in events {
        let ProcessEvent::Notice(party, notice) = event else { continue };
        match (party, &notice) {
            (Party::Agent(id), Notice::Choices(choices)) => agents[id].choices.clone_from(choices),
            (Party::Agent(id), Notice::Ended(Ending::Finished(_))) => {
                agents[id].has_finished = true
            }
            _ => {}
        }
        supervisor.handle_notice(Time::ZERO, party, notice);
    }
    if !supervisor.is_over() {
        supervisor.interrupt();
    }
    let unfinished = "the run did not end, and its output so far is fetched\n  \
                      hint: carry it on with `sepset run SCENARIO --resume RUN`";
    let mut outcome = supervisor.conclude(|| Err(Failure::new(unfinished)))?.outcome;
    add_choices(&mut outcome, &agents);
    Ok(outcome)
}

/// Completes the assignment, if there is one, with the agents' private choices.
///
/// An agent that left a search early may have written its part of an earlier design. A launcher
/// finds that out by scoring the design. There is no scenario here, so it is not claimed at all.
fn add_choices(outcome: &mut Outcome, agents: &[AgentOutput]) {
    let Some(public) = outcome.verdict.assignment() else { return };
    let is_search = outcome.history.len() > 1
        && matches!(outcome.verdict.status, Status::Optimal | Status::Bounded);
    let may_be_stale = |AgentOutput { choices, has_finished }: &AgentOutput| {
        let is_public = |(name, _): &(String, String)| public.contains_key(name);
        !has_finished && (choices.is_empty() || !choices.iter().all(is_public))
    };
    if is_search && agents.iter().any(may_be_stale) {
        outcome.verdict = Verdict::new(Status::Incomplete, None);
        outcome.missing.push("the private choices of an agent that left before the end".into());
    } else {
        agents.iter().for_each(|agent| outcome.verdict.assign(&agent.choices));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The outcome of a run with the public variable `x`, whose one agent chose these.
    fn gathered(steps: usize, variables: &[&str], has_finished: bool) -> Outcome {
        let mut outcome = Outcome::empty();
        outcome.history = vec![1.0; steps];
        outcome.verdict =
            Verdict::new(Status::Optimal, Some(1.0)).with(Verdict::ASSIGNMENT, json!({"x": "a"}));
        let choices = variables.iter().map(|&name| (name.into(), "a".into())).collect();
        add_choices(&mut outcome, &[AgentOutput { choices, has_finished }]);
        outcome
    }

    #[test]
    fn a_search_has_no_design_if_an_agent_with_private_choices_left_early() {
        let Outcome { verdict, missing, .. } = gathered(9, &["x", "y"], false);
        assert_eq!((verdict.status, verdict.value), (Status::Incomplete, None));
        assert_eq!((verdict.assignment(), missing.len()), (None, 1));

        let assigned = |outcome: Outcome| outcome.verdict.assignment().map(|all| all.len());
        assert_eq!(assigned(gathered(9, &["x", "y"], true)), Some(2));
        assert_eq!(assigned(gathered(9, &["x"], false)), Some(1));
        assert_eq!(assigned(gathered(1, &["x", "y"], false)), Some(2));
    }
}
