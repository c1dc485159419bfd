//! The graph of one submission.

use foldhash::HashMap;
use parking_lot::Mutex;
use petgraph::{
    Direction::{Incoming, Outgoing},
    graph::{DiGraph, EdgeIndex, NodeIndex},
};

use crate::{
    Direction, Ends, GraphRead, Hop, NodeId, Properties, Record, RelId, SCAN_BATCH, Symbol, Value,
    memory::{INDEX_THRESHOLD, index::Indexes},
    properties::RelProperties,
    traits::seek_by_scan,
};

/// A graph that is built once and never loses an element, held in petgraph. Elements are numbered
/// in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    graph: DiGraph<Record, Edge>,
    indexes: Indexes,
    /// Whether any relationship has ever had properties.
    has_rel_properties: bool,
    hubs: Hubs,
}

/// petgraph's adjacency is untyped, so for a node with many relationships on one side, the first
/// search by type sorts them into this.
#[derive(Debug, Default)]
struct Hubs(Mutex<HashMap<(u32, Direction), ByType>>);

type ByType = HashMap<Symbol, Vec<Hop>>;

impl Clone for Hubs {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Up to this many relationships, a node's are simply gone through.
const FEW: usize = 64;

#[derive(Clone, Debug)]
struct Edge {
    rel_type: Symbol,
    properties: RelProperties,
}

impl Draft {
    /// The space of a draft's ids.
    pub const SPACE: u32 = 2;

    /// An empty graph with room for this many elements.
    pub fn with_capacity(nodes: usize, rels: usize) -> Self {
        Self { graph: DiGraph::with_capacity(nodes, rels), ..Self::default() }
    }

    /// How many nodes there are.
    #[inline]
    pub fn node_count(&self) -> u32 {
        self.graph.node_count() as u32
    }

    /// How many relationships there are.
    #[inline]
    pub fn rel_count(&self) -> u32 {
        self.graph.edge_count() as u32
    }

    /// Adds a node and returns its number.
    #[inline]
    pub fn add_node(&mut self, record: Record) -> u32 {
        self.indexes.update(self.node_count(), None, Some(&record));
        self.graph.add_node(record).index() as u32
    }

    /// Adds a relationship between two nodes of this graph and returns its number.
    #[inline]
    pub fn add_rel(&mut self, from: u32, rel_type: Symbol, to: u32, properties: Properties) -> u32 {
        self.has_rel_properties |= !properties.is_empty();
        let edge = Edge { rel_type, properties: RelProperties::new(properties) };
        let rel = self.graph.add_edge(from.into(), to.into(), edge).index() as u32;
        let hubs = self.hubs.0.get_mut();
        if !hubs.is_empty() {
            let back = (to != from).then_some((to, Direction::Both, from));
            let sides = [
                (from, Direction::Outgoing, to),
                (to, Direction::Incoming, from),
                (from, Direction::Both, to),
            ];
            for (node, direction, other) in sides.into_iter().chain(back) {
                if let Some(by_type) = hubs.get_mut(&(node, direction)) {
                    by_type.entry(rel_type).or_default().push(hop(rel, other));
                }
            }
        }
        rel
    }

    /// Node `node`, which must exist.
    #[inline]
    pub fn node(&self, node: u32) -> &Record {
        &self.graph[NodeIndex::from(node)]
    }

    /// The start, type and end of relationship `rel`, which must exist.
    #[inline]
    pub fn rel(&self, rel: u32) -> (u32, Symbol, u32) {
        let edge = &self.graph.raw_edges()[rel as usize];
        (edge.source().index() as u32, edge.weight.rel_type, edge.target().index() as u32)
    }

    /// The properties of relationship `rel`, which must exist.
    #[inline]
    pub fn properties_of(&self, rel: u32) -> &Properties {
        self.graph[EdgeIndex::from(rel)].properties.get()
    }

    /// The relationships that have properties.
    pub fn rels_with_properties(&self) -> impl Iterator<Item = u32> {
        let candidates = if self.has_rel_properties { self.rel_count() } else { 0 };
        (0..candidates).filter(|&rel| !self.properties_of(rel).is_empty())
    }

    /// Replaces node `node`, which must exist.
    #[inline]
    pub fn set_node(&mut self, node: u32, record: Record) {
        let slot = &mut self.graph[NodeIndex::from(node)];
        self.indexes.update(node, Some(slot), Some(&record));
        *slot = record;
    }

    /// Replaces the properties of relationship `rel`, which must exist.
    pub fn set_properties_of(&mut self, rel: u32, properties: Properties) {
        self.has_rel_properties = true;
        self.graph[EdgeIndex::from(rel)].properties = RelProperties::new(properties);
    }

