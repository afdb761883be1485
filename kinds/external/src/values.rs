//! Variables' values as a foreign program writes them: a state's name, or a number.

use sepset_api::{Domain, Interface, Message, Variable, composed};
use serde_json::{Map, Value};

use crate::proposal::public_name;

/// A discrete variable's value, as JSON.
pub fn to_json(variable: &Variable, value: i32) -> Value {
    match variable.domain {
        Domain::States(_) => variable.domain.label(value).into(),
        _ => value.into(),
    }
}

/// The message that gives these variables these values.
pub fn read<'a>(pairs: impl Iterator<Item = (&'a Variable, &'a Value)>) -> Result<Message, String> {
    let read = |(variable, value): (&Variable, _)| match from_json(variable, value) {
        Some(value) => Ok((variable.id, value)),
        None => Err(format!("it gives `{}` a value that it cannot take", public_name(variable))),
    };
    pairs.map(read).collect::<Result<_, _>>().map(Message::Values)
}

/// A message's values as a JSON object, if it has any.
pub fn write(message: &Message, interface: &Interface) -> Option<String> {
    let entry = |(id, value)| {
        let variable = interface.get(id)?;
        Some((variable.name.to_string(), to_json(variable, value)))
    };
    let entries: Map<_, _> = message.values()?.iter().filter_map(entry).collect();
    (!entries.is_empty()).then(|| Value::Object(entries).to_string())
}

pub fn from_json(variable: &Variable, value: &Value) -> Option<i32> {
    let value = match &variable.domain {
        Domain::States(states) => {
            let name = composed(value.as_str()?);
            states.iter().position(|state| *state == name)? as i32
        }
        _ => value.as_i64()?.try_into().ok()?,
    };
    variable.domain.range().contains(&value).then_some(value)
}
