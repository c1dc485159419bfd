use std::{fs, path::Path, sync::Arc};

use cypherflow_graph::Graph;
use redb::{Database, DatabaseError, ReadableDatabase, StorageBackend, WriteTransaction};

use crate::{
    Commit, Membership, Recency, Results, StoreError, SubmissionRecord,
    commit::Saved,
    error::Fault,
    folder::Folder,
    header,
    recent::Recent,
    rehearsal::Rehearsal,
    tables::{begin_write, builder, create, load},
};

/// The space of the ids of facts.
pub const FACTS_SPACE: u32 = 0;
/// The space of the ids of results.
pub const RESULTS_SPACE: u32 = 1;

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

/// An open, locked data folder.
#[derive(Debug)]
pub struct Store {
    /// Opened by the first commit, so that a reader changes nothing, and again after a failed one.
    pub(crate) database: Option<Database>,
    /// Shared with a rewrite, so that the folder stays locked while that goes on.
    pub(crate) folder: Arc<Folder>,
    pub(crate) saved: Saved,
    pub(crate) recent: Recent,
    /// A commit that fails may have reached the disk all the same.
    facts_in_doubt: bool,
    /// What the header must say before the database is opened, for the commit that was read to count.
    flags: Option<u8>,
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
        let read = |database: &dyn ReadableDatabase| {
            let transaction = database.begin_read()?;
            let recent = Recent::read(&folder, &transaction)?;
            load(&transaction, &recent.edits).map(|loaded| (loaded, recent))
        };
        let rehearse = |flags: Option<u8>| {
            let rehearsal = Rehearsal::of(&folder.database())?;
            flags.iter().try_for_each(|&flags| {
                rehearsal.write(header::FLAGS, &[flags]).map_err(std::io::Error::other)
            })?;
            read(&checked.create_with_backend(rehearsal)?).map(|found| (found, flags))
        };
        let (((saved, contents), recent), flags) = match checked.open_read_only(folder.database()) {
            // It was not closed, so redb has to rebuild its record of free pages.
            Err(DatabaseError::RepairAborted) => match header::flags_for_newer(&folder.database())?
            {
                None => rehearse(None)?,
                newer => rehearse(newer).or_else(|_| rehearse(None))?,
            },
            read_only => (read(&read_only?)?, None),
        };
        // A crash may have left it.
        fs::remove_file(folder.successor()).ok();
        let folder = folder.into();
        Ok((Self { database: None, folder, saved, recent, facts_in_doubt: false, flags }, contents))
    }

    /// Writes `commit`, and returns once it is on disk. After an error, a later commit may succeed.
    pub fn commit(&mut self, commit: &Commit<'_>) -> Result<(), StoreError> {
        self.attempt(commit, Self::try_commit)
    }

    pub(crate) fn attempt(
        &mut self,
        commit: &Commit<'_>,
        write: impl FnOnce(&mut Self, &Commit<'_>) -> Result<(), Fault>,
    ) -> Result<(), StoreError> {
        let replaces_facts = commit.replaces_facts || self.facts_in_doubt;
        let written = write(self, &Commit { replaces_facts, ..*commit });
        self.facts_in_doubt =
            written.is_err() && (replaces_facts || !commit.fact_changes.is_empty());
        written.map_err(|fault| fault.at(&self.folder.path))
    }

    fn try_commit(&mut self, commit: &Commit<'_>) -> Result<(), Fault> {
        let (before, is_small) = (self.saved, commit.seems_small(self.saved));
        if is_small
            && self.recent.takes_commits()
            && let Some((edits, saved)) = commit.to_edits(before)
            && self.recent.append(edits)
        {
            self.saved = saved;
        } else {
            self.saved =
                self.transact(is_small, |transaction| commit.write(transaction, before))?;
        }
        Ok(())
    }

    /// Has `finish` commit a transaction of the database, which already holds the recent commits.
    fn transact<T>(
        &mut self,
        is_small: bool,
        finish: impl FnOnce(WriteTransaction) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let database = self.take_database()?;
        let transaction = begin_write(&database)?;
        self.recent.hand_over(&transaction)?;
        let finished = finish(transaction)?;
        self.recent.handed_over(&self.folder, is_small);
        self.database = Some(database);
        Ok(finished)
    }

    /// Leaves everything in the database.
    pub(crate) fn settle(&mut self) -> Result<(), Fault> {
        self.recent.stop();
        self.transact(false, |transaction| Ok(transaction.commit()?))
    }

    pub(crate) fn take_database(&mut self) -> Result<Database, Fault> {
        self.flags.iter().try_for_each(|&it| header::write_flags(&self.folder.database(), it))?;
        self.flags = None;
        let open =
            || self.folder.upgrade().and_then(|()| Ok(builder().open(self.folder.database())?));
        self.database.take().map_or_else(open, Ok)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // If that fails, the folder is as a crash would leave it, and lacks nothing.
        if self.recent.stop() {
            self.settle().ok();
        }
    }
}
