//! The thread on which a slow actor handles its inputs, so that its links stay alive meanwhile.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};

use sepset_link::actor::{Actor, Effect, Input, Time};
use tokio::sync::mpsc;

use crate::driver::Wakeup;

/// An actor that has handled an input, and its effects.
pub type Handled = (Box<dyn Actor>, Vec<Effect>);

pub struct ActorThread(Sender<(Box<dyn Actor>, Time, Input)>);

impl ActorThread {
    /// Starts the thread, which hands the actor back to `driver` after each input.
    pub fn start(driver: mpsc::Sender<Wakeup>) -> io::Result<Self> {
        let (sender, inputs) = channel::<(Box<dyn Actor>, Time, Input)>();
        let work = move || {
            for (mut actor, now, input) in inputs {
                let mut effects = vec![];
                let handled =
                    catch_unwind(AssertUnwindSafe(|| actor.handle(now, input, &mut effects)));
                let _ =
                    driver.blocking_send(Wakeup::Handled(handled.ok().map(|()| (actor, effects))));
            }
        };
        match std::thread::Builder::new().name("actor".into()).spawn(work) {
            Ok(_) => Ok(Self(sender)),
            Err(error) => {
                Err(io::Error::new(error.kind(), format!("cannot start a thread: {error}")))
            }
        }
    }

    pub fn handle(&self, actor: Box<dyn Actor>, now: Time, input: Input) {
        self.0.send((actor, now, input)).expect("the thread lasts as long as its sender");
    }
}
