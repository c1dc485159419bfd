//! The functions of nodes, relationships and paths.

use std::sync::Arc;

use cypherflow_cypher::Function::*;
use cypherflow_graph::{Ends, Value};

use super::Call;
use crate::{error::Result, run::Machine};

pub(super) fn apply(machine: &Machine, call: Call) -> Result<Value> {
    let of_ends = |ends: Ends| match call.function {
        Type => ends.rel_type.into(),
        StartNode => Value::NodeRef(ends.from),
        _ => Value::NodeRef(ends.to),
    };
    let of_id = |id: u64| {
        if call.function == Id { Value::Integer(id as i64) } else { id.to_string().into() }
    };
    Ok(match (call.function, &call.args[0]) {
        (Id | ElementId, Value::NodeRef(node)) => of_id(node.0),
        (Id | ElementId, Value::Node(node)) => of_id(node.id.0),
        (Id | ElementId, Value::RelRef(rel)) => of_id(rel.0),
        (Id | ElementId, Value::Relationship(rel)) => of_id(rel.id.0),
        (Labels, Value::NodeRef(node)) => machine.record(*node)?.labels.iter().copied().collect(),
        (Labels, Value::Node(node)) => node.record.labels.iter().copied().collect(),
        (Type | StartNode | EndNode, Value::RelRef(rel)) => of_ends(machine.ends(*rel)?),
        (Type | StartNode | EndNode, Value::Relationship(rel)) => of_ends(rel.ends),
        (Keys, Value::Map(map)) => map.keys().cloned().collect(),
        (Properties, map @ Value::Map(_)) => map.clone(),
        (Keys | Properties, element) => match machine.properties_of(element)? {
            Some(all) if call.function == Keys => all.iter().map(|property| property.key).collect(),
            Some(all) => all.to_map().into(),
            None => return Err(call.refuse(0)),
        },
        (Length, Value::PathRef(path)) => Value::Integer(path.hops.len() as i64),
        (Length, Value::Path(path)) => Value::Integer(path.relationships.len() as i64),
        (Nodes, Value::PathRef(path)) => [path.start]
            .into_iter()
            .chain(path.hops.iter().map(|hop| hop.node))
            .map(Value::NodeRef)
            .collect(),
        (Nodes, Value::Path(path)) => {
            path.nodes.iter().cloned().map(Arc::new).map(Value::Node).collect()
        }
        (Relationships, Value::PathRef(path)) => {
            path.hops.iter().map(|hop| Value::RelRef(hop.rel)).collect()
        }
        (Relationships, Value::Path(path)) => {
            path.relationships.iter().cloned().map(Arc::new).map(Value::Relationship).collect()
        }
        _ => return Err(call.refuse(0)),
    })
}
