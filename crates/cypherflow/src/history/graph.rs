//! The history as a graph that Cypher can read. A query expands only the submissions that it enters.

use std::sync::{Arc, LazyLock, OnceLock};

use cypherflow_graph::{
    Direction, Ends, Graph, GraphRead, Hop, Labels, NodeId, Properties, Record, Rel, RelId, Symbol,
    Union, Value,
};
use cypherflow_store::{Status, SubmissionRecord};
use foldhash::HashMap;

use super::{Expanded, TaskReport};
use crate::{experience::Linked, forward::forward, names::KEYS};

static SUBMISSION: LazyLock<Symbol> = LazyLock::new(|| "Submission".into());

/// A snapshot of the Submissions graph, in the order of the submissions' ids.
pub(crate) struct SubmissionsView(Vec<Part>);

impl SubmissionsView {
    /// Of two records of one submission, the later one in `records` counts.
    pub fn new(mut records: Vec<Arc<SubmissionRecord>>, results: &Arc<Linked>) -> Self {
        records.reverse();
        records.sort_by_key(|record| record.id.sequence as u32);
        records.dedup_by_key(|record| record.id.sequence as u32);
        let part = |record: Arc<SubmissionRecord>| Part {
            space: record.id.sequence as u32,
            head: head(&record),
            record,
            results: Arc::clone(results),
            graph: OnceLock::new(),
        };
        Self(records.into_iter().map(part).collect())
    }
}

impl Union for SubmissionsView {
    fn part(&self, space: u32) -> Option<&dyn GraphRead> {
        Some(&self.0[self.0.binary_search_by_key(&space, |part| part.space).ok()?])
    }

    fn spaces(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|part| part.space)
    }
}

/// One submission. Node 0 is its `:Submission`; then come its own nodes, then its tasks.
struct Part {
    space: u32,
    head: Record,
    record: Arc<SubmissionRecord>,
    results: Arc<Linked>,
    graph: OnceLock<Graph>,
}

fn head(record: &SubmissionRecord) -> Record {
    let finished_at = (record.status != Status::Running).then_some(record.finished_at as i64);
    let properties = [
        ("id", Value::from(record.id.to_string())),
        ("expression", record.expression.clone().into()),
        ("parser", record.parser.clone().into()),
        ("status", record.status.to_string().into()),
        ("startedAt", (record.started_at as i64).into()),
        ("finishedAt", finished_at.into()),
        ("errors", record.errors.iter().collect()),
    ];
    Record::new(*SUBMISSION, properties)
}

impl Part {
    fn inner(&self) -> &Graph {
        self.graph.get_or_init(|| self.expand_trace())
    }

    fn expand_trace(&self) -> Graph {
        let Expanded { mut nodes, rels, tasks } =
            Expanded::new(&self.record.trace, &self.results.results);
        let (keys, id) = (&*KEYS, Value::from(self.record.id.to_string()));
        for task in &tasks {
            if let Some(key) = task.derivation {
                let produced = [
                    (keys.task_id, Value::from(task.id as i64)),
                    (keys.derivation, key.to_string().into()),
                ];
                nodes[task.node as usize].properties.extend(produced);
            }
        }
        let mut graph = Graph::new(self.space);
        let add_node = |graph: &mut Graph, record| graph.put_node(graph.node_slots(), Some(record));
        let add_rel = |graph: &mut Graph, rel| graph.put_rel(graph.rel_slots(), Some(rel));
        add_node(&mut graph, self.head.clone());
        for mut node in nodes {
            node.properties.set(keys.graph_id, id.clone());
            add_node(&mut graph, node);
        }
        for rel in rels {
            add_rel(
                &mut graph,
                Rel::new(rel.from + 1, rel.rel_type, rel.to + 1, rel.properties().clone()),
            );
        }
        let (has_task, outputs, mut records) =
            ("HAS_TASK".into(), "OUTPUTS".into(), TaskRecords::new());
        for task in &tasks {
            let index = graph.node_slots();
            add_node(&mut graph, records.of(task));
            add_rel(&mut graph, Rel::new(0, has_task, index, Properties::new()));
            add_rel(&mut graph, Rel::new(index, outputs, task.node + 1, Properties::new()));
        }
        graph
    }
}

/// Makes `:Task` nodes, sharing the values that many have in common.
struct TaskRecords {
    labels: Labels,
    keys: [Symbol; 7],
    states: HashMap<cypherflow_store::Transitions, (Value, Value)>,
}

impl TaskRecords {
    fn new() -> Self {
        let keys = ["derivation", "id", "name", "reason", "state", "transitions", "version"];
        Self { labels: "Task".into(), keys: keys.map(Symbol::new), states: HashMap::default() }
    }

    fn of(&mut self, task: &TaskReport) -> Record {
        let (state, transitions) = self.states.entry(task.transitions).or_insert_with(|| {
            (
                task.state.to_string().into(),
                task.transitions.iter().map(|it| it.to_string()).collect(),
            )
        });
        let values = [
            task.derivation.map(|key| key.to_string()).into(),
            Value::Integer(task.id as i64),
            task.name.clone().into(),
            task.reason.clone().into(),
            state.clone(),
            transitions.clone(),
            task.version.clone().into(),
        ];
        Record::new(self.labels, self.keys.into_iter().zip(values).collect::<Properties>())
    }
}

impl GraphRead for Part {
    forward!(ends, rel_properties, expand, degree);

    fn record(&self, node: NodeId) -> Option<&Record> {
        if node.index() == 0 { Some(&self.head) } else { self.inner().record(node) }
    }

    fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
        if label != Some(*SUBMISSION) {
            return self.inner().scan(label, from, out);
        }
        out.push(NodeId::new(self.space, 0));
        None
    }

    fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
        match label == Some(*SUBMISSION) {
            true => cypherflow_graph::seek_by_scan(self, label, key, value, out),
            false => self.inner().seek(label, key, value, out),
        }
    }

    fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
        if label == Some(*SUBMISSION) { 1 } else { self.estimate_rels(None) }
    }

    fn estimate_rels(&self, _: Option<Symbol>) -> usize {
        2 * self.record.counts.total() as usize + 2
    }
}
