//! The running intersection property: a variable crosses a link only if both sides name it.

use sepset_model::{Var, VariableList};

/// What an agent has agreed with its parent.
#[derive(Debug)]
pub(super) struct Separator {
    /// The variables that are named both inside its subtree and outside, in order.
    shared: Vec<Var>,
    /// The subtree's variables whose owners are anywhere in the tree, in order.
    pub present: Vec<Var>,
}

impl Separator {
    /// `outside` lists those of the subtree's variables that the rest of the tree names or owns.
    pub fn new(subtree: &VariableList, outside: &VariableList) -> Self {
        let present = VariableList::union([subtree, outside]).owned().to_vec();
        Self { shared: outside.named().to_vec(), present }
    }

    pub fn contains(&self, id: Var) -> bool {
        self.shared.binary_search(&id).is_ok()
    }

    /// For each child, those of its subtree's variables that the rest of the tree names or owns.
    pub fn of_children(&self, own: &VariableList, below: &[&VariableList]) -> Vec<VariableList> {
        let lists = below.iter().map(|list| list.named()).chain([own.named(), &self.shared]);
        let mut mentions: Vec<Var> = lists.flatten().copied().collect();
        mentions.sort_unstable();
        let is_named_twice = |id: &Var| {
            let first = mentions.partition_point(|mention| mention < id);
            mentions.get(first + 1) == Some(id)
        };
        let outside = |list: &&VariableList| {
            let named: Vec<Var> = list.named().iter().copied().filter(is_named_twice).collect();
            let owned = named.iter().copied().filter(|id| self.present.binary_search(id).is_ok());
            let owned = owned.collect();
            VariableList::new(named, owned)
        };
        below.iter().map(outside).collect()
    }
}
