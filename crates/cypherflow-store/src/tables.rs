//! The tables of the database: opening, writing and reading them.

use std::{io::Write, path::Path};

use cypherflow_graph::encoding::Malformed;
use redb::{
    Database, ReadTransaction, ReadableTable, TableDefinition, TableError, WriteTransaction,
};

use crate::{
    Commit, Contents, Membership, SubmissionRecord, batches::End, commit::Saved, edits::Edits,
    error::Fault, read_facts,
};

pub(crate) type Log = TableDefinition<'static, u64, &'static [u8]>;

pub(crate) const RESULTS: Log = TableDefinition::new("results");
pub(crate) const FACTS: Log = TableDefinition::new("facts");
pub(crate) const HISTORY: Log = TableDefinition::new("history");
/// Format 1 does not have it.
pub(crate) const RECENCY: Log = TableDefinition::new("recency");
pub(crate) const COUNTERS: TableDefinition<'static, (), (u64, u64, u64)> =
    TableDefinition::new("counters");

pub(crate) fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    // Each page is read once, when the folder is opened.
    builder.set_cache_size(4 << 20);
    builder
}

pub(crate) fn begin_write(database: &Database) -> Result<WriteTransaction, Fault> {
    let mut transaction = database.begin_write()?;
    // In one phase, redb takes a damaged last commit for an unfinished one and drops it silently.
    transaction.set_two_phase_commit(true);
    Ok(transaction)
}

pub(crate) fn create(path: &Path) -> Result<(), Fault> {
    let database = builder().create(path)?;
    let transaction = begin_write(&database)?;
    for log in [RESULTS, FACTS, HISTORY] {
        transaction.open_table(log)?;
    }
    transaction.open_table(COUNTERS)?.insert((), (1, 1, 0))?;
    transaction.commit()?;
    Ok(database.close()?)
}

pub(crate) fn write_history(
    transaction: &WriteTransaction,
    commit: &Commit<'_>,
) -> Result<(), Fault> {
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

/// Reads the database as it is with `edits`.
pub(crate) fn load(
    transaction: &ReadTransaction,
    edits: &Edits,
) -> Result<(Saved, Contents), Fault> {
    let (mut contents, from) = (Contents::default(), (transaction, edits));
    let results = replay(from, RESULTS, |_, batch| contents.results.read(batch))?;
    let facts = replay(from, FACTS, |_, batch| read_facts(&mut contents.facts, batch, None))?;
    replay(from, HISTORY, |sequence, bytes| {
        SubmissionRecord::read(sequence, bytes).map(|record| contents.history.push(record))
    })?;
    contents.history.sort_by_key(|record| record.id.sequence);
    if !matches!(transaction.open_table(RECENCY), Err(TableError::TableDoesNotExist(_))) {
        let count = contents.results.derivations.len();
        replay(from, RECENCY, |page, bytes| contents.recency.read(page, bytes, count))?;
    }
    contents.results.pack();
    contents.recency.pack();
    let counters = transaction.open_table(COUNTERS)?;
    let counters = counters.get(())?.ok_or(Malformed("the counters are missing"))?.value();
    let counters = edits.counters.unwrap_or(counters);
    (contents.next_sequence, contents.next_task_id) = (counters.0, counters.1);
    contents.membership = edits.membership.clone().or(Membership::read(transaction)?);
    let (extent, is_member) = (contents.results.extent(), contents.membership.is_some());
    let saved = Saved { extent, results, facts, facts_base: counters.2, is_member };
    Ok((saved, contents))
}

/// Gives `apply` the rows that have not been edited, and then those that have.
fn replay(
    (transaction, edits): (&ReadTransaction, &Edits),
    log: Log,
    mut apply: impl FnMut(u64, &[u8]) -> Result<(), Malformed>,
) -> Result<End, Fault> {
    let (mut end, edited) = (End::default(), edits.rows(log));
    let mut take = |key, value: &[u8]| {
        end = End { key: key + 1, bytes: end.bytes + value.len() as u64 };
        apply(key, value)
    };
    for entry in transaction.open_table(log)?.iter()? {
        let (key, value) = entry?;
        if !edited.contains_key(&key.value()) {
            take(key.value(), value.value())?;
        }
    }
    for (&key, value) in edited {
        value.iter().try_for_each(|value| take(key, value))?;
    }
    Ok(end)
}
