//! What an agent is shown: JSON, with its arrays beside it as bytes.

use bytes::Bytes;
use sepset_api::v1;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check_json;

/// The key of the object that stands for an array in an observation.
const ARRAY: &str = "$array";

/// The most axes of an array, as in NumPy.
const MAX_AXES: usize = 64;

/// What one agent is shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    /// JSON, or nothing if the agent is out of play.
    pub observation: String,
    /// A JSON list of the actions that it may take, or nothing if any will do.
    pub legal: String,
    /// What each `{"$array": n}` in the observation stands for.
    pub arrays: Vec<Array>,
    /// The episode, counting from 0.
    pub episode: u32,
}

/// Numbers of one type, little-endian, with the last axis fastest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Array {
    dtype: String,
    shape: Vec<u32>,
    data: Bytes,
}

impl View {
    pub(crate) fn new(v1::View { observation, legal, arrays }: v1::View, episode: u32) -> Self {
        let array = |v1::Array { dtype, shape, data }| Array { dtype, shape, data };
        Self { observation, legal, arrays: arrays.into_iter().map(array).collect(), episode }
    }

    /// The view as a policy is sent it. One that does not take arrays gets lists in their place.
    pub(crate) fn into_message(self, takes_arrays: bool) -> v1::View {
        let Self { mut observation, legal, mut arrays, .. } = self;
        if !takes_arrays && !arrays.is_empty() {
            if let Ok(mut value) = observation.parse() {
                inline_arrays(&mut value, &arrays);
                observation = value.to_string();
            }
            arrays.clear();
        }
        let array = |Array { dtype, shape, data }| v1::Array { dtype, shape, data };
        v1::View { observation, legal, arrays: arrays.into_iter().map(array).collect() }
    }
}

/// Checks the view that a world gives of an agent.
pub fn check(view: &v1::View, agent: &str) -> Result<(), String> {
    let v1::View { observation, legal, arrays } = view;
    if !observation.is_empty() {
        check_json(observation, format_args!("the observation of {agent}"))?;
    }
    let is_list = || serde_json::from_str(legal).is_ok_and(|l: Vec<IgnoredAny>| !l.is_empty());
    if !legal.is_empty() && !is_list() {
        return Err(format!("the legal actions of {agent} are not a list of one or more"));
    }
    arrays.iter().try_for_each(check_array).map_err(|cause| format!("an array of {agent} {cause}"))
}

/// `null` leaves the choice to the world, as an absent agent does.
pub fn is_legal(action: &str, legal: &str) -> bool {
    let is_listed = || {
        let (action, legal) = (action.parse::<Value>().ok()?, legal.parse::<Value>().ok()?);
        Some(legal.as_array()?.contains(&action))
    };
    legal.is_empty() || action == "null" || is_listed() == Some(true)
}

fn check_array(v1::Array { dtype, shape, data }: &v1::Array) -> Result<(), String> {
    let (width, _) = item_type(dtype).ok_or(format!("has the unknown dtype {dtype:.20?}"))?;
    let bytes = |size: usize, &length: &u32| size.saturating_mul(length as usize);
    // An array with no items may still have long axes, each of which becomes a list.
    let lists = shape.iter().take_while(|&&length| length > 0).fold(1, bytes);
    if shape.len() > MAX_AXES || lists > crate::session::MAX_ANSWER_BYTES {
        return Err("has too large a shape".into());
    }
    if shape.iter().fold(width, bytes) != data.len() {
        return Err(format!("has {} bytes, which do not fill {shape:?} of {dtype}", data.len()));
    }
    Ok(())
}

type ReadItem = fn(&[u8]) -> Value;

/// The width of a type's items, and how to read one.
fn item_type(dtype: &str) -> Option<(usize, ReadItem)> {
    macro_rules! item {
        ($type:ty, $convert:expr) => {
            (size_of::<$type>(), |bytes| {
                $convert(<$type>::from_le_bytes(bytes.try_into().expect("it has this width")))
            })
        };
    }
    let item: (usize, ReadItem) = match dtype {
        "bool" => item!(u8, |byte| Value::Bool(byte != 0)),
        "int8" => item!(i8, Value::from),
        "int16" => item!(i16, Value::from),
        "int32" => item!(i32, Value::from),
        "int64" => item!(i64, Value::from),
        "uint8" => item!(u8, Value::from),
        "uint16" => item!(u16, Value::from),
        "uint32" => item!(u32, Value::from),
        "uint64" => item!(u64, Value::from),
        "float32" => item!(f32, |number| float(f64::from(number))),
        "float64" => item!(f64, float),
        _ => return None,
    };
    Some(item)
}

/// JSON has neither infinity nor NaN. The largest float stands for one, and `null` for the other.
fn float(number: f64) -> Value {
    number.clamp(f64::MIN, f64::MAX).into()
}

fn inline_arrays(value: &mut Value, arrays: &[Array]) {
    let index = value.as_object().filter(|map| map.len() == 1).and_then(|map| map.get(ARRAY));
    if let Some(array) = index.and_then(|index| arrays.get(index.as_u64()? as usize)) {
        let (_, read) = item_type(&array.dtype).expect("the coordinator has checked it");
        *value = nest(&array.shape, &array.data, read);
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| inline_arrays(item, arrays)),
        Value::Object(map) => map.values_mut().for_each(|item| inline_arrays(item, arrays)),
        _ => {}
    }
}

fn nest(shape: &[u32], data: &[u8], read: ReadItem) -> Value {
    let Some((&length, inner)) = shape.split_first() else { return read(data) };
    let stride = data.len().checked_div(length as usize).unwrap_or(0);
    (0..length as usize).map(|i| nest(inner, &data[i * stride..][..stride], read)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(dtype: &str, shape: &[u32], data: &[u8]) -> v1::Array {
        v1::Array { dtype: dtype.into(), shape: shape.into(), data: data.to_vec().into() }
    }

    #[test]
    fn a_policy_that_takes_no_arrays_is_sent_lists() {
        let floats = [0.5, f32::NAN, f32::NEG_INFINITY].map(f32::to_le_bytes).concat();
        let view = v1::View {
            observation: r#"{"a":{"$array":1},"b":[{"$array":0},{"$array":2}]}"#.into(),
            legal: String::new(),
            arrays: vec![
                array("int8", &[2, 2], &[1, 2, 3, 255]),
                array("float32", &[3], &floats),
                array("bool", &[2, 0], &[]),
            ],
        };
        assert_eq!(check(&view, "a"), Ok(()));
        assert_eq!(View::new(view.clone(), 0).into_message(true), view);
        let listed = View::new(view, 0).into_message(false);
        let expected = serde_json::json!({
            "a": [0.5, null, f64::MIN],
            "b": [[[1, 2], [3, -1]], [[], []]],
        });
        assert_eq!((listed.observation, listed.arrays), (expected.to_string(), vec![]));
    }

    #[test]
    fn names_what_is_wrong_with_an_array() {
        for (array, cause) in [
            (array("complex64", &[], &[0; 8]), "unknown dtype"),
            (array("int16", &[3], &[0; 5]), "5 bytes"),
            (array("bool", &[u32::MAX, 0], &[]), "too large"),
        ] {
            assert!(check_array(&array).unwrap_err().contains(cause));
        }
    }
}
