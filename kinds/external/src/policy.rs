//! A policy that is another program. Its tables go through the one collect-and-distribute engine.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use sepset_api::v1::policy_answer::Answer;
use sepset_api::v1::policy_request::Request;
use sepset_api::v1::{self, PolicyAnswer, PolicyRequest};
use sepset_api::{
    Exchange, Failure, Feedback, Heard, Next, Place, Policy, Progress, Seat, Solution, Variable,
    Wait, Wave,
};
use serde::{Deserialize, Serialize};

use crate::check_json;
use crate::messages::{self, MESSAGE_WAVES};
use crate::planner::{GraphPart, Planner};
use crate::printed::Printed;
use crate::process::Program;
use crate::proposal::{AgentVariables, Proposal};
use crate::session::Session;
use crate::view::{self, View};

const NO_CHOICES: &str = "{}";

/// One agent's part of an external scenario.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub(crate) program: Program,
    /// The variables that are on none of its links.
    pub(crate) own: Vec<Variable>,
    pub(crate) place: Place,
    /// Its share of the run's memory.
    pub(crate) most_cells: f64,
    /// Present unless the links are a hypertree whose variables have no owners.
    #[serde(default)]
    pub(crate) graph: Option<GraphPart>,
    /// The names of the whole fleet, to say who was within reach.
    #[serde(default)]
    pub(crate) agents: Arc<[String]>,
    /// What it saved in a run that is loaded, in Base64.
    #[serde(default)]
    pub(crate) loaded: Option<Arc<str>>,
    /// Whether it is given no feedback.
    #[serde(default)]
    pub(crate) frozen: bool,
}

/// Asks a program that serves `sepset.v1.Policy`.
pub struct ForeignPolicy {
    /// In a cell, because `save` takes `&self` and must call the program.
    session: RefCell<Session<PolicyRequest, PolicyAnswer>>,
    printed: Printed,
    options: v1::PolicyOptions,
    frozen: bool,
    /// What the program last saved, until the run folder has it.
    export: Cell<Option<Vec<u8>>>,
    variables: AgentVariables,
    planner: Planner,
    agents: Arc<[String]>,
    /// Whether the last plan lacked a message or an owner, and whether it was legal.
    lacked: bool,
    was_legal: bool,
    /// The wave of the program's own messages that it waits for, if it does.
    wave: Option<Wave>,
    /// The episode of the last observation that the program was shown.
    episode: Option<u32>,
    decision: Decision,
    legal: String,
    /// The values behind the last action, for its feedback. `None` if it was out of play.
    choices: Option<String>,
    /// Whether the user has been told of a step with no legal plan.
    warned: bool,
}

/// What the program made of the last observation.
enum Decision {
    OutOfPlay,
    Action(String),
    Proposal(Proposal),
}

impl Policy for ForeignPolicy {
    type Part = Part;
    type Observation = View;
    type Action = String;

    fn new(
        Part { program, own, place, most_cells, graph, agents, loaded, frozen }: Part,
        seat: &Seat,
    ) -> Result<Self, Failure> {
        let variables = AgentVariables::new(own, seat);
        let start = Request::Start(v1::Start {
            name: seat.name.clone(),
            seed: seat.stream("external").bits(),
            settings: program.settings.clone(),
            variables: variables.dimensions(),
            neighbours: messages::neighbours(seat),
            frozen,
        });
        let start = PolicyRequest { request: Some(start), ..PolicyRequest::default() };
        let printed = Printed::new(&seat.name);
        let (mut session, started): (_, PolicyAnswer) =
            Session::open(program, &printed, "/sepset.v1.Policy/Play", start)?;
        let options = match started.answer {
            Some(Answer::Options(options)) => options,
            _ => v1::PolicyOptions::default(),
        };
        if let Some(loaded) = loaded {
            let saved = BASE64_STANDARD.decode(&*loaded).map_err(Failure::new)?;
            let request = Some(Request::Restore(saved.into()));
            session.call(PolicyRequest { request, ..PolicyRequest::default() })?;
        }
        Ok(Self {
            session: RefCell::new(session),
            printed,
            options,
            frozen,
            export: Cell::new(None),
            variables,
            planner: Planner::new(place, graph, most_cells),
            agents,
            lacked: false,
            was_legal: true,
            wave: None,
            episode: None,
            decision: Decision::OutOfPlay,
            legal: String::new(),
            choices: Some(NO_CHOICES.into()),
            warned: false,
        })
    }

