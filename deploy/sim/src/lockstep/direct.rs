//! Messages to one neighbour, and the agents that wait for them. The cost follows the messages,
//! however many waves there are.

use std::collections::BTreeMap;

use sepset_agent::{Heard, Sent, Wait};
use sepset_model::{AgentId, Failure, Message, Port, Seat, Wave};

use super::links::Links;

/// An agent's last wait.
#[derive(Clone, Default)]
struct OpenWait {
    wave: Wave,
    is_optional: bool,
    /// The ports that it waits on, each with its slot.
    awaited: Vec<(u32, u32)>,
    /// How many of their messages have yet to come.
    lacking: usize,
}

/// The receiving end of a link.
#[derive(Clone, Copy, Default)]
struct End {
    /// The wave of the message in its slot, or of the one that is awaited.
    wave: Wave,
    is_awaited: bool,
}

pub struct Direct {
    /// One message for each slot. These two stay empty in a fleet that only shares.
    slots: Vec<Option<Message>>,
    ends: Vec<End>,
    /// The messages that found their slot taken.
    overflow: BTreeMap<(usize, Wave), Message>,
    /// How many messages have been sent and not heard.
    unheard: usize,
    waits: Vec<OpenWait>,
    /// How many agents lack a message.
    blocked: usize,
    /// The agents whose wait is over.
    pub ready: Vec<AgentId>,
}

impl Direct {
    pub fn new(agents: usize) -> Self {
        Self {
            slots: vec![],
            ends: vec![],
            overflow: BTreeMap::new(),
            unheard: 0,
            waits: vec![OpenWait::default(); agents],
            blocked: 0,
            ready: vec![],
        }
    }

    #[inline(always)]
    pub fn send(&mut self, links: &Links, from: &Seat, Sent { port, wave, message }: Sent) {
        self.allocate(links);
        self.unheard += 1;
        let slot = links.destination(from.id, port);
        let end = &mut self.ends[slot];
        if self.slots[slot].is_some() || (end.is_awaited && end.wave != wave) {
            self.overflow.insert((slot, wave), message);
            return;
        }
        (self.slots[slot], end.wave) = (Some(message), wave);
        if std::mem::take(&mut end.is_awaited) {
            let receiver = from.ports[port].peer;
            self.waits[receiver].lacking -= 1;
            if self.waits[receiver].lacking == 0 {
                self.blocked -= 1;
                self.ready.push(receiver);
            }
        }
    }

    #[inline(always)]
    pub fn wait(
        &mut self,
        links: &Links,
        seat: &Seat,
        &Wait { wave, ref from, optional, .. }: &Wait,
    ) {
        self.allocate(links);
        let (open, up) = (&mut self.waits[seat.id], links.up(seat));
        (open.wave, open.is_optional) = (wave, optional);
        for &port in from.iter().filter(|&&port| seat.hears(port) && up[port]) {
            let slot = links.agents[seat.id].first + port;
            let (held, end) = (&mut self.slots[slot], &mut self.ends[slot]);
            if held.is_some() && end.wave != wave {
                self.overflow.extend(held.take().map(|other| ((slot, end.wave), other)));
            }
            if held.is_none() && !self.overflow.is_empty() {
                *held = self.overflow.remove(&(slot, wave));
            }
            *end = End { wave, is_awaited: held.is_none() };
            open.lacking += usize::from(end.is_awaited);
            open.awaited.push((port as u32, slot as u32));
        }
        match open.lacking {
            0 => self.ready.push(seat.id),
            _ => self.blocked += 1,
        }
    }

    /// What came of a ready agent's wait.
    #[inline]
    pub fn heard(&self, agent: AgentId) -> Heard<'_> {
        Heard::new(&self.waits[agent].awaited, &self.slots)
    }

    /// Drops the messages that an agent has heard.
    #[inline]
    pub fn discard_heard(&mut self, agent: AgentId) {
        let awaited = &mut self.waits[agent].awaited;
        self.unheard -= awaited.len();
        awaited.iter().for_each(|&(_, slot)| self.slots[slot as usize] = None);
        awaited.clear();
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked > 0
    }

    /// Ends the optional waits that only lack messages that will never come. Call it when no agent
    /// can go on. It fails if there is no such wait.
    #[cold]
    pub fn unblock(&mut self, seats: &[Seat]) -> Result<(), Failure> {
        let is_over = |seat: &&Seat| {
            let wait = &self.waits[seat.id];
            wait.lacking > 0
                && wait.is_optional
                && self.lacking(seat).all(|port| self.has_passed(port.peer, wait.wave))
        };
        self.ready = seats.iter().filter(is_over).map(|seat| seat.id).collect();
        if self.ready.is_empty() {
            return Err(self.explain_blockage(seats));
        }
        for &agent in &self.ready {
            let wait = &mut self.waits[agent];
            wait.awaited
                .retain(|&(_, slot)| !std::mem::take(&mut self.ends[slot as usize].is_awaited));
            wait.lacking = 0;
            self.blocked -= 1;
        }
        Ok(())
    }

    /// Drops the messages that nobody asked for, once every agent is done.
    pub fn finish(&mut self) {
        if std::mem::take(&mut self.unheard) > 0 {
            self.slots.fill_with(|| None);
            self.overflow.clear();
        }
    }

    #[inline(always)]
    fn allocate(&mut self, links: &Links) {
        if self.ends.is_empty() {
            self.slots.resize(links.slots(), None);
            self.ends.resize(links.slots(), End::default());
        }
    }

    /// The ports whose messages an agent still waits for.
    fn lacking<'a>(&'a self, seat: &'a Seat) -> impl Iterator<Item = &'a Port> {
        let awaited = self.waits[seat.id].awaited.iter();
        let lacking = awaited.filter(|&&(_, slot)| self.ends[slot as usize].is_awaited);
        lacking.map(|&(port, _)| &seat.ports[port as usize])
    }

    /// Whether an agent that cannot go on is done, or waits in a later wave.
    fn has_passed(&self, agent: AgentId, wave: Wave) -> bool {
        self.waits[agent].lacking == 0 || self.waits[agent].wave > wave
    }

    fn explain_blockage(&self, seats: &[Seat]) -> Failure {
        let blocked = || seats.iter().zip(&self.waits).filter(|(_, wait)| wait.lacking > 0);
        let wave = blocked().map(|(_, wait)| wait.wave).min().unwrap_or_default();
        let earliest = || blocked().filter(|(_, wait)| wait.wave == wave);
        for (seat, _) in earliest().filter(|(_, wait)| !wait.is_optional) {
            if let Some(port) = self.lacking(seat).find(|port| self.has_passed(port.peer, wave)) {
                let (waiter, sender) = (&seat.name, &port.name);
                return Failure::new(format_args!(
                    "{waiter} waited in wave {wave} for a message that {sender} never sent"
                ));
            }
        }
        let names: Vec<_> = earliest().map(|(seat, _)| &*seat.name).take(8).collect();
        Failure::new(format_args!("{} wait for each other in wave {wave}", names.join(", ")))
    }
}
