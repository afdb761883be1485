//! A schedule on real processes, under the launcher of `sepset run`.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use sepset_link::actor::Timing;
use sepset_model::Outcome;
use sepset_scenario::Fleet;
use serde_json::{Map, Value};

use super::{Promise, Schedule, Violation};

/// How to start real processes.
pub struct Processes<'a> {
    /// The `sepset` command, or a program that calls `sepset::main`.
    pub program: &'a Path,
    /// The arguments with which its `run` meets exactly this schedule.
    pub arguments: &'a (dyn Fn(&Fleet, &Schedule) -> Vec<String> + Sync),
}

/// How long real processes may outlast their faults before they count as hung.
pub(super) fn time_limit(timing: &Timing) -> Duration {
    (timing.gather + timing.patience) * 10
}

impl Processes<'_> {
    /// Runs the fleet, and checks that it ends with a result, logs nothing and leaves no process.
    pub(super) fn launch(
        &self,
        fleet: &Fleet,
        schedule: &Schedule,
    ) -> io::Result<Result<Outcome, Violation>> {
        let mut command = tokio::process::Command::new(self.program);
        command.args(["run", "--json", "--no-record"]).args((self.arguments)(fleet, schedule));
        command.env("SEPSET_LOG", "sepset=warn").env("SEPSET_LOG_FORMAT", "json");
        command.stdin(Stdio::null()).kill_on_drop(true);
        let limit = time_limit(&schedule.timing);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // Every process of the fleet shares the launcher's standard error, which ends with the last.
        let Ok(output) =
            runtime.block_on(async { tokio::time::timeout(limit, command.output()).await })
        else {
            return Ok(Err(
                Promise::Ends.broken(format_args!("a process is still there after {limit:?}"))
            ));
        };
        let output = output?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_log_record = |line| serde_json::from_str::<Map<String, Value>>(line).is_ok();
        let failed = output.status.code() == Some(1) || stderr.lines().any(is_log_record);
        Ok(match serde_json::from_slice(&output.stdout) {
            Ok(outcome) if !failed => Ok(outcome),
            _ => Err(Promise::Ends.broken(format_args!("{}: {}", output.status, stderr.trim()))),
        })
    }
}
