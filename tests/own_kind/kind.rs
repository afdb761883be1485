//! A kind whose world and policy misbehave as they are told to.

use sepset::*;
use serde::{Deserialize, Serialize};

pub const STEPS: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mishap {
    /// Both print half lines, and lines that look like notices, and the policy reads its input.
    Prints,
    PolicyFails,
    PolicyPanics,
    PolicyPanicsAtBirth,
    PolicyAborts,
    PolicyExits,
    WorldPanics,
    WorldPanicsAtBirth,
    VerdictPanics,
    WorldAborts,
    ReaderPanics,
    /// The policy counts the steps, and has no `save`.
    Unsaved,
}

use Mishap::*;

pub struct Sum(Mishap, u32);

impl World for Sum {
    type Rules = Mishap;
    type Observation = u32;
    type Action = u32;

    fn new(mishap: Mishap, _: u64) -> Result<Self, Failure> {
        assert_ne!(mishap, WorldPanicsAtBirth, "as told");
        Ok(Self(mishap, 0))
    }

    fn steps(&self) -> u32 {
        STEPS
    }

    fn observe(&self, _: AgentId) -> u32 {
        self.1
    }

    fn act(&mut self, actions: &[Option<u32>], _: &mut [f64]) -> Result<f64, Failure> {
        match (self.0, self.1) {
            (Prints, _) => print!("{{\"ended\":\"stopped\"}}\nworld "),
            (WorldPanics, 3) => panic!("as told"),
            (WorldAborts, 3) => std::process::abort(),
            _ => {}
        }
        self.1 += 1;
        Ok(actions.iter().flatten().sum::<u32>().into())
    }

    fn verdict(&self, history: &[f64], _: bool) -> Verdict {
        assert_ne!(self.0, VerdictPanics, "as told");
        Verdict::new(Status::Finished, Some(history.iter().sum()))
    }
}

pub struct Counter(Option<Mishap>, u32);

impl Policy for Counter {
    type Part = Option<Mishap>;
    type Observation = u32;
    type Action = u32;

    fn new(mishap: Option<Mishap>, _: &Seat) -> Result<Self, Failure> {
        assert_ne!(mishap, Some(PolicyPanicsAtBirth), "as told");
        Ok(Self(mishap, 0))
    }

    fn observe(&mut self, step: u32, _: &mut Exchange) -> Progress<u32> {
        match (self.0, step) {
            (Some(Prints), _) => {
                print!("policy{} ", std::io::read_to_string(std::io::stdin())?);
                std::io::Write::flush(&mut std::io::stdout())?;
            }
            (Some(PolicyFails), 3) => return Err(Failure::new("as told")),
            (Some(PolicyPanics), 3) => panic!("as told"),
            (Some(PolicyAborts), 3) => std::process::abort(),
            (Some(PolicyExits), 3) => std::process::exit(0),
            (Some(Unsaved), _) => self.1 += 1,
            _ => {}
        }
        Ok(Next::Done(self.1))
    }

    fn choices(&self) -> Option<Choices> {
        Some(vec![("secret".into(), "kept".into())])
    }
}

pub struct Unruly(pub Mishap);

impl Kind for Unruly {
    const NAME: &str = "unruly";
    type World = Sum;
    type Policy = Counter;

    fn read(document: &Document, _: &Limits) -> Result<Self, Refusal> {
        let mishap = document.root().at("mishap").read()?;
        assert_ne!(mishap, ReaderPanics, "as told");
        Ok(Self(mishap))
    }

    fn plan(&self, _: u64) -> Plan<Self> {
        let topology = Topology { agents: Topology::numbered(2), links: vec![] };
        Plan { topology, rules: self.0, parts: vec![Some(self.0), None] }
    }
}
