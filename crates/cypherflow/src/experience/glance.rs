//! Experience for a reader that must not take long.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use cypherflow_graph::{
    Direction, Ends, GraphRead, Hop, IndexDefinition, NodeId, Properties, Record, RelId, Symbol,
    Value,
};

use super::Experience;
use crate::{forward::forward, names::KEYS};

/// How many nodes or relationships one call may go through.
const MOST: usize = 2048;

/// A query's limits are checked between its calls on the graph. This declines each call that could be
/// slow by itself: it answers with nothing, and sets a flag that voids the query.
pub(crate) struct Glance {
    experience: Experience,
    pub has_declined: AtomicBool,
}

impl Glance {
    pub fn new(experience: Experience) -> Self {
        Self { experience, has_declined: false.into() }
    }

    #[inline]
    fn inner(&self) -> &Experience {
        &self.experience
    }

    fn decline(&self) {
        self.has_declined.store(true, Relaxed);
    }

    fn allows(&self, cost: Option<usize>) -> bool {
        let is_cheap = cost.is_some_and(|cost| cost <= MOST);
        if !is_cheap {
            self.decline();
        }
        is_cheap
    }

    fn seek_cost(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> Option<usize> {
        let Experience { facts, results, .. } = &self.experience;
        // The engine's properties are in no index.
        let scanned = if KEYS.owns(key) { results.estimate_nodes(label) } else { 0 };
        let sought = results.inner().seek_cost(label, key, value)?;
        Some(scanned + sought + facts.seek_cost(label, key, value)?)
    }
}

impl GraphRead for Glance {
    forward!(record, ends, rel_properties, next_expiry, degree, scan);

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.inner().node_property(node, key)
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.inner().rel_property(rel, key)
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        // One step of a query may expand a whole batch of nodes into `out`.
        if self.allows(Some(out.len() + self.degree(node, direction))) {
            self.inner().expand(node, direction, types, out);
        }
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        if self.allows(self.seek_cost(label, key, value)) {
            self.inner().seek(label, key, value, out);
        }
    }

    fn estimate_seek(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> usize {
        match self.seek_cost(label, key, value) {
            Some(_) => self.inner().estimate_seek(label, key, value),
            None => {
                self.decline();
                0
            }
        }
    }

    fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
        self.inner().estimate_nodes(label)
    }

    fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize {
        self.inner().estimate_rels(rel_type)
    }

    fn labels(&self, _: &mut BTreeSet<Symbol>) {
        self.decline();
    }

    fn rel_types(&self, _: &mut BTreeSet<Symbol>) {
        self.decline();
    }

    fn property_keys(&self, _: &mut BTreeSet<Symbol>) {
        self.decline();
    }

    fn indexes(&self) -> Vec<IndexDefinition> {
        self.inner().indexes()
    }
}
