//! Two runs side by side: where they part, and what that cost.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use sepset_model::{Number, Status};
use sepset_scenario::Refusal;
use sepset_scenario::command::aligned;
use serde::Serialize;

use crate::folder::RunFolder;
use crate::result::RunResult;

/// The most steps that are singled out, and the most choices that the text lists.
const MOST_STEPS: usize = 5;
const MOST_CHOICES: usize = 40;

/// How run B differs from run A. As JSON it is what `sepset diff --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The first step whose world utility differs, or that only one run played.
    pub first_difference: Option<u32>,
    /// B's value less A's, if both have one.
    pub value: Option<f64>,
    /// B's world utility less A's, summed over the steps.
    pub utility: f64,
    /// How many steps differ.
    pub differing_steps: usize,
    /// The steps that differ most, the largest difference first.
    pub largest: Vec<StepDiff>,
    /// B's sum of each of the world's metrics, less A's.
    pub metrics: BTreeMap<String, f64>,
    /// The variables whose chosen states differ, each with A's and B's.
    pub choices: BTreeMap<String, [Option<String>; 2]>,
    /// The first run.
    pub a: Side,
    /// The second run.
    pub b: Side,
}

/// One step of both runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepDiff {
    /// The step.
    pub step: u32,
    /// Its world utility in A and in B, if that run played it.
    pub utility: [Option<f64>; 2],
    /// Whether it was degraded in A and in B.
    pub degraded: [bool; 2],
}

/// One of the two runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Side {
    pub run: String,
    pub seed: u64,
    pub status: Status,
    pub value: Option<f64>,
    pub steps: usize,
    pub degraded_steps: usize,
    pub messages: u64,
    pub metrics: BTreeMap<String, f64>,
}

impl RunFolder {
    /// How another run differs from this one. Both must have ended, and be of one kind.
    pub fn diff(&self, other: &Self) -> Result<Diff, Refusal> {
        let kinds = [self, other].map(|folder| &folder.manifest.kind);
        if kinds[0] != kinds[1] {
            let cause = format!("it is a run of kind {}, and the other of {}", kinds[1], kinds[0]);
            return Err(Refusal::new(cause).within(other.path.display()));
        }
        let result = |folder: &Self| {
            let unfinished = || Refusal::new("this run has no result yet");
            let result = folder.result()?.ok_or_else(|| unfinished().within(folder.path.display()));
            result.map(|mut result| {
                result.run = Some(folder.path.clone());
                result
            })
        };
        Ok(Diff::new(&result(self)?, &result(other)?))
    }
}

impl Diff {
    /// How `b` differs from `a`.
    pub fn new(a: &RunResult, b: &RunResult) -> Self {
        let step = |step: usize| StepDiff {
            step: step as u32,
            utility: [a, b].map(|run| run.history.get(step).copied()),
            degraded: [a, b].map(|run| run.degraded.binary_search(&(step as u32)).is_ok()),
        };
        let steps = (0..a.history.len().max(b.history.len())).map(step);
        let mut differing: Vec<_> = steps.filter(|s| s.utility[0] != s.utility[1]).collect();
        let (first_difference, differing_steps) =
            (differing.first().map(|first| first.step), differing.len());
        let utility = differing.iter().fold(0.0, |sum, step| sum + step.change());
        differing.sort_by(|x, y| y.change().abs().total_cmp(&x.change().abs()));
        differing.truncate(MOST_STEPS);

        let chosen = [a, b].map(|run| run.assignment().unwrap_or_default());
        let states = |&name: &&str| {
            (name.to_owned(), chosen.each_ref().map(|run| run.get(name).map(|&s| s.to_owned())))
        };
        let choices = chosen.iter().flat_map(BTreeMap::keys).map(states);
        let (a, b) = (Side::new(a, "A"), Side::new(b, "B"));
        let names: BTreeSet<_> = a.metrics.keys().chain(b.metrics.keys()).collect();
        Self {
            first_difference,
            value: b.value.zip(a.value).map(|(b, a)| b - a),
            utility,
            differing_steps,
            largest: differing,
            metrics: names.into_iter().map(|n| (n.clone(), b.metric(n) - a.metric(n))).collect(),
            choices: choices.filter(|(_, [a, b])| a != b).collect(),
            a,
            b,
        }
    }

    fn totals(&self) -> String {
        let sides = [&self.a, &self.b];
        let words = |name: &str, of: fn(&Side) -> String| {
            vec![name.into(), of(&self.a), of(&self.b), String::new()]
        };
        let numbers = |name: &str, of: &dyn Fn(&Side) -> Option<f64>| {
            let [a, b] = sides.map(of);
            let change = b.zip(a).map(|(b, a)| b - a).filter(|&change| change != 0.0);
            vec![name.into(), number(a), number(b), change.map(signed).unwrap_or_default()]
        };
        let mut lines = vec![
            vec![String::new(), self.a.run.clone(), self.b.run.clone(), "change".into()],
            words("status", |side| side.status.to_string()),
            numbers("value", &|side| side.value),
        ];
        if self.a.seed != self.b.seed {
            lines.push(words("seed", |side| side.seed.to_string()));
        }
        if self.has_steps() {
            lines.push(numbers("steps", &|side| Some(side.steps as f64)));
            lines.push(numbers("degraded steps", &|side| Some(side.degraded_steps as f64)));
        }
        lines.push(numbers("messages", &|side| Some(side.messages as f64)));
        for name in self.metrics.keys() {
            lines.push(numbers(&name.escape_debug().to_string(), &|side| Some(side.metric(name))));
        }
        aligned(&lines, 1)
    }

