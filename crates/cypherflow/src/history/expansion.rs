//! One submission as a graph. Node 0 is its `:Submission`; then come its own nodes, then its tasks.
//!
//! There can be several tasks for each node, so they stay as they are in the trace. Their
//! relationships are worked out from their numbers, and their records are made only when asked for.

use std::{
    hash::{BuildHasher, Hasher},
    sync::{Arc, LazyLock, OnceLock},
};

use cypherflow_graph::{
    ArcStr, Direction, Ends, Graph, GraphRead, Hop, Labels, NodeId, Properties, Record, Rel, RelId,
    SCAN_BATCH, Symbol, Value,
};
use cypherflow_store::{SubmissionRecord, Trace, TraceTask};
use foldhash::{HashMap, quality::RandomState};
use parking_lot::Mutex;

use super::{Budget, tasks::record_of};
use crate::{experience::Linked, names::KEYS};

/// About how many bytes each of these takes.
const NODE_BYTES: usize = 250;
const REL_BYTES: usize = 60;
const TASK_BYTES: usize = 80;
const TASK_RECORD_BYTES: usize = 400;

struct Names {
    task: Labels,
    has_task: Symbol,
    outputs: Symbol,
    keys: [Symbol; 9],
}

static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    task: "Task".into(),
    has_task: "HAS_TASK".into(),
    outputs: "OUTPUTS".into(),
    keys: [
        "id",
        "name",
        "version",
        "state",
        "transitions",
        "reason",
        "derivation",
        "log",
        "worker",
    ]
    .map(Symbol::new),
});

pub(super) struct Expansion {
    space: u32,
    /// Everything but the tasks.
    graph: Graph,
    tasks: Vec<TraceTask>,
    logs: HashMap<u64, ArcStr>,
    /// The tasks' numbers, in the order of their nodes.
    by_node: Vec<u32>,
    records: Vec<OnceLock<Box<Record>>>,
    /// For each property that has been looked up, the hash of each task's value and its number, sorted.
    indexes: Mutex<HashMap<Symbol, Vec<(u32, u32)>>>,
    hasher: RandomState,
    results: Arc<Linked>,
    budget: Arc<Budget>,
}

impl Expansion {
    /// Only the head, if the rest is beyond the `budget`.
    pub fn new(
        space: u32,
        head: &Record,
        of: &SubmissionRecord,
        results: &Arc<Linked>,
        budget: &Arc<Budget>,
    ) -> Self {
        let trace = budget
            .spend(of.counts.total() as usize * TASK_BYTES)
            .then(|| Trace::read(&of.trace).ok());
        let fits =
            |it: &Trace| budget.spend(it.nodes.len() * NODE_BYTES + it.rels.len() * REL_BYTES);
        let Trace { nodes, rels, tasks, .. } = trace.flatten().filter(fits).unwrap_or_default();

        let mut producers = vec![None; nodes.len()];
        for task in tasks.iter().filter(|task| task.derivation.is_some()) {
            producers[task.node as usize] = task.derivation.map(|derivation| (task.id, derivation));
        }
        let (mut graph, graph_id) = (Graph::new(space), Value::from(of.id.to_string()));
        graph.put_node(0, Some(head.clone()));
        for ((content, producer), index) in nodes.into_iter().zip(producers).zip(1..) {
            let mut record = record_of(content, &results.results);
            record.properties.extend([
                (KEYS.graph_id, graph_id.clone()),
                (KEYS.task_id, producer.map(|(id, _)| id as i64).into()),
                (KEYS.derivation, key_text(results, producer.map(|(_, derivation)| derivation))),
            ]);
            graph.put_node(index, Some(record));
        }
        for (rel, index) in rels.into_iter().zip(0..) {
            graph.put_rel(
                index,
                Some(Rel::new(rel.from + 1, rel.rel_type, rel.to + 1, rel.properties().clone())),
            );
        }
        let mut by_node = Vec::from_iter(0..tasks.len() as u32);
        by_node.sort_by_key(|&task| tasks[task as usize].node);
        Self {
            space,
            graph,
            by_node,
            records: tasks.iter().map(|_| OnceLock::new()).collect(),
            tasks,
            logs: of.logs.iter().cloned().collect(),
            indexes: Mutex::default(),
            hasher: RandomState::default(),
            results: Arc::clone(results),
            budget: Arc::clone(budget),
        }
    }

    /// The task that `node` is.
    fn task(&self, node: NodeId) -> Option<u32> {
        node.index()
            .checked_sub(self.graph.node_slots())
            .filter(|&task| (task as usize) < self.tasks.len())
    }

    fn node_of(&self, task: u32) -> NodeId {
        NodeId::new(self.space, self.graph.node_slots() + task)
    }

    /// A task's HAS_TASK, or else its OUTPUTS.
    fn rel_of(&self, task: u32, outputs: bool) -> (RelId, Ends) {
        let (node, id) = (self.node_of(task), |index| NodeId::new(self.space, index));
        let ends = match outputs {
            true => Ends {
                from: node,
                rel_type: NAMES.outputs,
                to: id(self.tasks[task as usize].node + 1),
            },
            false => Ends { from: id(0), rel_type: NAMES.has_task, to: node },
        };
        (RelId::new(self.space, self.graph.rel_slots() + 2 * task + u32::from(outputs)), ends)
    }

