//! Variables' values as a foreign program writes them: a state's name, or a number.

use sepset_api::{Domain, Interface, Message, Values, Variable, composed};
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
pub fn read<'a>(
    variables: &[Variable],
    values: impl Iterator<Item = &'a Value>,
) -> Result<Message, String> {
    let read = |(variable, value): (&Variable, &Value)| {
        let number = match variable.domain {
            Domain::Real => value.as_f64(),
            _ => from_json(variable, value).map(f64::from),
        };
        let refuse = || format!("it gives `{}` a value that it cannot take", public_name(variable));
        number.map(|number| (variable.id, number)).ok_or_else(refuse)
    };
    let numbers = variables.iter().zip(values).map(read).collect::<Result<Vec<_>, _>>()?;
    Ok(match variables.iter().any(Variable::is_real) {
        true => Message::Reals(numbers.into_iter().collect()),
        false => {
            Message::Values(numbers.into_iter().map(|(id, whole)| (id, whole as i32)).collect())
        }
    })
}

/// A message's values as a JSON object, if it has any.
pub fn write(message: &Message, interface: &Interface) -> Option<String> {
    let values = message.values().into_iter().flat_map(Values::iter);
    let reals = message.reals().into_iter().flat_map(|reals| reals.iter());
    let entry = |(id, number): (_, f64)| {
        let variable = interface.get(id)?;
        let value =
            if variable.is_real() { number.into() } else { to_json(variable, number as i32) };
        Some((variable.name.to_string(), value))
    };
    let numbers = values.map(|(id, value)| (id, value.into())).chain(reals);
    let entries: Map<_, _> = numbers.filter_map(entry).collect();
    (!entries.is_empty()).then(|| Value::Object(entries).to_string())
}

/// A discrete variable's value, if it can take this one.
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
