//! The simulator for runs in which time plays no part.
//!
//! Without unannounced faults every message arrives, so there is nothing to number, resend or
//! time. The policies and the world are called directly, and messages are passed by reference.

mod board;

use board::Board;
use sepset_agent::{Exchange, Heard, Next, Outbox, Policy, Progress};
use sepset_coordinator::{Setup, World, WorldRunner};
use sepset_link::fault::Fault;
use sepset_model::{AgentId, Choices, Failure, Moment, Outcome, Seat, Topology};

/// A fleet between rounds.
pub struct Lockstep<W: World, P> {
    runner: WorldRunner<W>,
    actions: Vec<Option<W::Action>>,
    team: Team<P>,
}

struct Team<P> {
    policies: Vec<P>,
    seats: Vec<Seat>,
    board: Board,
    outbox: Outbox,
}

impl<W: World, P: Policy<Observation = W::Observation, Action = W::Action>> Lockstep<W, P> {
    /// A fleet before its first round. Of `faults`, only the announced ones have any effect.
    pub fn new(
        topology: &Topology,
        rules: W::Rules,
        parts: impl IntoIterator<Item = P::Part>,
        faults: &[Fault],
        seed: u64,
    ) -> Result<Self, Failure> {
        let seats = topology.seats(seed);
        let build = |(part, seat)| P::new(part, seat).map_err(|failure| blame(seat, &failure));
        let policies = parts.into_iter().zip(&seats).map(build).collect::<Result<_, _>>()?;
        Ok(Self {
            runner: WorldRunner::new(rules, Setup::new(topology, faults, seed))?,
            actions: vec![None; seats.len()],
            team: Team { policies, board: Board::new(&seats), seats, outbox: Outbox::default() },
        })
    }

    /// The world as it stands.
    pub fn world(&self) -> &W {
        self.runner.world()
    }

    /// Every agent's policy.
    pub fn policies(&self) -> &[P] {
        &self.team.policies
    }

    /// Plays one round, and says whether there was one left to play.
    pub fn round(&mut self) -> Result<bool, Failure> {
        let Self { runner, actions, team } = self;
        let Some(moment) = runner.upcoming() else { return Ok(false) };
        let down = runner.announce(moment);
        team.board.announce(&team.seats, &down.links);
        team.exchange(
            moment,
            |agent| {
                let present = down.agents.binary_search(&agent).is_err();
                present.then(|| runner.world().observe(agent))
            },
            P::observe,
            P::plan,
            |agent, action| actions[agent] = Some(action),
        )?;
        runner.play(actions)?;
        if runner.world().gives_feedback() {
            let feedback = |agent| runner.feedback(agent);
            team.exchange(moment, feedback, P::feedback, P::learn, |_, ()| {})?;
        }
        runner.traffic = team.outbox.traffic;
        Ok(true)
    }

    /// Plays to the end, and returns the outcome with every agent's choices.
    pub fn run(mut self) -> Result<(Outcome, Choices), Failure> {
        while self.round()? {}
        let choices = self.policies().iter().filter_map(P::choices).flatten().collect();
        Ok((self.runner.outcome(), choices))
    }
}

impl<P: Policy> Team<P> {
    /// Runs one exchange: `open` for each agent that has a input, then `resume` until all are done.
    fn exchange<C, T>(
        &mut self,
        moment: Moment,
        input: impl Fn(AgentId) -> Option<C>,
        open: impl Fn(&mut P, C, &mut Exchange) -> Progress<T>,
        resume: impl Fn(&mut P, Heard, &mut Exchange) -> Progress<T>,
        mut done: impl FnMut(AgentId, T),
    ) -> Result<(), Failure> {
        for agent in 0..self.seats.len() {
            let Some(input) = input(agent) else { continue };
            let up = self.board.up(agent);
            let mut exchange = Exchange::new(&self.seats[agent], moment, up, &mut self.outbox);
            let progress = open(&mut self.policies[agent], input, &mut exchange);
            self.settle(agent, moment, progress, &mut done)?;
        }
        while let Some(agent) = self.board.next_ready(&self.seats)? {
            let up = self.board.up(agent);
            let mut exchange = Exchange::new(&self.seats[agent], moment, up, &mut self.outbox);
            let progress =
                resume(&mut self.policies[agent], self.board.heard(agent), &mut exchange);
            self.settle(agent, moment, progress, &mut done)?;
        }
        self.board.clear();
        Ok(())
    }

    /// Posts what an agent sent, and notes what it waits for.
    #[inline(always)]
    fn settle<T>(
        &mut self,
        agent: AgentId,
        moment: Moment,
        progress: Progress<T>,
        done: &mut impl FnMut(AgentId, T),
    ) -> Result<(), Failure> {
        let Self { seats, board, outbox, .. } = self;
        let seat = &seats[agent];
        while let Some(sent) = outbox.sent.pop() {
            board.post(seat, sent)?;
        }
        match progress.map_err(|failure| blame(seat, &failure))? {
            Next::Done(result) => done(agent, result),
            Next::Wait(wait) => board.wait(seat, &wait),
            Next::Share(wave, message) => {
                let exchange = Exchange::new(seat, moment, board.up(agent), outbox);
                for &port in board.distinct_interfaces(agent) {
                    exchange.admit(port, &message).map_err(|failure| blame(seat, &failure))?;
                }
                outbox.traffic += board.share(seat, wave, message)?;
            }
        }
        Ok(())
    }
}

#[cold]
fn blame(seat: &Seat, failure: &Failure) -> Failure {
    Failure::new(format_args!("{}: {failure}", seat.name))
}
