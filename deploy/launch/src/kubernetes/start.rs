//! Waiting for a fleet's pods to start, and saying why any has not.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use sepset_model::Failure;

use super::objects::Obstacle;
use super::protocol::Phase;
use super::remote::{INTERVAL, Remote};
use crate::{Cancel, Update};

/// The time between looks at the pods, and what each pod adds to it, as a look lists them all.
const SURVEY_INTERVAL: Duration = Duration::from_secs(2);
const SURVEY_INTERVAL_PER_POD: Duration = Duration::from_millis(50);

/// Any pod meets some obstacle for a moment, so none is mentioned until the start has stalled.
const STALLED: Duration = Duration::from_secs(10);

/// Returns once every pod has reached the storage pod, the run is over, or `cancel` is set.
/// Fails if a pod cannot start, or if no more have started for as long as `limit`.
pub fn wait_for_pods(
    remote: &mut Remote,
    limit: Duration,
    cancel: &Cancel,
    notify: &dyn Fn(Update),
) -> Result<(), Failure> {
    let pods = remote.lagging(|_, _| false).len() + 1;
    let (mut started, mut since, mut mentioned) = (0, Instant::now(), BTreeSet::new());
    loop {
        let surveyed = Instant::now();
        let missing = loop {
            remote.poll();
            let missing = remote.lagging(|_, _| true);
            let is_ready =
                remote.failure.is_none() && (missing.is_empty() || remote.phase == Phase::Over);
            if is_ready || cancel.is_cancelled() {
                return Ok(());
            }
            if surveyed.elapsed() > SURVEY_INTERVAL + SURVEY_INTERVAL_PER_POD * pods as u32 {
                break missing;
            }
            std::thread::sleep(INTERVAL);
        };
        let objects = &remote.objects;
        let survey = match objects.survey() {
            Ok(survey) => survey,
            Err(failure) if since.elapsed() > limit => return Err(failure),
            Err(_) => continue,
        };
        let everyone = std::iter::once(None).chain(missing.iter().copied().map(Some));
        let absent: Vec<_> = everyone.filter(|&pod| !survey.is_running(pod)).collect();
        if pods - absent.len() > started {
            (started, since) = (pods - absent.len(), Instant::now());
            notify(Update::Info(format!("{started} of {pods} pods have started")));
        }
        // A pod that runs is worth a mention only if it has a storage pod to reach.
        let mut obstacles = match remote.failure {
            None => survey.obstacles(missing.into_iter().map(Some)),
            Some(_) => survey.obstacles(absent.into_iter()),
        };
        if let Some((_, failure)) = remote.failure.as_ref().filter(|_| survey.is_running(None)) {
            let cause = format!("`kubectl exec` does not reach it: {failure}");
            obstacles.insert(Obstacle { cause, is_permanent: false }, vec![None]);
        }
        let mut lines =
            obstacles.iter().map(|(obstacle, pods)| (obstacle, objects.describe(obstacle, pods)));
        let is_permanent = obstacles.keys().any(|obstacle| obstacle.is_permanent);
        if is_permanent || since.elapsed() > limit {
            let mut text = "the fleet cannot start:".to_owned();
            for ((_, line), pods) in lines.zip(obstacles.values()) {
                text += &format!("\n  {line}");
                text.extend(
                    objects
                        .last_log_lines(pods[0])
                        .lines()
                        .map(|logged| format!("\n    | {logged}")),
                );
            }
            let hint = "\n  hint: to wait longer for the cluster, raise --gather";
            return Err(Failure::new(if is_permanent { text } else { text + hint }));
        }
        if since.elapsed() > STALLED {
            for (obstacle, line) in &mut lines {
                if mentioned.insert(obstacle.clone()) {
                    notify(Update::Note(format!("waiting for {line}")));
                }
            }
        }
    }
}
