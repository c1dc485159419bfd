//! A vertex as a fact.
//!
//! `value` and `expiresAt` are the truth, and anyone may change them. `valueType` and `expiration`
//! only add what those cannot hold, and are believed only while they agree with them.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use cypherflow_graph::{
    ArcStr, EXPIRES_AT, GraphRead, Json, NodeId, Properties, Record, Symbol, Value,
};

use super::{Scalar, Timestamp, Vertex, model::map};

pub(super) struct Names {
    pub vertex: Symbol,
    pub link: Symbol,
    pub key: Symbol,
    /// True on a vertex that only edges have made.
    pub implicit: Symbol,
    value: Symbol,
    value_type: Symbol,
    expiration: Symbol,
}

pub(super) static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    vertex: "Vertex".into(),
    link: "LINK".into(),
    key: "key".into(),
    implicit: "implicit".into(),
    value: "value".into(),
    value_type: "valueType".into(),
    expiration: "expiration".into(),
});

/// Bytes are the map `{base64: …}`, since much plain text is valid base64 too.
const BASE64: &str = "base64";

/// The fact that has this key. Should Cypher have made several, it is always the same one.
pub(super) fn find(graph: &dyn GraphRead, key: &ArcStr) -> Option<NodeId> {
    let mut found = Vec::new();
    graph.seek(Some(NAMES.vertex), NAMES.key, &Value::String(key.clone()), &mut found);
    found.into_iter().min()
}

/// `None` unless the node is a vertex.
pub(super) fn key_of(record: &Record) -> Option<&ArcStr> {
    match record.properties.get(NAMES.key) {
        Some(Value::String(key)) if record.labels.has(NAMES.vertex) => Some(key),
        _ => None,
    }
}

pub(super) fn deadline_of(properties: &Properties) -> Option<i64> {
    properties.get(*EXPIRES_AT)?.as_i64()
}

pub(super) fn read(record: &Record) -> Option<Vertex> {
    let (key, properties) = (key_of(record)?.clone(), &record.properties);
    let text = |name| properties.get(name).and_then(Value::as_str);
    let value = properties.get(NAMES.value).unwrap_or(&Value::Null);
    let value = match (value, text(NAMES.value_type)) {
        (Value::Null, Some("unset")) => None,
        (_, hint) => hint.and_then(|hint| hinted(value, hint)).or_else(|| Some(fitting(value))),
    };
    let expiration = deadline_of(properties).map(|deadline| {
        let exact = text(NAMES.expiration).and_then(|text| text.parse::<Timestamp>().ok());
        exact.filter(|it| it.deadline() == deadline).unwrap_or(Timestamp::from_deadline(deadline))
    });
    Some(Vertex { key, value, expiration })
}

/// `value` in the variant that `hint` names, if that loses nothing.
fn hinted(value: &Value, hint: &str) -> Option<Scalar> {
    let scalar = match (hint, value) {
        ("float32", &Value::Float(float)) => Scalar::Float32(float as f32),
        ("int64", &Value::Integer(integer)) => Scalar::Int64(integer),
        ("uint32", &Value::Integer(integer)) => Scalar::Uint32(integer.try_into().ok()?),
        ("uint64", &Value::Integer(integer)) => Scalar::Uint64(integer.try_into().ok()?),
        ("uint64", Value::String(text)) => Scalar::Uint64(text.parse().ok()?),
        ("timestamp", Value::String(text)) => Scalar::Timestamp(text.parse().ok()?),
        ("nil=false", Value::Null) => Scalar::Nil(false),
        _ => return None,
    };
    (scalar.to_value() == *value).then_some(scalar)
}

/// The variant for a value that came with none.
fn fitting(value: &Value) -> Scalar {
    match value {
        Value::Null => Scalar::Nil(true),
        &Value::Boolean(boolean) => Scalar::Bool(boolean),
        // The Go client reads an integer only as int32.
        &Value::Integer(it) => it.try_into().map_or(Scalar::Int64(it), Scalar::Int32),
        &Value::Float(float) => Scalar::Float64(float),
        Value::String(text) => Scalar::String(text.clone()),
        _ if let Some(bytes) = bytes_of(value) => Scalar::Bytes(bytes),
        _ => serde_json::to_string(&Json(value)).unwrap_or_default().into(),
    }
}

fn bytes_of(value: &Value) -> Option<Vec<u8>> {
    let Value::Map(entries) = value else { return None };
    BASE64_STANDARD.decode(entries.get(BASE64).filter(|_| entries.len() == 1)?.as_str()?).ok()
}

pub(super) fn set_value(properties: &mut Properties, value: Option<&Scalar>) {
    let hint = match value {
        None => Some("unset"),
        Some(Scalar::Float32(_)) => Some("float32"),
        Some(Scalar::Int64(_)) => Some("int64"),
        Some(Scalar::Uint32(_)) => Some("uint32"),
        Some(Scalar::Uint64(_)) => Some("uint64"),
        Some(Scalar::Timestamp(_)) => Some("timestamp"),
        Some(Scalar::Nil(false)) => Some("nil=false"),
        Some(_) => None,
    };
    let value = match value {
        Some(bytes @ Scalar::Bytes(_)) => map([(BASE64, bytes.to_value())]),
        other => other.map(Scalar::to_value).unwrap_or_default(),
    };
    properties.extend([(NAMES.value, value), (NAMES.value_type, hint.into())]);
}

pub(super) fn set_expiration(properties: &mut Properties, expiration: Option<Timestamp>) {
    let exact = expiration.filter(|it| it.nanos() != 0).map(|it| it.to_string());
    let deadline = expiration.map(Timestamp::deadline);
    properties.extend([(*EXPIRES_AT, Value::from(deadline)), (NAMES.expiration, exact.into())]);
}
