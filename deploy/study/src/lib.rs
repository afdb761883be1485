//! Many runs of one scenario: over settings, under random faults, or against the runtime's rules.

pub mod chaos;
pub mod conform;
pub mod sweep;

/// Runs `work` on this thread and on more, up to `threads` in all, if the system has them to give.
///
/// They are not rayon's: a thread of its pool that waits inside one large solve would start another run.
fn on_threads(threads: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        for _ in 1..threads {
            if std::thread::Builder::new().spawn_scoped(scope, &work).is_err() {
                break;
            }
        }
        work();
    });
}
