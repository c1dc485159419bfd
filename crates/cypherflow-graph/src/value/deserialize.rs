//! Reading a value as a Rust type.

use std::fmt::Display;

use serde::{
    Deserialize, Deserializer,
    de::{
        self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor,
        value::{BorrowedStrDeserializer, MapAccessDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{Value, compare::entries};
use crate::Properties;

/// A value does not fit a Rust type, or a Rust value has no Cypher form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConversionError(Box<str>);

impl de::Error for ConversionError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string().into())
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        match found {
            de::Unexpected::Unit => Self::custom(format!("expected {expected}, found null")),
            _ => Self::custom(format!("expected {expected}, found {found}")),
        }
    }
}

impl serde::ser::Error for ConversionError {
    fn custom<T: Display>(message: T) -> Self {
        de::Error::custom(message)
    }
}

impl Value {
    /// Reads the value as any type that serde can deserialize. A node or relationship reads as the
    /// map of its properties.
    #[inline]
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ConversionError> {
        T::deserialize(self)
    }

    /// Reads named values as a struct or map. An error names the field that caused it.
    pub fn read_fields<'a, T: Deserialize<'a>>(
        fields: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> Result<T, ConversionError> {
        T::deserialize(MapAccessDeserializer::new(Fields::new(fields)))
    }
}

impl Properties {
    /// Reads the properties as a struct or map.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ConversionError> {
        Value::read_fields(self.named_entries())
    }
}

impl<'de> Deserializer<'de> for &'de Value {
    type Error = ConversionError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        match self {
            Value::Null => visitor.visit_unit(),
            Value::Boolean(boolean) => visitor.visit_bool(*boolean),
            Value::Integer(integer) => visitor.visit_i64(*integer),
            Value::Float(float) => visitor.visit_f64(*float),
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Value::Map(map) => visitor.visit_map(Fields::new(entries(map))),
            Value::Node(node) => {
                visitor.visit_map(Fields::new(node.record.properties.named_entries()))
            }
            Value::Relationship(rel) => {
                visitor.visit_map(Fields::new(rel.properties.named_entries()))
            }
            _ => Err(de::Error::invalid_type(de::Unexpected::Other(self.type_name()), &visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        match self {
            Value::String(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Value::Map(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Fields::new(entries(map))))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

impl<'de> IntoDeserializer<'de, ConversionError> for &'de Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Serde's map access, with the field's name added to an error in its value.
struct Fields<'de, I> {
    rest: I,
    current: (&'de str, &'de Value),
}

impl<I> Fields<'_, I> {
    fn new(rest: I) -> Self {
        Self { rest, current: ("", &Value::Null) }
    }
}

impl<'de, I: Iterator<Item = (&'de str, &'de Value)>> MapAccess<'de> for Fields<'de, I> {
    type Error = ConversionError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Self::Error> {
        let Some(field) = self.rest.next() else { return Ok(None) };
        self.current = field;
        seed.deserialize(BorrowedStrDeserializer::new(field.0)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, Self::Error> {
        let (name, value) = self.current;
        seed.deserialize(value).map_err(|error| de::Error::custom(format!("`{name}`: {error}")))
    }
}
