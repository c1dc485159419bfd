use std::collections::BTreeSet;

use crate::{
    Contribution, Direction, Ends, GraphError, Hop, Labels, NodeId, Properties, Record, RelId,
    Symbol, Value,
};

/// About how many nodes one call of [`GraphRead::scan`] yields.
pub const SCAN_BATCH: usize = 1024;

/// Reads a graph.
///
/// Methods that yield many things append them to a buffer of the caller's, so that a call through
/// `dyn GraphRead` is paid once for a batch. An id that the graph does not hold reads as absent.
pub trait GraphRead {
    /// A node's labels and properties, or `None` if it has been deleted.
    fn record(&self, node: NodeId) -> Option<&Record>;

    /// The labels of a node's [`record`](Self::record), for a graph that makes records on demand.
    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.record(node).map(|record| record.labels)
    }

    /// One property of a node, or null. A graph may answer here for *computed* properties, which
    /// its records do not list; so a property is read through this method, never from the record.
    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.record(node).and_then(|record| record.properties.get(key)).cloned().unwrap_or_default()
    }

    /// [`node_property`](Self::node_property) for each of `nodes`.
    fn node_properties(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<Value>) {
        out.extend(nodes.iter().map(|&node| self.node_property(node, key)));
    }

    /// A quicker [`node_properties`](Self::node_properties), for a graph that can tell cheaply that
    /// all the values are integers. Otherwise it returns false and appends nothing.
    fn node_integers(&self, _nodes: &[NodeId], _key: Symbol, _out: &mut Vec<i64>) -> bool {
        false
    }

    /// A relationship's type and nodes, or `None` if it has been deleted.
    fn ends(&self, rel: RelId) -> Option<Ends>;

    /// All properties of a relationship.
    fn rel_properties(&self, rel: RelId) -> Properties;

    /// One property of a relationship, or null.
    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.rel_properties(rel).get(key).cloned().unwrap_or_default()
    }

    /// When a relationship next loses a [contribution](GraphWrite::add_weight) or reaches its
    /// `expiresAt`, if it ever does.
    fn next_expiry(&self, rel: RelId) -> Option<i64> {
        self.rel_property(rel, *crate::EXPIRES_AT).as_i64()
    }

    /// The live [contributions](GraphWrite::add_weight) to a relationship's weight, or equivalent ones.
    /// A plain relationship has none.
    fn contributions(&self, _rel: RelId) -> Vec<Contribution> {
        Vec::new()
    }

    /// The relationships of `node` that have one of `types` (which must be distinct), or any type if
    /// that is empty.
    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>);

    /// [`expand`](Self::expand) for each of `nodes`.
    fn expand_all(
        &self,
        nodes: &[NodeId],
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        nodes.iter().for_each(|&node| self.expand(node, direction, types, out));
    }

    /// An upper bound on what [`expand`](Self::expand) yields for any types, in constant time.
    fn degree(&self, node: NodeId, direction: Direction) -> usize;

    /// The part of `expand(node, ..)` that reaches `other`, found from the end with fewer
    /// relationships.
    fn between(
        &self,
        node: NodeId,
        other: NodeId,
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        let start = out.len();
        let forward = self.degree(node, direction) <= self.degree(other, direction.reversed());
        let (near, far, direction) =
            if forward { (node, other, direction) } else { (other, node, direction.reversed()) };
        self.expand(near, direction, types, out);
        let mut kept = start;
        for at in start..out.len() {
            if out[at].node == far {
                out[kept] = Hop { rel: out[at].rel, node: other };
                kept += 1;
            }
        }
        out.truncate(kept);
    }

    /// The next batch of the nodes that have `label` (or of all nodes), which may be empty. Start
    /// with `NodeId(0)`, and go on from the returned position until there is none.
    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId>;

    /// The nodes with `label` whose property `key` equals `value`, by Cypher's `=`.
    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        seek_by_scan(self, label, key, value, out);
    }

    /// About how many nodes [`seek`](Self::seek) would find. For planning only.
    fn estimate_seek(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> usize {
        let mut found = Vec::new();
        self.seek(label, key, value, &mut found);
        found.len()
    }

    /// About how many nodes have `label` (or how many there are). For planning only.
    fn estimate_nodes(&self, label: Option<Symbol>) -> usize;

    /// About how many relationships have `rel_type` (or how many there are). For planning only.
    fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize;

    /// Adds the labels that some node has to `out`.
    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        for_each_node(self, None, |node| {
            out.extend(self.record(node).iter().flat_map(|record| record.labels.iter()));
        });
    }

    /// Adds the types that some relationship has to `out`.
    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        for_each_rel(self, |rel| out.extend(self.ends(rel).map(|ends| ends.rel_type)));
    }

    /// Adds the keys that some node or relationship has to `out`. This reads the whole graph.
    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        let mut add = |all: &Properties| out.extend(all.iter().map(|entry| entry.key));
        for_each_node(self, None, |node| {
            self.record(node).into_iter().for_each(|record| add(&record.properties));
        });
        for_each_rel(self, |rel| add(&self.rel_properties(rel)));
    }

    /// Adds all the names that the graph uses to `catalog`. This reads the whole graph.
    fn catalog(&self, catalog: &mut Catalog) {
        self.labels(&mut catalog.labels);
        self.rel_types(&mut catalog.rel_types);
        self.property_keys(&mut catalog.keys);
    }

    /// The indexes and constraints that have been declared.
    fn indexes(&self) -> Vec<IndexDefinition> {
        Vec::new()
    }
}

