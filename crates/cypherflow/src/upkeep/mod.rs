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
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

pub use backup::BackupSummary;
pub use collect::{Amounts, Collected, Collection};
pub use forget::{Forget, Forgotten};
use parking_lot::{Mutex, MutexGuard};

use crate::{Error, engine::Shared};

#[derive(Default)]
pub(crate) struct Upkeep {
    /// Whether the engine has been closed. A collection holds it, so there is one at a time, and none
    /// touches a data folder that another process may have by then.
    is_closed: Mutex<bool>,
    keeper: keeper::Keeper,
    forgets: AtomicU64,
}

impl Upkeep {
    fn turn(&self) -> Result<MutexGuard<'_, bool>, Error> {
        Some(self.is_closed.lock()).filter(|is_closed| !**is_closed).ok_or_else(Error::closed)
    }

    /// How often results have been forgotten.
    pub fn forgets(&self) -> u64 {
        self.forgets.load(SeqCst)
    }

    /// Waits for a collection that is under way.
    pub fn close(&self) {
        self.keeper.stop();
        *self.is_closed.lock() = true;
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
