//! The promises hold under random faults, and each checker catches an actor that breaks its own.

use std::sync::Arc;

use sepset_design::model::Decision;
use sepset_link::actor::{Effect, Input, Timing};
use sepset_link::attempt::Token;
use sepset_link::protocol::{Envelope, Payload};
use sepset_model::{Message, Party, Table, Var};
use sepset_study::chaos::unsupervised::{IncidentKind, Timeline, UnsupervisedTrial};
use sepset_study::chaos::{Promise, Schedule, Trial};

use crate::support::{Running, Sandbox, chain, fleet};
use crate::tamper::{Flaw, Flawed, Meddler, deaf_to, on_effects};

const LEARNERS: &str = "{kind: congestion, agents: 5, steps: 14}";
const PLANNERS: &str = "{kind: expedition, groups: 1, steps: 10, horizon: 1}";

fn scenarios() -> [String; 6] {
    let gossips = "{kind: congestion, agents: 5, steps: 14, utility: relay}";
    let routers = "{kind: expedition, planner: route, steps: 4}";
    let ebike = include_str!("../../examples/ebike.yaml");
    [&chain(), ebike, LEARNERS, gossips, PLANNERS, routers].map(String::from)
}

/// Four agents who all have links to each other, and whose design has two best answers.
const MESH: &str = "
kind: design
agents:
  a: {design: {w: [p, q], x: [p, q]}, utilities: {u: {parents: [w, x], table: [0, 3, 3, 1]}}}
  b: {design: {x: [p, q], y: [p, q]}, utilities: {u: {parents: [x, y], table: [2, 0, 0, 2]}}}
  c: {design: {y: [p, q], z: [p, q]}, utilities: {u: {parents: [y, z], table: [1, 5, 5, 0]}}}
  d: {design: {z: [p, q], w: [p, q]}, utilities: {u: {parents: [z, w], table: [1, 0, 0, 1]}}}
links: all
";

#[test]
fn the_promises_hold_on_graphs() {
    let sandbox = Sandbox::new();
    sandbox.write("links.csv", "step,a,b,up\n1,a0,a1,0\n3,a0,a1,1\n");
    let learners = "{kind: congestion, agents: 5, steps: 8, utility: tree, degree: 4}";
    let planners = "{kind: expedition, groups: 1, group_size: 3, steps: 6, horizon: 1, \
                    links: [[a0, a1], [a1, a2], [a0, a2]], faults: [{schedule: links.csv}]}";
    for (scenario, runs) in [(MESH, 100), (learners, 20), (planners, 20)] {
        sandbox.write("scenario.yaml", scenario);
        for mode in ["", "--no-launcher"] {
            sandbox.sepset(&format!("chaos scenario.yaml --runs {runs} {mode}")).exits(0);
        }
    }
}

#[test]
fn a_fleet_that_does_not_go_round_a_lost_link_is_caught() {
    let stoic = on_effects(|effect| {
        if let Effect::Send(_, Payload::Report(report)) = effect {
            Arc::make_mut(report).trees.iter_mut().for_each(|(_, tree)| tree.silent.clear());
        }
    });
    let schedule = expose(MESH, Flaw::Agents(stoic), Promise::Optimal);
    assert_eq!(schedule.faults.iter().map(|fault| fault.name()).collect::<Vec<_>>(), ["cut"]);
}

#[test]
fn a_worse_plan_on_another_tree_is_caught() {
    let careless = on_effects(|effect| {
        if let Effect::Send(_, Payload::Envelope(Envelope { stamp, message, .. })) = effect
            && let Message::Tables(tables) = message
            && stamp.round > 0
        {
            tables.iter_mut().for_each(|table| table.cells_mut().fill(0.0));
        }
    });
    assert!(!expose(MESH, Flaw::Agents(careless), Promise::Optimal).faults.is_empty());
}

#[test]
fn the_promises_hold_in_the_simulator() {
    let sandbox = Sandbox::new();
    for scenario in scenarios() {
        sandbox.write("scenario.yaml", &scenario);
        let ran = sandbox.sepset("chaos scenario.yaml --runs 100").exits(0);
        for fault in ["loss", "duplicate", "delay", "cut", "kill", "pause", "bandwidth"] {
            assert!(ran.stdout.contains(fault), "no {fault} fired: {}", ran.stdout);
        }
    }
}

