//! What one member has seen for itself.

use std::collections::BTreeMap;

use sepset_api::AgentId;
use serde::{Deserialize, Serialize};

use crate::model::{Cell, Field, Move, Observation, Site};
use crate::policy::Part;

/// How many sites are remembered. The furthest are forgotten first.
const MOST_SITES: usize = 128;

/// How many words the bitmap of seen cells may have before far ones are forgotten.
const MOST_WORDS: usize = 4096;

/// A mate that has stood still this often is taken to have broken down, until it moves on.
const STALLED: u8 = 5;

/// A heading is sampled at `LOOKS` points that are `STRIDE` moves apart. Each point counts `FADING`
/// times as much as the one before.
const STRIDE: i32 = 3;
const LOOKS: i32 = 30;
const FADING: f64 = 0.7;

/// One member's map.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    sites: Vec<Site>,
    /// A bit for each cell that was seen, under its row and its column divided by 64.
    seen: BTreeMap<(i32, i32), u64>,
    /// Where each mate was last seen, and how often it has stood still lately.
    mates: BTreeMap<AgentId, (Cell, u8)>,
}

impl Memory {
    /// Takes in an observation, which overrules all that was known of the cells in it.
    pub fn update(&mut self, part: &Part, crew: &[AgentId], observation: &Observation) {
        let (Part { field, radius, .. }, at) = (part, observation.at);
        self.sites.retain(|site| site.at.distance(at) > *radius);
        self.sites.extend(&observation.sites);
        self.sites.sort_by_key(|site| site.at.distance(at));
        self.sites.truncate(MOST_SITES);

        for y in (at.y - radius).max(0)..=(at.y + radius).min(field.height - 1) {
            let half = radius - (y - at.y).abs();
            let (west, east) = ((at.x - half).max(0), (at.x + half).min(field.width - 1));
            for word in west / 64..=east / 64 {
                let [low, high] = [west, east].map(|x| (x - 64 * word).clamp(0, 63));
                let bits = (u64::MAX << low) & (u64::MAX >> (63 - high));
                *self.seen.entry((y, word)).or_default() |= bits;
            }
        }

        if self.seen.len() > MOST_WORDS {
            let reach = radius + LOOKS * STRIDE + 64;
            self.seen.retain(|&(y, word), _| Cell::new(64 * word, y).distance(at) <= reach);
        }

        for &(mate, now) in observation.others.iter().filter(|(other, _)| crew.contains(other)) {
            let (before, still) = self.mates.entry(mate).or_insert((now, 0));
            // A broken-down mate still slips now and then, so one move does not clear it.
            *still = if now == *before { *still + 1 } else { still.saturating_sub(3) };
            (*before, *still) = (now, (*still).min(2 * STALLED));
        }
    }

    /// The sites as they were last seen, nearest first.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// Those that pay one agent less than an ordinary cell.
    pub fn harmful(&self, field: &Field) -> impl Iterator<Item = Site> {
        self.sites.iter().copied().filter(|site| site.u < field.base)
    }

    /// The members of a crew that can be counted on now, each with its cell.
    pub fn available(
        &self,
        crew: &[AgentId],
        me: AgentId,
        observation: &Observation,
    ) -> Vec<(AgentId, Cell)> {
        let works = |mate| self.mates.get(&mate).is_none_or(|&(_, still)| still < STALLED);
        let cell =
            |member| if member == me { Some(observation.at) } else { observation.position(member) };
        crew.iter().filter(|&&m| works(m)).filter_map(|&m| Some((m, cell(m)?))).collect()
    }

    /// The direction that soonest brings the most new ground into sight, if any does.
    ///
    /// Going straight on always shows more than turning, so no heading needs to be stored.
    pub fn heading(&self, part: &Part, from: Cell) -> Option<Move> {
        let headings =
            Move::ALL[..4].iter().map(|&heading| (self.novelty(part, from, heading), heading));
        let best =
            headings.filter(|&(novelty, _)| novelty > 0.0).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, heading)| heading)
    }

    /// How much new ground a heading shows: the unseen cells among some samples of the edge of
    /// sight, at points along it up to the first harmful cell.
    fn novelty(&self, part: &Part, from: Cell, heading: Move) -> f64 {
        let (dx, dy) = heading.offset();
        let (mut novelty, mut weight) = (0.0, 1.0);
        let after = |moves: i32| from.offset(dx * moves, dy * moves);
        let in_the_way = |site: Site| Some(site.at.distance(from)).filter(|&n| after(n) == site.at);
        let clear = self.harmful(&part.field).filter_map(in_the_way).min().unwrap_or(i32::MAX);
        let looks = (1..=LOOKS).map(|look| look * STRIDE - 1).take_while(|&moves| moves < clear);
        for at in looks.map(after).take_while(|&at| part.field.contains(at)) {
            let edge = (-3..=3).map(|third| third * part.radius / 3).map(|aside: i32| {
                let ahead = part.radius - aside.abs();
                at.offset(dx * ahead + dy * aside, dy * ahead + dx * aside)
            });
            let new = edge.filter(|&cell| part.field.contains(cell) && !self.has_seen(cell));
            novelty += weight * new.count() as f64;
            weight *= FADING;
        }
        novelty
    }

    fn has_seen(&self, cell: Cell) -> bool {
        self.seen.get(&(cell.y, cell.x / 64)).is_some_and(|bits| bits >> (cell.x % 64) & 1 == 1)
    }
}
