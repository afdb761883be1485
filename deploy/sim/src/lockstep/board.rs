//! Where messages lie during one exchange, and who is waiting for which.

use sepset_agent::{Heard, Poll, Sent, Wait};
use sepset_model::{AgentId, Failure, Interface, Message, PortId, Seat, Traffic, Wave};

/// One wave's messages.
#[derive(Default)]
struct Slots {
    /// By sender.
    shared: Vec<Option<Message>>,
    poll: Poll,
    /// By the receiving end's slot.
    sent: Vec<Option<Message>>,
    /// Marks the slots of `sent` that somebody is blocked on.
    awaited: Vec<bool>,
    /// The agents that shared in this wave and have yet to hear.
    sharers: Vec<AgentId>,
    shared_used: bool,
    sent_used: bool,
}

/// One agent's side of the board.
#[derive(Default)]
struct Desk {
    /// The slot of its first port.
    first: usize,
    /// The ports that it hears in this round, each with its sender.
    speakers: Vec<(u32, u32)>,
    /// The same senders as bits; or nothing, if they are so few that a list is quicker.
    speaker_bits: Vec<u64>,
    /// How many hear it in this round.
    hearers: u64,
    /// One port for each run of ports that have the same outgoing interface.
    distinct: Vec<PortId>,
    wave: usize,
    sharing: bool,
    awaited: Vec<(u32, u32)>,
    lacking: usize,
}

pub struct Board {
    desks: Vec<Desk>,
    /// For each port's slot, the slot at the link's other end.
    opposite: Vec<usize>,
    up: Vec<bool>,
    down: Vec<usize>,
    waves: Vec<Slots>,
    ready: Vec<AgentId>,
    blocked: usize,
}

impl Board {
    pub fn new(seats: &[Seat]) -> Self {
        let mut slots = 0;
        let desk = |seat: &Seat| {
            slots += seat.ports.len();
            Desk { first: slots - seat.ports.len(), distinct: distinct(seat), ..Desk::default() }
        };
        let desks: Vec<Desk> = seats.iter().map(desk).collect();
        // Ports are in the order of their peers, so each agent's are met in turn.
        let mut next: Vec<usize> = desks.iter().map(|desk| desk.first).collect();
        let far_end = |peer: AgentId| {
            next[peer] += 1;
            next[peer] - 1
        };
        let opposite = seats.iter().flat_map(|s| &s.ports).map(|p| p.peer).map(far_end).collect();
        let (up, down, waves, ready) = (vec![true; slots], vec![], vec![], vec![]);
        let mut board = Self { desks, opposite, up, down, waves, ready, blocked: 0 };
        board.rewire(seats);
        board
    }

    /// Sets which links are down.
    pub fn announce(&mut self, seats: &[Seat], down: &[usize]) {
        if self.down != down {
            down.clone_into(&mut self.down);
            self.rewire(seats);
        }
    }

    fn rewire(&mut self, seats: &[Seat]) {
        let words = seats.len().div_ceil(64);
        let mut works = vec![true; self.up.len() / 2];
        self.down.iter().for_each(|&link| works[link] = false);
        for (desk, seat) in self.desks.iter_mut().zip(seats) {
            // No branches: under an outage they would go either way at random.
            desk.speakers.resize(seat.ports.len(), (0, 0));
            let (mut speakers, mut hearers) = (0, 0);
            for ((id, port), up) in seat.ports.iter().enumerate().zip(&mut self.up[desk.first..]) {
                *up = works[port.link];
                hearers += u64::from(*up & port.says.is_some());
                desk.speakers[speakers] = (id as u32, port.peer as u32);
                speakers += usize::from(*up & port.hears.is_some());
            }
            desk.speakers.truncate(speakers);
            desk.hearers = hearers;
            desk.speaker_bits.clear();
            if speakers >= 2 * words {
                desk.speaker_bits.resize(words, 0);
                for &(_, sender) in &desk.speakers {
                    desk.speaker_bits[sender as usize / 64] |= 1 << (sender % 64);
                }
            }
        }
    }

    #[inline]
    pub fn up(&self, agent: AgentId) -> &[bool] {
        let end = self.desks.get(agent + 1).map_or(self.up.len(), |next| next.first);
        &self.up[self.desks[agent].first..end]
    }

    /// The ports that a shared message must be checked against to be fit for all.
    #[inline]
    pub fn distinct_interfaces(&self, agent: AgentId) -> &[PortId] {
        &self.desks[agent].distinct
    }

    #[inline]
    fn open(&mut self, wave: Wave) -> usize {
        let wave = wave as usize;
        if self.waves.len() <= wave {
            self.waves.resize_with(wave + 1, Slots::default);
        }
        wave
    }

    #[inline]
    fn open_directed(&mut self, wave: Wave) -> usize {
        let wave = self.open(wave);
        let slots = &mut self.waves[wave];
        if !std::mem::replace(&mut slots.sent_used, true) {
            slots.sent.resize(self.up.len(), None);
            slots.awaited.resize(self.up.len(), false);
        }
        wave
    }

