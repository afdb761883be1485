//! Takes every agent's policy through one exchange.

use std::sync::Arc;

use sepset_agent::{Deals, Exchange, Heard, Next, Outbox, Policy, Progress, Sent, WaveOrder};
use sepset_coordinator::{Dealer, Down};
use sepset_model::{AgentId, Failure, Moment, Seat, SpanningForest, Traffic, TreeReport, TreeView};

use super::direct::Direct;
use super::links::Links;
use super::shared::Shared;

pub struct Agents<P> {
    pub policies: Vec<P>,
    /// The agents that abstained in the last exchange, perhaps more than once.
    pub abstained: Vec<AgentId>,
    seats: Vec<Seat>,
    orders: Vec<WaveOrder>,
    links: Links,
    direct: Direct,
    shared: Shared,
    outbox: Outbox,
    forest: Option<Arc<SpanningForest>>,
    /// What each agent said of its tree in the last exchange, if there was a forest.
    reports: Vec<TreeReport>,
    dealer: Option<Box<dyn Dealer>>,
    /// Empty unless there is a dealer.
    deals: Vec<Deals>,
}

impl<P: Policy> Agents<P> {
    pub fn new(
        seats: Vec<Seat>,
        parts: impl IntoIterator<Item = P::Part>,
    ) -> Result<Self, Failure> {
        let build = |(part, seat)| P::new(part, seat).map_err(|failure| blame(seat, &failure));
        Ok(Self {
            policies: parts.into_iter().zip(&seats).map(build).collect::<Result<_, _>>()?,
            abstained: vec![],
            orders: vec![WaveOrder::default(); seats.len()],
            links: Links::new(&seats),
            direct: Direct::new(seats.len()),
            shared: Shared::new(seats.len()),
            outbox: Outbox::default(),
            forest: None,
            reports: vec![],
            dealer: None,
            deals: vec![],
            seats,
        })
    }

    /// Has a dealer answer the agents' requests, each as soon as it is made.
    pub fn set_dealer(&mut self, dealer: Box<dyn Dealer>) {
        (self.dealer, self.deals) = (Some(dealer), vec![Deals::default(); self.seats.len()]);
    }

    /// Sets which links are down. They must include those of every agent that takes no part.
    pub fn set_down(&mut self, down: &Down) {
        self.links.set_down(&self.seats, &down.links);
        self.forest.clone_from(&down.forest);
    }

    /// What agents said of their trees in the last exchange.
    pub fn tree_reports(&self) -> impl Iterator<Item = (AgentId, &TreeReport)> + Clone {
        self.reports.iter().enumerate()
    }

    /// All that the agents have sent.
    pub fn traffic(&self) -> Traffic {
        self.outbox.traffic
    }

