//! The page: its own files, and a run's data, as one HTML document that fetches nothing.

use serde_json::Value;

use super::ReportData;

const HTML: &str = include_str!("../../page/index.html");
const STYLE: &str = include_str!("../../page/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../page/draw.js"),
    include_str!("../../page/data.js"),
    include_str!("../../page/heading.js"),
    include_str!("../../page/timeline.js"),
    include_str!("../../page/topology.js"),
    include_str!("../../page/sequence.js"),
    include_str!("../../page/exchange.js"),
    include_str!("../../page/world.js"),
    include_str!("../../page/main.js"),
);

/// The page for `run`, which holds the manifest and any result, with its kind's own script.
///
/// With `data` the page is self-contained. Without, it asks its server as the run goes on.
pub fn page(run: &Value, kind_script: &str, data: Option<&ReportData>) -> String {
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
    embed("run", &run.to_string());
    if let Some(data) = data {
        embed("overview", &data.overview().to_string());
        data.drawn().into_iter().for_each(|step| embed(&format!("step/{step}"), &data.turns(step)));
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
