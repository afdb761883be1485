//! Options that several commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use sepset_launch::{Cluster, TraceOptions};
use sepset_link::actor::Timing;
use sepset_scenario::command::{MEMORY, key_and_value};
use sepset_scenario::{Input, Kinds, Limits, Refusal, Scenario, faults};
use serde_json::Value;

use crate::terminal::say;

// Which scenario, and what to change in it.
#[derive(clap::Args, Clone, Debug)]
pub struct ScenarioArgs {
    /// The scenario: YAML or JSON, or a pyDCOP or XCSP problem
    #[arg(value_name = "SCENARIO", required = true)]
    pub files: Vec<PathBuf>,
    /// The seed of all randomness
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Override a key of the scenario; VALUE is YAML
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,
    /// Hold a design variable at one state
    #[arg(long, value_name = "VAR=STATE", value_parser = key_and_value)]
    pub fix: Vec<(String, String)>,
    /// List the best K designs
    #[arg(long, value_name = "K")]
    pub top: Option<u32>,
    /// Give the best total with each state of each design variable, and each agent's share
    #[arg(long)]
    pub explain: bool,
    /// Solve a design on secret shares, so that no agent sees another's numbers
    #[arg(long)]
    pub sealed: bool,
    /// Lose each transmission between peers with this chance
    #[arg(long, value_name = "P")]
    pub loss: Option<f64>,
    /// Take each link down in each step with this chance
    #[arg(long, value_name = "P")]
    pub outage: Option<f64>,
    /// Start each policy from what it had saved when the run in this folder ended
    #[arg(long, value_name = "RUN", value_parser = absolute)]
    pub load: Option<String>,
    /// Give the policies no feedback to learn from
    #[arg(long)]
    pub frozen: bool,
    /// Memory for tables and messages, over all that runs on this machine
    #[arg(long, value_name = "SIZE", default_value = MEMORY)]
    pub memory: ByteSize,
    /// Search a problem that is too wide, for its best design and a bound on the optimum
    #[arg(long)]
    pub approximate: bool,
    /// Search with this algorithm, even if the problem is narrow
    #[arg(long, value_name = "NAME", value_parser = ["anneal", "dsa", "mgm", "max-sum"])]
    pub algorithm: Option<String>,
    /// Give a search this many rounds [default: by the size of the problem]
    #[arg(long, value_name = "N")]
    pub rounds: Option<u32>,
    /// The most cells in any table that is sent or stored
    #[arg(long, value_name = "N")]
    pub max_cells: Option<u64>,
    /// A pyDCOP distribution file, which says who owns each variable
    #[arg(short, long, value_name = "FILE")]
    pub distribution: Option<PathBuf>,
}

impl ScenarioArgs {
    pub fn input(&self) -> Input {
        let limits = Limits {
            memory: self.memory.0,
            approximate: self.approximate,
            max_cells: self.max_cells,
            time: None,
        };
        Input {
            files: self.files.clone(),
            text: None,
            distribution: self.distribution.clone(),
            set: self.overrides(),
            loss: self.loss,
            outage: self.outage,
            limits,
        }
    }

    /// `--set`, and the options that stand for a key.
    fn overrides(&self) -> Vec<(String, String)> {
        let load = self.load.as_deref().map(|run| ("load".into(), Value::from(run).to_string()));
        let frozen = self.frozen.then(|| ("frozen".into(), "true".into()));
        // A state is a name, and is not to be read as YAML.
        let fix = |(name, state): &(String, String)| {
            (format!("fix.{name}"), Value::from(&**state).to_string())
        };
        let top = self.top.map(|count| ("top".into(), count.to_string()));
        let explain = self.explain.then(|| ("explain".into(), "true".into()));
        let sealed = self.sealed.then(|| ("tables".into(), "sealed".into()));
        let algorithm = self.algorithm.clone().map(|name| ("algorithm".into(), name));
        let rounds = self.rounds.map(|count| ("rounds".into(), count.to_string()));
        let set = self.set.iter().cloned().chain(self.fix.iter().map(fix));
        set.chain([load, frozen, top, explain, algorithm, rounds, sealed].into_iter().flatten())
            .collect()
    }

    /// Reads the scenario, and passes on its note.
    pub fn read(&self, kinds: &Kinds) -> Result<Scenario, Refusal> {
        let scenario = self.input().read(kinds)?;
        if let Some(note) = scenario.note() {
            say!("note: {note}");
        }
        Ok(scenario)
    }

