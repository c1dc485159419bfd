//! Adding up what is to be kept: results, what the history mentions of them, and the files they name.

use cypherflow_graph::{Graph, Properties, Value};
use cypherflow_store::{
    Answer, Blob, Content, Indexes, Request, Results, Status, SubmissionRecord, Trace,
};
use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use crate::{File, engine::Shared};

/// The files that some values name.
#[derive(Default)]
pub(super) struct Named(Vec<File>);

impl Named {
    pub fn blobs(&self) -> impl Iterator<Item = Blob> {
        self.0.iter().map(|file| file.blob)
    }

    #[inline]
    fn properties(&mut self, properties: &Properties) {
        properties.iter().for_each(|property| File::gather(&property.value, &mut self.0));
    }

    /// Rows also have nodes and relationships.
    fn returned(&mut self, value: &Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.returned(item)),
            Value::Map(map) => {
                self.0.extend(File::of(value));
                map.values().for_each(|item| self.returned(item));
            }
            Value::Node(node) => self.properties(&node.record.properties),
            Value::Relationship(rel) => self.properties(&rel.properties),
            Value::Path(path) => {
                path.nodes.iter().for_each(|node| self.properties(&node.record.properties));
                path.relationships.iter().for_each(|rel| self.properties(&rel.properties));
            }
            _ => {}
        }
    }

    pub fn graph(&mut self, graph: &Graph) {
        graph.nodes_from(0).for_each(|(_, node)| self.properties(&node.properties));
        let rels = (0..graph.rel_slots()).filter_map(|rel| graph.rel(rel));
        rels.for_each(|rel| self.properties(rel.properties()));
    }

    /// Those of the facts, as they are now and as running work still reads them.
    pub fn facts(&mut self, shared: &Shared) {
        let (now, lent) = shared.facts_in_use();
        self.graph(&now);
        for older in lent {
            let changes = now.changes_since(&older);
            let nodes = changes.nodes.iter().filter_map(|&node| older.node(node));
            nodes.for_each(|node| self.properties(&node.properties));
            let rels = changes.rels.iter().filter_map(|&rel| older.rel(rel));
            rels.for_each(|rel| self.properties(rel.properties()));
        }
    }

    pub fn results(&mut self, results: &Results) {
        self.graph(results.graph.graph());
        results.remnants.nodes(0).for_each(|(_, node)| self.properties(&node.properties));
    }

    /// Adds those that a submission's record names by itself, and returns the results that it mentions.
    pub fn record(&mut self, record: &SubmissionRecord) -> Indexes {
        let Trace { nodes, rels, tasks, .. } = Trace::read_tried(&record.trace).unwrap_or_default();
        let mut mentioned = Indexes::default();
        for node in nodes {
            match node {
                Content::Result(index) => _ = mentioned.nodes.insert(index),
                Content::Own(node) => self.properties(&node.properties),
            }
        }
        mentioned.derivations.extend(tasks.iter().filter_map(|task| task.derivation));
        rels.iter().for_each(|rel| self.properties(rel.properties()));
        if record.status == Status::Running {
            let params = Request::unpack(&record.appendix).unwrap_or_default().params;
            params.values().for_each(|value| self.returned(value));
        } else {
            let rows = Answer::unpack(&record.appendix).unwrap_or_default().rows;
            rows.iter().flatten().for_each(|value| self.returned(value));
        }
        mentioned
    }
}

/// What is to be kept so far, and how many bytes that takes. What several need is counted once.
pub(super) struct Tally<'a> {
    results: &'a Results,
    /// The size of each stored file.
    stored: &'a HashMap<blake3::Hash, u64>,
    pub whole: Indexes,
    pub mentioned: Indexes,
    pub files: HashSet<blake3::Hash>,
    pub bytes: u64,
    buffer: Vec<u8>,
}

impl<'a> Tally<'a> {
    pub fn new(results: &'a Results, stored: &'a HashMap<blake3::Hash, u64>) -> Self {
        let (whole, mentioned, files, buffer) = Default::default();
        Self { results, stored, whole, mentioned, files, bytes: 0, buffer }
    }

    /// Keeps a derivation with all that it read, unless that takes the total beyond `limit`.
    pub fn keep_derivation(&mut self, index: u32, limit: u64) -> bool {
        if self.whole.derivations.contains(index) {
            return true;
        }
        let (results, mut named) = (self.results, Named::default());
        let mut bytes = results.derivation_bytes(index, true, &mut self.buffer);
        if self.mentioned.derivations.contains(index) {
            bytes -= results.derivation_bytes(index, false, &mut self.buffer);
        }
        results.read_by(index).for_each(|rel| named.properties(rel.properties()));
        let mut nodes = smallvec::SmallVec::<[_; 8]>::from_iter(results.nodes_of(index));
        nodes.sort_unstable();
        nodes.dedup();
        let fits = self.spend(bytes, nodes.iter().copied(), named, limit);
        if fits {
            self.whole.nodes.extend(nodes);
            self.whole.derivations.insert(index);
        }
        fits
    }

    /// Keeps nodes in the graph, and files, whatever they take.
    pub fn keep_nodes(&mut self, nodes: &RoaringBitmap, named: Named) {
        self.spend(0, nodes.iter(), named, u64::MAX);
        self.whole.nodes |= nodes;
    }

    /// Keeps a submission and what it mentions, unless that takes the total beyond `limit`.
    pub fn keep_record(&mut self, record: &SubmissionRecord, limit: u64) -> bool {
        let (mut bytes, mut named) = (record_bytes(record), Named::default());
        if self.bytes.saturating_add(bytes) > limit {
            return false;
        }
        let mut mentioned = named.record(record);
        within(&mut mentioned, self.results);
        mentioned.derivations -= &self.mentioned.derivations;
        for index in &mentioned.derivations - &self.whole.derivations {
            bytes += self.results.derivation_bytes(index, false, &mut self.buffer);
            mentioned.nodes.insert(self.results.derivations[index as usize].output);
        }
        let fits = self.spend(bytes, mentioned.nodes.iter(), named, limit);
        if fits {
            self.mentioned.nodes |= mentioned.nodes;
            self.mentioned.derivations |= mentioned.derivations;
        }
        fits
    }

    fn spend(
        &mut self,
        mut bytes: u64,
        nodes: impl Iterator<Item = u32>,
        mut named: Named,
        limit: u64,
    ) -> bool {
        for node in
            nodes.filter(|&it| !self.whole.nodes.contains(it) && !self.mentioned.nodes.contains(it))
        {
            bytes += self.results.node_bytes(node, &mut self.buffer);
            named.properties(&self.results.node(node).properties);
        }
        let mut files =
            Vec::from_iter(named.blobs().map(|it| it.digest).filter(|it| !self.files.contains(it)));
        files.sort_unstable_by_key(|digest| *digest.as_bytes());
        files.dedup();
        bytes += files.iter().filter_map(|digest| self.stored.get(digest)).sum::<u64>();
        let fits = self.bytes.saturating_add(bytes) <= limit;
        if fits {
            self.bytes += bytes;
            self.files.extend(files);
        }
        fits
    }
}

/// Drops what is later than `results`, which a collection keeps anyway.
pub(super) fn within(indexes: &mut Indexes, results: &Results) {
    indexes.nodes.remove_range(results.graph.graph().node_slots()..);
    indexes.derivations.remove_range(results.derivations.len() as u32..);
}

/// About what a submission takes on disk, where a value larger than a page is rounded up.
pub(super) fn record_bytes(record: &SubmissionRecord) -> u64 {
    let size = record.size() as u64;
    if size > 4096 { size.next_power_of_two() } else { size }
}
