//! Vertices, edges and the graphs that they make.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use cypherflow_graph::{ArcStr, Map, Value};

use super::Timestamp;

/// A key with a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Vertex {
    /// Any text, even none.
    pub key: ArcStr,
    /// A vertex may have none.
    pub value: Option<Scalar>,
    /// It is alive through this moment's second, or with `None` for good.
    pub expiration: Option<Timestamp>,
}

/// A vertex's value. It comes back in the variant that it was put in.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is named after what it holds")]
pub enum Scalar {
    Float64(f64),
    Float32(f32),
    Int32(i32),
    Int64(i64),
    Uint32(u32),
    Uint64(u64),
    Bool(bool),
    String(ArcStr),
    Bytes(Vec<u8>),
    Timestamp(Timestamp),
    /// Null. An implicit vertex has `Nil(true)`.
    Nil(bool),
}

/// When it is put, one contribution to a directed pair's weight. When it is read, the sum of the
/// live ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The key that it starts at.
    pub tail: ArcStr,
    /// The key that it ends at.
    pub head: ArcStr,
    /// It may be zero or negative.
    pub weight: f32,
    /// As for a vertex. When it is read, the earliest of its contributions'.
    pub expiration: Option<Timestamp>,
}

/// How many distinct neighbours a node has in the whole graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Degree {
    /// Those that lead to it.
    pub incoming: u32,
    /// Those that it leads to.
    pub outgoing: u32,
}

/// What [`illuminate`](super::Lantern::illuminate) has found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Illumination {
    /// The seed, and then the others from near to far.
    pub vertices: Vec<(Vertex, Degree)>,
    /// The edges that were followed.
    pub edges: Vec<Edge>,
}

impl Vertex {
    /// A vertex that never expires.
    pub fn new(key: impl Into<ArcStr>, value: impl Into<Scalar>) -> Self {
        Self { key: key.into(), value: Some(value.into()), expiration: None }
    }

    /// The same, alive through that moment's second.
    #[must_use]
    pub fn until(self, expiration: impl Into<Timestamp>) -> Self {
        Self { expiration: Some(expiration.into()), ..self }
    }
}

impl Edge {
    /// A contribution that never expires.
    pub fn new(tail: impl Into<ArcStr>, head: impl Into<ArcStr>, weight: f32) -> Self {
        Self { tail: tail.into(), head: head.into(), weight, expiration: None }
    }

    /// The same, alive through that moment's second.
    #[must_use]
    pub fn until(self, expiration: impl Into<Timestamp>) -> Self {
        Self { expiration: Some(expiration.into()), ..self }
    }
}

macro_rules! scalar_from {
    ($($variant:ident($source:ty)),*) => {$(
        impl From<$source> for Scalar {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

scalar_from! {
    Float64(f64), Float32(f32), Int32(i32), Int64(i64), Uint32(u32), Uint64(u64), Bool(bool),
    String(&str), String(String), Bytes(Vec<u8>), Timestamp(Timestamp)
}

impl Scalar {
    /// As plain data. Bytes become base64, and times and integers from 2⁶³ on become text.
    pub fn to_value(&self) -> Value {
        match *self {
            Self::Float64(float) => Value::Float(float),
            Self::Float32(float) => Value::Float(float.into()),
            Self::Int32(integer) => Value::Integer(integer.into()),
            Self::Int64(integer) => Value::Integer(integer),
            Self::Uint32(integer) => Value::Integer(integer.into()),
            Self::Uint64(integer) => {
                integer.try_into().map_or_else(|_| integer.to_string().into(), Value::Integer)
            }
            Self::Bool(boolean) => Value::Boolean(boolean),
            Self::String(ref text) => Value::String(text.clone()),
            Self::Bytes(ref bytes) => BASE64_STANDARD.encode(bytes).into(),
            Self::Timestamp(time) => time.to_string().into(),
            Self::Nil(_) => Value::Null,
        }
    }
}

impl Illumination {
    /// The form that LanternDB's client renders: `vertices` from key to value, `edges` from tail to
    /// head to weight, and `stats.vertex.KEY.degree` with `in` and `out` unless they are zero.
    pub fn render(&self) -> Value {
        let (mut values, mut stats) = (Map::new(), Map::new());
        for (Vertex { key, value, .. }, degree) in &self.vertices {
            let value = match value {
                Some(Scalar::Float32(float)) => decimal(*float),
                other => other.as_ref().map(Scalar::to_value).unwrap_or_default(),
            };
            values.insert(key.clone(), value);
            let counts = [("in", degree.incoming), ("out", degree.outgoing)].into_iter();
            let counts = counts.filter(|it| it.1 > 0).map(|it| (it.0, Value::Integer(it.1.into())));
            stats.insert(key.clone(), map([("degree", map(counts))]));
        }
        let mut edges = BTreeMap::<&str, Map>::new();
        for Edge { tail, head, weight, .. } in &self.edges {
            edges.entry(tail).or_default().insert(head.clone(), decimal(*weight));
        }
        map([
            ("vertices", values.into()),
            ("edges", map(edges.into_iter().map(|(tail, heads)| (tail, heads.into())))),
            ("stats", map([("vertex", stats.into())])),
        ])
    }
}

/// The float that is written as this one is: 0.1, where a cast gives 0.10000000149.
fn decimal(float: f32) -> Value {
    Value::Float(float.to_string().parse().unwrap_or(float.into()))
}

pub(super) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Map::from_iter(entries.into_iter().map(|(key, value)| (key.into(), value))).into()
}
