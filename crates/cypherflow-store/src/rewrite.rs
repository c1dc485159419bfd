//! Replacing the database with a smaller one.
//!
//! The results are written to a new file while commits go on to the old. One commit then brings the
//! rest over, and renames the file. A crash before that leaves the old one, which lacks nothing.

use std::{
    fs,
    sync::{Arc, Weak},
};

use redb::{CompactionMode, Database, ReadableDatabase, ReadableTable};

use crate::{
    Commit, Extent, Results, Store, StoreError,
    batches::{Batches, End},
    commit::Saved,
    error::Fault,
    folder::{Folder, sync_directory},
    tables::{FACTS, HISTORY, RECENCY, RESULTS, begin_write, builder},
};

/// Starts rewrites of a [`Store`] from another thread, one at a time.
#[derive(Clone, Debug)]
pub struct Rewriter(Weak<Folder>);

/// A new database that holds only results so far. Dropping it removes its file.
#[derive(Debug)]
pub struct Rewrite {
    database: Database,
    extent: Extent,
    end: End,
    _file: Successor,
}

#[derive(Debug)]
struct Successor(Arc<Folder>);

impl Drop for Successor {
    fn drop(&mut self) {
        fs::remove_file(self.0.successor()).ok();
    }
}

impl Rewriter {
    /// Writes `results` to a new file. Returns `None` if the store has been closed.
    pub fn start(&self, results: &Results) -> Result<Option<Rewrite>, StoreError> {
        let Some(folder) = self.0.upgrade() else { return Ok(None) };
        let path = folder.path.clone();
        Rewrite::new(Successor(folder), results).map(Some).map_err(|fault| fault.at(path))
    }
}

impl Rewrite {
    fn new(file: Successor, results: &Results) -> Result<Self, Fault> {
        let path = file.0.successor();
        fs::File::create(&path)?.set_permissions(file.0.database().metadata()?.permissions())?;
        let database = builder().create(path)?;
        let transaction = begin_write(&database)?;
        let mut log = Batches::new(transaction.open_table(RESULTS)?, End::default())?;
        results.write(Extent::default(), &mut log)?;
        let end = log.finish()?;
        transaction.commit()?;
        Ok(Self { database, extent: results.extent(), end, _file: file })
    }
}

impl Store {
    /// What starts a rewrite.
    pub fn rewriter(&self) -> Rewriter {
        Rewriter(Arc::downgrade(&self.folder))
    }

    /// [`commit`](Self::commit), to the file of `rewrite`, which then takes the place of the old. The
    /// commit's results must be those of the rewrite, or have been added to since.
    pub fn commit_to(&mut self, rewrite: Rewrite, commit: &Commit<'_>) -> Result<(), StoreError> {
        self.attempt(commit, |store, commit| store.switch(rewrite, commit))
    }

    fn switch(&mut self, rewrite: Rewrite, commit: &Commit<'_>) -> Result<(), Fault> {
        let Rewrite { _file, mut database, extent, end } = rewrite;
        self.settle()?;
        let (old, transaction) = (self.take_database()?, begin_write(&database)?);
        self.recent.hand_over(&transaction)?;
        let mut expired = commit.expired.to_vec();
        expired.sort_unstable();
        for (log, dropped) in [(FACTS, &[][..]), (HISTORY, &expired)] {
            let (from, mut to) = (old.begin_read()?.open_table(log)?, transaction.open_table(log)?);
            for entry in from.iter()? {
                let (key, value) = entry?;
                if dropped.binary_search(&key.value()).is_err() {
                    to.insert(key.value(), value.value())?;
                }
            }
        }
        for (page, bytes) in commit.recency.iter().flat_map(|recency| recency.pages(true)) {
            transaction.open_table(RECENCY)?.insert(page, bytes.as_slice())?;
        }
        let commit = Commit { recency: None, ..*commit };
        let saved = commit.write(transaction, Saved { extent, results: end, ..self.saved })?;
        database.compact(CompactionMode::Balanced)?;
        database.close()?;
        drop(old);
        fs::rename(self.folder.successor(), self.folder.database())?;
        self.saved = saved;
        Ok(sync_directory(&self.folder.path)?)
    }
}
