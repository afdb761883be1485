//! The options of `sepset.run` and `sepset.sweep`, as the package sends them.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use sepset::{
    BackEnd, Cluster, Input, Limits, Refusal, Registry, Run, Scenario, Sweep, Timing, TraceOptions,
    faults,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Reads options. serde's message names the value that is wrong.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    let value: Value = serde_json::from_str(json).map_err(Refusal::from_error)?;
    T::deserialize(value).map_err(|error| Refusal::from_error(error).within("an option"))
}

/// What a run and a sweep have in common.
#[derive(Deserialize)]
pub struct ScenarioOptions {
    files: Vec<PathBuf>,
    text: Option<String>,
    seed: u64,
    #[serde(default)]
    set: Map<String, Value>,
    loss: Option<f64>,
    outage: Option<f64>,
    memory: Option<String>,
    #[serde(default)]
    approximate: bool,
    max_cells: Option<u64>,
    time: Option<String>,
    distribution: Option<PathBuf>,
    deadline: Option<String>,
    patience: Option<String>,
    gather: Option<String>,
}

impl ScenarioOptions {
    pub fn input(&self) -> Result<Input, Refusal> {
        let limits = Limits {
            memory: size("memory", &self.memory)?.unwrap_or(Limits::default().memory),
            approximate: self.approximate,
            max_cells: self.max_cells,
            time: wait("time", &self.time)?,
        };
        let input = Input {
            files: self.files.clone(),
            text: self.text.clone(),
            distribution: self.distribution.clone(),
            loss: self.loss,
            outage: self.outage,
            limits,
            ..Input::default()
        };
        Ok(self.set.iter().fold(input, |input, (key, value)| input.set(key, value.clone())))
    }

    fn timing(&self) -> Result<Timing, Refusal> {
        let usual = Timing::default();
        Ok(Timing {
            deadline: wait("deadline", &self.deadline)?,
            patience: wait("patience", &self.patience)?.unwrap_or(usual.patience),
            gather: wait("gather", &self.gather)?.unwrap_or(usual.gather),
            ..usual
        })
    }
}

#[derive(Deserialize)]
#[serde(remote = "BackEnd", rename_all = "lowercase")]
enum BackEndName {
    Sim,
    Local,
    Compose,
    Kubernetes,
}

#[derive(Deserialize)]
pub struct RunOptions {
    #[serde(with = "BackEndName")]
    on: BackEnd,
    out: Option<PathBuf>,
    worker: Option<PathBuf>,
    image: Option<String>,
    trace_budget: Option<String>,
    trace_tables: bool,
    trace_world: bool,
    namespace: Option<String>,
    storage_class: Option<String>,
    pod: Option<PathBuf>,
}

impl RunOptions {
    pub fn run(
        &self,
        scenario: &Scenario,
        common: &ScenarioOptions,
    ) -> Result<Run<'static>, Refusal> {
        let usual = TraceOptions::default();
        let budget = size("trace_budget", &self.trace_budget)?.unwrap_or(usual.budget);
        let mut run = Run::new(scenario)
            .seed(common.seed)
            .on(self.on)
            .timing(common.timing()?)
            .cluster(self.cluster()?)
            .trace(TraceOptions { budget, tables: self.trace_tables, world: self.trace_world });
        if let Some(folder) = &self.out {
            run = run.record(folder);
        }
        if let Some(worker) = &self.worker {
            run = run.worker(worker);
        }
        if let Some(image) = &self.image {
            run = run.image(image);
        }
        Ok(run)
    }

    fn cluster(&self) -> Result<Cluster, Refusal> {
        let cluster = self.namespace.iter().fold(Cluster::new(), Cluster::namespace);
        let cluster = match self.storage_class.as_deref() {
            Some("none") => cluster.without_volumes(),
            class => class.into_iter().fold(cluster, Cluster::storage_class),
        };
        self.pod.iter().try_fold(cluster, Cluster::pod_settings)
    }
}

#[derive(Deserialize)]
pub struct SweepOptions {
    scenario: ScenarioOptions,
    vary: Vec<(String, Vec<Value>)>,
    runs: usize,
    baseline: Map<String, Value>,
    against: Option<String>,
    threads: Option<NonZero<usize>>,
    out: Option<PathBuf>,
}

impl SweepOptions {
    pub fn sweep(self, registry: &Registry) -> Result<Sweep<'static>, Refusal> {
        let mut sweep = Sweep::new(self.scenario.input()?, registry)
            .seed(self.scenario.seed)
            .runs(self.runs)
            .timing(self.scenario.timing()?);
        for (key, values) in self.vary {
            sweep = sweep.vary(&key, values);
        }
        for (key, value) in self.baseline {
            sweep = sweep.baseline(&key, value);
        }
        if let Some(key) = self.against {
            sweep = sweep.against(&key);
        }
        if let Some(threads) = self.threads {
            sweep = sweep.threads(threads);
        }
        if let Some(folder) = self.out {
            sweep = sweep.record(folder);
        }
        Ok(sweep)
    }
}

fn size(name: &str, text: &Option<String>) -> Result<Option<u64>, Refusal> {
    let size = text.as_deref().map(str::parse::<ByteSize>).transpose();
    Ok(size.map_err(|cause| Refusal::new(cause).within(name))?.map(|size| size.0))
}

fn wait(name: &str, text: &Option<String>) -> Result<Option<Duration>, Refusal> {
    let wait = text.as_deref().map(faults::duration).transpose();
    match wait.map_err(|refusal| refusal.within(name))? {
        Some(wait) if wait < Duration::from_millis(1) => {
            Err(Refusal::new("the least is 1ms").within(name))
        }
        wait => Ok(wait),
    }
}
