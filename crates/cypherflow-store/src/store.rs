use std::{fs, path::Path, sync::Arc};

use cypherflow_graph::{Changes, Graph};
use redb::{Database, DatabaseError, ReadableDatabase, WriteTransaction};

use crate::{
    Extent, Membership, Recency, Results, StoreError, SubmissionRecord,
    batches::{Batches, End},
    error::Fault,
    facts,
    folder::Folder,
    rehearsal::Rehearsal,
    tables::{
        COUNTERS, FACTS, RECENCY, RESULTS, begin_write, builder, create, load, write_history,
    },
};

/// The space of the ids of facts.
pub const FACTS_SPACE: u32 = 0;
/// The space of the ids of results.
pub const RESULTS_SPACE: u32 = 1;

/// The log of facts is rewritten when it is twice as long as after its last rewrite, plus this.
const FACTS_SLACK: u64 = 4 << 20;

/// Everything in a data folder.
#[derive(Debug)]
pub struct Contents {
    /// The results.
    pub results: Results,
    /// When they were last used.
    pub recency: Recency,
    /// The facts.
    pub facts: Graph,
    /// The submissions that are kept, in order of their ids.
    pub history: Vec<SubmissionRecord>,
    /// Above the sequence number of every submission so far.
    pub next_sequence: u64,
    /// Above the id of every task so far.
    pub next_task_id: u64,
    /// The cluster that the results and facts are a copy of, if any.
    pub membership: Option<Membership>,
}

impl Default for Contents {
    fn default() -> Self {
        let (results, facts) = (Results::default(), Graph::new(FACTS_SPACE));
        Self {
            results,
            facts,
            recency: Recency::default(),
            history: Vec::new(),
            next_sequence: 1,
            next_task_id: 1,
            membership: None,
        }
    }
}

/// What to write in one step: after a crash, all of it is there or none.
#[derive(Clone, Copy, Debug)]
pub struct Commit<'a> {
    /// All results. The store writes those that it does not have yet.
    pub results: &'a Results,
    /// When they were last used, if that is to be saved this time.
    pub recency: Option<&'a Recency>,
    /// All facts.
    pub facts: &'a Graph,
    /// Where they differ from those of the last commit that succeeded.
    pub fact_changes: &'a [Changes],
    /// Whether they may differ anywhere.
    pub replaces_facts: bool,
    /// Submissions to add to the history, or to replace there.
    pub submissions: &'a [Arc<SubmissionRecord>],
    /// The sequence numbers of submissions to drop from the history, once those are added.
    pub expired: &'a [u64],
    /// See [`Contents::next_sequence`].
    pub next_sequence: u64,
    /// See [`Contents::next_task_id`].
    pub next_task_id: u64,
    /// See [`Contents::membership`]. Once a folder has one, a commit without one is refused.
    pub membership: Option<&'a Membership>,
}

impl<'a> Commit<'a> {
    /// A commit of new results and nothing else.
    pub fn new(results: &'a Results, facts: &'a Graph) -> Self {
        let (fact_changes, submissions, expired) = (&[], &[], &[]);
        Self {
            results,
            recency: None,
            facts,
            fact_changes,
            submissions,
            expired,
            replaces_facts: false,
            next_sequence: 1,
            next_task_id: 1,
            membership: None,
        }
    }
}

/// How far the logs on disk go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Saved {
    pub extent: Extent,
    pub results: End,
    pub facts: End,
    /// The size of the log of facts after its last rewrite.
    pub facts_base: u64,
    pub is_member: bool,
}

/// An open, locked data folder.
#[derive(Debug)]
pub struct Store {
    /// Opened by the first commit, so that a reader changes nothing, and again after a failed one.
    pub(crate) database: Option<Database>,
    /// Shared with a rewrite, so that the folder stays locked while that goes on.
    pub(crate) folder: Arc<Folder>,
    pub(crate) saved: Saved,
    /// A commit that fails may have reached the disk all the same.
    facts_in_doubt: bool,
}

