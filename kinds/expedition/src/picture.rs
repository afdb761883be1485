//! Draws a run as SVG: the map, each agent's track, and where they met.
//!
//! The same map goes into `picture.svg` and into the report, where `page.js` replays it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Cell, Record, Site};

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 24.0;
const HEADER: f64 = 64.0;
const FOOTER: f64 = 76.0;

/// Cells shown around the tracks.
const SURROUND: i32 = 8;

/// Agents are named only while there is room.
const MOST_NAMED: usize = 12;

const INK: &str = "#1f2430";
const MUTED: &str = "#667085";
const HIGH: &str = "#3f9b6d";
const HARMFUL: &str = "#c0392b";
const MET: &str = "#ffc933";

/// Shades for the members of a group, in a hue for each group.
const TRACKS: [[&str; 3]; 4] = [
    ["#123f9c", "#2f7bea", "#5fb8f2"],
    ["#9c1d4e", "#e0457b", "#f58a5e"],
    ["#4b2a91", "#8657d8", "#c08cf0"],
    ["#6b4210", "#b0721c", "#d9a441"],
];

/// The part of the map that is drawn, and the size of a cell.
struct View {
    first: Cell,
    last: Cell,
    scale: f64,
}

impl View {
    fn around(record: &Record) -> Self {
        let span = |axis: fn(&Cell) -> i32, side: i32| {
            let all = || record.tracks.iter().flatten().map(axis);
            let (least, most) = (all().min().unwrap_or(0), all().max().unwrap_or(0));
            ((least - SURROUND).max(0), (most + SURROUND).min(side - 1))
        };
        let (west, east) = span(|cell| cell.x, record.field.width);
        let (north, south) = span(|cell| cell.y, record.field.height);
        let longer = (east - west).max(south - north) + 1;
        let scale = ((WIDTH - 2.0 * MARGIN) / f64::from(longer)).min(128.0);
        Self { first: Cell::new(west, north), last: Cell::new(east, south), scale }
    }

    fn shows(&self, Cell { x, y }: Cell) -> bool {
        (self.first.x..=self.last.x).contains(&x) && (self.first.y..=self.last.y).contains(&y)
    }

    fn size(&self) -> (f64, f64) {
        let cells = |first: i32, last: i32| f64::from(last - first + 1) * self.scale;
        (cells(self.first.x, self.last.x), cells(self.first.y, self.last.y))
    }

    fn centre(&self, cell: Cell) -> (f64, f64) {
        let along = |at: i32, first: i32| (f64::from(at - first) + 0.5) * self.scale;
        (
            (WIDTH - self.size().0) / 2.0 + along(cell.x, self.first.x),
            HEADER + along(cell.y, self.first.y),
        )
    }

    /// The size of marks, which stop growing on a small map and shrinking on a large one.
    fn unit(&self) -> f64 {
        self.scale.clamp(4.0, 22.0)
    }
}

