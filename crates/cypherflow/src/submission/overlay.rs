//! The graph that a submission's Cypher runs on: its own nodes, over a snapshot of Experience.
//!
//! A node that is copied from Experience keeps its id, so a variable means the same node before and
//! after a write has used it.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use cypherflow_graph::{
    Direction, Draft, Ends, GraphError, GraphRead, GraphWrite, Hop, IndexDefinition, Labels,
    NodeId, Properties, Record, RelId, Symbol, Value,
};
use cypherflow_store::RESULTS_SPACE;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::Site;
use crate::{Error, engine::STRIDE, experience::Experience, forward::forward, names::KEYS};

/// What a submission has copied from Experience.
#[derive(Clone, Default)]
pub(crate) struct Copies {
    numbers: HashMap<NodeId, u32>,
    /// By the copy's number: the original's id, `taskId` and `derivation`.
    originals: HashMap<u32, (NodeId, Value, Value)>,
    /// The ids of both the originals and their copies.
    rels: HashSet<RelId>,
}

impl Copies {
    /// The node that `node` is a copy of.
    #[inline]
    pub fn origin(&self, node: u32) -> Option<NodeId> {
        self.originals.get(&node).map(|original| original.0)
    }

    /// The copy of `node`, if the submission itself has made one.
    pub fn number_of(&self, node: NodeId) -> Option<u32> {
        self.numbers.get(&node).copied()
    }

    /// Notes that `node` is here what `theirs` is in `other`.
    pub fn take_one(&mut self, other: &Self, theirs: u32, node: u32) {
        self.originals
            .extend(other.originals.get(&theirs).map(|original| (node, original.clone())));
    }

    /// Notes the copies of an expansion, whose nodes have been added from `first` on.
    pub fn absorb(&mut self, other: &Self, first: u32) {
        self.originals.extend(other.originals.iter().map(|(node, of)| (first + node, of.clone())));
    }

    pub fn engine_property(&self, node: u32, key: Symbol) -> Option<Value> {
        let (_, task_id, derivation) = self.originals.get(&node)?;
        Some(if key == KEYS.task_id { task_id } else { derivation }.clone())
    }
}

/// The submission's own graph, in which copies go by the ids of their originals.
pub(super) struct Own<G> {
    pub graph: G,
    pub copies: Option<Arc<Copies>>,
}

impl<G> Own<G> {
    #[inline]
    fn inner(&self) -> &G {
        &self.graph
    }

    /// An id of Experience that has no copy stays as it is, and so reads as absent.
    #[inline]
    fn inward(&self, node: NodeId) -> NodeId {
        let copy = self.copies.as_ref().and_then(|copies| copies.numbers.get(&node));
        copy.map_or(node, |&number| NodeId::new(Draft::SPACE, number))
    }

    #[inline]
    fn outward(&self, node: NodeId) -> NodeId {
        self.copies.as_ref().and_then(|copies| copies.origin(node.index())).unwrap_or(node)
    }
}

impl<G: GraphRead> GraphRead for Own<G> {
    forward!(rel_properties, estimates);

    fn record(&self, node: NodeId) -> Option<&Record> {
        self.graph.record(self.inward(node))
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.graph.node_property(self.inward(node), key)
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.graph.rel_property(rel, key)
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        let ends = self.graph.ends(rel)?;
        Some(Ends { from: self.outward(ends.from), to: self.outward(ends.to), ..ends })
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let start = out.len();
        self.graph.expand(self.inward(node), direction, types, out);
        out[start..].iter_mut().for_each(|hop| hop.node = self.outward(hop.node));
    }

    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        self.graph.degree(self.inward(node), direction)
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        let start = out.len();
        let next = self.graph.scan(label, from, out);
        out[start..].iter_mut().for_each(|node| *node = self.outward(*node));
        next
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        let start = out.len();
        self.graph.seek(label, key, value, out);
        out[start..].iter_mut().for_each(|node| *node = self.outward(*node));
    }
}

