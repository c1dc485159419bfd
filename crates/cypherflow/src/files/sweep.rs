//! Removing stored files while submissions run.

use std::{io, time::Instant};

use cypherflow_graph::Properties;
use cypherflow_query::Params;
use cypherflow_store::Hold;

use super::{File, FileError, Files};
use crate::clock::Clock;

/// For how many milliseconds an upload is kept.
const UPLOAD_TIME: u64 = 60 * 60 * 1000;

impl Files {
    /// The same files, for callers outside any submission. What they store is an upload: it is kept
    /// for a while, so that a later submission or statement can name it.
    pub(crate) fn for_uploads(&self, clock: &Clock) -> Self {
        Self(self.0.clone(), Some(clock.clone()))
    }

    /// Keeps what is being uploaded, until it has been [noted](Self::note_upload).
    pub(super) fn hold_upload(&self) -> Option<Hold> {
        self.1.as_ref().map(|_| self.0.blobs.hold())
    }

    pub(super) fn note_upload(&self, file: &File) {
        if let Some(until) = self.1.as_ref().map(|clock| clock.now().saturating_add(UPLOAD_TIME)) {
            self.0.uploads.lock().insert(file.blob.digest, until);
        }
    }

    /// The uploads that are still kept, and the files of live submissions.
    pub(crate) fn kept(&self, now: u64) -> Vec<blake3::Hash> {
        let mut uploads = self.0.uploads.lock();
        uploads.retain(|_, until| *until > now);
        let mut kept = Vec::from_iter(uploads.keys().copied());
        self.0.pinboard.add_to(&mut kept);
        kept
    }

    /// Keeps the files that a submission's parameters name until it ends. It must be running already.
    pub(crate) fn spare(&self, params: &Params) {
        let named = params.iter().flat_map(|(_, value)| File::all_in(value));
        named.for_each(|file| self.0.blobs.note_use(file.blob.digest));
    }
}

/// The files that uncommitted facts name. No collection sees those facts, so this keeps the files.
#[derive(Default)]
pub(crate) struct Pinned {
    digests: foldhash::HashSet<blake3::Hash>,
    hold: Option<Hold>,
}

impl Pinned {
    pub fn add(&mut self, files: &Files, properties: &Properties) {
        let values = properties.iter().map(|property| &property.value);
        for file in values.filter(|it| File::may_be_in(it)).flat_map(File::all_in) {
            self.hold.get_or_insert_with(|| files.0.blobs.hold());
            files.0.blobs.note_use(file.blob.digest);
            self.digests.insert(file.blob.digest);
        }
    }

    /// A fact outlives the source of a file, so the stored copy must reach the disk before it does.
    pub fn sync(&self, files: &Files) -> io::Result<()> {
        files.0.blobs.sync(self.digests.iter().copied())
    }
}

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