/// The whole document. `title` is the program's own words, and never a user's.
pub fn draw(record: &Record, title: &str) -> String {
    let view = View::around(record);
    let bottom = HEADER + view.size().1;
    let total = (bottom + FOOTER).ceil();
    let (recorded, actions) = (record.recorded(), record.actions);
    let shown =
        if recorded < actions { format!("the first {recorded} of ") } else { String::new() };
    let omitted = if record.sites_omitted > 0 { ", visited sites only" } else { "" };
    let facts = format!(
        "{}, {shown}{}, {}; cells {} to {}{omitted}",
        super::counted(record.tracks.len() as u64, "agent"),
        super::counted(actions, "action"),
        super::counted(record.meetings.len() as u64, "meeting"),
        view.first,
        view.last,
    );
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{total}" viewBox="0 0 {WIDTH} {total}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="{INK}">"#
        ),
        format!(r#"<title>{title}</title><rect width="100%" height="100%" fill="white"/>"#),
        format!(r#"<text x="{MARGIN}" y="30" font-size="18" font-weight="600">{title}</text>"#),
        format!(r#"<text x="{MARGIN}" y="50" fill="{MUTED}">{facts}</text>"#),
        map(record, &view),
    ];
    svg.extend(legend(record, bottom));
    svg.join("\n") + "\n</svg>\n"
}

/// The map of a stored result and the agents' colours, unless the result has no record to draw.
pub fn for_page(result: &Value) -> Value {
    let record = Record::deserialize(&result[Record::KEY]);
    let Some(record) = record.ok().filter(Record::is_drawable) else { return Value::Null };
    let map = map(&record, &View::around(&record));
    let named = 0..record.tracks.len().min(MOST_NAMED);
    json!({
        "svg": format!(r#"<svg xmlns="http://www.w3.org/2000/svg">{map}</svg>"#),
        "colours": named.map(|agent| colour(&record, agent)).collect::<Value>(),
    })
}

fn map(record: &Record, view: &View) -> String {
    let (width, height) = view.size();
    let left = (WIDTH - width) / 2.0;
    let ground = format!(
        r##"<rect x="{left:.1}" y="{HEADER}" width="{width:.1}" height="{height:.1}" fill="#fafaf7" stroke="#d0d5dd"/>"##
    );
    let tracks: String = (0..record.tracks.len()).map(|agent| track(record, view, agent)).collect();
    let mut parts = vec![ground, grid(view)];
    parts.extend(sites(record, view));
    parts.push(format!(r#"<g class="tracks">{tracks}</g>"#));
    parts.extend(visits(record, view));
    parts.join("\n")
}

/// What a site pays each at best, or takes at worst, beyond an ordinary cell.
fn worth(record: &Record, site: &Site) -> f64 {
    let best = site.u.max(site.b) - record.field.base;
    if best > 0.0 { best } else { site.u.min(site.b) - record.field.base }
}

fn sites(record: &Record, view: &View) -> impl Iterator<Item = String> {
    let most = record.sites.iter().map(|site| worth(record, site).abs()).fold(1e-9, f64::max);
    let shown = record.sites.iter().filter(|site| view.shows(site.at));
    shown.map(move |site @ Site { at, u, b }| {
        let mark = site_mark(view.centre(*at), 0.9 * view.scale, worth(record, site) / most);
        format!("<g><title>{at} pays {u:.2} alone, and {b:.2} each to two</title>{mark}</g>")
    })
}

/// Lines between the cells, if those are large enough to count.
fn grid(view: &View) -> String {
    if view.scale < 8.0 {
        return String::new();
    }
    let (width, height) = view.size();
    let (left, at) = ((WIDTH - width) / 2.0, |line: i32| f64::from(line) * view.scale);
    let columns = (1..=view.last.x - view.first.x)
        .map(|x| format!("M{:.1} {HEADER}v{height:.1}", left + at(x)));
    let rows = (1..=view.last.y - view.first.y)
        .map(|y| format!("M{left:.1} {:.1}h{width:.1}", HEADER + at(y)));
    format!(r##"<path d="{}" stroke="#efefe9"/>"##, columns.chain(rows).collect::<String>())
}

fn colour(record: &Record, agent: usize) -> &'static str {
    TRACKS[agent / record.group_size % TRACKS.len()][agent % record.group_size % 3]
}

/// Each member keeps to its own lane, so that tracks through the same cells stay apart.
fn track(record: &Record, view: &View, agent: usize) -> String {
    let (unit, colour) = (view.unit(), colour(record, agent));
    let lane = ((agent % record.group_size % 3) as f64 - 1.0) * 0.2 * unit;
    let in_lane = |&cell: &Cell| (view.centre(cell).0 + lane, view.centre(cell).1 + lane);
    let points: Vec<_> = record.tracks[agent].iter().map(in_lane).collect();
    let (Some(&start), Some(&end)) = (points.first(), points.last()) else { return String::new() };
    let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!(
        r#"<g class="track"><title>a{agent}</title><polyline points="{}" fill="none" stroke="{colour}" stroke-width="{:.1}" stroke-linejoin="round"/>{}{}</g>"#,
        points.join(" "),
        (0.14 * unit).max(1.0),
        start_mark(start, unit, colour),
        end_mark(end, unit, colour),
    )
}

/// A mark on each site that was taken, by a meeting or by one agent alone.
fn visits(record: &Record, view: &View) -> Vec<String> {
    let mut first_visits = BTreeMap::new();
    for (action, &cell) in record.tracks.iter().flat_map(|track| track.iter().enumerate()) {
        let first = first_visits.entry(cell).or_insert(action);
        *first = action.min(*first);
    }
    let mut marks = vec![];
    for meeting in &record.meetings {
        first_visits.remove(&meeting.at);
        let agents: Vec<_> = meeting.agents.iter().map(|agent| format!("a{agent}")).collect();
        let (agents, action, reward) = (agents.join(", "), meeting.action, meeting.reward);
        let mark = met_mark(view.centre(meeting.at), view.unit());
        marks.push(format!(
            r#"<g data-action="{action}"><title>{agents}: {reward:.2} at action {action}</title>{mark}</g>"#
        ));
    }
    for site in &record.sites {
        if let Some(action) = first_visits.get(&site.at) {
            let mark = alone_mark(view.centre(site.at), view.unit());
            marks.push(format!(r#"<g data-action="{action}">{mark}</g>"#));
        }
    }
    marks
}

/// Two rows below the map: the agents' colours, and the marks.
fn legend(record: &Record, top: f64) -> impl Iterator<Item = String> {
    const HERE: (f64, f64) = (0.0, 0.0);
    let line = |agent| {
        format!(r#"<path d="M-7 0h14" stroke="{}" stroke-width="3"/>"#, colour(record, agent))
    };
    let named = 0..record.tracks.len().min(MOST_NAMED);
    let agents = named.map(|agent| (line(agent), format!("a{agent}"))).collect();
    let mut marks = vec![
        (start_mark(HERE, 18.0, MUTED), "start".into()),
        (end_mark(HERE, 18.0, MUTED), "end".into()),
        (met_mark(HERE, 18.0), "met on a site".into()),
        (alone_mark(HERE, 18.0), "came alone".into()),
        (site_mark(HERE, 14.0, 1.0), "high cell".into()),
    ];
    if record.sites.iter().any(|site| worth(record, site) < 0.0) {
        marks.push((site_mark(HERE, 14.0, -1.0), "harmful cell".into()));
    }
    row(agents, top + 26.0).chain(row(marks, top + 52.0))
}

fn row(keys: Vec<(String, String)>, y: f64) -> impl Iterator<Item = String> {
    keys.into_iter().scan(MARGIN + 7.0, move |next, (mark, text)| {
        let x = std::mem::replace(next, *next + 44.0 + 7.0 * text.len() as f64);
        let label = format!(r#"<text x="13" y="4.5">{text}</text>"#);
        Some(format!(r#"<g transform="translate({x} {y:.1})">{mark}{label}</g>"#))
    })
}

/// `strength` runs from -1 for the most harmful to 1 for the best.
fn site_mark(at: (f64, f64), side: f64, strength: f64) -> String {
    let (colour, opacity) =
        (if strength < 0.0 { HARMFUL } else { HIGH }, 0.2 + 0.35 * strength.abs());
    square(at, side, &format!(r#"fill="{colour}" opacity="{opacity:.2}""#))
}

fn start_mark(at: (f64, f64), unit: f64, colour: &str) -> String {
    square(
        at,
        0.6 * unit,
        &format!(r#"fill="white" stroke="{colour}" stroke-width="{:.1}""#, 0.12 * unit),
    )
}

fn end_mark(at: (f64, f64), unit: f64, colour: &str) -> String {
    circle(at, 0.32 * unit, &format!(r#"fill="{colour}" stroke="white""#))
}

fn met_mark(at: (f64, f64), unit: f64) -> String {
    circle(
        at,
        0.28 * unit,
        &format!(r#"fill="{MET}" stroke="{INK}" stroke-width="{:.1}""#, 0.07 * unit),
    )
}

fn alone_mark((x, y): (f64, f64), unit: f64) -> String {
    let (left, top, side) = (x - 0.25 * unit, y - 0.25 * unit, 0.5 * unit);
    format!(
        r#"<path d="M{left:.1} {top:.1}l{side:.1} {side:.1}m0 -{side:.1}l-{side:.1} {side:.1}" stroke="{INK}" stroke-width="{:.1}"/>"#,
        0.11 * unit,
    )
}

fn square((x, y): (f64, f64), side: f64, style: &str) -> String {
    let (x, y) = (x - side / 2.0, y - side / 2.0);
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{side:.1}" height="{side:.1}" {style}/>"#)
}

fn circle((x, y): (f64, f64), radius: f64, style: &str) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" {style}/>"#)
}
