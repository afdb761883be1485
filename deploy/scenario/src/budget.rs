//! The memory that reading a scenario may take.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytesize::ByteSize;

use crate::{Limits, Refusal};

/// Reading may always take this much, so that a small `--memory` limits the tables alone.
const LEAST: u64 = 16 << 20;

/// Counts memory before it is taken. A few bytes of a file can ask for any amount.
///
/// Clones share one count.
#[derive(Clone, Debug)]
pub struct Budget {
    limit: u64,
    used: Arc<AtomicU64>,
}

impl Budget {
    /// A budget of `memory` bytes, of which none is used.
    pub fn new(memory: u64) -> Self {
        Self { limit: memory.max(LEAST), used: Arc::default() }
    }

    /// A budget that goes on from this one with a count of its own, for memory that is freed first.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.fork_within(self.limit)
    }

    /// As [`Self::fork`], with a limit of `memory` bytes.
    #[must_use]
    pub fn fork_within(&self, memory: u64) -> Self {
        Self { used: Arc::new(self.used().into()), ..Self::new(memory) }
    }

    /// The bytes that have not been claimed.
    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.used())
    }

    /// Refuses if there is no room for `count` things of `size` bytes each.
    pub fn check(&self, count: usize, size: usize) -> Result<(), Refusal> {
        if count.saturating_mul(size) as u64 <= self.left() {
            return Ok(());
        }
        let needed = ByteSize(self.used().saturating_add(count.saturating_mul(size) as u64));
        let cause = format!(
            "reading this needs at least {needed} of memory, and the limit is {}",
            ByteSize(self.limit)
        );
        Err(Refusal::new(cause).hint("raise the limit with --memory"))
    }

    /// As [`Self::check`], and counts the bytes as used.
    pub fn claim(&self, count: usize, size: usize) -> Result<(), Refusal> {
        self.check(count, size)?;
        self.used.fetch_add((count * size) as u64, Ordering::Relaxed);
        Ok(())
    }

    fn used(&self) -> u64 {
        self.used.load(Ordering::Relaxed)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(Limits::default().memory)
    }
}
