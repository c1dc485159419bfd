//! The graph that holds long-lived data.

mod adjacency;
mod aging;
mod chunks;
mod columns;
mod expiry;
mod growing;
pub(crate) mod index;
mod read;
mod sorted;
mod sparse;
mod sum;
mod texts;
mod transaction;
mod weights;

use std::sync::Arc;

use adjacency::{Link, Links};
pub use chunks::Chunks;
use expiry::{Deadlines, Moment, deadline_of};
pub use expiry::{EXPIRES_AT, WEIGHT};
use foldhash::HashMap;
pub use growing::GrowingGraph;
use index::Indexes;
pub(crate) use read::INDEX_THRESHOLD;
use roaring::RoaringBitmap;
pub use transaction::{Changes, Transaction};
pub use weights::{Contribution, Share, WeightChange};
use weights::{NEVER, Weights};

use crate::{IndexDefinition, Labels, Properties, Record, Symbol, properties::RelProperties};

/// A relationship between two nodes of one graph, which it names by index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rel {
    /// The node where it starts.
    pub from: u32,
    /// Its type.
    pub rel_type: Symbol,
    /// The node where it ends.
    pub to: u32,
    properties: RelProperties,
}

const _: () = assert!(size_of::<Option<Rel>>() <= 24);

impl Rel {
    /// A relationship.
    #[inline]
    pub fn new(from: u32, rel_type: Symbol, to: u32, properties: Properties) -> Self {
        let properties = RelProperties::new(properties);
        Self { from, rel_type, to, properties }
    }

    /// Its properties, without a `weight` that is a sum of contributions.
    #[inline]
    pub fn properties(&self) -> &Properties {
        self.properties.get()
    }
}

/// A property graph in memory, with typed adjacency and automatic indexes.
///
/// A clone is a snapshot. It shares memory with the original, and a later write to either copies
/// only the small part that it touches. Change a graph through [`begin`](Self::begin).
#[derive(Clone, Debug, Default)]
pub struct Graph {
    space: u32,
    nodes: Chunks<Option<Record>, columns::Columns>,
    rels: Chunks<Option<Rel>>,
    outgoing: Chunks<Links>,
    incoming: Chunks<Links>,
    by_label: HashMap<Symbol, Arc<RoaringBitmap>>,
    /// Each relationship type that has been used, and how many have it now.
    kinds: Vec<(Symbol, usize)>,
    kind_of: HashMap<Symbol, u32>,
    /// Slots below the end that hold nothing, and may be used again.
    vacant_nodes: RoaringBitmap,
    vacant_rels: RoaringBitmap,
    indexes: Indexes,
    texts: texts::TextIndexes,
    /// The same graph at another moment, whose indexes stand in for these until a node is written.
    lender: Option<Arc<Graph>>,
    declared: Vec<IndexDefinition>,
    /// By the slots of relationships.
    weights: Chunks<Option<Weights>>,
    node_deadlines: Deadlines,
    rel_deadlines: Deadlines,
    moment: Moment,
}

impl Graph {
    /// An empty graph whose ids are in `space`.
    pub fn new(space: u32) -> Self {
        Self { space, ..Self::default() }
    }

    /// The node in slot `index`, unless it has expired.
    #[inline]
    pub fn node(&self, index: u32) -> Option<&Record> {
        self.stored_node(index).filter(|node| !self.hides_nodes() || self.is_node_live(index, node))
    }

    /// The node in slot `index`, expired or not.
    #[inline]
    pub fn stored_node(&self, index: u32) -> Option<&Record> {
        self.nodes.get(index as usize)?.as_ref()
    }

    /// The nodes in the slots from `from` on, expired or not, with their indexes.
    pub fn nodes_from(&self, from: u32) -> impl Iterator<Item = (u32, &Record)> {
        let slots = self.nodes.entries(from as usize);
        slots.filter_map(|(index, slot)| Some((index as u32, slot.as_ref()?)))
    }

    /// The relationship in slot `index`, unless it or one of its nodes has expired.
    #[inline]
    pub fn rel(&self, index: u32) -> Option<&Rel> {
        self.stored_rel(index).filter(|rel| !self.is_overdue() || self.is_rel_live(index, rel))
    }

    /// The relationship in slot `index`, expired or not.
    #[inline]
    pub fn stored_rel(&self, index: u32) -> Option<&Rel> {
        self.rels.get(index as usize)?.as_ref()
    }

