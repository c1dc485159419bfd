//! The lifecycle of one submission's tasks, as a state machine with no I/O, threads or clock.
//!
//! [`Machine::new`] finds each node's tasks. The driver then asks for [`Machine::next_fireable`],
//! and reports each such task as cached, computed or aborted, in any order and at any time.

mod check;
mod choose;
mod cycle;
mod excerpt;
mod expand;
mod explain;
mod graft;
mod instantiate;
mod key;
mod reads;
mod record;
mod report;
mod settle;
mod shape;
mod view;

use std::{ops::Range, sync::Arc};

use cypherflow_graph::{ArcStr, Draft, Record, Value};
use cypherflow_store::{Counts, Key, SubmissionId, TaskState, Transitions};
pub(crate) use excerpt::{Excerpt, Wiring};
pub(crate) use expand::{Answer, Setback, Step};
pub(crate) use explain::reasons;
use foldhash::{HashMap, HashSet};
pub(crate) use record::Batch;
pub use report::Event;
pub(crate) use report::EventCursor;
pub(crate) use settle::Produced;

use crate::{
    submission::Copies,
    task::{CompiledTask, Profile, TaskSet},
};

/// Stands for "no index".
const NONE: u32 = u32::MAX;

pub(crate) struct Machine {
    tasks: Arc<TaskSet>,
    id: SubmissionId,
    first_task_id: u64,
    graph: Draft,
    copies: Option<Arc<Copies>>,
    /// In an excerpt, the `taskId` of each node that an earlier submission produced.
    inherited: HashMap<u32, Value>,
    nodes: Vec<NodeState>,
    results: record::ResultIndexes,
    /// Grouped by node, in the nodes' order. Tasks that a node's profile rejects have none.
    instances: Vec<Instance>,
    /// For each input of an eligible instance: how many matches, then each match's elements.
    bindings: Vec<u32>,
    /// Linked lists of the nodes that wait for a node: one that waits, and the next entry.
    dependents: Vec<(u32, u32)>,
    profiles: Vec<Arc<Profile>>,
    /// Nodes whose eligible tasks have nothing left to wait for.
    ready: Vec<u32>,
    /// Whether each relationship is in a match of some eligible task.
    reads_every_rel: bool,
    unsettled: usize,
    /// How many instances are Fireable or Computing.
    active: usize,
    failures: Vec<Failure>,
    counts: Counts,
    /// Every instance, and every task that a profile rejects.
    task_count: u64,
    /// The transitions after Eligible, in order, if anyone can ask for them.
    log: Option<Vec<(u32, TaskState)>>,
    /// The instances that workers ran, with their names.
    workers: Vec<(u32, ArcStr)>,
    keying: key::Keying,
    /// `None` until a task returns one.
    expansions: Option<Box<expand::Expansions>>,
    /// A buffer for the variables of conditions.
    values: Vec<Value>,
}

struct NodeState {
    progress: Progress,
    profile: u32,
    first_instance: u32,
    first_dependent: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Given,
    /// For this many reads of unsettled nodes.
    Waiting(u32),
    /// Its producer has been chosen.
    Producing,
    /// By this instance.
    Produced(u32),
    /// Because of this failure, here or upstream.
    Failed(u32),
}

/// One task on one node.
#[derive(Clone, Copy)]
struct Instance {
    node: u32,
    bindings: u32,
    task: u16,
    transitions: Transitions,
    detail: Detail,
}

/// What an instance produced, or why it did not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Detail {
    None,
    Derivation(u32),
    /// Of the input with this number.
    Lacks(u16),
    Surplus(u16),
    Unfireable(u16),
    /// By this task.
    Outranked(u16),
    /// A failure of its own node.
    Failed(u32),
    /// A failure of something that it reads.
    Upstream(u32),
    /// This is a dry run, and its result is not known.
    WouldRun,
    Cancelled,
}

