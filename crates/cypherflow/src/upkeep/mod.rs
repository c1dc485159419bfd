//! Looking after Experience: forgetting results, collecting them, keeping a budget, and backups.

mod backup;
mod collect;
mod depot;
mod forget;
mod keeper;
mod plan;
mod tally;

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
};

pub use backup::BackupSummary;
pub use collect::{Amounts, Collected, Collection};
pub use forget::{Forget, Forgotten};
use parking_lot::{Mutex, MutexGuard};

use crate::{Error, engine::Shared};

#[derive(Default)]
pub(crate) struct Upkeep {
    /// A collection holds it, so there is one at a time, and none touches a data folder that another
    /// process may have by then.
    turn: Mutex<()>,
    is_closed: AtomicBool,
    keeper: keeper::Keeper,
    forgets: AtomicU64,
}

impl Upkeep {
    fn turn(&self) -> Result<MutexGuard<'_, ()>, Error> {
        Some(self.turn.lock()).filter(|_| !self.is_closed()).ok_or_else(Error::closed)
    }

    /// Whether the engine has been closed.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    /// How often results have been forgotten.
    pub fn forgets(&self) -> u64 {
        self.forgets.load(SeqCst)
    }

    /// Waits for a collection that is under way.
    pub fn close(&self) {
        self.keeper.stop();
        self.is_closed.store(true, SeqCst);
        drop(self.turn.lock());
    }
}

impl Shared {
    /// Has live submissions start again, even if nothing was revoked: one may hold a result that has
    /// been collected.
    pub fn note_forgetting(&self) {
        self.upkeep.forgets.fetch_add(1, SeqCst);
        self.facts.changed.notify_waiters();
    }
}

fn io_error(error: io::Error) -> Error {
    Error::Io(Arc::new(error))
}
