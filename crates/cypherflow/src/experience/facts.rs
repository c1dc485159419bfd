//! Facts: one statement writes them at a time, while readers go on with their snapshots.

use std::sync::Arc;

use cypherflow_graph::{
    Changes, Ends, Graph, GraphError, GraphRead, GraphWrite, IndexDefinition, NodeId, Properties,
    Record, RelId, Transaction, Union,
};
use cypherflow_store::{FACTS_SPACE, RESULTS_SPACE};
use parking_lot::Mutex;

use super::{Kinds, ResultsView};
use crate::{
    Error,
    names::{self, KEYS},
};

pub(crate) struct Facts {
    /// With every statement so far.
    head: Mutex<Arc<Graph>>,
    /// With a data folder, what is on disk. Readers see this, so they never see what may be undone.
    saved: Option<Mutex<Arc<Graph>>>,
    kinds: Arc<Kinds>,
}

impl Facts {
    pub fn new(graph: Graph, kinds: Arc<Kinds>, durable: bool) -> Self {
        let graph = Arc::new(graph);
        Self {
            saved: durable.then(|| Mutex::new(Arc::clone(&graph))),
            head: Mutex::new(graph),
            kinds,
        }
    }

    pub fn snapshot(&self) -> Arc<Graph> {
        Arc::clone(&self.saved.as_ref().unwrap_or(&self.head).lock())
    }

    /// Runs `statement` as one transaction. If it succeeds, `save` gets the new facts before any
    /// later statement starts.
    pub fn write<T, S, E: From<Error>>(
        &self,
        results: ResultsView,
        statement: impl FnOnce(&mut dyn GraphWrite) -> Result<T, E>,
        save: impl FnOnce(&Arc<Graph>, Changes) -> S,
    ) -> Result<(T, S), E> {
        let mut head = self.head.lock();
        let (committed, labels_changed) = {
            let transaction = Arc::make_mut(&mut head).begin();
            let mut writer =
                FactWriter { transaction, results, kinds: &self.kinds, labels_changed: false };
            let written = statement(&mut writer);
            let commit = |value| Ok((value, writer.transaction.commit().map_err(Error::from)?));
            (written.and_then(commit), writer.labels_changed)
        };
        if labels_changed {
            self.release_labels(&head);
        }
        committed.map(|(value, changes)| (value, save(&head, changes)))
    }

    /// Shows readers facts that have reached the disk.
    pub fn publish(&self, graph: Arc<Graph>) {
        let Some(saved) = &self.saved else { return };
        let before = self.snapshot();
        graph.adopt_indexes(&before);
        *saved.lock() = graph;
        // A statement that is running frees labels itself, or leaves it to the next commit.
        if let Some(head) = self.head.try_lock() {
            head.adopt_indexes(&before);
            self.release_labels(&head);
        }
    }

    /// Undoes every statement that is not on disk. `discard` runs before a new one can start.
    pub fn roll_back<T>(&self, discard: impl FnOnce() -> T) -> T {
        let mut head = self.head.lock();
        *head = self.saved.as_ref().map_or_else(|| Arc::clone(&head), |saved| saved.lock().clone());
        self.release_labels(&head);
        discard()
    }

    fn release_labels(&self, head: &Graph) {
        let saved = self.saved.as_ref().map(|saved| saved.lock().clone());
        self.kinds.release_facts(&[head, saved.as_deref().unwrap_or(head)]);
    }
}

/// Experience, with its facts open to change.
struct FactWriter<'a> {
    transaction: Transaction<'a>,
    results: ResultsView,
    kinds: &'a Kinds,
    /// Whether a label may have been claimed, or lost its last fact.
    labels_changed: bool,
}

impl Union for FactWriter<'_> {
    #[inline]
    fn part(&self, space: u32) -> Option<&dyn GraphRead> {
        match space {
            FACTS_SPACE => Some(self.transaction.graph()),
            RESULTS_SPACE => Some(&self.results),
            _ => None,
        }
    }

    fn spaces(&self) -> impl Iterator<Item = u32> {
        [FACTS_SPACE, RESULTS_SPACE].into_iter()
    }
}

fn check_is_fact(space: u32) -> Result<(), GraphError> {
    match space {
        FACTS_SPACE => Ok(()),
        _ => Err(GraphError::Refused(
            "results cannot be changed, deleted or linked to: only the engine writes them".into(),
        )),
    }
}

fn check_properties(properties: &Properties) -> Result<(), GraphError> {
    let keys = &*KEYS;
    names::check_unowned(properties, |key| keys.owns(key)).map_err(GraphError::Refused)
}

impl FactWriter<'_> {
    fn admit(&mut self, record: &Record) -> Result<(), GraphError> {
        check_properties(&record.properties)?;
        let claimed = self.kinds.claim_for_facts(record.labels);
        self.labels_changed |= claimed != Ok(false);
        claimed.map(drop)
    }
}

impl GraphWrite for FactWriter<'_> {
    fn create_node(&mut self, record: Record) -> Result<NodeId, GraphError> {
        self.admit(&record)?;
        self.transaction.create_node(record)
    }

    fn create_rel(&mut self, ends: Ends, properties: Properties) -> Result<RelId, GraphError> {
        check_is_fact(ends.from.space()).and(check_is_fact(ends.to.space()))?;
        check_properties(&properties)?;
        self.transaction.create_rel(ends, properties)
    }

    fn update_node(&mut self, node: NodeId, record: Record) -> Result<(), GraphError> {
        check_is_fact(node.space())?;
        self.admit(&record)?;
        self.labels_changed |= self.record(node).is_some_and(|old| old.labels != record.labels);
        self.transaction.update_node(node, record)
    }

    fn update_rel(&mut self, rel: RelId, properties: Properties) -> Result<(), GraphError> {
        check_is_fact(rel.space())?;
        check_properties(&properties)?;
        self.transaction.update_rel(rel, properties)
    }

    fn delete_node(&mut self, node: NodeId) -> Result<bool, GraphError> {
        check_is_fact(node.space())?;
        self.labels_changed = true;
        self.transaction.delete_node(node)
    }

    fn delete_rel(&mut self, rel: RelId) -> Result<bool, GraphError> {
        check_is_fact(rel.space())?;
        self.transaction.delete_rel(rel)
    }

    fn set_indexes(&mut self, indexes: Vec<IndexDefinition>) -> Result<(), GraphError> {
        let on_results =
            |index: &&IndexDefinition| index.unique && self.kinds.is_of_results(index.label);
        if let Some(index) = indexes.iter().find(on_results) {
            let message =
                format!("constraints cover facts only, and :{} is a label of results", index.label);
            return Err(GraphError::Refused(message));
        }
        self.transaction.set_indexes(indexes)
    }

    fn merge_scope(&self) -> &dyn GraphRead {
        self
    }
}
