//! One agent's messages in a sealed solve: as the owner of its circuit, and as its neighbours'
//! partner.

use std::collections::BTreeMap;
use std::iter::zip;

use sepset_api::{
    AgentId, Exchange, Failure, Heard, Interface, Message, Next, Port, PortId, Progress, Var,
    Variable, Wait, Wave,
};

use super::SealedPart;
use super::allowance::ALLOWANCE;
use super::crypto::{Masks, Side, Triples, bit, numbers, random, to_bytes, transfer};
use super::dealer::Dealt;
use super::schedule::Content;
use super::shares::Shares;

/// The place of its own circuit among those that it works on.
const OWN: usize = 0;

/// One message that it sends or waits for. In each wave it sends before it waits.
#[derive(Clone, Copy)]
struct Event {
    wave: Wave,
    is_incoming: bool,
    port: PortId,
    circuit: usize,
    content: Content,
}

/// What an agent knows at the end.
#[derive(Debug, Default)]
pub struct Ending {
    /// The chosen positions of the public variables that it holds or carries, unless it stopped.
    pub positions: Option<BTreeMap<Var, usize>>,
    /// Its share of its tree's total, if it is the root or the root's partner.
    pub total: Option<u128>,
}

pub struct Conversation {
    dealt: Dealt,
    /// Its own circuit, and then those in which it is the partner.
    circuits: Vec<Shares>,
    /// The stream that it shares with its parent's partner.
    pad: Masks,
    events: Vec<Event>,
    next: usize,
    is_waiting_for_deal: bool,
    /// Its share of its own results, while the pieces go up.
    results: Vec<u128>,
    /// Each partnered circuit's query, until it is answered.
    queries: Vec<bytes::Bytes>,
    positions: BTreeMap<Var, usize>,
    /// The place of the winner among the candidates of the level that was opened last.
    winner: usize,
    /// The match that it has asked about, and the dealt bit that unmasks the answer.
    asked: (usize, u8),
    total: Option<u128>,
}

impl Conversation {
    /// Begins once the first deal has come. `own` has its own tables, end to end.
    pub fn new(
        part: &SealedPart,
        own: Vec<u128>,
        mut dealt: Dealt,
        exchange: &Exchange,
    ) -> Result<Self, Failure> {
        let mut circuits =
            vec![Shares::new(Side::Owner, part.circuit.clone(), part.scale, dealt.masks()?)];
        circuits[OWN].arrays[0] = own;
        let pad = dealt.masks()?;
        for circuit in &part.partnered {
            let mut shares =
                Shares::new(Side::Partner, circuit.clone(), part.scale, dealt.masks()?);
            shares.arrays[0] = vec![0; circuit.own_cells()];
            for (array, child) in zip(&mut shares.arrays[1..], &circuit.children) {
                *array = dealt.masks()?.take(child.cells);
                array.iter_mut().for_each(|pad| *pad = pad.wrapping_neg());
            }
            circuits.push(shares);
        }
        let mut events = vec![];
        for (index, Shares { side, circuit, schedule, .. }) in circuits.iter().enumerate() {
            let (peer, far_side) = match side {
                Side::Owner => (circuit.partner, Side::Partner),
                Side::Partner => (Some(circuit.agent), Side::Owner),
            };
            let port = peer.and_then(|peer| exchange.seat().port(peer));
            let port = port.ok_or_else(|| Failure::new("it has no link to a partner"))?;
            for (wave, content) in schedule.waves(circuit) {
                let event =
                    |is_incoming| Event { wave, is_incoming, port, circuit: index, content };
                events.extend(content.is_sent_by(*side).then(|| event(false)));
                events.extend(content.is_sent_by(far_side).then(|| event(true)));
            }
        }
        events.sort_by_key(|event| (event.wave, event.is_incoming));
        Ok(Self {
            dealt,
            queries: vec![Default::default(); circuits.len()],
            circuits,
            pad,
            events,
            next: 0,
            is_waiting_for_deal: false,
            results: vec![],
            positions: BTreeMap::new(),
            winner: 0,
            asked: (0, 0),
            total: None,
        })
    }

