//! The JSON Schema of a scenario, composed from that of each kind.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// Describes one kind's keys.
pub(crate) type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(crate) fn compose(kinds: &[(&str, Describe)]) -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let common = common_keys(&mut generator);
    let mut definitions = Map::new();
    let mut cases = vec![];
    for &(name, describe) in kinds {
        let mut keys = describe(&mut generator);
        keys.ensure_object().entry("properties").or_insert(json!({}));
        if let Some(Value::Object(properties)) = keys.get_mut("properties") {
            properties.insert("kind".into(), json!({"const": name}));
            properties.extend(common.clone());
        }
        definitions.insert(name.into(), keys.into());
        cases.push(json!({
            "if": {"properties": {"kind": {"const": name}}, "required": ["kind"]},
            "then": {"$ref": format!("#/$defs/{name}")},
        }));
    }
    definitions.extend(generator.take_definitions(true));
    let names: Vec<_> = kinds.iter().map(|&(name, _)| name).collect();
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "sepset scenario",
        "type": "object",
        "required": ["kind"],
        "properties": {
            // Another program's kinds are not flagged.
            "kind": {"description": "The world and its policies.", "anyOf": [{"enum": names}, {"type": "string"}]},
        },
        "allOf": cases,
        "$defs": definitions,
    })
}

/// The keys besides `kind` that the runtime reads, whatever the kind.
fn common_keys(generator: &mut SchemaGenerator) -> Map<String, Value> {
    let fault = crate::faults::schema(generator);
    generator.definitions_mut().insert("fault".into(), fault);
    let resend = json!({
        "description": "Whether a lost message between agents is sent again.",
        "type": "boolean",
        "default": true,
    });
    let faults = json!({
        "description": "What goes wrong, and when.",
        "type": "array",
        "items": {"$ref": "#/$defs/fault"},
    });
    Map::from_iter([("faults".into(), faults), ("resend".into(), resend)])
}
