use std::{collections::BTreeSet, hint::black_box};

use foldhash::HashSet;
use roaring::RoaringBitmap;

use super::{
    Graph, Rel,
    adjacency::{Link, Links},
    columns,
    expiry::WEIGHT,
    index::Subject,
    weights::NEVER,
};
use crate::{
    Direction, Ends, GraphRead, Hop, IndexDefinition, NodeId, Properties, Record, RelId,
    SCAN_BATCH, Symbol, Value, traits::seek_by_scan,
};

/// With fewer nodes than this to look at, a lookup builds no index.
pub(crate) const INDEX_THRESHOLD: usize = 16;

impl Graph {
    /// About how many nodes a [`seek`](GraphRead::seek) would look at, or `None` if it would have to
    /// build an index first.
    pub fn seek_cost(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> Option<usize> {
        let few = || Some(self.estimate_nodes(label)).filter(|&nodes| nodes < INDEX_THRESHOLD);
        self.lookups().estimate((label, key), value).or_else(few)
    }

    pub(super) fn build_index(&self, subject: Subject) {
        let with_record = |node| Some((node, self.stored_node(node)?));
        match subject.0 {
            None => self.lookups().build(subject, (0..self.node_slots()).filter_map(with_record)),
            Some(label) => {
                let nodes = self.by_label.get(&label).into_iter().flat_map(|nodes| nodes.iter());
                self.lookups().build(subject, nodes.filter_map(with_record));
            }
        }
    }

    #[inline]
    fn rel_by_id(&self, rel: RelId) -> Option<&Rel> {
        self.rel(rel.index()).filter(|_| rel.space() == self.space)
    }

    #[inline(never)]
    fn hide_hops(&self, hops: &mut Vec<Hop>, start: usize) {
        hops.extract_if(start.., |hop| self.rel(hop.rel.index()).is_none()).for_each(drop);
    }

    fn scan_stored(
        &self,
        label: Option<Symbol>,
        from: NodeId,
        out: &mut Vec<NodeId>,
    ) -> Option<NodeId> {
        let id = |index| NodeId::new(self.space, index);
        let start = from.index();
        let end = start.saturating_add(SCAN_BATCH as u32).min(self.node_slots());
        match label {
            None => {
                out.extend((start..end).filter(|&node| self.stored_node(node).is_some()).map(id))
            }
            Some(label) => {
                let nodes = self.by_label.get(&label)?;
                if !nodes.contains_range(start..end) {
                    let mut rest = nodes.range(start..).map(id);
                    out.extend(rest.by_ref().take(SCAN_BATCH));
                    return rest.next();
                }
                out.extend((start..end).map(id));
            }
        }
        (end < self.node_slots()).then(|| id(end))
    }

    #[inline]
    fn follow(&self, links: Option<&Links>, types: &[Symbol], mut visit: impl FnMut(Link)) {
        match links.map(Links::view) {
            None => {}
            Some(Ok(links)) => {
                for &link in links {
                    if types.is_empty() || types.contains(&self.kinds[link.kind as usize].0) {
                        visit(link);
                    }
                }
            }
            Some(Err(hub)) if types.is_empty() => hub.iter_from(Link::default()).for_each(visit),
            Some(Err(hub)) => {
                for &kind in types.iter().filter_map(|rel_type| self.kind_of.get(rel_type)) {
                    let links = hub.iter_from(Link { kind, rel: 0, node: 0 });
                    links.take_while(|link| link.kind == kind).for_each(&mut visit);
                }
            }
        }
    }
}

impl GraphRead for Graph {
    #[inline]
    fn record(&self, node: NodeId) -> Option<&Record> {
        if node.space() == self.space { self.node(node.index()) } else { None }
    }

    fn node_properties(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<Value>) {
        self.read_values(nodes, key, out);
    }

    fn node_integers(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<i64>) -> bool {
        let start = out.len();
        let promising =
            nodes.first().is_none_or(|&node| self.node_property(node, key).as_i64().is_some());
        let all =
            promising && self.read_numbers(nodes, columns::Subject { key, floats: false }, out);
        if !all {
            out.truncate(start);
        }
        all
    }

    #[inline]
    fn ends(&self, rel: RelId) -> Option<Ends> {
        let rel = self.rel_by_id(rel)?;
        let (from, to) = (NodeId::new(self.space, rel.from), NodeId::new(self.space, rel.to));
        Some(Ends { from, rel_type: rel.rel_type, to })
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        let found = self.rel_by_id(rel);
        let Some(mut properties) = found.map(|rel| rel.properties().clone()) else {
            return Properties::new();
        };
        if let Some(weight) = self.weight(rel.index()) {
            properties.set(*WEIGHT, f64::from(weight));
        }
        properties
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        let Some(found) = self.rel_by_id(rel) else { return Value::Null };
        match self.weights_of(rel.index()) {
            Some(weights) if key == *WEIGHT => Value::Float(weights.at(self.moment()).into()),
            _ => found.properties().get(key).into(),
        }
    }

