//! The coordinator as the dealer of masks, and an agent's reading of what it is dealt.
//!
//! An agent's deals are one string of bytes, cut between its items. It has these, in order:
//!
//! 1. The key of its masks as an owner, and that of the pad under which it hands its results up.
//! 2. For each circuit in which it is the partner, the key of its masks and each child's pad's.
//! 3. The correction for each batch of its own matches, and a bit for each of its openings.
//!
//! Each deal begins with a byte that says whether another follows.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use sepset_api::{AgentId, Dealer, Exchange, Failure};

use super::circuit::Circuit;
use super::crypto::{Key, Masks, Triples, random, transfer};
use super::schedule::Schedule;

/// A deal ends with the item that takes it past this many bytes.
pub const DEAL: usize = 1 << 20;

/// The dealer of one attempt.
pub struct SealedDealer {
    id: u64,
    agents: Vec<Undealt>,
}

/// What one agent has yet to be dealt.
struct Undealt {
    keys: Vec<Key>,
    /// The two sides' streams, which the dealer follows in step.
    owner: Masks,
    partner: Masks,
    items: VecDeque<Item>,
}

enum Item {
    /// The correction for this many matches.
    Correction(usize),
    /// The bit for a transfer out of this many words.
    Opening(usize),
}

impl SealedDealer {
    /// A dealer whose keys all come from `secret`, which must never have been used.
    pub fn new(circuits: &[Arc<Circuit>], secret: Key) -> Self {
        let mut source = Masks::new(secret);
        let [owners, partners, pads] =
            [(); 3].map(|()| Vec::from_iter(circuits.iter().map(|_| source.key())));
        let undealt = |circuit: &Arc<Circuit>| {
            let (agent, schedule) = (circuit.agent, Schedule::new(circuit));
            let corrections =
                schedule.batches.iter().map(|batch| Item::Correction(batch.matches()));
            let openings = schedule.openings.iter().map(|opening| Item::Opening(opening.words));
            Undealt {
                keys: vec![owners[agent], pads[agent]],
                owner: Masks::new(owners[agent]),
                partner: Masks::new(partners[agent]),
                items: corrections.chain(openings).collect(),
            }
        };
        let mut agents: Vec<_> = circuits.iter().map(undealt).collect();
        for circuit in circuits {
            let Some(partner) = circuit.partner else { continue };
            agents[partner].keys.push(partners[circuit.agent]);
            agents[partner].keys.extend(circuit.children.iter().map(|child| pads[child.agent]));
        }
        Self { id: source.take(1)[0], agents }
    }
}

impl Dealer for SealedDealer {
    fn id(&self) -> u64 {
        self.id
    }

    fn deal(&mut self, agent: AgentId) -> Vec<u8> {
        let Undealt { keys, owner, partner, items } = &mut self.agents[agent];
        if keys.is_empty() && items.is_empty() {
            return vec![];
        }
        let mut deal = vec![0];
        deal.extend(keys.drain(..).flatten());
        while let Some(item) = items.pop_front() {
            match item {
                Item::Correction(count) => {
                    let (x, y) = (Triples::draw(owner, count), Triples::draw(partner, count));
                    Triples::write_correction(&x, &y, &mut deal);
                }
                Item::Opening(words) => deal.push(transfer::deal(owner, partner, words)),
            }
            if deal.len() > DEAL {
                break;
            }
        }
        deal[0] = u8::from(!items.is_empty());
        deal
    }
}

/// What an agent has been dealt and has yet to use. It keeps one deal on its way.
pub struct Dealt {
    ticket: u64,
    unused: Bytes,
}

impl Dealt {
    /// Asks for the first deal.
    pub fn ask(exchange: &mut Exchange) -> Result<Self, Failure> {
        let ticket = u64::from_le_bytes(random()?);
        exchange.ask_dealer(ticket);
        Ok(Self { ticket, unused: Bytes::new() })
    }

    /// Whether the next item is here.
    pub fn is_ready(&mut self, exchange: &mut Exchange) -> Result<bool, Failure> {
        if self.unused.is_empty() {
            let Some(deal) = exchange.take_deal() else { return Ok(false) };
            self.unused = deal;
            if self.take(1)?[0] != 0 {
                exchange.ask_dealer(self.ticket);
            }
        }
        Ok(true)
    }

    pub fn take(&mut self, bytes: usize) -> Result<Bytes, Failure> {
        if bytes > self.unused.len() {
            return Err(Failure::new("the coordinator dealt masks for another plan"));
        }
        Ok(self.unused.split_to(bytes))
    }

    pub fn masks(&mut self) -> Result<Masks, Failure> {
        let key = self.take(size_of::<Key>())?;
        Ok(Masks::new(key[..].try_into().expect("it has a key's size")))
    }
}
