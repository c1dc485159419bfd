//! The rules that a write of facts must keep.

use cypherflow_graph::{
    Ends, GraphError, GraphRead, GraphWrite, IndexDefinition, NodeId, Properties, Record, RelId,
    Symbol, Transaction, Union,
};
use cypherflow_store::{FACTS_SPACE, RESULTS_SPACE};

use super::{Kinds, ResultsView};
use crate::{
    Files,
    files::Pinned,
    names::{self, KEYS},
};

/// Experience, with its facts open to change.
pub(super) struct FactWriter<'a> {
    pub transaction: Transaction<'a>,
    pub results: ResultsView,
    pub kinds: &'a Kinds,
    /// Whether a label may have been claimed, or lost its last fact.
    pub labels_changed: &'a mut bool,
    pub files: &'a Files,
    pub pinned: &'a mut Pinned,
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

impl FactWriter<'_> {
    fn admit_properties(&mut self, properties: &Properties) -> Result<(), GraphError> {
        let keys = &*KEYS;
        names::check_unowned(properties, |key| keys.owns(key)).map_err(GraphError::Refused)?;
        self.pinned.add(self.files, properties);
        Ok(())
    }

    fn admit(&mut self, record: &Record) -> Result<(), GraphError> {
        self.admit_properties(&record.properties)?;
        let claimed = self.kinds.claim_for_facts(record.labels);
        *self.labels_changed |= claimed != Ok(false);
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
        self.admit_properties(&properties)?;
        self.transaction.create_rel(ends, properties)
    }

    fn update_node(&mut self, node: NodeId, record: Record) -> Result<(), GraphError> {
        check_is_fact(node.space())?;
        self.admit(&record)?;
        *self.labels_changed |= self.record(node).is_some_and(|old| old.labels != record.labels);
        self.transaction.update_node(node, record)
    }

    fn update_rel(&mut self, rel: RelId, properties: Properties) -> Result<(), GraphError> {
        check_is_fact(rel.space())?;
        self.admit_properties(&properties)?;
        self.transaction.update_rel(rel, properties)
    }

    fn delete_node(&mut self, node: NodeId) -> Result<bool, GraphError> {
        check_is_fact(node.space())?;
        *self.labels_changed = true;
        crate::buckets::unlink(&mut self.transaction, node)?;
        self.transaction.delete_node(node)
    }

    fn delete_rel(&mut self, rel: RelId) -> Result<bool, GraphError> {
        check_is_fact(rel.space())?;
        self.transaction.delete_rel(rel)
    }

    fn add_weight(
        &mut self,
        from: NodeId,
        rel_type: Symbol,
        to: NodeId,
        weight: f32,
        expires_at: Option<i64>,
    ) -> Result<(), GraphError> {
        check_is_fact(from.space()).and(check_is_fact(to.space()))?;
        self.transaction.add_weight(from, rel_type, to, weight, expires_at)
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
