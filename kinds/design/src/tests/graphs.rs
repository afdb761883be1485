//! Given links with cycles.

use sepset_api::Stream;
use sepset_api::graph::has_cycle;

use super::*;

/// A network with any sharing, on a random connected graph.
fn network(seed: u64) -> Network {
    let (network, mut random) = (oracle::dense(seed), Stream::new(seed).named("graph"));
    let mut links = vec![];
    for b in 1..network.subnets.len() {
        let parent = random.below(b);
        links.extend((0..b).filter(|&a| a == parent || random.chance(0.3)).map(|a| [a, b]));
    }
    Network { links: Some(links), ..network }
}

#[test]
fn any_spanning_tree_of_the_links_gives_the_optimum() {
    let mut graphs = 0;
    for seed in 0..400 {
        let (network, mut random) = (network(seed), Stream::new(seed).named("weights"));
        if !has_cycle(network.subnets.len(), network.links.as_ref().unwrap()) {
            continue;
        }
        graphs += 1;
        let mut design = Design::new(network.clone(), &Limits::default()).unwrap();
        let weights = Arc::make_mut(&mut design.rules).link_weights.as_mut().unwrap();
        weights.fill_with(|| random.below(100) as u32);
        assert_answers(&network, &run(&design), seed);
    }
    assert!(graphs > 100);
}

const TRIANGLE_WITH_A_TAIL: &str = "
agents:
  a: {design: {x: [0, 1], y: [0, 1]}}
  b: {design: {x: [0, 1]}}
  c: {design: {y: [0, 1], z: [0, 1], own: [0, 1]}}
  d: {design: {z: [0, 1]}}
links: [[a, b], [b, c], [c, a], [c, d]]
";

#[test]
fn a_link_may_carry_only_what_some_spanning_tree_would_send_over_it() {
    let design = read(TRIANGLE_WITH_A_TAIL, &Limits::default()).unwrap();
    let carried = design.topology.links.iter().map(|link| {
        let variables = link.says[0].as_ref().unwrap().variables().iter();
        variables.map(|variable| &*variable.name).collect::<String>()
    });
    assert_eq!(carried.collect::<Vec<_>>(), ["xy", "xy", "xy", "z"]);
}

#[test]
fn holders_that_no_links_join_are_refused() {
    let apart = TRIANGLE_WITH_A_TAIL.replace(", [c, d]", "");
    let refusal = read(&apart, &Limits::default()).err().unwrap().to_string();
    assert!(refusal.contains("`z` is held by `c`, `d`, but no links join them"), "{refusal}");
}

#[test]
fn a_tree_that_is_too_wide_for_the_memory_claims_nothing() {
    let network = (0..).map(network).find(|network| network.subnets.len() == 6).unwrap();
    let links = (0..6).flat_map(|b| (0..b).map(move |a| [a, b])).collect();
    let network = Network { links: Some(links), ..network };
    let mut design = Design::new(network, &Limits::default()).unwrap();
    design.parts.iter_mut().for_each(|part| Arc::make_mut(part).graph_memory = Some(8));
    let verdict = run(&design).verdict;
    assert_eq!(verdict.status, Status::Incomplete);
    assert!(verdict.detail["reason"].as_str().unwrap().contains("--memory"));
}
