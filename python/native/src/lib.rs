//! `sepset._native`: the library's calls, with options and results as JSON.
//!
//! The Python package gives them their signatures and types.

mod call;
mod options;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use sepset::{Registry, RunFolder};
use serde_json::{Value, json};
use tracing_subscriber::filter::LevelFilter;

use crate::call::{interruptibly, raise};
use crate::options::{RunOptions, ScenarioOptions, SweepOptions, parse};

/// A validated scenario, with the options that it was read with.
#[pyclass(frozen)]
struct Scenario(sepset::Scenario, Arc<ScenarioOptions>);

#[pymethods]
impl Scenario {
    #[new]
    fn new(py: Python, options: &str) -> PyResult<Self> {
        let options: ScenarioOptions = parse(options).map_err(raise)?;
        interruptibly(py, move |_, _| {
            Ok(Self(options.input()?.read(&Registry::built_in())?, options.into()))
        })
    }

    /// Whether it runs other programs.
    fn is_foreign(&self) -> bool {
        self.0.is_foreign()
    }

    /// Returns a run's result as JSON, and as the command prints it.
    fn run(&self, py: Python, options: &str) -> PyResult<(String, String)> {
        let options: RunOptions = parse(options).map_err(raise)?;
        let (scenario, common) = (self.0.clone(), self.1.clone());
        interruptibly(py, move |cancel, observer| {
            let result = options.run(&scenario, &common)?.cancel(cancel).observe(observer).run()?;
            let text = format!("{result}\n{}", scenario.explain(&result.outcome()));
            Ok((serde_json::to_string(&result).map_err(io::Error::from)?, text))
        })
    }
}

/// Runs a sweep. Returns its runs and summaries as JSON, and the table that the command prints.
#[pyfunction]
fn sweep(py: Python, options: &str) -> PyResult<(String, String)> {
    let options: SweepOptions = parse(options).map_err(raise)?;
    interruptibly(py, move |cancel, observer| {
        let result =
            options.sweep(&Registry::built_in())?.cancel(cancel).observe(observer).run()?;
        let runs: Vec<_> = result.rows().collect();
        Ok((json!({"runs": runs, "summaries": result.summaries}).to_string(), result.table()))
    })
}

/// The page of a recorded run.
#[pyfunction]
fn report(py: Python, folder: PathBuf) -> PyResult<String> {
    interruptibly(py, move |_, _| Ok(RunFolder::open(folder)?.report(&Registry::built_in())?))
}

/// The events of a recorded run, each as JSON.
#[pyclass(frozen)]
struct Events(Mutex<Box<dyn Iterator<Item = io::Result<Value>> + Send>>);

#[pymethods]
impl Events {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        let events = RunFolder::open(folder).map_err(raise)?.events().map_err(raise)?;
        Ok(Self(Mutex::new(Box::new(events))))
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self) -> PyResult<Option<String>> {
        let event = self.0.lock().expect("no panic holds it").next().transpose().map_err(raise)?;
        Ok(event.map(|event| event.to_string()))
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // The simulator's warnings, which the command would show.
    let warnings = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
    let _ = warnings.with_max_level(LevelFilter::WARN).with_ansi(false).try_init();
    module.add_class::<Scenario>()?;
    module.add_function(wrap_pyfunction!(sweep, module)?)?;
    module.add_function(wrap_pyfunction!(report, module)?)?;
    module.add_class::<Events>()
}
