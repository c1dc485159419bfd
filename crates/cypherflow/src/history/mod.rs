//! The Submissions graph: a compact record of each submission, expanded when it is queried.

mod expansion;
mod graph;
mod tasks;

use std::{collections::VecDeque, sync::Arc};

use cypherflow_store::SubmissionRecord;
use graph::Budget;
pub(crate) use graph::SubmissionsView;
use parking_lot::Mutex;
pub use tasks::TaskReport;

/// How much history to keep. The oldest submissions go first; the latest always stays, and so do
/// those that are running. Results and their provenance are not affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// How many finished submissions. The default is 1,000.
    pub submissions: usize,
    /// How many bytes they may take together. The default is 256 MiB.
    pub bytes: usize,
}

impl Default for Retention {
    fn default() -> Self {
        Self { submissions: 1000, bytes: 256 << 20 }
    }
}

/// The submissions that have ended, oldest first.
pub(crate) struct History {
    retention: Retention,
    /// The records and their total size.
    kept: Mutex<(VecDeque<Arc<SubmissionRecord>>, usize)>,
}

impl History {
    pub fn new(retention: Retention) -> Self {
        Self { retention, kept: Mutex::default() }
    }

    /// Adds a submission, and calls `expire` with the sequence number of each that makes way.
    pub fn add(&self, record: Arc<SubmissionRecord>, mut expire: impl FnMut(u64)) {
        let (records, bytes) = &mut *self.kept.lock();
        *bytes += record.size();
        while !records.is_empty()
            && (records.len() >= self.retention.submissions || *bytes > self.retention.bytes)
            && let Some(oldest) = records.pop_front()
        {
            *bytes -= oldest.size();
            expire(oldest.id.sequence);
        }
        records.push_back(record);
    }

    pub fn records(&self) -> Vec<Arc<SubmissionRecord>> {
        self.kept.lock().0.iter().cloned().collect()
    }
}