    /// How many slots there are for nodes, vacant ones included.
    #[inline]
    pub fn node_slots(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// How many slots there are for relationships, vacant ones included.
    #[inline]
    pub fn rel_slots(&self) -> u32 {
        self.rels.len() as u32
    }

    /// Fills or empties a node's slot, unchecked, and returns what was there. For loading a graph.
    pub fn put_node(&mut self, index: u32, new: Option<Record>) -> Option<Record> {
        if let Some(lender) = self.lender.take() {
            self.indexes = lender.indexes.clone();
            self.texts = lender.texts.clone();
        }
        let slots = self.node_slots();
        track_vacancy(&mut self.vacant_nodes, slots, index, new.is_none());
        let slot = self.nodes.slot(index as usize);
        let old = std::mem::replace(slot, new);
        self.indexes.update(index, old.as_ref(), slot.as_ref());
        self.texts.update(index, old.as_ref(), slot.as_ref());
        let deadline =
            |record: &Option<Record>| record.as_ref().map_or(NEVER, |r| deadline_of(&r.properties));
        self.node_deadlines.update(index, deadline(&old), deadline(slot));
        let labels =
            |record: &Option<Record>| record.as_ref().map(|r| r.labels).unwrap_or_default();
        let (old_labels, new_labels) = (labels(&old), labels(slot));
        self.relabel(index, old_labels, new_labels);
        old
    }

    /// Fills or empties a relationship's slot, unchecked, and returns what was there. For loading a
    /// graph.
    pub fn put_rel(&mut self, index: u32, new: Option<Rel>) -> Option<Rel> {
        let slots = self.rel_slots();
        track_vacancy(&mut self.vacant_rels, slots, index, new.is_none());
        let ends = |rel: &Rel| (rel.from, rel.rel_type, rel.to);
        let new_ends = new.as_ref().map(ends);
        let old_deadline = self.stored_deadline(index);
        let old = std::mem::replace(self.rels.slot(index as usize), new);
        self.rel_deadlines.update(index, old_deadline, self.stored_deadline(index));
        let old_ends = old.as_ref().map(ends);
        if old_ends != new_ends {
            old_ends.into_iter().for_each(|ends| self.link(index, ends, false));
            new_ends.into_iter().for_each(|ends| self.link(index, ends, true));
        }
        old
    }

    /// Replaces the declared indexes and constraints, unchecked, and returns the old ones. For
    /// loading a graph.
    pub fn put_indexes(&mut self, declared: Vec<IndexDefinition>) -> Vec<IndexDefinition> {
        std::mem::replace(&mut self.declared, declared)
    }

    /// Builds the indexes that lookups have built on `snapshot`, an earlier clone of this graph, so
    /// that later snapshots start with them.
    pub fn adopt_indexes(&self, snapshot: &Graph) {
        snapshot.lookups().subjects().into_iter().for_each(|subject| self.build_index(subject));
        self.adopt_text_indexes(snapshot);
    }

    /// Makes this graph equal to `newer`, which differs from it by `changes`.
    pub fn catch_up(&mut self, newer: &Graph, changes: &Changes) {
        for &index in &changes.nodes {
            self.put_node(index, newer.stored_node(index).cloned());
        }
        for &index in &changes.rels {
            self.put_rel(index, newer.stored_rel(index).cloned());
        }
        changes.weights.iter().for_each(|&(rel, change)| self.put_weight(rel, change));
        self.moment = newer.moment;
        if changes.indexes {
            self.declared.clone_from(&newer.declared);
        }
    }

    #[inline]
    fn lookups(&self) -> &Indexes {
        &self.lender.as_deref().unwrap_or(self).indexes
    }

    fn relabel(&mut self, node: u32, old: Labels, new: Labels) {
        if old == new {
            return;
        }
        for (labels, present) in [(old, false), (new, true)] {
            for &label in labels.iter() {
                let nodes = Arc::make_mut(self.by_label.entry(label).or_default());
                let _ = if present { nodes.insert(node) } else { nodes.remove(node) };
            }
        }
    }

    fn link(&mut self, rel: u32, (from, rel_type, to): (u32, Symbol, u32), present: bool) {
        let kind = *self.kind_of.entry(rel_type).or_insert_with(|| {
            self.kinds.push((rel_type, 0));
            self.kinds.len() as u32 - 1
        });
        let count = &mut self.kinds[kind as usize].1;
        *count = if present { *count + 1 } else { *count - 1 };
        let change = if present { Links::insert } else { Links::remove };
        change(self.outgoing.slot(from as usize), Link { kind, rel, node: to });
        change(self.incoming.slot(to as usize), Link { kind, rel, node: from });
    }
}

fn track_vacancy(vacant: &mut RoaringBitmap, slots: u32, index: u32, emptied: bool) {
    if index > slots {
        vacant.insert_range(slots..index);
    }
    if emptied {
        vacant.insert(index);
    } else if index < slots {
        vacant.remove(index);
    }
}
