use sepset_api::{
    Exchange, Fault, FaultKind, Feedback, Heard, Links, Message, Moment, Next, Outbox, Policy,
};
use sepset_sim::lockstep::Lockstep;

use super::*;

type Fleet = Lockstep<<Congestion as Kind>::World, Player>;

fn read(keys: &str) -> Result<Congestion, Refusal> {
    Congestion::read(&Document::parse("game", format!("{{{keys}}}"))?, &Limits::default())
}

fn fleet(keys: &str, faults: &[Fault], seed: u64) -> Fleet {
    let Plan { topology, rules, parts } = read(keys).unwrap().plan(seed);
    Lockstep::new(&topology, rules, parts, faults, seed).unwrap()
}

fn run(keys: &str) -> Outcome {
    fleet(keys, &[], 7).run().unwrap().0
}

fn score(keys: &str, faults: &[Fault]) -> f64 {
    let value = |seed| fleet(keys, faults, seed).run().unwrap().0.verdict.value.unwrap();
    (0..3).map(value).sum::<f64>() / 3.0
}

#[test]
fn tree_plays_exactly_as_du_does_on_a_fiftieth_of_the_messages() {
    let [tree, du] = ["tree", "du"].map(|u| run(&format!("utility: {u}, steps: 200")));
    assert_eq!(tree.history, du.history);
    assert_eq!([tree.traffic.messages, du.traffic.messages], [200 * 198, 200 * 9900]);
    assert!(tree.verdict.value.unwrap() > 0.9);
}

#[test]
fn tree_is_exact_for_any_size_and_unequal_capacities() {
    for agents in 1..=17 {
        let capacity: Vec<_> = (0..agents).map(|k| 0.5 + f64::from(k % 3)).collect();
        let keys = |u| format!("utility: {u}, agents: {agents}, capacity: {capacity:?}, steps: 50");
        assert_eq!(run(&keys("tree")).history, run(&keys("du")).history);
    }
}

#[test]
fn hearing_everybody_is_du_and_hearing_nobody_is_the_team_game() {
    let history = |u, b| run(&format!("utility: {u}, communication: {b}, steps: 60")).history;
    for utility in ["ttu", "eeu", "relay"] {
        assert_eq!(history(utility, 1), history("du", 1), "{utility}");
    }
    // These two reach the same difference by another sum, so ties may round either way.
    assert_eq!(history("btu", 1), history("beu", 1));
    assert!((score("utility: btu, communication: 1", &[]) - 0.96).abs() < 0.015);
    for utility in ["btu", "beu"] {
        assert_eq!(history(utility, 0), history("team", 0), "{utility}");
    }
}

#[test]
fn the_traffic_is_what_was_foretold() {
    for utility in Utility::ALL {
        let keys = format!("utility: {}, agents: 30, communication: 0.2, steps: 5", utility.name());
        let (scenario, traffic) = (read(&keys).unwrap(), run(&keys).traffic);
        assert_eq!(traffic.messages, 5 * scenario.messages());
        assert_eq!(traffic.bytes, traffic.messages * scenario.message_bytes());
    }
}

#[test]
fn relay_halves_the_gap_that_the_papers_best_utility_leaves() {
    let gap = |utility| 1.0 - score(&format!("utility: {utility}, communication: 0.05"), &[]);
    assert!(gap("relay") < 0.5 * gap("btu"));
}

#[test]
fn tree_learns_through_an_outage_from_the_last_counts_heard() {
    assert!(score("utility: tree", &[FaultKind::Outage(0.3.into(), Links::PEERS).always()]) > 0.9);
}

#[test]
fn a_utility_that_needs_the_broadcast_learns_only_when_it_comes() {
    assert_eq!(run("utility: btu, steps: 10, broadcast_every: 4").traffic.messages, 2 * 3900);
    assert!((score("utility: team, broadcast_every: 2000", &[]) - 0.552).abs() < 0.01);
    let eeu = |more| run(&format!("utility: eeu, steps: 30, {more}")).history;
    assert_eq!(eeu("broadcast: true, broadcast_every: 7"), eeu("broadcast: false"));
}

#[test]
fn a_checkpoint_restores_all_that_was_learnt_and_no_other_games() {
    let keys = |u: Utility| format!("utility: {}, agents: 12, steps: 40", u.name());
    for utility in Utility::ALL {
        let mut fleet = fleet(&keys(utility), &[], 1);
        while fleet.round().unwrap() {}
        let saved = fleet.policies()[1].save().unwrap();
        let reborn = |keys: &str| {
            let plan = read(keys).unwrap().plan(1);
            Player::new(plan.parts[1].clone(), &plan.topology.seats(1)[1]).unwrap()
        };
        let mut player = reborn(&keys(utility));
        assert_ne!(player.save().unwrap(), saved);
        assert!(player.restore(&saved[..saved.len() - 1]).is_err());
        player.restore(&saved).unwrap();
        assert_eq!(player.save().unwrap(), saved);
        assert!(reborn("actions: 3").restore(&saved).is_err());
    }
}

#[test]
fn a_message_that_lacks_a_variable_is_a_failure_and_no_panic() {
    for utility in ["tree", "relay", "eeu"] {
        let plan =
            read(&format!("utility: {utility}, agents: 3, communication: 1")).unwrap().plan(0);
        let (seat, mut outbox) = (&plan.topology.seats(0)[0], Outbox::default());
        let exchange = &mut Exchange::new(seat, Moment::default(), &[true; 2], &mut outbox);
        let mut player = Player::new(plan.parts[0].clone(), seat).unwrap();
        let feedback = Feedback { action: 0, reward: 0.0, world_utility: None };
        assert!(!matches!(player.feedback(feedback, exchange).unwrap(), Next::Done(())));
        let empty = [Some(Message::Values([].into_iter().collect()))];
        assert!(player.learn(Heard::new(&[(0, 0)], &empty), exchange).is_err());
    }
}

#[test]
fn odd_games_still_have_a_value() {
    for keys in ["agents: 1, steps: 1", "actions: 1, capacity: 0.01", "capacity: 1e300, steps: 3"] {
        assert!((run(keys).verdict.value.unwrap() - 1.0).abs() < 1e-9, "{keys}");
    }
}

#[test]
fn bad_keys_are_refused_by_name() {
    let cases = [
        ("comunication: 0.4", "did you mean `communication`"),
        ("communication: 0.4", "no effect on the default utility"),
        ("utility: eeu, communication: 40", "expected a number from 0 to 1, found 40"),
        ("utility: eue", "did you mean `eeu`"),
        ("utility: team, broadcast: false", "`team` needs the broadcast"),
        ("agents: 0", "expected a whole number from 1 to"),
        ("steps: 2.5", "expected a whole number"),
        ("broadcast_every: 0", "expected a whole number from 1 to"),
        ("epsilon_decay: 1.1", "expected a number from 0 to 1"),
        ("capacity: [1, 0]", "a `capacity` above 0"),
        ("capacity: .inf", "a `capacity` above 0"),
        ("capacity: []", "`capacity` lists 0 numbers"),
        ("capacity: [1, 2], actions: 3", "`capacity` lists 2 numbers, but `actions` is 3"),
        ("utility: du, agents: 10000", "49995000 links"),
        ("utility: relay, agents: 100000, communication: 0", "--memory"),
    ];
    for (keys, cause) in cases {
        let refusal = read(keys).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{keys}: {refusal}");
    }
}
