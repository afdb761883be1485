//! What the coordinator and its agents say of spanning forests, in both directions.

use sepset_link::protocol::Phase;
use sepset_model::hypertree::Place;
use sepset_model::{AgentId, Reachable, TreeReport, TreeView, Var, VariableList};

use crate::v1;

pub fn encode_view(TreeView { place, reachable }: TreeView) -> v1::Tree {
    let (Reachable::Only(listed) | Reachable::AllBut(listed)) = &reachable;
    v1::Tree {
        parent: place.parent.map(|parent| parent as u32),
        children: numbers(&place.children),
        depth: place.depth,
        listed: numbers(listed),
        lists_members: matches!(reachable, Reachable::Only(_)),
    }
}

pub fn decode_view(tree: v1::Tree) -> TreeView {
    let parent = tree.parent.map(|parent| parent as AgentId);
    let listed = agents(tree.listed).into();
    TreeView {
        place: Place { parent, children: agents(tree.children), depth: tree.depth },
        reachable: if tree.lists_members {
            Reachable::Only(listed)
        } else {
            Reachable::AllBut(listed)
        },
    }
}

pub fn encode_report((phase, report): (Phase, TreeReport)) -> v1::TreeReport {
    v1::TreeReport {
        learning: phase == Phase::Learn,
        named: report.named.map(|named| v1::VariableList { named: ids(&named), owned: vec![] }),
        decided: report.decided.iter().map(ToString::to_string).collect(),
        silent: numbers(&report.silent),
        approximate: report.approximate,
        off_tree: report.off_tree,
    }
}

pub fn decode_report(report: v1::TreeReport) -> (Phase, TreeReport) {
    let phase = if report.learning { Phase::Learn } else { Phase::Plan };
    let report = TreeReport {
        named: report.named.map(|list| decode_list(list).named().to_vec()),
        decided: report.decided.into_iter().map(Into::into).collect(),
        silent: agents(report.silent),
        approximate: report.approximate,
        off_tree: report.off_tree,
    };
    (phase, report)
}

pub fn encode_list(list: &VariableList) -> v1::VariableList {
    v1::VariableList { named: ids(list.named()), owned: ids(list.owned()) }
}

pub fn decode_list(v1::VariableList { named, owned }: v1::VariableList) -> VariableList {
    let [named, owned] = [named, owned].map(|ids| ids.into_iter().map(Var).collect());
    VariableList::new(named, owned)
}

fn ids(variables: &[Var]) -> Vec<u32> {
    variables.iter().map(|id| id.0).collect()
}

fn numbers(agents: &[AgentId]) -> Vec<u32> {
    agents.iter().map(|&agent| agent as u32).collect()
}

fn agents(numbers: Vec<u32>) -> Vec<AgentId> {
    numbers.into_iter().map(|number| number as AgentId).collect()
}
