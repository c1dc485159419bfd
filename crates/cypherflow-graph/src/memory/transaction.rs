use super::{
    Graph, Rel,
    expiry::{EXPIRES_AT, WEIGHT, deadline_of},
    weights::{NEVER, Share, WeightChange, Weights},
};
use crate::{
    Ends, GraphError, GraphRead, GraphWrite, IndexDefinition, NodeId, Properties, Record, RelId,
    Symbol, Union, Value,
};

/// Changes to a [`Graph`] that are undone unless they are [committed](Self::commit).
#[derive(Debug)]
pub struct Transaction<'a> {
    pub(super) graph: &'a mut Graph,
    pub(super) undo: Vec<Undo>,
    pub(super) weights: Vec<(u32, WeightChange)>,
}

/// What a slot held before a change.
#[derive(Debug)]
pub(super) enum Undo {
    Node(u32, Option<Record>),
    Rel(u32, Option<Rel>),
    Indexes(Vec<IndexDefinition>),
    /// The units that the share had, if it was there.
    Share {
        rel: u32,
        old: Option<i64>,
        new: Share,
    },
    Weights(u32, Weights),
}

/// What a committed transaction touched. A slot may be listed more than once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The slots of nodes that were created, changed or deleted.
    pub nodes: Vec<u32>,
    /// The slots of relationships that were created, changed or deleted.
    pub rels: Vec<u32>,
    /// Whether the declared indexes changed.
    pub indexes: bool,
    /// What happened to contributions, in order, by the slots of their relationships.
    pub weights: Vec<(u32, WeightChange)>,
}

impl Changes {
    /// How many slots and changes of weight are listed.
    pub fn count(&self) -> usize {
        self.nodes.len() + self.rels.len() + self.weights.len()
    }

    /// Adds what a later transaction touched.
    pub fn append(&mut self, later: Self) {
        if *self == Self::default() {
            *self = later;
        } else {
            self.nodes.extend(later.nodes);
            self.rels.extend(later.rels);
            self.weights.extend(later.weights);
            self.indexes |= later.indexes;
        }
    }
}

impl Graph {
    /// Starts a transaction.
    pub fn begin(&mut self) -> Transaction<'_> {
        Transaction { graph: self, undo: Vec::new(), weights: Vec::new() }
    }

    fn check_unique(&self, constraint: &IndexDefinition, node: u32) -> Result<(), GraphError> {
        let values = |node| -> Option<Vec<&Value>> {
            let record = self.node(node).filter(|record| record.labels.has(constraint.label))?;
            constraint.keys.iter().map(|&key| record.properties.get(key)).collect()
        };
        let (Some(own), Some(&key)) = (values(node), constraint.keys.first()) else {
            return Ok(());
        };
        let mut others = Vec::new();
        self.seek(Some(constraint.label), key, own[0], &mut others);
        let others = others.iter().filter(|other| other.index() != node);
        let equal = |theirs: Vec<&Value>| own.iter().zip(theirs).all(|(a, b)| a.order(b).is_eq());
        if !others.filter_map(|other| values(other.index())).any(equal) {
            return Ok(());
        }
        Err(GraphError::NotUnique {
            constraint: constraint.name.clone(),
            label: constraint.label,
            key,
            value: own[0].clone(),
        })
    }
}

impl Transaction<'_> {
    /// The graph, with the changes so far.
    pub fn graph(&self) -> &Graph {
        self.graph
    }

    /// The slots of the nodes that have been written so far, each time with what it held before.
    pub fn replaced_nodes(&self) -> impl Iterator<Item = (u32, Option<&Record>)> {
        self.undo.iter().filter_map(|step| match step {
            Undo::Node(index, old) => Some((*index, old.as_ref())),
            _ => None,
        })
    }

    /// The same for relationships.
    pub fn replaced_rels(&self) -> impl Iterator<Item = (u32, Option<&Rel>)> {
        self.undo.iter().filter_map(|step| match step {
            Undo::Rel(index, old) => Some((*index, old.as_ref())),
            _ => None,
        })
    }

    /// Keeps the changes, unless they break a unique constraint.
    pub fn commit(mut self) -> Result<Changes, GraphError> {
        self.stop_sparing();
        let mut changes =
            Changes { weights: std::mem::take(&mut self.weights), ..Changes::default() };
        for step in &self.undo {
            match step {
                Undo::Node(index, _) => changes.nodes.push(*index),
                Undo::Rel(index, _) => changes.rels.push(*index),
                Undo::Indexes(_) => changes.indexes = true,
                Undo::Share { .. } | Undo::Weights(..) => {}
            }
        }
        let graph = &mut *self.graph;
        let declared_before = self.undo.iter().find_map(|step| match step {
            Undo::Indexes(old) => Some(old),
            _ => None,
        });
        for constraint in graph.declared.iter().filter(|index| index.unique) {
            let check = |node| graph.check_unique(constraint, node);
            if declared_before.is_some_and(|old| !old.contains(constraint)) {
                (0..graph.node_slots()).try_for_each(check)?;
            } else {
                changes.nodes.iter().copied().try_for_each(check)?;
            }
        }
        for step in self.undo.drain(..) {
            match step {
                Undo::Node(index, _) if graph.stored_node(index).is_none() => {
                    graph.vacant_nodes.insert(index)
                }
                Undo::Rel(index, _) if graph.stored_rel(index).is_none() => {
                    graph.vacant_rels.insert(index)
                }
                _ => false,
            };
        }
        Ok(changes)
    }

    fn stop_sparing(&mut self) {
        self.graph.node_deadlines.spared.clear();
        self.graph.rel_deadlines.spared.clear();
    }

    fn has_expired(&self, properties: &Properties) -> bool {
        deadline_of(properties) <= self.graph.moment()
    }

    pub(super) fn put_node(&mut self, index: u32, record: Option<Record>) {
        if record.as_ref().is_some_and(|record| self.has_expired(&record.properties)) {
            self.graph.node_deadlines.spared.insert(index);
        }
        self.undo.push(Undo::Node(index, self.graph.put_node(index, record)));
    }

    pub(super) fn put_rel(&mut self, index: u32, rel: Option<Rel>) {
        if rel.as_ref().is_some_and(|rel| self.has_expired(rel.properties())) {
            self.graph.rel_deadlines.spared.insert(index);
        }
        self.undo.push(Undo::Rel(index, self.graph.put_rel(index, rel)));
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.stop_sparing();
        while let Some(step) = self.undo.pop() {
            match step {
                Undo::Node(index, old) => drop(self.graph.put_node(index, old)),
                Undo::Rel(index, old) => drop(self.graph.put_rel(index, old)),
                Undo::Indexes(old) => drop(self.graph.put_indexes(old)),
                Undo::Share { rel, old, new } => {
                    let old = old.map(|units| Share { units, ..new });
                    self.graph.reweigh(rel, |slot| Weights::replace(slot, Some(new), old));
                }
                Undo::Weights(rel, old) => self.graph.reweigh(rel, |slot| *slot = Some(old)),
            }
        }
    }
}