    /// The tasks that are for `node`, or all tasks if that is the head.
    fn tasks_at(&self, node: NodeId) -> &[u32] {
        let Some(own) = node.index().checked_sub(1) else { return &self.by_node };
        let from = |own| self.by_node.partition_point(|&task| self.tasks[task as usize].node < own);
        &self.by_node[from(own)..from(own + 1)]
    }

    fn task_property(&self, task: u32, key: Symbol) -> Value {
        let TraceTask { id, verdict, derivation, worker, .. } = &self.tasks[task as usize];
        match key.as_str() {
            "id" => Value::Integer(*id as i64),
            "name" => verdict.name.clone().into(),
            "version" => verdict.version.clone().into(),
            "state" => verdict.transitions.state().name().into(),
            "transitions" => verdict.transitions.iter().map(|state| state.name()).collect(),
            "reason" => verdict.reason.clone().into(),
            "derivation" => key_text(&self.results, *derivation),
            "log" => self.logs.get(id).cloned().into(),
            "worker" => worker.clone().into(),
            _ => Value::Null,
        }
    }

    fn hash(&self, value: &Value) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        value.hash_equivalent(&mut hasher);
        hasher.finish() as u32
    }
}

fn key_text(results: &Linked, derivation: Option<u32>) -> Value {
    derivation.map(|index| results.results.derivations[index as usize].key.to_string()).into()
}

fn covers_tasks(label: Option<Symbol>) -> bool {
    label.is_none_or(|label| NAMES.task.has(label))
}

impl GraphRead for Expansion {
    fn record(&self, node: NodeId) -> Option<&Record> {
        let Some(task) = self.task(node) else { return self.graph.record(node) };
        let slot = &self.records[task as usize];
        let make = || {
            Box::new(Record::new(
                NAMES.task,
                NAMES.keys.map(|key| (key, self.task_property(task, key))),
            ))
        };
        (slot.get().is_some() || self.budget.spend(TASK_RECORD_BYTES))
            .then(|| &**slot.get_or_init(make))
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.task(node).map(|_| NAMES.task).or_else(|| self.graph.labels_of(node))
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.task(node)
            .map_or_else(|| self.graph.node_property(node, key), |it| self.task_property(it, key))
    }

    fn ends(&self, rel: RelId) -> Option<Ends> {
        let Some(past) = rel.index().checked_sub(self.graph.rel_slots()) else {
            return self.graph.ends(rel);
        };
        (past as usize / 2 < self.tasks.len()).then(|| self.rel_of(past / 2, past % 2 == 1).1)
    }

    fn rel_properties(&self, rel: RelId) -> Properties {
        self.graph.rel_properties(rel)
    }

    fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
        self.graph.expand(node, direction, types, out);
        let mut follow = |tasks: &[u32], outputs: bool, way: Direction| {
            let rel_type = if outputs { NAMES.outputs } else { NAMES.has_task };
            if direction != way.reversed() && (types.is_empty() || types.contains(&rel_type)) {
                out.extend(tasks.iter().map(|&task| self.rel_of(task, outputs)).map(
                    |(rel, ends)| Hop {
                        rel,
                        node: if way == Direction::Outgoing { ends.to } else { ends.from },
                    },
                ));
            }
        };
        match self.task(node) {
            Some(task) => {
                follow(&[task], false, Direction::Incoming);
                follow(&[task], true, Direction::Outgoing);
            }
            None if node.index() == 0 => follow(self.tasks_at(node), false, Direction::Outgoing),
            None => follow(self.tasks_at(node), true, Direction::Incoming),
        }
    }

    fn degree(&self, node: NodeId, direction: Direction) -> usize {
        self.task(node)
            .map_or_else(|| self.graph.degree(node, direction) + self.tasks_at(node).len(), |_| 2)
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        let Some(start) = self.task(from) else {
            let tasks = (covers_tasks(label) && !self.tasks.is_empty()).then(|| self.node_of(0));
            return self.graph.scan(label, from, out).or(tasks);
        };
        let end = (start as usize + SCAN_BATCH).min(self.tasks.len()) as u32;
        out.extend((start..end).map(|task| self.node_of(task)));
        Some(self.node_of(end)).filter(|&next| self.task(next).is_some())
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        self.graph.seek(label, key, value, out);
        if !covers_tasks(label) || !NAMES.keys.contains(&key) {
            return;
        }
        let mut indexes = self.indexes.lock();
        let index = indexes.entry(key).or_insert_with(|| {
            let entries = (0..self.tasks.len() as u32)
                .map(|task| (self.hash(&self.task_property(task, key)), task));
            let mut entries = Vec::from_iter(entries);
            entries.sort_unstable();
            entries
        });
        let hash = self.hash(value);
        let alike = index[index.partition_point(|entry| entry.0 < hash)..]
            .iter()
            .take_while(|entry| entry.0 == hash);
        let equal =
            alike.filter(|entry| self.task_property(entry.1, key).equals(value) == Some(true));
        out.extend(equal.map(|entry| self.node_of(entry.1)));
    }

    fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
        self.graph.estimate_nodes(label) + if covers_tasks(label) { self.tasks.len() } else { 0 }
    }

    fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize {
        self.graph.estimate_rels(rel_type) + 2 * self.tasks.len()
    }
}
