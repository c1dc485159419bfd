use std::{io::Write, path::Path, sync::Arc};

use cypherflow_graph::{Changes, Graph, encoding::Malformed};
use redb::{
    Database, DatabaseError, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition,
    WriteTransaction,
};

use crate::{
    Results, StoreError, SubmissionRecord,
    batches::{Batches, End},
    error::Fault,
    facts,
    folder::Folder,
    rehearsal::Rehearsal,
    results::Extent,
};

/// The space of the ids of facts.
pub const FACTS_SPACE: u32 = 0;
/// The space of the ids of results.
pub const RESULTS_SPACE: u32 = 1;

type Log = TableDefinition<'static, u64, &'static [u8]>;

const RESULTS: Log = TableDefinition::new("results");
const FACTS: Log = TableDefinition::new("facts");
const HISTORY: Log = TableDefinition::new("history");
const COUNTERS: TableDefinition<'static, (), (u64, u64, u64)> = TableDefinition::new("counters");

/// The log of facts is rewritten when it is twice as long as after its last rewrite, plus this.
const FACTS_SLACK: u64 = 4 << 20;

/// Everything in a data folder.
#[derive(Debug)]
pub struct Contents {
    /// The results.
    pub results: Results,
    /// The facts.
    pub facts: Graph,
    /// The submissions that are kept, in order of their ids.
    pub history: Vec<SubmissionRecord>,
    /// Above the sequence number of every submission so far.
    pub next_sequence: u64,
    /// Above the id of every task so far.
    pub next_task_id: u64,
}

impl Default for Contents {
    fn default() -> Self {
        let (results, facts) = (Results::default(), Graph::new(FACTS_SPACE));
        Self { results, facts, history: Vec::new(), next_sequence: 1, next_task_id: 1 }
    }
}

/// What to write in one step: after a crash, all of it is there or none.
#[derive(Clone, Copy, Debug)]
pub struct Commit<'a> {
    /// All results. The store writes those that it does not have yet.
    pub results: &'a Results,
    /// All facts.
    pub facts: &'a Graph,
    /// Where they differ from those of the last commit that succeeded.
    pub fact_changes: &'a [Changes],
    /// Submissions to add to the history, or to replace there.
    pub submissions: &'a [Arc<SubmissionRecord>],
    /// The sequence numbers of submissions to drop from the history, once those are added.
    pub expired: &'a [u64],
    /// See [`Contents::next_sequence`].
    pub next_sequence: u64,
    /// See [`Contents::next_task_id`].
    pub next_task_id: u64,
}

impl<'a> Commit<'a> {
    /// A commit of new results and nothing else.
    pub fn new(results: &'a Results, facts: &'a Graph) -> Self {
        let (fact_changes, submissions, expired) = (&[], &[], &[]);
        Self {
            results,
            facts,
            fact_changes,
            submissions,
            expired,
            next_sequence: 1,
            next_task_id: 1,
        }
    }
}

/// How far the logs on disk go.
#[derive(Clone, Copy, Debug, Default)]
struct Saved {
    extent: Extent,
    results: End,
    facts: End,
    /// The size of the log of facts after its last rewrite.
    facts_base: u64,
}

/// An open, locked data folder.
#[derive(Debug)]
pub struct Store {
    /// Opened by the first commit, so that a reader changes nothing, and again after a failed one.
    database: Option<Database>,
    folder: Folder,
    saved: Saved,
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
        Ok((Self { database: None, folder, saved, facts_in_doubt: false }, contents))
    }

    /// Writes `commit`, and returns once it is on disk. After an error, a later commit may succeed.
    pub fn commit(&mut self, commit: &Commit<'_>) -> Result<(), StoreError> {
        let written = self.try_commit(commit);
        self.facts_in_doubt =
            written.is_err() && (self.facts_in_doubt || !commit.fact_changes.is_empty());
        written.map_err(|fault| fault.at(&self.folder.path))
    }

    fn try_commit(&mut self, commit: &Commit<'_>) -> Result<(), Fault> {
        let database =
            self.database.take().map_or_else(|| builder().open(self.folder.database()), Ok)?;
        let transaction = begin_write(&database)?;
        let mut saved = self.saved;

        let mut log = Batches::new(transaction.open_table(RESULTS)?, saved.results)?;
        commit.results.write(saved.extent, &mut log)?;
        (saved.extent, saved.results) = (commit.results.extent(), log.finish()?);

        if self.facts_in_doubt || saved.facts.bytes > 2 * saved.facts_base + FACTS_SLACK {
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

        write_history(&transaction, commit)?;
        let counters = (commit.next_sequence, commit.next_task_id, saved.facts_base);
        transaction.open_table(COUNTERS)?.insert((), counters)?;
        transaction.commit()?;
        (self.database, self.saved) = (Some(database), saved);
        Ok(())
    }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    // Each page is read once, when the folder is opened.
    builder.set_cache_size(4 << 20);
    builder
}

fn begin_write(database: &Database) -> Result<WriteTransaction, Fault> {
    let mut transaction = database.begin_write()?;
    // In one phase, redb takes a damaged last commit for an unfinished one and drops it silently.
    transaction.set_two_phase_commit(true);
    Ok(transaction)
}

fn create(path: &Path) -> Result<(), Fault> {
    let database = builder().create(path)?;
    let transaction = begin_write(&database)?;
    for log in [RESULTS, FACTS, HISTORY] {
        transaction.open_table(log)?;
    }
    transaction.open_table(COUNTERS)?.insert((), (1, 1, 0))?;
    transaction.commit()?;
    Ok(database.close()?)
}

fn write_history(transaction: &WriteTransaction, commit: &Commit<'_>) -> Result<(), Fault> {
    let (mut history, mut ends) = (transaction.open_table(HISTORY)?, Vec::new());
    for record in commit.submissions {
        ends.clear();
        record.write_head(&mut ends);
        let head_length = ends.len();
        record.write_tail(&mut ends);
        let mut value =
            history.insert_reserve(record.id.sequence, ends.len() + record.trace.len())?;
        let (head, tail) = ends.split_at(head_length);
        let mut room = value.as_mut();
        [head, &record.trace, tail].iter().try_for_each(|part| room.write_all(part))?;
    }
    for &sequence in commit.expired {
        history.remove(sequence)?;
    }
    Ok(())
}

fn load(transaction: &ReadTransaction) -> Result<(Saved, Contents), Fault> {
    let mut contents = Contents::default();
    let results = replay(transaction, RESULTS, |_, batch| contents.results.read(batch))?;
    let facts = replay(transaction, FACTS, |_, batch| facts::read(&mut contents.facts, batch))?;
    replay(transaction, HISTORY, |sequence, bytes| {
        SubmissionRecord::read(sequence, bytes).map(|record| contents.history.push(record))
    })?;
    let counters = transaction.open_table(COUNTERS)?;
    let counters = counters.get(())?.ok_or(Malformed("the counters are missing"))?.value();
    (contents.next_sequence, contents.next_task_id) = (counters.0, counters.1);
    let saved = Saved { extent: contents.results.extent(), results, facts, facts_base: counters.2 };
    Ok((saved, contents))
}

fn replay(
    transaction: &ReadTransaction,
    log: Log,
    mut apply: impl FnMut(u64, &[u8]) -> Result<(), Malformed>,
) -> Result<End, Fault> {
    let mut end = End::default();
    for entry in transaction.open_table(log)?.iter()? {
        let (key, value) = entry?;
        apply(key.value(), value.value())?;
        end = End { key: key.value() + 1, bytes: end.bytes + value.value().len() as u64 };
    }
    Ok(end)
}
