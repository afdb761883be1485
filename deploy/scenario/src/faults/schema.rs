//! The JSON Schema of a fault, from the table that its reader goes by.

use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use super::keys::{KEYS, PERIOD};
use crate::keys::{Fraction, Name};

pub fn schema(generator: &mut SchemaGenerator) -> Value {
    let mut fault = |&(name, beside): &(&str, &[&str])| {
        let keys = [name].into_iter().chain(beside.iter().copied()).chain(PERIOD);
        let properties: Map<_, _> =
            keys.map(|key| (key.into(), describe(key, generator))).collect();
        json!({
            "type": "object",
            "properties": properties,
            "required": [name],
            "additionalProperties": false,
        })
    };
    json!({ "oneOf": KEYS.iter().map(&mut fault).collect::<Vec<_>>() })
}

fn describe(key: &str, generator: &mut SchemaGenerator) -> Value {
    let name = Value::from(generator.subschema_for::<Name>());
    let share = Value::from(generator.subschema_for::<Fraction>());
    let step = json!({"type": "integer", "minimum": 0, "maximum": u32::MAX});
    let text = json!({"type": "string"});
    let ends = json!({"type": "array", "items": name, "minItems": 2, "maxItems": 2});
    let group = json!({"type": "array", "items": name, "minItems": 1});
    let (mut schema, description) = match key {
        "outage" => (share, "Each link is down in this share of the steps."),
        "loss" => (share, "This share of the transmissions vanishes."),
        "duplicate" => (share, "Transmissions arrive twice with this chance."),
        "delay" => (text, "Transmissions are held this long, as in `20ms`."),
        "bandwidth" => (text, "What each direction carries in a second, as in `80kbit`."),
        "schedule" => (text, "A CSV file with the columns step, a, b and up."),
        "cut" => (ends, "This link carries nothing."),
        "isolate" => (name, "This agent's links to other agents carry nothing."),
        "partition" => (
            json!({"type": "array", "items": group, "minItems": 2}),
            "The links between these groups carry nothing.",
        ),
        "kill" => (name, "This process is killed."),
        "pause" => (name, "This process is frozen."),
        "think" => (text, "In the simulator, agents think this long, or as long as `measured`."),
        "burst" => (json!({"type": "number", "minimum": 1}), "The mean length of a run of them."),
        "jitter" => (text, "And up to this much longer."),
        "link" => (ends, "Only this link. Without it, every link between agents."),
        "from" => (name, "Only what this agent sends."),
        "to" => (name, "Only what this agent is sent."),
        "agent" => (name, "Only this agent."),
        "at" => (step, "The step before whose observation it begins."),
        "after" => (text, "Strikes this long into the step."),
        "for" => (text, "Steps, as in `5 steps`, or a time. Without it, for good."),
        "every" => (text, "It begins again after these steps, or this time."),
        "until" => (step, "The step by which it is over, whatever the other keys say."),
        _ => unreachable!("`{key}` is not a key of a fault"),
    };
    schema["description"] = description.into();
    schema
}
