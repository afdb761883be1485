//! Each check meets a trace that was tampered with.

use sepset_link::event::{Cause, LinkChange};
use sepset_link::incident::{Incident, IncidentKind};
use sepset_link::protocol::{Phase, Stamp};
use sepset_model::{Party, Var};
use sepset_supervisor::Command;

use super::CheckStatus::{Fail, Undetermined};
use super::*;
use crate::fixture::{A, B, C, COORDINATOR, Run, VOLTAGE};
use crate::{FILE, MessageOp, StoredEventKind, StoredMessage, StoredPayload};

fn objections(run: &Run, merge: Merge) -> Vec<(&'static str, CheckStatus)> {
    let checks = verify(&run.topology, run.claim.as_ref(), merge).unwrap().into_iter();
    checks.filter(|c| c.verdict != CheckStatus::Pass).map(|c| (c.check, c.verdict)).collect()
}

/// The checks that do not pass a good run after `tamper`.
fn after(tamper: impl FnOnce(&mut Run)) -> Vec<(&'static str, CheckStatus)> {
    let mut run = Run::good();
    tamper(&mut run);
    objections(&run, run.merge())
}

fn first<'a>(run: &'a mut Run, party: Party, name: &str) -> &'a mut StoredEventKind {
    let place = run.find(party, name);
    &mut run.trace(party)[place].kind
}

/// Changes what one end recorded of a message.
fn rewrite(run: &mut Run, party: Party, name: &str, forged: StoredMessage) {
    let StoredEventKind::Message(_, _, StoredPayload::Envelope { message, .. }) =
        first(run, party, name)
    else {
        panic!()
    };
    *message = forged;
}

/// Adds an event just before a party's last.
fn insert(run: &mut Run, party: Party, kind: StoredEventKind) {
    let trace = run.trace(party);
    let last = trace.last().unwrap().clone();
    trace.insert(trace.len() - 1, StoredEvent { kind, ..last });
}

fn value(variable: Var, value: i32) -> StoredMessage {
    StoredMessage::Values([(variable, value)][..].into())
}

#[test]
fn a_good_run_passes() {
    assert_eq!(after(|_| {}), []);
}

#[test]
fn intact_fails_a_changed_byte_a_swapped_file_and_a_clock_that_runs_backwards() {
    for swap in [false, true] {
        let run = Run::good();
        let merge = run.merge();
        let file = |party| run.folder(Some(party)).join(FILE);
        let mut bytes = std::fs::read(file(if swap { B } else { C })).unwrap();
        *bytes.last_mut().unwrap() ^= u8::from(!swap);
        std::fs::write(file(C), bytes).unwrap();
        assert_eq!(objections(&run, merge)[0], ("intact", Fail));
    }
    assert_eq!(after(|run| run.trace(A).last_mut().unwrap().clock = 1), [("intact", Fail)]);
    assert!(
        after(|run| insert(run, A, StoredEventKind::Down(vec![9]))).contains(&("intact", Fail))
    );
}

#[test]
fn missing_pieces_leave_the_verdict_undetermined() {
    let unsent = [("complete", Undetermined), ("causality", Undetermined)];
    assert_eq!(after(|run| drop(run.traces.remove(&Some(B)))), unsent);
    assert_eq!(after(|run| run.trace(B).truncate(2)), unsent);
    assert_eq!(
        after(|run| insert(run, B, StoredEventKind::Budget(1))),
        [("complete", Undetermined)]
    );
    assert_eq!(after(|run| run.claim = None), [("result", Undetermined)]);
}

#[test]
fn a_trace_may_break_off_where_the_launcher_killed_its_process() {
    let kill = StoredEvent {
        clock: 0,
        time: 999,
        step: 0,
        kind: StoredEventKind::Fault(Command::Kill(B)),
    };
    let killed = |run: &mut Run| {
        run.trace(B).pop();
        run.traces.insert(None, vec![kill]);
    };
    assert_eq!(after(killed), []);
}

#[test]
fn links_fails_an_envelope_to_a_stranger_or_to_the_coordinator() {
    for unlinked in [C, COORDINATOR] {
        let tamper = |run: &mut Run| {
            let StoredEventKind::Message(_, _, envelope) = first(run, A, "send").clone() else {
                panic!()
            };
            insert(
                run,
                A,
                StoredEventKind::Message(MessageOp::DropOutgoing(Cause::Loss), unlinked, envelope),
            );
        };
        assert_eq!(after(tamper), [("links", Fail)]);
    }
}

#[test]
fn interfaces_fails_a_private_variable_a_false_value_and_a_false_size() {
    let table = |scope: &[Var]| StoredMessage::Tables(vec![(scope.into(), vec![])]);
    for forged in
        [value(Var(5), 0), value(VOLTAGE, 2), table(&[Var(5)]), table(&[]), StoredMessage::Withheld]
    {
        let tamper = |run: &mut Run| {
            rewrite(run, A, "send", forged.clone());
            rewrite(run, B, "receive", forged);
        };
        assert_eq!(after(tamper), [("interfaces", Fail)]);
    }
}

#[test]
fn causality_fails_an_envelope_that_was_changed_or_never_sent() {
    assert_eq!(after(|run| rewrite(run, B, "receive", value(VOLTAGE, 0))), [("causality", Fail)]);
    let unsend = |run: &mut Run| *first(run, A, "send") = StoredEventKind::Down(vec![]);
    assert_eq!(after(unsend), [("causality", Fail), ("result", Fail)]);
}

