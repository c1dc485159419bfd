//! The protocol's messages in protobuf's JSON.

use std::str::FromStr;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use cypherflow::{
    Error,
    lantern::{self, Illumination, Scalar, Timestamp},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A key, and at most one member that holds its value. A number may be written as a string, and a
/// 64-bit integer is answered as one.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = lantern::Vertex)]
pub(super) struct Vertex {
    key: Option<String>,
    /// In RFC 3339. It is alive through that second; without one, for good.
    expiration: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    float64: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    float32: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    int32: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    int64: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uint32: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uint64: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bool: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    string: Option<String>,
    /// In base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<String>,
    /// In RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nil: Option<bool>,
}

/// In a request, one contribution to a weight. In an answer, the sum of the live ones.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = lantern::Edge)]
pub(super) struct Edge {
    /// The key that it starts at.
    tail: Option<String>,
    /// The key that it ends at.
    head: Option<String>,
    #[schema(value_type = Option<f32>)]
    weight: Option<Value>,
    /// As for a vertex. In an answer, the earliest of its contributions'.
    expiration: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = lantern::Graph)]
pub(super) struct Graph {
    vertices: Vec<Vertex>,
    edges: Vec<Edge>,
    #[schema(inline)]
    stats: GraphStats,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct GraphStats {
    #[schema(inline)]
    vertex_degrees: Vec<VertexDegree>,
}

/// A vertex's distinct neighbours in the whole store.
#[derive(Serialize, ToSchema)]
struct VertexDegree {
    key: String,
    r#in: u32,
    out: u32,
}

impl TryFrom<Vertex> for lantern::Vertex {
    type Error = Error;

    fn try_from(it: Vertex) -> Result<Self, Error> {
        let members = [
            it.float64.map(|it| float("float64", &it).map(Scalar::Float64)),
            it.float32.map(|it| float("float32", &it).map(Scalar::Float32)),
            it.int32.map(|it| integer("int32", &it).map(Scalar::Int32)),
            it.int64.map(|it| integer("int64", &it).map(Scalar::Int64)),
            it.uint32.map(|it| integer("uint32", &it).map(Scalar::Uint32)),
            it.uint64.map(|it| integer("uint64", &it).map(Scalar::Uint64)),
            it.bool.map(|it| Ok(it.into())),
            it.string.map(|it| Ok(it.into())),
            it.bytes.map(|it| bytes(&it).map(Scalar::Bytes)),
            it.timestamp.map(|it| it.parse().map(Scalar::Timestamp)),
            it.nil.map(|it| Ok(Scalar::Nil(it))),
        ];
        let mut values = members.into_iter().flatten();
        let (value, None) = (values.next().transpose()?, values.next()) else {
            return Err(Error::Refused("a vertex has one value at most".into()));
        };
        Ok(Self { key: it.key.unwrap_or_default().into(), value, expiration: time(it.expiration)? })
    }
}

impl TryFrom<Edge> for lantern::Edge {
    type Error = Error;

    fn try_from(Edge { tail, head, weight, expiration }: Edge) -> Result<Self, Error> {
        let weight = weight.map_or(Ok(0.0), |it| float("weight", &it))?;
        let edge = Self::new(tail.unwrap_or_default(), head.unwrap_or_default(), weight);
        Ok(Self { expiration: time(expiration)?, ..edge })
    }
}

impl From<lantern::Vertex> for Vertex {
    fn from(lantern::Vertex { key, value, expiration }: lantern::Vertex) -> Self {
        let (key, expiration) = (Some(key.to_string()), expiration.map(|it| it.to_string()));
        let mut out = Self { key, expiration, ..Self::default() };
        let Some(value) = value else { return out };
        let text = || value.to_value().as_str().map(String::from);
        match value {
            Scalar::Float64(it) => out.float64 = Some(write_float(it)),
            Scalar::Float32(it) => out.float32 = Some(write_float(it)),
            Scalar::Int32(it) => out.int32 = Some(it.into()),
            Scalar::Int64(it) => out.int64 = Some(it.to_string().into()),
            Scalar::Uint32(it) => out.uint32 = Some(it.into()),
            Scalar::Uint64(it) => out.uint64 = Some(it.to_string().into()),
            Scalar::Bool(it) => out.bool = Some(it),
            Scalar::String(_) => out.string = text(),
            Scalar::Bytes(_) => out.bytes = text(),
            Scalar::Timestamp(_) => out.timestamp = text(),
            Scalar::Nil(it) => out.nil = Some(it),
        }
        out
    }
}

impl From<Illumination> for Graph {
    fn from(Illumination { vertices, edges }: Illumination) -> Self {
        let vertex = |(vertex, degree): (lantern::Vertex, lantern::Degree)| {
            let key = vertex.key.to_string();
            (
                Vertex::from(vertex),
                VertexDegree { key, r#in: degree.incoming, out: degree.outgoing },
            )
        };
        let edge = |edge: lantern::Edge| Edge {
            tail: Some(edge.tail.to_string()),
            head: Some(edge.head.to_string()),
            weight: Some(write_float(edge.weight)),
            expiration: edge.expiration.map(|it| it.to_string()),
        };
        let (vertices, vertex_degrees) = vertices.into_iter().map(vertex).unzip();
        let stats = GraphStats { vertex_degrees };
        Self { vertices, edges: edges.into_iter().map(edge).collect(), stats }
    }
}

fn time(text: Option<String>) -> Result<Option<Timestamp>, Error> {
    text.map(|text| text.parse()).transpose()
}

fn misfit(member: &str) -> Error {
    Error::Refused(format!("`{member}` does not hold a value of its type, or one in its range"))
}

fn digits(number: &Value) -> String {
    number.as_str().map_or_else(|| number.to_string(), String::from)
}

fn integer<T: TryFrom<i128>>(member: &str, number: &Value) -> Result<T, Error> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let digits = digits(number);
    // Such as 1.0 and 1e3.
    let whole = || digits.parse().ok().filter(|it: &f64| it.fract() == 0.0 && it.abs() < EXACT);
    let wide = digits.parse::<i128>().ok().or_else(|| Some(whole()? as i128));
    wide.and_then(|it| it.try_into().ok()).ok_or_else(|| misfit(member))
}

fn float<T: FromStr + Into<f64> + Copy>(member: &str, number: &Value) -> Result<T, Error> {
    let digits = digits(number);
    let is_named = matches!(&*digits, "NaN" | "Infinity" | "-Infinity");
    let fits = |it: &T| is_named || (*it).into().is_finite();
    digits.parse().ok().filter(fits).ok_or_else(|| misfit(member))
}

/// With the fewest digits that its own precision needs, and a whole one without a fraction.
fn write_float(float: impl ToString) -> Value {
    match &*float.to_string() {
        "inf" => "Infinity".into(),
        "-inf" => "-Infinity".into(),
        digits => digits.parse().map_or_else(|_| digits.into(), Value::Number),
    }
}

fn bytes(text: &str) -> Result<Vec<u8>, Error> {
    let text = text.trim_end_matches('=');
    let bytes =
        BASE64_STANDARD_NO_PAD.decode(text).or_else(|_| BASE64_URL_SAFE_NO_PAD.decode(text));
    bytes.map_err(|_| misfit("bytes"))
}
