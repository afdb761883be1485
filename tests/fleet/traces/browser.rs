//! The page, in headless Chromium. `.ci/browser` runs these.

use std::process::Command;

use serde_json::{Value, json};

use super::{TROUBLED, address, held};
use crate::support::{Running, Sandbox};

/// Helpers for a test's script, which runs once the page has drawn itself.
const PRELUDE: &str = r#"
const until = async (ready) => { while (!ready()) await new Promise((done) => setTimeout(done, 10)); };
const all = (selector) => [...document.querySelectorAll(selector)];
const text = (selector) => document.querySelector(selector).textContent;
const shapes = (selector) => all(selector).reduce((n, path) => n + path.getAttribute("d").split("M").length - 1, 0);
const slide = (step) => {
  Object.assign(all("[type=range]")[0], { value: step }).dispatchEvent(new Event("input"));
  return until(() => document.body.dataset.step == step);
};
await until(() => document.body.dataset.step);
"#;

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
    let sandbox = Sandbox::new();
    sandbox.write("scenario.yaml", scenario);
    let result = sandbox.sepset("run scenario.yaml --on sim --out run --json").exits(0).json();
    sandbox.sepset("report run").exits(0);
    (result, evaluate(&sandbox, script))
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
            injected: all("#x").length,
        }"##,
    );
    assert_eq!(found["messages"], json!([4, 4]));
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
        r##"const found = { degraded: [], killed: [], crosses: 0 };
        for (let step = 11; step >= 0; step--) {
          await slide(step);
          if (text("#sequence-title").includes("degraded")) found.degraded.unshift(step);
          if (text("#topology-legend").includes("a2 killed")) found.killed.push(step);
          found.crosses += shapes(".arrow.lost:not(.shaft)");
        }
        all("#next-fault")[0].click();
        await until(() => document.body.dataset.step != 0);
        Object.assign(all("#focus")[0], { value: 3 }).dispatchEvent(new Event("change"));
        await until(() => location.hash.includes("a3"));
        return { ...found, lanes: all("#sequence .clickable").map((name) => name.textContent).sort() };"##,
    );
    assert_eq!(found["degraded"], result["degraded"]);
    assert_eq!(found["killed"], json!([3]));
    assert_eq!(found["lanes"], json!(["a1", "a3", "coordinator"]));
    assert!(found["crosses"].as_u64() > Some(10), "{found}");
}

#[test]
#[ignore = "needs Chromium"]
fn an_expedition_is_replayed_up_to_the_step() {
    let (result, found) = inspect(
        "{kind: expedition, steps: 6}",
        r##"const walked = async (step) => (await slide(step), all("#world polyline")[0].points.length);
        return [await walked(5), await walked(1)];"##,
    );
    assert_eq!(found, json!([result["world"]["tracks"][0].as_array().unwrap().len(), 5]));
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