impl Union for Transaction<'_> {
    #[inline]
    fn part(&self, _: u32) -> Option<&dyn GraphRead> {
        Some(&*self.graph)
    }

    fn spaces(&self) -> impl Iterator<Item = u32> {
        [self.graph.space].into_iter()
    }
}

fn free_slot(vacant: Option<u32>, slots: u32) -> Result<u32, GraphError> {
    vacant.or((slots < u32::MAX).then_some(slots)).ok_or(GraphError::Full)
}

fn check(properties: &Properties) -> Result<(), GraphError> {
    let key = *EXPIRES_AT;
    if properties.get(key).is_some_and(|time| !matches!(time, Value::Integer(_))) {
        let why = "it must be an integer, in milliseconds since 1970, such as timestamp() + 60000";
        return Err(GraphError::Unstorable { key, why });
    }
    properties.check_storable()
}

impl GraphWrite for Transaction<'_> {
    fn create_node(&mut self, record: Record) -> Result<NodeId, GraphError> {
        check(&record.properties)?;
        let index = free_slot(self.graph.vacant_nodes.min(), self.graph.node_slots())?;
        self.put_node(index, Some(record));
        Ok(NodeId::new(self.graph.space, index))
    }

    fn create_rel(&mut self, ends: Ends, properties: Properties) -> Result<RelId, GraphError> {
        check(&properties)?;
        self.record(ends.from).and(self.record(ends.to)).ok_or(GraphError::Deleted)?;
        let index = free_slot(self.graph.vacant_rels.min(), self.graph.rel_slots())?;
        let rel = Rel::new(ends.from.index(), ends.rel_type, ends.to.index(), properties);
        self.put_rel(index, Some(rel));
        Ok(RelId::new(self.graph.space, index))
    }

    fn update_node(&mut self, node: NodeId, record: Record) -> Result<(), GraphError> {
        check(&record.properties)?;
        self.record(node).ok_or(GraphError::Deleted)?;
        self.put_node(node.index(), Some(record));
        Ok(())
    }

    fn update_rel(&mut self, rel: RelId, mut properties: Properties) -> Result<(), GraphError> {
        check(&properties)?;
        let Ends { from, rel_type, to } = self.ends(rel).ok_or(GraphError::Deleted)?;
        if let Some(sum) = self.graph.weight(rel.index()) {
            match properties.get(*WEIGHT) == Some(&Value::Float(sum.into())) {
                true => properties.set(*WEIGHT, Value::Null),
                false => self.drop_weights(rel.index(), NEVER),
            }
        }
        self.put_rel(rel.index(), Some(Rel::new(from.index(), rel_type, to.index(), properties)));
        Ok(())
    }

    fn delete_node(&mut self, node: NodeId) -> Result<bool, GraphError> {
        if self.record(node).is_none() {
            return Ok(false);
        }
        let links = || self.graph.stored_links(node.index()).map(|link| link.rel);
        if links().any(|rel| self.graph.rel(rel).is_some()) {
            return Err(GraphError::Connected);
        }
        // A loop is listed twice.
        let expired: roaring::RoaringBitmap = links().collect();
        expired.iter().for_each(|rel| self.remove_rel(rel));
        self.put_node(node.index(), None);
        // The statement may still hold the id, so the slot is not reused before the commit.
        self.graph.vacant_nodes.remove(node.index());
        Ok(true)
    }

    fn delete_rel(&mut self, rel: RelId) -> Result<bool, GraphError> {
        if self.ends(rel).is_none() {
            return Ok(false);
        }
        self.remove_rel(rel.index());
        Ok(true)
    }

    fn add_weight(
        &mut self,
        from: NodeId,
        rel_type: Symbol,
        to: NodeId,
        weight: f32,
        expires_at: Option<i64>,
    ) -> Result<(), GraphError> {
        self.contribute(Ends { from, rel_type, to }, weight, expires_at)
    }

    fn set_indexes(&mut self, indexes: Vec<IndexDefinition>) -> Result<(), GraphError> {
        for index in &indexes {
            index.keys.iter().for_each(|&key| self.graph.build_index((Some(index.label), key)));
        }
        self.undo.push(Undo::Indexes(self.graph.put_indexes(indexes)));
        Ok(())
    }

    fn merge_scope(&self) -> &dyn GraphRead {
        &*self.graph
    }
}