    fn contributions(&self, rel: RelId) -> Vec<super::Contribution> {
        let shares = self.rel_by_id(rel).into_iter().flat_map(|_| self.stored_shares(rel.index()));
        let mut all = Vec::new();
        shares.filter(|it| it.expires_at > self.moment()).for_each(|share| share.parts(&mut all));
        all
    }

    fn next_expiry(&self, rel: RelId) -> Option<i64> {
        self.rel_by_id(rel).map(|_| self.live_deadline(rel.index())).filter(|&time| time < NEVER)
    }

    #[inline]
    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        let (space, index, start) = (self.space, node.index(), out.len());
        if node.space() != space {
            return;
        }
        let hop = |link: Link| Hop {
            rel: RelId::new(space, link.rel),
            node: NodeId::new(space, link.node),
        };
        if direction != Direction::Incoming {
            self.follow(self.outgoing.get(index as usize), types, |link| out.push(hop(link)));
        }
        if direction != Direction::Outgoing {
            self.follow(self.incoming.get(index as usize), types, |link| {
                if direction == Direction::Incoming || link.node != index {
                    out.push(hop(link));
                }
            });
        }
        if self.is_overdue() {
            self.hide_hops(out, start);
        }
    }

    fn expand_all(
        &self,
        nodes: &[NodeId],
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        // In tight loops the waits for memory overlap: first for the nodes' entries, then their lists.
        let side = if direction == Direction::Incoming { &self.incoming } else { &self.outgoing };
        let entries = nodes.iter().filter_map(|node| side.get(node.index() as usize));
        black_box(entries.clone().filter(|links| matches!(links, Links::List(_))).count());
        black_box(entries.fold(0, |all, links| match links {
            Links::List(list) => all | list[0].node,
            _ => all,
        }));
        nodes.iter().for_each(|&node| self.expand(node, direction, types, out));
    }

    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        let count =
            |side: &super::Chunks<Links>| side.get(node.index() as usize).map_or(0, Links::len);
        match direction {
            Direction::Outgoing => count(&self.outgoing),
            Direction::Incoming => count(&self.incoming),
            Direction::Both => count(&self.outgoing) + count(&self.incoming),
        }
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        let start = out.len();
        let next = self.scan_stored(label, from, out);
        if self.hides_nodes() {
            out.extract_if(start.., |node| self.node(node.index()).is_none()).for_each(drop);
        }
        next
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        let mut check = |node| {
            let found = self.node(node).and_then(|record| record.properties.get(key));
            if found.is_some_and(|found| found.equals(value) == Some(true)) {
                out.push(NodeId::new(self.space, node));
            }
        };
        if self.lookups().candidates((label, key), value, &mut check) {
            return;
        }
        if self.estimate_nodes(label) < INDEX_THRESHOLD {
            return seek_by_scan(self, label, key, value, out);
        }
        self.build_index((label, key));
        self.lookups().candidates((label, key), value, check);
    }

    fn estimate_seek(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> usize {
        self.lookups().estimate((label, key), value).unwrap_or_else(|| {
            let mut found = Vec::new();
            self.seek(label, key, value, &mut found);
            found.len()
        })
    }

    fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
        match label {
            None => self.nodes.len() - self.vacant_nodes.len() as usize,
            Some(label) => self.by_label.get(&label).map_or(0, |nodes| nodes.len() as usize),
        }
    }

    fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize {
        match rel_type {
            None => self.rels.len() - self.vacant_rels.len() as usize,
            Some(name) => self.kind_of.get(&name).map_or(0, |&kind| self.kinds[kind as usize].1),
        }
    }

    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        let is_used = |nodes: &RoaringBitmap| nodes.iter().any(|node| self.node(node).is_some());
        out.extend(self.by_label.iter().filter(|(_, nodes)| is_used(nodes)).map(|used| used.0));
    }

    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        out.extend(
            self.kinds.iter().map(|kind| kind.0).filter(|&it| self.count_rels(Some(it)) > 0),
        );
    }

    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        let nodes = (0..self.node_slots()).filter_map(|node| Some(&self.node(node)?.properties));
        let rels = (0..self.rel_slots()).filter_map(|rel| Some(self.rel(rel)?.properties()));
        let keys = nodes.chain(rels).flat_map(|all| all.iter().map(|entry| entry.key));
        // Hashing a symbol is cheaper than comparing names.
        out.extend(keys.collect::<HashSet<_>>());
        let is_weighted = |rel| self.weights_of(rel).is_some() && self.rel(rel).is_some();
        out.extend((0..self.weights.len() as u32).any(is_weighted).then(|| *WEIGHT));
    }

    fn indexes(&self) -> Vec<IndexDefinition> {
        self.declared.clone()
    }
}