    #[inline(always)]
    pub fn post(&mut self, from: &Seat, Sent { port, wave, message }: Sent) -> Result<(), Failure> {
        let wave = self.open_directed(wave);
        let slot = self.opposite[self.desks[from.id].first + port];
        let (slots, to) = (&mut self.waves[wave], &from.ports[port]);
        if slots.sent[slot].replace(message).is_some() {
            let (from, to) = (&from.name, &to.name);
            return Err(Failure::new(format_args!("{from} sent {to} two messages in wave {wave}")));
        }
        if std::mem::take(&mut slots.awaited[slot]) {
            self.desks[to.peer].lacking -= 1;
            if self.desks[to.peer].lacking == 0 {
                self.blocked -= 1;
                self.ready.push(to.peer);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn wait(&mut self, seat: &Seat, wait: &Wait) {
        let wave = self.open_directed(wait.wave);
        let (desk, slots) = (&mut self.desks[seat.id], &mut self.waves[wave]);
        (desk.wave, desk.sharing) = (wave, false);
        desk.awaited.clear();
        for &port in &wait.from {
            let slot = desk.first + port;
            if seat.ports.get(port).is_some_and(|port| port.hears.is_some()) && self.up[slot] {
                desk.awaited.push((port as u32, slot as u32));
                if slots.sent[slot].is_none() && !std::mem::replace(&mut slots.awaited[slot], true)
                {
                    desk.lacking += 1;
                }
            }
        }
        match desk.lacking {
            0 => self.ready.push(seat.id),
            _ => self.blocked += 1,
        }
    }

    #[inline(always)]
    pub fn share(&mut self, seat: &Seat, wave: Wave, message: Message) -> Result<Traffic, Failure> {
        let agent = seat.id;
        let wave = self.open(wave);
        let slots = &mut self.waves[wave];
        if !std::mem::replace(&mut slots.shared_used, true) {
            slots.shared.resize(self.desks.len(), None);
            slots.poll.reset(self.desks.len());
        }
        let desk = &mut self.desks[agent];
        (desk.wave, desk.sharing) = (wave, true);
        let traffic = Traffic { messages: desk.hearers, bytes: desk.hearers * message.bytes() };
        slots.poll.note(agent, &message);
        if slots.shared[agent].is_some() {
            return Err(Failure::new(format_args!("{} shared twice in wave {wave}", seat.name)));
        }
        slots.shared[agent] = Some(message);
        slots.sharers.push(agent);
        Ok(traffic)
    }

    #[inline]
    pub fn heard(&self, agent: AgentId) -> Heard<'_> {
        let desk = &self.desks[agent];
        let slots = &self.waves[desk.wave];
        match desk.sharing {
            true => {
                Heard::new(&desk.speakers, &slots.shared).with_poll(&slots.poll, &desk.speaker_bits)
            }
            false => Heard::new(&desk.awaited, &slots.sent),
        }
    }

    /// An agent whose wait is over, until none is waiting.
    #[inline]
    pub fn next_ready(&mut self, seats: &[Seat]) -> Result<Option<AgentId>, Failure> {
        if self.ready.is_empty() {
            self.release(seats)?;
        }
        Ok(self.ready.pop())
    }

    /// Everybody is waiting or done, so the earliest wave has all the messages that it will get.
    fn release(&mut self, seats: &[Seat]) -> Result<(), Failure> {
        let sharing = self.waves.iter().position(|slots| !slots.sharers.is_empty());
        let blocked = match self.blocked {
            0 => None,
            _ => self.desks.iter().filter(|desk| desk.lacking > 0).map(|desk| desk.wave).min(),
        };
        match (sharing, blocked) {
            (Some(wave), _) if blocked.is_none_or(|blocked| wave <= blocked) => {
                self.ready.extend(self.waves[wave].sharers.drain(..).rev());
                Ok(())
            }
            (_, Some(wave)) => self.give_up(seats, wave),
            (_, None) => Ok(()),
        }
    }

    /// Frees those who wait only for neighbours that have moved on without sending.
    #[cold]
    fn give_up(&mut self, seats: &[Seat], wave: usize) -> Result<(), Failure> {
        let stuck =
            |agent: AgentId| self.desks[agent].lacking > 0 && self.desks[agent].wave == wave;
        let hopeless = |seat: &&Seat| {
            let mut lacking = self.desks[seat.id].awaited.iter();
            lacking.all(|&(port, slot)| {
                !self.waves[wave].awaited[slot as usize] || !stuck(seat.ports[port as usize].peer)
            })
        };
        let waiting = seats.iter().filter(|seat| stuck(seat.id));
        self.ready = waiting.clone().filter(hopeless).map(|seat| seat.id).collect();
        if self.ready.is_empty() {
            let names = waiting.map(|seat| &*seat.name).take(8).collect::<Vec<_>>().join(", ");
            return Err(Failure::new(format_args!("{names} wait for each other in wave {wave}")));
        }
        for &agent in &self.ready {
            let desk = &mut self.desks[agent];
            desk.awaited
                .iter()
                .for_each(|&(_, slot)| self.waves[wave].awaited[slot as usize] = false);
            desk.lacking = 0;
            self.blocked -= 1;
        }
        Ok(())
    }

    /// Drops the messages of a finished exchange.
    pub fn clear(&mut self) {
        for slots in &mut self.waves {
            if std::mem::take(&mut slots.shared_used) {
                slots.shared.fill_with(|| None);
            }
            if std::mem::take(&mut slots.sent_used) {
                slots.sent.fill_with(|| None);
            }
        }
    }
}

fn distinct(seat: &Seat) -> Vec<PortId> {
    let mut last: Option<&Interface> = None;
    let speaking = seat.ports.iter().enumerate().filter_map(|(id, p)| Some((id, p.says.as_ref()?)));
    speaking
        .filter(|&(_, says)| !last.replace(says).is_some_and(|last| last.is(says)))
        .map(|(id, _)| id)
        .collect()
}
