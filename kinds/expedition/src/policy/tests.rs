//! The closed form, against playing out every way in which the plans can slip.

use proptest::prelude::*;
use sepset_api::{Interface, Link, Moment, Outbox, Topology, Variable};

use super::adjustment::{cohesion, ends};
use super::*;
use crate::model::Move;

/// A corner small enough that edges, revisits and crowds are all common.
#[derive(Clone, Debug)]
struct Case {
    part: Part,
    sites: Vec<Site>,
    agents: Vec<(Cell, Plan)>,
}

fn cases(agents: usize, horizon: u32) -> impl Strategy<Value = Case> {
    let cell = || (0..4, 0..3).prop_map(|(x, y)| Cell::new(x, y));
    let sites = prop::collection::btree_map(cell(), (-1.0..1.0, -1.0..1.0), 1..10);
    let team = prop::collection::vec((cell(), (0..Plan::count(horizon)).prop_map(Plan)), agents);
    (sites, team, 0.0..0.9).prop_map(move |(sites, team, slip)| {
        let field = Field { width: 4, height: 3, base: 0.05, slip };
        let sites = sites.into_iter().map(|(at, (u, b))| Site { at, u, b });
        Case {
            part: Part {
                field,
                horizon,
                radius: 9,
                group: 0..agents,
                role: Role::Grdu,
                memory: None,
            },
            sites: sites.filter(|site| team.iter().all(|&(at, _)| at != site.at)).collect(),
            agents: team,
        }
    })
}

impl Case {
    /// The expected reward above the floor of some of the agents, had the others stayed at home.
    fn enumerated(&self, agents: &[(Cell, Plan)]) -> f64 {
        let Part { field, horizon, .. } = self.part;
        let intended: Vec<Move> = agents.iter().flat_map(|(_, plan)| plan.moves(horizon)).collect();
        let outcome = |joint: Plan| {
            let made: Vec<Move> = joint.moves(intended.len() as u32).collect();
            let chance = |(a, b)| if a == b { 1.0 - field.slip } else { field.slip / 4.0 };
            let mut at: Vec<Cell> = agents.iter().map(|&(at, _)| at).collect();
            let (mut sites, mut reward) = (self.sites.clone(), 0.0);
            for turn in 0..horizon as usize {
                for (at, moves) in at.iter_mut().zip(made.chunks(horizon as usize)) {
                    *at = field.after(*at, moves[turn]);
                }
                for site in sites.extract_if(.., |site| at.contains(&site.at)) {
                    let crowd = at.iter().filter(|&&cell| cell == site.at).count();
                    let excess = |rank| site.pays(rank, crowd, field.base) - field.base;
                    reward += (0..crowd).map(excess).sum::<f64>();
                }
            }
            reward * made.iter().zip(&intended).map(chance).product::<f64>()
        };
        Plan::all(intended.len() as u32).map(outcome).sum()
    }

    fn in_matrix(&self) -> f64 {
        let members = self.agents.iter().map(|&(at, _)| at).enumerate().collect();
        let mut matrix = Matrix::new(&self.part, members);
        self.sites.iter().for_each(|site| matrix.add(&self.part, site));
        let plans = Plan::count(self.part.horizon);
        matrix.cells[self.agents.iter().fold(0, |index, (_, plan)| index * plans + plan.0)]
    }

    /// The sum of the subnets' utilities on a chain, less the adjustments for its links.
    fn in_subnets(&self) -> f64 {
        let count = self.agents.len();
        let plans = 0..=Plan::count(self.part.horizon) as i32 - 1;
        let variable = |agent| Variable::integer(plan_of(agent), "plan", plans.clone());
        let link = |b| Link::between(b - 1, b, Interface::new([b - 1, b].map(variable)));
        let links = (1..count).map(link).collect();
        let topology = Topology { agents: Topology::numbered(count), links };
        let (seats, places) = (topology.seats(0), sepset_api::rooted(count, &topology.ends()));
        let utility = |seat: &Seat| {
            let others = self.agents.iter().map(|&(at, _)| at).enumerate();
            let others = others.filter(|&(other, _)| other != seat.id).collect();
            let observation =
                Observation { at: self.agents[seat.id].0, sites: self.sites.clone(), others };
            let outbox = &mut Outbox::default();
            let exchange = Exchange::new(seat, Moment::default(), &[true; 2], outbox);
            let tables = cdn::Subnet::default().tables(
                &self.part,
                &places[seat.id],
                &observation,
                &Ties::new(0, 0),
                &exchange,
            );
            tables.iter().map(|table| table.at(|v| self.agents[v.0 as usize].1.0)).sum::<f64>()
        };
        let end = |&(at, plan): &(Cell, Plan)| ends(&self.part, at)[plan.0];
        let adjustments = self.agents.windows(2).map(|pair| cohesion(end(&pair[0]), end(&pair[1])));
        seats.iter().map(utility).sum::<f64>() - adjustments.sum::<f64>()
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_matrix_equals_enumeration(
        case in prop_oneof![cases(1, 5), cases(2, 3), cases(3, 2), cases(5, 1)],
    ) {
        prop_assert!((case.in_matrix() - case.enumerated(&case.agents)).abs() < 1e-11);
    }

    #[test]
    fn the_subnets_of_a_pair_add_up_to_its_expected_reward(
        case in prop_oneof![cases(2, 1), cases(2, 2), cases(2, 3)],
    ) {
        prop_assert!((case.in_subnets() - case.enumerated(&case.agents)).abs() < 1e-7);
    }

    #[test]
    fn a_chain_counts_both_pairs_and_its_middle_once(case in cases(3, 2)) {
        let [ab, bc, b] = [0..2, 1..3, 1..2].map(|some| case.enumerated(&case.agents[some]));
        prop_assert!((case.in_subnets() - (ab + bc - b)).abs() < 1e-7);
    }
}
