use sepset_api::{Input, Kinds, Policy, Scenario, Timing, World};
use sepset_sim::lockstep::Lockstep;

use super::*;

const S1: &str = include_str!("../examples/social-convention-s1.yaml");
const S2: &str = include_str!("../examples/social-convention-s2.yaml");
const MIRRORED: &str = include_str!("../examples/social-convention-s2-mirrored.yaml");
const MARSH: &str = include_str!("../examples/expedition-map.yaml");

const PLANNERS: [&str; 6] = ["cdn", "rmm", "convention", "grdu", "grdb", "route"];

fn read(keys: &str) -> Result<Scenario, Refusal> {
    Scenario::parse(
        &format!("{{kind: expedition, {keys}}}"),
        &Kinds::default().with::<super::Expedition>(),
    )
}

fn with_planner(text: &str, planner: &str) -> Scenario {
    let input = Input { set: vec![("planner".into(), planner.into())], ..Input::default() };
    input
        .read_files(
            &sepset_api::Files::parse("example", text).unwrap(),
            &Kinds::default().with::<super::Expedition>(),
        )
        .unwrap()
}

fn run(scenario: &Scenario, seed: u64) -> Outcome {
    scenario.fleet(seed).unwrap().simulate(&Timing::default()).unwrap()
}

fn above_floor(keys: &str) -> f64 {
    let scenario = read(keys).unwrap();
    let gain = |o: Outcome| o.verdict.value.unwrap() - record(&o).unwrap().floor();
    (0..4).map(|seed| gain(run(&scenario, seed))).sum::<f64>() / 4.0
}

/// The reward in hundredths, and the columns in which the agents end.
fn in_a_row(world: &str, planner: &str, seed: u64) -> (i32, Vec<i32>) {
    let outcome = run(&with_planner(world, planner), seed);
    let columns = record(&outcome).unwrap().tracks.iter().map(|track| track[1].x).collect();
    ((100.0 * outcome.verdict.value.unwrap()).round() as i32, columns)
}

#[test]
fn cdn_finds_the_optimum_of_each_social_convention_world() {
    for seed in 0..20 {
        assert_eq!(in_a_row(S1, "cdn", seed).0, 110);
        assert_eq!(in_a_row(S2, "cdn", seed), (115, vec![2, 2, 6]));
        assert_eq!(in_a_row(MIRRORED, "cdn", seed), (115, vec![0, 4, 4]));
    }
}

#[test]
fn every_planner_without_messages_fails_in_s2_or_in_its_mirror() {
    for planner in ["convention", "rmm", "grdu", "grdb"] {
        for seed in 0..20 {
            let [s2, mirrored] = [S2, MIRRORED].map(|world| in_a_row(world, planner, seed));
            assert_eq!(s2.1[1], mirrored.1[1], "a1 cannot tell the two worlds apart");
            assert!(s2.0.min(mirrored.0) < 115, "{planner}");
        }
    }
}

#[test]
fn route_acts_on_what_only_one_member_can_see() {
    for seed in 0..20 {
        assert_eq!(in_a_row(S2, "route", seed), (115, vec![2, 2, 6]));
        assert_eq!(in_a_row(MIRRORED, "route", seed), (115, vec![0, 4, 4]));
    }
}

#[test]
fn a_cdn_link_carries_one_table_up_and_two_plans_down() {
    let traffic = run(&read("steps: 1, terrain: barren").unwrap(), 0).traffic;
    assert_eq!((traffic.messages, traffic.bytes), (8, 4 * (8 * 625 + 4 * 2)));
}

#[test]
fn planning_pays_and_looking_further_pays_more() {
    let [grdu, grdb, cdn, route] =
        ["grdu", "grdb", "cdn", "route"].map(|planner| above_floor(&format!("planner: {planner}")));
    assert!(grdu < grdb && grdb < cdn && 1.5 * cdn < route, "{grdu} {grdb} {cdn} {route}");
    assert!(above_floor("planner: route, faults: [{outage: 0.3}]") > 1.5 * cdn);
}

