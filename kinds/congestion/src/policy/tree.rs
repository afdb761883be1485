//! Exact counts from two messages a link: a subtree's go up, and those outside it come down.

use sepset_api::{
    AgentId, Exchange, Failure, Heard, Interface, Message, PortId, Seat, TreeView, Values, Wait,
    Wave,
};
use smallvec::SmallVec;

use super::values_of;
use crate::model::{Game, parent};

const UP: Wave = 0;
const DOWN: Wave = 1;

/// How many values a message holds without allocating.
const INLINE: usize = 8;

/// One agent's place in the hypertree of counts.
pub struct Tree {
    parent: Option<PortId>,
    children: SmallVec<[PortId; 4]>,
    depth: u32,
    actions: usize,
    /// Each port's interface, which is the same both ways.
    interfaces: SmallVec<[Interface; 3]>,
    /// For each port in turn, the counts that it last brought. They stand in for a missing message,
    /// since agents that have learnt seldom change their action.
    pub beyond: Vec<i32>,
    /// The wave that is waited for.
    wave: Wave,
}

impl Tree {
    pub fn new(game: &Game, seat: &Seat) -> Result<Self, Failure> {
        let counts = |says: &Option<Interface>| {
            let fit = says.clone().filter(|says| says.scope().len() == game.actions());
            fit.ok_or_else(|| Failure::new("a link of the tree does not carry the counts"))
        };
        let above = parent(seat.id).and_then(|parent| seat.port(parent));
        Ok(Self {
            parent: above,
            children: (0..seat.ports.len()).filter(|&port| Some(port) != above).collect(),
            depth: std::iter::successors(parent(seat.id), |&agent| parent(agent)).count() as u32,
            actions: game.actions(),
            interfaces: seat.ports.iter().map(|p| counts(&p.says)).collect::<Result<_, _>>()?,
            beyond: vec![0; seat.ports.len() * game.actions()],
            wave: UP,
        })
    }

    /// Opens a step's exchange. Without a wait, `others` holds the counts of all other agents.
    #[inline]
    pub fn open(
        &mut self,
        own: usize,
        others: &mut [u32],
        exchange: &mut Exchange,
    ) -> Result<Option<Wait>, Failure> {
        self.wave = UP;
        if let Some(TreeView { place, .. }) = exchange.tree() {
            // The tree is new, so what a port brought before says nothing of what lies beyond it now.
            let port = |&agent: &AgentId| exchange.seat().port(agent);
            (self.parent, self.depth) = (place.parent.as_ref().and_then(port), place.depth);
            self.children = place.children.iter().filter_map(port).collect();
            self.beyond.fill(0);
        }
        match self.children.is_empty() {
            true => self.advance(own, others, exchange),
            false => Ok(Some(Wait::collect(UP, self.children.iter().copied(), self.depth))),
        }
    }

    /// Carries the exchange on, with the same answer.
    #[inline]
    pub fn resume(
        &mut self,
        own: usize,
        others: &mut [u32],
        heard: Heard,
        exchange: &mut Exchange,
    ) -> Result<Option<Wait>, Failure> {
        for (port, message) in heard.iter() {
            let counts = values_of(message, self.interfaces[port].scope())?;
            self.beyond[port * self.actions..][..self.actions].copy_from_slice(counts);
        }
        self.advance(own, others, exchange)
    }

    #[inline]
    fn advance(
        &mut self,
        own: usize,
        others: &mut [u32],
        exchange: &mut Exchange,
    ) -> Result<Option<Wait>, Failure> {
        others.fill(0);
        for counts in self.beyond.chunks_exact(self.actions) {
            others.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += count as u32);
        }
        if self.wave == UP
            && let Some(parent) = self.parent
        {
            self.wave = DOWN;
            self.send_counts(UP, parent, own, others, exchange)?;
            return Ok(Some(Wait::distribute(DOWN, parent, self.depth)));
        }
        self.children
            .iter()
            .try_for_each(|&child| self.send_counts(DOWN, child, own, others, exchange))?;
        Ok(None)
    }

    /// Sends a neighbour the counts of all the agents on this side of their link.
    #[inline]
    fn send_counts(
        &self,
        wave: Wave,
        port: PortId,
        own: usize,
        others: &[u32],
        exchange: &mut Exchange,
    ) -> Result<(), Failure> {
        let (theirs, mut counts) = (&self.beyond[port * self.actions..], [0; INLINE]);
        let ours = others.iter().zip(theirs).enumerate();
        let ours = ours.map(|(k, (&all, theirs))| all as i32 - theirs + i32::from(k == own));
        // Filling a small vector one count at a time would take longer than the rest of the step.
        let values = if self.actions <= INLINE {
            counts.iter_mut().zip(ours).for_each(|(count, ours)| *count = ours);
            SmallVec::from_buf_and_len(counts, self.actions)
        } else {
            ours.collect()
        };
        let scope = self.interfaces[port].scope().clone();
        exchange.send(wave, port, Message::Values(Values { scope, values }))
    }
}
