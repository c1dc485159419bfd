use crate::{Symbol, Value};

/// Why a graph refused a write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// A property's value is not plain data.
    #[error("property `{key}` cannot be stored: {why}")]
    Unstorable {
        /// The property.
        key: Symbol,
        /// What is wrong with its value.
        why: &'static str,
    },
    /// The element has been deleted.
    #[error("the node or relationship has been deleted")]
    Deleted,
    /// A node cannot be deleted while it has relationships.
    #[error("the node still has relationships; delete them first, or use DETACH DELETE")]
    Connected,
    /// A write would break a unique constraint.
    #[error("constraint `{constraint}` allows only one :{label} node with {key} = {value}")]
    NotUnique {
        /// The constraint's name.
        constraint: String,
        /// The label that it covers.
        label: Symbol,
        /// The property that it covers.
        key: Symbol,
        /// The repeated value.
        value: Value,
    },
    /// The graph has as many elements as its ids can number.
    #[error("the graph is full: it holds at most 4 billion nodes and as many relationships")]
    Full,
    /// There is no room for another [name](Symbol::try_new).
    #[error(
        "this process has taken in its limit of {} MiB of distinct labels, types and property keys; \
         those that it knows still work, and a restart frees those that are not stored. Keep names \
         that vary inside a map, where they do not count",
        crate::name_budget::LIMIT_MIB
    )]
    TooManyNames,
    /// This graph does not allow the write; the text says why and what to do instead.
    #[error("{0}")]
    Refused(String),
}
