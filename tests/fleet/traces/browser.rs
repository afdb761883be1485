//! The page, in headless Chromium. `.ci/browser` runs these.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::{Value, json};

use super::{TROUBLED, address, held};
use crate::support::{Running, Sandbox};

/// Helpers for a test's script, which runs once the page has drawn itself.
const PRELUDE: &str = r##"
const until = async (ready) => { while (!ready()) await new Promise((done) => setTimeout(done, 10)); };
const all = (selector) => [...document.querySelectorAll(selector)];
const text = (selector) => document.querySelector(selector).textContent;
const shapes = (selector) => all(selector).reduce((n, path) => n + path.getAttribute("d").split("M").length - 1, 0);
const slide = (step) => {
  Object.assign(all("[type=range]")[0], { value: step }).dispatchEvent(new Event("input"));
  return until(() => document.body.dataset.step == step);
};
const texts = (selector) => all(selector).map((element) => element.textContent);
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
const overlaps = () => all("#timeline, #topology, #sequence").flatMap((card) => {
  const labels = [...card.querySelectorAll("text")].map((label) => [label.textContent, label.getBoundingClientRect()]);
  return labels.flatMap(([words, place], i) => labels.slice(0, i).filter((other) => meet(place, other[1])).map((other) => [words, other[0]]));
});
await until(() => document.body.dataset.step);
"##;

/// The document at `url`, once its scripts have settled. They must raise no error.
fn render(sandbox: &Sandbox, url: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium
        .args(["--headless", "--no-sandbox", "--dump-dom", "--window-size=1400,1200"])
        .args(["--enable-logging=stderr", "--virtual-time-budget=3000"])
        .args(["--disable-background-networking", "--no-proxy-server"])
        .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
        .arg(url);
    let ran = Running::new(chromium).finish().exits(0);
    let console: Vec<_> = ran.stderr.lines().filter(|line| line.contains(":CONSOLE")).collect();
    assert!(console.is_empty(), "{console:#?}");
    ran.stdout
}

/// Simulates a scenario, and returns its result and what `script` returns in its report.
fn inspect(scenario: &str, script: &str) -> (Value, Value) {
    inspect_in(&Sandbox::new(), scenario, script)
}

fn inspect_in(sandbox: &Sandbox, scenario: &str, script: &str) -> (Value, Value) {
    sandbox.write("scenario.yaml", scenario);
    let result = sandbox.sepset("run scenario.yaml --on sim --out run --json").exits(0).json();
    sandbox.sepset("report run").exits(0);
    (result, evaluate(sandbox, script))
}

