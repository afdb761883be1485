//! The one reader of YAML and JSON.
//!
//! A file becomes a tree of [`Node`]s that know their place. Scalars stay as they were typed until
//! a target type asks for them, so `on` and `1` can be names, and `"0.5"` can be a number.

mod build;
mod de;
mod json;
mod node;
mod source;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::Path;
use std::sync::Arc;

pub use node::Node;
pub use source::Source;

use crate::{Budget, Refusal, composed};

/// The most lists and maps that may stand inside one another.
pub const MOST_DEPTH: usize = 64;

/// A YAML or JSON file.
#[derive(Clone, Debug)]
pub struct Document {
    root: Node,
}

impl Document {
    /// Reads a file, within the default limit of memory.
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        Self::read_within(path, &Budget::default())
    }

    /// Reads a file, and claims the memory that it takes from `budget`.
    pub fn read_within(path: &Path, budget: &Budget) -> Result<Self, Refusal> {
        Self::from_source(Arc::new(Source::read(path, budget)?))
    }

    /// Reads text, which refusals call `name`. Files that it names are sought beside `name`.
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Result<Self, Refusal> {
        Self::from_source(Arc::new(Source::new(name.into(), text.into(), &Budget::default())?))
    }

    /// Parses a text that has been taken in already.
    pub fn from_source(source: Arc<Source>) -> Result<Self, Refusal> {
        Ok(Self { root: parse(source)? })
    }

    /// The top of the tree.
    pub fn root(&self) -> &Node {
        &self.root
    }

    /// The text that it was parsed from.
    pub(crate) fn text(&self) -> &str {
        &self.root.source.text
    }

    /// The folder that relative file names start from.
    pub fn folder(&self) -> &Path {
        &self.root.source.folder
    }

    /// The budget that this file, and those that were given with it, were claimed from.
    pub fn budget(&self) -> &Budget {
        &self.root.source.budget
    }

    /// Applies `--set KEY=VALUE`. The key is a dotted path of keys and list indices.
    pub fn set(&mut self, key: &str, yaml_value: &str) -> Result<(), Refusal> {
        let source =
            Arc::new(Source::option(format!("--set {key}"), yaml_value, &self.root.source)?);
        let key = composed(key);
        let path: Vec<_> = key.split('.').collect();
        if path.contains(&"") || path.len() > MOST_DEPTH {
            return Err(Refusal::new("expected a key such as `steps` or `agents.frame.weight`")
                .within(&source.name));
        }
        self.root = self.root.with(&path, parse(source)?)?;
        Ok(())
    }

    /// Takes a top-level key out, and returns its value.
    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.root.remove(key)
    }
}

fn parse(source: Arc<Source>) -> Result<Node, Refusal> {
    json::parse(&source).unwrap_or_else(|| yaml::parse(&source))
}
