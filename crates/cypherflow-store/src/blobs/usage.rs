//! Which blobs running work has used, so that a collection leaves them alone.

use std::{
    collections::HashMap,
    fs, io,
    sync::{Arc, Weak},
    time::Instant,
};

use parking_lot::Mutex;

use super::{Blobs, unless_missing};

#[derive(Debug, Default)]
pub(super) struct Usage {
    last_used: Mutex<HashMap<blake3::Hash, Instant>>,
    holds: Mutex<Vec<Weak<Instant>>>,
}

/// While it lives, no blob that has been written or checked since its start is removed.
#[derive(Debug)]
pub struct Hold {
    _start: Arc<Instant>,
}

impl Usage {
    /// Called before a blob is looked at, so that it is either found missing or left in place.
    pub fn note(&self, digest: blake3::Hash) {
        self.last_used.lock().insert(digest, Instant::now());
    }
}

impl Blobs {
    /// A hold that starts now.
    pub fn hold(&self) -> Hold {
        self.hold_since(Instant::now()).0
    }

    /// Counts a blob as used now, without looking at it.
    pub fn note_use(&self, digest: blake3::Hash) {
        self.usage.note(digest);
    }

    /// Starts a collection, while work that began at `oldest_work` is running. The hold protects
    /// all that this work, or any other hold, does now.
    pub fn begin_sweep(&self, oldest_work: Instant) -> Hold {
        let earliest = self.hold_since(oldest_work);
        self.usage.last_used.lock().retain(|_, used| *used >= earliest.1);
        self.hold_since(earliest.1).0
    }

    /// Also gives the start of the earliest hold.
    fn hold_since(&self, start: Instant) -> (Hold, Instant) {
        let (mut holds, mut earliest) = (self.usage.holds.lock(), start);
        holds.retain(|hold| hold.upgrade().map(|start| earliest = earliest.min(*start)).is_some());
        let start = Arc::new(start);
        holds.push(Arc::downgrade(&start));
        (Hold { _start: start }, earliest)
    }

    /// Whether the latest [sweep](Self::begin_sweep) must leave this blob.
    pub fn is_in_use(&self, digest: blake3::Hash) -> bool {
        self.usage.last_used.lock().contains_key(&digest)
    }

    /// Removes a blob unless it [is in use](Self::is_in_use), and says whether it did.
    pub fn remove(&self, digest: blake3::Hash) -> io::Result<bool> {
        let last_used = self.usage.last_used.lock();
        Ok(!last_used.contains_key(&digest)
            && unless_missing(self.path(digest).and_then(fs::remove_file))?.is_some())
    }
}
