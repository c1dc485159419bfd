//! The Submissions graph: a compact record of each submission, expanded when it is queried.

mod expansion;
mod graph;
mod replay;
mod tasks;

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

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
    /// Those that are in the history no more, but that someone may still read.
    lent: Lent,
    /// The sequence numbers of those that a collection has removed, until the writer takes them.
    removed: Vec<u64>,
}

#[derive(Default)]
struct Lent(Vec<Weak<SubmissionRecord>>);

impl Lent {
    fn add(&mut self, record: &Record) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|record| record.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(record));
    }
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
            if Arc::strong_count(&oldest) > 1 {
                kept.lent.add(&oldest);
            }
        }
        records.push_back(record);
    }

    /// Notes a record that never enters the history, so that a collection keeps what it mentions.
    pub fn lend(&self, record: &Record) {
        self.kept.lock().lent.add(record);
    }

    /// The records outside the history that someone still holds.
    pub fn lent(&self) -> Vec<Record> {
        self.kept.lock().lent.0.iter().filter_map(Weak::upgrade).collect()
    }

    /// Removes the submissions that have ended and are `chosen`. `is_saved` if there is a writer.
    pub fn remove(&self, chosen: impl Fn(u64) -> bool, is_saved: bool) {
        let Kept { awaited, accepted, lent, removed, .. } = &mut *self.kept.lock();
        for Queue { records, bytes } in [awaited, accepted] {
            records.retain(|record| {
                let goes = chosen(record.id.sequence);
                if goes {
                    *bytes -= record.size();
                    removed.extend(is_saved.then_some(record.id.sequence));
                    lent.add(record);
                }
                !goes
            });
        }
    }

    pub fn take_removed(&self) -> Vec<u64> {
        std::mem::take(&mut self.kept.lock().removed)
    }

    pub fn add_interrupted(&self, record: Record) {
        self.kept.lock().interrupted.push(record);
    }

    pub fn take_interrupted(&self) -> Vec<Record> {
        std::mem::take(&mut self.kept.lock().interrupted)
    }

    pub fn find(&self, id: SubmissionId) -> Option<Record> {
        self.kept.lock().all().rfind(|record| record.public_id() == id).cloned()
    }

    pub fn records(&self) -> Vec<Record> {
        self.kept.lock().all().cloned().collect()
    }
}
