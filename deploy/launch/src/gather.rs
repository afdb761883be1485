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
    /// What they add to the value.
    share: Option<f64>,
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
                let (share, has_finished) = (stored.findings.share(), stored.status.is_some());
                agents.push(AgentOutput { choices: stored.choices(), share, has_finished });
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
            (Party::Agent(id), Notice::Findings(findings)) => agents[id].share = findings.share(),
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
/// After a fault in a search, an agent may have written its part of another design. There is no
/// scenario here to score the whole with, so the agents' own shares must bear it out.
fn add_choices(outcome: &mut Outcome, agents: &[AgentOutput]) {
    let Some(public) = outcome.verdict.assignment() else { return };
    let is_search = outcome.history.len() > 1
        && matches!(outcome.verdict.status, Status::Optimal | Status::Bounded);
    let may_be_stale = |AgentOutput { choices, share, has_finished }: &AgentOutput| {
        let is_public = |(name, _): &(String, String)| public.contains_key(name);
        let is_suspect = !has_finished || share.is_some() && !outcome.degraded.is_empty();
        is_suspect && (choices.is_empty() || !choices.iter().all(is_public))
    };
    if is_search && agents.iter().any(may_be_stale) && !bear_out(agents, &outcome.verdict) {
        outcome.verdict = Verdict::new(Status::Incomplete, None);
        outcome.missing.push("an agent's private choices for the best design".into());
    } else {
        agents.iter().for_each(|agent| outcome.verdict.assign(&agent.choices));
    }
}

/// Whether the agents chose the public states of the verdict, and their shares add up to its value.
fn bear_out(agents: &[AgentOutput], verdict: &Verdict) -> bool {
    let shares: Option<Vec<_>> = agents.iter().map(|agent| agent.share).collect();
    let (Some(shares), Some(value), Some(public)) = (shares, verdict.value, verdict.assignment())
    else {
        return false;
    };
    let mut choices = agents.iter().flat_map(|agent| &agent.choices);
    let size: f64 = shares.iter().map(|share| share.abs()).sum();
    let rounding = shares.len() as f64 * f64::EPSILON * size;
    choices.all(|(name, state)| public.get(name).is_none_or(|chosen| chosen == state))
        && (shares.iter().sum::<f64>() - value).abs() <= rounding
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An agent that was there at the end, and chose these states.
    fn agent(choices: &[(&str, &str)], share: f64) -> AgentOutput {
        let choices = choices.iter().map(|&(name, state)| (name.into(), state.into())).collect();
        AgentOutput { choices, share: Some(share), has_finished: true }
    }

    /// How many variables are assigned after a run whose design has `x = a` and is worth 0.3.
    fn assigned(steps: usize, degraded: &[u32], agents: &[AgentOutput]) -> Option<usize> {
        let mut outcome = Outcome::empty();
        (outcome.history, outcome.degraded) = (vec![0.3; steps], degraded.into());
        outcome.verdict =
            Verdict::new(Status::Optimal, Some(0.3)).with(Verdict::ASSIGNMENT, json!({"x": "a"}));
        add_choices(&mut outcome, agents);
        let count = outcome.verdict.assignment().map(|all| all.len());
        assert_eq!(outcome.verdict.status == Status::Incomplete, count.is_none());
        assert_eq!(outcome.missing.len(), usize::from(count.is_none()));
        count
    }

    #[test]
    fn after_a_fault_a_search_has_a_design_only_if_the_agents_bear_it_out() {
        let other = agent(&[("x", "a")], 0.1);
        for (public, share, expected) in [("a", 0.2, Some(2)), ("a", 0.1, None), ("b", 0.2, None)] {
            let stayed = agent(&[("x", public), ("y", "a")], share);
            let left = AgentOutput { has_finished: false, ..stayed.clone() };
            assert_eq!(assigned(9, &[8], &[other.clone(), stayed]), expected);
            assert_eq!(assigned(9, &[], &[other.clone(), left]), expected);
        }
    }

    #[test]
    fn only_private_choices_of_a_search_need_bearing_out() {
        let left =
            |choices| AgentOutput { share: None, has_finished: false, ..agent(choices, 0.0) };
        let (public, private) = ([("x", "a")], [("x", "a"), ("y", "a")]);
        assert_eq!(assigned(9, &[], &[left(&private)]), None);
        assert_eq!(assigned(9, &[], &[left(&public)]), Some(1));
        assert_eq!(assigned(1, &[], &[left(&private)]), Some(2));
    }
}
