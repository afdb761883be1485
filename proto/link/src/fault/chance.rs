//! Chances that may come in bursts, by Gilbert's model of two states.

use serde::{Deserialize, Serialize};

/// How often something goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chance {
    /// The share of all trials that fail.
    pub share: f64,
    /// The mean length of a run of failures. Without one, trials are independent.
    pub burst: Option<f64>,
}

impl From<f64> for Chance {
    fn from(share: f64) -> Self {
        Self { share, burst: None }
    }
}

impl Chance {
    /// The shortest mean burst that its share allows, as a success stands between two bursts.
    pub fn shortest_burst(&self) -> f64 {
        (self.share / (1.0 - self.share)).max(1.0)
    }

    /// The chance that a trial fails, given whether the last one did.
    #[inline]
    fn after(&self, last: Option<bool>) -> f64 {
        match (self.burst, last) {
            (Some(burst), Some(true)) => 1.0 - 1.0 / burst,
            (Some(burst), Some(false)) => self.share / (1.0 - self.share) / burst,
            _ => self.share,
        }
    }
}

/// Where a sequence of trials stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bursts {
    trials: u32,
    failed: Option<bool>,
}

impl Bursts {
    /// Whether the next trial fails, given its uniform draw.
    #[inline]
    pub(crate) fn next(&mut self, chance: &Chance, draw: f64) -> bool {
        *self.failed.insert(draw < chance.after(self.failed))
    }

    /// Whether a numbered trial fails. The numbers that are asked for must not fall.
    #[inline]
    pub(crate) fn at(&mut self, trial: u32, chance: &Chance, draw: impl Fn(u32) -> f64) -> bool {
        if chance.burst.is_none() {
            return draw(trial) < chance.share;
        }
        while self.trials <= trial {
            self.next(chance, draw(self.trials));
            self.trials += 1;
        }
        self.failed == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use sepset_model::Stream;

    use super::*;

    #[test]
    fn bursts_keep_the_share_and_have_their_mean_length() {
        let draw = |trial: u32| Stream::new(1).at(trial.into()).unit();
        for (share, burst) in [(0.3, 5.0), (0.1, 1.0), (0.8, 20.0)] {
            let (chance, mut bursts) = (Chance { share, burst: Some(burst) }, Bursts::default());
            let failed: Vec<_> = (0..200_000).map(|n| bursts.at(n, &chance, draw)).collect();
            let failures = failed.iter().filter(|&&failed| failed).count() as f64;
            let runs = failed.windows(2).filter(|pair| pair == &[false, true]).count() as f64;
            assert!((failures / 200_000.0 - share).abs() < 0.01, "{failures}");
            assert!((failures / runs / burst - 1.0).abs() < 0.05, "{runs}");
            // A restarted process comes to the same state.
            assert_eq!(Bursts::default().at(777, &chance, draw), failed[777]);
        }
    }
}