    /// The relationships that start at `node`, newest first: number, type and other node.
    #[inline]
    pub fn outgoing(&self, node: u32) -> impl Iterator<Item = (u32, Symbol, u32)> {
        self.side(node, Outgoing)
    }

    /// The relationships that end at `node`, newest first: number, type and other node.
    #[inline]
    pub fn incoming(&self, node: u32) -> impl Iterator<Item = (u32, Symbol, u32)> {
        self.side(node, Incoming)
    }

    #[inline]
    fn side(
        &self,
        node: u32,
        side: petgraph::Direction,
    ) -> impl Iterator<Item = (u32, Symbol, u32)> {
        let first = self.graph.raw_nodes().get(node as usize).map(|node| node.next_edge(side));
        let mut next = first.unwrap_or(EdgeIndex::end());
        std::iter::from_fn(move || {
            let edge = self.graph.raw_edges().get(next.index())?;
            let rel = std::mem::replace(&mut next, edge.next_edge(side));
            let other = if side == Outgoing { edge.target() } else { edge.source() };
            Some((rel.index() as u32, edge.weight.rel_type, other.index() as u32))
        })
    }

    /// What [`GraphRead::expand`] yields, before its types are checked.
    #[inline]
    fn around(
        &self,
        node: NodeId,
        direction: Direction,
    ) -> impl Iterator<Item = (u32, Symbol, u32)> {
        let index = if node.space() == Self::SPACE { node.index() } else { u32::MAX };
        let unless = |excluded| if direction == excluded { u32::MAX } else { index };
        let incoming = self.incoming(unless(Direction::Outgoing));
        self.outgoing(unless(Direction::Incoming))
            .chain(incoming.filter(move |step| direction == Direction::Incoming || step.2 != index))
    }

    #[cold]
    fn expand_hub(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let mut hubs = self.hubs.0.lock();
        let by_type = hubs.entry((node.index(), direction)).or_insert_with(|| {
            let mut by_type = ByType::default();
            for (rel, rel_type, other) in self.around(node, direction) {
                by_type.entry(rel_type).or_default().push(hop(rel, other));
            }
            by_type
        });
        out.extend(types.iter().filter_map(|rel_type| by_type.get(rel_type)).flatten());
    }

    fn has_rel(&self, rel: RelId) -> bool {
        rel.space() == Self::SPACE && rel.index() < self.rel_count()
    }
}

#[inline]
fn id(node: u32) -> NodeId {
    NodeId::new(Draft::SPACE, node)
}

#[inline]
fn hop(rel: u32, other: u32) -> Hop {
    Hop { rel: RelId::new(Draft::SPACE, rel), node: id(other) }
}

impl GraphRead for Draft {
    #[inline]
    fn record(&self, node: NodeId) -> Option<&Record> {
        self.graph.node_weight(node.index().into()).filter(|_| node.space() == Self::SPACE)
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        let (from, rel_type, to) = self.has_rel(rel).then(|| self.rel(rel.index()))?;
        Some(Ends { from: id(from), rel_type, to: id(to) })
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        if self.has_rel(rel) { self.properties_of(rel.index()).clone() } else { Properties::new() }
    }

    #[inline]
    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let (start, limit) = (out.len(), if types.is_empty() { usize::MAX } else { FEW });
        let mut seen = 0;
        let is_whole = self.around(node, direction).all(|(rel, rel_type, other)| {
            if types.is_empty() || types.contains(&rel_type) {
                out.push(hop(rel, other));
            }
            seen += 1;
            seen <= limit
        });
        if !is_whole {
            out.truncate(start);
            self.expand_hub(node, direction, types, out);
        }
    }

    /// petgraph keeps no degrees, so beyond a few relationships this knows only "many".
    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        let counted = self.around(node, direction).take(FEW).count();
        if counted < FEW { counted } else { self.graph.edge_count() }
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        let end = from.index().saturating_add(SCAN_BATCH as u32).min(self.node_count());
        let wanted = |&node: &u32| label.is_none_or(|label| self.node(node).labels.has(label));
        out.extend((from.index()..end).filter(wanted).map(id));
        (end < self.node_count()).then(|| id(end))
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        if self.graph.node_count() < INDEX_THRESHOLD {
            return seek_by_scan(self, label, key, value, out);
        }
        self.indexes.build((label, key), (0..).zip(self.graph.node_weights()));
        self.indexes.candidates((label, key), value, |node| {
            if self.node_property(id(node), key).equals(value) == Some(true) {
                out.push(id(node));
            }
        });
    }

    fn estimate_nodes(&self, _: Option<Symbol>) -> usize {
        self.graph.node_count()
    }

    fn estimate_rels(&self, _: Option<Symbol>) -> usize {
        self.graph.edge_count()
    }
}