/// Why a node has no value, where the cause lies in the node itself.
#[derive(Clone)]
struct Failure {
    node: u32,
    kind: FailureKind,
    /// A sentence that names the node.
    message: String,
    /// The cause alone, as the reason of the node's tasks.
    reason: ArcStr,
    /// If the node's expansion failed, the message of the failure at the bottom of that.
    origin: Option<ArcStr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FailureKind {
    /// No task fits the graph as it was written.
    Shape,
    /// Tasks fit, but none of their conditions hold.
    Unfireable,
    /// A dry run stopped here. It is not an error.
    Withheld,
    /// The node has its cached value, but its task now computes another.
    Mismatch,
    Other,
}

impl Machine {
    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn task_count(&self) -> u64 {
        self.task_count
    }

    pub fn copies(&self) -> Option<Arc<Copies>> {
        self.copies.clone()
    }

    /// Gives the tasks their ids, from `first` on.
    pub fn number_tasks(&mut self, first: u64) {
        self.first_task_id = first;
    }

    #[inline]
    pub fn task_id(&self, instance: u32) -> u64 {
        let (first_instance, first_id) = self.numbering_of(instance);
        first_id + u64::from(instance - first_instance)
    }

    #[inline]
    pub fn task(&self, instance: u32) -> &Arc<CompiledTask> {
        &self.tasks.tasks[usize::from(self.instances[instance as usize].task)]
    }

    #[inline]
    pub fn state(&self, instance: u32) -> TaskState {
        self.instances[instance as usize].transitions.state()
    }

    /// Whether [`next_fireable`](Self::next_fireable) has anything to do, or nothing is left to wait for.
    pub fn can_advance(&self) -> bool {
        !self.ready.is_empty() || self.is_stuck() || self.has_step()
    }

    /// Whether no news can come: every active task, if there is one, waits for other nodes.
    #[inline]
    fn is_stuck(&self) -> bool {
        self.expansions.as_ref().map_or(self.active == 0, |all| all.hold_up(self.active))
    }

    /// How many nodes and relationships its graph has.
    pub fn size(&self) -> u64 {
        u64::from(self.graph.node_count()) + u64::from(self.graph.rel_count())
    }

    /// Whether every task is in a final state.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.unsettled == 0
    }

    /// Whether `instance` is Fireable or Computing, and so waits to be reported on.
    #[inline]
    pub fn is_active(&self, instance: u32) -> bool {
        matches!(self.state(instance), TaskState::Fireable | TaskState::Computing)
    }

    /// The keys of the active instances.
    pub fn active_keys(&self) -> HashSet<Key> {
        let (all, mut bytes) = (0..self.instances.len() as u32, Vec::new());
        all.filter(|&instance| self.is_active(instance))
            .map(|it| self.key(it, &mut bytes))
            .collect()
    }

    /// The node that `instance` is for.
    #[inline]
    pub fn output(&self, instance: u32) -> &Record {
        self.graph.node(self.instances[instance as usize].node)
    }

    #[inline]
    fn instances_of(&self, node: u32) -> Range<u32> {
        let next = self.nodes.get(node as usize + 1);
        let end = next.map_or(self.instances.len() as u32, |next| next.first_instance);
        self.nodes[node as usize].first_instance..end
    }

    #[inline]
    fn eligible(&self, node: u32) -> impl Iterator<Item = u32> {
        self.instances_of(node).filter(|&instance| self.state(instance) == TaskState::Eligible)
    }

    #[inline]
    fn transition(&mut self, instance: u32, state: TaskState, detail: Detail) {
        let entry = &mut self.instances[instance as usize];
        (entry.transitions, entry.detail) = (entry.transitions.then(state), detail);
        self.counts.add(state);
        if let Some(log) = &mut self.log {
            log.push((instance, state));
        }
    }
}

/// Whether `record` is sure to take no more than a few hundred bytes.
#[inline]
fn is_small(record: &Record) -> bool {
    let is_short = |value: &Value| match value {
        Value::String(text) => text.len() <= 64,
        Value::List(_) | Value::Map(_) => false,
        _ => true,
    };
    record.properties.len() <= 8 && record.properties.iter().all(|it| is_short(&it.value))
}