/// What outlives the writes, for the clauses that follow them.
#[derive(Default)]
pub(super) struct Reading {
    /// Taken before the writes if the statement searches, and otherwise only if it is ever asked for.
    experience: OnceLock<Experience>,
    /// The properties of its own nodes that the statement asked for while they were not set.
    pub unset: Mutex<HashSet<(NodeId, Symbol)>>,
}

pub(super) struct Overlay<'a, G> {
    pub own: Own<G>,
    site: Site<'a>,
    /// Why there is no room for a larger graph.
    pub refusal: Option<Error>,
    /// The size at which room is asked for again.
    granted: u64,
    reading: &'a Reading,
    /// Whether a write has added a node or relationship of its own.
    pub has_created: bool,
    /// The relationships of Experience that the statement has matched.
    matched: BTreeSet<RelId>,
}

impl<'a, G> Overlay<'a, G> {
    pub fn new(own: Own<G>, site: Site<'a>, reading: &'a Reading) -> Self {
        let (refusal, granted, matched) = (None, STRIDE, BTreeSet::new());
        Self { own, site, refusal, granted, reading, has_created: false, matched }
    }

    /// Searches go to Experience alone.
    pub fn inner(&self) -> &'a Experience {
        self.reading.experience.get_or_init(|| self.site.experience())
    }
}

impl<G: GraphRead> Overlay<'_, G> {
    #[inline]
    fn holder(&self, space: u32) -> &dyn GraphRead {
        if space == Draft::SPACE { &self.own } else { self.inner() }
    }
}

impl<G: GraphRead> GraphRead for Overlay<'_, G> {
    forward!(scan, seek, estimates);

    fn record(&self, node: NodeId) -> Option<&Record> {
        self.holder(node.space()).record(node)
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.holder(node.space()).labels_of(node)
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        let value = self.holder(node.space()).node_property(node, key);
        if value.is_null() && self.has_created && node.space() == Draft::SPACE {
            self.reading.unset.lock().insert((node, key));
        }
        value
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        self.holder(rel.space()).ends(rel)
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        self.holder(rel.space()).rel_properties(rel)
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.holder(rel.space()).rel_property(rel, key)
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let start = out.len();
        self.own.expand(node, direction, types, out);
        if let Some(copies) = &self.own.copies {
            out.extract_if(start.., |hop| copies.rels.contains(&hop.rel)).for_each(drop);
        }
        if node.space() != Draft::SPACE {
            self.inner().expand(node, direction, types, out);
        }
    }

    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        let known = (node.space() != Draft::SPACE).then(|| self.inner().degree(node, direction));
        self.own.degree(node, direction) + known.unwrap_or(0)
    }
}

fn read_only<T>() -> Result<T, GraphError> {
    Err(GraphError::Refused(
        "a submission changes only what it creates; facts are changed with `query`, results never"
            .into(),
    ))
}

