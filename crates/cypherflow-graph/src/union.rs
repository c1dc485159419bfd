use std::collections::BTreeSet;

use crate::{
    Contribution, Direction, Ends, GraphRead, Hop, IndexDefinition, Labels, NodeId, Properties,
    Record, RelId, Symbol, Value,
};

/// Several graphs with no relationships between them, read as one. Each has its own id space.
pub trait Union {
    /// The graph whose ids are in `space`.
    fn part(&self, space: u32) -> Option<&dyn GraphRead>;

    /// Every space, in ascending order.
    fn spaces(&self) -> impl Iterator<Item = u32>;
}

fn parts(union: &impl Union) -> impl Iterator<Item = &dyn GraphRead> {
    union.spaces().filter_map(|space| union.part(space))
}

/// The part that holds all of `nodes`, if they are in one.
fn part_with_all<'u>(union: &'u impl Union, nodes: &[NodeId]) -> Option<&'u dyn GraphRead> {
    let first = nodes.first()?;
    let differences = nodes.iter().fold(0, |bits, node| bits | (node.0 ^ first.0));
    union.part(first.space()).filter(|_| NodeId(differences).space() == 0)
}

impl<U: Union> GraphRead for U {
    fn record(&self, node: NodeId) -> Option<&Record> {
        self.part(node.space())?.record(node)
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.part(node.space())?.labels_of(node)
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.part(node.space()).map_or(Value::Null, |part| part.node_property(node, key))
    }

    fn node_properties(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<Value>) {
        match part_with_all(self, nodes) {
            Some(part) => part.node_properties(nodes, key, out),
            None => out.extend(nodes.iter().map(|&node| self.node_property(node, key))),
        }
    }

    fn node_integers(&self, nodes: &[NodeId], key: Symbol, out: &mut Vec<i64>) -> bool {
        part_with_all(self, nodes).is_some_and(|part| part.node_integers(nodes, key, out))
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        self.part(rel.space())?.ends(rel)
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        self.part(rel.space()).map(|part| part.rel_properties(rel)).unwrap_or_default()
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.part(rel.space()).map_or(Value::Null, |part| part.rel_property(rel, key))
    }

    fn next_expiry(&self, rel: RelId) -> Option<i64> {
        self.part(rel.space())?.next_expiry(rel)
    }

    fn contributions(&self, rel: RelId) -> Vec<Contribution> {
        self.part(rel.space()).map(|part| part.contributions(rel)).unwrap_or_default()
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        if let Some(part) = self.part(node.space()) {
            part.expand(node, direction, types, out);
        }
    }

    fn expand_all(
        &self,
        nodes: &[NodeId],
        direction: Direction,
        types: &[Symbol],
        out: &mut Vec<Hop>,
    ) {
        match part_with_all(self, nodes) {
            Some(part) => part.expand_all(nodes, direction, types, out),
            None => nodes.iter().for_each(|&node| self.expand(node, direction, types, out)),
        }
    }

    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        self.part(node.space()).map_or(0, |part| part.degree(node, direction))
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        let mut spaces = self.spaces().skip_while(|&space| space < from.space());
        let space = spaces.next()?;
        let more = self.part(space)?.scan(label, from.max(NodeId::new(space, 0)), out);
        more.or_else(|| spaces.next().map(|next| NodeId::new(next, 0)))
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        parts(self).for_each(|part| part.seek(label, key, value, out));
    }

    fn estimate_seek(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> usize {
        parts(self).map(|part| part.estimate_seek(label, key, value)).sum()
    }

    fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
        parts(self).map(|part| part.estimate_nodes(label)).sum()
    }

    fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize {
        parts(self).map(|part| part.estimate_rels(rel_type)).sum()
    }

    fn labels(&self, out: &mut BTreeSet<Symbol>) {
        parts(self).for_each(|part| part.labels(out));
    }

    fn rel_types(&self, out: &mut BTreeSet<Symbol>) {
        parts(self).for_each(|part| part.rel_types(out));
    }

    fn property_keys(&self, out: &mut BTreeSet<Symbol>) {
        parts(self).for_each(|part| part.property_keys(out));
    }

    fn indexes(&self) -> Vec<IndexDefinition> {
        parts(self).flat_map(GraphRead::indexes).collect()
    }
}
