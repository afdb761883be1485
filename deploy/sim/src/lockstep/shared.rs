//! Messages to all neighbours. When the whole fleet shares in one wave, each message is stored
//! once and its receivers read it in place, so a dense fleet costs no more than a sparse one.

use sepset_agent::{Heard, Sent, ValueIndex, Wait};
use sepset_model::{AgentId, Message, Seat, Wave};

use super::direct::Direct;
use super::links::Links;

/// One message for each agent. Those of agents that take no part are stale, and nobody reads them.
#[derive(Clone)]
struct Batch {
    messages: Vec<Option<Message>>,
    index: ValueIndex,
}

pub struct Shared {
    /// The agents that have shared and have yet to hear, each with its wave.
    waiting: Vec<(AgentId, Wave)>,
    /// Their messages.
    filling: Batch,
    /// The messages that are being heard, while their readers may already share again.
    released: Batch,
}

impl Shared {
    pub fn new(agents: usize) -> Self {
        let batch = Batch { messages: vec![None; agents], index: ValueIndex::new(agents) };
        Self { waiting: vec![], filling: batch.clone(), released: batch }
    }

    #[inline(always)]
    pub fn share(&mut self, agent: AgentId, wave: Wave, message: Message) {
        self.filling.index.insert(agent, &message);
        self.filling.messages[agent] = Some(message);
        self.waiting.push((agent, wave));
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Lets the agents hear each other if all `present` have shared in one wave, and says so.
    pub fn release(&mut self, present: usize) -> bool {
        let is_one_wave = self.waiting.windows(2).all(|pair| pair[0].1 == pair[1].1);
        if self.waiting.len() < present || !is_one_wave {
            return false;
        }
        std::mem::swap(&mut self.filling, &mut self.released);
        self.filling.index.clear();
        self.waiting.clear();
        true
    }

    /// What an agent hears of the released messages.
    #[inline]
    pub fn heard<'a>(&'a self, links: &'a Links, agent: AgentId) -> Heard<'a> {
        let (links, Batch { messages, index }) = (&links.agents[agent], &self.released);
        Heard::new(&links.senders, messages).with_index(index, &links.sender_bits)
    }

    /// Turns each share into what it stands for: a message on every link, and a wait for all.
    pub fn expand(&mut self, links: &Links, seats: &[Seat], direct: &mut Direct) {
        for (agent, wave) in self.waiting.drain(..) {
            let seat = &seats[agent];
            let message = self.filling.messages[agent].take().expect("the agent has shared");
            for (port, &up) in links.up(seat).iter().enumerate() {
                if up && seat.ports[port].says.is_some() {
                    direct.send(links, seat, Sent { port, wave, message: message.clone() });
                }
            }
            direct.wait(links, seat, &Wait::new(wave, 0..seat.ports.len()));
        }
        self.filling.index.clear();
    }
}