/// Changes a graph. Every method either succeeds or changes nothing.
pub trait GraphWrite: GraphRead {
    /// Adds a node.
    fn create_node(&mut self, record: Record) -> Result<NodeId, GraphError>;

    /// Adds a relationship.
    fn create_rel(&mut self, ends: Ends, properties: Properties) -> Result<RelId, GraphError>;

    /// Replaces a node's labels and properties.
    fn update_node(&mut self, node: NodeId, record: Record) -> Result<(), GraphError>;

    /// Replaces a relationship's properties.
    fn update_rel(&mut self, rel: RelId, properties: Properties) -> Result<(), GraphError>;

    /// Deletes a node that has no relationships. Returns whether it was still there.
    fn delete_node(&mut self, node: NodeId) -> Result<bool, GraphError>;

    /// Deletes a relationship. Returns whether it was still there.
    fn delete_rel(&mut self, rel: RelId) -> Result<bool, GraphError>;

    /// Adds a contribution to the relationship of this type from `from` to `to`, which is created if there
    /// is none. Its `weight` reads as the sum of the contributions that have not expired, and it goes with
    /// the last of them. One that has expired already changes nothing.
    fn add_weight(
        &mut self,
        _from: NodeId,
        _rel_type: Symbol,
        _to: NodeId,
        _weight: f32,
        _expires_at: Option<i64>,
    ) -> Result<(), GraphError> {
        Err(GraphError::Refused("only facts have weights that add up".into()))
    }

    /// Replaces the declared indexes and constraints.
    fn set_indexes(&mut self, indexes: Vec<IndexDefinition>) -> Result<(), GraphError>;

    /// The graph in which `MERGE` looks for its pattern. Ids mean the same there as they do here.
    fn merge_scope(&self) -> &dyn GraphRead;
}

/// The names that a graph uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// Node labels.
    pub labels: BTreeSet<Symbol>,
    /// Relationship types.
    pub rel_types: BTreeSet<Symbol>,
    /// Property keys.
    pub keys: BTreeSet<Symbol>,
}

/// A declared index or unique constraint.
///
/// Lookups never need one: an index is built by the first lookup that can use it. A declared index
/// is built up front instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexDefinition {
    /// Its name.
    pub name: String,
    /// The label that it covers.
    pub label: Symbol,
    /// The properties that it covers.
    pub keys: Labels,
    /// Whether no two nodes may have equal values for all of those properties.
    pub unique: bool,
}

pub(crate) fn for_each_node<G: GraphRead + ?Sized>(
    graph: &G,
    label: Option<Symbol>,
    mut visit: impl FnMut(NodeId),
) {
    let (mut position, mut batch) = (Some(NodeId(0)), Vec::new());
    while let Some(from) = position {
        position = graph.scan(label, from, &mut batch);
        batch.drain(..).for_each(&mut visit);
    }
}

fn for_each_rel<G: GraphRead + ?Sized>(graph: &G, mut visit: impl FnMut(RelId)) {
    let mut hops = Vec::new();
    for_each_node(graph, None, |node| {
        graph.expand(node, Direction::Outgoing, &[], &mut hops);
        hops.drain(..).for_each(|hop| visit(hop.rel));
    });
}

/// [`GraphRead::seek`] without an index.
pub fn seek_by_scan<G: GraphRead + ?Sized>(
    graph: &G,
    label: Option<Symbol>,
    key: Symbol,
    value: &Value,
    out: &mut Vec<NodeId>,
) {
    for_each_node(graph, label, |node| {
        if graph.node_property(node, key).equals(value) == Some(true) {
            out.push(node);
        }
    });
}
