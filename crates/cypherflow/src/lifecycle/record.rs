//! Handing computed tasks to Experience.

use std::sync::atomic::Ordering::Relaxed;

use cypherflow_graph::Rel;

use super::{Detail, Machine, NONE, Produced};
use crate::experience::{BATCH, Computation, Recorder, snapshot_of};

/// Marks a node that is about to get its index among the results.
const LISTED: u32 = NONE - 1;

impl Machine {
    /// Records computed tasks, with their output nodes and all that they read. Their derivations are
    /// numbered in order; tell the machine with [`recorded`](Self::recorded).
    ///
    /// This borrows the machine only to read, so that keys can be worked out meanwhile.
    pub fn record(&self, computations: &[Computation], recorder: &mut Recorder<'_>) {
        let room = 4 * computations.len().min(BATCH);
        let (mut rels, mut nodes) = (Vec::with_capacity(room), Vec::with_capacity(room));
        recorder.expect(self.unsettled);
        for batch in computations.chunks(BATCH) {
            rels.clear();
            nodes.clear();
            for computation in batch {
                let start = rels.len();
                self.rels_read(computation.instance, &mut rels);
                for &rel in &rels[start..] {
                    let (from, _, to) = self.graph.rel(rel);
                    self.list(from, &mut nodes, recorder);
                    self.list(to, &mut nodes, recorder);
                }
                self.list(self.instances[computation.instance as usize].node, &mut nodes, recorder);
                rels.push(NONE);
            }
            let records = nodes.iter().map(|&node| self.graph.node(node));
            recorder.add_nodes(records, |at, result| self.set_result(nodes[at], result));

            for (computation, rels) in batch.iter().zip(rels.split(|&rel| rel == NONE)) {
                for &rel in rels {
                    let ((from, rel_type, to), properties) =
                        (self.graph.rel(rel), self.graph.properties_of(rel));
                    recorder.add_rel(Rel::new(
                        self.result(from),
                        rel_type,
                        self.result(to),
                        properties.clone(),
                    ));
                }
                let instance = computation.instance;
                let output = self.result(self.instances[instance as usize].node);
                recorder.add_derivation(
                    computation,
                    self.task(instance),
                    self.task_id(instance),
                    output,
                );
            }
        }
    }

    /// Adds `node` to `nodes` if it has no index among the results yet.
    #[inline]
    fn list(&self, node: u32, nodes: &mut Vec<u32>, recorder: &mut Recorder<'_>) {
        if self.result(node) != NONE {
            return;
        }
        if self.is_copy(node) {
            self.record_fact(node, recorder);
        } else {
            self.set_result(node, LISTED);
            nodes.push(node);
        }
    }

    /// A copied result has its index from the start, so a copy without one is of a fact.
    #[cold]
    fn record_fact(&self, node: u32, recorder: &mut Recorder<'_>) {
        let snapshot = snapshot_of(self.graph.node(node));
        recorder.add_nodes([&snapshot].into_iter(), |_, result| self.set_result(node, result));
    }

    #[inline]
    pub(super) fn result(&self, node: u32) -> u32 {
        self.nodes[node as usize].result.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_result(&self, node: u32, result: u32) {
        self.nodes[node as usize].result.store(result, Relaxed);
    }

    /// Notes the derivation that a computed task was recorded as.
    #[inline]
    pub fn recorded(&mut self, instance: u32, derivation: u32) {
        self.instances[instance as usize].detail = Detail::Derivation(derivation);
    }

    /// What a task produced, which has been recorded as `derivation`.
    pub fn produced(&self, instance: u32, derivation: u32) -> Produced {
        let result = self.result(self.instances[instance as usize].node);
        Produced { derivation, result, record: self.output(instance).clone() }
    }
}