#[test]
fn route_spreads_out_where_working_alone_pays() {
    let [route, grdu] =
        ["route", "grdu"].map(|p| above_floor(&format!("planner: {p}, rewards: mixed")));
    assert!(route > 1.4 * grdu, "{route} {grdu}");
}

#[test]
fn a_crew_carries_on_without_a_member_that_is_gone_for_good() {
    let whole = above_floor("planner: route, groups: 1");
    let short = above_floor(
        "planner: route, groups: 1, faults: [{cut: [coordinator, a1], at: 0, for: 20 steps}]",
    );
    assert!(short > 0.4 * whole, "{short} of {whole}");
}

#[test]
fn route_crosses_a_marsh_by_its_ford() {
    let scenario = with_planner(&MARSH.replace("slip: 0.05", "slip: 0"), "route");
    let record = record(&run(&scenario, 0)).unwrap();
    assert!(record.tracks.iter().flatten().all(|cell| cell.x != 6 || cell.y == 5));
    assert!(record.meetings.len() >= 5, "{:?}", record.meetings);
}

#[test]
fn actors_play_as_lockstep_does_in_teams_of_every_shape() {
    let shapes = [
        "groups: 3, group_size: 1",
        "groups: 1, group_size: 2, horizon: 3",
        "groups: 1, group_size: 5, horizon: 1, links: [[0, 1], [0, 2], [0, 3], [0, 4]]",
        "radius: 2, rewards: mixed, broadcast: true, faults: [{outage: 0.3}]",
    ];
    for (planner, shape) in PLANNERS.iter().flat_map(|p| shapes.map(|shape| (p, shape))) {
        let scenario = read(&format!("planner: {planner}, steps: 6, {shape}")).unwrap();
        let timed = scenario.fleet(3).unwrap().observe(&Timing::default(), &mut ()).unwrap();
        assert_eq!(timed.verdict, run(&scenario, 3).verdict, "{planner}, {shape}");
    }
}

#[test]
fn what_a_planner_remembers_survives_a_restart() {
    for planner in ["rmm", "route"] {
        let scenario = read(&format!("planner: {planner}")).unwrap();
        let Plan { topology, rules, parts } = scenario.as_kind::<Expedition>().unwrap().plan(0);
        let mut reborn = Explorer::new(parts[0].clone(), &topology.seats(0)[0]).unwrap();
        let mut fleet: Lockstep<<Expedition as Kind>::World, Explorer> =
            Lockstep::new(&topology, rules, parts, &[], 0).unwrap();
        (0..5).for_each(|_| assert!(fleet.round().unwrap()));
        let saved = fleet.policies()[0].save();
        assert_ne!(reborn.save(), saved);
        reborn.restore(saved.as_ref().unwrap()).unwrap();
        assert_eq!(reborn.save(), saved);
        assert!(reborn.restore(&[9]).is_err());
    }
}

#[test]
fn route_links_carry_only_the_moves_of_the_crews_that_they_serve() {
    let sepsets = |keys: &str| -> Vec<([usize; 2], Vec<u32>)> {
        let fleet = read(&format!("planner: route, groups: 1, {keys}")).unwrap().fleet(0).unwrap();
        let ids = |says: &sepset_api::Interface| says.scope().iter().map(|v| v.0).collect();
        fleet.topology().links.iter().map(|l| (l.ends, ids(l.says[0].as_ref().unwrap()))).collect()
    };
    assert_eq!(sepsets("group_size: 4"), [([0, 1], vec![0, 1]), ([2, 3], vec![2, 3])]);
    let star = sepsets("group_size: 4, links: [[a0, a1], [a0, a2], [a0, a3]]");
    assert_eq!(star, [([0, 1], vec![0, 1]), ([0, 2], vec![2, 3]), ([0, 3], vec![2, 3])]);
}

