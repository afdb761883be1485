//! What the coordinator puts on record of its timing and its world, and how it follows a replay.

use sepset_link::actor::{Effect, Recorded};
use sepset_link::event::{EventKind, WorldEvent};
use sepset_link::incident::{Incident, IncidentKind, Life, Opening};
use sepset_model::{AgentId, Failure, Moment, Party};

use super::Coordinator;
use super::barrier::Barrier;
use crate::{Down, World};

/// With each this many bytes of pictures, half as many of the steps that follow are drawn.
const PICTURE_BYTES: usize = 4 << 20;

/// What a coordinator whose run is recorded keeps for that.
pub struct Record {
    /// Its life, until its first turn closes.
    life: Life,
    world: bool,
    drawn: usize,
}

impl Record {
    fn draws(&self, step: u32) -> bool {
        step.trailing_zeros() as usize >= self.drawn / PICTURE_BYTES
    }
}

impl From<Recorded> for Record {
    fn from(Recorded { life, world }: Recorded) -> Self {
        Self { life, world, drawn: 0 }
    }
}

impl<W: World> Coordinator<W> {
    fn life(&self) -> Life {
        self.record.as_ref().map_or(0, |record| record.life)
    }

    /// How the next turn opens, by each life that opens it. Only a replay has more than one.
    pub(super) fn openings(&self, own: Opening) -> Vec<(Life, Opening)> {
        match &self.replay {
            Some(replay) => match replay.turns.get(&self.committed.turns) {
                Some(openings) => openings.clone(),
                None => vec![(0, Opening { sets_forests: true, ..Opening::default() })],
            },
            None => vec![(self.life(), own)],
        }
    }

    /// Whether a replay's next turn holds feedback alone.
    pub(super) fn replays_feedback_alone(&self) -> bool {
        let openings = self.replay.as_ref().and_then(|all| all.turns.get(&self.committed.turns));
        openings.and_then(|all| all.last()).is_some_and(|(_, opening)| opening.feedback_alone)
    }

    /// Records an opening, unless it is the usual one.
    pub(super) fn record_opening(
        &self,
        (life, opening): &(Life, Opening),
        changes_forests: bool,
        effects: &mut Vec<Effect>,
    ) {
        let is_usual = !opening.feedback_alone && opening.silent_agents.is_empty();
        if *life > 0 {
            self.record_incident(*life, IncidentKind::Restarted(None), effects);
        }
        if *life > 0 || changes_forests || !is_usual {
            self.record_incident(*life, IncidentKind::Opened(opening.clone()), effects);
        }
    }

    /// Records whose reports a turn is about to close with.
    pub(super) fn record_closing(
        &mut self,
        barrier: &Barrier<W::Action>,
        effects: &mut Vec<Effect>,
    ) {
        for &(agent, life) in &barrier.restarted {
            let used = IncidentKind::UsedRestarted(Party::Agent(agent), life, None);
            self.record_incident(self.life(), used, effects);
        }
        if !barrier.late.is_empty() {
            self.record_incident(self.life(), IncidentKind::Late(barrier.late.clone()), effects);
        }
        if let Some(record) = &mut self.record {
            record.life = 0;
        }
    }

    fn record_incident(&self, life: Life, kind: IncidentKind, effects: &mut Vec<Effect>) {
        if self.record.is_some() {
            effects.push(Incident { turn: self.committed.turns, life, kind }.into());
        }
    }

    /// Records the links that are down in a round, by who took them down.
    pub(super) fn record_links(&self, (moment, down): &(Moment, Down), effects: &mut Vec<Effect>) {
        if self.record.is_none() || down.links.is_empty() && down.one_way.is_empty() {
            return;
        }
        let links = &self.committed.runner.setup().links;
        let struck = down.links.iter().filter(|link| down.blocked.binary_search(link).is_err());
        let one_way = down.one_way.iter().map(|(link, _)| link);
        let event = WorldEvent::LinksDown {
            by_world: down.blocked.iter().map(|&link| links[link]).collect(),
            by_faults: struck.chain(one_way).map(|&link| links[link]).collect(),
        };
        effects.push(Effect::Record(EventKind::World(moment.step, event)));
    }

    /// Prepares the record of a round that is about to be played.
    ///
    /// It returns each agent's observation and action as JSON, if those are recorded.
    pub(super) fn prepare_record(
        &mut self,
        actions: Option<&[Option<W::Action>]>,
    ) -> Vec<[String; 2]> {
        let runner = &mut self.committed.runner;
        if let (Some(record), Some(moment), Some(_)) = (&self.record, runner.upcoming(), actions)
            && record.draws(moment.step)
        {
            runner.world_mut().expect_draw();
        }
        let actions = actions.filter(|_| self.record.as_ref().is_some_and(|record| record.world));
        let note = |(agent, action): (AgentId, &Option<W::Action>)| {
            let observation = self.committed.runner.world().observe(agent);
            let action = action.as_ref().map(W::action_json).unwrap_or_default();
            [W::observation_json(&observation).to_string(), action.to_string()]
        };
        actions.unwrap_or_default().iter().enumerate().map(note).collect()
    }

    /// Records what the world has to say of the round just played.
    pub(super) fn record_world(
        &mut self,
        step: u32,
        actions: Vec<[String; 2]>,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let Some(record) = &mut self.record else { return Ok(()) };
        let runner = &mut self.committed.runner;
        let mut put = |event| effects.push(Effect::Record(EventKind::World(step, event)));
        for (agent, [observation, action]) in actions.into_iter().enumerate() {
            put(WorldEvent::Action { agent, observation, action, reward: runner.reward(agent) });
        }
        let metrics = runner.world().metrics();
        if !metrics.is_empty() {
            put(WorldEvent::Metrics(metrics.into_iter().map(|(n, sum)| (n.into(), sum)).collect()));
        }
        let ends_step = runner.upcoming().is_none_or(|next| next.step > step);
        if ends_step
            && record.draws(step)
            && let Some(picture) = runner.world_mut().draw()?
        {
            record.drawn += picture.len();
            put(WorldEvent::Picture(picture));
        }
        Ok(())
    }
}