    fn has_steps(&self) -> bool {
        self.a.steps.max(self.b.steps) > 1
    }

    fn write_steps(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(first) = self.first_difference else {
            return writeln!(f, "\nThe world utility is the same in every step.");
        };
        let since = self.a.steps.max(self.b.steps) - first as usize;
        let (differing, change) = (self.differing_steps, signed(self.utility));
        writeln!(f, "\nThe runs part at step {first}.")?;
        writeln!(f, "From there {differing} of {since} steps differ, by {change} in all.\n")?;
        let (a, b) = (&self.a.run, &self.b.run);
        let mut lines = vec![["step", a, b, "change", "degraded in"].map(String::from).to_vec()];
        for step in &self.largest {
            let degraded = match step.degraded {
                [true, true] => "both",
                [true, false] => a,
                [false, true] => b,
                [false, false] => "neither",
            };
            let [a, b] = step.utility.map(number);
            lines.push(vec![step.step.to_string(), a, b, signed(step.change()), degraded.into()]);
        }
        f.write_str(&aligned(&lines, 1))?;
        write_rest(f, differing - self.largest.len())
    }

    fn write_choices(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = |(name, states): (&String, &[Option<String>; 2])| {
            let [a, b] = states.clone().map(|state| state.unwrap_or("-".into()));
            vec![name.clone(), a, b]
        };
        let heading = vec!["choice".into(), self.a.run.clone(), self.b.run.clone()];
        let lines = [heading].into_iter().chain(self.choices.iter().take(MOST_CHOICES).map(line));
        write!(f, "\n{}", aligned(&lines.collect::<Vec<_>>(), 3))?;
        write_rest(f, self.choices.len().saturating_sub(MOST_CHOICES))
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.totals())?;
        if self.has_steps() {
            self.write_steps(f)?;
        }
        match self.choices.is_empty() {
            false => self.write_choices(f),
            true if self.has_steps() => Ok(()),
            true => writeln!(f, "\nNo choice differs."),
        }
    }
}

impl StepDiff {
    /// B's world utility less A's. A step that was not played earns nothing.
    pub fn change(&self) -> f64 {
        self.utility[1].unwrap_or(0.0) - self.utility[0].unwrap_or(0.0)
    }
}

impl Side {
    fn new(result: &RunResult, name: &str) -> Self {
        let RunResult { seed, status, value, steps, degraded_steps, messages, .. } = *result;
        let run = result.run.as_ref().map_or(name.into(), |path| path.display().to_string());
        let metrics = result.metrics().into_iter().map(|(name, sum)| (name.into(), sum)).collect();
        Self { run, seed, status, value, steps, degraded_steps, messages, metrics }
    }

    fn metric(&self, name: &str) -> f64 {
        self.metrics.get(name).copied().unwrap_or(0.0)
    }
}

fn write_rest(f: &mut fmt::Formatter, rest: usize) -> fmt::Result {
    if rest == 0 { Ok(()) } else { writeln!(f, "and {rest} more") }
}

/// Four decimals at most, unless that would hide the number.
fn number(number: Option<f64>) -> String {
    let Some(number) = number else { return "-".into() };
    let precision =
        if number.abs() < 1.0 { format!("{number:.3e}") } else { format!("{number:.4}") };
    Number(precision.parse().unwrap_or(number)).to_string()
}

fn signed(change: f64) -> String {
    format!("{}{}", if change > 0.0 { "+" } else { "" }, number(Some(change)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn result(history: &[f64], keys: Value) -> RunResult {
        let mut result = json!({
            "status": "finished", "value": history.iter().sum::<f64>(), "steps": history.len(),
            "degraded_steps": 0, "messages": 9, "bytes": 0, "faults": {}, "missing": [], "seed": 0,
            "run": null, "history": history, "degraded": [],
        });
        result.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        serde_json::from_value(result).unwrap()
    }

    #[test]
    fn says_where_runs_part_and_what_it_cost() {
        let a = result(&[1.0, 2.0, 3.0, 4.0], json!({"metrics": {"picks": 5}}));
        let keys = json!({"degraded": [1], "degraded_steps": 1, "metrics": {"crashes": 2}});
        let diff = Diff::new(&a, &result(&[1.0, -8.0, 3.0], keys));
        let expected = "                       A         B  change
status          finished  finished
value                 10        -4     -14
steps                  4         3      -1
degraded steps         0         1      +1
messages               9         9
crashes                0         2      +2
picks                  5         0      -5

The runs part at step 1.
From there 2 of 3 steps differ, by -14 in all.

step  A   B  change  degraded in
1     2  -8     -10            B
3     4   -      -4      neither
";
        assert_eq!(diff.to_string(), expected);
        assert_eq!((diff.first_difference, diff.value), (Some(1), Some(-14.0)));
        let same = Diff::new(&a, &a);
        assert_eq!((same.first_difference, same.value), (None, Some(0.0)));
    }

    #[test]
    fn lists_the_choices_of_designs_that_changed() {
        let a = result(&[7.0], json!({"assignment": {"frame": "steel", "volts": "36"}}));
        let b = result(&[9.0], json!({"assignment": {"frame": "steel", "volts": "48"}}));
        let diff = Diff::new(&a, &b);
        assert_eq!(json!(diff.choices), json!({"volts": ["36", "48"]}));
        assert!(diff.to_string().ends_with("choice  A   B\nvolts   36  48\n"), "{diff}");
    }
}
