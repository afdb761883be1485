//! A world that is another program.

use std::collections::BTreeMap;
use std::time::Duration;

use sepset_api::v1::world_request::Request;
use sepset_api::v1::{self, WorldAnswer, WorldRequest};
use sepset_api::{AgentId, Failure, LinkQuality, Status, Verdict, World};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::printed::Printed;
use crate::process::Program;
use crate::session::Session;
use crate::view::{self, View};

/// The coordinator's part of an external scenario.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rules {
    pub(crate) source: Source,
    pub(crate) agents: Vec<String>,
    pub(crate) links: Vec<[AgentId; 2]>,
    /// The most in one episode.
    pub(crate) steps: u32,
    /// Without a number there is one, which the result does not list.
    pub(crate) episodes: Option<u32>,
    pub(crate) broadcast: bool,
    /// The links that list their variables, by position, with what a tree should make of them.
    /// A role of the first release has no such list, and forms no trees.
    #[serde(default)]
    pub(crate) link_weights: Option<BTreeMap<usize, Option<u32>>>,
}

/// Where the steps come from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Program(Program),
    /// The utilities of a past run. A launcher must not start what was meant for a container.
    Record(Vec<f64>),
}

enum Backend {
    Program(Program, Box<Session<WorldRequest, WorldAnswer>>),
    Record(std::vec::IntoIter<f64>),
}

/// Hosts a program that serves `sepset.v1.World`, with one session for each episode.
pub struct ForeignWorld {
    rules: Rules,
    seed: u64,
    backend: Backend,
    latest: WorldAnswer,
    /// Those of the last step, which outlast the next episode's reset.
    metrics: BTreeMap<String, f64>,
    picture: String,
    /// Whether the next step is to be drawn.
    draws: bool,
    printed: Printed,
    /// The sum of each episode that has ended.
    episodes: Vec<f64>,
    /// The steps of the current episode so far, and their sum.
    steps: u32,
    sum: f64,
}

impl World for ForeignWorld {
    type Rules = Rules;
    type Observation = View;
    type Action = String;

    fn new(rules: Rules, seed: u64) -> Result<Self, Failure> {
        let printed = Printed::new("world");
        let (backend, latest) = match rules.source.clone() {
            Source::Record(record) => (Backend::Record(record.into_iter()), WorldAnswer::default()),
            Source::Program(program) => {
                let (session, answer) = rules.reset(&program, &printed, seed, 0)?;
                (Backend::Program(program, Box::new(session)), answer)
            }
        };
        let mut world = Self {
            rules,
            seed,
            backend,
            latest,
            metrics: BTreeMap::new(),
            picture: String::new(),
            draws: false,
            printed,
            episodes: vec![],
            steps: 0,
            sum: 0.0,
        };
        world.pass_ended_episodes()?;
        Ok(world)
    }

    fn steps(&self) -> u32 {
        self.rules.total_steps()
    }

    fn is_over(&self) -> bool {
        self.episode() == self.rules.episodes.unwrap_or(1)
    }

    fn observe(&self, agent: AgentId) -> View {
        View::new(self.latest.views[agent].clone(), self.episode())
    }

    fn blocked(&self, _links: &[[AgentId; 2]]) -> Vec<usize> {
        let links = self.latest.links_up.iter().enumerate();
        links.filter_map(|(link, up)| (!up).then_some(link)).collect()
    }

    fn quality(&self, _links: &[[AgentId; 2]]) -> Vec<LinkQuality> {
        let quality = |&v1::LinkQuality { loss, delay, rate }: &v1::LinkQuality| {
            // One that is too long to hold is refused by the coordinator, which names the link.
            let delay = Duration::try_from_secs_f64(delay).unwrap_or(Duration::MAX);
            LinkQuality { loss, delay, rate }
        };
        self.latest.quality.iter().map(quality).collect()
    }

    fn forms_trees(&self) -> bool {
        self.rules.link_weights.is_some()
    }

    fn link_weight(&self, link: usize) -> Option<u32> {
        *self.rules.link_weights.as_ref()?.get(&link).unwrap_or(&Some(0))
    }

    fn act(&mut self, actions: &[Option<String>], rewards: &mut [f64]) -> Result<f64, Failure> {
        let utility = match &mut self.backend {
            Backend::Record(record) => {
                record.next().ok_or_else(|| Failure::new("the record has no such step"))?
            }
            Backend::Program(_, session) => {
                let actions =
                    actions.iter().map(|action| action.as_deref().unwrap_or("null").into());
                let draw = std::mem::take(&mut self.draws);
                let step = Request::Step(v1::JointAction { actions: actions.collect(), draw });
                self.latest = session.call(WorldRequest { request: Some(step) })?;
                self.rules.check(&self.latest).map_err(|cause| session.reject(cause))?;
                rewards[..self.latest.rewards.len()].copy_from_slice(&self.latest.rewards);
                self.metrics = self.latest.metrics.drain().collect();
                self.picture = std::mem::take(&mut self.latest.picture);
                self.latest.utility
            }
        };
        self.steps += 1;
        self.sum += utility;
        self.pass_ended_episodes()?;
        Ok(utility)
    }

    fn metrics(&self) -> Vec<(&str, f64)> {
        self.metrics.iter().map(|(name, &number)| (name.as_str(), number)).collect()
    }

    fn expect_draw(&mut self) {
        self.draws = true;
    }

    fn draw(&mut self) -> Result<Option<String>, Failure> {
        Ok(Some(std::mem::take(&mut self.picture)).filter(|picture| !picture.is_empty()))
    }