    /// Calls `open` for each agent that has an input, and then `resume` until all are done.
    pub fn exchange<I, T>(
        &mut self,
        moment: Moment,
        input: impl Fn(AgentId) -> Option<I>,
        open: impl Fn(&mut P, I, &mut Exchange) -> Progress<T>,
        resume: impl Fn(&mut P, Heard, &mut Exchange) -> Progress<T>,
        mut done: impl FnMut(AgentId, T),
    ) -> Result<(), Failure> {
        self.abstained.clear();
        if self.forest.is_some() {
            self.reports.clear();
            self.reports.resize(self.seats.len(), TreeReport::default());
        }
        self.orders.iter_mut().for_each(WaveOrder::reset);
        let mut present = 0;
        for agent in 0..self.seats.len() {
            let Some(input) = input(agent) else { continue };
            present += 1;
            let seat = &self.seats[agent];
            let mut exchange = Exchange::new(seat, moment, self.links.up(seat), &mut self.outbox)
                .with_deals(self.deals.get_mut(agent))
                .on_tree(tree_of(agent, &self.forest, &mut self.reports));
            let progress = open(&mut self.policies[agent], input, &mut exchange);
            self.follow(agent, moment, progress, &mut done)?;
        }
        loop {
            while let Some(agent) = self.direct.ready.pop() {
                let seat = &self.seats[agent];
                let mut exchange =
                    Exchange::new(seat, moment, self.links.up(seat), &mut self.outbox)
                        .with_deals(self.deals.get_mut(agent))
                        .on_tree(tree_of(agent, &self.forest, &mut self.reports));
                let progress =
                    resume(&mut self.policies[agent], self.direct.heard(agent), &mut exchange);
                self.direct.discard_heard(agent);
                self.follow(agent, moment, progress, &mut done)?;
            }
            if self.shared.is_waiting() {
                if !self.shared.release(present) {
                    self.shared.expand(&self.links, &self.seats, &mut self.direct);
                }
            } else if self.direct.is_blocked() {
                self.direct.unblock(&self.seats)?;
            } else {
                self.direct.finish();
                return Ok(());
            }
            while let Some((agent, heard)) = self.shared.next_released(&self.links) {
                let seat = &self.seats[agent];
                let mut exchange =
                    Exchange::new(seat, moment, self.links.up(seat), &mut self.outbox)
                        .with_deals(self.deals.get_mut(agent))
                        .on_tree(tree_of(agent, &self.forest, &mut self.reports));
                let progress = resume(&mut self.policies[agent], heard, &mut exchange);
                self.follow(agent, moment, progress, &mut done)?;
            }
        }
    }

    /// Delivers what an agent sent, and notes what it waits for.
    #[inline(always)]
    fn follow<T>(
        &mut self,
        agent: AgentId,
        moment: Moment,
        progress: Progress<T>,
        done: &mut impl FnMut(AgentId, T),
    ) -> Result<(), Failure> {
        if let Some(dealer) = &mut self.dealer
            && let Some(request) = self.deals[agent].take_request()
        {
            self.deals[agent].receive(request, dealer.deal(agent).into());
        }
        let Self { links, direct, shared, outbox, .. } = self;
        let seat = &self.seats[agent];
        let blame = |failure| blame(seat, &failure);
        if outbox.abstained {
            outbox.abstained = false;
            self.abstained.push(agent);
        }
        if !outbox.sent.is_empty() {
            let order = &mut self.orders[agent];
            let check = |sent: &Sent| order.send(seat, sent.port, sent.wave);
            outbox.sent.iter().try_for_each(check).map_err(blame)?;
            while let Some(sent) = outbox.sent.pop() {
                direct.send(links, seat, sent);
            }
        }
        // Unwrapping the result first would copy the message, which a sweep can measure.
        match progress {
            Err(failure) => return Err(blame(failure)),
            Ok(Next::Done(result)) => done(agent, result),
            Ok(Next::Wait(ref wait)) => {
                self.orders[agent].wait(seat, wait).map_err(blame)?;
                direct.wait(links, seat, wait);
            }
            Ok(Next::Share(wave, message)) => {
                self.orders[agent].share(wave).map_err(blame)?;
                let exchange = Exchange::new(seat, moment, &[], outbox);
                for &port in &links.agents[agent].distinct {
                    exchange.admit(port, &message).map_err(blame)?;
                }
                if let Some((view, report)) = tree_of(agent, &self.forest, &mut self.reports) {
                    let mut told = seat.ports.iter().filter(|port| port.says.is_some());
                    report.off_tree |= told.any(|port| !view.place.is_next_to(port.peer));
                }
                let messages = links.agents[agent].receivers;
                outbox.traffic += Traffic { messages, bytes: messages * message.bytes() };
                shared.share(agent, wave, message);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn tree_of<'a>(
    agent: AgentId,
    forest: &'a Option<Arc<SpanningForest>>,
    reports: &'a mut [TreeReport],
) -> Option<(&'a TreeView, &'a mut TreeReport)> {
    Some((forest.as_ref()?.view(agent), &mut reports[agent]))
}

#[cold]
fn blame(seat: &Seat, failure: &Failure) -> Failure {
    Failure::new(format_args!("{}: {failure}", seat.name))
}
