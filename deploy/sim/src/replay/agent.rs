//! An agent that has only what it had in the run.

use std::collections::BTreeMap;
use std::sync::Arc;

use sepset_link::actor::{Actor, Channel, Effect, Input, Recorded, Request, Time, Timing};
use sepset_link::fault::LinkQuality;
use sepset_link::incident::{Incident, IncidentKind, Life};
use sepset_link::protocol::{Envelope, Loss, Payload, Phase, Report, Stamp, Turn};
use sepset_model::{Failure, Party, Seat, TreeReport};

use super::{Replayer, Script};

/// Where a life stays that never took the turn: before every message.
const SKIPS: Stamp = Stamp { round: 0, phase: Phase::Plan, wave: 0 };

/// One life of the agent.
struct Running {
    actor: Box<dyn Actor>,
    life: Life,
    has_turn: bool,
    /// The wait at which it is to stay for the rest of the turn.
    stays_at: Option<Stamp>,
    passed: Stamp,
}

impl Running {
    fn new(actor: Box<dyn Actor>, life: Life) -> Self {
        Self { actor, life, has_turn: false, stays_at: None, passed: Stamp::default() }
    }
}

/// Runs every life of one agent.
///
/// Nothing records how far a life had got when it was killed, only what the others had from it.
/// So it plays on beside the next life, until the end of that one's first turn.
pub struct ReplayedAgent {
    replayer: Replayer,
    seat: Seat,
    timing: Timing,
    /// The newest comes last.
    lives: Vec<Running>,
    turn: Option<u32>,
    checkpoints: BTreeMap<u32, Vec<u8>>,
}

impl ReplayedAgent {
    pub fn new(actor: Box<dyn Actor>, replayer: Replayer, seat: Seat, timing: Timing) -> Self {
        let lives = vec![Running::new(actor, 0)];
        Self { replayer, seat, timing, lives, turn: None, checkpoints: BTreeMap::new() }
    }

    fn script(&self) -> Arc<Script> {
        self.replayer.script.clone()
    }

    fn me(&self) -> Party {
        Party::Agent(self.seat.id)
    }

    /// Takes one of the coordinator's openings of a turn.
    fn take_turn(&mut self, now: Time, turn: &Turn, out: &mut Vec<Effect>) -> Result<(), Failure> {
        let (script, id, number) = (self.script(), self.seat.id, turn.number);
        if self.turn.replace(number) != Some(number) {
            self.lives.drain(..self.lives.len() - 1);
            let continuing = &mut self.lives[0];
            (continuing.life, continuing.stays_at) = (0, None);
            continuing.has_turn = script.skips(id, number);
            if continuing.has_turn {
                continuing.stays_at = Some(SKIPS);
            }
            if script.checkpoints.contains(&(id, number)) {
                self.feed(0, now, Input::Checkpoint, out);
            }
        }
        self.offer(0, now, turn, out);
        // A restart may take up a checkpoint of this very turn, so it waits for the last life's.
        let is_last_opening = script.openings.turns.get(&number).and_then(|all| all.last());
        let is_last_opening = is_last_opening.is_none_or(|&(life, _)| life == turn.life);
        if self.lives.len() == 1 && (self.lives[0].has_turn || is_last_opening) {
            for (life, restart) in script.restarts(id, number) {
                self.restart(now, life, restart.checkpoint, out)?;
            }
        }
        (1..self.lives.len()).for_each(|index| self.offer(index, now, turn, out));
        Ok(())
    }

    fn restart(
        &mut self,
        now: Time,
        life: Life,
        checkpoint: Option<u32>,
        out: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let saved = checkpoint.and_then(|turn| self.checkpoints.range(..=turn).next_back());
        let saved = saved.map(|(_, saved)| saved.as_slice());
        let actor = self.replayer.actors.agent(self.seat.clone(), &self.timing, saved)?;
        self.lives.push(Running::new(actor, life));
        self.feed(self.lives.len() - 1, now, Input::Recorded(Recorded { life, world: false }), out);
        Ok(())
    }

    /// Gives a life the turn, if this is the opening that it had.
    fn offer(&mut self, index: usize, now: Time, turn: &Turn, out: &mut Vec<Effect>) {
        let (script, life) = (self.script(), self.lives[index].life);
        let key = (self.me(), turn.number, life);
        if self.lives[index].has_turn || script.source(key, Party::Coordinator, None) != turn.life {
            return;
        }
        self.lives[index].has_turn = true;
        if let Some(lacked) = script.turns.get(&key) {
            if !script.counts(self.seat.id, turn.number, life) {
                self.lives[index].stays_at = lacked.abandoned;
            }
            for &(from, stamp) in &lacked.missed {
                let Some(port) = self.seat.port(from) else { continue };
                let lost = Payload::Envelope(Envelope::lost(turn.attempt, 0, stamp, Loss::Fault));
                self.feed(index, now, Input::Received(Channel(port), lost), out);
            }
        }
        let coordinator = Channel(self.seat.ports.len());
        let turn = Payload::Turn(Arc::new(turn.clone()));
        self.feed(index, now, Input::Received(coordinator, turn), out);
    }

