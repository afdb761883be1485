//! Turning a fleet that was planned for elimination into one that does an analysis.

use std::sync::Arc;

use bytesize::ByteSize;
use sepset_api::engine::cells;
use sepset_api::{Limits, Refusal};

use super::fronts::Fronts;
use super::{AnalysisPart, PAGE_AXIS, Questions};
use crate::Design;
use crate::limit::SharedLimit;
use crate::model::Network;

/// How many times the memory of a plain solve it takes to keep every table and its outside.
const EXPLAIN: u64 = 3;

/// Has a fleet on one tree answer the questions and meet its limit, if it has one.
///
/// A party sees only its own tables, and so cannot share out the memory or check the numbers.
pub fn attach(
    design: &mut Design,
    questions: Questions,
    limits: &Limits,
    is_party: bool,
) -> Result<(), Refusal> {
    let rules = Arc::make_mut(&mut design.rules);
    rules.analysis = Some(questions);
    let limit = SharedLimit::only(&rules.limits).cloned();
    let floor = rules.floor();
    let loses_detail = design.parts.iter().any(|part| part.strategy.check_numbers);
    let needs_fronts = limit.is_some() || loses_detail || is_party;
    let page_axis = needs_fronts.then_some(PAGE_AXIS);
    design.carry(page_axis.map(|id| Fronts::variable(id, limit.as_ref())))?;

    let point = (Fronts::CELL / size_of::<f64>()) as u64;
    let growth = if needs_fronts { point * questions.designs() as u64 } else { 1 };
    let growth = growth * if questions.explain { EXPLAIN } else { 1 };
    let needed = design.memory.saturating_mul(growth);
    let Some(spare) = limits.memory.checked_sub(needed) else {
        let (needed, memory) = (ByteSize(needed), ByteSize(limits.memory));
        let cause = format!("the answers need {needed} of tables, and --memory allows {memory}");
        return Err(Refusal::new(cause).hint("raise it, or ask for less with --top and --explain"));
    };
    design.memory = needed;
    // Nobody knows how long a limit's fronts will be, so each agent gets a share of what is left.
    let spare = spare / design.parts.len() as u64;
    for (part, share) in design.parts.iter_mut().zip(&mut design.memories) {
        *share *= growth;
        let memory = if is_party { limits.memory } else { *share + spare };
        if limit.is_some() {
            *share = memory;
        }
        let part = Arc::make_mut(part);
        part.quick &= !needs_fronts;
        let setting = AnalysisPart { questions, limit: limit.clone(), page_axis, memory, floor };
        part.analysis = Some(Arc::new(setting));
    }
    Ok(())
}

/// Whether one limit's fronts would fit even if no total were dominated, beside tables of `bytes`.
pub fn is_sure_to_fit(network: &Network, bytes: f64, limits: &Limits) -> bool {
    let uses = || network.subnets.iter().flat_map(|subnet| &subnet.uses);
    let combinations: f64 = uses().map(|part| cells(part.axes())).product();
    let span = |cells: &[f64]| {
        let [least, most] =
            [f64::min, f64::max].map(|pick| cells.iter().copied().fold(cells[0], pick));
        if cells.iter().all(|cell| cell.fract() == 0.0) { most - least } else { f64::INFINITY }
    };
    let totals = combinations.min(1.0 + uses().map(|part| span(part.table.cells())).sum::<f64>());
    totals * bytes * (Fronts::CELL / size_of::<f64>()) as f64 <= limits.memory as f64
}
