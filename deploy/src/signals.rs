//! Ctrl-C for a simulation, which cannot stop in the middle of a long call.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

/// `timeout` and the like send one signal twice over, to the process and to its group.
const SAME_SIGNAL: Duration = Duration::from_millis(500);

/// Has a second SIGINT or SIGTERM end the process at once.
#[allow(unsafe_code)]
pub fn quit_on_second_signal() -> io::Result<()> {
    static FIRST: AtomicU64 = AtomicU64::new(u64::MAX);
    let began = Instant::now();
    for signal in [SIGINT, SIGTERM] {
        let handler = move || {
            let now = began.elapsed().as_millis() as u64;
            let first = FIRST.fetch_min(now, Ordering::Relaxed);
            if Duration::from_millis(now.saturating_sub(first)) > SAME_SIGNAL {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        };
        // SAFETY: reading the clock, an atomic and raising a signal are all safe in a handler.
        unsafe { signal_hook::low_level::register(signal, handler) }?;
    }
    Ok(())
}
