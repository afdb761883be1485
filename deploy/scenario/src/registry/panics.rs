//! Turns a panic in a world or a policy into its failure, so that it ends only that process's part
//! in the run, in a simulator as in a real fleet.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sepset_link::actor::{Actor, Effect, Input, Time};
use sepset_model::Failure;

/// Calls a kind's code. Whatever it was using is dropped unused after a panic.
pub(super) fn catch<T>(call: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref().copied()).unwrap_or("no message");
        Err(Failure::new(format_args!("it panicked: {text}")))
    })
}

/// Makes an actor that fails where it would have panicked.
pub(super) fn guard<A: Actor + 'static>(
    make: impl FnOnce() -> Result<A, Failure>,
) -> Result<Box<dyn Actor>, Failure> {
    Ok(Box::new(Guarded { actor: catch(make)?, has_panicked: false }))
}

struct Guarded<A> {
    actor: A,
    has_panicked: bool,
}

impl<A: Actor> Actor for Guarded<A> {
    fn handle(&mut self, now: Time, input: Input, effects: &mut Vec<Effect>) {
        if self.has_panicked {
            return;
        }
        let handled = catch(|| {
            self.actor.handle(now, input, effects);
            Ok(())
        });
        if let Err(failure) = handled {
            self.has_panicked = true;
            effects.push(failure.into());
        }
    }

    fn is_slow(&self) -> bool {
        !self.has_panicked && self.actor.is_slow()
    }
}
