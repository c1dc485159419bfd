//! Values and replies in PackStream.

use bytes::{BufMut, BytesMut};
use cypherflow::{Node, Path, Properties, Relationship, Value};

use super::failure::Failure;

pub(super) struct Encoder<'a> {
    pub out: &'a mut BytesMut,
    /// From Bolt 5 on, elements have their ids as text too.
    pub has_element_ids: bool,
}

/// The markers of a kind of value: for a size below 16, and for one of a byte. Wider ones follow it.
type Markers = (u8, u8);
const STRING: Markers = (0x80, 0xD0);
const LIST: Markers = (0x90, 0xD4);
const MAP: Markers = (0xA0, 0xD8);

impl Encoder<'_> {
    pub fn success(&mut self, metadata: &[(&str, Value)]) {
        self.structure(0x70, 1);
        self.map(metadata.iter().map(|(key, value)| (*key, value)));
    }

    pub fn record(&mut self, row: &[Value]) {
        self.structure(0x71, 1);
        self.list(row, Self::value);
    }

    pub fn ignored(&mut self) {
        self.structure(0x7E, 0);
    }

    pub fn failure(&mut self, Failure { code, message }: &Failure) {
        self.structure(0x7F, 1);
        self.map([("code", &(*code).into()), ("message", &message.as_str().into())].into_iter());
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Boolean(boolean) => self.out.put_u8(0xC2 + u8::from(*boolean)),
            Value::Integer(integer) => self.integer(*integer),
            Value::Float(float) => self.marked(0xC1, float.to_be_bytes()),
            Value::String(text) => self.text(text),
            Value::List(items) => self.list(items, Self::value),
            Value::Map(map) => self.map(map.iter().map(|(key, value)| (key.as_str(), value))),
            Value::Node(node) => self.node(node),
            Value::Relationship(rel) => {
                self.relationship(0x52, rel, &[rel.id.0, rel.ends.from.0, rel.ends.to.0]);
            }
            Value::Path(path) => self.path(path),
            // No row holds a reference.
            Value::Null | Value::NodeRef(_) | Value::RelRef(_) | Value::PathRef(_) => {
                self.out.put_u8(0xC0);
            }
        }
    }

    fn integer(&mut self, integer: i64) {
        match integer {
            -16..128 => self.out.put_i8(integer as i8),
            _ if let Ok(small) = i8::try_from(integer) => self.marked(0xC8, small.to_be_bytes()),
            _ if let Ok(small) = i16::try_from(integer) => self.marked(0xC9, small.to_be_bytes()),
            _ if let Ok(small) = i32::try_from(integer) => self.marked(0xCA, small.to_be_bytes()),
            _ => self.marked(0xCB, integer.to_be_bytes()),
        }
    }

    fn text(&mut self, text: &str) {
        self.size(STRING, text.len());
        self.out.put_slice(text.as_bytes());
    }

    fn list<T>(&mut self, items: &[T], mut encode: impl FnMut(&mut Self, &T)) {
        self.size(LIST, items.len());
        items.iter().for_each(|item| encode(self, item));
    }

    fn map<'v>(&mut self, entries: impl ExactSizeIterator<Item = (&'v str, &'v Value)>) {
        self.size(MAP, entries.len());
        for (key, value) in entries {
            self.text(key);
            self.value(value);
        }
    }

    fn node(&mut self, Node { id, record }: &Node) {
        self.element(0x4E, &[id.0], &record.properties, |this| {
            this.list(&record.labels, |this, label| this.text(label.as_str()));
        });
    }

    fn relationship(&mut self, tag: u8, rel: &Relationship, ids: &[u64]) {
        self.element(tag, ids, &rel.properties, |this| this.text(rel.ends.rel_type.as_str()));
    }

    /// Every element is laid out alike: ids, its labels or type, properties, and the ids as text.
    fn element(&mut self, tag: u8, ids: &[u64], all: &Properties, name: impl FnOnce(&mut Self)) {
        let element_ids = if self.has_element_ids { ids } else { &[] };
        self.structure(tag, (ids.len() + 2 + element_ids.len()) as u8);
        ids.iter().for_each(|&id| self.integer(id as i64));
        name(self);
        self.map(all.iter().map(|property| (property.key.as_str(), &property.value)));
        element_ids.iter().for_each(|id| self.text(&id.to_string()));
    }

    /// Its nodes, its relationships without their ends, and for each step the position of a
    /// relationship (from 1, and negative against its direction) and of the node reached.
    fn path(&mut self, Path { nodes, relationships }: &Path) {
        let (mut distinct, mut positions) = (Vec::new(), foldhash::HashMap::default());
        for node in nodes {
            positions.entry(node.id).or_insert_with(|| {
                distinct.push(node);
                distinct.len() as i64 - 1
            });
        }
        self.structure(0x50, 3);
        self.list(&distinct, |this, node| this.node(node));
        self.list(relationships, |this, rel| this.relationship(0x72, rel, &[rel.id.0]));
        self.size(LIST, 2 * relationships.len());
        for ((rel, ends), position) in relationships.iter().zip(nodes.windows(2)).zip(1..) {
            self.integer(if rel.ends.from == ends[0].id { position } else { -position });
            self.integer(positions[&ends[1].id]);
        }
    }

    fn structure(&mut self, tag: u8, fields: u8) {
        self.marked(0xB0 + fields, [tag]);
    }

    fn size(&mut self, (tiny, wide): Markers, size: usize) {
        match size {
            0..0x10 => self.out.put_u8(tiny + size as u8),
            0x10..0x100 => self.marked(wide, [size as u8]),
            0x100..0x10000 => self.marked(wide + 1, (size as u16).to_be_bytes()),
            _ => self.marked(wide + 2, (size as u32).to_be_bytes()),
        }
    }

    fn marked<const N: usize>(&mut self, marker: u8, bytes: [u8; N]) {
        self.out.put_u8(marker);
        self.out.put_slice(&bytes);
    }
}