#[test]
fn once_fails_a_second_delivery_unless_the_connection_is_new() {
    for (reconnect, expected) in [(false, &[("once", Fail)][..]), (true, &[])] {
        let tamper = |run: &mut Run| {
            if reconnect {
                insert(run, B, StoredEventKind::Link(A, LinkChange::Connected));
            }
            let again = first(run, B, "receive").clone();
            insert(run, B, again);
        };
        assert_eq!(after(tamper), expected);
    }
}

#[test]
fn rounds_fails_a_round_that_is_played_twice() {
    let tamper = |run: &mut Run| {
        let again = first(run, COORDINATOR, "play").clone();
        insert(run, COORDINATOR, again);
    };
    assert_eq!(after(tamper), [("rounds", Fail)]);
}

#[test]
fn a_round_may_be_missing_only_where_the_coordinator_was_started_again() {
    for (restarted, verdict) in [(false, Fail), (true, Undetermined)] {
        let tamper = |run: &mut Run| {
            *first(run, COORDINATOR, "play") =
                StoredEventKind::Played { round: 1, utility: 2.5, absent: vec![] };
            let start = run.trace(COORDINATOR)[0].clone();
            run.trace(COORDINATOR).splice(..0, restarted.then_some(start));
        };
        assert_eq!(after(tamper).last(), Some(&("rounds", verdict)));
    }
}

#[test]
fn a_trace_that_has_lost_an_earlier_life_is_undetermined() {
    let tamper = |run: &mut Run| {
        *first(run, COORDINATOR, "play") =
            StoredEventKind::Played { round: 1, utility: 2.5, absent: vec![] };
        let restart = Incident { turn: 1, life: 1, kind: IncidentKind::Restarted(None) };
        let (kind, trace) = (StoredEventKind::Incident(restart), run.trace(COORDINATOR));
        trace.insert(1, StoredEvent { kind, ..trace[0].clone() });
    };
    assert_eq!(after(tamper), [("complete", Undetermined), ("rounds", Undetermined)]);
}

#[test]
fn result_fails_a_claim_that_the_traces_do_not_bear_out() {
    let claims: [fn(&mut Claim); 3] =
        [|c| c.history[0] = 3.0, |c| c.history.push(1.0), |c| c.traffic.messages = 1];
    for change in claims {
        assert_eq!(after(|run| change(run.claim.as_mut().unwrap())), [("result", Fail)]);
    }
    for admitted in [vec![], vec![0]] {
        let tamper = |run: &mut Run| {
            insert(run, COORDINATOR, StoredEventKind::Degraded);
            run.claim.as_mut().unwrap().degraded = admitted;
        };
        assert_eq!(after(tamper), [("result", Fail)]);
    }
}

/// As [`after`], for a run whose coordinator began by recording a forest.
fn on_forest(
    parents: [Option<usize>; 3],
    tamper: impl FnOnce(&mut Run),
) -> Vec<(&'static str, CheckStatus)> {
    after(|run| {
        let kind = StoredEventKind::Tree { round: 0, turn: 0, parents: parents.into() };
        let trace = run.trace(COORDINATOR);
        trace.insert(1, StoredEvent { kind, ..trace[0].clone() });
        tamper(run);
    })
}

#[test]
fn trees_fails_an_undeclared_link_a_cycle_a_dead_link_and_a_message_off_the_tree() {
    let good = [None, Some(0), None];
    assert_eq!(on_forest(good, |_| {}), []);
    for parents in [[None, Some(0), Some(0)], [Some(1), Some(0), None], [None; 3]] {
        assert_eq!(on_forest(parents, |_| {}), [("trees", Fail)], "{parents:?}");
    }
    let dead = on_forest(good, |run| insert(run, B, StoredEventKind::Down(vec![0])));
    assert!(dead.contains(&("trees", Fail)));
}

#[test]
fn trees_fails_a_variable_whose_links_do_not_join_up() {
    let run = Run::good();
    let says = run.topology.links[0].says[0].clone().unwrap();
    let links = (0..3).map(|a| sepset_model::Link::between(a, a + 1, says.clone())).collect();
    let topology = Topology { agents: Topology::numbered(4), links };
    let names = Names::plain(&topology);
    let verdict = |carrying: &[usize]| {
        let mut trees = trees::Trees::new(&topology, &names);
        let mut take = |author, kind| {
            let event = StoredEvent { clock: 0, time: 0, step: 0, kind };
            trees.take(&NamedEvent { author: Some(author), event: &event, names: &names });
        };
        let parents = vec![None, Some(0), Some(1), Some(2)];
        take(COORDINATOR, StoredEventKind::Tree { round: 0, turn: 0, parents });
        for &child in carrying {
            let up = (child, child - 1, StoredMessage::Tables(vec![]));
            for (from, to, message) in [up, (child - 1, child, value(VOLTAGE, 0))] {
                let stamp = Stamp { round: 0, phase: Phase::Plan, wave: 0 };
                let payload = StoredPayload::Envelope { stamp, partial: false, bytes: 0, message };
                let sent = StoredEventKind::Message(MessageOp::Send, Party::Agent(to), payload);
                take(Party::Agent(from), sent);
            }
        }
        trees.conclude(true).unwrap().verdict
    };
    assert_eq!([verdict(&[1, 2, 3]), verdict(&[1, 3])], [CheckStatus::Pass, Fail]);
}
