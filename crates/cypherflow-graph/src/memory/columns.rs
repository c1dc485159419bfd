//! Numeric properties laid out as columns, which a scan reads several times faster than records.
//!
//! The first scan of a chunk of nodes makes its column. Snapshots share it, and a write to the chunk
//! drops it.

use std::sync::OnceLock;

use super::{Graph, chunks::CHUNK};
use crate::{GraphRead, NodeId, Record, Symbol, Value};

/// A chunk has columns for at most this many keys.
const MAX_KEYS: usize = 4;
/// Fewer nodes of a chunk than this are read from their records.
const MIN_NODES: usize = CHUNK / 8;
/// How many nodes of a batch are looked at to tell the type of a property that some lack.
const SAMPLE: usize = 32;
/// Stands for a value of another type. The numbers with these bits or the next are such values too.
const OTHER: i64 = i64::MIN;
/// Stands for no value.
const ABSENT: i64 = OTHER + 1;

/// A property, and whether its floats are wanted or its integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Subject {
    pub key: Symbol,
    pub floats: bool,
}

/// The columns of one chunk, as a list that readers can add to.
#[derive(Debug, Default)]
pub(super) struct Columns(OnceLock<Box<Column>>);

#[derive(Debug)]
struct Column {
    subject: Subject,
    /// Empty if none of the values has the type.
    values: Box<[i64]>,
    complete: bool,
    next: Columns,
}

fn bits(record: Option<&Record>, subject: Subject) -> i64 {
    let bits = match record.and_then(|record| record.properties.get(subject.key)) {
        None => return ABSENT,
        Some(Value::Integer(integer)) if !subject.floats => *integer,
        Some(Value::Float(float)) if subject.floats => float.to_bits() as i64,
        _ => OTHER,
    };
    if bits == ABSENT { OTHER } else { bits }
}

impl Columns {
    fn get(&self, subject: Subject, records: &[Option<Record>]) -> Option<&Column> {
        let make = || {
            let values: Box<[i64]> =
                records.iter().map(|slot| bits(slot.as_ref(), subject)).collect();
            let others = values.iter().filter(|&&value| value <= ABSENT).count();
            let values = if others == values.len() { Box::default() } else { values };
            Box::new(Column { subject, values, complete: others == 0, next: Self::default() })
        };
        let mut rest = self;
        for _ in 0..MAX_KEYS {
            let column = rest.0.get_or_init(make);
            if column.subject == subject {
                return Some(column);
            }
            rest = &column.next;
        }
        None
    }
}

impl Graph {
    /// Appends each node's property, from a column if it seems to be numeric.
    pub(super) fn read_values(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<Value>) {
        let stored = |&node: &NodeId| self.record(node)?.properties.get(key);
        let floats = match nodes.iter().take(SAMPLE).find_map(stored) {
            Some(Value::Integer(_)) => false,
            Some(Value::Float(_)) => true,
            _ => return out.extend(nodes.iter().map(|node| stored(node).into())),
        };
        let float = |bits: i64| Value::Float(f64::from_bits(bits as u64));
        let mut all = Vec::new();
        match self.read_numbers(nodes, Subject { key, floats }, &mut all) {
            true if floats => out.extend(all.into_iter().map(float)),
            true => out.extend(all.into_iter().map(Value::Integer)),
            false => out.extend(all.into_iter().zip(nodes).map(|(bits, node)| match bits {
                ABSENT => Value::Null,
                OTHER => stored(node).into(),
                _ if floats => float(bits),
                _ => Value::Integer(bits),
            })),
        }
    }

    /// Appends the bits of each node's property, and returns whether all have the type.
    pub(super) fn read_numbers(
        &self,
        nodes: &[NodeId],
        subject: Subject,
        out: &mut Vec<i64>,
    ) -> bool {
        let chunk_of = |node: &NodeId| node.0 / CHUNK as u64;
        let Some(first) = nodes.first() else { return true };
        let gaps = nodes.iter().zip(first.0..).fold(0, |bits, (node, id)| bits | (node.0 ^ id));
        if gaps == 0 && nodes.last().map(chunk_of) == Some(chunk_of(first)) {
            return self.read_chunk(nodes, true, subject, out);
        }
        let mut complete = true;
        for run in nodes.chunk_by(|a, b| chunk_of(a) == chunk_of(b)) {
            complete &= self.read_chunk(run, false, subject, out);
        }
        complete
    }

    fn read_chunk(
        &self,
        nodes: &[NodeId],
        consecutive: bool,
        subject: Subject,
        out: &mut Vec<i64>,
    ) -> bool {
        let (first, start) = (nodes[0].index() as usize, out.len());
        // A column is shared between moments, so it holds what has expired.
        let has_expired = self.hides_nodes() && nodes.iter().any(|&it| self.record(it).is_none());
        let wanted = nodes.len() >= MIN_NODES && nodes[0].space() == self.space && !has_expired;
        let chunk = self.nodes.full_chunk(first).filter(|_| wanted);
        match chunk.and_then(|(records, columns)| columns.get(subject, records)) {
            Some(column) if column.values.is_empty() => out.resize(start + nodes.len(), OTHER),
            Some(Column { values, complete: true, .. }) if consecutive => {
                out.extend_from_slice(&values[first % CHUNK..][..nodes.len()]);
                return true;
            }
            Some(Column { values, .. }) => {
                out.extend(nodes.iter().map(|node| values[node.index() as usize % CHUNK]));
            }
            None => out.extend(nodes.iter().map(|&node| bits(self.record(node), subject))),
        }
        out[start..].iter().all(|&bits| bits > ABSENT)
    }
}
