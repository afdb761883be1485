//! The `kubectl` command, through which the user's own kubeconfig, login plugins and rights apply.
//!
//! A client library would be linked into every agent too, as they all run this same binary.

use std::io::{ErrorKind, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use sepset_model::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shell_word;

type Result<T> = std::result::Result<T, Failure>;

/// `kubectl`, aimed at one namespace of one cluster. What is not given is the kubeconfig's choice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kubectl {
    pub context: Option<String>,
    pub namespace: Option<String>,
}

impl Kubectl {
    /// Holds on to the current context, as the user may switch to another during a run. Checks
    /// that the cluster answers, and that a fleet could be made there.
    pub fn connect(namespace: Option<&str>) -> Result<Self> {
        let current = Self::default().json(&["config", "view", "--minify"]).unwrap_or_default();
        let text = |value: &Value| value.as_str().map(String::from);
        let usual = || text(&current["contexts"][0]["context"]["namespace"]);
        let context = text(&current["current-context"]);
        let default = context.as_ref().map(|_| "default".into());
        let kubectl =
            Self { context, namespace: namespace.map(String::from).or_else(usual).or(default) };
        // The first call stays in the foreground, where a login plugin can ask for a password.
        let mut probe = kubectl.foreground(&[
            "create",
            "secret",
            "generic",
            "sepset-probe",
            "--dry-run=server",
        ]);
        printed(probe.stdin(Stdio::inherit()))
            .map_err(|failure| failure.about("cannot use the cluster"))?;
        Ok(kubectl)
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        let context = self.context.iter().map(|context| format!("--context={context}"));
        context.chain(self.namespace.iter().map(|namespace| format!("--namespace={namespace}")))
    }

    fn foreground(&self, words: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.args(self.flags()).args(words);
        command
    }

    /// The command with these words. Ctrl-C does not reach it, so it never leaves a job half done.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.foreground(words);
        command.process_group(0).stdin(Stdio::null());
        command
    }

    /// That command, to be pasted into a shell.
    pub fn shown(&self, words: &[&str]) -> String {
        let words = self.flags().chain(words.iter().map(|&word| word.into()));
        let quote = |word: String| match word.split_once('=') {
            Some((key, value)) => format!("{key}={}", shell_word(value)),
            None => word,
        };
        format!("kubectl {}", words.map(quote).collect::<Vec<_>>().join(" "))
    }

    /// Runs the command to its end, and returns what it printed.
    pub fn run(&self, words: &[&str]) -> Result<String> {
        printed(&mut self.command(words))
    }

    pub fn json(&self, words: &[&str]) -> Result<Value> {
        serde_json::from_str(&self.run(&[words, &["--output=json"]].concat())?)
            .map_err(Failure::from_error)
    }

    /// Creates objects. They pass through a file with no name, as they hold keys.
    pub fn create(&self, manifests: &str) -> Result<()> {
        let mut file = tempfile::tempfile()?;
        file.write_all(manifests.as_bytes())?;
        file.rewind()?;
        printed(self.command(&["create", "--filename=-"]).stdin(file)).map(drop)
    }
}

fn printed(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Failure::new("there is no `kubectl` command\n  hint: install it"),
        _ => Failure::new(format_args!("cannot run `kubectl`: {error}")).with_source(error),
    })?;
    if !output.status.success() {
        return Err(complaint(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// The end of what `kubectl` wrote to standard error. It repeats itself for each object and retry.
pub fn complaint(stderr: &[u8]) -> Failure {
    let text = String::from_utf8_lossy(stderr);
    let lines: Vec<_> = text.trim().lines().collect();
    Failure::new(lines[lines.len().saturating_sub(3)..].join("\n  "))
}