    /// The arguments that say the same on a command line.
    pub fn words(&self) -> Vec<String> {
        let path = |path: &PathBuf| path.display().to_string();
        let memory = Some(self.memory.0).filter(|&memory| memory != Limits::default().memory);
        let options = [
            ("--seed", Some(self.seed.to_string())),
            ("--loss", self.loss.map(|chance| chance.to_string())),
            ("--outage", self.outage.map(|chance| chance.to_string())),
            ("--memory", memory.map(|bytes| bytes.to_string())),
            ("--max-cells", self.max_cells.map(|cells| cells.to_string())),
            ("--distribution", self.distribution.as_ref().map(path)),
        ];
        let sets = self.overrides().into_iter();
        let sets = sets.map(|(key, value)| ("--set", Some(format!("{key}={value}"))));
        let pairs =
            options.into_iter().chain(sets).filter_map(|(flag, value)| Some([flag.into(), value?]));
        let approximate = self.approximate.then(|| "--approximate".into());
        self.files.iter().map(path).chain(approximate).chain(pairs.flatten()).collect()
    }
}

// How long a fleet waits.
#[derive(clap::Args, Clone, Debug)]
pub struct WaitArgs {
    /// A hard cap on a step, such as 2s
    #[arg(long, value_name = "DURATION", value_parser = wait)]
    pub deadline: Option<Duration>,
    /// Give a peer up after this long without a sign of life
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "10s")]
    pub patience: Duration,
    /// Wait this long for the fleet to start, or for its coordinator to return
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "60s")]
    pub gather: Duration,
}

impl WaitArgs {
    pub fn timing(&self) -> Timing {
        Timing {
            deadline: self.deadline,
            patience: self.patience,
            gather: self.gather,
            ..Timing::default()
        }
    }
}

// What a fleet records.
#[derive(clap::Args, Clone, Debug)]
pub struct TraceArgs {
    /// Room for events, over all processes; past it, traces keep totals for each link and step
    #[arg(long, value_name = "SIZE", default_value = "256MiB")]
    pub trace_budget: ByteSize,
    /// Record the numbers in the tables that are sent, too
    #[arg(long)]
    pub trace_tables: bool,
    /// Record each agent's observations, actions and rewards, too
    #[arg(long)]
    pub trace_world: bool,
}

impl TraceArgs {
    pub fn options(&self) -> TraceOptions {
        TraceOptions {
            budget: self.trace_budget.0,
            tables: self.trace_tables,
            world: self.trace_world,
        }
    }
}

// Where and how a fleet runs on Kubernetes.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Kubernetes")]
pub struct ClusterArgs {
    /// The namespace [default: that of kubectl's current context]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The class of the fleet's two volumes, or `none` for no volumes [default: the cluster's]
    #[arg(long, value_name = "CLASS")]
    storage_class: Option<String>,
    /// Settings for every pod, as YAML: resources, nodeSelector, tolerations, imagePullSecrets…
    #[arg(long, value_name = "FILE")]
    pod: Option<PathBuf>,
}

impl ClusterArgs {
    pub fn cluster(&self) -> Result<Cluster, Refusal> {
        let mut cluster = match self.storage_class.as_deref() {
            None => Cluster::new(),
            Some("none") => Cluster::new().without_volumes(),
            Some(class) => Cluster::new().storage_class(class),
        };
        if let Some(namespace) = &self.namespace {
            cluster = cluster.namespace(namespace);
        }
        match &self.pod {
            Some(file) => cluster.pod_settings(file),
            None => Ok(cluster),
        }
    }
}

/// A step, or the steps from one to another with either left open.
pub fn steps(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let range = bound(first, 0).zip(bound(last, u32::MAX)).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("write it as 7, 7..9, 7.. or ..9")
}

/// A path from the working directory, in a form that does not depend on the scenario's folder.
fn absolute(text: &str) -> Result<String, String> {
    let path = std::path::absolute(text).map_err(|error| error.to_string())?;
    path.into_os_string().into_string().map_err(|_| "its whole path is not UTF-8".into())
}

pub fn duration(text: &str) -> Result<Duration, String> {
    faults::duration(text).map_err(|refusal| refusal.to_string())
}

pub fn wait(text: &str) -> Result<Duration, String> {
    let span = duration(text)?;
    (span >= Duration::from_millis(1)).then_some(span).ok_or_else(|| "the least is 1ms".into())
}

/// An agent's name, in the form that it has once a scenario is read.
pub fn name(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(sepset_scenario::composed(text).into())
}
