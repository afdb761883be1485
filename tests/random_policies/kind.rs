//! A kind whose links, world and policies all come from the seed.
//!
//! Every agent folds all that it is told into one number, which decides its messages and actions.
//! So any difference in what any agent hears, or in what order, shows in the history.

use std::collections::VecDeque;

use sepset::*;

use crate::script::{Op, script};

const STEPS: u32 = 4;
const VALUES: usize = 4;

/// With `mistake: true`, one agent departs from the script once.
pub struct Random {
    mistake: bool,
}

/// Where the mistake is made: the agent, the round, and which of the round's two exchanges.
type Mistake = Option<(AgentId, u32, u64)>;

fn mistake(seed: u64, agents: usize) -> Mistake {
    let mut draws = Stream::new(seed).named("mistake");
    Some((draws.below(agents), 1 + draws.below(2) as u32, draws.below(2) as u64))
}

impl Kind for Random {
    const NAME: &str = "random";
    type World = Mixer;
    type Policy = Scripted;

    fn read(document: &Document, _: &Limits) -> Result<Self, Refusal> {
        Ok(Self { mistake: document.root().require("mistake")?.read()? })
    }

    fn plan(&self, seed: u64) -> Plan<Self> {
        let mut draws = Stream::new(seed).named("links");
        let agents = 3 + draws.below(4);
        let interface = Interface::new([Variable::integer(Var(0), "x", 0..=VALUES as i32 - 1)]);
        let pairs = (0..agents).flat_map(|a| (0..a).map(move |b| (a, b)));
        let links = pairs.filter_map(|(a, b)| match draws.below(8) {
            0 => Some(Link::one_way(a, b, interface.clone())),
            1 => Some(Link::one_way(b, a, interface.clone())),
            2 | 3 => None,
            _ => Some(Link::between(a, b, interface.clone())),
        });
        let topology = Topology { agents: Topology::numbered(agents), links: links.collect() };
        let parts = vec![if self.mistake { mistake(seed, agents) } else { None }; agents];
        Plan { topology, rules: (), parts }
    }

    fn complete(&self, outcome: &mut Outcome, choices: &Choices) {
        outcome.verdict.detail.insert("choices".into(), serde_json::json!(choices));
    }
}

fn mix(state: u64, news: u64) -> u64 {
    Stream::new(state).at(news).bits()
}

pub struct Mixer {
    seed: u64,
    state: u64,
}

impl World for Mixer {
    type Rules = ();
    type Observation = u64;
    type Action = u64;

    fn new((): (), seed: u64) -> Result<Self, Failure> {
        Ok(Self { seed, state: seed })
    }

    fn steps(&self) -> u32 {
        STEPS
    }

    fn rounds_per_step(&self) -> u32 {
        1 + u32::from(self.seed.is_multiple_of(3))
    }

    fn observe(&self, agent: AgentId) -> u64 {
        mix(self.state, agent as u64)
    }

    fn blocked(&self, links: &[[AgentId; 2]]) -> Vec<usize> {
        let mut draws = Stream::new(self.state);
        (0..links.len()).filter(|_| draws.chance(0.05)).collect()
    }

    fn act(&mut self, actions: &[Option<u64>], rewards: &mut [f64]) -> Result<f64, Failure> {
        for (action, reward) in actions.iter().zip(rewards) {
            self.state = mix(self.state, action.unwrap_or(0));
            *reward = (self.state % 10) as f64;
        }
        Ok((self.state % 1_000_000) as f64)
    }

    fn verdict(&self, history: &[f64], _whole: bool) -> Verdict {
        Verdict::new(Status::Finished, Some(history.iter().sum()))
    }
}

pub struct Scripted {
    name: String,
    mistake: Mistake,
    state: u64,
    ops: VecDeque<Op>,
}

impl Scripted {
    fn open(&mut self, phase: u64, news: u64, exchange: &mut Exchange) -> Progress<u64> {
        let (seat, round) = (exchange.seat(), exchange.moment().round);
        let up = (0..seat.ports.len()).map(|port| u64::from(exchange.is_up(port)));
        self.state = up.fold(mix(self.state, news), mix);
        let draws = Stream::new(seat.seed).named("script").at(round.into()).at(phase);
        self.ops = script(&draws, seat, self.mistake == Some((seat.id, round, phase))).into();
        self.go_on(exchange)
    }

    fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<u64> {
        let mut counts = [0; VALUES];
        heard.tally(&mut counts)?;
        let values =
            heard.iter().map(|(port, message)| (port, message.values().unwrap().values[0]));
        let news = values.flat_map(|(port, value)| [port as u64, value as u64]);
        self.state = news.chain(counts.map(u64::from)).fold(self.state, mix);
        self.go_on(exchange)
    }

    fn go_on(&mut self, exchange: &mut Exchange) -> Progress<u64> {
        while let Some(op) = self.ops.pop_front() {
            self.state = mix(self.state, 0);
            let value = (self.state % VALUES as u64) as i32;
            let message = Message::Values([(Var(0), value)].into_iter().collect());
            match op {
                Op::Send(wave, port) => exchange.send(wave, port, message)?,
                Op::Wait(wave, ports) => return Ok(Next::Wait(Wait::new(wave, ports))),
                Op::Gossip(wave) => {
                    return Ok(Next::Wait(Wait::gossip(wave, 0..exchange.seat().ports.len())));
                }
                Op::Share(wave) => return Ok(Next::Share(wave, message)),
                Op::Abstain => exchange.abstain(),
            }
        }
        Ok(Next::Done(self.state))
    }
}

impl Policy for Scripted {
    type Part = Mistake;
    type Observation = u64;
    type Action = u64;

    fn new(mistake: Mistake, seat: &Seat) -> Result<Self, Failure> {
        Ok(Self { name: seat.name.clone(), mistake, state: 0, ops: VecDeque::new() })
    }

    fn observe(&mut self, observation: u64, exchange: &mut Exchange) -> Progress<u64> {
        self.open(0, observation, exchange)
    }

    fn plan(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<u64> {
        self.resume(heard, exchange)
    }

    fn feedback(&mut self, feedback: Feedback<u64>, exchange: &mut Exchange) -> Progress<()> {
        Ok(self.open(1, mix(feedback.action, feedback.reward as u64), exchange)?.map(drop))
    }

    fn learn(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<()> {
        Ok(self.resume(heard, exchange)?.map(drop))
    }

    fn default_action(&self) -> Option<u64> {
        self.state.is_multiple_of(2).then_some(1)
    }

    fn choices(&self) -> Option<Choices> {
        Some(vec![(self.name.clone(), self.state.to_string())])
    }
}
