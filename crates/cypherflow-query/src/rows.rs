use std::sync::Arc;

use cypherflow_graph::Value;

use crate::Plan;

/// The outcome of a statement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    /// The names of the columns; none if the statement returns nothing.
    pub columns: Arc<[String]>,
    /// One value for each column. Nodes, relationships and paths are copies that outlive the graph.
    pub rows: Vec<Vec<Value>>,
    /// What the statement changed.
    pub stats: Stats,
    /// The plan, after `EXPLAIN` or `PROFILE`.
    pub plan: Option<Plan>,
}

/// What a statement changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Stats {
    pub nodes_created: u64,
    pub nodes_deleted: u64,
    pub relationships_created: u64,
    pub relationships_deleted: u64,
    /// Properties written or removed.
    pub properties_set: u64,
    pub labels_added: u64,
    pub labels_removed: u64,
    pub indexes_added: u8,
    pub indexes_removed: u8,
    pub constraints_added: u8,
    pub constraints_removed: u8,
}

impl Stats {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
