use sepset_api::{Document, Kind, Limits, Party, Refusal};

use crate::External;

const SCENARIO: &str = "
world: {command: [python, my world.py], image: worlds}
policy: {command: python 'my policy.py', settings: {rate: 1, greedy: true}, variables: {move: 5}}
agents:
  a:
  b: {settings: {rate: 2}, variables: {aim: [left, right]}, image: other}
  c:
  d:
variables: {x: 2, y: [red, green]}
links:
  - {between: [a, b], variables: [x]}
  - {between: [b, c], variables: [x, y]}
  - {between: [c, d], variables: [x]}
";

fn read(changes: &[(&str, &str)]) -> Result<External, Refusal> {
    let mut document = Document::parse("scenario", SCENARIO)?;
    changes.iter().try_for_each(|(key, value)| document.set(key, value))?;
    External::read(&document, &Limits::default())
}

#[test]
fn an_agents_keys_override_the_common_ones() {
    let external = read(&[]).unwrap();
    let [a, b, ..] = &external.parts[..] else { panic!("too few parts") };
    assert_eq!(b.program.command, ["python", "my policy.py"]);
    assert_eq!(a.program.settings, r#"{"rate":1,"greedy":true}"#);
    assert_eq!(b.program.settings, r#"{"rate":2,"greedy":true}"#);
    assert_eq!((a.own.len(), b.own.len()), (1, 2));
    let images = [Party::Coordinator, Party::Agent(0), Party::Agent(1)].map(|p| external.image(p));
    assert_eq!(images, [Some("worlds"), None, Some("other")]);
}

#[test]
fn refuses_what_cannot_run() {
    for (key, value, cause) in [
        ("step", "3", "unknown key `step`"),
        ("steps", "0", "from 1 to"),
        ("episodes", "1000001", "steps in all its episodes"),
        ("agents", "1001", "from 1 to 1000"),
        ("agents", "[a, a]", "`a` is listed twice"),
        ("agents", "[coordinator]", "cannot be called"),
        ("policy", "{}", "a: no `command`"),
        ("world.command", "python 'open", "quote is left open"),
        ("world.command", "[]", "empty"),
        ("world.variables", "{}", "a world has no"),
        ("policy.timeout", "0s", "longer than nothing"),
        ("policy.variables.x", "2", "both a shared variable"),
        ("policy.variables.bid", "real", "must be shared"),
        ("policy.mount", "absent", "`mount` needs a folder"),
        ("world.mount", "Cargo.toml", "`mount` needs a folder"),
        ("load", "/nonexistent", "not a run folder"),
        ("variables.y", "[red, red]", "each listed once"),
        ("variables.z", "2", "`z` is on no link"),
        ("variables", "{x: 1000000, y: 1000000}", "1.000e12 cells"),
        ("links.0", "[a, b, c]", "between two agents"),
        ("links", "every", "or `all`"),
        ("variables.y", "{states: 2, owner: e}", "no agent is called `e`"),
        ("variables.y", "{states: 2, owner: a}", "`y` is on no link of its owner"),
        ("links.0.between", "[a, e]", "no agent is called `e`"),
        ("links.0.variables", "[move]", "`move` is not among"),
        ("links.2.between", "[c, b]", "given twice"),
        ("links.2.between", "[c, c]", "`c` is linked to itself"),
        ("links.1.variables", "[y]", "`x` is on links that do not meet"),
    ] {
        let refusal = read(&[(key, value)]).err().unwrap_or_else(|| panic!("{key}={value} passed"));
        assert!(refusal.cause().contains(cause), "{key}={value}: {refusal}");
    }
}

#[test]
fn links_that_carry_only_real_variables_are_no_part_of_the_hypertree() {
    let link = |a, b, carried| format!("{{between: [{a}, {b}], variables: [{carried}]}}");
    let links = [link("a", "b", "x, y, bid"), link("b", "c", "x"), link("c", "a", "bid")];
    let links = format!("[{}]", links.join(", "));
    let external = read(&[("variables.bid", "real"), ("links", &links)]).unwrap();
    assert!(external.parts.iter().all(|part| part.graph.is_none()));
    assert_eq!(external.rules.link_weights.unwrap()[&2], None);
    assert_eq!(external.memory, 8 * (2 * 2 + 2));

    let all_real = read(&[("variables", "{bid: real}"), ("links", "all")]).unwrap();
    assert!(all_real.rules.link_weights.unwrap().into_values().eq([None; 6]));
}

#[test]
fn a_program_gets_its_command_and_settings_as_they_were_written() {
    let file = "cafe\u{301}.py";
    let external = read(&[("policy.command", file), ("policy.settings.rate", file)]).unwrap();
    let program = &external.parts[0].program;
    assert!(program.command == [file] && program.settings.contains(file));
}
