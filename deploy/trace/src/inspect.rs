//! What can be read from a run folder as a whole: its events, its page and its checks.

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use sepset_model::Traffic;
use sepset_scenario::{Kinds, WorldView};
use serde_json::{Value, json};

use crate::folder::{FolderError, RunFolder};
use crate::report::{PageRun, ReportData, page};
use crate::result::RunResult;
use crate::verify::{Check, Claim, verify};
use crate::{Merge, Names, State, print};

impl RunFolder {
    /// Every event so far in causal order, each as the object that `sepset trace --json` prints.
    ///
    /// If a trace is damaged, the events that can be read are followed by an error.
    pub fn events(&self) -> io::Result<impl Iterator<Item = io::Result<Value>> + Send + use<>> {
        let (names, mut merge) = (Names::quoted(&self.manifest.topology), self.merge());
        merge.refresh(false)?;
        let mut merge = Some(merge);
        Ok(std::iter::from_fn(move || match merge.as_mut()?.next_event() {
            Ok(Some((author, event))) => {
                let mut line = String::new();
                print::json(&mut line, &names, author, &event);
                Some(serde_json::from_str(&line).map_err(Into::into))
            }
            Ok(None) => damage(&merge.take()?).map(Err),
            Err(error) => {
                merge = None;
                Some(Err(error))
            }
        }))
    }

    /// The run as one page of HTML that needs no other file, as `sepset report` writes it.
    ///
    /// The run's kind draws its world, if it is among `kinds`.
    pub fn report(&self, kinds: &Kinds) -> Result<String, FolderError> {
        Ok(self.report_of(kinds, None, 0..=u32::MAX)?.0)
    }

    /// One page for this run and another of its kind, as `sepset report --against` writes it.
    ///
    /// Both must have ended. Differences are this run's figures less the other's.
    pub fn report_against(&self, other: &Self, kinds: &Kinds) -> Result<String, FolderError> {
        Ok(self.report_of(kinds, Some(other), 0..=u32::MAX)?.0)
    }

    /// The page with the messages of some steps only, and each run's traces as they were read.
    #[doc(hidden)]
    pub fn report_of(
        &self,
        kinds: &Kinds,
        against: Option<&Self>,
        steps: RangeInclusive<u32>,
    ) -> Result<(String, Vec<Merge>), FolderError> {
        let view = kinds.view(&self.manifest.kind);
        let diff = against.map(|other| other.diff(self)).transpose()?;
        let mut merges = vec![];
        let mut run = self.page_run(view, steps.clone(), &mut merges)?;
        let mut other =
            against.map(|other| other.page_run(view, steps, &mut merges)).transpose()?;
        if let (Some(mut diff), Some(other), Some(folder)) = (diff, &mut other, against) {
            [diff.b.run, diff.a.run] = labels([&self.path, &folder.path]);
            other.about["label"] = json!(diff.a.run);
            run.about["label"] = json!(diff.b.run);
            run.about["diff"] = json!(diff);
        }
        Ok((page(&run, other.as_ref(), view.script), merges))
    }

    fn page_run(
        &self,
        view: WorldView,
        steps: RangeInclusive<u32>,
        merges: &mut Vec<Merge>,
    ) -> Result<PageRun<'_>, FolderError> {
        let (about, mut merge, mut data) =
            (self.about(view)?, self.merge(), ReportData::new(steps));
        merge.drain(false, |author, event| {
            data.take(author, event);
            Ok(())
        })?;
        data.finish();
        merges.push(merge);
        Ok(PageRun { about, traces: Some((&self.manifest, data)) })
    }

    /// Checks the traces against the links, their interfaces and the result, as `sepset verify` does.
    pub fn verify(&self) -> Result<Vec<Check>, FolderError> {
        let claim = self.result()?.map(|result| claim(result, self.manifest.is_replay));
        Ok(verify(&self.manifest.topology, claim.as_ref(), self.merge())?)
    }

    /// What the page shows besides the traces.
    pub(crate) fn about(&self, view: WorldView) -> Result<Value, FolderError> {
        let mut result = self.result()?;
        if let Some(result) = &mut result {
            // The traces tell these, and a page that is passed on has no use for a local path.
            (result.history, result.degraded, result.run) = (vec![], vec![], None);
        }
        let result = json!(result);
        Ok(json!({
            "manifest": self.manifest,
            // JavaScript would round a large number.
            "seed": self.manifest.seed.to_string(),
            "world_data": (view.data)(&result),
            "result": result,
            "picture": self.picture(),
        }))
    }
}

/// What a page calls two runs. It may be passed on, so it has the folders' names without their paths.
fn labels(folders: [&Path; 2]) -> [String; 2] {
    match folders.map(|path| Some(path.canonicalize().ok()?.file_name()?.display().to_string())) {
        [Some(run), Some(other)] if run != other => [run, other],
        _ => ["A", "B"].map(String::from),
    }
}

fn claim(result: RunResult, is_replay: bool) -> Claim {
    let RunResult { status, history, degraded, messages, bytes, missing, .. } = result;
    let (has_missing, traffic) = (!missing.is_empty(), Traffic { messages, bytes });
    Claim { status, history, degraded, has_missing, traffic, is_replay }
}

pub(crate) fn damage(merge: &Merge) -> Option<io::Error> {
    merge.sources().iter().find_map(|source| match source.state() {
        State::Damaged(cause) => {
            let message = format!("{}: {cause}", source.path().display());
            Some(io::Error::new(io::ErrorKind::InvalidData, message))
        }
        _ => None,
    })
}
