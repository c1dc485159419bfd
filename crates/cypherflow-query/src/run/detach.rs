//! Copies what a row refers to out of the graph.

use std::sync::Arc;

use cypherflow_graph::{MAX_NESTING, Map, Node, NodeId, Path, RelId, Relationship, Value};

use super::{CELL, Machine, budget::too_deep};
use crate::{error::Result, plan::Slot};

/// About what the copy of a node or relationship takes.
const ELEMENT: usize = 80;

impl Machine<'_> {
    /// Appends the row in `columns` to `rows`, unless there are no columns.
    #[inline]
    pub fn keep_row(&mut self, columns: &[Slot], rows: &mut Vec<Vec<Value>>) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let (row, copied) = self.detach_row(columns)?;
        let bytes: usize = row.iter().map(|value| self.claim(value)).sum();
        rows.push(row);
        self.keep(3 * CELL + copied + bytes)
    }

    /// The row, and the bytes that were copied for it.
    #[inline]
    pub fn detach_row(&mut self, columns: &[Slot]) -> Result<(Vec<Value>, usize)> {
        let (mut row, mut bytes) = (Vec::with_capacity(columns.len()), 0);
        for &slot in columns {
            let value = self.get(slot);
            row.push(match value {
                Value::Integer(integer) => Value::Integer(*integer),
                _ => self.copy(value, MAX_NESTING, &mut bytes)?.unwrap_or_else(|| value.clone()),
            });
        }
        self.tick(bytes / CELL + row.iter().map(super::budget::effort).sum::<usize>())?;
        Ok((row, bytes))
    }

    pub fn detach(&self, value: &Value) -> Result<Value> {
        Ok(self.copy(value, MAX_NESTING, &mut 0)?.unwrap_or_else(|| value.clone()))
    }

    /// `None` if the value refers to nothing in the graph.
    fn copy(&self, value: &Value, levels: usize, bytes: &mut usize) -> Result<Option<Value>> {
        let (copy, size) = match value {
            Value::NodeRef(node) => (Value::Node(Arc::new(self.copy_node(*node))), ELEMENT),
            Value::RelRef(rel) => (Value::Relationship(Arc::new(self.copy_rel(*rel)?)), ELEMENT),
            Value::PathRef(path) => {
                let nodes = [path.start].into_iter().chain(path.hops.iter().map(|hop| hop.node));
                let nodes = nodes.map(|node| self.copy_node(node)).collect();
                let relationships =
                    path.hops.iter().map(|hop| self.copy_rel(hop.rel)).collect::<Result<_>>()?;
                (
                    Value::Path(Arc::new(Path { nodes, relationships })),
                    (path.hops.len() + 1) * 2 * ELEMENT,
                )
            }
            Value::List(_) | Value::Map(_) if levels == 0 => return Err(too_deep()),
            Value::List(items) => {
                let mut copy = None::<Vec<Value>>;
                for (at, item) in items.iter().enumerate() {
                    if let Some(item) = self.copy(item, levels - 1, bytes)? {
                        copy.get_or_insert_with(|| items.to_vec())[at] = item;
                    }
                }
                let Some(copy) = copy else { return Ok(None) };
                (Value::List(Arc::new(copy)), items.len() * CELL)
            }
            Value::Map(map) => {
                let mut copy = None::<Map>;
                for (key, item) in map.iter() {
                    if let Some(item) = self.copy(item, levels - 1, bytes)? {
                        copy.get_or_insert_with(|| Map::clone(map)).insert(key.clone(), item);
                    }
                }
                let Some(copy) = copy else { return Ok(None) };
                (copy.into(), map.len() * ELEMENT)
            }
            _ => return Ok(None),
        };
        *bytes += size;
        self.check_room(*bytes)?;
        Ok(Some(copy))
    }

    /// A deleted node has no labels or properties left.
    fn copy_node(&self, id: NodeId) -> Node {
        Node { id, record: self.graph().record(id).cloned().unwrap_or_default() }
    }

    fn copy_rel(&self, id: RelId) -> Result<Relationship> {
        Ok(Relationship { id, ends: self.ends(id)?, properties: self.graph().rel_properties(id) })
    }
}
