//! What a submission's record keeps for clients that come back: its request while it runs, and its
//! rows once it has ended.

use std::sync::Arc;

use cypherflow_graph::{
    Ends, Map, Node, NodeId, Path, RelId, Relationship, Value,
    encoding::{Decoder, Encoder, Malformed},
};

const SCALAR: u8 = 0;
const LIST: u8 = 1;
const MAP: u8 = 2;
const NODE: u8 = 3;
const RELATIONSHIP: u8 = 4;
const PATH: u8 = 5;

/// Above the nesting of anything that a statement takes or returns.
const MAX_LEVELS: usize = 512;

/// What is needed, beside its expression and parser, to start a submission again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Its parameters.
    pub params: Map,
    /// How many processes have died while running it.
    pub crashes: u32,
}

impl Request {
    /// The bytes for [`SubmissionRecord::appendix`](crate::SubmissionRecord::appendix), unless a
    /// parameter nests too deep to be read back.
    pub fn pack(&self) -> Option<Vec<u8>> {
        let mut packer = Packer { out: Vec::new(), limit: usize::MAX };
        packer.out.put_count(self.crashes.into());
        packer.entries(&self.params, MAX_LEVELS).map(|()| packer.out)
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        Ok(Self { crashes: from.count()?, params: read_entries(&mut from, MAX_LEVELS)? })
    }
}

/// What a submission returned.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// The names of the columns.
    pub columns: Arc<[String]>,
    /// A value for each column.
    pub rows: Vec<Vec<Value>>,
    /// Why nothing was computed.
    pub notice: Option<String>,
}

impl Answer {
    /// The bytes for [`SubmissionRecord::appendix`](crate::SubmissionRecord::appendix), unless they
    /// are more than about `limit`.
    pub fn pack(
        columns: &[String],
        rows: &[Vec<Value>],
        notice: Option<&str>,
        limit: usize,
    ) -> Option<Vec<u8>> {
        let mut packer = Packer { out: Vec::with_capacity(64), limit };
        packer.out.put_text(notice.unwrap_or_default());
        packer.out.put_count(columns.len() as u64);
        columns.iter().for_each(|column| packer.out.put_text(column));
        packer.out.put_count(rows.len() as u64);
        rows.iter().try_for_each(|row| packer.items(row, MAX_LEVELS)).map(|()| packer.out)
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        Ok(Self {
            notice: Some(from.text()?).filter(|notice| !notice.is_empty()).map(Into::into),
            columns: from.list(|from| from.text().map(String::from))?,
            rows: from.list(|from| from.list(|from| read_value(from, MAX_LEVELS)))?,
        })
    }
}

/// The canonical encoding has no nodes, relationships or paths, since those are not data.
struct Packer {
    out: Vec<u8>,
    limit: usize,
}

impl Packer {
    fn value(&mut self, value: &Value, levels: usize) -> Option<()> {
        let levels = levels.checked_sub(1)?;
        match value {
            Value::List(items) => self.tagged(LIST).items(items, levels)?,
            Value::Map(map) => self.tagged(MAP).entries(map, levels)?,
            Value::Node(node) => self.tagged(NODE).node(node),
            Value::Relationship(rel) => self.tagged(RELATIONSHIP).relationship(rel),
            Value::Path(path) => {
                self.tagged(PATH).out.put_count(path.nodes.len() as u64);
                path.nodes.iter().for_each(|node| self.node(node));
                self.out.put_count(path.relationships.len() as u64);
                path.relationships.iter().for_each(|rel| self.relationship(rel));
            }
            Value::NodeRef(_) | Value::RelRef(_) | Value::PathRef(_) => return None,
            scalar => self.tagged(SCALAR).out.put_value(scalar),
        }
        (self.out.len() <= self.limit).then_some(())
    }

    fn tagged(&mut self, tag: u8) -> &mut Self {
        self.out.push(tag);
        self
    }

    fn items(&mut self, items: &[Value], levels: usize) -> Option<()> {
        self.out.put_count(items.len() as u64);
        items.iter().try_for_each(|item| self.value(item, levels))
    }

    fn entries(&mut self, map: &Map, levels: usize) -> Option<()> {
        self.out.put_count(map.len() as u64);
        map.iter().try_for_each(|(key, value)| {
            self.out.put_text(key);
            self.value(value, levels)
        })
    }

    fn node(&mut self, node: &Node) {
        self.out.put_count(node.id.0);
        self.out.put_record(&node.record);
    }

    fn relationship(&mut self, rel: &Relationship) {
        [rel.id.0, rel.ends.from.0, rel.ends.to.0].iter().for_each(|&id| self.out.put_count(id));
        self.out.put_text(rel.ends.rel_type.as_str());
        self.out.put_properties(&rel.properties);
    }
}

fn read_value(from: &mut Decoder<'_>, levels: usize) -> Result<Value, Malformed> {
    let levels = levels.checked_sub(1).ok_or(Malformed("a value nests too deep"))?;
    Ok(match from.array()? {
        [SCALAR] => from.value()?,
        [LIST] => from.list(|from| read_value(from, levels))?,
        [MAP] => read_entries(from, levels)?.into(),
        [NODE] => Value::Node(read_node(from)?.into()),
        [RELATIONSHIP] => Value::Relationship(read_relationship(from)?.into()),
        [PATH] => {
            let (nodes, relationships) = (from.list(read_node)?, from.list(read_relationship)?);
            Value::Path(Path { nodes, relationships }.into())
        }
        _ => return Err(Malformed("a value is of an unknown kind")),
    })
}

fn read_entries(from: &mut Decoder<'_>, levels: usize) -> Result<Map, Malformed> {
    from.list(|from| Ok((from.text()?.into(), read_value(from, levels)?)))
}

fn read_node(from: &mut Decoder<'_>) -> Result<Node, Malformed> {
    Ok(Node { id: NodeId(from.count()?), record: from.record()? })
}

fn read_relationship(from: &mut Decoder<'_>) -> Result<Relationship, Malformed> {
    let (id, start, end) = (RelId(from.count()?), NodeId(from.count()?), NodeId(from.count()?));
    let ends = Ends { from: start, rel_type: from.symbol()?, to: end };
    Ok(Relationship { id, ends, properties: from.properties()? })
}
