use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    states: Vec<String>,
    steps: u32,
    chance: f64,
    broadcast: bool,
    planner: Option<Planner>,
    link: Option<[String; 2]>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Planner {
    Cdn,
    Greedy,
}

fn read<T: for<'a> Deserialize<'a>>(text: &str) -> Result<T, Refusal> {
    Document::parse("test.yaml", text)?.root().read()
}

fn refusal(text: &str) -> String {
    read::<Settings>(text).unwrap_err().to_string()
}

#[test]
fn the_target_type_decides_what_a_scalar_means() {
    let text = "\u{feff}# é\r\nstates: [on, no, 1, 1.50, null]\r\nsteps: '1e3'\r\n\
                chance: \"0.5\"\r\nbroadcast: on\r\nplanner: cdn\r\nlink:\r\n";
    let expected = Settings {
        states: ["on", "no", "1", "1.50", "null"].map(String::from).into(),
        steps: 1000,
        chance: 0.5,
        broadcast: true,
        planner: Some(Planner::Cdn),
        link: None,
    };
    assert_eq!(read(text), Ok(expected));
}

#[test]
fn untyped_values_keep_numbers_as_numbers() {
    let value = read("[1, -2, 0.5, '3', on, true, ~, !!str 4, inf]");
    assert_eq!(value, Ok(json!([1, -2, 0.5, "3", "on", true, null, "4", "inf"])));
}

#[test]
fn a_refusal_shows_the_place_the_cause_and_the_nearest_key() {
    let expected = "test.yaml:2:1: unknown key `stpes`
  2 | stpes: 3
    | ^
  hint: did you mean `steps`? Expected one of `states`, `steps`, `chance`, `broadcast`, `planner`, `link`";
    assert_eq!(refusal("chance: 1\nstpes: 3"), expected);
}

#[test]
fn refusals_point_at_the_value_at_fault() {
    for (text, expected) in [
        ("planner: astar", "1:10: `planner`: unknown value `astar`"),
        ("\nsteps: -1", "2:8: `steps`: expected a whole number from 0"),
        ("chance: .inf", "1:9: `chance`: expected a finite number"),
        ("link: [a, b, c]", "1:7: expected a list of 2"),
        ("steps: 1\nsteps: 2", "2:1: duplicate key `steps`"),
        ("{\"states\": [\"é\", []]}", "1:18: expected a name"),
        ("steps: 1\n---\nsteps: 2", "3:1: the file holds a second"),
        ("states: &a [*a]", "1:13: an alias stands inside"),
        ("states: [é, []] # é", "1:13: expected a name"),
        ("steps:\u{a0}1\nchance: 1", "line 1 has a no-break space"),
        ("states: [a", "not valid YAML"),
    ] {
        assert!(refusal(text).contains(expected), "{}", refusal(text));
    }
}

#[test]
fn a_long_line_is_shown_around_the_fault_only() {
    let names = "\"a\", ".repeat(10_000);
    let message = refusal(&format!("{{\"states\": [{names} [], {names} \"a\"]}}"));
    let lines: Vec<Vec<char>> = message.lines().map(|line| line.chars().collect()).collect();
    assert!(message.len() < 300);
    assert_eq!(lines[1][lines[2].len() - 1], '[');
}

#[test]
fn json_may_hold_tabs_and_surrogate_pairs() {
    let value = read("{\n\t\"a\":\t[\"\\ud83d\\ude00\", \"\\\"\", 1e-3, null]\n}");
    assert_eq!(value, Ok(json!({"a": ["😀", "\"", 0.001, null]})));
}

#[test]
fn lines_inside_brackets_may_have_any_indentation() {
    let value = read("a:\n  b: [1,\n  2]\nc: [\n  3,\n]\nd:\n---\n");
    assert_eq!(value, Ok(json!({"a": {"b": [1, 2]}, "c": [3], "d": null})));
}

#[test]
fn own_keys_win_over_merged_ones() {
    let value: Value = read("a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a, {x: 4, z: 5}]}").unwrap();
    assert_eq!(value["b"], json!({"y": 3, "x": 1, "z": 5}));
}

#[test]
fn nesting_and_aliases_have_limits() {
    let chain = |width: usize, length: usize| -> String {
        let link = |n| format!("k{}: &k{0} [{}]\n", n + 1, format!("*k{n}, ").repeat(width));
        "k0: &k0 x\n".to_owned() + &(0..length).map(link).collect::<String>()
    };
    assert!(refusal(&chain(9, 12)).contains("aliases expand past the limit"));
    for deep in [chain(1, 100), "[".repeat(100_000), "- ".repeat(100_000)] {
        assert!(refusal(&deep).contains("deeper than the limit"));
    }
}

#[test]
fn set_replaces_or_adds_along_a_dotted_path() {
    let mut document = Document::parse("test.yaml", "a: &a {b: [1, 2]}\nc: *a\nd: 0").unwrap();
    document.set("a.b.1", "[x]").unwrap();
    document.set("e.f", "0.5").unwrap();
    assert!(document.set("d.x", "1").is_err() && document.set("a.b.2", "1").is_err());
    assert_eq!(document.remove("d").unwrap().text(), Ok("0"));
    let expected = json!({"a": {"b": [1, ["x"]]}, "c": {"b": [1, 2]}, "e": {"f": 0.5}});
    assert_eq!(document.root().read(), Ok(expected));
}

#[test]
fn a_refusal_about_a_set_value_names_the_option() {
    for (key, start) in
        [("steps", "--set steps: `steps`: expected"), ("step", "--set step: unknown key")]
    {
        let mut document = Document::parse("test.yaml", "").unwrap();
        document.set(key, "many").unwrap();
        assert!(document.root().read::<Settings>().unwrap_err().to_string().starts_with(start));
    }
}

#[test]
fn a_tree_is_claimed_from_the_budget() {
    let parse = |text: String| {
        let source = Source::new("test".into(), text, &Budget::new(16 << 20))?;
        Document::from_source(source.into()).map(drop)
    };
    for (start, item, end) in [("[", "0,", "0]"), ("", "- {}\n", ""), ("[", "\"\\n\",", "0]")] {
        let list = |items| format!("{start}{}{end}", item.repeat(items));
        assert_eq!(parse(list(1000)), Ok(()));
        assert!(parse(list(300_000)).unwrap_err().to_string().contains("--memory"), "{item}");
    }
    assert!(parse(" ".repeat(17 << 20)).unwrap_err().to_string().contains("--memory"));
}

#[test]
fn an_integer_that_a_float_would_round_is_refused_at_its_place() {
    let refusal = refusal("\nchance: 9007199254740993");
    assert!(refusal.contains("2:9: `chance`: `9007199254740993` would be"), "{refusal}");
}

#[test]
fn a_file_that_is_not_text_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (bytes, expected) in [
        (&b"\x1f\x8b\x08"[..], "gzip"),
        (b"\xff\xfek\0", "UTF-16"),
        (b"a: 1\nb: caf\xe9\n", "line 2 is not valid UTF-8"),
    ] {
        std::fs::write(file.path(), bytes).unwrap();
        assert!(Document::read(file.path()).unwrap_err().cause().contains(expected));
    }
}
