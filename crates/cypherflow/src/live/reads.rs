//! What a live submission has read of the facts, and so which changes matter to it.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, Hasher},
    sync::Arc,
};

use cypherflow_graph::{
    Direction, Ends, Graph, GraphRead, Hop, IndexDefinition, Labels, NodeId, Properties, Record,
    Rel, RelId, Symbol, Value,
};
use foldhash::{HashMap, HashSet, quality::FixedState};
use parking_lot::Mutex;

use crate::{
    WorkingFolder,
    engine::Shared,
    files::{Pins, Reading},
    forward::forward,
    task::TaskSet,
};

/// Nodes and relationships go by their indexes among the facts.
#[derive(Default)]
pub(crate) struct Reads {
    /// True while the final `RETURN` is evaluated. What that reads of nodes' properties is noted row by
    /// row, since a change to them needs no new graph.
    pub skips_values: bool,
    /// `None` stands for any label, or any type.
    scans: HashSet<Option<Symbol>>,
    /// For each label and key, the hashes of the values that were sought.
    seeks: HashMap<(Option<Symbol>, Symbol), HashSet<u64>>,
    expansions: HashSet<(u32, Option<Symbol>)>,
    /// Nodes whose labels or existence count.
    nodes: HashSet<u32>,
    /// `None` stands for all of a node's properties.
    properties: HashSet<(u32, Option<Symbol>)>,
    rels: HashSet<u32>,
    /// How often each node has been copied into a graph.
    copies: HashMap<u32, u32>,
    /// Whether something was asked that any change could alter.
    is_global: bool,
}

fn hash(value: &Value) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    value.hash_equivalent(&mut hasher);
    hasher.finish()
}

fn has_label(record: &Record, label: Option<Symbol>) -> bool {
    label.is_none_or(|label| record.labels.has(label))
}

impl Reads {
    pub fn note_copy(&mut self, node: NodeId) {
        self.nodes.insert(node.index());
        let copies = self.copies.entry(node.index()).or_default();
        *copies = copies.saturating_add(1);
    }

    /// How many things have been noted.
    pub fn count(&self) -> usize {
        let sought = self.seeks.values().map(HashSet::len).sum::<usize>();
        sought + self.expansions.len() + self.nodes.len() + self.properties.len() + self.rels.len()
    }

    pub fn copies_of(&self, node: u32) -> u32 {
        self.copies.get(&node).copied().unwrap_or(0)
    }

    /// Whether the submission might have come out with another graph, had it met `new` for `old`.
    pub fn minds_node(&self, node: u32, old: Option<&Record>, new: Option<&Record>) -> bool {
        let is_sought = |record: &Record, &(label, key): &(Option<Symbol>, Symbol)| {
            let value = record.properties.get(key).filter(|_| has_label(record, label));
            value.is_some_and(|value| self.seeks[&(label, key)].contains(&hash(value)))
        };
        let mut either = old.into_iter().chain(new);
        let Some((old, new)) = old.zip(new).filter(|(old, new)| old.labels == new.labels) else {
            let is_found = |record: &Record| {
                self.scans.iter().any(|&label| has_label(record, label))
                    || self.seeks.keys().any(|subject| is_sought(record, subject))
            };
            return self.is_global || self.nodes.contains(&node) || either.any(is_found);
        };
        let is_read = |key| self.properties.contains(&(node, key));
        let differs = |key: Symbol| old.properties.get(key) != new.properties.get(key);
        let is_resought = |subject: &(_, Symbol)| {
            differs(subject.1) && (is_sought(old, subject) || is_sought(new, subject))
        };
        self.is_global
            || is_read(None)
            || changed_keys(old, new).any(|key| is_read(Some(key)))
            || self.seeks.keys().any(is_resought)
    }

