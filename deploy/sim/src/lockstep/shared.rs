//! Messages to all neighbours. When the whole fleet shares in one wave, each message is stored
//! once and its receivers read it in place, so a dense fleet costs no more than a sparse one.

use sepset_agent::{Heard, Sent, ValueIndex, Wait};
use sepset_model::{AgentId, Message, Seat, Wave};

use super::direct::Direct;
use super::links::Links;

/// One message for each agent. Those of agents that take no part are stale, and nobody reads them.
#[derive(Clone)]
struct Batch {
    /// The agents that have shared and have yet to hear, each with its wave.
    waiting: Vec<(AgentId, Wave)>,
    messages: Vec<Option<Message>>,
    index: ValueIndex,
}

pub struct Shared {
    /// The messages of agents that wait for the rest to share.
    filling: Batch,
    /// The messages that are being heard, while their readers may already share again.
    released: Batch,
}

impl Shared {
    pub fn new(agents: usize) -> Self {
        let batch =
            Batch { waiting: vec![], messages: vec![None; agents], index: ValueIndex::new(agents) };
        Self { filling: batch.clone(), released: batch }
    }

    #[inline(always)]
    pub fn share(&mut self, agent: AgentId, wave: Wave, message: Message) {
        self.filling.index.insert(agent, &message);
        self.filling.messages[agent] = Some(message);
        self.filling.waiting.push((agent, wave));
    }

    pub fn is_waiting(&self) -> bool {
        !self.filling.waiting.is_empty()
    }

    /// Lets the agents hear each other if all `present` have shared in one wave, and says so.
    pub fn release(&mut self, present: usize) -> bool {
        let is_one_wave = self.filling.waiting.windows(2).all(|pair| pair[0].1 == pair[1].1);
        if self.filling.waiting.len() < present || !is_one_wave {
            return false;
        }
        std::mem::swap(&mut self.filling, &mut self.released);
        self.filling.index.clear();
        true
    }

    /// An agent that has yet to hear the released messages, and what it hears of them.
    #[inline]
    pub fn next_released<'a>(&'a mut self, links: &'a Links) -> Option<(AgentId, Heard<'a>)> {
        let Batch { waiting, messages, index } = &mut self.released;
        let (agent, _) = waiting.pop()?;
        let links = &links.agents[agent];
        Some((agent, Heard::new(&links.senders, messages).with_index(index, &links.sender_bits)))
    }

    /// Turns each share into what it stands for: a message on every link, and a wait for all.
    pub fn expand(&mut self, links: &Links, seats: &[Seat], direct: &mut Direct) {
        for (agent, wave) in self.filling.waiting.drain(..) {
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
