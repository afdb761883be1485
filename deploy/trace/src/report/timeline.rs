//! A few figures for each step, or for each few steps of a long run.

use sepset_link::event::WorldEvent;
use serde::Serialize;

use crate::{Flow, StoredEventKind};

const MOST_ROWS: usize = 4096;

/// The most metrics that are followed through the run. A step's own record has them all.
const MOST_METRICS: usize = 16;

#[derive(Clone, Default, Serialize)]
pub struct Row {
    /// That of its last step.
    utility: Option<f64>,
    /// The world utility of all steps up to its last.
    so_far: f64,
    pub micros: u64,
    pub degraded: u32,
    dropped: u64,
    /// The most links that the world had down in a round, and the most that faults had.
    down: [usize; 2],
    /// The most trees that a round's forest had, or 0 if none was recorded.
    parts: usize,
    /// The sum of each of the timeline's metrics.
    metrics: Vec<f64>,
}

impl Row {
    fn join(mut self, later: &Self) -> Self {
        if later.utility.is_some() {
            (self.utility, self.so_far) = (later.utility, later.so_far);
        }
        self.micros = self.micros.saturating_add(later.micros);
        self.degraded += later.degraded;
        self.dropped = self.dropped.saturating_add(later.dropped);
        self.note_down(later.down);
        self.parts = self.parts.max(later.parts);
        later.metrics.iter().enumerate().for_each(|(index, &sum)| self.add_metric(index, sum));
        self
    }

    fn note_down(&mut self, down: [usize; 2]) {
        self.down = [0, 1].map(|cause| self.down[cause].max(down[cause]));
    }

    fn add_metric(&mut self, index: usize, number: f64) {
        self.metrics.resize(self.metrics.len().max(index + 1), 0.0);
        self.metrics[index] += number;
    }
}

#[derive(Serialize)]
pub struct Timeline {
    steps: u64,
    /// How many steps a row covers.
    every: u64,
    rows: Vec<Row>,
    metrics: Vec<String>,
    has_pictures: bool,
    /// The last step that was played, with its utility so far, and the sum of those before it.
    #[serde(skip)]
    last: (u32, f64, f64),
}

impl Timeline {
    pub fn new() -> Self {
        let (rows, metrics, last) = Default::default();
        Self { steps: 0, every: 1, rows, metrics, has_pictures: false, last }
    }

    pub fn row(&mut self, step: u32) -> &mut Row {
        let step = u64::from(step);
        self.steps = self.steps.max(step + 1);
        while step / self.every >= MOST_ROWS as u64 {
            let join = |two: &[Row]| two.iter().fold(Row::default(), Row::join);
            self.rows = self.rows.chunks(2).map(join).collect();
            self.every *= 2;
        }
        let place = (step / self.every) as usize;
        if place >= self.rows.len() {
            self.rows.resize_with(place + 1, Row::default);
        }
        &mut self.rows[place]
    }

    pub fn count(&mut self, step: u32, flow: Flow) {
        let row = self.row(step);
        row.dropped = row.dropped.saturating_add(flow.dropped);
    }

    /// Takes what the coordinator says of a step.
    pub fn take(&mut self, step: u32, kind: &StoredEventKind) {
        match kind {
            StoredEventKind::Degraded => self.row(step).degraded += 1,
            &StoredEventKind::Played { utility, .. } => {
                let (last_step, last_utility, before) = self.last;
                let before = if step > last_step { before + last_utility } else { before };
                self.last = (step, utility, before);
                let row = self.row(step);
                (row.utility, row.so_far) = (Some(utility), before + utility);
            }
            StoredEventKind::Tree { parents, .. } => {
                let row = self.row(step);
                row.parts = row.parts.max(parents.iter().filter(|up| up.is_none()).count());
            }
            StoredEventKind::World(WorldEvent::LinksDown { by_world, by_faults }) => {
                self.row(step).note_down([by_world.len(), by_faults.len()]);
            }
            StoredEventKind::World(WorldEvent::Metrics(metrics)) => {
                for (name, number) in metrics {
                    if self.metrics.len() < MOST_METRICS && !self.metrics.contains(name) {
                        self.metrics.push(name.clone());
                    }
                    if let Some(index) = self.metrics.iter().position(|known| known == name) {
                        self.row(step).add_metric(index, *number);
                    }
                }
            }
            StoredEventKind::World(WorldEvent::Picture(_)) => self.has_pictures = true,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_are_joined_keep_their_sums() {
        let mut timeline = Timeline::new();
        for step in 0..10_000 {
            // A step of two rounds is played twice, each time with its utility so far.
            for utility in [0.5, 2.0] {
                timeline.take(step, &StoredEventKind::Played { round: 0, utility, absent: vec![] });
            }
            let metrics = WorldEvent::Metrics(vec![(format!("m{}", step % 2), 3.0)]);
            timeline.take(step, &StoredEventKind::World(metrics));
        }
        assert_eq!((timeline.every, timeline.rows.len()), (4, 2500));
        assert_eq!([timeline.rows[0].so_far, timeline.rows[2499].so_far], [8.0, 20_000.0]);
        assert!(timeline.rows.iter().all(|row| row.metrics == [6.0, 6.0]));
    }
}
