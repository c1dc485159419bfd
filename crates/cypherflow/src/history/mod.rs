//! The Submissions graph: a compact record of each submission, expanded when it is queried.

mod expansion;
mod graph;
mod replay;
mod tasks;

use std::{collections::VecDeque, sync::Arc};

use cypherflow_store::{SubmissionId, SubmissionRecord};
use graph::Budget;
pub(crate) use graph::SubmissionsView;
use parking_lot::Mutex;
pub(crate) use replay::replay;
pub use tasks::{SubmissionGraph, SubmissionNode, TaskReport};

/// How much history to keep. The oldest submissions go first; the latest always stays, and so do
/// those that are running. Results and their provenance are not affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// How many finished submissions. The default is 1,000.
    pub submissions: usize,
    /// How many of those that were [accepted](crate::Engine::accept). They are kept apart, so that
    /// other traffic does not push one out before its client asks for it. The default is 10,000.
    pub accepted: usize,
    /// How many bytes each of the two kinds may take. The default is 256 MiB.
    pub bytes: usize,
}

impl Default for Retention {
    fn default() -> Self {
        Self { submissions: 1000, accepted: 10_000, bytes: 256 << 20 }
    }
}

type Record = Arc<SubmissionRecord>;

/// The submissions that are not running in this process.
pub(crate) struct History {
    retention: Retention,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    awaited: Queue,
    accepted: Queue,
    /// Those that an earlier process left unfinished, until they are resumed.
    interrupted: Vec<Record>,
}

/// Submissions that have ended, oldest first.
#[derive(Default)]
struct Queue {
    records: VecDeque<Record>,
    bytes: usize,
}

impl Kept {
    fn all(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.interrupted.iter().chain(&self.accepted.records).chain(&self.awaited.records)
    }
}

impl History {
    pub fn new(retention: Retention) -> Self {
        Self { retention, kept: Mutex::default() }
    }

    /// Adds a submission that has ended, and calls `expire` with the sequence number of each that
    /// makes way.
    pub fn add(&self, record: Record, mut expire: impl FnMut(u64)) {
        let kept = &mut *self.kept.lock();
        let (Queue { records, bytes }, most) = match record.is_accepted {
            true => (&mut kept.accepted, self.retention.accepted),
            false => (&mut kept.awaited, self.retention.submissions),
        };
        *bytes += record.size();
        while !records.is_empty()
            && (records.len() >= most || *bytes > self.retention.bytes)
            && let Some(oldest) = records.pop_front()
        {
            *bytes -= oldest.size();
            expire(oldest.id.sequence);
        }
        records.push_back(record);
    }

    pub fn add_interrupted(&self, record: Record) {
        self.kept.lock().interrupted.push(record);
    }

    pub fn take_interrupted(&self) -> Vec<Record> {
        std::mem::take(&mut self.kept.lock().interrupted)
    }

    pub fn find(&self, id: SubmissionId) -> Option<Record> {
        self.kept.lock().all().rfind(|record| record.id == id).cloned()
    }

    pub fn records(&self) -> Vec<Record> {
        self.kept.lock().all().cloned().collect()
    }
}
