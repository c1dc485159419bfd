//! Results as a graph that Cypher can read.

use std::{collections::BTreeSet, num::NonZeroU32, sync::Arc};

use cypherflow_graph::{
    Chunks, Direction, Ends, Graph, GraphRead, Hop, NodeId, Properties, Record, RelId, Symbol,
    Value, seek_by_scan,
};
use cypherflow_store::{Derivation, Results};
use foldhash::HashSet;

use crate::{
    forward::forward,
    names::{KEYS, Keys},
};

/// Results, and what only queries need to know of them. That part is brought up to date by
/// [`link`](Self::link), so that computing does not pay for it.
#[derive(Clone)]
pub(crate) struct Linked {
    pub results: Results,
    /// The digests of the engine's tasks.
    current: Arc<HashSet<[u8; 32]>>,
    recipe_is_current: Vec<bool>,
    /// Whether some derivation is of another version than the engine's.
    has_outdated: bool,
    linked_derivations: usize,
    linked_givens: usize,
    /// The derivation of each relationship.
    origins: Chunks<u32>,
    marks: Chunks<Mark>,
    /// For each derivation, one more than the index of the last before it with the same output.
    earlier_producers: Chunks<Option<NonZeroU32>>,
}

/// What the derivations say of one node.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// One more than the index of the first that produced it.
    producer: Option<NonZeroU32>,
    /// Likewise of the last.
    last_producer: Option<NonZeroU32>,
    /// Whether a submission has written it, with no task to produce it.
    is_given: bool,
    /// Whether one of a current version produced it, and whether one read it.
    is_made: bool,
    is_read: bool,
}

impl Linked {
    pub fn new(results: Results, current: HashSet<[u8; 32]>) -> Self {
        Self {
            results,
            current: Arc::new(current),
            recipe_is_current: Vec::new(),
            has_outdated: false,
            linked_derivations: 0,
            linked_givens: 0,
            origins: Chunks::default(),
            marks: Chunks::default(),
            earlier_producers: Chunks::default(),
        }
    }

    /// Changes whenever there is something new to save.
    pub fn progress(&self) -> (usize, usize) {
        (self.results.derivations.len(), self.results.revoked.position())
    }

    pub fn is_linked(&self) -> bool {
        self.linked_derivations == self.results.derivations.len() && self.results.graph.is_linked()
    }

    /// About how many steps [`link`](Self::link) would take.
    pub fn backlog(&self) -> usize {
        let Results { graph, derivations, given_again, .. } = &self.results;
        (derivations.len() - self.linked_derivations)
            + (graph.graph().rel_slots() as usize - self.origins.len())
            + (given_again.position() - self.linked_givens)
    }

    pub fn link(&mut self) {
        self.results.graph.link();
        let results = &self.results;
        let recipes = results.recipes.iter().skip(self.recipe_is_current.len());
        self.recipe_is_current.extend(recipes.map(|recipe| self.current.contains(&recipe.digest)));
        for index in self.linked_derivations..results.derivations.len() {
            let derivation = &results.derivations[index];
            let is_current = self.recipe_is_current[derivation.recipe as usize];
            self.has_outdated |= !is_current;
            let output = self.marks.slot(derivation.output as usize);
            output.producer = output.producer.or(NonZeroU32::new(index as u32 + 1));
            *self.earlier_producers.slot(index) =
                std::mem::replace(&mut output.last_producer, NonZeroU32::new(index as u32 + 1));
            output.is_made |= is_current;
            for rel in results.rels_of(index).filter_map(|rel| results.graph.graph().rel(rel)) {
                self.origins.push(index as u32);
                for node in [rel.from, rel.to] {
                    let mark = self.marks.slot(node as usize);
                    mark.is_given |= mark.producer.is_none();
                    mark.is_read |= is_current;
                }
            }
        }
        for node in results.given_again.since(self.linked_givens) {
            self.marks.slot(node as usize).is_given = true;
        }
        (self.linked_derivations, self.linked_givens) =
            (results.derivations.len(), results.given_again.position());
    }
}

/// Which derivations a reader sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Versions {
    All,
    /// Those made by the engine's tasks as they are now.
    Current,
}

pub(crate) struct ResultsView {
    data: Arc<Linked>,
    hides_outdated: bool,
    keys: &'static Keys,
}

impl ResultsView {
    pub(super) fn new(data: Arc<Linked>, versions: Versions) -> Self {
        Self {
            hides_outdated: versions == Versions::Current && data.has_outdated,
            data,
            keys: &KEYS,
        }
    }

    #[inline]
    pub(super) fn inner(&self) -> &Graph {
        self.data.results.graph.graph()
    }

    pub fn results(&self) -> &Results {
        &self.data.results
    }

    /// The derivations that produced node `index`, newest first.
    pub fn producers(&self, index: u32) -> impl Iterator<Item = u32> {
        let last = self.data.marks.get(index as usize).and_then(|mark| mark.last_producer);
        let earlier = |it: &NonZeroU32| self.data.earlier_producers[it.get() as usize - 1];
        std::iter::successors(last, earlier).map(|it| it.get() - 1)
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
        let producer = self.data.marks.get(node.index() as usize)?.producer?;
        self.provenance(&self.data.results.derivations[producer.get() as usize - 1], key)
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
        is_current: impl Fn(T) -> bool,
        read: impl FnOnce(&mut Vec<T>) -> R,
    ) -> R {
        let start = out.len();
        let result = read(out);
        if self.hides_outdated {
            out.extract_if(start.., |item| !is_current(*item)).for_each(drop);
        }
        result
    }

    fn hop_is_current(&self, hop: Hop) -> bool {
        let is_current = |origin: &Derivation| self.data.recipe_is_current[origin.recipe as usize];
        self.origin(hop.rel).is_some_and(is_current) && self.node_is_current(hop.node)
    }

    /// What only an old version produced is outdated, even if a current task has read it.
    fn node_is_current(&self, node: NodeId) -> bool {
        self.data
            .marks
            .get(node.index() as usize)
            .is_some_and(|mark| mark.is_made || (mark.is_given && mark.is_read))
    }
}

impl GraphRead for ResultsView {
    forward!(record, ends, degree, estimates);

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
        self.shown(out, |hop| self.hop_is_current(hop), expand);
    }

    fn expand_all(
        &self,
        nodes: &[NodeId],
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        let expand = |out: &mut _| self.inner().expand_all(nodes, direction, types, out);
        self.shown(out, |hop| self.hop_is_current(hop), expand);
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        self.shown(
            out,
            |node| self.node_is_current(node),
            |out| self.inner().scan(label, from, out),
        )
    }

    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        self.inner().labels(out);
    }

    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        self.inner().rel_types(out);
    }

    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        self.inner().property_keys(out);
        if self.estimate_rels(None) > 0 {
            out.extend(self.listed_keys());
        }
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        if self.keys.owns(key) {
            return seek_by_scan(self, label, key, value, out);
        }
        let seek = |out: &mut _| self.inner().seek(label, key, value, out);
        self.shown(out, |node| self.node_is_current(node), seek);
    }
}
