//! The latest small commits of a busy store.
//!
//! A commit of the database takes two syncs and rewrites a dozen pages. So small ones go to the
//! [frames](crate::frames) of `store.log`, and the database takes them over with its next commit: when
//! that file is full, when a large commit comes, and on closing. The database says which round of the
//! file continues it, if any.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
};

use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError, WriteTransaction};

use crate::{
    edits::Edits,
    error::Fault,
    folder::Folder,
    frames::{self, Frames, Round},
};

/// The number of the round, and its salt if the file is in use. It is there once the file has been.
const ROUND: TableDefinition<'static, (), (u64, Option<u64>)> = TableDefinition::new("round");

/// After this many small commits, making the file is worth its cost.
const BUSY: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct Recent {
    /// What is on disk, and may not be in the database.
    pub edits: Edits,
    frames: Option<Frames>,
    /// The last that the database has been told of, though that commit may have failed.
    round: Round,
    small_commits: u32,
}

impl Recent {
    pub fn read(folder: &Folder, transaction: &ReadTransaction) -> Result<Self, Fault> {
        let (number, salt) = match transaction.open_table(ROUND) {
            Err(TableError::TableDoesNotExist(_)) => (0, None),
            table => table?.get(())?.map(|row| row.value()).unwrap_or_default(),
        };
        let mut recent = Self { round: Round { number, salt: 0 }, ..Self::default() };
        for body in frames::read(folder, number, salt)? {
            recent.edits.append(Edits::decode(&body)?);
        }
        Ok(recent)
    }

    pub fn takes_commits(&self) -> bool {
        self.frames.as_ref().is_some_and(Frames::is_started)
    }

    /// Whether the commit is now on disk. If not, the database has to take it.
    pub fn append(&mut self, edits: Edits) -> bool {
        let appended = self.frames.as_mut().map(|frames| frames.append(&edits.encode()));
        match appended {
            Some(Ok(true)) => self.edits.append(edits),
            // The frame may be there, until the database ends the round.
            Some(Err(_)) => self.frames = None,
            _ => {}
        }
        matches!(appended, Some(Ok(true)))
    }

    /// Has the next commit of the database end the use of the file. Returns whether it was in use.
    pub fn stop(&mut self) -> bool {
        self.frames.take().is_some()
    }

    /// Gives the edits to a commit of the database, which starts the next round.
    pub fn hand_over(&mut self, transaction: &WriteTransaction) -> Result<(), Fault> {
        if self.frames.is_none() && self.round.number == 0 {
            return Ok(());
        }
        // If the commit fails, nobody knows which round counts.
        self.frames.iter_mut().for_each(|frames| frames.restart(None));
        let number = self.round.number + 1;
        self.round = Round { number, salt: RandomState::new().hash_one(number) };
        self.edits.apply(transaction)?;
        let salt = self.frames.as_ref().map(|_| self.round.salt);
        transaction.open_table(ROUND)?.insert((), (number, salt))?;
        Ok(())
    }

    /// Follows the success of that commit.
    pub fn handed_over(&mut self, folder: &Folder, was_small: bool) {
        self.edits = Edits::default();
        if let Some(frames) = &mut self.frames {
            return frames.restart(Some(self.round));
        }
        self.small_commits += u32::from(was_small);
        if self.small_commits == BUSY {
            // Without room for it, commits are only slower.
            (self.frames, self.small_commits) = (Frames::create(folder).ok(), 0);
        }
        if self.frames.is_none() {
            fs::remove_file(folder.log()).ok();
        }
    }
}
