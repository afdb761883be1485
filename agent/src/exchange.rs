//! A policy's only way to its neighbours.

use bytes::Bytes;
use sepset_model::{
    Failure, InterfaceViolation, Message, Moment, PortId, Seat, Traffic, TreeReport, TreeView,
    Values, Wave,
};

use crate::Deals;
use crate::engine::Solution;
use crate::value_index::{ValueIndex, sole_value};

/// A message on its way out.
#[derive(Debug)]
pub struct Sent {
    /// The link that it takes.
    pub port: PortId,
    /// The wave that it belongs to.
    pub wave: Wave,
    /// What it says.
    pub message: Message,
}

/// Collects what policies send, for whoever runs them.
#[derive(Debug, Default)]
pub struct Outbox {
    /// The messages, each already checked against its link's interface.
    #[doc(hidden)]
    pub sent: Vec<Sent>,
    /// Their count and size.
    pub traffic: Traffic,
    /// Whether the policy has called [`Exchange::abstain`]. Whoever runs the policy clears it.
    pub abstained: bool,
    /// Whether `value` is wanted, which costs time.
    pub evaluates: bool,
    /// What the agent's own tables give for the last plan that was made on a forest.
    pub value: Option<f64>,
    /// Whether whoever runs the policy wants `chosen`, for a trace.
    pub wants_chosen: bool,
    /// The values that an engine last chose for interface variables while a neighbour was away.
    pub chosen: Option<Values>,
}

/// An agent's links during one call to its policy.
pub struct Exchange<'a> {
    seat: &'a Seat,
    moment: Moment,
    up: &'a [bool],
    outbox: &'a mut Outbox,
    tree: Option<(&'a TreeView, &'a mut TreeReport)>,
    deals: Option<&'a mut Deals>,
}

impl<'a> Exchange<'a> {
    /// An exchange in which `up` says, for each port, whether its link works.
    #[inline]
    pub fn new(seat: &'a Seat, moment: Moment, up: &'a [bool], outbox: &'a mut Outbox) -> Self {
        Self { seat, moment, up, outbox, tree: None, deals: None }
    }

    /// Puts the exchange on the round's spanning forest, with a report for the policy to add to.
    #[inline]
    #[must_use]
    pub fn on_tree(self, tree: Option<(&'a TreeView, &'a mut TreeReport)>) -> Self {
        Self { tree, ..self }
    }

    /// Lets the policy reach the coordinator's dealer.
    #[inline]
    #[must_use]
    #[doc(hidden)]
    pub fn with_deals(self, deals: Option<&'a mut Deals>) -> Self {
        Self { deals, ..self }
    }

    /// Asks the world's dealer for this agent's next deal, once the last has been taken.
    ///
    /// `ticket` must be drawn from the system's randomness in each exchange, and kept for all its
    /// requests. The coordinator knows a restarted agent by it, and begins a new attempt.
    pub fn ask_dealer(&mut self, ticket: u64) {
        if let Some(deals) = &mut self.deals {
            deals.ask(ticket);
        }
    }

    /// The deal that was asked for, if it has come. [`Wait::deal`](crate::Wait::deal) waits for it.
    pub fn take_deal(&mut self) -> Option<Bytes> {
        self.deals.as_mut()?.take()
    }

