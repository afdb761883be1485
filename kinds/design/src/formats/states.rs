//! A variable's states, to be found by name.

use std::sync::Arc;

use foldhash::HashMap;
use sepset_api::{Domain, Node, Refusal, check_name, suggest};

/// Up to this many states are searched in turn, which is quicker than hashing.
const FEW: usize = 8;

/// Distinct names, at least one.
#[derive(Clone)]
pub(super) struct States {
    names: Arc<[String]>,
    index: Option<Arc<HashMap<String, usize>>>,
}

impl States {
    pub fn new(names: Vec<String>) -> Result<Self, Refusal> {
        if names.is_empty() {
            return Err(Refusal::new("a variable needs at least one state"));
        }
        let index = (names.len() > FEW).then(|| Arc::new(names.iter().cloned().zip(0..).collect()));
        let states = Self { names: names.into(), index };
        for (position, name) in states.names.iter().enumerate() {
            check_name(name)?;
            if states.position(name) != Some(position) {
                return Err(Refusal::new(format!("the state `{name}` is listed twice")));
            }
        }
        Ok(states)
    }

    pub fn read(list: &Node) -> Result<Self, Refusal> {
        Self::new(list.read()?).map_err(|refusal| list.locate(refusal))
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(name).copied(),
            None => self.names.iter().position(|state| state == name),
        }
    }

    /// As [`Self::position`], for a state that `variable` must have.
    pub fn require(&self, name: &str, variable: &str) -> Result<usize, Refusal> {
        self.position(name).ok_or_else(|| {
            Refusal::new(format!("`{variable}` has no state `{name}`"))
                .hint(suggest(name, self.names()))
        })
    }

    pub fn domain(&self) -> Domain {
        Domain::States(self.names.clone())
    }
}
