//! The result of a deployed fleet, which has no launcher to put it together.

use std::path::Path;

use sepset_model::Party;
use sepset_trace::folder::{RESULT, RunFolder, read_json};
use sepset_trace::result::RunResult;

use crate::Error;
use crate::role::unsupervised::Chosen;

/// Adds each agent's own choices to the coordinator's result, and stores that as the run's.
///
/// `run` is the folder of that name in a [deployment](crate::Deploy) whose fleet has ended.
pub fn gather(run: impl AsRef<Path>) -> Result<RunResult, Error> {
    let folder = RunFolder::open(run)?;
    let hint = "the coordinator of a deployed fleet writes it when the run ends; \
                `sepset run` needs no gathering";
    let public: RunResult = read_json(&folder.output(Party::Coordinator).join(RESULT))
        .map_err(|refusal| refusal.hint(hint))?;
    let mut outcome = public.outcome();
    if outcome.verdict.assignment().is_some() {
        for agent in 0..folder.manifest.topology.agents.len() {
            outcome.verdict.assign(&Chosen::read(&folder.output(Party::Agent(agent)))?.choices());
        }
    }
    let result = RunResult::new(outcome, public.seed, Some(folder.path.clone()));
    folder.finish(&result, None)?;
    Ok(result)
}
