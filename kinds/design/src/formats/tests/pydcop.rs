use super::*;

pub const PROBLEM: &str = "\
objective: min
domains:
  level: {values: [-1 .. 1], type: anything}
  power: {values: [on, off]}
  room: {values: [hall, back room]}
variables:
  x: {domain: level, cost_function: 2 * x, noise_level: 0.2, initial_value: 0}
  p: {domain: power, agent: panel, stray: key}
  r: {domain: room}
external_variables:
  day: {domain: power, initial_value: False}
constraints:
  glare:
    type: intention
    function: |
      if p == 'on' and not day:
          return 1e9 * x
      return float('inf') if x > 0 else 10 * p
  wiring:
    type: extensional
    variables: [x, r]
    default: 7
    values:
      1: -1 hall | 0 'back room'
      1: 1.0 hall
      .inf: 0 hall
  rent: {type: extensional, variables: r, values: {3: back room}}
  dusk: {type: extensional, variables: [day, p], values: {4: off on, 5: on off}}
  held: {type: intention, function: x + k, partial: {k: 5}, agent: auditor}
agents: [a1, a2, a3, a4, a5]
routes: {default: 1}
";

#[test]
fn constraints_become_tables() {
    let network = read(PROBLEM);
    assert_eq!(cells(&network, "cost of x"), [-2.0, 0.0, 2.0]);
    assert_eq!(cells(&network, "glare"), [-1e9, 0.0, 1e9, 0.0, 0.0, ILLEGAL]);
    assert_eq!(cells(&network, "wiring"), [1.0, 7.0, ILLEGAL, 1.0, 1.0, 7.0]);
    assert_eq!(cells(&network, "rent"), [0.0, 3.0]);
    assert_eq!(cells(&network, "dusk"), [4.0, 0.0]);
    assert_eq!(cells(&network, "held"), [4.0, 5.0, 6.0]);
}

#[test]
fn a_variable_without_an_owner_gets_an_agent_and_idle_agents_get_no_process() {
    let network = read(PROBLEM);
    assert_eq!(agents(&network), ["panel", "x", "r", "auditor"]);
    assert_eq!((host(&network, "dusk"), host(&network, "held")), ("panel", "auditor"));
    assert_eq!(agents(&read(&PROBLEM.replace("panel", "x"))), ["x", "x_", "r", "auditor"]);
}

#[test]
fn agents_may_list_their_variables_and_a_distribution_file_overrides_them() {
    let listed = PROBLEM.replace("[a1, a2, a3, a4, a5]", "{a1: {variables: [x, r]}, a2: }");
    assert_eq!(agents(&read(&listed)), ["a1", "panel", "auditor"]);
    let owners = "cost: 0\ndistribution: {b1: [x, p, held], b2: [r, glare], idle: []}";
    let network = read_files(1, &[("all", &listed), ("owners.yaml", owners)]).unwrap();
    assert_eq!((agents(&network), host(&network, "glare")), (vec!["b1", "b2"], "b2"));
    for (owners, words) in [("{a: [x], b: [x]}", "both `a` and `b`"), ("{a: [z]}", "called `z`")] {
        let files = [("all", PROBLEM), ("owners.yaml", &format!("distribution: {owners}"))];
        assert!(read_files(1, &files).unwrap_err().cause().contains(words));
    }
}

#[test]
fn a_problem_may_be_split_over_files() {
    let (first, second) = PROBLEM.split_once("  rent:").unwrap();
    let second = format!("constraints:\n  rent:{second}");
    assert_eq!(read_files(2, &[("a", first), ("b", &second)]), Ok(read(PROBLEM)));
    let twice = read_files(2, &[("a", PROBLEM), ("b", &second)]).unwrap_err();
    assert!(twice.cause().contains("`rent` is in an earlier file"));
}

#[test]
fn nothing_is_skipped() {
    assert_refusals(
        PROBLEM,
        &[
            ("routes:", "contraints:", 31, "did you mean `constraints`"),
            ("objective: min", "objective: least", 1, "`max`, `min`"),
            ("objective: min", "objective: max", 19, "only negative infinity"),
            ("[-1 .. 1]", "[1 .. -1]", 3, "not a range"),
            ("[-1 .. 1]", "[0..99999999999]", 3, "pass the limit"),
            ("cost_function", "cost_fuction", 7, "expected `cost_function`"),
            ("{domain: room}", "{domain: rooms}", 9, "did you mean `room`"),
            ("2 * x", "2 / x", 7, "division by zero, when x = 0"),
            ("1e9 * x", "1e9 * z", 17, "constraint `glare`: no variable is called `z`"),
            ("      return float", "      while x: pass\n      return float", 18, "loops"),
            ("    function: |", "    source: ./rules.py\n    function: |", 15, "`source`"),
            ("type: intention", "type: intentional", 14, "did you mean `intention`"),
            ("    default", "    defualt", 22, "expected `default`"),
            ("1.0 hall", "2 hall", 25, "`x` has no state `2`"),
            ("1.0 hall", "1 hall hall", 25, "expected 2 values"),
            ("  rent:", "  glare:", 27, "duplicate key `glare`"),
        ],
    );
}
