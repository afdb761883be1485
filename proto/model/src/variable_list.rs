//! The message with which agents find out which variables a link has to carry.

use std::sync::Arc;

use crate::Var;

/// Some variables, and those of them whose owners are present. It is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VariableList(Arc<Lists>);

#[derive(Debug, Default, PartialEq, Eq)]
struct Lists {
    named: Vec<Var>,
    owned: Vec<Var>,
}

impl VariableList {
    /// The variables may come in any order, and more than once. An owned one counts as named.
    pub fn new(mut named: Vec<Var>, mut owned: Vec<Var>) -> Self {
        named.extend(&owned);
        for list in [&mut named, &mut owned] {
            list.sort();
            list.dedup();
        }
        Self(Arc::new(Lists { named, owned }))
    }

    /// All that some lists hold.
    pub fn union<'a>(lists: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut named, mut owned) = (vec![], vec![]);
        for list in lists {
            named.extend(list.named());
            owned.extend(list.owned());
        }
        Self::new(named, owned)
    }

    /// Every variable, in order.
    pub fn named(&self) -> &[Var] {
        &self.0.named
    }

    /// Those whose owners are present, in order.
    pub fn owned(&self) -> &[Var] {
        &self.0.owned
    }

    /// The same, with only the variables that pass a test.
    #[must_use]
    pub fn filtered(&self, keep: impl Fn(Var) -> bool) -> Self {
        let kept = |list: &[Var]| list.iter().copied().filter(|&id| keep(id)).collect();
        Self(Arc::new(Lists { named: kept(self.named()), owned: kept(self.owned()) }))
    }
}