impl Store {
    /// Locks and reads a data folder, creating it if it is not there. One that is newer or damaged
    /// is refused.
    pub fn open(path: impl AsRef<Path>) -> Result<(Self, Contents), StoreError> {
        Self::try_open(path.as_ref()).map_err(|fault| fault.at(path.as_ref()))
    }

    fn try_open(path: &Path) -> Result<(Self, Contents), Fault> {
        let folder = Folder::lock(path)?;
        folder.prepare(create)?;
        let mut checked = builder();
        checked.set_check_integrity_on_open(true);
        let (saved, contents) = match checked.open_read_only(folder.database()) {
            // It was not closed, so redb has to rebuild its record of free pages.
            Err(DatabaseError::RepairAborted) => {
                let database = checked.create_with_backend(Rehearsal::of(&folder.database())?)?;
                load(&database.begin_read()?)?
            }
            read_only => load(&read_only?.begin_read()?)?,
        };
        // A crash may have left it.
        fs::remove_file(folder.successor()).ok();
        Ok((Self { database: None, folder: folder.into(), saved, facts_in_doubt: false }, contents))
    }

    /// Writes `commit`, and returns once it is on disk. After an error, a later commit may succeed.
    pub fn commit(&mut self, commit: &Commit<'_>) -> Result<(), StoreError> {
        let written = self.try_commit(commit);
        self.conclude(commit, written)
    }

    pub(crate) fn conclude(
        &mut self,
        commit: &Commit<'_>,
        written: Result<(), Fault>,
    ) -> Result<(), StoreError> {
        let has_facts = commit.replaces_facts || !commit.fact_changes.is_empty();
        self.facts_in_doubt = written.is_err() && (self.facts_in_doubt || has_facts);
        written.map_err(|fault| fault.at(&self.folder.path))
    }

    fn try_commit(&mut self, commit: &Commit<'_>) -> Result<(), Fault> {
        let database = self.take_database()?;
        self.saved = self.write(begin_write(&database)?, commit, self.saved)?;
        self.database = Some(database);
        Ok(())
    }

    pub(crate) fn take_database(&mut self) -> Result<Database, Fault> {
        let open =
            || self.folder.upgrade().and_then(|()| Ok(builder().open(self.folder.database())?));
        self.database.take().map_or_else(open, Ok)
    }

    /// Commits to a database whose logs go as far as `saved`, and returns how far they then go.
    pub(crate) fn write(
        &self,
        transaction: WriteTransaction,
        commit: &Commit<'_>,
        mut saved: Saved,
    ) -> Result<Saved, Fault> {
        match commit.membership {
            Some(membership) => membership.write(&transaction)?,
            None if saved.is_member => return Err(Fault::Member),
            None => {}
        }
        saved.is_member = commit.membership.is_some();

        let mut log = Batches::new(transaction.open_table(RESULTS)?, saved.results)?;
        commit.results.write(saved.extent, &mut log)?;
        (saved.extent, saved.results) = (commit.results.extent(), log.finish()?);

        let is_long = saved.facts.bytes > 2 * saved.facts_base + FACTS_SLACK;
        if self.facts_in_doubt || commit.replaces_facts || is_long {
            let mut log = Batches::new(transaction.open_table(FACTS)?, End::default())?;
            facts::write(commit.facts, &facts::everything(commit.facts), &mut log)?;
            saved.facts = log.finish()?;
            saved.facts_base = saved.facts.bytes;
        } else if !commit.fact_changes.is_empty() {
            let mut log = Batches::new(transaction.open_table(FACTS)?, saved.facts)?;
            for changes in commit.fact_changes {
                facts::write(commit.facts, changes, &mut log)?;
            }
            saved.facts = log.finish()?;
        }

        if let Some(recency) = commit.recency {
            let mut table = transaction.open_table(RECENCY)?;
            for (page, bytes) in recency.pages(false) {
                table.insert(page, bytes.as_slice())?;
            }
        }
        write_history(&transaction, commit)?;
        let counters = (commit.next_sequence, commit.next_task_id, saved.facts_base);
        transaction.open_table(COUNTERS)?.insert((), counters)?;
        transaction.commit()?;
        Ok(saved)
    }
}