    /// Takes what came of the last wait, and carries on.
    pub fn resume(&mut self, heard: Heard, exchange: &mut Exchange) -> Progress<Ending> {
        if std::mem::take(&mut self.is_waiting_for_deal) {
            return match self.dealt.is_ready(exchange)? {
                true => self.advance(exchange),
                false => self.stop(exchange),
            };
        }
        let heard: BTreeMap<_, _> = heard.iter().collect();
        for event in self.awaited().to_vec() {
            let goes_on = match heard.get(&event.port) {
                Some(&message) if *message != STOP => {
                    self.receive(event, message, &exchange.seat().ports[event.port])?
                }
                _ => false,
            };
            if !goes_on {
                return self.stop(exchange);
            }
            self.next += 1;
        }
        self.advance(exchange)
    }

    /// Sends all that it can, up to the next wait.
    pub fn advance(&mut self, exchange: &mut Exchange) -> Progress<Ending> {
        while let Some(&event) = self.events.get(self.next) {
            if event.is_incoming {
                let ports = self.awaited().iter().map(|event| event.port);
                return Ok(Next::Wait(Wait::new(event.wave, ports)));
            }
            let uses_deal =
                matches!(event.content, Content::Matches { exchange: 0, .. } | Content::Query(_));
            if event.circuit == OWN && uses_deal && !self.dealt.is_ready(exchange)? {
                self.is_waiting_for_deal = true;
                return Ok(Next::Wait(Wait::deal(event.wave)));
            }
            let message = self.write(event, exchange)?;
            exchange.send(event.wave, event.port, message)?;
            self.next += 1;
        }
        let positions = Some(std::mem::take(&mut self.positions));
        Ok(Next::Done(Ending { positions, total: self.total }))
    }

    /// The messages of the open wait.
    fn awaited(&self) -> &[Event] {
        let rest = &self.events[self.next..];
        &rest[..rest.partition_point(|event| event.wave == rest[0].wave)]
    }

    /// Gives up, for want of a message or of a legal design, and tells each neighbour that would
    /// wait for it. No mask has then been used on anything but what it was dealt for.
    fn stop(&mut self, exchange: &mut Exchange) -> Progress<Ending> {
        let mut is_told = vec![false; exchange.seat().ports.len()];
        for event in self.events[self.next..].iter().filter(|event| !event.is_incoming) {
            if !std::mem::replace(&mut is_told[event.port], true) {
                exchange.send(event.wave, event.port, STOP)?;
            }
        }
        Ok(Next::Done(Ending { positions: None, total: self.total }))
    }

    fn write(&mut self, event: Event, exchange: &Exchange) -> Result<Message, Failure> {
        let shares = &mut self.circuits[event.circuit];
        Ok(Message::Sealed(match event.content {
            Content::Matches { batch, exchange } => {
                if exchange == 0 {
                    let size = Triples::correction_size(shares.schedule.batches[batch].matches());
                    let correction = (event.circuit == OWN).then(|| self.dealt.take(size));
                    shares.begin(batch, correction.transpose()?.as_deref());
                }
                shares.message()
            }
            Content::Piece(piece) => {
                if piece == 0 {
                    self.results = shares.take_results();
                }
                let cells = &self.results[shares.schedule.piece(piece)];
                let mut padded: Vec<u128> = self.pad.take(cells.len());
                zip(&mut padded, cells).for_each(|(pad, &cell)| *pad = pad.wrapping_add(cell));
                to_bytes(&padded)
            }
            // The dealer knows every mask, so either share alone would tell it what was compared.
            Content::Blinding => {
                let blinding = u128::from_le_bytes(random()?);
                self.total = Some(shares.take_results()[0].wrapping_add(blinding));
                to_bytes(&[blinding])
            }
            Content::States => return Ok(self.states_for(event, exchange)),
            Content::Query(opening) => {
                let opening = shares.schedule.openings[opening];
                let step = &shares.circuit.steps[opening.step];
                let position = |id| self.positions.get(&id).copied().unwrap_or(0);
                let row = step.kept.iter().fold(0, |row, &(id, size)| row * size + position(id));
                let index = match self.winner < opening.pairs {
                    true => step.first_match(row, opening.pairs) + self.winner,
                    false => opening.blank(),
                };
                self.asked = (index, self.dealt.take(1)?[0]);
                transfer::query(&mut shares.masks, index)
            }
            Content::Reply(opening) => {
                let winners = [shares.winners(shares.schedule.openings[opening]), &[0]].concat();
                transfer::reply(&mut shares.masks, &winners, &self.queries[event.circuit])
            }
        }))
    }

