//! Which running submissions have their requests on disk, so that they can resume after a crash.
//!
//! Most submissions end within one commit, and are never entered. A request is the submission's
//! record in the history, with the status Running, until the final record replaces it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use cypherflow_store::SubmissionRecord;
use foldhash::HashSet;

use super::shared::Running;

/// How often the running submissions are looked through unasked.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Journal {
    running: Arc<Running>,
    entered: HashSet<u64>,
    swept: Instant,
}

/// What a commit should change.
#[derive(Default)]
pub(super) struct Entries {
    pub added: Vec<Arc<SubmissionRecord>>,
    /// Submissions that turned out to be bad input, and so leave no history.
    pub withdrawn: Vec<u64>,
}

impl Journal {
    pub fn new(running: Arc<Running>) -> Self {
        Self { running, entered: HashSet::default(), swept: Instant::now() }
    }

    /// The last commit enters every request again, since the process has not crashed after all.
    pub fn due(&mut self, is_asked: bool, is_last: bool) -> Entries {
        if !is_asked && !is_last && self.swept.elapsed() < SWEEP_INTERVAL {
            return Entries::default();
        }
        self.swept = Instant::now();
        let new = self.running.iter().filter(|run| is_last || !self.entered.contains(run.key()));
        let runs = Vec::from_iter(new.map(|run| Arc::clone(&run)));
        let gone = self.entered.iter().filter(|sequence| !self.running.contains_key(sequence));
        Entries {
            added: runs
                .iter()
                .filter_map(|run| run.journal_entry(!is_last))
                .map(Arc::new)
                .collect(),
            withdrawn: gone.copied().collect(),
        }
    }

    pub fn committed(&mut self, entries: &Entries) {
        self.entered.extend(entries.added.iter().map(|record| record.id.sequence));
        entries.withdrawn.iter().for_each(|&sequence| self.ended(sequence));
    }

    /// Notes that a submission has its final record.
    pub fn ended(&mut self, sequence: u64) {
        self.entered.remove(&sequence);
    }
}

impl Entries {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.withdrawn.is_empty()
    }
}
