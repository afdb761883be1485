//! Options that several commands share.
//!
//! The structs have plain comments, because clap would take a doc comment for the command's summary.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use sepset_launch::{Cluster, TraceOptions};
use sepset_link::actor::Timing;
use sepset_scenario::command::{MEMORY, key_and_value};
use sepset_scenario::{Input, Kinds, Limits, Refusal, Scenario, faults};
use serde_json::Value;

use crate::help;
use crate::terminal::say;

// Which scenario, and what to change in it.
#[derive(clap::Args, Clone, Debug)]
pub struct ScenarioArgs {
    /// The scenario: YAML or JSON, or a pyDCOP or XCSP problem
    #[arg(value_name = "SCENARIO", required = true)]
    pub files: Vec<PathBuf>,
    /// Override a key of the scenario; VALUE is YAML
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    #[arg(help_heading = help::SCENARIO)]
    pub set: Vec<(String, String)>,
    /// The seed of all randomness
    #[arg(long, value_name = "S", default_value_t = 0, help_heading = help::SCENARIO)]
    pub seed: u64,
    /// A pyDCOP file that says who owns each variable
    #[arg(short, long, value_name = "FILE", help_heading = help::SCENARIO)]
    pub distribution: Option<PathBuf>,
    /// Lose each transmission between agents with this chance
    #[arg(long, value_name = "P", help_heading = help::FAULTS)]
    pub loss: Option<f64>,
    /// Take each link down in each step with this chance
    #[arg(long, value_name = "P", help_heading = help::FAULTS)]
    pub outage: Option<f64>,
    /// Hold a design variable at one state
    #[arg(long, value_name = "VAR=STATE", value_parser = key_and_value)]
    #[arg(help_heading = help::DESIGN)]
    pub fix: Vec<(String, String)>,
    /// List the best K designs
    #[arg(long, value_name = "K", help_heading = help::DESIGN)]
    pub top: Option<u32>,
    /// Give the best total for each state, and each agent's share
    #[arg(long, help_heading = help::DESIGN)]
    pub explain: bool,
    /// Solve on secret shares, so that no agent sees another's numbers
    #[arg(long, help_heading = help::DESIGN)]
    pub sealed: bool,
    /// Memory for all tables and messages on this machine
    #[arg(long, value_name = "SIZE", default_value = MEMORY, help_heading = help::SEARCH)]
    pub memory: ByteSize,
    /// The most cells in any table that is sent or stored
    #[arg(long, value_name = "N", help_heading = help::SEARCH)]
    pub max_cells: Option<u64>,
    /// Search a problem that is too wide to solve, and bound its optimum
    #[arg(long, help_heading = help::SEARCH)]
    pub approximate: bool,
    /// Search with this algorithm, even if the problem is narrow
    #[arg(long, value_name = "NAME", value_parser = ["anneal", "dsa", "mgm", "max-sum"])]
    #[arg(help_heading = help::SEARCH)]
    pub algorithm: Option<String>,
    /// Search for this many rounds [default: by the size of the problem]
    #[arg(long, value_name = "N", help_heading = help::SEARCH)]
    pub rounds: Option<u32>,
    /// Start each policy from what it saved in this run folder
    #[arg(long, value_name = "RUN", value_parser = absolute, help_heading = help::POLICIES)]
    pub load: Option<String>,
    /// Give the policies no feedback to learn from
    #[arg(long, help_heading = help::POLICIES)]
    pub frozen: bool,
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
    /// The most time for a step, such as 2s
    #[arg(long, value_name = "DURATION", value_parser = wait, help_heading = help::TIMING)]
    pub deadline: Option<Duration>,
    /// Give up on a peer that is silent for this long
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "10s")]
    #[arg(help_heading = help::TIMING)]
    pub patience: Duration,
    /// Wait this long for the fleet to start or its coordinator to return
    #[arg(long, value_name = "DURATION", value_parser = wait, default_value = "60s")]
    #[arg(help_heading = help::TIMING)]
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
    /// Room for all traces, past which they keep only totals
    #[arg(long, value_name = "SIZE", default_value = "256MiB", help_heading = help::RECORDING)]
    pub trace_budget: ByteSize,
    /// Also record the numbers in the tables that are sent
    #[arg(long, help_heading = help::RECORDING)]
    pub trace_tables: bool,
    /// Also record each agent's observations, actions and rewards
    #[arg(long, help_heading = help::RECORDING)]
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

// Where and how a fleet runs in containers.
#[derive(clap::Args, Clone, Debug)]
pub struct ContainerArgs {
    /// The image that holds sepset [default: for Compose, one made from this binary; for
    /// Kubernetes, sepset:VERSION]
    #[arg(long, value_name = "IMAGE", help_heading = help::CONTAINERS)]
    pub image: Option<String>,
    /// The namespace [default: that of kubectl's current context]
    #[arg(short, long, value_name = "NAME", help_heading = help::KUBERNETES)]
    namespace: Option<String>,
    /// The class of the fleet's volumes, or `none` [default: the cluster's]
    #[arg(long, value_name = "CLASS", help_heading = help::KUBERNETES)]
    storage_class: Option<String>,
    /// YAML settings for every pod, such as resources and tolerations
    #[arg(long, value_name = "FILE", help_heading = help::KUBERNETES)]
    pod: Option<PathBuf>,
}

impl ContainerArgs {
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
