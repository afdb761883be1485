//! `sepset measure`: the factoredness and learnability of each utility in a congestion game.

use std::io::Write;
use std::path::PathBuf;

use bytesize::ByteSize;
use rayon::prelude::*;
use sepset_api::command::{Command, CommandError, MEMORY, aligned, key_and_value};
use sepset_api::{Input, Kinds, Limits, Refusal};
use serde::Serialize;

use super::{Measures, measure};
use crate::Congestion;
use crate::model::Utility;

/// Measure the factoredness and learnability of each utility in a congestion game
#[derive(clap::Parser)]
#[command(name = "measure", after_help = "Examples:\n  sepset measure congestion.yaml")]
pub struct Measure {
    /// A scenario of `kind: congestion`
    scenario: PathBuf,
    /// The communication levels to measure at [default: the scenario's]
    #[arg(long, value_name = "B,…", value_delimiter = ',', value_parser = level)]
    communication: Vec<f64>,
    /// How many random joint actions each figure rests on
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    /// The seed of all randomness
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Override a key of the scenario; VALUE is YAML
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// The memory that the game may need; `relay` is left out where it needs more
    #[arg(long, value_name = "SIZE", default_value = MEMORY)]
    memory: ByteSize,
}

#[derive(Serialize)]
struct Row {
    utility: Utility,
    communication: f64,
    #[serde(flatten)]
    measures: Measures,
    broadcast: bool,
    /// In one step.
    messages: u64,
    bytes: u64,
}

impl Command for Measure {
    fn run(self) -> Result<(), CommandError> {
        let input = Input {
            files: vec![self.scenario.clone()],
            set: self.set.clone(),
            limits: Limits { memory: self.memory.0, ..Limits::default() },
            ..Input::default()
        };
        let scenario = input.read(&Kinds::default().with::<Congestion>())?;
        let game = scenario.as_kind::<Congestion>().filter(|game| game.rules.game.actions() > 1);
        let game = game.ok_or_else(|| {
            Refusal::new(
                "only a scenario of `kind: congestion`, with two actions or more, can be measured",
            )
        })?;
        let levels = match self.communication.as_slice() {
            [] => &[game.communication],
            given => given,
        };
        let at = |&communication| {
            Utility::ALL.map(|utility| Congestion { utility, communication, ..game.clone() })
        };
        let games: Vec<_> = levels.iter().flat_map(at).collect();
        let row = |game: &Congestion| {
            let Congestion { ref rules, utility, communication, .. } = *game;
            // The others are measured without drawing their links.
            if utility == Utility::Relay
                && let Err(refusal) = game.fit(&input.limits)
            {
                // A note that cannot be written is no reason to stop.
                let _ = writeln!(std::io::stderr(), "note: a row is left out: {}", refusal.cause());
                return None;
            }
            Some(Row {
                utility,
                communication,
                measures: measure(utility, &rules.game, communication, self.samples, self.seed),
                broadcast: utility.needs_broadcast(),
                messages: game.messages(),
                bytes: game.messages() * game.message_bytes(),
            })
        };
        let rows: Vec<Row> = games.par_iter().filter_map(row).collect();
        let text = if self.json { serde_json::to_string(&rows)? + "\n" } else { table(&rows) };
        std::io::stdout().write_all(text.as_bytes())?;
        Ok(())
    }
}

fn table(rows: &[Row]) -> String {
    let heading = [
        "utility",
        "communication",
        "factoredness",
        "learnability",
        "needs G",
        "messages",
        "bytes",
    ];
    let line = |row: &Row| {
        vec![
            row.utility.name().into(),
            row.communication.to_string(),
            format!("{:.3}", row.measures.factoredness),
            format!("{:.3}", row.measures.learnability),
            if row.broadcast { "yes" } else { "no" }.into(),
            row.messages.to_string(),
            row.bytes.to_string(),
        ]
    };
    let lines = std::iter::once(heading.map(String::from).to_vec()).chain(rows.iter().map(line));
    aligned(&lines.collect::<Vec<_>>(), 2)
}

fn level(text: &str) -> Result<f64, &'static str> {
    let level = text.trim().parse().ok().filter(|level| (0.0..=1.0).contains(level));
    level.ok_or("a level is a number from 0 to 1")
}
