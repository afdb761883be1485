//! Reads a node as any type that serde can build. The type decides what a scalar means.

use std::cell::Cell;
use std::fmt::Display;
use std::slice;

use serde::de::{self, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};

use super::Node;
use super::node::Value;
use crate::{Refusal, parse_number, suggest};

impl de::Error for Refusal {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value `{name}`")).hint(suggest(name, valid))
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        Self::unknown_key(name, valid)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(format!("the key `{name}` is missing"))
    }
}

impl Node {
    /// The number that a scalar spells, quoted or not. It may be infinite, but is never NaN.
    pub fn number(&self) -> Result<f64, Refusal> {
        let number = match self.scalar().unwrap_or_default().trim_ascii() {
            ".inf" | "+.inf" | ".Inf" | ".INF" => Some(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Some(f64::NEG_INFINITY),
            text => parse_number(text).map_err(|refusal| self.locate(refusal))?,
        };
        number.ok_or_else(|| self.expected("a number"))
    }

    /// The nearest float, where there is no need of a refusal.
    fn float(&self) -> Option<f64> {
        self.scalar()?.trim_ascii().parse().ok()
    }

    /// Accepts `1e6` and `3.0` too, where a float holds them exactly.
    fn integer(&self) -> Option<i128> {
        let whole = |number: &f64| number.fract() == 0.0 && number.abs() <= 2f64.powi(53);
        let exact = self.scalar()?.trim_ascii().parse().ok();
        exact.or_else(|| self.float().filter(whole).map(|number| number as i128))
    }

    fn visit<'a, S: DeserializeSeed<'a>>(&'a self, seed: S) -> Result<S::Value, Refusal> {
        seed.deserialize(self).map_err(|refusal| self.locate(refusal))
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
            let integer = self.integer().ok_or_else(|| self.expected("a whole number"))?;
            visitor.$visit(integer.try_into().map_err(|_| {
                self.expected(format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX))
            })?)
        }
    )*};
}

macro_rules! same_as {
    ($target:ident: $($method:ident($($unused:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Refusal> {
            self.$target(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for &'a Node {
    type Error = Refusal;

    /// With no type to go by, a scalar means what it does in YAML 1.2.
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        let text = match &self.value {
            Value::List(_) => return self.deserialize_seq(visitor),
            Value::Map(_) => return self.deserialize_map(visitor),
            Value::Scalar { plain: false, .. } => return self.deserialize_str(visitor),
            Value::Scalar { .. } if self.is_null() => return visitor.visit_unit(),
            Value::Scalar { .. } => self.text()?,
        };
        if let "true" | "True" | "TRUE" | "false" | "False" | "FALSE" = text {
            self.deserialize_bool(visitor)
        } else if let Ok(integer) = text.parse() {
            visitor.visit_u64(integer)
        } else if let Ok(integer) = text.parse() {
            visitor.visit_i64(integer)
        } else if let Some(number) = self.float().filter(|number| number.is_finite()) {
            visitor.visit_f64(number)
        } else {
            visitor.visit_borrowed_str(text)
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.scalar().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "on" | "yes") => visitor.visit_bool(true),
            Some("false" | "off" | "no") => visitor.visit_bool(false),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.number()? {
            number if number.is_finite() => visitor.visit_f64(number),
            _ => Err(self.expected("a finite number")),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        if name == WHOLE_NODE {
            HANDED_OVER.set(Some(self.clone()));
            return visitor.visit_unit();
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        visitor.visit_map(Fields {
            entries: Entries { rest: self.entries()?.iter(), value: self },
            key: self,
        })
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_seq(Items(self.items()?.iter()))
    }

    fn deserialize_tuple<V: Visitor<'a>>(
        self,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        match self.items()?.len() {
            found if found == len => self.deserialize_seq(visitor),
            found => Err(self.refuse(format!("expected a list of {len}, found one of {found}"))),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_map(Entries { rest: self.entries()?.iter(), value: self })
    }

    /// A variant is its name, or a map from its name to its contents.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Refusal> {
        match &self.value {
            Value::Scalar { .. } => {
                visitor.visit_enum(de::value::BorrowedStrDeserializer::new(self.text()?))
            }
            Value::Map(entries) if entries.len() == 1 => {
                let entries = Entries { rest: entries.iter(), value: self };
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entries))
            }
            _ => Err(self.expected("one name").hint(suggest("", variants))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_unit()
    }

    same_as!(deserialize_f64: deserialize_f32());
    same_as!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());
    same_as!(deserialize_any: deserialize_bytes() deserialize_byte_buf() deserialize_unit());
    same_as!(deserialize_any: deserialize_unit_struct(&'static str));
}

struct Items<'a>(slice::Iter<'a, Node>);

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = Refusal;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        self.0.next().map(|item| item.visit(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Entries<'a> {
    rest: slice::Iter<'a, (Node, Node)>,
    /// The value of the key that was read last.
    value: &'a Node,
}

impl<'a> de::MapAccess<'a> for Entries<'a> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = value;
        key.visit(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        self.value.visit(seed)
    }
}

/// A struct's entries. The refusal of a single value names its key.
struct Fields<'a> {
    entries: Entries<'a>,
    key: &'a Node,
}

impl<'a> de::MapAccess<'a> for Fields<'a> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Refusal> {
        self.key = self.entries.rest.as_slice().first().map_or(self.key, |(key, _)| key);
        self.entries.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Refusal> {
        let read = self.entries.next_value_seed(seed);
        match (self.key.scalar(), self.entries.value.scalar()) {
            (Some(key), Some(_)) => read.map_err(|refusal| refusal.about(format_args!("`{key}`"))),
            _ => read,
        }
    }
}

/// The name under which a [`Node`] asks to be read whole.
const WHOLE_NODE: &str = "$sepset::Node";

thread_local! {
    /// Serde's data model has no room for a node, so one is handed to its reader beside it.
    static HANDED_OVER: Cell<Option<Node>> = const { Cell::new(None) };
}

/// A field of this type keeps its value unread, with its place. Only a document can supply one.
impl<'a> serde::Deserialize<'a> for Node {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(WHOLE_NODE, de::IgnoredAny)?;
        HANDED_OVER.take().ok_or_else(|| de::Error::custom("only a document has nodes"))
    }
}
