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
      if p is True and not day:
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
  held: {type: intention, function: x + 5, partial: {x: 1}, agent: auditor}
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
            ("2 * x", "2 / x", 7, "when x = 0: division by zero"),
            ("2 * x", "10 ** 18 + 50 * x", 7, "precision"),
            ("default: 7", "default: 9007199254740993", 22, "precision"),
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

/// The states of a variable with these values, and the cells of one constraint over it.
fn over(values: &str, constraint: &str) -> (Vec<String>, Vec<f64>) {
    let network = read(&format!(
        "objective: min\ndomains: {{d: {{values: {values}}}}}\nvariables: {{x: {{domain: d}}}}\n\
         constraints: {{c: {{{constraint}}}}}"
    ));
    let domain = &network.variables[0].domain;
    (domain.range().map(|state| domain.label(state)).collect(), cells(&network, "c").to_vec())
}

#[test]
fn a_value_means_what_it_does_to_pyyaml_and_keeps_its_spelling() {
    let expected = "[None, 540, 8, '08', '09:00', '1', True, 'y', 1000, 31, 1e9, 90.5].index(x)";
    let values = "[null, 9:00, 010, 08, 09:00, '1', on, y, 1_000, 0x1F, 1e9, 1:30.5, 8]";
    let (states, cells) = over(values, &format!("type: intention, function: \"{expected}\""));
    assert_eq!(cells, (0..12).map(f64::from).collect::<Vec<_>>());
    assert_eq!(states[..3], ["null", "9:00", "010"]);
    let function = "type: intention, function: \"len(str(x)) + 10 * (x == 'on')\"";
    assert_eq!(over("[on, off, 'yes']", function).1, [4.0, 5.0, 3.0]);
}

#[test]
fn a_tuple_names_a_value_as_python_writes_it_or_as_it_was_typed() {
    let table = "type: extensional, variables: x, values: {010: 'True | 540', 1:00: None, 2: 010}";
    assert_eq!(over("[on, 9:00, ~, 10, 8]", table).1, [8.0, 8.0, 60.0, 0.0, 2.0]);
}

#[test]
fn a_variable_belongs_to_the_agent_that_must_host_it_or_is_cheapest() {
    for (placement, expected) in [
        ("hosting_costs: {a1: {computations: {x: 0, r: 0, p: 0}}}", ["a1", "panel", "a1"]),
        (
            "hosting_costs: {default: 9, a1: {computations: {x: 3}}, a2: {default: 5}}",
            ["a1", "panel", "a2"],
        ),
        (
            "hosting_costs: {a1: {computations: {x: 0, r: 5}}, a2: {computations: {x: 0}}}",
            ["x", "panel", "r"],
        ),
        ("distribution_hints: {must_host: {a3: [x, glare]}}", ["a3", "panel", "r"]),
    ] {
        let network = read(&format!("{PROBLEM}{placement}"));
        let owners = network.owners.iter().flatten().map(|&owner| agents(&network)[owner]);
        assert_eq!(owners.collect::<Vec<_>>(), expected, "{placement}");
    }
}
