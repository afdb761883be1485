//! A run that plays an earlier one again.

use std::path::Path;
use std::sync::Arc;

use sepset_model::Fired;
use sepset_scenario::{Fleet, Refusal, Scenario};
use sepset_sim::replay::Script;
use sepset_trace::diff::Diff;
use sepset_trace::folder::RunFolder;
use sepset_trace::result::RunResult;
use sepset_trace::struck::Struck;

use crate::error::Result;

/// The first format of run folders that holds incidents.
const FIRST_FORMAT: u32 = 2;

pub(crate) struct Replay {
    pub script: Arc<Script>,
    /// The faults whose effects the script holds.
    pub unannounced: Vec<Struck>,
    /// The run's counts of the kinds whose effects are repeated in full.
    repeated: Fired,
    /// The kind of each unannounced fault that remains of a kind which is partly left out.
    remaining: Vec<&'static str>,
    /// The result that is to be repeated, unless a fault is left out.
    expected: Option<RunResult>,
}

impl Replay {
    /// Plans a scenario's fleet under the seed and the faults of the run in `path`.
    pub fn plan(scenario: &Scenario, path: &Path, without: &[String]) -> Result<(Fleet, Self)> {
        let folder = RunFolder::open(path)?;
        let refuse = |cause: &str, hint: &str| {
            Err(Refusal::new(cause).within(path.display()).hint(hint).into())
        };
        if folder.manifest.format < FIRST_FORMAT {
            let hint = "run its scenario and seed again, which repeats its scripted faults";
            return refuse("the release that ran it kept no record to replay", hint);
        }
        if folder.manifest.owner.is_some() {
            return refuse(
                "it is one party's share of a run",
                "a replay needs every process's trace",
            );
        }
        let Some(result) = folder.result()? else {
            return refuse("this run has no result yet", "a run is replayed once it has ended");
        };
        let mut fleet = scenario.fleet(folder.manifest.seed)?;
        let (own, theirs) = (fleet.topology(), &folder.manifest.topology);
        if own.agents != theirs.agents || own.ends() != theirs.ends() {
            let hint = "give the scenario and the --set options that it was run with";
            return refuse("it had other agents or links than this scenario", hint);
        }
        let replay = folder.faults()?.replay(without)?;
        fleet.faults = replay.faults;
        let script = Arc::new(Script::new(replay.incidents, replay.end));
        let mut repeated = result.faults.clone();
        repeated.retain(|name, _| !replay.recounted.contains(name.as_str()));
        let kinds = replay.unannounced.iter().map(Struck::name);
        let remaining = kinds.filter(|name| replay.recounted.contains(name)).collect();
        let expected = without.is_empty().then_some(result);
        Ok((fleet, Self { script, unannounced: replay.unannounced, repeated, remaining, expected }))
    }

    /// Counts the replayed faults into a result, and says if it is not the one that was expected.
    pub fn complete(&self, result: &mut RunResult) -> Option<String> {
        // A run counts by kind, so where a part of a kind is left out, each that remains counts once.
        for name in &self.remaining {
            *result.faults.entry(name.to_string()).or_default() += 1;
        }
        result.faults.extend(self.repeated.clone());
        let step = Diff::new(self.expected.as_ref()?, result).first_difference?;
        Some(format!(
            "the replay parts from the run at step {step}, so the scenario or a program has \
             changed, or does not follow from its seed alone"
        ))
    }
}