    fn take_printed(&mut self) -> Option<Vec<u8>> {
        self.printed.take()
    }

    fn observation_json(view: &View) -> Value {
        view.clone().into_message(false).observation.parse().unwrap_or_default()
    }

    fn action_json(action: &String) -> Value {
        action.parse().unwrap_or_default()
    }

    fn broadcasts(&self, _step: u32) -> bool {
        self.rules.broadcast
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        let value = history.iter().fold(0.0, |sum, step| sum + step);
        let verdict = Verdict::new(Status::Finished, Some(value));
        match self.rules.episodes {
            Some(_) => verdict.with("episodes", &self.episodes),
            None => verdict,
        }
    }

    fn recall(rules: Rules, utilities: impl Iterator<Item = f64>) -> Rules {
        Rules { source: Source::Record(utilities.collect()), ..rules }
    }
}

impl ForeignWorld {
    fn episode(&self) -> u32 {
        self.episodes.len() as u32
    }

    /// Moves on to an episode that has a step to play, or to the end of the run.
    fn pass_ended_episodes(&mut self) -> Result<(), Failure> {
        while !self.is_over() && (self.latest.over || self.steps == self.rules.steps) {
            self.episodes.push(self.sum);
            (self.steps, self.sum) = (0, 0.0);
            let (episode, is_over) = (self.episode(), self.is_over());
            if let Backend::Program(program, session) = &mut self.backend {
                session.close()?;
                if !is_over {
                    (**session, self.latest) =
                        self.rules.reset(program, &self.printed, self.seed, episode)?;
                }
            }
        }
        Ok(())
    }
}

impl Rules {
    /// The most steps in a run.
    pub(crate) fn total_steps(&self) -> u32 {
        self.steps * self.episodes.unwrap_or(1)
    }

    /// Begins an episode of the run that has this seed.
    fn reset(
        &self,
        program: &Program,
        printed: &Printed,
        seed: u64,
        episode: u32,
    ) -> Result<(Session<WorldRequest, WorldAnswer>, WorldAnswer), Failure> {
        let ends = |ends: &[AgentId; 2]| {
            let [a, b] = ends.map(|end| self.agents[end].clone());
            v1::Ends { a, b }
        };
        let reset = v1::Reset {
            seed: seed.wrapping_add(episode.into()),
            settings: program.settings.clone(),
            agents: self.agents.clone(),
            links: self.links.iter().map(ends).collect(),
            steps: self.steps,
            episode,
        };
        let reset = WorldRequest { request: Some(Request::Reset(reset)) };
        let (mut session, answer) =
            Session::open(program.clone(), printed, "/sepset.v1.World/Host", reset)?;
        self.check(&answer).map_err(|cause| session.reject(cause))?;
        Ok((session, answer))
    }

    fn check(&self, answer: &WorldAnswer) -> Result<(), String> {
        let (agents, links) = (self.agents.len(), self.links.len());
        for (list, given, expected, optional) in [
            ("views", answer.views.len(), agents, answer.over),
            ("rewards", answer.rewards.len(), agents, true),
            ("links_up", answer.links_up.len(), links, true),
            ("quality", answer.quality.len(), links, true),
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
        let mut delays = answer.quality.iter().map(|quality| quality.delay).zip(&self.links);
        if let Some((delay, ends)) = delays.find(|(delay, _)| delay.is_nan() || *delay < 0.0) {
            let [a, b] = ends.map(|end| &self.agents[end]);
            return Err(format!("link {a} - {b}: `delay` is 0 or more seconds, not {delay}"));
        }
        if !answer.picture.is_empty() && !answer.picture.contains("<svg") {
            return Err("the picture is not an SVG document".into());
        }
        answer.views.iter().zip(&self.agents).try_for_each(|(view, agent)| view::check(view, agent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_what_is_wrong_with_an_answer() {
        let (agents, source) = (vec!["a".into(), "b".into()], Source::Record(vec![]));
        let rules = Rules {
            source,
            agents,
            links: vec![[0, 1]],
            steps: 1,
            episodes: None,
            broadcast: true,
            link_weights: None,
        };
        let check = |spoil: fn(&mut WorldAnswer)| {
            let view =
                v1::View { observation: "[1]".into(), legal: "[0, 1]".into(), arrays: vec![] };
            let mut answer = WorldAnswer { views: vec![view; 2], ..WorldAnswer::default() };
            spoil(&mut answer);
            rules.check(&answer).err().unwrap_or_default()
        };
        assert_eq!(check(|_| {}), "");
        assert_eq!(check(|a| (a.over, a.views) = (true, vec![])), "");
        assert!(check(|a| a.views.clear()).starts_with("`views` has 0 items"));
        assert!(check(|a| a.rewards = vec![0.0; 3]).starts_with("`rewards` has 3 items"));
        assert!(check(|a| a.links_up = vec![true; 2]).starts_with("`links_up` has 2 items"));
        let early = |a: &mut WorldAnswer| {
            a.quality = vec![v1::LinkQuality { delay: -1.0, ..Default::default() }];
        };
        assert!(check(early).starts_with("link a - b: `delay` is 0 or more"));
        assert!(check(|a| a.picture = "floor.svg".into()).contains("not an SVG document"));
        assert!(check(|a| a.utility = f64::NAN).ends_with("must be finite"));
        assert!(check(|a| a.views[1].observation = "{".into()).contains("of b is not JSON"));
        assert!(check(|a| a.views[0].legal = "[]".into()).contains("legal actions of a"));
    }
}
