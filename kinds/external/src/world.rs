//! A world that is another program.

use sepset_api::v1::world_request::Request;
use sepset_api::v1::{self, WorldAnswer, WorldRequest};
use sepset_api::{AgentId, Failure, Status, Verdict, World};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::check_json;
use crate::process::Program;
use crate::session::Session;

/// The coordinator's part of an external scenario.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rules {
    pub(crate) source: Source,
    pub(crate) agents: Vec<String>,
    pub(crate) links: Vec<[AgentId; 2]>,
    pub(crate) steps: u32,
    pub(crate) broadcast: bool,
}

/// Where the steps come from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Program(Program),
    /// The utilities of a past run. A launcher must not start what was meant for a container.
    Record(Vec<f64>),
}

/// What one agent is shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    /// JSON, or nothing if the agent is out of play.
    pub observation: String,
    /// A JSON list of the actions that it may take, or nothing if any will do.
    pub legal: String,
}

enum Backend {
    Program(Box<Session<WorldRequest, WorldAnswer>>),
    Record(std::vec::IntoIter<f64>),
}

/// Hosts a program that serves `sepset.v1.World`.
pub struct ForeignWorld {
    rules: Rules,
    backend: Backend,
    latest: WorldAnswer,
}

impl World for ForeignWorld {
    type Rules = Rules;
    type Observation = View;
    type Action = String;

    fn new(rules: Rules, seed: u64) -> Result<Self, Failure> {
        let (backend, latest) = match rules.source.clone() {
            Source::Record(record) => (Backend::Record(record.into_iter()), WorldAnswer::default()),
            Source::Program(program) => {
                let reset = rules.reset(seed, program.settings.clone());
                let (mut session, answer) = Session::open(program, "/sepset.v1.World/Host", reset)?;
                rules.check(&answer).map_err(|cause| session.reject(cause))?;
                (Backend::Program(Box::new(session)), answer)
            }
        };
        Ok(Self { rules, backend, latest })
    }

    fn steps(&self) -> u32 {
        self.rules.steps
    }

    fn is_over(&self) -> bool {
        self.latest.over
    }

    fn observe(&self, agent: AgentId) -> View {
        let v1::View { observation, legal } = self.latest.views[agent].clone();
        View { observation, legal }
    }

    fn blocked(&self, _links: &[[AgentId; 2]]) -> Vec<usize> {
        let links = self.latest.links_up.iter().enumerate();
        links.filter_map(|(link, up)| (!up).then_some(link)).collect()
    }

    fn act(&mut self, actions: &[Option<String>], rewards: &mut [f64]) -> Result<f64, Failure> {
        let session = match &mut self.backend {
            Backend::Program(session) => session,
            Backend::Record(record) => {
                return record.next().ok_or_else(|| Failure::new("the record has no such step"));
            }
        };
        let actions = actions.iter().map(|action| action.as_deref().unwrap_or("null").into());
        let step = Request::Step(v1::JointAction { actions: actions.collect() });
        let answer = session.call(WorldRequest { request: Some(step) })?;
        self.rules.check(&answer).map_err(|cause| session.reject(cause))?;
        rewards[..answer.rewards.len()].copy_from_slice(&answer.rewards);
        self.latest = answer;
        Ok(self.latest.utility)
    }

    fn broadcasts(&self, _step: u32) -> bool {
        self.rules.broadcast
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(history.iter().fold(0.0, |sum, step| sum + step)))
    }

    fn recall(rules: Rules, utilities: impl Iterator<Item = f64>) -> Rules {
        Rules { source: Source::Record(utilities.collect()), ..rules }
    }
}

impl Rules {
    fn reset(&self, seed: u64, settings: String) -> WorldRequest {
        let ends = |ends: &[AgentId; 2]| {
            let [a, b] = ends.map(|end| self.agents[end].clone());
            v1::Ends { a, b }
        };
        let (agents, links) = (self.agents.clone(), self.links.iter().map(ends).collect());
        let reset = v1::Reset { seed, settings, agents, links, steps: self.steps };
        WorldRequest { request: Some(Request::Reset(reset)) }
    }

    fn check(&self, answer: &WorldAnswer) -> Result<(), String> {
        let (agents, links) = (self.agents.len(), self.links.len());
        for (list, given, expected, optional) in [
            ("views", answer.views.len(), agents, answer.over),
            ("rewards", answer.rewards.len(), agents, true),
            ("links_up", answer.links_up.len(), links, true),
        ] {
            if given != expected && !(optional && given == 0) {
                return Err(format!(
                    "`{list}` has {given} items, where the scenario needs {expected}"
                ));
            }
        }
        if !answer.rewards.iter().chain([&answer.utility]).all(|number| number.is_finite()) {
            return Err("the world utility and every reward must be finite".into());
        }
        for (v1::View { observation, legal }, agent) in answer.views.iter().zip(&self.agents) {
            if !observation.is_empty() {
                check_json(observation, format_args!("the observation of {agent}"))?;
            }
            let is_list =
                || serde_json::from_str(legal).is_ok_and(|l: Vec<IgnoredAny>| !l.is_empty());
            if !legal.is_empty() && !is_list() {
                return Err(format!("the legal actions of {agent} are not a list of one or more"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_what_is_wrong_with_an_answer() {
        let (agents, source) = (vec!["a".into(), "b".into()], Source::Record(vec![]));
        let rules = Rules { source, agents, links: vec![[0, 1]], steps: 1, broadcast: true };
        let check = |spoil: fn(&mut WorldAnswer)| {
            let view = v1::View { observation: "[1]".into(), legal: "[0, 1]".into() };
            let mut answer = WorldAnswer { views: vec![view; 2], ..WorldAnswer::default() };
            spoil(&mut answer);
            rules.check(&answer).err().unwrap_or_default()
        };
        assert_eq!(check(|_| {}), "");
        assert_eq!(check(|a| (a.over, a.views) = (true, vec![])), "");
        assert!(check(|a| a.views.clear()).starts_with("`views` has 0 items"));
        assert!(check(|a| a.rewards = vec![0.0; 3]).starts_with("`rewards` has 3 items"));
        assert!(check(|a| a.links_up = vec![true; 2]).starts_with("`links_up` has 2 items"));
        assert!(check(|a| a.utility = f64::NAN).ends_with("must be finite"));
        assert!(check(|a| a.views[1].observation = "{".into()).contains("of b is not JSON"));
        assert!(check(|a| a.views[0].legal = "[]".into()).contains("legal actions of a"));
    }
}
