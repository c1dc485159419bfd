//! A copy of everything at one moment, while the engine goes on.

use std::io::Write;

use cypherflow_store::Backup;
use foldhash::HashSet;
use serde::Serialize;

use super::{io_error, tally::Named};
use crate::{Engine, Error, File};

/// What [`Engine::backup`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BackupSummary {
    /// Derivations.
    pub derivations: u64,
    /// Submissions in the history.
    pub submissions: u64,
    /// Stored files.
    pub files: u64,
    /// Stored files that were left out because they are damaged.
    pub damaged: u64,
}

impl Engine {
    /// Streams the results, facts, history and stored files to `out` as they are now, for
    /// [`restore`](crate::restore). It blocks this thread, and holds nothing else up.
    ///
    /// ```
    /// # use cypherflow::Engine;
    /// let (engine, mut backup) = (Engine::builder().build()?, Vec::new());
    /// engine.query_blocking("CREATE (:City {name: 'Lyon'})")?;
    /// engine.backup(&mut backup)?;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// cypherflow::restore(&backup[..], &folder)?;
    /// let restored = Engine::builder().data_folder(folder.path()).build()?;
    /// assert_eq!(restored.query_blocking("MATCH (c:City) RETURN c.name")?.value::<&str>()?, "Lyon");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn backup(&self, out: impl Write) -> Result<BackupSummary, Error> {
        self.catch_up_blocking()?;
        let (shared, blobs) = (self.shared(), self.files().blobs());
        // No collection removes a file before it has been checked, and the hold protects it after.
        let (turn, _hold) = (shared.upkeep.turn()?, blobs.hold());
        // In this order, the results have all that the history mentions, and no fact is older.
        let history = shared.history.records();
        let (recency, snapshot) = (shared.ledger.recency(), shared.ledger.snapshot());
        let (results, facts) = (&snapshot.results, shared.facts.snapshot());
        let counters = (shared.counters.next_sequence(), shared.counters.next_task_id());

        let mut named = Named::default();
        named.results(results);
        named.graph(&facts);
        history.iter().for_each(|record| drop(named.record(record)));
        let named = HashSet::from_iter(named.blobs());
        shared
            .files
            .fetch(&Vec::from_iter(named.iter().copied().map(File::unnamed)))
            .map_err(|it| io_error(std::io::Error::other(it)))?;
        let (mut whole, mut damaged) = (Vec::new(), 0);
        for blob in blobs.list().map_err(io_error)?.into_iter().filter(|blob| named.contains(blob))
        {
            match blobs.check(blob, &|| false) {
                Ok(()) => whole.push(blob),
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => damaged += 1,
                Err(error) => return Err(io_error(error)),
            }
        }
        drop(turn);

        let (recency, history) = (&recency, &history);
        let backup =
            Backup { results, recency, facts: &facts, history, counters, blobs: (blobs, &whole) };
        backup.write(out).map_err(io_error)?;
        let (derivations, submissions) = (results.whole(0).count() as u64, history.len() as u64);
        Ok(BackupSummary { derivations, submissions, files: whole.len() as u64, damaged })
    }
}