#[test]
fn the_promises_hold_on_real_processes() {
    let sandbox = Sandbox::new();
    for scenario in [&chain(), LEARNERS, PLANNERS] {
        sandbox.write("scenario.yaml", scenario);
        let ran =
            sandbox.sepset("chaos scenario.yaml --processes --runs 4 --patience 500ms").exits(0);
        assert!(ran.stdout.contains("Every promise held"), "{}", ran.stdout);
    }
}

#[test]
fn the_promises_hold_with_no_launcher() {
    let sandbox = Sandbox::new();
    for scenario in [&chain(), LEARNERS] {
        sandbox.write("scenario.yaml", scenario);
        let ran = sandbox.sepset("chaos scenario.yaml --no-launcher --runs 60").exits(0);
        for fault in ["late", "pause", "kill", "tear", "wipe"] {
            assert!(ran.stdout.contains(fault), "no {fault} fired: {}", ran.stdout);
        }
        assert_eq!(ran.stdout.contains("edit"), scenario.contains("design"), "{}", ran.stdout);
    }
}

#[test]
fn the_promises_hold_on_real_processes_with_no_launcher() {
    let sandbox = Sandbox::new();
    for scenario in [&chain(), LEARNERS] {
        sandbox.write("scenario.yaml", scenario);
        let ran =
            sandbox.sepset("chaos scenario.yaml --no-launcher --processes --runs 4 --patience 1s");
        assert!(ran.exits(0).stdout.contains("Every promise held"));
    }
}

/// The first timeline under which a flawed coordinator is seen to break `promise`, cut down.
fn expose_with_no_launcher(meddler: Meddler, promise: Promise) -> Timeline {
    let fleet = fleet(&chain());
    let (flawed, edited) =
        (Flawed(fleet.actors(), Flaw::Coordinator(meddler)), fleet.edited().unwrap());
    let timeline = (0..1000).find_map(|seed| {
        let trial = Trial::new(&flawed, fleet.topology(), seed).unwrap();
        let schedule = trial.draw(Schedule { faults: vec![], timing: Timing::default() }, true);
        let trial = UnsupervisedTrial::new(&trial, Some(edited.actors()), true);
        let timeline = trial.draw(schedule);
        let violation = trial.run(&timeline).err().filter(|found| found.promise == promise)?;
        Some(trial.shrink(timeline, violation).0)
    });
    timeline.expect("the flaw went unnoticed")
}

#[test]
fn an_optimum_for_a_model_that_has_been_edited_is_caught() {
    // The coordinator takes every model for the same, and addresses nothing to one.
    let unbound: Meddler = Arc::new(|input, actor| {
        let mut effects = actor(match input {
            Input::Introduced(channel, _) => Input::Introduced(channel, Token([0; 16])),
            input => input,
        });
        for effect in &mut effects {
            match effect {
                Effect::Send(_, Payload::Turn(turn)) => Arc::make_mut(turn).token = None,
                Effect::Send(_, Payload::Finish(_, token)) => *token = None,
                _ => {}
            }
        }
        effects
    });
    let timeline = expose_with_no_launcher(unbound, Promise::Truthful);
    assert!(timeline.incidents.iter().any(|incident| incident.kind == IncidentKind::Edit));
}

#[test]
fn a_hang_after_the_coordinator_restarts_in_the_first_step_is_caught() {
    // Each restart repeats the same attempt, whose reports came while the fleet was gathering.
    let repeats: Meddler = Arc::new(|input, actor| match input {
        Input::Start(Some(_)) => actor(Input::Start(Some(Token([0; 16])))),
        input => actor(input),
    });
    let timeline = expose_with_no_launcher(repeats, Promise::Ends);
    assert!(timeline.incidents.iter().any(|incident| incident.party == Party::Coordinator));
}

#[test]
fn a_table_that_is_sent_before_all_have_come_is_caught() {
    // The coordinator does not notice that an agent has left again.
    let timeline = expose_with_no_launcher(
        deaf_to(|input| matches!(input, Input::Closed(_))),
        Promise::Gathered,
    );
    assert!(!timeline.incidents.is_empty());
}

