//! The options that a [`Run`](crate::Run) and a [`Deploy`](crate::Deploy) have in common.

use sepset_link::actor::Timing;
use sepset_link::fault::FaultKind;
use sepset_scenario::Fleet;
use sepset_trace::Recording;

use crate::{Cluster, Worker};

/// How much a fleet's traces hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceOptions {
    /// Bytes for events, over all processes. Past it, traces keep totals for each link and step.
    pub budget: u64,
    /// Whether the numbers in the tables that are sent are recorded too.
    pub tables: bool,
    /// Whether each agent's observations, actions and rewards are recorded too.
    pub world: bool,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self { budget: 256 << 20, tables: false, world: false }
    }
}

impl TraceOptions {
    /// How each process of this fleet records.
    #[doc(hidden)]
    pub fn recording(&self, fleet: &Fleet, timing: &Timing) -> Recording {
        let kills = fleet.faults.iter().any(|fault| matches!(fault.kind, FaultKind::Kill(_)));
        // A run that is held or paced is being watched, and may be killed by hand.
        let eager = kills || timing.hold || !timing.pace.is_zero();
        Recording {
            world: self.world,
            ..Recording::new(self.budget, fleet.topology(), self.tables, eager)
        }
    }
}

#[derive(Default)]
pub(crate) struct FleetOptions {
    /// If it is not given, it is 0, or that of the run which is replayed.
    pub seed: Option<u64>,
    pub timing: Timing,
    pub trace: TraceOptions,
    pub worker: Option<Worker>,
    pub image: Option<String>,
    pub cluster: Cluster,
}

/// The setters of a builder that has its [`FleetOptions`] in the field `options`.
macro_rules! fleet_setters {
    () => {
        /// Sets the seed of all randomness.
        pub fn seed(mut self, seed: u64) -> Self {
            self.options.seed = Some(seed);
            self
        }

        /// Sets how long the fleet waits for things.
        pub fn timing(mut self, timing: sepset_link::actor::Timing) -> Self {
            self.options.timing = timing;
            self
        }

        /// Sets how much the traces hold, if the run is recorded.
        pub fn trace(mut self, trace: $crate::TraceOptions) -> Self {
            self.options.trace = trace;
            self
        }

        /// Names the program that local processes run, and that Compose's images are made from.
        ///
        /// It is otherwise this one, if this one has called `sepset::worker` or `sepset::main`.
        pub fn worker(mut self, worker: impl Into<$crate::Worker>) -> Self {
            self.options.worker = Some(worker.into());
            self
        }

        /// Names the image that holds sepset. For Compose one is otherwise made from the worker,
        /// and for Kubernetes it is `sepset:VERSION`.
        pub fn image(mut self, image: impl Into<String>) -> Self {
            self.options.image = Some(image.into());
            self
        }

        /// Gives settings for Kubernetes.
        pub fn cluster(mut self, cluster: $crate::Cluster) -> Self {
            self.options.cluster = cluster;
            self
        }
    };
}
pub(crate) use fleet_setters;
