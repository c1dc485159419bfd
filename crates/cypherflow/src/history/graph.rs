//! The history as a graph that Cypher can read. A query expands only the submissions that it enters.

use std::sync::{
    Arc, LazyLock, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use cypherflow_graph::{
    Direction, Ends, GraphRead, Hop, Labels, NodeId, Properties, Record, RelId, Symbol, Union,
    Value,
};
use cypherflow_store::{Status, SubmissionRecord};

use super::expansion::Expansion;
use crate::{Error, experience::Linked, forward::forward};

static SUBMISSION: LazyLock<Symbol> = LazyLock::new(|| "Submission".into());

/// A snapshot of the Submissions graph, in the order of the submissions' ids.
pub(crate) struct SubmissionsView(Vec<Part>, Arc<Budget>);

/// How much memory expanding may take. What would go beyond it reads as absent.
pub(super) struct Budget {
    limit: usize,
    spent: AtomicUsize,
}

impl Budget {
    pub fn spend(&self, bytes: usize) -> bool {
        self.spent.fetch_add(bytes, Relaxed) + bytes <= self.limit
    }
}

impl SubmissionsView {
    /// Of two records of one submission, the later one in `records` counts.
    pub fn new(
        mut records: Vec<Arc<SubmissionRecord>>,
        results: &Arc<Linked>,
        memory: usize,
    ) -> Self {
        let budget = Arc::new(Budget { limit: memory, spent: AtomicUsize::new(0) });
        records.reverse();
        records.sort_by_key(|record| record.id.sequence as u32);
        records.dedup_by_key(|record| record.id.sequence as u32);
        let part = |record: Arc<SubmissionRecord>| Part {
            space: record.id.sequence as u32,
            head: head(&record),
            record,
            results: Arc::clone(results),
            budget: Arc::clone(&budget),
            expansion: OnceLock::new(),
        };
        Self(records.into_iter().map(part).collect(), budget)
    }

    /// Fails if something has read as absent for want of memory, so that what was read is incomplete.
    pub fn check_complete(&self) -> Result<(), Error> {
        if self.1.spend(0) { Ok(()) } else { Err(Error::HistoryTooLarge { limit: self.1.limit }) }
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

/// One submission, which is expanded once more than its head is asked for.
struct Part {
    space: u32,
    head: Record,
    record: Arc<SubmissionRecord>,
    results: Arc<Linked>,
    budget: Arc<Budget>,
    expansion: OnceLock<Expansion>,
}

fn head(record: &SubmissionRecord) -> Record {
    let finished_at = (record.status != Status::Running).then_some(record.finished_at as i64);
    let properties = [
        ("id", Value::from(record.public_id().to_string())),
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
    fn inner(&self) -> &Expansion {
        self.expansion.get_or_init(|| {
            Expansion::new(self.space, &self.head, &self.record, &self.results, &self.budget)
        })
    }
}

impl GraphRead for Part {
    forward!(ends, rel_properties, expand, degree);

    fn record(&self, node: NodeId) -> Option<&Record> {
        if node.index() == 0 { Some(&self.head) } else { self.inner().record(node) }
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        if node.index() == 0 { Some(self.head.labels) } else { self.inner().labels_of(node) }
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        if node.index() == 0 {
            self.head.properties.get(key).into()
        } else {
            self.inner().node_property(node, key)
        }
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
