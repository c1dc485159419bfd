//! Reading the parts of elements, maps and lists.

use cypherflow_graph::{Ends, GraphError, NodeId, Properties, Record, RelId, Symbol, Value};

use crate::{
    Error, ErrorKind,
    error::{Result, described},
    plan::LabelTest,
    run::Machine,
};

impl Machine<'_> {
    #[inline]
    pub fn record(&self, node: NodeId) -> Result<&Record> {
        self.graph().record(node).ok_or_else(|| GraphError::Deleted.into())
    }

    /// A relationship's type and nodes, even if this statement has deleted it.
    pub fn ends(&self, rel: RelId) -> Result<Ends> {
        let deleted = || self.state.rare.as_ref()?.deleted_rels.get(&rel).copied();
        self.graph().ends(rel).or_else(deleted).ok_or_else(|| GraphError::Deleted.into())
    }

    /// All properties of a node or relationship; `None` for any other value.
    pub fn properties_of(&self, element: &Value) -> Result<Option<Properties>> {
        Ok(Some(match element {
            Value::NodeRef(node) => self.record(*node)?.properties.clone(),
            Value::Node(node) => node.record.properties.clone(),
            Value::RelRef(rel) => {
                self.graph().ends(*rel).ok_or(GraphError::Deleted)?;
                self.graph().rel_properties(*rel)
            }
            Value::Relationship(rel) => rel.properties.clone(),
            _ => return Ok(None),
        }))
    }

    pub(super) fn property(&self, target: &Value, key: Symbol) -> Result<Value> {
        let found = match target {
            Value::NodeRef(node) => self.graph().node_property(*node, key),
            Value::RelRef(rel) => self.graph().rel_property(*rel, key),
            Value::Map(map) => map.get(key.as_str()).into(),
            Value::Node(node) => node.record.properties.get(key).into(),
            Value::Relationship(rel) => rel.properties.get(key).into(),
            Value::Null => Value::Null,
            other => {
                return Err(Error::expected(
                    &format!("a map or an element to read `{key}` from"),
                    other,
                ));
            }
        };
        if found.is_null() && self.state.has_deleted {
            self.properties_of(target)?;
        }
        Ok(found)
    }

    pub(super) fn index(&self, target: &Value, index: &Value) -> Result<Value> {
        use Value::{Integer, List, Map, Node, NodeRef, Null, RelRef, Relationship, String};
        match (target, index) {
            (Null, _) | (_, Null) => Ok(Null),
            (List(items), &Integer(at)) => {
                let at = if at < 0 { at + items.len() as i64 } else { at };
                Ok(usize::try_from(at).ok().and_then(|at| items.get(at)).into())
            }
            (List(_), other) => Err(Error::expected("an integer to index a list", other)),
            (Map(map), String(key)) => Ok(map.get(key).into()),
            (Node(_) | NodeRef(_) | Relationship(_) | RelRef(_), String(key)) => {
                Symbol::existing(key).map_or(Ok(Null), |key| self.property(target, key))
            }
            (Map(_) | Node(_) | NodeRef(_) | Relationship(_) | RelRef(_), other) => {
                let message = format!(
                    "{} is indexed by a string, not by {}",
                    described(target),
                    described(other)
                );
                Err(Error::new(ErrorKind::MapKeyType, message))
            }
            (other, _) => Err(Error::expected("a list or a map to index", other)),
        }
    }

    #[inline]
    pub(super) fn has_labels(&self, target: &Value, test: &LabelTest) -> Result<Option<bool>> {
        Ok(Some(match (target, test) {
            (Value::NodeRef(node), LabelTest::All(wanted)) => {
                self.graph().labels_of(*node).is_some_and(|labels| labels.has_all(*wanted))
            }
            _ => return self.has_labels_in_general(target, test),
        }))
    }

    fn has_labels_in_general(&self, target: &Value, test: &LabelTest) -> Result<Option<bool>> {
        Ok(Some(match target {
            Value::NodeRef(node) => {
                self.graph().labels_of(*node).is_some_and(|labels| test.accepts(&labels))
            }
            Value::Node(node) => test.accepts(&node.record.labels),
            Value::RelRef(rel) => test.accepts(&[self.ends(*rel)?.rel_type]),
            Value::Relationship(rel) => test.accepts(&[rel.ends.rel_type]),
            Value::Null => return Ok(None),
            other => return Err(Error::expected("a node or a relationship", other)),
        }))
    }
}
