//! Putting vertices and edges.

use cypherflow_graph::{ArcStr, GraphError, GraphWrite, NodeId, Properties, Record, Value};

use super::{
    Edge, Timestamp, Vertex,
    stored::{self, NAMES},
};

pub(super) fn put(
    graph: &mut dyn GraphWrite,
    vertices: &[Vertex],
    edges: &[Edge],
    now: i64,
) -> Result<(), GraphError> {
    crate::buckets::make_unique(graph, NAMES.vertex)?;
    let is_alive = |expiration: Option<Timestamp>| expiration.is_none_or(|it| now < it.deadline());
    for vertex in vertices {
        let old = existing(graph, &vertex.key);
        if old.is_none() && !is_alive(vertex.expiration) {
            continue;
        }
        let (node, mut record) = old.map_or_else(
            || (None, blank(&vertex.key)),
            |(node, record)| (Some(node), record.clone()),
        );
        stored::set_value(&mut record.properties, vertex.value.as_ref());
        stored::set_expiration(&mut record.properties, vertex.expiration);
        if is_implicit(&record) {
            record.properties.set(NAMES.implicit, Value::Null);
        }
        save(graph, node, record)?;
    }
    for edge in edges.iter().filter(|edge| is_alive(edge.expiration)) {
        let tail = endpoint(graph, &edge.tail, edge.expiration)?;
        let head = endpoint(graph, &edge.head, edge.expiration)?;
        let deadline = edge.expiration.map(Timestamp::deadline);
        graph.add_weight(tail, NAMES.link, head, edge.weight, deadline)?;
    }
    Ok(())
}

/// The vertex at one end of an edge. An implicit one is made, or made to last as long as the edge.
fn endpoint(
    graph: &mut dyn GraphWrite,
    key: &ArcStr,
    expiration: Option<Timestamp>,
) -> Result<NodeId, GraphError> {
    let ends_sooner = |record: &Record| {
        let own = stored::deadline_of(&record.properties);
        own.is_some_and(|own| expiration.is_none_or(|edge| own < edge.deadline()))
    };
    let (node, mut record) = match existing(graph, key) {
        Some((node, old)) if is_implicit(old) && ends_sooner(old) => (Some(node), old.clone()),
        Some((node, _)) => return Ok(node),
        None => (None, blank(key)),
    };
    record.properties.set(NAMES.implicit, true);
    stored::set_expiration(&mut record.properties, expiration);
    save(graph, node, record)
}

fn existing<'g>(graph: &'g dyn GraphWrite, key: &ArcStr) -> Option<(NodeId, &'g Record)> {
    let node = stored::find(graph, key)?;
    Some((node, graph.record(node)?))
}

fn blank(key: &ArcStr) -> Record {
    Record::new(NAMES.vertex, Properties::one(NAMES.key, Value::String(key.clone())))
}

fn is_implicit(record: &Record) -> bool {
    record.properties.get(NAMES.implicit) == Some(&Value::Boolean(true))
}

fn save(
    graph: &mut dyn GraphWrite,
    node: Option<NodeId>,
    record: Record,
) -> Result<NodeId, GraphError> {
    match node {
        Some(node) => graph.update_node(node, record).map(|()| node),
        None => graph.create_node(record),
    }
}
