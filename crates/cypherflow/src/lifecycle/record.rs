//! Handing computed tasks to Experience.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use cypherflow_graph::{Labels, Properties, Record, Rel};
use cypherflow_store::{Key, Portable};

use super::{Detail, Machine, NONE, Produced, Progress};
use crate::{
    experience::{Computation, Listed, Recorder, snapshot_of},
    names,
    task::TaskSet,
};

/// Marks a node that is in a batch, and so about to get its index among the results.
const LISTED: u32 = NONE - 1;

/// For each node of a submission, the index of the equal node among the results, once that is known.
#[derive(Clone)]
pub(super) struct ResultIndexes(Arc<[AtomicU32]>);

impl ResultIndexes {
    pub fn new(nodes: usize) -> Self {
        Self((0..nodes).map(|_| AtomicU32::new(NONE)).collect())
    }

    pub fn capacity(&self) -> usize {
        self.0.len()
    }

    /// Makes room for this many nodes. A batch that is being recorded would go on with the old array.
    pub fn reserve(&mut self, nodes: usize) {
        if nodes > self.capacity() {
            let larger = Self::new(2 * nodes);
            (0..self.capacity() as u32).for_each(|node| larger.set(node, self.raw(node)));
            *self = larger;
        }
    }

    #[inline]
    pub fn get(&self, node: u32) -> Option<u32> {
        Some(self.raw(node)).filter(|&index| index < LISTED)
    }

    #[inline]
    fn raw(&self, node: u32) -> u32 {
        self.0[node as usize].load(Relaxed)
    }

    #[inline]
    pub fn set(&self, node: u32, index: u32) {
        self.0[node as usize].store(index, Relaxed);
    }
}

/// Computed tasks with all that they read, apart from the machine, so that it can go on while they
/// are recorded. A submission's batches must be recorded in order.
pub(crate) struct Batch {
    tasks: Arc<TaskSet>,
    indexes: ResultIndexes,
    /// How many of the submission's tasks are still to come.
    outstanding: usize,
    computations: Vec<Computation>,
    /// For each computation: its task, its output node, and how many relationships it read.
    shapes: Vec<(u16, u32, u32)>,
    /// Between nodes of the submission.
    rels: Vec<Rel>,
    /// The nodes that have no index yet.
    nodes: Vec<Listed>,
}

impl Batch {
    /// Its tasks, with their keys.
    pub fn tasks(&self) -> Vec<(u32, Key)> {
        self.computations.iter().map(|it| (it.instance, it.key)).collect()
    }

    /// The derivations are numbered in the order of the computations.
    pub fn record(self, recorder: &mut Recorder<'_>) {
        let (indexes, mut rels) = (self.indexes, self.rels.into_iter());
        recorder.expect(self.outstanding);
        recorder.add_nodes(self.nodes, |node, index| indexes.set(node, index));
        for (computation, (task, output, rel_count)) in self.computations.iter().zip(self.shapes) {
            for mut rel in rels.by_ref().take(rel_count as usize) {
                (rel.from, rel.to) = (indexes.raw(rel.from), indexes.raw(rel.to));
                recorder.add_rel(rel);
            }
            let task = &self.tasks.tasks[usize::from(task)];
            recorder.add_derivation(computation, task, indexes.raw(output));
        }
    }
}

impl Machine {
    /// Gathers computed tasks for recording. This only reads the machine, so that keys can be worked
    /// out meanwhile.
    pub fn batch(&self, computed: &mut Vec<Computation>) -> Batch {
        // Moved, not handed over: the caller's buffer stays in its own core's cache.
        let (count, computations) = (computed.len(), Vec::from_iter(computed.drain(..)));
        let (mut shapes, mut rels) = (Vec::with_capacity(count), Vec::with_capacity(2 * count));
        let (mut nodes, mut read) = (Vec::with_capacity(3 * count), Vec::new());
        let mut list = |node: u32| {
            if self.results.raw(node) == NONE {
                self.results.set(node, LISTED);
                let (record, is_given) = self.as_result(node);
                nodes.push(Listed { number: node, is_given, record });
            }
        };
        for computation in &computations {
            let first_rel = rels.len();
            self.add_rels_of(computation.instance, &mut read, &mut rels);
            for rel in &rels[first_rel..] {
                list(rel.from);
                list(rel.to);
            }
            let instance = &self.instances[computation.instance as usize];
            list(instance.node);
            shapes.push((instance.task, instance.node, (rels.len() - first_rel) as u32));
        }
        let (tasks, indexes) = (Arc::clone(&self.tasks), self.results.clone());
        Batch { tasks, indexes, outstanding: self.unsettled, computations, shapes, rels, nodes }
    }

