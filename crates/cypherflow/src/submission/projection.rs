//! A submission's `RETURN`, kept so that it can be evaluated on later values.

use std::sync::Arc;

use cypherflow_graph::{Draft, GraphRead, NodeId, Record, Symbol, Value};
use cypherflow_query::{Params, Paused};
use foldhash::HashSet;

use super::{
    Copies, Site,
    overlay::{Overlay, Own, Reading},
    subgraph::Column,
};
use crate::Error;

pub(crate) enum Projection {
    Columns(Vec<Column>),
    /// With the properties that the clauses before it read while they were not set.
    Cypher(Box<Paused>, Params, HashSet<(NodeId, Symbol)>),
}

/// The one row of a subgraph, or none if it has no columns.
pub(super) fn row_of(columns: &[Column], graph: &dyn GraphRead) -> Vec<Vec<Value>> {
    let cell = |it: &Column| graph.node_property(NodeId::new(Draft::SPACE, it.node), it.property);
    Vec::from_iter((!columns.is_empty()).then(|| columns.iter().map(cell).collect()))
}

impl Projection {
    /// Into how many parts its rows fall, each of which can be evaluated by itself.
    pub fn parts(&self) -> usize {
        match self {
            Self::Columns(_) => 1,
            Self::Cypher(paused, ..) => paused.parts(),
        }
    }

    /// Whether `record` has a property that was read of `node` before it could be computed.
    pub fn has_read_early(&self, node: NodeId, record: &Record) -> bool {
        let Self::Cypher(.., unset) = self else { return false };
        record.properties.iter().any(|property| unset.contains(&(node, property.key)))
    }

    /// The rows of one part, on a graph that [`over_experience`] has made.
    pub fn finish(
        &self,
        part: usize,
        graph: &dyn GraphRead,
        site: Site<'_>,
    ) -> Result<Vec<Vec<Value>>, Error> {
        match self {
            Self::Columns(columns) => Ok(row_of(columns, graph)),
            Self::Cypher(paused, params, _) => {
                Ok(paused.part(part).finish(graph, &site.context(params))?.rows)
            }
        }
    }
}

/// Gives `read` a submission's own `graph` as its `RETURN` sees it.
pub(crate) fn over_experience<T>(
    graph: impl GraphRead,
    copies: Option<Arc<Copies>>,
    site: Site<'_>,
    read: impl FnOnce(&dyn GraphRead) -> T,
) -> T {
    read(&Overlay::new(Own { graph, copies }, site, &Reading::default()))
}
