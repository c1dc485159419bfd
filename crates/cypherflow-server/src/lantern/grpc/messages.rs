//! The messages of `proto/lantern.proto`. They are derived here, so that a build needs no protoc.

use cypherflow::{
    Error,
    lantern::{self, Illumination, Scalar},
};
use prost::{Message, Oneof};

/// `STATUS_OK`.
pub(super) const OK: i32 = 1;

#[derive(Clone, Copy, PartialEq, Message)]
pub(super) struct Timestamp {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

#[derive(Message)]
pub(super) struct Vertex {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    expiration: Option<Timestamp>,
    #[prost(oneof = "Value", tags = "10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 30")]
    value: Option<Value>,
}

#[derive(Oneof)]
enum Value {
    #[prost(double, tag = "10")]
    Float64(f64),
    #[prost(float, tag = "11")]
    Float32(f32),
    #[prost(int32, tag = "12")]
    Int32(i32),
    #[prost(int64, tag = "13")]
    Int64(i64),
    #[prost(uint32, tag = "14")]
    Uint32(u32),
    #[prost(uint64, tag = "15")]
    Uint64(u64),
    #[prost(bool, tag = "16")]
    Bool(bool),
    #[prost(string, tag = "17")]
    String(String),
    #[prost(bytes = "vec", tag = "18")]
    Bytes(Vec<u8>),
    #[prost(message, tag = "19")]
    Timestamp(Timestamp),
    #[prost(bool, tag = "30")]
    Nil(bool),
}

#[derive(Message)]
pub(super) struct Edge {
    #[prost(string, tag = "1")]
    tail: String,
    #[prost(string, tag = "2")]
    head: String,
    #[prost(float, tag = "3")]
    weight: f32,
    #[prost(message, optional, tag = "4")]
    expiration: Option<Timestamp>,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub vertices: Vec<Vertex>,
    #[prost(message, repeated, tag = "2")]
    pub edges: Vec<Edge>,
    #[prost(message, optional, tag = "3")]
    pub stats: Option<GraphStats>,
}

#[derive(Message)]
pub(super) struct GraphStats {
    #[prost(message, repeated, tag = "1")]
    vertex_degrees: Vec<VertexDegree>,
}

#[derive(Message)]
struct VertexDegree {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(uint32, tag = "2")]
    incoming: u32,
    #[prost(uint32, tag = "3")]
    outgoing: u32,
}

#[derive(Message)]
pub(super) struct IlluminateRequest {
    #[prost(string, tag = "1")]
    pub seed: String,
    #[prost(uint32, tag = "2")]
    pub step: u32,
    #[prost(uint32, tag = "3")]
    pub top_k: u32,
}

#[derive(Message)]
pub(super) struct IlluminateResponse {
    #[prost(message, optional, tag = "1")]
    pub graph: Option<Graph>,
    #[prost(int32, tag = "2")]
    pub status: i32,
}

#[derive(Message)]
pub(super) struct GetVertexRequest {
    #[prost(string, tag = "1")]
    pub key: String,
}

#[derive(Message)]
pub(super) struct GetVertexResponse {
    #[prost(message, optional, tag = "1")]
    pub vertex: Option<Vertex>,
}

#[derive(Message)]
pub(super) struct PutRequest {
    #[prost(message, optional, tag = "1")]
    pub graph: Option<Graph>,
}

#[derive(Message)]
pub(super) struct PutVertexRequest {
    #[prost(message, repeated, tag = "1")]
    pub vertices: Vec<Vertex>,
}

#[derive(Message)]
pub(super) struct PutEdgeRequest {
    #[prost(message, repeated, tag = "1")]
    pub edges: Vec<Edge>,
}

/// The answer to each of the three puts.
#[derive(Message)]
pub(super) struct PutResponse {
    #[prost(int32, tag = "1")]
    pub status: i32,
}

impl Timestamp {
    fn read(self) -> Result<lantern::Timestamp, Error> {
        lantern::Timestamp::new(self.seconds, self.nanos)
    }

    fn write(time: lantern::Timestamp) -> Self {
        Self { seconds: time.seconds(), nanos: time.nanos() }
    }
}

impl Value {
    fn read(self) -> Result<Scalar, Error> {
        Ok(match self {
            Self::Float64(it) => it.into(),
            Self::Float32(it) => it.into(),
            Self::Int32(it) => it.into(),
            Self::Int64(it) => it.into(),
            Self::Uint32(it) => it.into(),
            Self::Uint64(it) => it.into(),
            Self::Bool(it) => it.into(),
            Self::String(it) => it.into(),
            Self::Bytes(it) => it.into(),
            Self::Timestamp(it) => it.read()?.into(),
            Self::Nil(it) => Scalar::Nil(it),
        })
    }

    fn write(value: Scalar) -> Self {
        match value {
            Scalar::Float64(it) => Self::Float64(it),
            Scalar::Float32(it) => Self::Float32(it),
            Scalar::Int32(it) => Self::Int32(it),
            Scalar::Int64(it) => Self::Int64(it),
            Scalar::Uint32(it) => Self::Uint32(it),
            Scalar::Uint64(it) => Self::Uint64(it),
            Scalar::Bool(it) => Self::Bool(it),
            Scalar::String(it) => Self::String(it.to_string()),
            Scalar::Bytes(it) => Self::Bytes(it),
            Scalar::Timestamp(it) => Self::Timestamp(Timestamp::write(it)),
            Scalar::Nil(it) => Self::Nil(it),
        }
    }
}

impl TryFrom<Vertex> for lantern::Vertex {
    type Error = Error;

    fn try_from(Vertex { key, expiration, value }: Vertex) -> Result<Self, Error> {
        let expiration = expiration.map(Timestamp::read).transpose()?;
        Ok(Self { key: key.into(), value: value.map(Value::read).transpose()?, expiration })
    }
}

impl TryFrom<Edge> for lantern::Edge {
    type Error = Error;

    fn try_from(Edge { tail, head, weight, expiration }: Edge) -> Result<Self, Error> {
        let expiration = expiration.map(Timestamp::read).transpose()?;
        Ok(Self { expiration, ..Self::new(tail, head, weight) })
    }
}

impl From<lantern::Vertex> for Vertex {
    fn from(lantern::Vertex { key, value, expiration }: lantern::Vertex) -> Self {
        let expiration = expiration.map(Timestamp::write);
        Self { key: key.to_string(), expiration, value: value.map(Value::write) }
    }
}

impl From<Illumination> for Graph {
    fn from(found: Illumination) -> Self {
        let (mut graph, mut stats) = (Self::default(), GraphStats::default());
        for (vertex, lantern::Degree { incoming, outgoing }) in found.vertices {
            let key = vertex.key.to_string();
            stats.vertex_degrees.push(VertexDegree { key, incoming, outgoing });
            graph.vertices.push(vertex.into());
        }
        for lantern::Edge { tail, head, weight, expiration } in found.edges {
            let (tail, head) = (tail.to_string(), head.to_string());
            let expiration = expiration.map(Timestamp::write);
            graph.edges.push(Edge { tail, head, weight, expiration });
        }
        // Clients rely on `stats` being there, even in an empty graph.
        Self { stats: Some(stats), ..graph }
    }
}
