//! A policy that is another program. Its tables go through the one collect-and-distribute engine.

use std::cell::RefCell;

use sepset_api::v1::policy_answer::Answer;
use sepset_api::v1::policy_request::Request;
use sepset_api::v1::{self, PolicyAnswer, PolicyRequest};
use sepset_api::{
    Engine, Exchange, Failure, Feedback, Heard, Next, Place, Policy, Port, Progress, Seat,
    Solution, Table, Variable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::process::Program;
use crate::proposal::{ActionRule, AgentVariables};
use crate::session::Session;
use crate::{View, check_json};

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
}

/// Asks a program that serves `sepset.v1.Policy`.
pub struct ForeignPolicy {
    /// Saving is a call too.
    session: RefCell<Session<PolicyRequest, PolicyAnswer>>,
    variables: AgentVariables,
    place: Place,
    most_cells: f64,
    engine: Engine,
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
    Proposal(ActionRule),
}

impl Policy for ForeignPolicy {
    type Part = Part;
    type Observation = View;
    type Action = String;

    fn new(Part { program, own, place, most_cells }: Part, seat: &Seat) -> Result<Self, Failure> {
        let variables = AgentVariables::new(own, seat);
        let start = Request::Start(v1::Start {
            name: seat.name.clone(),
            seed: seat.stream("external").bits(),
            settings: program.settings.clone(),
            variables: variables.dimensions(),
            neighbours: seat.ports.iter().map(neighbour).collect(),
        });
        let start = PolicyRequest { feedback: None, request: Some(start) };
        let (session, _) = Session::open(program, "/sepset.v1.Policy/Play", start)?;
        Ok(Self {
            session: RefCell::new(session),
            variables,
            place,
            most_cells,
            engine: Engine::new(),
            decision: Decision::OutOfPlay,
            legal: String::new(),
            choices: Some(NO_CHOICES.into()),
            warned: false,
        })
    }

    fn observe(&mut self, view: View, exchange: &mut Exchange) -> Progress<String> {
        self.legal.clone_from(&view.legal);
        let tables;
        (tables, self.decision) = match view.observation.is_empty() {
            true => (vec![], Decision::OutOfPlay),
            false => self.ask(view, exchange)?,
        };
        // An agent with no tables of its own still passes on those of its neighbours.
        let next = self.engine.start(tables, &self.place, 0, exchange)?;
        self.conclude(next, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<String> {
        let next = self.engine.resume(heard, exchange)?;
        self.conclude(next, exchange)
    }

    fn feedback(&mut self, feedback: Feedback<String>, exchange: &mut Exchange) -> Progress<()> {
        if let Some(choices) = self.choices.replace(NO_CHOICES.into()) {
            let (Feedback { action, reward, world_utility }, step) =
                (feedback, exchange.moment().step);
            let feedback = Some(v1::Feedback { step, action, reward, world_utility, choices });
            self.session.get_mut().deferred = Some(PolicyRequest { feedback, request: None });
        }
        Ok(Next::Done(()))
    }

    fn default_action(&self) -> Option<String> {
        Some("null".into())
    }

    fn save(&self) -> Option<Vec<u8>> {
        // A failure here is met again by the next call, which can report it.
        let Answer::Saved(saved) = self.call(Request::Save(v1::Save {})).ok()?? else {
            return None;
        };
        postcard::to_stdvec(&(&self.choices, &*saved)).ok()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Failure> {
        let (choices, saved): (_, Vec<u8>) = postcard::from_bytes(saved).map_err(Failure::new)?;
        self.choices = choices;
        self.call(Request::Restore(saved.into())).map(drop)
    }
}

impl ForeignPolicy {
    fn call(&self, request: Request) -> Result<Option<Answer>, Failure> {
        let mut session = self.session.borrow_mut();
        let feedback = session.deferred.take().and_then(|deferred| deferred.feedback);
        Ok(session.call(PolicyRequest { feedback, request: Some(request) })?.answer)
    }

    fn ask(&mut self, view: View, exchange: &Exchange) -> Result<(Vec<Table>, Decision), Failure> {
        let (seat, View { observation, legal }) = (exchange.seat(), view);
        let down = (0..seat.ports.len()).filter(|&port| !exchange.is_up(port));
        let answer = self.call(Request::Observe(v1::Observation {
            step: exchange.moment().step,
            view: Some(v1::View { observation, legal }),
            down: down.map(|port| seat.ports[port].name.to_string()).collect(),
        }))?;
        self.check(answer, seat).map_err(|cause| self.session.get_mut().reject(cause))
    }

    fn check(&self, answer: Option<Answer>, seat: &Seat) -> Result<(Vec<Table>, Decision), String> {
        match answer {
            Some(Answer::Action(action)) => {
                check_json(&action, "its action")?;
                Ok((vec![], Decision::Action(action)))
            }
            Some(Answer::Proposal(proposal)) => {
                let (tables, rule) = self.variables.check(proposal)?;
                self.variables.check_memory(&tables, seat, self.most_cells)?;
                Ok((tables, Decision::Proposal(rule)))
            }
            _ => Err("an observation needs an action or a proposal".into()),
        }
    }

    fn conclude(&mut self, next: Next<Solution>, exchange: &Exchange) -> Progress<String> {
        let next = next.map(|solution| {
            if solution.total() == Some(f64::NEG_INFINITY) && !self.warned {
                self.warned = true;
                let (name, step) = (&exchange.seat().name, exchange.moment().step);
                tracing::warn!(
                    "in step {step}, no plan is legal for {name} and the agents that it reaches; \
                     in such steps they take the world's default action, and the step is degraded"
                );
            }
            let action;
            (action, self.choices) =
                match std::mem::replace(&mut self.decision, Decision::OutOfPlay) {
                    Decision::OutOfPlay => ("null".into(), None),
                    _ if !solution.is_legal() => ("null".into(), Some(NO_CHOICES.into())),
                    Decision::Action(action) => (action, Some(NO_CHOICES.into())),
                    Decision::Proposal(rule) => {
                        (rule.action(&solution), Some(self.variables.choices(&solution)))
                    }
                };
            action
        });
        match &next {
            Next::Done(action) if !is_legal(action, &self.legal) => {
                let cause = format!("the world allows {:.200}, and not {action:.60}", self.legal);
                Err(self.session.get_mut().reject(cause))
            }
            _ => Ok(next),
        }
    }
}

/// `null` leaves the choice to the world, as an absent agent does.
fn is_legal(action: &str, legal: &str) -> bool {
    let is_listed = || {
        let (action, legal) = (action.parse::<Value>().ok()?, legal.parse::<Value>().ok()?);
        Some(legal.as_array()?.contains(&action))
    };
    legal.is_empty() || action == "null" || is_listed() == Some(true)
}

fn neighbour(port: &Port) -> v1::Neighbour {
    let variables = port.says.iter().flat_map(|says| says.variables());
    let variables = variables.map(|variable| variable.name.to_string()).collect();
    v1::Neighbour { name: port.name.to_string(), variables }
}
