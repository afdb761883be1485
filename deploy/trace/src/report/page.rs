//! The page: its own files, and a run's data, as one HTML document that fetches nothing.

use serde_json::Value;

use super::ReportData;
use crate::folder::Manifest;

const HTML: &str = include_str!("../../page/index.html");
const STYLE: &str = include_str!("../../page/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../page/draw.js"),
    include_str!("../../page/data.js"),
    include_str!("../../page/heading.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/story.js"),
    include_str!("../../page/layout.js"),
    include_str!("../../page/topology.js"),
    include_str!("../../page/sequence.js"),
    include_str!("../../page/exchange.js"),
    include_str!("../../page/world.js"),
    include_str!("../../page/main.js"),
);

/// One run on a page.
pub struct PageRun<'a> {
    /// Its manifest, and any result and picture.
    pub about: Value,
    /// With these the page is self-contained. Without, it asks its server as the run goes on.
    pub traces: Option<(&'a Manifest, ReportData)>,
}

/// The page for a run, and perhaps one to compare it with, with their kind's own script.
pub fn page(run: &PageRun, against: Option<&PageRun>, kind_script: &str) -> String {
    let mut scripts = String::new();
    let mut embed = |id: &str, json: &str| {
        // Inside a script element only `<` can end it, and JSON has that only in strings.
        let json = json.replace('<', "\\u003c");
        scripts.extend([
            "<script type=\"application/json\" id=\"data-",
            id,
            "\">",
            &json,
            "</script>\n",
        ]);
    };
    for (prefix, run) in [("", run)].into_iter().chain(against.map(|run| ("against-", run))) {
        embed(&format!("{prefix}run"), &run.about.to_string());
        let Some((manifest, data)) = &run.traces else { continue };
        embed(&format!("{prefix}overview"), &data.overview(manifest).to_string());
        for step in data.drawn() {
            embed(&format!("{prefix}step/{step}"), &data.step(step));
        }
    }
    // A function keeps the script's names apart from the page's.
    let script = format!(
        "{SCRIPT}\nfunction kindScript() {{\n{}\nreturn typeof drawWorld === \"function\" ? drawWorld : null;\n}}\n",
        kind_script.replace("</script", "<\\/script")
    );
    // The data goes in last, so that nothing in it is taken for a place to fill.
    HTML.replacen("/* style */", STYLE, 1).replacen("/* script */", &script, 1).replacen(
        "<!-- data -->",
        &scripts,
        1,
    )
}