    /// What Experience keeps of a node, and whether that is a given.
    #[inline]
    fn as_result(&self, node: u32) -> (Record, bool) {
        // A copied result is found again by its content, since it may have been collected.
        let (record, is_fact) = (self.graph.node(node), self.is_copy_of_fact(node));
        let is_given = self.nodes[node as usize].progress == Progress::Given
            && (is_fact || !self.is_copy(node))
            && !self.inherited.contains_key(&node);
        (if is_fact { snapshot_of(record) } else { record.clone() }, is_given)
    }

    /// Adds the relationships that Experience keeps for a task. `read` is memory to use again.
    #[inline]
    fn add_rels_of(&self, instance: u32, read: &mut Vec<u32>, rels: &mut Vec<Rel>) {
        self.rels_read(instance, read);
        rels.extend(read.iter().map(|&rel| {
            let (from, rel_type, to) = self.graph.rel(rel);
            Rel::new(from, rel_type, to, beside_provenance(self.graph.properties_of(rel)))
        }));
        for (from, rel_type) in self.answer_sources(instance) {
            let to = self.instances[instance as usize].node;
            rels.push(Rel::new(from, rel_type, to, Properties::default()));
        }
    }

    /// What a task has read and produced, as a [`Portable`] has it.
    pub fn provenance(&self, instance: u32) -> (Vec<(Record, bool)>, u32, Vec<Rel>) {
        let mut rels = Vec::new();
        self.add_rels_of(instance, &mut Vec::new(), &mut rels);
        Portable::gather(rels, self.instances[instance as usize].node, |node| {
            let (record, is_given) = self.as_result(node);
            // An `:Expansion` node is a given to the machine, but came from the results.
            (record, is_given && self.results.get(node).is_none())
        })
    }

    /// The label sets of the nodes that are among the results.
    pub fn recorded_labels(&self) -> impl Iterator<Item = Labels> {
        let recorded =
            (0..self.graph.node_count()).filter(|&node| self.results.get(node).is_some());
        recorded.map(|node| self.graph.node(node).labels)
    }

    /// The indexes of its nodes that are among the results.
    pub fn recorded_nodes(&self) -> impl Iterator<Item = u32> {
        (0..self.graph.node_count()).filter_map(|node| self.results.get(node))
    }

    /// The label sets of the nodes that the submission wrote, perhaps with repeats.
    pub fn written_labels(&self) -> impl Iterator<Item = Labels> {
        self.profiles.iter().map(|profile| profile.labels)
    }

    /// Notes the derivation that a computed task was recorded as.
    #[inline]
    pub fn recorded(&mut self, instance: u32, derivation: u32) {
        self.instances[instance as usize].detail = Detail::Derivation(derivation);
    }

    /// What a task produced, which has been recorded as `derivation`.
    pub fn produced(&self, instance: u32, derivation: u32) -> Produced {
        let result = self.results.raw(self.instances[instance as usize].node);
        Produced { derivation, result, record: self.output(instance).clone() }
    }
}

/// The properties of a relationship among the results, where `task` and `version` are the engine's.
#[inline]
fn beside_provenance(properties: &Properties) -> Properties {
    let may_clash = |key: &str| names::ON_RELS.iter().any(|name| key.ends_with(name));
    match properties.iter().any(|property| may_clash(property.key.as_str())) {
        true => names::escape(properties, &names::ON_RELS).collect(),
        false => properties.clone(),
    }
}