/// The first schedule under which a flaw is seen to break `promise`, cut down.
fn expose(scenario: &str, flaw: Flaw, promise: Promise) -> Schedule {
    let fleet = fleet(scenario);
    let (flawed, one_step) = (Flawed(fleet.actors(), flaw), fleet.kind() == "design");
    let schedule = (0..1000).find_map(|seed| {
        let trial = Trial::new(&flawed, fleet.topology(), seed).unwrap();
        let schedule = trial.draw(Schedule { faults: vec![], timing: Timing::default() }, one_step);
        let violation =
            trial.run(&schedule).err().filter(|violation| violation.promise == promise)?;
        Some(trial.shrink(schedule, violation).0)
    });
    schedule.expect("the flaw went unnoticed")
}

/// Agents that never admit to having lacked anything.
fn boastful() -> Flaw {
    Flaw::Agents(on_effects(|effect| {
        if let Effect::Send(_, Payload::Report(report)) = effect {
            Arc::make_mut(report).partial.clear();
        }
    }))
}

#[test]
fn a_leaked_variable_is_caught() {
    let leak = on_effects(|effect| {
        if let Effect::Send(_, Payload::Envelope(Envelope { partial: true, message, .. })) = effect
        {
            *message = Message::Tables(vec![Table::new([(Var::local(0), 1)], vec![0.0])]);
        }
    });
    assert_eq!(expose(&chain(), Flaw::Agents(leak), Promise::Confined).faults.len(), 1);
}

#[test]
fn a_repeated_round_is_caught() {
    let schedule = expose(PLANNERS, Flaw::Amnesia, Promise::Once);
    assert_eq!(schedule.faults.iter().map(|fault| fault.name()).collect::<Vec<_>>(), ["kill"]);
}

#[test]
fn a_false_optimum_is_caught() {
    // A designer owns up to a missing message in its decision as well as in its report.
    let liar = on_effects(|effect| {
        if let Effect::Send(_, Payload::Report(report)) = effect {
            let report = Arc::make_mut(report);
            let decision: Decision = postcard::from_bytes(report.action.as_ref().unwrap()).unwrap();
            report.action =
                Some(postcard::to_stdvec(&Decision { whole: true, ..decision }).unwrap().into());
            report.partial.clear();
        }
    });
    assert!(!expose(&chain(), Flaw::Agents(liar), Promise::Truthful).faults.is_empty());
}

#[test]
fn a_hidden_degradation_is_caught() {
    let schedule = expose(PLANNERS, boastful(), Promise::Consistent);
    let faults = schedule.faults.iter().filter(|fault| fault.name() != "resend");
    assert_eq!(faults.count(), 1, "{schedule:?}");
}

#[test]
fn a_hang_is_caught() {
    let waits_for_ever = deaf_to(|input| matches!(input, Input::Silent(_)));
    assert!(!expose(&chain(), Flaw::Coordinator(waits_for_ever), Promise::Ends).faults.is_empty());
}

#[test]
fn a_grudge_is_caught() {
    // The coordinator hears each agent's first sign of life, but not that one is back.
    let silent = std::sync::Mutex::new(std::collections::BTreeSet::new());
    let never_forgives =
        Arc::new(move |input: Input, actor: &mut dyn FnMut(Input) -> Vec<Effect>| {
            let mut silent = silent.lock().unwrap();
            match input {
                Input::Start(_) => silent.clear(),
                Input::Silent(agent) => _ = silent.insert(agent),
                Input::Heard(agent) if silent.contains(&agent) => return vec![],
                _ => {}
            }
            actor(input)
        });
    assert!(
        !expose(LEARNERS, Flaw::Coordinator(never_forgives), Promise::Recovers).faults.is_empty()
    );
}

#[test]
fn a_breach_is_printed_with_a_command_that_replays_it() {
    // No run can keep a deadline that is shorter than a message takes.
    let sandbox = Sandbox::new();
    sandbox.write("it's here.yaml", "{kind: congestion, agents: 3, steps: 40}");
    let mut command = sandbox.command("chaos --runs 50 --deadline 1ms --pace 3s --set agents=200");
    command.arg("it's here.yaml");
    let found = Running::new(command).finish().exits(1).stdout;
    let words = shlex::split(found.lines().last().unwrap()).unwrap();
    let mut replay = sandbox.command("");
    replay.args(&words[1..]);
    assert_eq!(Running::new(replay).finish().exits(1).stdout, found);
}
