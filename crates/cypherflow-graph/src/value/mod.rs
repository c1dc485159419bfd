mod compare;
mod convert;
mod deserialize;
mod display;
mod from_serde;
mod serialize;

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
    mem::discriminant,
    sync::Arc,
};

use arcstr::ArcStr;
pub(crate) use compare::order_entries;
pub use deserialize::ConversionError;
pub(crate) use display::{Name, write_entries};
pub use serialize::Json;

use crate::{Node, NodeId, Path, PathRef, RelId, Relationship};

/// How deep lists and maps may nest in a stored value.
pub const MAX_NESTING: usize = 128;

/// The entries of a map value.
pub type Map = BTreeMap<ArcStr, Value>;

/// A Cypher value. Cloning one never copies its contents.
///
/// `==` and `Hash` mean *identity*: the same type and the same contents, so `1` differs from `1.0`
/// and NaN equals itself. [`equals`](Self::equals), [`compare`](Self::compare) and
/// [`order`](Self::order) are Cypher's comparisons.
///
/// ```
/// use cypherflow_graph::Value;
///
/// let (integer, float) = (Value::from(1), Value::from(1.0));
/// assert_ne!(integer, float);
/// assert_eq!(integer.equals(&float), Some(true));
/// assert_eq!(Value::from(vec![1, 2]).to::<[u8; 2]>(), Ok([1, 2]));
/// ```
#[derive(Clone, Debug, Default)]
// With a narrower tag, the bytes after it are copied in pieces, which stalls the processor.
#[repr(u64)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Boolean(bool),
    /// A 64-bit integer.
    Integer(i64),
    /// A 64-bit float.
    Float(f64),
    /// Text.
    String(ArcStr),
    /// A list.
    List(Arc<Vec<Value>>),
    /// A map with text keys.
    Map(Arc<Map>),
    /// A node, as returned by a query.
    Node(Arc<Node>),
    /// A relationship, as returned by a query.
    Relationship(Arc<Relationship>),
    /// A path, as returned by a query.
    Path(Arc<Path>),
    /// A node of the graph that a query is reading. Never in a query's rows.
    NodeRef(NodeId),
    /// A relationship of the graph that a query is reading. Never in a query's rows.
    RelRef(RelId),
    /// A path in the graph that a query is reading. Never in a query's rows.
    PathRef(Arc<PathRef>),
}

const _: () = assert!(size_of::<Value>() <= 16);

impl Value {
    /// Whether this is null.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The integer, if this is one.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    /// The number as a float, if this is a number.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    /// The text, if this is a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The items, if this is a list.
    #[inline]
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The name of the value's type, for messages.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Integer(_) => "integer",
            Self::Float(_) => "float",
            Self::String(_) => "string",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Node(_) | Self::NodeRef(_) => "node",
            Self::Relationship(_) | Self::RelRef(_) => "relationship",
            Self::Path(_) | Self::PathRef(_) => "path",
        }
    }

    /// Why the value cannot be a property, if it cannot.
    #[inline]
    pub fn unstorable(&self) -> Option<&'static str> {
        match self {
            Self::Integer(_) | Self::Float(_) | Self::String(_) => None,
            _ => self.unstorable_within(MAX_NESTING),
        }
    }

    fn unstorable_within(&self, levels: usize) -> Option<&'static str> {
        let inner = |value: &Self| value.unstorable_within(levels - 1);
        match self {
            Self::Null | Self::Boolean(_) | Self::Integer(_) | Self::Float(_) | Self::String(_) => {
                None
            }
            Self::List(_) | Self::Map(_) if levels == 0 => {
                Some("lists and maps nest more than 128 deep")
            }
            Self::List(items) => items.iter().find_map(inner),
            Self::Map(map) => map.values().find_map(inner),
            _ => Some("it holds a node, relationship or path, which are not data"),
        }
    }
}

/// The bits of a float, with every NaN the same: processors disagree on which one they produce.
#[inline]
pub(crate) fn float_bits(float: f64) -> u64 {
    if float.is_nan() { 0x7ff8_0000_0000_0000 } else { float.to_bits() }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => float_bits(*a) == float_bits(*b),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Node(a), Self::Node(b)) => a == b,
            (Self::Relationship(a), Self::Relationship(b)) => a == b,
            (Self::Path(a), Self::Path(b)) => a == b,
            (Self::NodeRef(a), Self::NodeRef(b)) => a == b,
            (Self::RelRef(a), Self::RelRef(b)) => a == b,
            (Self::PathRef(a), Self::PathRef(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Boolean(boolean) => boolean.hash(state),
            Self::Integer(integer) => integer.hash(state),
            Self::Float(float) => float_bits(*float).hash(state),
            Self::String(text) => text.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.hash(state),
            Self::Node(node) => node.hash(state),
            Self::Relationship(rel) => rel.hash(state),
            Self::Path(path) => path.hash(state),
            Self::NodeRef(node) => node.hash(state),
            Self::RelRef(rel) => rel.hash(state),
            Self::PathRef(path) => path.hash(state),
        }
    }
}
