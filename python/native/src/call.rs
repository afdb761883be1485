//! Making a long call from Python: Ctrl-C stops it, and its errors become exceptions.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use sepset::{Cancel, Error, Update};

mod exceptions {
    pyo3::import_exception!(sepset, Error);
    pyo3::import_exception!(sepset, InputError);
}

/// How often Python gets to handle its signals.
const POLL: Duration = Duration::from_millis(50);

/// That of a main thread, which is what the library's limits on nesting are made for.
const STACK: usize = 8 << 20;

type Observer = Box<dyn FnMut(Update) + Send>;

enum Event<T> {
    Update(Update),
    Done(Result<T, Error>),
}

/// The exception for an error, with the command's message.
pub fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Refused(refusal) => exceptions::InputError::new_err(refusal.to_string()),
        error => exceptions::Error::new_err(error.to_string()),
    }
}

/// Does `work` on a thread of its own, since Python handles signals only on its main thread.
///
/// Ctrl-C cancels the work, and is raised once the fleet has stopped. A second is raised at once,
/// for a simulator that is in the middle of a long solve.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Cancel, Observer) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (cancel, (sender, mut events)) = (Cancel::new(), mpsc::channel());
    let (flag, updates) = (cancel.clone(), sender.clone());
    let observer = Box::new(move |update| _ = updates.send(Event::Update(update)));
    let builder = thread::Builder::new().name("sepset".into()).stack_size(STACK);
    builder.spawn(move || _ = sender.send(Event::Done(work(&flag, observer)))).map_err(raise)?;

    let mut interruption = None;
    loop {
        let receiver = &mut events;
        let shown = match py.detach(move || receiver.recv_timeout(POLL)) {
            Ok(Event::Done(result)) => return interruption.map_or(result.map_err(raise), Err),
            Ok(Event::Update(update)) => show(py, update),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(exceptions::Error::new_err("sepset panicked; see standard error"));
            }
        };
        if let Err(exception) = shown.and_then(|()| py.check_signals()) {
            cancel.cancel();
            if let Some(first) = interruption.replace(exception) {
                return Err(first);
            }
        }
    }
}

/// Hands an update to the logger `sepset`, which by default prints warnings and errors.
fn show(py: Python, update: Update) -> PyResult<()> {
    let (level, text) = match update {
        Update::Info(text) => ("info", text),
        Update::Note(text) | Update::Log(text) => ("warning", text),
        Update::Failure(text) => ("error", text),
        _ => return Ok(()),
    };
    if !text.trim_end().is_empty() {
        let logger = py.import("logging")?.call_method1("getLogger", ("sepset",))?;
        logger.call_method1(level, ("%s", text.trim_end()))?;
    }
    Ok(())
}
