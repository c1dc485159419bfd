//! The Experience graph: results, which only the engine writes, and facts, which only users write.

mod fact_writer;
mod facts;
mod glance;
mod importing;
mod kinds;
mod ledger;
mod lifetimes;
mod linked;
mod recorder;
mod results;
mod retiring;
mod snapshot;
mod sweeper;
mod table;
mod write_lock;

use std::sync::Arc;

use cypherflow_graph::{Graph, GraphRead, NodeId, Record, Union};
use cypherflow_store::{FACTS_SPACE, RESULTS_SPACE};
pub(crate) use facts::{Facts, Proposal, Turn};
pub(crate) use glance::Glance;
pub(crate) use importing::Import;
pub(crate) use kinds::{Claims, Kinds};
pub(crate) use ledger::{BATCH, Ledger};
pub(crate) use lifetimes::Lifetimes;
pub(crate) use linked::Linked;
pub(crate) use recorder::{Computation, Listed, Recorder, snapshot_of};
pub(crate) use results::{ResultsView, Versions};
pub(crate) use retiring::Doom;
pub(crate) use snapshot::fact_of;
pub(crate) use sweeper::Sweeper;
pub use write_lock::WriteLimits;

use crate::{files::Loan, live::Observed};

/// A snapshot of Experience.
pub(crate) struct Experience {
    pub facts: Arc<Graph>,
    pub results: ResultsView,
    /// For a live submission, the same facts, to be read through this.
    pub observed: Option<Observed>,
    /// For a submission, which may copy the files of its facts.
    pub _loan: Option<Loan>,
}

impl Experience {
    pub fn new(facts: Arc<Graph>, results: ResultsView) -> Self {
        Self { facts, results, observed: None, _loan: None }
    }

    /// The record of a node that a submission copies.
    pub fn copy(&self, node: NodeId) -> Option<Record> {
        match &self.observed {
            Some(observed) if node.space() == FACTS_SPACE => {
                observed.reads.lock().note_copy(node);
                self.facts.record(node).cloned()
            }
            _ => self.record(node).cloned(),
        }
    }
}

impl Union for Experience {
    #[inline]
    fn part(&self, space: u32) -> Option<&dyn GraphRead> {
        match space {
            FACTS_SPACE if let Some(observed) = &self.observed => Some(observed),
            FACTS_SPACE => Some(&*self.facts),
            RESULTS_SPACE => Some(&self.results),
            _ => None,
        }
    }

    fn spaces(&self) -> impl Iterator<Item = u32> {
        [FACTS_SPACE, RESULTS_SPACE].into_iter()
    }
}
