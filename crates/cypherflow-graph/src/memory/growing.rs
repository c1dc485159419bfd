use std::{ops::Range, sync::Arc};

use super::{Graph, Rel};
use crate::{Labels, Record};

/// A [`Graph`] that is only added to, and whose adjacency and indexes are brought up to date when
/// someone wants to query it. Until then, adding an element costs one sequential write.
#[derive(Clone, Debug)]
pub struct GrowingGraph {
    graph: Graph,
    linked_nodes: u32,
    linked_rels: u32,
}

impl GrowingGraph {
    /// An empty graph whose ids are in `space`.
    pub fn new(space: u32) -> Self {
        Self { graph: Graph::new(space), linked_nodes: 0, linked_rels: 0 }
    }

    /// Adds a node and returns its index.
    #[inline]
    pub fn push_node(&mut self, record: Record) -> u32 {
        self.graph.nodes.push(Some(record));
        self.graph.node_slots() - 1
    }

    /// Leaves slots vacant, so that the next node gets index `next`.
    pub fn skip_nodes(&mut self, next: u32) {
        self.graph.vacant_nodes.insert_range(self.graph.node_slots()..next);
        self.graph.nodes.pad_to(next as usize);
    }

    /// Fills a slot that was [skipped](Self::skip_nodes).
    pub fn fill_node(&mut self, index: u32, record: Record) {
        self.graph.put_node(index, Some(record));
    }

    /// Frees the memory of vacant slots.
    pub fn pack(&mut self) {
        let Graph { nodes, outgoing, incoming, vacant_nodes, .. } = &mut self.graph;
        if !vacant_nodes.is_empty() {
            vacant_nodes.optimize();
            nodes.pack(Option::is_none);
            [outgoing, incoming].into_iter().for_each(|side| side.pack(|links| links.len() == 0));
        }
    }

    /// Adds a relationship.
    #[inline]
    pub fn push_rel(&mut self, rel: Rel) {
        self.graph.rels.push(Some(rel));
    }

    /// Whether [`graph`](Self::graph) can be searched and traversed in full.
    pub fn is_linked(&self) -> bool {
        (self.linked_nodes, self.linked_rels) == (self.graph.node_slots(), self.graph.rel_slots())
    }

    /// Enters what has been added into the adjacency and the indexes.
    pub fn link(&mut self) {
        let graph = &mut self.graph;
        // Neighbours mostly have the same labels, and a bitmap takes a run much faster than its parts.
        let (mut start, mut labels) = (self.linked_nodes, Labels::default());
        for index in self.linked_nodes..graph.node_slots() {
            let record = graph.nodes[index as usize].as_ref();
            graph.indexes.update(index, None, record);
            let own = record.map(|record| record.labels).unwrap_or_default();
            if own != labels {
                graph.label_all(start..index, labels);
                (start, labels) = (index, own);
            }
        }
        graph.label_all(start..graph.node_slots(), labels);
        for index in self.linked_rels..graph.rel_slots() {
            let Some(rel) = graph.rel(index) else { continue };
            graph.link(index, (rel.from, rel.rel_type, rel.to), true);
        }
        (self.linked_nodes, self.linked_rels) = (graph.node_slots(), graph.rel_slots());
    }

    /// The graph. Every element can be read by its id, but scans, lookups and traversals find only
    /// those that were added before the last call of [`link`](Self::link).
    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

impl Graph {
    fn label_all(&mut self, nodes: Range<u32>, labels: Labels) {
        for &label in labels.iter() {
            Arc::make_mut(self.by_label.entry(label).or_default()).extend(nodes.clone());
        }
    }
}
