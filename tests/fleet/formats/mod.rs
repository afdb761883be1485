//! Random problems, written in each format, against brute force.

mod problem;
mod writers;

use problem::Problem;
use sepset::Registry;
use sepset_link::actor::Timing;
use sepset_scenario::{Input, Limits};
use serde_json::Value;

use crate::support::Sandbox;

/// Writes a problem's files, and returns the name of the main one.
type Writer = fn(&Problem, &Sandbox) -> &'static str;

fn solve(input: &Input) -> Value {
    let fleet = input.read(&Registry::built_in()).unwrap().fleet(0).unwrap();
    serde_json::to_value(fleet.simulate(&Timing::default()).unwrap()).unwrap()
}

/// The true value of a result's assignment, which must be legal and be what the result claims.
fn audit(problem: &Problem, result: &Value) -> f64 {
    let state = |variable| result["assignment"][format!("x{variable}")].as_str().unwrap().parse();
    let assignment: Vec<usize> = (0..problem.sizes.len()).map(|v| state(v).unwrap()).collect();
    let value = problem.value(&assignment).expect("the assignment is legal");
    assert_eq!(result["value"], value, "{result}");
    value
}

fn reaches_the_optimum(write: Writer) {
    let sandbox = Sandbox::new();
    let (mut infeasible, mut searched) = (0, 0);
    for seed in 0..150 {
        println!("seed {seed}");
        let problem = Problem::random(seed);
        let optimum = problem.optimum();
        infeasible += usize::from(optimum.is_none());
        let original =
            Input { files: vec![sandbox.path(write(&problem, &sandbox))], ..Input::default() };
        sandbox.write("converted.yaml", &sepset_design::convert(&original).unwrap());
        let converted = Input { files: vec![sandbox.path("converted.yaml")], ..Input::default() };
        for result in [solve(&original), solve(&converted)] {
            assert_eq!(result["status"], if optimum.is_some() { "optimal" } else { "infeasible" });
            assert_eq!(optimum.map(|_| audit(&problem, &result)), optimum);
        }

        // No table may be larger than the problem's own, so most that are joined must be split.
        let largest = problem.constraints.iter().map(|c| c.tuples.len() as u64).fold(3, u64::max);
        let limits = Limits { approximate: true, max_cells: Some(largest), ..Limits::default() };
        let result = solve(&Input { limits, ..original });
        searched += usize::from(result.get("progress").is_some());
        match result["status"].as_str().unwrap() {
            "optimal" => assert_eq!(Some(audit(&problem, &result)), optimum),
            "infeasible" => assert_eq!(optimum, None),
            "bounded" => {
                let ends =
                    [audit(&problem, &result), optimum.unwrap(), result["bound"].as_f64().unwrap()];
                let [value, optimum, bound] = ends.map(|end| problem.sign() * end);
                assert!(value <= optimum && optimum <= bound + 1e-9, "{result}");
            }
            other => assert_eq!(other, "incomplete"),
        }
    }
    assert!(
        (5..75).contains(&infeasible) && searched > 0,
        "{infeasible} infeasible, {searched} searched"
    );
}

#[test]
fn a_total_is_held_to_the_maximal_cost_also_once_converted() {
    let sandbox = Sandbox::new();
    // Each variable costs at least 3, so no single tuple is forbidden.
    let problem = "<instance><domains><domain name='d'>0 1</domain></domains><variables>\
        <variable name='x' domain='d'/><variable name='y' domain='d'/></variables><relations>\
        <relation name='r' semantics='soft'>3: 0 | 4: 1</relation></relations>\
        <constraints maximalCost='TOP'><constraint scope='x' reference='r'/>\
        <constraint scope='y' reference='r'/></constraints></instance>";
    for (top, status) in [("7", "optimal"), ("6", "infeasible")] {
        sandbox.write("problem.xml", &problem.replace("TOP", top));
        let read = |name| Input { files: vec![sandbox.path(name)], ..Input::default() };
        sandbox.write("converted.yaml", &sepset_design::convert(&read("problem.xml")).unwrap());
        for name in ["problem.xml", "converted.yaml"] {
            assert_eq!(solve(&read(name))["status"], status, "{name} under {top}");
        }
    }
    let said = sandbox.sepset("run converted.yaml --no-record").stdout;
    assert!(said.contains("none does better than the cutoff of 6"), "{said}");
}

#[test]
fn native_scenarios_reach_the_optimum() {
    reaches_the_optimum(writers::native);
}

#[test]
fn bifxml_subnets_reach_the_optimum() {
    reaches_the_optimum(writers::bifxml);
}

#[test]
fn pydcop_problems_reach_the_optimum() {
    reaches_the_optimum(writers::pydcop);
}

#[test]
fn xcsp_problems_reach_the_optimum() {
    reaches_the_optimum(writers::xcsp);
}

#[test]
fn the_imported_examples_run_as_they_are_and_when_converted() {
    for (example, optimum) in [("pydcop-channels.yaml", 2.0), ("xcsp-docks.xml", 4.0)] {
        let sandbox = Sandbox::new();
        sandbox.example(example);
        let convert =
            format!("convert {example} --out native.yaml --set faults=[{{\"loss\":0.1}}]");
        sandbox.sepset(&convert).exits(0);
        assert!(sandbox.read("native.yaml").contains("loss"));
        assert!(sandbox.sepset(&convert).exits(2).stderr.contains("exists already"));
        for file in [example, "native.yaml"] {
            let result =
                sandbox.sepset(&format!("run {file} --on sim --no-record --json")).exits(0);
            assert_eq!(result.json()["value"], optimum);
        }
    }
}

#[test]
fn a_distribution_is_refused_for_a_native_scenario() {
    let sandbox = Sandbox::new();
    sandbox.example("ebike.yaml");
    sandbox.write("owners.yaml", "distribution: {}");
    assert!(sandbox.sepset("check ebike.yaml -d owners.yaml").exits(2).stderr.contains("imported"));
}

#[test]
fn convert_refuses_the_faults_that_a_run_would() {
    let sandbox = Sandbox::new();
    let convert = |faults: &str| {
        let agents = "agents: {'1.50': {design: {x: [0]}}}";
        sandbox.write("s.yaml", &format!("kind: design\n{agents}\nfaults: {faults}"));
        sandbox.sepset("convert s.yaml")
    };
    for (faults, cause) in [
        ("{loss: 0.1}", "expected a list"),
        ("[{los: 0.1}]", "unknown key `los`"),
        ("[{loss: 7}]", "from 0 to 1"),
        ("[{kill: nobody}]", "no agent `nobody`"),
    ] {
        let error = convert(faults).exits(2).stderr;
        assert!(error.contains("s.yaml:3:") && error.contains(cause), "{error}");
    }
    sandbox.write("out.yaml", &convert("[{pause: 1.50, for: 1s}, {loss: 0.1}]").exits(0).stdout);
    sandbox.sepset("check out.yaml").exits(0);
}
