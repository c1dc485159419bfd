//! Handing computed tasks to Experience.

use cypherflow_graph::Rel;
use smallvec::SmallVec;

use super::{Detail, Machine, NONE, Produced};
use crate::experience::{Computation, Recorder, snapshot_of};

/// Marks a node that is about to get its index among the results.
const LISTED: u32 = NONE - 1;

impl Machine {
    /// Records computed tasks, with their output nodes and all that they read.
    pub fn record(&mut self, computations: &[Computation], recorder: &mut Recorder<'_>) {
        let (mut rels, mut ends) = (SmallVec::<[u32; 128]>::new(), SmallVec::<[usize; 64]>::new());
        let mut nodes = SmallVec::<[u32; 256]>::new();
        for computation in computations {
            for rel in self.rels_read(computation.instance) {
                let (from, _, to) = self.graph.rel(rel);
                self.list(from, &mut nodes, recorder);
                self.list(to, &mut nodes, recorder);
                rels.push(rel);
            }
            self.list(self.instances[computation.instance as usize].node, &mut nodes, recorder);
            ends.push(rels.len());
        }

        let mut listed = nodes.iter();
        recorder.add_nodes(nodes.iter().map(|&node| self.graph.node(node)), |result| {
            listed.next().into_iter().for_each(|&node| self.nodes[node as usize].result = result);
        });

        let mut start = 0;
        for (computation, end) in computations.iter().zip(ends) {
            let (instance, result) =
                (computation.instance, |node: u32| self.nodes[node as usize].result);
            for &rel in &rels[std::mem::replace(&mut start, end)..end] {
                let (from, rel_type, to) = self.graph.rel(rel);
                recorder.add_rel(Rel::new(
                    result(from),
                    rel_type,
                    result(to),
                    self.graph.properties_of(rel).clone(),
                ));
            }
            let output = result(self.instances[instance as usize].node);
            let derivation = recorder.add_derivation(
                computation,
                self.task(instance),
                self.task_id(instance),
                output,
            );
            self.instances[instance as usize].detail = Detail::Derivation(derivation);
        }
    }

    /// Adds `node` to `nodes` if it has no index among the results yet.
    #[inline]
    fn list(&mut self, node: u32, nodes: &mut SmallVec<[u32; 256]>, recorder: &mut Recorder<'_>) {
        if self.nodes[node as usize].result != NONE {
            return;
        }
        // A copied result has its index from the start, so this copy is of a fact.
        if self.is_copy(node) {
            let snapshot = snapshot_of(self.graph.node(node));
            recorder.add_nodes([&snapshot].into_iter(), |result| {
                self.nodes[node as usize].result = result
            });
        } else {
            self.nodes[node as usize].result = LISTED;
            nodes.push(node);
        }
    }

    /// What a task produced, once it has been recorded.
    pub fn produced(&self, instance: u32) -> Option<Produced> {
        let entry = self.instances[instance as usize];
        let Detail::Derivation(derivation) = entry.detail else { return None };
        let result = self.nodes[entry.node as usize].result;
        Some(Produced { derivation, result, record: self.output(instance).clone() })
    }
}
