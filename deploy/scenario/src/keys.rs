//! Types for a scenario's keys, so that one struct gives both the reader and the JSON Schema.
//!
//! Doc comments become the schema's descriptions. A refusal names the key and points at its line.
//!
//! ```
//! use schemars::JsonSchema;
//! use sepset_scenario::Document;
//! use sepset_scenario::keys::{Count, Fraction, Optional};
//!
//! #[derive(serde::Deserialize, JsonSchema)]
//! #[serde(default, deny_unknown_fields)]
//! struct Keys {
//!     /// How many sensors there are.
//!     sensors: Count<1, 1000>,
//!     /// The chance of a false reading. Without it, sensors are perfect.
//!     noise: Optional<Fraction>,
//! }
//!
//! impl Default for Keys {
//!     fn default() -> Self {
//!         Self { sensors: Count(5), noise: Optional(None) }
//!     }
//! }
//!
//! let read = |text: &str| Document::parse("field.yaml", text)?.root().read::<Keys>();
//! assert_eq!(read("noise: 0.1")?.sensors.0, 5);
//! let refusal = read("sensors: 0").err().unwrap();
//! assert_eq!(refusal.cause(), "`sensors`: expected a whole number from 1 to 1000, found 0");
//! # Ok::<(), sepset_scenario::Refusal>(())
//! ```
//!
//! [`Kind::schema`](crate::Kind::schema) then returns `Keys::json_schema(generator)`.
//!
//! A field of type [`Node`] keeps its value unread, with its place, for checks that involve other
//! keys. `#[schemars(with = "...")]` says what it should hold.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Node;

/// Implements [`JsonSchema`] with a schema that is written out wherever the type is used.
macro_rules! inline_schema {
    ([$($generics:tt)*] $type:ty, |$generator:pat_param| $schema:expr) => {
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Count<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = i64::deserialize(deserializer)?;
        match u32::try_from(found) {
            Ok(count) if (MIN..=MAX).contains(&count) => Ok(Self(count)),
            _ => Err(Error::custom(format_args!(
                "expected a whole number from {MIN} to {MAX}, found {found}"
            ))),
        }
    }
}

inline_schema!([const MIN: u32, const MAX: u32] Count<MIN, MAX>, |_| {
    json_schema!({"type": "integer", "minimum": MIN, "maximum": MAX})
});

/// A number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Number<const MIN: i32, const MAX: i32>(pub f64);

/// A chance or a share.
pub type Fraction = Number<0, 1>;

impl<'de, const MIN: i32, const MAX: i32> Deserialize<'de> for Number<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = f64::deserialize(deserializer)?;
        if !(MIN.into()..=MAX.into()).contains(&found) {
            let cause = format_args!("expected a number from {MIN} to {MAX}, found {found}");
            return Err(Error::custom(cause));
        }
        Ok(Self(found))
    }
}

inline_schema!([const MIN: i32, const MAX: i32] Number<MIN, MAX>, |_| {
    json_schema!({"type": "number", "minimum": MIN, "maximum": MAX})
});

/// `true` or `false`, which may also be written `on` and `off`, or `yes` and `no`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch(pub bool);

inline_schema!([] Switch, |_| json_schema!({"enum": [true, false, "on", "off", "yes", "no"]}));

/// A name as it was typed, even if it looks like a number or a boolean.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name(pub String);

inline_schema!([] Name, |_| json_schema!({"type": ["string", "number", "boolean"]}));

/// A key that may be left out, under `#[serde(default)]`.
///
/// Unlike `Option`, it does not take a key whose value was forgotten for one that is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Optional<T>(pub Option<T>);

impl<T> Default for Optional<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Optional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Some(T::deserialize(deserializer)?)))
    }
}

inline_schema!([T: JsonSchema] Optional<T>, |generator| generator.subschema_for::<T>());

/// For `#[schemars(with = "...")]`: a value that may take either of two shapes.
pub struct AnyOf<A, B>(PhantomData<(A, B)>);

inline_schema!([A: JsonSchema, B: JsonSchema] AnyOf<A, B>, |generator| {
    json_schema!({"anyOf": [generator.subschema_for::<A>(), generator.subschema_for::<B>()]})
});

inline_schema!([] Node, |_| json_schema!({}));