    /// Likewise, for a relationship.
    pub fn minds_rel(&self, rel: u32, old: Option<&Rel>, new: Option<&Rel>) -> bool {
        let ends = |rel: &Rel| (rel.from, rel.rel_type, rel.to);
        let is_followed = |(from, rel_type, to): (u32, Symbol, u32)| {
            let ways = [from, to].map(|node| [(node, None), (node, Some(rel_type))]);
            ways.as_flattened().iter().any(|way| self.expansions.contains(way))
        };
        let (old, new) = (old.map(ends), new.map(ends));
        self.is_global
            || self.rels.contains(&rel)
            || (old != new && old.into_iter().chain(new).any(is_followed))
    }

    pub fn minds_schema(&self) -> bool {
        self.is_global
    }
}

pub(super) fn changed_keys<'a>(old: &'a Record, new: &'a Record) -> impl Iterator<Item = Symbol> {
    let keys = old.properties.iter().chain(new.properties.iter()).map(|property| property.key);
    keys.filter(|&key| old.properties.get(key) != new.properties.get(key))
}

/// One snapshot of the facts, which notes what is read of it.
#[derive(Clone)]
pub(crate) struct Observed {
    pub facts: Arc<Graph>,
    /// The engine's tasks as they were when its graph was last built.
    pub tasks: Arc<TaskSet>,
    pub reads: Arc<Mutex<Reads>>,
    /// The files as they were when its graph was last built.
    pub files: Arc<Reading>,
    /// Those files, and the ones that its nodes name.
    pub pins: Pins,
}

impl Observed {
    /// With nothing read yet.
    pub fn new(shared: &Shared, facts: Arc<Graph>, folder: WorkingFolder) -> Self {
        let (files, pins) = Reading::of_watch(&shared.files, folder);
        let tasks = shared.tasks.current().into_owned();
        Self { facts, tasks, reads: Arc::default(), files: Arc::new(files), pins }
    }

    fn inner(&self) -> &Graph {
        &self.facts
    }

    fn note_value(&self, node: NodeId, key: Option<Symbol>) {
        let mut reads = self.reads.lock();
        reads.nodes.insert(node.index());
        if !reads.skips_values {
            reads.properties.insert((node.index(), key));
        }
    }

    fn globally(&self) -> &Graph {
        self.reads.lock().is_global = true;
        self.inner()
    }
}

/// Degrees and estimates only choose among plans that give the same rows.
impl GraphRead for Observed {
    forward!(degree, estimates);

    fn record(&self, node: NodeId) -> Option<&Record> {
        self.note_value(node, None);
        self.inner().record(node)
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.reads.lock().nodes.insert(node.index());
        self.inner().labels_of(node)
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.note_value(node, Some(key));
        self.inner().node_property(node, key)
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        self.reads.lock().rels.insert(rel.index());
        self.inner().ends(rel)
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        self.reads.lock().rels.insert(rel.index());
        self.inner().rel_properties(rel)
    }

    fn next_expiry(&self, rel: RelId) -> Option<i64> {
        self.reads.lock().rels.insert(rel.index());
        self.inner().next_expiry(rel)
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let start = out.len();
        self.inner().expand(node, direction, types, out);
        let Reads { expansions, nodes, .. } = &mut *self.reads.lock();
        let types = types.iter().copied().map(Some).chain(types.is_empty().then_some(None));
        expansions.extend(types.map(|rel_type| (node.index(), rel_type)));
        nodes.extend(out[start..].iter().map(|hop| hop.node.index()).chain([node.index()]));
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        self.reads.lock().scans.insert(label);
        self.inner().scan(label, from, out)
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        self.reads.lock().seeks.entry((label, key)).or_default().insert(hash(value));
        self.inner().seek(label, key, value, out);
    }

    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        self.globally().labels(out);
    }

    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        self.globally().rel_types(out);
    }

    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        self.globally().property_keys(out);
    }

    fn indexes(&self) -> Vec<IndexDefinition> {
        self.globally().indexes()
    }
}
