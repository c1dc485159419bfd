//! Results as a graph that Cypher can read.

use std::{collections::BTreeSet, num::NonZeroU32, sync::Arc};

use cypherflow_graph::{
    Direction, Ends, Graph, GraphRead, Hop, NodeId, Properties, Record, RelId, Symbol, Value,
    seek_by_scan,
};
use cypherflow_store::{Derivation, Results};

use super::linked::{Linked, Standing};
use crate::{
    forward::forward,
    names::{KEYS, Keys},
};

/// Which derivations a reader sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Versions {
    /// All that have not been revoked.
    All,
    /// Those of them that the engine's tasks made as they are now, and that have not expired.
    Current,
}

pub(crate) struct ResultsView {
    data: Arc<Linked>,
    /// The lowest standing that it shows, and whether any derivation is below that.
    shows: Standing,
    hides_some: bool,
    keys: &'static Keys,
}

impl ResultsView {
    pub(super) fn new(data: Arc<Linked>, versions: Versions) -> Self {
        let shows = if versions == Versions::All { Standing::Outdated } else { Standing::Current };
        Self { shows, hides_some: data.lowest < shows, data, keys: &KEYS }
    }

    #[inline]
    pub(super) fn inner(&self) -> &Graph {
        self.data.results.graph.graph()
    }

    pub fn results(&self) -> &Results {
        &self.data.results
    }

    /// The derivations that produced node `index` and have not been revoked, newest first.
    pub fn producers(&self, index: u32) -> impl Iterator<Item = u32> {
        let last = self.data.marks.get(index as usize).and_then(|mark| mark.last_producer);
        let earlier = |it: &NonZeroU32| self.data.earlier_producers[it.get() as usize - 1];
        std::iter::successors(last, earlier)
            .map(|it| it.get() - 1)
            .filter(|&it| self.data.standing(it) > Standing::Gone)
    }

    /// Whether a submission has written node `index`, with no task to produce it.
    pub fn is_given(&self, index: u32) -> bool {
        self.data.marks.get(index as usize).is_some_and(|mark| mark.is_given)
    }

    /// The provenance that a relationship lists among its properties.
    fn listed_keys(&self) -> [Symbol; 3] {
        [self.keys.derivation, self.keys.task, self.keys.version]
    }

    fn origin(&self, rel: RelId) -> Option<&Derivation> {
        self.data.results.derivations.get(*self.data.origins.get(rel.index() as usize)? as usize)
    }

    fn node_provenance(&self, node: NodeId, key: Symbol) -> Option<Value> {
        let mut producer = self.data.marks.get(node.index() as usize)?.producer?.get() - 1;
        if self.data.lowest == Standing::Gone && self.data.standing(producer) == Standing::Gone {
            producer = self.producers(node.index()).last()?;
        }
        self.provenance(&self.data.results.derivations[producer as usize], key)
    }

    fn provenance(&self, derivation: &Derivation, key: Symbol) -> Option<Value> {
        let recipe = &self.data.results.recipes[derivation.recipe as usize];
        match key {
            _ if key == self.keys.derivation => Some(derivation.key.to_string().into()),
            _ if key == self.keys.task_id => Some(Value::Integer(derivation.task_id as i64)),
            _ if key == self.keys.task => Some(recipe.task.clone().into()),
            _ if key == self.keys.version => Some(recipe.version.clone().into()),
            _ => None,
        }
    }

    /// Lets `read` append to `out`, then takes back what this view does not show.
    #[inline]
    fn shown<T: Copy, R>(
        &self,
        out: &mut Vec<T>,
        is_shown: impl Fn(T) -> bool,
        read: impl FnOnce(&mut Vec<T>) -> R,
    ) -> R {
        let start = out.len();
        let result = read(out);
        if self.hides_some {
            out.extract_if(start.., |item| !is_shown(*item)).for_each(drop);
        }
        result
    }

    /// The inner graph knows its names, but not which of them only hidden elements have.
    fn for_names(&self, read: impl FnOnce(&dyn GraphRead)) {
        if self.hides_some { read(&Scanned(self)) } else { read(self.inner()) }
    }

    fn shows_hop(&self, hop: Hop) -> bool {
        let origin = self.data.origins.get(hop.rel.index() as usize);
        origin.is_some_and(|&origin| self.data.standing(origin) >= self.shows)
            && self.shows_node(hop.node)
    }

    /// What only an old version produced is outdated, even if a current task has read it.
    fn shows_node(&self, node: NodeId) -> bool {
        self.data.marks.get(node.index() as usize).is_some_and(|mark| match self.shows {
            Standing::Current => mark.made > 0 || (mark.is_given && mark.read > 0),
            _ => mark.mentions > 0,
        })
    }
}

/// A view that finds its names by reading all that it shows.
struct Scanned<'a>(&'a ResultsView);

impl Scanned<'_> {
    fn inner(&self) -> &ResultsView {
        self.0
    }
}

impl GraphRead for Scanned<'_> {
    forward!(record, ends, rel_properties, expand, degree, scan, estimates);
}

impl GraphRead for ResultsView {
    forward!(ends, degree, estimates);

    /// An id is no way to a node that is outdated.
    #[inline]
    fn record(&self, node: NodeId) -> Option<&Record> {
        let is_hidden =
            self.hides_some && self.shows == Standing::Current && !self.shows_node(node);
        self.inner().record(node).filter(|_| !is_hidden)
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        match self.keys.owns(key) {
            true => self.node_provenance(node, key).unwrap_or_default(),
            false => self.inner().node_property(node, key),
        }
    }

    fn node_properties(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<Value>) {
        match self.keys.owns(key) {
            true => out.extend(nodes.iter().map(|&node| self.node_property(node, key))),
            false => self.inner().node_properties(nodes, key, out),
        }
    }

    fn node_integers(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<i64>) -> bool {
        !self.keys.owns(key) && self.inner().node_integers(nodes, key, out)
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        let provenance =
            self.listed_keys().into_iter().map(|key| (key, self.rel_property(rel, key)));
        self.inner().rel_properties(rel).pairs().chain(provenance).collect()
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        match self.keys.owns_on_rels(key) {
            true => {
                self.origin(rel).and_then(|origin| self.provenance(origin, key)).unwrap_or_default()
            }
            false => self.inner().rel_property(rel, key),
        }
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let expand = |out: &mut _| self.inner().expand(node, direction, types, out);
        self.shown(out, |hop| self.shows_hop(hop), expand);
    }

    fn expand_all(
        &self,
        nodes: &[NodeId],
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        let expand = |out: &mut _| self.inner().expand_all(nodes, direction, types, out);
        self.shown(out, |hop| self.shows_hop(hop), expand);
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        self.shown(out, |node| self.shows_node(node), |out| self.inner().scan(label, from, out))
    }

    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        self.for_names(|graph| graph.labels(out));
    }

    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        self.for_names(|graph| graph.rel_types(out));
    }

    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        self.for_names(|graph| graph.property_keys(out));
        if !self.hides_some && self.estimate_rels(None) > 0 {
            out.extend(self.listed_keys());
        }
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        if self.keys.owns(key) {
            return seek_by_scan(self, label, key, value, out);
        }
        let seek = |out: &mut _| self.inner().seek(label, key, value, out);
        self.shown(out, |node| self.shows_node(node), seek);
    }
}