#[test]
fn a_map_may_be_a_file_beside_the_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let map = "{slip: 0, starts: [[0, 0]], cells: [{at: [1, 0], b: 2}]}";
    std::fs::write(folder.path().join("ground.yaml"), map).unwrap();
    let name = folder.path().join("scenario.yaml").display().to_string();
    let text = "{terrain: map, map: ground.yaml, groups: 1, group_size: 2, horizon: 1, steps: 1}";
    let kind = Expedition::read(&Document::parse(name, text).unwrap(), &Limits::default());
    let Plan { topology, rules, parts } = kind.unwrap().plan(0);
    let fleet: Lockstep<<Expedition as Kind>::World, Explorer> =
        Lockstep::new(&topology, rules, parts, &[], 0).unwrap();
    assert_eq!(fleet.run().unwrap().0.verdict.value, Some(4.0));
}

#[test]
fn the_picture_has_a_track_for_each_agent_and_a_mark_for_each_meeting() {
    let scenario = read("planner: route").unwrap();
    let outcome = run(&scenario, 0);
    let svg = scenario.picture(&outcome).unwrap();
    let mut reader = quick_xml::Reader::from_str(&svg);
    while reader.read_event().expect("it is well formed") != quick_xml::events::Event::Eof {}
    assert_eq!(svg.matches("<polyline").count(), 6);
    assert_eq!(svg.matches(" at action ").count(), record(&outcome).unwrap().meetings.len());
}

#[test]
fn the_memory_is_near_what_two_copies_of_the_observations_take() {
    for keys in [
        "groups: 8, radius: 1000",
        "groups: 8, radius: 1000, terrain: barren",
        "groups: 8, radius: 1000, terrain: path",
        "groups: 8, radius: 20",
        "groups: 1, group_size: 200, map: {starts: [[0, 0]], cells: [{at: [1, 1]}]}",
    ] {
        let scenario = read(&format!("planner: grdu, {keys}")).unwrap();
        let rules = &scenario.as_kind::<Expedition>().unwrap().rules;
        let world = <Expedition as Kind>::World::new(rules.clone(), 0).unwrap();
        let seen = (0..rules.agents()).map(|agent| world.observe(agent));
        let bytes: usize = seen.map(|o| size_of_val(&*o.sites) + size_of_val(&*o.others)).sum();
        let ratio = scenario.memory() as f64 / (2 * bytes) as f64;
        assert!((0.9..2.0).contains(&ratio), "{keys}: {ratio}");
    }
}

#[test]
fn bad_scenarios_are_refused_by_name() {
    let map = |keys: &str| format!("groups: 1, map: {{width: 4, {keys}}}");
    let cases = [
        ("horizon: 6".into(), "the interface of a0 and a1 at horizon 6 (5^12 cells) is too large"),
        ("planner: rmm, group_size: 6".into(), "the payoff matrix of `rmm` for a group of 6"),
        ("planner: convention, group_size: 1000".into(), "needs more than"),
        ("planner: grdu, groups: 2000, radius: 1000".into(), "6000 agents see too much"),
        ("horizon: 0".into(), "`horizon`: expected a whole number from 1 to 8"),
        ("groups: 10000, group_size: 1000".into(), "more than 100000 agents"),
        ("planer: cdn".into(), "did you mean `planner`"),
        ("links: [[a0, a1]]".into(), "no links lead from a0 to a2"),
        ("links: [[a0, a1], [a1, a2], [a2, a1]]".into(), "given twice"),
        ("links: [[a0, a1], [a1, a3]]".into(), "`a3` is not a member"),
        ("terrain: map".into(), "the key `map` is missing"),
        ("terrain: path, map: ground.yaml".into(), "but `map` gives one"),
        ("map: nowhere.yaml".into(), "nowhere.yaml: cannot be read"),
        (map("starts: [], cells: []"), "`starts` lists 0"),
        (map("starts: [[4, 0]], cells: []"), "[4, 0] is off the map"),
        (map("slip: 2, starts: [[0, 0]], cells: []"), "`slip`: expected a number from 0 to 1"),
        (map("starts: [[0, 0]], cells: [{at: [1, 1]}, {at: [1, 1]}]"), "listed twice"),
    ];
    for (keys, expected) in cases {
        let refusal = read(&keys).expect_err(expected).to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
