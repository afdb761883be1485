//! The memory for what a process receives, which all its connections share.

use std::collections::HashMap;
use std::sync::Mutex;

use sepset_link::actor::Channel;
use sepset_link::attempt::AttemptId;
use sepset_link::protocol::Stamp;
use sepset_model::InterfaceViolation;

/// Bounds the messages of one wave together, since an agent holds them all before it uses any.
pub struct Budget {
    limit: u64,
    latest: Mutex<Wave>,
}

/// The size of each neighbour's message in one wave.
#[derive(Default)]
struct Wave {
    id: (AttemptId, Stamp),
    sizes: HashMap<Channel, u64>,
    total: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, latest: Mutex::default() }
    }

    /// Takes the size of a message before it is read. One that is sent again counts once.
    pub fn admit(
        &self,
        channel: Channel,
        wave: (AttemptId, Stamp),
        bytes: u64,
    ) -> Result<(), InterfaceViolation> {
        let mut latest = self.latest.lock().expect("no holder panics");
        if latest.id != wave {
            latest.sizes.clear();
            (latest.id, latest.total) = (wave, 0);
        }
        let others = latest.total - latest.sizes.get(&channel).unwrap_or(&0);
        if bytes > self.limit - others {
            return Err(InterfaceViolation::Malformed("it needs more than --memory has left"));
        }
        latest.sizes.insert(channel, bytes);
        latest.total = others + bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_share_the_limit_within_a_wave() {
        let budget = Budget::new(100);
        let admits = |channel, wave, bytes| {
            let wave = (AttemptId(1), Stamp { wave, ..Stamp::default() });
            budget.admit(Channel(channel), wave, bytes).is_ok()
        };
        assert!(admits(0, 0, 60) && admits(0, 0, 60));
        assert!(!admits(1, 0, 60) && admits(1, 0, 40));
        assert!(admits(1, 1, 100) && !admits(0, 2, u64::MAX));
    }
}
