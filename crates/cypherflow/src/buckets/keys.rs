//! Finding the fact that has a key, and keeping it the only one.

use cypherflow_graph::{
    GraphError, GraphRead, GraphWrite, IndexDefinition, NodeId, Record, Symbol, Value,
};

use super::NAMES;
use crate::Error;

/// The fact with `key`. Cypher can make several, until the bucket's first write forbids that.
pub(super) fn find<'g>(
    facts: &'g (impl GraphRead + ?Sized),
    label: Symbol,
    key: &Value,
) -> Result<Option<(NodeId, &'g Record)>, Error> {
    let mut found = Vec::new();
    facts.seek(Some(label), NAMES.key, key, &mut found);
    if found.len() > 1 {
        let count = found.len();
        return Err(Error::Graph(GraphError::Refused(format!(
            "{count} :{label} facts have the key {key}; a bucket needs each key to be unique"
        ))));
    }
    Ok(found.pop().and_then(|node| Some((node, facts.record(node)?))))
}

pub(super) fn key_of(record: &Record) -> Option<&str> {
    record.properties.get(NAMES.key)?.as_str()
}

/// Whether `index` makes its label a bucket.
pub(super) fn is_key_constraint(index: &IndexDefinition) -> bool {
    index.unique && *index.keys == [NAMES.key]
}

/// Declares that the keys of `label` are unique, unless that has been done.
pub(crate) fn make_unique(facts: &mut dyn GraphWrite, label: Symbol) -> Result<(), GraphError> {
    let mut indexes = facts.indexes();
    if indexes.iter().any(|index| index.label == label && is_key_constraint(index)) {
        return Ok(());
    }
    let name = format!("keys of {label}");
    indexes.push(IndexDefinition { name, label, keys: NAMES.key.into(), unique: true });
    facts.set_indexes(indexes)
}

/// Visits the nodes with `label`.
pub(super) fn for_each(
    facts: &(impl GraphRead + ?Sized),
    label: Symbol,
    mut visit: impl FnMut(NodeId),
) {
    let (mut position, mut batch) = (Some(NodeId(0)), Vec::new());
    while let Some(from) = position {
        position = facts.scan(Some(label), from, &mut batch);
        batch.drain(..).for_each(&mut visit);
    }
}