/// What `script` returns in the page `run/report.html`.
fn evaluate(sandbox: &Sandbox, script: &str) -> Value {
    let test = format!(
        r#"<script type="module">{PRELUDE}
        const found = JSON.stringify(await (async () => {{ {script} }})());
        document.documentElement.innerHTML = "<xmp>" + found + "</xmp>";
        </script>"#
    );
    sandbox.write("test.html", &(sandbox.read("run/report.html") + &test));
    let page = render(sandbox, &format!("file://{}", sandbox.path("test.html").display()));
    let found = page.split_once("<body><xmp>").and_then(|(_, rest)| rest.split_once("</xmp>"));
    serde_json::from_str(found.expect("the script did not finish").0).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn a_design_shows_its_interfaces_messages_and_choices_and_names_stay_text() {
    let name = "</script><b id=x>$&<!-- data -->";
    let ebike = include_str!("../../../examples/ebike.yaml");
    let (result, found) = inspect(
        &ebike.replace("controller", &format!("'{name}'")),
        r##"return {
            messages: [shapes(".arrow.tables:not(.head)"), shapes(".arrow.values:not(.head)")],
            design: Object.fromEntries(all(".choices div").map((div) => [...div.children].map((it) => it.textContent))),
            interfaces: all(".sepset").length,
            path: all("#path tr").length > 3,
            agents: all("#focus option").map((option) => option.textContent),
            overlaps: overlaps(),
            injected: all("#x").length,
        }"##,
    );
    assert_eq!(found["messages"], json!([4, 4]));
    assert_eq!(found["overlaps"], json!([]));
    assert_eq!(found["design"], result["assignment"]);
    assert_eq!(
        [&found["interfaces"], &found["path"], &found["injected"]],
        [&json!(4), &json!(true), &json!(0)]
    );
    assert!(found["agents"].as_array().unwrap().contains(&name.into()), "{found}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_slider_shows_each_steps_losses_faults_and_degradation() {
    let (result, found) = inspect(
        TROUBLED,
        r##"const found = { degraded: [], killed: [], crosses: 0, overlaps: [] };
        for (let step = 11; step >= 0; step--) {
          await slide(step);
          if (text("#story-title").includes("degraded")) found.degraded.unshift(step);
          if (text("#topology-legend").includes("a2 killed")) found.killed.push(step);
          found.overlaps.push(...overlaps());
          found.crosses += shapes(".arrow.lost:not(.shaft)");
        }
        all("#next-fault")[0].click();
        await until(() => document.body.dataset.step != 0);
        Object.assign(all("#focus")[0], { value: 3 }).dispatchEvent(new Event("change"));
        await until(() => location.hash.includes("a3"));
        return { ...found, lanes: texts("#sequence .clickable") };"##,
    );
    assert_eq!(found["degraded"], result["degraded"]);
    assert_eq!(found["killed"], json!([3]));
    assert_eq!(found["lanes"], json!(["coordinator", "a1", "a3"]));
    assert_eq!(found["overlaps"], json!([]));
    assert!(found["crosses"].as_u64() > Some(10), "{found}");
}

/// The JSON events of some kinds in `run`.
fn traced(sandbox: &Sandbox, kinds: &str) -> Vec<Value> {
    super::objects(&sandbox.sepset(&format!("trace run --json --kind {kinds}")).exits(0).stdout)
}

#[test]
#[ignore = "needs Chromium"]
fn a_step_says_where_parts_chose_differently() {
    let sandbox = Sandbox::new();
    let (_, found) = inspect_in(
        &sandbox,
        "{kind: expedition, planner: cdn, steps: 12, horizon: 1, resend: false, faults: [{loss: 0.2}]}",
        r##"const found = { disputed: [], overlaps: [] };
        for (let step = 11; step >= 0; step--) {
          await slide(step);
          const said = texts("#story b").length > 0;
          if (said !== all("#sequence .disputed").length > 0 || said !== all(".disagrees").length > 0) return step;
          if (said) found.disputed.unshift(step);
          found.overlaps.push(...overlaps());
        }
        const left = (node) => node.getBoundingClientRect().left;
        found.row = all(".node-name").slice(0, 3).sort((a, b) => left(a) - left(b)).map((it) => it.textContent);
        return found;"##,
    );
    // A part whose values were lost on their way has chosen for itself.
    let mut chosen = BTreeMap::<_, BTreeSet<_>>::new();
    for event in traced(&sandbox, "choose,drop") {
        for (index, value) in event["values"].as_array().into_iter().flatten().enumerate() {
            let key = (event["step"].as_u64().unwrap(), event["variables"][index].to_string());
            chosen.entry(key).or_default().insert(value.to_string());
        }
    }
    let disputed = chosen.iter().filter(|(_, values)| values.len() > 1).map(|((step, _), _)| step);
    let disputed: BTreeSet<_> = disputed.collect();
    assert!((1..12).contains(&disputed.len()), "{disputed:?}");
    assert_eq!(found["disputed"], json!(disputed));
    assert_eq!([&found["overlaps"], &found["row"]], [&json!([]), &json!(["a0", "a1", "a2"])]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_steps_tree_is_drawn_over_the_graph_and_a_long_list_says_so() {
    let sandbox = Sandbox::new();
    let (_, found) = inspect_in(
        &sandbox,
        "{kind: congestion, agents: 12, steps: 6, degree: 4, faults: [{outage: 0.5}]}",
        r##"const found = { trees: [], down: [], panels: texts("#timeline .title") };
        const at = (x, y) => all(".node-name").find((name) => name.getAttribute("x") == x && name.getAttribute("y") == y).textContent;
        const ends = (path) => path.getAttribute("d").slice(1).split("L").map((end) => at(...end.split(",")));
        for (let step = 5; step >= 0; step--) {
          await slide(step);
          found.trees.unshift(all(".branch").map(ends));
          found.down.unshift(all(".link.down").length);
        }
        found.listed = [text("#messages .more"), all("#messages tr").length];
        all("#messages button")[0].click();
        return { ...found, unfolded: all("#messages tr").length };"##,
    );
    let trees = traced(&sandbox, "tree").into_iter().map(|tree| tree["links"].clone());
    assert_eq!(found["trees"], trees.collect::<Value>());
    let links = traced(&sandbox, "link");
    let down = links.iter().filter_map(|event| Some(event["by_faults"].as_array()?.len()));
    assert_eq!(found["down"], down.collect::<Value>());
    assert!(found["panels"].as_array().unwrap().contains(&"Links up".into()), "{found}");
    assert_eq!(found["listed"], json!([format!("12 of {} shown Show all", found["unfolded"]), 12]));
}

#[test]
#[ignore = "needs Chromium"]
fn two_runs_share_a_page_that_opens_where_they_part() {
    let sandbox = Sandbox::new();
    sandbox.write("game.yaml", "{kind: congestion, agents: 6, steps: 30}");
    sandbox.sepset("run game.yaml --on sim --out calm").exits(0);
    sandbox.sepset("run game.yaml --on sim --outage 0.6 --set steps=40 --out run").exits(0);
    sandbox.sepset("report run --against calm").exits(0);
    let found = evaluate(
        &sandbox,
        r##"const opened = Number(document.body.dataset.step);
        const lines = all(".utility").map((line) => line.points.length);
        await slide(35);
        return { opened, lines, names: texts("h1"), sentence: text("#difference"),
          bars: all("#world rect, #against-world rect").length > 0, after: text("#against-story") };"##,
    );
    let diff = sandbox.sepset("diff calm run --json").exits(0).json();
    assert_eq!(found["opened"], diff["first_difference"]);
    assert_eq!(found["lines"], json!([30, 40]));
    assert_eq!(found["names"], json!(["runfinished", "calmfinished"]));
    let part = format!("The runs part at step {}.", diff["first_difference"]);
    assert!(found["sentence"].as_str().unwrap().starts_with(&part), "{found}");
    assert_eq!(
        [&found["bars"], &found["after"]],
        [&json!(true), &json!("The run did not get this far.")]
    );

    sandbox.example("ebike.yaml");
    sandbox.sepset("run ebike.yaml --on sim --out design").exits(0);
    let refused = sandbox.sepset("report run --against design").exits(2);
    assert!(refused.stderr.contains("of kind congestion, and the other of design"), "{refused:?}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_plots_its_value_and_its_bound_against_time() {
    let scenario = crate::search::wide(8).replacen('{', r#"{"algorithm": "dsa", "rounds": 9,"#, 1);
    let (result, found) = inspect(
        &scenario,
        r##"const line = (key) => all(`#world path.${key}`)[0];
        const [value, bound] = ["value", "bound"].map((key) => line(key).getBBox());
        return [line("value").getAttribute("d").split("V").length, value.y + value.height < bound.y];"##,
    );
    let changes = result["progress"].as_array().unwrap().iter();
    assert_eq!(found, json!([changes.filter(|change| !change[1].is_null()).count(), true]));
}

#[test]
#[ignore = "needs Chromium"]
fn an_expedition_is_replayed_up_to_the_step_and_an_agent_that_is_back_is_not_missing() {
    let (result, found) = inspect(
        "{kind: expedition, steps: 6, faults: [{kill: a2, at: 1, for: 2 steps}, {kill: a5, at: 4}]}",
        r##"const walked = async (step) => (await slide(step), all("#world polyline")[0].points.length);
        return [await walked(5), await walked(1), texts(".chip:is(.missing, .back)")];"##,
    );
    assert_eq!(result["missing"], json!(["agent a2", "agent a5"]));
    let chips = ["missing: agent a5", "agent a2 back from step 3"];
    assert_eq!(found, json!([result["world"]["tracks"][0].as_array().unwrap().len(), 5, chips]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_first_releases_run_folders_show_their_worlds() {
    for (run, drawn) in
        [("design", ".choices div"), ("expedition", ".track"), ("congestion", "rect")]
    {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("run")).unwrap();
        let mut report = sandbox.command("report --out run/report.html");
        report.arg(format!("{}/tests/released/{run}", env!("CARGO_MANIFEST_DIR")));
        Running::new(report).finish().exits(0);
        let found = evaluate(&sandbox, &format!(r##"return all("#world {drawn}").length;"##));
        assert!(found.as_u64() > Some(2), "{run}: {found}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_hundred_agents_and_a_thousand_steps_need_few_elements() {
    let (result, found) = inspect(
        "{kind: congestion, agents: 100, steps: 1000}",
        r##"await slide(777);
        return {
            messages: shapes(".arrow.values"),
            counts: all("#world .strong").map((label) => Number(label.textContent)),
            elements: all("section *").length,
        };"##,
    );
    assert_eq!(found["messages"], 198);
    assert_eq!(found["counts"], result["world"]["counts"][777]);
    assert!(found["elements"].as_u64() < Some(3000), "{found}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_live_page_shows_a_fleet_before_and_after_its_run() {
    let sandbox = Sandbox::new();
    sandbox.write("small.yaml", "{kind: congestion, agents: 4, steps: 20}");
    let fleet = held(&sandbox, "small.yaml");
    let watcher = sandbox.start("watch run");
    let url = format!("http://{}/", address(&watcher));
    assert!(render(&sandbox, &url).contains(r#"class="badge running""#));
    sandbox.sepset("fault run go").exits(0);
    fleet.finish().exits(0);
    let page = render(&sandbox, &url);
    assert!(page.contains(r#"class="badge finished""#) && page.contains("Messages in step 19"));
}
