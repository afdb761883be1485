//! A policy that is another program. Its tables go through the one collect-and-distribute engine.

use std::cell::RefCell;

use sepset_api::v1::policy_answer::Answer;
use sepset_api::v1::policy_request::Request;
use sepset_api::v1::{
    PolicyAnswer, PolicyRequest, {self},
};
use sepset_api::{
    Engine, Exchange, Failure, Feedback, Heard, Next, Place, Policy, Port, Progress, Seat,
    Solution, Table, Variable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::process::Program;
use crate::proposal::{Rule, Vocabulary};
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
    vocabulary: Vocabulary,
    place: Place,
    most_cells: f64,
    engine: Engine,
    intent: Intent,
    legal: String,
    /// The values behind the last action, for its feedback. `None` if it was out of play.
    choices: Option<String>,
}

/// What the program made of the last observation.
enum Intent {
    OutOfPlay,
    Action(String),
    Rule(Rule),
}

impl Policy for ForeignPolicy {
    type Part = Part;
    type Observation = View;
    type Action = String;

    fn new(Part { program, own, place, most_cells }: Part, seat: &Seat) -> Result<Self, Failure> {
        let vocabulary = Vocabulary::new(own, seat);
        let start = Request::Start(v1::Start {
            name: seat.name.clone(),
            seed: seat.stream("external").bits(),
            settings: program.settings.clone(),
            variables: vocabulary.dimensions(),
            neighbours: seat.ports.iter().map(neighbour).collect(),
        });
        let start = PolicyRequest { feedback: None, request: Some(start) };
        let (session, _) = Session::open(program, "/sepset.v1.Policy/Play", start)?;
        Ok(Self {
            session: RefCell::new(session),
            vocabulary,
            place,
            most_cells,
            engine: Engine::new(),
            intent: Intent::OutOfPlay,
            legal: String::new(),
            choices: Some(NO_CHOICES.into()),
        })
    }

    fn observe(&mut self, view: View, exchange: &mut Exchange) -> Progress<String> {
        self.legal.clone_from(&view.legal);
        let tables;
        (tables, self.intent) = match view.observation.is_empty() {
            true => (vec![], Intent::OutOfPlay),
            false => self.ask(view, exchange)?,
        };
        // An agent with no tables of its own still passes on those of its neighbours.
        let next = self.engine.start(tables, &self.place, 0, exchange)?;
        self.conclude(next)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<String> {
        let next = self.engine.resume(heard, exchange)?;
        self.conclude(next)
    }

    fn feedback(&mut self, feedback: Feedback<String>, exchange: &mut Exchange) -> Progress<()> {
        if let Some(choices) = self.choices.replace(NO_CHOICES.into()) {
            let (Feedback { action, reward, world_utility }, step) =
                (feedback, exchange.moment().step);
            let feedback = Some(v1::Feedback { step, action, reward, world_utility, choices });
            self.session.get_mut().owed = Some(PolicyRequest { feedback, request: None });
        }
        Ok(Next::Done(()))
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
        let feedback = session.owed.take().and_then(|owed| owed.feedback);
        Ok(session.call(PolicyRequest { feedback, request: Some(request) })?.answer)
    }

    fn ask(&mut self, view: View, exchange: &Exchange) -> Result<(Vec<Table>, Intent), Failure> {
        let (seat, View { observation, legal }) = (exchange.seat(), view);
        let down = (0..seat.ports.len()).filter(|&port| !exchange.is_up(port));
        let answer = self.call(Request::Observe(v1::Observation {
            step: exchange.moment().step,
            view: Some(v1::View { observation, legal }),
            down: down.map(|port| seat.ports[port].name.to_string()).collect(),
        }))?;
        self.admit(answer, seat).map_err(|cause| self.session.get_mut().reject(cause))
    }

    fn admit(&self, answer: Option<Answer>, seat: &Seat) -> Result<(Vec<Table>, Intent), String> {
        match answer {
            Some(Answer::Action(action)) => {
                check_json(&action, "its action")?;
                Ok((vec![], Intent::Action(action)))
            }
            Some(Answer::Proposal(proposal)) => {
                let (tables, rule) = self.vocabulary.admit(proposal)?;
                self.vocabulary.afford(&tables, seat, self.most_cells)?;
                Ok((tables, Intent::Rule(rule)))
            }
            _ => Err("an observation needs an action or a proposal".into()),
        }
    }

    fn conclude(&mut self, next: Next<Solution>) -> Progress<String> {
        let next = next.map(|solution| {
            let action;
            (action, self.choices) = match std::mem::replace(&mut self.intent, Intent::OutOfPlay) {
                Intent::OutOfPlay => ("null".into(), None),
                Intent::Action(action) => (action, Some(NO_CHOICES.into())),
                Intent::Rule(rule) => {
                    (rule.action(&solution), Some(self.vocabulary.choices(&solution)))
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
