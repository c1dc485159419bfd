//! What an eligible task reads.

use std::iter;

use super::Machine;
use crate::task::{CompiledInput, CompiledTask, Element, Given, Inputs};

/// The matches of one input.
#[derive(Clone, Copy)]
pub(super) struct Matches<'a> {
    pub input: &'a CompiledInput,
    pub count: usize,
    /// Where the elements start in the machine's bindings.
    pub start: usize,
    /// Match by match, the numbers of the nodes and relationships in the input's slots.
    pub elements: &'a [u32],
}

impl<'a> Matches<'a> {
    #[inline]
    pub fn row(&self, row: usize) -> &'a [u32] {
        let width = self.input.slots.len();
        &self.elements[row * width..][..width]
    }

    /// Calls `visit` with each element, and whether it is a node.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(u32, bool)) {
        for row in 0..self.count {
            let slots = self.row(row).iter().zip(&self.input.slots);
            slots.for_each(|(&element, slot)| visit(element, slot.is_node()));
        }
    }
}

/// The matches of each input of `task`, which are in `bindings` from `start` on.
#[inline]
pub(super) fn matches<'a>(
    task: &'a CompiledTask,
    bindings: &'a [u32],
    start: u32,
) -> impl Iterator<Item = Matches<'a>> {
    let mut next = start as usize;
    task.inputs.iter().map(move |input| {
        let (count, start) = (bindings[next] as usize, next + 1);
        next = start + count * input.slots.len();
        Matches { input, count, start, elements: &bindings[start..next] }
    })
}

impl Machine {
    #[inline]
    pub(super) fn matches(&self, instance: u32) -> impl Iterator<Item = Matches<'_>> {
        matches(self.task(instance), &self.bindings, self.instances[instance as usize].bindings)
    }

    /// Fills `rels` with the relationships that `instance` reads, each once.
    #[inline]
    pub(super) fn rels_read(&self, instance: u32, rels: &mut Vec<u32>) {
        rels.clear();
        for matches in self.matches(instance) {
            matches.for_each(|element, is_node| {
                if !is_node {
                    rels.push(element);
                }
            });
        }
        if !rels.is_sorted_by(|a, b| a < b) {
            rels.sort_unstable();
            rels.dedup();
        }
    }

    pub(super) fn rel_count(&self, instance: u32) -> usize {
        let mut rels = Vec::new();
        self.rels_read(instance, &mut rels);
        rels.len()
    }

    /// The nodes that the eligible tasks of `node` read, as often as they read them.
    pub(super) fn nodes_read(&self, node: u32) -> Vec<u32> {
        let mut nodes = Vec::new();
        for matches in self.eligible(node).flat_map(|instance| self.matches(instance)) {
            matches.for_each(|element, is_node| nodes.extend(is_node.then_some(element)));
        }
        nodes
    }

    /// What the compute function of a fireable `instance` is given, in the memory of `spare`.
    #[inline]
    pub fn inputs(&self, instance: u32, spare: Option<Inputs>) -> Inputs {
        let mut inputs = Inputs::empty(self.task(instance), spare);
        let Given { elements, extents, .. } = &mut *inputs.0;
        // `extend` writes in place, where `push` would copy each element through the stack.
        elements.extend(iter::once_with(|| Element::Node(self.output(instance).clone())));
        for matches in self.matches(instance) {
            extents.push((elements.len() as u32, matches.count as u32));
            for row in 0..matches.count {
                let slots = matches.row(row).iter().zip(&matches.input.slots);
                elements.extend(slots.map(|(&element, slot)| match slot.is_node() {
                    true => Element::Node(self.graph.node(element).clone()),
                    false => Element::Rel(
                        self.graph.rel(element).1,
                        self.graph.properties_of(element).clone(),
                    ),
                }));
            }
        }
        inputs
    }
}
