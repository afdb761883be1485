use std::sync::Arc;

use super::*;
use crate::model::{Map, Rewards, Terrain};

fn rules(terrain: Terrain, groups: usize, group_size: usize) -> Rules {
    Rules {
        terrain,
        rewards: Rewards::Cooperative,
        groups,
        group_size,
        radius: 10,
        steps: 20,
        horizon: 1,
        replans: false,
        broadcast: false,
        spare_links: 0,
    }
}

/// A row of cells without slips, of which those at `high` pay 3 to one and 4 to each of two.
fn row(high: &[i32], starts: &[i32]) -> ExpeditionWorld {
    let map = Map {
        field: Field { width: 30, height: 1, base: 1.0, slip: 0.0 },
        sites: high.iter().map(|&x| Site { at: Cell::new(x, 0), u: 3.0, b: 4.0 }).collect(),
        starts: starts.iter().map(|&x| Cell::new(x, 0)).collect(),
    };
    ExpeditionWorld::new(rules(Terrain::Map(Arc::new(map)), 1, starts.len()), 0).unwrap()
}

fn play(world: &mut ExpeditionWorld, moves: &[Move]) -> Vec<f64> {
    let plans: Vec<_> = moves.iter().map(|&step| Some(Plan(step as usize))).collect();
    let mut rewards = vec![0.0; plans.len()];
    world.act(&plans, &mut rewards).unwrap();
    rewards
}

fn record(world: &ExpeditionWorld) -> Record {
    serde_json::from_value(world.verdict(&[], true).detail[Record::KEY].clone()).unwrap()
}

#[test]
fn a_site_pays_two_of_a_crowd_or_one_alone_and_only_once() {
    let mut world = row(&[1, 6], &[0, 0, 2, 5]);
    let moves = [Move::East, Move::East, Move::West, Move::East];
    assert_eq!(play(&mut world, &moves), [4.0, 4.0, 1.0, 3.0]);
    assert_eq!(play(&mut world, &[Move::Halt; 4]), [1.0; 4]);
    let meetings = record(&world).meetings;
    assert_eq!((meetings.len(), &meetings[0].agents[..]), (1, &[0, 1, 2][..]));
}

#[test]
fn start_cells_are_ordinary_and_swapping_places_is_not_meeting() {
    let mut world = row(&[0, 1], &[0, 1]);
    assert_eq!(play(&mut world, &[Move::East, Move::West]), [1.0, 1.0]);
    assert_eq!(world.positions, [Cell::new(1, 0), Cell::new(0, 0)]);
}

#[test]
fn a_link_works_up_to_the_radius() {
    assert_eq!(row(&[], &[0, 10, 21]).blocked(&[[0, 1], [1, 2]]), [1]);
}

#[test]
fn a_plan_that_is_too_long_is_a_failure() {
    assert!(row(&[], &[0]).act(&[Some(Plan(5))], &mut [0.0]).is_err());
}

#[test]
fn an_agent_perceives_exactly_what_is_within_its_radius() {
    for radius in [0, 1, 10, 25, 500] {
        let world =
            ExpeditionWorld::new(Rules { radius, ..rules(Terrain::Dense, 5, 2) }, 1).unwrap();
        for (agent, &at) in world.positions.iter().enumerate() {
            let near = |cell: Cell| cell.distance(at) <= radius;
            let sites = world.sites.iter().map(|&(site, _)| site).filter(|s| near(s.at)).collect();
            let others = world.positions.iter().copied().enumerate();
            let others = others.filter(|&(other, cell)| other != agent && near(cell)).collect();
            assert_eq!(world.observe(agent), Observation { at, sites, others });
        }
    }
}

#[test]
fn one_move_in_ten_slips_and_evenly() {
    let world = ExpeditionWorld::new(rules(Terrain::Dense, 1, 1), 0).unwrap();
    let mut outcomes = [0; 5];
    (0..40_000).for_each(|agent| outcomes[world.slipped(agent, Move::Halt) as usize] += 1);
    assert!(outcomes[..4].iter().all(|n| (900..1100).contains(n)), "{outcomes:?}");
}

#[test]
fn terrains_are_as_the_paper_describes_them() {
    for seed in 0..10 {
        let cells = |terrain| -> Vec<Cell> {
            terrain::map(&rules(terrain, 2, 3), seed).sites.iter().map(|site| site.at).collect()
        };
        let (barren, dense, path) =
            (cells(Terrain::Barren), cells(Terrain::Dense), cells(Terrain::Path));
        let same_cluster_or_far = |a: &Cell, b: &Cell| !(9..20).contains(&a.distance(*b));
        assert!(barren.iter().all(|a| barren.iter().all(|b| same_cluster_or_far(a, b))));
        for corner in (0..70).map(|i| Cell::new(i, i * 37 % 70)) {
            let square = |c: &Cell| [c.x - corner.x, c.y - corner.y].map(|d| (0..10).contains(&d));
            assert!(dense.iter().any(|cell| square(cell) == [true; 2]));
        }
        assert!(path.len() >= 40 && path.windows(2).all(|pair| pair[0].distance(pair[1]) == 2));
    }
}

#[test]
fn the_record_of_a_long_run_on_a_large_map_is_bounded() {
    let mut world = ExpeditionWorld::new(rules(Terrain::Dense, 100, 3), 0).unwrap();
    (0..200).for_each(|_| drop(play(&mut world, &[Move::South; 300])));
    let record = record(&world);
    assert_eq!((record.actions, record.tracks[0].len()), (200, 81));
    assert!(record.sites.len() < 12_000 && record.sites_omitted > 50_000);
}