    /// An input other than a turn, as far as a life had it.
    fn filter(&self, index: usize, input: &Input) -> Option<Input> {
        let Running { life, stays_at, .. } = self.lives[index];
        let had = match *input {
            Input::Received(Channel(port), Payload::Envelope(ref envelope)) => {
                let (from, stamp) = (Party::Agent(self.seat.ports[port].peer), envelope.stamp);
                let key = (self.me(), self.turn.unwrap_or(0), life);
                let is_read = match envelope.lost {
                    Some(loss) => loss == Loss::Quality,
                    None => self.replayer.script.source(key, from, Some(stamp)) == envelope.life,
                };
                is_read && stays_at.is_none_or(|stay| stamp < stay)
            }
            Input::Passed(channel, attempt, stamp) => {
                return Some(Input::Passed(channel, attempt, stamp.min(stays_at.unwrap_or(stamp))));
            }
            Input::Received(_, Payload::Absent { .. }) => stays_at.is_none(),
            // A life that plays on after its death may wait in a circle.
            Input::Label(..) => false,
            _ => index + 1 == self.lives.len(),
        };
        had.then(|| input.clone())
    }

    fn feed(&mut self, index: usize, now: Time, input: Input, out: &mut Vec<Effect>) {
        let mut effects = vec![];
        self.lives[index].actor.handle(now, input, &mut effects);
        let (script, id, turn) = (self.script(), self.seat.id, self.turn.unwrap_or(0));
        for effect in effects {
            match effect {
                Effect::Host(Request::Checkpoint(saved)) => {
                    if script.checkpoints.contains(&(id, turn)) {
                        self.checkpoints.insert(turn, saved);
                    }
                }
                Effect::Send(channel, Payload::Envelope(envelope))
                    if script.is_lost(
                        id,
                        self.seat.ports[channel.0].peer,
                        turn,
                        envelope.stamp,
                    ) =>
                {
                    out.push(Effect::Lose(channel, envelope));
                }
                Effect::Send(channel, Payload::Report(mut report)) => {
                    self.add_silence(Arc::make_mut(&mut report), out);
                    out.push(Effect::Send(channel, Payload::Report(report)));
                }
                // What one life has passed, another may have yet to send.
                Effect::Passed(stamp) => {
                    self.lives[index].passed = stamp;
                    let working =
                        self.lives.iter().filter(|running| running.stays_at != Some(SKIPS));
                    out.extend(working.map(|running| running.passed).min().map(Effect::Passed));
                }
                // Delays and resending have left their mark in the incidents.
                Effect::Quality(mut links) => {
                    for (_, quality) in &mut links {
                        let is_final = self.replayer.is_best_effort || quality.is_down();
                        let loss = if is_final { quality.loss } else { 0.0 };
                        *quality = LinkQuality { loss, ..LinkQuality::default() };
                    }
                    out.push(Effect::Quality(links));
                }
                effect => out.push(effect),
            }
        }
    }

    /// No link falls silent in a replay, so a report is given those that it named in the run.
    fn add_silence(&self, report: &mut Report, out: &mut Vec<Effect>) {
        let (turn, life) = (report.turn, report.life);
        let lacked = self.replayer.script.turns.get(&(self.me(), turn, life));
        for (phase, silent) in lacked.iter().flat_map(|lacked| lacked.silent.clone()) {
            let kind = IncidentKind::Silent(phase, silent.clone());
            out.push(Incident { turn, life, kind }.into());
            match report.trees.iter_mut().find(|(of, _)| *of == phase) {
                Some((_, tree)) => tree.silent = silent,
                None => report.trees.push((phase, TreeReport { silent, ..TreeReport::default() })),
            }
        }
    }
}

impl Actor for ReplayedAgent {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        if let Input::Received(_, Payload::Turn(turn)) = &input {
            let taken = self.take_turn(now, turn, effects);
            return effects.extend(taken.err().map(Effect::from));
        }
        for index in 0..self.lives.len() {
            if let Some(input) = self.filter(index, &input) {
                self.feed(index, now, input, effects);
            }
        }
    }

    fn is_slow(&self) -> bool {
        false
    }
}
