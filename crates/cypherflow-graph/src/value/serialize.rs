//! Values to and from any serde format.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
    ser::SerializeMap,
};

use super::{Map, Value};
use crate::{Node, Properties, Relationship};

/// A value as Cypherflow writes it in JSON, which has no NaN or infinity: those become the strings
/// `"NaN"`, `"Infinity"` and `"-Infinity"`, where `serde_json` would write null.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(pub &'a Value);

/// `JSON` says whether non-finite floats are spelt out.
struct Written<'a, T: ?Sized, const JSON: bool>(&'a T);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Written::<_, true>(self.0).serialize(serializer)
    }
}

/// A node is written as `{id, labels, properties}`, a relationship as
/// `{id, type, start, end, properties}` and a path as `{nodes, relationships}`.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Written::<_, false>(self).serialize(serializer)
    }
}

impl<const JSON: bool> Serialize for Written<'_, Value, JSON> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_unit(),
            Value::Boolean(boolean) => serializer.serialize_bool(*boolean),
            Value::Integer(integer) => serializer.serialize_i64(*integer),
            Value::Float(float) if JSON && !float.is_finite() => serializer.collect_str(self.0),
            Value::Float(float) => serializer.serialize_f64(*float),
            Value::String(text) => serializer.serialize_str(text),
            Value::List(items) => Written::<_, JSON>(items.as_slice()).serialize(serializer),
            Value::Map(map) => serializer.collect_map(
                map.iter().map(|(key, value)| (key.as_str(), Written::<_, JSON>(value))),
            ),
            Value::Node(node) => Written::<Node, JSON>(node).serialize(serializer),
            Value::Relationship(rel) => Written::<Relationship, JSON>(rel).serialize(serializer),
            Value::Path(path) => {
                let mut map = serializer.serialize_map(Some(2))?;
                map.serialize_entry("nodes", &Written::<_, JSON>(path.nodes.as_slice()))?;
                let relationships = Written::<_, JSON>(path.relationships.as_slice());
                map.serialize_entry("relationships", &relationships)?;
                map.end()
            }
            Value::NodeRef(_) | Value::RelRef(_) | Value::PathRef(_) => {
                Err(serde::ser::Error::custom("a reference into a graph cannot be serialized"))
            }
        }
    }
}

impl<'a, T, const JSON: bool> Serialize for Written<'a, [T], JSON>
where
    Written<'a, T, JSON>: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Written::<T, JSON>))
    }
}

impl<const JSON: bool> Serialize for Written<'_, Properties, JSON> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = self.0.named_entries();
        serializer.collect_map(entries.map(|(key, value)| (key, Written::<_, JSON>(value))))
    }
}

impl<const JSON: bool> Serialize for Written<'_, Node, JSON> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Node { id, record } = self.0;
        let labels: Vec<_> = record.labels.iter().map(|label| label.as_str()).collect();
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("id", &id.0)?;
        map.serialize_entry("labels", &labels)?;
        map.serialize_entry("properties", &Written::<_, JSON>(&record.properties))?;
        map.end()
    }
}

impl<const JSON: bool> Serialize for Written<'_, Relationship, JSON> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Relationship { id, ends, properties } = self.0;
        let mut map = serializer.serialize_map(Some(5))?;
        map.serialize_entry("id", &id.0)?;
        map.serialize_entry("type", ends.rel_type.as_str())?;
        map.serialize_entry("start", &ends.from.0)?;
        map.serialize_entry("end", &ends.to.0)?;
        map.serialize_entry("properties", &Written::<_, JSON>(properties))?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("null, a boolean, a 64-bit number, a string, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        Value::deserialize(inner)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(boolean.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E: Error>(self, integer: u64) -> Result<Value, E> {
        super::from_serde::integer(integer).map_err(E::custom)
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(float.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = entries.next_entry::<String, Value>()? {
            map.insert(key.into(), value);
        }
        Ok(map.into())
    }
}