    /// The agent's place in this round's spanning forest, if the world forms one.
    #[inline]
    pub fn tree(&self) -> Option<&'a TreeView> {
        self.tree.as_ref().map(|(view, _)| *view)
    }

    pub(crate) fn tree_report(&mut self) -> &mut TreeReport {
        self.tree.as_mut().expect("the engine has checked that there is a tree").1
    }

    pub(crate) fn note_value(&mut self, value: impl FnOnce() -> f64) {
        self.outbox.value = self.outbox.evaluates.then(value);
    }

    /// The agent and its declared links.
    #[inline]
    pub fn seat(&self) -> &'a Seat {
        self.seat
    }

    /// The step and round that this exchange belongs to.
    #[inline]
    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// Whether the coordinator announced this link as working. Both ends are told the same.
    #[inline]
    pub fn is_up(&self, port: PortId) -> bool {
        self.up[port]
    }

    /// Sends a message to one neighbour, or nowhere if the link is down.
    ///
    /// It fails if the message leaves the link's interface.
    #[inline(always)]
    pub fn send(&mut self, wave: Wave, port: PortId, message: Message) -> Result<(), Failure> {
        self.admit(port, &message)?;
        if let Some((view, report)) = &mut self.tree {
            report.off_tree |= !view.place.is_next_to(self.seat.ports[port].peer);
        }
        if self.up[port] {
            self.outbox.traffic += Traffic { messages: 1, bytes: message.bytes() };
            self.outbox.sent.push(Sent { port, wave, message });
        }
        Ok(())
    }

    /// Gives up the action of this round, as an agent does when no plan is legal.
    ///
    /// Whatever the policy answers, the agent takes its
    /// [default action](crate::Policy::default_action), and the step is degraded.
    pub fn abstain(&mut self) {
        self.outbox.abstained = true;
    }

    /// Notes an agent's choices if it lacked a neighbour, who may then have chosen otherwise.
    pub(crate) fn note_choices(&mut self, solution: &Solution) {
        if !self.outbox.wants_chosen || solution.is_whole() && !self.up.contains(&false) {
            return;
        }
        let interfaces = || self.seat.ports.iter().filter_map(|port| port.says.as_ref());
        let shared = solution.chosen().filter(|id| !id.is_local());
        let shared = shared.filter_map(|id| interfaces().find_map(|interface| interface.get(id)));
        let values: Values = shared.map(|shared| (shared.id, solution.value(shared))).collect();
        self.outbox.chosen = Some(values).filter(|values| !values.scope.is_empty());
    }

    /// Checks a message against the interface of one link.
    #[inline(always)]
    pub fn admit(&self, port: PortId, message: &Message) -> Result<(), Failure> {
        let Some(says) = self.seat.ports.get(port).and_then(|port| port.says.as_ref()) else {
            return Err(self.refuse(port, &InterfaceViolation::NoLink));
        };
        if message.sealed().is_some() && !self.deals.as_deref().is_some_and(Deals::has_asked) {
            let cause = InterfaceViolation::Malformed("it is sealed, but no masks were dealt");
            return Err(self.refuse(port, &cause));
        }
        says.admit(message).map_err(|violation| self.refuse(port, &violation))
    }

    #[cold]
    fn refuse(&self, port: PortId, violation: &InterfaceViolation) -> Failure {
        let to =
            self.seat.ports.get(port).map_or("a port that it does not have", |port| &port.name);
        Failure::new(format_args!("a message to {to} was refused: {violation}"))
    }
}

/// What came of a wait: the messages that arrived, in the order in which they were asked for.
#[derive(Clone, Copy)]
pub struct Heard<'a> {
    awaited: &'a [(u32, u32)],
    slots: &'a [Option<Message>],
    index: Option<(&'a ValueIndex, &'a [u64])>,
}

impl<'a> Heard<'a> {
    /// A view of `slots`, in which `awaited` pairs each port with the slot of its message.
    ///
    /// The indirection lets the simulator show one message to all its receivers without copying it.
    #[inline]
    pub fn new(awaited: &'a [(u32, u32)], slots: &'a [Option<Message>]) -> Self {
        Self { awaited, slots, index: None }
    }

    /// Adds an index of the slots, and the awaited ones as bits, to make [`tally`](Self::tally) quicker.
    #[inline]
    #[must_use]
    #[doc(hidden)]
    pub fn with_index(self, index: &'a ValueIndex, awaited: &'a [u64]) -> Self {
        Self { index: Some((index, awaited)), ..self }
    }

    /// Each message with the port that it came through.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (PortId, &'a Message)> {
        self.awaited.iter().filter_map(move |&(port, slot)| {
            Some((port as PortId, self.slots[slot as usize].as_ref()?))
        })
    }

    /// The message from one neighbour, if it arrived.
    #[inline]
    pub fn from(self, port: PortId) -> Option<&'a Message> {
        self.iter().find_map(|(from, message)| (from == port).then_some(message))
    }

    /// Sets `counts[v]` to the number of neighbours that sent v.
    ///
    /// It fails unless each message is a single value that has a place in `counts`.
    #[inline]
    pub fn tally(self, counts: &mut [u32]) -> Result<(), Failure> {
        if self.index.is_some_and(|(index, awaited)| index.count(awaited, counts)) {
            return Ok(());
        }
        counts.fill(0);
        for (_, message) in self.iter() {
            let count = sole_value(message).and_then(|value| counts.get_mut(value));
            *count.ok_or_else(|| Failure::new("a neighbour did not send one expected value"))? += 1;
        }
        Ok(())
    }
}
