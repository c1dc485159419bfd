//! Values, the traits through which graphs are read and written, and two in-memory graphs.
//!
//! [`Graph`] holds long-lived data: it has typed adjacency, indexes, cheap snapshots and
//! transactions. [`Draft`] holds one submission's graph, on petgraph. This crate knows no Cypher
//! syntax, although values compare as Cypher says they do.
//!
//! ```
//! use cypherflow_graph::{Graph, GraphRead, GraphWrite, Record, Value};
//!
//! let mut graph = Graph::new(0);
//! let mut changes = graph.begin();
//! let five = changes.create_node(Record::new("Number", [("value", 5)]))?;
//! changes.commit()?;
//!
//! let mut found = Vec::new();
//! graph.seek(Some("Number".into()), "value".into(), &Value::Float(5.0), &mut found);
//! assert_eq!(found, [five]);
//! # Ok::<(), cypherflow_graph::GraphError>(())
//! ```

mod draft;
mod element;
pub mod encoding;
mod error;
mod field_path;
mod labels;
mod memory;
mod name_budget;
mod numbering;
mod properties;
mod symbol;
mod traits;
mod union;
mod value;

pub use arcstr::ArcStr;
pub use draft::Draft;
pub use element::{Direction, Ends, Hop, Node, NodeId, Path, PathRef, Record, RelId, Relationship};
pub use error::GraphError;
pub use field_path::{FieldPath, FieldStep, ListItem};
pub use labels::Labels;
pub use memory::{
    Changes, Chunks, Contribution, EXPIRES_AT, Graph, GrowingGraph, Rel, Share, Transaction,
    WEIGHT, WeightChange,
};
pub use numbering::Numbering;
pub use properties::{Properties, Property};
pub use symbol::Symbol;
pub use traits::{Catalog, GraphRead, GraphWrite, IndexDefinition, SCAN_BATCH, seek_by_scan};
pub use union::Union;
pub use value::{ConversionError, Json, MAX_NESTING, Map, Value};