    fn observe(&mut self, view: View, exchange: &mut Exchange) -> Progress<String> {
        self.legal.clone_from(&view.legal);
        self.wave = None;
        if view.observation.is_empty() {
            return self.solve(Decision::OutOfPlay, exchange);
        }
        let (ports, episode) = (&exchange.seat().ports, view.episode);
        if self.episode.replace(episode).is_some_and(|last| last != episode) {
            self.deferred().episode_over = true;
        }
        let down = (0..ports.len()).filter(|&port| !exchange.is_up(port));
        let answer = self.call(Some(Request::Observe(v1::Observation {
            step: exchange.moment().step,
            episode,
            view: Some(view.into_message(self.options.arrays)),
            down: down.map(|port| ports[port].name.to_string()).collect(),
        })))?;
        self.decide(answer, 0, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<String> {
        let Some(wave) = self.wave.take() else {
            let next = self.planner.resume(heard, exchange)?;
            return self.conclude(next, exchange);
        };
        let answer = self.call(Some(Request::Heard(messages::incoming(heard, exchange))))?;
        self.decide(answer, wave + 1, exchange)
    }

    fn feedback(&mut self, feedback: Feedback<String>, exchange: &mut Exchange) -> Progress<()> {
        let Some(choices) = self.choices.replace(NO_CHOICES.into()).filter(|_| !self.frozen) else {
            return Ok(Next::Done(()));
        };
        let (Feedback { action, reward, world_utility }, step) = (feedback, exchange.moment().step);
        let is_reachable =
            |id: &usize| exchange.tree().is_none_or(|tree| tree.reachable.contains(*id));
        let reachable = (0..self.agents.len()).filter(is_reachable);
        let reachable: Vec<_> = reachable.map(|id| self.agents[id].clone()).collect();
        let (partial, illegal) =
            (self.lacked || reachable.len() < self.agents.len(), !self.was_legal);
        self.deferred().feedback = Some(v1::Feedback {
            step,
            action,
            reward,
            world_utility,
            choices,
            partial,
            reachable,
            illegal,
        });
        if !self.options.sends_after_feedback {
            return Ok(Next::Done(()));
        }
        let answer = self.call(None)?;
        self.send_or_finish(answer, 0, exchange)
    }

    fn learn(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<()> {
        let wave = self.wave.take().expect("only a wave of messages waits after feedback");
        let answer = self.call(Some(Request::Heard(messages::incoming(heard, exchange))))?;
        self.send_or_finish(answer, wave + 1, exchange)
    }

    fn take_printed(&mut self) -> Option<Vec<u8>> {
        self.printed.take()
    }

    fn default_action(&self) -> Option<String> {
        Some("null".into())
    }

    fn save(&self) -> Option<Vec<u8>> {
        // A failure here is met again by the next call, which can report it.
        let saved = self.ask_to_save().ok()??;
        self.export.set(Some(saved.clone()));
        postcard::to_stdvec(&(&self.choices, saved, self.episode)).ok()
    }

    fn restore(&mut self, checkpoint: &[u8]) -> Result<(), Failure> {
        let ((choices, saved), rest) =
            postcard::take_from_bytes(checkpoint).map_err(Failure::new)?;
        self.choices = choices;
        // The first release had no episodes, and wrote none.
        self.episode = match rest {
            [] => Some(0),
            _ => postcard::from_bytes(rest).map_err(Failure::new)?,
        };
        self.call(Some(Request::Restore(saved))).map(drop)
    }

    fn finish(&mut self) -> Result<(), Failure> {
        if self.episode.is_some() {
            self.deferred().episode_over = true;
        }
        // The last feedback goes alone, as the protocol promises.
        if self.deferred().feedback.is_some() {
            self.call(None)?;
        }
        self.export.set(Some(self.ask_to_save()?.unwrap_or_default()));
        self.session.get_mut().close()
    }

    fn take_export(&mut self) -> Option<Vec<u8>> {
        self.export.take()
    }
}

impl ForeignPolicy {
    /// What will ride on the next request.
    fn deferred(&mut self) -> &mut PolicyRequest {
        self.session.get_mut().deferred.get_or_insert_default()
    }

    fn call(&self, request: Option<Request>) -> Result<Option<Answer>, Failure> {
        let mut session = self.session.borrow_mut();
        let deferred = session.deferred.take().unwrap_or_default();
        Ok(session.call(PolicyRequest { request, ..deferred })?.answer)
    }

    fn ask_to_save(&self) -> Result<Option<Vec<u8>>, Failure> {
        Ok(match self.call(Some(Request::Save(v1::Save {})))? {
            Some(Answer::Saved(saved)) => Some(saved.into()),
            _ => None,
        })
    }

    fn reject(&self, cause: String) -> Failure {
        self.session.borrow_mut().reject(cause)
    }

    /// Acts on an answer that comes before the action. Any messages in it belong to `wave`.
    fn decide(
        &mut self,
        answer: Option<Answer>,
        wave: Wave,
        exchange: &mut Exchange,
    ) -> Progress<String> {
        if let Some(Answer::Send(messages)) = answer {
            return self.send(messages, wave, exchange).map(Next::Wait);
        }
        let checked = self.check(answer, exchange.seat());
        self.solve(checked.map_err(|cause| self.reject(cause))?, exchange)
    }

    /// Acts on an answer that comes after feedback.
    fn send_or_finish(
        &mut self,
        answer: Option<Answer>,
        wave: Wave,
        exchange: &mut Exchange,
    ) -> Progress<()> {
        match answer {
            Some(Answer::Send(messages)) => self.send(messages, wave, exchange).map(Next::Wait),
            _ => Ok(Next::Done(())),
        }
    }

    fn send(
        &mut self,
        messages: v1::PeerMessages,
        wave: Wave,
        exchange: &mut Exchange,
    ) -> Result<Wait, Failure> {
        if wave == MESSAGE_WAVES {
            return Err(self.reject(format!("an exchange has at most {MESSAGE_WAVES} waves")));
        }
        let seat = exchange.seat();
        let checked = messages::outgoing(messages, &self.variables, seat);
        for (port, message) in checked.map_err(|cause| self.reject(cause))?.into_iter().enumerate()
        {
            exchange.send(wave, port, message)?;
        }
        self.wave = Some(wave);
        Ok(Wait::gossip(wave, 0..seat.ports.len()))
    }

    fn check(&self, answer: Option<Answer>, seat: &Seat) -> Result<Decision, String> {
        match answer {
            Some(Answer::Action(action)) => {
                check_json(&action, "its action")?;
                Ok(Decision::Action(action))
            }
            Some(Answer::Proposal(proposal)) => {
                let proposal = self.variables.check(proposal)?;
                self.planner.check(&proposal, &self.variables, seat)?;
                Ok(Decision::Proposal(proposal))
            }
            _ => Err("an observation needs an action or a proposal".into()),
        }
    }

    fn solve(&mut self, decision: Decision, exchange: &mut Exchange) -> Progress<String> {
        let proposal = match &decision {
            Decision::Proposal(proposal) => Some(proposal),
            Decision::OutOfPlay | Decision::Action(_) => None,
        };
        let next = self.planner.start(proposal, &self.variables, exchange)?;
        self.decision = decision;
        self.conclude(next, exchange)
    }

    fn conclude(&mut self, next: Next<Solution>, exchange: &mut Exchange) -> Progress<String> {
        let next = next.map(|solution| {
            if solution.total() == Some(f64::NEG_INFINITY) && !self.warned {
                self.warned = true;
                let (name, step) = (&exchange.seat().name, exchange.moment().step);
                tracing::warn!(
                    "in step {step}, no plan is legal for {name} and the agents that it reaches; \
                     in such steps they take the world's default action, and the step is degraded"
                );
            }
            self.lacked = !solution.is_whole()
                || (solution.is_legal() && self.planner.lacks_an_owner(&solution));
            self.was_legal = solution.is_legal();
            let chosen = |id| self.planner.has_chosen(&solution, id);
            let action;
            (action, self.choices) =
                match std::mem::replace(&mut self.decision, Decision::OutOfPlay) {
                    Decision::OutOfPlay => ("null".into(), None),
                    _ if !solution.is_legal() => ("null".into(), Some(NO_CHOICES.into())),
                    Decision::Action(action) => (action, Some(NO_CHOICES.into())),
                    Decision::Proposal(Proposal { rule, .. }) => {
                        let choices = Some(self.variables.choices(&solution, chosen));
                        if rule.act_on().all(|variable| chosen(variable.id)) {
                            (rule.action(&solution), choices)
                        } else {
                            // The action hangs on the choice of somebody who is out of reach.
                            exchange.abstain();
                            ("null".into(), choices)
                        }
                    }
                };
            action
        });
        match &next {
            Next::Done(action) if !view::is_legal(action, &self.legal) => {
                let cause = format!("the world allows {:.200}, and not {action:.60}", self.legal);
                Err(self.reject(cause))
            }
            _ => Ok(next),
        }
    }
}
