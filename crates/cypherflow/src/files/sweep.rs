//! Removing stored files while submissions run.

use std::time::Instant;

use cypherflow_store::Hold;

use super::{File, FileError, Files};

/// Removes stored files, but none that running or later work has used. Begin it *before* taking the
/// snapshot that says which files are still named.
#[derive(Debug)]
pub struct FileSweep {
    files: Files,
    _hold: Hold,
}

impl FileSweep {
    pub(crate) fn new(files: &Files, oldest_work: Instant) -> Self {
        Self { _hold: files.0.blobs.begin_sweep(oldest_work), files: files.clone() }
    }

    /// Whether [`remove`](Self::remove) would leave it.
    pub fn is_in_use(&self, file: &File) -> bool {
        self.files.0.blobs.is_in_use(file.blob.digest)
    }

    /// Removes a file's content unless it is in use, and says whether it did.
    pub fn remove(&self, file: &File) -> Result<bool, FileError> {
        Ok(self.files.0.blobs.remove(file.blob.digest)?)
    }
}