    fn states_for(&self, event: Event, exchange: &Exchange) -> Message {
        let position = |id: Var| self.positions.get(&id).copied().unwrap_or(0);
        let child = self.child(self.circuits[event.circuit].circuit.agent);
        let remainder = self.circuits[OWN].circuit.children[child].remainder;
        let value = |variable: &Variable| {
            let position = match remainder.filter(|_| variable.id == ALLOWANCE) {
                Some(rest) => rest.at(position),
                None => position(variable.id),
            };
            (variable.id, variable.domain.range().start().wrapping_add(position as i32))
        };
        let says = exchange.seat().ports[event.port].says.iter();
        Message::Values(says.flat_map(|interface| interface.variables()).map(value).collect())
    }

    /// Takes a message, and says whether there is still a design to find.
    fn receive(&mut self, event: Event, message: &Message, port: &Port) -> Result<bool, Failure> {
        let unexpected = || {
            let (name, wave) = (&port.name, event.wave);
            Failure::new(format_args!("{name} did not send what a sealed solve has in wave {wave}"))
        };
        let shares = &mut self.circuits[event.circuit];
        let Some(size) = shares.schedule.bytes(event.content) else {
            let values = message.values().ok_or_else(unexpected)?;
            for Variable { id, domain, .. } in port.hears.iter().flat_map(Interface::variables) {
                let value = values.get(*id).ok_or_else(unexpected)?;
                self.positions.insert(*id, value.abs_diff(*domain.range().start()) as usize);
            }
            return Ok(true);
        };
        let masked =
            message.sealed().filter(|masked| masked.len() == size).ok_or_else(unexpected)?;
        match event.content {
            Content::Matches { batch, .. } => shares.receive(batch, masked),
            Content::Piece(piece) => {
                let (agent, cells) = (shares.circuit.agent, shares.schedule.piece(piece));
                let held = (piece == 0).then(|| shares.take_results());
                let array = 1 + self.child(agent);
                let array = &mut self.circuits[OWN].arrays[array];
                if let Some(held) = held {
                    *array = held;
                }
                for (cell, padded) in zip(&mut array[cells], numbers(masked)) {
                    *cell = cell.wrapping_add(padded);
                }
            }
            Content::Blinding => {
                let share = shares.take_results()[0];
                self.total = numbers(masked).next().map(|blinding| share.wrapping_sub(blinding));
            }
            Content::Query(_) => self.queries[event.circuit] = masked.clone(),
            Content::Reply(opening) => return Ok(self.descend(opening, masked)),
            Content::States => unreachable!("states have no fixed size"),
        }
        Ok(true)
    }

    /// Follows the winner one level down its tournament, and says whether it may be a legal design.
    fn descend(&mut self, opening: usize, reply: &[u8]) -> bool {
        let (shares, (index, dealt)) = (&self.circuits[OWN], self.asked);
        let opening = shares.schedule.openings[opening];
        let right_won = match index == opening.blank() {
            true => 0,
            false => bit(shares.winners(opening), index) ^ transfer::open(reply, index, dealt),
        };
        self.winner = 2 * self.winner + right_won as usize;
        if opening.level > 0 {
            return true;
        }
        let (step, winner) =
            (&shares.circuit.steps[opening.step], std::mem::take(&mut self.winner));
        let state = step.state_of(winner);
        self.positions.extend(step.gone.map(|(id, _)| id).zip(state));
        state.is_some()
    }

    /// A child's place among its children.
    fn child(&self, agent: AgentId) -> usize {
        let children = &self.circuits[OWN].circuit.children;
        children.binary_search_by_key(&agent, |child| child.agent).expect("it is a child")
    }
}

/// What stands for the next message of an agent that has stopped.
const STOP: Message = Message::Tables(Vec::new());
