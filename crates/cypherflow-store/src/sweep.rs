//! Making a copy of the results without some of them, while they are still being added to.

use std::sync::Arc;

use cypherflow_graph::Record;
use roaring::RoaringBitmap;

use crate::{Derivation, Extent, Results};

/// Some nodes and derivations, by index.
#[derive(Clone, Debug, Default)]
pub struct Indexes {
    /// The nodes.
    pub nodes: RoaringBitmap,
    /// The derivations.
    pub derivations: RoaringBitmap,
}

/// A copy of some results, in which those that are left have the same indexes.
#[derive(Debug)]
pub struct Sweep {
    /// How far the original has been copied.
    copied: Extent,
}

impl Sweep {
    /// Copies what is to stay `whole`, which must include its derivations' nodes. What is otherwise
    /// `mentioned` becomes a remnant, and must include its derivations' outputs.
    pub fn start(old: &Results, whole: &Indexes, mentioned: &Indexes) -> (Self, Results) {
        let copied = old.extent();
        let mut new = Results {
            recipes: old.recipes.clone(),
            given_again: old.given_again.folded(old.givens() & &whole.nodes),
            orphans: old.orphans.folded(RoaringBitmap::new()),
            revoked: old.revoked.folded(old.revoked.all() & &whole.derivations),
            swept_nodes: copied.nodes,
            ..Results::default()
        };
        for index in &whole.nodes | &mentioned.nodes {
            new.graph.skip_nodes(index);
            match whole.nodes.contains(index) {
                true => drop(new.graph.push_node(old.node(index).clone())),
                false => new.push_remnant(old.node(index).clone()),
            }
        }
        new.graph.skip_nodes(copied.nodes);
        new.remnants.derivations = Arc::new(&mentioned.derivations - &whole.derivations);
        for index in &whole.derivations | &mentioned.derivations {
            new.skip_derivations(index as usize);
            new.copy_derivation(old, index, whole.derivations.contains(index));
        }
        new.skip_derivations(copied.derivations);
        new.pack();
        (Self { copied }, new)
    }

    /// Copies what has been added to the original since. `added` is told of each node that the copy
    /// gains, which may be one that was left out and has been used again.
    pub fn catch_up(
        &mut self,
        old: &Results,
        new: &mut Results,
        mut added: impl FnMut(u32, &Record),
    ) {
        let copied = std::mem::replace(&mut self.copied, old.extent());
        old.recipes.entries(copied.recipes).for_each(|(_, it)| new.recipes.push(it.clone()));
        for (index, record) in old.graph.graph().nodes_from(copied.nodes) {
            new.graph.push_node(record.clone());
            added(index, record);
        }
        for (index, _) in old.whole(copied.derivations) {
            Self::restore(old, new, old.nodes_of(index), &mut added);
            new.copy_derivation(old, index, true);
        }
        old.given_again.since(copied.given_again).for_each(|node| new.given_again.push(node));
        old.orphans.since(copied.orphans).for_each(|node| new.orphans.push(node));
        old.revoked.since(copied.revoked).for_each(|derivation| new.revoked.push(derivation));
    }

    /// Puts back those of `nodes` that were left out.
    pub fn restore(
        old: &Results,
        new: &mut Results,
        nodes: impl Iterator<Item = u32>,
        mut added: impl FnMut(u32, &Record),
    ) {
        for node in nodes {
            if new.graph.graph().node(node).is_none() {
                new.graph.fill_node(node, old.node(node).clone());
                added(node, old.node(node));
            }
        }
    }
}

impl Results {
    pub(crate) fn push_remnant(&mut self, record: Record) {
        let index = self.graph.graph().node_slots();
        self.graph.skip_nodes(index + 1);
        *self.remnants.nodes.slot(index as usize) = Some(record);
    }

    fn copy_derivation(&mut self, old: &Self, index: u32, is_whole: bool) {
        old.read_by(index).filter(|_| is_whole).for_each(|rel| self.graph.push_rel(rel.clone()));
        let rels_end = self.graph.graph().rel_slots();
        self.derivations.push(Derivation { rels_end, ..old.derivations[index as usize] });
    }

    /// The nodes that a submission has written, with no task to produce them.
    pub fn givens(&self) -> RoaringBitmap {
        let (mut givens, mut produced) = (self.given_again.all(), self.orphans.all());
        for (index, derivation) in self.whole(0) {
            produced.insert(derivation.output);
            let is_given = |node: &u32| *node >= self.swept_nodes && !produced.contains(*node);
            givens.extend(self.nodes_of(index).filter(is_given));
        }
        givens
    }
}
