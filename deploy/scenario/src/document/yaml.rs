//! Feeds YAML to the builder, and resolves anchors and aliases.
//!
//! The parser is one that, like PyYAML, lets the lines inside brackets have any indentation.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError};

use super::build::Builder;
use super::node::Value;
use super::{Node, Source};
use crate::Refusal;
use crate::refusal::Position;

/// The most values that the aliases of one file may stand for.
const MOST_ALIASED: usize = 10_000_000;

/// Long text counts against that limit as one value for each this many bytes.
const BYTES_PER_VALUE: usize = 32;

/// What a node would amount to with its aliases written out.
#[derive(Clone, Copy)]
struct Extent {
    values: usize,
    depth: usize,
}

pub(super) fn parse(source: &Arc<Source>) -> Result<Node, Refusal> {
    let mut builder = Builder::new(source);
    let mut anchors: HashMap<usize, (Value, Extent)> = HashMap::new();
    // The anchor, or 0, and the extent so far of each open list and map.
    let mut open: Vec<(usize, Extent)> = Vec::new();
    let mut aliased = 0;
    for event in Parser::new_from_str(&source.text) {
        let (event, span) = event.map_err(|error| malformed(source, &error))?;
        let here = position(&span.start);
        if open.is_empty() && builder.last().is_some() {
            match event {
                _ if !event.is_node() => continue,
                // A last `---` with nothing after it.
                Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => continue,
                _ => return Err(source.refuse(here, "the file holds a second YAML document")),
            }
        }
        let (anchor, extent) = match event {
            Event::Scalar { value, style, anchor_id: anchor, tag, .. } => {
                let (text, plain) = match style {
                    ScalarStyle::Plain { implicit: true, .. } => ("", true),
                    ScalarStyle::Plain { .. } => {
                        (&*value, tag.is_none_or(|tag| tag.suffix() != "str"))
                    }
                    _ => (&*value, false),
                };
                let values = 1 + text.len() / BYTES_PER_VALUE;
                builder.push_scalar(here, text, plain)?;
                (anchor, Extent { values, depth: 0 })
            }
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                builder.open(here)?;
                open.push((anchor, Extent { values: 1, depth: 1 }));
                continue;
            }
            Event::SequenceEnd { .. } => {
                builder.close_list()?;
                open.pop().expect("a list is open")
            }
            Event::MappingEnd { .. } => {
                builder.close_map()?;
                open.pop().expect("a map is open")
            }
            Event::Alias { anchor_id: anchor, .. } => {
                let Some((value, extent)) = anchors.get(&anchor) else {
                    return Err(source.refuse(here, "an alias stands inside its own anchor"));
                };
                aliased += extent.values;
                if aliased > MOST_ALIASED {
                    let cause = format!("aliases expand past the limit of {MOST_ALIASED} values");
                    return Err(source.refuse(here, cause));
                }
                builder.check_depth(here, extent.depth)?;
                builder.push(here, value.clone())?;
                (0, *extent)
            }
            _ => continue,
        };
        if anchor != 0
            && let Some(node) = builder.last()
        {
            anchors.insert(anchor, (node.value.clone(), extent));
        }
        if let Some((_, parent)) = open.last_mut() {
            parent.values += extent.values;
            parent.depth = parent.depth.max(extent.depth + 1);
        }
    }
    Ok(builder.finish())
}

fn position(marker: &Marker) -> Position {
    Position(marker.byte_offset().expect("text in memory has byte offsets") as u32)
}

fn malformed(source: &Source, error: &ScanError) -> Refusal {
    let refusal =
        source.refuse(position(error.marker()), format!("not valid YAML: {}", error.info()));
    // Text pasted from a page often has one, and it looks just like a space.
    match source.text.lines().take(error.marker().line()).position(|line| line.contains(":\u{a0}"))
    {
        Some(line) => refusal.hint(format!("line {} has a no-break space after a colon", line + 1)),
        None => refusal,
    }
}