impl Overlay<'_, Draft> {
    /// Notes a write of the submission's own, unless its graph has outgrown its room.
    #[inline]
    fn grow(&mut self) -> Result<(), GraphError> {
        self.has_created = true;
        let size = u64::from(self.own.graph.node_count()) + u64::from(self.own.graph.rel_count());
        if size >= self.granted {
            self.granted = size + STRIDE;
            self.refusal = self.site.share.grow_to(size).err();
        }
        if self.refusal.is_some() { Err(GraphError::Full) } else { Ok(()) }
    }

    fn copies(&mut self) -> &mut Copies {
        Arc::make_mut(self.own.copies.get_or_insert_default())
    }

    /// The number of `node` in the submission's graph, into which it is copied if need be.
    #[inline]
    fn adopt(&mut self, node: NodeId) -> Result<u32, GraphError> {
        let inward = self.own.inward(node);
        if inward.space() == Draft::SPACE {
            return self
                .own
                .graph
                .record(inward)
                .map(|_| inward.index())
                .ok_or(GraphError::Deleted);
        }
        let experience = self.inner();
        let number = self.own.graph.add_node(experience.copy(node).ok_or(GraphError::Deleted)?);
        let [task_id, derivation] =
            [KEYS.task_id, KEYS.derivation].map(|key| experience.node_property(node, key));
        self.copies().numbers.insert(node, number);
        self.copies().originals.insert(number, (node, task_id, derivation));
        Ok(number)
    }

    /// Copies the matched relationships that are connected, through each other, to a copied node. One
    /// that the submission has written again between the same nodes is left out.
    pub fn copy_matched(&mut self) -> Result<(), GraphError> {
        let mut around = HashMap::<NodeId, Vec<(RelId, Ends)>>::default();
        for rel in std::mem::take(&mut self.matched) {
            let ends = self.ends(rel).ok_or(GraphError::Deleted)?;
            [ends.from, ends.to]
                .into_iter()
                .for_each(|node| around.entry(node).or_default().push((rel, ends)));
        }
        if around.is_empty() {
            return Ok(());
        }
        let own = (0..self.own.graph.rel_count()).map(|rel| RelId::new(Draft::SPACE, rel));
        let written: HashSet<_> = own.filter_map(|rel| self.own.ends(rel)).collect();
        // Copies are added as this goes, and are visited in their turn.
        let mut node = 0;
        while node < self.own.graph.node_count() {
            let original = self.own.outward(NodeId::new(Draft::SPACE, node));
            for (rel, ends) in around.remove(&original).unwrap_or_default() {
                if !written.contains(&ends) && self.copies().rels.insert(rel) {
                    self.copy_rel(rel, ends)?;
                }
            }
            node += 1;
        }
        Ok(())
    }

    fn copy_rel(&mut self, rel: RelId, ends: Ends) -> Result<(), GraphError> {
        let (from, to) = (self.adopt(ends.from)?, self.adopt(ends.to)?);
        let is_data = |(key, _): &_| rel.space() != RESULTS_SPACE || !KEYS.owns_on_rels(*key);
        let data = self.rel_properties(rel).pairs().filter(is_data).collect();
        let copy = self.own.graph.add_rel(from, ends.rel_type, to, data);
        self.copies().rels.insert(RelId::new(Draft::SPACE, copy));
        Ok(())
    }
}

impl GraphWrite for Overlay<'_, Draft> {
    fn create_node(&mut self, record: Record) -> Result<NodeId, GraphError> {
        record.properties.check_storable()?;
        self.grow()?;
        Ok(NodeId::new(Draft::SPACE, self.own.graph.add_node(record)))
    }

    fn create_rel(&mut self, ends: Ends, properties: Properties) -> Result<RelId, GraphError> {
        properties.check_storable()?;
        let (from, to) = (self.adopt(ends.from)?, self.adopt(ends.to)?);
        self.grow()?;
        Ok(RelId::new(Draft::SPACE, self.own.graph.add_rel(from, ends.rel_type, to, properties)))
    }

    fn update_node(&mut self, node: NodeId, record: Record) -> Result<(), GraphError> {
        if self.own.graph.record(node).is_none() {
            return read_only();
        }
        record.properties.check_storable()?;
        self.own.graph.set_node(node.index(), record);
        Ok(())
    }

    fn update_rel(&mut self, rel: RelId, properties: Properties) -> Result<(), GraphError> {
        if self.own.graph.ends(rel).is_some() {
            properties.check_storable()?;
            self.own.graph.set_properties_of(rel.index(), properties);
            Ok(())
        } else if properties == self.rel_properties(rel) {
            self.matched.insert(rel);
            Ok(())
        } else {
            read_only()
        }
    }

    fn delete_node(&mut self, _: NodeId) -> Result<bool, GraphError> {
        read_only()
    }

    fn delete_rel(&mut self, _: RelId) -> Result<bool, GraphError> {
        read_only()
    }

    fn set_indexes(&mut self, _: Vec<IndexDefinition>) -> Result<(), GraphError> {
        read_only()
    }

    fn merge_scope(&self) -> &dyn GraphRead {
        &self.own
    }
}
